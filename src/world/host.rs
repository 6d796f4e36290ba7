//! What the step needs from whoever runs it.

use std::cell::RefCell;

use super::{Game, World};
use crate::actor::{Actor, Timeline};
use crate::id::{ActorId, PlayerId};
use crate::peer::Query;
use crate::prediction::KeyId;
use crate::rewind::Probe;

pub(crate) type Queries<I> = RefCell<Vec<(PlayerId, Query<I>)>>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Machine {
    /// Runs every actor, and has the last word.
    Server,
    /// Runs the actors that this player owns or foresees.
    Client(PlayerId),
    /// Runs every actor, as every other peer does.
    Peer,
}

impl Machine {
    pub(crate) fn timeline<B>(self, actor: &Actor<B>) -> Timeline {
        match self {
            Self::Client(player) => actor.timeline(player),
            Self::Server | Self::Peer => Timeline::Owned,
        }
    }
}

/// When a player had an actor on their screen.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Seen {
    Past,
    Present,
    /// It was on its way from one to the other.
    Between,
}

pub(crate) trait Host<G: Game> {
    fn machine(&self) -> Machine;

    /// The input for `actor` on this tick, if it has one.
    fn input(&self, actor: &Actor<G::Body>) -> Option<&G::Input>;

    /// Where to note what the step learns of each player's input, if a rollback depends on that.
    fn queries(&self) -> Option<&Queries<G::Input>> {
        None
    }

    /// Whether `player` may name `actor` in a command's arguments.
    fn may_name(&self, world: &World<G::Body>, player: PlayerId, actor: &Actor<G::Body>) -> bool {
        let _ = (world, player, actor);
        true
    }

    /// An actor that the running world does not hold. The host notes that it was read.
    fn remote(&self, id: ActorId) -> Option<&Actor<G::Body>> {
        let _ = id;
        None
    }

    /// The world that holds every such actor. The host notes that all of them were read.
    fn remotes(&self) -> Option<&World<G::Body>> {
        None
    }

    /// Whether `player` sees other actors in the past.
    fn has_past(&self, player: PlayerId) -> bool {
        let _ = player;
        false
    }

    /// When `player` saw `actor`, for the input or command that is running.
    fn seen(&self, player: PlayerId, actor: &Actor<G::Body>) -> Seen {
        let _ = (player, actor);
        Seen::Present
    }

    /// Tests an actor that `player` saw [between](Seen::Between) timelines.
    fn probe_between(&self, player: PlayerId, actor: &Actor<G::Body>, probe: &mut Probe<'_, ActorId>) {
        let _ = (player, actor, probe);
    }

    /// Tests the actors that `player` saw in the past.
    fn probe_past(&self, player: PlayerId, probe: &mut Probe<'_, ActorId>) {
        let _ = (player, probe);
    }

    /// Whether a callback registered now counts. `sponsor` predicts it, and `key` is `None` outside a window.
    fn takes_callbacks(&self, sponsor: Option<PlayerId>, key: Option<KeyId>, cause: u64) -> bool {
        let _ = (sponsor, key, cause);
        false
    }
}
