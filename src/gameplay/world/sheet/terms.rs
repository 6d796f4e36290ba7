//! An ability's terms in a sheet.

use std::time::Duration;

use super::reader::{SheetNode, SheetReader, SheetTable};
use crate::base::id::{AttributeId, CooldownId};
use crate::base::mark::DefinitionKind;
use crate::gameplay::ability::Terms;
use crate::gameplay::attribute::Magnitude;

pub(super) const TERMS: &[&str] = &[
    "cost",
    "cooldown",
    "charges",
    "shared_cooldowns",
    "requires",
    "blocked_by",
    "interrupted_by",
    "despite",
    "only_if",
    "aim",
    "tags",
    "owns",
    "cancels",
    "blocks",
    "buffer",
];

impl SheetReader<'_> {
    /// Lists are added to, and single values are replaced.
    pub(super) fn terms(&mut self, spot: &SheetNode<'_>, terms: &mut Terms) {
        let table = self.table(spot, TERMS);
        terms.costs.extend(self.by_name(&table, "cost", DefinitionKind::Attribute, AttributeId));
        terms.shared_cooldowns.extend(self.by_name(&table, "shared_cooldowns", DefinitionKind::Cooldown, CooldownId));
        terms.required.extend(self.tags(&table, "requires"));
        terms.blocked_by.extend(self.tags(&table, "blocked_by"));
        terms.interrupted_by.extend(self.tags(&table, "interrupted_by"));
        terms.conditions.extend(self.queries(table.list("only_if")));
        terms.tags.extend(self.tags(&table, "tags"));
        terms.owned_tags.extend(self.tags(&table, "owns"));
        terms.cancels.extend(self.tags(&table, "cancels"));
        terms.blocks.extend(self.tags(&table, "blocks"));
        if let Some(cooldown) = table.get("cooldown") {
            terms.cooldown = Some(self.magnitude(cooldown).unwrap_or(0.0.into()));
        }
        terms.despite.extend(self.tags(&table, "despite"));
        if let Some(charges) = table.get("charges") {
            let count = match charges.value.is_number() {
                true => self.count(charges, u8::MAX).map(Magnitude::from),
                false => self.magnitude(charges),
            };
            terms.charges = count.or(terms.charges.take());
        }
        if let Some(aim) = table.get("aim").and_then(|aim| self.aim(aim, terms.aim.as_ref())) {
            terms.set_aim(aim);
        }
        terms.buffer = table.get("buffer").and_then(|buffer| self.seconds(buffer)).unwrap_or(terms.buffer);
    }

    pub(super) fn by_name<H>(
        &mut self,
        table: &SheetTable<'_>,
        key: &str,
        kind: DefinitionKind,
        make: fn(u16) -> H,
    ) -> Vec<(H, Magnitude)> {
        let entries = self.entries(table.get(key)).into_iter();
        entries.filter_map(|(name, spot)| self.find(kind, name, &spot).map(make).zip(self.magnitude(&spot))).collect()
    }

    fn seconds(&mut self, spot: &SheetNode<'_>) -> Option<Duration> {
        let seconds = spot.value.as_f64().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
        seconds.or_else(|| self.expected(spot, "a number of seconds that is not negative"))
    }
}
