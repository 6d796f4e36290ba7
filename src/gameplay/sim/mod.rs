//! The true tick: what a server runs once, and what every peer runs alike.
//!
//! [`Edit`]s and a [`TickInput`] go in and a [`TickOutput`] comes out. All are plain data, as is the [`State`] between
//! them, so nothing here knows of connections or clocks. The same state and input always give the same result.

mod captures;
mod compensation;
mod host;
mod input;
mod output;
mod state;
mod trail;
mod visibility;

pub(crate) use compensation::{Compensation, CompensationSettings, DisplacementLogs};
pub(crate) use host::Driver;
pub(crate) use input::{Edit, Lookback, Placement, PlayerInput, Sight, TickInput, Visibility};
pub(crate) use output::{Fact, Ruled, TickOutput};
pub(crate) use state::State;
pub(crate) use visibility::Sighting;

use self::host::{SimHost, Stage};
use crate::base::id::{ActorId, Audience, PlayerId};
use crate::base::tick::Tick;
use crate::gameplay::ability::Refusal;
use crate::gameplay::actor::Actor;
use crate::gameplay::cue::Cue;
use crate::gameplay::world::{
    COMMANDS_PER_TICK, CommandContext, Cx, Displacement, Engine, Game, Handled, Record, Rules, WindowRecord, Work,
    World,
};
use crate::prediction::PredictionKey;

/// One end of an actor's life.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Milestone {
    /// Only a server is told of this one.
    Born,
    Died,
}

/// All that one tick, or one edit between ticks, works on.
///
/// The step's own records and faults are left in `work`, for the driver to take.
pub(crate) struct Sim<'a, G: Game> {
    pub(crate) rules: &'a Rules<G>,
    pub(crate) state: &'a mut State<G::Body>,
    pub(crate) work: &'a mut Work<G>,
    pub(crate) driver: Driver<'a, G>,
    pub(crate) input: &'a TickInput<G::Input>,
    pub(crate) output: &'a mut TickOutput,
}

