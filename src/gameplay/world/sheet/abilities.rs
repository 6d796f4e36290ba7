//! Making abilities from a sheet's tables, and programs from their steps and from those in Rust.

use std::sync::Arc;

use serde_json::Value;

use super::offers::{has_steps, own_tunables, reasons};
use super::reader::{SheetNode, SheetReader};
use super::steps::{Surroundings, compile, to_tree};
use crate::base::codec::ValueType;
use crate::base::id::{AbilityId, EffectId, Erased, TunableId};
use crate::base::mark::DefinitionKind;
use crate::gameplay::ability::{Targeting, Terms};
use crate::gameplay::effect::EffectDef;
use crate::gameplay::steps::{Cargo, Expr, Instruction, Program, Retired};
use crate::gameplay::world::builder::Inheritance;
use crate::gameplay::world::steps::{Embedded, KeptNumbers, SEQUEL, Stepped, sequel_def};
use crate::gameplay::world::{Game, RulesBuilder};

impl<G: Game> RulesBuilder<G> {
    pub(super) fn read_terms(&mut self, name: &str, spot: &SheetNode<'_>) {
        self.note_place(DefinitionKind::Ability, name, spot);
        let number = self.defs.abilities.find(name);
        let held = number.and_then(|number| self.defs.abilities.get(number.into())?.clone());
        let has_code = number.is_some_and(|number| self.abilities[usize::from(number)].is_some());
        if number.is_none() {
            let hint = self.mistakes.hint(name, self.defs.abilities.names());
            let problem = format!("has no steps, and there is no ability {name:?} in the code{hint}");
            self.mistakes.add_at("ability", name, spot.key_site(), problem);
        } else if has_code && has_steps(spot) {
            self.report_twice("ability", name, spot);
        }
        let mut terms = held.unwrap_or_default();
        self.reader("ability", name).terms(spot, &mut terms);
        for (part, number) in terms.aim.iter_mut().flat_map(Targeting::numbers_mut) {
            let id = self.declare_tunable(&format!("{name}.{part}"));
            self.defs.unsigned_tunables.insert(id);
            if number.tunable() != Some(id) {
                self.set_tunable(id, std::mem::replace(number, id.into()));
            }
        }
        let Some(ability) = number.map(AbilityId::new) else { return };
        if !has_code && has_steps(spot) {
            self.make_stepped(ability, &mut terms);
        }
        if let Some(held) = self.defs.abilities.get_mut(ability.index()) {
            *held = Some(terms);
        }
    }

    /// Its arguments are its aim, or else what its trigger carries.
    fn make_stepped(&mut self, ability: AbilityId<Erased>, terms: &mut Terms) {
        let aimed = terms.aim.as_ref().map(|aim| Cargo::of_aim(aim.kind).value_type());
        let sent = terms.trigger_event().and_then(|event| Some(self.defs.events.get(event.index())?.payload_type));
        let arguments = sent.or(aimed).unwrap_or(Cargo::Nothing.value_type());
        terms.data_type = Some(ValueType::of::<KeptNumbers>());
        self.abilities[ability.index()] = Some(Arc::new(Stepped(arguments)));
        self.type_handle(ability, Cargo::of(arguments));
    }

