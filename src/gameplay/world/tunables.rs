//! Registering tunables, and finding the mistakes in them.

use std::collections::BTreeSet;

use super::builder::register;
use super::{Game, RulesBuilder};
use crate::base::id::TunableId;
use crate::gameplay::attribute::Magnitude;

impl<G: Game> RulesBuilder<G> {
    /// Registers a named number, such as `Nova.Radius`. A magnitude can read it, a sheet can set it, a reload can change
    /// it, and an effect can [modify](crate::EffectDef::modify_tunable) it for its bearer. It adds nothing to an actor.
    ///
    /// A sheet's value takes the place of `value`, whichever comes first.
    pub fn tunable(&mut self, name: &str, value: impl Into<Magnitude>) -> TunableId {
        let id = self.declare_tunable(name);
        let value = value.into();
        // A ready-made ability may be given the very tunable that it would register.
        if value.tunable() == Some(id) {
            return id;
        }
        if self.defs.tunables.value_of(id).is_some() {
            self.mistakes.add("tunable", name, "is registered twice; keep the first handle, or choose another name");
        }
        self.set_tunable(id, value);
        id
    }

    /// Registers a [`tunable`](Self::tunable) that is never below zero, such as a speed, a length or a count. A negative
    /// value is a mistake, and a talent or an attribute takes it no lower than zero.
    pub fn unsigned_tunable(&mut self, name: &str, value: impl Into<Magnitude>) -> TunableId {
        let id = self.tunable(name, value);
        self.defs.unsigned_tunables.insert(id);
        id
    }

    /// The handle for `name`, which `build` expects to have been given a value.
    pub(super) fn declare_tunable(&mut self, name: &str) -> TunableId {
        let tunables = &mut self.defs.tunables;
        TunableId(tunables.find(name).unwrap_or_else(|| register(tunables, &mut self.mistakes, "tunable", name, None)))
    }

    pub(super) fn set_tunable(&mut self, id: TunableId, value: Magnitude) {
        if let Some(slot) = self.defs.tunables.get_mut(id.index()) {
            *slot = Some(value);
        }
    }

    /// Reports each of `added` that is named as a part of something, and that nothing reads. It is most likely a
    /// misspelling of one that the code has, which would keep its own value in silence.
    pub(super) fn report_unread_tunables(&mut self, added: &BTreeSet<TunableId>) {
        let defs = &self.defs;
        let read = defs.tunables_in_use();
        let known = defs.tunables.iter().filter(|(number, ..)| !added.contains(&TunableId(*number)));
        let known: Vec<_> = known.map(|(_, name, _)| name).collect();
        for id in added.difference(&read) {
            let name = defs.tunables.name(id.index());
            if name.contains('.') {
                let hint = self.mistakes.hint(name, known.iter().copied());
                self.mistakes.add(
                    "tunable",
                    name,
                    format!("is set, and no magnitude reads it and no code asks for it by `named`{hint}"),
                );
            }
        }
    }
}
