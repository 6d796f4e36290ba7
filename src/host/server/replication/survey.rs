//! The second stage of an update: bringing a client's lineup in line with what it sees, and with what has happened.

use std::ops::Range;

use slotmap::SecondaryMap;

use super::baseline::Baseline;
use super::catalog::Catalog;
use super::codes::ListingKey;
use super::cue_log::PendingCue;
use super::edition::{Edition, Handling};
use super::happenings::{CUES_KEPT, Happenings, Push};
use super::lineup::{Baselines, Lineup, LineupActor, TrackedAs};
use super::listing::Listing;
use super::runs::Run;
use super::single::{Presence, Single, SingleKey};
use super::snapshot::EncodedWorld;
use super::steady::SteadyCheck;
use super::visibility::Outlook;
use crate::base::id::PlayerId;
use crate::base::tick::Tick;

/// What a survey finds, in storage that is reused from one client to the next.
#[derive(Default)]
pub(super) struct Findings {
    /// Counts the surveys.
    number: u64,
    /// Where actors are in the lineup: by slot, or by listing if they are not in the world. These are never cleared, so a
    /// place counts only if the actor is really there.
    places: Vec<u32>,
    places_of_absent: SecondaryMap<ListingKey, u32>,
    /// The last survey whose client had seen each actor end.
    ends: SecondaryMap<ListingKey, u64>,
    /// The actors in view that may be more than watched, each with its slot and the edition that the game wishes for.
    pub(super) undecided: Vec<(SingleKey, u32, Edition)>,
    /// Those that the player has moved.
    pub(super) pushes: Vec<(SingleKey, Push)>,
}

/// One survey, for one client.
pub(super) struct Survey<'a> {
    pub(super) snapshot: &'a EncodedWorld<'a>,
    pub(super) outlook: &'a Outlook,
    pub(super) player: PlayerId,
    pub(super) findings: &'a mut Findings,
}

/// What a survey has counted in a lineup.
#[derive(Default)]
struct Census {
    in_view: usize,
    departed: usize,
    cues: usize,
}

