//! What has arrived on one connection, and waits for the next update.

use std::collections::VecDeque;

use super::{Channel, Disconnect, MAX_DATAGRAM, MAX_RELIABLE};

#[derive(Debug, Default)]
pub(crate) struct Inbox {
    reliable: Vec<Vec<u8>>,
    reliable_bytes: usize,
    pub(crate) datagrams: VecDeque<Vec<u8>>,
    pub(crate) ended: Option<Disconnect>,
}

impl Inbox {
    /// All that is unacknowledged is sent again, so after a freeze only the newest matter.
    const DATAGRAMS: usize = 64;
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

    pub(crate) fn accept(&mut self, channel: Channel, bytes: Vec<u8>) {
        match channel {
            _ if self.ended.is_some() => {}
            Channel::Datagram if bytes.len() <= MAX_DATAGRAM => {
                self.datagrams.drain(..self.datagrams.len().saturating_sub(Self::DATAGRAMS - 1));
                self.datagrams.push_back(bytes);
            }
            Channel::Reliable if bytes.len() <= MAX_RELIABLE => {
                self.reliable_bytes += bytes.len() + Self::OVERHEAD;
                self.reliable.push(bytes);
                self.ended = (self.reliable_bytes > Self::RELIABLE_BYTES).then_some(Disconnect::Overloaded);
            }
            _ => {
                self.ended =
                    Some(Disconnect::malformed(format_args!("{} bytes is too large for its channel", bytes.len())))
            }
        }
    }
}
