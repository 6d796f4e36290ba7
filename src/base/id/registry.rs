//! Definitions of one kind, by name and by handle.

use indexmap::IndexMap;
use serde::{Serialize, Serializer};

/// Keeps the order of registration, which is what a handle's number means.
#[derive(Clone, Debug)]
pub(crate) struct Registry<T>(IndexMap<String, T>);

impl<T> Registry<T> {
    /// The most definitions of one kind. The number itself is left free, for a handle to nothing.
    pub(crate) const LIMIT: u16 = u16::MAX;

    /// Returns the new number, or `None` if the registry is full. The name must be new.
    pub(crate) fn add(&mut self, name: &str, value: T) -> Option<u16> {
        let number = u16::try_from(self.0.len()).ok().filter(|number| *number < Self::LIMIT)?;
        self.0.insert(name.to_owned(), value);
        Some(number)
    }

    pub(crate) fn find(&self, name: &str) -> Option<u16> {
        self.0.get_index_of(name).map(|index| index as u16)
    }

    pub(crate) fn get(&self, index: usize) -> Option<&T> {
        self.0.get_index(index).map(|entry| entry.1)
    }

    pub(crate) fn get_mut(&mut self, index: usize) -> Option<&mut T> {
        self.0.get_index_mut(index).map(|entry| entry.1)
    }

    pub(crate) fn name(&self, index: usize) -> &str {
        self.0.get_index(index).map_or("(from other rules)", |entry| entry.0)
    }

    pub(crate) fn len(&self) -> usize {
        self.0.len()
    }

    pub(crate) fn names(&self) -> Vec<&str> {
        self.0.keys().map(String::as_str).collect()
    }

    pub(crate) fn values_mut(&mut self) -> impl Iterator<Item = &mut T> {
        self.0.values_mut()
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = (u16, &str, &T)> {
        self.0.iter().enumerate().map(|(index, (name, value))| (index as u16, name.as_str(), value))
    }
}

impl<T> Registry<Option<T>> {
    /// The definitions that are more than declared.
    pub(crate) fn defined(&self) -> impl Iterator<Item = &T> {
        self.0.values().flatten()
    }
}

impl<T> Default for Registry<T> {
    fn default() -> Self {
        Self(IndexMap::new())
    }
}

impl<T: Serialize> Serialize for Registry<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(&self.0)
    }
}
