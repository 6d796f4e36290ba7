//! One frame of the client: reconcile, predict, present, and speak.

use std::time::Duration;

use super::comparison::Finding;

use super::uplink::PACKETS_PER_FRAME;
use super::{Client, Phase};
use crate::codec::Difference;
use crate::cue::Cue;
use crate::net::{Channel, Disconnect};
use crate::presentation::timeline::Note;
use crate::presentation::{Event, Sight};

use crate::tick::{Moment, Tick};
use crate::world::{Game, Machine};

/// With nothing new to say, a packet still goes after this many ticks. The clock is set from their echoes.
const LONGEST_SILENCE: u64 = 2;
/// A tick this far behind the newest has already been run by the server, with the input before it.
const TOO_OLD_FOR_NEW_INPUT: u64 = 8;

impl<G: Game> Client<G> {
    /// Runs one frame: takes in what has arrived, corrects the prediction, runs the ticks that are due with
    /// `input`, and calls the callbacks whose verdicts have come.
    ///
    /// `now` is the time on any steady clock of yours, such as the time since the game started.
    pub fn update(&mut self, now: Duration, input: G::Input, view: &mut G::View<'_>) {
        self.presenter.events.set_time(now);
        if self.phase != Phase::Disconnected
            && let Err(reason) = self.run_frame(now, &input)
        {
            self.end(reason);
        }
        self.presenter.ledger.dispatch(view);
    }

    fn run_frame(&mut self, now: Duration, input: &G::Input) -> Result<(), Disconnect> {
        let rate = self.rules.rate();
        let elapsed = self.clock.observe(rate.fractional(now));
        let rejections = self.presenter.rejections;
        // The input was chosen by looking at the last frame.
        let claim = self.clock.behind();
        let last_heard = *self.link.last_heard.get_or_insert(now);
        if self.read_inbox()? {
            self.link.last_heard = Some(now);
        } else if now.saturating_sub(last_heard) > self.config.timeout {
            return Err(Disconnect::TimedOut);
        }
        let Some(welcome) = self.link.welcome else { return Ok(()) };
        let before = self.tick();
        if self.clock.is_set() {
            let joining = self.phase == Phase::Joining;
            if joining {
                self.phase = Phase::Predicting;
                self.presenter.events.push(Event::Joined(welcome.seat.player));
            }
            self.received.drawing.fade(rate.span(elapsed), self.config.smoothing);
            self.reconcile(rejections);
            self.clock.advance(elapsed, self.received.replica.world.tick, joining);
            self.predict(input, claim);
            if self.config.check_determinism {
                let stray = self.forecast.replay_twice(
                    &self.received.setting(&self.rules, welcome),
                    &mut self.presenter,
                    self.received.handled,
                );
                self.presenter.report_faults(stray);
            }
            self.present();
        }
        let overdue = self.link.last_sent.is_none_or(|last| now.saturating_sub(last) >= rate.duration(LONGEST_SILENCE));
        if overdue || self.tick() > before || self.forecast.issued > self.link.uplink.commands_sent {
            self.speak(now);
        }
        Ok(())
    }

    /// Sends the inputs and commands that the server lacks.
    fn speak(&mut self, now: Duration) {
        let Some(connection) = self.link.connection else { return };
        let ack = self.received.replica.tick;
        let corrections = self.stats.corrections;
        let mut start = Some(self.link.uplink.commands_arrived);
        for _ in 0..PACKETS_PER_FRAME {
            let Some(after) = start.take() else { break };
            let write =
                |out: &mut Vec<u8>| start = self.link.uplink.write(&self.forecast, after, ack, corrections, out);
            self.stats.bytes_sent += self.link.outbox.push(connection, Channel::Datagram, write) as u64;
            self.clock.packet_sent(self.link.uplink.packets);
        }
        self.link.last_sent = Some(now);
    }

    /// `rejections` is how many keys had been rejected before this frame.
    fn reconcile(&mut self, rejections: u64) {
        let (Some(player), truth) = (self.player(), self.received.replica.world.tick) else { return };
        if !std::mem::take(&mut self.received.has_news) {
            if self.config.always_replay {
                self.replay();
            }
            return;
        }
        while self.forecast.commands.pop_front_if(|command| command.number <= self.received.handled).is_some() {}
        self.forecast.reads.forget(truth);
        let finding =
            self.comparison.compare(&self.rules, player, &self.forecast, &self.received.replica, self.received.handled);
        self.received.replica.changed.clear();
        if let Finding::Wrong(actor) = finding
            && let Some(difference) =
                self.comparison.explain(&self.rules, actor, &self.forecast, &self.received.replica.world)
        {
            let Difference { field, predicted, actual } = &difference;
            tracing::debug!(tick = %truth, %actor, ?field, ?predicted, ?actual, "corrected");
            self.presenter.events.offer(Event::Corrected { tick: truth, actor, difference });
        }
        if finding != Finding::Same || self.presenter.rejections > rejections || self.config.always_replay {
            let fraction = self.fraction();
            self.received.drawing.before_correction(self.rules.game(), &self.forecast.open.world, fraction);
            self.replay();
            self.received.drawing.after_correction(self.rules.game(), &self.forecast.open.world, fraction);
        } else {
            self.forecast.buffer.acknowledge(truth);
        }
        self.presenter.conclude(&self.received.replica.world, Machine::Client(player));
        if matches!(finding, Finding::Wrong(_)) || self.presenter.rejections > rejections {
            self.stats.corrections += 1;
        }
    }

