//! The picture: which actors are drawn on this frame, where, and when the server's cues play on them.
//!
//! An actor is drawn from the foreground or from its track, never from both.

use super::Client;
use super::drawing::Side;
use crate::base::id::{ActorId, PlayerId};
use crate::base::tick::Tick;
use crate::gameplay::actor::{Actor, Timeline};
use crate::gameplay::cue::Cue;
use crate::gameplay::world::{Game, Shift, World};
use crate::player::presentation::{Event, Move, Placed, SceneActor, shifted};
use crate::wire::Departure;

/// The most cues that wait for the drawing to reach them.
const CUES_WAITING: usize = 1 << 14;

/// The actors of a prediction that are drawn in the present. Those that are left out are watched ones that it has
/// only changed or displaced.
pub(super) fn in_foreground<'a, B>(
    predicted: &'a World<B>,
    confirmed: &'a World<B>,
    player: PlayerId,
) -> impl Iterator<Item = &'a Actor<B>> {
    predicted.iter().filter(move |actor| {
        actor.is_in_present_for(player) || confirmed.get(actor.id).is_none_or(|known| known.is_in_present_for(player))
    })
}

impl<G: Game> Client<G> {
    /// The actors to draw on this frame, in order of id.
    ///
    /// Watched actors are drawn in the past, so they come and go a little after those of [`actors`](Self::actors).
    /// Each is here from its first tick to its last, and for at least one frame.
    pub fn scene(&self) -> impl Iterator<Item = SceneActor<'_, G::Body>> {
        let watched = self.received.drawing.tracks.iter().filter(|(_, track)| track.is_drawn).map(|(id, _)| *id);
        let mut ids: Vec<_> = self.presenter.foreground.ids().chain(watched).collect();
        ids.sort_unstable();
        ids.dedup();
        ids.into_iter().filter_map(|id| self.scene_actor(id))
    }

    /// One actor of the [`scene`](Self::scene).
    pub fn scene_actor(&self, id: ActorId) -> Option<SceneActor<'_, G::Body>> {
        let player = self.player()?;
        let body = self.drawn(id)?;
        let foreground = &self.presenter.foreground;
        let shown = self.forecast.shown();
        let (state, now) = match foreground.last_look(id).or(shown.get(id)) {
            Some(state) => (state, shown.tick),
            None => {
                let track = self.received.drawing.tracks.get(&id)?;
                let sample = track.state()?;
                (&*sample.actor, sample.tick.max(track.now().tick()))
            }
        };
        let timeline = match foreground.has(id) {
            true if state.is_owned_by(player) => Timeline::Owned,
            true => Timeline::Foreseen,
            false => Timeline::Watched,
        };
        Some(SceneActor { state: self.rules.view(state, now), body, timeline })
    }

    /// A body as it should be drawn on this frame, by [`Game::blend`], for as long as it is in the
    /// [`scene`](Self::scene).
    ///
    /// Owned and foreseen ones are between the last two ticks, with any correction fading out. Watched ones are at
    /// [`drawn_moment`](Self::drawn_moment).
    pub fn drawn(&self, id: ActorId) -> Option<G::Body> {
        let game = self.rules.hooks();
        let foreground = &self.presenter.foreground;
        let drawing = &self.received.drawing;
        let mut placed = match foreground.drawn(id).cloned().or_else(|| foreground.last_look(id).map(Placed::of)) {
            Some(placed) => placed,
            None => drawing.tracks.get(&id).filter(|track| track.is_drawn).and_then(|_| self.in_past(id))?,
        };
        drawing.shift(game, id, self.drawn_moment(), &mut placed);
        Some(placed.body)
    }

    /// Where an actor's track has it now, with what the player has displaced it by.
    fn in_past(&self, id: ActorId) -> Option<Placed<G::Body>> {
        let game = self.rules.hooks();
        let drawing = &self.received.drawing;
        let track = drawing.tracks.get(&id)?;
        let mut placed = track.body_at(game, track.now())?;
        let mut shifts = self.forecast.displacements.shown(id, track.glance(drawing.moment(), track.now())).peekable();
        // They are added up on a body that stands still, so that their rounding does not change with each frame.
        if let Some(origin) = shifts.peek().map(|(shift, _)| &shift.drawing[0]) {
            let add =
                |sum, (shift, share): (&Shift<[G::Body; 2]>, f32)| shifted(game, &sum, shift.drawing.each_ref(), share);
            placed.body = shifted(game, &placed.body, [origin, &shifts.fold(origin.clone(), add)], 1.0);
        }
        Some(placed)
    }

    /// Runs `replay`, and has each displaced actor go on from where it was drawn, if that has moved it.
    pub(super) fn keeping_displaced<T>(&mut self, replay: impl FnOnce(&mut Self) -> T) -> T {
        let offset = |client: &Self, id| {
            let drawing = &client.received.drawing;
            let track = drawing.tracks.get(&id).filter(|track| track.is_drawn)?;
            Some(client.forecast.displacements.offset(id, track.glance(drawing.moment(), track.now())))
        };
        let displaced = self.forecast.displacements.actors();
        let before: Vec<_> = displaced.filter_map(|id| Some((id, offset(self, id)?, self.in_past(id)?))).collect();
        let value = replay(self);
        for (id, old_offset, was) in before {
            if let Some(should) = self.in_past(id).filter(|_| offset(self, id) != Some(old_offset)) {
                self.received.drawing.switch(self.rules.hooks(), id, Side::Past, was, should);
            }
        }
        value
    }

    /// The next change in the [`scene`](Self::scene) since this was last called: an actor that has appeared, is
    /// despawned or is hidden, or a change in its attributes, tags, effects or lasting cues.
    ///
    /// One-shot cues come from [`poll_event`](Self::poll_event), on the frame for which they are due.
    pub fn poll_scene_event(&mut self) -> Option<Event> {
        if self.scene_events.is_stale {
            let mut events = std::mem::take(&mut self.scene_events);
            events.catch_up(self.scene(), |id| self.received.lately_hidden.get(id) == Some(&Departure::Hidden));
            self.scene_events = events;
        }
        self.scene_events.pop()
    }

    /// Notes the bodies of the tick before the one that is shown, if that is still known.
    pub(super) fn remember_previous_tick(&mut self, player: PlayerId) {
        if let Some(previous) = self.forecast.buffer.state_at(self.forecast.shown().tick - 1) {
            self.presenter.foreground.remember(in_foreground(&previous.world, &self.received.replica.world, player));
        } else if self.clock.scale() == 0.0 {
            // An actor that enters now has no tick before, and no next tick would bring the others level with it.
            self.presenter.foreground.remember(std::iter::empty());
        }
    }

    /// The predicted actors that a cue has played on so far in this frame. There are some only when a listen server's
    /// player takes in the server's news, which is after their own ticks.
    pub(super) fn cued_actors(&self) -> Vec<Actor<G::Body>> {
        self.presenter.foreground.cued.iter().filter_map(|id| self.forecast.shown().get(*id)).cloned().collect()
    }

    /// Draws those of `cued` that a correction has taken away on this frame still, for their cues to play on.
    pub(super) fn keep_on_screen(&mut self, cued: Vec<Actor<G::Body>>) {
        for actor in cued {
            if self.scene_actor(actor.id).is_none() {
                self.presenter.foreground.show_once(actor);
            }
        }
    }

    /// Has the foreground go on from where it was last drawn.
    pub(super) fn smooth_over(&mut self) {
        let fraction = self.fraction();
        self.presenter.foreground.correct(self.rules.hooks(), self.forecast.shown(), fraction);
    }

    /// Brings the scene up to date with the prediction and the clocks.
    pub(super) fn arrange(&mut self, player: PlayerId) {
        let fraction = self.fraction();
        let shown = self.forecast.shown();
        let actors = in_foreground(shown, &self.received.replica.world, player);
        self.received.drawing.advance(self.clock.behind());
        for movement in self.presenter.foreground.arrange(self.rules.hooks(), actors, shown.tick, fraction) {
            match movement {
                Move::Entered(id) => self.bring_forward(id),
                Move::Left(id, was) => self.send_back(id, was),
            }
        }

        let foreground = &self.presenter.foreground;
        let tracks = &mut self.received.drawing.tracks;
        for id in &foreground.cued {
            tracks.entry(*id).and_modify(|track| track.hurry());
        }
        let shown = self.forecast.shown();
        // Those that went out of view in the present, and are back in the past with no frame between.
        let mut returned = Vec::new();
        for (id, track) in tracks {
            let was_drawn = track.is_drawn;
            track.is_drawn = !track.is_in_present && track.shown().is_some() && !foreground.has(*id);
            if track.is_drawn {
                track.birth = None;
            }
            if track.is_drawn && !was_drawn {
                returned.extend(foreground.earlier_look(*id).map(|was| (*id, was)));
            }
            // What the player has predicted of it has been shown, and must not be taken back when it is confirmed.
            let is_touched = shown.get(*id).is_some();
            if std::mem::replace(&mut track.is_touched, is_touched) || is_touched {
                track.show_state_of(Tick::NEVER);
            }
        }
        for (id, was) in returned {
            self.send_back(id, was);
        }
        self.scene_events.is_stale = true;
    }

    fn bring_forward(&mut self, id: ActorId) {
        let was = self.in_past(id);
        let foreground = &mut self.presenter.foreground;
        let drawing = &mut self.received.drawing;
        let Some((track, should)) = drawing.tracks.get_mut(&id).zip(foreground.drawn(id)) else { return };
        if let Some(was) = was.filter(|_| track.is_drawn) {
            drawing.switch(self.rules.hooks(), id, Side::Present, was, should.clone());
        } else if let Some(birth) = track.birth.take().filter(|_| foreground.final_body(id).is_none()) {
            // It was spawned a round trip ago. It is seen to come from there, and soon catches up.
            foreground.set_out_from(id, birth);
        }
    }

    fn send_back(&mut self, id: ActorId, was: Placed<G::Body>) {
        // With no track, it was a predicted spawn that has been undone.
        let Some(track) = self.received.drawing.tracks.get_mut(&id) else { return };
        if track.is_in_present {
            // The server has ended it, and the cues of that come now.
            return self.show_once_more(id, Some(was.body));
        }
        track.hurry();
        if let Some(should) = self.in_past(id) {
            self.received.drawing.switch(self.rules.hooks(), id, Side::Past, was, should);
        }
    }

    /// Draws an actor that the prediction no longer has, for this frame.
    fn show_once_more(&mut self, id: ActorId, body: Option<G::Body>) {
        let foreground = &mut self.presenter.foreground;
        let Some(newest) = self.received.drawing.tracks.get(&id).and_then(|track| track.newest()) else { return };
        let mut actor = Actor::clone(&newest.actor);
        if let Some(body) = body.or_else(|| foreground.final_body(id).cloned()) {
            actor.body = body;
        }
        foreground.show_once(actor);
    }

    /// Plays the server's cues whose actors are drawn where they happened.
    pub(super) fn play_heard_cues(&mut self) {
        let mut heard = std::mem::take(&mut self.received.heard);
        heard.drain(..heard.len().saturating_sub(CUES_WAITING));
        heard.retain(|(tick, cue)| {
            let age = self.reach_cue(*tick, cue.target);
            if let Some(age) = age {
                self.presenter.events.push(Event::Cue(Cue { age: self.rules.rate().span(age), ..cue.clone() }));
            }
            age.is_none()
        });
        self.received.heard = heard;
    }

    /// If the drawing of `target` has got to `tick`, makes it ready for a cue and says by how many ticks it is past.
    fn reach_cue(&mut self, tick: Tick, target: ActorId) -> Option<f64> {
        let is_in_foreground = self.presenter.foreground.has(target);
        let track = self.received.drawing.tracks.get_mut(&target);
        if is_in_foreground || track.as_ref().is_some_and(|track| track.is_in_present) {
            if !is_in_foreground {
                self.show_once_more(target, None);
            }
            return Some(self.forecast.shown().tick.since(tick) as f64);
        }
        let now = track.as_ref().map_or(self.clock.behind(), |track| track.now());
        let is_yet_to_appear = track.as_ref().is_some_and(|track| !track.is_drawn && track.has_more());
        if now.tick() < track.as_ref().map_or(tick, |track| track.drawn_on(tick)) || is_yet_to_appear {
            return None;
        }
        if let Some(track) = track {
            track.show_state_of(tick);
        }
        Some(now.ticks() - tick.get() as f64)
    }

    pub(super) fn record_timelines(&mut self) {
        if self.presenter.events.recorder.is_some() {
            let scene = self.scene().map(|actor| (actor.id(), actor.timeline())).collect();
            if let Some(recorder) = &mut self.presenter.events.recorder {
                recorder.note_timelines(scene);
            }
        }
    }
}
