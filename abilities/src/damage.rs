//! A damage pipeline.

use precast::Execution;
use precast::prelude::*;
use serde::Serialize;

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

    /// The target's `shield` is used up before its health.
    pub fn shield(self, shield: AttributeId) -> Self {
        Self { shield: Some(shield), ..self }
    }

    /// The attacker heals by its `share` of the health that the target loses.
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
        let amount = amount.into();
        let shape = shape.capture(amount.clone());
        rules.add_to_fingerprint(&self);
        let execution = rules
            .execution(name, move |cx, run| self.deal(cx, run, run.evaluate(cx, &amount) * f32::from(run.stacks())));
        rules.effect(name, shape.execute(execution))
    }

    fn deal<G: Game>(self, cx: &mut Cx<G>, run: &Execution, mut amount: f32) {
        let target = cx.id();
        let attacker = run.spec().instigator();
        let attackers = |cx: &Cx<G>, attribute| cx.actor(attacker).map_or(0.0, |attacker| attacker.get(attribute));
        // It is not a number on a client that is not told what the amount is made from.
        if amount.is_nan() || amount <= 0.0 || cx.me().base(self.health) <= 0.0 {
            return;
        }
        if let Some((chance, factor)) = self.crit
            && cx.rng().chance(attackers(cx, chance))
        {
            amount *= factor;
        }
        if let Some(armour) = self.armour {
            amount *= 100.0 / (100.0 + cx.me().get(armour).max(0.0));
        }
        if let Some(cue) = self.cue {
            cx.cue_on(target, cue, amount);
        }
        if let Some(shield) = self.shield {
            let absorbed = amount.min(cx.me().base(shield).max(0.0));
            cx.add_base(target, shield, -absorbed);
            amount -= absorbed;
        }
        let lost = -cx.add_base(target, self.health, -amount.min(cx.me().base(self.health)));
        let stolen = self.lifesteal.map_or(0.0, |share| lost * attackers(cx, share));
        if stolen > 0.0 && attacker != target {
            cx.add_base(attacker, self.health, stolen);
        }
        if let Some(event) = self.on_kill.filter(|_| cx.me().base(self.health) <= 0.0) {
            cx.send(attacker, event, target);
        }
    }
}
