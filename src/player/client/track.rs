//! What updates have said of one actor, and which part of that is drawn now.
//!
//! A track's moment never goes back. It is the client's drawn moment, unless the actor's states came too late for
//! that. It is then played from where it was, faster, until it has caught up.

use std::collections::VecDeque;

use crate::base::space::Spot;
use crate::base::tick::{Moment, Tick};
use crate::gameplay::actor::Actor;
use crate::gameplay::world::{Game, Glance, Hooks, Rules};
use crate::player::presentation::Placed;
use crate::wire::Departure;

/// More than a drawing delay and a horizon of updates together.
const SAMPLES_KEPT: usize = 4096;

pub(super) struct Sample<B> {
    pub(super) tick: Tick,
    /// Boxed, so that the ticks lie close together for the searches of every frame.
    pub(super) actor: Box<Actor<B>>,
    /// Why the actor is not there after this, if it is not.
    pub(super) end: Option<Departure>,
}

/// Samples that are no longer needed, kept for their storage.
#[derive(Default)]
pub(super) struct Spare<B>(Vec<Sample<B>>);

impl<B: Clone> Spare<B> {
    pub(super) fn sample(&mut self, tick: Tick, actor: &Actor<B>) -> Sample<B> {
        let Some(mut sample) = self.0.pop() else { return Sample { tick, actor: Box::new(actor.clone()), end: None } };
        (*sample.actor).clone_from(actor);
        Sample { tick, end: None, ..sample }
    }
}

#[derive(Default)]
pub(super) struct Track<B> {
    /// In order of tick. There is always one.
    samples: VecDeque<Sample<B>>,
    /// The moment that is drawn, and the one that was on the frame before.
    now: Moment,
    before: Moment,
    /// How far it is behind the drawn moment, in the parts of a moment.
    lateness: u64,
    /// Its state is shown as of this tick at the earliest, since the player has seen what happened by then.
    state_from: Tick,
    /// The tick of its end and the tick that this is drawn on, if the news of it came late.
    late_end: Option<(Tick, Tick)>,
    /// Its body when it was spawned, until it has been drawn.
    pub(super) birth: Option<Placed<B>>,
    /// It is in the present, by the newest update, so it is neither drawn nor shot at from here.
    pub(super) is_in_present: bool,
    /// If it is a target whose positions are kept, the furthest that its hitboxes have reached from its position.
    pub(super) reach: Option<f32>,
    /// It is new, or its body changed in the last update that carried it.
    pub(super) is_under_way: bool,
    /// The prediction has changed it.
    pub(super) is_touched: bool,
    pub(super) is_drawn: bool,
}

impl<B: Clone> Track<B> {
    pub(super) fn newest(&self) -> Option<&Sample<B>> {
        self.samples.back()
    }

    /// Whether the actor is there, by the newest update.
    pub(super) fn is_open(&self) -> bool {
        self.newest().is_some_and(|newest| newest.end.is_none())
    }

    pub(super) fn now(&self) -> Moment {
        self.now
    }

    /// Adds a sample. The track's own moment is held back so as not to pass over it, when `drawn` already has.
    pub(super) fn push(&mut self, mut sample: Sample<B>, drawn: Moment, spare: &mut Spare<B>) {
        while self.samples.len() >= SAMPLES_KEPT {
            spare.0.extend(self.samples.pop_front());
        }
        let true_tick = sample.tick;
        sample.tick = sample.tick.max(self.newest().map_or(Tick::ZERO, |newest| newest.tick));
        if self.is_open() && sample.end.is_some() {
            // News of its end may come after that moment has been drawn, and it still gets its last frame.
            sample.tick = sample.tick.max(self.before.tick() + 1);
            self.late_end = Some((true_tick, sample.tick));
        }
        if !self.is_open() && self.samples.back().is_none_or(|newest| self.now >= newest.tick.into()) {
            self.resume_from(sample.tick, drawn);
        }
        self.samples.push_back(sample);
    }

    /// Says that the actor stood as in its newest sample until `tick`, and moved only from then on.
    ///
    /// If that has been drawn already, one that was under way is taken to have been held back by the budget, and goes on
    /// late. Any other is taken to have only just set out, so it stays where shots meet it.
    pub(super) fn hold_until(&mut self, tick: Tick, drawn: Moment, spare: &mut Spare<B>) {
        let Some(newest) = self.samples.back().filter(|newest| newest.end.is_none()) else { return };
        let drawn_until = if self.is_under_way { Tick::ZERO } else { self.now.plus(Moment::PARTS - 1).tick() };
        let still_until = newest.tick.max(tick).max(drawn_until);
        if newest.tick < still_until {
            let held = spare.sample(still_until, &newest.actor);
            self.samples.push_back(held);
        }
        if self.now > still_until.into() {
            self.resume_from(still_until, drawn);
        }
    }

    /// All that was drawn past `tick` was the same picture, or none, so going back to it does not show.
    fn resume_from(&mut self, tick: Tick, drawn: Moment) {
        self.lateness = drawn.parts_since(tick.into());
        self.now = drawn.minus(self.lateness);
        self.before = self.now.minus(1);
    }

