//! The keys that wait for a verdict, and the callbacks that wait on them.
//!
//! A key is settled once, since settling removes its entry. A parent is confirmed before its dependents, and is
//! rejected after them. A callback is only queued by a verdict, and runs in [`Ledger::dispatch`].

use std::collections::{BTreeMap, VecDeque};
use std::mem;
use std::sync::{Arc, Mutex, PoisonError, Weak};

use slotmap::{SlotMap, new_key_type};

use super::past::PastKeys;
use super::{KeyId, PredictionKey, Verdict};
use crate::base::recent::Recent;

/// A type that callbacks may touch, for any lifetime that it borrows with.
pub(crate) trait Views: 'static {
    type View<'v>: ?Sized;
}

type Plain<V> = Box<dyn for<'v> FnOnce(&mut <V as Views>::View<'v>) + Send + Sync>;
type WithReason<V, R> = Box<dyn for<'v> FnOnce(&mut <V as Views>::View<'v>, &R) + Send + Sync>;

pub(crate) enum Callback<V: Views, R> {
    OnConfirm(Plain<V>),
    OnReject(WithReason<V, R>),
    /// Runs at the next dispatch, whatever the verdict.
    Now(Plain<V>),
}

/// A callback was given a key that is not this client's, or that was settled too long ago.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("key {key} is not pending here, nor among the last 1,024 that were settled")]
#[non_exhaustive]
pub struct UnknownKey {
    /// The key that was given.
    pub key: PredictionKey,
}

#[derive(Debug, PartialEq)]
pub(crate) enum KeyStatus<'a, R> {
    Pending,
    Confirmed,
    Rejected(&'a R),
    Unknown,
}

new_key_type! {
    /// A pending key's entry. It goes stale when the key is settled, so links between entries need no clean-up.
    struct PendingId;
}

struct PendingKey<V: Views, R> {
    key: PredictionKey,
    parent: Option<KeyId>,
    parent_entry: Option<PendingId>,
    /// Counts up as keys are opened.
    order: u64,
    dependents: Vec<PendingId>,
    callbacks: Vec<Callback<V, R>>,
    /// Its confirmation overtook its parent's.
    awaits_parent: bool,
}

