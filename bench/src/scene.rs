//! Whether the whole scene is right: bolts, a platform, short lives, and the cost of foreseeing.

use std::collections::BTreeMap;

use precast::prelude::*;
use precast::rewind::{Hitbox, Pose, Rig};
use precast::testkit::{Link, Match, Tester};
use precast::{Impact, Rng, Viewer};
use precast_abilities::{Favour, Projectile, Space};
use serde::{Deserialize, Serialize};

use crate::measure::{Figure, figure, race};

const BOLTS: usize = 4000;
/// How far a target is from the shooter, how fast it strafes, and how fast bolts fly.
const RANGE: f32 = 20.0;
const STRAFE: f32 = 6.0;
const BOLT_SPEED: f32 = 40.0;
/// A platform is this wide on each side of its middle, and turns back this far from the origin.
const PLATFORM_REACH: f32 = 2.0;
const PLATFORM_RUN: f32 = 4.0;

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
struct Body {
    at: [f32; 3],
    yaw: f32,
    /// Along x for a platform, and upwards for a jumper.
    speed: f32,
    /// For a spark, how many ticks it has left.
    life: u8,
    /// For a jumper, what it may land on.
    platform: Option<ActorId>,
}

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
struct Pad {
    strafe: f32,
    turn: f32,
    jump: bool,
}

struct Yard {
    rig: Rig,
    tags: Tags,
    fizzle: CueId,
}

#[derive(Clone, Copy)]
struct Tags {
    target: TagId,
    /// It is a target with no hitboxes.
    bare: TagId,
    foreseen: TagId,
    platform: TagId,
    jumper: TagId,
    spark: TagId,
}

impl Yard {
    fn jump(cx: &mut Cx<Self>) {
        let jumps = cx.input().jump;
        let dt = cx.dt();
        let platform = cx.me().body().platform.and_then(|platform| cx.actor(platform)).map(|platform| *platform.body());
        let body = cx.body_mut();
        let under_foot =
            platform.filter(|platform| (platform.at[0] - body.at[0]).abs() <= PLATFORM_REACH && body.at[1] >= 0.5);
        let ground = if under_foot.is_some() { 0.5 } else { 0.0 };
        body.speed -= 20.0 * dt;
        body.at[1] += body.speed * dt;
        if body.at[1] <= ground {
            body.at[1] = ground;
            body.at[0] += under_foot.map_or(0.0, |platform| platform.speed * dt);
            body.speed = if jumps { 7.0 } else { 0.0 };
        }
    }
}

impl Game for Yard {
    type Input = Pad;
    type Body = Body;
    type View<'v> = ();

    fn step(&self, cx: &mut Cx<Self>) {
        let Pad { strafe, turn, .. } = *cx.input();
        let dt = cx.dt();
        let [is_platform, is_jumper, is_spark] =
            [self.tags.platform, self.tags.jumper, self.tags.spark].map(|tag| cx.me().has(tag));
        let body = cx.body_mut();
        body.at[0] += strafe * STRAFE * dt;
        body.yaw += turn * 3.0 * dt;
        if is_platform {
            body.at[0] += body.speed * dt;
            if body.at[0].abs() >= PLATFORM_RUN {
                body.speed = -body.speed.abs() * body.at[0].signum();
            }
        } else if is_jumper {
            Self::jump(cx);
        } else if is_spark {
            body.at[0] += 1.0;
            body.life -= 1;
            if body.life == 0 {
                cx.cue(self.fizzle);
                cx.despawn(cx.id());
            }
        }
    }

    fn repeat_input(&self, input: &mut Pad) {
        input.jump = false;
    }

    fn blend(&self, from: &Body, to: &Body, t: f32) -> Body {
        let mix = |from: f32, to: f32| from + (to - from) * t;
        Body { at: std::array::from_fn(|axis| mix(from.at[axis], to.at[axis])), yaw: mix(from.yaw, to.yaw), ..*to }
    }

    fn rig(&self, actor: ActorRef<'_, Body>) -> Option<&Rig> {
        (actor.has(self.tags.target) && !actor.has(self.tags.bare)).then_some(&self.rig)
    }

    fn pose(&self, body: &Body, bones: &mut [Pose]) {
        bones[0] = Pose::at(body.at).rotated([0.0, (body.yaw / 2.0).sin(), 0.0, (body.yaw / 2.0).cos()]);
    }

    fn foresees(&self, _: Viewer<'_, Body>, actor: ActorRef<'_, Body>) -> bool {
        actor.has(self.tags.foreseen)
    }
}

impl Space for Yard {
    fn position(&self, body: &Body) -> [f32; 3] {
        body.at
    }

