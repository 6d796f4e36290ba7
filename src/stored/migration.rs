//! What a game says of the definitions that have changed since a save.

use std::collections::{BTreeMap, BTreeSet};

use crate::mark::DefinitionKind;

/// What becomes of the definitions that a save uses and today's rules lack. By default each is an error.
///
/// A name that the rules have is always taken as it is, so one migration serves saves of any age.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Migration {
    /// `None` discards.
    pub(super) fates: BTreeMap<(DefinitionKind, String), Option<String>>,
    pub(super) reset: BTreeSet<String>,
}

impl Migration {
    /// What was saved as `old` is `new` now. That may have been renamed or discarded in turn.
    pub fn rename(mut self, kind: DefinitionKind, old: &str, new: &str) -> Self {
        self.fates.insert((kind, old.to_owned()), Some(new.to_owned()));
        self
    }

    /// What was saved as `name` is left out, with the tags, modifiers and grants that came from it.
    pub fn discard(mut self, kind: DefinitionKind, name: &str) -> Self {
        self.fates.insert((kind, name.to_owned()), None);
        self
    }

    /// Forgets what `ability` was doing and its grants' data, for when their types have changed. Its grants and
    /// cooldowns stay, and its `end` is not called.
    pub fn reset(mut self, ability: &str) -> Self {
        self.reset.insert(ability.to_owned());
        self
    }
}
