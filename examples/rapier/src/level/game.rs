//! A game whose characters walk on a [`Terrain`].

use precast::prelude::*;
use precast::rewind::{Hitbox, Level, Pose, Rig, Trace};
use precast_abilities::{Damage, Dash, Projectile, Space};
use rapier3d::prelude::Vector;
use serde::{Deserialize, Serialize};

use crate::terrain::{RADIUS, Terrain};

const SPEED: f32 = 4.0;
const GRAVITY: f32 = 20.0;

/// All that the controller needs from one tick to the next is here, so a rollback restores it.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Body {
    pub at: [f32; 3],
    pub fall: f32,
}

pub struct Climb {
    terrain: Terrain,
    rig: Rig,
    pub character: TagId,
    pub health: AttributeId,
    /// Each takes a direction.
    pub dash: AbilityId<[f32; 3]>,
    pub bolt: AbilityId<[f32; 3]>,
    pub beam: AbilityId<[f32; 3]>,
}

impl Game for Climb {
    type Input = [f32; 2];
    type Body = Body;
    type View<'v> = ();

    fn step(&self, cx: &mut Cx<Self>) {
        if !cx.me().has(self.character) {
            return;
        }
        let [x, z] = *cx.input();
        let dt = cx.dt();
        let body = cx.body_mut();
        body.fall += GRAVITY * dt;
        let velocity = Vector::new(x, 0.0, z).clamp_length_max(1.0) * SPEED - Vector::Y * body.fall;
        let (at, is_grounded) = self.terrain.walk(body.at.into(), velocity * dt, dt);
        *body = Body { at: at.into(), fall: if is_grounded { 0.0 } else { body.fall } };
    }

    fn blend(&self, from: &Body, to: &Body, t: f32) -> Body {
        Body { at: Vector::from(from.at).lerp(to.at.into(), t).into(), ..*to }
    }

    fn rig(&self, actor: ActorRef<'_, Body>) -> Option<&Rig> {
        actor.has(self.character).then_some(&self.rig)
    }

    fn pose(&self, body: &Body, bones: &mut [Pose]) {
        bones[0] = Pose::at(body.at);
    }

    fn level(&self) -> Option<&dyn Level> {
        Some(&self.terrain)
    }
}

impl Space for Climb {
    fn position(&self, body: &Body) -> [f32; 3] {
        body.at
    }

    fn place(&self, body: &mut Body, position: [f32; 3]) {
        body.at = position;
    }

    fn clip(&self, from: [f32; 3], to: [f32; 3]) -> [f32; 3] {
        self.terrain.stop(from.into(), to.into()).map_or(to, |(stop, _)| stop.into())
    }

    fn normal(&self, from: [f32; 3], to: [f32; 3]) -> [f32; 3] {
        self.terrain.stop(from.into(), to.into()).map_or(Vector::Y, |(_, normal)| normal).into()
    }
}

pub fn rules(terrain: Terrain) -> Result<Rules<Climb>, Box<dyn std::error::Error>> {
    let mut rules = Rules::builder(TickRate::hz(60));
    let character = rules.tag("Character");
    let health = rules.attribute("Health", Attribute::new(100.0));
    let hit = Damage::new(health).effect(&mut rules, "Hit", EffectDef::instant(), 10.0);
    let dash = Dash::new(4.0, Duration::from_millis(150), 1, Duration::from_secs(1)).def(&mut rules);
    let bolt = Projectile::new(hit, character, 20.0, Duration::from_secs(1)).radius(0.5).def(&mut rules, "Bolt");
    let beam = AbilityDef::instant(move |cx: &mut Cx<Climb>, aim: [f32; 3]| {
        let from = Vector::from(cx.body().at);
        let ray = Trace::ray(from, from + Vector::from(aim).normalize_or_zero() * 30.0);
        // A hit on the level has no body.
        if let Some(target) = cx.trace(ray.ignoring(cx.id()).first_only())?.first().and_then(|hit| hit.body) {
            cx.apply(hit, target);
        }
        Ok(())
    });
    let [dash, bolt, beam] =
        [("Dash", dash), ("Bolt", bolt), ("Beam", beam)].map(|(name, def)| rules.ability(name, def));
    let rig = Rig::new([Hitbox::capsule([0.0, -0.6, 0.0], [0.0, 0.6, 0.0], RADIUS)])?;
    Ok(rules.build(Climb { terrain, rig, character, health, dash, bolt, beam })?)
}
