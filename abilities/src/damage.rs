//! A damage pipeline.

use precast::prelude::*;
use precast::{CaptureId, Execution};
use serde::Serialize;

use crate::shield::Layers;

/// How damage is dealt: crit, armour, shield, health, lifesteal and kill credit, in that order.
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

    /// A hit is multiplied by `factor` with the attacker's `chance`, from 0 to 1.
    pub fn crit(self, chance: AttributeId, factor: f32) -> Self {
        Self { crit: Some((chance, factor)), ..self }
    }

    /// The target takes `100 / (100 + armour)` of each hit.
    pub fn armour(self, armour: AttributeId) -> Self {
        Self { armour: Some(armour), ..self }
    }

    /// The target's `shield` is used up before its health: each [`Shield`](crate::Shield) from the oldest on, and then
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
        rules.add_to_fingerprint(&self);
        let dealing = Dealing {
            damage: self,
            amount: rules.capture("Damage.Amount"),
            chance: rules.capture("Damage.CritChance"),
            layers: self.shield.map(|shield| Layers::of(rules, shield)),
        };
        let mut shape = shape.capture_as(dealing.amount, amount);
        if let Some((chance, _)) = self.crit {
            // The spec carries it, so a hit is the same whether or not its attacker is still there.
            shape = shape.capture_as(dealing.chance, Magnitude::source(chance));
        }
        let execution = rules.execution(name, move |cx, run| dealing.deal(cx, run));
        rules.effect(name, shape.execute(execution))
    }
}

/// A [`Damage`] with the handles that it has registered.
#[derive(Clone, Copy)]
struct Dealing {
    damage: Damage,
    amount: CaptureId,
    chance: CaptureId,
    layers: Option<Layers>,
}

impl Dealing {
    fn deal<G: Game>(self, cx: &mut Cx<G>, run: &Execution) {
        let Damage { health, crit, armour, lifesteal, on_kill, cue, .. } = self.damage;
        let target = cx.id();
        let attacker = run.spec().instigator();
        let mut amount = run.evaluate(cx, self.amount) * f32::from(run.stacks());
        // It is not a number on a client that is not told what the amount is made from.
        if amount.is_nan() || amount <= 0.0 || cx.me().base(health) <= 0.0 {
            return;
        }
        if let Some((_, factor)) = crit
            && cx.rng().chance(run.evaluate(cx, self.chance).max(0.0))
        {
            amount *= factor;
        }
        if let Some(armour) = armour {
            amount *= 100.0 / (100.0 + cx.me().get(armour).max(0.0));
        }
        if let Some(cue) = cue {
            cx.cue_on(target, cue, amount);
        }
        if let Some(layers) = self.layers {
            amount = layers.absorb(cx, amount);
        }
        let lost = -cx.add_base(target, health, -amount.min(cx.me().base(health)));
        let share = lifesteal
            .filter(|_| attacker != target)
            .and_then(|share| Some(cx.actor(attacker).filter(|attacker| attacker.base(health) > 0.0)?.get(share)));
        if let Some(stolen) = share.map(|share| lost * share).filter(|stolen| *stolen > 0.0) {
            cx.add_base(attacker, health, stolen);
        }
        if let Some(event) = on_kill.filter(|_| cx.me().base(health) <= 0.0) {
            cx.send(attacker, event, target);
        }
    }
}
