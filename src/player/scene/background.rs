//! The past in which actors are drawn from the states that this machine has been given.
//!
//! Only the tracks with something left to play are visited on a frame. The others rest until news comes.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::blend::Placed;
use super::sample::{Sample, Spare};
use super::track::{Delay, Track};
use crate::base::id::ActorId;
use crate::base::tick::{Moment, Tick};
use crate::gameplay::actor::Actor;
use crate::wire::Departure;

/// More than a drawing delay and a horizon of updates together.
const SAMPLES_KEPT: usize = 4096;

/// How an actor's state differs from the last that its track was given.
#[derive(Clone, Copy)]
pub(crate) struct StateChange {
    pub(crate) has_moved: bool,
    /// Nothing but its body may differ.
    pub(crate) is_body_only: bool,
}

#[derive(Default)]
pub(crate) struct Background<B> {
    /// An actor is in at most one of these two.
    playing: BTreeMap<ActorId, Track<B>>,
    resting: BTreeMap<ActorId, Track<B>>,
    /// The moment that is drawn, and the one that was on the frame before.
    moment: Moment,
    moment_before: Moment,
    /// The tick of the last complete update, if states can come late.
    pub(crate) complete: Option<Tick>,
    /// How many more samples than usual a track may hold.
    extra_samples: usize,
    spare: Spare<B>,
}

impl<B: Clone + Default> Background<B> {
    /// One whose drawn moment may be `ticks` further behind its news than a client's is.
    pub(crate) fn trailing_by(ticks: u64) -> Self {
        Self { extra_samples: ticks as usize, ..Self::default() }
    }

    /// A copy that is drawn from `start` on, with each actor as late as `delay_of` says.
    pub(crate) fn replayed(&self, start: Tick, delay_of: impl Fn(ActorId) -> Delay) -> Self {
        let playing = self.iter().map(|(id, track)| (id, track.replayed(start.into(), delay_of(id)))).collect();
        Self {
            playing,
            moment: start.into(),
            moment_before: start.into(),
            extra_samples: self.extra_samples,
            ..Self::default()
        }
    }

    pub(crate) fn moment(&self) -> Moment {
        self.moment
    }

    /// The moment by which the lasting cues of `track` go.
    pub(super) fn steady_moment(&self, track: &Track<B>) -> Moment {
        self.complete.map_or(track.now(self.moment), |complete| track.steady_moment(self.moment, complete))
    }

    pub(crate) fn len(&self) -> usize {
        self.playing.len() + self.resting.len()
    }

    /// In no order.
    pub(crate) fn iter(&self) -> impl Iterator<Item = (ActorId, &Track<B>)> {
        self.playing.iter().chain(&self.resting).map(|(id, track)| (*id, track))
    }

    pub(crate) fn get(&self, id: ActorId) -> Option<&Track<B>> {
        self.playing.get(&id).or_else(|| self.resting.get(&id))
    }

    /// The track, which is visited again from now on.
    pub(crate) fn get_mut(&mut self, id: ActorId) -> Option<&mut Track<B>> {
        self.wake(id);
        self.playing.get_mut(&id)
    }

    /// Has the tracks of `ids` visited again from now on.
    pub(super) fn wake_all(&mut self, ids: impl Iterator<Item = ActorId>) {
        if !self.resting.is_empty() {
            ids.for_each(|id| self.wake(id));
        }
    }

    fn wake(&mut self, id: ActorId) {
        if let Some(mut track) = self.resting.remove(&id) {
            track.wake(self.moment, self.moment_before);
            self.playing.insert(id, track);
        }
    }

    fn push(&mut self, id: ActorId, sample: Sample<B>) -> &mut Track<B> {
        self.wake(id);
        let track = self.playing.entry(id).or_default();
        track.keep_at_most(SAMPLES_KEPT + self.extra_samples, &mut self.spare);
        track.push(sample, self.moment);
        track
    }

    /// Starts a track with `state`, where it was when it was spawned on `tick`.
    pub(crate) fn add_birth(&mut self, tick: Tick, state: &Actor<B>, birth: Placed<B>) {
        let actor = self.spare.copy_at(state, birth.as_ref());
        let track = self.push(state.id, Sample::new(tick, actor));
        track.birth = Some(birth);
        track.born = Some(tick);
        track.is_under_way = true;
    }

