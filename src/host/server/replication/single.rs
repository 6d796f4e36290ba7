//! All that is kept of an actor that one client is told of singly, since something about it is out of the ordinary.

use slotmap::new_key_type;
use smallvec::SmallVec;

use super::baseline::Baseline;
use super::codes::ListingKey;
use super::cue_log::PendingCue;
use super::edition::Edition;
use crate::base::id::ActorId;
use crate::base::prefetch::prefetch;
use crate::base::tick::{Moment, Tick};

new_key_type! {
    pub(super) struct SingleKey;
}

/// Where an actor is to a client.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Presence {
    /// It has just come into view, and has no edition yet.
    Arriving,
    InView(Edition),
    /// The client saw it despawned.
    Ended,
    /// It has gone out of view. The client is not told if it has been despawned since.
    Hidden,
}

/// What is kept of one actor's timeline on one client.
#[derive(Default)]
pub(super) struct TimelineState {
    pub(super) pushed_until: Tick,
    pub(super) displaced_until: Tick,
    /// The moment that the client was drawing at a push since the last update.
    pub(super) pushed_at: Option<Moment>,
    /// The moments that the client was drawing when the actor changed timeline, for as long as a shot may ask.
    pub(super) switches: Vec<Moment>,
}

pub(super) struct Single {
    pub(super) listing: ListingKey,
    /// It names the actor in word of its going, to a client that may never have heard of it. One that has been in a run
    /// or at rest needs none, and has [`ActorId::NOBODY`].
    pub(super) id: ActorId,
    pub(super) presence: Presence,
    pub(super) baseline: Baseline,
    /// Those that the client may lack, in the order in which they happened.
    pub(super) cues: SmallVec<[PendingCue; 1]>,
    /// The tick of its newest cue, or on which it left. It is zero if there has been neither.
    pub(super) eventful: Tick,
    /// It goes in the first piece of each update, until one of this tick or later is acknowledged.
    pub(super) urgent: Tick,
    /// From this update until it was last sent, it has been in each, within the span of its piece. It is
    /// [`Tick::NEVER`] if it was not in the last.
    pub(super) in_spans_since: Tick,
    pub(super) priority: f32,
    /// There is none for an actor that has simply been watched.
    pub(super) timeline: Option<Box<TimelineState>>,
}

impl Single {
    #[inline]
    pub(super) fn new(listing: ListingKey, presence: Presence, baseline: Baseline) -> Self {
        Self {
            listing,
            id: ActorId::NOBODY,
            presence,
            baseline,
            cues: SmallVec::new(),
            eventful: Tick::ZERO,
            urgent: Tick::ZERO,
            in_spans_since: Tick::NEVER,
            priority: 0.0,
            timeline: None,
        }
    }

    #[inline]
    pub(super) fn prefetch(&self) {
        prefetch(&self.cues);
        prefetch(&self.baseline);
        prefetch(&self.urgent);
    }

    #[inline]
    pub(super) fn has_left(&self) -> bool {
        matches!(self.presence, Presence::Ended | Presence::Hidden)
    }

    #[inline]
    pub(super) fn was_sent(&self) -> bool {
        self.baseline.last_sent().is_some()
    }

    /// Whether its edition has to be decided, when it is in view and the game has this `wish`.
    #[inline]
    pub(super) fn is_undecided(&self, wish: Edition) -> bool {
        wish.is_simulated() || self.timeline.is_some() || self.presence != Presence::InView(wish)
    }

    /// The cues that go in its next entry.
    #[inline]
    pub(super) fn untold_cues(&self) -> impl Iterator<Item = &PendingCue> {
        self.cues.iter().filter(|pending| pending.tick > self.baseline.told())
    }

    /// Takes in that it has gone out of view by the update of `tick`.
    pub(super) fn see_off(&mut self, tick: Tick, was_seen_to_end: bool) {
        let was = self.presence;
        self.presence = if was_seen_to_end { Presence::Ended } else { Presence::Hidden };
        // A last state is told as a watcher knows it, so it can build on no other edition.
        if !was_seen_to_end || was != Presence::InView(Edition::WATCHED) {
            self.baseline.start_over(tick);
        }
        if matches!(was, Presence::InView(edition) if edition.is_simulated()) {
            self.urgent = tick;
        }
        self.eventful = tick;
        self.timeline = None;
    }
}
