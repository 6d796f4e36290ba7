//! Working out an actor's attributes from its effects.

use super::tally::{Tally, Term};
use super::{Actor, Definitions};
use crate::base::id::AttributeId;
use crate::base::tick::Moment;
use crate::gameplay::attribute::{AttributeValue, Capture, Input, Magnitude, Op, Side};
use crate::gameplay::effect::{Applied, EffectDef, EffectSpec};

impl<B> Actor<B> {
    pub(crate) fn value(&self, attribute: AttributeId) -> AttributeValue {
        self.attributes.get(attribute.index()).copied().unwrap_or_default()
    }

    /// A magnitude whose source and target are both this actor.
    pub(crate) fn evaluate_own(&self, defs: &Definitions, magnitude: &Magnitude, level: u16) -> f32 {
        magnitude.evaluate(level, &|input| match input {
            Input::Attribute(capture) => self.value(capture.attribute).current,
            Input::Amount(_) => f32::NAN,
            Input::Tunable(tunable) => self.tunable(defs, tunable, level),
        })
    }

    /// A magnitude of an effect whose target is this actor. What the spec lacks is not a number.
    pub(crate) fn evaluate(&self, defs: &Definitions, magnitude: &Magnitude, spec: &EffectSpec) -> f32 {
        magnitude.evaluate(spec.level, &|input| match input {
            Input::Attribute(Capture { attribute, side, live: true })
                if side == Side::Target || spec.instigator == self.id =>
            {
                self.value(attribute).current
            }
            Input::Attribute(capture) => spec.captured(capture).unwrap_or(f32::NAN),
            Input::Amount(amount) => spec.amount(amount).unwrap_or(f32::NAN),
            Input::Tunable(tunable) => {
                let value = defs.tunables.value_of(tunable).map_or(f32::NAN, |value| self.evaluate(defs, value, spec));
                defs.bounded(tunable, spec.tuned(tunable).adjust(value))
            }
        })
    }

    /// The lengths of an effect's duration and period on this actor, in the parts of a [`Moment`]. Each lasts at least
    /// a moment, so time moves on.
    pub(crate) fn timer_lengths(&self, defs: &Definitions, def: &EffectDef, spec: &EffectSpec) -> [Option<u64>; 2] {
        let rate = defs.rate;
        let timers = [(def.duration(), Moment::PARTS), (def.period.as_ref(), rate.parts_of_secs(0.001))];
        timers.map(|(magnitude, least)| {
            // It is not a number on a client that is not told what it is made from.
            let seconds = Some(self.evaluate(defs, magnitude?, spec)).filter(|seconds| !seconds.is_nan())?;
            Some(rate.parts_of_secs(seconds).max(least))
        })
    }

    /// Sets the base of `attribute`, within its limits. Returns how much it changed.
    pub(crate) fn set_base(&mut self, defs: &Definitions, attribute: AttributeId, base: f32) -> f32 {
        let Some(value) = self.attributes.get_mut(attribute.index()) else { return 0.0 };
        let before = std::mem::replace(&mut value.base, base);
        self.recompute(defs, attribute);
        self.value(attribute).base - before
    }

    /// Brings `attribute` up to date, and all that depend on it.
    pub(crate) fn recompute(&mut self, defs: &Definitions, attribute: AttributeId) {
        for next in defs.affected.get(attribute.index()).into_iter().flatten() {
            self.recompute_one(defs, *next);
        }
    }

    pub(crate) fn recompute_all(&mut self, defs: &Definitions) {
        for next in &defs.attribute_order {
            self.recompute_one(defs, *next);
        }
    }

    /// An attribute's formula or one of its limits, if it has that and it is a finite number.
    pub(crate) fn evaluate_bound(&self, defs: &Definitions, bound: &Option<Magnitude>) -> Option<f32> {
        bound.as_ref().map(|bound| self.evaluate_own(defs, bound, 1)).filter(|value| value.is_finite())
    }

    fn recompute_one(&mut self, defs: &Definitions, attribute: AttributeId) {
        let Some(def) = defs.attribute(attribute) else { return };
        let own = |magnitude| self.evaluate_bound(defs, magnitude);
        let min = own(&def.min).unwrap_or(f32::MIN);
        let max = own(&def.max).unwrap_or(f32::MAX);
        // Not `f32::clamp`, which panics when the limits cross, nor `min`, which may pick either zero.
        let limit = |value: f32| match value {
            _ if value < min || max < min => min,
            _ if value > max => max,
            _ => value,
        };
        let base = limit(own(&def.formula).unwrap_or(self.value(attribute).base));
        let current = limit(self.tally(defs, attribute, base, &|_| true).apply(base));
        if let Some(value) = self.attributes.get_mut(attribute.index()) {
            *value = AttributeValue { base, current };
        }
    }

    /// The held modifiers on `attribute` from the effects that `counts` picks, and those already veiled.
    pub(super) fn tally(
        &self,
        defs: &Definitions,
        attribute: AttributeId,
        base: f32,
        counts: &dyn Fn(&Applied) -> bool,
    ) -> Tally {
        let veiled = self.veiled.iter().find(|veiled| veiled.0 == attribute);
        let mut tally = veiled.map_or(Tally::NONE, |veiled| veiled.1.clone());
        tally.outranked.retain(|serial| self.effect(*serial).is_some());
        let mut overrides_left_out = Vec::new();
        for effect in &self.effects {
            let Some(def) = defs.effect(effect.spec.effect).filter(|def| def.is_held()) else { continue };
            for modifier in def.modifiers.iter().filter(|modifier| modifier.attribute == attribute) {
                let (op, group) = (modifier.op, modifier.group);
                // One of these replaces the result, unless a newer one does.
                let is_plain_override = op == Op::Override && group.is_none();
                if is_plain_override && tally.outranked.contains(&effect.serial) {
                    continue;
                }
                if !counts(effect) {
                    overrides_left_out.extend(is_plain_override.then_some(effect.serial));
                } else if !effect.inhibited {
                    if is_plain_override {
                        tally.outranked.append(&mut overrides_left_out);
                    }
                    let value = self.evaluate(defs, &modifier.magnitude, &effect.spec);
                    tally.add(Term { op, value, stacks: effect.stacks, group }, base);
                }
            }
        }
        tally
    }
}
