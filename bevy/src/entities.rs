//! The components of an actor's entity.

use std::collections::BTreeMap;
use std::fmt;
use std::ops::Deref;

use bevy_ecs::prelude::*;
use precast::{ActorId, ActorRef, AttributeId, LastingCueId, PlayerId, Rules, TagId, Timeline};

use crate::BevyGame;

/// An entity that stands for an actor. The plugin spawns and despawns it, and you add what draws it.
///
/// The simulation owns the state. Writing to these components changes nothing in the match.
#[derive(Component, Clone, Copy, Debug, PartialEq, Eq)]
pub struct Actor {
    pub(crate) id: ActorId,
    pub(crate) owner: Option<PlayerId>,
    pub(crate) timeline: Timeline,
}

impl Actor {
    /// Its id, which abilities take as a target.
    pub fn id(&self) -> ActorId {
        self.id
    }

    /// The player who owns it.
    pub fn owner(&self) -> Option<PlayerId> {
        self.owner
    }

    /// The timeline that it is drawn on. On a dedicated server all are owned.
    pub fn timeline(&self) -> Timeline {
        self.timeline
    }
}

/// Marks an actor that this machine's player controls.
#[derive(Component, Debug)]
#[non_exhaustive]
pub struct Controlled;

/// An actor's body, blended for this frame.
#[derive(Component)]
pub struct Body<G: BevyGame>(pub(crate) G::Body);

impl<G: BevyGame> Deref for Body<G> {
    type Target = G::Body;

    fn deref(&self) -> &G::Body {
        &self.0
    }
}

impl<G: BevyGame<Body: fmt::Debug>> fmt::Debug for Body<G> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// The current values of an actor's attributes.
#[derive(Component, Debug)]
pub struct Attributes(pub(crate) Vec<(AttributeId, f32)>);

impl Attributes {
    pub(crate) fn of<'a, G: BevyGame>(
        rules: &'a Rules<G>,
        actor: ActorRef<'a, G::Body>,
    ) -> impl Iterator<Item = (AttributeId, f32)> {
        rules.all().map(move |id| (id, actor.get(id)))
    }

    /// The value of one. It is zero for a handle of other rules.
    pub fn get(&self, attribute: AttributeId) -> f32 {
        self.0.binary_search_by_key(&attribute, |held| held.0).map_or(0.0, |at| self.0[at].1)
    }
}

/// An actor's tags.
#[derive(Component, Debug)]
pub struct Tags {
    pub(crate) held: Vec<TagId>,
    /// With all that they are under.
    matched: Vec<TagId>,
}

impl Tags {
    pub(crate) fn of<G: BevyGame>(rules: &Rules<G>, actor: ActorRef<'_, G::Body>) -> Self {
        Self { held: actor.tags().collect(), matched: rules.all().filter(|tag| actor.has(*tag)).collect() }
    }

    /// Whether it has `tag`, or one under it.
    pub fn has(&self, tag: TagId) -> bool {
        self.matched.contains(&tag)
    }
}

/// The lasting cues that are on an actor.
#[derive(Component, Debug)]
pub struct LastingCues(pub(crate) Vec<LastingCueId>);

impl LastingCues {
    /// Whether `cue` is to be shown.
    pub fn has(&self, cue: LastingCueId) -> bool {
        self.0.contains(&cue)
    }
}

/// The entity of each actor in the scene.
#[derive(Resource, Debug, Default)]
pub struct ActorEntities(pub(crate) BTreeMap<ActorId, Entity>);

impl ActorEntities {
    /// The entity of `actor`, while it is drawn.
    pub fn get(&self, actor: ActorId) -> Option<Entity> {
        self.0.get(&actor).copied()
    }
}
