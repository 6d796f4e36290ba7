//! The true world, and what the server keeps in order to run it.

use std::collections::BTreeSet;

use super::ServerConfig;
use super::numbering::Numbering;
use crate::base::button::Buttons;
use crate::base::codec::mix;
use crate::base::id::{ActorId, PlayerId};
use crate::base::rng::entropy;
use crate::gameplay::ability::Refusal;
use crate::gameplay::actor::Actor;
use crate::gameplay::sim::{
    Compensation, CompensationSettings, Driver, Edit, Milestone, PlayerInput, Sim, State, TickInput, TickOutput,
};
use crate::gameplay::world::{Cx, Eras, Game, Rules, Spawn, Work, World};
use crate::prediction::PredictionKey;
use crate::rewind::Clamp;

/// Keeps the seed of an actor's rolls, which its owner is told, apart from the gap to the next id.
const DICE: u64 = 1;

pub(super) struct TrueWorld<G: Game> {
    /// Those of `eras` that hold now.
    pub(super) rules: Rules<G>,
    pub(super) eras: Eras<G>,
    pub(super) state: State<G::Body>,
    /// It is kept from tick to tick, since most of it holds until something new arrives.
    pub(super) input: TickInput<G::Input>,
    /// What has happened and has not been passed on.
    pub(super) output: TickOutput,
    pub(super) work: Work<G>,
    pub(super) compensation: Compensation,
    pub(super) numbering: Numbering,
    /// The bots whose inputs may have presses that the next tick uses up.
    pub(super) pressing: BTreeSet<ActorId>,
}

/// An actor at one end of its life, with what decides who sees it.
pub(super) struct Passing<'a, G: Game> {
    pub(super) milestone: Milestone,
    pub(super) actor: &'a Actor<G::Body>,
    pub(super) world: &'a World<G::Body>,
    pub(super) rules: &'a Rules<G>,
    pub(super) players: &'a [PlayerInput<G::Input>],
}

impl<G: Game> TrueWorld<G> {
    pub(super) fn new(rules: Rules<G>, config: &ServerConfig) -> Self {
        let rate = rules.rate();
        let settings = CompensationSettings {
            clamp: config.clamp.unwrap_or_else(|| Clamp::new(rate)).limits(),
            ticks_per_update: config.ticks_per_update,
            switching: rate.ticks(config.switching) as u16,
        };
        Self {
            eras: Eras::new(rules.clone()),
            rules,
            state: State::new(config.first_tick),
            input: TickInput::new(rate.ticks(config.grace)),
            output: TickOutput::default(),
            work: Work::new(),
            compensation: Compensation::new(settings, rate),
            numbering: Numbering::new(config.seed.unwrap_or_else(entropy)),
            pressing: BTreeSet::new(),
        }
    }

    fn sim(&mut self) -> Sim<'_, G> {
        Sim {
            rules: &self.rules,
            state: &mut self.state,
            work: &mut self.work,
            driver: Driver::Server(&mut self.compensation),
            input: &self.input,
            output: &mut self.output,
        }
    }

    fn next_key(&mut self) -> PredictionKey {
        self.numbering.next_key(self.state.world.tick)
    }

    /// `witness` is shown each actor at either end of its life.
    pub(super) fn run_tick(&mut self, mut witness: impl FnMut(Passing<'_, G>)) {
        let Self { rules, eras, state, input, output, work, compensation, .. } = self;
        let reloaded = eras.arriving(state.world.tick + 1).cloned();
        let (rules, input) = (&*rules, &*input);
        let mut sim = Sim { rules, state, work, driver: Driver::Server(compensation), input, output };
        sim.run_tick(reloaded.as_ref(), |milestone, actor, world| {
            witness(Passing { milestone, actor, world, rules, players: &input.players })
        });
        if let Some(rules) = reloaded {
            self.rules = rules;
            self.eras.forget(self.state.world.tick);
        }
    }

    /// Makes the input of the tick that has run ready for the next.
    pub(super) fn turn_over(&mut self) {
        // Until the next tick's steps, edits and commands see the input that was just used.
        for player in &mut self.input.players {
            player.earlier_input.clone_from(&player.input);
        }
        self.input.bots.retain(|id, _| self.state.world.get(*id).is_some());
        for bot in std::mem::take(&mut self.pressing) {
            self.input.bots.entry(bot).and_modify(Buttons::use_up);
        }
        self.numbering.open_next_tick();
    }

    /// Finds where each player sees from, which holds until this is next called.
    pub(super) fn find_viewpoints(&mut self) {
        let world = &self.state.world;
        self.input.players.iter_mut().for_each(|player| player.visibility.viewpoint = None);
        for actor in world.by_slot().filter(|actor| actor.roles.controller.is_some()) {
            if let Some(player) = actor.roles.owner.and_then(|owner| self.input.of_mut(owner)) {
                player.visibility.viewpoint.get_or_insert(actor.id);
            }
        }
        for visibility in self.input.players.iter_mut().map(|player| &mut player.visibility) {
            if let Some(sight) = &mut visibility.sight {
                sight.eye = visibility.viewpoint.and_then(|id| self.rules.locate(world.get(id)?));
            }
        }
    }

    pub(super) fn drive(&mut self, actor: ActorId, mut input: G::Input) {
        let before = self.input.bots.get_mut(&actor).map(Buttons::of).unwrap_or_default();
        if before.replace(&mut input).is_any_pressed() {
            self.pressing.insert(actor);
        }
        self.input.bots.insert(actor, input);
    }

    pub(super) fn refit(&mut self) {
        self.sim().refit();
    }

    pub(super) fn join(&mut self, input: PlayerInput<G::Input>) {
        self.sim().apply(Edit::Join(input.player));
        self.input.add(input);
    }

    /// Takes a player out, and stops what they had their actors doing.
    pub(super) fn leave(&mut self, player: PlayerId) {
        self.input.remove(player);
        self.sim().apply(Edit::Leave(player));
        let controlled = self.state.world.iter().filter(|actor| actor.roles.controller == Some(player));
        for actor in controlled.map(|actor| actor.id).collect::<Vec<_>>() {
            let key = self.numbering.abandoning_key(self.state.world.tick, actor);
            self.sim().apply(Edit::Abandon { actor, key });
        }
    }

    pub(super) fn spawn(&mut self, spawn: Spawn<G::Body>) -> ActorId {
        let id = self.numbering.next_actor();
        let key = self.next_key();
        let seed = mix([self.numbering.seed, id.0, DICE]);
        self.sim().apply(Edit::Spawn { id, key, seed, spawn: Box::new(spawn) });
        id
    }

    pub(super) fn despawn(&mut self, actor: ActorId) {
        let key = self.next_key();
        self.sim().apply(Edit::Despawn { actor, key });
    }

    pub(super) fn run_code<T>(
        &mut self,
        actor: ActorId,
        code: impl FnOnce(&mut Cx<G>) -> Result<T, Refusal>,
    ) -> Result<T, Refusal> {
        let key = self.next_key();
        self.sim().run_code(actor, key, code)
    }
}
