//! The third stage of an update: listing the entries that a client lacks, each packed against what it holds.

use super::codes::{Code, CodeTable, Recipe, TableCell};
use super::edition::Edition;
use super::lineup::{Baselines, Lineup, LineupActor, TrackedAs};
use super::listing::Listing;
use super::runs::Run;
use super::single::{Presence, Single, SingleKey};
use super::snapshot::EncodedWorld;
use crate::base::tick::Tick;
use crate::wire::{Bases, EntryWriter, Excerpt, Packed};

/// No piece can hold a part of a batch, so a batch has at most this many actors.
const BATCH_ACTORS: usize = 64;
/// A long code joins a batch only if neither has more bits than this.
const BATCH_BITS: usize = 1024;

/// How an update is to travel.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Delivery {
    /// In datagrams, within the budget.
    Quick,
    /// In one piece, whatever the budget.
    Whole,
    /// The same, and reliably even if it is small.
    Sure,
}

/// Where in an update an entry goes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum PieceSlot {
    /// With all that the client predicts.
    First,
    Any,
    LeftOut,
}

/// The entry of an actor that is tracked singly.
#[derive(Clone, Copy)]
pub(super) struct SingleEntry<'a> {
    pub(super) single: SingleKey,
    /// It has a cue or the actor's leaving, which the client has not been told of.
    pub(super) is_eventful: bool,
    pub(super) code: Option<&'a Code>,
}

/// The entries of neighbours in a run, which build on the same bases and go together.
#[derive(Clone, Copy)]
pub(super) struct Batch {
    pub(super) last_place: u32,
    pub(super) bases: Bases,
    /// In the plan's `batches`.
    pub(super) changes: Excerpt,
}

#[derive(Clone, Copy)]
pub(super) enum Freight<'a> {
    Single(SingleEntry<'a>),
    Batch(Batch),
}

/// One entry or more that the client needs.
pub(super) struct Wanted<'a> {
    /// The place of its first actor in the lineup.
    pub(super) place: u32,
    pub(super) piece_slot: PieceSlot,
    /// The most bits that it takes beside its head.
    pub(super) size: usize,
    pub(super) freight: Freight<'a>,
}

/// One client's update, while it is being made. Its storage is reused for the next client.
pub(super) struct Plan<'a> {
    pub(super) snapshot: &'a EncodedWorld<'a>,
    pub(super) delivery: Delivery,
    /// In order of serial.
    pub(super) wanted: Vec<Wanted<'a>>,
    pub(super) batches: Packed,
    /// The oldest state that the client's entries can still build on.
    pub(super) needed_from: Tick,
}

/// The ways in which the actors of one run are packed.
struct RunRecipes<'a> {
    run: Run,
    /// By whether the actor goes straight.
    bases: [Bases; 2],
    /// By that, and by whether it is an ally. Each is found when it is first needed.
    tables: [[Option<&'a CodeTable>; 2]; 2],
}

impl RunRecipes<'_> {
    fn new(run: Run, oldest: Tick) -> Self {
        let bases = [false, true].map(|goes_straight| run.footing.bases(oldest, goes_straight));
        Self { run, bases, tables: Default::default() }
    }
}

impl<'a> Plan<'a> {
    pub(super) fn new(snapshot: &'a EncodedWorld<'a>) -> Self {
        let (wanted, batches) = Default::default();
        Self { snapshot, delivery: Delivery::Quick, wanted, batches, needed_from: Tick::ZERO }
    }

    /// Lists the entries that the client lacks. Each actor in view must have its edition by now.
    pub(super) fn list(&mut self, lineup: &mut Lineup) {
        if self.delivery != Delivery::Quick {
            lineup.break_up_runs();
        }
        self.wanted.clear();
        // Each single may part two batches.
        self.wanted.reserve(2 * lineup.baselines.singles.len());
        self.batches.clear();
        lineup.in_runs = 0;
        let oldest = lineup.baselines.oldest;
        self.needed_from = lineup.baselines.in_flight.unsettled(self.snapshot.tick);
        let mut recipes: Option<RunRecipes<'a>> = None;
        let mut place = 0;
        while let Some(actor) = lineup.actors.get(place) {
            match actor.tracking {
                TrackedAs::AtRest { .. } => place += 1,
                TrackedAs::Singly(key) => {
                    self.list_single(&mut lineup.baselines, key, place);
                    place += 1;
                }
                TrackedAs::InRun { goes_straight, .. } => {
                    recipes.take_if(|recipes| recipes.run.end <= actor.serial);
                    let recipes = recipes.get_or_insert_with(|| {
                        let run = lineup.baselines.runs.of(actor.serial);
                        self.needed_from = self.needed_from.min(run.footing.prior(oldest).unwrap_or(run.footing.base));
                        RunRecipes::new(run, oldest)
                    });
                    match self.list_batch(&lineup.actors, place, recipes, goes_straight) {
                        0 => _ = lineup.single_out(place),
                        count => {
                            place += count;
                            lineup.in_runs += count;
                        }
                    }
                }
            }
        }
    }

