//! What it costs to keep a client up to date with state that is large and changes little.
//!
//! Each figure is from a small match with the server's default settings, at 100 ms and 2% loss.

use std::collections::VecDeque;

use precast::prelude::*;
use precast::testkit::{Match, Tester};
use precast::transport::Link;
use precast::{Rng, Stacking};

use crate::measure::{Figure, Heap, figure};

const WARM_UP_SECONDS: usize = 8;
const COUNTED_SECONDS: usize = 10;
const SPEED: f32 = 5.0;

/// Walkers on hills. A body is a position in floats, and an input is the direction to walk in.
struct Hills;

impl Game for Hills {
    type Input = [f32; 2];
    type Body = [f32; 3];
    type View<'v> = ();

    fn step(&self, cx: &mut Cx<Self>) {
        let [east, north] = cx.input().map(|part| part * SPEED * cx.dt());
        let [x, _, z] = *cx.body();
        *cx.body_mut() = [x + east, 1.5 * (x * 0.16).sin() * (z * 0.14).cos(), z + north];
    }
}

/// Remembers where its actor was on this many ticks, as an ability that rewinds its caster would.
struct Trail(usize);

impl Ability<Hills> for Trail {
    type Args = ();
    type State = VecDeque<[f32; 3]>;

    fn activate(&self, _: &mut Cx<Hills>, (): ()) -> Result<Step<Self::State>, Refusal> {
        Ok(Step::wait(VecDeque::new()).ticking())
    }

    fn tick(&self, cx: &mut Cx<Hills>, trail: &mut Self::State) -> Flow {
        trail.push_back(*cx.body());
        if trail.len() > self.0 {
            trail.pop_front();
        }
        Flow::Continue
    }
}

/// Players who walk about, and turn about once a second.
struct Outing {
    game: Match<Hills>,
    players: Vec<(Tester, ActorId)>,
    rng: Rng,
}

impl Outing {
    fn new(rules: RulesBuilder<Hills>, players: usize, walker: &Spawn<[f32; 3]>, seed: u64) -> Self {
        let rules = rules.build(Hills).expect("the rules are sound");
        let mut game = Match::with_config(rules, ServerConfig::default(), seed);
        let join = |_| {
            let tester = game.connect(Link::ping(100).loss(0.02), ClientConfig::default(), Box::new(()));
            game.run_until(|game| game.client(tester).player().is_some());
            (tester, game.possess(tester, walker.clone()))
        };
        let players = (0..players).map(join).collect();
        Self { game, players, rng: Rng::seeded(seed) }
    }

    /// `act` is called for each player on each frame, with the frame's place in the second.
    fn play_second(&mut self, mut act: impl FnMut(&mut Client<Hills>, usize)) {
        for frame in 0..60 {
            for (place, &(tester, _)) in self.players.iter().enumerate() {
                if frame == 0 || self.rng.chance(1.0 / 60.0) {
                    self.game.set_input(tester, heading(&mut self.rng));
                }
                act(self.game.client_mut(tester), (frame + 7 * place) % 60);
            }
            self.game.step();
        }
    }

    /// The bytes a second that the first player is sent, once the match has warmed up.
    fn bytes_per_second(&mut self, act: impl Fn(&mut Client<Hills>, usize)) -> f64 {
        let [before, after] = [WARM_UP_SECONDS, COUNTED_SECONDS].map(|seconds| {
            (0..seconds).for_each(|_| self.play_second(&act));
            self.game.client(self.players[0].0).stats().bytes_received
        });
        (after - before) as f64 / COUNTED_SECONDS as f64
    }
}

fn heading(rng: &mut Rng) -> [f32; 2] {
    let (sin, cos) = rng.range(0.0..std::f32::consts::TAU).sin_cos();
    [cos, sin]
}

