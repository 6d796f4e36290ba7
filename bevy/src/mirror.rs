//! Keeping the entities like the scene. A component is written only when its value has changed.

use bevy_ecs::prelude::*;
use precast::{ActorId, ActorRef, Rules, Timeline};

use crate::{Actor, ActorEntities, Attributes, BevyGame, Body, Controlled, LastingCues, Session, Tags};

struct Drawn<'a, G: BevyGame> {
    actor: Actor,
    state: ActorRef<'a, G::Body>,
    body: G::Body,
    is_controlled: bool,
}

/// In order of id.
fn scene<G: BevyGame>(session: &Session<G>) -> Vec<Drawn<'_, G>> {
    let me = session.participant().and_then(|participant| participant.player());
    let parts: Vec<_> = match (session.participant(), session.server()) {
        (Some(player), _) => player.scene().map(|it| (it.state(), it.body().clone(), it.timeline())).collect(),
        (None, server) => {
            let actors = server.into_iter().flat_map(|server| server.actors());
            actors.map(|it| (it, it.body().clone(), Timeline::Owned)).collect()
        }
    };
    let whole = parts.into_iter().map(|(state, body, timeline)| {
        let actor = Actor { id: state.id(), owner: state.owner(), timeline };
        Drawn { actor, state, body, is_controlled: me.is_some() && state.controller() == me }
    });
    whole.collect()
}

/// An actor that has no entity yet.
struct Arrival<G: BevyGame> {
    actor: Actor,
    components: (Body<G>, Attributes, Tags, LastingCues),
    is_controlled: bool,
}

impl<G: BevyGame> Arrival<G> {
    fn of(rules: &Rules<G>, Drawn { actor, state, body, is_controlled }: Drawn<'_, G>) -> Self {
        let attributes = Attributes(Attributes::of(rules, state).collect());
        let cues = LastingCues(state.lasting_cues().collect());
        Self { actor, components: (Body(body), attributes, Tags::of(rules, state), cues), is_controlled }
    }

    fn spawn(self, world: &mut World) {
        // All is in place before `Actor` is added, so that an observer of that can read the rest.
        let entity = world.spawn(self.components).id();
        world.resource_mut::<ActorEntities>().0.insert(self.actor.id, entity);
        set_controlled(world, entity, self.is_controlled);
        if let Ok(mut entity) = world.get_entity_mut(entity) {
            entity.insert(self.actor);
        }
    }
}

/// The changes that run observers. They wait until the session is back in the world, where an observer may want it.
pub(crate) struct Turnover<G: BevyGame> {
    /// The actors that keep their entities, in order of id.
    staying: Vec<ActorId>,
    arrivals: Vec<Arrival<G>>,
    /// The entities that have changed hands, and whether each is now this player's.
    handovers: Vec<(Entity, bool)>,
}

impl<G: BevyGame> Turnover<G> {
    pub(crate) fn apply(self, world: &mut World) {
        despawn_unless(world, |id| self.staying.binary_search(&id).is_ok());
        for (entity, is_controlled) in self.handovers {
            set_controlled(world, entity, is_controlled);
        }
        for arrival in self.arrivals {
            arrival.spawn(world);
        }
    }
}

/// Writes the values of the entities that there are, and returns what is left to do.
pub(crate) fn refresh_all<G: BevyGame>(world: &mut World, session: &mut Session<G>) -> Turnover<G> {
    let is_new = std::mem::take(&mut session.is_new);
    let rules = session.rules();
    let mut turnover = Turnover { staying: Vec::new(), arrivals: Vec::new(), handovers: Vec::new() };
    for drawn in scene(session) {
        let known = world.resource::<ActorEntities>().get(drawn.actor.id).filter(|_| !is_new);
        let Some(entity) = known.and_then(|entity| world.get_entity_mut(entity).ok()) else {
            turnover.arrivals.push(Arrival::of(rules, drawn));
            continue;
        };
        turnover.staying.push(drawn.actor.id);
        if drawn.is_controlled != entity.contains::<Controlled>() {
            turnover.handovers.push((entity.id(), drawn.is_controlled));
        }
        refresh(entity, rules, drawn);
    }
    turnover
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
}

fn set_controlled(world: &mut World, entity: Entity, is_controlled: bool) {
    // An observer may have despawned it.
    let Ok(mut entity) = world.get_entity_mut(entity) else { return };
    if is_controlled {
        entity.insert(Controlled);
    } else {
        entity.remove::<Controlled>();
    }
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
