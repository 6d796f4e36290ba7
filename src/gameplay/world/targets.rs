//! Where actors are, and which of them a trace or a projectile can meet.

use super::rules::Inner;
use super::{Game, Rules, RulesBuilder};
use crate::base::id::ActorId;
use crate::base::space::{Locator, Point, Spot};
use crate::gameplay::actor::{Actor, ActorRef};
use crate::gameplay::tag::TagQuery;
use crate::rewind::Rig;
use std::sync::Arc;

impl<G: Game> RulesBuilder<G> {
    /// Says where a body is, so that [`Cx::actors_in`](super::Cx::actors_in), [`Cx::nearest`](super::Cx::nearest) and
    /// [`Server::set_sight`](crate::Server::set_sight) can find actors without looking at them all. A game that has
    /// registered a ready-made ability need not call it.
    ///
    /// `cell_size` changes only the speed. Make it about as wide as your usual search.
    pub fn locate(&mut self, cell_size: f32, position: fn(&G::Body) -> [f32; 3]) {
        if !(cell_size.is_normal() && cell_size > 0.0) {
            self.mistakes.add("cell size", &cell_size.to_string(), "must be a finite number above zero");
        }
        self.places.places.given_locator = Some(Locator { cell_size, position: Arc::new(position) });
    }

    /// Says where a body is, with cells of 8, unless the game calls [`locate`](Self::locate). It is for an ability
    /// that other games use, which knows their positions through a trait.
    pub fn locate_by_default(&mut self, position: fn(&G, &G::Body) -> [f32; 3]) {
        self.places.fallback = Some(position);
    }

    /// Says how to put a body at a position. [`Cx::as_seen`](super::Cx::as_seen) can then allow for the walls and ledges
    /// that a push has brought an actor to. A game that has registered a ready-made ability need not call it.
    pub fn place_with(&mut self, place: fn(&G, &mut G::Body, [f32; 3])) {
        self.places.placer = Some(place);
    }

    /// Makes the actors that match `query` targets for [`Cx::sweep_targets`](super::Cx::sweep_targets). Those with
    /// hitboxes are targets already.
    pub fn mark_targets(&mut self, query: impl Into<TagQuery>) {
        let query = query.into();
        if !self.places.places.targets.contains(&query) {
            self.add_to_fingerprint(&query);
            self.places.places.targets.push(query);
        }
    }

    /// Has a server keep the recent positions of targets, which [`Vantage::Owner`](super::Vantage::Owner) needs. It
    /// takes 24 bytes for each target on each update of the longest rewind.
    pub fn keep_positions(&mut self) {
        self.places.places.keeps_positions = true;
    }
}

impl<G: Game> Inner<G> {
    pub(super) fn spot(&self, actor: &Actor<G::Body>) -> Option<Spot> {
        self.spot_of(&actor.body, actor.roles.teleports)
    }

    fn spot_of(&self, body: &G::Body, teleports: u32) -> Option<Spot> {
        Some(Spot { point: (self.places.locator.as_ref()?.position)(body), teleports })
    }

    /// Whether a trace or a projectile can meet it.
    pub(super) fn is_target(&self, actor: ActorRef<'_, G::Body>) -> bool {
        (self.places.targets_all && !actor.state.roles.is_intangible)
            || self.places.targets.iter().any(|query| actor.matches(query))
            || self.hooks.rig(actor).is_some()
    }

    /// Whether its past positions are kept, since it is a target or may be aimed at.
    pub(super) fn keeps_position_of(&self, actor: ActorRef<'_, G::Body>) -> bool {
        let may_be_aimed_at = || self.places.aimed_at.iter().any(|query| actor.matches(query));
        self.places.keeps_positions && (self.is_target(actor) || may_be_aimed_at())
    }

    /// How far its hitboxes reach from its position.
    pub(super) fn reach(&self, actor: ActorRef<'_, G::Body>) -> f32 {
        let spot = self.spot_of(actor.body(), actor.state.roles.teleports);
        let Some((rig, spot)) = self.hooks.rig(actor).zip(spot) else { return 0.0 };
        rig.reach_from(spot.point, &rig.posed(|bones| _ = self.hooks.pose(actor.id(), actor.body(), bones)))
    }

    /// Where `actor` would be with `body`, by the locator or else by the first bone of its `rig`.
    pub(super) fn whereabouts(&self, actor: ActorId, rig: Option<&Rig>, body: &G::Body) -> Option<Point> {
        match &self.places.locator {
            Some(locator) => Some((locator.position)(body)),
            None => Some(rig?.posed(|bones| _ = self.hooks.pose(actor, body, bones)).first()?.position()),
        }
    }
}

impl<G: Game> Rules<G> {
    pub(crate) fn locator(&self) -> Option<&Locator<G::Body>> {
        self.0.places.locator.as_ref()
    }

    pub(crate) fn locate(&self, actor: &Actor<G::Body>) -> Option<Point> {
        self.spot(actor).map(|spot| spot.point)
    }

    pub(crate) fn spot(&self, actor: &Actor<G::Body>) -> Option<Spot> {
        self.0.spot(actor)
    }

    /// That of an actor with this `body` and this count of `teleports`.
    pub(crate) fn spot_of(&self, body: &G::Body, teleports: u32) -> Option<Spot> {
        self.0.spot_of(body, teleports)
    }

    pub(crate) fn keeps_positions(&self) -> bool {
        self.0.places.keeps_positions
    }

    pub(crate) fn is_target(&self, actor: ActorRef<'_, G::Body>) -> bool {
        self.0.is_target(actor)
    }

    pub(crate) fn keeps_position_of(&self, actor: ActorRef<'_, G::Body>) -> bool {
        self.0.keeps_position_of(actor)
    }

    pub(crate) fn reach(&self, actor: ActorRef<'_, G::Body>) -> f32 {
        self.0.reach(actor)
    }
}