/// Ten players, who each have `idle` effects that never change, and press twice a second.
///
/// A press adds a short effect after the idle ones, and renews one that stands before them.
fn bytes_with_effects(idle: usize, seed: u64) -> f64 {
    let mut rules = Rules::builder(TickRate::hz(60));
    let armour = rules.attribute("Armour", Attribute::new(0.0));
    let boost = |def: EffectDef| def.modify(armour, Op::Add, 1.0);
    let perk = rules.effect("Perk", boost(EffectDef::infinite()));
    let surge = rules.effect("Surge", boost(EffectDef::timed(Duration::from_millis(800))));
    let rage = rules.effect("Rage", boost(EffectDef::timed(Duration::from_secs(60))).stacking(Stacking::by_target(1)));
    let shout = AbilityDef::instant(move |cx: &mut Cx<Hills>, ()| {
        cx.apply(rage, cx.id());
        cx.apply(surge, cx.id());
        Ok(())
    });
    let shout = rules.ability("Shout", shout);

    let mut outing = Outing::new(rules, 10, &Spawn::new([0.0; 3]).grant(shout), seed);
    for &(_, actor) in &outing.players {
        for effect in std::iter::once(rage).chain(std::iter::repeat_n(perk, idle)) {
            outing.game.server_mut().edit(actor, |cx| Ok(cx.apply(effect, actor))).expect("the actor is there");
        }
    }
    let bytes = outing.bytes_per_second(|client, frame| {
        if frame % 30 == 0 {
            let _not_told_of_yet = client.activate(shout, ());
        }
    });
    let (observer, other) = (outing.players[0].0, outing.players[1].1);
    let effects = outing.game.client(observer).actor(other).map_or(0, |actor| actor.effects().count());
    assert!((idle + 2..=idle + 3).contains(&effects), "the client knows of {effects} effects");
    bytes
}

/// One player, with an ability whose state is their last `length` positions.
fn bytes_with_trail(length: usize, seed: u64) -> f64 {
    let mut rules = Rules::builder(TickRate::hz(60));
    let trail = rules.ability("Trail", AbilityDef::new(Trail(length)));
    let mut outing = Outing::new(rules, 1, &Spawn::new([0.0; 3]).grant(trail), seed);
    let actor = outing.players[0].1;
    outing.game.server_mut().edit(actor, |cx| cx.activate(trail, ())).expect("nothing is in its way");
    outing.bytes_per_second(|_, _| {})
}

/// The heap of a server and one client, who watches this many walkers.
fn heap_with_movers(movers: usize, seed: u64) -> f64 {
    let play_second = |outing: &mut Outing, movers: &[ActorId]| {
        for mover in movers {
            outing.game.server_mut().drive(*mover, heading(&mut outing.rng));
        }
        outing.play_second(|_, _| {});
        // The harness would keep them, as no game does.
        outing.game.take_events(outing.players[0].0);
    };
    let (mut heap, (mut outing, movers)) = Heap::of(|| {
        let mut outing = Outing::new(Rules::builder(TickRate::hz(60)), 1, &Spawn::new([0.0; 3]), seed);
        let movers: Vec<_> = (0..movers).map(|_| outing.game.server_mut().spawn(Spawn::new([0.0; 3]))).collect();
        (0..WARM_UP_SECONDS).for_each(|_| play_second(&mut outing, &movers));
        (outing, movers)
    });
    let bytes = heap.mean_over_minute(|_| play_second(&mut outing, &movers));
    assert_eq!(outing.game.client(outing.players[0].0).scene().count(), movers.len() + 1);
    bytes
}

pub fn run(seed: u64) -> Vec<Figure> {
    const MOVERS: usize = 100;
    let [bare, laden] = [0, 250].map(|idle| bytes_with_effects(idle, seed));
    let [short, long] = [2, 180].map(|length| bytes_with_trail(length, seed));
    let [alone, crowded] = [0, MOVERS].map(|movers| heap_with_movers(movers, seed));
    vec![
        figure("idle_effects_bytes_per_second", laden),
        figure("idle_effects_bytes_ratio", laden / bare).at_most(1.2),
        figure("sliding_state_bytes_per_second", long),
        figure("sliding_state_bytes_ratio", long / short).at_most(2.0),
        figure("mover_kib", (crowded - alone) / MOVERS as f64 / 1024.0).at_most(5.0),
    ]
}
