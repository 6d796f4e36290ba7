//! The states that are known of one actor, and which part of that is drawn now.
//!
//! A track's moment never goes back. It is the client's drawn moment, unless the actor's states came too late for
//! that. It is then played from where it was, faster, until it has caught up.

use std::collections::VecDeque;

use super::blend::Placed;
use super::sample::{Sample, Spare};
use crate::base::space::Spot;
use crate::base::tick::{Moment, Tick};
use crate::gameplay::actor::Actor;
use crate::gameplay::world::{Game, Glance, Hooks, Rules};
use crate::wire::Departure;

/// How late a kill cam draws an actor.
#[derive(Clone, Copy, Default)]
pub(crate) struct Delay {
    pub(crate) ticks: u64,
    /// Only its body and its life are late.
    pub(crate) spares_state: bool,
}

/// The ticks of the two samples that are drawn from: the one for the body, and the one for the rest of the state.
type ShownTicks = Option<[Tick; 2]>;

#[derive(Default)]
pub(crate) struct Track<B> {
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
    /// The tick that its spawning is drawn on, if this machine was told of that.
    pub(super) born: Option<Tick>,
    /// It is in the present, by the newest update, so it is neither drawn nor shot at from here.
    pub(crate) is_in_present: bool,
    /// If it is a target whose positions are kept, the furthest that its hitboxes have reached from its position.
    pub(crate) reach: Option<f32>,
    /// It is new, or its body changed in the last update that carried it.
    pub(super) is_under_way: bool,
    /// The prediction has changed it.
    is_touched: bool,
    is_drawn: bool,
    /// The count of returns of the sample that was last shown, unless a frame has been without the actor since.
    returns_shown: Option<u8>,
    /// What was shown at the last [`refresh`](Self::refresh), unless there has been news since.
    refreshed: Option<ShownTicks>,
    /// It has nothing left to play, so `now` and `before` are not kept up.
    is_resting: bool,
    delay: Delay,
}

impl<B: Clone> Track<B> {
    pub(crate) fn newest(&self) -> Option<&Sample<B>> {
        self.samples.back()
    }

    /// Whether the actor is there, by the newest update.
    pub(crate) fn is_open(&self) -> bool {
        self.newest().is_some_and(|newest| newest.end.is_none())
    }

    pub(super) fn is_drawn(&self) -> bool {
        self.is_drawn
    }

    pub(crate) fn delay(&self) -> Delay {
        self.delay
    }

    /// Their bodies may be of earlier ticks.
    pub(crate) fn states(&self) -> impl Iterator<Item = &Actor<B>> {
        self.samples.iter().map(|sample| sample.state())
    }

    /// Its own moment, while the scene's is `drawn`.
    pub(crate) fn now(&self, drawn: Moment) -> Moment {
        if self.is_resting { self.delayed(drawn) } else { self.now }
    }

    /// The same, but no later than late states can set it back to, since an animation must not run backwards. `complete`
    /// is the last update that surely left nothing out.
    pub(super) fn steady_moment(&self, drawn: Moment, complete: Tick) -> Moment {
        let awaited = self.newest().filter(|newest| self.is_under_way && newest.end.is_none());
        awaited.map_or(self.now(drawn), |newest| self.now(drawn).min(newest.tick.max(complete).into()))
    }

    fn delayed(&self, drawn: Moment) -> Moment {
        drawn.minus(self.delay.ticks * Moment::PARTS)
    }

    /// A copy that is drawn from `start` on.
    pub(super) fn replayed(&self, start: Moment, delay: Delay) -> Self
    where
        B: Default,
    {
        let mut track = Self { samples: self.samples.clone(), delay, ..Self::default() };
        track.now = track.delayed(start);
        track.before = track.now;
        track
    }

    /// Rests, if it would show the same on every frame until there is news.
    pub(super) fn try_to_rest(&mut self, drawn: Moment) -> bool {
        let is_settled = self.is_drawn && !self.is_touched && self.now == self.delayed(drawn) && self.lateness == 0;
        self.is_resting = is_settled && self.samples.len() == 1 && self.is_open();
        self.is_resting
    }

    /// `drawn` is the scene's moment, and `before` was that on the last frame.
    pub(super) fn wake(&mut self, drawn: Moment, before: Moment) {
        self.is_resting = false;
        self.now = self.delayed(drawn);
        self.before = self.delayed(before);
    }

