//! Where bodies are drawn: others on a delayed, interpolated timeline, and the player's own between ticks.

use std::collections::{BTreeMap, VecDeque};
use std::time::Duration;

use super::replica::Replica;
use crate::actor::Actor;
use crate::id::{ActorId, Counts, LastingCueId, PlayerId};
use crate::rewind::{Probe, Rig};
use crate::tick::{Moment, Tick};
use crate::world::{Game, Rules, World};

/// More than a drawing delay and a horizon of updates together.
const SAMPLES_KEPT: usize = 4096;

#[derive(Default)]
struct Sample<B> {
    tick: Tick,
    body: B,
    teleports: u32,
    rig: Option<Rig>,
    cues: Counts<LastingCueId>,
}

impl<B: Clone> Sample<B> {
    fn set(&mut self, tick: Tick, body: &B, teleports: u32, cues: &Counts<LastingCueId>, rig: Option<&Rig>) {
        self.tick = tick;
        self.teleports = teleports;
        self.rig = rig.cloned();
        self.body.clone_from(body);
        self.cues.clone_from(cues);
    }
}

/// What updates have said of one actor.
#[derive(Default)]
struct Track<B> {
    samples: VecDeque<Sample<B>>,
    left: Option<Tick>,
    owner: Option<PlayerId>,
}

impl<B> Track<B> {
    /// The samples on either side of `moment`, and how far it is from the first to the second.
    fn around(&self, moment: Moment) -> Option<(&Sample<B>, &Sample<B>, f32)> {
        if self.left.is_some_and(|left| moment.tick() >= left) {
            return None;
        }
        let after = self.samples.partition_point(|sample| sample.tick <= moment.tick());
        let from = &self.samples[after.checked_sub(1)?];
        Some(match self.samples.get(after).filter(|to| to.teleports == from.teleports) {
            Some(to) => (from, to, moment.share(from.tick, to.tick)),
            None => (from, from, 0.0),
        })
    }
}

/// One of the player's own bodies.
struct Own<B> {
    /// As it was a tick before the newest.
    previous: (B, u32),
    /// A correction that is fading: what was drawn, what should have been, and how much of the gap is left.
    error: Option<(B, B, f32)>,
}

pub(super) struct Drawing<G: Game> {
    tracks: BTreeMap<ActorId, Track<G::Body>>,
    own: BTreeMap<ActorId, Own<G::Body>>,
    /// The newest update that left no change out.
    complete: Tick,
    spare: Vec<Sample<G::Body>>,
    /// What was drawn of each own body just before a replay.
    before_replay: Vec<(ActorId, G::Body, u32)>,
}

impl<G: Game> Drawing<G> {
    pub(super) fn new() -> Self {
        Self {
            tracks: BTreeMap::new(),
            own: BTreeMap::new(),
            complete: Tick::ZERO,
            spare: Vec::new(),
            before_replay: Vec::new(),
        }
    }

    /// Takes in the update that `replica` has just applied. An actor is never drawn moving for longer than
    /// `longest_gap` ticks on the strength of one sample.
    pub(super) fn record(
        &mut self,
        rules: &Rules<G>,
        replica: &Replica<G>,
        departed: impl Iterator<Item = ActorId>,
        complete: bool,
        longest_gap: u64,
    ) {
        let tick = replica.world.tick;
        for id in departed {
            self.tracks.entry(id).and_modify(|track| _ = track.left.get_or_insert(tick));
        }
        for actor in replica.carried.iter().filter_map(|id| replica.world.get(*id)) {
            let Track { samples, left, owner } = self.tracks.entry(actor.id).or_default();
            *owner = actor.roles.owner;
            if left.take().is_some() || samples.len() >= SAMPLES_KEPT {
                self.spare.extend(samples.drain(..));
            }
            // It stood still for as long as updates left it out.
            let still_until = self.complete.max(tick - longest_gap);
            if let Some(last) = samples.back().filter(|last| last.tick < still_until) {
                let mut held = self.spare.pop().unwrap_or_default();
                held.set(still_until, &last.body, last.teleports, &last.cues, last.rig.as_ref());
                samples.push_back(held);
            }
            let mut sample = self.spare.pop().unwrap_or_default();
            sample.set(
                tick,
                &actor.body,
                actor.roles.teleports,
                &actor.cues,
                rules.game().rig(rules.view(actor, tick)),
            );
            samples.push_back(sample);
        }
        if complete {
            self.complete = tick;
        }
    }

