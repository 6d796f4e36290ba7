//! The past in which watched actors are drawn, and the way between it and the present.
//!
//! An actor that changes timeline is drawn on its new one, plus a share of the gap to where it was. That share falls
//! with the drawn moment, so the server can work it out for a shot.

use std::collections::{BTreeMap, VecDeque};
use std::sync::OnceLock;

use super::aiming::TargetIndex;
use super::replica::{Farewell, Replica};
use super::track::{Spare, Track};
use crate::base::codec;
use crate::base::id::{ActorId, PlayerId};
use crate::base::net::Disconnect;
use crate::base::tick::{Gap, Lag, Moment, Tick};
use crate::gameplay::actor::Actor;
use crate::gameplay::world::{Game, Hooks, Rules};
use crate::player::presentation::{Foreground, Offset, Placed};
use crate::wire::{Birth, Departure, Welcome};

/// The most actors that are drawn or waiting to be.
const TRACK_LIMIT: usize = 1 << 18;
/// More than a drawing delay and a horizon of updates together.
const UPDATES_KEPT: usize = 4096;

/// Where an actor is drawn.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Side {
    Past,
    Present,
}

struct Switch<B> {
    to: Side,
    offset: Offset<B>,
    start: Moment,
}

pub(super) struct Drawing<G: Game> {
    pub(super) tracks: BTreeMap<ActorId, Track<G::Body>>,
    switches: BTreeMap<ActorId, Switch<G::Body>>,
    /// The drawn moment, as the tracks were last told it.
    moment: Moment,
    /// The ticks of the updates that have come lately.
    updates: VecDeque<Tick>,
    /// The newest update that left no change out.
    pub(super) complete: Tick,
    ticks_per_update: u64,
    switching: u64,
    spare: Spare<G::Body>,
    /// It is made by the first search after an update.
    pub(super) targets: OnceLock<TargetIndex>,
}

impl<G: Game> Drawing<G> {
    pub(super) fn new() -> Self {
        Self {
            tracks: BTreeMap::new(),
            switches: BTreeMap::new(),
            moment: Moment::default(),
            updates: VecDeque::new(),
            complete: Tick::ZERO,
            ticks_per_update: 1,
            switching: 0,
            spare: Spare::default(),
            targets: OnceLock::new(),
        }
    }

    pub(super) fn configure(&mut self, welcome: Welcome) {
        self.ticks_per_update = welcome.ticks_per_update.max(1).into();
        self.switching = welcome.switching.into();
    }

    /// Takes in the piece of `tick` that `replica` has just applied.
    pub(super) fn record(
        &mut self,
        rules: &Rules<G>,
        player: PlayerId,
        replica: &Replica<G>,
        tick: Tick,
        foreground: &Foreground<G::Body>,
    ) -> Result<(), Disconnect> {
        let news = &replica.news;
        self.targets.take();
        // An actor stood still for as long as updates left it out, and is never drawn moving for long on the
        // strength of one sample.
        let longest_gap = u64::from(rules.rate().get() / 2).max(2 * self.ticks_per_update);
        let still_until = self.complete.max(tick - longest_gap);

        for farewell in &news.farewells {
            self.record_farewell(farewell, still_until, foreground)?;
        }
        for &(id, departure) in &news.departures {
            let Some(track) = self.tracks.get_mut(&id).filter(|track| track.is_open()) else { continue };
            let Some(mut last) = track.newest().map(|newest| self.spare.sample(tick, &newest.actor)) else { continue };
            last.end = Some(departure);
            track.push(last, self.moment, &mut self.spare);
        }
        for (id, first) in &news.births {
            if let Some(actor) = replica.world.get(*id).filter(|_| !self.tracks.contains_key(id)) {
                self.record_birth(actor, first)?;
            }
        }
        for &(id, has_moved) in &news.carried {
            let Some(actor) = replica.world.get(id) else { continue };
            let track = self.tracks.entry(id).or_default();
            let is_new = track.birth.is_some();
            track.is_in_present = actor.is_in_present_for(player);
            if rules.keeps_position_of(rules.view(actor, tick)) {
                track.reach = Some(rules.reach(rules.view(actor, tick)).max(track.reach.unwrap_or(0.0)));
            }
            track.is_under_way = is_new || (track.is_under_way && has_moved);
            track.hold_until(still_until, self.moment, &mut self.spare);
            track.push(self.spare.sample(tick, actor), self.moment, &mut self.spare);
            track.is_under_way = is_new || has_moved;
        }
        if self.updates.back() < Some(&tick) {
            self.updates.push_back(tick);
        }
        if self.updates.len() > UPDATES_KEPT {
            self.updates.pop_front();
        }
        if news.is_complete {
            self.complete = tick;
        }
        if self.tracks.len() > TRACK_LIMIT { Err(Disconnect::malformed("too many actors")) } else { Ok(()) }
    }

