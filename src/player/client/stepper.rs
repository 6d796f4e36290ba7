//! Running the world's step on a prediction.

use std::collections::VecDeque;

use smallvec::SmallVec;

use super::host::{ClientHost, ViewTime};
use super::setting::{Reads, Setting};
use crate::base::tick::{Lag, Tick};
use crate::gameplay::ability::Issued;
use crate::gameplay::world::{COMMANDS_PER_TICK, Engine, Game, Handled, Record, Work, World};
use crate::player::presenter::Presenter;
use crate::prediction::KeyId;

/// The actors that the player owns or foresees, and copies of those that a prediction has changed.
#[derive(Debug)]
pub(super) struct Predicted<B> {
    pub(super) world: World<B>,
    /// The number of the last command that has been handled in sequence.
    pub(super) handled: u64,
    /// Later commands that were shown at once although one before them was being held.
    pub(super) early: SmallVec<[u64; 4]>,
}

impl<B> Predicted<B> {
    pub(super) fn new() -> Self {
        Self { world: World::new(Tick::ZERO), handled: 0, early: SmallVec::new() }
    }

    pub(super) fn mark_handled(&mut self, number: u64) {
        self.early.push(number);
        while let Some(at) = self.early.iter().position(|early| *early == self.handled + 1) {
            self.handled = self.early.remove(at);
        }
    }
}

impl<B: Clone> Clone for Predicted<B> {
    fn clone(&self) -> Self {
        Self { world: self.world.clone(), handled: self.handled, early: self.early.clone() }
    }

    fn clone_from(&mut self, source: &Self) {
        self.world.clone_from(&source.world);
        self.handled = source.handled;
        self.early.clone_from(&source.early);
    }
}

pub(super) struct Stepper<'a, G: Game> {
    pub(super) setting: &'a Setting<'a, G>,
    pub(super) presenter: &'a mut Presenter<G>,
    pub(super) work: &'a mut Work<G>,
    pub(super) reads: &'a mut Reads,
    /// The tick that is open for the player, from which a cue's age is counted.
    pub(super) present: Tick,
}

impl<G: Game> Stepper<'_, G> {
    fn run<T>(
        &mut self,
        world: &mut World<G::Body>,
        input: &G::Input,
        claim: ViewTime,
        command: Option<KeyId>,
        step: impl FnOnce(&mut Engine<G>) -> T,
    ) -> T {
        let Self { setting, present, .. } = &*self;
        let tick = world.tick + 1;
        let setting = *setting;
        let present = self.presenter.shown_until.min(*present);
        let host = ClientHost::new(setting, self.presenter, self.reads, input, tick, claim);
        let value = step(&mut Engine::new(setting.eras.at(world.tick), world, self.work, &host));
        let departed = host.into_departed();
        for record in self.work.output.records.extract_if(.., |record| matches!(record, Record::Displaced { .. })) {
            if let Record::Displaced { actor, displacement, .. } = record {
                self.presenter.scene.displacements.add(actor, tick, claim.moment(), command, displacement);
            }
        }
        self.presenter.absorb(&mut self.work.output.records, tick, setting.player(), |cue| {
            let audience = |id| Some(world.get(id).or_else(|| setting.confirmed.get(id))?.audience(setting.player()));
            setting.rules.hear(cue, present, audience)
        });
        // What was lent from the scene is no part of the prediction.
        for id in departed {
            world.remove(id);
        }
        value
    }

    /// Runs one command on the open tick. Commands see the input of the tick before, since at the moment
    /// of a press this tick's has not been sampled yet.
    pub(super) fn command(
        &mut self,
        state: &mut Predicted<G::Body>,
        command: &Issued,
        earlier_input: &G::Input,
    ) -> Handled {
        let context = self.setting.context(self.presenter, command);
        let claim = ViewTime::of_command(command);
        let key = command.key(self.setting.welcome.origin).current();
        self.run(&mut state.world, earlier_input, claim, Some(key), |engine| engine.run_command(command, context))
    }

    /// Runs the commands that are due, as the server will. With `at_once`, those behind a held one are
    /// tried too, so that a press never waits to be shown.
    pub(super) fn commands(
        &mut self,
        state: &mut Predicted<G::Body>,
        commands: &VecDeque<Issued>,
        earlier_input: &G::Input,
        at_once: bool,
    ) {
        let tick = state.world.tick + 1;
        let mut blocked = false;
        let first = commands.partition_point(|command| command.number <= state.handled);
        for command in commands.range(first..).take_while(|command| command.stamp <= tick).take(COMMANDS_PER_TICK) {
            if command.number <= state.handled || state.early.contains(&command.number) {
                continue;
            }
            match self.command(state, command, earlier_input) {
                Handled::Held(_) if !at_once => return,
                Handled::Held(_) => blocked = true,
                Handled::Refused(_) if blocked => {}
                Handled::Ran | Handled::Refused(_) => state.mark_handled(command.number),
            }
        }
    }

    pub(super) fn finish_tick(&mut self, state: &mut Predicted<G::Body>, input: &G::Input, lag: Lag) {
        let claim = ViewTime { lag, stamp: state.world.tick + 1 };
        let eras = self.setting.eras;
        self.run(&mut state.world, input, claim, None, |engine| {
            engine.finish_tick();
            engine.take_reload(eras.arriving(engine.tick()));
        });
        for actor in state.world.despawned() {
            self.presenter.scene.foreground.note_death(state.world.tick, actor.clone());
        }
        state.world.sweep(self.setting.rules.defs());
    }
}
