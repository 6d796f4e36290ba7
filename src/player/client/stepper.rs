//! Running the world's step on a prediction.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet, VecDeque};

use smallvec::SmallVec;

use super::drawing::Drawing;
use super::host::{ClientHost, ViewTime};
use crate::base::id::{ActorId, PlayerId};
use crate::base::tick::{Lag, Tick};
use crate::gameplay::ability::Issued;
use crate::gameplay::world::{
    COMMANDS_PER_TICK, CommandContext, Cx, Displacements, Eras, Game, Handled, Record, Rules, Work, World,
};
use crate::player::presentation::Presenter;
use crate::wire::Welcome;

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

/// Which of the server's actors the prediction has read, and the last tick on which it did.
#[derive(Debug, Default)]
pub(super) struct Reads {
    actors: Vec<(ActorId, Tick)>,
    pub(super) all: Tick,
}

impl Reads {
    pub(super) fn note(&mut self, id: ActorId, tick: Tick) {
        match self.actors.binary_search_by_key(&id, |read| read.0) {
            Ok(at) => self.actors[at].1 = tick,
            Err(at) => self.actors.insert(at, (id, tick)),
        }
    }

    /// Forgets the reads up to `tick`, which no replay will repeat.
    pub(super) fn forget(&mut self, tick: Tick) {
        self.actors.retain(|read| read.1 > tick);
        self.all = if self.all > tick { self.all } else { Tick::ZERO };
    }

    pub(super) fn includes(&self, id: ActorId) -> bool {
        self.all > Tick::ZERO || self.names(id)
    }

    /// Whether it asked for this one by its id.
    pub(super) fn names(&self, id: ActorId) -> bool {
        self.actors.binary_search_by_key(&id, |read| read.0).is_ok()
    }
}

/// What a prediction is laid over.
pub(super) struct Setting<'a, G: Game> {
    /// Those of the confirmed state. A predicted tick is run with those that `eras` has for it.
    pub(super) rules: &'a Rules<G>,
    pub(super) eras: &'a Eras<G>,
    pub(super) welcome: Welcome,
    pub(super) confirmed: &'a World<G::Body>,
    pub(super) involved: &'a BTreeSet<ActorId>,
    pub(super) guesses: &'a BTreeMap<ActorId, G::Input>,
    pub(super) drawing: &'a Drawing<G>,
}

impl<G: Game> Setting<'_, G> {
    pub(super) fn player(&self) -> PlayerId {
        self.welcome.seat.player
    }

    pub(super) fn context(&self, presenter: &Presenter<G>, command: &Issued) -> CommandContext {
        let parent_stands = presenter.admits(command);
        CommandContext {
            player: self.player(),
            origin: self.welcome.origin,
            grace: self.welcome.grace.into(),
            parent_stands,
        }
    }
}

pub(super) struct Stepper<'a, G: Game> {
    pub(super) setting: &'a Setting<'a, G>,
    pub(super) presenter: &'a mut Presenter<G>,
    pub(super) work: &'a mut Work<G>,
    pub(super) reads: &'a mut Reads,
    pub(super) displacements: &'a mut Displacements<[G::Body; 2]>,
    /// The tick that is open for the player, from which a cue's age is counted.
    pub(super) present: Tick,
}

impl<G: Game> Stepper<'_, G> {
    fn run<T>(
        &mut self,
        world: &mut World<G::Body>,
        input: &G::Input,
        claim: ViewTime,
        step: impl FnOnce(&mut Cx<G>) -> T,
    ) -> T {
        let Self { setting, present, .. } = &*self;
        let tick = world.tick + 1;
        let setting = *setting;
        let present = self.presenter.shown_until.min(*present);
        let reads = RefCell::new(&mut *self.reads);
        let host = ClientHost {
            setting,
            presenter: self.presenter,
            reads,
            displacements: self.displacements,
            input,
            tick,
            claim,
        };
        let value = step(&mut Cx::new(setting.eras.at(world.tick), world, self.work, &host));
        for record in self.work.output.records.extract_if(.., |record| matches!(record, Record::Displaced { .. })) {
            if let Record::Displaced { actor, displacement, .. } = record {
                self.displacements.add(actor, tick, claim.moment, displacement);
            }
        }
        self.presenter.absorb(&mut self.work.output.records, tick, setting.player(), |cue| {
            setting.rules.hear(cue, setting.player(), world, present)
        });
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
        self.run(&mut state.world, earlier_input, ViewTime::of_command(command.lag.before(command.stamp)), |cx| {
            cx.run_command(command, context)
        })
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
        let moment = lag.before(state.world.tick + 1);
        let claim = ViewTime { moment, earlier: moment.minus(lag.advance()) };
        let eras = self.setting.eras;
        self.run(&mut state.world, input, claim, |cx| {
            cx.finish_tick();
            cx.take_reload(eras.arriving(cx.tick()));
        });
        for actor in state.world.despawned() {
            self.presenter.foreground.note_death(state.world.tick, actor.clone());
        }
        state.world.sweep(self.setting.rules.defs());
    }
}
