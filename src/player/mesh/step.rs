//! The true tick as a simulation that peers share: their intents become its input.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use serde::{Deserialize, Serialize};

use super::game::MeshGame;
use crate::base::codec::mix;
use crate::base::id::{ActorId, PlayerId};
use crate::base::tick::Tick;
use crate::gameplay::ability::Issued;
use crate::gameplay::actor::Actor;
use crate::gameplay::sim::{Driver, Edit, PlayerInput, Sim, State, TickInput, TickOutput};
use crate::gameplay::world::{Cx, Fault, Game, Queries, Record, Rules, Work, World};
use crate::peer::{Context, Simulation};
use crate::prediction::{Origin, PredictionKey};
use crate::stored::recording::Opening;

#[derive(Default, Serialize, Deserialize)]
pub(super) struct MeshIntent<I> {
    pub(super) input: I,
    /// If repeating the input changes it, the one tick on which it counts as it is.
    pub(super) fresh_on: Option<Tick>,
    /// They run only on their own tick, so they can stay here until something else changes.
    pub(super) presses: Option<Presses<I>>,
}

impl<I: Clone> MeshIntent<I> {
    fn input_on<G: Game<Input = I>>(&self, rules: &Rules<G>, tick: Tick) -> I {
        if self.fresh_on.is_some_and(|fresh| fresh != tick) { rules.repeated(&self.input) } else { self.input.clone() }
    }
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Presses<I> {
    pub(super) stamp: Tick,
    /// The input that the player had when they pressed.
    pub(super) input: I,
    pub(super) commands: Vec<Issued>,
}

type Given<G> = (Opening<<G as Game>::Body>, TickInput<<G as Game>::Input>);

/// What a tick did outside the state.
pub(super) struct TickResult<G: Game> {
    /// For this peer's player. They are taken when the tick is shown.
    pub(super) records: Mutex<Option<Vec<Record<G>>>>,
    pub(super) despawned: Vec<Actor<G::Body>>,
    /// What a recording needs of it.
    pub(super) given: Option<Given<G>>,
    /// These two count when the tick is final.
    pub(super) output: TickOutput,
    pub(super) faults: Vec<Fault>,
}

#[derive(Serialize, Deserialize)]
#[serde(bound = "")]
pub(super) struct MeshState<G: Game> {
    sim: State<G::Body>,
    /// It belongs to the tick that made this state, so a copy starts without it.
    #[serde(skip)]
    pub(super) result: Option<Arc<TickResult<G>>>,
}

impl<G: Game> MeshState<G> {
    pub(super) fn new() -> Self {
        Self { sim: State::new(Tick::ZERO), result: None }
    }

    pub(super) fn into_world(self) -> World<G::Body> {
        self.sim.world
    }

    pub(super) fn world(&self) -> &World<G::Body> {
        &self.sim.world
    }
}

impl<G: Game> Clone for MeshState<G> {
    fn clone(&self) -> Self {
        Self { sim: self.sim.clone(), result: None }
    }

