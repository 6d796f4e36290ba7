//! The way between the past and the present.
//!
//! An actor that changes timeline is drawn on its new one, plus a share of the gap to where it was. That share falls
//! with the drawn moment, so the server can work it out for a shot.

use std::collections::BTreeMap;

use super::blend::{Offset, Placed};
use crate::base::id::ActorId;
use crate::base::tick::{Moment, Tick};
use crate::gameplay::world::{Game, Hooks};

/// Where an actor is on its way to.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Towards {
    Past,
    Present,
}

struct Switch<B> {
    towards: Towards,
    /// There is none if the actor has teleported in between.
    offset: Option<Offset<B>>,
    start: Moment,
}

#[derive(Default)]
pub(crate) struct Switches<B> {
    all: BTreeMap<ActorId, Switch<B>>,
    /// How many ticks each takes.
    pub(crate) length: u64,
}

impl<B> Switches<B> {
    /// Starts drawing an actor from one timeline to the other. `was` and `should` are its places on each at `start`.
    pub(super) fn begin<G: Game<Body = B>>(
        &mut self,
        game: &Hooks<G>,
        id: ActorId,
        towards: Towards,
        [mut was, should]: [Placed<B>; 2],
        start: Moment,
    ) {
        self.shift(game, id, start, &mut was);
        self.all.insert(id, Switch { towards, offset: Offset::between(was, should), start });
    }

    /// Moves a body by as much as it still had to go to its timeline, when `moment` was drawn.
    pub(crate) fn shift<G: Game<Body = B>>(
        &self,
        game: &Hooks<G>,
        id: ActorId,
        moment: Moment,
        placed: &mut Placed<B>,
    ) {
        if let Some(Switch { offset: Some(offset), start, .. }) = self.all.get(&id) {
            offset.apply(game, moment.share_left(*start, self.length), placed);
        }
    }

    pub(crate) fn is_under_way(&self, id: ActorId, moment: Moment) -> bool {
        self.all.get(&id).is_some_and(|switch| moment.share_left(switch.start, self.length) > 0.0)
    }

    pub(crate) fn is_going_to_past(&self, id: ActorId) -> bool {
        self.all.get(&id).is_some_and(|switch| switch.towards == Towards::Past)
    }

    /// The actors that are changing timeline, or lately were.
    pub(crate) fn actors(&self) -> impl Iterator<Item = ActorId> {
        self.all.keys().copied()
    }

    /// Drops those that were over before `oldest`.
    pub(super) fn forget(&mut self, oldest: Tick) {
        self.all.retain(|_, switch| switch.start.tick() + self.length >= oldest);
    }
}
