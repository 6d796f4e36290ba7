//! Hashes that must be the same natively and in a browser.

use precast::prelude::*;
use precast::rewind::{History, RewindError, Worker};
use precast::transport::{Channel, ConnectionId, Link, Memory, NetEvent, Simulated, Transport};
use precast::{Rng, math};
use precast_playground::{Body, Field, Kit, Stick};
use serde_json::{Value, json};
use xxhash_rust::xxh3::Xxh3;

const TICKS: u64 = 10_000;
const BOTS: u32 = 4;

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

fn add(hash: &mut Xxh3, rules: &Rules<Field>, actor: ActorRef<'_, Body>) {
    hash.update(&actor.id().get().to_le_bytes());
    for number in actor.body().iter().copied().chain(rules.all().map(|attribute| actor.get(attribute))) {
        hash.update(&number.to_le_bytes());
    }
}

/// A player on a bad link, who walks about and tries every ability.
struct Bot {
    client: Client<Field>,
    link: Simulated<Tap>,
    stick: Stick,
}

impl Bot {
    fn play(&mut self, now: Duration, kit: &Kit, rng: &mut Rng) {
        let target = self.client.actors().nth(rng.below(BOTS) as usize).filter(|_| rng.chance(0.05));
        if let Some(target) = target {
            let way = [rng.range(-1.0..1.0), 0.0, rng.range(-1.0..1.0)];
            self.stick = Stick { walk: way, aim: way, ..Stick::default() };
            let _refused_or_not = self.client.issue(kit.any_command(rng, target.id(), [*target.body(), way]));
        }
        self.link.advance(now);
        self.client.receive(&mut self.link);
        self.client.update(now, self.stick, &mut Vec::new());
        self.client.send(&mut self.link);
        while self.client.poll_event().is_some() {}
    }
}

/// Bots fight. Each of the server's states counts, and all that they send and are sent.
fn fight() -> Value {
    let (rules, kit) = precast_playground::rules();
    let mut server = Server::new(rules.clone(), ServerConfig::default().ticks_per_update(2).seed(1));
    let mut door = Memory::new();
    let join = |seed: u32| {
        let end = Memory::new();
        end.connect(&door);
        let link = Simulated::new(Tap(end, Xxh3::new()), Link::ping(150).jitter(8).loss(0.05), seed.into());
        Bot { client: Client::new(rules.clone(), ClientConfig::default()), link, stick: Stick::default() }
    };
    let mut bots: Vec<_> = (0..BOTS).map(join).collect();
    let mut rng = Rng::seeded(9);
    let mut states = Xxh3::new();
    let mut verdicts = 0;
    for frame in 0..=TICKS {
        let now = rules.rate().duration(frame) + Duration::from_millis(frame.min(1));
        server.receive(&mut door);
        server.update(now);
        server.send(&mut door);
        while let Some(event) = server.poll_event() {
            match event {
                ServerEvent::Joined(player) => _ = server.spawn(kit.fighter().controlled_by(player)),
                ServerEvent::Verdict { .. } => verdicts += 1,
                _ => {}
            }
        }
        bots.iter_mut().for_each(|bot| bot.play(now, &kit, &mut rng));
        server.actors().for_each(|actor| add(&mut states, &rules, actor));
    }
    json!({
        "ticks": server.tick().get(),
        "verdicts": verdicts,
        "states": states.digest().to_string(),
        "wire": bots.iter().map(|bot| bot.link.inner().1.digest().to_string()).collect::<Vec<_>>(),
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
