//! One frame of a peer: listen, keep time, simulate, and speak.

use std::sync::Arc;
use std::time::Duration;

use super::config::SharedTerms;
use super::rollback::Watcher;
use super::wire::INTENT_LIMIT;
use super::{Peer, PeerPhase, Simulation, membership};
use crate::base::codec::Sampled;
use crate::base::tick::Tick;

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
        self.reports.events.begin_frame();
        if self.local.phase == PeerPhase::Left {
            return;
        }
        let elapsed = self.pass_time(now);
        self.local.clock.advance(elapsed);
        self.listen(elapsed, watch);
        self.keep_time(elapsed);
        self.follow_latency();
        self.review_contacts(elapsed);
        self.gossip.review_offers(&self.local, &mut self.links, &mut self.reports);
        if !self.recovery.is_waiting(&self.local, &self.links) {
            self.simulate(intent, watch);
            self.finalize(watch);
        }

        // Roles go out before the states and changes that depend on them.
        let Self { local, links, gossip, recovery, reports } = self;
        links.review(local, &gossip.log);
        recovery.mend(local, links, &gossip.log, reports);
        gossip.speak(local, links);
    }

    /// Returns the ticks that have passed. A freeze too long to make up for counts as no time at all: a peer that
    /// is alone resumes where it was, and any other finds that it is behind and takes a fresh state.
    fn pass_time(&mut self, now: Duration) -> f64 {
        let local = &mut self.local;
        let last = local.last_frame.replace(now).unwrap_or(now);
        let elapsed = now.saturating_sub(last);
        let was_frozen = local.terms.rate.ticks(elapsed) > local.terms.longest_hitch();
        for link in self.links.open.values_mut() {
            link.messages.pass_time(elapsed);
            link.our_messages.pass_time(elapsed);
            if was_frozen {
                link.inbox.datagrams.clear();
                link.timing.outdate();
            }
        }
        if was_frozen {
            local.uprooted = Some(local.now);
            local.contacts.note_hitch(local.clock.tick());
            return 0.0;
        }
        local.now += elapsed;
        local.terms.rate.fractional(elapsed)
    }

    fn keep_time(&mut self, elapsed: f64) {
        let Self { local, links, recovery, .. } = self;
        // A clock that is further ahead is out of step, or has been set back since it was read.
        let furthest = if local.has_state() { local.furthest_jump() } else { Tick::NEVER };
        let reading = links.leader(local).and_then(|(_, link)| link.timing.reading(local.now, local.terms.rate));
        let reading = reading.filter(|reading| *reading <= furthest.get() as f64);
        match (local.phase, reading) {
            (PeerPhase::Joining, _) => {}
            _ if recovery.is_waiting(local, links) || links.out_of_step(local).is_some() => return,
            (PeerPhase::CatchingUp, Some(leader)) => local.clock.reach(leader),
            (_, Some(leader)) => local.clock.follow(leader, elapsed),
            (_, None) => {}
        }
        // A tick that someone has named is one that they have reached, so this cannot feed on itself.
        let named = links.newest_tick(local).map(|tick| tick - BACKDATING);
        local.clock.reach(named.unwrap_or_default().get() as f64);
    }

    fn review_contacts(&mut self, elapsed: f64) {
        let words = self.links.words(&self.local);
        let local = &mut self.local;
        let now = local.clock.tick();
        if elapsed > local.terms.quiet as f64 / 4.0 {
            local.contacts.note_hitch(now);
        }
        if let Some(rollback) = &local.history.rollback {
            local.contacts.review(rollback.roster(), &words, rollback.base(), now);
        }
    }

    fn follow_latency(&mut self) {
        let local = &mut self.local;
        let players = self.links.open.values().filter(|link| link.flows && link.theirs.plays);
        let furthest = players.filter_map(|link| link.timing.round_trip).fold(0.0, f64::max) / 2.0;
        local.input_delay = local.config.input_delay.follow(local.input_delay, furthest).min(local.terms.acceptance);
    }

    fn simulate(&mut self, intent: impl FnOnce(Tick) -> Option<S::Intent>, watch: &mut Watcher<'_, S::State>) {
        let local = &mut self.local;
        let present = local.clock.tick();
        let budget = u64::from(local.config.budget);
        let is_catching_up = local.phase == PeerPhase::CatchingUp;
        let is_timed =
            self.links.leader(local).is_none_or(|(_, link)| link.timing.reading(local.now, local.terms.rate).is_some());
        let Some(rollback) = &mut local.history.rollback else { return };

        let head = rollback.head();
        rollback.revise(&mut self.gossip.log, head);
        if let Some(from) = rollback.check() {
            tracing::debug!(%from, to = %head, "rollback");
            self.reports.stats.rollbacks += 1;
        }
        let distance = rollback.steps_to_resimulate();
        // The resimulation gets more steps than the visible line, or it would never catch up.
        let ahead = present.since(head).min(budget.saturating_sub(distance).max((budget - 1) / 2));
        let replayed = distance.min(budget - ahead);
        rollback.advance_resimulation(&local.history.stepper, replayed, watch);
        self.reports.stats.ticks_replayed += replayed;

        // An intent for a tick far behind the present would be too old for anyone to take.
        let is_current = head + ahead >= present && (is_timed || !is_catching_up);
        let is_close = !is_catching_up && present.since(head + ahead) <= local.terms.acceptance / 4;
        if (is_current || is_close) && ahead > 0 {
            let stamp = (head + 1).max(head + ahead - BACKDATING) + local.input_delay;
            rollback.revise(&mut self.gossip.log, stamp);
            if stamp > local.last_stamp && self.gossip.log.get((local.me, stamp)).is_none() {
                local.last_stamp = stamp;
                self.declare(stamp, intent(stamp));
            }
        }

        let local = &mut self.local;
        let Some(rollback) = &mut local.history.rollback else { return };
        rollback.revise(&mut self.gossip.log, head + ahead);
        rollback.forget_rosters_after(head + ahead);
        for _ in 0..ahead {
            rollback.advance(&local.history.stepper, watch);
        }
        if is_current || !is_catching_up {
            local.phase = if local.is_member(local.me) { PeerPhase::Playing } else { PeerPhase::Watching };
            local.history.stand_in = None;
        }
    }

    fn declare(&mut self, stamp: Tick, intent: Option<S::Intent>) {
        let wanted = match intent.map(|intent| Sampled::new(&intent, INTENT_LIMIT)).transpose() {
            Ok(wanted) => wanted.map(Arc::new),
            Err(error) => {
                self.reports.bad_data("the intent", &error);
                membership::held_intent(&self.local)
            }
        };
        if let Some(change) = membership::change_to_offer(&self.local, &self.links, &self.gossip, stamp, wanted) {
            self.gossip.offer(&self.local, &mut self.links, stamp, change);
        }
    }

    fn finalize(&mut self, watch: &mut Watcher<'_, S::State>) {
        let local = &mut self.local;
        let horizon = local.horizon();
        let decided = self.gossip.oldest_offer(local.me).map_or(horizon, |offer| horizon.min(offer - 1));
        local.history.finalize(decided, &local.config, &local.contacts, &mut self.reports, watch);
        // A state that is on its way may be older than the final tick by the time that it comes.
        let expects_state = !local.has_state() || self.recovery.is_fetching();
        self.gossip.log.forget(if expects_state {
            horizon - SharedTerms::LONGEST
        } else {
            local.history.confirmed_tick()
        });
    }
}
