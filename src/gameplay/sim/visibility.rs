//! Which actors a player may know of, and how much of each.

use std::cell::OnceCell;

use super::{PlayerInput, Sight, Visibility};
use crate::base::id::{ActorId, Audience};
use crate::base::space::{Point, Region};
use crate::gameplay::actor::Actor;
use crate::gameplay::world::{Game, Rules, Viewer, World};

impl Visibility {
    /// Whether the server has limited the player to a range or to a list of actors.
    pub(crate) fn has_limits(&self) -> bool {
        self.sight.is_some() || self.interest.is_some()
    }

    pub(crate) fn is_of_interest(&self, actor: ActorId) -> bool {
        self.interest.as_ref().is_none_or(|interest| interest.binary_search(&actor).is_ok())
    }
}

impl<I> PlayerInput<I> {
    pub(crate) fn viewer<'a, G: Game>(&self, rules: &'a Rules<G>, world: &'a World<G::Body>) -> Viewer<'a, G::Body> {
        let actor = self.visibility.viewpoint.and_then(|id| world.get(id));
        Viewer { player: self.player, actor: actor.map(|actor| rules.view(actor, world.tick)) }
    }

    /// The narrowest audience that the player belongs to for `actor`.
    pub(crate) fn audience<G: Game>(
        &self,
        rules: &Rules<G>,
        world: &World<G::Body>,
        actor: &Actor<G::Body>,
    ) -> Audience {
        rules.audience(self.viewer(rules, world), rules.view(actor, world.tick))
    }

    /// Whether the player is to be told of `actor`.
    pub(crate) fn sees<G: Game>(&self, rules: &Rules<G>, world: &World<G::Body>, actor: &Actor<G::Body>) -> bool {
        Sighting::of(rules, world, actor).is_seen_by(self)
    }

    /// Whether the player may name `actor` in a command. The whole margin counts, so that a recording need not say what
    /// was in view.
    pub(crate) fn may_name<G: Game>(&self, rules: &Rules<G>, world: &World<G::Body>, actor: &Actor<G::Body>) -> bool {
        Sighting::of(rules, world, actor).reaches(self, || true)
    }
}

/// One actor as it is now, to ask of any number of players whether they see it.
pub(crate) struct Sighting<'a, G: Game> {
    rules: &'a Rules<G>,
    world: &'a World<G::Body>,
    actor: &'a Actor<G::Body>,
    /// It is found for the first player who has a range of sight.
    position: OnceCell<Option<Point>>,
}

impl<'a, G: Game> Sighting<'a, G> {
    pub(crate) fn of(rules: &'a Rules<G>, world: &'a World<G::Body>, actor: &'a Actor<G::Body>) -> Self {
        Self { rules, world, actor, position: OnceCell::new() }
    }

    /// Whether `player` is to be told of it. A playback cannot tell what was in view, and shows the whole margin.
    #[inline]
    pub(crate) fn is_seen_by<I>(&self, player: &PlayerInput<I>) -> bool {
        self.reaches(player, || player.in_view.as_ref().is_none_or(|ids| ids.binary_search(&self.actor.id).is_ok()))
    }

    #[inline]
    fn reaches<I>(&self, player: &PlayerInput<I>, counts_in_margin: impl FnOnce() -> bool) -> bool {
        let &Self { rules, world, actor, .. } = self;
        if actor.is_owned_by(player.player) {
            return true;
        }
        let is_in_sight = |sight: Sight| {
            let Some(point) = *self.position.get_or_init(|| rules.locate(actor)) else { return false };
            let has = |region: Option<Region>| region.is_some_and(|region| region.contains(point));
            has(sight.region_with_margin()) && (has(sight.region()) || counts_in_margin())
        };
        let is_near = || player.visibility.sight.is_none_or(is_in_sight) && player.visibility.is_of_interest(actor.id);
        (actor.roles.is_always_visible || is_near()) && {
            let viewer = player.viewer(rules, world);
            rules.team_sees(world, viewer.team(), actor) && rules.hooks().can_see(viewer, rules.view(actor, world.tick))
        }
    }
}
