//! Noticing that a collection has lost entries as it was read.
//!
//! An `alias` or a rename can make two stored keys one, and a map then keeps the last of their values and says nothing.
//! A list that has become a set loses its repeats in the same way.

use std::collections::BTreeMap;

use super::Value;
use crate::base::mark::Mark;

#[derive(Clone, Copy)]
pub(super) enum Collection {
    /// serde writes a set as a list too.
    List,
    Map,
}

/// How many entries the collections at each path of field and variant names have, where that is any.
type EntryCounts<'v> = BTreeMap<Vec<&'v str>, usize>;

impl Value {
    /// The path of a collection of this kind that has fewer entries in what was read than it has here.
    pub(super) fn shrunken(&self, kind: Collection, describe_read: &dyn Fn() -> Option<Self>) -> Option<Vec<&str>> {
        let stored = self.entry_counts(kind);
        if stored.values().all(|count| *count < 2) {
            return None;
        }
        let read = describe_read()?;
        let kept = read.entry_counts(kind);
        let (path, _) = stored.iter().find(|(path, count)| kept.get(&path[..]).is_some_and(|kept| kept < count))?;
        Some(path.clone())
    }

    fn entry_counts(&self, kind: Collection) -> EntryCounts<'_> {
        let mut counts = EntryCounts::new();
        self.count_entries(kind, &mut Vec::new(), &mut counts);
        counts
    }

    fn count_entries<'v>(&'v self, kind: Collection, path: &mut Vec<&'v str>, counts: &mut EntryCounts<'v>) {
        let own = self.own_entries(kind);
        if own > 0 {
            *counts.entry(path.clone()).or_default() += own;
        }
        let mut enter = |name: &'v str, content: &'v Self| {
            path.push(name);
            content.count_entries(kind, path, counts);
            path.pop();
        };
        match self {
            Self::Struct(fields) => fields.iter().for_each(|(name, field)| enter(name, field)),
            Self::Named(name, content) => enter(name, content),
            Self::List(items) => items.iter().for_each(|item| item.count_entries(kind, path, counts)),
            Self::Map(entries) => Self::live_values(entries).for_each(|value| value.count_entries(kind, path, counts)),
            _ => {}
        }
    }

    fn own_entries(&self, kind: Collection) -> usize {
        match (self, kind) {
            (Self::List(items), Collection::List) => items.len(),
            // A list can be read as a run of bytes, and loses nothing by that.
            (Self::Bytes(bytes), Collection::List) => bytes.len(),
            (Self::Map(entries), Collection::Map) => Self::live_values(entries).count(),
            _ => 0,
        }
    }

    fn live_values(entries: &[(Self, Self)]) -> impl Iterator<Item = &Self> {
        entries.iter().filter(|(key, _)| !key.is_discarded_handle()).map(|(_, value)| value)
    }

    /// Such keys are meant to be lost.
    fn is_discarded_handle(&self) -> bool {
        let Self::Named(name, number) = self else { return false };
        matches!(Mark::named(name), Some(Mark::Handle(_))) && **number == Self::Unsigned(u16::MAX.into())
    }
}
