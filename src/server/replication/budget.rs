//! How many bytes a client may be sent: the game's budget, or less while the link carries less.
//!
//! A link is taken to be full when packets wait in a growing queue, or when many more are lost than chance explains.
//! The rate then drops below what was seen to arrive, so that the queue drains, and climbs back by steps.

use std::time::Duration;

use crate::net::MAX_DATAGRAM;

/// The link is judged after this long, or a round trip if that is longer.
const PERIOD: Duration = Duration::from_millis(250);
/// A round trip that stays this far above the shortest has waited in a queue.
const QUEUEING: Duration = Duration::from_millis(50);
/// Up to this share of loss is put down to the medium.
const USUAL_LOSS: f64 = 0.1;
/// The share of what arrived that is sent after a cut, and what that grows by in each period.
const CUT: f64 = 0.85;
const GROWTH: f64 = 1.08;
/// The rate is never cut below this many bytes a second.
const LEAST_RATE: f64 = 8000.0;

/// How far the sending had got with one piece.
#[derive(Clone, Copy, Default)]
pub(super) struct Milepost {
    pub(super) piece: u64,
    pub(super) bytes: u64,
    pub(super) at: Duration,
}

/// The acknowledgements since the link was last judged.
struct Period {
    began: Duration,
    first: Milepost,
    arrived: u64,
    least_round_trip: Duration,
}

pub(in crate::server) struct Budget {
    /// In bytes a second. It is `None` for a client in this process.
    allowed: Option<f64>,
    /// What the link is thought to carry, while that is less.
    carried: Option<f64>,
    seconds_per_update: f64,
    credit: i64,
    period: Option<Period>,
    /// The least of the period before.
    last_round_trip: Duration,
}

impl Budget {
    pub(in crate::server) fn new(bytes_per_second: Option<u32>, per_update: Duration) -> Self {
        Self {
            allowed: bytes_per_second.map(f64::from),
            carried: None,
            seconds_per_update: per_update.as_secs_f64(),
            credit: 0,
            period: None,
            last_round_trip: Duration::ZERO,
        }
    }

    pub(super) fn is_unlimited(&self) -> bool {
        self.allowed.is_none()
    }

    /// The bytes a second that are being sent at most, if the link has made that less than the budget.
    pub(in crate::server) fn throttle(&self) -> Option<u32> {
        self.carried.map(|rate| rate as u32)
    }

    /// Adds one update's share, and returns how many bytes there are to spend. Savings and debts are both limited.
    pub(super) fn earn(&mut self) -> usize {
        const UPDATES_SAVED: i64 = 2;
        const DEBT_OVER_SAVINGS: i64 = 8;
        let Some(rate) = self.carried.or(self.allowed) else { return usize::MAX };
        let share = (rate * self.seconds_per_update).round() as i64;
        let savings = (UPDATES_SAVED * share).max(MAX_DATAGRAM as i64);
        self.credit = (self.credit + share).clamp(-DEBT_OVER_SAVINGS * savings, savings);
        usize::try_from(self.credit).unwrap_or(0)
    }

    pub(super) fn spend(&mut self, bytes: usize) {
        self.credit = self.credit.saturating_sub_unsigned(bytes as u64);
    }

    /// Takes in that the piece of `milepost` is the newest of `arrived` that the client has had.
    pub(super) fn hear(&mut self, milepost: Milepost, arrived: u64, now: Duration, shortest: Duration) {
        let round_trip = now.saturating_sub(milepost.at);
        let new = Period { began: now, first: milepost, arrived, least_round_trip: Duration::MAX };
        let Some(period) = &mut self.period else { return self.period = Some(new) };
        period.least_round_trip = period.least_round_trip.min(round_trip);
        if now.saturating_sub(period.began) >= PERIOD.max(shortest)
            && milepost.at > period.first.at
            && let Some(period) = self.period.replace(new)
        {
            self.judge(&period, milepost, arrived, now, shortest);
        }
    }

    fn judge(&mut self, period: &Period, last: Milepost, arrived: u64, now: Duration, shortest: Duration) {
        let pieces = (last.piece - period.first.piece) as f64;
        let lost = pieces - pieces.min(arrived.saturating_sub(period.arrived) as f64);
        let bytes = (last.bytes - period.first.bytes) as f64;
        let sent = bytes / (last.at - period.first.at).as_secs_f64();
        let delivered = bytes * (1.0 - lost / pieces) / (now - period.began).as_secs_f64();

        let round_trip = period.least_round_trip;
        let before = std::mem::replace(&mut self.last_round_trip, round_trip);
        let is_queueing = round_trip > shortest + QUEUEING;
        let expected = USUAL_LOSS * pieces;
        let floor = if is_queueing && (round_trip > before || delivered < 0.9 * sent) {
            Some(LEAST_RATE)
        } else if lost > expected + 3.0 * expected.sqrt() {
            // Loss alone may be the medium's, and then sending less would not help.
            Some(LEAST_RATE.max(MAX_DATAGRAM as f64 / self.seconds_per_update))
        } else {
            None
        };
        let carried = match floor.filter(|floor| sent > *floor) {
            Some(floor) => Some((CUT * delivered).max(floor).min(self.carried.unwrap_or(f64::MAX))),
            None if is_queueing && round_trip < before => self.carried,
            None => self.carried.map(|rate| rate * GROWTH),
        };
        self.carried = carried.filter(|rate| Some(*rate) < self.allowed);
    }
}
