//! Which updates have come. A server is told of the gaps, so that it interpolates a shot's target as the client did.

use std::collections::VecDeque;

use crate::base::tick::{Gap, Lag, Moment, Tick, TickRate};

/// More than a drawing delay and a horizon of updates together.
const UPDATES_KEPT: usize = 4096;

pub(super) struct UpdateLog {
    ticks: VecDeque<Tick>,
    /// The newest update that left no change out.
    pub(super) complete: Tick,
    pub(super) ticks_per_update: u64,
}

impl UpdateLog {
    pub(super) fn new() -> Self {
        Self { ticks: VecDeque::new(), complete: Tick::ZERO, ticks_per_update: 1 }
    }

    /// Until when an actor stood still, if the update of `tick` is the first to carry it for a while.
    ///
    /// It did for as long as complete updates left it out, and is never drawn moving for long on the strength of one sample.
    pub(super) fn still_until(&self, tick: Tick, rate: TickRate) -> Tick {
        let longest_gap = u64::from(rate.get() / 2).max(2 * self.ticks_per_update);
        self.complete.max(tick - longest_gap)
    }

    /// Notes a piece of the update of `tick`.
    pub(super) fn add(&mut self, tick: Tick, is_complete: bool) {
        if self.ticks.back() < Some(&tick) {
            self.ticks.push_back(tick);
        }
        if self.ticks.len() > UPDATES_KEPT {
            self.ticks.pop_front();
        }
        if is_complete {
            self.complete = tick;
        }
    }

    /// How far `claim` is behind `tick`, and the gap that it is in.
    pub(super) fn lag(&self, claim: Moment, tick: Tick) -> Lag {
        let after = self.ticks.partition_point(|update| *update <= claim.tick());
        let around = after.checked_sub(1).and_then(|before| self.ticks.get(before)).zip(self.ticks.get(after));
        let gap = around.map_or_else(Gap::default, |(from, to)| {
            let [from, here, to] = [*from, claim.tick(), *to].map(|tick| tick.get() / self.ticks_per_update);
            Gap::new(here - from, to.saturating_sub(here + 1))
        });
        Lag::between(claim, tick).across(gap)
    }

    /// Drops those that are needed only for a moment before `oldest`. Returns the last that is at or before it.
    pub(super) fn forget(&mut self, oldest: Tick) -> Tick {
        while self.ticks.get(1).is_some_and(|second| *second <= oldest) {
            self.ticks.pop_front();
        }
        self.ticks.front().copied().filter(|first| *first <= oldest).unwrap_or(Tick::ZERO)
    }
}
