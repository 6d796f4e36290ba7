//! What the step needs from whoever runs it.

use std::cell::RefCell;

use smallvec::SmallVec;

use super::{Game, World};
use crate::base::id::{ActorId, Audience, PlayerId};
use crate::base::query::Query;
use crate::base::space::{Point, Region, Travel};
use crate::base::tick::Tick;
use crate::gameplay::actor::{Actor, Timeline};
use crate::prediction::{KeyId, Origin};
use crate::rewind::Probe;

pub(crate) type Ids = SmallVec<[ActorId; 32]>;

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

    /// The narrowest audience that `player` belongs to for `actor`.
    fn audience(&self, world: &World<G::Body>, player: PlayerId, actor: &Actor<G::Body>) -> Audience {
        let _ = world;
        actor.audience(player)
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

    /// The player whose keys have `origin`, if this machine needs to know what they predict.
    fn player_of(&self, origin: Origin) -> Option<PlayerId> {
        let _ = origin;
        None
    }

    /// There is none for a player who sees everyone in the present.
    fn past(&self, player: PlayerId) -> Option<&dyn Past<G>> {
        let _ = player;
        None
    }

    /// The tick of the update that will tell `player` what the running code does, unless they predict it. They may if it
    /// follows from a step, a command or a timer of `root`.
    fn tells_late(&self, player: PlayerId, root: Option<&Actor<G::Body>>) -> Option<Tick> {
        let _ = (player, root);
        None
    }

    /// Whether a callback registered now counts. `sponsor` predicts it, and `key` is `None` outside a window.
    fn takes_callbacks(&self, sponsor: Option<PlayerId>, key: Option<KeyId>, cause: u64) -> bool {
        let _ = (sponsor, key, cause);
        false
    }
}

/// How players who see other actors in the past saw them, for the input or command that is running.
pub(crate) trait Past<G: Game> {
    /// When `player` saw `actor`.
    fn seen(&self, player: PlayerId, actor: &Actor<G::Body>) -> Seen;

    /// The tick of the newest update that `player` had, if they have said.
    fn heard_until(&self, player: PlayerId) -> Option<Tick>;

    /// Adds the actors of `world` that `player` saw in the present, and perhaps some others.
    fn list_ahead(&self, world: &World<G::Body>, player: PlayerId, ids: &mut Ids);

    /// Adds the actors that `player` drew neither in the present nor where the past has them: those that were changing
    /// timeline, and those that the player had displaced.
    fn list_astray(&self, player: PlayerId, ids: &mut Ids);

    /// Adds the targets that `player` may have drawn in a region, which `widened` makes wider by a distance.
    fn find_in_past(&self, player: PlayerId, widened: &dyn Fn(f32) -> Region, ids: &mut Ids);

    /// How a target moved in `player`'s past, since the moment that went with their last tick.
    fn past_travel(&self, player: PlayerId, actor: ActorId) -> Option<Travel>;

    /// What `player` drew on top of that.
    fn displacement(&self, player: PlayerId, actor: ActorId) -> Travel;

    /// Where `player` drew a target that was [between](Seen::Between) timelines.
    fn position_between(&self, player: PlayerId, actor: &Actor<G::Body>) -> Option<Point>;

    /// Tests an actor that `player` saw between timelines.
    fn probe_between(&self, player: PlayerId, actor: &Actor<G::Body>, probe: &mut Probe<'_, ActorId>);

    /// Tests the actors that `player` saw in the past.
    fn probe_past(&self, player: PlayerId, probe: &mut Probe<'_, ActorId>);

    /// Tests one of those.
    fn probe_past_actor(&self, player: PlayerId, actor: ActorId, probe: &mut Probe<'_, ActorId>);
}
