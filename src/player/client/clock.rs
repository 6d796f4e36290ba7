//! The client's clocks: one ahead of the server, to predict by, and one behind, to draw others by. With an input delay, a
//! third trails the first, and the prediction is drawn by that.
//!
//! The first two follow the server's time as measured against the caller's own. Neither measurement involves the
//! clock that it steers, so a clock cannot feed on itself. All times here are in fractional ticks. They are measured in
//! the server's steady time, which a pause does not stop, and the tempo turns that into the match's.

use std::collections::VecDeque;

use crate::base::net::Disconnect;
use crate::base::tick::{Moment, Tick};
use crate::wire::{Echo, SLOWEST, Tempo, Timing};

/// A running mean and mean deviation.
#[derive(Clone, Copy, Debug, Default)]
struct Estimate {
    mean: f64,
    deviation: f64,
    samples: u32,
    last: f64,
}

impl Estimate {
    const WINDOW: u32 = 16;

    fn add(&mut self, sample: f64) {
        self.samples = (self.samples + 1).min(Self::WINDOW);
        self.last = sample;
        let error = sample - self.mean;
        let gain = 1.0 / f64::from(self.samples);
        self.mean += error * gain;
        if self.samples > 1 {
            self.deviation += (error.abs() - self.deviation) * gain;
        }
    }
}

/// Moves `time` on by `elapsed`, faster or slower so as to meet `target`. It never stands still.
fn steer(time: f64, elapsed: f64, target: f64) -> f64 {
    const JUMP_FROM: f64 = 8.0;
    const TICKS_TO_CLOSE: f64 = 20.0;
    let error = target - (time + elapsed);
    match error > JUMP_FROM {
        true => target,
        false => time + elapsed + (error * (elapsed / TICKS_TO_CLOSE).min(1.0)).clamp(-0.75 * elapsed, elapsed / 4.0),
    }
}

/// A packet that has not been echoed.
#[derive(Clone, Copy, Debug)]
struct SentPacket {
    packet: u64,
    local: f64,
    awake: f64,
}

#[derive(Debug, Default)]
pub(super) struct Clock {
    /// The caller's time, slowed as the server's steady time is.
    local: f64,
    /// How much slower that is, as a share. It is zero while the server keeps up.
    slowdown: f32,
    /// The same time without this client's hitches, in which it sent nothing.
    awake: f64,
    frame: f64,
    sent: VecDeque<SentPacket>,
    /// How many of those the server's newest word should have echoed.
    overdue: usize,
    echoed: Echo,
    /// The server's time when a packet arrives, less the caller's when it was sent.
    uplink: Estimate,
    /// The server's time when it sent an update, less the caller's time when it arrived.
    downlink: Estimate,
    loss: f64,
    /// The latest time that the server is known to have reached, and where the prediction is. Both are steady.
    newest: f64,
    steady_ahead: f64,
    /// These three are in the match's time. There is no `delayed` while it would be the same as `ahead`.
    ahead: f64,
    behind: f64,
    delayed: Option<f64>,
    /// How far `behind` may get on this frame, whose second half brings a local server's ticks.
    reach: f64,
    /// What `newest` was on the last frame.
    newest_before: f64,
    pub(super) tempo: Tempo,
    /// After an outage no longer than this, the clock that draws catches up in place of jumping.
    pub(super) horizon: f64,
    pub(super) input_delay: f64,
    pub(super) ticks_per_update: f64,
    pub(super) extra_margin: f64,
    /// How long an input may wait for a packet, on a link that is full.
    pub(super) packet_spacing: f64,
    pub(super) local_server: bool,
}

impl Clock {
    const PACKETS_KEPT: usize = 1024;
    const MOST_FOR_JITTER: f64 = 12.0;
    const FASTEST_CATCH_UP: f64 = 3.0;
    /// How much faster or slower the delayed clock may run, as a share, to take on a new input delay.
    const DELAY_LEAN: f64 = 0.2;

    /// A longer frame is a hitch.
    const LONGEST_FRAME: f64 = 8.0;
    /// About how many packets the loss is a mean of.
    const LOSS_SAMPLES: f64 = 128.0;

