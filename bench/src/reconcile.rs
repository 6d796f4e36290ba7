//! What the buffer costs, and when a client replays.

use std::hint::black_box;
use std::num::NonZeroUsize;

use precast::prelude::*;
use precast::reconcile::Buffer;
use precast::testkit::{Link, Match};
use precast::transport::{Memory, NetEvent, Simulated, Transport};
use precast::{Rng, Tick};

use crate::measure::{Figure, allocations, figure, race};

type State = [u64; 32];
const REPEATS: usize = 2000;

#[inline(never)]
fn step(state: &mut State, _: Tick, input: &u64) {
    let mut carried = *input;
    for _ in 0..2 {
        for word in state.iter_mut() {
            carried = (carried ^ *word).wrapping_mul(0x9e37_79b9_7f4a_7c15);
            *word = carried;
        }
    }
}

fn full(depth: usize, rng: &mut Rng) -> Buffer<u64, State> {
    let mut buffer = Buffer::new(NonZeroUsize::new(depth).expect("a depth is not zero"));
    (1..=depth as u64).for_each(|tick| buffer.push(Tick::new(tick), rng.bits(), &[0; 32]).expect("ticks are in order"));
    buffer
}

fn pushing(mut buffer: Buffer<u64, State>) -> impl FnMut() {
    let mut tick = buffer.head().expect("it is full").0;
    move || {
        for _ in 0..10 * REPEATS {
            tick = tick + 1;
            black_box(&mut buffer).push(tick, 1, black_box(&[7; 32])).expect("ticks are in order");
        }
    }
}

pub fn run(seed: u64) -> Vec<Figure> {
    let mut rng = Rng::seeded(seed);
    let [shallow, deep] = race(201, [&mut pushing(full(8, &mut rng)), &mut pushing(full(128, &mut rng))]);

    let (mut buffer, start, mut states) = (full(12, &mut rng), [rng.bits(); 32], [[0; 32]; 13]);
    let inputs: Vec<_> = buffer.inputs().map(|(tick, input)| (tick, *input)).collect();
    let mut replay =
        || (0..REPEATS).for_each(|_| _ = black_box(&mut buffer).reconcile(Tick::ZERO, black_box(&start), step));
    let mut bare = || {
        for _ in 0..REPEATS {
            let states = black_box(&mut states);
            states[0] = *black_box(&start);
            for (index, (tick, input)) in inputs.iter().enumerate() {
                states[index + 1] = states[index];
                step(&mut states[index + 1], *tick, input);
            }
        }
    };
    let [replay, bare] = race(101, [&mut replay, &mut bare]);
    assert_eq!(buffer.head().map(|head| head.1), states.last(), "both did the same work");

    let (replay_allocations, ticks_per_replay) = replay_allocations(seed);
    vec![
        figure("push_deep_over_shallow", deep / shallow).at_most(1.3),
        figure("replay_over_bare", replay / bare).at_most(1.1),
        figure("replay_allocations", replay_allocations).at_most(0.0),
        figure("ticks_replayed_when_right", ticks_replayed_when_right(seed)).at_most(0.0),
        figure("push_ns", deep / (10 * REPEATS) as f64),
        figure("bare_step_ns", bare / (12 * REPEATS) as f64),
        figure("ticks_per_replay", ticks_per_replay),
    ]
}

struct Walker {
    speed: AttributeId,
    hum: AbilityId,
    haste: AbilityId,
}

impl Game for Walker {
    type Input = f32;
    type Body = f32;
    type View<'v> = ();

    fn step(&self, cx: &mut Cx<Self>) {
        *cx.body_mut() += cx.input() * cx.me().get(self.speed) * cx.dt();
    }
}

struct Hum;

impl Ability<Walker> for Hum {
    type Args = ();
    type State = u64;

    fn activate(&self, _: &mut Cx<Walker>, (): ()) -> Result<Step<u64>, Refusal> {
        Ok(Step::wait(7).after(Duration::from_secs(600)).until_release())
    }
}

/// An actor with ten effects, of which five are periodic, and an ability that waits.
fn walker() -> (Rules<Walker>, Spawn<f32>) {
    let mut rules = Rules::builder(TickRate::hz(60));
    let [speed, mana] = ["Speed", "Mana"].map(|name| rules.attribute(name, Attribute::new(5.0)));
    let hum = rules.ability("Hum", AbilityDef::new(Hum));
    let haste = rules.effect("Haste", EffectDef::timed(0.4).modify(speed, Op::Multiply, 1.5));
    let haste = rules.ability("Haste", precast_abilities::on_self(haste).cooldown(1.0));
    let spawn = (0..10u8).fold(Spawn::new(0.0).grant(hum).grant(haste), |spawn, number| {
        let effect = match number % 2 {
            0 => EffectDef::timed(600.0).modify(speed, Op::Add, 0.1),
            _ => EffectDef::infinite().every(0.05 * f32::from(number)).modify(mana, Op::Add, 1.0),
        };
        spawn.effect(rules.effect(&format!("Effect{number}"), effect))
    });
    (rules.build(Walker { speed, hum, haste }).expect("the rules are sound"), spawn)
}

/// Allocations in 1,000 whole client updates that each replay, and the mean length of those replays.
/// No packet arrives in them, so that decoding is not counted.
fn replay_allocations(seed: u64) -> (f64, f64) {
    let ((rules, spawn), mut net, near) = (walker(), Memory::new(), Memory::new());
    near.connect(&net);
    let mut link = Simulated::new(near, Link::ping(200), seed);
    let mut server = Server::new(rules.clone(), ServerConfig::default().seed(seed));
    let mut client = Client::new(rules.clone(), ClientConfig::default().always_replay(true));
    let (mut counted, mut replayed) = (0.0, 0);
    for frame in 0..1300 {
        let now = rules.rate().duration(frame);
        link.advance(now);
        server.receive(&mut net);
        server.update(now);
        server.send(&mut net);
        if let Some(ServerEvent::Joined(player)) = server.poll_event() {
            server.spawn(spawn.clone().controlled_by(player));
        }
        link.advance(now);
        std::iter::from_fn(|| link.poll()).for_each(|event: NetEvent| client.handle(event));
        client.update(now, 1.0, &mut ());
        let _once_it_can = client.activate(rules.game().hum, ());
        let before = client.stats().ticks_replayed;
        let used = allocations(|| client.update(now, 1.0, &mut ()));
        if frame >= 300 {
            (counted, replayed) = (counted + used, replayed + client.stats().ticks_replayed - before);
        }
        client.send(&mut link);
        while client.poll_event().is_some() {}
    }
    assert_eq!(client.me().map(|me| (me.effects().count(), me.activations().count())), Some((10, 1)));
    (counted, replayed as f64 / 1000.0)
}

fn ticks_replayed_when_right(seed: u64) -> f64 {
    let ((rules, spawn), mut rng) = (walker(), Rng::seeded(seed));
    let mut game = Match::with_config(rules.clone(), ServerConfig::default(), seed);
    let bystander = game.server_mut().spawn(spawn.clone());
    game.server_mut().drive(bystander, 1.0);
    let me = game.join(Link::ping(200), spawn);
    let before = game.client(me).stats().ticks_replayed;
    for _ in 0..3600 {
        game.set_input(me, rng.range(-1.0..1.0));
        let _whenever_it_is_ready = game.client_mut(me).activate(rules.game().haste, ());
        game.step();
    }
    (game.client(me).stats().ticks_replayed - before) as f64
}
