//! Writing an ability as steps in Rust, the actions that a step can be, and running them.
//!
//! Steps in Rust become the same tree as those in a sheet, and one reader turns both into a program.

mod action;
mod argument;
mod basics;
mod evaluate;
mod holds;
mod hooks;
mod locals;
mod params;
mod registry;
mod runner;
mod sequence;
mod stepped;

pub use action::{ActionCall, StepAction, Then};
pub use argument::{Argument, Formula};
pub(super) use argument::{Embedded, Written};
pub(super) use evaluate::KeptNumbers;
pub use locals::Locals;
pub use params::{Branch, Local, Param, Parameter, Params, Toward};
pub(super) use registry::{StepsCatalogue, WrittenSteps};
pub use sequence::Steps;
pub(super) use stepped::{SEQUEL, Stepped, sequel_def};
