//! An ability's terms in a sheet.

use std::time::Duration;

use super::grammar::{ABILITY, OVERLAPS, PREDICTIONS};
use super::offers::has_steps;
use super::reader::{SheetNode, SheetReader, SheetTable};
use crate::base::id::{AttributeId, CooldownId, EventId};
use crate::base::mark::DefinitionKind;
use crate::gameplay::ability::{Overlap, Terms, Trigger};
use crate::gameplay::attribute::Magnitude;

impl SheetReader<'_> {
    /// Lists are added to, and single values are replaced.
    pub(super) fn terms(&mut self, spot: &SheetNode<'_>, terms: &mut Terms) {
        let table = self.table(spot, &ABILITY);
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
        self.entries(table.get("tunables"));
        self.manner(&table, terms);
        self.triggers(&table, terms);
    }

    fn manner(&mut self, table: &SheetTable<'_>, terms: &mut Terms) {
        let overlap = table.get("overlap").and_then(|overlap| match overlap.value.is_number() {
            true => self.count(overlap, u8::MAX).map(Overlap::UpTo),
            false => self.word(overlap, OVERLAPS),
        });
        terms.overlap = overlap.unwrap_or(terms.overlap);
        terms.prediction =
            table.get("prediction").and_then(|word| self.word(word, PREDICTIONS)).unwrap_or(terms.prediction);
        let mut switch = |key| table.get(key).map(|_| self.flag(table, key));
        terms.pressable = switch("pressable").or(terms.pressable);
        terms.uncancellable = switch("uncancellable").unwrap_or(terms.uncancellable);
        terms.is_public = switch("public").unwrap_or(terms.is_public);
    }

    /// A trigger chooses the ability's arguments, which the code's has already.
    fn triggers(&mut self, table: &SheetTable<'_>, terms: &mut Terms) {
        let given = ["passive", "triggered_by", "triggered_when", "keeps"].into_iter().filter_map(|key| table.get(key));
        if !has_steps(table.spot()) {
            return given.for_each(|spot| _ = self.report_key::<()>(spot, "is for an ability that has its steps here"));
        }
        terms.triggers.extend(table.get("triggered_when").and_then(|query| self.query(query)).map(Trigger::Tags));
        terms.triggers.extend(self.flag(table, "passive").then_some(Trigger::Passive));
        if !terms.triggers.is_empty()
            && let Some(other) = table.get("aim").or(table.get("triggered_by"))
        {
            self.report_key::<()>(other, "gives it arguments, and it also starts by itself with none");
        }
        let event = table.get("triggered_by").and_then(|name| self.handle(name, DefinitionKind::Event));
        terms.triggers.extend(event.map(EventId::new).map(Trigger::Event));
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
