//! The numbers that mean something else in another match: handles, times and actors' ids.
//!
//! In a binary format each is a newtype with a name of its own, its *label*. A decoder can then find them, wherever they
//! sit in a game's types, and translate them. Files hold the labels, so those never change.

use std::fmt;
use std::marker::PhantomData;

use serde::de::{Error, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

/// A kind of definition. Each kind has names of its own.
// Format 1 holds these by position, so a new kind goes last.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub enum DefinitionKind {
    /// A tag.
    Tag,
    /// An attribute.
    Attribute,
    /// An effect.
    Effect,
    /// An ability.
    Ability,
    /// An event.
    Event,
    /// A one-shot cue.
    Cue,
    /// A lasting cue.
    LastingCue,
    /// An amount that the caller sets on a spec.
    Amount,
    /// Code that an effect runs.
    Execution,
    /// A shared cooldown.
    Cooldown,
    /// A reason for a refusal.
    Reason,
    /// A magnitude that an effect keeps for its executions.
    Capture,
    /// A named number in the rules.
    Tunable,
}

impl DefinitionKind {
    pub(crate) const ALL: [Self; 13] = [
        Self::Tag,
        Self::Attribute,
        Self::Effect,
        Self::Ability,
        Self::Event,
        Self::Cue,
        Self::LastingCue,
        Self::Amount,
        Self::Execution,
        Self::Cooldown,
        Self::Reason,
        Self::Capture,
        Self::Tunable,
    ];

    const fn mark(self) -> &'static str {
        match self {
            Self::Tag => "precast.tag",
            Self::Attribute => "precast.attribute",
            Self::Effect => "precast.effect",
            Self::Ability => "precast.ability",
            Self::Event => "precast.event",
            Self::Cue => "precast.cue",
            Self::LastingCue => "precast.lasting cue",
            Self::Amount => "precast.amount",
            Self::Execution => "precast.execution",
            Self::Cooldown => "precast.cooldown",
            Self::Reason => "precast.reason",
            Self::Capture => "precast.capture",
            Self::Tunable => "precast.tunable",
        }
    }

    pub(crate) fn word(self) -> &'static str {
        &self.mark()[Mark::PREFIX.len()..]
    }
}

impl fmt::Display for DefinitionKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.word())
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Mark {
    Actor,
    Tick,
    Moment,
    Handle(DefinitionKind),
    /// The bits of an `f32` that a spec has read. The handle of its attribute is the last that came before it.
    Reading,
}

impl Mark {
    const PREFIX: &str = "precast.";

    const fn name(self) -> &'static str {
        match self {
            Self::Actor => "precast.ActorId",
            Self::Tick => "precast.Tick",
            Self::Moment => "precast.Moment",
            Self::Handle(kind) => kind.mark(),
            Self::Reading => "precast-reading",
        }
    }

    /// Whether a newtype of this name is one of the library's, whose numbers mean nothing without it.
    #[inline]
    pub(crate) fn is_label(name: &str) -> bool {
        name.starts_with(Self::PREFIX)
    }

    /// Writes a number inside a newtype, which a text format knows as `plain_name`.
    #[inline]
    pub(crate) fn write<S: Serializer>(
        self,
        plain_name: &'static str,
        number: &impl Serialize,
        serializer: S,
    ) -> Result<S::Ok, S::Error> {
        let name = if serializer.is_human_readable() { plain_name } else { self.name() };
        serializer.serialize_newtype_struct(name, number)
    }

    pub(crate) fn named(name: &str) -> Option<Self> {
        let mut all = [Self::Actor, Self::Tick, Self::Moment, Self::Reading]
            .into_iter()
            .chain(DefinitionKind::ALL.map(Self::Handle));
        all.find(|mark| mark.name() == name)
    }

    /// Reads the number inside a newtype, which a text format knows as `plain_name`.
    #[inline]
    pub(crate) fn read<'de, T: Deserialize<'de>, D: Deserializer<'de>>(
        self,
        plain_name: &'static str,
        deserializer: D,
    ) -> Result<T, D::Error> {
        let name = if deserializer.is_human_readable() { plain_name } else { self.name() };
        read_newtype(name, deserializer)
    }
}

#[inline]
pub(crate) fn read_newtype<'de, T: Deserialize<'de>, D: Deserializer<'de>>(
    name: &'static str,
    deserializer: D,
) -> Result<T, D::Error> {
    deserializer.deserialize_newtype_struct(name, Newtype(PhantomData))
}

struct Newtype<T>(PhantomData<T>);

impl<'de, T: Deserialize<'de>> Visitor<'de> for Newtype<T> {
    type Value = T;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a number")
    }

    #[inline]
    fn visit_newtype_struct<D: Deserializer<'de>>(self, deserializer: D) -> Result<T, D::Error> {
        T::deserialize(deserializer)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut parts: A) -> Result<T, A::Error> {
        parts.next_element()?.ok_or_else(|| A::Error::invalid_length(0, &self))
    }
}
