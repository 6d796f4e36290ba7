//! One frame of a peer: listen, keep time, simulate, and speak.

use std::sync::Arc;
use std::time::Duration;

use super::log::{Change, Status};
use super::rollback::Watcher;
use super::roster::PLAYER_LIMIT;
use super::wire::{DROP_LIMIT, INTENT_LIMIT};
use super::{Peer, PeerPhase, Simulation};
use crate::codec::Sampled;
use crate::id::PlayerId;
use crate::tick::Tick;

/// After a hitch, the intent that was just sampled counts for this many of the ticks that were missed.
const BACKDATING: u64 = 2;

impl<S: Simulation> Peer<S> {
    /// `intent` is called if a tick runs and this peer may speak for it, with the tick that it will count from.
    pub(crate) fn run_frame(
        &mut self,
        now: Duration,
        intent: impl FnOnce(Tick) -> Option<S::Intent>,
        watch: &mut Watcher<'_, S::State>,
    ) {
        if self.phase == PeerPhase::Left {
            return;
        }
        let elapsed = self.pass_time(now);
        self.clock.advance(elapsed);
        self.listen(elapsed, watch);
        self.keep_time(elapsed);
        self.review_offers();
        if !self.is_waiting_for_state() {
            self.simulate(intent, watch);
            self.finalize(watch);
        }
        self.review_links();
        self.mend();
        self.speak();
    }

    /// Returns the ticks that have passed. A freeze too long to make up for counts as no time at all: a peer that
    /// is alone resumes where it was, and any other finds that it is behind and takes a fresh state.
    fn pass_time(&mut self, now: Duration) -> f64 {
        let last = self.last_frame.unwrap_or(now);
        self.last_frame = Some(last.max(now));
        let elapsed = now.saturating_sub(last);
        if self.terms.rate.ticks(elapsed) > self.terms.longest_hitch() {
            for link in self.links.values_mut() {
                link.inbox.datagrams.clear();
                link.timing = Default::default();
            }
            return 0.0;
        }
        self.now += elapsed;
        self.terms.rate.fractional(elapsed)
    }

    fn keep_time(&mut self, elapsed: f64) {
        let reading = self.leader().and_then(|(_, link)| link.timing.reading(self.now, self.terms.rate));
        match (self.phase, reading) {
            (PeerPhase::Joining, _) => {}
            _ if self.is_waiting_for_state() || self.out_of_step().is_some() => return,
            (PeerPhase::CatchingUp, Some(leader)) => self.clock.reach(leader),
            (_, Some(leader)) => self.clock.follow(leader, elapsed),
            (_, None) => {}
        }
        // A tick that someone has named is one that they have reached, so this cannot feed on itself.
        let named = self.links.values().filter(|link| link.flows && (link.theirs.plays || link.ours.follows));
        self.clock.reach(named.map(|link| link.tick - BACKDATING).max().unwrap_or_default().get() as f64);
    }

    fn simulate(&mut self, intent: impl FnOnce(Tick) -> Option<S::Intent>, watch: &mut Watcher<'_, S::State>) {
        let (present, budget) = (self.clock.tick(), u64::from(self.config.budget));
        let is_timed = self.leader().is_none_or(|(_, link)| link.timing.reading(self.now, self.terms.rate).is_some());
        let Some(rollback) = &mut self.rollback else { return };
        let head = rollback.head();
        rollback.revise(&mut self.log, head);
        if let Some(from) = rollback.check() {
            tracing::debug!(%from, to = %head, "rollback");
            self.stats.rollbacks += 1;
        }
        let distance = rollback.bus_distance();
        // The bus gets more steps than the visible line, or it would never arrive.
        let ahead = present.since(head).min(budget.saturating_sub(distance).max((budget - 1) / 2));
        let replayed = distance.min(budget - ahead);
        rollback.ride(&self.stepper, replayed, watch);
        self.stats.ticks_replayed += replayed;

        let is_current = head + ahead >= present && (is_timed || self.phase != PeerPhase::CatchingUp);
        let is_close = self.phase != PeerPhase::CatchingUp && present.since(head + ahead) <= self.terms.acceptance / 4;
        if (is_current || is_close) && ahead > 0 {
            let stamp = (head + 1).max(head + ahead - BACKDATING);
            rollback.revise(&mut self.log, stamp);
            if self.log.get((self.me, stamp)).is_none() {
                self.declare(stamp, intent(stamp));
            }
        }
        let Some(rollback) = &mut self.rollback else { return };
        rollback.revise(&mut self.log, head + ahead);
        (0..ahead).for_each(|_| rollback.advance(&self.stepper, watch));
        if is_current || self.phase != PeerPhase::CatchingUp {
            self.phase = if self.is_member(self.me) { PeerPhase::Playing } else { PeerPhase::Watching };
            self.stand_in = None;
        }
    }

    /// Makes a change if the roster does not already say what this peer wants. That also joins, leaves, and
    /// repeats an intent that no one took.
    fn declare(&mut self, stamp: Tick, intent: Option<S::Intent>) {
        let held = self.roster().and_then(|roster| roster.get(self.me)).map(|member| Arc::clone(&member.intent));
        let wanted = match intent.map(|intent| Sampled::new(&intent, INTENT_LIMIT)).transpose() {
            Ok(wanted) => wanted.map(Arc::new),
            Err(error) => {
                self.report_bad_data("the intent", &error);
                held.clone()
            }
        };
        let drops = self.to_drop();
        let unchanged = wanted.as_ref().map(|it| &it.bytes) == held.as_ref().map(|it| &it.bytes);
        if (unchanged && drops.is_empty()) || (held.is_none() && !self.may_join()) {
            return;
        }
        let change = Change { intent: wanted, drops, status: Status::Offered, arrived: stamp };
        self.offer(stamp, change);
    }

    /// A join needs room, and a player to witness it unless all have gone silent.
    fn may_join(&self) -> bool {
        self.players().count() < PLAYER_LIMIT
            && (self.witnesses().next().is_some() || self.players().all(|player| self.is_silent(player)))
    }

    fn is_silent(&self, player: PlayerId) -> bool {
        let since = self.roster().and_then(|roster| roster.get(player)).map(|member| member.since);
        let alive = self.alive.get(&player).copied().max(since).unwrap_or_default();
        player != self.me && self.clock.tick().since(alive) > self.terms.rate.ticks(self.terms.timeout)
    }

    /// The silent players, if this peer is the most senior of the rest. Heartbeats have by then gathered each
    /// change that anyone has of them, and a player whose last is still to come is not dropped before it.
    fn to_drop(&self) -> Vec<PlayerId> {
        let members = self.roster().map_or(&[][..], |roster| &roster.members);
        let acting = members.iter().filter(|member| !self.is_silent(member.id)).min_by_key(|member| member.seniority());
        let is_over = |player: &PlayerId| self.log.by(*player).all(|(tick, _)| tick <= self.tick());
        let silent = self.players().filter(|player| self.is_silent(*player)).filter(is_over);
        silent.filter(|_| acting.is_some_and(|acting| acting.id == self.me)).take(DROP_LIMIT).collect()
    }
}
