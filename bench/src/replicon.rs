//! The `server` benchmark's workload on bevy_replicon.

use bevy::ecs::schedule::ScheduleLabel;
use bevy::prelude::*;
use bevy::state::app::StatesPlugin;
use bevy_replicon::prelude::*;
use bevy_replicon::test_app::{ServerTestAppExt, TestClientEntity};
use serde::{Deserialize, Serialize};

use crate::measure::time;
use crate::server::{SPEED, Walkers};

#[derive(Component, Serialize, Deserialize)]
struct Position([f32; 3]);

#[derive(Message, Serialize, Deserialize)]
struct Steer([f32; 3]);

/// On a client's entity: the actor that it moves.
#[derive(Component)]
struct Controls(Entity);

/// Replicon sends an update after each run of this.
#[derive(ScheduleLabel, Clone, Debug, PartialEq, Eq, Hash)]
pub struct NetworkTick;

fn walk(mut inputs: MessageReader<FromClient<Steer>>, clients: Query<&Controls>, mut actors: Query<&mut Position>) {
    for input in inputs.read() {
        let actor = input.client_id.entity().and_then(|client| clients.get(client).ok());
        if let Some(mut position) = actor.and_then(|actor| actors.get_mut(actor.0).ok()) {
            position.0.iter_mut().zip(input.message.0).for_each(|(at, heading)| *at += heading * SPEED / 60.0);
        }
    }
}

/// An app that replicates nothing yet.
pub fn bare_app() -> App {
    let mut app = App::new();
    app.add_plugins((MinimalPlugins, StatesPlugin, RepliconPlugins.set(ServerPlugin::new(NetworkTick))));
    app
}

fn app() -> App {
    let mut app = bare_app();
    app.replicate::<Position>().add_client_message::<Steer>(Channel::Unreliable).finish();
    app
}

pub struct Replicon {
    server: App,
    clients: Vec<App>,
    walkers: Walkers,
}

impl Replicon {
    pub fn new(mut walkers: Walkers) -> Self {
        let (mut server, mut clients) = (app(), Vec::from_iter(walkers.headings.iter().map(|_| app())));
        server.add_systems(Update, walk);
        for client in &mut clients {
            server.connect_client(client);
            let actor = server.world_mut().spawn((Replicated, Position(walkers.start()))).id();
            server.world_mut().entity_mut(**client.world().resource::<TestClientEntity>()).insert(Controls(actor));
        }
        let mut this = Self { server, clients, walkers };
        (0..2).for_each(|_| _ = this.second());
        let (count, world) = (this.clients.len(), this.clients[0].world_mut());
        assert_eq!(world.query::<&Position>().iter(world).count(), count);
        this
    }

    /// The server's nanoseconds and bytes for one second of play.
    pub fn second(&mut self) -> [f64; 2] {
        let mut totals = [0.0; 2];
        for tick in 0..60 {
            self.walkers.steer(0.02);
            for (client, heading) in self.clients.iter_mut().zip(&self.walkers.headings) {
                self.server.exchange_with_client(client);
                client.world_mut().write_message(Steer(*heading));
                client.update();
                self.server.exchange_with_client(client);
            }
            totals[0] += time(|| {
                if tick % 3 == 0 {
                    self.server.world_mut().run_schedule(NetworkTick);
                }
                self.server.update();
            });
            totals[1] += self
                .server
                .world()
                .resource::<ServerMessages>()
                .iter_sent()
                .map(|sent| sent.2.len() as f64)
                .sum::<f64>();
        }
        totals
    }
}
