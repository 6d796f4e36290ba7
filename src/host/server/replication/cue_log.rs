//! The cues of the last few seconds, each packed once for all who hear it.

use std::collections::VecDeque;

use super::codes::ListingKey;
use crate::base::id::{CueId, Erased};
use crate::base::tick::Tick;
use crate::wire::Packed;

pub(super) struct SharedCue {
    pub(super) id: CueId<Erased>,
    pub(super) target: ListingKey,
    /// Whoever runs this actor predicts the cue.
    pub(super) root: ListingKey,
    pub(super) packed: Packed,
}

/// A cue's place among all that have been logged. No client is told it, since it counts hidden ones.
#[derive(Clone, Copy)]
pub(super) struct CueNumber(u64);

/// A cue that one client is owed.
#[derive(Clone, Copy)]
pub(super) struct PendingCue {
    pub(super) cue: CueNumber,
    /// The first tick whose state shows what it is about, and its place among the client's cues of that tick.
    pub(super) tick: Tick,
    pub(super) rank: u16,
}

#[derive(Default)]
pub(super) struct CueLog {
    /// In order of tick.
    cues: VecDeque<(Tick, SharedCue)>,
    dropped: u64,
}

impl CueLog {
    pub(super) fn add(&mut self, tick: Tick, cue: SharedCue) -> CueNumber {
        self.cues.push_back((tick, cue));
        CueNumber(self.dropped + self.cues.len() as u64 - 1)
    }

    /// `pending` must not have expired.
    #[inline]
    pub(super) fn get(&self, pending: &PendingCue) -> &SharedCue {
        &self.cues[(pending.cue.0 - self.dropped) as usize].1
    }

    /// Drops the cues from before `oldest`. Each client must give them up too, before its next update is planned.
    pub(super) fn expire(&mut self, oldest: Tick) {
        while self.cues.pop_front_if(|(tick, _)| *tick < oldest).is_some() {
            self.dropped += 1;
        }
    }
}
