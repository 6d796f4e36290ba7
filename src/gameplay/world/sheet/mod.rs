//! Definitions as data.
//!
//! A sheet is read as a plain tree, and checked here and not by serde, which would stop at the first mistake.

mod document;
mod effects;
mod reader;
mod targets;
mod terms;
mod values;

use std::collections::BTreeSet;

pub use document::Sheet;

use self::reader::{SheetNode, SheetReader};
use super::{Game, RulesBuilder};
use crate::base::id::{AttributeId, Audience, CueId, EffectId, LastingCueId, TagId, TunableId};
use crate::base::mark::DefinitionKind;
use crate::gameplay::ability::Targeting;
use crate::gameplay::tag::TagRule;

const SECTIONS: &[&str] = &[
    "$schema",
    "tags",
    "cues",
    "lasting_cues",
    "amounts",
    "cooldowns",
    "tunables",
    "attributes",
    "effects",
    "abilities",
    "sight",
];
const LISTED: &[&str] = &["name", "audience"];
const TAG: &[&str] = &["name", "audience", "rules"];
const TAG_RULES: &[(&str, TagRule)] = &[
    ("incapacitating", TagRule::Incapacitating),
    ("untargetable", TagRule::Untargetable),
    ("obstacle", TagRule::Obstacle),
];

impl<G: Game> RulesBuilder<G> {
    /// Registers all that `sheet` defines. Get the handles with [`named`](Self::named).
    ///
    /// It may name what is registered before or after it, in code or in another sheet. Its terms for an ability are
    /// added to those that the code gives.
    pub fn load(&mut self, sheet: Sheet) {
        let mut reader = self.reader("sheet", "");
        let top = reader.table(&SheetNode::root(&sheet.0), SECTIONS);
        let lists = [
            (DefinitionKind::Tag, "tags"),
            (DefinitionKind::Cue, "cues"),
            (DefinitionKind::LastingCue, "lasting_cues"),
            (DefinitionKind::Amount, "amounts"),
            (DefinitionKind::Cooldown, "cooldowns"),
        ];
        for (kind, section) in lists {
            for item in top.list(section) {
                self.declare_listed(kind, &item);
            }
        }
        for (kind, section) in [(DefinitionKind::Attribute, "attributes"), (DefinitionKind::Effect, "effects")] {
            for (name, spot) in self.reader("sheet", section).entries(top.get(section)) {
                self.note_place(kind, name, &spot);
                match kind {
                    DefinitionKind::Attribute => _ = self.declare_attribute(name),
                    _ => self.declare_effect_and_captures(name, &spot),
                }
            }
        }
        for (name, spot) in self.reader("sheet", "abilities").entries(top.get("abilities")) {
            self.note_place(DefinitionKind::Ability, name, &spot);
        }
        self.reader("sheet", "tunables").entries(top.get("tunables"));
        for (name, spot) in tunables_of(&SheetNode::root(&sheet.0)) {
            self.note_place(DefinitionKind::Tunable, &name, &spot);
        }
        self.sheets.push(sheet);
    }

