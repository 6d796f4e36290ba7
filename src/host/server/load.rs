//! Noticing that ticks cost more than they last, and finding the speed that the server can keep.
//!
//! A server that is behind runs more ticks on its next frame, which then takes longer still. It reads no clock, so from
//! the length of its frames alone it cannot tell that from a game with a low frame rate. So it tries a frame of one
//! tick. If that is much shorter, the ticks are the cause, and each frame runs only a few from then on.
//!
//! All lengths here are in real time, counted in ticks.

use crate::wire::SLOWEST;

/// A frame is long if it is this much above the usual one.
const LONG_BY: f64 = 2.0;
/// This many long frames in a row, each longer than the ticks that it ran, are more than a hitch. One fewer is enough if
/// the last was many times longer, since the next would be longer again by as much.
const LONG_FRAMES: u32 = 3;
const MANY_TIMES: f64 = 1.5;
/// If a frame of one tick takes more than this share of a long one, the ticks were not what made that long.
const TRIAL_SHARE: f64 = 2.0 / 3.0;
/// The length of a frame is first a mean over this long, in seconds, and later of about the last so many.
const MEASURE_FOR: f64 = 0.15;
const FRAMES_FOLLOWED: f64 = 24.0;
/// Frames run one more tick each if that makes the match this many times as fast, in each of a few tries.
const WORTH_A_TICK: f64 = 1.15;
const PROBES: u32 = 5;
/// A few tries may be lucky. The tick is taken off again if it gains less than this over so many frames.
const WORTH_KEEPING: f64 = 1.08;
const FRAMES_TO_JUDGE: u32 = 8;
/// How often that is tried again, and how often clients may be told of a new speed, in seconds.
const PROBE_EVERY: f64 = 5.0;
const CHANGE_EVERY: f64 = 0.25;
/// The share of the highest speed that is used, so that a late tick can be made up for.
const HEADROOM: f64 = 0.97;
/// A smaller change of speed is not worth a message.
const LEAST_CHANGE: f64 = 0.02;
/// Clients hear of a rise late, and their inputs would be late if it were steeper than this.
const STEEPEST_RISE: f64 = 1.1;
/// A match that was slowed is back at full speed only once the server has kept up for this long, in seconds.
const PROVE_FOR: f64 = 1.0;

#[derive(Clone, Copy, PartialEq)]
enum LoadPhase {
    /// One tick is run, after a frame of this `length` that ran so many `ticks`.
    Trial {
        length: f64,
        ticks: u64,
    },
    Measuring,
    /// No tick is run, to see what the rest of a frame costs.
    Resting,
    /// One tick more than the quota is run. It has been worth it this many times.
    Probing(u32),
    Steady,
}