    /// Notes that `passed` of the caller's time has gone by, and returns how much of the server's steady time that is.
    pub(super) fn observe(&mut self, passed: f64) -> f64 {
        let elapsed = passed * f64::from(self.speed());
        self.local += elapsed;
        self.awake += elapsed.min(Self::LONGEST_FRAME);
        self.frame += (elapsed.min(Self::LONGEST_FRAME) - self.frame) / 16.0;
        elapsed
    }

    /// How fast the server's steady time runs.
    pub(super) fn speed(&self) -> f32 {
        1.0 - self.slowdown
    }

    pub(super) fn follow_speed(&mut self, speed: f32) -> Result<(), Disconnect> {
        if !(SLOWEST..=1.0).contains(&speed) {
            return Err(Disconnect::malformed("a speed is out of range"));
        }
        if speed < 0.9 * self.speed() {
            // The samples so far are of a server that was losing time, and would keep this clock too far ahead.
            self.uplink.samples = 0;
            self.downlink.samples = 0;
        }
        self.slowdown = 1.0 - speed;
        Ok(())
    }

    pub(super) fn packet_sent(&mut self, packet: u64) {
        if self.sent.len() == Self::PACKETS_KEPT {
            // The oldest stays, since it says for how long the server has heard nothing.
            self.sent.remove(1);
        }
        self.sent.push_back(SentPacket { packet, local: self.local, awake: self.awake });
    }

    /// Whether this client has been sending for longer than the horizon, and the server has owned to none of it.
    pub(super) fn is_unheard(&self) -> bool {
        !self.local_server && self.sent.front().is_some_and(|oldest| self.awake - oldest.awake > self.horizon)
    }

    /// Returns the round trip by the newest packet each way, once there has been one.
    pub(super) fn heard(&mut self, Timing { sent: tick, echo }: Timing) -> Option<f64> {
        self.newest = self.newest.max(tick.get() as f64);
        self.downlink.add(tick.get() as f64 - self.local);
        while let Some(SentPacket { packet, local: sent, .. }) =
            self.sent.pop_front_if(|sent| sent.packet <= echo.packet)
        {
            if packet == echo.packet {
                // A server in this process has no jitter to average out, and lets time go after a hitch.
                self.uplink.samples *= u32::from(!self.local_server);
                self.uplink.add(echo.arrival(tick).ticks() - sent);
                // A packet that was only overtaken counts as lost and is then taken off again.
                let count = (packet - self.echoed.packet) as f64;
                let lost = echo.lost as f64 - self.echoed.lost as f64;
                self.loss += (lost / count - self.loss) * (count / Self::LOSS_SAMPLES).min(1.0);
                self.echoed = echo;
            }
        }
        let due_by = self.local - self.round_trip() - self.ticks_per_update - Self::MOST_FOR_JITTER;
        self.overdue = if self.is_set() { self.sent.partition_point(|sent| sent.local < due_by) } else { 0 };
        self.is_set().then(|| (self.uplink.last - self.downlink.last).max(0.0))
    }

    /// Holds the clock at `tick` while the prediction is stalled, and lets the next samples replace the old.
    ///
    /// The server may let the silence go by without running it. A clock that had counted it would be further
    /// ahead than any horizon, and would keep the game waiting for as long again.
    pub(super) fn hold_at(&mut self, tick: Tick) {
        let excess = (self.ahead - tick.get() as f64).max(0.0);
        self.ahead -= excess;
        self.steady_ahead -= excess / f64::from(self.scale()).max(1.0);
        self.uplink.samples = 0;
        self.downlink.samples = 0;
    }

    pub(super) fn is_set(&self) -> bool {
        self.echoed.packet > 0
    }

    /// Moves the clocks on. `newest` is the tick of the newest update. Returns whether the one ahead jumped.
    pub(super) fn advance(&mut self, elapsed: f64, newest: Tick, first: bool) -> bool {
        let ahead_before = self.ahead;
        let has_leapt = self.advance_ahead(elapsed, newest, first);
        self.advance_delayed(self.delayed.unwrap_or(ahead_before), elapsed, first || has_leapt);
        self.advance_behind(elapsed, newest, first);
        has_leapt
    }

    /// Where the prediction aims to be, in steady time.
    fn steady_target(&self) -> f64 {
        self.local + self.uplink.mean + self.margin()
    }

