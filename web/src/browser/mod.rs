//! The browser's own connections, frames and storage. Each script beside a module is its other half.

mod frames;
mod line;
mod server;
mod storage;
#[cfg(feature = "rooms")]
mod webrtc;

pub use frames::{Frame, run_frames};
#[cfg(feature = "rooms")]
pub(crate) use line::Line;
pub use server::{Route, ServerLink, Way};
pub use storage::{forget, recall, remember};
#[cfg(feature = "rooms")]
pub(crate) use webrtc::Network;
