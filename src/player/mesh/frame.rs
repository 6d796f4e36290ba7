//! Running commands at once, and presenting what the peer's rollbacks and final ticks bring.

use std::borrow::Cow;
use std::time::Duration;

use super::open::UnsettledCommand;
use super::step::{MeshState, lock, origin_of, take_records};
use super::{Mesh, MeshGame};
use crate::base::codec::Sampled;
use crate::base::id::PlayerId;
use crate::base::tick::{Lag, Tick};
use crate::gameplay::ability::{Command, Issued, Refusal};
use crate::gameplay::actor::Actor;
use crate::gameplay::sim::Fact;
use crate::gameplay::world::{COMMANDS_PER_TICK, CommandContext, Cx, Game, Host, Machine, Record, Rules, Work, World};
use crate::peer::{PeerEvent, PeerPhase, RollbackEvent};
use crate::player::presentation::timeline::Note;
use crate::player::presentation::{Event, Presenter, Sight};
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

/// Tells the presenter what happens to the peer's ticks in one frame.
struct Showing<'a, G: Game> {
    presenter: &'a mut Presenter<G>,
    rules: &'a Rules<G>,
    me: PlayerId,
    /// The tick that was shown when the frame began.
    present: Tick,
    /// A tick has been shown, so the open one must be built again.
    has_advanced: bool,
    has_rolled_back: bool,
    was_replaced: bool,
}

impl<'a, G: Game> Showing<'a, G> {
    fn new(presenter: &'a mut Presenter<G>, rules: &'a Rules<G>, me: PlayerId, present: Tick) -> Self {
        Self { presenter, rules, me, present, has_advanced: false, has_rolled_back: false, was_replaced: false }
    }

    fn follow(&mut self, event: RollbackEvent<'_, MeshState<G>>) {
        match event {
            RollbackEvent::Unwound(tick) => {
                self.presenter.events.note(|| Note::Replay { ticks: (self.present + 1).since(tick) });
                self.has_rolled_back = true;
                self.presenter.unwind(tick..=self.present);
            }
            RollbackEvent::Shown(tick, state) => {
                self.has_advanced = true;
                if tick > self.present {
                    // What was run ahead of this tick has now been run as part of it.
                    self.presenter.unwind(tick..=tick);
                }
                let Some(result) = &state.result else { return };
                let Some(records) = lock(&result.records).take() else { return };
                self.show(records, state.world(), tick);
                for actor in &result.despawned {
                    self.presenter.foreground.note_death(tick, actor.clone());
                }
            }
            RollbackEvent::Final(state) => self.settle(state),
            RollbackEvent::Replaced => {
                self.presenter.abandon();
                self.was_replaced = true;
            }
        }
    }

    fn show(&mut self, mut records: Vec<Record<G>>, world: &World<G::Body>, tick: Tick) {
        // The shared step cannot ask the presenter whether it is a first run, so that is asked here.
        records.retain(|record| match *record {
            Record::Callback { loose: Some(cause), .. } => self.presenter.takes_callbacks(None, cause),
            Record::Callback { key, .. } => self.presenter.takes_callbacks(key.map(PredictionKey::current), 0),
            Record::Changed { key, .. } => self.presenter.takes_callbacks(Some(key), 0),
            _ => true,
        });
        self.presenter.absorb(&mut records, tick, self.me, |cue| self.rules.hear(cue, self.me, world, self.present));
    }

    fn settle(&mut self, state: &MeshState<G>) {
        let Some(result) = &state.result else { return };
        for fact in &result.output.facts {
            match fact {
                Fact::Verdict(ruled) if ruled.player == self.me => {
                    self.presenter.settle(ruled.key.current(), ruled.refusal)
                }
                Fact::Cue { cue, .. } => self.presenter.finish_cue(cue.instance),
                _ => {}
            }
        }
        self.presenter.report_faults(result.faults.iter().cloned());
    }
}

