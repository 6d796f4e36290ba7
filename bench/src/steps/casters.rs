//! Casters who use three abilities without pause, as steps and as state machines.

use precast::Sheet;
use precast::prelude::*;
use precast::testkit::{Link, Match};
use precast_abilities::{Damage, Healing, Space, register_actions};

use super::machines;
use crate::measure::{Figure, allocations, figure, race};

const RATE: TickRate = TickRate::hz(60);
const CASTERS: usize = 1000;
const PLAYERS: usize = 10;

/// What both games have.
const TERMS: &str = r#"
lasting_cues = ["Windup"]
cues = [{ name = "Nova", carries = "point" }]
attributes = { Health = { initial = 1e6 }, Mana = { initial = 1e6 }, Power = { initial = 10 }, Speed = { initial = 5 } }
effects.Chill = { duration = 0.2, modifiers = { attribute = "Speed", op = "multiply", magnitude = 0.5 } }
effects.Focus = { duration = "infinite", modifiers = { attribute = "Power", magnitude = 5 } }
abilities.Nova = { aim = { point = 12, radius = 2.5 }, cost = { Mana = 4 }, cooldown = 0.4 }
abilities.Drain = { aim = { actor = 12 }, cost = { Mana = 1 } }
abilities.Mend = { cost = { Mana = 2 }, cooldown = 0.5 }
"#;

/// Each is added to the terms of its ability.
const STEPS: &str = r#"
Nova = [
  { show = "Windup", do = [{ wait = 0.3 }] },
  { cue = "Nova", with = "aim" },
  { each = "enemies", within = "Radius", of = "aim", do = [{ damage = "20 + 0.6 * Power" }, { apply = "Chill" }] },
]
Drain = [{ until = "release", do = [{ repeat = 8, every = 0.1, do = [
  { if = "index > 0", do = ["pay"] },
  { damage = "4 + 2 * min(index, 4)" },
] }] }]
Mend = [{ hold = "Focus" }, { wait = 0.5 }, { heal = "2 * Power" }]
"#;

pub(super) struct Field {
    health: AttributeId,
    nova: AbilityId<[f32; 3]>,
    drain: AbilityId<ActorId>,
    mend: AbilityId,
}

/// A position, and the enemy that stands next to it.
pub(super) type Body = ([f32; 3], Option<ActorId>);

impl Field {
    /// What a caster presses on a tick. `phase` spreads the casters over a second.
    fn presses(tick: u64, phase: u64) -> [bool; 3] {
        [30, 60, 40].map(|period| (tick + phase).is_multiple_of(period))
    }
}

impl Game for Field {
    type Input = ();
    type Body = Body;
    type View<'v> = ();

    fn step(&self, cx: &mut Cx<Self>) {
        let ([x, y, z], Some(enemy)) = *cx.body() else { return };
        let [nova, drain, mend] = Self::presses(cx.tick().get(), (x + 7.0 * z) as u64);
        let _all_are_ready = (
            nova.then(|| cx.activate(self.nova, [x, y, z])),
            drain.then(|| cx.activate(self.drain, enemy)),
            mend.then(|| cx.activate(self.mend, ())),
        );
    }
}

impl Space for Field {
    fn position(&self, body: &Body) -> [f32; 3] {
        body.0
    }

    fn place(&self, body: &mut Body, position: [f32; 3]) {
        body.0 = position;
    }
}

fn builder(has_steps: bool) -> RulesBuilder<Field> {
    let mut sheet: toml::Table = TERMS.parse().expect("it is TOML");
    for (name, steps) in STEPS.parse::<toml::Table>().expect("it is TOML").into_iter().filter(|_| has_steps) {
        sheet["abilities"][&name].as_table_mut().expect("it has terms").insert("steps".to_owned(), steps);
    }
    let mut rules = Rules::builder(RATE);
    rules.load(Sheet::parse("casters.toml", &sheet.to_string()).expect("it is a sheet"));
    rules.locate(4.0, |body: &Body| body.0);
    let health = rules.named("Health");
    let (damage, healing) = (Damage::new(health), Healing::new(health));
    if has_steps {
        register_actions(&mut rules, damage, healing);
    } else {
        machines::register(&mut rules, damage, healing);
    }
    rules
}

/// That of a game with the ready-made actions, and none of its own.
pub(super) fn schema() -> String {
    builder(true).schema()
}

