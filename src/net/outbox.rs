//! What waits to be sent.

use std::collections::VecDeque;
use std::ops::Range;

use super::{Channel, ConnectionId, Transport};

#[derive(Debug)]
enum Deed {
    Send(Channel, Range<usize>),
    Close,
}

/// Messages waiting for a transport, in one buffer that is reused.
#[derive(Debug, Default)]
pub(crate) struct Outbox {
    bytes: Vec<u8>,
    queue: VecDeque<(ConnectionId, Deed)>,
}

impl Outbox {
    /// Past this many unsent bytes, datagrams are dropped: the game has stopped sending.
    const BACKLOG: usize = 1 << 24;

    /// Queues whatever `write` appends, and returns its length.
    pub(crate) fn push(&mut self, to: ConnectionId, channel: Channel, write: impl FnOnce(&mut Vec<u8>)) -> usize {
        let start = self.bytes.len();
        if channel == Channel::Reliable || start < Self::BACKLOG {
            write(&mut self.bytes);
            self.queue.push_back((to, Deed::Send(channel, start..self.bytes.len())));
        }
        self.bytes.len() - start
    }

    pub(crate) fn close(&mut self, connection: ConnectionId) {
        self.queue.push_back((connection, Deed::Close));
    }

    pub(crate) fn flush(&mut self, transport: &mut (impl Transport + ?Sized)) {
        for (to, message) in self.queue.drain(..) {
            match message {
                Deed::Send(channel, range) => transport.send(to, channel, &self.bytes[range]),
                Deed::Close => transport.close(to),
            }
        }
        self.bytes.clear();
    }
}
