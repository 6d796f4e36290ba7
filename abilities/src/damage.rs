//! A damage pipeline.

use precast::prelude::*;
use precast::{AmountId, Execution, ExecutionId, Member};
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
        let dealing = Dealing::new(rules, self);
        let [size, chance, factor] =
            ["Damage.Amount", "Damage.CritChance", "Damage.CritFactor"].map(|name| rules.capture(name));
        // The spec carries these, so a hit is the same whether or not its attacker is still there.
        let mut shape = shape.capture_as(size, amount.into().times(dealing.pipeline.dealt));
        if let Some((attribute, times)) = self.crit {
            let times = tunable(rules, name, "CritFactor", &times.into());
            shape = shape.capture_as(chance, Magnitude::source(attribute)).capture_as(factor, times);
        }
        let execution = rules.execution(name, move |cx, run| {
            let crit = self.crit.map(|_| [chance, factor].map(|capture| run.evaluate(cx, capture)));
            dealing.deal(cx, run, run.evaluate(cx, size), crit);
        });
        rules.effect(name, shape.execute(execution))
    }

    /// Registers an execution for effects that capture nothing of their attacker. It reads that one as the hit lands.
    pub(crate) fn execution<G: Game>(
        self,
        rules: &mut RulesBuilder<G>,
        name: &str,
        size: impl Fn(&Cx<G>, &Execution) -> f32 + Send + Sync + 'static,
    ) -> ExecutionId {
        let dealing = Dealing::new(rules, self);
        let crit =
            self.crit.map(|(chance, factor)| (chance, rules.unsigned_tunable(&format!("{name}.CritFactor"), factor)));
        rules.execution(name, move |cx, run| {
            let attacker = cx.actor(run.spec().instigator());
            let amount = size(cx, run) * attacker.map_or(1.0, |attacker| attacker.tunable(dealing.pipeline.dealt));
            let crit =
                attacker.zip(crit).map(|(attacker, (chance, factor))| [attacker.get(chance), attacker.tunable(factor)]);
            dealing.deal(cx, run, amount, crit);
        })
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
        self.absorbing(rules, name, shape, left)
    }

    /// Registers `shape` as a shield whose points are the amount `left`.
    pub(crate) fn absorbing<G: Game>(
        self,
        rules: &mut RulesBuilder<G>,
        name: &str,
        shape: EffectDef,
        left: AmountId,
    ) -> EffectId {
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
    pipeline: Pipeline,
    heals: Heals,
}

impl Dealing {
    fn new<G: Game>(rules: &mut RulesBuilder<G>, damage: Damage) -> Self {
        rules.add_to_fingerprint(&Damage { crit: damage.crit.map(|(chance, _)| (chance, 0.0)), ..damage });
        let (pipeline, heals) = (Pipeline::of(rules, Way::Damage, damage.health), Heals::of(rules, damage.health));
        if let Some(shield) = damage.shield {
            Layers::of(rules, shield);
        }
        Self { damage, pipeline, heals }
    }

    /// `amount` is for one stack, and `crit` is a chance and a factor.
    fn deal<G: Game>(&self, cx: &mut Cx<G>, run: &Execution, amount: f32, crit: Option<[f32; 2]>) {
        let Damage { health, shield, .. } = self.damage;
        let amount = amount * f32::from(run.stacks());
        // It is not a number on a client that is not told what the amount is made from.
        if amount.is_nan() || amount <= 0.0 || cx.me().base(health) <= 0.0 {
            return;
        }
        let mut hit = HealthChange::new(health, run.spec().clone(), cx.id(), amount.min(f32::MAX));
        hit.shield = shield;
        if let Some([_, factor]) = crit.filter(|[chance, _]| cx.rng().chance(chance.max(0.0))) {
            hit.is_crit = true;
            hit.scale(factor);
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
