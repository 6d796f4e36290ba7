//! One frame of the server: read, run the ticks that are due, and write the updates.

use std::time::Duration;

use super::connections::ArrivalTime;
use super::replication::Push;
use super::simulation::TrueWorld;
use super::updates::witness;
use super::{Server, ServerEvent};
use crate::base::tick::Tick;
use crate::gameplay::ability::Refusal;
use crate::gameplay::sim::{Fact, Ruled};
use crate::gameplay::world::{Disclosure, Game};
use crate::prediction::Verdict;
use crate::wire::{Notice, Ruling};

impl<G: Game> Server<G> {
    /// Reads what has arrived, runs the ticks that are due, and writes the clients' updates.
    ///
    /// `now` is the time on any steady clock of yours. Call this at least once a tick. After a long pause
    /// it makes up for 250 ms and lets the rest go. If ticks cost more than they last, it [slows down](Self::speed).
    pub fn update(&mut self, now: Duration) {
        self.events.begin_frame();
        let before = self.clock.now();
        let speed_before = self.speed();
        let steady_before = self.clock.steady().tick();
        self.clock.advance(now, self.tick());
        self.announce_speed(speed_before);
        let moment = self.clock.moment();
        let time = ArrivalTime {
            now: self.clock.now(),
            elapsed: self.clock.now() - before,
            frame_wait: self.clock.frame_wait(),
            moment,
            steady: self.clock.steady(),
            rate: self.rules().rate(),
        };

        self.run_admission();
        for (player, reason) in self.connections.read(time, self.config.timeout, &mut self.events) {
            self.drop_session(player, reason);
        }
        for _ in 0..self.clock.take_ticks(self.tick()) {
            self.run_tick();
            // Not once a frame: shots are judged between the ticks that are due, and the budget is earned on them.
            self.send_updates();
        }
        // A player who joins in a pause has no tick to wait for.
        if self.time_scale() == 0.0 {
            self.send_updates();
        }
        self.keep_alive(steady_before);
        self.pass_on_edit();
    }

    fn run_tick(&mut self) {
        let tick = self.tick() + 1;
        let scale = self.clock.scale();
        let TrueWorld { rules, input, .. } = &mut self.simulation;
        for (session, given) in self.connections.sessions.iter_mut().zip(&mut input.players) {
            session.feed_tick(tick, rules, scale, given);
        }
        self.record_opening();
        self.simulation.run_tick(|passing| witness(&passing, &mut self.replication, &mut self.connections.sessions));
        self.record_tick();
        self.simulation.turn_over();
        self.pass_on(tick);
    }

    /// Passes on what has happened between ticks, which counts as the start of the next.
    pub(super) fn pass_on_edit(&mut self) {
        if let Some(recording) = &mut self.recording {
            recording.opening.note_cues(&self.simulation.output.facts);
        }
        self.pass_on(self.tick() + 1);
    }

    /// Hands the simulation's output to the feeds and the game, as having happened on `tick`.
    fn pass_on(&mut self, tick: Tick) {
        let mut facts = std::mem::take(&mut self.simulation.output.facts);
        for fact in facts.drain(..) {
            self.pass_on_fact(fact, tick);
        }
        self.simulation.output.facts = facts;

        let leftovers = &mut self.simulation.work.output;
        leftovers.records.clear();
        for fault in leftovers.faults.drain(..).chain(self.simulation.rules.hooks().take_faults()) {
            tracing::error!(%fault);
            self.events.offer(ServerEvent::Fault(fault));
        }
    }

    fn pass_on_fact(&mut self, fact: Fact, tick: Tick) {
        let sessions = &mut self.connections.sessions;
        match fact {
            Fact::Verdict(ruled) => self.pass_on_verdict(ruled, tick),
            Fact::Cue { cue, root, hearers } => {
                self.announce_cue(&cue, root, tick, &hearers);
                self.events.offer(ServerEvent::Cue(cue));
            }
            Fact::Touched { actor, player } => {
                if let Some(session) = sessions.of_mut(player) {
                    session.feed.touch(actor);
                }
            }
            Fact::Pushed { actor, player } => {
                if let Some((session, given)) = sessions.of_mut(player).zip(self.simulation.input.of(player)) {
                    session.feed.push(actor, Push::IntoPresent(given.lag.before(tick)));
                }
            }
            Fact::Displaced { actor, player } => {
                if let Some(session) = sessions.of_mut(player) {
                    session.feed.push(actor, Push::Displaced);
                }
            }
            Fact::Handled { player, number, ticks_late } => {
                if let Some(session) = sessions.of_mut(player) {
                    session.intake.mark_handled(number);
                    session.stats.late_commands += u64::from(ticks_late > 0);
                }
            }
        }
    }

    fn pass_on_verdict(&mut self, ruled: Ruled, tick: Tick) {
        let Ruled { player, key, parent, ability, refusal, disclosure } = ruled;
        let Some(session) = self.connections.sessions.of_mut(player) else { return };
        tracing::debug!(%player, %key, %tick, rejection = ?refusal, "verdict");
        if let Some(refusal) = refusal {
            *session.stats.rejections.entry(refusal.label()).or_default() += 1;
        }
        let verdict = Verdict { key, parent, rejection: refusal, inherited: false };
        self.events.offer(ServerEvent::Verdict { player, ability, verdict });

        let refusal = match disclosure {
            Disclosure::Whole => refusal,
            Disclosure::WithoutReason => Some(Refusal::Withheld),
            Disclosure::Nothing => return,
        };
        session.feed.verdicts.push(Notice { tick, what: Ruling { key: key.current(), refusal } });
    }
}
