//! What a client does with the player's commands, and on each frame: reconcile, predict, present, and send.

use std::time::Duration;

use super::backend::ClientBackend;
use super::comparison::Finding;
use super::status::Phase;
use crate::base::codec::{Data, Difference};
use crate::base::id::{ActorId, PlayerId};
use crate::base::net::{Disconnect, MessageError, NetEvent, Outbox};
use crate::base::tick::{Moment, Tick};
use crate::gameplay::ability::{Command, Refusal};
use crate::gameplay::world::{Game, Machine, Rules};
use crate::player::Event;
use crate::player::kill_cam::KillCamBuffer;
use crate::player::local::Backend;
use crate::player::presenter::{Presenter, Worlds};
use crate::player::scene::Present;
use crate::player::timeline::Note;
use crate::prediction::PredictionKey;
use crate::wire::Welcome;

/// A tick this far behind the newest has already been run by the server, with the input before it.
const TOO_OLD_FOR_NEW_INPUT: u64 = 8;

impl<G: Game> Backend<G> for ClientBackend<G> {
    fn rules(&self) -> &Rules<G> {
        &self.rules
    }

    fn player(&self) -> Option<PlayerId> {
        self.connection.welcome.map(|welcome| welcome.seat.player)
    }

    fn is_playing(&self) -> bool {
        self.phase == Phase::Predicting
    }

    fn worlds(&self) -> Option<Worlds<'_, G::Body>> {
        self.player().map(|player| self.worlds_of(player))
    }

    fn timeout(&self) -> Duration {
        self.config.timeout
    }

    fn handle(&mut self, event: NetEvent) {
        if self.phase != Phase::Disconnected {
            self.connection.handle(event, &self.config, self.rules.fingerprint());
        }
    }

    fn outbox(&mut self) -> &mut Outbox {
        &mut self.connection.outbox
    }

    fn send_message<T: Data>(&mut self, message: &T) -> Result<(), MessageError> {
        self.connection.send_message(message)
    }

    fn run_frame(&mut self, presenter: &mut Presenter<G>, now: Duration, input: Option<G::Input>) {
        if let Some(input) = input {
            presenter.gathered.add(&self.rules, input);
        }
        if self.phase == Phase::Disconnected {
            // The actors that had their last frame still have to go.
            self.present(presenter);
        } else if let Err(reason) = self.run_session(presenter, now) {
            self.end(presenter, reason);
        }
        if self.phase != Phase::Predicting || self.time_scale() == 0.0 {
            // What is pressed in a pause or a stall is not saved up for afterwards.
            presenter.gathered.take();
        }
    }

    fn issue(&mut self, presenter: &mut Presenter<G>, command: Command) -> Result<PredictionKey, Refusal> {
        let setting = self.received.setting(self.taking(&command)?);
        let key = self.forecast.issue(&setting, presenter, command, self.clock.behind())?;
        self.present(presenter);
        Ok(key)
    }

    fn check(&self, presenter: &Presenter<G>, command: Command) -> Result<(), Refusal> {
        let setting = self.received.setting(self.taking(&command)?);
        self.forecast.try_out(&setting, presenter, command, self.clock.behind())
    }

    fn leave(&mut self, presenter: &mut Presenter<G>) {
        self.connection.say_goodbye();
        self.end(presenter, Disconnect::Left);
    }

    fn complete_kill_cam(&self, _: &mut KillCamBuffer<G::Body>) {
        // It has been given each update as that came.
    }

    fn explain_windows(&mut self) {
        self.forecast.work.tracking.explains = true;
    }
}

impl<G: Game> ClientBackend<G> {
    /// Whether the client takes such a command now.
    fn taking(&self, command: &Command) -> Result<Welcome, Refusal> {
        let welcome = self.connection.welcome.filter(|_| self.is_playing()).ok_or(Refusal::NotPredicting)?;
        // A button that is let go in a pause must not stay held after it.
        let is_letting_go = command.action.as_ref().is_ok_and(|action| !action.can_expire());
        if self.time_scale() == 0.0 && !is_letting_go { Err(Refusal::Paused) } else { Ok(welcome) }
    }