impl<G: Game> Sim<'_, G> {
    /// Runs the rest of a tick after its edits: each player's commands, the actors' steps and timers, and last the change
    /// to the `reloaded` rules, if there are any.
    ///
    /// `witness` is shown each actor at either end of its life, which the states between ticks do not hold.
    pub(crate) fn run_tick(
        &mut self,
        reloaded: Option<&Rules<G>>,
        mut witness: impl FnMut(Milestone, &Actor<G::Body>, &World<G::Body>),
    ) {
        let input = self.input;
        let tick = self.state.world.tick + 1;
        let _span = tracing::trace_span!("tick", %tick).entered();

        // Players take turns at going first.
        let first = tick.get() % input.players.len().max(1) as u64;
        let (later, earlier) = input.players.split_at(first as usize);
        for player in earlier.iter().chain(later) {
            self.run_commands(player);
        }

        // Not sooner: the edit that follows a spawn may be the one that hides the actor.
        self.show_births(&mut witness);
        self.run(Stage::Steps, |engine| {
            engine.finish_tick();
            engine.take_reload(reloaded);
        });
        self.show_births(&mut witness);
        for actor in self.state.world.despawned() {
            witness(Milestone::Died, actor, &self.state.world);
        }
        // A cue on an actor that is gone has been sent to its audience by now, so the actor can be dropped.
        self.state.world.sweep(self.rules.defs());
        self.rules.survey_sight(&mut self.state.world);
        if let Driver::Server(compensation) = &mut self.driver {
            compensation.provide_for(input, self.rules.rate());
            self.work.output.faults.extend(compensation.capture(self.rules, &self.state.world).err());
        }
    }

    fn show_births(&mut self, witness: &mut impl FnMut(Milestone, &Actor<G::Body>, &World<G::Body>)) {
        let world = &self.state.world;
        for actor in self.work.output.spawned.drain(..).filter_map(|id| world.get(id)) {
            witness(Milestone::Born, actor, world);
        }
    }

    /// Brings actors that were saved under other rules in line with these.
    pub(crate) fn refit(&mut self) {
        self.run(Stage::Edit, |engine| engine.refit());
    }

    /// Makes an edit at the very start of the next tick. It is made at once, so that a server's game can read it back.
    pub(crate) fn apply(&mut self, edit: Edit<G::Body>) {
        match edit {
            Edit::Join(player) => self.state.join(player),
            Edit::Leave(player) => self.state.leave(player),
            Edit::Spawn { id, key, seed, spawn } => {
                self.run(Stage::Edit, |engine| engine.spawn_root(id, key, seed, *spawn))
            }
            Edit::Despawn { actor, key } => self.run_if_there(actor, key, |engine| engine.despawn(actor)),
            Edit::Abandon { actor, key } => {
                let driver_hook = self.driver.on_abandon();
                self.run_if_there(actor, key, |engine| {
                    engine.abandon();
                    driver_hook(&mut engine.cx());
                });
            }
        }
    }

    /// Runs the game's own code for `actor`, as an edit. Code is not data, so this is the one way in that an
    /// [`Edit`] cannot hold.
    pub(crate) fn run_code<T>(
        &mut self,
        actor: ActorId,
        key: PredictionKey,
        code: impl FnOnce(&mut Cx<G>) -> Result<T, Refusal>,
    ) -> Result<T, Refusal> {
        self.run(Stage::Edit, |engine| engine.edit(actor, key, |engine| code(&mut engine.cx())))
    }

    fn run_if_there(&mut self, actor: ActorId, key: PredictionKey, code: impl FnOnce(&mut Engine<G>)) {
        let edit = |engine: &mut Engine<G>| {
            code(engine);
            Ok(())
        };
        let _gone_already = self.run(Stage::Edit, |engine| engine.edit(actor, key, edit));
    }

    /// Runs a player's commands in order. One that is held keeps back all that follow it.
    fn run_commands(&mut self, sender: &PlayerInput<G::Input>) {
        let player = sender.player;
        let tick = self.state.world.tick + 1;
        for command in sender.commands.iter().take(COMMANDS_PER_TICK) {
            let parent_stands = self.state.admits(player, command.awaits);
            let context = CommandContext { player, origin: sender.origin, grace: self.input.grace, parent_stands };
            let handled = self.run(Stage::Command(player, command), |engine| engine.run_command(command, context));
            if let Handled::Held(_) = handled {
                return;
            }
            let ticks_late = tick.since(command.stamp);
            self.output.facts.push(Fact::Handled { player, number: command.number, ticks_late });
        }
    }

    /// Runs one piece of the tick. What it did is noted straight away, since the next piece may depend on a key
    /// that it confirmed, or may hide the target of its cue.
    fn run<T>(&mut self, stage: Stage<'_>, piece: impl FnOnce(&mut Engine<G>) -> T) -> T {
        let tick = self.state.world.tick + 1;
        let noted = self.work.output.records.len();
        let host = SimHost { rules: self.rules, driver: &self.driver, input: self.input, stage, tick };
        // A playback changes the world between pieces, and a piece does so itself.
        self.state.world.forget_sight();
        let value = piece(&mut Engine::new(self.rules, &mut self.state.world, self.work, &host));
        self.state.world.forget_sight();

        let records = std::mem::take(&mut self.work.output.records);
        for record in &records[noted..] {
            match *record {
                Record::Window(window) => self.note_verdict(window, tick),
                Record::Cue { ref cue, root, .. } => self.note_cue(cue, root),
                Record::Touched { actor, player } => self.output.facts.push(Fact::Touched { actor, player }),
                Record::Pushed { actor, player } => self.output.facts.push(Fact::Pushed { actor, player }),
                Record::Displaced { actor, player, ref displacement } => {
                    self.note_displacement(stage, tick, actor, player, displacement.undrawn());
                }
                Record::Callback { .. } | Record::Changed { .. } | Record::Stepped { .. } => {}
            }
        }
        self.work.output.records = records;
        value
    }

    fn note_displacement(
        &mut self,
        stage: Stage<'_>,
        tick: Tick,
        actor: ActorId,
        player: PlayerId,
        displacement: Displacement<()>,
    ) {
        self.output.facts.push(Fact::Displaced { actor, player });
        // No client has predicted what an edit sets off.
        if matches!(stage, Stage::Edit) {
            return;
        }
        let host = SimHost { rules: self.rules, driver: &self.driver, input: self.input, stage, tick };
        let drawn = host.claim(player).map(|(_, claim)| claim.moment());
        if let (Some(drawn), Driver::Server(compensation)) = (drawn, &mut self.driver) {
            compensation.displacements.entry(player).or_default().add(actor, tick, drawn, None, displacement);
        }
    }

    fn note_verdict(&mut self, window: WindowRecord, tick: Tick) {
        let WindowRecord { key, parent, player: Some(player), ability, refusal, disclosure, .. } = window else {
            return;
        };
        if refusal.is_none() {
            self.state.confirm(player, key.current(), tick);
        }
        self.output.facts.push(Fact::Verdict(Ruled { player, key, parent, ability, refusal, disclosure }));
    }

    fn note_cue(&mut self, cue: &Cue, root: ActorId) {
        let _span = tracing::trace_span!("witness").entered();
        let mut hearers = Vec::new();
        let world = &self.state.world;
        let audience = self.rules.defs().cues.get(cue.id.index()).copied().unwrap_or(Audience::Server);
        // A peer knows everything, and picks its own player's cues itself.
        if let (Driver::Server(_), Some(target)) = (&self.driver, world.get(cue.target)) {
            let sighting = Sighting::of(self.rules, world, target);
            for input in &self.input.players {
                let is_in_audience =
                    audience == Audience::Everyone || audience.includes(input.audience(self.rules, world, target));
                if is_in_audience && sighting.is_seen_by(input) {
                    hearers.push(input.player);
                }
            }
        }
        self.output.facts.push(Fact::Cue { cue: cue.clone(), root, hearers });
    }
}
