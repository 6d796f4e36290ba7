//! Registering the aims that abilities declare, and finding the mistakes in them.

use std::f32::consts::PI;

use super::{Game, RulesBuilder};
use crate::base::id::{AbilityId, Erased};
use crate::gameplay::ability::{AimFinder, AimKind};
use crate::gameplay::attribute::TunedValues;

impl<G: Game> RulesBuilder<G> {
    /// Makes each number of an ability's aim a tunable that is named after the ability.
    pub(super) fn name_aim(&mut self, ability: AbilityId<Erased>) {
        let Some(mut aim) = self.defs.terms(ability).and_then(|terms| terms.aim.clone()) else { return };
        let name = self.defs.abilities.name(ability.index()).to_owned();
        for (part, number) in aim.numbers_mut() {
            *number = self.unsigned_tunable(&format!("{name}.{part}"), number.clone()).into();
        }
        if let Some(Some(terms)) = self.defs.abilities.get_mut(ability.index()) {
            terms.aim = Some(aim);
        }
    }

    /// Gives each aim its finder, or reports that it does not fit its ability's arguments.
    pub(super) fn check_aims(&mut self) {
        let tuned = TunedValues::new(&self.defs.tunables);
        for (index, code) in self.abilities.iter().enumerate() {
            let name = self.defs.abilities.name(index).to_owned();
            let (Some(Some(terms)), Some(code)) = (self.defs.abilities.get_mut(index), code) else { continue };
            let mut report = |problem: &str| self.mistakes.add("ability", &name, problem);
            let Some(aim) = &terms.aim else {
                if terms.aim_finder.is_some() {
                    report("says where its aim is, and has none; add `aim`");
                }
                continue;
            };
            if terms.has_two_aims {
                report("is given an aim of another kind than it has; its code expects the first");
            }
            if aim.filter.relations.is_empty() {
                report("its aim's filter has no relation, so it meets no one");
            }
            if aim.half_angle.iter().flat_map(|angle| tuned.of(angle)).any(|angle| angle > PI) {
                report("its aim's cone is wider than a circle; give half of its angle, in radians");
            }
            let arguments = code.arguments_type();
            let given = terms.aim_finder.as_ref().map_or(arguments.id(), |finder| finder.value_type);
            if given != aim.kind.value_type() {
                let wanted = if aim.kind == AimKind::Actor { "ActorId" } else { "[f32; 3]" };
                let found = arguments.name();
                report(&format!(
                    "its aim is a `{wanted}`, and its arguments are a `{found}`; make its handle an `AbilityId<{wanted}>`, or use `aimed_by` to find one"
                ));
            }
            terms.aim_finder.get_or_insert_with(|| AimFinder::whole(aim.kind));
        }
    }
}
