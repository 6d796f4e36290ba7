//! An effect in a sheet.

use super::grammar::{
    ADJUSTED, CAPTURE, DIMINISHING, EFFECT, EXPIRIES, MODIFIER, OPS, REFRESHES, RESPONSE, RESUMES, STACK_KEYS,
    STACKING, WHENS,
};
use super::reader::{SheetNode, SheetReader};
use crate::base::id::{AbilityId, AmountId, AttributeId, CaptureId, CueId, EffectId, ExecutionId, LastingCueId, TagId};
use crate::base::mark::DefinitionKind;
use crate::gameplay::attribute::{Magnitude, Op};
use crate::gameplay::effect::{
    Adjusted, Adjustment, Diminishing, EffectDef, Lifetime, Modifier, Response, Stacking, When,
};
use crate::gameplay::world::names::typed;

fn is_adjustment(entry: &SheetNode<'_>) -> bool {
    ADJUSTED.iter().any(|key| entry.peek(key).is_some())
}

fn is_named_capture(entry: &SheetNode<'_>) -> bool {
    CAPTURE.names().iter().any(|key| entry.peek(key).is_some())
}

/// The name of the capture at `place` in an effect's list. A bare magnitude takes the effect's, and from the second on
/// its place too, as in `Burn.2`.
pub(super) fn capture_name(effect: &str, place: usize, entry: &SheetNode<'_>) -> String {
    match (entry.peek("name").and_then(|name| name.value.as_str()), place) {
        (Some(name), _) => name.to_owned(),
        (None, 0) => effect.to_owned(),
        (None, _) => format!("{effect}.{}", place + 1),
    }
}

