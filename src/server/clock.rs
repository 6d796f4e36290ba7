//! Turning the caller's time into the server's steady time, and that into the match's.

use std::time::Duration;

use crate::protocol::Tempo;
use crate::tick::{Moment, Tick, TickRate};

/// The most ticks that one update makes up for. A server that is further behind lets the rest go.
pub(crate) fn catch_up_ticks(rate: TickRate) -> u64 {
    rate.ticks(Duration::from_millis(250)).max(1)
}

/// It never runs backwards, whatever the caller's time does.
pub(super) struct ServerClock {
    rate: TickRate,
    now: Duration,
    /// A time on the caller's clock, and the steady time then. Counting from it keeps rounding from adding up.
    epoch: Option<(Duration, Moment)>,
    steady: Moment,
    pub(super) tempo: Tempo,
}

impl ServerClock {
    pub(super) fn new(rate: TickRate, first_tick: Tick) -> Self {
        Self { rate, now: Duration::ZERO, epoch: None, steady: first_tick.into(), tempo: Tempo::default() }
    }

    /// The caller's time at the last update.
    pub(super) fn now(&self) -> Duration {
        self.now
    }

    pub(super) fn steady(&self) -> Moment {
        self.steady
    }

    /// The moment that the world should be brought to.
    pub(super) fn moment(&self) -> Moment {
        Moment::from_ticks(self.tempo.time_at(self.steady.ticks()))
    }

    pub(super) fn scale(&self) -> f32 {
        self.tempo.scale_at(self.steady.ticks())
    }

    pub(super) fn advance(&mut self, now: Duration) {
        self.now = self.now.max(now);
        let (since, start) = *self.epoch.get_or_insert((self.now, self.steady));
        let furthest = self.steady.tick() + catch_up_ticks(self.rate);
        self.steady = start.plus(self.rate.parts(self.now - since));
        if self.steady.tick() > furthest {
            tracing::warn!(ticks = self.steady.tick().since(furthest), "the server is behind, and lets time go");
            self.steady = furthest.into();
            self.epoch = Some((self.now, self.steady));
        }
    }

    /// How long after the last update `tick` is due, or a tick of steady time has passed if that is sooner.
    pub(super) fn until(&self, tick: Tick) -> Duration {
        let Some((since, start)) = self.epoch else { return Duration::ZERO };
        let moment = self.moment();
        if moment == self.steady && self.scale() == 1.0 {
            return (since + self.rate.duration(tick.since(start.tick()))).saturating_sub(self.now);
        }
        let ticks = (Moment::from(tick).ticks() - moment.ticks()) / f64::from(self.scale());
        self.rate.span(ticks.min(1.0))
    }
}