    fn run_session(&mut self, presenter: &mut Presenter<G>, now: Duration) -> Result<(), Disconnect> {
        let rate = self.rules.rate();
        let before = self.connection.begin_frame(now);
        let elapsed = self.clock.observe(rate.fractional(now) - rate.fractional(before));
        let rejections = presenter.rejections;
        self.read_inbox(presenter)?;
        let Some(welcome) = self.connection.welcome else { return Ok(()) };
        if self.clock.is_set() && self.received.replica.tick.is_some() {
            self.play(presenter, welcome, elapsed, rejections);
        }
        if self.connection.is_packet_due(&self.forecast, rate) {
            self.connection.send_packets(
                &self.forecast,
                self.received.replica.ack,
                self.stats.corrections,
                &mut self.clock,
            );
        }
        Ok(())
    }

    /// Runs a frame of `elapsed` ticks. `rejections` is how many keys had been rejected before it.
    fn play(&mut self, presenter: &mut Presenter<G>, welcome: Welcome, elapsed: f64, rejections: u64) {
        let rate = self.rules.rate();
        let player = welcome.seat.player;
        let is_joining = self.phase == Phase::Joining;
        if is_joining {
            self.phase = Phase::Predicting;
            presenter.events.push(Event::Joined(player));
        }

        // Until the clocks move, a change is measured against the last frame's picture. It so costs no motion.
        self.reconcile(presenter, player, rejections);
        presenter.scene.foreground.fade(rate.span(elapsed), self.config.smoothing);

        // The input was chosen by looking at the last frame.
        let claim = self.clock.behind();
        self.clock.packet_spacing = rate.fractional(self.connection.uplink.congestion.spacing());
        self.clock.input_delay =
            self.config.input_delay.follow(self.clock.input_delay as u64, self.clock.round_trip()) as f64;
        let has_leapt = self.clock.advance(elapsed, self.received.replica.world.tick, is_joining);
        self.predict(presenter, welcome, claim);
        let is_overtaken = self.follow_delay(presenter, player);
        if has_leapt || is_overtaken {
            self.remember_previous_tick(presenter, player);
            let passed = elapsed as f32 * self.clock.scale();
            presenter.scene.foreground.smooth_leap(self.rules.hooks(), self.shown(player), passed);
        }
        if self.config.check_determinism {
            let stray = self.forecast.replay_twice(&self.received.setting(welcome), presenter, self.received.handled);
            presenter.report_faults(stray);
        }
        if self.follow_reloads() && !is_joining {
            presenter.events.push(Event::Reloaded);
        }
        self.present(presenter);
    }

    /// Gives the game the rules of the predicted tick. Returns whether they have changed.
    fn follow_reloads(&mut self) -> bool {
        let rules = self.received.eras.at(self.forecast.tick());
        let has_changed = rules.fingerprint() != self.rules.fingerprint();
        if has_changed {
            self.rules = rules.clone();
        }
        has_changed
    }

    /// Has the scene go on to the delayed clock's tick. Returns whether the server was past that already.
    fn follow_delay(&mut self, presenter: &mut Presenter<G>, player: PlayerId) -> bool {
        let delayed = self.clock.delayed().map(Moment::tick);
        if std::mem::replace(&mut self.forecast.delayed_tick, delayed) == delayed {
            return false;
        }
        let is_overtaken = self.skip_to_shown();
        self.remember_previous_tick(presenter, player);
        is_overtaken
    }

    /// Brings the delayed clock up to the oldest tick that can be shown. Returns whether it was behind that.
    fn skip_to_shown(&mut self) -> bool {
        let shown = self.forecast.shown().tick;
        let Some(delayed) = self.forecast.delayed_tick.filter(|delayed| *delayed < shown) else { return false };
        self.clock.skip_delayed(shown.since(delayed));
        self.forecast.delayed_tick = Some(shown);
        true
    }