impl<G: MeshGame> Mesh<G> {
    /// Runs one frame: takes in what has arrived, rolls back if need be, runs the ticks that are due with `input`,
    /// and calls the callbacks whose verdicts have come. With an input this peer plays, and with none it watches.
    ///
    /// `now` is the time on any steady clock of yours.
    pub fn update(&mut self, now: Duration, input: Option<G::Input>, view: &mut G::View<'_>) {
        let now = self.peer.steady_time(now);
        self.presenter.events.set_time(now);
        let me = self.player();
        let present = self.tick();
        let fraction = self.fraction();
        let was_catching_up = self.phase() == PeerPhase::CatchingUp;
        let elapsed = now.saturating_sub(self.peer.last_frame().unwrap_or(now));
        if !elapsed.is_zero() {
            self.presenter.foreground.begin_frame();
        }
        let input = self.gather(input);

        let mut is_used = false;
        let intent = |stamp| {
            is_used = true;
            self.open.close(&self.rules, stamp, input.clone())
        };
        let mut showing = Showing::new(&mut self.presenter, &self.rules, me, present);
        self.peer.run_frame(now, intent, &mut |event| {
            self.archive.follow(&self.rules, me, &event);
            showing.follow(event);
        });
        let Showing { has_advanced, has_rolled_back, was_replaced, .. } = showing;
        if let Some(input) = input.filter(|_| !is_used && self.phase() == PeerPhase::Playing) {
            self.presenter.gathered.put_back(&self.rules, input.value);
        }

        self.report_failed_recording();
        if has_rolled_back && !was_catching_up {
            self.smooth_over(present, fraction);
        }
        self.presenter.foreground.fade(elapsed, self.smoothing);
        let has_jumped = self.tick().since(present) > 2 * self.rules.rate().ticks(elapsed) + 2;
        if was_catching_up || has_jumped {
            self.smooth_over(self.tick(), self.fraction());
        }

        if was_replaced {
            self.open.commands.clear();
            self.lost_releases.extend(self.open.unsettled.drain(..).filter_map(|command| command.letting_go));
        }
        if has_advanced || was_replaced {
            self.open.world = None;
            for command in self.open.commands.clone() {
                let _settled_when_its_tick_is_final = self.run_open(&command);
            }
        }
        self.conclude();
        self.present();
        self.presenter.end_frame(&self.rules, view);
    }

    /// This frame's input, folded into those of the frames since the last tick.
    fn gather(&mut self, input: Option<G::Input>) -> Option<Sampled<G::Input>> {
        let is_playing = input.is_some();
        if let Some(input) = input {
            self.presenter.gathered.add(&self.rules, input);
        }
        let gathered = self.presenter.gathered.take().filter(|_| is_playing)?;
        Some(self.presenter.sample(&gathered, &self.open.last_input))
    }

    /// Rejects what the final ticks lack.
    fn conclude(&mut self) {
        let newest = self.peer.confirmed_tick();
        while let Some(command) = self.open.unsettled.pop_front_if(|it| it.stamp.is_some_and(|stamp| stamp <= newest)) {
            self.presenter.settle(command.key, Some(Refusal::Expired));
            let is_lost = self.presenter.ledger.standing(command.key) == KeyStatus::Rejected(&Refusal::Expired);
            self.lost_releases.extend(command.letting_go.filter(|_| is_lost));
        }
        // If no one took a release, the button would stay held for ever.
        for (again, first) in std::mem::take(&mut self.lost_releases) {
            let mut activations = self.world().into_iter().flat_map(World::iter).flat_map(|actor| &actor.activations);
            let is_held = activations.any(|activation| activation.first_key.current() == first);
            drop(activations);
            if self.phase() == PeerPhase::CatchingUp || (is_held && self.issue(again.clone()) == Err(Refusal::TooMany))
            {
                self.lost_releases.push((again, first));
            }
        }
        if let Some(state) = self.peer.confirmed_state() {
            self.presenter.conclude(state.world(), state.world().tick, Machine::Peer);
        }
    }