    /// The tick on which the actor is drawn as it was on `tick`.
    pub(super) fn drawn_on(&self, tick: Tick) -> Tick {
        self.late_end.filter(|(ended, _)| *ended <= tick).map_or(tick, |(_, drawn)| drawn.max(tick))
    }

    pub(super) fn begin_frame(&mut self) {
        self.before = self.now;
    }

    /// Moves on with the drawn moment, which has just moved by `passed` parts.
    pub(super) fn advance(&mut self, drawn: Moment, passed: u64) {
        self.lateness = self.lateness.saturating_sub(passed / 2);
        self.now = self.now.max(drawn.minus(self.lateness));
    }

    /// Starts drawing the actor now, if its first tick is still to come.
    pub(super) fn hurry(&mut self) {
        if self.shown().is_none()
            && let Some(first) = self.samples.get(self.count_until(self.now))
        {
            self.now = first.tick.into();
        }
    }

    /// Shows the state of `tick`, or the first after it, even before the body gets there.
    pub(super) fn show_state_of(&mut self, tick: Tick) {
        let first = self.samples.get(self.samples.partition_point(|sample| sample.tick < tick));
        if let Some(sample) = first.or(self.samples.back()) {
            self.state_from = self.state_from.max(sample.tick);
        }
    }

    fn count_until(&self, moment: Moment) -> usize {
        self.samples.partition_point(|sample| sample.tick <= moment.tick())
    }

    /// The sample at or before the track's moment. A last one lasts for one frame, however short or long.
    pub(super) fn shown(&self) -> Option<&Sample<B>> {
        let sample = &self.samples[self.count_until(self.now).checked_sub(1)?];
        (sample.end.is_none() || self.before < sample.tick.into()).then_some(sample)
    }

    /// The sample that is shown, or else the one that will be first.
    pub(super) fn nearest(&self) -> Option<&Sample<B>> {
        self.shown().or(self.samples.get(self.count_until(self.now)))
    }

    /// Whether there is more of the actor to draw later on.
    pub(super) fn has_more(&self) -> bool {
        self.count_until(self.now) < self.samples.len()
    }

    pub(super) fn state(&self) -> Option<&Sample<B>> {
        let ahead = self.count_until(self.now.max(self.state_from.into()));
        self.shown().map(|_| &self.samples[ahead - 1])
    }

    /// The sample at or before `moment`, if the actor was there then.
    pub(super) fn sample_at(&self, moment: Moment) -> Option<&Sample<B>> {
        Some(&self.samples[self.count_until(moment).checked_sub(1)?]).filter(|sample| sample.end.is_none())
    }

    pub(super) fn body_at<G: Game<Body = B>>(&self, game: &Hooks<G>, moment: Moment) -> Option<Placed<B>> {
        let after = self.count_until(moment);
        let from = &self.samples[after.checked_sub(1)?];
        let teleports = from.actor.roles.teleports;
        let to = self.samples.get(after).filter(|to| from.end.is_none() && to.actor.roles.teleports == teleports);
        Some(match to.filter(|_| moment > from.tick.into()) {
            Some(to) => Placed {
                body: game.blend(&from.actor.body, &to.actor.body, moment.share(from.tick, to.tick)),
                teleports,
            },
            None => Placed::of(&from.actor),
        })
    }

    /// Where it is at `moment`. A server works that out in the same way, so the two agree to the bit.
    pub(super) fn spot_at<G: Game<Body = B>>(&self, rules: &Rules<G>, moment: Moment) -> Option<Spot> {
        let from = self.sample_at(moment)?;
        let spot = rules.spot(&from.actor)?;
        let Some(to) = self.samples.get(self.count_until(moment)) else { return Some(spot) };
        Some(spot.towards(rules.spot(&to.actor)?, moment.share(from.tick, to.tick)))
    }

    /// Where it has been, oldest first.
    pub(super) fn spots<G: Game<Body = B>>(&self, rules: &Rules<G>) -> impl Iterator<Item = Spot> {
        self.samples.iter().filter_map(|sample| rules.spot(&sample.actor))
    }

    /// A look at it at `past`, while the moment `drawn` is drawn.
    pub(super) fn glance(&self, drawn: Moment, past: Moment) -> Glance {
        let after = self.count_until(past);
        let from = after.checked_sub(1).map_or(Tick::ZERO, |before| self.samples[before].tick);
        Glance { drawn, past, between: [from, self.samples.get(after).map_or(from, |sample| sample.tick)] }
    }

    /// Drops what is needed only for a moment before `oldest`. Returns whether anything is left.
    pub(super) fn forget(&mut self, oldest: Tick, spare: &mut Spare<B>) -> bool {
        let oldest = oldest.min(self.before.tick());
        while self.samples.get(1).is_some_and(|second| second.tick <= oldest) {
            spare.0.extend(self.samples.pop_front());
        }
        let is_over = self.samples.back().is_none_or(|last| last.end.is_some() && last.tick <= oldest);
        if is_over {
            spare.0.extend(self.samples.drain(..));
        }
        !is_over
    }
}
