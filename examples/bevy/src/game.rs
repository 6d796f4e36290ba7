//! The game. Its view is Bevy's `World`, so a callback can spawn and change entities.

use bevy_ecs::prelude::{Component, World};
use precast::BuildError;
use precast::prelude::*;

/// A line for the HUD.
#[derive(Component, Debug, PartialEq)]
pub struct Toast(pub Refusal);

pub struct Wizards {
    pub mana: AttributeId,
    pub stunned: TagId,
    pub blink: AbilityId,
}

impl Game for Wizards {
    type Input = f32;
    type Body = f32;
    type View<'v> = World;

    fn step(&self, cx: &mut Cx<Self>) {
        *cx.body_mut() += cx.input().clamp(-1.0, 1.0) * cx.dt();
    }
}

pub fn rules() -> Result<Rules<Wizards>, BuildError> {
    let mut rules = Rules::builder(TickRate::hz(60));
    let (mana, stunned, whoosh) =
        (rules.attribute("Mana", Attribute::new(100.0)), rules.tag("Stunned"), rules.cue("Whoosh"));
    let blink = AbilityDef::instant(move |cx: &mut Cx<Wizards>, ()| {
        *cx.body_mut() += 5.0;
        cx.mark_teleport();
        cx.cue(whoosh);
        cx.on_reject(|world, why| _ = world.spawn(Toast(*why)));
        Ok(())
    });
    let blink = rules.ability("Blink", blink.cost(mana, 30.0).blocked_by(stunned));
    rules.build(Wizards { mana, stunned, blink })
}
