//! Running an instant effect, or one period of a periodic one.

use std::panic::AssertUnwindSafe;

use super::{Cx, Executing};
use crate::actor::Dice;
use crate::attribute::{Aggregate, Magnitude};
use crate::effect::{EffectDef, EffectSpec};
use crate::id::ActorId;
use crate::world::Game;

/// One run of an effect, as its execution sees it. [`Cx::me`] is the target.
#[derive(Debug)]
pub struct Execution<'a> {
    spec: &'a EffectSpec,
    stacks: u16,
    /// A custom formula would otherwise take this type's unwind safety away, which a release has promised.
    captures: AssertUnwindSafe<Captures<'a>>,
}

/// The magnitudes that an effect captures.
#[derive(Clone, Copy, Debug)]
struct Captures<'a> {
    now: &'a [Magnitude],
    /// The same ones with the numbers that they had before any reload. With no reload there are none.
    as_built: &'a [Magnitude],
}

impl Execution<'_> {
    /// The effect's level, amounts, instigator, causer and impact.
    pub fn spec(&self) -> &EffectSpec {
        self.spec
    }

    /// How many stacks the effect has. An instant one has those of its spec, which is 1 by default.
    pub fn stacks(&self) -> u16 {
        self.stacks
    }

    /// The value of a magnitude that the effect [captures](crate::EffectDef::capture). If it reads
    /// something that was not captured, the result is not a number.
    ///
    /// After a [reload](crate::Server::reload), a copy of a captured magnitude has the new numbers too. Of several captures
    /// that were equal when the rules were built, it stands for the last.
    pub fn evaluate<G: Game>(&self, cx: &Cx<G>, magnitude: &Magnitude) -> f32 {
        let mut captures = self.captures.as_built.iter().zip(self.captures.now);
        let reloaded = captures.rfind(|(as_built, _)| as_built.is_same(magnitude)).map(|(_, now)| now);
        cx.own().evaluate(reloaded.unwrap_or(magnitude), self.spec)
    }
}

impl<G: Game> Cx<'_, G> {
    pub(super) fn run_effect(&mut self, def: &EffectDef, spec: &EffectSpec, target: ActorId, stacks: u16, seed: u64) {
        for modifier in &def.modifiers {
            let Some(actor) = self.find(target) else { return };
            let mut change = Aggregate::NONE;
            change.include(modifier.op, actor.evaluate(&modifier.magnitude, spec), stacks);
            self.set_base(target, modifier.attribute, change.apply(actor.value(modifier.attribute).base));
        }
        for cue in &def.cues {
            self.cue_on(target, *cue, ());
        }
        // The effect brings its own rolls, so that both its instigator and its target can predict them.
        let outer_dice = self.work.piece.dice.replace(Dice::seeded(seed));
        let executing = Executing { instigator: spec.instigator, causer: spec.causer, level: spec.level };
        let executions = &self.rules.executions;
        let as_built = self.rules.as_built.as_ref().and_then(|defs| defs.effect(spec.effect));
        let captures = Captures { now: &def.captures, as_built: as_built.map_or(&[][..], |def| &def.captures) };
        for execution in def.executions.iter().filter_map(|id| executions.get(id.index())) {
            self.as_actor(target, |cx| {
                cx.frame.executing = Some(executing);
                execution(cx, &Execution { spec, stacks, captures: AssertUnwindSafe(captures) });
            });
        }
        self.work.piece.dice = outer_dice;
    }
}
