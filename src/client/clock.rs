//! The client's two clocks: one ahead of the server, to predict by, and one behind, to draw others by.
//!
//! Both follow the server's time as measured against the caller's own. Neither measurement involves the
//! clock that it steers, so a clock cannot feed on itself. All times here are in fractional ticks.

use std::collections::VecDeque;

use crate::protocol::Echo;
use crate::tick::{Moment, Tick};

/// A running mean and mean deviation.
#[derive(Clone, Copy, Debug, Default)]
struct Estimate {
    mean: f64,
    deviation: f64,
    samples: u32,
}

impl Estimate {
    const WINDOW: u32 = 16;

    fn add(&mut self, sample: f64) {
        self.samples = (self.samples + 1).min(Self::WINDOW);
        let error = sample - self.mean;
        let gain = 1.0 / f64::from(self.samples);
        self.mean += error * gain;
        if self.samples > 1 {
            self.deviation += (error.abs() - self.deviation) * gain;
        }
    }
}

/// Moves `time` on by `elapsed`, faster or slower so as to meet `target`. It never goes back.
fn steer(time: f64, elapsed: f64, target: f64) -> f64 {
    const JUMP_FROM: f64 = 8.0;
    const TICKS_TO_CLOSE: f64 = 20.0;
    let error = target - (time + elapsed);
    match error > JUMP_FROM {
        true => target,
        false => time + elapsed + (error * (elapsed / TICKS_TO_CLOSE).min(1.0)).clamp(-elapsed, elapsed / 4.0),
    }
}

#[derive(Debug, Default)]
pub(super) struct Clock {
    /// The caller's time.
    local: f64,
    frame: f64,
    /// When each packet that has not been echoed was sent, by number.
    sent: VecDeque<(u64, f64)>,
    echoed: Echo,
    /// The server's time when a packet arrives, less the caller's when it was sent.
    uplink: Estimate,
    /// An update's tick, less the caller's time when it arrived.
    downlink: Estimate,
    loss: f64,
    ahead: f64,
    behind: f64,
    pub(super) ticks_per_update: f64,
    pub(super) extra_margin: f64,
    pub(super) local_server: bool,
}

impl Clock {
    const PACKETS_KEPT: usize = 1024;
    const MOST_FOR_JITTER: f64 = 12.0;

    /// Notes the caller's time, and returns how much has passed.
    pub(super) fn observe(&mut self, local: f64) -> f64 {
        let elapsed = (local - self.local).max(0.0);
        self.local += elapsed;
        self.frame += (elapsed.min(8.0) - self.frame) / 16.0;
        elapsed
    }

    pub(super) fn packet_sent(&mut self, packet: u64) {
        if self.sent.len() == Self::PACKETS_KEPT {
            self.sent.pop_front();
        }
        self.sent.push_back((packet, self.local));
    }

    pub(super) fn update_arrived(&mut self, tick: Tick, echo: Echo) {
        self.downlink.add(tick.get() as f64 - self.local);
        while let Some((packet, sent)) = self.sent.pop_front_if(|sent| sent.0 <= echo.packet) {
            if packet == echo.packet {
                // A server in this process has no jitter to average out, and lets time go after a hitch.
                self.uplink.samples *= u32::from(!self.local_server);
                self.uplink.add(echo.arrival(tick).ticks() - sent);
                // A packet that was only overtaken counts as lost and is then taken off again.
                let count = (packet - self.echoed.packet) as f64;
                let lost = echo.lost as f64 - self.echoed.lost as f64;
                self.loss += (lost / count - self.loss) * (count / 128.0).min(1.0);
                self.echoed = echo;
            }
        }
    }

    /// Holds the clock at `tick` while the prediction is stalled, and lets the next samples replace the old.
    ///
    /// The server may let the silence go by without running it. A clock that had counted it would be further
    /// ahead than any horizon, and would keep the game waiting for as long again.
    pub(super) fn hold_at(&mut self, tick: Tick) {
        self.ahead = self.ahead.min(tick.get() as f64);
        self.uplink.samples = 0;
        self.downlink.samples = 0;
    }

    pub(super) fn is_set(&self) -> bool {
        self.echoed.packet > 0
    }

    /// Moves both clocks on. `newest` is the tick of the newest update.
    pub(super) fn advance(&mut self, elapsed: f64, newest: Tick, first: bool) {
        let ahead = self.local + self.uplink.mean + self.margin();
        let behind = if self.local_server { ahead } else { self.local + self.downlink.mean } - self.delay();
        let newest = newest.get() as f64;
        (self.ahead, self.behind) = match first || self.local_server {
            true => (ahead.max(self.ahead), behind.max(self.behind)),
            false => (steer(self.ahead, elapsed, ahead), steer(self.behind, elapsed, behind)),
        };
        self.ahead = self.ahead.max(newest);
        self.behind = self.behind.min(newest);
    }

    /// How early inputs aim to arrive.
    pub(super) fn margin(&self) -> f64 {
        if self.local_server {
            return 0.01;
        }
        // A tick is sent on the first frame after it ends, which may be a whole frame later.
        let sending = (1.25 + self.frame / 2.0).max(0.75 + self.frame);
        let jitter = (1.25 * self.uplink.deviation).min(Self::MOST_FOR_JITTER);
        sending + jitter + 2.5 * self.loss() + self.extra_margin
    }

    /// Whether a frame that closes `ticks` is longer than the margin allows for. A local server waits for any.
    pub(super) fn is_hitch(&self, ticks: u64) -> bool {
        !self.local_server && ticks > (self.frame.round() as u64).max(1) + 1
    }

    /// How far behind the arriving updates others are drawn. It bridges one lost update.
    pub(super) fn delay(&self) -> f64 {
        match self.local_server {
            // Between the last two ticks, as the player's own bodies are.
            true => 1.0,
            false => 2.0 * self.ticks_per_update + (2.0 * self.downlink.deviation).min(Self::MOST_FOR_JITTER),
        }
    }

    pub(super) fn loss(&self) -> f64 {
        self.loss.clamp(0.0, 1.0)
    }

    pub(super) fn round_trip(&self) -> f64 {
        (self.uplink.mean - self.downlink.mean).max(0.0)
    }

    /// Where the prediction should be.
    pub(super) fn ahead(&self) -> Moment {
        Moment::from_ticks(self.ahead)
    }

    /// The moment at which other actors are drawn.
    pub(super) fn behind(&self) -> Moment {
        Moment::from_ticks(self.behind)
    }
}

#[cfg(test)]
mod tests {
    use super::steer;

    #[test]
    fn a_clock_put_five_ticks_behind_settles_within_one_and_stays_for_a_minute() {
        let mut time = 95.0;
        for frame in 1..=3700 {
            let before = time;
            let target = 100.0 + f64::from(frame);
            time = steer(time, 1.0, target);
            assert!(time >= before && time <= target);
            assert!(frame < 60 || target - time < 1.0, "{} behind at frame {frame}", target - time);
        }
    }
}