fn rules(has_steps: bool) -> Rules<Field> {
    let mut r = builder(has_steps);
    let field =
        Field { health: r.named("Health"), nova: r.named("Nova"), drain: r.named("Drain"), mend: r.named("Mend") };
    r.build(field).expect("the rules are sound")
}

/// They stand 2 apart in rows of 40, with the teams alternating along each row.
fn caster(field: &Field, place: usize) -> Spawn<Body> {
    let position = [(place % 40) as f32 * 2.0, 0.0, (place / 40) as f32 * 2.0];
    Spawn::new((position, None))
        .team(Team::new(place as u16 % 2))
        .grant(field.nova)
        .grant(field.drain)
        .grant(field.mend)
}

fn health_lost(server: &Server<Field>) -> f64 {
    server.actors().map(|actor| 1e6 - f64::from(actor.get(server.rules().game().health))).sum()
}

/// A server whose casters are bots.
struct Crowd {
    server: Server<Field>,
    ticks: u64,
}

impl Crowd {
    fn new(has_steps: bool, seed: u64) -> Self {
        let rules = rules(has_steps);
        let mut server = Server::new(rules.clone(), ServerConfig::default().seed(seed));
        let ids: Vec<_> = (0..CASTERS).map(|place| server.spawn(caster(rules.game(), place))).collect();
        for (place, id) in ids.iter().enumerate() {
            let face_enemy = |cx: &mut Cx<Field>| {
                cx.body_mut().1 = Some(ids[place ^ 1]);
                Ok(())
            };
            server.edit(*id, face_enemy).expect("it was spawned");
        }
        let mut crowd = Self { server, ticks: 0 };
        (0..5).for_each(|_| crowd.run_two_seconds());
        crowd
    }

    /// All three abilities come round in that time.
    fn run_two_seconds(&mut self) {
        for _ in 0..120 {
            self.ticks += 1;
            self.server.update(RATE.duration(self.ticks));
            while self.server.poll_event().is_some() {}
        }
    }
}

/// What players who are casters are sent in twenty seconds, and the health that they take.
fn bytes(has_steps: bool, seed: u64) -> (f64, f64) {
    let rules = rules(has_steps);
    let field = rules.game();
    let mut game = Match::with_config(rules.clone(), ServerConfig::default(), seed);
    let players: Vec<_> = (0..PLAYERS).map(|place| game.join(Link::ping(100), caster(field, place))).collect();
    game.run(60);
    let received = |game: &Match<Field>| players.iter().map(|it| game.client(*it).stats().bytes_received).sum::<u64>();
    let before = received(&game);
    for frame in 0..1200 {
        for (place, player) in players.iter().enumerate() {
            let (here, enemy) = (game.predicted(*player).body().0, game.actor(players[place ^ 1]));
            let commands = [
                Command::activate(field.nova, here),
                Command::activate(field.drain, enemy),
                Command::activate(field.mend, ()),
            ];
            for (command, _) in commands.into_iter().zip(Field::presses(frame, 7 * place as u64)).filter(|it| it.1) {
                game.client_mut(*player).issue(command).expect("it is ready");
            }
        }
        game.step();
    }
    ((received(&game) - before) as f64, health_lost(game.server()))
}

pub fn figures(seed: u64) -> Vec<Figure> {
    let [mut steps, mut machines] = [true, false].map(|has_steps| Crowd::new(has_steps, seed));
    let [steps_time, machines_time] = race(21, [&mut || steps.run_two_seconds(), &mut || machines.run_two_seconds()]);
    let lost = [&steps, &machines].map(|crowd| health_lost(&crowd.server));
    assert!(lost[0] == lost[1] && lost[0] > 1e6, "the two must do the same: {lost:?}");
    let [(steps_bytes, steps_lost), (machines_bytes, machines_lost)] = [true, false].map(|it| bytes(it, seed));
    assert!(steps_lost == machines_lost && steps_lost > 1e4, "the two must do the same: {steps_lost}, {machines_lost}");
    vec![
        figure("steps_over_handwritten", steps_time / machines_time).at_most(1.5),
        figure("steps_tick_us", steps_time / 120e3),
        figure("steps_allocations", allocations(|| steps.run_two_seconds())).at_most(0.0),
        figure("steps_bytes_over_handwritten", steps_bytes / machines_bytes).at_most(1.25),
    ]
}
