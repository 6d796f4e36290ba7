//! Asking what a shot hits, and where actors are.

use super::Cx;
use crate::base::id::ActorId;
use crate::base::space::Region;
use crate::gameplay::ability::{Aimable, Refusal};
use crate::gameplay::actor::ActorRef;
use crate::gameplay::filter::{Filter, Filtered};
use crate::gameplay::world::{Game, Vantage};
use crate::rewind::{Hit, Trace};

impl<G: Game> Cx<'_, G> {
    /// What `trace` hits, nearest first, among the actors as this actor's player saw them and the level.
    ///
    /// On the client it asks the bodies as they were drawn, and on the server the history at that moment, as
    /// far as the clamp allows. This actor is never hit. What the player owns or foresees is met in the
    /// present, and so is everyone if no player controls this actor, or among peers.
    ///
    /// It meets every actor that has hitboxes, allies too, unless it is given a filter with [`Trace::meeting`].
    ///
    /// # Errors
    /// [`Refusal::NotFinite`] if the trace is not.
    pub fn trace<'f>(&self, trace: impl Into<Filtered<'f, Trace<ActorId>>>) -> Result<Vec<Hit<ActorId>>, Refusal> {
        self.engine.sift(trace.into(), |trace| self.engine.trace(trace))
    }

    /// Like [`trace`](Self::trace), as this actor's owner saw the others: for a turret, say. A projectile uses
    /// [`sweep_targets`](Self::sweep_targets), which takes their moves into account.
    ///
    /// # Errors
    /// [`Refusal::NotFinite`] if the trace is not.
    pub fn trace_as_owner<'f>(
        &self,
        trace: impl Into<Filtered<'f, Trace<ActorId>>>,
    ) -> Result<Vec<Hit<ActorId>>, Refusal> {
        self.engine.sift(trace.into(), |trace| self.engine.trace_as_owner(trace))
    }

    /// Like [`trace`](Self::trace), with every actor where it is now.
    ///
    /// # Errors
    /// [`Refusal::NotFinite`] if the trace is not.
    pub fn trace_present<'f>(
        &self,
        trace: impl Into<Filtered<'f, Trace<ActorId>>>,
    ) -> Result<Vec<Hit<ActorId>>, Refusal> {
        self.engine.sift(trace.into(), |trace| self.engine.trace_present(trace))
    }

    /// The other actors that a sphere touches, in order of id, as [`trace`](Self::trace) sees them. The level
    /// gives cover: an actor is left out if the middle of each hitbox that is touched is hidden from `centre`.
    ///
    /// # Errors
    /// [`Refusal::NotFinite`] if the sphere is not.
    pub fn overlap(&self, centre: impl Into<[f32; 3]>, radius: f32) -> Result<Vec<ActorId>, Refusal> {
        self.engine.overlap(centre.into(), radius, None)
    }

    /// The same as [`overlap`](Self::overlap), for only those that `filter` meets.
    ///
    /// # Errors
    /// [`Refusal::NotFinite`] if the sphere is not.
    pub fn overlap_meeting(
        &self,
        centre: impl Into<[f32; 3]>,
        radius: f32,
        filter: &Filter,
    ) -> Result<Vec<ActorId>, Refusal> {
        self.engine.overlap(centre.into(), radius, Some(filter))
    }

    /// Checks `aim` as the running ability's arguments were checked when it started, and returns it with a direction
    /// made one long. It is for an aim that comes later in an event, or a target that must stay in range.
    ///
    /// # Errors
    /// Why the aim is refused. With no [declared aim](crate::AbilityDef::aim) of that type, it is a
    /// [`Fault`](crate::Fault) too.
    pub fn check_aim<T: Aimable>(&self, aim: T) -> Result<T, Refusal> {
        self.engine.check_aim(aim)
    }

    /// Where this actor's player had `point` of its body, such as a muzzle, when they aimed. Start a shot there.
    ///
    /// A player learns of another's push a round trip late, and this takes off what they had yet to learn. It is `point`
    /// itself with no such push, across a teleport, among peers, and if the rules do not
    /// [locate](crate::RulesBuilder::locate) bodies.
    pub fn as_seen(&self, point: impl Into<[f32; 3]>) -> [f32; 3] {
        self.engine.as_seen(point.into())
    }

    /// Where a body is, if the rules [say](crate::RulesBuilder::locate).
    pub fn locate(&self, body: &G::Body) -> Option<[f32; 3]> {
        self.engine.locate(body)
    }

    /// The actors that are in `region` now, this one too, in order of id. [`Region::meeting`] adds a filter. It is a [`Fault`](crate::Fault) if the rules
    /// do not [locate](crate::RulesBuilder::locate) bodies.
    ///
    /// As with [`actors`](Self::actors), a prediction that calls this is replayed whenever any actor has changed.
    pub fn actors_in<'f>(
        &self,
        region: impl Into<Filtered<'f, Region>>,
    ) -> impl Iterator<Item = ActorRef<'_, G::Body>> {
        self.engine.actors_among(region.into())
    }

    /// Up to `count` actors within `range` of `point` that `wanted` takes, nearest first. Ties go by id.
    pub fn nearest(
        &self,
        point: impl Into<[f32; 3]>,
        range: f32,
        count: usize,
        wanted: impl Fn(ActorRef<'_, G::Body>) -> bool,
    ) -> Vec<ActorRef<'_, G::Body>> {
        self.engine.nearest(point, range, count, wanted)
    }

    /// The [targets](crate::RulesBuilder::mark_targets) that a sphere meets as it takes this tick to go along `trace`,
    /// earliest first. It finds them through the index of places. This actor is never hit, and the level is not asked.
    ///
    /// The targets move too, so one that dashes through the sphere is met. For their moves to be known, call it from an
    /// ability that [ticks last](crate::AbilityDef::ticks_last). A target that is only a position is met where the
    /// sphere comes nearest to it, and its hit has that position for each point.
    ///
    /// # Errors
    /// [`Refusal::NotFinite`] if the trace is not.
    pub fn sweep_targets<'f>(
        &self,
        trace: impl Into<Filtered<'f, Trace<ActorId>>>,
        vantage: Vantage,
    ) -> Result<Vec<Hit<ActorId>>, Refusal> {
        self.engine.sift(trace.into(), |trace| self.engine.sweep_targets(trace, vantage))
    }

    /// Where an actor is, from `vantage`. One that is no target is taken in the present. It is `None` if there is no
    /// such actor.
    ///
    /// Work out a push or a pull from where the owner draws its target, and their client and the server agree on it.
    pub fn position_of(&self, id: ActorId, vantage: Vantage) -> Option<[f32; 3]> {
        self.engine.position_of(id, vantage)
    }
}
