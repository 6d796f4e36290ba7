//! The pieces that are on their way to one client, and what its acknowledgements say of them.

use std::collections::VecDeque;
use std::ops::Range;

use slotmap::SecondaryMap;

use super::marker::{SendMarker, SendProgress};
use super::single::SingleKey;
use crate::base::tick::Tick;
use crate::wire::{Ack, Serial};

/// While this many bytes of large pieces are unacknowledged, the next waits. With only one at a time, a
/// busy fight would get one update for each round trip.
const RELIABLE_IN_FLIGHT: usize = 32 * 1024;

/// The actors in one piece.
#[derive(Default)]
pub(super) struct PieceContents {
    /// It has every actor of a run whose serial is in this span, and no other actor of a run.
    pub(super) span: Range<Serial>,
    pub(super) singles: Vec<SingleKey>,
    /// Those of them that were sent in hope.
    pub(super) hopes: Vec<SingleKey>,
}

/// A piece whose fate has not been taken in.
pub(super) struct Sent {
    pub(super) tick: Tick,
    pub(super) marker: SendMarker,
    pub(super) is_first: bool,
    pub(super) has_arrived: bool,
    pub(super) contents: PieceContents,
}

/// A piece that is on its way over the reliable channel. It is waited for however long it takes.
struct ReliablePiece {
    number: u64,
    tick: Tick,
    size: usize,
}

#[derive(Default)]
pub(super) struct InFlight {
    pieces: VecDeque<Sent>,
    spare: Vec<PieceContents>,
    reliable: VecDeque<ReliablePiece>,
    /// The last piece that was sent, and its tick.
    pub(super) last: SendMarker,
    pub(super) newest: Option<Tick>,
    /// The tick of the newest first piece that the client has, or is sure to get.
    pub(super) reckoned: Tick,
    /// The newest piece that has been acknowledged. No piece of an earlier tick will be applied after it.
    heard: (u64, Tick),
}

impl InFlight {
    /// The tick of the oldest piece whose fate has not been taken in, or else `now`.
    #[inline]
    pub(super) fn unsettled(&self, now: Tick) -> Tick {
        self.pieces.front().map_or(now, |sent| sent.tick)
    }

    /// The ticks of the first pieces that have arrived, and whose fate has not been taken in.
    pub(super) fn first_arrivals(&self) -> impl Iterator<Item = Tick> {
        self.pieces.iter().filter(|sent| sent.is_first && sent.has_arrived).map(|sent| sent.tick)
    }

    /// The tick of the last reliable piece that is on its way, which no other may overtake.
    pub(super) fn last_reliable(&self) -> Option<Tick> {
        self.reliable.back().map(|reliable| reliable.tick)
    }

    pub(super) fn may_send_reliably(&self) -> bool {
        self.reliable.iter().map(|reliable| reliable.size).sum::<usize>() < RELIABLE_IN_FLIGHT
    }

    pub(super) fn empty_contents(&mut self) -> PieceContents {
        self.spare.pop().unwrap_or_default()
    }

    pub(super) fn recycle(&mut self, mut contents: PieceContents) {
        contents.span = Range::default();
        // One update in which every actor was single must not set the size of all.
        let most = if contents.singles.is_empty() { usize::MAX } else { 8 * contents.singles.len() + 16 };
        for list in [&mut contents.singles, &mut contents.hopes] {
            list.clear();
            list.shrink_to(most);
        }
        self.spare.push(contents);
    }

    pub(super) fn add(&mut self, sent: Sent) {
        self.last = sent.marker;
        self.pieces.push_back(sent);
    }

    /// Takes in that the last piece, of `size` bytes and of `tick`, goes reliably.
    pub(super) fn rely_on_last(&mut self, tick: Tick, size: usize) {
        self.reliable.push_back(ReliablePiece { number: self.last.piece, tick, size });
        self.reckoned = self.reckoned.max(tick);
    }

    /// Has the pieces that an actor was in as part of a run tell its `single` of their fate.
    #[inline]
    pub(super) fn single_out(&mut self, serial: Serial, single: SingleKey) {
        for sent in self.pieces.iter_mut().filter(|sent| sent.contents.span.contains(&serial)) {
            sent.contents.singles.push(single);
        }
    }

    /// Gives the singles their new keys, and drops those that have none.
    pub(super) fn rename(&mut self, keys: &SecondaryMap<SingleKey, SingleKey>) {
        for list in self.pieces.iter_mut().flat_map(|sent| [&mut sent.contents.singles, &mut sent.contents.hopes]) {
            list.retain_mut(|key| keys.get(*key).inspect(|new| *key = **new).is_some());
        }
    }

    /// Takes the client's word on what it has applied. Returns the newest piece, if that is news.
    pub(super) fn acknowledge(&mut self, ack: Ack) -> Option<SendMarker> {
        let mut newest = None;
        for sent in self.pieces.iter_mut().take_while(|sent| sent.marker.piece <= ack.newest) {
            sent.has_arrived |= ack.has(sent.marker.piece);
            if sent.has_arrived && sent.is_first {
                self.reckoned = self.reckoned.max(sent.tick);
            }
            if sent.marker.piece == ack.newest && ack.newest > self.heard.0 {
                self.heard = (ack.newest, sent.tick);
                newest = Some(sent.marker);
            }
        }
        while self.reliable.pop_front_if(|reliable| !ack.lacks(reliable.number)).is_some() {}
        newest
    }

    pub(super) fn progress(&self) -> SendProgress {
        let awaited = self.pieces.get(self.pieces.partition_point(|sent| sent.marker.piece <= self.heard.0));
        SendProgress { awaited: awaited.map(|sent| sent.marker), last: self.last }
    }

    /// The oldest piece, if its fate is known. One from before `oldest` counts as lost.
    pub(super) fn pop_settled(&mut self, oldest: Tick) -> Option<Sent> {
        let lost_before = self.heard.1.max(oldest);
        self.pieces.pop_front_if(|sent| sent.has_arrived || sent.tick < lost_before)
    }
}
