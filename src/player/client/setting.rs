//! What a prediction is laid over, and which parts of that it has read.

use super::aiming::TargetIndex;
use super::update_log::UpdateLog;
use crate::base::id::{ActorId, PlayerId};
use crate::base::tick::{Lag, Moment, Tick};
use crate::gameplay::ability::Issued;
use crate::gameplay::world::{CommandContext, Eras, Game, Rules, World};
use crate::player::presenter::Presenter;
use crate::wire::Welcome;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::OnceLock;

/// Which of the server's actors the prediction has read, and the last tick on which it did.
#[derive(Debug, Default)]
pub(super) struct Reads {
    actors: Vec<(ActorId, Tick)>,
    pub(super) all: Tick,
    /// It has asked which update was the newest. Only then is the server told, since that takes two bytes.
    pub(super) has_asked_heard: bool,
}

impl Reads {
    pub(super) fn note(&mut self, id: ActorId, tick: Tick) {
        match self.actors.binary_search_by_key(&id, |read| read.0) {
            Ok(at) => self.actors[at].1 = tick,
            Err(at) => self.actors.insert(at, (id, tick)),
        }
    }

    /// `lag` as the server is to be given it, for the code that has run since this was last called.
    pub(super) fn trim(&mut self, lag: Lag) -> Lag {
        if std::mem::take(&mut self.has_asked_heard) { lag } else { lag.without_heard() }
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
    pub(super) updates: &'a UpdateLog,
    pub(super) targets: &'a OnceLock<TargetIndex>,
}

impl<G: Game> Setting<'_, G> {
    pub(super) fn player(&self) -> PlayerId {
        self.welcome.seat.player
    }

    /// `claim` as it travels with the input or command of `tick`.
    pub(super) fn lag(&self, claim: Moment, tick: Tick) -> Lag {
        self.updates.lag(claim, tick).having_heard(self.confirmed.tick, tick, self.updates.ticks_per_update)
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
