//! A damage pipeline.

use precast::prelude::*;
use precast::{CaptureId, Execution, Member};
use serde::Serialize;

use crate::healing::Heals;
use crate::numbers::tunable;
use crate::pipeline::{HealthChange, Pipeline, Stage, Way};
use crate::shield::{Layers, absorb};

/// How damage is dealt: crit, armour, shield, health, lifesteal and kill credit, in that order. Effects and passives
/// [`join`](Self::join) in at the [stages](Stage) in between.
///
/// For an attribute called `Health`, the tunables `Health.DamageDealt` and `Health.DamageTaken` multiply each hit.
///
/// Only health is required. Set it up once, and make each damaging effect with [`effect`](Self::effect).
#[derive(Clone, Copy, Debug, Serialize)]
#[must_use]
pub struct Damage {
    health: AttributeId,
    crit: Option<(AttributeId, f32)>,
    armour: Option<AttributeId>,
    shield: Option<AttributeId>,
    lifesteal: Option<AttributeId>,
    on_kill: Option<EventId<ActorId>>,
    cue: Option<CueId<f32>>,
}

impl Damage {
    /// Damage that comes straight off `health`.
    pub fn new(health: AttributeId) -> Self {
        Self { health, crit: None, armour: None, shield: None, lifesteal: None, on_kill: None, cue: None }
    }

    /// A hit is multiplied by `factor` with the attacker's `chance`, from 0 to 1. The factor becomes the tunable
    /// `CritFactor` of each effect.
    pub fn crit(self, chance: AttributeId, factor: f32) -> Self {
        Self { crit: Some((chance, factor)), ..self }
    }

    /// The target takes `100 / (100 + armour)` of each hit.
    pub fn armour(self, armour: AttributeId) -> Self {
        Self { armour: Some(armour), ..self }
    }

    /// The target's `shield` is used up before its health: each [`Shield`](crate::Shield) and
    /// [`shield_effect`](Self::shield_effect) from the oldest on, and then
    /// the attribute's base.
    pub fn shield(self, shield: AttributeId) -> Self {
        Self { shield: Some(shield), ..self }
    }

    /// The attacker heals by its `share` of the health that the target loses, unless it has none left itself.
    pub fn lifesteal(self, share: AttributeId) -> Self {
        Self { lifesteal: Some(share), ..self }
    }

    /// The attacker is sent `event`, with the victim, when a hit takes the last of its health.
    pub fn on_kill(self, event: EventId<ActorId>) -> Self {
        Self { on_kill: Some(event), ..self }
    }

    /// Plays `cue` on the target of each hit, with the damage after crit and armour.
    pub fn cue(self, cue: CueId<f32>) -> Self {
        Self { cue: Some(cue), ..self }
    }

    /// Registers `shape` so that it deals `amount` for each stack, each time that it runs.
    ///
    /// Give it `EffectDef::instant()` for a hit, or `EffectDef::timed(..).every(..)` for damage over time.
    pub fn effect<G: Game>(
        self,
        rules: &mut RulesBuilder<G>,
        name: &str,
        shape: EffectDef,
        amount: impl Into<Magnitude>,
    ) -> EffectId {
        rules.add_to_fingerprint(&Self { crit: self.crit.map(|(chance, _)| (chance, 0.0)), ..self });
        let dealing = Dealing {
            damage: self,
            amount: rules.capture("Damage.Amount"),
            chance: rules.capture("Damage.CritChance"),
            factor: rules.capture("Damage.CritFactor"),
            pipeline: Pipeline::of(rules, Way::Damage, self.health),
            heals: Heals::of(rules, self.health),
        };
        if let Some(shield) = self.shield {
            Layers::of(rules, shield);
        }
        // The spec carries these, so a hit is the same whether or not its attacker is still there.
        let mut shape = shape.capture_as(dealing.amount, amount.into().times(dealing.pipeline.dealt));
        if let Some((chance, factor)) = self.crit {
            let factor = tunable(rules, name, "CritFactor", &factor.into());
            shape = shape.capture_as(dealing.chance, Magnitude::source(chance)).capture_as(dealing.factor, factor);
        }
        let execution = rules.execution(name, move |cx, run| dealing.deal(cx, run));
        rules.effect(name, shape.execute(execution))
    }

    /// Has `code` take part in `stage` of each hit on this health, on the actors that have `member`: an effect, or an
    /// ability that is running, such as a [`passive`](crate::passive). It is not called for a hit with nothing left.
    pub fn join<G: Game>(
        self,
        rules: &mut RulesBuilder<G>,
        stage: Stage,
        member: impl Into<Member>,
        code: impl Fn(&mut Cx<G>, &mut HealthChange) + Send + Sync + 'static,
    ) {
        Way::Damage.join(rules, (self.health, stage), member.into(), code);
    }

