//! One frame of the client: reconcile, predict, present, and speak.

use std::time::Duration;

use super::comparison::Finding;

use super::scene::in_foreground;
use super::uplink::PACKETS_PER_FRAME;
use super::{Client, Phase};
use crate::base::codec::Difference;
use crate::base::id::{ActorId, PlayerId};
use crate::base::net::{Channel, Disconnect};
use crate::player::presentation::timeline::Note;
use crate::player::presentation::{Event, Sight};

use crate::base::tick::{Moment, Tick};
use crate::gameplay::world::{Game, Machine};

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
        self.presenter.gathered.add(&self.rules, input);
        self.go_on(now, view);
    }

    /// An [`update`](Self::update) that brings no input, for a frame that has had one already.
    pub(crate) fn go_on(&mut self, now: Duration, view: &mut G::View<'_>) {
        let now = self.given_time.observe(now);
        self.presenter.events.set_time(now);
        if self.phase != Phase::Disconnected
            && let Err(reason) = self.run_frame(now)
        {
            self.end(reason);
        }
        if self.phase != Phase::Predicting || self.time_scale() == 0.0 {
            // What is pressed in a pause or a stall is not saved up for afterwards.
            self.presenter.gathered.take();
        }
        self.presenter.end_frame(&self.rules, view);
    }

    fn run_frame(&mut self, now: Duration) -> Result<(), Disconnect> {
        let rate = self.rules.rate();
        let before = std::mem::replace(&mut self.link.last_frame, now);
        let elapsed = self.clock.observe(rate.fractional(now) - rate.fractional(before));
        self.link.messages.pass_time(now - before);
        if elapsed > 0.0 {
            self.presenter.foreground.begin_frame();
            self.received.drawing.begin_frame();
        }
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
        if self.clock.is_set() && self.received.replica.tick.is_some() {
            let joining = self.phase == Phase::Joining;
            if joining {
                self.phase = Phase::Predicting;
                self.presenter.events.push(Event::Joined(welcome.seat.player));
            }
            let cued = self.cued_actors();
            // The clocks have not moved yet, so a correction is measured against the last frame's picture.
            self.reconcile(rejections);
            self.presenter.foreground.fade(rate.span(elapsed), self.config.smoothing);
            let has_new_delay = self.follow_latency();
            self.clock.packet_spacing = rate.fractional(self.link.uplink.congestion.spacing());
            let has_jumped = self.clock.advance(elapsed, self.received.replica.world.tick, joining);
            self.predict(claim);
            if has_new_delay || has_jumped {
                self.remember_previous_tick(welcome.seat.player);
                self.smooth_over();
            }
            if self.config.check_determinism {
                let stray = self.forecast.replay_twice(
                    &self.received.setting(welcome),
                    &mut self.presenter,
                    self.received.handled,
                );
                self.presenter.report_faults(stray);
            }
            self.follow_reloads(joining);
            self.present();
            self.keep_on_screen(cued);
        }
        let silence = self.link.last_sent.map_or(Duration::MAX, |last| now.saturating_sub(last));
        let has_input = self.tick() > self.link.uplink.newest_sent;
        let is_due = (has_input || silence >= rate.duration(LONGEST_SILENCE))
            && silence >= self.link.uplink.congestion.spacing();
        if is_due || self.forecast.issued > self.link.uplink.commands_sent {
            self.speak(now);
        }
        Ok(())
    }

    /// Gives the game the rules of the predicted tick.
    fn follow_reloads(&mut self, joining: bool) {
        let rules = self.received.eras.at(self.tick());
        if rules.fingerprint() != self.rules.fingerprint() {
            self.rules = rules.clone();
            if !joining {
                self.presenter.events.push(Event::Reloaded);
            }
        }
    }

    /// Sets the input delay. Returns whether it has changed.
    fn follow_latency(&mut self) -> bool {
        let delay = self.config.input_delay.follow(self.forecast.input_delay, self.clock.round_trip());
        self.clock.input_delay = delay as f64;
        std::mem::replace(&mut self.forecast.input_delay, delay) != delay
    }

    /// Sends the inputs and commands that the server lacks.
    fn speak(&mut self, now: Duration) {
        let Some(connection) = self.link.connection else { return };
        let ack = Some(self.received.replica.ack).filter(|ack| ack.newest > 0);
        let corrections = self.stats.corrections;
        let mut start = Some(self.link.uplink.begin_frame(&self.forecast, now));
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
        let has_late_reload = std::mem::take(&mut self.received.has_late_reload);
        if !std::mem::take(&mut self.received.has_news) && !has_late_reload {
            if self.config.always_replay {
                self.replay();
            }
            return;
        }
        while self.forecast.commands.pop_front_if(|command| command.number <= self.received.handled).is_some() {}
        self.forecast.reads.forget(truth);
        let rules = self.received.eras.at(truth);
        let finding =
            self.comparison.compare(rules, player, &self.forecast, &self.received.replica, self.received.handled);
        let has_rejection = self.presenter.rejections > rejections;
        // If nothing was wrong and the replay still moves the player, it is because of what it read.
        let stale = self.moved_and_read(player).filter(|_| finding == Finding::News && !has_rejection);
        self.received.replica.changed.clear();
        self.received.replica.moved.clear();
        if let Finding::Wrong(actor) = finding
            && let Some(difference) =
                self.comparison.explain(rules, actor, &self.forecast, &self.received.replica.world)
        {
            let Difference { field, predicted, actual } = &difference;
            tracing::debug!(tick = %truth, %actor, ?field, ?predicted, ?actual, "corrected");
            self.presenter.events.offer(Event::Corrected { tick: truth, actor, difference });
        }
        if stale.is_some() {
            self.comparison.own_bodies_differ(&self.forecast.open.world, player);
        }
        if finding != Finding::Same || has_rejection || has_late_reload || self.config.always_replay {
            self.replay();
            self.smooth_over();
            self.arrange(player);
        } else {
            self.acknowledge(player, truth);
        }
        if let Some(actor) = stale
            && self.comparison.own_bodies_differ(&self.forecast.open.world, player)
        {
            self.stats.stale_reads += 1;
            self.stats.last_stale_read = Some(actor);
            self.presenter.events.note(|| Note::StaleRead(actor));
        }
        self.presenter.conclude(&self.received.replica.world, self.received.drawing.complete, Machine::Client(player));
        self.stats.wrong_guesses += u64::from(finding == Finding::WrongGuess);
        if matches!(finding, Finding::Wrong(_)) || self.presenter.rejections > rejections {
            self.stats.corrections += 1;
        }
    }

    /// Lets go of the ticks up to `truth`, which were as predicted.
    fn acknowledge(&mut self, player: PlayerId, truth: Tick) {
        let shown_before = self.forecast.shown().tick;
        self.forecast.buffer.acknowledge(truth);
        if self.forecast.shown().tick != shown_before {
            // The server has overtaken a delayed scene, as it does on the way into a pause.
            self.presenter.foreground.remember(std::iter::empty());
            self.smooth_over();
            self.arrange(player);
        }
    }

    /// A watched actor that has moved, and that the prediction read. One that it asked for by id comes first.
    fn moved_and_read(&self, player: PlayerId) -> Option<ActorId> {
        let replica = &self.received.replica;
        let reads = &self.forecast.reads;
        let is_watched = |id: &ActorId| replica.world.get(*id).is_some_and(|actor| !actor.is_simulated_by(player));
        let mut read = replica.moved.iter().copied().filter(|id| reads.includes(*id)).filter(is_watched);
        read.clone().find(|id| reads.names(*id)).or_else(|| read.next())
    }

    pub(super) fn replay(&mut self) {
        let Some(welcome) = self.link.welcome else { return };
        let shown_before = self.forecast.shown().tick;
        let ticks = self.keeping_displaced(|Self { forecast, received, presenter, .. }| {
            forecast.replay(&received.setting(welcome), presenter, received.handled) as u64
        });
        self.presenter.events.note(|| Note::Replay { ticks });
        self.stats.ticks_replayed += ticks;
        self.stats.replays += 1;
        if self.forecast.shown().tick != shown_before {
            // The server has overtaken the prediction, so what is remembered is not the tick before.
            self.presenter.foreground.remember(std::iter::empty());
        }
        self.remember_previous_tick(welcome.seat.player);
    }

    fn predict(&mut self, claim: Moment) {
        let (Some(welcome), target) = (self.link.welcome, self.clock.ahead().tick()) else { return };
        let within_horizon =
            target.since(self.received.replica.world.tick) <= self.forecast.buffer.capacity().get() as u64;
        let is_unheard = self.clock.is_unheard();
        if is_unheard {
            // The server has long since taken the player to have let go. With the same input, the prediction goes on
            // needing no correction.
            self.presenter.gathered.take();
            self.presenter.gathered.add(&self.rules, G::Input::default());
        }
        let (phase, event) = if within_horizon && !is_unheard {
            (Phase::Predicting, Event::Resumed)
        } else {
            (Phase::Stalled, Event::Stalled)
        };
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
        while self.tick() < target {
            let left = target.since(self.tick());
            let fresh = if left <= TOO_OLD_FOR_NEW_INPUT { self.presenter.gathered.take() } else { None };
            let input = fresh.unwrap_or_else(|| self.rules.repeated(&self.forecast.last_input.value));
            let input = self.presenter.sample(&input, &self.forecast.last_input);
            if left == 1 {
                let shown = in_foreground(self.forecast.shown(), &self.received.replica.world, welcome.seat.player);
                self.presenter.foreground.remember(shown);
            }
            self.forecast.close_tick(&self.received.setting(welcome), &mut self.presenter, input, claim);
        }
    }

    /// Works out the scene, tells the game what has changed, and plays the cues whose time has come.
    pub(super) fn present(&mut self) {
        let Some(player) = self.player() else { return };
        let is_delayed = self.forecast.input_delay > 0;
        self.presenter.show_until(if is_delayed { self.forecast.shown().tick } else { Tick::NEVER });
        self.arrange(player);

        let confirmed = &self.received.replica.world;
        let sights = self.forecast.open.world.over(confirmed.iter(), Some(player)).map(|predicted| {
            let watched = confirmed.get(predicted.id).filter(|_| !predicted.is_in_present_for(player));
            let delayed = watched.map(|watched| {
                let drawn = self.received.drawing.tracks.get(&watched.id).and_then(|track| track.nearest());
                [&watched.cues, drawn.map_or(&watched.cues, |sample| &sample.actor.cues)]
            });
            Sight { predicted, delayed }
        });
        self.presenter.tell_changes(sights, |id| self.received.replica.hidden.contains(&id));
        self.received.replica.hidden.clear();

        self.play_heard_cues();
        self.record_timelines();
        let oldest = self.oldest_claim().min(self.clock.behind().tick());
        self.received.drawing.forget(oldest);
        // A displacement is needed until the update that has it is behind every moment that may be asked about.
        self.forecast.displacements.forget(&self.received.replica.world, self.received.drawing.update_before(oldest));
    }

    /// The earliest moment that a replay could ask about.
    fn oldest_claim(&self) -> Tick {
        let input =
            self.forecast.buffer.inputs().next().map(|(tick, frame)| frame.lag.before(tick).minus(frame.lag.advance()));
        let command = self.forecast.commands.front().map(|command| command.lag.before(command.stamp));
        input.into_iter().chain(command).fold(self.forecast.last_claim.minus(Moment::PARTS), Moment::min).tick()
    }

    /// How far the clock is into the open tick.
    pub(super) fn fraction(&self) -> f32 {
        let ahead = self.clock.ahead();
        if ahead.tick() > self.tick() { 1.0 } else { ahead.fraction() }
    }
}
