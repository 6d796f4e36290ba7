//! The values that Rust code gives to a step.

use std::any::Any;
use std::fmt;
use std::marker::PhantomData;
use std::sync::Arc;
use std::time::Duration;

use super::locals::Locals;
use crate::base::id::{
    AbilityId, AmountId, AttributeId, CooldownId, CueId, EffectId, EventId, LastingCueId, TagId, TunableId,
};
use crate::base::mark::DefinitionKind;
use crate::gameplay::ability::Refusal;
use crate::gameplay::attribute::Magnitude;
use crate::gameplay::filter::Filter;
use crate::gameplay::steps::{Datum, DatumKind};
use crate::gameplay::world::{Cx, Game};

/// What a step is given. It is whatever a sheet could have in that place.
///
/// These convert to one: a number, a [`Duration`], a `bool`, a handle, a [`Magnitude`], a [`Filter`], a [`Formula`],
/// [`Steps`](crate::Steps), and text, which is a name or a formula. An array is a list, and a `(key, value)` pair is a
/// table with one entry.
pub struct Argument<G>(pub(in crate::gameplay::world) Written, PhantomData<fn(G)>);

impl<G> Argument<G> {
    pub(super) fn new(written: Written) -> Self {
        Self(written, PhantomData)
    }
}

impl<G> Clone for Argument<G> {
    fn clone(&self) -> Self {
        Self::new(self.0.clone())
    }
}

impl<G> fmt::Debug for Argument<G> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// A sheet's tree, with what only code can give among its leaves.
#[derive(Clone, Debug)]
pub(in crate::gameplay::world) enum Written {
    Number(f32),
    Switch(bool),
    Text(String),
    Handle(DefinitionKind, u16),
    List(Vec<Self>),
    /// A key is text or a handle.
    Table(Vec<(Self, Self)>),
    Embedded(Embedded),
}

#[derive(Clone, Debug)]
pub(in crate::gameplay::world) enum Embedded {
    Magnitude(Magnitude),
    Filter(Filter),
    /// It holds a [`DatumFn`], which gives that kind.
    Formula(Arc<dyn Any + Send + Sync>, DatumKind),
    /// It holds a [`RunFn`].
    Run(Arc<dyn Any + Send + Sync>),
}

pub(super) type RunFn<G> = Box<dyn Fn(&mut Cx<G>, &mut Locals<'_>) -> Result<(), Refusal> + Send + Sync>;
pub(super) type DatumFn<G> = Box<dyn Fn(&Cx<G>, &Locals<'_>) -> Result<Datum, Refusal> + Send + Sync>;

/// A closure in place of a formula.
pub struct Formula<G>(Argument<G>);

impl<G: Game> Formula<G> {
    /// A number that `code` works out.
    pub fn number(code: impl Fn(&Cx<G>, &Locals<'_>) -> Result<f32, Refusal> + Send + Sync + 'static) -> Self {
        Self::new(DatumKind::Number, Box::new(move |cx, locals| code(cx, locals).map(Datum::Number)))
    }

    /// A condition that `code` decides.
    pub fn condition(code: impl Fn(&Cx<G>, &Locals<'_>) -> Result<bool, Refusal> + Send + Sync + 'static) -> Self {
        Self::new(DatumKind::Condition, Box::new(move |cx, locals| code(cx, locals).map(Datum::from)))
    }

    fn new(kind: DatumKind, code: DatumFn<G>) -> Self {
        Self(Argument::new(Written::Embedded(Embedded::Formula(Arc::new(code), kind))))
    }
}

impl<G> Clone for Formula<G> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<G> From<Formula<G>> for Argument<G> {
    fn from(formula: Formula<G>) -> Self {
        formula.0
    }
}

impl<G> fmt::Debug for Formula<G> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Formula").finish_non_exhaustive()
    }
}

macro_rules! arguments {
    ($($type:ty $(, for $payload:ident)? => $write:expr;)*) => {$(
        impl<G $(, $payload)?> From<$type> for Argument<G> {
            fn from(value: $type) -> Self {
                let write: fn($type) -> Written = $write;
                Self::new(write(value))
            }
        }
    )*};
}

arguments! {
    f32 => Written::Number;
    i32 => |number| Written::Number(number as f32);
    Duration => |duration| Written::Number(duration.as_secs_f32());
    bool => Written::Switch;
    &str => |text| Written::Text(text.to_owned());
    String => Written::Text;
    Magnitude => |magnitude| Written::Embedded(Embedded::Magnitude(magnitude));
    TunableId => |id| Written::Embedded(Embedded::Magnitude(id.into()));
    Filter => |filter| Written::Embedded(Embedded::Filter(filter));
    TagId => |id| Written::Handle(DefinitionKind::Tag, id.0);
    AttributeId => |id| Written::Handle(DefinitionKind::Attribute, id.0);
    EffectId => |id| Written::Handle(DefinitionKind::Effect, id.0);
    LastingCueId => |id| Written::Handle(DefinitionKind::LastingCue, id.0);
    AmountId => |id| Written::Handle(DefinitionKind::Amount, id.0);
    CooldownId => |id| Written::Handle(DefinitionKind::Cooldown, id.0);
    AbilityId<A>, for A => |id| Written::Handle(DefinitionKind::Ability, id.number);
    EventId<P>, for P => |id| Written::Handle(DefinitionKind::Event, id.number);
    CueId<P>, for P => |id| Written::Handle(DefinitionKind::Cue, id.number);
}

impl<G, T: Into<Self>, const N: usize> From<[T; N]> for Argument<G> {
    fn from(items: [T; N]) -> Self {
        Self::new(Written::List(items.into_iter().map(|item| item.into().0).collect()))
    }
}

impl<G, K: Into<Self>, V: Into<Self>> From<(K, V)> for Argument<G> {
    fn from((key, value): (K, V)) -> Self {
        Self::new(Written::Table(vec![(key.into().0, value.into().0)]))
    }
}
