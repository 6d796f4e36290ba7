//! This peer itself: who it is, its time, its history, and whom it is in touch with. The other parts read it, and it knows none of them.

use std::time::Duration;

use super::clock::SessionClock;
use super::config::SharedTerms;
use super::contacts::Contacts;
use super::history::TickHistory;
use super::rollback::Rollback;
use super::roster::Roster;
use super::{PeerConfig, PeerPhase, Simulation};
use crate::base::id::PlayerId;
use crate::base::net::Monotonic;
use crate::base::rng::entropy;
use crate::base::tick::Tick;

pub(super) struct Local<S: Simulation> {
    pub(super) me: PlayerId,
    /// Names this run of the program.
    pub(super) instance: u64,
    pub(super) config: PeerConfig,
    pub(super) terms: SharedTerms,
    pub(super) phase: PeerPhase,
    pub(super) clock: SessionClock,
    pub(super) given_time: Monotonic,
    /// What that was on the last frame.
    pub(super) last_frame: Option<Duration>,
    /// The time that this peer has run for, without long freezes.
    pub(super) now: Duration,
    /// When the last of those ended, or it last took another's state in place of its own.
    pub(super) uprooted: Option<Duration>,
    pub(super) history: TickHistory<S>,
    pub(super) contacts: Contacts,
    /// In ticks.
    pub(super) input_delay: u64,
    /// The last tick that an intent was asked for. After the delay shrinks, none is until this has been passed.
    pub(super) last_stamp: Tick,
}

impl<S: Simulation> Local<S> {
    pub(super) fn new(simulation: S, me: PlayerId, config: PeerConfig) -> Self {
        let terms = config.terms();
        Self {
            me,
            instance: entropy(),
            config,
            terms,
            phase: PeerPhase::Joining,
            clock: SessionClock::at(Tick::ZERO),
            given_time: Monotonic::default(),
            last_frame: None,
            now: Duration::ZERO,
            uprooted: None,
            contacts: Contacts::new(me, terms),
            input_delay: 0,
            last_stamp: Tick::ZERO,
            history: TickHistory::new(simulation, terms.rate),
        }
    }

    pub(super) fn has_state(&self) -> bool {
        self.history.rollback.is_some()
    }

    pub(super) fn roster(&self) -> Option<&Roster<S::Intent>> {
        self.history.rollback.as_ref().map(Rollback::roster)
    }

    pub(super) fn players(&self) -> impl Iterator<Item = PlayerId> {
        self.roster().into_iter().flat_map(|roster| roster.members.iter().map(|member| member.id))
    }

    pub(super) fn is_member(&self, player: PlayerId) -> bool {
        self.roster().is_some_and(|roster| roster.get(player).is_some())
    }

    /// Whether it plays now, or did on a tick that the others may still need to hear about.
    pub(super) fn plays(&self) -> bool {
        let did = self.history.rollback.as_ref().is_some_and(|it| it.frame(it.base()).roster.get(self.me).is_some());
        did || self.is_member(self.me)
    }

    /// The newest tick for which no change is taken any more.
    pub(super) fn horizon(&self) -> Tick {
        (self.clock.tick() - self.terms.grace - 1).max(self.history.confirmed_tick())
    }

    /// The latest tick that the clock would jump to. A peer that is past it is far ahead.
    pub(super) fn furthest_jump(&self) -> Tick {
        self.clock.tick() + self.terms.longest_jump()
    }
}
