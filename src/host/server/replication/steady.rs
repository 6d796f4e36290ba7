//! The quick part of a survey: passing over the actors that go on as before, in a run or at rest.
//!
//! Nearly every pair of a client and an actor gets no further, so it reads only small tables.

use prefetch_index::prefetch_index;
use slotmap::SecondaryMap;

use super::codes::ListingKey;
use super::edition::Edition;
use super::lineup::{LineupActor, TrackedAs};
use super::listing::ListingSummary;
use super::runs::Run;
use crate::base::tick::Tick;

/// How many actors of a lineup are fetched from memory ahead of the one that is being visited.
const LOOKAHEAD: usize = 64;

/// What the actors of one run are held up against.
pub(super) struct SteadyCheck<'a> {
    pub(super) summaries: &'a SecondaryMap<ListingKey, ListingSummary>,
    /// By slot.
    pub(super) editions: &'a [Option<Edition>],
    pub(super) run: Run,
}

impl SteadyCheck<'_> {
    /// Returns how many of `actors`, from the first on, are within the run and can stay as they are tracked. It notes in
    /// `places`, by slot, that they are to be in the lineup from `first_place` on.
    #[inline(never)]
    pub(super) fn pass(&self, actors: &mut [LineupActor], first_place: usize, places: &mut [u32]) -> usize {
        let Run { end, footing } = self.run;
        // A run with no base has nothing to build on.
        let base = if footing.base > Tick::ZERO { footing.base } else { Tick::NEVER };
        let editions = &self.editions[..places.len()];
        for index in 0..actors.len() {
            prefetch_index(&*actors, index + LOOKAHEAD);
            let actor = &mut actors[index];
            let Some(summary) = self.summaries.get(actor.listing).filter(|_| actor.serial < end) else { return index };
            let is_watched = |is_allied| editions[summary.slot as usize] == Some(Edition::watched(is_allied));
            let since = |is_allied: bool| summary.watched_since[usize::from(is_allied)];
            match &mut actor.tracking {
                TrackedAs::InRun { is_allied, has_birth, goes_straight, slot }
                    if is_watched(*is_allied) && since(*is_allied) > base =>
                {
                    *slot = summary.slot;
                    *goes_straight = *has_birth & summary.goes_straight;
                }
                TrackedAs::AtRest { is_allied, base } if is_watched(*is_allied) && since(*is_allied) <= *base => {}
                _ => return index,
            }
            places[summary.slot as usize] = (first_place + index) as u32;
        }
        actors.len()
    }
}
