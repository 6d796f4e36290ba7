//! Where the states of one snapshot are kept, once they are packed, for the other clients that need them.
//!
//! Any thread may add to these. A code depends only on its actor and its recipe, so it does not matter which does.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicU32, AtomicU64, Ordering};

use slotmap::new_key_type;

use super::edition::Edition;
use crate::wire::{Bases, Packed};

/// How many recipes get a table in one snapshot. Each round trip that clients have needs a few.
const TABLES: usize = 64;

new_key_type! {
    pub(super) struct ListingKey;
}

/// What a state is told against.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Basis {
    Bases(Bases),
    /// The client may know nothing of the actor.
    Whole {
        /// It is told how the actor began.
        has_birth: bool,
        /// The watched actor that it is told against, which the same piece has just had whole. With none, that is a new actor.
        sibling: Option<Sibling>,
    },
}

/// An actor in the edition for strangers, or for allies.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Sibling {
    pub(super) listing: ListingKey,
    pub(super) is_allied: bool,
}

/// All that an actor's packed state depends on.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Recipe {
    pub(super) edition: Edition,
    /// It is the state in which the actor ended.
    pub(super) is_last: bool,
    pub(super) basis: Basis,
}

impl Recipe {
    /// That of an actor in a run.
    pub(super) fn in_run(bases: Bases, is_allied: bool) -> Self {
        Self { edition: Edition::watched(is_allied), is_last: false, basis: Basis::Bases(bases) }
    }
}

/// One actor's state, packed.
pub(super) struct Code {
    pub(super) recipe: Recipe,
    /// There is none if the actor cannot be encoded, or the base is no longer kept.
    pub(super) packed: Option<Packed>,
    /// How many clients it has been sent to, while bytes are being counted.
    uses: AtomicU32,
    next: AtomicU32,
}

impl Code {
    pub(super) fn count_use(&self) {
        self.uses.fetch_add(1, Ordering::Relaxed);
    }

    pub(super) fn uses(&self) -> u32 {
        self.uses.load(Ordering::Relaxed)
    }
}

/// The place in a [`CodeStore`] that no code has.
const NOWHERE: u32 = u32::MAX;

/// Where the first code of one actor is in the [`CodeStore`] of this snapshot. Each code leads to the next.
pub(super) struct Codes(AtomicU32);

impl Default for Codes {
    fn default() -> Self {
        Self(AtomicU32::new(NOWHERE))
    }
}

/// What a table has for one actor.
pub(super) enum TableCell {
    Empty,
    /// Its bits, and their count.
    Short(u64, u32),
    /// It does not fit a cell, and is among the actor's [`Codes`].
    Long,
}

/// The short codes of one recipe, by slot of the world. Most of an update is read from a few of these.
pub(super) struct CodeTable {
    pub(super) recipe: Recipe,
    /// Each has a count of bits in its low bits, and those bits above it. No code is empty, so zero is free.
    cells: Box<[AtomicU64]>,
}

impl CodeTable {
    const COUNT_BITS: u32 = 6;
    const LONG: u64 = (1 << Self::COUNT_BITS) - 1;

    #[inline]
    pub(super) fn get(&self, slot: usize) -> TableCell {
        let cell = self.cells[slot].load(Ordering::Relaxed);
        match cell & Self::LONG {
            0 => TableCell::Empty,
            Self::LONG => TableCell::Long,
            count => TableCell::Short(cell >> Self::COUNT_BITS, count as u32),
        }
    }

    /// The bits of a code and their count, if a cell can hold them.
    #[inline]
    pub(super) fn as_short(packed: &Packed) -> Option<(u64, u32)> {
        packed.as_word().filter(|(_, count)| count + Self::COUNT_BITS <= u64::BITS)
    }

    /// Keeps the code of the actor at `slot`: here if it is short, and otherwise among its `codes`.
    #[inline]
    pub(super) fn fill(&self, slot: usize, packed: Option<Packed>, store: &CodeStore, codes: &Codes) {
        let short = packed.as_ref().and_then(Self::as_short);
        if short.is_none() {
            store.add(codes, self.recipe, packed);
        }
        let cell = short.map_or(Self::LONG, |(bits, count)| bits << Self::COUNT_BITS | u64::from(count));
        self.cells[slot].store(cell, Ordering::Relaxed);
    }
}

/// The codes and tables of one snapshot. Freeing them together spares the allocator a visit to each.
pub(super) struct CodeStore {
    slots: usize,
    tables: [OnceLock<CodeTable>; TABLES],
    codes: boxcar::Vec<Code>,
}

impl CodeStore {
    pub(super) fn new(slots: usize) -> Self {
        Self { slots, tables: [const { OnceLock::new() }; TABLES], codes: boxcar::Vec::new() }
    }

    /// There is none once all are taken. The codes are then only slower to find.
    pub(super) fn table(&self, recipe: Recipe) -> Option<&CodeTable> {
        let make = || CodeTable { recipe, cells: (0..self.slots).map(|_| AtomicU64::new(0)).collect() };
        self.tables.iter().map(|table| table.get_or_init(make)).find(|table| table.recipe == recipe)
    }

    /// The codes of one actor. The oldest comes first, since it is likely to be the one that most clients want.
    #[inline]
    pub(super) fn iter(&self, codes: &Codes) -> impl Iterator<Item = &Code> {
        let at = |place: &AtomicU32| match place.load(Ordering::Acquire) {
            NOWHERE => None,
            place => self.codes.get(place as usize),
        };
        std::iter::successors(at(&codes.0), move |code| at(&code.next))
    }

    /// Two threads may each add a code of one recipe. They are the same bits, so either will do.
    #[inline(never)]
    pub(super) fn add(&self, codes: &Codes, recipe: Recipe, packed: Option<Packed>) -> &Code {
        let place = self.codes.push(Code { recipe, packed, uses: AtomicU32::new(0), next: AtomicU32::new(NOWHERE) });
        let mut link = &codes.0;
        while let Err(taken) = link.compare_exchange(NOWHERE, place as u32, Ordering::AcqRel, Ordering::Acquire) {
            link = &self.codes[taken as usize].next;
        }
        &self.codes[place]
    }
}
