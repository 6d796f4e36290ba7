//! What has arrived on one connection, and waits for the next update.
//!
//! Nothing is decoded here, so a flood costs next to nothing. Once the connection has ended it takes no more.

use std::collections::VecDeque;

use super::{Channel, Disconnect, MAX_DATAGRAM, MAX_RELIABLE};

/// Holds up to `DATAGRAMS` datagrams. All that is unacknowledged is sent again, so only the newest matter.
#[derive(Debug, Default)]
pub(crate) struct Inbox<const DATAGRAMS: usize = 64> {
    reliable: Vec<Vec<u8>>,
    reliable_bytes: usize,
    pub(crate) datagrams: VecDeque<Vec<u8>>,
    /// How many datagrams were pushed out unread.
    pub(crate) dropped: u64,
    pub(crate) ended: Option<Disconnect>,
    /// The sender is in this process, so it may send as much as it likes.
    pub(crate) is_local: bool,
}

impl<const DATAGRAMS: usize> Inbox<DATAGRAMS> {
    const RELIABLE_BYTES: usize = 4 * MAX_RELIABLE;
    /// What a queued message costs beside its bytes.
    const OVERHEAD: usize = 64;

    pub(crate) fn has_messages(&self) -> bool {
        !self.reliable.is_empty() || !self.datagrams.is_empty()
    }

    pub(crate) fn take_reliable(&mut self) -> Vec<Vec<u8>> {
        self.reliable_bytes = 0;
        std::mem::take(&mut self.reliable)
    }

    /// Ends the connection, unless it has ended for another reason.
    pub(crate) fn end(&mut self, reason: Disconnect) {
        self.ended.get_or_insert(reason);
    }

    pub(crate) fn accept(&mut self, channel: Channel, bytes: Vec<u8>) {
        match channel {
            _ if self.ended.is_some() => {}
            Channel::Datagram if bytes.len() <= MAX_DATAGRAM => {
                if self.datagrams.len() == DATAGRAMS {
                    self.datagrams.pop_front();
                    self.dropped += 1;
                }
                self.datagrams.push_back(bytes);
            }
            Channel::Reliable if bytes.len() <= MAX_RELIABLE => {
                self.reliable_bytes += bytes.len() + Self::OVERHEAD;
                self.reliable.push(bytes);
                if self.reliable_bytes > Self::RELIABLE_BYTES && !self.is_local {
                    self.end(Disconnect::Overloaded);
                }
            }
            _ => self.end(Disconnect::too_large(bytes.len())),
        }
    }
}
