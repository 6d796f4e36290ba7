//! Noticing that the client's packets wait in a queue.
//!
//! A packet repeats all that is unacknowledged, so a queue makes packets larger, and those make the queue longer. While
//! there is one, a packet repeats only what is recent, and fewer are sent.

use std::time::Duration;

use crate::base::net::RecentMinimum;
use crate::base::tick::TickRate;

/// A round trip that is this much above the usual one has waited in a queue, if the last few have all been.
const QUEUEING: Duration = Duration::from_millis(100);
const SLOW_ROUND_TRIPS: u32 = 3;
/// Packets with no new command are then apart by this part of the wait in the queue, up to a limit.
const SPACING_DIVISOR: u32 = 8;
const WIDEST_SPACING: Duration = Duration::from_millis(100);
/// Sending less is judged after this long, or after the wait if that is longer.
const PERIOD: Duration = Duration::from_millis(500);
/// A wait that changes by less than this from one period to the next does not depend on what is sent.
const UNMOVED: Duration = Duration::from_millis(25);

/// The least wait of a stretch of congestion, and of the stretch before it.
#[derive(Clone, Copy, Debug)]
struct CongestionWindow {
    began: Duration,
    least: Duration,
    least_before: Option<Duration>,
}

#[derive(Debug, Default)]
pub(super) struct Congestion {
    shortest: RecentMinimum,
    slow_round_trips: u32,
    /// By how much the last round trip was longer than the shortest.
    wait: Duration,
    /// The part of that which sending less did not take off: a longer route, or another sender's queue.
    detour: Duration,
    period: Option<CongestionWindow>,
}

impl Congestion {
    pub(super) fn note_round_trip(&mut self, round_trip: Duration, now: Duration, rate: TickRate) {
        self.shortest.add(now, round_trip);
        // Each end waits for its next frame.
        self.wait = round_trip.saturating_sub(self.shortest.get() + rate.duration(2));
        self.detour = self.detour.min(self.wait);
        let is_slow = self.wait > self.detour + QUEUEING;
        self.slow_round_trips = if is_slow { self.slow_round_trips.saturating_add(1) } else { 0 };
        if self.is_congested() {
            self.look_for_detour(now);
        } else {
            self.period = None;
        }
    }

    fn look_for_detour(&mut self, now: Duration) {
        let new = CongestionWindow { began: now, least: self.wait, least_before: None };
        let period = self.period.get_or_insert(new);
        period.least = period.least.min(self.wait);
        if now - period.began < PERIOD.max(period.least) {
            return;
        }
        if period.least_before.is_some_and(|before| before.abs_diff(period.least) < UNMOVED) {
            self.detour = period.least;
        }
        *period = CongestionWindow { least_before: Some(period.least), ..new };
    }

    pub(super) fn is_congested(&self) -> bool {
        self.slow_round_trips >= SLOW_ROUND_TRIPS
    }

    /// The least time between two packets, unless there is a new command to send.
    pub(super) fn spacing(&self) -> Duration {
        // The detour counts too. Were it really a queue, that would otherwise grow by as much again.
        if self.is_congested() { (self.wait / SPACING_DIVISOR).min(WIDEST_SPACING) } else { Duration::ZERO }
    }
}