enum Settlement<'a, R> {
    Confirmed,
    Rejected(&'a R),
    RejectedWithParent(&'a R),
}

type Posted<V, R> = Mutex<Vec<(PredictionKey, Callback<V, R>)>>;

/// Lets a callback register more while the ledger is borrowed. It is weak, because callbacks hold it.
pub(crate) struct CallbackQueue<V: Views, R>(Weak<Posted<V, R>>);

impl<V: Views, R> CallbackQueue<V, R> {
    pub(crate) fn post(&self, key: PredictionKey, callback: Callback<V, R>) {
        if let Some(posted) = self.0.upgrade() {
            posted.lock().unwrap_or_else(PoisonError::into_inner).push((key, callback));
        }
    }
}

impl<V: Views, R> Clone for CallbackQueue<V, R> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

pub(crate) struct Ledger<V: Views, R> {
    entries: SlotMap<PendingId, PendingKey<V, R>>,
    pending: BTreeMap<KeyId, PendingId>,
    past: PastKeys,
    settled: Recent<KeyId, Option<R>>,
    opened: u64,
    due: VecDeque<(Callback<V, R>, Option<R>)>,
    verdicts: VecDeque<Verdict<R>>,
    queue: Arc<Posted<V, R>>,
}

impl<V: Views, R: Clone> Ledger<V, R> {
    pub(crate) fn new() -> Self {
        Self {
            entries: SlotMap::with_key(),
            pending: BTreeMap::new(),
            past: PastKeys::default(),
            settled: Recent::default(),
            opened: 0,
            due: VecDeque::new(),
            verdicts: VecDeque::new(),
            queue: Arc::default(),
        }
    }

    pub(crate) fn standing(&self, key: KeyId) -> KeyStatus<'_, R> {
        if self.pending.contains_key(&key) {
            return KeyStatus::Pending;
        }
        match self.settled.get(key) {
            Some(Some(reason)) => KeyStatus::Rejected(reason),
            Some(None) => KeyStatus::Confirmed,
            None => KeyStatus::Unknown,
        }
    }

    pub(crate) fn pending(&self) -> usize {
        self.pending.len()
    }

    /// Whether `key` is settled and is sure to have been confirmed, however long ago.
    pub(crate) fn is_confirmed(&self, key: KeyId) -> bool {
        match self.standing(key) {
            KeyStatus::Confirmed => true,
            KeyStatus::Pending | KeyStatus::Rejected(_) => false,
            KeyStatus::Unknown => self.past.stands(key),
        }
    }

    /// The pending keys that depend directly on `key`, oldest first.
    pub(crate) fn dependents(&self, key: KeyId) -> impl Iterator<Item = KeyId> {
        let dependents = self.pending.get(&key).into_iter().flat_map(|id| &self.entries[*id].dependents);
        dependents.filter_map(|id| Some(self.entries.get(*id)?.key.current()))
    }

    /// Starts waiting for `key`. Returns false if it is known already.
    pub(crate) fn open(&mut self, key: PredictionKey, parent: Option<KeyId>) -> bool {
        if !matches!(self.standing(key.current()), KeyStatus::Unknown) {
            return false;
        }
        self.opened += 1;
        let parent_entry = parent.and_then(|parent| self.pending.get(&parent).copied());
        let id = self.entries.insert(PendingKey {
            key,
            parent,
            parent_entry,
            order: self.opened,
            dependents: Vec::new(),
            callbacks: Vec::new(),
            awaits_parent: false,
        });
        if let Some(parent) = parent_entry {
            self.entries[parent].dependents.push(id);
        }
        self.pending.insert(key.current(), id);
        self.past.note_opened(key.current());
        true
    }

    /// Confirms `key` once its parent is, and then the dependents that were waiting for it.
    pub(crate) fn confirm(&mut self, key: KeyId) {
        let mut ready = VecDeque::from_iter(self.pending.get(&key).copied());
        while let Some(id) = ready.pop_front() {
            let entry = &self.entries[id];
            if entry.parent_entry.is_some_and(|parent| self.entries.contains_key(parent)) {
                self.entries[id].awaits_parent = true;
                continue;
            }
            let is_waiting = |dependent: &&PendingId| self.entries.get(**dependent).is_some_and(|it| it.awaits_parent);
            ready.extend(entry.dependents.iter().filter(is_waiting));
            self.settle(id, Settlement::Confirmed);
        }
    }

    /// Rejects `key`'s dependents, newest first, and then `key`.
    pub(crate) fn reject(&mut self, key: KeyId, reason: &R) {
        let Some(&root) = self.pending.get(&key) else { return };
        let mut fallen = Vec::new();
        let mut unvisited = self.entries[root].dependents.clone();
        while let Some(id) = unvisited.pop() {
            if let Some(entry) = self.entries.get(id) {
                fallen.push((entry.order, id));
                unvisited.extend(&entry.dependents);
            }
        }
        fallen.sort_unstable();
        for (_, id) in fallen.into_iter().rev() {
            self.settle(id, Settlement::RejectedWithParent(reason));
        }
        self.settle(root, Settlement::Rejected(reason));
    }

    /// Rejects every pending key, newest first.
    pub(crate) fn reject_all(&mut self, reason: &R) {
        let mut all: Vec<_> = self.entries.iter().map(|(id, entry)| (entry.order, id)).collect();
        all.sort_unstable();
        for (_, id) in all.into_iter().rev() {
            self.settle(id, Settlement::Rejected(reason));
        }
    }

    fn settle(&mut self, id: PendingId, settlement: Settlement<'_, R>) {
        let Some(entry) = self.entries.remove(id) else { return };
        let key = entry.key.current();
        let inherited = matches!(settlement, Settlement::RejectedWithParent(_));
        let rejection = match settlement {
            Settlement::Confirmed => None,
            Settlement::Rejected(reason) | Settlement::RejectedWithParent(reason) => Some(reason.clone()),
        };
        self.pending.remove(&key);
        if rejection.is_some() {
            self.past.note_rejected(key);
        }
        self.settled.insert(key, rejection.clone());
        self.due.extend(entry.callbacks.into_iter().map(|callback| (callback, rejection.clone())));
        self.verdicts.push_back(Verdict { key: entry.key, parent: entry.parent, rejection, inherited });
    }

    pub(crate) fn register(&mut self, key: PredictionKey, callback: Callback<V, R>) -> Result<(), UnknownKey> {
        if matches!(callback, Callback::Now(_)) {
            self.register_confirmed(callback);
        } else if let Some(id) = self.pending.get(&key.current()) {
            self.entries[*id].callbacks.push(callback);
        } else {
            let rejection = self.settled.get(key.current()).ok_or(UnknownKey { key })?;
            self.due.push_back((callback, rejection.clone()));
        }
        Ok(())
    }

    /// Registers a callback on something that counts as confirmed from the start.
    pub(crate) fn register_confirmed(&mut self, callback: Callback<V, R>) {
        self.due.push_back((callback, None));
    }

    pub(crate) fn queue(&self) -> CallbackQueue<V, R> {
        CallbackQueue(Arc::downgrade(&self.queue))
    }

    /// Calls every callback whose verdict has come, and then those that they register.
    ///
    /// The rounds are bounded, so a callback that keeps registering itself cannot hang a frame.
    /// Each is called through `run`. `dropped` is told of each that was posted for an unknown key.
    pub(crate) fn dispatch(
        &mut self,
        view: &mut V::View<'_>,
        run: impl Fn(&mut dyn FnMut()),
        dropped: impl Fn(UnknownKey),
    ) {
        const ROUNDS: usize = 64;
        for _ in 0..ROUNDS {
            let posted = mem::take(&mut *self.queue.lock().unwrap_or_else(PoisonError::into_inner));
            for (key, callback) in posted {
                if let Err(error) = self.register(key, callback) {
                    dropped(error);
                }
            }
            if self.due.is_empty() {
                return;
            }
            while !self.due.is_empty() {
                run(&mut || match self.due.pop_front() {
                    Some((Callback::Now(call), _) | (Callback::OnConfirm(call), None)) => call(view),
                    Some((Callback::OnReject(call), Some(reason))) => call(view, &reason),
                    _ => {}
                });
            }
        }
    }

    pub(crate) fn poll_verdict(&mut self) -> Option<Verdict<R>> {
        self.verdicts.pop_front()
    }

    /// Keeps only the newest `most` verdicts that were not polled.
    pub(crate) fn trim_verdicts(&mut self, most: usize) {
        self.verdicts.drain(..self.verdicts.len().saturating_sub(most));
    }
}
