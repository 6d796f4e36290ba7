//! What actors that do nothing cost a client on each frame.
//!
//! The client is timed alone, on a tape of what a server sent it. A server in the same process would empty the cache
//! between any two frames.

use precast::Rng;
use precast::prelude::*;
use precast::transport::{Link, Memory, NetEvent, Simulated, Transport};

use super::game::{Body, Fight, Moves, Stick, rules, standing};
use crate::measure::{quantile, time};

const SAMPLES: usize = 40;
const FRAMES_PER_SAMPLE: usize = 30;
/// After the last actor has arrived.
const WARM_UP_FRAMES: usize = 120;

/// What arrives on each frame.
type Tape = Vec<Vec<NetEvent>>;

/// A player who walks and dashes.
struct Player {
    client: Client<Fight>,
    moves: Moves,
    frame: u64,
}

impl Player {
    fn new() -> Self {
        let (rules, moves) = rules();
        Self { client: Client::new(rules, ClientConfig::default()), moves, frame: 0 }
    }

    fn now(&self) -> Duration {
        self.client.rules().rate().duration(self.frame)
    }

    /// Returns the nanoseconds of the `update`.
    fn run_frame(&mut self, arrived: &[NetEvent]) -> f64 {
        let now = self.now();
        let way = self.frame as f32 / 60.0;
        let client = &mut self.client;
        let _on_cooldown = client.activate(self.moves.dash, [way.cos(), 0.0, way.sin()]);
        arrived.iter().for_each(|event| client.handle(event.clone()));
        let took = time(|| client.update(now, Stick { walk: [way.cos(), way.sin()], facing: way }, &mut ()));
        while client.poll_event().or_else(|| client.poll_scene_event()).is_some() {}
        self.frame += 1;
        took
    }

    /// Returns the nanoseconds of the `update`s.
    fn play(&mut self, frames: &[Vec<NetEvent>]) -> f64 {
        let run_frame = |arrived: &Vec<_>| {
            let took = self.run_frame(arrived);
            while self.client.poll_outgoing().is_some() {}
            took
        };
        frames.iter().map(run_frame).sum()
    }
}

/// Plays among `size` fighters that stand still. Returns the tape, and the player as they were at its end.
fn record(size: usize, seed: u64) -> (Tape, Player) {
    let (rules, moves) = rules();
    let fighter = rules.game().fighter;
    let mut server = Server::new(rules, ServerConfig::default().ticks_per_update(3).seed(seed));
    let mut rng = Rng::seeded(seed);
    for _ in 0..size {
        let [x, z] = [(); 2].map(|()| rng.range(-500.0..500.0));
        server.spawn(Spawn::new(Body { at: standing(x, z), ..Body::default() }).tag(fighter));
    }
    let (mut door, end) = (Memory::new(), Memory::new());
    end.connect(&door);
    let mut link = Simulated::new(end, Link::ping(100).loss(0.02), seed);
    let mut player = Player::new();

    let mut tape = Tape::new();
    let mut frames_left = WARM_UP_FRAMES + SAMPLES * FRAMES_PER_SAMPLE;
    while frames_left > 0 {
        server.receive(&mut door);
        server.update(player.now());
        server.send(&mut door);
        while let Some(event) = server.poll_event() {
            if let ServerEvent::Joined(id) = event {
                server.spawn(Spawn::new(Body::default()).tag(fighter).grant(moves.dash).controlled_by(id));
            }
        }
        link.advance(player.now());
        let arrived: Vec<_> = std::iter::from_fn(|| link.poll()).collect();
        player.run_frame(&arrived);
        player.client.send(&mut link);
        tape.push(arrived);
        frames_left -= usize::from(player.client.scene().count() > size);
    }
    (tape, player)
}

/// The time of a client's `update` among 20,000 actors, against 200. The two take turns.
pub fn frame_ratio(seed: u64) -> f64 {
    let recorded = [200, 20_000].map(|size| record(size, seed));
    let mut sides = recorded.each_ref().map(|(tape, _)| {
        let (joining, timed) = tape.split_at(tape.len() - SAMPLES * FRAMES_PER_SAMPLE);
        let mut player = Player::new();
        player.play(joining);
        (player, timed.chunks(FRAMES_PER_SAMPLE), Vec::new())
    });
    for _ in 0..SAMPLES {
        for (player, chunks, samples) in &mut sides {
            samples.extend(chunks.next().map(|frames| player.play(frames)));
        }
    }
    for ((player, ..), (_, live)) in sides.iter().zip(&recorded) {
        assert_eq!(player.client.stats(), live.client.stats(), "the tape plays as its match did");
    }
    let [few, many] = sides.map(|(.., mut samples)| quantile(&mut samples, 0.5) / FRAMES_PER_SAMPLE as f64);
    eprintln!("An update takes {:.1} µs among 200 still actors, and {:.1} µs among 20,000", few / 1e3, many / 1e3);
    many / few
}
