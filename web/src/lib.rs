//! precast in a browser.
//!
//! | To | Use | Where |
//! |---|---|---|
//! | Reach a server | `ServerLink` | In a browser |
//! | Run frames, in a hidden tab too | `run_frames` | In a browser |
//! | Keep a seat across a reload | `remember`, `recall` and `forget` | In a browser |
//! | Play among peers | `Room`, with the `rooms` feature | In a browser, and natively |
//! | Let peers find each other | `Signaller`, with the `signalling` feature | Natively |
//!
//! A server takes browsers with the `webtransport` and `websocket` features of precast itself.

#![forbid(unsafe_code)]

#[cfg(target_family = "wasm")]
mod browser;
#[cfg(any(target_family = "wasm", feature = "rooms"))]
mod inlet;
#[cfg(all(not(target_family = "wasm"), feature = "rooms"))]
mod native;
#[cfg(any(feature = "rooms", feature = "signalling"))]
mod protocol;
#[cfg(feature = "rooms")]
mod room;
#[cfg(feature = "signalling")]
mod signaller;

#[cfg(target_family = "wasm")]
pub use browser::{Frame, Route, ServerLink, Way, forget, recall, remember, run_frames};
#[cfg(any(feature = "rooms", feature = "signalling"))]
pub use protocol::{BadRoomName, RoomName, Ticket};
#[cfg(feature = "rooms")]
pub use room::{Room, RoomConfig};
#[cfg(feature = "signalling")]
pub use signaller::Signaller;
