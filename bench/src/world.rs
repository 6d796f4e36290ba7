//! One server tick, with no network.

use precast::Rng;
use precast::prelude::*;

use crate::measure::{Figure, allocations, figure, race};

struct Crowd {
    speed: AttributeId,
}

impl Game for Crowd {
    type Input = ();
    type Body = [f32; 3];
    type View<'v> = ();

    fn step(&self, cx: &mut Cx<Self>) {
        cx.body_mut()[0] += cx.me().get(self.speed) * cx.dt();
    }
}

/// Every so often, pays mana and puts a timed buff on itself.
struct Pulse(EffectId);

impl Pulse {
    fn wait(cx: &mut Cx<Crowd>) -> Step {
        Step::wait(()).after(Duration::from_secs_f32(cx.rng().range(0.2..0.4)))
    }
}

impl Ability<Crowd> for Pulse {
    type Args = ();
    type State = ();

    fn activate(&self, cx: &mut Cx<Crowd>, (): ()) -> Result<Step, Refusal> {
        Ok(Self::wait(cx))
    }

    fn resume(&self, cx: &mut Cx<Crowd>, (): (), _: Wake) -> Result<Step, Refusal> {
        cx.commit()?;
        cx.apply(self.0, cx.id());
        Ok(Self::wait(cx))
    }
}

#[derive(Clone, Copy)]
enum Load {
    Walking,
    /// And 20 effects that are not due.
    Dormant,
    /// And an effect that runs ten times a second, and an ability that wakes about three times.
    Busy,
}

/// A warm server, as a function that runs one tick.
fn ticking(actors: usize, load: Load, seed: u64) -> impl FnMut() {
    let mut rules = Rules::builder(TickRate::hz(60));
    let [speed, mana] = ["Speed", "Mana"].map(|name| rules.attribute(name, Attribute::new(50.0)));
    let dormant = rules.effect("Dormant", EffectDef::timed(3600.0).modify(speed, Op::Add, 0.1));
    let regen = rules.effect("Regen", EffectDef::infinite().every(0.1).modify(mana, Op::Add, 1.0));
    let buff = EffectDef::timed(0.15).modify(speed, Op::Multiply, 1.2).grants(rules.tag("Hasted"));
    let buff = rules.effect("Buff", buff);
    let pulse = rules.ability("Pulse", AbilityDef::new(Pulse(buff)).cost(mana, 1.0).passive());
    let mut server =
        Server::new(rules.build(Crowd { speed }).expect("the rules are sound"), ServerConfig::default().seed(seed));
    let (mut rng, mut frame) = (Rng::seeded(seed), 0);
    let mut tick = move |server: &mut Server<Crowd>| {
        frame += 1;
        server.update(TickRate::hz(60).duration(frame));
    };
    for index in 0..actors {
        let spawn = Spawn::new([rng.unit(), 0.0, rng.unit()]);
        server.spawn(match load {
            Load::Walking => spawn,
            Load::Dormant => (0..20).fold(spawn, |spawn, _| spawn.effect(dormant)),
            Load::Busy => spawn.effect(regen).grant(pulse),
        });
        // So that the periods do not all fall on one tick.
        if index % (actors / 6) == 0 {
            tick(&mut server);
        }
    }
    (0..120).for_each(|_| tick(&mut server));
    move || tick(&mut server)
}

pub fn run(seed: u64) -> Vec<Figure> {
    let sixty = |mut tick: Box<dyn FnMut()>| move || (0..60).for_each(|_| tick());
    let [mut walking, mut dormant, mut few, mut many] =
        [(1000, Load::Walking), (1000, Load::Dormant), (1000, Load::Busy), (10_000, Load::Busy)]
            .map(|(actors, load)| sixty(Box::new(ticking(actors, load, seed))));
    let [walking, dormant] = race(101, [&mut walking, &mut dormant]);
    let [thousand, ten_thousand] = race(31, [&mut few, &mut many]);
    vec![
        figure("dormant_effects_ratio", dormant / walking).at_most(1.2),
        figure("tenfold_actors_ratio", ten_thousand / thousand).at_most(20.0),
        figure("tick_allocations", allocations(&mut few)).at_most(0.0),
        figure("tick_us_1000_walking", walking / 60e3),
        figure("tick_us_1000_busy", thousand / 60e3),
        figure("tick_us_10000_busy", ten_thousand / 60e3),
    ]
}
