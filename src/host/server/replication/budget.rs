//! How many bytes a client may be sent: the game's budget, or less while the link carries less.
//!
//! A link is taken to be full when packets wait in a growing queue, or when many more are lost than chance explains.
//! The rate then drops below what was seen to arrive, so that the queue drains, and climbs back by steps. It also
//! starts low, and climbs quickly for as long as the link takes all that it is given.

use std::time::Duration;

use super::backlog::Backlog;
use super::marker::{SendMarker, SendProgress};
use crate::base::net::MAX_DATAGRAM;

/// The link is judged after this long, or a round trip if that is longer.
const PERIOD: Duration = Duration::from_millis(250);
/// A round trip that stays this far above the usual one has waited in a queue.
const QUEUEING: Duration = Duration::from_millis(50);
/// Up to this share of loss is put down to the medium.
const USUAL_LOSS: f64 = 0.1;
/// The share of what arrived that is sent after a cut, and what that grows by in each period.
const CUT: f64 = 0.85;
const GROWTH: f64 = 1.08;
/// The rate is never cut below this many bytes a second.
const LEAST_RATE: f64 = 3000.0;
/// A new connection has this share of the budget, or this rate if that is more. It grows so fast in each period.
const FIRST_SHARE: f64 = 0.25;
const FIRST_RATE: f64 = 16_000.0;
const FIRST_GROWTH: f64 = 2.0;
/// What must be in each update may take this share of a link that is full. Past that, updates are left out.
const MOST_FOR_ESSENTIALS: f64 = 0.75;
/// The same while a queue drains, in bytes a second.
const ESSENTIALS_IN_A_HOLD: f64 = 1200.0;
const WIDEST_SPACING: Duration = Duration::from_millis(500);
const UPDATES_SAVED: i64 = 2;
const DEBT_OVER_SAVINGS: i64 = 8;

/// The acknowledgements since the link was last judged.
struct Period {
    began: Duration,
    first: SendMarker,
    arrived: u64,
    least_round_trip: Duration,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Start {
    /// The link has taken all that it was given. This says whether the last period had more to send.
    Climbing {
        wants_more: bool,
    },
    Over,
}

pub(in crate::host::server) struct Budget {
    /// In bytes a second. It is `None` for a client in this process.
    allowed: Option<f64>,
    /// What the link is thought to carry, while that is less than the budget or than what is being sent.
    carried: Option<f64>,
    start: Start,
    seconds_per_update: f64,
    credit: i64,
    /// The size of the last update without the actors that could have waited.
    essentials: usize,
    period: Option<Period>,
    /// The least of the period before.
    last_round_trip: Duration,
    backlog: Backlog,
}

impl Budget {
    pub(in crate::host::server) fn new(bytes_per_second: Option<u32>, per_update: Duration) -> Self {
        let allowed = bytes_per_second.map(f64::from);
        let mut budget = Self {
            allowed,
            carried: allowed.map(|rate| FIRST_RATE.max(FIRST_SHARE * rate)).filter(|rate| Some(*rate) < allowed),
            start: Start::Climbing { wants_more: false },
            seconds_per_update: per_update.as_secs_f64(),
            credit: 0,
            essentials: 0,
            period: None,
            last_round_trip: Duration::ZERO,
            backlog: Backlog::default(),
        };
        // The first update may be as large as any, so that a small world comes whole.
        budget.credit = budget.share(allowed.unwrap_or(0.0)) - budget.share(budget.rate());
        budget
    }

    pub(super) fn is_unlimited(&self) -> bool {
        self.allowed.is_none()
    }

    fn rate(&self) -> f64 {
        self.allowed.unwrap_or(0.0).min(self.carried.unwrap_or(f64::MAX))
    }

    fn share(&self, rate: f64) -> i64 {
        (rate * self.seconds_per_update).round() as i64
    }

    fn savings(&self) -> i64 {
        let rate = if self.start == Start::Over { self.rate() } else { self.allowed.unwrap_or(0.0) };
        (UPDATES_SAVED * self.share(rate)).max(MAX_DATAGRAM as i64)
    }

    /// The bytes a second that are being sent at most, if the link has made that less than the budget.
    pub(in crate::host::server) fn throttle(&self) -> Option<u32> {
        if self.backlog.is_holding() {
            return Some(LEAST_RATE.min(self.rate()) as u32);
        }
        self.link_limit().map(|_| self.rate() as u32)
    }

    fn link_limit(&self) -> Option<f64> {
        self.carried.filter(|_| self.start == Start::Over)
    }

    /// Whether an update is to be left out, since the last one was sent so short a time `ago`.
    pub(super) fn skips(&self, ago: Duration) -> bool {
        let for_essentials = match self.backlog.is_holding() {
            true => Some(ESSENTIALS_IN_A_HOLD),
            false => self.link_limit().map(|rate| MOST_FOR_ESSENTIALS * rate),
        };
        // A frame that runs several ticks sends their updates at one time.
        let seconds = ago.as_secs_f64().max(self.seconds_per_update);
        for_essentials.is_some_and(|rate| rate * seconds < self.essentials as f64) && ago < WIDEST_SPACING
    }

