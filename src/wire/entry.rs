//! The form of an actor's entry in a piece of an update.
//!
//! Most entries are only an actor's changes. Such an entry is for the next actor, and builds on the bases of the entry
//! before it. Any other has a *head*: the gap from the serial before it, and then parts, of which the last gives the
//! bases, or the whole actor, or word that it has gone.
//!
//! The next actor is the next that the client holds, so the gaps that the dead have left cost nothing. For actors that
//! the client may not have heard of yet, a head can change that to the next serial.
//!
//! Crowds often go together. So after an entry with a [`Parting`] head, one bit says whether the next serial has the same.

use super::Bases;
use super::changes::Bearing;
use crate::base::tick::Tick;

/// The parts of a head, most usual first.
pub(super) const BASES: u32 = 0;
pub(super) const CUE: u32 = 1;
pub(super) const GONE: u32 = 2;
pub(super) const WHOLE: u32 = 3;
pub(super) const ENDED: u32 = 4;
pub(super) const OTHER_ORDER: u32 = 5;

/// What a whole actor is told against.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Likeness {
    NewActor,
    /// The last whole actor in the piece, which must be small.
    LastWhole,
}

/// What one client calls an actor while it is in view. They count up from 1, and none is used again.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Serial(pub(super) u64);

impl Serial {
    /// No actor has it, and every other is below it.
    pub(crate) const END: Self = Self(u64::MAX);

    pub(crate) fn next(self) -> Self {
        Self(self.0.saturating_add(1))
    }
}

/// A head that says only that its actor has gone.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Parting {
    /// It ended on this tick, with no cue. The changes to these bases follow.
    Ended(Tick, Bases),
    StillGone,
}

/// Which actor an entry with no head is for.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum EntryOrder {
    /// The next that the client holds.
    #[default]
    Held,
    /// The one with the next serial.
    Counted,
}

impl EntryOrder {
    pub(super) fn other(self) -> Self {
        if self == Self::Held { Self::Counted } else { Self::Held }
    }
}

/// The bases that the entries of a piece have lately built on, newest first. A head can name them by their place.
#[derive(Default)]
pub(super) struct RecentBases([Option<Bases>; Self::KEPT]);

impl RecentBases {
    const KEPT: usize = 6;
    /// The places in the order of their choices. Most heads go back to the bases that the last one left.
    const PLACES: [usize; Self::KEPT] = [1, 2, 0, 3, 4, 5];
    /// The choice for bases that are spelled out.
    pub(super) const NEW: u32 = Self::KEPT as u32;

    #[inline]
    pub(super) fn current(&self) -> Option<Bases> {
        self.0[0]
    }

    #[inline]
    pub(super) fn bearing(&self) -> Bearing {
        self.current().map_or(Bearing::Free, Bases::bearing)
    }

    #[inline]
    pub(super) fn choice_for(&self, bases: Bases) -> u32 {
        Self::PLACES.iter().position(|place| self.0[*place] == Some(bases)).map_or(Self::NEW, |choice| choice as u32)
    }

    pub(super) fn get(&self, choice: u32) -> Option<Bases> {
        self.0[*Self::PLACES.get(choice as usize)?]
    }

    /// Makes `bases`, which were named by `choice`, the current ones.
    #[inline]
    pub(super) fn choose(&mut self, choice: u32, bases: Bases) {
        let place = Self::PLACES.get(choice as usize).map_or(Self::KEPT - 1, |place| *place);
        for newer in (0..place).rev() {
            self.0[newer + 1] = self.0[newer];
        }
        self.0[0] = Some(bases);
    }
}
