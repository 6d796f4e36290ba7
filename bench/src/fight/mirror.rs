//! What everyone may see of the fight, copied into bevy_replicon for it to replicate.
//!
//! It is given every advantage. Its numbers are packed by hand to the range of the field, a bolt's launch is left for
//! its spawn to imply, it loses no packet, and it hears its acknowledgements at once.

use std::collections::{BTreeMap, VecDeque};

use bevy::ecs::component::Mutable;
use bevy::ecs::entity::MapEntities;
use bevy::prelude::*;
use bevy_replicon::prelude::*;
use bevy_replicon::test_app::{ServerTestAppExt, TestClientEntity};
use precast::{ActorId, ActorRef, Cue};
use serde::{Deserialize, Serialize};

use super::game::{Body, Fight};
use super::stage::Stage;
use crate::measure::time;
use crate::replicon::{NetworkTick, bare_app};

/// Three 16-bit coordinates in 128ths of a metre. Bytes are smaller on its wire than numbers of this size.
type Place = [[u8; 2]; 3];

#[derive(Component, PartialEq, Serialize, Deserialize)]
struct Fighter(Place, [u8; 2]);

#[derive(Component, PartialEq, Serialize, Deserialize)]
struct Bolt(Place);

#[derive(Component, PartialEq, Serialize, Deserialize)]
struct Instigator(
    #[entities]
    #[serde(with = "bevy_replicon::compact_entity")]
    Entity,
);

#[derive(Component, PartialEq, Serialize, Deserialize)]
struct Health(f32);

#[derive(Component, PartialEq, Serialize, Deserialize)]
struct Shield(f32);

/// The tick on which it ends. The speed and the tag follow from it.
#[derive(Component, PartialEq, Serialize, Deserialize)]
struct Slowed(u16);

#[derive(Message, Serialize, Deserialize)]
enum Played {
    /// The point and the normal, which say all that is needed without the bolt.
    Impact([f32; 3], [f32; 3]),
    Hurt(#[serde(with = "bevy_replicon::compact_entity")] Entity, f32),
    Boom(#[serde(with = "bevy_replicon::compact_entity")] Entity, [f32; 3]),
}

impl MapEntities for Played {
    fn map_entities<M: EntityMapper>(&mut self, mapper: &mut M) {
        if let Self::Hurt(entity, _) | Self::Boom(entity, _) = self {
            *entity = mapper.get_mapped(*entity);
        }
    }
}

fn app() -> App {
    let mut app = bare_app();
    app.replicate::<Fighter>()
        .replicate::<Bolt>()
        .replicate_once::<Instigator>()
        .replicate::<Health>()
        .replicate::<Shield>()
        .replicate::<Slowed>()
        .add_mapped_server_message::<Played>(Channel::Unordered)
        .finish();
    app
}

fn set<C: Component<Mutability = Mutable> + PartialEq>(entity: &mut EntityWorldMut<'_>, value: C) {
    match entity.get_mut::<C>() {
        Some(mut held) => drop(held.set_if_neq(value)),
        None => drop(entity.insert(value)),
    }
}

/// What its clients said after each update: who, on which channel, and what.
pub type Replies = VecDeque<Vec<(Entity, usize, Vec<u8>)>>;

pub struct Mirror {
    server: App,
    /// There are none when their replies are on tape, so that they do not push the server out of the cache.
    clients: Vec<App>,
    pub replies: Replies,
    entities: BTreeMap<ActorId, Entity>,
}

impl Mirror {
    pub fn new(clients: usize) -> Self {
        let mut server = app();
        let mut clients = Vec::from_iter((0..clients).map(|_| app()));
        clients.iter_mut().for_each(|client| server.connect_client(client));
        Self { server, clients, replies: Replies::new(), entities: BTreeMap::new() }
    }

    pub fn taped(clients: usize, replies: Replies) -> Self {
        Self { clients: Vec::new(), replies, ..Self::new(clients) }
    }

    /// Sends one update of `battle` as it stands. Returns the server's nanoseconds and bytes.
    pub fn update(&mut self, battle: &Stage) -> [f64; 2] {
        let game = battle.server.rules().game();
        for (_, entity) in self.entities.extract_if(.., |id, _| battle.server.actor(*id).is_none()) {
            self.server.world_mut().despawn(entity);
        }
        for actor in battle.server.actors() {
            self.copy(game, actor, battle.server.tick().get());
        }
        for message in battle.cues.iter().filter_map(|cue| translate(game, cue, &self.entities)) {
            self.server.world_mut().write_message(ToClients { targets: SendTargets::CLIENTS_ONLY, message });
        }
        let took = time(|| {
            self.server.world_mut().run_schedule(NetworkTick);
            self.server.update();
        });
        let sent = self.server.world().resource::<ServerMessages>().iter_sent();
        let bytes = sent.map(|sent| sent.2.len() as f64).sum();
        if self.clients.is_empty() {
            let mut messages = self.server.world_mut().resource_mut::<ServerMessages>();
            messages.drain_sent().for_each(drop);
            for (client, channel, reply) in self.replies.pop_front().expect("the tape is long enough") {
                messages.insert_received(client, channel, reply);
            }
        } else {
            self.run_clients();
        }
        [took, bytes]
    }

    fn run_clients(&mut self) {
        let mut replies = Vec::new();
        for client in &mut self.clients {
            self.server.exchange_with_client(client);
            client.update();
            let entity = **client.world().resource::<TestClientEntity>();
            let sent = client.world().resource::<ClientMessages>().iter_sent();
            replies.extend(sent.map(|(channel, reply)| (entity, channel, reply.to_vec())));
            self.server.exchange_with_client(client);
        }
        self.replies.push_back(replies);
        let world = self.clients[0].world_mut();
        let held = world.query_filtered::<(), Or<(With<Fighter>, With<Bolt>)>>().iter(world).count();
        assert_eq!(held, self.entities.len());
    }

    fn copy(&mut self, game: &Fight, actor: ActorRef<'_, Body>, tick: u64) {
        let world = self.server.world_mut();
        let instigator = self.entities.get(&actor.instigator()).copied();
        let entity = *self.entities.entry(actor.id()).or_insert_with(|| world.spawn(Replicated).id());
        let entity = &mut world.entity_mut(entity);
        let place = actor.body().at.get().map(|part| ((part * 128.0) as i16).to_le_bytes());
        if !actor.has(game.fighter) {
            set(entity, Bolt(place));
            return set(entity, Instigator(instigator.expect("fighters come first")));
        }
        let facing = (actor.body().facing.get() / std::f32::consts::TAU * 65_536.0).round() as i16;
        set(entity, Fighter(place, facing.to_le_bytes()));
        set(entity, Health(actor.get(game.health)));
        set(entity, Shield(actor.get(game.shield)));
        match actor.effect(game.slow).and_then(|effect| effect.progress()) {
            Some(progress) => {
                set(entity, Slowed((tick + (progress.left().as_secs_f64() * 60.0).round() as u64) as u16))
            }
            None => drop(entity.remove::<Slowed>()),
        }
    }
}

fn translate(game: &Fight, cue: &Cue, entities: &BTreeMap<ActorId, Entity>) -> Option<Played> {
    let impact = cue.payload(game.impact).map(|impact| Played::Impact(impact.point, impact.normal));
    let hurt = || Some(Played::Hurt(*entities.get(&cue.target())?, cue.payload(game.hurt)?));
    let boom = || Some(Played::Boom(*entities.get(&cue.target())?, cue.payload(game.boom)?));
    impact.or_else(hurt).or_else(boom)
}
