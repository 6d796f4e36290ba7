//! The ability world as a simulation that peers share.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use serde::{Deserialize, Serialize};

use super::MeshGame;
use crate::ability::{Issued, Refusal};
use crate::actor::Actor;
use crate::codec::mix;
use crate::cue::CueInstance;
use crate::id::{ActorId, PlayerId};
use crate::peer::{Context, Simulation};
use crate::prediction::{KeyId, Origin, PredictionKey};
use crate::tick::Tick;
use crate::world::{
    COMMANDS_PER_TICK, Cx, Fault, Game, Hearing, Host, Machine, Queries, Record, Rules, Spawn, Work, World,
};

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Intent<I> {
    pub(super) input: I,
    /// They run only on their own tick, so they can stay here until something else changes.
    pub(super) presses: Option<Presses<I>>,
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Presses<I> {
    pub(super) stamp: Tick,
    /// The input that the player had when they pressed.
    pub(super) input: I,
    pub(super) commands: Vec<Issued>,
}

/// What a step did outside the state, as far as this peer's player is concerned.
pub(super) struct Doings<G: Game> {
    /// Taken when the tick is shown.
    pub(super) records: Mutex<Vec<Record<G>>>,
    pub(super) verdicts: Vec<(KeyId, Option<Refusal>)>,
    pub(super) cues: Vec<CueInstance>,
    pub(super) faults: Vec<Fault>,
}

#[derive(Serialize, Deserialize)]
#[serde(bound = "")]
pub(super) struct Shared<G: Game> {
    pub(super) world: World<G::Body>,
    /// The players' keys that ran lately, which a command may name as its parent.
    stood: VecDeque<(Tick, KeyId)>,
    #[serde(skip)]
    pub(super) doings: Option<Arc<Doings<G>>>,
}

impl<G: Game> Shared<G> {
    pub(super) fn new() -> Self {
        Self { world: World::new(Tick::ZERO), stood: VecDeque::new(), doings: None }
    }
}

impl<G: Game> Clone for Shared<G> {
    fn clone(&self) -> Self {
        Self { world: self.world.clone(), stood: self.stood.clone(), doings: None }
    }

    fn clone_from(&mut self, source: &Self) {
        self.world.clone_from(&source.world);
        self.stood.clone_from(&source.stood);
        self.doings = None;
    }
}

pub(super) struct PeerHost<'a, G: Game> {
    pub(super) me: PlayerId,
    pub(super) inputs: &'a [(PlayerId, &'a G::Input)],
    pub(super) queries: Option<&'a Queries<G::Input>>,
}

impl<G: Game> Host<G> for PeerHost<'_, G> {
    fn machine(&self) -> Machine {
        Machine::Peer
    }

    fn input(&self, actor: &Actor<G::Body>) -> Option<&G::Input> {
        self.inputs.iter().find(|input| Some(input.0) == actor.roles.controller).map(|input| input.1)
    }

    fn queries(&self) -> Option<&Queries<G::Input>> {
        self.queries
    }

    fn takes_callbacks(&self, sponsor: Option<PlayerId>, _: Option<KeyId>, _: u64) -> bool {
        sponsor == Some(self.me)
    }
}

pub(super) fn hearing(player: PlayerId, parent_stands: bool) -> Hearing {
    Hearing { player, origin: Origin(player.0), grace: 0, parent_stands }
}

