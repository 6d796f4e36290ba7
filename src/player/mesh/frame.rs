//! What a mesh does with the player's commands, and on each frame.

use std::borrow::Cow;
use std::time::Duration;

use super::backend::MeshBackend;
use super::game::MeshGame;
use super::open::UnsettledCommand;
use super::showing::{MeshDisplay, keep_for_kill_cam};
use super::step::{MeshState, lock, origin_of, take_records};
use crate::base::codec::{Data, Sampled};
use crate::base::id::PlayerId;
use crate::base::net::{Disconnect, MessageError, NetEvent, Outbox};
use crate::base::tick::{Lag, Moment, Tick};
use crate::gameplay::ability::{Command, Issued, Refusal};
use crate::gameplay::actor::Actor;
use crate::gameplay::world::{
    COMMANDS_PER_TICK, CommandContext, Engine, Game, Host, Machine, Record, Rules, Work, World,
};
use crate::peer::{PeerEvent, PeerPhase};
use crate::player::Event;
use crate::player::kill_cam::KillCamBuffer;
use crate::player::local::Backend;
use crate::player::presenter::{Presenter, Worlds};
use crate::player::scene::Present;
use crate::prediction::{KeyId, KeyStatus, PredictionKey};

/// Runs this player's command ahead of its tick, as that tick will.
struct PressHost<'a, G: Game> {
    me: PlayerId,
    input: &'a G::Input,
}

impl<G: Game> Host<G> for PressHost<'_, G> {
    fn machine(&self) -> Machine {
        Machine::Peer
    }

    fn input(&self, actor: &Actor<G::Body>) -> Option<&G::Input> {
        (actor.roles.controller == Some(self.me)).then_some(self.input)
    }

    fn takes_callbacks(&self, sponsor: Option<PlayerId>, _: Option<KeyId>, _: u64) -> bool {
        sponsor == Some(self.me)
    }
}

impl<G: MeshGame> Backend<G> for MeshBackend<G> {
    fn rules(&self) -> &Rules<G> {
        &self.rules
    }

    fn player(&self) -> Option<PlayerId> {
        Some(self.peer.player())
    }

    fn is_playing(&self) -> bool {
        self.peer.phase() == PeerPhase::Playing
    }