    fn reader<'a>(&'a mut self, kind: &'a str, name: &'a str) -> SheetReader<'a> {
        SheetReader { defs: &self.defs, mistakes: &mut self.mistakes, kind, name }
    }

    fn note_place(&mut self, kind: DefinitionKind, name: &str, spot: &SheetNode<'_>) {
        self.mistakes.places.insert((kind.word().to_owned(), name.to_owned()), spot.place.clone());
    }

    fn declare_effect_and_captures(&mut self, name: &str, spot: &SheetNode<'_>) {
        self.declare_effect(name);
        let entries = spot.peek("captures").map(|captures| captures.items()).unwrap_or_default();
        for (place, entry) in entries.iter().enumerate() {
            self.capture(&effects::capture_name(name, place, entry));
        }
    }

    /// An item is a name, or a table with its audience too. Naming one that exists already is no mistake.
    fn declare_listed(&mut self, kind: DefinitionKind, item: &SheetNode<'_>) {
        let has_audience = matches!(kind, DefinitionKind::Tag | DefinitionKind::Cue | DefinitionKind::LastingCue);
        let mut reader = self.reader(kind.word(), item.value["name"].as_str().unwrap_or_default());
        let mut rules = Vec::new();
        let (name, audience): (_, Option<Audience>) = if item.value.is_object() && has_audience {
            let table = reader.table(item, if kind == DefinitionKind::Tag { TAG } else { LISTED });
            rules.extend(table.list("rules").iter().filter_map(|rule| reader.word(rule, TAG_RULES)));
            let name = reader.required(&table, "name").and_then(|name| reader.text(name));
            (name, table.get("audience").and_then(|audience| reader.audience(audience)))
        } else {
            (reader.text(item), None)
        };
        let Some(name) = name else { return };
        self.note_place(kind, name, item);
        let number = self.defs.find(kind, name).unwrap_or_else(|| match kind {
            DefinitionKind::Tag => self.tag(name).0,
            DefinitionKind::Cue => self.cue::<()>(name).number,
            DefinitionKind::LastingCue => self.lasting_cue(name).0,
            DefinitionKind::Amount => self.amount(name).0,
            _ => self.cooldown(name).0,
        });
        for rule in rules {
            self.tag_rule(TagId(number), rule);
        }
        match (kind, audience) {
            (DefinitionKind::Tag, Some(audience)) => self.tag_audience(TagId(number), audience),
            (DefinitionKind::Cue, Some(audience)) => self.cue_audience(CueId::<()>::new(number), audience),
            (_, Some(audience)) => self.lasting_cue_audience(LastingCueId(number), audience),
            (_, None) => {}
        }
    }

    /// Reads the rest of each sheet, now that every name is known.
    pub(super) fn define_sheets(&mut self) {
        let sheets = std::mem::take(&mut self.sheets);
        let roots: Vec<_> = sheets.iter().map(|sheet| SheetNode::root(&sheet.0)).collect();
        let added = self.declare_tunables(&roots);
        for root in &roots {
            // A name that was taken has been reported, and keeps its first definition.
            for (name, spot) in root.section("attributes") {
                let attribute = self.reader("attribute", name).attribute(&spot);
                let id = self.defs.attributes.find(name).map(AttributeId);
                if let Some(id) = id.filter(|id| self.defs.attribute(*id).is_none()) {
                    self.define_attribute(id, attribute);
                }
            }
            for (name, spot) in root.section("effects") {
                let effect = self.reader("effect", name).effect(&spot);
                let id = self.defs.effects.find(name).map(EffectId);
                if let Some(id) = id.filter(|id| self.defs.effect(*id).is_none()) {
                    self.define_effect(id, effect);
                }
            }
            for (name, spot) in root.section("abilities") {
                self.add_terms(name, &spot);
            }
            if let Some(sight) = root.peek("sight").and_then(|spot| self.reader("sight", "of teams").sight(&spot)) {
                self.team_sight(sight);
            }
        }
        // These come last, so that they win over the numbers in an aim.
        for (name, spot) in roots.iter().flat_map(tunables_of) {
            let value = self.reader("tunable", &name).magnitude(&spot).unwrap_or(0.0.into());
            let id = self.declare_tunable(&name);
            self.set_tunable(id, value);
        }
        self.report_unread_tunables(&added);
    }

    /// Returns those that the sheets set and that the code has not named. They are numbered after the code's, so
    /// setting one of the code's moves none, and a reload can take that.
    fn declare_tunables(&mut self, roots: &[SheetNode<'_>]) -> BTreeSet<TunableId> {
        for (ability, terms) in roots.iter().flat_map(|root| root.section("abilities")) {
            let Some(aim) = terms.peek("aim") else { continue };
            let is_given = [true, aim.peek("radius").is_some(), aim.peek("cone").is_some()];
            for (part, _) in Targeting::NUMBERS.into_iter().zip(is_given).filter(|(_, is_given)| *is_given) {
                // It stands in until the aim has been read.
                let id = self.declare_tunable(&format!("{ability}.{part}"));
                if self.defs.tunables.value_of(id).is_none() {
                    self.set_tunable(id, 0.0.into());
                }
            }
        }
        let mut added = BTreeSet::new();
        for (name, _) in roots.iter().flat_map(tunables_of) {
            if self.defs.tunables.find(&name).is_none() {
                added.insert(self.declare_tunable(&name));
            }
        }
        added
    }

    fn add_terms(&mut self, name: &str, spot: &SheetNode<'_>) {
        let number = self.reader("ability", name).find(DefinitionKind::Ability, name, spot).map(usize::from);
        let held = number.and_then(|number| self.defs.abilities.get(number)?.clone());
        let mut terms = held.unwrap_or_default();
        self.reader("ability", name).terms(spot, &mut terms);
        for (part, number) in terms.aim.iter_mut().flat_map(Targeting::numbers_mut) {
            let id = self.declare_tunable(&format!("{name}.{part}"));
            self.defs.unsigned_tunables.insert(id);
            if number.tunable() != Some(id) {
                self.set_tunable(id, std::mem::replace(number, id.into()));
            }
        }
        if let Some(Some(held)) = number.and_then(|number| self.defs.abilities.get_mut(number)) {
            *held = terms;
        }
    }
}

