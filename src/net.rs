//! What a transport carries, and the trait that a transport implements.

use std::collections::VecDeque;
use std::fmt;
use std::ops::Range;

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
}

/// Hands what a transport has to `handle`. The count is bounded, so a flood cannot hold a frame up.
pub(crate) fn drain(transport: &mut (impl Transport + ?Sized), handle: impl FnMut(NetEvent)) {
    const MOST_PER_CALL: usize = 1 << 16;
    std::iter::from_fn(|| transport.poll()).take(MOST_PER_CALL).for_each(handle);
}

/// Messages waiting for a transport, in one buffer that is reused.
#[derive(Debug, Default)]
pub(crate) struct Outbox {
    bytes: Vec<u8>,
    queue: VecDeque<(ConnectionId, Option<(Channel, Range<usize>)>)>,
}

impl Outbox {
    /// Past this many unsent bytes, datagrams are dropped: the game has stopped sending.
    const BACKLOG: usize = 1 << 24;

    /// Queues whatever `write` appends, and returns its length.
    pub(crate) fn push(&mut self, to: ConnectionId, channel: Channel, write: impl FnOnce(&mut Vec<u8>)) -> usize {
        let start = self.bytes.len();
        if channel == Channel::Reliable || start < Self::BACKLOG {
            write(&mut self.bytes);
            self.queue.push_back((to, Some((channel, start..self.bytes.len()))));
        }
        self.bytes.len() - start
    }

    pub(crate) fn close(&mut self, connection: ConnectionId) {
        self.queue.push_back((connection, None));
    }

    pub(crate) fn flush(&mut self, transport: &mut (impl Transport + ?Sized)) {
        for (to, message) in self.queue.drain(..) {
            match message {
                Some((channel, range)) => transport.send(to, channel, &self.bytes[range]),
                None => transport.close(to),
            }
        }
        self.bytes.clear();
    }
}
