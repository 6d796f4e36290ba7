//! Ways to move bytes: in memory, through a simulated bad link, and over QUIC.
//!
//! To use another, implement [`Transport`].

mod link;
mod memory;
mod pipe;
#[cfg(feature = "quic")]
pub mod quic;
mod simulated;

pub use link::Link;
pub use memory::Memory;
pub(crate) use pipe::Pipe;
pub use simulated::Simulated;

pub use crate::net::{Channel, ConnectionId, MAX_DATAGRAM, MAX_RELIABLE, NetEvent, Outgoing, Transport};
