//! What waits to be told to the game.

use std::collections::BTreeSet;

use super::{PeerEvent, PeerStats};
use crate::base::codec::{self, CodecError};
use crate::base::queue::Queue;

/// How many different mistakes are reported. A list with a fault in it could otherwise name no end of fields.
const MISTAKE_LIMIT: usize = 64;

#[derive(Default)]
pub(super) struct Reports {
    pub(super) events: Queue<PeerEvent>,
    pub(super) stats: PeerStats,
    /// The mistakes in the game's code that have been reported, by hash.
    mistakes: BTreeSet<u64>,
}

impl Reports {
    pub(super) fn bad_data(&mut self, what: &str, error: &CodecError) {
        self.mistake(what, PeerEvent::BadData(format!("{what} cannot be sent: {error}")));
    }

    /// Reports a mistake in the game's code, the first time that `subject` has one.
    pub(super) fn mistake(&mut self, subject: &str, event: PeerEvent) {
        if self.mistakes.len() < MISTAKE_LIMIT && self.mistakes.insert(codec::hash(subject.as_bytes())) {
            tracing::error!(?event);
            self.events.push(event);
        }
    }
}
