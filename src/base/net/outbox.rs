//! What waits to be sent, in the order in which it must leave.

use std::collections::VecDeque;
use std::ops::Range;

use super::{Channel, ConnectionId, Transport};

/// One thing for your own sockets to do, as a [`Transport`] would. Do them in the order given.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Outgoing<'a> {
    /// Send one message.
    Send(ConnectionId, Channel, &'a [u8]),
    /// End a connection, after trying to deliver the reliable messages already sent on it.
    Close(ConnectionId),
}

#[derive(Debug)]
enum Queued {
    Send(ConnectionId, Channel, Range<usize>),
    Close(ConnectionId),
}

/// Messages waiting for a transport, in one buffer that is reused.
#[derive(Debug, Default)]
pub(crate) struct Outbox {
    bytes: Vec<u8>,
    queue: VecDeque<Queued>,
}

impl Outbox {
    /// Past this many unsent bytes, datagrams are dropped: the game has stopped sending.
    const BACKLOG: usize = 1 << 24;

    /// Queues whatever `write` appends, and returns its length.
    pub(crate) fn push(&mut self, to: ConnectionId, channel: Channel, write: impl FnOnce(&mut Vec<u8>)) -> usize {
        if self.queue.is_empty() {
            self.bytes.clear();
        }
        let start = self.bytes.len();
        if channel == Channel::Reliable || start < Self::BACKLOG {
            write(&mut self.bytes);
            self.queue.push_back(Queued::Send(to, channel, start..self.bytes.len()));
        }
        self.bytes.len() - start
    }

    pub(crate) fn close(&mut self, connection: ConnectionId) {
        self.queue.push_back(Queued::Close(connection));
    }

    pub(crate) fn pop(&mut self) -> Option<Outgoing<'_>> {
        Some(match self.queue.pop_front()? {
            Queued::Send(to, channel, range) => Outgoing::Send(to, channel, &self.bytes[range]),
            Queued::Close(connection) => Outgoing::Close(connection),
        })
    }

    pub(crate) fn flush(&mut self, transport: &mut (impl Transport + ?Sized)) {
        while let Some(outgoing) = self.pop() {
            match outgoing {
                Outgoing::Send(to, channel, bytes) => transport.send(to, channel, bytes),
                Outgoing::Close(connection) => transport.close(connection),
            }
        }
    }
}
