//! All that is kept for one client between its updates, with each stage's part apart from the others.

use std::time::Duration;

use super::budget::Budget;
use super::foresight::ForesightLimit;
use super::happenings::{Happenings, Push};
use super::lineup::Lineup;
use super::pieces::PendingPieces;
use crate::base::id::ActorId;
use crate::base::net::{Channel, Disconnect};
use crate::base::tick::Tick;
use crate::gameplay::sim::Placement;
use crate::wire::{Ack, Notice, Ruling};

/// A client that leaves more verdicts than this unacknowledged is dropped.
const VERDICTS_KEPT: usize = 4096;
/// So is one that is a window late in acknowledging the going of this many actors, which it has been sent.
const DEPARTURES_KEPT: usize = 1 << 14;

/// How an update has a client see the world, which bears on its next shots and cues.
#[derive(Default)]
pub(in crate::host::server) struct Perspective {
    /// How the actors are drawn for which that is not plain, in order of id. The server takes them, so there are none if
    /// there has been no update since.
    pub(in crate::host::server) placements: Option<Vec<Placement>>,
    /// The actors in view, in order, if the player has a range of sight.
    pub(in crate::host::server) in_view: Vec<ActorId>,
}

pub(in crate::host::server) struct Feed {
    /// They are never given up.
    pub(in crate::host::server) verdicts: Vec<Notice<Ruling>>,
    pub(in crate::host::server) ticks_per_update: u16,
    pub(in crate::host::server) budget: Budget,
    pub(super) happenings: Happenings,
    pub(super) lineup: Lineup,
    pub(super) foresight: ForesightLimit,
    /// These two are the last update, until the server takes them.
    pub(super) pending_pieces: PendingPieces,
    pub(in crate::host::server) perspective: Perspective,
}

impl Feed {
    pub(in crate::host::server) fn new(ticks_per_update: u16, budget: Budget) -> Self {
        Self {
            verdicts: Vec::new(),
            ticks_per_update,
            budget,
            happenings: Happenings::default(),
            lineup: Lineup::new(),
            foresight: ForesightLimit::default(),
            pending_pieces: PendingPieces::default(),
            perspective: Perspective::default(),
        }
    }

    /// The tick of the last update that was sent.
    pub(super) fn newest(&self) -> Option<Tick> {
        self.lineup.baselines.in_flight.newest
    }

    pub(super) fn is_due(&self, tick: Tick, now: Duration) -> bool {
        let ago = now.saturating_sub(self.lineup.baselines.in_flight.last.at);
        tick.get().is_multiple_of(self.ticks_per_update.into()) && !self.budget.skips(ago)
    }

    pub(in crate::host::server) fn touch(&mut self, id: ActorId) {
        // Before its first update a client predicts nothing, and no update is there to empty the list.
        if self.newest().is_some() {
            self.happenings.touched.push(id);
        }
    }

    pub(in crate::host::server) fn push(&mut self, id: ActorId, push: Push) {
        if self.newest().is_some() && self.happenings.pushed.last() != Some(&(id, push)) {
            self.happenings.pushed.push((id, push));
        }
    }

    pub(in crate::host::server) fn is_overloaded(&self) -> bool {
        self.verdicts.len() > VERDICTS_KEPT || self.lineup.departed > DEPARTURES_KEPT
    }

    /// Takes the client's word on what it has applied. Returns the round trip of the newest piece, if that is news.
    ///
    /// What it means for each actor is left for the next update.
    pub(in crate::host::server) fn acknowledge(
        &mut self,
        ack: Ack,
        now: Duration,
        least_round_trip: Duration,
    ) -> Result<Option<Duration>, Disconnect> {
        let in_flight = &mut self.lineup.baselines.in_flight;
        if ack.newest > in_flight.last.piece {
            return Err(Disconnect::malformed("an update was acknowledged that has not been sent"));
        }
        let _span = tracing::trace_span!("acknowledge").entered();
        let newest = in_flight.acknowledge(ack);
        if let Some(marker) = newest {
            self.budget.time(marker, in_flight.last.piece, ack.arrived, now, least_round_trip);
        }
        self.budget.hear(in_flight.progress(), now, least_round_trip);
        self.drop_delivered_verdicts();
        Ok(newest.map(|marker| now.saturating_sub(marker.at)))
    }

    /// Drops the verdicts that the client has, or is sure to get.
    pub(super) fn drop_delivered_verdicts(&mut self) {
        let reckoned = self.lineup.baselines.in_flight.reckoned;
        self.verdicts.drain(..self.verdicts.partition_point(|verdict| verdict.tick <= reckoned));
    }

    /// Hands over the pieces of the last update.
    pub(in crate::host::server) fn take_pieces(&mut self, mut send: impl FnMut(Channel, &[u8])) {
        let PendingPieces { bytes, pieces, .. } = &mut self.pending_pieces;
        pieces.drain(..).for_each(|(channel, range)| send(channel, &bytes[range]));
        bytes.clear();
    }
}
