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
    body: B,
    /// `state` has the same body. Otherwise it has that of an earlier tick.
    is_whole: bool,
    /// Why the actor is not there after this, if it is not.
    pub(crate) end: Option<Departure>,
    /// Counts the times that the actor had come back into view by then. It wraps.
    pub(super) returns: u8,
}

impl<B: Clone> Sample<B> {
    pub(super) fn new(tick: Tick, state: Arc<Actor<B>>) -> Self {
        Self { tick, body: state.body.clone(), state, is_whole: true, end: None, returns: 0 }
    }

    /// The same on another tick.
    pub(super) fn repeated(&self, tick: Tick) -> Self {
        Self { tick, ..self.clone() }
    }

    /// The same on another tick, with another body.
    pub(super) fn moved(&self, tick: Tick, body: &B) -> Self {
        Self { tick, state: Arc::clone(&self.state), body: body.clone(), is_whole: false, end: None, ..*self }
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
        &self.body
    }

    /// The actor with its body, if the sample has them as one.
    pub(crate) fn whole(&self) -> Option<&Actor<B>> {
        self.is_whole.then_some(&self.state)
    }

    /// Has it keep the actor with its body.
    pub(super) fn make_whole(&mut self) {
        if !std::mem::replace(&mut self.is_whole, true) {
            self.state = Arc::new(self.state.with_body(self.body.clone()));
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
