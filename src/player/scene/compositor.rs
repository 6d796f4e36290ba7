//! Putting the foreground and the background together. An actor is drawn from one of them, never from both.
//!
//! A frame goes: `begin_frame`, news for the two layers, `arrange` as often as they change, and then `finish`.

use std::collections::VecDeque;
use std::time::Duration;

use super::background::Background;
use super::blend::Placed;
use super::events::SceneEvents;
use super::foreground::{Foreground, Move, Present};
use super::switches::{Switches, Towards};
use super::track::Track;
use crate::base::id::ActorId;
use crate::base::space::Point;
use crate::base::tick::{Moment, Tick, TickRate};
use crate::gameplay::actor::{Actor, Definitions};
use crate::gameplay::cue::{Cue, CueInstance};
use crate::gameplay::world::{Displacements, Game, Glance, Hooks, World};
use crate::player::Event;
use crate::player::lasting_cues::CueSources;
use crate::wire::Departure;

/// The most cues that wait for the drawing to reach them.
const CUES_WAITING: usize = 1 << 16;

#[derive(Default)]
pub(crate) struct Compositor<B> {
    pub(crate) foreground: Foreground<B>,
    pub(crate) background: Background<B>,
    pub(crate) switches: Switches<B>,
    /// What the player has moved actors of the background by.
    pub(crate) displacements: Displacements<[B; 2]>,
    /// The cues that wait for the drawing, each with the first tick whose state shows what it is about.
    waiting: VecDeque<(Tick, Cue)>,
    /// The predicted actors that must stay for the rest of this frame, since a cue has played on them.
    pinned: Vec<Actor<B>>,
    /// The actors that may have come, gone or changed since the last `finish`.
    changed: Vec<ActorId>,
    events: SceneEvents,
}

impl<B: Clone + Default> Compositor<B> {
    pub(crate) fn begin_frame(&mut self, elapsed: Duration) {
        self.changed.extend(self.foreground.last_looks());
        self.foreground.begin_frame();
        self.background.begin_frame();
        self.events.begin_frame(elapsed);
    }

    /// Starts again with another `background`. `departure_of` says what has become of an actor that it lacks.
    pub(crate) fn cut_to(&mut self, background: Background<B>, departure_of: impl Fn(ActorId) -> Departure) {
        for id in self.ids() {
            self.events.note_departure(id, departure_of(id));
        }
        self.waiting.clear();
        self.background = background;
    }

    /// Plays a predicted cue on this frame.
    pub(crate) fn play(&mut self, cue: Cue) {
        self.foreground.cued.insert(cue.target);
        self.events.play(cue);
    }

    pub(crate) fn cancel(&mut self, instance: CueInstance) {
        self.events.cancel(instance);
    }

    /// Plays a cue once its actor is drawn as it was on `tick`.
    pub(crate) fn play_on(&mut self, tick: Tick, cue: Cue) {
        if self.waiting.len() == CUES_WAITING {
            self.waiting.pop_front();
        }
        self.waiting.push_back((tick, cue));
    }

    /// Keeps the actors of `shown` that a cue has played on in this frame, even if a correction now takes them away.
    pub(crate) fn pin_cued(&mut self, shown: &World<B>) {
        self.pinned.extend(self.foreground.cued.iter().filter_map(|id| shown.get(*id)).cloned());
    }

    /// Brings both layers up to date. The background is drawn at the moment `past`.
    pub(crate) fn arrange<G: Game<Body = B>>(
        &mut self,
        game: &Hooks<G>,
        present: Option<Present<'_, B>>,
        past: Moment,
    ) {
        let moves = present.map(|present| self.foreground.arrange(game, present)).unwrap_or_default();
        let mut entered = Vec::new();
        // One that leaves goes on from its last picture, so it is measured against the past of that picture.
        for movement in moves {
            match movement {
                Move::Entered(id) => entered.push(id),
                Move::Left(id, was) => self.send_back(game, id, was),
            }
        }
        self.background.advance(past);
        for id in entered {
            self.bring_forward(game, id);
        }
        self.changed.extend(self.foreground.ids());
        self.arrange_background(game, present.map(|present| present.world));
    }

    fn arrange_background<G: Game<Body = B>>(&mut self, game: &Hooks<G>, shown: Option<&World<B>>) {
        let Self { foreground, background, changed, .. } = self;
        for id in &foreground.cued {
            background.get_mut(*id).map(Track::hurry);
        }
        background.wake_all(shown.into_iter().flat_map(World::ids).copied());
        // Those that went out of view, and are back in the past with no frame between.
        let mut returned = Vec::new();
        for (id, track) in background.playing() {
            let was_drawn = track.is_drawn();
            let is_predicted = foreground.drawn(id).is_some();
            let is_touched = is_predicted || shown.is_some_and(|shown| shown.get(id).is_some());
            // Those that are predicted have been noted already.
            if track.refresh(is_predicted || foreground.has(id), is_touched) && !is_predicted {
                changed.push(id);
            }
            if !track.is_drawn() {
                continue;
            }
            if let Some(was) = track.take_return() {
                returned.push((id, was));
            } else if !was_drawn && let Some(mut was) = foreground.earlier_look(id) {
                // No update has said whether a teleport that was predicted for it was the true one.
                was.is_astray = track.states().any(|state| state.roles.teleports != was.teleports);
                returned.push((id, was));
            }
        }
        for (id, was) in returned {
            self.send_back(game, id, was);
        }
    }

