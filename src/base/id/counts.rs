//! A small multiset of handles.

use serde::{Deserialize, Serialize};

/// How many times each handle is held. It is kept sorted, so equal sets have equal bytes.
#[derive(Debug, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub(crate) struct Counts<T>(Vec<(T, u32)>);

impl<T: Copy + Ord> Counts<T> {
    pub(crate) fn as_slice(&self) -> &[(T, u32)] {
        &self.0
    }

    pub(crate) fn add(&mut self, item: T) {
        self.add_many(item, 1);
    }

    pub(crate) fn add_many(&mut self, item: T, count: u32) {
        match self.0.binary_search_by_key(&item, |entry| entry.0) {
            Ok(at) => self.0[at].1 = self.0[at].1.saturating_add(count),
            Err(at) => self.0.insert(at, (item, count)),
        }
    }

    /// Takes one away. Returns whether there was one to take.
    pub(crate) fn remove(&mut self, item: T) -> bool {
        let Ok(at) = self.0.binary_search_by_key(&item, |entry| entry.0) else {
            return false;
        };
        match self.0[at].1 {
            0 | 1 => drop(self.0.remove(at)),
            _ => self.0[at].1 -= 1,
        }
        true
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = (T, u32)> + Clone {
        self.0.iter().copied()
    }

    /// Puts it in order again, after its handles were given other numbers.
    pub(crate) fn sort(&mut self) {
        self.0.sort_by_key(|entry| entry.0);
    }

    pub(crate) fn retain(&mut self, mut keep: impl FnMut(T) -> bool) {
        self.0.retain(|entry| keep(entry.0));
    }
}

impl<T> AsRef<[(T, u32)]> for Counts<T> {
    fn as_ref(&self) -> &[(T, u32)] {
        &self.0
    }
}

impl<T> Default for Counts<T> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<T: Copy> Clone for Counts<T> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }

    fn clone_from(&mut self, source: &Self) {
        self.0.clone_from(&source.0);
    }
}
