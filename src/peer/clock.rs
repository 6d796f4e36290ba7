//! Keeping in step with another peer.

use std::collections::VecDeque;
use std::time::Duration;

use super::wire::Beat;
use crate::base::tick::{Moment, Tick, TickRate};

/// Further than this from the leader, in ticks, a clock jumps ahead or runs at half speed.
const FAR: f64 = 8.0;
/// Nearer than this, it is left alone.
const NEAR: f64 = 0.25;

/// What is known of the clock at the other end of a link.
#[derive(Debug, Default)]
pub(super) struct RemoteClock {
    /// Its newest heartbeat, and when that came.
    pub(super) beat: Option<(Beat, Duration)>,
    /// The last few readings of its clock less this peer's own time, in ticks.
    offsets: VecDeque<f64>,
    /// A running mean, in ticks.
    pub(super) round_trip: Option<f64>,
}

impl RemoteClock {
    const READINGS: usize = 5;

    pub(super) fn record(&mut self, beat: Beat, tick: Tick, now: Duration, rate: TickRate) {
        self.beat = Some((beat, now));
        let Some(round_trip) = beat.echo.map(|echo| now.saturating_sub(Duration::from_millis(echo))) else { return };
        let sample = rate.fractional(round_trip);
        self.round_trip = Some(self.round_trip.map_or(sample, |mean| mean + (sample - mean) / 4.0));
        let theirs = tick.get() as f64 + f64::from(beat.fraction) / 256.0 + rate.fractional(round_trip) / 2.0;
        self.offsets.drain(..self.offsets.len().saturating_sub(Self::READINGS - 1));
        self.offsets.push_back(theirs - rate.fractional(now));
    }

    pub(super) fn forget(&mut self) {
        self.offsets.clear();
    }

    /// Drops what is outdated once either clock has frozen or been set back. The round trip still holds, and without it
    /// a distant peer would seem too far behind to be on this one's side.
    pub(super) fn outdate(&mut self) {
        self.beat = None;
        self.forget();
    }

    pub(super) fn echo(&self, now: Duration) -> Option<u64> {
        self.beat.map(|(beat, came)| beat.sent.saturating_add(now.saturating_sub(came).as_millis() as u64))
    }

    /// Its clock now. A median, so that a late packet does not move it.
    pub(super) fn reading(&self, now: Duration, rate: TickRate) -> Option<f64> {
        let mut offsets: smallvec::SmallVec<[f64; Self::READINGS]> = self.offsets.iter().copied().collect();
        offsets.sort_by(f64::total_cmp);
        Some(offsets.get(offsets.len() / 2)? + rate.fractional(now))
    }
}

/// The session's time in ticks. It never runs backwards.
#[derive(Debug)]
pub(super) struct SessionClock(f64);

impl SessionClock {
    /// Halfway into `tick`, so that frames of exactly one tick never straddle a boundary.
    pub(super) fn at(tick: Tick) -> Self {
        Self(tick.get() as f64 + 0.5)
    }

    pub(super) fn moment(&self) -> Moment {
        Moment::from_ticks(self.0)
    }

    pub(super) fn tick(&self) -> Tick {
        self.moment().tick()
    }

    pub(super) fn reach(&mut self, ticks: f64) {
        self.0 = self.0.max(ticks);
    }

    pub(super) fn advance(&mut self, elapsed: f64) {
        self.0 += elapsed;
    }

    /// Leans the last `elapsed` ticks towards the leader's clock.
    pub(super) fn follow(&mut self, leader: f64, elapsed: f64) {
        self.0 += match leader - self.0 {
            gap if gap > FAR => gap,
            gap if gap < -FAR => -elapsed / 2.0,
            gap if gap.abs() > NEAR => gap.clamp(-elapsed / 10.0, elapsed / 10.0),
            _ => 0.0,
        };
    }
}
