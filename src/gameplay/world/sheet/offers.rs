//! The names that a sheet defines, found without reading the rest of it.

use serde_json::Value;

use super::document::Sheet;
use super::effects::capture_name;
use super::grammar::{self, CARGOES};
use super::reader::{SheetNode, SheetReader, plain};
use crate::base::mark::DefinitionKind;
use crate::gameplay::steps::Cargo;

pub(super) const LISTS: [(DefinitionKind, &str); 6] = [
    (DefinitionKind::Tag, "tags"),
    (DefinitionKind::Cue, "cues"),
    (DefinitionKind::LastingCue, "lasting_cues"),
    (DefinitionKind::Event, "events"),
    (DefinitionKind::Amount, "amounts"),
    (DefinitionKind::Cooldown, "cooldowns"),
];

pub(super) struct Offer<'v> {
    pub(super) kind: DefinitionKind,
    pub(super) name: String,
    /// What a cue or an event carries.
    pub(super) cargo: Cargo,
    pub(super) spot: SheetNode<'v>,
}

/// Whether an ability's table makes the ability, and does not only give terms to the code's.
pub(super) fn has_steps(ability: &SheetNode<'_>) -> bool {
    ["steps", "on"].iter().any(|key| ability.peek(key).is_some())
}

pub(super) fn cargo_of(item: &SheetNode<'_>) -> Cargo {
    let carries = item.peek("carries");
    let chosen = carries.and_then(|word| CARGOES.iter().find(|choice| SheetReader::is_word(&word, choice.0)));
    chosen.map_or(Cargo::Nothing, |choice| Cargo::One(choice.1))
}

/// Lists are in the order written, and tables in order of name.
pub(super) fn offers(sheet: &Sheet) -> Vec<Offer<'_>> {
    let root = SheetNode::of(sheet);
    let mut offers = Vec::new();
    let mut offer =
        |kind, name: &str, spot| offers.push(Offer { kind, name: name.to_owned(), cargo: cargo_of(&spot), spot });
    for (kind, section) in LISTS {
        for item in root.list(section) {
            if let Some(name) = item.peek("name").map_or(item.value, |name| name.value).as_str() {
                offer(kind, name, item);
            }
        }
    }
    for (name, spot) in root.section("attributes") {
        offer(DefinitionKind::Attribute, name, spot);
    }
    for (name, spot) in root.section("effects") {
        for (place, entry) in spot.list("captures").into_iter().enumerate() {
            offer(DefinitionKind::Capture, &capture_name(name, place, &entry), entry);
        }
        offer(DefinitionKind::Effect, name, spot);
    }
    for (name, spot) in root.section("abilities").into_iter().filter(|(_, spot)| has_steps(spot)) {
        offer(DefinitionKind::Ability, name, spot);
    }
    offers
}

/// The text of each `reason` in some steps.
pub(super) fn reasons(steps: &Value) -> Vec<&str> {
    let mut reasons = Vec::new();
    let mut waiting = vec![steps];
    while let Some(value) = waiting.pop() {
        waiting.extend(value.as_array().into_iter().flatten());
        for (key, inner) in value.as_object().into_iter().flatten() {
            reasons.extend(inner.as_str().filter(|text| plain(key) == "reason" && !text.trim().is_empty()));
            waiting.push(inner);
        }
    }
    reasons.sort_unstable();
    reasons
}

/// The tunables that a sheet sets, by their whole names. An ability's own are among them.
///
/// TOML reads `Bolt.Speed = 30` as a table in a table, unless the name is in quotes. Both mean the same here.
pub(super) fn tunables_of<'v>(root: &SheetNode<'v>) -> Vec<(String, SheetNode<'v>)> {
    let mut found = Vec::new();
    let mut waiting: Vec<_> =
        root.section("tunables").into_iter().map(|(name, spot)| (name.to_owned(), spot)).collect();
    while let Some((name, spot)) = waiting.pop() {
        let entries = spot.entries();
        let is_formula = entries.len() == 1 && entries.keys().all(|key| grammar::MAGNITUDE.names().contains(key));
        if entries.is_empty() || is_formula {
            found.push((name, spot));
        } else {
            waiting.extend(entries.into_iter().map(|(part, inner)| (format!("{name}.{part}"), inner)));
        }
    }
    for (ability, table) in root.section("abilities") {
        found.extend(own_tunables(ability, &table));
    }
    found.sort_by(|a, b| a.0.cmp(&b.0));
    found
}

pub(super) fn own_tunables<'v>(ability: &str, table: &SheetNode<'v>) -> Vec<(String, SheetNode<'v>)> {
    table.section("tunables").into_iter().map(|(name, spot)| (format!("{ability}.{name}"), spot)).collect()
}
