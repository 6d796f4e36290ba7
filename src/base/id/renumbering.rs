//! From the handles of one set of rules to those of another.

use std::collections::BTreeMap;

use super::Registry;
use crate::base::mark::{DefinitionKind, Mark};

/// The number of a handle to nothing.
pub(crate) const NOTHING: u16 = Registry::<()>::LIMIT;

#[derive(Clone, Default)]
pub(crate) struct Renumbering(BTreeMap<(DefinitionKind, u16), u16>);

impl Renumbering {
    pub(crate) fn insert(&mut self, kind: DefinitionKind, old: u16, new: u16) {
        self.0.insert((kind, old), new);
    }

    pub(crate) fn get(&self, kind: DefinitionKind, old: u16) -> Option<u16> {
        self.0.get(&(kind, old)).copied()
    }

    /// A handle that has no new number names nothing. Other marks are left as they are.
    pub(crate) fn apply(&self, mark: Mark, number: u64) -> u64 {
        let Mark::Handle(kind) = mark else { return number };
        u16::try_from(number).ok().and_then(|old| self.get(kind, old)).unwrap_or(NOTHING).into()
    }

    pub(crate) fn changes_nothing(&self) -> bool {
        self.0.iter().all(|((_, old), new)| old == new)
    }

    pub(crate) fn drops_any(&self) -> bool {
        self.0.values().any(|new| *new == NOTHING)
    }

    pub(crate) fn reversed(&self) -> Self {
        let mut reversed = Self::default();
        for (&(kind, old), &new) in self.0.iter().filter(|(_, new)| **new != NOTHING) {
            reversed.insert(kind, new, old);
        }
        reversed
    }
}
