//! Turning the caller's time into the server's steady time, and that into the match's.

use std::time::Duration;

use super::load::Load;
use crate::base::net::Monotonic;
use crate::base::tick::{Moment, Tick, TickRate};
use crate::wire::Tempo;

const CATCH_UP: Duration = Duration::from_millis(250);

/// The most ticks that one update makes up for. A server that is further behind lets the rest go.
pub(crate) fn catch_up_ticks(rate: TickRate) -> u64 {
    rate.ticks(CATCH_UP).max(1)
}

/// It never runs backwards, whatever the caller's time does.
pub(super) struct ServerClock {
    rate: TickRate,
    given_time: Monotonic,
    now: Duration,
    /// A time on the caller's clock, and the steady time then. Counting from it keeps rounding from adding up.
    epoch: Option<(Duration, Moment)>,
    steady: Moment,
    /// The longest of the last frames. It fades by an eighth of the time that passes.
    long_frame: Duration,
    pub(super) tempo: Tempo,
    load: Load,
}

impl ServerClock {
    pub(super) fn new(rate: TickRate, first_tick: Tick) -> Self {
        Self {
            rate,
            given_time: Monotonic::default(),
            now: Duration::ZERO,
            epoch: None,
            steady: first_tick.into(),
            long_frame: Duration::ZERO,
            tempo: Tempo::default(),
            load: Load::new(rate.get()),
        }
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

    pub(super) fn speed(&self) -> f32 {
        self.load.speed()
    }

    pub(super) fn scale(&self) -> f32 {
        self.tempo.scale_at(self.steady.ticks())
    }

    /// An update leaves at the end of its frame, and its acknowledgement is read at the start of one.
    pub(super) fn frame_wait(&self) -> Duration {
        2 * self.long_frame.saturating_sub(self.rate.duration(1))
    }

    /// Moves on to the caller's time, for a world that is at `tick`.
    pub(super) fn advance(&mut self, given: Duration, tick: Tick) {
        let now = self.given_time.observe(given);
        let length = now - std::mem::replace(&mut self.now, now);
        let (since, start) = *self.epoch.get_or_insert((now, self.steady));
        self.long_frame = self.long_frame.saturating_sub(length / 8).max(length.min(CATCH_UP));
        let speed = self.load.speed();
        self.load.observe(self.rate.fractional(length), self.scale().into());

        let furthest = self.furthest(tick);
        let passed = if speed < 1.0 { (now - since).mul_f64(speed.into()) } else { now - since };
        self.steady = start.plus(self.rate.parts(passed));
        if self.steady.tick() > furthest.tick() {
            if !self.load.is_strained() {
                tracing::warn!(
                    ticks = self.steady.tick().since(furthest.tick()),
                    "the server lets time go after a hitch"
                );
            }
            self.steady = furthest;
            self.epoch = Some((now, self.steady));
        } else if self.load.speed() != speed {
            self.epoch = Some((now, self.steady));
        }
    }

    /// How many ticks this frame runs from `tick` on. A pause has no later frame to leave any to.
    pub(super) fn take_ticks(&mut self, tick: Tick) -> u64 {
        let due = self.moment().tick().since(tick);
        if self.scale() == 0.0 { due } else { self.load.take_ticks(due) }
    }

    /// How far steady time may get on this frame. The ticks that the last one left for later count against that.
    fn furthest(&self, tick: Tick) -> Moment {
        let left = self.moment().tick().since(tick);
        let room = self.load.most_due().unwrap_or_else(|| catch_up_ticks(self.rate)).saturating_sub(left);
        self.steady.max((self.steady.tick() + room).into())
    }

    /// How long after the last update `tick` is due, or a tick of steady time has passed if that is sooner.
    pub(super) fn until(&self, tick: Tick) -> Duration {
        // A sleep would count as part of what a tick costs.
        let Some((since, start)) = self.epoch.filter(|_| !self.load.is_strained()) else { return Duration::ZERO };
        let moment = self.moment();
        if moment == self.steady && self.scale() == 1.0 {
            let due = since + self.rate.duration(tick.since(start.tick()));
            return due.saturating_sub(self.now + self.rate.span(start.fraction().into()));
        }
        let ticks = (Moment::from(tick).ticks() - moment.ticks()) / f64::from(self.scale());
        self.rate.span(ticks.min(1.0))
    }
}