    fn worlds(&self) -> Option<Worlds<'_, G::Body>> {
        let shown = self.world()?;
        Some(Worlds {
            predicted: shown,
            shown,
            confirmed: self.peer.confirmed_state()?.world(),
            machine: Machine::Peer,
        })
    }

    fn timeout(&self) -> Duration {
        self.peer.timeout()
    }

    fn handle(&mut self, event: NetEvent) {
        self.peer.handle(event);
    }

    fn outbox(&mut self) -> &mut Outbox {
        self.peer.outbox()
    }

    fn send_message<T: Data>(&mut self, message: &T) -> Result<(), MessageError> {
        self.peer.send_message(message)
    }

    fn run_frame(&mut self, presenter: &mut Presenter<G>, now: Duration, input: Option<G::Input>) {
        let present = self.peer.tick();
        let fraction = self.fraction();
        let was_catching_up = self.peer.phase() == PeerPhase::CatchingUp;
        let elapsed = now.saturating_sub(self.peer.last_frame().unwrap_or(now));
        let input = self.gather(presenter, input);
        let had_open_commands = !self.open.commands.is_empty();

        let mut is_used = false;
        let intent = |stamp| {
            is_used = true;
            self.open.close(&self.rules, stamp, input.clone())
        };
        let mut showing = MeshDisplay::new(presenter, &self.rules, self.peer.player(), present);
        self.peer.run_frame(now, intent, &mut |event| {
            self.recording.follow(&self.rules, &event);
            showing.follow(event);
        });
        let MeshDisplay { has_advanced, unwound, was_replaced, .. } = showing;
        if let Some(input) = input.filter(|_| !is_used && self.is_playing()) {
            presenter.gathered.put_back(&self.rules, input.value);
        }
        if let Some(error) = self.recording.take_failure(&self.peer) {
            presenter.events.push(Event::RecordingFailed(error));
        }

        let has_leapt = self.peer.tick().since(present) > 2 * self.rules.rate().ticks(elapsed) + 2;
        // A catch-up may end in another peer's history, which can differ from this one's at any tick. A leap moves the
        // commands that were shown to a later tick, where they may do otherwise.
        let may_differ = was_catching_up || was_replaced || (has_leapt && had_open_commands);
        let changed_from = if may_differ { Some(Tick::ZERO) } else { unwound };
        if let Some(changed_from) = changed_from {
            presenter.scene.foreground.doubt_teleports(|_, tick| tick.is_some_and(|tick| tick >= changed_from));
        }
        if unwound.is_some()
            && !was_catching_up
            && let Some(last_drawn) = self.look_back(presenter, present, fraction)
        {
            presenter.scene.foreground.correct(self.rules.hooks(), last_drawn);
        }
        presenter.scene.foreground.fade(elapsed, self.smoothing);
        if (was_catching_up || has_leapt)
            && let Some(present) = self.look_back(presenter, self.peer.tick(), self.fraction())
        {
            let passed = self.rules.rate().fractional(elapsed) as f32;
            presenter.scene.foreground.smooth_leap(self.rules.hooks(), present, passed);
        }

        if was_replaced {
            self.open.commands.clear();
            self.lost_releases.extend(self.open.unsettled.drain(..).filter_map(|command| command.letting_go));
        }
        if has_advanced || was_replaced {
            self.open.world = None;
            for command in self.open.commands.clone() {
                let _settled_when_its_tick_is_final = self.run_open(presenter, &command);
            }
        }
        self.conclude(presenter);
        self.present(presenter);
    }

    fn issue(&mut self, presenter: &mut Presenter<G>, command: Command) -> Result<PredictionKey, Refusal> {
        let (issued, parent) = self.prepare(presenter, command.clone())?;
        self.run_open(presenter, &issued)?;
        let key = issued.key(origin_of(self.peer.player()));
        let letting_go = parent.filter(|_| !issued.action.can_expire()).map(|first| (command, first));
        self.open.unsettled.push_back(UnsettledCommand { stamp: None, key: key.current(), letting_go });
        self.issued = Some(issued.number);
        self.open.commands.push(issued);
        self.present(presenter);
        Ok(key)
    }

    fn check(&self, presenter: &Presenter<G>, command: Command) -> Result<(), Refusal> {
        let (issued, _) = self.prepare(presenter, command)?;
        let mut world = self.open_world().ok_or(Refusal::NotPredicting)?.into_owned();
        self.run_on(presenter, &mut world, &mut lock(&self.peer.simulation().work).fork(), &issued)
    }

    fn leave(&mut self, presenter: &mut Presenter<G>) {
        if self.peer.phase() != PeerPhase::Left {
            self.peer.leave();
            presenter.abandon();
            presenter.events.push(Event::Disconnected(Disconnect::Left));
        }
    }

    fn complete_kill_cam(&self, kill_cam: &mut KillCamBuffer<G::Body>) {
        // The kill is not final until `grace` has passed. These ticks may yet change, so only a copy is given them.
        let guessed = (self.peer.confirmed_tick().get()..=self.peer.tick().get()).map(Tick::new);
        for state in guessed.filter_map(|tick| self.peer.state_at(tick)) {
            keep_for_kill_cam(kill_cam, &self.rules, self.peer.player(), state);
        }
    }

    fn explain_windows(&mut self) {
        lock(&self.peer.simulation().work).tracking.explains = true;
    }
}

impl<G: MeshGame> MeshBackend<G> {
    /// This frame's input, folded into those of the frames since the last tick.
    fn gather(&mut self, presenter: &mut Presenter<G>, input: Option<G::Input>) -> Option<Sampled<G::Input>> {
        let is_playing = input.is_some();
        if let Some(input) = input {
            presenter.gathered.add(&self.rules, input);
        }
        let gathered = presenter.gathered.take().filter(|_| is_playing)?;
        Some(presenter.sample(&gathered, &self.open.last_input))
    }

    /// Rejects what the final ticks lack.
    fn conclude(&mut self, presenter: &mut Presenter<G>) {
        let newest = self.peer.confirmed_tick();
        while let Some(command) = self.open.unsettled.pop_front_if(|it| it.stamp.is_some_and(|stamp| stamp <= newest)) {
            presenter.settle(command.key, Some(Refusal::Expired));
            let is_lost = presenter.ledger.standing(command.key) == KeyStatus::Rejected(&Refusal::Expired);
            self.lost_releases.extend(command.letting_go.filter(|_| is_lost));
        }
        // If no one took a release, the button would stay held for ever.
        for (again, first) in std::mem::take(&mut self.lost_releases) {
            let mut activations = self.world().into_iter().flat_map(World::iter).flat_map(|actor| &actor.activations);
            let is_held = activations.any(|activation| activation.first_key.current() == first);
            drop(activations);
            if self.peer.phase() == PeerPhase::CatchingUp
                || (is_held && self.issue(presenter, again.clone()) == Err(Refusal::TooMany))
            {
                self.lost_releases.push((again, first));
            }
        }
        if let Some(state) = self.peer.confirmed_state() {
            presenter.conclude(state.world(), state.world().tick, Machine::Peer);
        }
    }