    fn reconcile(&mut self, presenter: &mut Presenter<G>, player: PlayerId, rejections: u64) {
        let truth = self.received.replica.world.tick;
        let has_late_reload = std::mem::take(&mut self.received.has_late_reload);
        if !std::mem::take(&mut self.received.has_news) && !has_late_reload {
            if self.config.always_replay {
                self.replay(presenter);
            }
            return;
        }
        while self.forecast.commands.pop_front_if(|command| command.number <= self.received.handled).is_some() {}
        self.forecast.reads.forget(truth);
        let rules = self.received.eras.at(truth);
        let finding =
            self.comparison.compare(rules, player, &self.forecast, &self.received.replica, self.received.handled);
        let has_rejection = presenter.rejections > rejections;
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
            presenter.events.push(Event::Corrected { tick: truth, actor, difference });
        }
        if stale.is_some() {
            self.comparison.own_bodies_differ(&self.forecast.open.world, player);
        }
        // The server may overtake a delayed scene, as it does on the way into a pause, or even the prediction.
        let is_overtaken = truth > self.forecast.shown().tick;
        if is_overtaken {
            let previous = self.forecast.buffer.state_at(truth - 1).filter(|_| self.clock.scale() > 0.0);
            presenter.scene.foreground.remember(previous.map(|it| Present { world: &it.world, ..self.shown(player) }));
        }
        let must_replay = finding != Finding::Same || has_rejection || has_late_reload || self.config.always_replay;
        if must_replay {
            let unproven = self.comparison.unproven_teleports(&self.forecast, &self.received.replica);
            presenter.scene.foreground.doubt_teleports(|id, _| unproven.contains(&id));
            self.replay(presenter);
        } else {
            self.forecast.buffer.acknowledge(truth);
        }
        self.received.replica.teleported.clear();
        if must_replay || is_overtaken {
            self.skip_to_shown();
            self.smooth_over(presenter, player);
        }
        if let Some(actor) = stale
            && self.comparison.own_bodies_differ(&self.forecast.open.world, player)
        {
            self.stats.stale_reads += 1;
            self.stats.last_stale_read = Some(actor);
            presenter.events.note(|| Note::StaleRead(actor));
        }
        presenter.conclude(&self.received.replica.world, self.received.updates.complete, Machine::Client(player));
        self.stats.wrong_guesses += u64::from(finding == Finding::WrongGuess);
        if matches!(finding, Finding::Wrong(_)) || presenter.rejections > rejections {
            self.stats.corrections += 1;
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

    fn replay(&mut self, presenter: &mut Presenter<G>) {
        let Some(welcome) = self.connection.welcome else { return };
        // A cue may have played on this frame already: in an earlier replay, or in the ticks of a listen server's player.
        presenter.scene.pin_cued(self.forecast.shown());
        let displaced = presenter.scene.displaced(self.rules.hooks());
        let ticks = self.forecast.replay(&self.received.setting(welcome), presenter, self.received.handled) as u64;
        presenter.scene.smooth_displaced(self.rules.hooks(), displaced);
        presenter.events.note(|| Note::Replay { ticks });
        self.stats.ticks_replayed += ticks;
        self.stats.replays += 1;
        self.remember_previous_tick(presenter, welcome.seat.player);
    }

    fn predict(&mut self, presenter: &mut Presenter<G>, welcome: Welcome, claim: Moment) {
        let target = self.clock.ahead().tick();
        let horizon = self.received.replica.world.tick + self.forecast.buffer.capacity().get() as u64;
        let is_unheard = self.clock.is_unheard();
        if is_unheard {
            // The server has long since taken the player to have let go. With the same input, the prediction goes on
            // needing no correction.
            presenter.gathered.take();
            presenter.gathered.add(&self.rules, G::Input::default());
        }
        let (phase, event) = if target <= horizon && !is_unheard {
            (Phase::Predicting, Event::Resumed)
        } else {
            (Phase::Stalled, Event::Stalled)
        };
        if std::mem::replace(&mut self.phase, phase) != phase {
            tracing::info!(?phase, "prediction");
            presenter.events.push(event);
        }
        if target > horizon {
            return self.clock.hold_at(horizon + 1);
        }
        // After a hitch, a command that is still unsent would be late, so it moves up to the last tick.
        if self.clock.is_hitch(target.since(self.forecast.tick()))
            && self.forecast.restamp(self.connection.uplink.commands_sent, target)
        {
            self.replay(presenter);
        }
        while self.forecast.tick() < target {
            let left = target.since(self.forecast.tick());
            let fresh = if left <= TOO_OLD_FOR_NEW_INPUT { presenter.gathered.take() } else { None };
            let input = fresh.unwrap_or_else(|| self.rules.repeated(&self.forecast.last_input.value));
            let input = presenter.sample(&input, &self.forecast.last_input);
            if left == 1 && self.forecast.delayed_tick.is_none() {
                presenter.scene.foreground.remember(Some(self.shown(welcome.seat.player)));
            }
            self.forecast.close_tick(&self.received.setting(welcome), presenter, input, claim);
        }
    }

    /// What the foreground is drawn from, as far into its tick as the clock is.
    fn shown(&self, player: PlayerId) -> Present<'_, G::Body> {
        let moment = self.clock.delayed().unwrap_or(self.clock.ahead());
        self.worlds_of(player).present(if moment.tick() > self.forecast.tick() { 1.0 } else { moment.fraction() })
    }

