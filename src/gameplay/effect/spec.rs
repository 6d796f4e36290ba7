//! An effect ready to be applied, and what came of applying it.

use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use crate::base::codec::Data;
use crate::base::id::{ActorId, AmountId, AttributeId, EffectHandle, EffectId, TunableId};
use crate::gameplay::attribute::{Aggregate, Capture};
use crate::gameplay::carried::Carried;

/// Where something struck, for executions and cues to use.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Impact {
    /// The point that was struck.
    pub point: [f32; 3],
    /// The surface's normal there.
    pub normal: [f32; 3],
    /// The game's own label for the part that was struck.
    pub label: u16,
}

impl Impact {
    /// An impact on the part called `label`.
    pub fn new(point: impl Into<[f32; 3]>, normal: impl Into<[f32; 3]>, label: u16) -> Self {
        Self { point: point.into(), normal: normal.into(), label }
    }
}

/// An effect with all that it needs from its source. Make one with `Cx::spec`.
///
/// It is plain data and outlives the source, so a projectile can carry it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[must_use]
pub struct EffectSpec {
    pub(crate) effect: EffectId,
    pub(crate) level: u16,
    pub(crate) instigator: ActorId,
    pub(crate) causer: ActorId,
    pub(crate) amounts: SmallVec<[(AmountId, f32); 2]>,
    pub(crate) captured: SmallVec<[(Capture, Reading); 4]>,
    pub(crate) details: SpecDetails,
    pub(crate) stacks: u16,
}

/// What few specs have. A game's states hold specs, and format 1 reads those by position, so the first two variants
/// must have the bytes of an `Option<Impact>`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) enum SpecDetails {
    #[default]
    Plain,
    Struck(Impact),
    Extended(Box<SpecExtension>),
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct SpecExtension {
    impact: Option<Impact>,
    data: Carried,
    /// Why the data that it was given could not be stored.
    flaw: Option<String>,
    /// The source's modifiers, on the tunables that the effect reads and that the source has any on.
    tuned: Vec<(TunableId, Aggregate)>,
}

/// The value of an attribute, as a spec has kept it.
///
/// It has a name of its own, by which a projection finds it inside an ability's state. That is no label, so files hold
/// the bare number.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename = "precast-reading")]
pub(crate) struct Reading(f32);

impl EffectSpec {
    /// Applies this many stacks at once, up to the effect's limit. The default and the least is 1.
    ///
    /// An instant effect runs once, as that many stacks. A lasting one with no stacking has a limit of 1.
    pub fn with_stacks(mut self, stacks: u16) -> Self {
        self.stacks = stacks.max(1);
        self
    }

    /// Sets the level. The default is that of the running ability, or 1.
    pub fn with_level(mut self, level: u16) -> Self {
        self.level = level;
        self
    }

    /// Sets an amount that the effect's magnitudes or executions read.
    pub fn with_amount(mut self, amount: AmountId, value: f32) -> Self {
        self.set_amount(amount, value);
        self
    }

    /// Sets the actor that did it on the instigator's behalf, such as a weapon.
    pub fn with_causer(mut self, causer: ActorId) -> Self {
        self.causer = causer;
        self
    }

    /// Says where the target was struck.
    pub fn with_impact(mut self, impact: Impact) -> Self {
        match &mut self.details {
            SpecDetails::Extended(extension) => extension.impact = Some(impact),
            details => *details = SpecDetails::Struck(impact),
        }
        self
    }

    /// Gives another actor the credit, as a deflect does. Snapshots of the first source stay.
    pub fn with_instigator(mut self, instigator: ActorId) -> Self {
        self.instigator = instigator;
        self
    }

    /// Carries a value of your own, of up to 4,096 bytes with its field names. All who are told of the effect can read it.
    pub fn with_data<T: Data>(mut self, data: &T) -> Self {
        match Carried::new(data) {
            Ok(data) => self.set_data(data),
            Err(error) => self.extension_mut().flaw = Some(error.to_string()),
        }
        self
    }

    /// The effect.
    pub fn effect(&self) -> EffectId {
        self.effect
    }

    /// The level.
    pub fn level(&self) -> u16 {
        self.level
    }

    /// The actor that gets the credit, and whose attributes are the source's. It may be gone by now.
    pub fn instigator(&self) -> ActorId {
        self.instigator
    }

    /// The actor that did it directly, such as a projectile. It may be gone by now.
    pub fn causer(&self) -> ActorId {
        self.causer
    }

    /// An amount, if the caller set it.
    pub fn amount(&self, amount: AmountId) -> Option<f32> {
        self.amounts.iter().find(|entry| entry.0 == amount).map(|entry| entry.1)
    }

