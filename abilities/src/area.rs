//! Attacks that hit everything in a space, as the attacker saw it.

use precast::prelude::*;
use precast::rewind::Trace;
use precast::{AmountId, Impact};
use serde::Serialize;

use crate::space::{Reach, Space, Vector, along, heading, here};

/// A melee attack: a sphere swept forward, that hits each actor in its way once. The level stops it.
#[derive(Clone, Copy, Debug, Serialize)]
#[must_use]
pub struct Sweep {
    effect: EffectId,
    reach: f32,
    radius: f32,
}

impl Sweep {
    /// Applies `effect` to all that a sphere of `radius` touches on its way `reach` forward.
    pub fn new(effect: EffectId, reach: f32, radius: f32) -> Self {
        Self { effect, reach, radius }
    }

    /// The ability. Its argument is the direction.
    pub fn def<G: Space>(self, rules: &mut RulesBuilder<G>) -> AbilityDef<G, [f32; 3]> {
        rules.add_to_fingerprint(&self);
        AbilityDef::instant(move |cx, aim| {
            let from = here(cx);
            let mut struck = Vec::new();
            for hit in cx.trace(Trace::sweep(from, along(from, heading(aim)?, self.reach), self.radius))? {
                if let Some(target) = hit.body.filter(|target| !struck.contains(target))
                    && is_in_the_open(cx, from, hit.entry.point)?
                {
                    struck.push(target);
                    cx.apply_spec(
                        cx.spec(self.effect).with_impact(Impact::new(hit.entry.point, hit.entry.normal, hit.label)),
                        target,
                    );
                }
            }
            Ok(())
        })
    }
}

fn is_in_the_open<G: Game>(cx: &Cx<G>, from: Vector, to: Vector) -> Result<bool, Refusal> {
    Ok(cx.game().level().is_none() || cx.trace(Trace::ray(from, to))?.iter().all(|hit| hit.body.is_some()))
}

/// An explosion at a point that the player chooses. It hits each other actor that it touches, once.
#[derive(Clone, Copy, Debug, Serialize)]
#[must_use]
pub struct Blast {
    effect: EffectId,
    range: f32,
    radius: f32,
    falloff: Option<AmountId>,
    cue: Option<CueId<[f32; 3]>>,
}

impl Blast {
    /// Applies `effect` within `radius` of a point that is within `range` and not behind the level.
    pub fn new(effect: EffectId, range: f32, radius: f32) -> Self {
        Self { effect, range, radius, falloff: None, cue: None }
    }

    /// Sets `amount` on each spec: 1 within the inner half of the radius, and 0.5 outside it.
    pub fn falloff(self, amount: AmountId) -> Self {
        Self { falloff: Some(amount), ..self }
    }

    /// Plays `cue` on the caster, with the centre.
    pub fn cue(self, cue: CueId<[f32; 3]>) -> Self {
        Self { cue: Some(cue), ..self }
    }

    /// The ability. Its argument is the centre.
    pub fn def<G: Space>(self, rules: &mut RulesBuilder<G>) -> AbilityDef<G, [f32; 3]> {
        rules.add_to_fingerprint(&self);
        let reach = Reach::new(rules, self.range);
        let blocked = rules.reason("no line of sight");
        AbilityDef::instant(move |cx, centre| {
            reach.check_point(cx, centre)?;
            // It stops a little short, so that a point on the floor or on a wall can be chosen.
            let from = here(cx);
            is_in_the_open(cx, from, along(from, along(centre, from, -1.0), 0.99))?.then_some(()).ok_or(blocked)?;
            if let Some(cue) = self.cue {
                cx.cue_on(cx.id(), cue, centre);
            }
            let inner = if self.falloff.is_some() { cx.overlap(centre, self.radius / 2.0)? } else { Vec::new() };
            for target in cx.overlap(centre, self.radius)? {
                let share = if inner.binary_search(&target).is_ok() { 1.0 } else { 0.5 };
                cx.apply_spec(
                    self.falloff.into_iter().fold(cx.spec(self.effect), |spec, amount| spec.with_amount(amount, share)),
                    target,
                );
            }
            Ok(())
        })
    }
}
