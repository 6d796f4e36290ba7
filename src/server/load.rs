//! Noticing that ticks cost more than they last, and finding the speed that the server can keep.
//!
//! A server that is behind runs more ticks on its next frame, which then takes longer still. It reads no clock, so from
//! the length of its frames alone it cannot tell that from a game with a low frame rate. So it tries a frame of one
//! tick. If that is much shorter, the ticks are the cause, and each frame runs only a few from then on.
//!
//! All lengths here are in real time, counted in ticks.

use crate::protocol::SLOWEST;

/// A frame is long if it is this much above the usual one.
const LONG_BY: f64 = 2.0;
/// This many long frames in a row, each longer than the ticks that it ran, are more than a hitch.
const LONG_FRAMES: u32 = 3;
/// If a frame of one tick takes more than this share of a long one, its ticks were not what made that long.
const TRIAL_SHARE: f64 = 2.0 / 3.0;
/// The length of a frame is first a mean of this many, and later of about the last `FRAMES_FOLLOWED`.
const FRAMES_MEASURED: u32 = 3;
const FRAMES_FOLLOWED: f64 = 8.0;
/// Frames run one more tick each if that makes the match this many times as fast.
const WORTH_A_TICK: f64 = 1.15;
/// How often that is tried again, and how often clients may be told of a new speed, in seconds.
const PROBE_EVERY: f64 = 5.0;
const CHANGE_EVERY: f64 = 0.25;
/// The share of the highest speed that is used, so that a late tick can be made up for.
const HEADROOM: f64 = 0.97;
/// A smaller change of speed is not worth a message.
const LEAST_CHANGE: f64 = 0.02;
/// Clients hear of a rise late, and their inputs would be late if it were steeper than this.
const STEEPEST_RISE: f64 = 1.1;

#[derive(Clone, Copy, PartialEq)]
enum Stage {
    /// One tick is run, after a frame of this length.
    Trial(f64),
    /// This many frames have been measured.
    Measuring(u32),
    /// One tick more than the quota is run.
    Probing,
    Steady,
}

/// What is known while the server may not be keeping up.
struct Strain {
    stage: Stage,
    /// The most ticks that a frame runs, and how long such a frame takes.
    quota: u64,
    frame: f64,
    since_probe: f64,
    since_change: f64,
}

pub(super) struct Load {
    ticks_per_second: f64,
    /// How long a frame takes when the ticks do not hold it up.
    usual_frame: f64,
    long_frames: u32,
    /// How many ticks the last frame ran.
    ran: u64,
    strain: Option<Strain>,
    speed: f32,
}

impl Load {
    pub(super) fn new(ticks_per_second: u32) -> Self {
        let ticks_per_second = ticks_per_second.into();
        Self { ticks_per_second, usual_frame: 1.0, long_frames: 0, ran: 0, strain: None, speed: 1.0 }
    }

    /// The share of real time at which steady time is to run.
    pub(super) fn speed(&self) -> f32 {
        self.speed
    }

    pub(super) fn is_strained(&self) -> bool {
        self.strain.is_some()
    }

    /// How many ticks may be due at once, if that is fewer than after a hitch. The speed is meant to keep them so few,
    /// and more would only hold each update back.
    pub(super) fn most_due(&self) -> Option<u64> {
        self.strain.as_ref().filter(|_| self.speed < 1.0).map(|strain| strain.quota + 2)
    }

    /// Decides how many of the ticks that are `due` this frame runs.
    pub(super) fn take_ticks(&mut self, due: u64) -> u64 {
        self.ran = match &self.strain {
            None => due,
            Some(Strain { stage: Stage::Probing, quota, .. }) if due <= *quota => 0,
            Some(Strain { stage: Stage::Probing, quota, .. }) => quota + 1,
            Some(Strain { quota, .. }) => due.min(*quota),
        };
        self.ran
    }

    /// Takes in that the last frame took `length`, in a match whose time scale is `scale`.
    pub(super) fn observe(&mut self, length: f64, scale: f64) {
        match &mut self.strain {
            _ if scale == 0.0 => self.relax(),
            None => self.watch(length, scale),
            Some(Strain { stage: Stage::Trial(long), .. }) if length > TRIAL_SHARE * *long => {
                self.usual_frame = length.max(1.0);
                self.relax();
            }
            Some(strain) => {
                strain.measure(length, self.ran);
                self.steer(scale);
            }
        }
    }

    fn relax(&mut self) {
        self.strain = None;
        self.long_frames = 0;
        self.speed = 1.0;
    }

    fn watch(&mut self, length: f64, scale: f64) {
        let is_long = length > self.usual_frame + LONG_BY;
        let is_losing_time = self.ran > 0 && length * scale > self.ran as f64;
        self.long_frames = if is_long && is_losing_time { self.long_frames + 1 } else { 0 };
        // Only a trial raises it. Otherwise it would follow frames that grow slowly.
        self.usual_frame += (length.clamp(1.0, self.usual_frame) - self.usual_frame) / FRAMES_FOLLOWED;
        if self.long_frames >= LONG_FRAMES {
            let stage = Stage::Trial(length);
            self.strain = Some(Strain { stage, quota: 1, frame: 0.0, since_probe: 0.0, since_change: f64::MAX });
        }
    }

    fn steer(&mut self, scale: f64) {
        let Some(strain) = self.strain.as_mut().filter(|it| it.is_measured()) else { return };
        let highest = strain.quota as f64 / (strain.frame * scale);
        // A loop that waits out each tick's length comes to 1, give or take the rounding of its clock.
        let keeps_up = highest > 0.999;
        let wanted = if keeps_up { 1.0 } else { (HEADROOM * highest).max(SLOWEST.into()) };
        if keeps_up {
            strain.stage = Stage::Steady;
        } else if strain.since_probe > PROBE_EVERY * self.ticks_per_second {
            strain.stage = Stage::Probing;
        }

        let speed = f64::from(self.speed);
        let is_worth_telling = keeps_up || (wanted / speed - 1.0).abs() > LEAST_CHANGE;
        let may_change = strain.stage == Stage::Steady && strain.since_change > CHANGE_EVERY * self.ticks_per_second;
        if is_worth_telling && may_change {
            self.speed = wanted.min(speed * STEEPEST_RISE) as f32;
            strain.since_change = 0.0;
        }
        if keeps_up && self.speed == 1.0 {
            self.relax();
        }
    }
}

impl Strain {
    fn is_measured(&self) -> bool {
        matches!(self.stage, Stage::Probing | Stage::Steady)
    }

    /// Takes in a frame that ran `ticks`.
    fn measure(&mut self, length: f64, ticks: u64) {
        self.since_probe += length;
        self.since_change += length;
        match self.stage {
            _ if ticks == 0 => {}
            Stage::Trial(_) => {
                self.frame = length;
                self.stage = Stage::Measuring(1);
            }
            Stage::Measuring(before) => {
                let frames = before + 1;
                self.frame += (length - self.frame) / f64::from(frames);
                self.stage = if frames < FRAMES_MEASURED { Stage::Measuring(frames) } else { Stage::Probing };
            }
            Stage::Probing if ticks as f64 / length >= WORTH_A_TICK * self.quota as f64 / self.frame => {
                self.quota = ticks;
                self.frame = length;
            }
            Stage::Probing => {
                self.stage = Stage::Steady;
                self.since_probe = 0.0;
            }
            // One hitch must not slow the match for long.
            Stage::Steady => self.frame += (length.min(2.0 * self.frame + 1.0) - self.frame) / FRAMES_FOLLOWED,
        }
    }
}
