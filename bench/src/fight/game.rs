//! The fight's rules: ready-made abilities on rolling ground.

use precast::prelude::*;
use precast::rewind::{Hitbox, Pose, Rig};
use precast::{Angle, Audience, Impact, Position};
use precast_abilities::{Blast, Damage, Dash, Favour, Projectile, Shield, Space, status};
use serde::{Deserialize, Serialize};

pub const HEALTH: f32 = 1000.0;

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct Body {
    pub at: Position<128>,
    pub facing: Angle,
}

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct Stick {
    pub walk: [f32; 2],
    pub facing: f32,
}

#[derive(Clone)]
pub struct Fight {
    pub fighter: TagId,
    pub health: AttributeId,
    pub shield: AttributeId,
    pub speed: AttributeId,
    pub slow: EffectId,
    pub impact: CueId<Impact>,
    pub hurt: CueId<f32>,
    pub boom: CueId<[f32; 3]>,
    rig: Rig,
}

#[derive(Clone, Copy)]
pub struct Moves {
    pub bolt: AbilityId<[f32; 3]>,
    pub frost: AbilityId<[f32; 3]>,
    pub dash: AbilityId<[f32; 3]>,
    pub blast: AbilityId<[f32; 3]>,
    pub shield: AbilityId,
}

/// Hills 3 m high and 40 m apart, with bumps on them.
fn ground(x: f32, z: f32) -> f32 {
    1.5 * (x * 0.16).sin() * (z * 0.14).cos() + 0.2 * (x * 0.9 + z * 0.7).sin()
}

/// Where a fighter's chest is.
pub fn standing(x: f32, z: f32) -> Position<128> {
    Position::new([x, ground(x, z) + 1.2, z])
}

impl Game for Fight {
    type Input = Stick;
    type Body = Body;
    type View<'v> = ();

    fn step(&self, cx: &mut Cx<Self>) {
        if cx.me().has(self.fighter) {
            let Stick { walk, facing } = *cx.input();
            let stride = cx.me().get(self.speed) * cx.dt();
            let [x, _, z] = cx.body().at.get();
            *cx.body_mut() =
                Body { at: standing(x + walk[0] * stride, z + walk[1] * stride), facing: Angle::new(facing) };
        }
    }

    fn blend(&self, from: &Body, to: &Body, t: f32) -> Body {
        Body { at: from.at.blend(to.at, t), facing: from.facing.blend(to.facing, t) }
    }

    fn rig(&self, actor: ActorRef<'_, Body>) -> Option<&Rig> {
        actor.has(self.fighter).then_some(&self.rig)
    }

    fn pose(&self, body: &Body, bones: &mut [Pose]) {
        bones[0] = Pose::at(body.at.get());
    }
}

impl Space for Fight {
    fn position(&self, body: &Body) -> [f32; 3] {
        body.at.get()
    }

    fn place(&self, body: &mut Body, position: [f32; 3]) {
        body.at = Position::new(position);
    }

    fn clip(&self, from: [f32; 3], to: [f32; 3]) -> [f32; 3] {
        if to[1] < ground(to[0], to[2]) { from } else { to }
    }
}

pub fn rules() -> (Rules<Fight>, Moves) {
    let seconds = Duration::from_secs_f32;
    let mut r = Rules::<Fight>::builder(TickRate::hz(60));
    r.locate(8.0, |body| body.at.get());
    let health = r.attribute("Health", Attribute::new(HEALTH).min(0.0));
    let shield = r.attribute("Shield", Attribute::new(0.0).min(0.0));
    let speed = r.attribute("Speed", Attribute::new(5.0));
    let mana = r.attribute("Mana", Attribute::new(10_000.0).audience(Audience::Owner));
    let [fighter, slowed, missile] = ["Fighter", "Slowed", "Missile"].map(|name| r.tag(name));
    let (launch, impact, hurt, boom) = (r.cue("Launch"), r.cue("Impact"), r.cue("Hurt"), r.cue("Boom"));
    let hit = Damage::new(health).shield(shield).cue(hurt).effect(&mut r, "Hit", EffectDef::instant(), 10.0);
    let slow = r.effect("Slow", status::slow(speed, 0.6, slowed, seconds(2.0)));

    let bolt = |effect| {
        Projectile::new(effect, fighter, 15.0, seconds(3.0)).favour(Favour::Neither).tag(missile).cues(launch, impact)
    };
    let aimed = [
        ("Bolt", bolt(hit).def(&mut r, "Bolt").cost(mana, 1.0).cooldown(seconds(0.3))),
        ("Frost", bolt(slow).def(&mut r, "Frost").cost(mana, 3.0).cooldown(seconds(2.0))),
        ("Dash", Dash::new(4.0, seconds(0.2), 2, seconds(4.0)).def(&mut r)),
        ("Blast", Blast::new(hit, 30.0, 4.0).cue(boom).def(&mut r).cost(mana, 10.0).cooldown(seconds(5.0))),
    ];
    let [bolt, frost, dash, blast] = aimed.map(|(name, def)| r.ability(name, def));
    let ward = Shield::new(shield, 30.0, seconds(3.0)).def(&mut r).cooldown(seconds(6.0));
    let moves = Moves { bolt, frost, dash, blast, shield: r.ability("Shield", ward) };
    let rig = Rig::new([Hitbox::capsule([0.0, -0.6, 0.0], [0.0, 0.3, 0.0], 0.4)]).expect("a capsule is sound");
    let game = Fight { fighter, health, shield, speed, slow, impact, hurt, boom, rig };
    (r.build(game).expect("the rules are sound"), moves)
}