    pub(super) fn read_steps(&mut self, roots: &[SheetNode<'_>], inheritance: &Inheritance<'_, G>) {
        let mut programs = Vec::new();
        for written in std::mem::take(&mut self.written) {
            let (tree, embedded) = to_tree(&mut self.reader("ability", &written.ability), written.table);
            programs.extend(self.program(&written.ability, &SheetNode::root(&tree), &embedded));
        }
        for (name, spot) in roots.iter().flat_map(|root| root.section("abilities")).filter(|(_, spot)| has_steps(spot))
        {
            let source = Some(spot.value.to_string());
            programs.extend(self.program(name, &spot, &[]).map(|program| Program { source, ..program }));
        }
        self.defs.programs.current.resize(if programs.is_empty() { 0 } else { self.defs.abilities.len() }, None);
        for program in programs {
            let index = program.ability.index();
            self.defs.programs.current[index] = Some(Arc::new(program));
        }
        for retired in inheritance.retired {
            // Steps that no longer make sense are left out, and what is running them is cancelled.
            let mistakes = std::mem::take(&mut self.mistakes);
            let program = self.retired_program(retired).filter(|_| self.mistakes.count() == 0);
            self.mistakes = mistakes;
            self.defs.programs.retired.extend(program.map(Arc::new));
        }
        self.provide_for_programs();
    }

    fn retired_program(&mut self, retired: &Retired) -> Option<Program> {
        let mut program = match &retired.source {
            None => self.defs.programs.of(AbilityId::<()>::new(self.defs.abilities.find(&retired.ability)?))?.clone(),
            Some(source) => {
                let table: Value = serde_json::from_str(source).ok()?;
                let table = SheetNode::root(&table);
                self.keep_tunables(&retired.ability, &table);
                Program { source: Some(source.clone()), ..self.program(&retired.ability, &table, &[])? }
            }
        };
        program.set_numbers(&retired.numbers);
        Some(program)
    }

    /// Gives a value to each tunable that only steps from before a reload still read.
    fn keep_tunables(&mut self, ability: &str, table: &SheetNode<'_>) {
        for (name, spot) in own_tunables(ability, table) {
            let id =
                self.defs.tunables.find(&name).map(TunableId).filter(|id| self.defs.tunables.value_of(*id).is_none());
            if let Some((id, value)) = id.zip(self.reader("tunable", &name).magnitude(&spot)) {
                self.set_tunable(id, value);
            }
        }
    }

    fn program(&mut self, name: &str, table: &SheetNode<'_>, embedded: &[Embedded]) -> Option<Program> {
        reasons(table.value).into_iter().for_each(|text| _ = self.reason(text));
        let arguments: Vec<_> = self.abilities.iter().map(|code| code.as_ref().map(|it| it.arguments_type())).collect();
        let surroundings = Surroundings {
            signatures: &self.catalogue.signatures,
            hooks: &self.catalogue.hooks,
            blueprints: &self.catalogue.blueprints,
            embedded,
            arguments: &arguments,
            locates: self.places.locates(),
            has_facing: self.catalogue.facing.is_some(),
        };
        let ability = AbilityId::new(self.defs.abilities.find(name)?);
        let mut reader = SheetReader { defs: &self.defs, mistakes: &mut self.mistakes, kind: "ability", name };
        compile(&mut reader, &surroundings, ability, table)
    }

    /// Sets up what steps need of the rest of the rules.
    fn provide_for_programs(&mut self) {
        let programs = self.defs.programs.clone();
        let mut has_sequels = self.defs.abilities.find(SEQUEL).is_some();
        for program in programs.current.iter().flatten().chain(&programs.retired) {
            has_sequels |= program.instructions.iter().any(|it| matches!(it, Instruction::Enter(_)));
            if let Some(Some(terms)) = self.defs.abilities.get_mut(program.ability.index()) {
                // What is carried follows its carrier once that has stepped.
                terms.ticks_last |= !program.carried.is_empty();
            }
            Program::clone(program).visit(&mut |expr| {
                if let Expr::Filter(filter) = expr {
                    self.places.meet(filter);
                }
            });
        }
        if has_sequels {
            self.declare(DefinitionKind::Ability, SEQUEL, Cargo::Opaque);
            let ability = self.defs.abilities.find(SEQUEL).map(AbilityId::new);
            ability.into_iter().for_each(|ability| self.define_ability(ability, sequel_def()));
        }
    }

    /// Fills in what has a number in the match and is in no sheet any more, such as a tunable of steps that were replaced.
    pub(super) fn stand_in(&mut self, Inheritance { fallback, .. }: &Inheritance<'_, G>) {
        let before = fallback.map(|rules| &*rules.defs);
        for (value, number) in self.defs.tunables.values_mut().zip(0..=u16::MAX) {
            let before = before.and_then(|defs| defs.tunables.value_of(TunableId(number)));
            value.get_or_insert_with(|| before.cloned().unwrap_or(0.0.into()));
        }
        for (def, number) in self.defs.effects.values_mut().zip(0..=u16::MAX) {
            let before = before.and_then(|defs| defs.effect(EffectId(number)));
            def.get_or_insert_with(|| before.cloned().unwrap_or(EffectDef::instant()));
        }
        let Some(before) = fallback else { return };
        for (index, def) in self.defs.attributes.values_mut().enumerate().filter(|(_, def)| def.is_none()) {
            *def = before.defs.attributes.get(index).cloned().flatten();
        }
        self.defs.programs.current.resize(self.defs.abilities.len(), None);
        for (index, terms) in self.defs.abilities.values_mut().enumerate().filter(|(_, terms)| terms.is_none()) {
            *terms = before.defs.abilities.get(index).cloned().flatten();
            self.abilities[index] = before.abilities.get(index).cloned().flatten();
            self.defs.programs.current[index] = before.defs.programs.current.get(index).cloned().flatten();
        }
    }

    /// Reports an action whose name or keys no sheet could use.
    pub(in crate::gameplay::world) fn check_signature(&mut self, signature: &crate::gameplay::steps::Signature) {
        let name = signature.name();
        if super::steps::is_control(name) || self.catalogue.signatures.iter().any(|other| other.name() == name) {
            self.mistakes.add("action", name, "is registered twice, or is the name of a step; choose another name");
        }
        for (place, param) in signature.params.iter().enumerate() {
            self.check_spelling("action", name, param.key);
            if signature.params[..place].iter().any(|other| other.key == param.key) {
                self.mistakes.add("action", name, format!("has the parameter {:?} twice", param.key));
            }
        }
    }

    pub(in crate::gameplay::world) fn check_spelling(&mut self, kind: &str, name: &str, key: &str) {
        if key.is_empty() || !key.chars().all(|c| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '_') {
            self.mistakes.add(kind, name, format!("{key:?} cannot be a key; write it in lower case, with underscores"));
        }
    }
}
