//! What has happened to one client's actors since its last update, beside the changes to their states.

use super::codes::ListingKey;
use super::cue_log::{CueNumber, PendingCue};
use crate::base::id::ActorId;
use crate::base::tick::{Moment, Tick};
use crate::gameplay::sim::Milestone;

/// Past this many cues that wait to be sent, or to be acknowledged, the oldest are given up.
pub(super) const CUES_KEPT: usize = 1 << 14;
/// Past this many between two updates, a client is not told how more actors began or ended.
const PASSINGS_KEPT: usize = 1 << 16;

/// What a player's move of an actor does to its timeline.
#[derive(Clone, Copy, PartialEq)]
pub(in crate::host::server) enum Push {
    /// With the moment that they were drawing.
    IntoPresent(Moment),
    Displaced,
}

#[derive(Default)]
pub(super) struct Happenings {
    /// In the order in which they happened.
    pub(super) cues: Vec<PendingCue>,
    /// The actors that the player has changed, and those that they have moved.
    pub(super) touched: Vec<ActorId>,
    pub(super) pushed: Vec<(ActorId, Push)>,
    /// The actors that the player has seen begin and end.
    pub(super) born: Vec<ListingKey>,
    pub(super) died: Vec<ListingKey>,
}

impl Happenings {
    #[inline]
    pub(super) fn witness(&mut self, milestone: Milestone, actor: ListingKey) {
        if self.born.len() + self.died.len() < PASSINGS_KEPT {
            if milestone == Milestone::Born { &mut self.born } else { &mut self.died }.push(actor);
        }
    }

    #[inline]
    pub(super) fn hear(&mut self, cue: CueNumber, tick: Tick) {
        let rank = self.cues.last().filter(|last| last.tick == tick).map_or(0, |last| last.rank.saturating_add(1));
        self.cues.push(PendingCue { cue, tick, rank });
    }

    /// Gives up the cues from before `oldest`, and any that are too many.
    #[inline]
    pub(super) fn expire(&mut self, oldest: Tick) {
        let stale = self.cues.iter().take_while(|cue| cue.tick < oldest).count();
        self.cues.drain(..stale.max(self.cues.len().saturating_sub(CUES_KEPT)));
    }
}