    /// Moves the clock of the prediction on, and returns whether it jumped.
    fn advance_ahead(&mut self, elapsed: f64, newest: Tick, first: bool) -> bool {
        let is_steered = !first && !self.local_server;
        let target = self.steady_target();
        let before = self.steady_ahead;
        self.steady_ahead = if is_steered { steer(before, elapsed, target) } else { target.max(before) };
        self.steady_ahead = self.steady_ahead.max(self.newest);
        let expected = self.ahead + 1.25 * self.passed(self.steady_ahead, elapsed);
        let on_time = self.tempo.time_at(self.steady_ahead);
        let steady_passed = (self.steady_ahead - before).min(elapsed);
        // If the news of a slower time scale came late, the prediction is too far on. It goes at half speed until it is not.
        let passed = match self.ahead > on_time {
            // A pause that it has run through does not stop it, once that pause is over.
            true => steady_passed * f64::from(self.scale()),
            false => self.passed(self.steady_ahead, steady_passed),
        };
        self.ahead = (self.ahead + passed / 2.0).max(on_time).max(newest.get() as f64);
        self.ahead > expected + 1.0
    }

    /// Moves on the clock that other actors are drawn by.
    fn advance_behind(&mut self, elapsed: f64, newest: Tick, first: bool) {
        let is_steered = !first && !self.local_server;
        let arriving =
            if self.local_server { self.steady_target() - self.input_delay } else { self.local + self.downlink.mean };
        // In a pause there is no next update to wait for, so the drawing runs on to the last one.
        let is_paused = self.tempo.scale_at(arriving) == 0.0;
        let target = self.tempo.time_at(arriving) - if is_paused { 0.0 } else { self.delay() };
        let was_paused = self.tempo.scale_at(arriving - elapsed) == 0.0;
        let passed = match (is_paused, was_paused) {
            (true, _) => elapsed,
            // It may still be running on when a short pause ends.
            (false, true) => elapsed * f64::from(self.tempo.scale_at(arriving)),
            (false, false) => self.passed(arriving, elapsed),
        };
        if elapsed > 0.0 {
            self.reach = self.behind + Self::FASTEST_CATCH_UP * passed + 1.0;
        }
        let longest_outage = self.horizon * f64::from(self.scale()).max(1.0);
        // The drawing can also fall far behind with no outage, when the news of a faster time scale comes late.
        // So an outage is measured in steady time.
        let was_out = self.newest - std::mem::replace(&mut self.newest_before, self.newest) > self.horizon;
        let may_jump = was_out && target - self.behind > longest_outage;
        let behind = if (is_steered || (is_paused && !first)) && !may_jump {
            steer(self.behind, passed, target).min(self.behind + Self::FASTEST_CATCH_UP * passed)
        } else if self.local_server && !first && !may_jump {
            // A server that was behind may make up for it on one frame.
            target.min(self.reach).max(self.behind)
        } else {
            target.max(self.behind)
        };
        self.behind = behind.min(newest.get() as f64);
    }

    /// Moves the delayed clock on from `before`. It meets a pause or a new time scale when it comes to that tick.
    fn advance_delayed(&mut self, before: f64, elapsed: f64, may_jump: bool) {
        if self.input_delay == 0.0 && self.delayed.is_none() {
            return;
        }
        // The delay is in steady time, as the margin that makes room for it is.
        let steady = self.steady_ahead - self.input_delay;
        let has_delay = self.input_delay > 0.0;
        let target = if has_delay { self.tempo.time_at(steady) } else { self.ahead };
        let passed = match self.passed(steady, elapsed) {
            // A pause that it has run through does not stop it, once that pause is over.
            0.0 if before > target + 1.0 => elapsed * f64::from(self.scale()),
            passed => passed,
        };
        let slowest = before + passed * (1.0 - Self::DELAY_LEAN);
        // In a pause it runs on to the last tick, if it has not got there.
        let fastest = before + if passed > 0.0 { passed * (1.0 + Self::DELAY_LEAN) } else { elapsed };
        let delayed = if may_jump { target.max(before) } else { target.clamp(slowest, fastest) };
        self.delayed = Some(delayed.min(self.ahead)).filter(|delayed| has_delay || *delayed < self.ahead);
    }

