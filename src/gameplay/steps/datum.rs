//! The values that steps work with.

use std::any::TypeId;
use std::fmt;

use serde::{Deserialize, Serialize};

use crate::base::codec::{Payload, ValueType};
use crate::base::id::ActorId;
use crate::base::space::Point;
use crate::base::tick::Moment;
use crate::gameplay::ability::AimKind;

/// Ids and times keep their own types, so a save converts them. Files hold the names of the variants.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) enum Datum {
    Number(f32),
    Vector(Point),
    Actor(ActorId),
    Time(Moment),
}

/// Kinds are checked as steps are read. Each of these has an answer for another kind only since a state can come from
/// the wire.
impl Datum {
    pub(crate) fn number(self) -> f32 {
        if let Self::Number(number) = self { number } else { 0.0 }
    }

    pub(crate) fn holds(self) -> bool {
        self.number() != 0.0
    }

    pub(crate) fn vector(self) -> Point {
        if let Self::Vector(vector) = self { vector } else { [0.0; 3] }
    }

    pub(crate) fn actor(self) -> ActorId {
        if let Self::Actor(actor) = self { actor } else { ActorId::NOBODY }
    }

    pub(crate) fn time(self) -> Moment {
        if let Self::Time(time) = self { time } else { Moment::default() }
    }

    pub(crate) fn is_finite(self) -> bool {
        self.number().is_finite() && self.vector().iter().all(|part| part.is_finite())
    }
}

impl From<bool> for Datum {
    fn from(holds: bool) -> Self {
        Self::Number(holds.into())
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum DatumKind {
    Number,
    Condition,
    Point,
    /// It may have any length, and is then an offset.
    Direction,
    Actor,
    Time,
}

impl fmt::Display for DatumKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Number => "a number",
            Self::Condition => "a condition",
            Self::Point => "a point",
            Self::Direction => "a direction",
            Self::Actor => "an actor",
            Self::Time => "a time",
        })
    }
}

/// What an ability's arguments, an event or a cue carries, as far as steps can tell.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Cargo {
    Nothing,
    One(DatumKind),
    /// It is of one of the game's own types.
    Opaque,
}

impl Cargo {
    /// A vector is taken for a point.
    pub(crate) fn of(value_type: ValueType) -> Self {
        let known = [DatumKind::Number, DatumKind::Point, DatumKind::Actor].map(Self::One);
        match known.into_iter().find(|cargo| cargo.value_type().id() == value_type.id()) {
            Some(cargo) => cargo,
            None if value_type.id() == TypeId::of::<()>() => Self::Nothing,
            None => Self::Opaque,
        }
    }

    pub(crate) fn of_aim(kind: AimKind) -> Self {
        Self::One(match kind {
            AimKind::Direction => DatumKind::Direction,
            AimKind::Point => DatumKind::Point,
            AimKind::Actor => DatumKind::Actor,
        })
    }

    pub(crate) fn value_type(self) -> ValueType {
        match self {
            Self::One(DatumKind::Number) => ValueType::commanded::<f32>(),
            Self::One(DatumKind::Point | DatumKind::Direction) => ValueType::commanded::<[f32; 3]>(),
            Self::One(DatumKind::Actor) => ValueType::commanded::<ActorId>(),
            _ => ValueType::commanded::<()>(),
        }
    }

    pub(crate) fn read(self, payload: &Payload) -> Option<Datum> {
        match self {
            Self::One(DatumKind::Number) => payload.decode().ok().map(Datum::Number),
            Self::One(DatumKind::Point | DatumKind::Direction) => payload.decode().ok().map(Datum::Vector),
            Self::One(DatumKind::Actor) => payload.decode().ok().map(Datum::Actor),
            _ => None,
        }
    }
}