    /// Drops what is needed only to draw a moment before `oldest`.
    pub(super) fn forget(&mut self, oldest: Tick) {
        self.tracks.retain(|_, track| {
            while track.samples.get(1).is_some_and(|second| second.tick <= oldest) {
                self.spare.extend(track.samples.pop_front());
            }
            track.left.is_none_or(|left| left > oldest)
        });
    }

    /// A body that `player` does not own.
    pub(super) fn other(&self, game: &G, id: ActorId, player: PlayerId, moment: Moment) -> Option<G::Body> {
        let (from, to, t) = self.tracks.get(&id).filter(|track| track.owner != Some(player))?.around(moment)?;
        Some(if t == 0.0 { from.body.clone() } else { game.blend(&from.body, &to.body, t) })
    }

    /// Tests the bodies that `player` does not own, as they are drawn at `moment`.
    pub(super) fn probe(&self, game: &G, player: PlayerId, moment: Moment, probe: &mut Probe<'_, ActorId>) {
        for (id, track) in &self.tracks {
            if let Some(rig) =
                track.around(moment).and_then(|around| around.0.rig.as_ref()).filter(|_| probe.rewinds(*id))
                && let Some(body) = self.other(game, *id, player, moment)
            {
                probe.test(*id, rig, |bones| game.pose(&body, bones));
            }
        }
    }

    pub(super) fn cues(&self, id: ActorId, moment: Moment) -> Option<&Counts<LastingCueId>> {
        let track = self.tracks.get(&id)?;
        track.around(moment).map(|around| around.0).or(track.samples.front()).map(|sample| &sample.cues)
    }

    /// Notes the player's bodies as they are a tick before the newest.
    pub(super) fn remember(&mut self, world: &World<G::Body>, player: PlayerId) {
        self.own.retain(|id, _| world.get(*id).is_some_and(|actor| actor.is_owned_by(player)));
        for actor in world.iter().filter(|actor| actor.is_owned_by(player)) {
            let own = self.own.entry(actor.id).or_insert_with(|| Own { previous: Default::default(), error: None });
            own.previous.0.clone_from(&actor.body);
            own.previous.1 = actor.roles.teleports;
        }
    }

    fn between_ticks(&self, game: &G, actor: &Actor<G::Body>, fraction: f32) -> G::Body {
        match self.own.get(&actor.id).filter(|own| own.previous.1 == actor.roles.teleports) {
            Some(own) => game.blend(&own.previous.0, &actor.body, fraction),
            None => actor.body.clone(),
        }
    }

    pub(super) fn own(&self, game: &G, actor: &Actor<G::Body>, fraction: f32) -> G::Body {
        let body = self.between_ticks(game, actor, fraction);
        let own = self.own.get(&actor.id).filter(|own| own.previous.1 == actor.roles.teleports);
        let Some((was, should, left)) = own.and_then(|own| own.error.as_ref()) else { return body };
        // body + left × (was − should), from blends alone.
        game.blend(should, &game.blend(&game.blend(should, was, *left), &body, 0.5), 2.0)
    }

    pub(super) fn before_correction(&mut self, game: &G, world: &World<G::Body>, fraction: f32) {
        let mut drawn = std::mem::take(&mut self.before_replay);
        let own = self.own.keys().filter_map(|id| world.get(*id));
        drawn.extend(own.map(|actor| (actor.id, self.own(game, actor, fraction), actor.roles.teleports)));
        self.before_replay = drawn;
    }

    /// Starts each body's drawing from where it was before the correction. A teleport is not smoothed.
    pub(super) fn after_correction(&mut self, game: &G, world: &World<G::Body>, fraction: f32) {
        while let Some((id, was, teleports)) = self.before_replay.pop() {
            let actor = world.get(id).filter(|actor| actor.roles.teleports == teleports);
            let error = actor.map(|actor| (was, self.between_ticks(game, actor, fraction), 1.0));
            self.own.entry(id).and_modify(|own| own.error = error);
        }
    }

    pub(super) fn fade(&mut self, elapsed: Duration, smoothing: Duration) {
        let step = if smoothing.is_zero() { 1.0 } else { elapsed.div_duration_f32(smoothing) };
        for own in self.own.values_mut() {
            own.error.take_if(|error| {
                error.2 -= step;
                error.2 <= 0.0
            });
        }
    }
}
