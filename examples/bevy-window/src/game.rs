//! The game: wizards who walk, dash and fire bolts.

use bevy::prelude::{Vec2, World};
use precast::BuildError;
use precast::prelude::*;
use precast_abilities::{Damage, Dash, Favour, Projectile, Space};

const SPEED: f32 = 5.0;

#[derive(Clone, Copy)]
pub struct Duel {
    pub health: AttributeId,
    pub wizard: TagId,
    pub dash: AbilityId<[f32; 3]>,
    pub bolt: AbilityId<[f32; 3]>,
}

impl Game for Duel {
    type Input = [f32; 2];
    type Body = [f32; 2];
    type View<'v> = World;

    fn step(&self, cx: &mut Cx<Self>) {
        let stride = Vec2::from(*cx.input()).clamp_length_max(1.0) * SPEED * cx.dt();
        *cx.body_mut() = (Vec2::from(*cx.body()) + stride).into();
    }
}

impl Space for Duel {
    fn position(&self, [x, y]: &[f32; 2]) -> [f32; 3] {
        [*x, *y, 0.0]
    }

    fn place(&self, body: &mut [f32; 2], [x, y, _]: [f32; 3]) {
        *body = [x, y];
    }
}

pub fn rules() -> Result<Rules<Duel>, BuildError> {
    let mut rules = Rules::builder(TickRate::hz(60));
    let health = rules.attribute("Health", Attribute::new(100.0).min(0.0));
    let wizard = rules.tag("Wizard");
    let hit = Damage::new(health).effect(&mut rules, "Hit", EffectDef::instant(), 10.0);
    let dash = Dash::new(3.0, Duration::from_millis(150), 2, Duration::from_secs(2)).def(&mut rules);
    let dash = rules.ability("Dash", dash);
    let bolt = Projectile::new(hit, wizard, 12.0, Duration::from_secs(2)).radius(0.6).favour(Favour::Dodger);
    let bolt = bolt.def(&mut rules, "Bolt").cooldown(0.3);
    let bolt = rules.ability("Bolt", bolt);
    rules.build(Duel { health, wizard, dash, bolt })
}
