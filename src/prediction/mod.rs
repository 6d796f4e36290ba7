//! Keys, windows, verdicts and callbacks.
//!
//! They work alone, for anything that a client does at once and a server may refuse. A [`Predictor`] opens
//! windows on the client. An [`Authority`] opens the same windows on the server and answers with a [`Report`].
//!
//! The ability system shares their code for deriving keys, settling chains, calling callbacks and turning away the
//! dependents of a rejected key. Its windows undo a world from a journal, where a [`Window`] keeps a clone.
//!
//! ```
//! use precast::prediction::{Authority, Predictor, Rejection, Window};
//!
//! fn spend(window: &mut Window<u32, Vec<String>, &'static str>) -> Result<(), &'static str> {
//!     *window.state_mut() = window.state().checked_sub(5).ok_or("too poor")?;
//!     window.on_reject(|toasts, why| toasts.push(why.to_string()));
//!     Ok(())
//! }
//!
//! let (mut client, mut server) = (Predictor::new(), Authority::new());
//! let (mut predicted_gold, mut true_gold, mut toasts) = (10, 3, Vec::new());
//!
//! let (ticket, ()) = client.window(&mut predicted_gold, spend).unwrap();
//! client.settle(server.window(ticket, &mut true_gold, spend));
//! client.dispatch(&mut toasts);
//! assert_eq!(toasts, ["too poor"]);
//! ```

mod authority;
mod confirmed;
mod key;
mod ledger;
mod past;
mod predictor;
mod verdict;
mod window;

pub use authority::{Authority, Report, Ticket};
pub(crate) use confirmed::ConfirmedKeys;
pub use key::{KeyId, PredictionKey};
pub(crate) use key::{Ordinals, Origin};
pub use ledger::UnknownKey;
pub(crate) use ledger::{Callback, CallbackQueue, KeyStatus, Ledger, Views};
pub use predictor::{Predictor, Registrar};
pub use verdict::{Rejection, Verdict};
pub use window::Window;
