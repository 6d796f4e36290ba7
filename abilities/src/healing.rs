//! Healing, which goes the same way as damage.

use precast::prelude::*;
use precast::{EffectSpec, Execution, ExecutionId, Member};
use serde::Serialize;

use crate::pipeline::{HealthChange, Pipeline, Stage, Way};

/// How health is given back. It passes through the same [stages](Stage) as damage does, and never raises the dead.
///
/// Lifesteal and [`ChannelledHeal`](crate::ChannelledHeal) go this way too. For an attribute called `Health`, the
/// tunables `Health.HealingDealt` and `Health.HealingTaken` multiply it, so an effect that halves the second is a
/// grievous wound.
#[derive(Clone, Copy, Debug, Serialize)]
#[must_use]
pub struct Healing {
    health: AttributeId,
    cue: Option<CueId<f32>>,
}

impl Healing {
    /// Healing that goes onto `health`.
    pub fn new(health: AttributeId) -> Self {
        Self { health, cue: None }
    }

    /// Plays `cue` on the target of each of its effects, with the health that it has gained.
    pub fn cue(self, cue: CueId<f32>) -> Self {
        Self { cue: Some(cue), ..self }
    }

    /// Registers `shape` so that it heals by `amount` for each stack, each time that it runs.
    pub fn effect<G: Game>(
        self,
        rules: &mut RulesBuilder<G>,
        name: &str,
        shape: EffectDef,
        amount: impl Into<Magnitude>,
    ) -> EffectId {
        rules.add_to_fingerprint(&self);
        let heals = Heals { cue: self.cue, ..Heals::of(rules, self.health) };
        let capture = rules.capture("Healing.Amount");
        let shape = shape.capture_as(capture, amount.into().times(heals.pipeline.dealt));
        let execution = rules.execution(name, move |cx, run| {
            let amount = run.evaluate(cx, capture) * f32::from(run.stacks());
            heals.deal(cx, run.spec().clone(), amount);
        });
        rules.effect(name, shape.execute(execution))
    }

    /// Registers an execution for effects that capture nothing of their healer.
    pub(crate) fn execution<G: Game>(
        self,
        rules: &mut RulesBuilder<G>,
        name: &str,
        size: impl Fn(&Cx<G>, &Execution) -> f32 + Send + Sync + 'static,
    ) -> ExecutionId {
        rules.add_to_fingerprint(&self);
        let heals = Heals { cue: self.cue, ..Heals::of(rules, self.health) };
        rules.execution(name, move |cx, run| {
            let amount = size(cx, run) * f32::from(run.stacks());
            heals.give(cx, run.spec().clone(), cx.id(), amount);
        })
    }

    /// The same as [`Damage::join`](crate::Damage::join), for healing.
    pub fn join<G: Game>(
        self,
        rules: &mut RulesBuilder<G>,
        stage: Stage,
        member: impl Into<Member>,
        code: impl Fn(&mut Cx<G>, &mut HealthChange) + Send + Sync + 'static,
    ) {
        Way::Healing.join(rules, (self.health, stage), member.into(), code);
    }
}

/// A [`Healing`] with the handles that it has registered.
#[derive(Clone, Copy)]
pub(crate) struct Heals {
    health: AttributeId,
    cue: Option<CueId<f32>>,
    pipeline: Pipeline,
}

impl Heals {
    pub(crate) fn of<G: Game>(rules: &mut RulesBuilder<G>, health: AttributeId) -> Self {
        Self { health, cue: None, pipeline: Pipeline::of(rules, Way::Healing, health) }
    }

    /// Heals `target` with no effect applied. `spec` says who does it, and by what.
    pub(crate) fn give<G: Game>(&self, cx: &mut Cx<G>, spec: EffectSpec, target: ActorId, amount: f32) {
        let factor = cx.actor(spec.instigator()).map_or(1.0, |healer| healer.tunable(self.pipeline.dealt));
        cx.as_actor(target, |cx| self.deal(cx, spec, amount * factor));
    }

    /// The running actor is the target.
    fn deal<G: Game>(&self, cx: &mut Cx<G>, spec: EffectSpec, amount: f32) {
        let mut change = HealthChange::new(self.health, spec, cx.id(), 0.0);
        change.set_amount(amount);
        if self.is_alive(cx) {
            self.pipeline.run(cx, Stage::Dealt, &mut change);
            self.deliver(cx, change);
        }
    }

    fn is_alive<G: Game>(&self, cx: &Cx<G>) -> bool {
        cx.me().base(self.health) > 0.0
    }

    fn deliver<G: Game>(&self, cx: &mut Cx<G>, mut change: HealthChange) {
        self.pipeline.take(cx, &mut change);
        self.pipeline.run(cx, Stage::Absorbed, &mut change);
        self.pipeline.run(cx, Stage::Redirected, &mut change);
        if change.amount() > 0.0 && self.is_alive(cx) {
            let gained = cx.add_base(cx.id(), self.health, change.amount());
            if let Some(cue) = self.cue.filter(|_| gained > 0.0) {
                cx.cue_on(cx.id(), cue, gained);
            }
            self.pipeline.report(cx, &mut change, gained);
        }
        change.pass_on(cx, |cx, part| self.deliver(cx, part));
    }
}
