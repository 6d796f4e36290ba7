//! Effects as data: their definitions, their specs, and their state on an actor.
//!
//! A spec holds all that an application needs, so an effect outlives whoever applied it.

mod definition;
mod spec;
mod stacking;

use serde::{Deserialize, Serialize};

pub use definition::{EffectDef, OnResume};
pub(crate) use definition::{Lifetime, Modifier};
pub(crate) use spec::BaseChange;
pub use spec::{EffectSpec, Impact, Outcome, Status};
pub use stacking::{Expiry, Refresh, Stacking};

use crate::prediction::PredictionKey;
use crate::tick::Moment;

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
}

/// An effect that is on an actor.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Applied {
    pub(crate) serial: u64,
    /// The key that it rode on.
    pub(crate) key: Option<PredictionKey>,
    pub(crate) spec: EffectSpec,
    pub(crate) stacks: u16,
    pub(crate) expiry: Option<Timer>,
    pub(crate) period: Option<Timer>,
    /// How many times one of its timers has fired. It names the cause of what that firing does.
    pub(crate) beats: u64,
    pub(crate) inhibited: bool,
    /// For the rolls of its executions.
    pub(crate) seed: u64,
}

impl Applied {
    #[inline]
    pub(crate) fn next_due(&self) -> Option<Moment> {
        match (self.expiry, self.period) {
            (Some(expiry), Some(period)) => Some(expiry.due.min(period.due)),
            (expiry, period) => expiry.or(period).map(|timer| timer.due),
        }
    }
}
