//! Whether the server agrees with what a shooter saw, and what a liar can get.

use std::collections::BTreeMap;

use precast::Rng;
use precast::prelude::*;
use precast::rewind::{Clamp, Hitbox, Pose, Rig, Trace};
use precast::testkit::{Link, Match};
use precast::transport::{Channel, ConnectionId, Memory, NetEvent, Transport};

use crate::measure::{Figure, figure};

const SHOTS: usize = 20_000;
/// Half of the target's width and depth.
const HALF: [f32; 2] = [0.3, 0.15];

/// A body is how far it has strafed and how far it has turned. An input is the direction of each.
struct Range(Rig);

impl Game for Range {
    type Input = [f32; 2];
    type Body = [f32; 2];
    type View<'v> = ();

    fn step(&self, cx: &mut Cx<Self>) {
        let ([strafe, turn], dt) = (*cx.input(), cx.dt());
        *cx.body_mut() = [cx.body()[0] + strafe * 6.0 * dt, cx.body()[1] + turn * 3.0 * dt];
    }

    fn blend(&self, from: &[f32; 2], to: &[f32; 2], t: f32) -> [f32; 2] {
        [0, 1].map(|part| from[part] + (to[part] - from[part]) * t)
    }

    fn rig(&self, _: ActorRef<'_, [f32; 2]>) -> Option<&Rig> {
        Some(&self.0)
    }

    fn pose(&self, &[x, yaw]: &[f32; 2], bones: &mut [Pose]) {
        bones[0] = Pose::at([x, 0.0, 20.0]).rotated([0.0, (yaw / 2.0).sin(), 0.0, (yaw / 2.0).cos()]);
    }
}

/// A shot along a line plays a cue that says whether it hit, and where that side had the target.
fn rules() -> (Rules<Range>, AbilityId<f32>, CueId<(bool, f32)>) {
    let mut rules = Rules::builder(TickRate::hz(60));
    let result = rules.cue("Result");
    let fire = AbilityDef::instant(move |cx, x: f32| {
        let hit = !cx.trace(Trace::ray([x, 0.0, 0.0], [x, 0.0, 50.0]))?.is_empty();
        let along = cx.trace(Trace::ray([x - 50.0, 0.0, 20.0], [x + 50.0, 0.0, 20.0]))?;
        cx.cue_on(
            cx.id(),
            result,
            (hit, along.first().map_or(f32::NAN, |hit| (hit.entry.point[0] + hit.exit.point[0]) / 2.0)),
        );
        Ok(())
    });
    let (fire, rig) =
        (rules.ability("Fire", fire), Rig::new([Hitbox::cuboid([HALF[0], 0.9, HALF[1]])]).expect("a box is sound"));
    (rules.build(Range(rig)).expect("the rules are sound"), fire, result)
}

/// The share of shots on which the two sides agree, and the share that the client saw hit.
fn agreement(seed: u64, clamp: Clamp) -> [f64; 2] {
    let ((rules, fire, result), mut rng) = (rules(), Rng::seeded(seed));
    let mut game = Match::with_config(rules, ServerConfig::default().ticks_per_update(3).clamp(clamp), seed);
    let (target, me) = (
        game.server_mut().spawn(Spawn::default()),
        game.join(Link::ping(200).jitter(20).loss(0.05), Spawn::default().grant(fire)),
    );
    let (mut seen, mut agreed, mut hit, mut turn_at, mut strafe) = (BTreeMap::new(), 0, 0, 0, 1.0);
    game.run(60);
    for frame in 0..SHOTS * 4 + 60 {
        // It reverses at once, every 0.25 to 1 s.
        if frame == turn_at {
            (turn_at, strafe) = (frame + 15 + rng.below(46) as usize, -strafe);
            game.server_mut().drive(target, [strafe, rng.range(-1.0..1.0)]);
        }
        if let Some([x, yaw]) = game.client(me).drawn(target).filter(|_| frame % 4 == 0 && frame < SHOTS * 4) {
            let width = 2.0 * (HALF[0] * yaw.cos().abs() + HALF[1] * yaw.sin().abs());
            game.client_mut(me).activate(fire, x + rng.range(-width..width)).expect("nothing stops a shot");
        }
        let cues = game
            .take_events(me)
            .into_iter()
            .filter_map(|event| if let Event::Cue(cue) = event { Some(cue) } else { None });
        seen.extend(cues.map(|cue| (cue.instance(), cue.payload(result).is_some_and(|result| result.0))));
        game.step();
        for event in game.take_server_events() {
            if let ServerEvent::Cue(cue) = event
                && let Some(saw) = seen.remove(&cue.instance())
            {
                agreed += usize::from(cue.payload(result).is_some_and(|result| result.0 == saw));
                hit += usize::from(saw);
            }
        }
    }
    [agreed, hit].map(|count| count as f64 / SHOTS as f64)
}

