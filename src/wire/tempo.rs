//! How the match's time follows from the server's steady time.
//!
//! Steady time is counted in ticks too, and slows only for a server that cannot keep up. Clocks are matched in it, so a pause disturbs none.
//! A change is announced ahead, and each machine then reaches it on the same tick.

use std::collections::VecDeque;

use serde::{Deserialize, Serialize};

use crate::base::net::Disconnect;
use crate::base::tick::Moment;

/// The highest time scale.
pub(crate) const FASTEST: f32 = 4.0;
/// The lowest speed of a server that cannot keep up.
pub(crate) const SLOWEST: f32 = 0.01;
/// Enough for a scale that is changed on every frame, for as far back as any clock lags.
const PACES_KEPT: usize = 1024;

/// A stretch of time at one scale.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct Pace {
    /// When it begins, in steady time and in the match's.
    from: Moment,
    moment: Moment,
    scale: f32,
}

impl Pace {
    pub(crate) fn moment(&self) -> Moment {
        self.moment
    }
}

/// The paces in order. There is always one.
#[derive(Clone, Debug)]
pub(crate) struct Tempo(VecDeque<Pace>);

impl Tempo {
    fn pace_at(&self, steady: f64) -> &Pace {
        &self.0[self.0.partition_point(|pace| pace.from.ticks() <= steady).saturating_sub(1)]
    }

    fn last(&self) -> &Pace {
        &self.0[self.0.len() - 1]
    }

    /// The match's time at a steady time, both in fractional ticks.
    pub(crate) fn time_at(&self, steady: f64) -> f64 {
        let pace = self.pace_at(steady);
        pace.moment.ticks() + (steady - pace.from.ticks()) * f64::from(pace.scale)
    }

    pub(crate) fn scale_at(&self, steady: f64) -> f32 {
        self.pace_at(steady).scale
    }

    /// The paces that a client needs from `steady` on.
    pub(crate) fn since(&self, steady: Moment) -> Vec<Pace> {
        let first = self.0.partition_point(|pace| pace.from <= steady).saturating_sub(1);
        self.0.range(first..).copied().collect()
    }

    /// Changes the scale at `earliest`, or when the last change happens if that is later.
    pub(crate) fn schedule(&mut self, earliest: Moment, scale: f32) -> Pace {
        let from = earliest.max(self.last().from);
        let mut moment = Moment::from_ticks(self.time_at(from.ticks()));
        if scale == 0.0 {
            // A pause begins with a tick, so that there is an update to say how things stand.
            moment = moment.plus(Moment::PARTS - 1).tick().into();
        }
        let pace = Pace { from, moment, scale };
        self.push(pace);
        pace
    }

    /// Has the match run on from `earliest`, at no less than its own speed, to a tick that is a multiple of `every`.
    /// Returns that pace, and when to pause in order to stop on that tick. There is none if a pause would anyway.
    pub(crate) fn run_on(&mut self, earliest: Moment, every: u64) -> Option<(Pace, Moment)> {
        let Pace { from, scale, .. } = *self.last();
        let moment = Moment::from_ticks(self.time_at(earliest.max(from).ticks()));
        let next_tick = moment.plus(Moment::PARTS - 1).tick().get();
        if scale == 0.0 || next_tick.is_multiple_of(every) {
            return None;
        }
        let pace = self.schedule(earliest, scale.max(1.0));
        // A pause rounds up to a tick, so this aims a little short.
        let ticks_left = next_tick.next_multiple_of(every) as f64 - 0.01 - moment.ticks();
        Some((pace, Moment::from_ticks(pace.from.ticks() + ticks_left / f64::from(pace.scale))))
    }

    /// Takes in a pace that the server has announced.
    pub(crate) fn follow(&mut self, pace: Pace) -> Result<(), Disconnect> {
        let last = self.last();
        let is_in_order = pace.from >= last.from && pace.moment >= last.moment;
        if !(0.0..=FASTEST).contains(&pace.scale) || !is_in_order {
            return Err(Disconnect::malformed("a time scale is out of range or out of order"));
        }
        self.push(pace);
        Ok(())
    }

    fn push(&mut self, pace: Pace) {
        self.0.pop_back_if(|last| last.from == pace.from);
        self.0.push_back(pace);
        if self.0.len() > PACES_KEPT {
            self.0.pop_front();
        }
    }
}

impl Default for Tempo {
    fn default() -> Self {
        Self([Pace { from: Moment::default(), moment: Moment::default(), scale: 1.0 }].into())
    }
}