    /// Makes room for one more sample.
    pub(super) fn keep_at_most(&mut self, samples: usize, spare: &mut Spare<B>) {
        while self.samples.len() >= samples {
            spare.recycle(self.samples.pop_front());
        }
    }

    /// Adds a sample. The track's own moment is held back so as not to pass over it, when `drawn` already has.
    pub(super) fn push(&mut self, mut sample: Sample<B>, drawn: Moment) {
        self.refreshed = None;
        let true_tick = sample.tick;
        sample.tick = sample.tick.max(self.newest().map_or(Tick::ZERO, |newest| newest.tick));
        if let Some(newest) = self.newest() {
            sample.returns = newest.returns.wrapping_add(newest.end.is_some().into());
        }
        if self.is_open() && sample.end.is_some() {
            // News of its end may come after that moment has been drawn, and it still gets its last frame.
            sample.tick = sample.tick.max(self.before.tick() + 1);
            self.late_end = Some((true_tick, sample.tick));
        }
        if !self.is_open() && self.samples.back().is_none_or(|newest| self.now >= newest.tick.into()) {
            self.resume_from(sample.tick, drawn);
        }
        if sample.end == Some(Departure::Hidden) {
            // A shot can still meet it where it is drawn, and the prediction then needs it as a whole actor.
            self.samples.iter_mut().for_each(Sample::make_whole);
        }
        self.samples.push_back(sample);
    }