pub(super) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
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
    fn run_arrivals(&self, world: &mut World<G::Body>, work: &mut Work<G>, cx: &mut Context<'_, Intent<G::Input>>) {
        let (game, tick) = (self.rules.game(), cx.tick());
        let owners = world.iter().filter(|actor| cx.left().any(|player| actor.roles.owner == Some(player)));
        let orphans: Vec<_> = owners.map(|actor| actor.id).collect();
        let host = PeerHost { me: self.me, inputs: &[], queries: None };
        let mut world = Cx::new(&self.rules, world, work, &host);
        let name = |kind: u64, subject: u64| mix([kind, subject, tick.get()]);
        for id in orphans {
            let _gone_with_an_earlier_one = world.edit(id, PredictionKey::derived(None, name(0, id.0)), |cx| {
                cx.abandon();
                game.player_left(cx);
                Ok(())
            });
        }
        let scenery = if tick == Tick::new(1) { game.scenery() } else { Vec::new() };
        let scenery = scenery.into_iter().zip(1..).map(|(spawn, number)| (ActorId(number), spawn));
        // An id from the player and the tick stays the same whoever else turns out to have joined first.
        let avatar = |player: PlayerId| -> (_, Spawn<_>) {
            (ActorId::derived(name(1, player.0)), game.avatar(player).controlled_by(player))
        };
        for (id, spawn) in scenery.chain(cx.joined().map(avatar)) {
            world.found(id, PredictionKey::derived(None, name(2, id.0)), cx.rng().bits(), spawn);
        }
    }
}

impl<G: MeshGame> Simulation for Abilities<G> {
    type Intent = Intent<G::Input>;
    type State = Shared<G>;

    fn step(&self, Shared { world, stood, doings }: &mut Shared<G>, cx: &mut Context<'_, Self::Intent>) {
        let (work, tick, players) = (&mut *lock(&self.work), cx.tick(), cx.players());
        let mut noted = 0;
        let mut note_keys = |work: &Work<G>, stood: &mut VecDeque<_>| {
            for record in &work.records[std::mem::replace(&mut noted, work.records.len())..] {
                if let Record::Window(window) = record
                    && window.player.is_some()
                    && window.refusal.is_none()
                {
                    stood.push_back((tick, window.key.current()));
                }
            }
        };
        while stood.pop_front_if(|key| key.0 + self.memory < tick).is_some() {}
        self.run_arrivals(world, work, cx);

        // Players take turns at going first.
        let first = (tick.get() % players.len().max(1) as u64) as usize;
        for player in players.clone().cycle().skip(first).take(players.len()) {
            let presses = cx.query(player, tick, |intent, tick| intent.presses.clone().filter(|it| it.stamp == *tick));
            let Some(Presses { input, commands, .. }) = presses else { continue };
            let host = PeerHost { me: self.me, inputs: &[(player, &input)], queries: None };
            for command in commands.iter().take(COMMANDS_PER_TICK) {
                let stands = command.awaits.is_none_or(|parent| stood.iter().any(|key| key.1 == parent));
                Cx::new(&self.rules, world, work, &host).run_command(command, hearing(player, stands));
                note_keys(work, stood);
            }
        }

        let inputs: Vec<_> = players.map(|player| (player, &cx.peek(player).input)).collect();
        let queries = Queries::default();
        Cx::new(&self.rules, world, work, &PeerHost { me: self.me, inputs: &inputs, queries: Some(&queries) })
            .finish_tick();
        world.sweep(self.rules.defs());
        note_keys(work, stood);
        for (player, query) in queries.into_inner() {
            cx.log(player, query.of_part(|intent: &Self::Intent| &intent.input));
        }
        *doings = (!work.records.is_empty() || !work.faults.is_empty()).then(|| Arc::new(Doings::take(work, self.me)));
    }

    fn is_sound(&self, state: &Shared<G>) -> bool {
        state.world.is_sound(self.rules.defs())
    }
}

impl<G: Game> Doings<G> {
    pub(super) fn take(work: &mut Work<G>, me: PlayerId) -> Self {
        let (mut verdicts, mut cues) = (Vec::new(), Vec::new());
        let records = work.records.drain(..).filter(|record| match record {
            Record::Window(window) if window.player == Some(me) => {
                verdicts.push((window.key.current(), window.refusal));
                true
            }
            Record::Cue { cue, .. } => {
                cues.push(cue.instance);
                true
            }
            Record::Callback { .. } | Record::Changed { .. } => true,
            Record::Window(_) | Record::Touched { .. } => false,
        });
        Self { records: Mutex::new(records.collect()), verdicts, cues, faults: std::mem::take(&mut work.faults) }
    }
}