/// What is known while the server may not be keeping up.
struct Strain {
    stage: LoadPhase,
    /// The most ticks that a frame runs, and how long such a frame takes.
    quota: u64,
    frame: f64,
    /// How long a frame of one tick fewer took, if that is known.
    lighter_frame: Option<f64>,
    frames_measured: u32,
    since_probe: f64,
    since_change: f64,
    /// For how long the server has been able to keep up.
    keeping_up: f64,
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
            Some(Strain { stage: LoadPhase::Resting, .. }) => 0,
            Some(Strain { stage: LoadPhase::Probing(_), quota, .. }) if due <= *quota => 0,
            Some(Strain { stage: LoadPhase::Probing(_), quota, .. }) => quota + 1,
            Some(Strain { quota, .. }) => due.min(*quota),
        };
        self.ran
    }

    /// Takes in that the last frame took `length`, in a match whose time scale is `scale`.
    pub(super) fn observe(&mut self, length: f64, scale: f64) {
        match &mut self.strain {
            _ if scale == 0.0 => self.relax(),
            None => self.watch(length, scale),
            // The game's frames are slow, whatever they run.
            Some(Strain { stage: LoadPhase::Trial { length: long, .. }, .. }) if length > TRIAL_SHARE * *long => {
                self.usual_frame = length.max(1.0);
                self.relax();
            }
            // Those were hitches.
            Some(Strain { stage: LoadPhase::Trial { length: long, ticks }, .. })
                if 2.0 * length < *long / *ticks as f64 =>
            {
                self.relax();
            }
            Some(strain) => {
                strain.measure(length, self.ran, self.ticks_per_second);
                self.steer(length, scale);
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
        let over_its_ticks = if self.ran > 0 { length * scale / self.ran as f64 } else { 0.0 };
        self.long_frames = if is_long && over_its_ticks > 1.0 { self.long_frames + 1 } else { 0 };
        // Only a trial raises it. Otherwise it would follow frames that grow slowly.
        self.usual_frame += (length.clamp(1.0, self.usual_frame) - self.usual_frame) / FRAMES_FOLLOWED;
        if self.long_frames + u32::from(over_its_ticks > MANY_TIMES) >= LONG_FRAMES {
            self.strain = Some(Strain::new(LoadPhase::Trial { length, ticks: self.ran }));
        }
    }

    fn steer(&mut self, length: f64, scale: f64) {
        let Some(strain) = self.strain.as_mut().filter(|it| it.is_measured()) else { return };
        let highest = strain.quota as f64 / (strain.frame * scale);
        // A loop that waits out each tick's length comes to 1, give or take the rounding of its clock.
        let keeps_up = highest > 0.995;
        strain.keeping_up = if keeps_up { strain.keeping_up + length } else { 0.0 };
        if keeps_up {
            strain.stage = LoadPhase::Steady;
        } else if strain.stage == LoadPhase::Steady && strain.since_probe > PROBE_EVERY * self.ticks_per_second {
            strain.stage = LoadPhase::Resting;
        }

        let speed = f64::from(self.speed);
        let is_over = keeps_up && (speed == 1.0 || strain.keeping_up > PROVE_FOR * self.ticks_per_second);
        let wanted = if is_over { 1.0 } else { (HEADROOM * highest.min(1.0)).max(SLOWEST.into()) };
        let is_worth_telling = is_over || (wanted / speed - 1.0).abs() > LEAST_CHANGE;
        let may_change =
            strain.stage == LoadPhase::Steady && strain.since_change > CHANGE_EVERY * self.ticks_per_second;
        if is_worth_telling && may_change {
            self.speed = wanted.min(speed * STEEPEST_RISE) as f32;
            strain.since_change = 0.0;
        }
        if is_over && self.speed == 1.0 {
            self.relax();
        }
    }
}

impl Strain {
    fn new(stage: LoadPhase) -> Self {
        Self {
            stage,
            quota: 1,
            frame: 0.0,
            lighter_frame: None,
            frames_measured: 0,
            since_probe: 0.0,
            since_change: f64::MAX,
            keeping_up: 0.0,
        }
    }

    fn is_measured(&self) -> bool {
        !matches!(self.stage, LoadPhase::Trial { .. } | LoadPhase::Measuring)
    }

    /// Whether a frame of one more tick is worth it, if it takes `length`.
    fn gains_by(&self, length: f64) -> bool {
        (self.quota + 1) as f64 / length >= WORTH_A_TICK * self.quota as f64 / self.frame
    }

    /// Takes in a frame that ran `ticks`.
    fn measure(&mut self, length: f64, ticks: u64, ticks_per_second: f64) {
        self.since_probe += length;
        self.since_change += length;
        self.stage = match self.stage {
            // A tick costs at least its share of what a frame takes beyond an empty one.
            LoadPhase::Resting if self.gains_by(self.frame + (self.frame - length).max(0.0) / self.quota as f64) => {
                LoadPhase::Probing(0)
            }
            LoadPhase::Resting => self.settle(),
            stage if ticks == 0 => stage,
            LoadPhase::Trial { .. } | LoadPhase::Measuring => {
                self.follow(length);
                let is_done = self.frames_measured > 1 && self.since_probe > MEASURE_FOR * ticks_per_second;
                if is_done { LoadPhase::Resting } else { LoadPhase::Measuring }
            }
            LoadPhase::Probing(_) if !self.gains_by(length) => self.settle(),
            LoadPhase::Probing(gains) if gains + 1 < PROBES => LoadPhase::Probing(gains + 1),
            LoadPhase::Probing(_) => {
                self.quota = ticks;
                self.lighter_frame = Some(self.frame);
                self.frame = length;
                self.frames_measured = 1;
                LoadPhase::Probing(0)
            }
            LoadPhase::Steady if ticks < self.quota => {
                let lighter = self.lighter_frame.get_or_insert(length);
                *lighter += (length - *lighter) / f64::from(FRAMES_TO_JUDGE);
                self.frames_measured = self.frames_measured.max(FRAMES_TO_JUDGE);
                self.drop_idle_tick();
                LoadPhase::Steady
            }
            LoadPhase::Steady => {
                // One hitch must not slow the match for long.
                self.follow(length.min(2.0 * self.frame + 1.0));
                self.drop_idle_tick();
                LoadPhase::Steady
            }
        };
    }

    /// Lowers the quota if its last tick gains no speed, since longer frames make updates less even.
    fn drop_idle_tick(&mut self) {
        let Some(lighter) = self.lighter_frame.filter(|_| self.frames_measured >= FRAMES_TO_JUDGE) else { return };
        if self.quota as f64 / self.frame < WORTH_KEEPING * (self.quota - 1) as f64 / lighter {
            self.quota -= 1;
            self.frame = lighter;
            self.lighter_frame = None;
        }
    }

    fn follow(&mut self, length: f64) {
        self.frames_measured = self.frames_measured.saturating_add(1);
        self.frame += (length - self.frame) / f64::from(self.frames_measured).min(FRAMES_FOLLOWED);
    }

    fn settle(&mut self) -> LoadPhase {
        self.since_probe = 0.0;
        LoadPhase::Steady
    }
}
