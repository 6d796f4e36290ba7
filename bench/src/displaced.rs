//! Whether the server agrees with a shooter who has just moved their target.

use std::collections::BTreeMap;

use precast::Rng;
use precast::prelude::*;
use precast::rewind::{Hitbox, Pose, Rig, Trace};
use precast::testkit::{Link, Match};
use precast_abilities::{Knockback, Space};

const PUSHES: usize = 400;
/// A push comes every so many frames, and is followed by a shot on every other frame for a second.
const FRAMES_PER_PUSH: usize = 90;
const RADIUS: f32 = 0.3;

/// An input is the direction of a strafe along x.
struct Pit(Rig);

impl Game for Pit {
    type Input = f32;
    type Body = [f32; 3];
    type View<'v> = ();

    fn step(&self, cx: &mut Cx<Self>) {
        let stride = cx.input() * 6.0 * cx.dt();
        cx.body_mut()[0] += stride;
    }

    fn rig(&self, _: ActorRef<'_, [f32; 3]>) -> Option<&Rig> {
        Some(&self.0)
    }

    fn pose(&self, body: &[f32; 3], bones: &mut [Pose]) {
        bones[0] = Pose::at(*body);
    }
}

impl Space for Pit {
    fn position(&self, body: &[f32; 3]) -> [f32; 3] {
        *body
    }

    fn place(&self, body: &mut [f32; 3], position: [f32; 3]) {
        *body = position;
    }
}

/// The share of shots on which the server's hit or miss is that of the shooter's screen, and the share that hit there.
///
/// Shots come from above, since one from the shooter would hardly notice a target that is nearer or further off.
pub fn agreement(seed: u64) -> [f64; 2] {
    let mut rules = Rules::builder(TickRate::hz(60));
    let [pull, shove] = [("Pull", -6.0), ("Shove", 6.0)].map(|(name, distance)| {
        let def = Knockback::new(distance, Duration::from_millis(300), 100.0).def(&mut rules, name);
        rules.ability(name, def)
    });
    let result = rules.cue::<(usize, bool)>("Result");
    let fire = AbilityDef::instant(move |cx: &mut Cx<Pit>, (number, [x, z]): (usize, [f32; 2])| {
        let has_hit = !cx.trace(Trace::ray([x, 5.0, z], [x, -5.0, z]))?.is_empty();
        cx.cue_on(cx.id(), result, (number, has_hit));
        Ok(())
    });
    let fire = rules.ability("Fire", fire);
    let rig = Rig::new([Hitbox::sphere(RADIUS)]).expect("a sphere is sound");
    let rules = rules.build(Pit(rig)).expect("the rules are sound");

    let link = Link::ping(200).jitter(20).loss(0.05);
    let mut game = Match::with_config(rules, ServerConfig::default().ticks_per_update(3), seed);
    let me = game.join(link.clone(), Spawn::default().grant(pull).grant(shove).grant(fire));
    let strafer = game.join(link, Spawn::new([0.0, 0.0, 20.0]));
    let target = game.actor(strafer);
    game.run(120);

    let mut rng = Rng::seeded(seed);
    let mut turn_at = 0;
    let mut seen = Vec::new();
    let mut ruled = BTreeMap::new();
    for frame in 0..PUSHES * FRAMES_PER_PUSH {
        let [x, _, z] = game.client(me).drawn(target).expect("it is in view");
        // It reverses at once, every 0.25 to 1 s, and so keeps near the middle.
        if frame == turn_at {
            turn_at = frame + 15 + rng.below(46) as usize;
            game.set_input(strafer, -game.actual(strafer).body()[0].signum());
        }
        match frame % FRAMES_PER_PUSH {
            0 => {
                _ = game.client_mut(me).activate(if z > 17.0 { pull } else { shove }, target).expect("it is in range");
            }
            since @ ..=60 if since % 2 == 0 => {
                let [east, north] = [(); 2].map(|()| rng.range(-1.25 * RADIUS..1.25 * RADIUS));
                game.client_mut(me).activate(fire, (seen.len(), [x + east, z + north])).expect("nothing stops a shot");
                seen.push(east.hypot(north) <= RADIUS);
            }
            _ => {}
        }
        game.step();
        for who in [me, strafer] {
            game.take_events(who);
        }
        for event in game.take_server_events() {
            if let ServerEvent::Cue(cue) = event {
                ruled.extend(cue.payload(result));
            }
        }
    }
    let agreed = seen.iter().enumerate().filter(|(number, has_hit)| ruled.get(number) == Some(has_hit)).count();
    let hits = seen.iter().filter(|has_hit| **has_hit).count();
    [agreed, hits].map(|count| count as f64 / seen.len() as f64)
}