    /// Where the target was struck, if the caller said.
    pub fn impact(&self) -> Option<Impact> {
        match &self.details {
            SpecDetails::Plain => None,
            SpecDetails::Struck(impact) => Some(*impact),
            SpecDetails::Extended(extension) => extension.impact,
        }
    }

    /// Its data, if it has any and that can be read as a `T`.
    pub fn data<T: Data>(&self) -> Option<T> {
        self.carried()?.read()
    }

    fn extension(&self) -> Option<&SpecExtension> {
        if let SpecDetails::Extended(extension) = &self.details { Some(extension) } else { None }
    }

    fn extension_mut(&mut self) -> &mut SpecExtension {
        if self.extension().is_none() {
            let extension = SpecExtension { impact: self.impact(), ..SpecExtension::default() };
            self.details = SpecDetails::Extended(Box::new(extension));
        }
        let SpecDetails::Extended(extension) = &mut self.details else { unreachable!("it has just been extended") };
        extension
    }

    pub(crate) fn carried(&self) -> Option<&Carried> {
        self.extension().map(|extension| &extension.data).filter(|data| !data.is_empty())
    }

    pub(crate) fn set_data(&mut self, data: Carried) {
        self.extension_mut().data = data;
    }

    pub(crate) fn flaw(&self) -> Option<&str> {
        self.extension()?.flaw.as_deref()
    }

    /// The modifiers that the source had on `tunable`.
    pub(crate) fn tuned(&self, tunable: TunableId) -> Aggregate {
        let entry = self.extension().and_then(|extension| extension.tuned.iter().find(|entry| entry.0 == tunable));
        entry.map_or(Aggregate::NONE, |entry| entry.1)
    }

    pub(crate) fn capture_tunable(&mut self, tunable: TunableId, modifiers: Aggregate) {
        if modifiers != Aggregate::NONE {
            self.extension_mut().tuned.push((tunable, modifiers));
        }
    }

    pub(crate) fn set_amount(&mut self, amount: AmountId, value: f32) {
        match self.amounts.iter_mut().find(|entry| entry.0 == amount) {
            Some(entry) => entry.1 = value,
            None => self.amounts.push((amount, value)),
        }
    }

    pub(crate) fn captured(&self, capture: Capture) -> Option<f32> {
        self.captured.iter().find(|entry| entry.0 == capture).map(|(_, Reading(value))| *value)
    }

    pub(crate) fn capture(&mut self, capture: Capture, value: f32) {
        match self.captured.iter_mut().find(|entry| entry.0 == capture) {
            Some(entry) => entry.1 = Reading(value),
            None => self.captured.push((capture, Reading(value))),
        }
    }
}

/// Whether an effect took hold.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Status {
    /// It ran, or is now on the target.
    Applied,
    /// The target is immune to it, or diminishing returns or a tunable have left it no time.
    Immune,
    /// The target does not meet its application requirement.
    Unmet,
    /// Its stack was full, and the overflow was denied or cleared it.
    Overflowed,
    /// There is no such actor, or this client cannot see it.
    Gone,
    /// The spec is faulty: an amount is missing or a number is not finite. A `Fault` names it.
    Invalid,
    /// It has a [chance](crate::EffectDef::chance) to apply, and the roll failed.
    Missed,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct BaseChange {
    pub(crate) actor: ActorId,
    pub(crate) attribute: AttributeId,
    pub(crate) delta: f32,
}

/// What came of applying an effect. It is never a refusal, so one immune target does not undo an explosion.
#[derive(Clone, Debug, PartialEq)]
pub struct Outcome {
    pub(crate) status: Status,
    pub(crate) handle: Option<EffectHandle>,
    pub(crate) changes: SmallVec<[BaseChange; 6]>,
}

impl Outcome {
    /// Whether the effect took hold, and why not.
    pub fn status(&self) -> Status {
        self.status
    }

    /// Whether the effect took hold.
    pub fn is_applied(&self) -> bool {
        self.status == Status::Applied
    }

    /// The effect on its target, unless it was instant or did not take hold.
    pub fn handle(&self) -> Option<EffectHandle> {
        self.handle
    }

    /// How much the base of `actor`'s `attribute` changed, after limits. Damage is negative.
    pub fn change(&self, actor: ActorId, attribute: AttributeId) -> f32 {
        let own = self.changes.iter().filter(|change| change.actor == actor && change.attribute == attribute);
        own.fold(0.0, |sum, change| sum + change.delta)
    }
}

impl From<Status> for Outcome {
    fn from(status: Status) -> Self {
        Self { status, handle: None, changes: SmallVec::new() }
    }
}
