//! A bounded memory of what was settled lately.

use std::collections::{BTreeMap, VecDeque};

/// Remembers the last `CAPACITY` entries.
#[derive(Debug)]
pub(crate) struct Recent<K, V, const CAPACITY: usize = 1024> {
    order: VecDeque<K>,
    values: BTreeMap<K, V>,
}

impl<K: Copy + Ord, V, const CAPACITY: usize> Recent<K, V, CAPACITY> {
    /// Returns the key that was let go to make room, if any.
    pub(crate) fn insert(&mut self, key: K, value: V) -> Option<K> {
        if self.values.insert(key, value).is_some() {
            return None;
        }
        let is_full = self.order.len() == CAPACITY;
        let oldest = self.order.pop_front_if(|_| is_full);
        if let Some(oldest) = oldest {
            self.values.remove(&oldest);
        }
        self.order.push_back(key);
        oldest
    }

    pub(crate) fn get(&self, key: K) -> Option<&V> {
        self.values.get(&key)
    }
}

impl<K, V, const CAPACITY: usize> Default for Recent<K, V, CAPACITY> {
    fn default() -> Self {
        Self { order: VecDeque::new(), values: BTreeMap::new() }
    }
}