impl Survey<'_> {
    pub(super) fn run(&mut self, lineup: &mut Lineup, happenings: &mut Happenings) {
        let EncodedWorld { catalog, tick, oldest_news, oldest_base, .. } = *self.snapshot;
        lineup.baselines.oldest = lineup.baselines.oldest.max(oldest_base);
        lineup.tidy();
        lineup.baselines.settle(tick, oldest_news);

        self.findings.number += 1;
        self.findings.places.resize(catalog.present.len(), 0);
        self.findings.undecided.clear();
        self.findings.pushes.clear();
        for key in happenings.died.drain(..) {
            self.findings.ends.insert(key, self.findings.number);
        }
        let mut census = self.follow_known(lineup);
        lineup.departed = census.departed;
        // The newborn come first and stay together, since their entries will have the same bases.
        for key in happenings.born.drain(..) {
            census.in_view += usize::from(self.add_newborn(lineup, key));
        }
        if census.in_view < self.outlook.count() {
            for key in self.outlook.slots().map(|slot| catalog.present[slot].1) {
                self.find_or_add(lineup, key);
            }
        }
        self.take_in_deeds(lineup, happenings);

        // Later ones are from an edit in a pause, and wait for the tick that shows it.
        let due = happenings.cues.iter().take_while(|pending| pending.tick <= tick).count();
        for pending in happenings.cues.drain(..due) {
            self.take_in_cue(lineup, pending);
        }
        if census.cues + due > CUES_KEPT {
            give_up_oldest_cues(lineup);
        }
        lineup.baselines.surveyed = tick;
    }

    fn was_seen_to_end(&self, key: ListingKey) -> bool {
        self.findings.ends.get(key) == Some(&self.findings.number)
    }

    /// The slot of an actor that is in view, and the edition that the game wishes for.
    #[inline]
    fn sighting(&self, listing: &Listing) -> Option<(u32, Edition)> {
        let slot = listing.slot?;
        Some((slot, self.outlook.edition(slot)?))
    }

    #[inline]
    fn note_place(&mut self, key: ListingKey, listing: &Listing, place: usize) {
        match listing.slot {
            Some(slot) => self.findings.places[slot as usize] = place as u32,
            None => _ = self.findings.places_of_absent.insert(key, place as u32),
        }
    }

    #[inline]
    fn place_of(&self, lineup: &Lineup, key: ListingKey) -> Option<usize> {
        let place = match self.snapshot.catalog.listings.get(key)?.slot {
            Some(slot) => self.findings.places[slot as usize],
            None => *self.findings.places_of_absent.get(key)?,
        };
        lineup.actors.get(place as usize).is_some_and(|actor| actor.listing == key).then_some(place as usize)
    }

    /// Visits each actor of the lineup, and drops those of which the client has heard the last.
    fn follow_known(&mut self, lineup: &mut Lineup) -> Census {
        let Lineup { actors, baselines, is_short, .. } = lineup;
        let Catalog { listings, summaries, .. } = self.snapshot.catalog;
        let mut census = Census::default();
        let mut check =
            SteadyCheck { summaries, editions: self.outlook.editions(), run: baselines.runs.of(Default::default()) };
        // The actors that are kept move up a stretch at a time. Those from `unmoved` on are still where they were.
        let (mut next, mut unmoved, mut dropped) = (0, 0, 0);
        while let Some(&LineupActor { serial, listing: key, tracking }) = actors.get(next) {
            if serial >= check.run.end {
                check.run = baselines.runs.of(serial);
            }
            let steady = match tracking {
                TrackedAs::Singly(_) => 0,
                _ => check.pass(&mut actors[next..], next - dropped, &mut self.findings.places),
            };
            if steady > 0 {
                census.in_view += steady;
                next += steady;
                continue;
            }
            let listing = listings.get(key);
            let run = Some(&check.run).filter(|_| !*is_short);
            if !self.follow_single(baselines, &mut actors[next], listing, run, &mut census) {
                close_gap(actors, unmoved..next, dropped);
                unmoved = next + 1;
                dropped += 1;
            } else if let Some(listing) = listing {
                self.note_place(key, listing, next - dropped);
            }
            next += 1;
        }
        close_gap(actors, unmoved..next, dropped);
        actors.truncate(next - dropped);
        census
    }

    /// Follows an actor that is not steady, which may join `run` if that is given. Returns whether the lineup keeps it.
    #[inline]
    fn follow_single(
        &mut self,
        baselines: &mut Baselines,
        actor: &mut LineupActor,
        listing: Option<&Listing>,
        run: Option<&Run>,
        census: &mut Census,
    ) -> bool {
        let EncodedWorld { tick, oldest_news, .. } = *self.snapshot;
        let key = baselines.single_out(actor);
        let single = &mut baselines.singles[key];
        let sighting = listing.and_then(|listing| self.sighting(listing));
        if !self.follow_presence(single, sighting.is_some()) {
            baselines.singles.remove(key);
            return false;
        }
        let acknowledged = single.baseline.acknowledged();
        let is_owed = |pending: &PendingCue| pending.tick > acknowledged && pending.tick >= oldest_news;
        if single.cues.first().is_some_and(|oldest| !is_owed(oldest)) {
            single.cues.retain(|pending| is_owed(pending));
        }
        census.cues += single.cues.len();
        census.in_view += usize::from(sighting.is_some());
        let was_sent_news = single.baseline.last_sent() >= Some(single.eventful);
        census.departed += usize::from(single.has_left() && was_sent_news && single.eventful < oldest_news);

        let Some((listing, (slot, wish))) = listing.zip(sighting).filter(|_| !single.has_left()) else { return true };
        if single.is_undecided(wish) {
            self.findings.undecided.push((key, slot, wish));
        } else if let Some(tracking) = simpler_tracking(baselines, key, (listing, slot, wish), run, tick) {
            baselines.singles.remove(key);
            actor.tracking = tracking;
        }
        true
    }

    /// Sees off an actor that is out of view, or welcomes one back. Returns whether the client has yet to hear the last of it.
    #[inline]
    fn follow_presence(&self, single: &mut Single, is_visible: bool) -> bool {
        let EncodedWorld { tick, oldest_news, .. } = *self.snapshot;
        if single.presence == Presence::Hidden && self.was_seen_to_end(single.listing) {
            // It came back into view just in time to end. The cues of that need the place where it did.
            single.see_off(tick, true);
        } else if single.has_left() {
            let is_old_news = !single.was_sent() && single.eventful < oldest_news;
            if single.baseline.acknowledged() >= single.eventful || is_old_news {
                return false;
            }
            if is_visible {
                single.presence = Presence::Arriving;
                single.baseline.start_over(tick);
            }
        } else if !is_visible {
            let was_seen_to_end = self.was_seen_to_end(single.listing);
            if !single.was_sent() && !was_seen_to_end && single.eventful == Tick::ZERO {
                return false;
            }
            single.see_off(tick, was_seen_to_end);
        }
        true
    }

    /// Returns whether that adds one to the actors in view.
    fn add_newborn(&mut self, lineup: &mut Lineup, key: ListingKey) -> bool {
        let Some(listing) = self.snapshot.catalog.listings.get(key) else { return false };
        let is_visible = self.sighting(listing).is_some();
        if self.place_of(lineup, key).is_some() || !(is_visible || self.was_seen_to_end(key)) {
            return false;
        }
        self.add(lineup, key, listing, true);
        is_visible
    }

    /// The place of an actor, which is added to the lineup unless it is there. There is none for a listing that has long
    /// been dropped.
    #[inline]
    fn find_or_add(&mut self, lineup: &mut Lineup, key: ListingKey) -> Option<usize> {
        self.place_of(lineup, key).or_else(|| {
            self.add(lineup, key, self.snapshot.catalog.listings.get(key)?, false);
            Some(lineup.actors.len() - 1)
        })
    }

    fn add(&mut self, lineup: &mut Lineup, key: ListingKey, listing: &Listing, has_birth: bool) {
        let tick = self.snapshot.tick;
        let sighting = self.sighting(listing);
        let mut single = Single::new(key, Presence::Arriving, Baseline::new());
        single.id = listing.dossier.id;
        if sighting.is_none() {
            single.see_off(tick, self.was_seen_to_end(key));
            if listing.dossier.owner == Some(self.player) || listing.is_foreseen {
                single.urgent = tick;
            }
        }
        single.baseline.has_birth = has_birth;
        self.note_place(key, listing, lineup.actors.len());
        let single = lineup.add(single);
        self.findings.undecided.extend(sighting.map(|(slot, wish)| (single, slot, wish)));
    }

    /// Marks the actors that the player has touched or pushed.
    fn take_in_deeds(&mut self, lineup: &mut Lineup, happenings: &mut Happenings) {
        let catalog = self.snapshot.catalog;
        for key in happenings.touched.drain(..).filter_map(|id| catalog.key(id)) {
            if let Some(place) = self.place_of(lineup, key) {
                let single = lineup.single_out(place);
                lineup.baselines.singles[single].urgent = self.snapshot.tick;
            }
        }
        for (key, push) in happenings.pushed.drain(..).filter_map(|(id, push)| Some((catalog.key(id)?, push))) {
            let Some((place, (slot, wish))) = self.place_of(lineup, key).zip(self.sighting(&catalog.listings[key]))
            else {
                continue;
            };
            let key = lineup.single_out(place);
            let single = &mut lineup.baselines.singles[key];
            // One that is undecided has been listed already.
            if !single.is_undecided(wish) {
                self.findings.undecided.push((key, slot, wish));
            }
            single.timeline.get_or_insert_default();
            self.findings.pushes.push((key, push));
        }
    }

    /// Ties a new cue to its target.
    fn take_in_cue(&mut self, lineup: &mut Lineup, pending: PendingCue) {
        let cue = self.snapshot.cues.get(&pending);
        let Some(place) = self.find_or_add(lineup, cue.target) else { return };
        let is_predicted = self.may_run(lineup, cue.root);
        let key = lineup.single_out(place);
        let single = &mut lineup.baselines.singles[key];
        // The client cancels a cue that it predicted if the first piece does not have it.
        if is_predicted {
            single.urgent = self.snapshot.tick;
        }
        single.eventful = single.eventful.max(pending.tick);
        single.cues.push(pending);
    }

    /// Whether the client may have been running an actor since the last update.
    fn may_run(&self, lineup: &Lineup, key: ListingKey) -> bool {
        let Some(listing) = self.snapshot.catalog.listings.get(key) else { return false };
        let is_run = |place: usize| {
            let TrackedAs::Singly(single) = lineup.actors[place].tracking else { return false };
            let single = &lineup.baselines.singles[single];
            let is_simulated = matches!(single.presence, Presence::InView(edition) if edition.is_simulated());
            is_simulated || single.urgent > lineup.baselines.in_flight.reckoned
        };
        listing.dossier.owner == Some(self.player)
            || self.place_of(lineup, key).is_some_and(|place| listing.is_foreseen || is_run(place))
    }
}