/// TOML reads `Bolt.Speed = 30` as a table in a table, unless the name is in quotes. Both mean the same here.
fn tunables_of<'v>(root: &SheetNode<'v>) -> Vec<(String, SheetNode<'v>)> {
    let mut found = Vec::new();
    let mut waiting: Vec<_> =
        root.section("tunables").into_iter().map(|(name, spot)| (name.to_owned(), spot)).collect();
    while let Some((name, spot)) = waiting.pop() {
        let entries = spot.entries();
        let is_formula = entries.len() == 1 && entries.keys().all(|key| values::MAGNITUDE.contains(key));
        if entries.is_empty() || is_formula {
            found.push((name, spot));
        } else {
            waiting.extend(entries.into_iter().map(|(part, inner)| (format!("{name}.{part}"), inner)));
        }
    }
    found.sort_by(|a, b| a.0.cmp(&b.0));
    found
}

#[cfg(test)]
mod tests {
    use serde_json::Value;

    use super::*;

    #[test]
    fn the_schema_has_just_the_keys_that_are_read() {
        let schema: Value = serde_json::from_str(Sheet::SCHEMA).unwrap();
        let tables = [
            ("", SECTIONS),
            ("/definitions/listed/anyOf/1", LISTED),
            ("/definitions/attribute/anyOf/1", values::ATTRIBUTE),
            ("/definitions/magnitude/anyOf/3", values::MAGNITUDE),
            ("/definitions/query/anyOf/1", values::QUERY),
            ("/definitions/effect", effects::EFFECT),
            ("/definitions/capture/anyOf/1", effects::CAPTURE),
            ("/definitions/modifier", effects::MODIFIER),
            ("/definitions/stacking", effects::STACKING),
            ("/definitions/terms", terms::TERMS),
            ("/definitions/tag/anyOf/1", TAG),
            ("/definitions/response", effects::RESPONSE),
            ("/definitions/diminishing", effects::DIMINISHING),
            ("/definitions/aim", targets::AIM),
            ("/definitions/sight", targets::SIGHT),
        ];
        for (path, keys) in tables {
            let listed = schema.pointer(path).unwrap()["properties"].as_object().unwrap().keys();
            assert_eq!(
                BTreeSet::from_iter(listed.map(String::as_str)),
                BTreeSet::from_iter(keys.iter().copied()),
                "{path}"
            );
        }
    }
}
