//! Effects as data: their definitions, their specs, and their state on an actor.
//!
//! A spec holds all that an application needs, so an effect outlives whoever applied it.

mod applied;
mod definition;
mod response;
mod spec;
mod stacking;

use serde::{Deserialize, Serialize};

pub(crate) use applied::{Applied, Tenure};
pub(crate) use definition::{Adjusted, Adjustment, Diminishing, Lifetime, Modifier};
pub use definition::{EffectDef, OnResume};
pub use response::{Response, When};
pub(crate) use spec::{BaseChange, SpecDetails};
pub use spec::{EffectSpec, Impact, Outcome, Status};
pub use stacking::{Expiry, Refresh, Stacking};

use crate::base::tick::Moment;

/// A timer that repeats. Times are stored as when they end, never counted down.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Timer {
    pub(crate) due: Moment,
    /// In the parts of a [`Moment`].
    pub(crate) length: u64,
}

impl Timer {
    pub(crate) fn starting(now: Moment, length: u64) -> Self {
        Self { due: now.plus(length), length }
    }

    /// Runs again from when it was due, so the remainder of a tick is carried.
    pub(crate) fn repeat(&mut self) {
        self.due = self.due.plus(self.length.max(1));
    }

    /// Changes its length, and keeps the share of that which is left at `now`.
    pub(crate) fn stretch(&mut self, now: Moment, length: u64) {
        if length != self.length {
            self.due = now.plus(scale(self.due.parts_since(now), [self.length, length]));
            self.length = length;
        }
    }
}

/// `parts`, changed in the ratio of `new` to `old`.
pub(crate) fn scale(parts: u64, [old, new]: [u64; 2]) -> u64 {
    u64::try_from(u128::from(parts) * u128::from(new) / u128::from(old.max(1))).unwrap_or(u64::MAX)
}