    fn place(&self, body: &mut Body, position: [f32; 3]) {
        body.at = position;
    }
}

struct Setting {
    game: Match<Yard>,
    tags: Tags,
    fire: AbilityId<[f32; 3]>,
    impact: CueId<Impact>,
    rng: Rng,
}

fn setting(seed: u64, favour: Option<Favour>) -> Setting {
    let mut rules = Rules::builder(TickRate::hz(60));
    let [target, bare, foreseen, platform, jumper, spark] =
        ["Target", "Target.Bare", "Foreseen", "Platform", "Jumper", "Spark"].map(|name| rules.tag(name));
    let tags = Tags { target, bare, foreseen, platform, jumper, spark };
    let [launch, fizzle] = ["Launch", "Fizzle"].map(|name| rules.cue(name));
    let impact = rules.cue("Impact");
    let hit = rules.effect("Hit", EffectDef::instant());
    let bolt = Projectile::new(hit, target, BOLT_SPEED, Duration::from_millis(700)).cues(launch, impact);
    let fire = favour.into_iter().fold(bolt, Projectile::favour).def(&mut rules, "Fire");
    let fire = rules.ability("Fire", fire);
    let rig = Rig::new([Hitbox::cuboid([0.3, 0.9, 0.15])]).expect("a box is sound");
    let rules = rules.build(Yard { rig, tags, fizzle }).expect("the rules are sound");
    let game = Match::with_config(rules, ServerConfig::default().ticks_per_update(3), seed);
    Setting { game, tags, fire, impact, rng: Rng::seeded(seed) }
}

fn bad_link() -> Link {
    Link::ping(200).jitter(20).loss(0.05)
}

/// A pad that reverses at once, every 0.25 to 1 s.
#[derive(Default)]
struct Strafer {
    pad: Pad,
    frames_left: u32,
}

