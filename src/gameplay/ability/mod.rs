//! Abilities as data: their terms, their state on an actor, and the commands that start them.
//!
//! Nothing here runs an ability. An actor's part is sent and rolled back, so it may not hold code or a pointer.

mod command;
mod conversion;
mod data;
mod pricing;
mod refusal;
mod state;
mod targeting;
mod terms;
mod wait;

pub use command::Command;
pub(crate) use command::{Action, Issued};
pub(crate) use conversion::Conversion;
pub(crate) use pricing::Pricing;
pub use refusal::{Detail, Refusal};
pub use state::Grant;
pub(crate) use state::{Activation, Buffered, Granted};
pub(crate) use targeting::{AimFinder, AimValue};
pub use targeting::{AimKind, AimShape, Aimable, Targeting};
pub use terms::{Overlap, Prediction};
pub(crate) use terms::{Terms, Trigger};
pub use wait::{Ending, Flow, Signal, Step, Waited, Wake};
pub(crate) use wait::{Until, Wait};
