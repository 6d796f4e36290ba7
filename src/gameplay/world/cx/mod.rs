//! All that a game's code can do. Each call is passed on to the engine, which does the work.

mod abilities;
mod actors;
mod effects;
mod presentation;
mod space;

use std::fmt;
use std::time::Duration;

use serde::Serialize;

use super::engine::{Engine, guard};
use crate::base::id::ActorId;
use crate::base::rng::Rng;
use crate::base::tick::{Tick, TickRate};
use crate::gameplay::ability::Refusal;
use crate::gameplay::actor::ActorRef;
use crate::gameplay::attribute::Magnitude;
use crate::gameplay::world::{Game, Names};
use crate::prediction::PredictionKey;

/// The world, as one actor's code sees it: in [`Game::step`], in an ability, in an execution, or in an
/// edit that the server makes.
///
/// All that is done through it is predicted on the owner's client and undone if the server disagrees.
pub struct Cx<'a, G: Game> {
    pub(super) engine: Engine<'a, G>,
}

impl<'a, G: Game> Cx<'a, G> {
    /// The game.
    pub fn game(&self) -> &'a G {
        self.engine.game()
    }

    /// The rules' names, for a rejection callback that shows its refusal.
    pub fn names(&self) -> Names {
        self.engine.names()
    }

    /// The tick that the world is at.
    pub fn tick(&self) -> Tick {
        self.engine.tick()
    }

    /// The tick rate.
    pub fn rate(&self) -> TickRate {
        self.engine.rate()
    }

    /// The length of a tick in seconds.
    pub fn dt(&self) -> f32 {
        self.engine.dt()
    }

    /// The id of the actor that this code runs for.
    pub fn id(&self) -> ActorId {
        self.engine.id()
    }

    /// The actor that this code runs for.
    pub fn me(&self) -> ActorRef<'_, G::Body> {
        self.engine.me()
    }

    /// This actor's body.
    pub fn body(&self) -> &G::Body {
        self.engine.body()
    }

    /// This actor's body, to change.
    pub fn body_mut(&mut self) -> &mut G::Body {
        self.engine.body_mut()
    }

    /// The input of this actor's controller on this tick, or the default input if it has none.
    ///
    /// Among peers, any late change to it then causes a rollback. [`query`](Self::query) depends on less.
    pub fn input(&self) -> &'a G::Input {
        self.engine.input()
    }

    /// Asks one thing of [`input`](Self::input). Among peers, a late input causes a rollback only if it changes
    /// the answer. With a server it is a plain read.
    ///
    /// `ask` captures nothing: pass what it needs as `context`, which must not change afterwards.
    #[track_caller]
    pub fn query<C, A>(&self, context: C, ask: fn(&G::Input, &C) -> A) -> A
    where
        C: fmt::Debug + Send + Sync + 'static,
        A: Serialize + 'static,
    {
        self.engine.query(context, ask)
    }

    /// The level of the running ability or effect, or 1 outside of both.
    pub fn level(&self) -> u16 {
        self.engine.level()
    }

    /// The value of `magnitude` for this actor, at the present level.
    pub fn evaluate(&self, magnitude: &Magnitude) -> f32 {
        self.engine.evaluate(magnitude)
    }

    /// [`evaluate`](Self::evaluate) as seconds, for a wait that attack speed shortens. What is negative or
    /// not finite gives zero.
    pub fn duration(&self, magnitude: &Magnitude) -> Duration {
        self.engine.duration(magnitude)
    }

    /// A new stream of rolls. The server seeds each actor and the streams are counted, so a roll can be
    /// predicted but not chosen.
    pub fn rng(&mut self) -> Rng {
        self.engine.rng()
    }

    /// The key that what happens now rides on. There is none in [`Game::step`], outside a window.
    pub fn key(&self) -> Option<PredictionKey> {
        self.engine.key()
    }

    /// Runs `body` as a transaction, under a key that depends on the current one.
    ///
    /// Its success holds only if the windows around it succeed too.
    ///
    /// # Errors
    /// What `body` returns, or [`Refusal::Panicked`]. All that it did is then undone: changes, spawns, cues, events
    /// and rolls.
    pub fn window<T>(&mut self, body: impl FnOnce(&mut Self) -> Result<T, Refusal>) -> Result<T, Refusal> {
        let window = self.engine.open_nested_window();
        let outcome = guard(|| body(self));
        self.engine.close_window(window, outcome)
    }
}

impl<G: Game> fmt::Debug for Cx<'_, G> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Cx").field("tick", &self.tick()).field("actor", &self.id()).finish_non_exhaustive()
    }
}
