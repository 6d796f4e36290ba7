//! How far back a client's claim is believed. This is the rule that limits cheating.

use std::time::Duration;

use crate::base::tick::{Moment, Tick, TickRate};

/// How far behind its stamp one client honestly sees.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Latency {
    round_trip: Duration,
    margin: Duration,
    delay: Duration,
}

impl Latency {
    /// `round_trip` and `margin` must be what the server measured, and the round trip a recent minimum,
    /// which held-back acknowledgements cannot quickly raise. `delay` is the client's drawing delay.
    pub fn new(round_trip: Duration, margin: Duration, delay: Duration) -> Self {
        Self { round_trip, margin, delay }
    }
}

/// The limits on a claim. The one who is shot pays for each of them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[must_use]
pub struct Clamp {
    rate: TickRate,
    longest: Duration,
    most_margin: Duration,
    most_delay: Duration,
    slack: Duration,
}

impl Clamp {
    /// The default limits at this tick rate.
    pub fn new(rate: TickRate) -> Self {
        let ms = Duration::from_millis;
        Self { rate, longest: ms(400), most_margin: ms(100), most_delay: ms(200), slack: ms(50) }
    }

    /// No claim reaches further back from the present than this. The default is 400 ms, and the most is
    /// 2 s. Zero turns compensation off.
    pub fn longest_rewind(self, longest: Duration) -> Self {
        Self { longest: longest.min(Duration::from_secs(2)), ..self }
    }

    /// The most margin that is allowed for. A client chooses its own margin. The default is 100 ms.
    pub fn most_margin(self, most_margin: Duration) -> Self {
        Self { most_margin, ..self }
    }

    /// The most drawing delay that is allowed for. The default is 200 ms.
    pub fn most_delay(self, most_delay: Duration) -> Self {
        Self { most_delay, ..self }
    }

    /// What is allowed beyond the measurements, since a minimum is below the usual. The default is 50 ms.
    pub fn slack(self, slack: Duration) -> Self {
        Self { slack, ..self }
    }

    pub(crate) fn limits(self) -> [Duration; 4] {
        [self.longest, self.most_margin, self.most_delay, self.slack]
    }

    pub(crate) fn with_limits(rate: TickRate, [longest, most_margin, most_delay, slack]: [Duration; 4]) -> Self {
        Self { rate, longest, most_margin, most_delay, slack }.longest_rewind(longest)
    }

    /// How long a [`History`](super::History) must be for these limits.
    pub fn ticks(&self) -> u64 {
        self.rate.parts(self.longest).div_ceil(Moment::PARTS)
    }

    /// `claim` if it is believable for a command stamped `stamp`, or else the nearest moment that is.
    pub fn apply(&self, claim: Moment, stamp: Tick, present: Tick, latency: Latency) -> Moment {
        let honest =
            [latency.round_trip, latency.margin.min(self.most_margin), latency.delay.min(self.most_delay), self.slack];
        let honest = self.rate.parts(honest.into_iter().fold(Duration::ZERO, Duration::saturating_add));
        let earliest =
            Moment::from(stamp).minus(honest).max(Moment::from(present).minus(self.rate.parts(self.longest)));
        claim.max(earliest).min(present.into())
    }
}
