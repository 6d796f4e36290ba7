//! Noticing that a map has lost entries as it was read.
//!
//! An `alias` or a rename can make two stored keys one, and a map then keeps the last of their values and says nothing.

use std::collections::BTreeMap;

use super::Value;
use crate::codec::CodecError;
use crate::mark::Mark;

/// How many entries the maps at each path of field and variant names have, where that is any.
type Counts<'v> = BTreeMap<Vec<&'v str>, usize>;

impl Value {
    /// The path of a map that has fewer entries in what was read than it has here.
    pub(super) fn shrunken_map(&self, describe_read: &dyn Fn() -> Result<Self, CodecError>) -> Option<Vec<&str>> {
        let stored = self.entry_counts();
        if stored.values().all(|count| *count < 2) {
            return None;
        }
        let read = describe_read().ok()?;
        let kept = read.entry_counts();
        let (path, _) = stored.iter().find(|(path, count)| kept.get(&path[..]).is_some_and(|kept| kept < count))?;
        Some(path.clone())
    }

    fn entry_counts(&self) -> Counts<'_> {
        let mut counts = Counts::new();
        self.count_entries(&mut Vec::new(), &mut counts);
        counts
    }

    fn count_entries<'v>(&'v self, path: &mut Vec<&'v str>, counts: &mut Counts<'v>) {
        let mut enter = |name: &'v str, content: &'v Self| {
            path.push(name);
            content.count_entries(path, counts);
            path.pop();
        };
        match self {
            Self::Struct(fields) => fields.iter().for_each(|(name, field)| enter(name, field)),
            Self::Named(name, content) => enter(name, content),
            Self::List(items) => items.iter().for_each(|item| item.count_entries(path, counts)),
            Self::Map(entries) => {
                for (_, value) in entries.iter().filter(|(key, _)| !key.is_discarded_handle()) {
                    *counts.entry(path.clone()).or_default() += 1;
                    value.count_entries(path, counts);
                }
            }
            _ => {}
        }
    }

    /// Such keys are meant to be lost.
    fn is_discarded_handle(&self) -> bool {
        let Self::Named(name, number) = self else { return false };
        matches!(Mark::named(name), Some(Mark::Handle(_))) && **number == Self::Unsigned(u16::MAX.into())
    }
}
