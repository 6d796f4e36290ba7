//! Everyone's changes of intent, for the ticks that are not final.

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::base::codec::Sampled;
use crate::base::id::PlayerId;
use crate::base::tick::Tick;

/// The most authors whose changes are held at once.
const AUTHOR_LIMIT: usize = 256;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Acceptance {
    /// It is this peer's own, and no one is known to have taken it yet.
    Offered,
    /// Someone other than its author has taken it, or the author was alone.
    Accepted,
    /// It is this peer's own, and no one took it in time. It is kept in case the news was only lost.
    Withdrawn,
}

pub(super) struct Change<I> {
    /// With none, the author stops playing.
    pub(super) intent: Option<Arc<Sampled<I>>>,
    /// Silent players whom the author declares to have left.
    pub(super) drops: Vec<PlayerId>,
    pub(super) status: Acceptance,
    /// This peer's clock when it came.
    pub(super) arrived: Tick,
}

/// An author makes at most one change on a tick, so the two name it.
pub(super) type ChangeId = (PlayerId, Tick);

pub(super) struct Log<I> {
    authors: BTreeMap<PlayerId, BTreeMap<Tick, Change<I>>>,
    /// The earliest tick whose changes are not what they were when this was last taken.
    pub(super) revised: Option<Tick>,
}

impl<I> Log<I> {
    pub(super) fn new() -> Self {
        Self { authors: BTreeMap::new(), revised: None }
    }

    pub(super) fn get(&self, (author, tick): ChangeId) -> Option<&Change<I>> {
        self.authors.get(&author)?.get(&tick)
    }

    pub(super) fn authors(&self) -> impl Iterator<Item = PlayerId> {
        self.authors.keys().copied()
    }

    pub(super) fn by(&self, author: PlayerId) -> impl Iterator<Item = (Tick, &Change<I>)> {
        self.authors.get(&author).into_iter().flatten().map(|(tick, change)| (*tick, change))
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = (ChangeId, &Change<I>)> {
        self.authors().flat_map(|author| self.by(author).map(move |(tick, change)| ((author, tick), change)))
    }

    /// The changes that count on `tick`, in order of author.
    pub(super) fn at(&self, tick: Tick) -> impl Iterator<Item = (PlayerId, &Change<I>)> {
        let changes = self.authors.iter().filter_map(move |(author, changes)| Some((*author, changes.get(&tick)?)));
        changes.filter(|(_, change)| change.status != Acceptance::Withdrawn)
    }

    pub(super) fn has_room_for(&self, author: PlayerId) -> bool {
        self.authors.len() < AUTHOR_LIMIT || self.authors.contains_key(&author)
    }

    pub(super) fn insert(&mut self, (author, tick): ChangeId, change: Change<I>) {
        self.authors.entry(author).or_default().insert(tick, change);
        self.revise(tick);
    }

    pub(super) fn set_status(&mut self, (author, tick): ChangeId, status: Acceptance) {
        let change = self.authors.get_mut(&author).and_then(|changes| changes.get_mut(&tick));
        let before = change.map(|change| std::mem::replace(&mut change.status, status));
        if (before == Some(Acceptance::Withdrawn)) != (status == Acceptance::Withdrawn) {
            self.revise(tick);
        }
    }

    fn revise(&mut self, tick: Tick) {
        self.revised = Some(self.revised.map_or(tick, |earlier| earlier.min(tick)));
    }

    /// Frees the changes that `keep` does not pick.
    pub(super) fn retain(&mut self, keep: impl Fn(Tick, &Change<I>) -> bool) {
        self.authors.retain(|_, changes| {
            changes.retain(|tick, change| keep(*tick, change));
            !changes.is_empty()
        });
    }

    /// Frees the changes up to and including `tick`.
    pub(super) fn forget(&mut self, tick: Tick) {
        self.authors.retain(|_, changes| {
            while changes.first_entry().filter(|first| *first.key() <= tick).map(|first| first.remove()).is_some() {}
            !changes.is_empty()
        });
    }
}
