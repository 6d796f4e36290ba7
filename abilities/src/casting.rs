//! Abilities that only apply an effect.

use precast::prelude::*;

use crate::space::{Reach, Space};

/// An ability that applies `effect` to a target within `range`. Further away it is refused as "out of range".
pub fn cast<G: Space>(rules: &mut RulesBuilder<G>, effect: EffectId, range: f32) -> AbilityDef<G, ActorId> {
    let reach = Reach::new(rules, range);
    AbilityDef::instant(move |cx, target| {
        reach.check(cx, target)?;
        cx.apply(effect, target);
        Ok(())
    })
}

/// An ability that applies `effect` to its own actor.
pub fn on_self<G: Game>(effect: EffectId) -> AbilityDef<G> {
    AbilityDef::instant(move |cx, ()| {
        cx.apply(effect, cx.id());
        Ok(())
    })
}
