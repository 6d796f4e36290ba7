//! The rules of a match through time, as reloads change them.

use std::collections::VecDeque;

use super::{Game, Rules};
use crate::base::tick::Tick;
use crate::gameplay::actor::Tuning;

/// The most reloads that may wait for their ticks.
pub(crate) const MOST_PENDING: usize = 8;

/// A reload takes hold at the end of its tick: that tick runs with the old numbers, and leaves a state that has the new.
pub(crate) struct Eras<G: Game> {
    /// What the server began with. Updates are packed against a new actor of these.
    first: Rules<G>,
    /// In order of tick.
    reloads: VecDeque<(Tick, Rules<G>)>,
}

impl<G: Game> Eras<G> {
    pub(crate) fn new(first: Rules<G>) -> Self {
        Self { first, reloads: VecDeque::new() }
    }

    pub(crate) fn first(&self) -> &Rules<G> {
        &self.first
    }

    /// Those of the last reload, even if that is still waiting.
    pub(crate) fn newest(&self) -> &Rules<G> {
        self.reloads.back().map_or(&self.first, |reload| &reload.1)
    }

    /// The rules of the state at `tick`, and of the tick that follows it.
    #[inline]
    pub(crate) fn at(&self, tick: Tick) -> &Rules<G> {
        self.reloads.iter().rfind(|reload| reload.0 <= tick).map_or(&self.first, |reload| &reload.1)
    }

    /// The rules that take hold at the end of `tick`, if any do.
    #[inline]
    pub(crate) fn arriving(&self, tick: Tick) -> Option<&Rules<G>> {
        self.reloads.iter().find(|reload| reload.0 == tick).map(|reload| &reload.1)
    }

    /// The ticks of the reloads after `tick`.
    pub(crate) fn after(&self, tick: Tick) -> impl Iterator<Item = Tick> {
        self.reloads.iter().map(|reload| reload.0).filter(move |reload| *reload > tick)
    }

    /// Adds a reload, in place of any on the same tick or later.
    pub(crate) fn add(&mut self, tick: Tick, rules: Rules<G>) {
        self.reloads.retain(|reload| reload.0 < tick);
        self.reloads.push_back((tick, rules));
    }

    /// Drops the reloads that others had replaced by `tick`.
    pub(crate) fn forget(&mut self, tick: Tick) {
        while self.reloads.get(1).is_some_and(|second| second.0 <= tick) {
            self.reloads.pop_front();
        }
    }

    pub(crate) fn has_reloads(&self) -> bool {
        !self.reloads.is_empty()
    }

    /// What a client needs in order to have the same: the first numbers, and each reload's.
    pub(crate) fn tunings(&self) -> Vec<(Tick, Tuning)> {
        let all =
            std::iter::once((Tick::ZERO, &self.first)).chain(self.reloads.iter().map(|(tick, rules)| (*tick, rules)));
        // A client may have been built with later sheets, so once those differ it needs the earlier ones too.
        let is_revised = self.newest().tuning().revision.is_some();
        all.map(|(tick, rules)| (tick, Tuning { revision: is_revised.then(|| rules.revision()), ..rules.tuning() }))
            .collect()
    }
}
