//! An effect in a sheet.

use super::reader::{SheetNode, SheetReader};
use crate::base::id::{AbilityId, AttributeId, CaptureId, CueId, EffectId, ExecutionId, LastingCueId, TagId};
use crate::base::mark::DefinitionKind;
use crate::gameplay::attribute::{Magnitude, Op};
use crate::gameplay::effect::{EffectDef, Expiry, Lifetime, Modifier, OnResume, Refresh, Stacking};
use crate::gameplay::world::names::typed;

pub(super) const EFFECT: &[&str] = &[
    "duration",
    "period",
    "run_on_application",
    "on_resume",
    "modifiers",
    "executions",
    "captures",
    "tags",
    "grants",
    "grants_abilities",
    "cues",
    "lasting_cues",
    "applies_if",
    "active_while",
    "removed_when",
    "immune_to",
    "removes",
    "stacking",
    "audience",
];
pub(super) const CAPTURE: &[&str] = &["name", "magnitude"];
pub(super) const MODIFIER: &[&str] = &["attribute", "op", "magnitude", "strongest_in"];
pub(super) const STACKING: &[&str] =
    &["limit", "by", "refresh", "reset_period", "expiry", "on_overflow", "deny_overflow", "clear_on_overflow"];

const OPS: &[(&str, Op)] = &[
    ("add", Op::Add),
    ("multiply", Op::Multiply),
    ("divide", Op::Divide),
    ("compound", Op::Compound),
    ("final_add", Op::FinalAdd),
    ("override", Op::Override),
];
const RESUMES: &[(&str, OnResume)] =
    &[("keep_phase", OnResume::KeepPhase), ("reset", OnResume::Reset), ("run_and_reset", OnResume::RunAndReset)];
const REFRESHES: &[(&str, Refresh)] = &[
    ("keep_longer", Refresh::KeepLonger),
    ("restart", Refresh::Restart),
    ("never", Refresh::Never),
    ("extend", Refresh::Extend),
];
const EXPIRIES: &[(&str, Expiry)] =
    &[("clear_all", Expiry::ClearAll), ("drop_one", Expiry::DropOne), ("restart_only", Expiry::RestartOnly)];

fn is_named_capture(entry: &SheetNode<'_>) -> bool {
    CAPTURE.iter().any(|key| entry.peek(key).is_some())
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
        let table = self.table(spot, EFFECT);
        EffectDef {
            lifetime: table.get("duration").map_or(Lifetime::Instant, |duration| self.lifetime(duration)),
            // One that cannot be read still makes the effect periodic, so that no other mistake follows from it.
            period: table.get("period").map(|period| self.magnitude(period).unwrap_or(1.0.into())),
            runs_on_application: self.flag(&table, "run_on_application"),
            on_resume: table.get("on_resume").and_then(|word| self.word(word, RESUMES)).unwrap_or_default(),
            modifiers: table.list("modifiers").iter().filter_map(|modifier| self.modifier(modifier)).collect(),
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
        match spot.value.as_str() {
            _ if Self::is_word(spot, "instant") => Lifetime::Instant,
            _ if Self::is_word(spot, "infinite") => Lifetime::Infinite,
            Some(text) if self.defs.attributes.find(text).is_none() => {
                let wanted = "a number of seconds, \"instant\", \"infinite\" or an attribute's name";
                self.expected(spot, wanted).unwrap_or(Lifetime::Infinite)
            }
            _ => self.magnitude(spot).map_or(Lifetime::Infinite, Lifetime::Timed),
        }
    }

    fn captures(&mut self, entries: &[SheetNode<'_>]) -> Vec<(Option<CaptureId>, Magnitude)> {
        let mut captures = Vec::new();
        for (place, entry) in entries.iter().enumerate() {
            let handle = self.defs.captures.find(&capture_name(self.name, place, entry)).map(CaptureId);
            let magnitude = if is_named_capture(entry) {
                let table = self.table(entry, CAPTURE);
                self.required(&table, "name").and_then(|name| self.text(name));
                self.required(&table, "magnitude").and_then(|magnitude| self.magnitude(magnitude))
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
        let table = self.table(spot, MODIFIER);
        let attribute =
            self.required(&table, "attribute").and_then(|name| self.handle(name, DefinitionKind::Attribute));
        let op = table.get("op").map_or(Some(Op::Add), |word| self.word(word, OPS));
        let magnitude = self.required(&table, "magnitude").and_then(|magnitude| self.magnitude(magnitude));
        let group = table.get("strongest_in").and_then(|name| self.handle(name, DefinitionKind::Tag)).map(TagId);
        Some(Modifier { attribute: AttributeId(attribute?), op: op?, magnitude: magnitude?, group })
    }

    fn stacking(&mut self, spot: &SheetNode<'_>) -> Stacking {
        let table = self.table(spot, STACKING);
        Stacking {
            limit: self.required(&table, "limit").and_then(|limit| self.count(limit, u16::MAX)).unwrap_or(1),
            by_source: table
                .get("by")
                .and_then(|by| self.word(by, &[("target", false), ("source", true)]))
                .unwrap_or(false),
            refresh: table.get("refresh").and_then(|word| self.word(word, REFRESHES)).unwrap_or_default(),
            resets_period: self.flag(&table, "reset_period"),
            expiry: table.get("expiry").and_then(|word| self.word(word, EXPIRIES)).unwrap_or_default(),
            overflow: self.handles(&table, "on_overflow", DefinitionKind::Effect, EffectId),
            denies_overflow: self.flag(&table, "deny_overflow"),
            clears_on_overflow: self.flag(&table, "clear_on_overflow"),
        }
    }
}
