//! The numbers of the rules as one actor's effects change them: tunables, costs, cooldowns and charges.
//!
//! They are worked out each time that they are read, so an actor stores nothing for them.

use super::{Actor, Definitions};
use crate::base::id::{TagId, TunableId};
use crate::gameplay::ability::Terms;
use crate::gameplay::attribute::Aggregate;
use crate::gameplay::effect::Adjusted;

impl Definitions {
    /// `value`, within what `tunable` may be. What is not a number stays so.
    pub(super) fn bounded(&self, tunable: TunableId, value: f32) -> f32 {
        if value < 0.0 && self.unsigned_tunables.contains(&tunable) { 0.0 } else { value }
    }
}

impl<B> Actor<B> {
    /// The sum of this actor's modifiers on the numbers that `is_it` picks.
    fn adjustments(&self, defs: &Definitions, is_it: impl Fn(Adjusted) -> bool) -> Aggregate {
        let mut sum = Aggregate::NONE;
        for effect in self.effects.iter().filter(|effect| defs.has_adjustments && !effect.inhibited) {
            let adjustments = defs.effect(effect.spec.effect).into_iter().flat_map(|def| &def.adjustments);
            for adjustment in adjustments.filter(|adjustment| is_it(adjustment.number)) {
                sum.include(adjustment.op, self.evaluate(defs, &adjustment.magnitude, &effect.spec), effect.stacks);
            }
        }
        sum
    }

    pub(crate) fn modifiers_on(&self, defs: &Definitions, tunable: TunableId) -> Aggregate {
        self.adjustments(defs, |number| number == Adjusted::Tunable(tunable))
    }

    /// It is not a number for a tunable of other rules.
    pub(crate) fn tunable(&self, defs: &Definitions, tunable: TunableId, level: u16) -> f32 {
        let Some(value) = defs.tunables.value_of(tunable) else { return f32::NAN };
        defs.bounded(tunable, self.modifiers_on(defs, tunable).adjust(self.evaluate_own(defs, value, level)))
    }

    /// The modifiers on one kind of number of an ability. `kind` is that kind's variant.
    pub(crate) fn modifiers_for(&self, defs: &Definitions, terms: &Terms, kind: fn(TagId) -> Adjusted) -> Aggregate {
        self.adjustments(defs, |number| match number {
            Adjusted::Cost(tag) | Adjusted::Cooldown(tag) | Adjusted::Charges(tag) => {
                number == kind(tag) && defs.tags.any_is_a(&terms.tags, &[tag])
            }
            Adjusted::Tunable(_) => false,
        })
    }

    /// How many uses of an ability it can store, which is at least one.
    pub(crate) fn most_charges(&self, defs: &Definitions, terms: &Terms, level: u16) -> u8 {
        let charges = terms.charges.as_ref().map_or(1.0, |charges| self.evaluate_own(defs, charges, level));
        (self.modifiers_for(defs, terms, Adjusted::Charges).adjust(charges) as u8).max(1)
    }

    /// The length of an ability's own cooldown, if it has one.
    pub(crate) fn cooldown_seconds(&self, defs: &Definitions, terms: &Terms, level: u16) -> Option<f32> {
        let seconds = self.evaluate_own(defs, terms.cooldown.as_ref()?, level);
        Some(self.modifiers_for(defs, terms, Adjusted::Cooldown).adjust(seconds))
    }
}