    /// Puts the delayed clock on by `ticks`, since the states before that are no longer held.
    pub(super) fn skip_delayed(&mut self, ticks: u64) {
        self.delayed = self.delayed.map(|delayed| (delayed + ticks as f64).min(self.ahead));
    }

    /// How much of the match's time there is in the `elapsed` steady time up to `steady`.
    fn passed(&self, steady: f64, elapsed: f64) -> f64 {
        // Each pace is rounded, so at a scale near zero the difference may be below it.
        (self.tempo.time_at(steady) - self.tempo.time_at(steady - elapsed)).max(0.0)
    }

    /// The time scale where the prediction is.
    pub(super) fn scale(&self) -> f32 {
        self.tempo.scale_at(self.steady_ahead)
    }

    /// How early inputs aim to arrive.
    pub(super) fn margin(&self) -> f64 {
        if self.local_server {
            return 0.01 + self.input_delay;
        }
        // A tick is sent on the first frame after it ends, which may be a whole frame later.
        let sending = (1.25 + self.frame / 2.0).max(0.75 + self.frame) + self.packet_spacing;
        let jitter = (1.25 * self.uplink.deviation).min(Self::MOST_FOR_JITTER);
        let margin = sending + jitter + 2.5 * self.loss() + self.extra_margin;
        // The two ticks that are drawn between must be no older than the server's newest.
        let for_delay = if self.input_delay > 0.0 { self.input_delay + 2.0 - self.round_trip() } else { 0.0 };
        margin.max(for_delay)
    }

    /// Whether a frame that closes `ticks` is longer than the margin allows for. A local server waits for any.
    pub(super) fn is_hitch(&self, ticks: u64) -> bool {
        let usual = self.frame * f64::from(self.scale()).max(1.0);
        !self.local_server && ticks > (usual.round() as u64).max(1) + 1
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

    /// The server counts a packet as lost only once a later one has come, so on a dead link it counts none.
    pub(super) fn loss_with_overdue(&self) -> f64 {
        self.loss() + (1.0 - self.loss()) * (self.overdue as f64 / Self::LOSS_SAMPLES).min(1.0)
    }

    pub(super) fn round_trip(&self) -> f64 {
        (self.uplink.mean - self.downlink.mean).max(0.0)
    }

    /// Where the prediction should be.
    pub(super) fn ahead(&self) -> Moment {
        Moment::from_ticks(self.ahead)
    }

    /// The moment at which the prediction is drawn, if an input delay holds that back.
    pub(super) fn delayed(&self) -> Option<Moment> {
        self.delayed.map(Moment::from_ticks)
    }

    /// The moment at which other actors are drawn.
    pub(super) fn behind(&self) -> Moment {
        Moment::from_ticks(self.behind)
    }
}

#[cfg(test)]
mod tests {
    use super::{Clock, steer};
    use crate::base::tick::{Moment, Tick};

    /// A clock that has heard of a pause from tick 90 to the very end of the frame that takes it from 100 to 101.
    fn clock_at_the_end_of_a_pause() -> Clock {
        let mut clock = Clock::default();
        clock.tempo.schedule(Moment::from_ticks(90.0), 0.0);
        clock.tempo.schedule(Moment::from_ticks(100.99), 1.0);
        clock
    }

    #[test]
    fn a_prediction_that_hears_of_a_pause_as_it_ends_goes_on_at_half_speed() {
        let mut clock = Clock { steady_ahead: 100.0, ahead: 100.0, ..clock_at_the_end_of_a_pause() };
        clock.local = 101.0 - clock.margin();
        clock.advance(1.0, Tick::new(80), false);
        assert_eq!(clock.ahead(), Moment::from_ticks(100.5));
    }

    #[test]
    fn a_drawing_that_is_running_on_to_a_pause_keeps_moving_as_it_ends() {
        let mut clock = Clock { local: 101.0, behind: 88.0, ticks_per_update: 1.0, ..clock_at_the_end_of_a_pause() };
        clock.advance(1.0, Tick::new(90), false);
        assert!(clock.behind > 88.9, "it got to {}", clock.behind);
    }

    #[test]
    fn a_clock_that_is_far_ahead_of_its_target_still_moves() {
        assert_eq!(steer(100.0, 1.0, 50.0), 100.25);
    }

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
