//! The third stage of an update: listing the entries that a client lacks, each packed against what it holds.

use super::codes::{Basis, Code, CodeTable, Recipe, TableCell};
use super::edition::{Edition, Handling};
use super::lineup::{Baselines, Lineup, LineupActor, TrackedAs};
use super::listing::Listing;
use super::runs::Run;
use super::single::{Presence, Single, SingleKey};
use super::snapshot::EncodedWorld;
use crate::base::tick::Tick;
use crate::wire::{Bases, EntryWriter, Excerpt, Packed};

/// A batch ends once it has this many bits, since no piece can hold a part of one. No longer code joins a batch.
const BATCH_SIZE: usize = 1024;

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

/// That of an actor in a run.
pub(super) fn run_recipe(bases: Bases, is_allied: bool) -> Recipe {
    Recipe { edition: Edition { handling: Handling::Watched, is_allied }, is_last: false, basis: Basis::Bases(bases) }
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
        self.batches.clear();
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
                        count => place += count,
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
        let start = self.batches.size();
        let mut count = 0;
        for actor in &actors[first..] {
            let TrackedAs::InRun { is_allied, goes_straight, slot, .. } = actor.tracking else { break };
            if goes_straight != straight || actor.serial >= recipes.run.end || self.batches.size() >= start + BATCH_SIZE
            {
                break;
            }
            let table = &mut tables[usize::from(is_allied)];
            if let Some(TableCell::Short(bits, length)) = table.map(|table| table.get(slot as usize)) {
                self.batches.put(bits, length);
            } else if !self.add_to_batch(slot as usize, run_recipe(bases, is_allied), table) {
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

    /// Adds a code that was not found in `table`, and puts it there for other clients. Returns whether it can be in a batch.
    #[inline(never)]
    fn add_to_batch(&mut self, slot: usize, recipe: Recipe, table: &mut Option<&'a CodeTable>) -> bool {
        let EncodedWorld { catalog, tables, tick, .. } = self.snapshot;
        let listing = catalog.at(slot);
        *table = table.or_else(|| tables.of(recipe));
        let code = match table.map(|table| (table, table.get(slot))) {
            Some((_, TableCell::Short(bits, length))) => {
                self.batches.put(bits, length);
                return true;
            }
            Some((table, TableCell::Empty)) => {
                let packed = listing.pack(&catalog.blank, recipe, *tick);
                if let (true, Some(packed)) = (table.set(slot, packed.as_ref()), &packed) {
                    self.batches.append(packed);
                    return true;
                }
                let packed = std::cell::Cell::new(packed);
                listing.dossier.codes.get(recipe, || packed.take())
            }
            Some((_, TableCell::Long)) | None => listing.code(&catalog.blank, recipe, *tick),
        };
        let packed = code.packed.as_ref().filter(|packed| packed.size() <= BATCH_SIZE);
        packed.inspect(|packed| self.batches.append(packed)).is_some()
    }

    #[inline]
    fn list_single(&mut self, baselines: &mut Baselines, key: SingleKey, place: usize) {
        let EncodedWorld { catalog, tick, oldest_base, .. } = *self.snapshot;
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
            size +=
                single.untold_cues().map(|pending| EntryWriter::CUE_HEAD + pending.cue.packed.size()).sum::<usize>();
        }
        let piece_slot = if is_first { PieceSlot::First } else { PieceSlot::Any };
        let freight = Freight::Single(SingleEntry { single: key, is_eventful, code });
        self.wanted.push(Wanted { place: place as u32, piece_slot, size, freight });
    }

    #[inline]
    fn code(&self, listing: &'a Listing, single: &Single, edition: Edition, oldest: Tick) -> &'a Code {
        let EncodedWorld { catalog, tick, .. } = *self.snapshot;
        let basis = single.baseline.basis(oldest, listing.goes_straight);
        let recipe = Recipe { edition, is_last: single.has_left(), basis };
        let code = listing.code(&catalog.blank, recipe, tick);
        if code.packed.is_some() {
            return code;
        }
        listing.code(&catalog.blank, Recipe { basis: single.baseline.whole_basis(), ..recipe }, tick)
    }
}
