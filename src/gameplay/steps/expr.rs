//! A step's formula, with its names resolved and its kinds checked.

use std::any::Any;
use std::fmt;
use std::sync::Arc;

use super::datum::DatumKind;
use super::state::LocalSlot;
use crate::base::mark::DefinitionKind;
use crate::gameplay::attribute::{CustomFormula, Function};
use crate::gameplay::filter::Filter;

#[derive(Clone, Debug)]
pub(crate) enum Expr {
    Number(f32),
    /// One value for each level.
    Levels(Vec<f32>),
    Local(LocalSlot),
    /// A number in the grant's data, by its name, and what that starts at.
    Kept(String, Box<Self>),
    Arithmetic(Function, Vec<Self>),
    Builtin(Builtin, Vec<Self>),
    /// This and the next are only ever given to a builtin or an action.
    Handle(DefinitionKind, u16),
    Filter(Filter),
    Custom(CustomFormula, Vec<Self>),
    Code(Closure),
}

/// What a formula can ask of the world, and do with what is no number.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Builtin {
    Me,
    Source,
    Level,
    Now,
    Elapsed,
    Up,
    Facing,
    Tunable,
    Attribute,
    /// The time that is some seconds from now.
    Later,
    Since,
    Position,
    Eyes,
    Exists,
    IsSame,
    IsEnemy,
    IsAlly,
    IsTargetable,
    /// The actor if it is targetable, and otherwise no one.
    IfTargetable,
    /// The actor, or the source in place of an enemy.
    UnlessEnemy,
    Nobody,
    Granter,
    Has,
    Stacks,
    TimeLeft,
    Count,
    Distance,
    IsClear,
    Toward,
    Turn,
    Scatter,
    Flat,
    Angle,
    Vector,
    Sum,
    Difference,
    Scaled,
    Random,
    Chance,
}

/// A local as the game's code asks for it.
#[derive(Clone, Debug)]
pub(crate) struct NamedLocal {
    pub(crate) name: String,
    pub(crate) slot: LocalSlot,
    pub(crate) kind: DatumKind,
}

/// The game's own code. It is a boxed closure over the game's type, which a definition does not know.
#[derive(Clone)]
pub(crate) struct Closure {
    pub(crate) code: Arc<dyn Any + Send + Sync>,
    /// Those that are set where it stands.
    pub(crate) locals: Vec<NamedLocal>,
}

impl fmt::Debug for Closure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Closure")
    }
}

impl Expr {
    pub(crate) fn builtin<const N: usize>(builtin: Builtin, arguments: [Self; N]) -> Self {
        Self::Builtin(builtin, arguments.into())
    }

    /// Visits it, and then each of its parts.
    pub(crate) fn visit(&mut self, visit: &mut dyn FnMut(&mut Self)) {
        visit(self);
        match self {
            Self::Arithmetic(_, parts) | Self::Builtin(_, parts) | Self::Custom(_, parts) => {
                parts.iter_mut().for_each(|part| part.visit(visit));
            }
            Self::Kept(_, initial) => initial.visit(visit),
            _ => {}
        }
    }
}
