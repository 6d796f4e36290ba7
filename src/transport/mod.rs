//! Ways to move bytes: in memory, through a simulated bad link, over QUIC, and to browsers.
//!
//! To use another, implement [`Transport`].

mod both;
mod link;
mod memory;
mod pipe;
#[cfg(feature = "quic")]
pub mod quic;
mod simulated;
#[cfg(feature = "quic")]
mod station;
#[cfg(feature = "websocket")]
mod websocket;

pub use both::Both;
pub use link::Link;
pub use memory::Memory;
pub(crate) use pipe::Pipe;
pub use simulated::Simulated;
#[cfg(any(feature = "webtransport", feature = "websocket"))]
pub use station::{BadOrigin, WebOrigin};
#[cfg(feature = "websocket")]
pub use websocket::WebSockets;

pub use crate::base::net::{Channel, ConnectionId, MAX_DATAGRAM, MAX_RELIABLE, NetEvent, Outgoing, Transport};
