//! Ways to move bytes: in memory, through a simulated bad link, and over QUIC.
//!
//! To use another, implement [`Transport`].

mod link;
mod memory;
#[cfg(feature = "quic")]
pub mod quic;
mod simulated;

pub use link::Link;
pub use memory::Memory;
pub use simulated::Simulated;

pub use crate::net::{Channel, ConnectionId, MAX_DATAGRAM, MAX_RELIABLE, NetEvent, Transport};
