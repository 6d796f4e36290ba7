//! An actor as it was on one tick of its track.

use std::sync::Arc;

use super::blend::Placed;
use crate::base::space::Spot;
use crate::base::tick::Tick;
use crate::gameplay::actor::{Actor, ActorRef};
use crate::gameplay::world::{Game, Rules};
use crate::wire::Departure;

#[derive(Clone)]
pub(crate) struct Sample<B> {
    pub(crate) tick: Tick,
    /// It is shared with the samples that differ from it only in their bodies, and with kill cams.
    state: Arc<Actor<B>>,
    /// There is one if that of `state` is of an earlier tick.
    body: Option<B>,
    /// Why the actor is not there after this, if it is not.
    pub(crate) end: Option<Departure>,
}

impl<B: Clone> Sample<B> {
    pub(super) fn new(tick: Tick, state: Arc<Actor<B>>) -> Self {
        Self { tick, state, body: None, end: None }
    }

    /// The same on another tick.
    pub(super) fn repeated(&self, tick: Tick) -> Self {
        Self { tick, ..self.clone() }
    }

    /// The same on another tick, with another body.
    pub(super) fn moved(&self, tick: Tick, body: &B) -> Self {
        Self { tick, state: Arc::clone(&self.state), body: Some(body.clone()), end: None }
    }

    pub(super) fn ending(mut self, departure: Departure) -> Self {
        self.end = Some(departure);
        self
    }

    /// All but its body, which in this may be of an earlier tick.
    pub(crate) fn state(&self) -> &Actor<B> {
        &self.state
    }

    pub(super) fn body(&self) -> &B {
        self.body.as_ref().unwrap_or(&self.state.body)
    }

    /// The actor with its body, if the sample has them as one.
    pub(crate) fn whole(&self) -> Option<&Actor<B>> {
        self.body.is_none().then_some(&self.state)
    }

    /// Has it keep the actor with its body.
    pub(super) fn make_whole(&mut self) {
        if let Some(body) = self.body.take() {
            self.state = Arc::new(self.state.with_body(body));
        }
    }

    pub(super) fn placed(&self) -> Placed<&B> {
        Placed::new(self.body(), self.state.roles.teleports)
    }

    pub(crate) fn spot<G: Game<Body = B>>(&self, rules: &Rules<G>) -> Option<Spot> {
        rules.spot_of(self.body(), self.state.roles.teleports)
    }

    pub(crate) fn view<'a, G: Game<Body = B>>(&'a self, rules: &'a Rules<G>, now: Tick) -> ActorRef<'a, B> {
        ActorRef { body: self.body(), ..rules.view(&self.state, now) }
    }
}

/// States that are no longer needed, kept for their storage.
#[derive(Default)]
pub(super) struct Spare<B>(Vec<Arc<Actor<B>>>);

impl<B: Clone> Spare<B> {
    pub(super) fn copy(&mut self, actor: &Actor<B>) -> Arc<Actor<B>> {
        let Some(mut copy) = self.0.pop() else { return Arc::new(actor.clone()) };
        Arc::make_mut(&mut copy).clone_from(actor);
        copy
    }

    /// A copy with another body.
    pub(super) fn copy_at(&mut self, actor: &Actor<B>, placed: Placed<&B>) -> Arc<Actor<B>> {
        let mut copy = self.copy(actor);
        let moved = Arc::make_mut(&mut copy);
        moved.body.clone_from(placed.body);
        moved.roles.teleports = placed.teleports;
        copy
    }

    pub(super) fn recycle(&mut self, samples: impl IntoIterator<Item = Sample<B>>) {
        self.0.extend(samples.into_iter().map(|sample| sample.state).filter(|state| Arc::strong_count(state) == 1));
    }
}
