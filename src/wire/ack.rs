//! Which pieces a client has applied.

use serde::{Deserialize, Serialize};

/// The default is that of a client which has applied nothing.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Ack {
    /// The highest number among them.
    pub(crate) newest: u64,
    /// A bit for each of the 64 pieces before that one which has not been applied, nearest first.
    missing: u64,
    /// How many pieces have come, with those that were too late to apply. It tells loss from reordering.
    pub(crate) arrived: u64,
}

impl Ack {
    fn bit_of(self, piece: u64) -> Option<u64> {
        let behind = u32::try_from(self.newest.checked_sub(piece)?.checked_sub(1)?).ok()?;
        1u64.checked_shl(behind)
    }

    pub(crate) fn has(self, piece: u64) -> bool {
        piece == self.newest || self.bit_of(piece).is_some_and(|bit| self.missing & bit == 0)
    }

    /// Whether `piece` is known not to have been applied.
    pub(crate) fn lacks(self, piece: u64) -> bool {
        piece > self.newest || self.bit_of(piece).is_some_and(|bit| self.missing & bit != 0)
    }

    pub(crate) fn add(&mut self, piece: u64) {
        if let Some(bit) = self.bit_of(piece) {
            self.missing &= !bit;
        } else if piece > self.newest {
            let shift = (piece - self.newest).min(65) as u32;
            let skipped = (1u128 << (shift - 1)) - 1;
            self.missing = (u128::from(self.missing) << shift | skipped) as u64;
            self.newest = piece;
        }
    }
}
