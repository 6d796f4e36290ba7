//! Abilities as data: their terms, their state on an actor, and the commands that start them.
//!
//! Nothing here runs an ability. All of it is sent and rolled back, so none of it may hold code or a pointer.

mod command;
mod refusal;
mod state;
mod terms;
mod wait;

pub use command::Command;
pub(crate) use command::{Action, Issued};
pub use refusal::{Detail, Refusal};
pub use state::Grant;
pub(crate) use state::{Activation, Buffered, Granted};
pub use terms::{Overlap, Prediction};
pub(crate) use terms::{ScreenFn, Terms, Trigger};
pub use wait::{Ending, Flow, Signal, Step, Wake};
pub(crate) use wait::{Until, Wait};
