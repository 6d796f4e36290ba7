//! Definitions as data.
//!
//! A sheet is read as a plain tree, and checked here and not by serde, which would stop at the first mistake.

mod document;
mod effects;
mod reader;
mod terms;
mod values;

pub use document::Sheet;

use self::reader::{SheetNode, SheetReader};
use super::{Game, RulesBuilder};
use crate::base::id::{AttributeId, Audience, CueId, EffectId, LastingCueId, TagId};
use crate::base::mark::DefinitionKind;

const SECTIONS: &[&str] =
    &["$schema", "tags", "cues", "lasting_cues", "amounts", "cooldowns", "attributes", "effects", "abilities"];
const LISTED: &[&str] = &["name", "audience"];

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
        let (name, audience): (_, Option<Audience>) = if item.value.is_object() && has_audience {
            let table = reader.table(item, LISTED);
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
        match (kind, audience) {
            (DefinitionKind::Tag, Some(audience)) => self.tag_audience(TagId(number), audience),
            (DefinitionKind::Cue, Some(audience)) => self.cue_audience(CueId::<()>::new(number), audience),
            (_, Some(audience)) => self.lasting_cue_audience(LastingCueId(number), audience),
            (_, None) => {}
        }
    }

    /// Reads the rest of each sheet, now that every name is known.
    pub(super) fn define_sheets(&mut self) {
        for sheet in std::mem::take(&mut self.sheets) {
            let root = SheetNode::root(&sheet.0);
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
        }
    }

    fn add_terms(&mut self, name: &str, spot: &SheetNode<'_>) {
        let number = self.reader("ability", name).find(DefinitionKind::Ability, name, spot).map(usize::from);
        let held = number.and_then(|number| self.defs.abilities.get(number)?.clone());
        let mut terms = held.unwrap_or_default();
        self.reader("ability", name).terms(spot, &mut terms);
        if let Some(Some(held)) = number.and_then(|number| self.defs.abilities.get_mut(number)) {
            *held = terms;
        }
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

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