    /// Tells the game what has changed.
    pub(super) fn present(&mut self) {
        while let Some(event) = self.peer.poll_event() {
            self.presenter.events.push(match event {
                PeerEvent::Message(message) => Event::Message(message),
                other => Event::Peer(other),
            });
        }
        self.arrange();
        let is_live = matches!(self.phase(), PeerPhase::Playing | PeerPhase::Watching);
        let Some(world) = self.open.shown().or(self.peer.state().map(MeshState::world)).filter(|_| is_live) else {
            return;
        };
        if self.issued.is_none() {
            // An earlier run of the program with this id cannot have issued so many.
            self.issued = Some(world.tick.get() * COMMANDS_PER_TICK as u64);
            self.presenter.events.push(Event::Joined(self.peer.player()));
        }
        let sights = world.iter().filter(|actor| !actor.notes.gone).map(|predicted| Sight { predicted, delayed: None });
        self.presenter.tell_changes(sights, |_| false);
    }

    fn run_on(&self, world: &mut World<G::Body>, work: &mut Work<G>, command: &Issued) -> Result<(), Refusal> {
        let me = self.player();
        let parent_stands = self.presenter.admits(command);
        let context = CommandContext { player: me, origin: origin_of(me), grace: 0, parent_stands };
        let host = PressHost { me, input: &self.open.last_input.value };
        let command = Issued { stamp: world.tick + 1, ..command.clone() };
        Cx::new(&self.rules, world, work, &host).run_command(&command, context).result()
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
    fn run_open(&mut self, command: &Issued) -> Result<(), Refusal> {
        let world = self.open.world.take().or_else(|| self.open_world().map(Cow::into_owned));
        let mut world = world.ok_or(Refusal::NotPredicting)?;
        self.open.is_ahead = world.tick > self.tick();
        let me = self.player();
        let mut work = lock(&self.peer.simulation().work);
        let result = self.run_on(&mut world, &mut work, command);
        let mut records = take_records(&mut work, me);
        // A delayed cue plays when its tick is shown.
        records.retain(|record| !(self.open.is_ahead && matches!(record, Record::Cue { .. })));
        let faults = std::mem::take(&mut work.output.faults);
        Showing::new(&mut self.presenter, &self.rules, me, world.tick).show(records, &world, world.tick + 1);
        if result.is_err() {
            // Those of a command that runs are reported when its tick is final.
            self.presenter.report_faults(faults);
        }
        self.open.world = Some(world);
        result
    }

    /// The command with its defaults filled in, and its parent even if that is settled.
    fn prepare(&self, command: Command) -> Result<(Issued, Option<KeyId>), Refusal> {
        let playing = self.open_world().zip(self.issued).filter(|_| self.phase() == PeerPhase::Playing);
        let (world, issued) = playing.ok_or(Refusal::NotPredicting)?;
        let (issued, parent) = self.presenter.prepare(&world, self.player(), issued + 1, Lag::default(), command)?;
        if !self.open.has_room_for(&issued) {
            return Err(Refusal::TooMany);
        }
        Ok((issued, parent))
    }

    /// Runs any command at once, and sends it with the next tick.
    ///
    /// # Errors
    /// Why it was refused. Nothing has then happened, and nothing is sent.
    pub fn issue(&mut self, command: Command) -> Result<PredictionKey, Refusal> {
        let (issued, parent) = self.prepare(command.clone())?;
        self.run_open(&issued)?;
        let key = issued.key(origin_of(self.player()));
        let letting_go = parent.filter(|_| !issued.action.can_expire()).map(|first| (command, first));
        self.open.unsettled.push_back(UnsettledCommand { stamp: None, key: key.current(), letting_go });
        self.issued = Some(issued.number);
        self.open.commands.push(issued);
        self.present();
        Ok(key)
    }

    /// Whether [`issue`](Self::issue) would take `command` now. It has no side effect.
    ///
    /// # Errors
    /// Why it would be refused.
    pub fn check(&self, command: Command) -> Result<(), Refusal> {
        let (issued, _) = self.prepare(command)?;
        let mut world = self.open_world().ok_or(Refusal::NotPredicting)?.into_owned();
        self.run_on(&mut world, &mut lock(&self.peer.simulation().work).fork(), &issued)
    }
}