    /// Notes the bodies of the tick before the one that is shown, if that is still known.
    fn remember_previous_tick(&self, presenter: &mut Presenter<G>, player: PlayerId) {
        let shown = self.shown(player);
        if let Some(previous) = self.forecast.buffer.state_at(shown.world.tick - 1) {
            presenter.scene.foreground.remember(Some(Present { world: &previous.world, ..shown }));
        } else if self.clock.scale() == 0.0 {
            // An actor that enters now has no tick before, and no next tick would bring the others level with it.
            presenter.scene.foreground.remember(None);
        }
    }

    /// Has the scene go on from the last frame's picture, after the prediction has changed under it.
    fn smooth_over(&self, presenter: &mut Presenter<G>, player: PlayerId) {
        let shown = self.shown(player);
        presenter.scene.foreground.correct(self.rules.hooks(), shown);
        presenter.scene.arrange(self.rules.hooks(), Some(shown), self.clock.behind());
    }

    fn present(&mut self, presenter: &mut Presenter<G>) {
        let Some(player) = self.player() else { return };
        let is_delayed = self.forecast.delayed_tick.is_some();
        presenter.show_until(if is_delayed { self.forecast.shown().tick } else { Tick::NEVER });
        presenter.present(&self.rules, self.worlds_of(player), self.shown(player).fraction, self.clock.behind());

        let oldest = self.forecast.oldest_claim().min(self.clock.behind().tick());
        presenter.scene.forget(oldest);
        // A displacement is needed until the update that has it is behind every moment that may be asked about.
        presenter.scene.displacements.forget(&self.received.replica.world, self.received.updates.forget(oldest));
    }

    fn end(&mut self, presenter: &mut Presenter<G>, reason: Disconnect) {
        if std::mem::replace(&mut self.phase, Phase::Disconnected) == Phase::Disconnected {
            return;
        }
        tracing::info!(%reason, "disconnected");
        self.connection.close();
        presenter.abandon();
        // What is left to show is the last that the server said.
        self.forecast.commands.clear();
        self.forecast.buffer.clear();
        presenter.scene.foreground.remember(None);
        self.replay(presenter);
        self.present(presenter);
        presenter.events.push(Event::Disconnected(reason));
    }
}
