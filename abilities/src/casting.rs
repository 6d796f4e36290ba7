//! Abilities that only apply an effect, or only stay on.

use precast::Relation;
use precast::prelude::*;

use crate::space::{Space, locate};

/// An ability that applies `effect` to a target within `range` and in plain sight.
///
/// It cannot tell harm from help, and refuses an ally. To help one, give it another aim:
/// `.aim(Targeting::actor(range, Filter::friends()))`.
pub fn cast<G: Space>(
    rules: &mut RulesBuilder<G>,
    effect: EffectId,
    range: impl Into<Magnitude>,
) -> AbilityDef<G, ActorId> {
    locate(rules);
    let apply = AbilityDef::instant(move |cx, target| {
        cx.apply(effect, target);
        Ok(())
    });
    apply.aim(Targeting::actor(range, Filter::of([Relation::Same, Relation::Enemy, Relation::Neutral])))
}

/// An ability that applies `effect` to its own actor.
pub fn on_self<G: Game>(effect: EffectId) -> AbilityDef<G> {
    AbilityDef::instant(move |cx, ()| {
        cx.apply(effect, cx.id());
        Ok(())
    })
}

/// A passive that does nothing but stay on, to [join](crate::Damage::join) a stage. Give it a cooldown, and the code that
/// has joined can `commit` for "once a minute".
pub fn passive<G: Game>() -> AbilityDef<G> {
    AbilityDef::new(Idling).passive()
}

struct Idling;

impl<G: Game> Ability<G> for Idling {
    type Args = ();
    type State = ();

    fn activate(&self, _: &mut Cx<G>, (): ()) -> Result<Step, Refusal> {
        Ok(Step::wait(()))
    }
}
