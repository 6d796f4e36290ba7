//! Which of the keys that have left the ledger were confirmed.
//!
//! A dependent of a rejected key must never run, however old that key is, and memory is bounded. So the rejected
//! keys are kept for longest, and where one may have been let go the answer is "not confirmed".

use super::{KeyId, Origin};
use crate::base::recent::Recent;

/// How many rejected keys are remembered.
const REJECTIONS_KEPT: usize = 4096;

#[derive(Debug, Default)]
pub(super) struct PastKeys {
    rejected: Recent<KeyId, (), REJECTIONS_KEPT>,
    /// The first and the last key that was issued here. Those between were too.
    issued: Option<(KeyId, KeyId)>,
    /// The newest issued key whose rejection has been let go.
    forgotten_issued: Option<KeyId>,
    has_forgotten_derived: bool,
}

impl PastKeys {
    pub(super) fn note_opened(&mut self, key: KeyId) {
        if !key.is_derived() {
            let (first, last) = self.issued.unwrap_or((key, key));
            self.issued = Some((first.min(key), last.max(key)));
        }
    }

    pub(super) fn note_rejected(&mut self, key: KeyId) {
        match self.rejected.insert(key, ()) {
            Some(oldest) if oldest.is_derived() => self.has_forgotten_derived = true,
            oldest => self.forgotten_issued = self.forgotten_issued.max(oldest),
        }
    }

    /// Whether `key`, which is not pending, is sure to stand. One from an earlier connection is not.
    pub(super) fn stands(&self, key: KeyId) -> bool {
        let is_servers = key.origin() == Origin::SERVER;
        if self.rejected.get(key).is_some() {
            false
        } else if key.is_derived() {
            let is_ours = self.issued.is_some_and(|(first, _)| first.origin() == key.origin());
            (is_ours || is_servers) && !self.has_forgotten_derived
        } else if self.issued.is_some_and(|(first, last)| (first..=last).contains(&key)) {
            Some(key) > self.forgotten_issued
        } else {
            is_servers
        }
    }
}
