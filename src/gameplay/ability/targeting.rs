//! What an ability is aimed at.

use std::any::TypeId;
use std::fmt;
use std::sync::Arc;

use serde::Serialize;

use super::Refusal;
use crate::base::codec::{Data, Payload};
use crate::base::id::ActorId;
use crate::gameplay::attribute::Magnitude;
use crate::gameplay::filter::Filter;

/// What a player chooses when they aim.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
#[non_exhaustive]
pub enum AimKind {
    /// A direction, as a `[f32; 3]`.
    Direction,
    /// A point, as a `[f32; 3]`.
    Point,
    /// An actor, as an [`ActorId`].
    Actor,
}

impl AimKind {
    pub(crate) fn value_type(self) -> TypeId {
        if self == Self::Actor { TypeId::of::<ActorId>() } else { TypeId::of::<[f32; 3]>() }
    }
}

/// An ability's declared aim, for [`AbilityDef::aim`](crate::AbilityDef::aim).
#[derive(Clone, Debug, Serialize)]
#[must_use]
pub struct Targeting {
    pub(crate) kind: AimKind,
    pub(crate) range: Magnitude,
    pub(crate) radius: Option<Magnitude>,
    pub(crate) half_angle: Option<Magnitude>,
    pub(crate) filter: Filter,
    pub(crate) needs_clear_line: bool,
}

impl Targeting {
    pub(crate) fn new(kind: AimKind, range: Magnitude) -> Self {
        Self { kind, range, radius: None, half_angle: None, filter: Filter::foes(), needs_clear_line: true }
    }

    /// A direction. The ability is given it one long, whatever the player sent, and should reach as far as `range`.
    pub fn direction(range: impl Into<Magnitude>) -> Self {
        Self::new(AimKind::Direction, range.into())
    }

    /// A point within `range` of the caster, and not behind the level.
    pub fn point(range: impl Into<Magnitude>) -> Self {
        Self::new(AimKind::Point, range.into())
    }

    /// An actor that `filter` meets, within `range` and not behind the level, where the caster's player drew it.
    pub fn actor(range: impl Into<Magnitude>, filter: impl Into<Filter>) -> Self {
        Self { filter: filter.into(), ..Self::new(AimKind::Actor, range.into()) }
    }

    /// The point or the actor may be behind the level.
    pub fn through_walls(self) -> Self {
        Self { needs_clear_line: false, ..self }
    }

    /// How far it reaches around the point or the actor, or to each side of the direction.
    pub fn radius(self, radius: impl Into<Magnitude>) -> Self {
        Self { radius: Some(radius.into()), ..self }
    }

    /// It fans out by this many radians to each side of the direction.
    pub fn cone(self, half_angle: impl Into<Magnitude>) -> Self {
        Self { half_angle: Some(half_angle.into()), ..self }
    }

    pub(crate) fn magnitudes(&self) -> impl Iterator<Item = &Magnitude> {
        [Some(&self.range), self.radius.as_ref(), self.half_angle.as_ref()].into_iter().flatten()
    }

    /// Each number that it has, with the last part of the name of its tunable.
    pub(crate) fn numbers_mut(&mut self) -> impl Iterator<Item = (&'static str, &mut Magnitude)> {
        let numbers = [Some(&mut self.range), self.radius.as_mut(), self.half_angle.as_mut()];
        Self::NUMBERS.into_iter().zip(numbers).filter_map(|(name, number)| Some((name, number?)))
    }

    pub(crate) const NUMBERS: [&str; 3] = ["Range", "Radius", "HalfAngle"];
}

/// A declared aim with its numbers worked out for one actor, to draw an indicator or to reach as far as that shows.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct AimShape {
    pub(crate) kind: AimKind,
    pub(crate) range: f32,
    pub(crate) radius: f32,
    pub(crate) half_angle: f32,
}

impl AimShape {
    /// What the player chooses.
    pub fn kind(self) -> AimKind {
        self.kind
    }

    /// How far it reaches.
    pub fn range(self) -> f32 {
        self.range
    }

    /// Its [radius](Targeting::radius), or zero.
    pub fn radius(self) -> f32 {
        self.radius
    }

    /// The half angle of its [cone](Targeting::cone), or zero.
    pub fn half_angle(self) -> f32 {
        self.half_angle
    }
}

mod sealed {
    /// An aim that is being checked.
    #[derive(Debug)]
    pub enum AimValue<'a> {
        Vector(&'a mut [f32; 3]),
        Actor(super::ActorId),
    }

    pub trait Sealed {
        fn value(&mut self) -> AimValue<'_>;
    }
}

pub(crate) use sealed::AimValue;

/// What an aim can be: an [`ActorId`], or a `[f32; 3]` for a point or a direction.
pub trait Aimable: Data + sealed::Sealed {}

impl Aimable for ActorId {}

impl sealed::Sealed for ActorId {
    fn value(&mut self) -> AimValue<'_> {
        AimValue::Actor(*self)
    }
}

impl Aimable for [f32; 3] {}

impl sealed::Sealed for [f32; 3] {
    fn value(&mut self) -> AimValue<'_> {
        AimValue::Vector(self)
    }
}

pub(crate) type AimCheck<'a> = &'a dyn Fn(AimValue<'_>) -> Result<(), Refusal>;

type FindFn = dyn Fn(&Payload, AimCheck<'_>) -> Result<Payload, Refusal> + Send + Sync;

/// Knows where the aim is in an ability's arguments.
#[derive(Clone)]
pub(crate) struct AimFinder {
    pub(crate) value_type: TypeId,
    find: Arc<FindFn>,
}

impl AimFinder {
    pub(crate) fn new<A: Data, T: Aimable>(find: fn(&mut A) -> Option<&mut T>) -> Self {
        let find = move |arguments: &Payload, check: AimCheck<'_>| {
            let mut arguments: A = arguments.decode().map_err(|_| Refusal::BadArguments)?;
            find(&mut arguments).map_or(Ok(()), |aim| check(aim.value()))?;
            Payload::encode(&arguments).map_err(|_| Refusal::BadArguments)
        };
        Self { value_type: TypeId::of::<T>(), find: Arc::new(find) }
    }

    /// For arguments that are nothing but an aim of this kind.
    pub(crate) fn whole(kind: AimKind) -> Self {
        match kind {
            AimKind::Actor => Self::new::<ActorId, _>(|aim| Some(aim)),
            AimKind::Direction | AimKind::Point => Self::new::<[f32; 3], _>(|aim| Some(aim)),
        }
    }

    /// `arguments` as `check` leaves them.
    pub(crate) fn check(&self, arguments: &Payload, check: AimCheck<'_>) -> Result<Payload, Refusal> {
        (self.find)(arguments, check)
    }
}

impl fmt::Debug for AimFinder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("AimFinder")
    }
}