    /// Each actor resists the effects that are [tagged](EffectDef::tagged) `kind` by its `share`: 0.25 takes a quarter
    /// off, 1 is immunity, and less than zero is a weakness.
    pub fn resistance<G: Game>(self, rules: &mut RulesBuilder<G>, kind: TagId, share: AttributeId) {
        rules.add_to_fingerprint(&(self.health, kind, share));
        self.join(rules, Stage::Taken, Member::Everyone, move |cx, hit| {
            if cx.effect_is(hit.spec().effect(), kind) {
                hit.scale(1.0 - cx.me().get(share));
            }
        });
    }

    /// Registers the timed or infinite `shape` as a shield of `points`, to apply to anyone. It is removed when they are
    /// used up, so [`When::Removed`](precast::When::Removed) is the place for a burst.
    ///
    /// `name`.Points is both the tunable that it starts at and the amount that it has left. That amount is also added
    /// to the attribute given to [`shield`](Self::shield), if there is one.
    pub fn shield_effect<G: Game>(
        self,
        rules: &mut RulesBuilder<G>,
        name: &str,
        shape: EffectDef,
        points: impl Into<Magnitude>,
    ) -> EffectId {
        let left = rules.amount(&format!("{name}.Points"));
        let shape = shape.amount(left, tunable(rules, name, "Points", &points.into()));
        let shape = self.shield.into_iter().fold(shape, |shape, shield| shape.modify(shield, Op::Add, left));
        let effect = rules.effect(name, shape);
        self.join(rules, Stage::Absorbed, effect, move |cx, hit| {
            if self.shield.is_none() || hit.shield == self.shield {
                absorb(cx, left, hit);
            }
        });
        effect
    }
}

/// A [`Damage`] with the handles that it has registered.
#[derive(Clone, Copy)]
struct Dealing {
    damage: Damage,
    amount: CaptureId,
    chance: CaptureId,
    factor: CaptureId,
    pipeline: Pipeline,
    heals: Heals,
}

impl Dealing {
    fn deal<G: Game>(&self, cx: &mut Cx<G>, run: &Execution) {
        let Damage { health, crit, shield, .. } = self.damage;
        let amount = run.evaluate(cx, self.amount) * f32::from(run.stacks());
        // It is not a number on a client that is not told what the amount is made from.
        if amount.is_nan() || amount <= 0.0 || cx.me().base(health) <= 0.0 {
            return;
        }
        let mut hit = HealthChange::new(health, run.spec().clone(), cx.id(), amount.min(f32::MAX));
        hit.shield = shield;
        hit.is_crit = crit.is_some() && cx.rng().chance(run.evaluate(cx, self.chance).max(0.0));
        if hit.is_crit {
            hit.scale(run.evaluate(cx, self.factor));
        }
        self.pipeline.run(cx, Stage::Dealt, &mut hit);
        self.deliver(cx, hit);
    }

    /// The running actor is the target.
    fn deliver<G: Game>(&self, cx: &mut Cx<G>, mut hit: HealthChange) {
        let Damage { health, armour, shield, cue, .. } = self.damage;
        let target = cx.id();
        if cx.me().base(health) <= 0.0 {
            return;
        }
        self.pipeline.take(cx, &mut hit);
        if let Some(armour) = armour {
            hit.scale(100.0 / (100.0 + cx.me().get(armour).max(0.0)));
        }
        if let Some(cue) = cue {
            cx.cue_on(target, cue, hit.amount());
        }
        self.pipeline.run(cx, Stage::Absorbed, &mut hit);
        if let Some(shield) = shield.filter(|_| hit.amount() > 0.0) {
            let absorbed = hit.absorb(cx.me().base(shield));
            cx.add_base(target, shield, -absorbed);
        }
        self.pipeline.run(cx, Stage::Redirected, &mut hit);
        self.pipeline.run(cx, Stage::Lethal, &mut hit);
        self.wound(cx, &mut hit);
        hit.pass_on(cx, |cx, part| self.deliver(cx, part));
    }

    fn wound<G: Game>(&self, cx: &mut Cx<G>, hit: &mut HealthChange) {
        let Damage { health, lifesteal, on_kill, .. } = self.damage;
        let (target, attacker) = (cx.id(), hit.instigator());
        // A stage may have set off another hit, which has killed it first.
        let left = cx.me().base(health);
        if left <= 0.0 {
            return;
        }
        let lost = -cx.add_base(target, health, -hit.amount().min(left));
        let is_kill = cx.me().base(health) <= 0.0;
        let share = lifesteal.filter(|_| attacker != target).and_then(|share| Some(cx.actor(attacker)?.get(share)));
        if let Some(stolen) = share.map(|share| lost * share).filter(|stolen| *stolen > 0.0) {
            self.heals.give(cx, hit.spec().clone(), attacker, stolen);
        }
        if let Some(event) = on_kill.filter(|_| is_kill) {
            cx.send(attacker, event, target);
        }
        self.pipeline.report(cx, hit, lost);
    }
}
