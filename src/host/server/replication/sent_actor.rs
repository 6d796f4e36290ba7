//! What one client holds, or may hold, of one actor.
//!
//! An entry usually builds on what has been acknowledged, and so is of use whatever else was lost. But a birth, a cue
//! or a death would then be sent again in every update for a round trip. So in a large update such an entry is sent
//! once, in *hope*, and the next ones build on it. If it is lost the client cannot use those either. It holds the
//! actor back until it is all sent again, and so still plays the cue where it happened.

use super::catalog::ListingKey;
use super::codes::Baseline;
use super::foresight::{Edition, TimelineState};
use crate::base::id::ActorId;
use crate::base::tick::Tick;
use crate::wire::{Bases, Prior, Serial};

/// Where an actor is to a client.
#[derive(Clone, Copy, PartialEq, Eq)]
// Each update tests it for each client and actor, which is quicker with a tag than with one folded into `Edition`.
#[repr(u8)]
pub(super) enum Presence {
    /// It has just come into view, and has no edition yet.
    Arriving,
    InView(Edition),
    /// The client saw it despawned.
    Ended,
    /// It has gone out of view. The client is not told if it has been despawned since.
    Hidden,
}

/// Tick zero stands for never. Nothing that is sent on it is built on.
pub(super) struct SentActor {
    pub(super) serial: Serial,
    pub(super) id: ActorId,
    pub(super) listing: ListingKey,
    pub(super) presence: Presence,
    /// The newest sending that was acknowledged.
    acknowledged: Tick,
    /// The sending that the next builds on, and the one before that. It is a hope if it is past `acknowledged`.
    base: Tick,
    prior: Tick,
    /// No earlier sending can be built on.
    sound_from: Tick,
    last_sent: Tick,
    /// The first sending after the base. The client keeps the base for a while from then.
    superseded: Tick,
    /// The tick of its newest cue, or on which it left.
    pub(super) eventful: Tick,
    /// It goes in the first piece of each update, until one of this tick or later is acknowledged.
    pub(super) urgent: Tick,
    pub(super) priority: f32,
    /// The client saw it spawned, so its first body can be the prior.
    pub(super) has_birth: bool,
    /// A hope has been lost, and nothing acknowledged since.
    is_wary: bool,
    /// There is none for an actor that has simply been watched.
    pub(super) standing: Option<Box<TimelineState>>,
}

impl SentActor {
    pub(super) fn new(serial: Serial, id: ActorId, listing: ListingKey, presence: Presence) -> Self {
        Self {
            serial,
            id,
            listing,
            presence,
            acknowledged: Tick::ZERO,
            base: Tick::ZERO,
            prior: Tick::ZERO,
            sound_from: Tick::new(1),
            last_sent: Tick::ZERO,
            superseded: Tick::ZERO,
            eventful: Tick::ZERO,
            urgent: Tick::ZERO,
            priority: 0.0,
            has_birth: false,
            is_wary: false,
            standing: None,
        }
    }

    pub(super) fn has_left(&self) -> bool {
        matches!(self.presence, Presence::Ended | Presence::Hidden)
    }

    pub(super) fn was_sent(&self) -> bool {
        self.last_sent > Tick::ZERO
    }

    /// Whether the newest cue, or the leaving, has been sent at least once.
    pub(super) fn was_sent_news(&self) -> bool {
        self.last_sent >= self.eventful
    }

    /// The client has every cue of this actor up to this tick.
    pub(super) fn acknowledged(&self) -> Tick {
        self.acknowledged
    }

    /// The same, for a client that can use the next entry.
    pub(super) fn told(&self) -> Tick {
        self.acknowledged.max(self.base)
    }

    pub(super) fn is_hoping(&self) -> bool {
        self.base > self.acknowledged
    }

    pub(super) fn may_hope(&self) -> bool {
        !self.is_wary
    }

    /// Whether the client surely holds a state that has not changed since `tick`, and every cue.
    #[inline]
    pub(super) fn is_up_to_date(&self, unchanged_since: Tick) -> bool {
        self.base == self.acknowledged && self.base >= unchanged_since.max(self.eventful).max(Tick::new(1))
    }

    /// What the next entry is told against. The client has let go of what was replaced before `oldest`.
    #[inline]
    pub(super) fn baseline(&self, oldest: Tick) -> Baseline {
        let is_kept = self.last_sent <= self.base || self.base.max(self.superseded) >= oldest;
        if self.base == Tick::ZERO || !is_kept {
            return self.blank_baseline();
        }
        let prior = match self.prior {
            Tick::ZERO if self.has_birth && self.base >= oldest => Prior::Birth,
            prior if prior > Tick::ZERO && prior >= oldest => Prior::At(prior),
            _ => Prior::None,
        };
        Baseline::Bases(Bases { base: self.base, prior })
    }

    pub(super) fn blank_baseline(&self) -> Baseline {
        if self.has_birth && self.acknowledged == Tick::ZERO { Baseline::BlankWithBirth } else { Baseline::Blank }
    }

    #[inline]
    pub(super) fn note_sending(&mut self, tick: Tick) {
        if self.last_sent <= self.base {
            self.superseded = tick;
        }
        self.last_sent = tick.max(Tick::new(1));
        self.priority = 0.0;
    }

    /// Has the next entries build on the sending of `tick`.
    #[inline]
    pub(super) fn build_on(&mut self, tick: Tick) {
        if tick > self.base {
            self.prior = std::mem::replace(&mut self.base, tick);
        }
    }

    /// Sendings must be acknowledged or lost in the order in which they were made.
    #[inline]
    pub(super) fn acknowledge(&mut self, tick: Tick) {
        if tick >= self.sound_from {
            self.acknowledged = self.acknowledged.max(tick);
            self.is_wary = false;
            self.build_on(tick);
        }
    }

    /// Takes in that the hope of `tick` never arrived.
    pub(super) fn lose(&mut self, tick: Tick, now: Tick) {
        if tick >= self.sound_from {
            self.give_up_hope(now);
            self.is_wary = true;
        }
    }

    /// Goes back to what has been acknowledged, for the update of `now` and those after it.
    #[inline]
    pub(super) fn give_up_hope(&mut self, now: Tick) {
        if self.is_hoping() {
            let is_sound = self.acknowledged >= self.sound_from;
            self.start_over(now);
            self.base = if is_sound { self.acknowledged } else { Tick::ZERO };
        }
    }

    /// Has the actor sent whole, from the update of `now` until one is acknowledged.
    pub(super) fn start_over(&mut self, now: Tick) {
        self.base = Tick::ZERO;
        self.prior = Tick::ZERO;
        self.superseded = Tick::ZERO;
        self.sound_from = self.sound_from.max(now);
        self.has_birth &= self.acknowledged == Tick::ZERO;
    }
}
