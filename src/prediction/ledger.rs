//! The keys that wait for a verdict, and the callbacks that wait on them.

use std::collections::{BTreeMap, VecDeque};
use std::mem;
use std::sync::{Arc, Mutex, PoisonError, Weak};

use super::{KeyId, PredictionKey, Recent, Verdict};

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
pub(crate) enum Standing<'a, R> {
    Pending,
    Confirmed,
    Rejected(&'a R),
    Unknown,
}

struct Entry<V: Views, R> {
    key: PredictionKey,
    parent: Option<KeyId>,
    order: u64,
    dependents: Vec<KeyId>,
    callbacks: Vec<Callback<V, R>>,
    /// Its confirmation overtook its parent's.
    awaits_parent: bool,
}

type Letters<V, R> = Mutex<Vec<(PredictionKey, Callback<V, R>)>>;

/// Lets a callback register more while the ledger is borrowed. It is weak, because callbacks hold it.
pub(crate) struct Inbox<V: Views, R>(Weak<Letters<V, R>>);

impl<V: Views, R> Inbox<V, R> {
    pub(crate) fn post(&self, key: PredictionKey, callback: Callback<V, R>) {
        if let Some(letters) = self.0.upgrade() {
            letters.lock().unwrap_or_else(PoisonError::into_inner).push((key, callback));
        }
    }
}

impl<V: Views, R> Clone for Inbox<V, R> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

pub(crate) struct Ledger<V: Views, R> {
    pending: BTreeMap<KeyId, Entry<V, R>>,
    settled: Recent<KeyId, Option<R>>,
    opened: u64,
    due: VecDeque<(Callback<V, R>, Option<R>)>,
    verdicts: VecDeque<Verdict<R>>,
    inbox: Arc<Letters<V, R>>,
}

impl<V: Views, R: Clone> Ledger<V, R> {
    pub(crate) fn new() -> Self {
        Self {
            pending: BTreeMap::new(),
            settled: Recent::default(),
            opened: 0,
            due: VecDeque::new(),
            verdicts: VecDeque::new(),
            inbox: Arc::default(),
        }
    }

    pub(crate) fn standing(&self, key: KeyId) -> Standing<'_, R> {
        if self.pending.contains_key(&key) {
            return Standing::Pending;
        }
        match self.settled.get(key) {
            Some(Some(reason)) => Standing::Rejected(reason),
            Some(None) => Standing::Confirmed,
            None => Standing::Unknown,
        }
    }

    pub(crate) fn pending(&self) -> usize {
        self.pending.len()
    }

    pub(crate) fn dependents(&self, key: KeyId) -> &[KeyId] {
        self.pending.get(&key).map_or(&[], |entry| &entry.dependents)
    }

    /// Starts waiting for `key`. Returns false if it is known already.
    pub(crate) fn open(&mut self, key: PredictionKey, parent: Option<KeyId>) -> bool {
        if !matches!(self.standing(key.current()), Standing::Unknown) {
            return false;
        }
        if let Some(parent) = parent.and_then(|parent| self.pending.get_mut(&parent)) {
            parent.dependents.push(key.current());
        }
        self.opened += 1;
        let (dependents, callbacks) = (Vec::new(), Vec::new());
        let entry = Entry { key, parent, order: self.opened, dependents, callbacks, awaits_parent: false };
        self.pending.insert(key.current(), entry);
        true
    }

    pub(crate) fn confirm(&mut self, key: KeyId) {
        let mut ready = VecDeque::from([key]);
        while let Some(key) = ready.pop_front() {
            let Some(parent) = self.pending.get(&key).map(|entry| entry.parent) else { continue };
            if parent.is_some_and(|parent| self.pending.contains_key(&parent)) {
                self.pending.entry(key).and_modify(|entry| entry.awaits_parent = true);
                continue;
            }
            let waiting = |dependent: &&KeyId| self.pending.get(dependent).is_some_and(|entry| entry.awaits_parent);
            ready.extend(self.dependents(key).iter().filter(waiting));
            self.settle(key, None, false);
        }
    }

    /// Rejects `key`'s dependents, newest first, and then `key`.
    pub(crate) fn reject(&mut self, key: KeyId, reason: &R) {
        let mut fallen = Vec::new();
        let mut unvisited = vec![key];
        while let Some(next) = unvisited.pop() {
            if let Some(entry) = self.pending.get(&next) {
                fallen.push((entry.order, next));
                unvisited.extend(&entry.dependents);
            }
        }
        fallen.sort_unstable();
        for (_, next) in fallen.into_iter().rev() {
            self.settle(next, Some(reason.clone()), next != key);
        }
    }

    /// Rejects every pending key, newest first.
    pub(crate) fn reject_all(&mut self, reason: &R) {
        let mut all: Vec<_> = self.pending.iter().map(|(key, entry)| (entry.order, *key)).collect();
        all.sort_unstable();
        for (_, key) in all.into_iter().rev() {
            self.settle(key, Some(reason.clone()), false);
        }
    }

    fn settle(&mut self, key: KeyId, rejection: Option<R>, inherited: bool) {
        let Some(entry) = self.pending.remove(&key) else { return };
        self.due.extend(entry.callbacks.into_iter().map(|callback| (callback, rejection.clone())));
        self.settled.insert(key, rejection.clone());
        self.verdicts.push_back(Verdict { key: entry.key, parent: entry.parent, rejection, inherited });
    }

    pub(crate) fn register(&mut self, key: PredictionKey, callback: Callback<V, R>) -> Result<(), UnknownKey> {
        if matches!(callback, Callback::Now(_)) {
            self.register_confirmed(callback);
        } else if let Some(entry) = self.pending.get_mut(&key.current()) {
            entry.callbacks.push(callback);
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

    pub(crate) fn inbox(&self) -> Inbox<V, R> {
        Inbox(Arc::downgrade(&self.inbox))
    }

    /// Calls every callback whose verdict has come, and then those that they register.
    ///
    /// The rounds are bounded, so a callback that keeps registering itself cannot hang a frame.
    pub(crate) fn dispatch(&mut self, view: &mut V::View<'_>) {
        const ROUNDS: usize = 64;
        for _ in 0..ROUNDS {
            let posted = mem::take(&mut *self.inbox.lock().unwrap_or_else(PoisonError::into_inner));
            for (key, callback) in posted {
                if let Err(error) = self.register(key, callback) {
                    tracing::warn!(%error, "a callback was dropped");
                }
            }
            if self.due.is_empty() {
                return;
            }
            while let Some(due) = self.due.pop_front() {
                match due {
                    (Callback::Now(call), _) | (Callback::OnConfirm(call), None) => call(view),
                    (Callback::OnReject(call), Some(reason)) => call(view, &reason),
                    _ => {}
                }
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
