//! Abilities that are written as steps, as data: formulas, what each step takes, and the program that they become.
//!
//! Nothing here reads a sheet or runs a step. `world/sheet/steps` does the first, and `world/steps` the second.

mod datum;
mod expr;
mod program;
mod signature;
mod state;
mod syntax;
mod version;

pub(crate) use datum::{Cargo, Datum, DatumKind};
pub(crate) use expr::{Builtin, Closure, Expr, NamedLocal};
pub(crate) use program::{
    Assignee, Cause, FirstPayment, Gathering, HeldKind, Instruction, Invocation, Operand, Program, Programs, Race,
};
pub(crate) use signature::{Absent, Charge, HookDef, ParamDef, ParamKind, Signature};
pub(crate) use state::{Address, LocalSlot, StepState, StepsVersion};
pub use state::{FilterRef, Sequel};
pub(crate) use syntax::{Phrase, Syntax};
pub(crate) use version::Retired;
