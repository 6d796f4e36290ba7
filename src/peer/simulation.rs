//! The trait that a simulation implements, and what its step may ask.

use std::fmt;

use serde::Serialize;

use super::roster::Roster;
use crate::base::codec::Data;
use crate::base::id::PlayerId;
use crate::base::query::Query;
use crate::base::rng::Rng;
use crate::base::tick::{Tick, TickRate};

/// A deterministic game. The value is immutable and the same on every machine: settings and level geometry.
pub trait Simulation: Send + Sync + 'static {
    /// What a player means to do. It is sent only when it changes, and may take up to 1,024 bytes.
    type Intent: Data + Default + Send + Sync;

    /// All that changes. It is cloned on each tick, and may take up to 3 MiB encoded.
    type State: Data + Clone + Send + Sync;

    /// Moves `state` on by one tick. It must depend on nothing but `self`, `state` and `cx`.
    fn step(&self, state: &mut Self::State, cx: &mut Context<'_, Self::Intent>);

    /// Whether a state that another peer sent is one that [`step`](Self::step) can run on. By default all
    /// are. A peer that sends any other is dropped.
    fn is_sound(&self, state: &Self::State) -> bool {
        let _ = state;
        true
    }
}

/// What one step may know beside its state. `I` is the simulation's intent.
pub struct Context<'a, I> {
    pub(super) tick: Tick,
    pub(super) rate: TickRate,
    pub(super) rng: Rng,
    pub(super) roster: &'a Roster<I>,
    pub(super) idle: &'a I,
    pub(super) queries: &'a mut Vec<(PlayerId, Query<I>)>,
}

impl<'a, I: Data> Context<'a, I> {
    /// The tick that this step produces.
    pub fn tick(&self) -> Tick {
        self.tick
    }

    /// The tick rate.
    pub fn rate(&self) -> TickRate {
        self.rate
    }

    /// This tick's rolls, which are the same on every peer.
    pub fn rng(&mut self) -> &mut Rng {
        &mut self.rng
    }

    /// Those who are playing on this tick, in order of id.
    pub fn players(&self) -> impl ExactSizeIterator<Item = PlayerId> + Clone + use<'a, I> {
        self.roster.members.iter().map(|member| member.id)
    }

    /// Those who are playing on this tick and were not on the last.
    pub fn joined(&self) -> impl Iterator<Item = PlayerId> + use<'a, I> {
        self.roster.joined(self.tick)
    }

    /// Those who were playing on the last tick and are not on this one.
    pub fn left(&self) -> impl Iterator<Item = PlayerId> + use<'a, I> {
        self.roster.left.iter().copied()
    }

    /// Asks one thing of a player's intent. A late intent causes a rollback only if it changes the answer.
    ///
    /// `ask` captures nothing: pass what it needs as `context`, which must not change afterwards. Someone who
    /// is not playing has the default intent.
    #[track_caller]
    pub fn query<C, A>(&mut self, who: PlayerId, context: C, ask: fn(&I, &C) -> A) -> A
    where
        C: fmt::Debug + Send + Sync + 'static,
        A: Serialize + 'static,
    {
        let answer = ask(self.peek(who), &context);
        self.log(who, Query::new(context, ask, &answer));
        answer
    }

    /// A player's whole intent. Any late change to it then causes a rollback, so prefer [`query`](Self::query).
    pub fn intent(&mut self, who: PlayerId) -> &'a I {
        let intent = self.peek(who);
        self.log(who, Query::whole(intent));
        intent
    }

    /// Reads an intent with no record. The caller must [`log`](Self::log) what it learns.
    pub(crate) fn peek(&self, who: PlayerId) -> &'a I {
        self.roster.get(who).map_or(self.idle, |member| &member.intent.value)
    }

    pub(crate) fn log(&mut self, who: PlayerId, query: Query<I>) {
        self.queries.push((who, query));
    }
}

impl<I> fmt::Debug for Context<'_, I> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Context").field("tick", &self.tick).finish_non_exhaustive()
    }
}
