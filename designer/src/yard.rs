//! The game: a floor, two walls, and heroes who walk on it.

use precast::prelude::*;
use precast::rewind::{Hitbox, Level, Pose, Rig, Scenery};
use precast::{Angle, Audience, BuildError, Named, Sheet, TagRule, TeamSight, math};
use precast_abilities::{Damage, Death, Healing, Space, register_actions, status};
use serde::{Deserialize, Serialize};

/// How far a hero's position is above the floor.
pub(crate) const WAIST: f32 = 0.9;
const FALL_SPEED: f32 = 8.0;
/// The label of a head's hitbox.
const HEAD: u16 = 1;

/// What a player's hands are doing.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Input {
    /// Along x and z.
    pub walk: [f32; 2],
    /// Where they look.
    pub aim: [f32; 3],
}

/// Where an actor is.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Body {
    /// Of its middle. Up is y.
    pub position: [f32; 3],
    /// Which way it faces. Zero is along z.
    pub yaw: Angle,
}

/// The yard, with the handles that it needs.
#[derive(Debug)]
pub struct Yard {
    pub(crate) hero: TagId,
    pub(crate) stun: EffectId,
    pub(crate) death: AbilityId,
    plate: TagId,
    stopping: [TagId; 2],
    speed: AttributeId,
    scenery: Scenery,
    rigs: [Rig; 2],
}

impl Game for Yard {
    type Input = Input;
    type Body = Body;
    type View<'v> = ();

    fn step(&self, cx: &mut Cx<Self>) {
        if !cx.me().has(self.hero) {
            return;
        }
        let (Input { walk, aim }, dt, mut body) = (*cx.input(), cx.dt(), *cx.body());
        let [x, y, z] = body.position;
        body.position[1] = (y - FALL_SPEED * dt).max(WAIST);
        if !self.stopping.iter().any(|tag| cx.me().has(*tag)) {
            let pace = cx.me().get(self.speed) * dt / math::hypot(walk[0], walk[1]).max(1.0);
            body.position = self.clip(body.position, [x + walk[0] * pace, body.position[1], z + walk[1] * pace]);
            body.yaw = if aim == [0.0; 3] { body.yaw } else { Angle::new(math::atan2(aim[0], aim[2])) };
        }
        if body != *cx.body() {
            *cx.body_mut() = body;
        }
    }

    fn rig(&self, actor: ActorRef<'_, Body>) -> Option<&Rig> {
        [self.hero, self.plate].into_iter().zip(&self.rigs).find(|(tag, _)| actor.has(*tag)).map(|(_, rig)| rig)
    }

    fn pose(&self, body: &Body, bones: &mut [Pose]) {
        let (sin, cos) = math::sin_cos(body.yaw.get() / 2.0);
        bones[0] = Pose::at(body.position).rotated([0.0, sin, 0.0, cos]);
    }

    fn level(&self) -> Option<&dyn Level> {
        Some(&self.scenery)
    }

    fn eye_offset(&self, _: &Body) -> [f32; 3] {
        [0.0, 0.3, 0.0]
    }
}

impl Space for Yard {
    fn position(&self, body: &Body) -> [f32; 3] {
        body.position
    }

    fn place(&self, body: &mut Body, position: [f32; 3]) {
        body.position = position;
    }
}

/// The rules of the yard with `sheets`.
///
/// # Errors
/// The mistakes in the sheets.
pub fn yard(sheets: impl IntoIterator<Item = Sheet>) -> Result<Rules<Yard>, BuildError> {
    let (rules, yard) = builder(sheets);
    rules.build(yard)
}

/// The same before they are built, for code that adds to them. What a sheet defines takes the place of the yard's own.
pub fn builder(sheets: impl IntoIterator<Item = Sheet>) -> (RulesBuilder<Yard>, Yard) {
    let mut rules = Rules::builder(TickRate::hz(60));
    sheets.into_iter().for_each(|sheet| rules.load(sheet));
    let r = &mut rules;
    let mut attribute = |name, def: Attribute| unless_given(r, name, |r| r.attribute(name, def.min(0.0)));
    let most = attribute("MaxHealth", Attribute::new(200.0));
    let health = attribute("Health", Attribute::new(200.0).max(most));
    attribute("Mana", Attribute::new(100.0).max(100.0).audience(Audience::Owner));
    let [_, speed, armour, shield, crit, vision] =
        [("Power", 10.0), ("Speed", 5.0), ("Armour", 0.0), ("Shield", 0.0), ("CritChance", 0.0), ("Vision", 0.0)]
            .map(|(name, initial)| attribute(name, Attribute::new(initial)));

    let [hero, plate, stunned, dead, hidden] = ["Hero", "Plate", "Stunned", "Dead", "Hidden"].map(|name| r.tag(name));
    r.tag_rule(plate, TagRule::Obstacle);
    r.tag_rule(stunned, TagRule::Incapacitating);
    r.team_sight(TeamSight::new(vision).stealth(hidden));
    let stun = unless_given(r, "Stun", |r| r.effect("Stun", status::stun(stunned, 1.0)));

    let [hurt, healed] = ["Hurt", "Healed"].map(|name| r.cue(name));
    let damage = Damage::new(health).crit(crit, 2.0).armour(armour).shield(shield).cue(hurt);
    register_actions(r, damage, Healing::new(health).cue(healed));
    r.facing(|_, input| input.aim);
    let death = Death::new(health, most, dead).respawn_after(5.0).def(r, |_| {});
    let death = r.ability("Death", death);
    (rules, Yard { hero, stun, death, plate, stopping: [stunned, dead], speed, scenery: scenery(), rigs: rigs() })
}

fn unless_given<H: Named + 'static>(
    rules: &mut RulesBuilder<Yard>,
    name: &str,
    register: impl FnOnce(&mut RulesBuilder<Yard>) -> H,
) -> H {
    rules.find(name).unwrap_or_else(|| register(rules))
}

/// A wall across the way at z = 12, and a short one at x = -2 that gives cover.
fn scenery() -> Scenery {
    let floor = (Hitbox::cuboid([100.0, 1.0, 100.0]), Pose::at([0.0, -1.0, 0.0]));
    let far_wall = (Hitbox::cuboid([20.0, 3.0, 0.5]), Pose::at([0.0, 3.0, 12.5]));
    let cover = (Hitbox::cuboid([0.25, 2.0, 1.5]), Pose::at([-2.0, 2.0, 6.0]));
    Scenery::new([floor, far_wall, cover]).expect("each block has a volume")
}

fn rigs() -> [Rig; 2] {
    let trunk = Hitbox::capsule([0.0, -0.5, 0.0], [0.0, 0.15, 0.0], 0.4);
    let head = Hitbox::sphere(0.2).offset([0.0, 0.75, 0.0]).label(HEAD);
    let plate = Hitbox::cuboid([1.5, 1.1, 0.05]).offset([0.0, 0.2, 1.2]);
    [Rig::new([trunk, head]), Rig::new([plate])].map(|rig| rig.expect("each hitbox has a volume"))
}