/// Moves a `stretch` of actors towards the front, over the places of so many that have been `dropped`.
fn close_gap(actors: &mut [LineupActor], stretch: Range<usize>, dropped: usize) {
    if dropped > 0 {
        actors.copy_within(stretch.clone(), stretch.start - dropped);
    }
}

/// How a watched actor can be tracked with no single, if it can.
#[inline]
fn simpler_tracking(
    baselines: &Baselines,
    key: SingleKey,
    (listing, slot, edition): (&Listing, u32, Edition),
    run: Option<&Run>,
    now: Tick,
) -> Option<TrackedAs> {
    debug_assert_eq!(edition.handling, Handling::Watched);
    let Single { baseline, eventful, urgent, in_spans_since, .. } = &baselines.singles[key];
    let in_flight = &baselines.in_flight;
    let unsettled = in_flight.unsettled(now);
    let footing = baseline.as_settled(unsettled)?;
    if *eventful > footing.base || *urgent > in_flight.reckoned {
        return None;
    }
    let is_allied = edition.is_allied;
    if listing.unchanged_since(edition) <= footing.base {
        return baseline.is_at_rest().then_some(TrackedAs::AtRest { is_allied, base: footing.base });
    }
    // The run will take the fate of each piece that is on its way, so the actor must be in all that cover it.
    let is_in_all = *in_spans_since <= unsettled && baseline.last_sent() == in_flight.newest;
    let has_birth = baseline.has_birth;
    let tracking = TrackedAs::InRun { is_allied, has_birth, goes_straight: has_birth && listing.goes_straight, slot };
    (is_in_all && run?.footing == footing).then_some(tracking)
}

/// Keeps only the newest [`CUES_KEPT`].
#[cold]
fn give_up_oldest_cues(lineup: &mut Lineup) {
    let age = |pending: &PendingCue| (pending.tick, pending.rank);
    let singles = &mut lineup.baselines.singles;
    let mut ages: Vec<_> = singles.values().flat_map(|single| single.cues.iter().map(age)).collect();
    if let Some(surplus) = ages.len().checked_sub(CUES_KEPT) {
        let oldest_kept = *ages.select_nth_unstable(surplus).1;
        singles.values_mut().for_each(|single| single.cues.retain(|pending| age(pending) >= oldest_kept));
    }
}
