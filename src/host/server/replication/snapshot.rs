//! What every client's update is made from.

use std::time::Duration;

use super::catalog::Catalog;
use super::codes::{Code, CodeStore, Recipe};
use super::cue_log::CueLog;
use super::listing::Listing;
use crate::base::tick::Tick;
use crate::gameplay::sim::TickInput;
use crate::gameplay::world::{Game, Rules, World};

/// The world at one tick as bytes, which is all that the stages need that ask the game nothing.
pub(super) struct EncodedWorld<'a> {
    pub(super) catalog: &'a Catalog,
    pub(super) cues: &'a CueLog,
    pub(super) store: CodeStore,
    pub(super) tick: Tick,
    /// What happened before this tick is no longer told.
    pub(super) oldest_news: Tick,
    /// No client keeps a state that was replaced before this tick.
    pub(super) oldest_base: Tick,
    pub(super) now: Duration,
    pub(super) is_counting: bool,
}

impl EncodedWorld<'_> {
    /// The state of `listing`, packed by `recipe`.
    #[inline]
    pub(super) fn code(&self, listing: &Listing, recipe: Recipe) -> &Code {
        let known = self.store.iter(&listing.codes).find(|code| code.recipe == recipe);
        known.unwrap_or_else(|| {
            self.store.add(&listing.codes, recipe, listing.pack(self.catalog.model(recipe), recipe, self.tick))
        })
    }
}

/// The same, with the world itself.
pub(super) struct WorldSnapshot<'a, G: Game> {
    pub(super) encoded: EncodedWorld<'a>,
    pub(super) rules: &'a Rules<G>,
    pub(super) world: &'a World<G::Body>,
    pub(super) input: &'a TickInput<G::Input>,
    /// For how many ticks a change of timeline can matter to a shot.
    pub(super) switch_memory: u64,
}