    /// Starts a track with `state` where `first` has it.
    fn record_birth(&mut self, state: &Actor<G::Body>, first: &Birth) -> Result<(), Disconnect> {
        let mut sample = self.spare.sample(first.tick, state);
        sample.actor.body = codec::decode(&first.body)?;
        sample.actor.roles.teleports = first.teleports;
        let track = self.tracks.entry(state.id).or_default();
        track.birth = Some(Placed::of(&sample.actor));
        track.is_under_way = true;
        track.push(sample, self.moment, &mut self.spare);
        Ok(())
    }

    fn record_farewell(
        &mut self,
        Farewell { tick, state, birth }: &Farewell<G::Body>,
        still_until: Tick,
        foreground: &Foreground<G::Body>,
    ) -> Result<(), Disconnect> {
        let id = state.id;
        let mut last = match self.tracks.get_mut(&id).filter(|track| track.is_open()) {
            Some(track) => {
                track.hold_until(still_until.min(*tick - 1), self.moment, &mut self.spare);
                let Some(newest) = track.newest() else { return Ok(()) };
                // Despawning has ended its abilities, and what they held is to be drawn to the last.
                let mut last = self.spare.sample(*tick, &newest.actor);
                last.actor.body.clone_from(&state.body);
                last.actor.roles.teleports = state.roles.teleports;
                last
            }
            None => {
                if let Some(birth) = birth {
                    self.record_birth(state, birth)?;
                }
                // If the prediction has drawn its life, the past must not draw it again.
                let was_predicted = foreground.has(id) || foreground.final_body(id).is_some();
                let track = self.tracks.entry(id).or_default();
                track.is_in_present = was_predicted;
                self.spare.sample(*tick, state)
            }
        };
        last.end = Some(Departure::Despawned);
        self.tracks.entry(id).or_default().push(last, self.moment, &mut self.spare);
        Ok(())
    }

    pub(super) fn begin_frame(&mut self) {
        for track in self.tracks.values_mut() {
            track.begin_frame();
        }
    }

    pub(super) fn advance(&mut self, drawn: Moment) {
        let passed = drawn.parts_since(std::mem::replace(&mut self.moment, drawn));
        for track in self.tracks.values_mut() {
            track.advance(drawn, passed);
        }
    }

    /// Drops what is needed only for a moment before `oldest`.
    pub(super) fn forget(&mut self, oldest: Tick) {
        self.tracks.retain(|_, track| track.forget(oldest, &mut self.spare));
        self.switches.retain(|_, switch| switch.start.tick() + self.switching >= oldest);
        while self.updates.get(1).is_some_and(|second| *second <= oldest) {
            self.updates.pop_front();
        }
    }

    /// Starts drawing an actor from one timeline to the other. `was` and `should` are its places on each.
    pub(super) fn switch(
        &mut self,
        game: &Hooks<G>,
        id: ActorId,
        to: Side,
        mut was: Placed<G::Body>,
        should: Placed<G::Body>,
    ) {
        self.shift(game, id, self.moment, &mut was);
        self.switches.insert(id, Switch { to, offset: Offset::new(was.body, should), start: self.moment });
    }

    pub(super) fn is_switching(&self, id: ActorId, moment: Moment) -> bool {
        self.switches.get(&id).is_some_and(|switch| moment.share_left(switch.start, self.switching) > 0.0)
    }

    /// Moves a body by as much as it still had to go to its timeline, when `moment` was drawn.
    pub(super) fn shift(&self, game: &Hooks<G>, id: ActorId, moment: Moment, placed: &mut Placed<G::Body>) {
        if let Some(switch) = self.switches.get(&id) {
            switch.offset.apply(game, moment.share_left(switch.start, self.switching), placed);
        }
    }

    /// `claim` as it travels with the input or command of `tick`.
    pub(super) fn lag(&self, claim: Moment, tick: Tick) -> Lag {
        let after = self.updates.partition_point(|update| *update <= claim.tick());
        let around = after.checked_sub(1).and_then(|before| self.updates.get(before)).zip(self.updates.get(after));
        let gap = around.map_or_else(Gap::default, |(from, to)| {
            let [from, here, to] = [*from, claim.tick(), *to].map(|tick| tick.get() / self.ticks_per_update);
            Gap::new(here - from, to.saturating_sub(here + 1))
        });
        Lag::between(claim, tick).across(gap)
    }

    /// The tick of the last update that is at or before `tick`.
    pub(super) fn update_before(&self, tick: Tick) -> Tick {
        let after = self.updates.partition_point(|update| *update <= tick);
        after.checked_sub(1).map_or(Tick::ZERO, |before| self.updates[before])
    }

    pub(super) fn moment(&self) -> Moment {
        self.moment
    }

    /// The actors that are changing timeline, or lately were.
    pub(super) fn switching(&self) -> impl Iterator<Item = ActorId> {
        self.switches.keys().copied()
    }

    pub(super) fn is_going_to_past(&self, id: ActorId) -> bool {
        self.switches.get(&id).is_some_and(|switch| switch.to == Side::Past)
    }
}
