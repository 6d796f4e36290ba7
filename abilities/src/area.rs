//! Attacks that hit everything in a space, as the attacker saw it.

use precast::prelude::*;
use precast::rewind::Trace;
use precast::{AmountId, Impact};
use serde::Serialize;

use crate::space::{Reach, Space, along, heading, here, is_exposed, locate};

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
        locate(rules);
        AbilityDef::instant(move |cx, aim| {
            let from = here(cx);
            let mut struck = Vec::new();
            for hit in cx.trace(Trace::sweep(from, along(from, heading(aim)?, self.reach), self.radius))? {
                if let Some(target) = hit.body.filter(|target| !struck.contains(target))
                    && is_exposed(cx.game(), from, &hit)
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

/// An explosion at a point that the player chooses. It hits each other actor that it touches, once, unless the
/// level gives that actor cover.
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
        AbilityDef::instant(move |cx: &mut Cx<G>, centre| {
            reach.check_point(cx, centre)?;
            // It stops a little short, so that a point on the floor or on a wall can be chosen.
            let from = here(cx);
            let nearly_there = along(from, along(centre, from, -1.0), 0.99);
            if cx.game().level().is_some_and(|level| level.gives_cover(from, nearly_there)) {
                return Err(blocked.into());
            }
            if let Some(cue) = self.cue {
                cx.cue_on(cx.id(), cue, centre);
            }
            let inner = if self.falloff.is_some() { exposed(cx, centre, self.radius / 2.0)? } else { Vec::new() };
            for target in exposed(cx, centre, self.radius)? {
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

/// [`Cx::overlap`], with cover in a game that has only [`Space::clip`] too.
fn exposed<G: Space>(cx: &Cx<G>, centre: [f32; 3], radius: f32) -> Result<Vec<ActorId>, Refusal> {
    let hits = cx.trace(Trace::sweep(centre, centre, radius))?;
    let mut targets: Vec<_> =
        hits.iter().filter_map(|hit| hit.body.filter(|_| is_exposed(cx.game(), centre, hit))).collect();
    targets.dedup();
    Ok(targets)
}
