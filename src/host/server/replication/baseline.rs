//! Which states of one actor a client holds, and so what the next entry can build on.
//!
//! An entry usually builds on what has been acknowledged, and so is of use whatever else was lost. But a birth, a cue
//! or a death would then be sent again in every update for a round trip. So in a large update such an entry is sent
//! once, in *hope*, and the next ones build on it. If it is lost the client cannot use those either. It holds the
//! actor back until it is all sent again, and so still plays the cue where it happened.

use super::codes::Basis;
use crate::base::tick::Tick;
use crate::wire::{Bases, Prior};

/// The sending that the next entry builds on, and the one before that. Tick zero stands for never, and nothing that is
/// sent on it is built on.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Footing {
    pub(super) base: Tick,
    prior: Tick,
}

impl Footing {
    /// One with no prior.
    pub(super) fn still(base: Tick) -> Self {
        Self { base, prior: Tick::ZERO }
    }

    #[inline]
    pub(super) fn build_on(&mut self, tick: Tick) {
        if tick > self.base {
            self.prior = std::mem::replace(&mut self.base, tick);
        }
    }

    /// Its prior, unless there is none or the client has let go of it with all that is from before `oldest`.
    #[inline]
    pub(super) fn prior(self, oldest: Tick) -> Option<Tick> {
        (self.prior > Tick::ZERO && self.prior >= oldest).then_some(self.prior)
    }

    /// `goes_straight` says that the client saw the actor born, and that it has kept to one course since.
    #[inline]
    pub(super) fn bases(self, oldest: Tick, goes_straight: bool) -> Bases {
        let prior = if goes_straight { Prior::Birth } else { self.prior(oldest).map_or(Prior::None, Prior::At) };
        Bases { base: self.base, prior }
    }
}

pub(super) struct Baseline {
    /// Its base is a hope if that is past `acknowledged`.
    footing: Footing,
    /// The newest sending that was acknowledged.
    acknowledged: Tick,
    /// The last update at which that was still the actor's state, and nothing had been sent after it. Both ends keep it
    /// for a while from then.
    fresh_until: Tick,
    /// No earlier sending can be built on.
    sound_from: Tick,
    last_sent: Tick,
    /// The client saw it spawned, so its first body can be the prior.
    pub(super) has_birth: bool,
    /// A hope has been lost, and nothing acknowledged since.
    is_wary: bool,
}

impl Baseline {
    /// That of an actor which has never been sent.
    pub(super) fn new() -> Self {
        Self::settled(Footing::default(), Tick::ZERO, Tick::ZERO)
    }

    /// One that builds on what has been acknowledged.
    #[inline]
    pub(super) fn settled(footing: Footing, fresh_until: Tick, last_sent: Tick) -> Self {
        Self {
            footing,
            acknowledged: footing.base,
            fresh_until,
            sound_from: Tick::new(1),
            last_sent,
            has_birth: false,
            is_wary: false,
        }
    }

    /// The footing that says all there is to know of it, if its sendings from `unsettled` on can each be built on.
    #[inline]
    pub(super) fn as_settled(&self, unsettled: Tick) -> Option<Footing> {
        let is_settled = self.is_held() && self.footing.base == self.acknowledged && self.sound_from <= unsettled;
        is_settled.then_some(self.footing)
    }

    /// Whether the client surely has the actor, unless it has been told since that it has gone.
    #[inline]
    pub(super) fn is_held(&self) -> bool {
        self.acknowledged >= self.sound_from
    }

    #[inline]
    pub(super) fn last_sent(&self) -> Option<Tick> {
        (self.last_sent > Tick::ZERO).then_some(self.last_sent)
    }

    /// The client has every cue of this actor up to this tick.
    #[inline]
    pub(super) fn acknowledged(&self) -> Tick {
        self.acknowledged
    }

    /// The same, for a client that can use the next entry.
    #[inline]
    pub(super) fn told(&self) -> Tick {
        self.acknowledged.max(self.footing.base)
    }

    #[inline]
    pub(super) fn is_hoping(&self) -> bool {
        self.footing.base > self.acknowledged
    }

    pub(super) fn may_hope(&self) -> bool {
        !self.is_wary
    }

    /// Whether the client surely holds the state of `tick`, or a later one.
    #[inline]
    pub(super) fn is_sure_of(&self, tick: Tick) -> bool {
        self.footing.base == self.acknowledged && self.acknowledged >= tick.max(Tick::new(1))
    }

    /// Whether nothing has been sent after the base.
    #[inline]
    pub(super) fn is_at_rest(&self) -> bool {
        self.last_sent <= self.footing.base
    }

    /// Takes in that the actor, at the update of `now`, has been as it is since a tick.
    #[inline]
    pub(super) fn note_unchanged(&mut self, since: Tick, now: Tick) {
        if self.is_sure_of(since) && self.is_at_rest() {
            self.fresh_until = now;
        }
    }

    /// What the next entry is told against. Both ends have let go of what was replaced before `oldest`.
    #[inline]
    pub(super) fn basis(&self, oldest: Tick, goes_straight: bool) -> Basis {
        let Footing { base, prior } = self.footing;
        if base == Tick::ZERO || base.max(self.fresh_until) < oldest {
            return self.whole_basis();
        }
        let is_newborn = prior == Tick::ZERO && base >= oldest;
        Basis::Bases(self.footing.bases(oldest, self.has_birth && (goes_straight || is_newborn)))
    }

    pub(super) fn whole_basis(&self) -> Basis {
        Basis::Whole { has_birth: self.has_birth && self.acknowledged == Tick::ZERO, sibling: None }
    }

    /// How far `oldest` may move on before this loses a state that it can still build on. A hope is on its way, which
    /// keeps it anyway.
    #[inline]
    pub(super) fn needs(&self, oldest: Tick, is_changing: bool) -> Tick {
        let kept = self.acknowledged.max(self.fresh_until);
        let base = if self.footing.base > Tick::ZERO && kept >= oldest { kept } else { Tick::NEVER };
        self.footing.prior(oldest).filter(|_| is_changing).map_or(base, |prior| prior.min(base))
    }

    #[inline]
    pub(super) fn note_sending(&mut self, tick: Tick) {
        self.last_sent = tick.max(Tick::new(1));
    }

    /// Has the next entries build on the sending of `tick`.
    #[inline]
    pub(super) fn hope(&mut self, tick: Tick) {
        self.footing.build_on(tick);
    }

    /// Sendings must be acknowledged or lost in the order in which they were made.
    #[inline]
    pub(super) fn acknowledge(&mut self, tick: Tick) {
        if tick >= self.sound_from {
            self.acknowledged = self.acknowledged.max(tick);
            self.is_wary = false;
            self.footing.build_on(tick);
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
            let fallback = self.is_held().then_some((self.acknowledged, self.fresh_until));
            self.start_over(now);
            (self.footing.base, self.fresh_until) = fallback.unwrap_or_default();
        }
    }

    /// Has the actor sent whole, from the update of `now` until one is acknowledged.
    pub(super) fn start_over(&mut self, now: Tick) {
        self.footing = Footing::default();
        self.fresh_until = Tick::ZERO;
        self.sound_from = self.sound_from.max(now);
        self.has_birth &= self.acknowledged == Tick::ZERO;
    }
}
