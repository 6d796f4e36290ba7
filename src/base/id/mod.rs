//! Typed handles.
//!
//! A definition's handle is its place in the order of registration. One can come from the wire, so every lookup
//! tolerates a number that is out of range.

mod counts;
mod registry;
mod renumbering;
mod typed;

use std::fmt;

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::base::mark::{DefinitionKind, Mark};

pub(crate) use counts::Counts;
pub(crate) use registry::Registry;
pub(crate) use renumbering::{NOTHING, Renumbering};
pub use typed::{AbilityId, CueId, Erased, EventId};

macro_rules! definition_ids {
    ($($(#[$doc:meta])* $name:ident: $kind:ident,)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $name(pub(crate) u16);

        impl Serialize for $name {
            #[inline]
            fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                Mark::Handle(DefinitionKind::$kind).write(stringify!($name), &self.0, serializer)
            }
        }

        impl<'de> Deserialize<'de> for $name {
            fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                Mark::Handle(DefinitionKind::$kind).read(stringify!($name), deserializer).map(Self)
            }
        }

        impl $name {
            pub(crate) fn index(self) -> usize {
                usize::from(self.0)
            }
        }
    )*};
}

definition_ids! {
    /// A tag, such as `State.Stunned`.
    TagId: Tag,
    /// An attribute, such as health.
    AttributeId: Attribute,
    /// An effect's definition.
    EffectId: Effect,
    /// A cue that is shown for as long as something holds it.
    LastingCueId: LastingCue,
    /// A number that the caller sets on an effect's spec.
    AmountId: Amount,
    /// Code that an effect runs.
    ExecutionId: Execution,
    /// A cooldown that several abilities share.
    CooldownId: Cooldown,
    /// One of the game's own reasons for a refusal.
    ReasonId: Reason,
    /// The name under which an effect keeps a magnitude for its executions.
    CaptureId: Capture,
    /// A named number in the rules, such as `Nova.Radius`.
    TunableId: Tunable,
}

/// An actor. The id is the same on every machine, survives confirmation and is never reused.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename = "precast.ActorId")]
pub struct ActorId(pub(crate) u64);

impl ActorId {
    /// The id with this number, which may name no actor. Zero never does.
    pub const fn new(number: u64) -> Self {
        Self(number)
    }

    /// This id's number. It uses all 64 bits, so a script whose numbers are floats must keep it as text.
    pub const fn get(self) -> u64 {
        self.0
    }
    /// No actor ever has this id.
    pub(crate) const NOBODY: Self = Self(0);

    /// The id of an actor that the simulation spawns. The top bit keeps it apart from counted ids.
    pub(crate) fn derived(hash: u64) -> Self {
        Self(hash | 1 << 63)
    }
}

impl fmt::Display for ActorId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0 >> 63 {
            0 => write!(f, "actor {}", self.0),
            _ => write!(f, "actor ~{:06x}", self.0 & 0xff_ffff),
        }
    }
}

/// A player. Players are not actors: a player owns and controls actors, or only watches.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct PlayerId(pub(crate) u64);

impl PlayerId {
    /// The id with this number. A server chooses its own players' ids, all below 2⁵³. Peers bring their ids, say from a lobby.
    pub const fn new(number: u64) -> Self {
        Self(number)
    }

    /// This id's number.
    pub const fn get(self) -> u64 {
        self.0
    }
}

impl fmt::Display for PlayerId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "player {}", self.0)
    }
}

/// One grant of an ability to one actor.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct GrantId(pub(crate) u64);

/// One run of an ability, from its activation to its end.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct ActivationId(pub(crate) u64);

/// One application of an effect that is still on its target.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct EffectHandle {
    pub(crate) target: ActorId,
    pub(crate) serial: u64,
}

impl EffectHandle {
    /// The actor that the effect is on.
    pub fn target(self) -> ActorId {
        self.target
    }
}

/// Which clients are told about an attribute, tag, effect or cue.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[non_exhaustive]
pub enum Audience {
    /// Every client that can see the actor.
    #[default]
    Everyone,
    /// The actor's owner, and the players who control an [ally](crate::Relation::Ally) of it.
    Allies,
    /// Only the actor's owner.
    Owner,
    /// No client.
    Server,
}

impl Audience {
    /// Whether something with this audience is shown to a viewer who belongs to `viewer`.
    pub(crate) fn includes(self, viewer: Self) -> bool {
        self <= viewer
    }
}
