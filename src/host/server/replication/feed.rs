//! What one client has been sent, and what it has acknowledged.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use super::backlog::SendProgress;
use super::budget::{Budget, SendMarker};
use super::catalog::ListingKey;
use super::sent_actor::SentActor;
use crate::base::id::{ActorId, CueId, Erased};
use crate::base::net::{Channel, Disconnect};
use crate::base::tick::{Moment, Tick};
use crate::gameplay::sim::Placement;
use crate::wire::{Ack, Notice, Packed, Ruling, Serial};

/// A client that leaves more verdicts than this unacknowledged is dropped.
const VERDICTS_KEPT: usize = 4096;
/// So is one that is a window late in acknowledging the going of this many actors, which it has been sent.
const DEPARTURES_KEPT: usize = 1 << 14;
/// Past this many unacknowledged cues, the oldest are not sent.
const CUES_KEPT: usize = 1 << 14;
/// Past this many between two updates, a client is not told how more actors began or ended.
const PASSINGS_KEPT: usize = 1 << 16;

/// While this many bytes of large pieces are unacknowledged, the next waits. With only one at a time, a
/// busy fight would get one update for each round trip.
const RELIABLE_IN_FLIGHT: usize = 32 * 1024;

/// A cue, packed once for all who hear it.
pub(super) struct SharedCue {
    pub(super) id: CueId<Erased>,
    pub(super) target: ListingKey,
    /// Whoever runs this actor predicts the cue.
    pub(super) root: ListingKey,
    pub(super) packed: Packed,
}

pub(super) struct PendingCue {
    pub(super) cue: Arc<SharedCue>,
    /// The first tick whose state shows what it is about, and its place among the client's cues of that tick.
    pub(super) tick: Tick,
    pub(super) rank: u16,
    /// Its target's, once it has been surveyed.
    pub(super) serial: Option<Serial>,
}

/// The actors in one piece.
#[derive(Default)]
pub(super) struct PieceContents {
    pub(super) serials: Vec<Serial>,
    /// Those of them that were sent in hope.
    pub(super) hopes: Vec<Serial>,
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
pub(super) struct ReliablePiece {
    pub(super) number: u64,
    pub(super) tick: Tick,
    pub(super) size: usize,
}

/// The pieces of an update, until they go into the outbox.
#[derive(Default)]
pub(super) struct PendingPieces {
    pub(super) bytes: Vec<u8>,
    pub(super) pieces: Vec<(Channel, Range<usize>)>,
    /// The size in bits of each cue in them, while bytes are being counted.
    pub(super) cues: Vec<(CueId<Erased>, usize)>,
}

/// What a player's move of an actor does to its timeline.
#[derive(Clone, Copy, PartialEq)]
pub(in crate::host::server) enum Push {
    /// With the moment that they were drawing.
    IntoPresent(Moment),
    Displaced,
}

pub(in crate::host::server) struct Feed {
    pub(in crate::host::server) verdicts: Vec<Notice<Ruling>>,
    pub(in crate::host::server) ticks_per_update: u16,
    pub(in crate::host::server) budget: Budget,
    /// In the order in which they happened.
    pub(super) cues: Vec<PendingCue>,
    pub(super) owned: Vec<usize>,
    pub(super) touched: Vec<ActorId>,
    /// The actors that the player has moved since the last update.
    pub(super) pushed: Vec<(ActorId, Push)>,
    /// The actors that the player has seen begin and end since the last update.
    pub(super) born: Vec<ListingKey>,
    pub(super) died: Vec<ListingKey>,
    /// What the last update means for traces, until the simulation is given it.
    pub(super) placements: Option<Vec<Placement>>,
    /// The actors that this update has in view, in order, if the player has a range of sight. It is passed on with
    /// the placements.
    pub(super) in_view: Vec<ActorId>,
    /// How many actors the client foresees, and whether the game wanted more.
    pub(super) foreseen: usize,
    pub(super) is_over_limit: bool,
    /// In order of serial.
    pub(super) actors: Vec<SentActor>,
    /// How many of them had left over a window before the last survey.
    pub(super) departed: usize,
    pub(super) last_serial: Serial,
    pub(super) pending_pieces: PendingPieces,
    pub(super) in_flight: VecDeque<Sent>,
    pub(super) spare: Vec<PieceContents>,
    /// The last piece that was sent, and its tick.
    pub(super) last: SendMarker,
    pub(super) newest: Option<Tick>,
    /// The tick of the newest first piece that the client has, or is sure to get.
    pub(super) reckoned: Tick,
    /// The newest piece that has been acknowledged. No piece of an earlier tick will be applied after it.
    heard: (u64, Tick),
    pub(super) reliable: VecDeque<ReliablePiece>,
}

impl Feed {
    pub(in crate::host::server) fn new(ticks_per_update: u16, budget: Budget) -> Self {
        Self {
            verdicts: Vec::new(),
            ticks_per_update,
            budget,
            cues: Vec::new(),
            owned: Vec::new(),
            touched: Vec::new(),
            pushed: Vec::new(),
            born: Vec::new(),
            died: Vec::new(),
            placements: None,
            in_view: Vec::new(),
            foreseen: 0,
            is_over_limit: false,
            actors: Vec::new(),
            departed: 0,
            last_serial: Serial::default(),
            pending_pieces: PendingPieces::default(),
            in_flight: VecDeque::new(),
            spare: Vec::new(),
            last: SendMarker::default(),
            newest: None,
            reckoned: Tick::ZERO,
            heard: (0, Tick::ZERO),
            reliable: VecDeque::new(),
        }
    }

