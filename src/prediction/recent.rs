//! A bounded memory of what was settled lately.

use std::collections::{BTreeMap, VecDeque};

/// Remembers the last [`Recent::CAPACITY`] entries.
#[derive(Debug)]
pub(crate) struct Recent<K, V> {
    order: VecDeque<K>,
    values: BTreeMap<K, V>,
}

impl<K: Copy + Ord, V> Recent<K, V> {
    pub(crate) const CAPACITY: usize = 1024;

    pub(crate) fn insert(&mut self, key: K, value: V) {
        if self.values.insert(key, value).is_some() {
            return;
        }
        if self.order.len() == Self::CAPACITY
            && let Some(oldest) = self.order.pop_front()
        {
            self.values.remove(&oldest);
        }
        self.order.push_back(key);
    }

    pub(crate) fn get(&self, key: K) -> Option<&V> {
        self.values.get(&key)
    }
}

impl<K, V> Default for Recent<K, V> {
    fn default() -> Self {
        Self { order: VecDeque::new(), values: BTreeMap::new() }
    }
}