    fn bring_forward<G: Game<Body = B>>(&mut self, game: &Hooks<G>, id: ActorId) {
        let was = self.in_past(game, id);
        let moment = self.background.moment();
        let Some((track, should)) = self.background.get_mut(id).zip(self.foreground.drawn(id)) else { return };
        if let Some(was) = was.filter(|_| track.is_drawn()) {
            self.switches.begin(game, id, Towards::Present, [was, should.clone()], moment);
        } else if let Some(birth) = track.birth.take().filter(|_| self.foreground.final_body(id).is_none()) {
            // It was spawned a round trip ago. It is seen to come from there, and soon catches up.
            self.foreground.set_out_from(id, birth);
        }
    }

    fn send_back<G: Game<Body = B>>(&mut self, game: &Hooks<G>, id: ActorId, was: Placed<B>) {
        self.changed.push(id);
        // With no track, it was a predicted spawn that has been undone.
        let Some(track) = self.background.get_mut(id) else { return };
        if track.is_in_present {
            // The server has ended it, and the cues of that come now.
            return self.show_once_more(id, Some(was));
        }
        track.hurry();
        track.skip_to_teleport(was.teleports);
        if let Some(should) = self.in_past(game, id) {
            self.switches.begin(game, id, Towards::Past, [was, should], self.background.moment());
        }
    }

    /// Draws an actor that the prediction no longer has, for this frame.
    fn show_once_more(&mut self, id: ActorId, was: Option<Placed<B>>) {
        let Some(newest) = self.background.get(id).and_then(Track::newest) else { return };
        let mut actor = newest.state().with_body(newest.body().clone());
        if let Some(was) = was {
            actor.body = was.body;
            actor.roles.teleports = was.teleports;
        } else if let Some(body) = self.foreground.final_body(id) {
            actor.body.clone_from(body);
        }
        self.foreground.show_once(actor);
        self.changed.push(id);
    }

    /// The actors that the player has displaced, for [`smooth_displaced`](Self::smooth_displaced) after a replay.
    pub(crate) fn displaced<G: Game<Body = B>>(&self, game: &Hooks<G>) -> Vec<Displaced<B>> {
        let displaced = |id| Some(Displaced { id, by: self.displacement(id)?, was: self.in_past(game, id)? });
        self.displacements.actors().filter_map(displaced).collect()
    }

    /// Has each actor whose displacement has changed go on from where it was drawn.
    pub(crate) fn smooth_displaced<G: Game<Body = B>>(&mut self, game: &Hooks<G>, before: Vec<Displaced<B>>) {
        for Displaced { id, by, was } in before {
            if let Some(should) = self.in_past(game, id).filter(|_| self.displacement(id) != Some(by)) {
                self.switches.begin(game, id, Towards::Past, [was, should], self.background.moment());
            }
        }
    }

    fn displacement(&self, id: ActorId) -> Option<Point> {
        let track = self.background.get(id).filter(|track| track.is_drawn())?;
        Some(self.displacements.offset(id, self.glance(track)))
    }

    fn glance(&self, track: &Track<B>) -> Glance {
        let drawn = self.background.moment();
        track.glance(drawn, track.now(drawn))
    }

    /// Where an actor's track has it now, with what the player has displaced it by.
    fn in_past<G: Game<Body = B>>(&self, game: &Hooks<G>, id: ActorId) -> Option<Placed<B>> {
        let track = self.background.get(id)?;
        let mut placed = track.body_at(game, track.now(self.background.moment()))?;
        if !self.displacements.is_empty() {
            let glance = self.glance(track);
            placed.displace(game, self.displacements.shown(id, glance));
            for teleports in self.displacements.teleports(id, glance) {
                // If the past has yet to show a teleport before the player's, their sum is no place where it ever was.
                placed.is_astray |= teleports != placed.teleports.wrapping_add(1);
                placed.teleports = teleports;
            }
        }
        Some(placed)
    }

    /// Ends the work on the picture. It plays the cues whose time has come and returns them, and gives `changed` each
    /// actor that may have come, gone or changed.
    pub(crate) fn finish(&mut self, rate: TickRate, mut changed: impl FnMut(ActorId)) -> Vec<Cue> {
        let played = self.play_due_cues(rate);
        while let Some(actor) = self.pinned.pop() {
            if !self.has(actor.id) {
                self.changed.push(actor.id);
                self.foreground.show_once(actor);
            }
        }
        let mut ids = std::mem::take(&mut self.changed);
        // They come in a few runs that are in order, which the stable sort only merges.
        ids.sort();
        ids.dedup();
        for id in ids.drain(..) {
            changed(id);
            if self.has(id) {
                self.events.note_change(id);
            } else {
                let departure = self.background.get(id).and_then(Track::departure);
                self.events.note_departure(id, departure.unwrap_or(Departure::Despawned));
            }
        }
        self.changed = ids;
        played
    }

