//! A hundred clients in memory, against bevy_replicon. Only the server's time is counted.
//!
//! On both sides each client sends an input on every tick, and the server moves that client's actor by it.

use precast::Rng;
use precast::prelude::*;
use precast::transport::{Channel, ConnectionId, Memory, NetEvent, Transport};

use crate::measure::{Figure, figure, quantile, time};
use crate::replicon::Replicon;

pub const SPEED: f32 = 6.0;

/// Where each actor starts, and the direction that it is steered in on each tick.
pub struct Walkers {
    rng: Rng,
    pub headings: Vec<[f32; 3]>,
    /// How much of the movement is up and down.
    climb: f32,
}

impl Walkers {
    fn new(count: usize, climb: f32, seed: u64) -> Self {
        let mut walkers = Self { rng: Rng::seeded(seed), headings: vec![[0.0; 3]; count], climb };
        walkers.steer(1.0);
        walkers
    }

    pub fn start(&mut self) -> [f32; 3] {
        [self.rng.range(-100.0..100.0), 1.0, self.rng.range(-100.0..100.0)]
    }

    /// Each turns with this chance.
    pub fn steer(&mut self, chance: f32) {
        for heading in &mut self.headings {
            if self.rng.chance(chance) {
                let (sin, cos) = self.rng.range(0.0..6.3).sin_cos();
                *heading = [cos, self.climb * self.rng.range(-1.0..1.0), sin];
            }
        }
    }
}

struct Plain;

impl Game for Plain {
    type Input = [f32; 3];
    type Body = [f32; 3];
    type View<'v> = ();

    fn step(&self, cx: &mut Cx<Self>) {
        let (heading, stride) = (*cx.input(), SPEED * cx.dt());
        cx.body_mut().iter_mut().zip(heading).for_each(|(at, heading)| *at += heading * stride);
    }
}

/// Holds what the server sends, so that carrying it to the clients is not counted on either side.
#[derive(Default)]
pub struct Tray(pub Vec<(ConnectionId, Channel, Vec<u8>)>);

impl Transport for Tray {
    fn poll(&mut self) -> Option<NetEvent> {
        None
    }

    fn send(&mut self, to: ConnectionId, channel: Channel, bytes: &[u8]) {
        self.0.push((to, channel, bytes.to_vec()));
    }

    fn close(&mut self, connection: ConnectionId) {
        panic!("{connection} was dropped");
    }
}

struct Precast {
    server: Server<Plain>,
    net: Memory,
    clients: Vec<(Client<Plain>, Memory)>,
    walkers: Walkers,
    frame: u64,
}

impl Precast {
    /// Each client sees `seen` actors, or all.
    fn new(walkers: Walkers, seen: Option<usize>, idle: usize) -> Self {
        let (rules, net, count) = (
            Rules::builder(TickRate::hz(60)).build(Plain).expect("the rules are sound"),
            Memory::new(),
            walkers.headings.len(),
        );
        let server = Server::new(
            rules.clone(),
            ServerConfig::default().ticks_per_update(3).max_players(count).max_handshakes(count).seed(0),
        );
        let clients: Vec<_> =
            (0..count).map(|_| (Client::new(rules.clone(), ClientConfig::default()), Memory::new())).collect();
        clients.iter().for_each(|client| _ = client.1.connect(&net));
        let mut this = Self { server, net, clients, walkers, frame: 0 };
        this.second();
        let players: Vec<_> = this.server.players().collect();
        let actors: Vec<_> = players
            .iter()
            .map(|player| this.server.spawn(Spawn::new(this.walkers.start()).controlled_by(*player)))
            .collect();
        (0..idle).for_each(|_| _ = this.server.spawn(Spawn::default()));
        for (index, player) in players.into_iter().enumerate() {
            let near = seen.map(|seen| actors.iter().copied().cycle().skip(index).take(seen).collect::<Vec<_>>());
            this.server.set_interest(player, near.as_deref());
        }
        (0..5).for_each(|_| _ = this.second());
        assert!(this.clients.iter().all(|client| client.0.actors().count() == seen.unwrap_or(count + idle)));
        this
    }

    /// The server's nanoseconds and bytes for one second of play.
    fn second(&mut self) -> [f64; 2] {
        let (mut totals, mut tray) = ([0.0; 2], Tray::default());
        for _ in 0..60 {
            self.frame += 1;
            self.walkers.steer(0.02);
            let now = TickRate::hz(60).duration(self.frame);
            for ((client, link), heading) in self.clients.iter_mut().zip(&self.walkers.headings) {
                client.receive(link);
                client.update(now, *heading, &mut ());
                client.send(link);
                while client.poll_event().is_some() {}
            }
            let arrived: Vec<_> = std::iter::from_fn(|| self.net.poll()).collect();
            totals[0] += time(|| {
                arrived.into_iter().for_each(|event| self.server.handle(event));
                self.server.update(now);
                self.server.send(&mut tray);
            });
            for (to, channel, bytes) in tray.0.drain(..) {
                totals[1] += bytes.len() as f64;
                self.net.send(to, channel, &bytes);
            }
        }
        totals
    }
}

/// The median time and bytes of each contender over `seconds`, which they take in turn.
fn compare(seconds: usize, contenders: [&mut dyn FnMut() -> [f64; 2]; 2]) -> [[f64; 2]; 2] {
    let [first, second] = contenders;
    let samples: Vec<_> = (0..seconds).map(|_| [first(), second()]).collect();
    [0, 1].map(|side| {
        [0, 1].map(|what| quantile(&mut samples.iter().map(|sample| sample[side][what]).collect::<Vec<_>>(), 0.5))
    })
}

pub fn run(seed: u64) -> Vec<Figure> {
    let against_replicon = |climb| {
        let (mut ours, mut theirs) =
            (Precast::new(Walkers::new(100, climb, seed), None, 0), Replicon::new(Walkers::new(100, climb, seed)));
        let figures = compare(9, [&mut || ours.second(), &mut || theirs.second()]);
        let settled = |client: &Client<Plain>| {
            client.actors().all(|actor| {
                ours.server.actor(actor.id()).is_some_and(|it| (it.body()[0] - actor.body()[0]).abs() < 0.7)
            })
        };
        assert!(ours.clients.iter().all(|client| settled(&client.0)), "no actor was held back by the budget");
        figures
    };
    let ([ours, theirs], flying) = (against_replicon(0.0), against_replicon(0.5));
    let [mut bare, mut furnished] = [0, 100].map(|idle| Precast::new(Walkers::new(20, 0.0, seed), None, idle));
    let idle = compare(3, [&mut || bare.second(), &mut || furnished.second()]);
    let [mut few, mut many] = [100, 1000].map(|count| Precast::new(Walkers::new(count, 0.0, seed), Some(50), 0));
    let scale = compare(7, [&mut || few.second(), &mut || many.second()]);
    vec![
        figure("bytes_over_replicon", ours[1] / theirs[1]).at_most(0.67),
        figure("cpu_over_replicon", ours[0] / theirs[0]).at_most(1.0),
        figure("idle_actor_bytes", (idle[1][1] - idle[0][1]) / 100.0).at_most(0.0),
        figure("tenfold_clients_ratio", scale[1][0] / scale[0][0]).at_most(12.0),
        figure("bytes_over_replicon_flying", flying[0][1] / flying[1][1]),
        figure("bytes_per_client_second", ours[1] / 100.0),
        figure("server_ms_per_second", ours[0] / 1e6),
    ]
}
