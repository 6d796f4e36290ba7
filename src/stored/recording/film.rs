//! Drawing between the stills of a playback.

use std::collections::{BTreeMap, BTreeSet};

use crate::base::id::ActorId;
use crate::base::tick::{Moment, Tick};
use crate::gameplay::actor::Actor;
use crate::gameplay::cue::Cue;
use crate::gameplay::world::{Game, Hooks};

/// All that one viewer knows of one tick.
#[derive(Clone)]
pub(super) struct Still<B> {
    pub(super) tick: Tick,
    /// With those that have been despawned since the last still, as they ended.
    pub(super) actors: BTreeMap<ActorId, Actor<B>>,
    /// Those that are there, and out of view.
    pub(super) hidden: BTreeSet<ActorId>,
    /// Those since the last still.
    pub(super) cues: Vec<Cue>,
}

impl<B> Still<B> {
    pub(super) fn new(tick: Tick) -> Self {
        Self { tick, actors: BTreeMap::new(), hidden: BTreeSet::new(), cues: Vec::new() }
    }
}

/// The scene has the state of `to`, and bodies that are on their way there from `from`.
pub(super) struct Film<B> {
    from: Still<B>,
    pub(super) to: Still<B>,
    /// The actors whose last still has gone by within this frame. They are drawn once, so that their cues have a place.
    passed: BTreeMap<ActorId, Actor<B>>,
    /// `to` has been on a frame.
    is_shown: bool,
}

impl<B: Clone> Film<B> {
    pub(super) fn at(still: Still<B>) -> Self {
        Self { from: Still::new(still.tick), to: still, passed: BTreeMap::new(), is_shown: true }
    }

    pub(super) fn begin_frame(&mut self) {
        self.passed.clear();
        self.is_shown = true;
    }

    pub(super) fn wind(&mut self, next: Still<B>) {
        self.from = std::mem::replace(&mut self.to, next);
        if !std::mem::take(&mut self.is_shown) {
            let ended = self.from.actors.values().filter(|actor| !self.to.actors.contains_key(&actor.id));
            self.passed.extend(ended.map(|actor| (actor.id, actor.clone())));
        }
    }

    pub(super) fn ids(&self) -> BTreeSet<ActorId> {
        self.to.actors.keys().chain(self.passed.keys()).copied().collect()
    }

    pub(super) fn state(&self, id: ActorId) -> Option<&Actor<B>> {
        self.to.actors.get(&id).or_else(|| self.passed.get(&id))
    }

    pub(super) fn body<G: Game<Body = B>>(&self, game: &Hooks<G>, id: ActorId, now: Moment) -> Option<B> {
        let Some(to) = self.to.actors.get(&id) else { return Some(self.passed.get(&id)?.body.clone()) };
        let from = self.from.actors.get(&id).filter(|from| from.roles.teleports == to.roles.teleports);
        Some(match from.filter(|_| now < self.to.tick.into()) {
            Some(from) => game.blend(&from.body, &to.body, now.share(self.from.tick, self.to.tick)),
            None => to.body.clone(),
        })
    }
}
