//! What an actor keeps about its abilities.

use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use super::{Until, Wait};
use crate::base::codec::{CodecError, Data, Payload, ValueType};
use crate::base::id::{
    AbilityId, ActivationId, ActorId, AttributeId, EffectHandle, EffectId, Erased, GrantId, LastingCueId,
};
use crate::base::tick::Tick;
use crate::prediction::PredictionKey;

/// An ability to give to an actor. An [`AbilityId`] converts to a grant at level 1.
///
/// Each grant has its own cooldown, charges and data: two rifles have two magazines.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[must_use]
pub struct Grant {
    pub(crate) ability: AbilityId<Erased>,
    pub(crate) level: u16,
    pub(crate) source: Option<ActorId>,
    pub(crate) data: Result<Payload, CodecError>,
    #[serde(skip)]
    pub(crate) data_type: Option<ValueType>,
}

impl Grant {
    /// A grant of `ability` at level 1, with no source and no data.
    pub fn new<A>(ability: AbilityId<A>) -> Self {
        Self { ability: ability.erase(), level: 1, source: None, data: Ok(Payload::default()), data_type: None }
    }

    /// The level, which magnitudes and the effects that the ability applies use.
    pub fn level(mut self, level: u16) -> Self {
        self.level = level;
        self
    }

    /// The actor that the ability comes from, such as a weapon.
    pub fn source(mut self, source: ActorId) -> Self {
        self.source = Some(source);
        self
    }

    /// Data that outlives an activation. The ability reads it with `Cx::data`.
    pub fn data<T: Data>(mut self, data: &T) -> Self {
        self.data = Payload::encode(data);
        self.data_type = Some(ValueType::of::<T>());
        self
    }
}

impl<A> From<AbilityId<A>> for Grant {
    fn from(ability: AbilityId<A>) -> Self {
        Self::new(ability)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Granted {
    pub(crate) id: GrantId,
    pub(crate) ability: AbilityId<Erased>,
    pub(crate) level: u16,
    pub(crate) source: Option<ActorId>,
    /// The effect whose removal revokes it.
    pub(crate) effect: Option<u64>,
    pub(crate) data: Payload,
    /// From when until when each spent charge comes back. They come back one after another.
    pub(crate) recharges: SmallVec<[(Tick, Tick); 3]>,
    /// Whether its tag trigger or passive has fired for the present match, and waits for it to end.
    pub(crate) fired: bool,
}

impl Granted {
    pub(crate) fn recharging(&self, now: Tick) -> impl Iterator<Item = (Tick, Tick)> {
        self.recharges.iter().copied().filter(move |recharge| recharge.1 > now)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Activation {
    pub(crate) id: ActivationId,
    pub(crate) grant: GrantId,
    pub(crate) ability: AbilityId<Erased>,
    pub(crate) level: u16,
    /// The key of the last window that it ran in. Its next step depends on this.
    pub(crate) key: PredictionKey,
    /// The key that it was activated under. A release or a cancel depends on this.
    pub(crate) first_key: PredictionKey,
    pub(crate) began: Tick,
    /// `None` while its code is running.
    pub(crate) wait: Option<Wait>,
    pub(crate) state: Payload,
    pub(crate) held_effects: SmallVec<[(EffectHandle, EffectId); 2]>,
    pub(crate) held_cues: SmallVec<[LastingCueId; 4]>,
    /// It has yet to pay its cost or, with no cost, to start its cooldown.
    #[serde(default)]
    pub(crate) owes: bool,
    /// The part of its cost that its arguments set.
    #[serde(default)]
    pub(crate) prices: Vec<(AttributeId, f32)>,
    /// The actors that are despawned when it ends.
    #[serde(default)]
    pub(crate) held_spawns: Vec<ActorId>,
}

impl Activation {
    /// Whether it is waiting, or has been woken. Each wake gives it a new key.
    pub(crate) fn has_waited(&self) -> bool {
        self.wait.is_some() || self.key != self.first_key
    }

    pub(crate) fn waits_for(&self, until: Until) -> bool {
        self.wait.as_ref().is_some_and(|wait| wait.until.contains(&until))
    }
}

/// A press that came a little early, and is tried again on each tick.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Buffered {
    pub(crate) grant: GrantId,
    pub(crate) args: Payload,
    pub(crate) key: PredictionKey,
    pub(crate) until: Tick,
}
