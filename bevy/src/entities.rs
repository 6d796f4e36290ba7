//! The actors of the scene as entities. A component is written only when its value has changed.

use std::collections::BTreeMap;
use std::fmt;
use std::ops::Deref;

use bevy_ecs::prelude::*;
use precast::{ActorId, ActorRef, AttributeId, LastingCueId, PlayerId, Rules, TagId, Timeline};

use crate::{BevyGame, Session};

/// An entity that stands for an actor. The plugin spawns and despawns it, and you add what draws it.
///
/// The simulation owns the state. Writing to these components changes nothing in the match.
#[derive(Component, Clone, Copy, Debug, PartialEq, Eq)]
pub struct Actor {
    id: ActorId,
    owner: Option<PlayerId>,
    timeline: Timeline,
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
pub struct Body<G: BevyGame>(G::Body);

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
pub struct Attributes(Vec<(AttributeId, f32)>);

impl Attributes {
    fn of<'a, G: BevyGame>(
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
    held: Vec<TagId>,
    /// With all that they are under.
    matched: Vec<TagId>,
}

impl Tags {
    fn of<G: BevyGame>(rules: &Rules<G>, actor: ActorRef<'_, G::Body>) -> Self {
        Self { held: actor.tags().collect(), matched: rules.all().filter(|tag| actor.has(*tag)).collect() }
    }

    /// Whether it has `tag`, or one under it.
    pub fn has(&self, tag: TagId) -> bool {
        self.matched.contains(&tag)
    }
}

/// The lasting cues that are on an actor.
#[derive(Component, Debug)]
pub struct LastingCues(Vec<LastingCueId>);

impl LastingCues {
    /// Whether `cue` is to be shown.
    pub fn has(&self, cue: LastingCueId) -> bool {
        self.0.contains(&cue)
    }
}

/// The entity of each actor in the scene.
#[derive(Resource, Debug, Default)]
pub struct ActorEntities(BTreeMap<ActorId, Entity>);

impl ActorEntities {
    /// The entity of `actor`, while it is drawn.
    pub fn get(&self, actor: ActorId) -> Option<Entity> {
        self.0.get(&actor).copied()
    }
}

struct Drawn<'a, G: BevyGame> {
    actor: Actor,
    state: ActorRef<'a, G::Body>,
    body: G::Body,
    is_controlled: bool,
}

fn scene<G: BevyGame>(session: &Session<G>) -> Vec<Drawn<'_, G>> {
    let me = session.player().and_then(|player| player.player());
    let drawn = |state: ActorRef<'_, G::Body>, timeline| {
        (Actor { id: state.id(), owner: state.owner(), timeline }, me.is_some() && state.controller() == me)
    };
    let parts: Vec<_> = match (session.player(), session.server()) {
        (Some(player), _) => player.scene().map(|it| (it.state(), it.body().clone(), it.timeline())).collect(),
        (None, server) => {
            let actors = server.into_iter().flat_map(|server| server.actors());
            actors.map(|it| (it, it.body().clone(), Timeline::Owned)).collect()
        }
    };
    let whole = parts.into_iter().map(|(state, body, timeline)| {
        let (actor, is_controlled) = drawn(state, timeline);
        Drawn { actor, state, body, is_controlled }
    });
    whole.collect()
}

pub(crate) fn despawn_all(world: &mut World) {
    despawn_unless(world, |_| false);
}

fn despawn_unless(world: &mut World, stays: impl Fn(ActorId) -> bool) {
    let mut entities = world.resource_mut::<ActorEntities>();
    let gone: Vec<_> = entities.bypass_change_detection().0.extract_if(.., |id, _| !stays(*id)).collect();
    if !gone.is_empty() {
        entities.set_changed();
    }
    for (_, entity) in gone {
        let _despawned_by_the_game = world.try_despawn(entity);
    }
}

pub(crate) fn mirror<G: BevyGame>(world: &mut World, session: &mut Session<G>) {
    if std::mem::take(&mut session.is_new) {
        despawn_all(world);
    }
    let rules = session.rules();
    let scene = scene(session);
    despawn_unless(world, |id| scene.binary_search_by_key(&id, |drawn| drawn.actor.id).is_ok());
    for drawn in scene {
        let known = world.resource::<ActorEntities>().get(drawn.actor.id);
        match known.and_then(|entity| world.get_entity_mut(entity).ok()) {
            Some(entity) => refresh(entity, rules, drawn),
            None => spawn(world, rules, drawn),
        }
    }
}

fn spawn<G: BevyGame>(world: &mut World, rules: &Rules<G>, Drawn { actor, state, body, is_controlled }: Drawn<'_, G>) {
    // All is in place before `Actor` is added, so that an observer of that can read the rest.
    let attributes = Attributes(Attributes::of(rules, state).collect());
    let cues = LastingCues(state.lasting_cues().collect());
    let entity = world.spawn((Body::<G>(body), attributes, Tags::of(rules, state), cues)).id();
    world.resource_mut::<ActorEntities>().0.insert(actor.id, entity);
    if let Ok(mut entity) = world.get_entity_mut(entity) {
        if is_controlled {
            entity.insert(Controlled);
        }
        entity.insert(actor);
    }
}

fn refresh<G: BevyGame>(mut entity: EntityWorldMut<'_>, rules: &Rules<G>, drawn: Drawn<'_, G>) {
    let state = drawn.state;
    if let Some(mut actor) = entity.get_mut::<Actor>() {
        actor.set_if_neq(drawn.actor);
    }
    if let Some(mut body) = entity.get_mut::<Body<G>>().filter(|held| held.0 != drawn.body) {
        body.0 = drawn.body;
    }
    if let Some(mut held) =
        entity.get_mut::<Attributes>().filter(|it| !Attributes::of(rules, state).eq(it.0.iter().copied()))
    {
        held.0 = Attributes::of(rules, state).collect();
    }
    if let Some(mut tags) = entity.get_mut::<Tags>().filter(|tags| !state.tags().eq(tags.held.iter().copied())) {
        *tags = Tags::of(rules, state);
    }
    if let Some(mut cues) = entity.get_mut::<LastingCues>().filter(|it| !state.lasting_cues().eq(it.0.iter().copied()))
    {
        cues.0 = state.lasting_cues().collect();
    }
    match (drawn.is_controlled, entity.contains::<Controlled>()) {
        (true, false) => _ = entity.insert(Controlled),
        (false, true) => _ = entity.remove::<Controlled>(),
        _ => {}
    }
}