    /// Has the foreground remember the tick before `tick`, and returns the moment that is `fraction` of the way from it.
    fn look_back(&self, presenter: &mut Presenter<G>, tick: Tick, fraction: f32) -> Option<Present<'_, G::Body>> {
        let at = |tick| Some(Present { world: self.peer.state_at(tick)?.world(), fraction, watching: None });
        presenter.scene.foreground.remember(Some(at(tick - 1)?));
        at(tick)
    }

    fn fraction(&self) -> f32 {
        self.peer.drawn().map_or(1.0, |drawn| drawn.t)
    }

    fn world(&self) -> Option<&World<G::Body>> {
        self.open.shown().or(self.peer.state().map(MeshState::world))
    }

    fn present(&mut self, presenter: &mut Presenter<G>) {
        while let Some(event) = self.peer.poll_event() {
            presenter.events.push(match event {
                PeerEvent::Message(message) => Event::Message(message),
                other => Event::Peer(other),
            });
        }
        let is_live = matches!(self.peer.phase(), PeerPhase::Playing | PeerPhase::Watching);
        if is_live && self.issued.is_none() {
            // An earlier run of the program with this id cannot have issued so many.
            self.issued = Some(self.peer.tick().get() * COMMANDS_PER_TICK as u64);
            presenter.events.push(Event::Joined(self.peer.player()));
        }
        let Some((worlds, drawn)) = self.worlds().zip(self.peer.drawn()) else { return };
        presenter.reporter.is_muted = !is_live;
        presenter.scene.foreground.remember(Some(Present { world: drawn.from.world(), ..worlds.present(drawn.t) }));
        presenter.present(&self.rules, worlds, drawn.t, Moment::default());
    }

    fn run_on(
        &self,
        presenter: &Presenter<G>,
        world: &mut World<G::Body>,
        work: &mut Work<G>,
        command: &Issued,
    ) -> Result<(), Refusal> {
        let me = self.peer.player();
        let parent_stands = presenter.admits(command);
        let context = CommandContext { player: me, origin: origin_of(me), grace: 0, parent_stands };
        let host = PressHost { me, input: &self.open.last_input.value };
        let command = Issued { stamp: world.tick + 1, ..command.clone() };
        Engine::new(&self.rules, world, work, &host).run_command(&command, context).result()
    }

    /// The world just before the tick that a command would now be stamped with.
    fn open_world(&self) -> Option<Cow<'_, World<G::Body>>> {
        match &self.open.world {
            Some(world) => Some(Cow::Borrowed(world)),
            None if self.peer.is_delayed() => Some(Cow::Owned(self.peer.run_ahead()?.into_world())),
            None => self.world().map(Cow::Borrowed),
        }
    }

    /// Runs a command at the start of the tick that is open.
    fn run_open(&mut self, presenter: &mut Presenter<G>, command: &Issued) -> Result<(), Refusal> {
        let world = self.open.world.take().or_else(|| self.open_world().map(Cow::into_owned));
        let mut world = world.ok_or(Refusal::NotPredicting)?;
        self.open.is_ahead = world.tick > self.peer.tick();
        let me = self.peer.player();
        let mut work = lock(&self.peer.simulation().work);
        let result = self.run_on(presenter, &mut world, &mut work, command);
        let mut records = take_records(&mut work, me);
        // A delayed cue plays when its tick is shown.
        records.retain(|record| !(self.open.is_ahead && matches!(record, Record::Cue { .. })));
        let faults = std::mem::take(&mut work.output.faults);
        MeshDisplay::new(presenter, &self.rules, me, world.tick).show(records, &world, world.tick + 1);
        if result.is_err() {
            // Those of a command that runs are reported when its tick is final.
            presenter.report_faults(faults);
        }
        self.open.world = Some(world);
        result
    }

    /// The command with its defaults filled in, and its parent even if that is settled.
    fn prepare(&self, presenter: &Presenter<G>, command: Command) -> Result<(Issued, Option<KeyId>), Refusal> {
        let playing = self.open_world().zip(self.issued).filter(|_| self.peer.phase() == PeerPhase::Playing);
        let (world, issued) = playing.ok_or(Refusal::NotPredicting)?;
        let (issued, parent) = presenter.prepare(&world, self.peer.player(), issued + 1, Lag::default(), command)?;
        if !self.open.has_room_for(&issued) {
            return Err(Refusal::TooMany);
        }
        Ok((issued, parent))
    }
}