    pub(super) fn replay(&mut self) {
        let Some(welcome) = self.link.welcome else { return };
        let ticks = self.forecast.replay(
            &self.received.setting(&self.rules, welcome),
            &mut self.presenter,
            self.received.handled,
        ) as u64;
        self.presenter.events.note(|| Note::Replay { ticks });
        self.stats.ticks_replayed += ticks;
        self.stats.replays += 1;
        let previous = self.forecast.buffer.state_at(self.forecast.tick() - 1).unwrap_or(&self.forecast.open);
        self.received.drawing.remember(&previous.world, welcome.seat.player);
    }

    fn predict(&mut self, input: &G::Input, claim: Moment) {
        let (Some(welcome), target) = (self.link.welcome, self.clock.ahead().tick()) else { return };
        let within_horizon =
            target.since(self.received.replica.world.tick) <= self.forecast.buffer.capacity().get() as u64;
        let (phase, event) =
            if within_horizon { (Phase::Predicting, Event::Resumed) } else { (Phase::Stalled, Event::Stalled) };
        if std::mem::replace(&mut self.phase, phase) != phase {
            tracing::info!(?phase, "prediction");
            self.presenter.events.push(event);
        }
        if !within_horizon {
            self.clock.hold_at(self.received.replica.world.tick + self.forecast.buffer.capacity().get() as u64 + 1);
        }
        if !within_horizon || target <= self.tick() {
            return;
        }
        // After a hitch, a command that is still unsent would be late, so it moves up to the last tick.
        if self.clock.is_hitch(target.since(self.tick()))
            && self.forecast.restamp(self.link.uplink.commands_sent, target)
        {
            self.replay();
        }
        let input = self.presenter.sample(input, &self.forecast.last_input);
        while self.tick() < target {
            let too_old = target.since(self.tick()) > TOO_OLD_FOR_NEW_INPUT;
            let input = if too_old { &self.forecast.last_input } else { &input }.clone();
            self.received.drawing.remember(&self.forecast.open.world, welcome.seat.player);
            self.forecast.close_tick(&self.received.setting(&self.rules, welcome), &mut self.presenter, input, claim);
        }
    }

    /// Tells the game what has changed, and plays the server's cues whose time has come.
    pub(super) fn present(&mut self) {
        let (Some(player), drawn, rate) = (self.player(), self.clock.behind(), self.rules.rate()) else { return };
        let confirmed = &self.received.replica.world;
        let open = &self.forecast.open.world;
        let sights = open.over(confirmed.iter(), Some(player)).map(|predicted| {
            let other = confirmed.get(predicted.id).filter(|_| !predicted.is_owned_by(player));
            let delayed =
                other.map(|other| [&other.cues, self.received.drawing.cues(other.id, drawn).unwrap_or(&other.cues)]);
            Sight { predicted, delayed }
        });
        self.presenter.tell_changes(sights, |id| self.received.replica.hidden.contains(&id));
        self.received.replica.hidden.clear();

        let backlog = self.received.heard.len().saturating_sub(Self::CUES_WAITING);
        self.received.heard.drain(..backlog);
        self.received.heard.retain(|cue| {
            let own = open.get(cue.target).is_some_and(|actor| actor.is_owned_by(player));
            let now = if own { open.tick.into() } else { drawn };
            if now.tick() >= cue.tick {
                let age = rate.span(now.ticks() - cue.tick.get() as f64);
                self.presenter.events.push(Event::Cue(Cue { age, ..cue.clone() }));
            }
            now.tick() < cue.tick
        });
        self.received.drawing.forget(self.oldest_claim().min(drawn.tick()));
    }

    /// The earliest moment that a replay could ask about.
    fn oldest_claim(&self) -> Tick {
        let input = self.forecast.buffer.inputs().next().map(|(tick, frame)| frame.lag.before(tick));
        let command = self.forecast.commands.front().map(|command| command.lag.before(command.stamp));
        input.into_iter().chain(command).min().map_or(Tick::NEVER, Moment::tick)
    }

    /// How far the clock is into the open tick.
    pub(super) fn fraction(&self) -> f32 {
        let ahead = self.clock.ahead();
        if ahead.tick() > self.tick() { 1.0 } else { ahead.fraction() }
    }
}
