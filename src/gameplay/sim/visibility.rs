//! Which actors a player may know of, and how much of each.

use super::{PlayerInput, Sight, Visibility};
use crate::base::id::{ActorId, Audience};
use crate::base::space::Region;
use crate::gameplay::actor::Actor;
use crate::gameplay::world::{Game, Rules, Viewer, World};

impl Visibility {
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

    /// Whether the player is to be told of `actor`. A playback cannot tell what was in view, and shows the whole margin.
    pub(crate) fn sees<G: Game>(&self, rules: &Rules<G>, world: &World<G::Body>, actor: &Actor<G::Body>) -> bool {
        let was_in_view = || self.in_view.as_ref().is_none_or(|ids| ids.binary_search(&actor.id).is_ok());
        self.sees_with(rules, world, actor, was_in_view)
    }

    /// Whether the player may name `actor` in a command. The whole margin counts, so that a recording need not say what
    /// was in view.
    pub(crate) fn may_name<G: Game>(&self, rules: &Rules<G>, world: &World<G::Body>, actor: &Actor<G::Body>) -> bool {
        self.sees_with(rules, world, actor, || true)
    }

    fn sees_with<G: Game>(
        &self,
        rules: &Rules<G>,
        world: &World<G::Body>,
        actor: &Actor<G::Body>,
        counts_in_margin: impl FnOnce() -> bool,
    ) -> bool {
        if actor.is_owned_by(self.player) {
            return true;
        }
        let is_in_sight = |sight: Sight| {
            let Some(point) = rules.locate(actor) else { return false };
            let has = |region: Option<Region>| region.is_some_and(|region| region.contains(point));
            has(sight.region_with_margin()) && (has(sight.region()) || counts_in_margin())
        };
        let is_near = || self.visibility.sight.is_none_or(is_in_sight) && self.visibility.is_of_interest(actor.id);
        (actor.roles.is_always_visible || is_near()) && {
            let viewer = self.viewer(rules, world);
            rules.team_sees(world, viewer.team(), actor) && rules.hooks().can_see(viewer, rules.view(actor, world.tick))
        }
    }
}
