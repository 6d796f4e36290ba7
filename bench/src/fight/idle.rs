//! What actors that do nothing cost a client on each frame.

use precast::Rng;
use precast::prelude::*;
use precast::transport::{Link, Memory, Simulated};

use super::game::{Body, Fight, Moves, Stick, rules, standing};
use crate::measure::{quantile, time};

/// A server and one client, who walks and dashes among fighters that stand still.
struct Crowd {
    server: Server<Fight>,
    door: Memory,
    client: Client<Fight>,
    link: Simulated<Memory>,
    moves: Moves,
    frame: u64,
}

impl Crowd {
    fn new(size: usize, seed: u64) -> Self {
        let (rules, moves) = rules();
        let mut server = Server::new(rules.clone(), ServerConfig::default().ticks_per_update(3).seed(seed));
        let mut rng = Rng::seeded(seed);
        for _ in 0..size {
            let [x, z] = [(); 2].map(|()| rng.range(-500.0..500.0));
            server.spawn(Spawn::new(Body { at: standing(x, z), ..Body::default() }).tag(rules.game().fighter));
        }
        let (door, end) = (Memory::new(), Memory::new());
        end.connect(&door);
        let client = Client::new(rules, ClientConfig::default());
        let link = Simulated::new(end, Link::ping(100).loss(0.02), seed);
        let mut crowd = Self { server, door, client, link, moves, frame: 0 };
        while crowd.client.scene().count() <= size {
            crowd.run(60);
        }
        crowd.run(120);
        crowd
    }

    /// Returns the nanoseconds of the client's `update`s.
    fn run(&mut self, frames: u64) -> f64 {
        (0..frames).map(|_| self.run_frame()).sum()
    }

    fn run_frame(&mut self) -> f64 {
        let Self { server, door, client, link, moves, frame } = self;
        *frame += 1;
        let now = server.rules().rate().duration(*frame);
        server.receive(door);
        server.update(now);
        server.send(door);
        while let Some(event) = server.poll_event() {
            if let ServerEvent::Joined(player) = event {
                let fighter = Spawn::new(Body::default()).tag(server.rules().game().fighter).grant(moves.dash);
                server.spawn(fighter.controlled_by(player));
            }
        }
        let way = *frame as f32 / 60.0;
        let _on_cooldown = client.activate(moves.dash, [way.cos(), 0.0, way.sin()]);
        link.advance(now);
        client.receive(link);
        let took = time(|| client.update(now, Stick { walk: [way.cos(), way.sin()], facing: way }, &mut ()));
        client.send(link);
        while client.poll_event().or_else(|| client.poll_scene_event()).is_some() {}
        took
    }
}

/// The time of a client's `update` among 20,000 actors, against 200. The two take turns.
pub fn frame_ratio(seed: u64) -> f64 {
    let mut crowds = [200, 20_000].map(|size| Crowd::new(size, seed));
    let samples: Vec<_> = (0..40).map(|_| crowds.each_mut().map(|crowd| crowd.run(30))).collect();
    let [few, many] = [0, 1].map(|side| quantile(&mut Vec::from_iter(samples.iter().map(|it| it[side])), 0.5));
    eprintln!("An update takes {:.1} µs among 200 still actors, and {:.1} µs among 20,000", few / 3e4, many / 3e4);
    many / few
}
