//! Running an instant effect, or one period of a periodic one.

use super::containment::EntryPoint;
use super::{Engine, Executing};
use crate::base::id::{ActorId, CaptureId};
use crate::gameplay::actor::Dice;
use crate::gameplay::attribute::Aggregate;
use crate::gameplay::effect::{EffectDef, EffectSpec};
use crate::gameplay::world::{Cx, Fault, Game};

/// One run of an effect, as its execution sees it. [`Cx::me`] is the target.
#[derive(Debug)]
pub struct Execution<'a> {
    def: &'a EffectDef,
    spec: &'a EffectSpec,
    stacks: u16,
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

    /// The value of the magnitude that the effect [captures](EffectDef::capture_as) as `capture`, with the numbers of
    /// the last reload. If the effect has no such capture, the result is not a number, and a [`Fault`] names both.
    pub fn evaluate<G: Game>(&self, cx: &Cx<G>, capture: CaptureId) -> f32 {
        let engine = &cx.engine;
        let Some((_, magnitude)) = self.def.captures.iter().find(|(handle, _)| *handle == Some(capture)) else {
            let effect = engine.defs().effects.name(self.spec.effect.index()).to_owned();
            let capture = engine.defs().captures.name(capture.index()).to_owned();
            engine.fault_in_read(Fault::MissingCapture { effect, capture });
            return f32::NAN;
        };
        engine.own().evaluate(magnitude, self.spec)
    }
}

impl<G: Game> Engine<'_, G> {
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
        let outer_dice = self.work.cascade.dice.replace(Dice::seeded(seed));
        let executing = Executing { instigator: spec.instigator, causer: spec.causer, level: spec.level };
        let executions = &self.rules.executions;
        for execution in def.executions.iter().filter_map(|id| executions.get(id.index())) {
            self.as_actor(target, |engine| {
                engine.work.frame.executing = Some(executing);
                let run = |engine: &mut Self| execution(&mut engine.cx(), &Execution { def, spec, stacks });
                // A window can undo the whole application. Without one, the library must get to finish it.
                if engine.work.journal.open_window.is_some() {
                    run(engine);
                } else {
                    let _the_execution_ends_there = engine.contain(EntryPoint::Execution(spec.effect), run);
                }
            });
        }
        self.work.cascade.dice = outer_dice;
    }
}
