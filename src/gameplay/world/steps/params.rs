//! Declaring what an action takes.

use std::fmt;
use std::marker::PhantomData;
use std::time::Duration;

use crate::base::id::{AbilityId, ActorId, AttributeId, EffectId, Erased, LastingCueId, TagId};
use crate::base::mark::DefinitionKind;
use crate::gameplay::filter::Filter;
use crate::gameplay::steps::{Absent, Datum, DatumKind, ParamDef, ParamKind, Sequel, Signature};

/// The name and the parameters of an [action](crate::RulesBuilder::action).
///
/// `build` checks each use of the action against them, and the [schema](crate::RulesBuilder::schema) shows each `doc`.
/// Write the name and the keys in lower case, with underscores.
#[derive(Clone, Debug)]
pub struct Params(pub(in crate::gameplay::world) Signature);

macro_rules! handles {
    ($($(#[$doc:meta])* $name:ident,)*) => {$(
        $(#[$doc])*
        pub struct $name<T>(pub(super) usize, PhantomData<fn() -> T>);

        impl<T> Clone for $name<T> {
            fn clone(&self) -> Self {
                *self
            }
        }

        impl<T> Copy for $name<T> {}

        impl<T> fmt::Debug for $name<T> {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.debug_tuple(stringify!($name)).field(&self.0).finish()
            }
        }
    )*};
}

handles! {
    /// One of an action's parameters, which an [`ActionCall`](crate::ActionCall) reads.
    Param,
    /// A value that each use of an action has to itself. It is kept in the ability's state for as long as it is needed.
    Local,
}

/// Stands for a parameter that is a direction. See [`Params::direction`].
#[derive(Debug)]
pub enum Toward {}

/// Stands for a parameter that is a list of steps. See [`Params::branch`].
#[derive(Debug)]
pub enum Branch {}

impl Params {
    /// An action called `name`, with no parameter yet. `doc` says what it does.
    pub fn new(name: &'static str, doc: &'static str) -> Self {
        let main = ParamDef { key: name, doc, kind: ParamKind::Marker, absent: Absent::Mistake };
        Self(Signature { params: vec![main], locals: Vec::new(), takes_time: false, charge: None })
    }

    /// The value that is written with the action's name: the 20 in `{ damage = 20 }`.
    pub fn main<T: Parameter>(&mut self) -> Param<T> {
        self.set_main(T::kind().0)
    }

    /// A parameter that must be given, unless `T` is an `Option`.
    pub fn take<T: Parameter>(&mut self, key: &'static str, doc: &'static str) -> Param<T> {
        self.add(key, doc, T::kind().0, if T::IS_OPTIONAL { Absent::Nothing } else { Absent::Mistake })
    }

    /// A parameter that is read as the formula or the name `default` if it is left out, such as `"0.5"`.
    /// With `"target"`, one that has become [untargetable](crate::TagRule::Untargetable) during a wait is no one.
    pub fn take_or<T: Parameter>(&mut self, key: &'static str, default: &'static str, doc: &'static str) -> Param<T> {
        self.add(key, doc, T::kind().0, Absent::Means(default))
    }

    /// An actor that by default is `target` where there is one, and otherwise `me`.
    pub fn recipient(&mut self, key: &'static str, doc: &'static str) -> Param<ActorId> {
        self.take_or(key, ParamDef::TARGET_OR_ME, doc)
    }

    /// The same for something good, such as a heal. In place of a `target` who is an enemy, it is `source`.
    pub fn beneficiary(&mut self, key: &'static str, doc: &'static str) -> Param<ActorId> {
        self.take_or(key, ParamDef::FRIENDLY_TARGET, doc)
    }

    /// How far something goes. By default it is the range of an aim that is a direction, and otherwise at least 30.
    pub fn range(&mut self, key: &'static str, doc: &'static str) -> Param<f32> {
        self.take_or(key, ParamDef::RANGE_OF_AIM, doc)
    }

    /// A direction, for which a point or an actor may be given too. By default it is `aim`.
    pub fn direction(&mut self, key: &'static str, doc: &'static str) -> Param<Toward> {
        self.add(key, doc, ParamKind::Toward, Absent::Means("aim"))
    }

    /// Whom it meets, as a word such as `"enemies"`. The action then takes `matching` too, for their tags. With no
    /// `default`, there is no filter unless one is given.
    pub fn filter(&mut self, key: &'static str, default: Option<&'static str>, doc: &'static str) -> Param<Filter> {
        self.add(key, doc, ParamKind::Filter, default.map_or(Absent::Nothing, Absent::Means))
    }

    /// Steps that the action may [go on to](crate::Then::Run). They know the locals that `knows` names.
    pub fn branch(&mut self, key: &'static str, knows: &[&str], doc: &'static str) -> Param<Branch> {
        let known = self.0.locals.iter().enumerate().filter(|(_, (name, _))| knows.contains(name));
        self.add(key, doc, ParamKind::Branch(known.map(|(index, _)| index).collect()), Absent::Nothing)
    }

    /// Steps that another actor [runs later](crate::Cx::run_sequel). In them, `target` is whoever they are then given.
    pub fn sequel(&mut self, key: &'static str, doc: &'static str) -> Param<Sequel> {
        self.add(key, doc, ParamKind::Sequel { has_target: true }, Absent::Nothing)
    }

    /// The same for steps that are given no one. Their `target` is that of the steps around them, if those have one.
    pub fn untargeted_sequel(&mut self, key: &'static str, doc: &'static str) -> Param<Sequel> {
        self.add(key, doc, ParamKind::Sequel { has_target: false }, Absent::Nothing)
    }

    /// A local. `T` is an `f32`, a `bool`, an [`ActorId`] or a `[f32; 3]`, which formulas take for a point.
    pub fn local<T: Parameter>(&mut self, name: &'static str) -> Local<T> {
        let kind = if let ParamKind::Formula(kind) = T::kind().0 { kind } else { DatumKind::Number };
        self.0.locals.push((name, kind));
        Local(self.0.locals.len() - 1, PhantomData)
    }

    /// Lets the steps name `local` with `key`, as in `as = "orb"`, and read it afterwards. The action must set it.
    pub fn output<T>(&mut self, key: &'static str, local: Local<T>, doc: &'static str) {
        self.add::<()>(key, doc, ParamKind::Output(local.0), Absent::Nothing);
    }

    /// Says that the action may [tick](crate::Then::Tick). It then counts as a wait.
    pub fn takes_time(&mut self) {
        self.0.takes_time = true;
    }

    pub(in crate::gameplay::world) fn set_main<T>(&mut self, kind: ParamKind) -> Param<T> {
        self.0.params[0].kind = kind;
        Param(0, PhantomData)
    }

    pub(in crate::gameplay::world) fn add<T>(
        &mut self,
        key: &'static str,
        doc: &'static str,
        kind: ParamKind,
        absent: Absent,
    ) -> Param<T> {
        self.0.params.push(ParamDef { key, doc, kind, absent });
        Param(self.0.params.len() - 1, PhantomData)
    }
}

pub(super) mod sealed {
    #[derive(Debug)]
    pub struct SealedKind(pub(in crate::gameplay::world) super::ParamKind);

    #[derive(Debug)]
    pub struct SealedDatum(pub(in crate::gameplay::world) super::Datum);

    pub trait Sealed: Sized {
        const IS_OPTIONAL: bool = false;

        fn kind() -> SealedKind;

        fn from_datum(datum: SealedDatum) -> Self;

        /// What stands for a parameter that was left out, or a local that is not set.
        fn absent() -> Self {
            Self::from_datum(SealedDatum(super::Datum::Number(0.0)))
        }

        fn is_absent(&self) -> bool {
            false
        }

        fn into_datum(self) -> SealedDatum;
    }
}

use sealed::{Sealed, SealedDatum, SealedKind};

/// What a parameter or a local can be: an `f32`, a [`Duration`], a `bool`, an [`ActorId`], a `[f32; 3]` for a point, the
/// handle of an effect, a tag, an attribute, a lasting cue or an [erased](Erased) ability, or an `Option` of one of those.
pub trait Parameter: Sealed {}

macro_rules! parameters {
    ($($type:ty: $kind:expr, $from:expr, $into:expr;)*) => {$(
        impl Parameter for $type {}

        impl Sealed for $type {
            fn kind() -> SealedKind {
                SealedKind($kind)
            }

            fn from_datum(datum: SealedDatum) -> Self {
                let from: fn(Datum) -> Self = $from;
                from(datum.0)
            }

            fn into_datum(self) -> SealedDatum {
                let into: fn(Self) -> Datum = $into;
                SealedDatum(into(self))
            }
        }
    )*};
}

/// A formula gives a handle as its number.
macro_rules! handle_parameters {
    ($($type:ty: $kind:ident, $make:path;)*) => {
        parameters! {$(
            $type: ParamKind::Handle(vec![DefinitionKind::$kind]),
                |datum| $make(datum.number() as u16),
                |handle| Datum::Number(handle.index() as f32);
        )*}
    };
}

parameters! {
    f32: ParamKind::Formula(DatumKind::Number), Datum::number, Datum::Number;
    Duration: ParamKind::Formula(DatumKind::Number),
        |datum| Self::try_from_secs_f32(datum.number().max(0.0)).unwrap_or(Self::MAX),
        |duration| Datum::Number(duration.as_secs_f32());
    bool: ParamKind::Formula(DatumKind::Condition), Datum::holds, Datum::from;
    ActorId: ParamKind::Formula(DatumKind::Actor), Datum::actor, Datum::Actor;
    [f32; 3]: ParamKind::Formula(DatumKind::Point), Datum::vector, Datum::Vector;
}

handle_parameters! {
    EffectId: Effect, EffectId;
    TagId: Tag, TagId;
    AttributeId: Attribute, AttributeId;
    LastingCueId: LastingCue, LastingCueId;
    AbilityId<Erased>: Ability, AbilityId::new;
}

impl<T: Parameter> Parameter for Option<T> {}

impl<T: Parameter> Sealed for Option<T> {
    const IS_OPTIONAL: bool = true;

    fn kind() -> SealedKind {
        T::kind()
    }

    fn from_datum(datum: SealedDatum) -> Self {
        Some(T::from_datum(datum))
    }

    fn absent() -> Self {
        None
    }

    fn is_absent(&self) -> bool {
        self.is_none()
    }

    fn into_datum(self) -> SealedDatum {
        self.unwrap_or_else(T::absent).into_datum()
    }
}