    pub(super) fn note_essentials(&mut self, bytes: usize) {
        self.essentials = bytes;
    }

    /// Adds the share of so many `updates`, and returns how many bytes there are to spend. Savings and debts are both
    /// limited.
    pub(super) fn earn(&mut self, updates: u64) -> usize {
        if self.is_unlimited() {
            return usize::MAX;
        }
        let savings = self.savings();
        // What went over a link's rate has been paid for by the wait in its queue, and would only delay the recovery.
        let is_link_the_limit = self.link_limit().is_some_and(|rate| Some(rate) < self.allowed);
        let most_debt = if is_link_the_limit { savings } else { DEBT_OVER_SAVINGS * savings };
        // What was saved during a hold would fill the queue again as soon as that had drained.
        let most_credit = if self.backlog.is_holding() { 0 } else { savings };
        self.credit = (self.credit + self.share(self.rate() * updates as f64)).clamp(-most_debt, most_credit);
        usize::try_from(self.credit).unwrap_or(0)
    }

    /// How many bytes can be spent now that later updates will make up for.
    pub(super) fn with_overdraft(&self) -> usize {
        let limit = DEBT_OVER_SAVINGS * UPDATES_SAVED * self.share(self.rate());
        usize::try_from(self.credit + limit.min(self.rate() as i64 / 4)).unwrap_or(0)
    }

    pub(super) fn spend(&mut self, bytes: usize) {
        self.credit = self.credit.saturating_sub_unsigned(bytes as u64);
    }

    /// Takes in that an update had more to say than it could spend.
    pub(super) fn note_shortage(&mut self) {
        if let Start::Climbing { wants_more } = &mut self.start {
            *wants_more = true;
        }
    }

    /// Takes in any packet from the client.
    pub(super) fn hear(&mut self, progress: SendProgress, now: Duration, shortest: Duration) {
        if !self.is_unlimited() {
            self.backlog.hear(progress, now, shortest);
        }
    }

    /// Takes in that the piece of `marker` is the newest of `arrived` that the client has had. The `last` has been sent.
    pub(super) fn time(&mut self, marker: SendMarker, last: u64, arrived: u64, now: Duration, shortest: Duration) {
        let round_trip = now.saturating_sub(marker.at);
        self.backlog.time(marker.piece, last, round_trip, shortest);
        let new = Period { began: now, first: marker, arrived, least_round_trip: Duration::MAX };
        let Some(period) = &mut self.period else { return self.period = Some(new) };
        period.least_round_trip = period.least_round_trip.min(round_trip);
        if now.saturating_sub(period.began) >= PERIOD.max(shortest)
            && marker.at > period.first.at
            && let Some(period) = self.period.replace(new)
        {
            self.judge(&period, marker, arrived, now, shortest);
        }
    }

    fn judge(&mut self, period: &Period, last: SendMarker, arrived: u64, now: Duration, shortest: Duration) {
        let pieces = (last.piece - period.first.piece) as f64;
        let lost = pieces - pieces.min(arrived.saturating_sub(period.arrived) as f64);
        let bytes = (last.bytes - period.first.bytes) as f64;
        let sent = bytes / (last.at - period.first.at).as_secs_f64();
        let delivered = bytes * (1.0 - lost / pieces) / (now - period.began).as_secs_f64();

        let round_trip = period.least_round_trip;
        let before = std::mem::replace(&mut self.last_round_trip, round_trip);
        let is_queueing = round_trip > self.backlog.usual_round_trip(shortest) + QUEUEING;
        let expected = USUAL_LOSS * pieces;
        let floor = if is_queueing && (round_trip > before || delivered < 0.9 * sent) {
            Some(LEAST_RATE)
        } else if lost > expected + 3.0 * expected.sqrt() {
            // Loss alone may be the medium's, and then sending less would not help.
            Some(LEAST_RATE.max(MAX_DATAGRAM as f64 / self.seconds_per_update))
        } else {
            None
        };
        let start = std::mem::replace(&mut self.start, Start::Over);
        let carried = match (floor.filter(|floor| sent > *floor), start) {
            (Some(floor), _) => Some((CUT * delivered).max(floor).min(self.carried.unwrap_or(f64::MAX))),
            (None, Start::Climbing { wants_more: true }) => {
                self.start = Start::Climbing { wants_more: false };
                self.carried.map(|rate| rate * FIRST_GROWTH)
            }
            // A rate that is not used says nothing of the link, and would only hold back the first burst.
            (None, Start::Climbing { wants_more: false }) => None,
            (None, Start::Over) if self.backlog.is_holding() || (is_queueing && round_trip < before) => self.carried,
            (None, Start::Over) => self.carried.map(|rate| rate * GROWTH),
        };
        self.carried =
            carried.filter(|rate| Some(*rate) < self.allowed || (self.start == Start::Over && *rate < 2.0 * sent));
    }
}
