//! Input delay.

/// How many ticks pass between a press and the tick on which it is shown. It is none by default.
///
/// Each tick of delay is one tick less to guess about other players, and makes the controls feel that much slower.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct InputDelay {
    least: u8,
    most: u8,
}

impl InputDelay {
    const LONGEST: u8 = 30;

    /// Always this many ticks. The most is 30.
    pub fn fixed(ticks: u8) -> Self {
        Self::between(ticks, ticks)
    }

    /// As many ticks as hide the latency, from `least` up to `most`. The most is 30.
    pub fn between(least: u8, most: u8) -> Self {
        let most = most.min(Self::LONGEST);
        Self { least: least.min(most), most }
    }

    /// The delay after `current`, when the latency is `wanted` ticks. It does not waver with jitter.
    pub(crate) fn follow(self, current: u64, wanted: f64) -> u64 {
        let excess = current as f64 - wanted;
        let next = if (-0.25..1.5).contains(&excess) { current } else { (wanted - 0.25).ceil() as u64 };
        next.clamp(self.least.into(), self.most.into())
    }
}
