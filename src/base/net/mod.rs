//! What a transport carries, the trait that it implements, and what every kind of connection needs.
//!
//! Nothing here blocks or reads a clock, and every queue has a limit.

mod delay;
mod disconnect;
mod greeting;
mod inbox;
mod message;
mod outbox;
mod round_trip;
mod time;

use std::fmt;
use std::time::Duration;

pub use delay::InputDelay;
pub use disconnect::Disconnect;
pub(crate) use greeting::{greeting, read_greeting};
pub(crate) use inbox::Inbox;
pub(crate) use message::MessageAllowance;
pub use message::{Message, MessageError};
pub(crate) use outbox::Outbox;
pub use outbox::Outgoing;
pub(crate) use round_trip::RecentMinimum;
pub(crate) use time::Monotonic;

/// The largest datagram that precast sends. It fits the smallest that QUIC allows.
pub const MAX_DATAGRAM: usize = 1150;

/// The largest message that precast sends on the reliable channel.
pub const MAX_RELIABLE: usize = 1 << 22;

/// One connection of one transport. The transport chooses the number and never reuses it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ConnectionId(u64);

impl ConnectionId {
    /// The id with this number.
    pub const fn new(number: u64) -> Self {
        Self(number)
    }

    /// This id's number.
    pub const fn get(self) -> u64 {
        self.0
    }
}

impl fmt::Display for ConnectionId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "connection {}", self.0)
    }
}

/// The two ways to send. Both keep the boundaries of a message.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Channel {
    /// Up to [`MAX_DATAGRAM`] bytes that may be lost, repeated or reordered.
    Datagram,
    /// Up to [`MAX_RELIABLE`] bytes that arrive once and in order.
    Reliable,
}

/// Something that happened on a transport.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum NetEvent {
    /// A connection is ready. This comes before anything else about it.
    Connected(ConnectionId),
    /// A whole message arrived.
    Received(ConnectionId, Channel, Vec<u8>),
    /// A connection ended or could not be made, with the cause in words.
    Disconnected(ConnectionId, String),
}

impl NetEvent {
    /// The connection that it is about.
    pub fn connection(&self) -> ConnectionId {
        let (Self::Connected(connection) | Self::Received(connection, ..) | Self::Disconnected(connection, _)) = self;
        *connection
    }
}

/// Moves bytes between machines. Implement it to play over Steam, WebRTC or a console's network.
///
/// No method may block.
pub trait Transport {
    /// The next thing that has happened, if any.
    fn poll(&mut self) -> Option<NetEvent>;

    /// Sends one message. A message for a connection that has ended is dropped.
    fn send(&mut self, to: ConnectionId, channel: Channel, bytes: &[u8]);

    /// Ends a connection, after trying to deliver the reliable messages already sent on it.
    fn close(&mut self, connection: ConnectionId);

    /// Says how long the game puts up with silence. A transport that has a timeout of its own should not give up
    /// sooner. Each `receive` calls it, and by default it does nothing.
    fn set_timeout(&mut self, timeout: Duration) {
        let _ = timeout;
    }
}

impl<T: Transport + ?Sized> Transport for Box<T> {
    fn poll(&mut self) -> Option<NetEvent> {
        (**self).poll()
    }

    fn send(&mut self, to: ConnectionId, channel: Channel, bytes: &[u8]) {
        (**self).send(to, channel, bytes);
    }

    fn close(&mut self, connection: ConnectionId) {
        (**self).close(connection);
    }

    fn set_timeout(&mut self, timeout: Duration) {
        (**self).set_timeout(timeout);
    }
}

/// Hands what a transport has to `handle`. The count is bounded, so a flood cannot hold a frame up.
pub(crate) fn drain(transport: &mut (impl Transport + ?Sized), handle: impl FnMut(NetEvent)) {
    const MOST_PER_CALL: usize = 1 << 16;
    std::iter::from_fn(|| transport.poll()).take(MOST_PER_CALL).for_each(handle);
}