/// Stretches the claim of each command that a real client sends.
struct Liar(Memory, Rng);

impl Transport for Liar {
    fn poll(&mut self) -> Option<NetEvent> {
        self.0.poll()
    }

    fn send(&mut self, to: ConnectionId, channel: Channel, bytes: &[u8]) {
        type Input = (Option<Vec<u8>>, u32);
        type Key = Option<(u64, u64)>;
        type Order = (u64, u64, u32, u64, Option<u64>, (u32, u16, Vec<u8>), Key, Key);
        type Report = (u64, Option<[u64; 3]>, u64, u64, Vec<Input>, Vec<Order>);
        if channel == Channel::Reliable {
            return self.0.send(to, channel, bytes);
        }
        let config = bincode::config::standard();
        let (mut report, _): (Report, _) = bincode::serde::decode_from_slice(bytes, config).expect("it is a report");
        report.5.iter_mut().for_each(|order| order.2 = self.1.below(120_000));
        self.0.send(to, channel, &bincode::serde::encode_to_vec(report, config).expect("it encodes"));
    }

    fn close(&mut self, connection: ConnectionId) {
        self.0.close(connection);
    }
}

/// A client with no latency claims to have seen up to 2 s back. The target runs at a steady speed, so where
/// the server had it tells how far it looked. Returns how many looked too far, and how many were clamped.
fn overreach(seed: u64) -> [f64; 2] {
    let ((rules, fire, result), mut net) = (rules(), Memory::new());
    let mut liar = Liar(Memory::new(), Rng::seeded(seed));
    liar.0.connect(&net);
    let mut server = Server::new(rules.clone(), ServerConfig::default().ticks_per_update(3).seed(seed));
    let (mut client, target, mut beyond) =
        (Client::new(rules.clone(), ClientConfig::default()), server.spawn(Spawn::default()), 0.0);
    server.drive(target, [1.0, 0.0]);
    // One frame of round trip, a margin of two, the drawing delay of 140 ms, and the slack of 50 ms.
    let allowed = 6.0 * (3.0 / 60.0 + 0.14 + 0.05);
    for frame in 0..3600 {
        let (now, x) = (rules.rate().duration(frame), server.actor(target).map_or(0.0, |target| target.body()[0]));
        server.receive(&mut net);
        server.update(now);
        server.send(&mut net);
        while let Some(event) = server.poll_event() {
            match event {
                ServerEvent::Joined(player) => drop(server.spawn(Spawn::default().controlled_by(player).grant(fire))),
                ServerEvent::Cue(cue) => {
                    beyond += f64::from(!cue.payload(result).is_some_and(|result| x - result.1 <= allowed))
                }
                _ => {}
            }
        }
        client.receive(&mut liar);
        if frame >= 120 {
            client.activate(fire, x).expect("nothing stops a shot");
        }
        client.update(now, [0.0; 2], &mut ());
        client.send(&mut liar);
    }
    [beyond, server.history().stats().claims_clamped as f64]
}

pub fn run(seed: u64) -> Vec<Figure> {
    let clamp = Clamp::new(TickRate::hz(60));
    let ([on, hit], [off, _]) = (agreement(seed, clamp), agreement(seed, clamp.longest_rewind(Duration::ZERO)));
    let [beyond, clamped] = overreach(seed);
    let [displaced, displaced_hits] = crate::displaced::agreement(seed);
    vec![
        figure("agreement", on).at_least(0.999),
        figure("agreement_uncompensated", off),
        figure("displaced_agreement", displaced).at_least(0.99),
        figure("displaced_share_that_hit", displaced_hits),
        figure("overreach", beyond).at_most(0.0),
        figure("share_that_hit", hit),
        figure("lying_claims_clamped", clamped),
    ]
}
