//! Hashes of the final ticks, by which peers find that they have drifted apart, and where.

use std::cmp::Ordering;
use std::collections::VecDeque;

use serde::{Deserialize, Serialize};

use super::DesyncCause;
use crate::base::codec::mix;
use crate::base::tick::Tick;

/// How many final ticks are remembered.
pub(super) const SEALS_KEPT: usize = 2048;

/// Hashes of all intents and all states up to one tick. Two peers that differ once differ ever after.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(super) struct Seal {
    intents: u64,
    states: u64,
    /// How many players were in touch around the tick. It is not compared.
    witnesses: u8,
}

/// The first tick on which two histories differ.
#[derive(Clone, Copy, Debug)]
pub(super) struct Desync {
    pub(super) tick: Tick,
    pub(super) cause: DesyncCause,
    /// How the other's side of the split compares with this one's in size. With no split they are equal.
    pub(super) their_side: Ordering,
}

impl Seal {
    pub(super) fn brief(self) -> u64 {
        mix([self.intents, self.states])
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Audit {
    first: Tick,
    seals: VecDeque<Seal>,
}

impl Audit {
    pub(super) fn new(first: Tick, seal: Seal) -> Self {
        Self { first, seals: [seal].into() }
    }

    /// This audit's last seal alone.
    pub(super) fn tail(&self) -> Self {
        Self::new(self.first + self.seals.len().saturating_sub(1) as u64, self.newest())
    }

    /// Whether it is one that a peer whose newest final tick is `tick` could have.
    pub(super) fn ends_at(&self, tick: Tick) -> bool {
        (1..=SEALS_KEPT).contains(&self.seals.len()) && self.tail().first == tick
    }

    pub(super) fn newest(&self) -> Seal {
        self.seals.back().copied().unwrap_or_default()
    }

    pub(super) fn get(&self, tick: Tick) -> Option<Seal> {
        self.seals.get(usize::try_from(tick.get().checked_sub(self.first.get())?).ok()?).copied()
    }

    pub(super) fn push(&mut self, intents: u64, state: u64, witnesses: u8) {
        let last = self.newest();
        if self.seals.len() == SEALS_KEPT {
            self.seals.pop_front();
            self.first = self.first + 1;
        }
        self.seals.push_back(Seal {
            intents: mix([last.intents, intents]),
            states: mix([last.states, state]),
            witnesses,
        });
    }

    /// The first tick that both remember and disagree on.
    pub(super) fn first_difference(&self, other: &Self) -> Option<Desync> {
        self.seals.iter().zip(0..).find_map(|(ours, offset)| {
            let tick = self.first + offset;
            let theirs = other.get(tick).filter(|theirs| theirs.brief() != ours.brief())?;
            Some(if theirs.intents == ours.intents {
                Desync { tick, cause: DesyncCause::State, their_side: Ordering::Equal }
            } else {
                Desync { tick, cause: DesyncCause::Intents, their_side: theirs.witnesses.cmp(&ours.witnesses) }
            })
        })
    }
}
