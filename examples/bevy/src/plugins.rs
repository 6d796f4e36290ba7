//! The client and the server as resources, actors as entities, and verdicts and cues as messages.

use std::collections::BTreeMap;

use bevy_app::prelude::*;
use bevy_ecs::prelude::*;
use bevy_time::{Real, Time};
use precast::prediction::Verdict;
use precast::transport::{Memory, Simulated};
use precast::{ActorId, Client, Cue, CueInstance, Event, Refusal, Server, ServerEvent, Spawn};

use crate::game::Wizards;

#[derive(Resource)]
pub struct Host(pub Server<Wizards>, pub Memory);

#[derive(Resource)]
pub struct Player(pub Client<Wizards>, pub Simulated<Memory>);

/// The input for this frame. A game would fill it from the keyboard.
#[derive(Resource, Default)]
pub struct Stick(pub f32);

/// An entity that mirrors an actor. The simulation owns the state, so write to it only through abilities.
#[derive(Component)]
pub struct Mirror(pub ActorId);

#[derive(Component, Debug, Default)]
pub struct Position(pub f32);

#[derive(Component, Debug, Default)]
pub struct Mana(pub f32);

#[derive(Message)]
pub struct Settled(pub Verdict<Refusal>);

#[derive(Message, Debug)]
pub enum Sound {
    Play(Cue),
    Stop(CueInstance),
}

pub fn server(app: &mut App) {
    app.add_systems(PreUpdate, run_server.before(run_client));
}

/// It runs on each frame and not in `FixedUpdate`, since the client keeps a clock of its own.
pub fn client(app: &mut App) {
    app.init_resource::<Stick>().add_message::<Settled>().add_message::<Sound>();
    app.add_systems(PreUpdate, run_client).add_systems(PostUpdate, (read_events, mirror).chain());
}

fn run_server(time: Res<Time<Real>>, mut host: ResMut<Host>) {
    let Host(server, transport) = &mut *host;
    server.receive(transport);
    server.update(time.elapsed());
    server.send(transport);
    while let Some(event) = server.poll_event() {
        if let ServerEvent::Joined(player) = event {
            server.spawn(Spawn::default().controlled_by(player).grant(server.rules().game().blink));
        }
    }
}

fn run_client(time: Res<Time<Real>>, stick: Res<Stick>, mut player: ResMut<Player>, mut commands: Commands) {
    let Player(client, transport) = &mut *player;
    transport.advance(time.elapsed());
    client.receive(transport);
    client.update(time.elapsed(), stick.0, &mut commands.reborrow());
    client.send(transport);
}

/// It runs after `Update`, so a press shows on its own frame.
fn read_events(
    mut player: ResMut<Player>,
    mut entities: Local<BTreeMap<ActorId, Entity>>,
    mut commands: Commands,
    mut verdicts: MessageWriter<Settled>,
    mut sounds: MessageWriter<Sound>,
) {
    while let Some(event) = player.0.poll_event() {
        match event {
            Event::Appeared(actor) => {
                entities.insert(actor, commands.spawn((Mirror(actor), Position::default(), Mana::default())).id());
            }
            Event::Despawned(actor) | Event::Hidden(actor) => {
                entities.remove(&actor).into_iter().for_each(|entity| commands.entity(entity).despawn());
            }
            Event::Verdict(verdict) => _ = verdicts.write(Settled(verdict)),
            Event::Cue(cue) => _ = sounds.write(Sound::Play(cue)),
            Event::CueCancelled(instance) => _ = sounds.write(Sound::Stop(instance)),
            _ => {}
        }
    }
}

fn mirror(player: Res<Player>, mut mirrors: Query<(&Mirror, &mut Position, &mut Mana)>) {
    let client = &player.0;
    for (Mirror(id), mut position, mut mana) in &mut mirrors {
        position.0 = client.drawn(*id).unwrap_or(position.0);
        mana.0 = client.actor(*id).map_or(mana.0, |actor| actor.get(client.rules().game().mana));
    }
}