    /// Lists a batch that begins at `first`, and returns how many actors it has. It has none if that one cannot be in one.
    #[inline]
    fn list_batch(
        &mut self,
        actors: &[LineupActor],
        first: usize,
        recipes: &mut RunRecipes<'a>,
        straight: bool,
    ) -> usize {
        let bases = recipes.bases[usize::from(straight)];
        let tables = &mut recipes.tables[usize::from(straight)];
        let is_alike = |actor: &LineupActor| match actor.tracking {
            TrackedAs::InRun { is_allied, goes_straight, slot, .. } if goes_straight == straight => {
                (actor.serial < recipes.run.end).then_some((slot as usize, is_allied))
            }
            _ => None,
        };
        let actors = &actors[first..actors.len().min(first + BATCH_ACTORS)];
        let start = self.batches.size();
        let mut count = 0;
        loop {
            let [strangers, allies] = *tables;
            count += self.batches.put_each(actors[count..].iter().map_while(|actor| {
                let (slot, is_allied) = is_alike(actor)?;
                let TableCell::Short(bits, length) = if is_allied { allies } else { strangers }?.get(slot) else {
                    return None;
                };
                Some((bits, length))
            }));
            let Some((slot, is_allied)) = actors.get(count).and_then(is_alike) else { break };
            let table = &mut tables[usize::from(is_allied)];
            if !self.add_to_batch(start, slot, Recipe::in_run(bases, is_allied), table) {
                break;
            }
            count += 1;
        }
        if count > 0 {
            let changes = self.batches.cut(start);
            let freight = Freight::Batch(Batch { last_place: (first + count - 1) as u32, bases, changes });
            self.wanted.push(Wanted { place: first as u32, piece_slot: PieceSlot::Any, size: changes.size(), freight });
        }
        count
    }

    /// Adds a code that was not found in `table` to the batch that began at `start`, and puts it there for other clients.
    /// Returns whether the batch could take it.
    ///
    /// That goes by the codes alone. If it went by what the table had, one client's bytes would depend on the others.
    #[inline(never)]
    fn add_to_batch(&mut self, start: usize, slot: usize, recipe: Recipe, table: &mut Option<&'a CodeTable>) -> bool {
        let EncodedWorld { catalog, store, tick, .. } = self.snapshot;
        let listing = catalog.at(slot);
        *table = table.or_else(|| store.table(recipe));
        if let Some(table) = table {
            if let TableCell::Empty = table.get(slot) {
                listing.fill(store, table, slot, &catalog.blank, *tick);
            }
            if let TableCell::Short(bits, length) = table.get(slot) {
                self.batches.put(bits, length);
                return true;
            }
        }
        let code = self.snapshot.code(listing, recipe);
        let size = self.batches.size() - start;
        let fits = |packed: &&Packed| CodeTable::as_short(packed).is_some() || size.max(packed.size()) <= BATCH_BITS;
        code.packed.as_ref().filter(fits).inspect(|packed| self.batches.append(packed)).is_some()
    }

    #[inline]
    fn list_single(&mut self, baselines: &mut Baselines, key: SingleKey, place: usize) {
        let EncodedWorld { catalog, cues, tick, oldest_base, .. } = *self.snapshot;
        let oldest = baselines.oldest;
        let single = &mut baselines.singles[key];
        let listing = catalog.listings.get(single.listing);
        let edition = if let Presence::InView(edition) = single.presence { Some(edition) } else { None };
        if let Some(since) = listing.zip(edition).map(|(listing, edition)| listing.unchanged_since(edition)) {
            single.baseline.note_unchanged(since, tick);
            if single.baseline.is_sure_of(since.max(single.eventful)) {
                self.needed_from = self.needed_from.min(single.baseline.needs(oldest, false));
                return;
            }
        }
        let is_first = edition.is_some_and(Edition::is_simulated) || single.urgent > baselines.in_flight.reckoned;
        if is_first || self.delivery != Delivery::Quick || single.baseline.told() < oldest_base {
            single.baseline.give_up_hope(tick);
        }
        self.needed_from = self.needed_from.min(single.baseline.needs(oldest, true));

        let is_eventful = single.eventful > single.baseline.told();
        let has_last_state = is_eventful && single.presence == Presence::Ended;
        let sent_as = edition.or(has_last_state.then_some(Edition::WATCHED));
        let code = listing.zip(sent_as).map(|(listing, edition)| self.code(listing, single, edition, oldest));
        let mut size = match code.and_then(|code| code.packed.as_ref()) {
            Some(packed) => packed.size(),
            // It cannot be encoded, which has been reported.
            None if edition.is_some() => return,
            None => 0,
        };
        if is_eventful {
            size += single
                .untold_cues()
                .map(|pending| EntryWriter::CUE_HEAD + cues.get(pending).packed.size())
                .sum::<usize>();
        }
        let piece_slot = if is_first { PieceSlot::First } else { PieceSlot::Any };
        let freight = Freight::Single(SingleEntry { single: key, is_eventful, code });
        self.wanted.push(Wanted { place: place as u32, piece_slot, size, freight });
    }

    #[inline]
    fn code(&self, listing: &'a Listing, single: &Single, edition: Edition, oldest: Tick) -> &'a Code {
        let basis = single.baseline.basis(oldest, listing.goes_straight);
        let recipe = Recipe { edition, is_last: single.has_left(), basis };
        let code = self.snapshot.code(listing, recipe);
        if code.packed.is_some() {
            return code;
        }
        self.snapshot.code(listing, Recipe { basis: single.baseline.whole_basis(), ..recipe })
    }
}
