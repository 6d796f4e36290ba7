//! Attacks that hit everything in a space, as the attacker saw it.

use precast::prelude::*;
use precast::rewind::Trace;
use precast::{AmountId, Impact};
use serde::Serialize;

use crate::numbers::declared_aim;
use crate::space::{Space, Vector, along, eyes, is_exposed, locate};

/// A melee attack: a sphere swept forward, that hits each actor in its way once. The level and a barrier stop it.
///
/// Its tunables are `Range` and `Radius`.
#[derive(Clone, Debug, Serialize)]
#[must_use]
pub struct Sweep {
    effect: EffectId,
    #[serde(skip)]
    aim: Targeting,
    filter: Filter,
}

impl Sweep {
    /// Applies `effect` to all that a sphere of `radius` touches on its way `reach` forward.
    pub fn new(effect: EffectId, reach: impl Into<Magnitude>, radius: impl Into<Magnitude>) -> Self {
        Self { effect, aim: Targeting::direction(reach).radius(radius), filter: Filter::foes() }
    }

    /// Whom it hits. The default is [`Filter::foes`].
    pub fn filter(self, filter: impl Into<Filter>) -> Self {
        Self { filter: filter.into(), ..self }
    }

    /// The ability. Its argument is the direction.
    pub fn def<G: Space>(&self, rules: &mut RulesBuilder<G>) -> AbilityDef<G, [f32; 3]> {
        rules.add_to_fingerprint(self);
        locate(rules);
        let sweep = self.clone();
        AbilityDef::instant(move |cx, heading| sweep.strike(cx, heading)).aim(self.aim.clone())
    }

    fn strike<G: Space>(&self, cx: &mut Cx<G>, heading: Vector) -> Result<(), Refusal> {
        let aim = declared_aim(cx)?;
        let from = cx.as_seen(eyes(cx));
        let mut struck = Vec::new();
        for hit in
            cx.trace(Trace::sweep(from, along(from, heading, aim.range()), aim.radius()).meeting(&self.filter))?
        {
            let Some(target) = hit.body.filter(|target| !struck.contains(target) && is_exposed(cx.game(), from, &hit))
            else {
                continue;
            };
            struck.push(target);
            let is_obstacle = cx.actor(target).is_some_and(|target| target.is_obstacle());
            let impact = Impact::new(hit.entry.point, hit.entry.normal, hit.label);
            cx.apply_spec(cx.spec(self.effect).with_impact(impact), target);
            if is_obstacle {
                break;
            }
        }
        Ok(())
    }
}

/// An explosion at a point that the player chooses. It hits each other actor that it touches, once, unless the
/// level gives that actor cover.
///
/// Its tunables are `Range` and `Radius`.
#[derive(Clone, Debug, Serialize)]
#[must_use]
pub struct Blast {
    effect: EffectId,
    #[serde(skip)]
    aim: Targeting,
    filter: Filter,
    falloff: Option<AmountId>,
    cue: Option<CueId<[f32; 3]>>,
}

impl Blast {
    /// Applies `effect` within `radius` of a point that is within `range` and not behind the level.
    pub fn new(effect: EffectId, range: impl Into<Magnitude>, radius: impl Into<Magnitude>) -> Self {
        Self { effect, aim: Targeting::point(range).radius(radius), filter: Filter::foes(), falloff: None, cue: None }
    }

    /// Whom it hits. The default is [`Filter::foes`].
    pub fn filter(self, filter: impl Into<Filter>) -> Self {
        Self { filter: filter.into(), ..self }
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
    pub fn def<G: Space>(&self, rules: &mut RulesBuilder<G>) -> AbilityDef<G, [f32; 3]> {
        rules.add_to_fingerprint(self);
        locate(rules);
        let blast = self.clone();
        AbilityDef::instant(move |cx, centre| blast.explode(cx, centre)).aim(self.aim.clone())
    }

    fn explode<G: Space>(&self, cx: &mut Cx<G>, centre: Vector) -> Result<(), Refusal> {
        let radius = declared_aim(cx)?.radius();
        if let Some(cue) = self.cue {
            cx.cue_on(cx.id(), cue, centre);
        }
        let inner = if self.falloff.is_some() { self.exposed(cx, centre, radius / 2.0)? } else { Vec::new() };
        for target in self.exposed(cx, centre, radius)? {
            let share = if inner.binary_search(&target).is_ok() { 1.0 } else { 0.5 };
            cx.apply_spec(
                self.falloff.into_iter().fold(cx.spec(self.effect), |spec, amount| spec.with_amount(amount, share)),
                target,
            );
        }
        Ok(())
    }

    /// [`Cx::overlap_meeting`], with cover in a game that has only [`Space::clip`] too.
    fn exposed<G: Space>(&self, cx: &Cx<G>, centre: Vector, radius: f32) -> Result<Vec<ActorId>, Refusal> {
        let hits = cx.trace(Trace::sweep(centre, centre, radius).meeting(&self.filter))?;
        let mut targets: Vec<_> =
            hits.iter().filter_map(|hit| hit.body.filter(|_| is_exposed(cx.game(), centre, hit))).collect();
        targets.dedup();
        Ok(targets)
    }
}
