//! Hashes of the final ticks, by which peers find that they have drifted apart, and where.

use std::collections::VecDeque;

use serde::{Deserialize, Serialize};

use super::DesyncCause;
use crate::codec::mix;
use crate::tick::Tick;

/// How many final ticks are remembered.
pub(super) const SEALS_KEPT: usize = 2048;

/// Hashes of all intents and all states up to one tick. Two peers that differ once differ ever after.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Seal {
    intents: u64,
    states: u64,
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

    pub(super) fn newest(&self) -> Seal {
        self.seals.back().copied().unwrap_or_default()
    }

    pub(super) fn get(&self, tick: Tick) -> Option<Seal> {
        self.seals.get(usize::try_from(tick.get().checked_sub(self.first.get())?).ok()?).copied()
    }

    pub(super) fn push(&mut self, intents: u64, state: u64) {
        let last = self.newest();
        if self.seals.len() == SEALS_KEPT {
            self.seals.pop_front();
            self.first = self.first + 1;
        }
        self.seals.push_back(Seal { intents: mix([last.intents, intents]), states: mix([last.states, state]) });
    }

    /// The first tick that both remember and disagree on.
    pub(super) fn first_difference(&self, other: &Self) -> Option<(Tick, DesyncCause)> {
        self.seals.iter().zip(0..).find_map(|(ours, offset)| {
            let theirs = other.get(self.first + offset).filter(|theirs| theirs != ours)?;
            let cause = if theirs.intents == ours.intents { DesyncCause::State } else { DesyncCause::Intents };
            Some((self.first + offset, cause))
        })
    }
}
