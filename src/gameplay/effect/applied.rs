//! An effect that is on an actor, and the count of its stacks.

use serde::{Deserialize, Serialize};

use super::{EffectSpec, Timer};
use crate::base::tick::Moment;
use crate::prediction::PredictionKey;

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
    /// There is none while no activation holds it, or in a file of format 1.
    #[serde(default)]
    pub(crate) holds: Option<Holds>,
}

/// What keeps the stacks of an effect that activations hold. It never has more stacks than these two add up to, and
/// they may add up to more than its limit.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Holds {
    holders: u32,
    /// The stacks that were applied, and that no holder takes back.
    applied: u16,
}

/// For how long an application's stacks stay.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Tenure {
    Applied,
    /// Until an activation lets go.
    Held,
}

impl Applied {
    #[inline]
    pub(crate) fn next_due(&self) -> Option<Moment> {
        match (self.expiry, self.period) {
            (Some(expiry), Some(period)) => Some(expiry.due.min(period.due)),
            (expiry, period) => expiry.or(period).map(|timer| timer.due),
        }
    }

    pub(crate) fn add_stacks(&mut self, count: u16, tenure: Tenure, limit: u16) {
        match (tenure, &mut self.holds) {
            (Tenure::Applied, None) => {}
            (Tenure::Applied, Some(holds)) => holds.applied = holds.applied.saturating_add(count).min(limit),
            (Tenure::Held, None) => self.holds = Some(Holds { holders: 1, applied: self.stacks }),
            (Tenure::Held, Some(holds)) => holds.holders = holds.holders.saturating_add(1),
        }
        self.stacks = self.stacks.saturating_add(count).min(limit);
    }

    /// Those that were applied go first.
    pub(crate) fn remove_stacks(&mut self, count: u16) {
        self.stacks = self.stacks.saturating_sub(count);
        if let Some(holds) = &mut self.holds {
            holds.applied = holds.applied.saturating_sub(count);
        }
    }

    /// One holder lets go.
    pub(crate) fn release(&mut self) {
        let Some(Holds { holders, applied }) = self.holds else { return self.remove_stacks(1) };
        let holders = holders.saturating_sub(1);
        let kept = holders.saturating_add(applied.into());
        self.stacks = self.stacks.min(kept.try_into().unwrap_or(u16::MAX));
        self.holds = (holders > 0).then_some(Holds { holders, applied });
    }
}