    fn clone_from(&mut self, source: &Self) {
        self.sim.clone_from(&source.sim);
        self.result = None;
    }
}

pub(super) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// A player's id is all that peers agree on without a message, so it is also the origin of their keys.
pub(super) fn origin_of(player: PlayerId) -> Origin {
    Origin(player.0)
}

/// Takes the records that `me` is to be shown.
pub(super) fn take_records<G: Game>(work: &mut Work<G>, me: PlayerId) -> Vec<Record<G>> {
    let is_shown = |record: &Record<G>| match record {
        Record::Window(window) => window.player == Some(me),
        Record::Cue { .. } | Record::Callback { .. } | Record::Changed { .. } | Record::Stepped { .. } => true,
        Record::Touched { .. } | Record::Pushed { .. } | Record::Displaced { .. } => false,
    };
    work.output.records.drain(..).filter(is_shown).collect()
}

/// What an id is derived for when there is no server to number it.
#[derive(Clone, Copy)]
enum Purpose {
    AbandonKey,
    Avatar,
    SpawnKey,
}

pub(super) struct Abilities<G: Game> {
    pub(super) rules: Rules<G>,
    /// Only for choosing what to present. The state does not depend on it.
    pub(super) me: PlayerId,
    /// How many ticks a key is remembered as a parent. One that is older is final, and is not named.
    pub(super) memory: u64,
    pub(super) work: Mutex<Work<G>>,
}

impl<G: MeshGame> Abilities<G> {
    /// What a server's own code would do for those who come and go on this tick.
    fn edits(&self, world: &World<G::Body>, cx: &mut Context<'_, MeshIntent<G::Input>>) -> Vec<Edit<G::Body>> {
        let hooks = self.rules.hooks();
        let tick = cx.tick();
        // An id from its subject and the tick stays the same whoever else turns out to have joined first.
        let name = |purpose: Purpose, subject: u64| mix([purpose as u64, subject, tick.get()]);
        let key = |purpose: Purpose, actor: ActorId| PredictionKey::derived(None, name(purpose, actor.0));

        let mut edits: Vec<_> = cx.left().map(Edit::Leave).chain(cx.joined().map(Edit::Join)).collect();
        for actor in world.iter().filter(|actor| cx.left().any(|player| actor.is_owned_by(player))) {
            edits.push(Edit::Abandon { actor: actor.id, key: key(Purpose::AbandonKey, actor.id) });
        }

        let scenery = (tick == Tick::new(1)).then(|| hooks.ask("`MeshGame::scenery`", None, G::scenery));
        let scenery = (1..).map(ActorId).zip(scenery.flatten().unwrap_or_default());
        let avatars = cx.joined().filter_map(|player| {
            let id = ActorId::derived(name(Purpose::Avatar, player.0));
            let avatar = hooks.ask("`MeshGame::avatar`", Some(id), |game| game.avatar(player))?;
            Some((id, avatar.controlled_by(player)))
        });
        for (id, spawn) in scenery.chain(avatars) {
            let seed = cx.rng().bits();
            edits.push(Edit::Spawn { id, key: key(Purpose::SpawnKey, id), seed, spawn: Box::new(spawn) });
        }
        edits
    }

    fn input_of(&self, player: PlayerId, cx: &mut Context<'_, MeshIntent<G::Input>>) -> PlayerInput<G::Input> {
        let mut given = PlayerInput::idle(player, origin_of(player));
        // The steps log what they learn of this, so it is read with no record.
        given.input = cx.peek(player).input_on(&self.rules, cx.tick());
        let presses = cx.query(player, cx.tick(), |intent, tick| intent.presses.clone().filter(|it| it.stamp == *tick));
        if let Some(Presses { input, commands, .. }) = presses {
            given.earlier_input = input;
            given.commands = commands;
        }
        given
    }
}

impl<G: MeshGame> Simulation for Abilities<G> {
    type Intent = MeshIntent<G::Input>;
    type State = MeshState<G>;

    fn step(&self, state: &mut MeshState<G>, cx: &mut Context<'_, Self::Intent>) {
        // A peer's command runs on its own tick or not at all, so there is no grace.
        let mut input = TickInput::new(0);
        let edits = self.edits(state.world(), cx);
        input.players = cx.players().map(|player| self.input_of(player, cx)).collect();
        state.sim.forget_keys_before(cx.tick() - self.memory);

        let work = &mut *lock(&self.work);
        let queries = Queries::default();
        let mut output = TickOutput::default();
        let driver =
            Driver::Peer { me: self.me, queries: &queries, on_abandon: |cx: &mut Cx<G>| cx.game().player_left(cx) };
        let mut despawned = Vec::new();
        let mut sim =
            Sim { rules: &self.rules, state: &mut state.sim, work, driver, input: &input, output: &mut output };
        let mut opening = sim.work.tracking.keeps_input.then(|| Opening::begin(sim.work));
        for edit in edits {
            sim.apply(edit);
        }
        if let Some(opening) = &mut opening {
            opening.note_cues(&sim.output.facts);
            opening.end(sim.work, sim.state, &input);
        }
        sim.run_tick(None, |_, actor, _| despawned.push(actor.clone()));
        for (player, query) in queries.into_inner() {
            let rules = self.rules.clone();
            let tick = cx.tick();
            cx.log(player, query.of_part(move |intent: &Self::Intent| intent.input_on(&rules, tick)));
        }
        let records = take_records(work, self.me);
        let faults = std::mem::take(&mut work.output.faults);
        let did_anything =
            !records.is_empty() || !despawned.is_empty() || !faults.is_empty() || !output.facts.is_empty();
        let given = opening.map(|opening| (opening, input));
        state.result = (did_anything || given.is_some())
            .then(|| Arc::new(TickResult { records: Mutex::new(Some(records)), despawned, given, output, faults }));
    }

    fn is_sound(&self, state: &MeshState<G>) -> bool {
        state.sim.is_sound(self.rules.defs())
    }
}