    pub(super) fn is_due(&self, tick: Tick, now: Duration) -> bool {
        tick.get().is_multiple_of(self.ticks_per_update.into()) && !self.budget.skips(now.saturating_sub(self.last.at))
    }

    pub(in crate::host::server) fn touch(&mut self, id: ActorId) {
        // Before its first update a client predicts nothing, and no update is there to empty the list.
        if self.newest.is_some() {
            self.touched.push(id);
        }
    }

    pub(in crate::host::server) fn push(&mut self, id: ActorId, push: Push) {
        if self.newest.is_some() && self.pushed.last() != Some(&(id, push)) {
            self.pushed.push((id, push));
        }
    }

    pub(super) fn has_room_for_passings(&self) -> bool {
        self.born.len() + self.died.len() < PASSINGS_KEPT
    }

    pub(super) fn hear(&mut self, cue: Arc<SharedCue>, tick: Tick) {
        let rank = self.cues.last().filter(|last| last.tick == tick).map_or(0, |last| last.rank.saturating_add(1));
        self.cues.push(PendingCue { cue, tick, rank, serial: None });
    }

    pub(in crate::host::server) fn is_overloaded(&self) -> bool {
        self.verdicts.len() > VERDICTS_KEPT || self.departed > DEPARTURES_KEPT
    }

    pub(super) fn may_send_reliably(&self) -> bool {
        self.reliable.iter().map(|reliable| reliable.size).sum::<usize>() < RELIABLE_IN_FLIGHT
    }

    /// Stops sending the cues from before `oldest`. Verdicts are never given up.
    pub(super) fn expire(&mut self, oldest: Tick) {
        let stale = self.cues.partition_point(|cue| cue.tick < oldest);
        self.cues.drain(..stale.max(self.cues.len().saturating_sub(CUES_KEPT)));
    }

    /// Takes the client's word on what it has applied. Returns the round trip of the newest piece, if that is news.
    ///
    /// What it means for each actor is left for [`settle`](Self::settle).
    pub(in crate::host::server) fn acknowledge(
        &mut self,
        ack: Ack,
        now: Duration,
        least_round_trip: Duration,
    ) -> Result<Option<Duration>, Disconnect> {
        if ack.newest > self.last.piece {
            return Err(Disconnect::malformed("an update was acknowledged that has not been sent"));
        }
        let _span = tracing::trace_span!("acknowledge").entered();
        let mut round_trip = None;
        let mut reckoned = None;
        for sent in self.in_flight.iter_mut().take_while(|sent| sent.marker.piece <= ack.newest) {
            sent.has_arrived |= ack.has(sent.marker.piece);
            if sent.has_arrived && sent.is_first {
                reckoned = Some(sent.tick);
            }
            if sent.marker.piece == ack.newest && ack.newest > self.heard.0 {
                self.heard = (ack.newest, sent.tick);
                round_trip = Some(now.saturating_sub(sent.marker.at));
                self.budget.time(sent.marker, self.last.piece, ack.arrived, now, least_round_trip);
            }
        }
        let awaited = self.in_flight.get(self.in_flight.partition_point(|sent| sent.marker.piece <= self.heard.0));
        let progress = SendProgress { awaited: awaited.map(|sent| sent.marker), last: self.last };
        self.budget.hear(progress, now, least_round_trip);
        if let Some(tick) = reckoned {
            self.reckon(tick);
        }
        while self.reliable.pop_front_if(|reliable| !ack.lacks(reliable.number)).is_some() {}
        Ok(round_trip)
    }

    /// Takes in that the client has the first piece of `tick`.
    pub(super) fn reckon(&mut self, tick: Tick) {
        self.reckoned = self.reckoned.max(tick);
        self.verdicts.drain(..self.verdicts.partition_point(|verdict| verdict.tick <= tick));
    }

    /// Tells each actor of the pieces whose fate is known. One from before `oldest` counts as lost.
    pub(super) fn settle(&mut self, now: Tick, oldest: Tick) {
        let lost_before = self.heard.1.max(oldest);
        while let Some(sent) = self.in_flight.pop_front_if(|sent| sent.has_arrived || sent.tick < lost_before) {
            let Sent { tick, has_arrived, mut contents, .. } = sent;
            if has_arrived {
                visit(&mut self.actors, &contents.serials, |actor| actor.acknowledge(tick));
            } else {
                visit(&mut self.actors, &contents.hopes, |actor| actor.lose(tick, now));
            }
            contents.serials.clear();
            contents.hopes.clear();
            self.spare.push(contents);
        }
    }
}

/// Visits those of `serials` that are still among `actors`. It is quickest if they are neighbours.
#[inline]
pub(super) fn visit(actors: &mut [SentActor], serials: &[Serial], mut visit: impl FnMut(&mut SentActor)) {
    let mut next = 0;
    for serial in serials {
        if actors.get(next).is_none_or(|actor| actor.serial != *serial) {
            next = actors.partition_point(|actor| actor.serial < *serial);
        }
        if let Some(actor) = actors.get_mut(next).filter(|actor| actor.serial == *serial) {
            visit(actor);
            next += 1;
        }
    }
}