    fn play_due_cues(&mut self, rate: TickRate) -> Vec<Cue> {
        let mut played = Vec::new();
        for _ in 0..self.waiting.len() {
            let Some((tick, cue)) = self.waiting.pop_front() else { break };
            match self.reach_cue(tick, cue.target) {
                Some(age) => played.push(Cue { age: rate.span(age), ..cue }),
                None => self.waiting.push_back((tick, cue)),
            }
        }
        played.iter().for_each(|cue| self.events.play(cue.clone()));
        played
    }

    /// If the drawing of `target` has got to `tick`, makes it ready for a cue and says by how many ticks it is past.
    fn reach_cue(&mut self, tick: Tick, target: ActorId) -> Option<f64> {
        let drawn = self.background.moment();
        let is_in_foreground = self.foreground.has(target);
        let track = self.background.get_mut(target);
        if is_in_foreground || track.as_ref().is_some_and(|track| track.is_in_present) {
            if !is_in_foreground {
                self.show_once_more(target, None);
            }
            return Some(self.foreground.tick().since(tick) as f64);
        }
        let Some(track) = track else { return (drawn.tick() >= tick).then(|| drawn.ticks() - tick.get() as f64) };
        let now = track.now(drawn);
        let is_yet_to_appear = !track.is_drawn() && track.has_more();
        if now.tick() < track.drawn_on(tick) || is_yet_to_appear {
            return None;
        }
        track.show_state_of(tick);
        self.changed.push(target);
        Some(now.ticks() - tick.get() as f64)
    }

    /// Drops what is needed only for a moment before `oldest`.
    pub(crate) fn forget(&mut self, oldest: Tick) {
        self.background.forget(oldest);
        self.switches.forget(oldest);
    }

    fn has(&self, id: ActorId) -> bool {
        self.foreground.has(id) || self.background.get(id).is_some_and(Track::is_drawn)
    }

    /// The actors to draw, in order.
    pub(crate) fn ids(&self) -> Vec<ActorId> {
        let watched = self.background.iter().filter(|(_, track)| track.is_drawn()).map(|(id, _)| id);
        let mut ids: Vec<_> = self.foreground.ids().chain(watched).collect();
        // They come in a few runs that are in order, which the stable sort only merges.
        ids.sort();
        ids.dedup();
        ids
    }

    pub(super) fn body<G: Game<Body = B>>(&self, game: &Hooks<G>, id: ActorId) -> Option<B> {
        let mut placed = match self.foreground.drawn_or_last(id) {
            Some(placed) => placed.cloned(),
            None => self.background.get(id).filter(|track| track.is_drawn()).and_then(|_| self.in_past(game, id))?,
        };
        self.switches.shift(game, id, self.background.moment(), &mut placed);
        Some(placed.body)
    }

    /// The state that goes with an actor's drawn body, the body that it had then, and its tick. `shown` is the world that
    /// the foreground is drawn from.
    pub(super) fn state<'a>(&'a self, shown: Option<&'a World<B>>, id: ActorId) -> Option<(&'a Actor<B>, &'a B, Tick)> {
        if !self.has(id) {
            return None;
        }
        if let Some(state) = self.foreground.last_look(id).or_else(|| shown?.get(id)) {
            return Some((state, &state.body, self.foreground.tick()));
        }
        let track = self.background.get(id)?;
        let sample = track.state()?;
        Some((sample.state(), sample.body(), sample.tick.max(track.now(self.background.moment()).tick())))
    }

    /// What an actor's lasting cues are read from. They go with its body, even while the rest of its state is ahead.
    pub(super) fn cue_sources<'a>(
        &'a self,
        shown: Option<&'a World<B>>,
        confirmed: Option<&'a World<B>>,
        id: ActorId,
    ) -> Option<CueSources<'a, B>> {
        let (state, ..) = self.state(shown, id)?;
        let track = self.background.get(id).filter(|_| !self.foreground.has(id));
        let past = track.and_then(|track| Some((track.shown()?.state(), self.background.steady_moment(track))));
        // All that a playback has is true.
        let confirmed = confirmed.map_or(past.map(|past| past.0), |world| world.get(id));
        let is_predicted = shown.is_some_and(|shown| shown.get(id).is_some());
        Some(CueSources { state, present: self.foreground.moment, past, confirmed, is_predicted })
    }

    pub(crate) fn poll_event(
        &mut self,
        defs: &Definitions,
        shown: Option<&World<B>>,
        confirmed: Option<&World<B>>,
    ) -> Option<Event> {
        let mut events = std::mem::take(&mut self.events);
        let event = events.poll(defs, |id| self.cue_sources(shown, confirmed, id));
        self.events = events;
        event
    }
}

/// An actor as it was drawn with the player's displacement on top.
pub(crate) struct Displaced<B> {
    id: ActorId,
    by: Point,
    was: Placed<B>,
}