    /// Says that the actor stood as in its newest sample until `tick`, and moved only from then on.
    ///
    /// If that has been drawn already, one that was under way is taken to have been held back by the budget, and goes on
    /// late. Any other is taken to have only just set out, so it stays where shots meet it.
    pub(super) fn hold_until(&mut self, tick: Tick, drawn: Moment) {
        let Some(newest) = self.samples.back().filter(|newest| newest.end.is_none()) else { return };
        let drawn_until = if self.is_under_way { Tick::ZERO } else { self.now.plus(Moment::PARTS - 1).tick() };
        let still_until = newest.tick.max(tick).max(drawn_until);
        if newest.tick < still_until {
            let held = newest.repeated(still_until);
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
        self.returns_shown = self.returns_shown.filter(|_| self.is_drawn);
    }

    /// Moves on with the drawn moment, which has just moved by `passed` parts.
    pub(super) fn advance(&mut self, drawn: Moment, passed: u64) {
        self.lateness = self.lateness.saturating_sub(passed / 2);
        self.now = self.now.max(self.delayed(drawn).minus(self.lateness));
        if self.delay.spares_state {
            self.state_from = self.state_from.max(drawn.tick());
        }
    }

    /// Works out whether it is drawn. Returns whether that, or the state that it shows, may have changed.
    pub(crate) fn refresh(&mut self, is_in_foreground: bool, is_touched: bool) -> bool {
        let was_drawn = self.is_drawn;
        self.is_drawn = !self.is_in_present && !is_in_foreground && self.shown().is_some();
        if self.is_drawn {
            self.birth = None;
        }
        // What the player has predicted of it has been shown, and must not be taken back when it is confirmed.
        let has_prediction = std::mem::replace(&mut self.is_touched, is_touched) || is_touched;
        if has_prediction {
            self.state_from = self.state_from.max(self.newest().map_or(Tick::ZERO, |newest| newest.tick));
            self.refreshed = None;
            return true;
        }
        let shown = self.shown().zip(self.state()).map(|(body, state)| [body.tick, state.tick]);
        self.refreshed.replace(shown) != Some(shown) || was_drawn != self.is_drawn
    }

    /// Where it went out of view, if it has just come back and no frame has been without it.
    pub(super) fn take_return(&mut self) -> Option<Placed<B>> {
        let returns = self.shown()?.returns;
        let before = self.returns_shown.replace(returns)?;
        // One that is back only to end is drawn where it does, since the cues of that play there.
        if before == returns || self.newest()?.end == Some(Departure::Despawned) {
            return None;
        }
        let last = self.samples.iter().find(|sample| sample.returns == before && sample.end.is_some())?;
        Some(last.placed().cloned())
    }

    /// Goes on to the teleport that gave the actor this count, if that is still to come. The player has seen it already.
    pub(super) fn skip_to_teleport(&mut self, teleports: u32) {
        let is_after = |sample: &&Sample<B>| sample.state().roles.teleports == teleports;
        if let Some(first) = self.samples.iter().skip(self.count_until(self.now).saturating_sub(1)).find(is_after) {
            self.now = self.now.max(first.tick.into());
        }
    }

    /// How it last left the scene, or else how it is about to.
    pub(super) fn departure(&self) -> Option<Departure> {
        if self.is_in_present {
            // It was drawn ahead of the track, which may only have got to an earlier time that it was hidden.
            return self.newest()?.end;
        }
        self.departure_by(self.now.tick())
    }

    /// How it had last left the scene by `tick`, or else how it first does.
    pub(crate) fn departure_by(&self, tick: Tick) -> Option<Departure> {
        let past = self.samples.range(..self.count_until(tick.into()));
        past.rev().chain(&self.samples).find_map(|sample| sample.end)
    }

    /// The tick of the first sample from `tick` on, if the actor has teleported or been despawned since the one before.
    pub(crate) fn break_at(&self, tick: Tick) -> Option<Tick> {
        let next = self.samples.partition_point(|sample| sample.tick < tick);
        let (before, after) = (self.samples.get(next.checked_sub(1)?)?, self.samples.get(next)?);
        let has_teleported = before.state().roles.teleports != after.state().roles.teleports;
        (has_teleported || after.end == Some(Departure::Despawned)).then_some(after.tick)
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
    pub(crate) fn nearest(&self) -> Option<&Sample<B>> {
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
    pub(crate) fn sample_at(&self, moment: Moment) -> Option<&Sample<B>> {
        Some(&self.samples[self.count_until(moment).checked_sub(1)?]).filter(|sample| sample.end.is_none())
    }

    /// Whether an update had the actor by `moment`. One that was spawned between two updates is drawn from its birth,
    /// but a server keeps poses only from the second of them.
    pub(crate) fn is_captured_by(&self, moment: Moment, ticks_per_update: u64) -> bool {
        let last_update = Tick::new(moment.tick().get() / ticks_per_update * ticks_per_update);
        let is_carried = |born| self.samples.get(1).is_some_and(|first| first.tick == born && born == last_update);
        self.born.is_none_or(|born| born < last_update || is_carried(born))
    }

    pub(crate) fn body_at<G: Game<Body = B>>(&self, game: &Hooks<G>, moment: Moment) -> Option<Placed<B>> {
        let after = self.count_until(moment);
        let from = &self.samples[after.checked_sub(1)?];
        let to = self.samples.get(after).filter(|_| from.end.is_none() && moment > from.tick.into());
        let placed = from.placed();
        let between = to.and_then(|to| placed.towards(game, to.placed(), moment.share(from.tick, to.tick)));
        Some(between.unwrap_or_else(|| placed.cloned()))
    }

    /// Where it is at `moment`. A server works that out in the same way, so the two agree to the bit.
    pub(crate) fn spot_at<G: Game<Body = B>>(&self, rules: &Rules<G>, moment: Moment) -> Option<Spot> {
        let from = self.sample_at(moment)?;
        let spot = from.spot(rules)?;
        let Some(to) = self.samples.get(self.count_until(moment)) else { return Some(spot) };
        Some(spot.towards(to.spot(rules)?, moment.share(from.tick, to.tick)))
    }

    /// Where it has been, oldest first.
    pub(crate) fn spots<G: Game<Body = B>>(&self, rules: &Rules<G>) -> impl Iterator<Item = Spot> {
        self.samples.iter().filter_map(|sample| sample.spot(rules))
    }

    /// A look at it at `past`, while the moment `drawn` is drawn.
    pub(crate) fn glance(&self, drawn: Moment, past: Moment) -> Glance {
        let after = self.count_until(past);
        let from = after.checked_sub(1).map_or(Tick::ZERO, |before| self.samples[before].tick);
        Glance { drawn, past, between: [from, self.samples.get(after).map_or(from, |sample| sample.tick)] }
    }

    /// Drops the samples that have been replaced by `tick`.
    pub(super) fn drop_before(&mut self, tick: Tick, spare: &mut Spare<B>) {
        while self.samples.get(1).is_some_and(|second| second.tick <= tick) {
            spare.recycle(self.samples.pop_front());
        }
    }

    /// Drops what is needed only for a moment before `oldest`. That is everything, once the actor has gone.
    pub(super) fn forget(&mut self, oldest: Tick, spare: &mut Spare<B>) {
        let oldest = oldest.min(self.before.tick());
        self.drop_before(oldest, spare);
        if self.samples.back().is_some_and(|last| last.end.is_some() && last.tick <= oldest) {
            spare.recycle(self.samples.drain(..));
        }
    }
}