    /// Adds the state of `tick`. The actor stood as it last did until `still_until`.
    pub(crate) fn add_state(&mut self, tick: Tick, state: &Actor<B>, still_until: Tick, change: StateChange) {
        let StateChange { has_moved, is_body_only } = change;
        let drawn = self.moment;
        let mut is_new = false;
        let mut moved = None;
        if let Some(track) = self.get_mut(state.id) {
            is_new = track.birth.is_some();
            track.is_under_way = is_new || (track.is_under_way && has_moved);
            track.hold_until(still_until, drawn);
            // The sample of a birth may be from before a teleport.
            let is_alike = |last: &&Sample<B>| last.end.is_none() && last.state().roles == state.roles;
            moved = track.newest().filter(|_| is_body_only).filter(is_alike).map(|last| last.moved(tick, &state.body));
        }
        let sample = moved.unwrap_or_else(|| Sample::new(tick, self.spare.copy(state)));
        self.push(state.id, sample).is_under_way = is_new || has_moved;
    }

    /// Ends a track with the `state` in which its actor was despawned on `tick`.
    pub(crate) fn add_death(&mut self, tick: Tick, state: &Actor<B>, still_until: Tick) {
        let drawn = self.moment;
        let living = self.get_mut(state.id).filter(|track| track.is_open()).and_then(|track| {
            track.hold_until(still_until.min(tick - 1), drawn);
            track.newest().cloned()
        });
        // Despawning has ended its abilities, and what they held is to be drawn to the last.
        let mut actor = self.spare.copy_at(living.as_ref().map_or(state, Sample::state), Placed::of(state));
        Arc::make_mut(&mut actor).attributes.clone_from(&state.attributes);
        self.push(state.id, Sample::new(tick, actor).ending(Departure::Despawned));
    }

    /// Ends a track as it last was, unless it has ended already.
    pub(crate) fn add_departure(&mut self, tick: Tick, id: ActorId, departure: Departure) {
        if let Some(newest) = self.get(id).and_then(Track::newest).filter(|newest| newest.end.is_none()) {
            let last = newest.repeated(tick).ending(departure);
            self.push(id, last);
        }
    }

    /// Adds all the actors of `tick`. Any other has left, in the way that `departure_of` says.
    pub(crate) fn add_tick<'a>(
        &mut self,
        tick: Tick,
        living: impl Iterator<Item = &'a Actor<B>>,
        despawned: &[Actor<B>],
        departure_of: impl Fn(ActorId) -> Departure,
    ) where
        B: 'a,
    {
        for actor in living {
            self.add_state(tick, actor, tick - 1, StateChange { has_moved: true, is_body_only: false });
        }
        for actor in despawned {
            self.add_death(tick, actor, tick - 1);
        }
        let is_missing = |track: &Track<B>| track.newest().is_some_and(|last| last.end.is_none() && last.tick < tick);
        let missing: Vec<_> = self.iter().filter(|(_, track)| is_missing(track)).map(|(id, _)| id).collect();
        for id in missing {
            self.add_departure(tick, id, departure_of(id));
        }
    }

    /// Drops the samples that a frame passes over on its way to `tick`.
    pub(crate) fn skip_to(&mut self, tick: Tick) {
        for track in self.playing.values_mut() {
            track.drop_before(tick, &mut self.spare);
        }
    }

    pub(crate) fn begin_frame(&mut self) {
        self.moment_before = self.moment;
        for track in self.playing.values_mut() {
            track.begin_frame();
        }
    }

    pub(crate) fn advance(&mut self, drawn: Moment) {
        let passed = drawn.parts_since(std::mem::replace(&mut self.moment, drawn));
        for track in self.playing.values_mut() {
            track.advance(drawn, passed);
        }
    }

    /// The tracks that do not rest.
    pub(crate) fn playing(&mut self) -> impl Iterator<Item = (ActorId, &mut Track<B>)> {
        self.playing.iter_mut().map(|(id, track)| (*id, track))
    }

    /// Drops what is needed only for a moment before `oldest`, and lets the tracks rest that have nothing to play.
    pub(crate) fn forget(&mut self, oldest: Tick) {
        let is_done = |_: &ActorId, track: &mut Track<B>| {
            track.forget(oldest, &mut self.spare);
            track.newest().is_none() || track.try_to_rest(self.moment)
        };
        let done = self.playing.extract_if(.., is_done);
        self.resting.extend(done.filter(|(_, track)| track.newest().is_some()));
    }
}
