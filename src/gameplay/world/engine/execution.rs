//! Running an instant effect, one period of a periodic one, or an effect's response to a turning point.

use super::containment::EntryPoint;
use super::reactions::ChainLink;
use super::{Engine, Executing};
use crate::base::id::{CaptureId, EffectHandle, ExecutionId};
use crate::gameplay::actor::Dice;
use crate::gameplay::attribute::Aggregate;
use crate::gameplay::effect::{EffectDef, EffectSpec, Response, When};
use crate::gameplay::world::{Cx, Fault, Game};

/// One run of an effect, as its execution sees it. [`Cx::me`] is the target.
#[derive(Clone, Copy, Debug)]
pub struct Execution<'a> {
    pub(super) def: &'a EffectDef,
    pub(super) spec: &'a EffectSpec,
    pub(super) stacks: u16,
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
        engine.own().evaluate(engine.defs(), magnitude, self.spec)
    }
}

impl<G: Game> Engine<'_, G> {
    /// An instant effect's `handle` has the serial zero.
    pub(super) fn run_effect(&mut self, run: Execution<'_>, handle: EffectHandle, seed: u64) {
        let Execution { def, spec, stacks } = run;
        let target = handle.target;
        for modifier in &def.modifiers {
            let Some(actor) = self.find(target) else { return };
            let mut change = Aggregate::NONE;
            change.include(modifier.op, actor.evaluate(self.defs(), &modifier.magnitude, spec), stacks);
            self.set_base(target, modifier.attribute, change.apply(actor.value(modifier.attribute).base));
        }
        for cue in &def.cues {
            self.cue_on(target, *cue, ());
        }
        self.with_rolls(seed, |engine| {
            for execution in &def.executions {
                engine.as_target(run, handle, |engine| engine.execute(*execution, run));
            }
        });
    }

    /// Carries out the responses of an effect to the turning points that `has_come` picks.
    pub(super) fn respond(
        &mut self,
        run: Execution<'_>,
        handle: EffectHandle,
        seed: u64,
        has_come: impl Fn(When) -> bool,
    ) {
        self.with_rolls(seed, |engine| {
            for (_, response) in run.def.responses.iter().filter(|(when, _)| has_come(*when)) {
                engine.as_target(run, handle, |engine| match *response {
                    Response::Apply(effect) => _ = engine.apply_spec(engine.follow_up(effect, run.spec), handle.target),
                    // An execution that removes effects can lead back here with no application in between.
                    Response::Execute(id) => {
                        engine.deeper(ChainLink::Effect(run.spec.effect), |engine| engine.execute(id, run));
                    }
                });
            }
        });
    }

    /// An effect brings its own rolls, so that both its instigator and its target can predict them.
    fn with_rolls(&mut self, seed: u64, body: impl FnOnce(&mut Self)) {
        let outer_dice = self.work.cascade.dice.replace(Dice::seeded(seed));
        body(self);
        self.work.cascade.dice = outer_dice;
    }

    fn as_target(&mut self, run: Execution<'_>, handle: EffectHandle, body: impl FnOnce(&mut Self)) {
        self.as_actor(handle.target, |engine| {
            engine.work.frame.executing = Some(Executing::of(run.spec, handle.serial));
            body(engine);
        });
    }

    fn execute(&mut self, id: ExecutionId, run: Execution<'_>) {
        if let Some(execution) = self.rules.executions.get(id.index()) {
            self.run_contained(EntryPoint::Execution(run.spec.effect), |engine| execution(&mut engine.cx(), &run));
        }
    }
}