impl Strafer {
    fn next(&mut self, rng: &mut Rng, x: f32) -> Pad {
        if self.frames_left == 0 {
            // It keeps near the middle, so that the range stays about the same.
            let is_straying = x * self.pad.strafe < -6.0;
            let strafe = if (self.pad.strafe > 0.0) != is_straying { -1.0 } else { 1.0 };
            self.pad = Pad { strafe, turn: rng.range(-1.0..1.0), jump: false };
            self.frames_left = 15 + rng.below(46);
        }
        self.frames_left -= 1;
        self.pad
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Judge {
    Shooter,
    Dodger,
}

#[derive(Clone, Copy)]
enum Shape {
    Hitbox,
    Point,
}

/// The share of bolts on which the server's hit or miss is what the judge saw, and the share that the server had hit.
///
/// What a player saw is where the bolt was last drawn on their screen: at the target, or past it.
fn agreement(seed: u64, favour: Option<Favour>, judge: Judge, shape: Shape) -> [f64; 2] {
    let Setting { mut game, tags, fire, impact, mut rng } = setting(seed, favour);
    let shooter = game.join(bad_link(), Spawn::default().grant(fire));
    let tag = match shape {
        Shape::Hitbox => tags.target,
        Shape::Point => tags.bare,
    };
    let dodger = game.join(bad_link(), Spawn::new(Body { at: [0.0, 0.0, RANGE], ..Body::default() }).tag(tag));
    let target = game.actor(dodger);
    game.run(120);

    let mut strafer = Strafer::default();
    // The strafing is worked out ahead, so that the shooter can lead well enough for about half to hit.
    let mut x = 0.0;
    let course = (0..BOLTS * 6 + 200).map(|_| {
        let pad = strafer.next(&mut rng, x);
        x += pad.strafe * STRAFE / 60.0;
        (pad, x)
    });
    let course: Vec<_> = course.collect();
    // How many frames later than it is given a place of the target counts against the bolt.
    let flight = 30;
    let favours_shooter = matches!(favour, None | Some(Favour::Shooter));
    let lead = if favours_shooter { flight - 22 } else { flight };

    let mut seen = BTreeMap::new();
    let mut ruled = BTreeMap::new();
    for frame in 0..BOLTS * 6 + 120 {
        game.set_input(dodger, course[frame].0);
        if frame % 6 == 0 && frame < BOLTS * 6 {
            let spread = if favours_shooter { 1.6 } else { 1.0 };
            let aim = [course[frame + lead].1 + rng.range(-spread..spread), 0.0, RANGE];
            game.client_mut(shooter).activate(fire, aim).expect("nothing stops a shot");
        }
        game.step();
        let is_hit = |at: [f32; 3]| at[2] < RANGE + 1.5;
        match judge {
            Judge::Shooter => {
                watch_impacts(&mut game, shooter, impact, |bolt, at| _ = seen.entry(bolt).or_insert(is_hit(at)))
            }
            Judge::Dodger if favour == Some(Favour::Dodger) => {
                watch_impacts(&mut game, dodger, impact, |bolt, at| _ = seen.entry(bolt).or_insert(is_hit(at)))
            }
            Judge::Dodger => watch_passes(&game, dodger, target, &mut seen),
        }
        for who in [shooter, dodger] {
            game.take_events(who);
        }
        for event in game.take_server_events() {
            if let ServerEvent::Cue(cue) = event {
                ruled.extend(cue.payload(impact).map(|impact| (cue.target(), is_hit(impact.point))));
            }
        }
    }
    assert_eq!(ruled.len(), BOLTS, "every bolt is fired and ends");
    let agreed = ruled.iter().filter(|(bolt, is_hit)| seen.get(bolt) == Some(is_hit)).count();
    [agreed, ruled.values().filter(|is_hit| **is_hit).count()].map(|count| count as f64 / BOLTS as f64)
}

/// Reports where each impact that `who` was shown on this frame was.
fn watch_impacts(
    game: &mut Match<Yard>,
    who: Tester,
    impact: CueId<Impact>,
    mut report: impl FnMut(ActorId, [f32; 3]),
) {
    for event in game.take_events(who) {
        if let Event::Cue(cue) = event
            && let Some(impact) = cue.payload(impact)
        {
            report(cue.target(), impact.point);
        }
    }
}

/// Notes whether each bolt that is drawn level with the dodger touches them there. A watched bolt's own impact is the
/// server's, whatever the screen shows.
fn watch_passes(game: &Match<Yard>, dodger: Tester, target: ActorId, seen: &mut BTreeMap<ActorId, bool>) {
    let client = game.client(dodger);
    let Some(me) = client.drawn(target) else { return };
    for bolt in client.scene().filter(|actor| actor.id() != target && actor.body().at[2] > RANGE - 0.6) {
        let [x, _, z] = bolt.body().at;
        seen.entry(bolt.id()).or_insert((x * RANGE / z - me.at[0]).abs() <= 0.5);
    }
}

/// The corrections in a minute of jumping on and off a platform, and how often the player landed on it.
fn platform(seed: u64) -> [f64; 2] {
    let Setting { mut game, tags, mut rng, .. } = setting(seed, None);
    let platform = Spawn::new(Body { speed: 3.0, ..Body::default() }).tag(tags.platform).tag(tags.foreseen);
    let platform = Some(game.server_mut().spawn(platform));
    let me = game.join(Link::ping(200), Spawn::new(Body { platform, ..Body::default() }).tag(tags.jumper));
    game.run(120);
    let before = game.client(me).stats().corrections;
    let mut strafer = Strafer::default();
    let mut landings = 0;
    for _ in 0..3600 {
        let was = game.predicted(me).body().at;
        game.set_input(me, Pad { jump: rng.chance(0.03), ..strafer.next(&mut rng, 3.0 * was[0]) });
        game.step();
        landings += u32::from(was[1] > 0.5 && game.predicted(me).body().at[1] == 0.5);
    }
    [(game.client(me).stats().corrections - before) as f64, landings.into()]
}

/// The ticks of short lives that a watcher's drawing did not pass through, and the cues that had no actor.
fn short_lives(seed: u64) -> [f64; 2] {
    let Setting { mut game, tags, mut rng, .. } = setting(seed, None);
    let me = game.join(bad_link(), Spawn::default());
    game.run(120);
    // A spark's x counts its ticks. Each has its life, and where it was drawn on each frame.
    let mut sparks = BTreeMap::new();
    let mut cues_without_actor = 0;
    let mut cues = 0;
    for frame in 0..BOLTS * 2 + 180 {
        if frame % 2 == 0 && frame < BOLTS * 2 {
            let life = 1 + rng.below(60) as u8;
            let spark = game.server_mut().spawn(Spawn::new(Body { life, ..Body::default() }).tag(tags.spark));
            sparks.insert(spark, (f32::from(life), Vec::new()));
        }
        game.step();
        for actor in game.client(me).scene() {
            sparks.entry(actor.id()).and_modify(|(_, path)| path.push(actor.body().at[0]));
        }
        for event in game.take_events(me) {
            let Event::Cue(cue) = event else { continue };
            let drawn = game.client(me).drawn(cue.target());
            cues_without_actor += usize::from(drawn.is_none_or(|body| body.at[0] != sparks[&cue.target()].0));
            cues += 1;
        }
    }
    // A frame stands for the ticks since the one before, which is one, or up to two while the clock catches up.
    let undrawn = sparks.values().map(|(life, path)| {
        let is_undrawn = |tick: &u8| !path.iter().any(|x| (0.0..2.0).contains(&(x - f32::from(*tick))));
        (0..=*life as u8).filter(is_undrawn).count()
    });
    [undrawn.sum::<usize>(), cues_without_actor + sparks.len() - cues].map(|count| count as f64)
}

/// A client that foresees `count` strafing bots, and the server's packets for it, with their times.
fn foreseeing(seed: u64, count: usize) -> impl FnMut() {
    use precast::transport::{Memory, Simulated, Transport};
    const FRAMES: u64 = 600;
    let Setting { game, tags, mut rng, .. } = setting(seed, None);
    let rules = game.server().rules().clone();
    let mut server = Server::new(rules.clone(), ServerConfig::default().ticks_per_update(3).seed(seed));
    let mut client = Client::new(rules.clone(), ClientConfig::default());
    let mut net = Memory::new();
    let near = Memory::new();
    near.connect(&net);
    let mut link = Simulated::new(near, bad_link(), seed);
    let mut bots: Vec<_> =
        (0..count).map(|_| (server.spawn(Spawn::default().tag(tags.foreseen)), Strafer::default())).collect();

    let mut arrivals = Vec::new();
    for frame in 0..FRAMES {
        let now = rules.rate().duration(frame);
        for (bot, strafer) in &mut bots {
            server.drive(*bot, strafer.next(&mut rng, 0.0));
        }
        link.advance(now);
        server.receive(&mut net);
        server.update(now);
        server.send(&mut net);
        if let Some(ServerEvent::Joined(player)) = server.poll_event() {
            server.spawn(Spawn::default().controlled_by(player));
        }
        let events: Vec<_> = std::iter::from_fn(|| link.poll()).collect();
        for event in &events {
            client.handle(event.clone());
        }
        client.update(now, Pad::default(), &mut ());
        client.send(&mut link);
        arrivals.push((now, events));
    }
    let wrong_guesses = client.stats().wrong_guesses;

    // A new client that is given the same packets does the same work, with no server to time.
    move || {
        let mut client = Client::new(rules.clone(), ClientConfig::default());
        for (now, events) in &arrivals {
            for event in events {
                client.handle(event.clone());
            }
            client.update(*now, Pad::default(), &mut ());
            while client.poll_outgoing().is_some() || client.poll_event().is_some() {}
            std::hint::black_box(client.scene().count());
        }
        assert_eq!((client.scene().count(), client.stats().wrong_guesses), (count + 1, wrong_guesses));
    }
}

pub fn run(seed: u64) -> Vec<Figure> {
    let [shooter, shooter_hits] = agreement(seed, Some(Favour::Shooter), Judge::Shooter, Shape::Hitbox);
    let [with_hitboxes, _] = agreement(seed, None, Judge::Shooter, Shape::Hitbox);
    let [without_hitboxes, point_hits] = agreement(seed, None, Judge::Shooter, Shape::Point);
    let [shooter_off, _] = agreement(seed, Some(Favour::Neither), Judge::Shooter, Shape::Hitbox);
    let [dodger, dodger_hits] = agreement(seed, Some(Favour::Dodger), Judge::Dodger, Shape::Hitbox);
    let [dodger_off, _] = agreement(seed, Some(Favour::Neither), Judge::Dodger, Shape::Hitbox);
    let [corrections, landings] = platform(seed);
    let [undrawn, cues_without_actor] = short_lives(seed);
    let [few, many] = race(21, [&mut foreseeing(seed, 10), &mut foreseeing(seed, 100)]);
    vec![
        figure("default_agreement", with_hitboxes.min(without_hitboxes)).at_least(0.99),
        figure("default_agreement_with_hitboxes", with_hitboxes),
        figure("default_agreement_without_hitboxes", without_hitboxes),
        figure("default_share_that_hit_without_hitboxes", point_hits),
        figure("shooter_agreement", shooter).at_least(0.99),
        figure("shooter_agreement_off", shooter_off),
        figure("shooter_share_that_hit", shooter_hits),
        figure("dodger_agreement", dodger).at_least(0.99),
        figure("dodger_agreement_off", dodger_off),
        figure("dodger_share_that_hit", dodger_hits),
        figure("platform_corrections", corrections).at_most(0.0),
        figure("platform_landings", landings),
        figure("undrawn_ticks", undrawn).at_most(0.0),
        figure("cues_without_actor", cues_without_actor).at_most(0.0),
        figure("tenfold_foreseen_ratio", many / few).at_most(12.0),
        figure("frame_us_100_foreseen", many / 600.0 / 1000.0),
    ]
}
