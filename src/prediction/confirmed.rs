//! The authority's half of the promise that a dependent of a rejected key never runs.
//!
//! A request names its parent only while that is pending on the client, so a short memory is enough. A parent
//! that is not in it counts as rejected.

use std::collections::VecDeque;

use serde::{Deserialize, Serialize};

use super::KeyId;
use crate::base::tick::Tick;

/// Several times the commands that one player may have unanswered.
const KEYS_KEPT: usize = 1024;

/// One player's keys that were confirmed lately, oldest first. It is plain data, so peers roll it back.
#[derive(Debug, Default, Serialize, Deserialize)]
pub(crate) struct ConfirmedKeys(VecDeque<(Tick, KeyId)>);

impl ConfirmedKeys {
    pub(crate) fn add(&mut self, key: KeyId, tick: Tick) {
        if self.0.len() >= KEYS_KEPT {
            self.0.pop_front();
        }
        self.0.push_back((tick, key));
    }

    /// Whether a request that awaits `parent` may run.
    pub(crate) fn admits(&self, parent: Option<KeyId>) -> bool {
        parent.is_none_or(|parent| self.0.iter().rev().any(|(_, key)| *key == parent))
    }

    pub(crate) fn forget_before(&mut self, oldest: Tick) {
        while self.0.pop_front_if(|(tick, _)| *tick < oldest).is_some() {}
    }
}

// Written out so that a rollback reuses the storage.
impl Clone for ConfirmedKeys {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }

    fn clone_from(&mut self, source: &Self) {
        self.0.clone_from(&source.0);
    }
}