impl SheetReader<'_> {
    pub(super) fn effect(&mut self, spot: &SheetNode<'_>) -> EffectDef {
        let table = self.table(spot, &EFFECT);
        let (adjustments, modifiers): (Vec<_>, Vec<_>) = table.list("modifiers").into_iter().partition(is_adjustment);
        EffectDef {
            lifetime: table.get("duration").map_or(Lifetime::Instant, |duration| self.lifetime(duration)),
            // One that cannot be read still makes the effect periodic, so that no other mistake follows from it.
            period: table.get("period").map(|period| self.magnitude(period).unwrap_or(1.0.into())),
            runs_on_application: self.flag(&table, "run_on_application"),
            on_resume: table.get("on_resume").and_then(|word| self.word(word, RESUMES)).unwrap_or_default(),
            modifiers: modifiers.iter().filter_map(|modifier| self.modifier(modifier)).collect(),
            adjustments: adjustments.iter().filter_map(|adjustment| self.adjustment(adjustment)).collect(),
            responses: table.list("on").iter().flat_map(|responses| self.responses(responses)).collect(),
            amounts: self.by_name(&table, "amounts", DefinitionKind::Amount, AmountId),
            chance: self.optional_magnitude(&table, "chance"),
            diminishing: table.get("diminishing").and_then(|diminishing| self.diminishing(diminishing)),
            executions: self.handles(&table, "executions", DefinitionKind::Execution, ExecutionId),
            captures: self.captures(&table.list("captures")),
            tags: self.tags(&table, "tags"),
            granted_tags: self.tags(&table, "grants"),
            granted_abilities: self.handles(&table, "grants_abilities", DefinitionKind::Ability, AbilityId::new),
            cues: table.list("cues").iter().filter_map(|cue| self.cue(cue)).collect(),
            lasting_cues: self.handles(&table, "lasting_cues", DefinitionKind::LastingCue, LastingCueId),
            application_requirements: self.queries(table.list("applies_if")),
            ongoing_requirements: self.queries(table.list("active_while")),
            removed_when: self.queries(table.list("removed_when")),
            immunities: self.queries(table.list("immune_to")),
            removes: self.queries(table.list("removes")),
            stacking: table.get("stacking").map(|stacking| self.stacking(stacking)),
            audience: table.get("audience").and_then(|audience| self.audience(audience)).unwrap_or_default(),
            inputs: Vec::new(),
        }
    }

    fn lifetime(&mut self, spot: &SheetNode<'_>) -> Lifetime {
        if Self::is_word(spot, "instant") {
            return Lifetime::Instant;
        }
        let is_one_word =
            spot.value.as_str().is_some_and(|text| text.chars().all(char::is_alphabetic) && !self.names_a_number(text));
        match Self::is_word(spot, "infinite") {
            true => None,
            false if is_one_word => self.expected(spot, "a number of seconds, \"instant\", \"infinite\" or a formula"),
            false => self.magnitude(spot),
        }
        .map_or(Lifetime::Infinite, Lifetime::Timed)
    }

    fn captures(&mut self, entries: &[SheetNode<'_>]) -> Vec<(Option<CaptureId>, Magnitude)> {
        let mut captures = Vec::new();
        for (place, entry) in entries.iter().enumerate() {
            let handle = self.defs.captures.find(&capture_name(self.name, place, entry)).map(CaptureId);
            let magnitude = if is_named_capture(entry) {
                let table = self.table(entry, &CAPTURE);
                table.get("name").and_then(|name| self.text(name));
                table.get("magnitude").and_then(|magnitude| self.magnitude(magnitude))
            } else {
                self.magnitude(entry)
            };
            captures.extend(magnitude.map(|magnitude| (handle, magnitude)));
        }
        captures
    }

    fn cue(&mut self, spot: &SheetNode<'_>) -> Option<CueId> {
        let number = self.handle(spot, DefinitionKind::Cue)?;
        typed(self.defs, number).or_else(|| self.report(spot, "names a cue with a payload, which only code can play"))
    }

    fn modifier(&mut self, spot: &SheetNode<'_>) -> Option<Modifier> {
        let table = self.table(spot, &MODIFIER);
        let attribute = table.get("attribute").and_then(|name| self.handle(name, DefinitionKind::Attribute));
        let op = table.get("op").map_or(Some(Op::Add), |word| self.word(word, OPS));
        let magnitude = table.get("magnitude").and_then(|magnitude| self.magnitude(magnitude));
        let group = table.get("strongest_in").and_then(|name| self.handle(name, DefinitionKind::Tag)).map(TagId);
        Some(Modifier { attribute: AttributeId(attribute?), op: op?, magnitude: magnitude?, group })
    }

    fn adjustment(&mut self, spot: &SheetNode<'_>) -> Option<Adjustment> {
        let table = self.table(spot, &MODIFIER);
        let (key, name) = ADJUSTED.into_iter().find_map(|key| Some((key, table.get(key)?)))?;
        let number = match key {
            "tunable" => self.tunable(name).map(Adjusted::Tunable),
            "cost_of" => self.handle(name, DefinitionKind::Tag).map(TagId).map(Adjusted::Cost),
            "cooldown_of" => self.handle(name, DefinitionKind::Tag).map(TagId).map(Adjusted::Cooldown),
            _ => self.handle(name, DefinitionKind::Tag).map(TagId).map(Adjusted::Charges),
        };
        let op = table.get("op").map_or(Some(Op::Add), |word| self.word(word, OPS));
        let magnitude = table.get("magnitude").and_then(|magnitude| self.magnitude(magnitude));
        Some(Adjustment { number: number?, op: op?, magnitude: magnitude? })
    }

    /// A number in place of a word is a count of stacks.
    fn responses(&mut self, spot: &SheetNode<'_>) -> Vec<(When, Response)> {
        let table = self.table(spot, &RESPONSE);
        let when = table.get("when").and_then(|when| match when.value.is_number() {
            true => self.count(when, u16::MAX).map(When::Stacks),
            false => self.word(when, WHENS),
        });
        let applied = self.handles(&table, "apply", DefinitionKind::Effect, EffectId).into_iter().map(Response::Apply);
        let executed = self.handles(&table, "execute", DefinitionKind::Execution, ExecutionId);
        let responses = applied.chain(executed.into_iter().map(Response::Execute));
        responses.filter_map(|response| Some((when?, response))).collect()
    }

    fn diminishing(&mut self, spot: &SheetNode<'_>) -> Option<Diminishing> {
        let table = self.table(spot, &DIMINISHING);
        let counter = table.get("counter").and_then(|name| self.handle(name, DefinitionKind::Effect));
        let shares: Vec<_> = table.get("shares")?.items().iter().map(|share| self.number(share)).collect();
        Some(Diminishing { counter: EffectId(counter?), shares: shares.into_iter().collect::<Option<_>>()? })
    }

    fn stacking(&mut self, spot: &SheetNode<'_>) -> Stacking {
        let table = self.table(spot, &STACKING);
        Stacking {
            limit: table.get("limit").and_then(|limit| self.count(limit, u16::MAX)).unwrap_or(1),
            by_source: table.get("by").and_then(|by| self.word(by, STACK_KEYS)).unwrap_or(false),
            refresh: table.get("refresh").and_then(|word| self.word(word, REFRESHES)).unwrap_or_default(),
            carry_over: table.get("carry_over").and_then(|share| self.number(share)),
            resets_period: self.flag(&table, "reset_period"),
            expiry: table.get("expiry").and_then(|word| self.word(word, EXPIRIES)).unwrap_or_default(),
            overflow: self.handles(&table, "on_overflow", DefinitionKind::Effect, EffectId),
            denies_overflow: self.flag(&table, "deny_overflow"),
            clears_on_overflow: self.flag(&table, "clear_on_overflow"),
        }
    }
}
