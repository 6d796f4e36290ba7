//! Turning the caller's time into the server's.

use std::time::Duration;

use crate::tick::{Moment, Tick, TickRate};

/// The most ticks that one update makes up for. A server that is further behind lets the rest go.
pub(crate) fn catch_up_ticks(rate: TickRate) -> u64 {
    rate.ticks(Duration::from_millis(250)).max(1)
}

/// It never runs backwards, whatever the caller's time does.
pub(super) struct ServerClock {
    rate: TickRate,
    now: Duration,
    /// A time on the caller's clock, and the server's moment then. Counting from it keeps rounding from adding up.
    epoch: Option<(Duration, Moment)>,
}

impl ServerClock {
    pub(super) fn new(rate: TickRate) -> Self {
        Self { rate, now: Duration::ZERO, epoch: None }
    }

    /// The caller's time at the last update.
    pub(super) fn now(&self) -> Duration {
        self.now
    }

    /// Returns the moment that a world which is at `tick` should be brought to.
    pub(super) fn advance(&mut self, now: Duration, tick: Tick) -> Moment {
        self.now = self.now.max(now);
        let (since, start) = *self.epoch.get_or_insert((self.now, tick.into()));
        let moment = start.plus(self.rate.parts(self.now - since));
        let furthest = tick + catch_up_ticks(self.rate);
        if moment.tick() <= furthest {
            return moment;
        }
        tracing::warn!(ticks = moment.tick().since(furthest), "the server is behind, and lets time go");
        self.epoch = Some((self.now, furthest.into()));
        furthest.into()
    }

    /// How long after the last update `tick` is due.
    pub(super) fn until(&self, tick: Tick) -> Duration {
        let Some((since, start)) = self.epoch else { return Duration::ZERO };
        (since + self.rate.duration(tick.since(start.tick()))).saturating_sub(self.now)
    }
}
