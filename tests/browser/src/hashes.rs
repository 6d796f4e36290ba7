//! Hashes that must be the same natively and in a browser.

use arena::bot::Bot;
use arena::game::{Arena, Body, Fizzles};
use arena::host::{Host, Player, bad_link};
use precast::prelude::*;
use precast::rewind::{History, RewindError, Worker};
use precast::transport::{Channel, ConnectionId, Memory, NetEvent, Transport};
use precast::{Rng, math};
use serde_json::{Value, json};
use xxhash_rust::xxh3::Xxh3;

const TICKS: u64 = 10_000;

/// Hashes every datagram that passes. A welcome holds a secret, which is random.
struct Tap(Memory, Xxh3);

impl Transport for Tap {
    fn poll(&mut self) -> Option<NetEvent> {
        let event = self.0.poll()?;
        if let NetEvent::Received(_, Channel::Datagram, bytes) = &event {
            self.1.update(bytes);
        }
        Some(event)
    }

    fn send(&mut self, to: ConnectionId, channel: Channel, bytes: &[u8]) {
        self.1.update(bytes);
        self.0.send(to, channel, bytes);
    }

    fn close(&mut self, connection: ConnectionId) {
        self.0.close(connection);
    }
}

fn add(hash: &mut Xxh3, rules: &Rules<Arena>, actor: ActorRef<'_, Body>) {
    let Body { at, facing, velocity } = *actor.body();
    let kit = &rules.game().kit;
    let attributes = [kit.health, kit.energy, kit.barrier, kit.speed, kit.kills].map(|attribute| actor.get(attribute));
    hash.update(&actor.id().get().to_le_bytes());
    for number in at.into_iter().chain(velocity).chain([facing.get()]).chain(attributes) {
        hash.update(&number.to_le_bytes());
    }
}

/// Four bots fight. One is on a bad link, and all that it sends and is sent counts too.
fn fight() -> Value {
    let rules = arena::kit::rules().unwrap();
    let mut host = Host::new(&rules, 1, 3, Memory::new());
    let mut player = Player::new(&rules, ClientConfig::default(), Tap(host.connect(), Xxh3::new()), 9);
    player.link.set_link(bad_link(150, 5));
    let mut bot = Bot::new(9);
    let mut states = Xxh3::new();
    for frame in 0..=TICKS {
        let now = rules.rate().duration(frame) + Duration::from_millis(frame.min(1));
        host.update(now);
        let stick = bot.play(&mut player.client);
        player.update(now, stick, &mut Fizzles::new());
        while player.client.poll_event().is_some() {}
        host.server.actors().for_each(|actor| add(&mut states, &rules, actor));
    }
    json!({
        "ticks": host.server.tick().get(),
        "kills": host.server.actors().map(|actor| actor.get(rules.game().kit.kills)).sum::<f32>(),
        "states": states.digest().to_string(),
        "wire": player.link.inner().1.digest().to_string(),
    })
}

fn functions() -> String {
    use math::*;
    let mut rng = Rng::seeded(1);
    let mut hash = Xxh3::new();
    for _ in 0..100_000 {
        let [any, unit, positive] = [-80.0..80.0, -1.0..1.0, 0.001..1000.0].map(|range| rng.range(range));
        let of_any = [sin, cos, tan, atan, tanh, cbrt, exp, exp2].map(|function| function(any));
        let of_positive = [ln, log2, log10].map(|function| function(positive));
        let others =
            [asin(unit), acos(unit), atan2(any, unit), hypot(any, positive), powf(positive, unit), sin_cos(any).1];
        of_any.iter().chain(&of_positive).chain(&others).for_each(|result| hash.update(&result.to_le_bytes()));
    }
    hash.digest().to_string()
}

fn ask_a_worker() -> Result<u32, RewindError> {
    Worker::inline(History::<u32>::new(8)).run(|_| Ok(7))?.wait()
}

pub fn all() -> Value {
    json!({ "fight": fight(), "functions": functions(), "worker": ask_a_worker().ok() })
}
