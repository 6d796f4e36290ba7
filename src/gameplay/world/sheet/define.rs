//! Reading every sheet into the rules, once the code has registered all that it has.

use std::collections::BTreeSet;

use super::grammar::SECTIONS;
use super::offers::{offers, tunables_of};
use super::reader::{SheetNode, SheetReader};
use crate::base::id::{AttributeId, EffectId, TunableId};
use crate::base::mark::DefinitionKind;
use crate::gameplay::ability::Targeting;
use crate::gameplay::steps::Cargo;
use crate::gameplay::world::builder::Inheritance;
use crate::gameplay::world::mistakes::Site;
use crate::gameplay::world::{Game, RulesBuilder};

impl<G: Game> RulesBuilder<G> {
    pub(super) fn reader<'a>(&'a mut self, kind: &'a str, name: &'a str) -> SheetReader<'a> {
        SheetReader { defs: &self.defs, mistakes: &mut self.mistakes, kind, name }
    }

    /// Has the mistakes that are found later in a definition point to where it stands.
    pub(super) fn note_place(&mut self, kind: DefinitionKind, name: &str, spot: &SheetNode<'_>) {
        self.mistakes.sites.insert((kind.word().to_owned(), name.to_owned()), spot.key_site());
    }

    pub(in crate::gameplay::world) fn read_sheets_and_steps(&mut self, inheritance: &Inheritance<'_, G>) {
        let sheets = self.sheets.clone();
        let roots: Vec<_> = sheets.iter().map(SheetNode::of).collect();
        let tunables_in_code = self.defs.tunables.len();
        // A reload has put other sheets in the place of those that were loaded.
        self.offered.clear();
        sheets.iter().for_each(|sheet| self.note_offers(sheet));
        self.declare_inherited(inheritance);
        for sheet in &sheets {
            for offer in offers(sheet) {
                self.note_place(offer.kind, &offer.name, &offer.spot);
                self.declare(offer.kind, &offer.name, offer.cargo);
            }
            for (key, offset) in &sheet.0.repeats {
                let location = sheet.0.positions.as_ref().map(|positions| positions.locate(*offset));
                self.mistakes.add_at("key", key, Site { place: None, location }, "is given twice");
            }
        }
        let added = self.declare_tunables(&roots, tunables_in_code);
        // Each of these passes reads what the one before has settled, in any of the sheets.
        roots.iter().for_each(|root| self.read_lists(root));
        roots.iter().for_each(|root| self.read_definitions(root));
        // These come last, so that they win over the numbers in an aim.
        for (name, spot) in roots.iter().flat_map(tunables_of) {
            let value = self.reader("tunable", &name).magnitude(&spot).unwrap_or(0.0.into());
            let id = self.declare_tunable(&name);
            self.set_tunable(id, value);
        }
        self.read_steps(&roots, inheritance);
        match inheritance.names {
            Some(_) => self.stand_in(inheritance),
            None => self.report_unread_tunables(&added),
        }
    }

    fn declare_inherited(&mut self, inheritance: &Inheritance<'_, G>) {
        for (kind, name) in
            inheritance.names.into_iter().flatten().flat_map(|(kind, all)| all.iter().map(|it| (*kind, it)))
        {
            self.declare_offered(kind, name);
            let before = inheritance.fallback.and_then(|rules| rules.defs.payload_type(kind, name));
            self.declare(kind, name, before.map_or(Cargo::Nothing, Cargo::of));
        }
    }

    /// Returns those that the sheets set and that the code has not named.
    fn declare_tunables(&mut self, roots: &[SheetNode<'_>], in_code: usize) -> BTreeSet<TunableId> {
        let mut of_aims = BTreeSet::new();
        for (ability, terms) in roots.iter().flat_map(|root| root.section("abilities")) {
            let Some(aim) = terms.peek("aim") else { continue };
            let is_given = [true, aim.peek("radius").is_some(), aim.peek("cone").is_some()];
            for (part, _) in Targeting::NUMBERS.into_iter().zip(is_given).filter(|(_, is_given)| *is_given) {
                // It stands in until the aim has been read.
                let id = self.declare_tunable(&format!("{ability}.{part}"));
                if self.defs.tunables.value_of(id).is_none() {
                    self.set_tunable(id, 0.0.into());
                }
                of_aims.insert(id);
            }
        }
        let mut added = BTreeSet::new();
        for (name, spot) in roots.iter().flat_map(tunables_of) {
            self.note_place(DefinitionKind::Tunable, &name, &spot);
            added.insert(self.declare_tunable(&name));
        }
        added.retain(|id| id.index() >= in_code && !of_aims.contains(id));
        added
    }

    fn read_definitions(&mut self, root: &SheetNode<'_>) {
        let top = self.reader("sheet", "").table(root, &SECTIONS);
        for section in ["tunables", "attributes", "effects", "abilities", "actors"] {
            self.reader("sheet", section).entries(top.get(section));
        }
        for (name, spot) in root.section("attributes") {
            let attribute = self.reader("attribute", name).attribute(&spot);
            match self.defs.attributes.find(name).map(AttributeId) {
                Some(id) if self.defs.attribute(id).is_none() => self.define_attribute(id, attribute),
                _ => self.report_twice("attribute", name, &spot),
            }
        }
        for (name, spot) in root.section("effects") {
            let effect = self.reader("effect", name).effect(&spot);
            match self.defs.effects.find(name).map(EffectId) {
                Some(id) if self.defs.effect(id).is_none() => self.define_effect(id, effect),
                _ => self.report_twice("effect", name, &spot),
            }
        }
        for (name, spot) in root.section("abilities") {
            self.read_terms(name, &spot);
        }
        for (name, spot) in root.section("actors") {
            let actor = self.reader("actor", name).blueprint(&spot);
            match self.catalogue.blueprints.find(name) {
                None => self.blueprint(name, actor),
                Some(_) => self.report_twice("actor", name, &spot),
            }
        }
        if let Some(sight) = root.peek("sight").and_then(|spot| self.reader("sight", "of teams").sight(&spot)) {
            self.team_sight(sight);
        }
    }

    pub(super) fn report_twice(&mut self, kind: &str, name: &str, spot: &SheetNode<'_>) {
        let problem = "is registered twice, by the code or in a sheet; keep one, or choose another name";
        self.mistakes.add_at(kind, name, spot.key_site(), problem);
    }
}
