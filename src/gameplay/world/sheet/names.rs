//! Giving numbers to what sheets define.
//!
//! A name gets its number when the code asks for it, or else as the rules are built. So the handles that the code holds do
//! not depend on what else a sheet has, and a reload can add to that.

use std::any::TypeId;

use super::document::Sheet;
use super::offers::offers;
use crate::base::id::{AbilityId, ActorId, Erased};
use crate::base::mark::DefinitionKind;
use crate::gameplay::steps::{Cargo, DatumKind};
use crate::gameplay::world::{Game, RulesBuilder};

impl<G: Game> RulesBuilder<G> {
    /// Registers all that `sheet` defines. Get the handles with [`named`](Self::named).
    ///
    /// It may name what is registered before or after it, in code or in another sheet. Its terms for an ability of the
    /// code's are added to those that the code gives.
    pub fn load(&mut self, sheet: Sheet) {
        self.enable_steps();
        self.note_offers(&sheet);
        self.sheets.push(sheet);
    }

    pub(super) fn note_offers(&mut self, sheet: &Sheet) {
        for offer in offers(sheet) {
            // A tag brings those above it.
            let is_tag = offer.kind == DefinitionKind::Tag;
            let parents = offer
                .name
                .match_indices('.')
                .filter(|_| is_tag)
                .take(Self::TAG_DEPTH)
                .map(|(end, _)| &offer.name[..end]);
            for name in parents.chain([offer.name.as_str()]) {
                self.offered.entry((offer.kind, name.to_owned())).or_insert(offer.cargo);
            }
        }
    }

    /// Gives `name` its number, if a sheet has it and it has none yet.
    pub(in crate::gameplay::world) fn declare_offered(&mut self, kind: DefinitionKind, name: &str) {
        if let Some(cargo) = self.offered.get(&(kind, name.to_owned())).copied() {
            self.declare(kind, name, cargo);
        }
    }

    pub(super) fn declare(&mut self, kind: DefinitionKind, name: &str, cargo: Cargo) {
        if self.defs.find(kind, name).is_some() {
            return;
        }
        match (kind, cargo) {
            (DefinitionKind::Tag, _) => _ = self.tag(name),
            (DefinitionKind::Attribute, _) => _ = self.declare_attribute(name),
            (DefinitionKind::Effect, _) => _ = self.declare_effect(name),
            (DefinitionKind::Ability, _) => _ = self.declare_untyped_ability(name),
            (DefinitionKind::Event, Cargo::One(DatumKind::Number)) => _ = self.event::<f32>(name),
            (DefinitionKind::Event, Cargo::One(DatumKind::Actor)) => _ = self.event::<ActorId>(name),
            (DefinitionKind::Event, Cargo::One(_)) => _ = self.event::<[f32; 3]>(name),
            (DefinitionKind::Event, _) => _ = self.event::<()>(name),
            (DefinitionKind::Cue, Cargo::One(DatumKind::Number)) => _ = self.cue::<f32>(name),
            (DefinitionKind::Cue, Cargo::One(DatumKind::Actor)) => _ = self.cue::<ActorId>(name),
            (DefinitionKind::Cue, Cargo::One(_)) => _ = self.cue::<[f32; 3]>(name),
            (DefinitionKind::Cue, _) => _ = self.cue::<()>(name),
            (DefinitionKind::LastingCue, _) => _ = self.lasting_cue(name),
            (DefinitionKind::Amount, _) => _ = self.amount(name),
            (DefinitionKind::Cooldown, _) => _ = self.cooldown(name),
            (DefinitionKind::Reason, _) => _ = self.reason(name),
            (DefinitionKind::Capture, _) => _ = self.capture(name),
            (DefinitionKind::Tunable, _) => _ = self.declare_tunable(name),
            // It is code, so no sheet has one.
            (DefinitionKind::Execution, _) => {}
        }
    }

    /// Lets the code find an ability of a sheet's with the type of its arguments, and reports one that it has asked for
    /// with another.
    pub(super) fn type_handle(&mut self, ability: AbilityId<Erased>, cargo: Cargo) {
        let handle = match cargo {
            Cargo::Nothing => TypeId::of::<AbilityId>(),
            Cargo::One(DatumKind::Number) => TypeId::of::<AbilityId<f32>>(),
            Cargo::One(DatumKind::Actor) => TypeId::of::<AbilityId<ActorId>>(),
            Cargo::One(_) => TypeId::of::<AbilityId<[f32; 3]>>(),
            Cargo::Opaque => TypeId::of::<AbilityId<Erased>>(),
        };
        self.defs.handle_types.insert((handle, ability.number));
        if self.asked.iter().any(|&(asked, number)| number == ability.number && asked != handle) {
            let problem =
                format!("is asked for with another type than its aim has, which is `{}`", cargo.value_type().name());
            self.mistakes.add("ability", self.defs.abilities.name(ability.index()), problem);
        }
    }
}
