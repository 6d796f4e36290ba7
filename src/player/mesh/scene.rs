//! The picture among peers. Every actor is run here, so all are in the foreground.

use super::step::MeshState;
use super::{Mesh, MeshGame};
use crate::base::id::ActorId;
use crate::base::tick::Tick;
use crate::gameplay::actor::Timeline;
use crate::player::presentation::{Event, SceneActor};

impl<G: MeshGame> Mesh<G> {
    /// The actors to draw on this frame, in order of id. Each is here from its first tick to its last, and for at
    /// least one frame.
    pub fn scene(&self) -> impl Iterator<Item = SceneActor<'_, G::Body>> {
        let mut ids: Vec<_> = self.presenter.foreground.ids().collect();
        ids.sort_unstable();
        ids.dedup();
        ids.into_iter().filter_map(|id| self.scene_actor(id))
    }

    /// One actor of the [`scene`](Self::scene).
    pub fn scene_actor(&self, id: ActorId) -> Option<SceneActor<'_, G::Body>> {
        let state = self.presenter.foreground.last_look(id).or_else(|| self.world()?.get(id))?;
        let timeline = if state.is_owned_by(self.player()) { Timeline::Owned } else { Timeline::Foreseen };
        Some(SceneActor { state: self.rules.view(state, self.tick()), body: self.drawn(id)?, timeline })
    }

    /// A body as it should be drawn on this frame: between the last two ticks by [`Game::blend`](crate::Game::blend),
    /// with the correction of any rollback fading out.
    pub fn drawn(&self, id: ActorId) -> Option<G::Body> {
        let foreground = &self.presenter.foreground;
        let living = foreground.drawn(id).map(|placed| &placed.body);
        living.or_else(|| Some(&foreground.last_look(id)?.body)).cloned()
    }

    /// The next change in the [`scene`](Self::scene), as from [`Client::poll_scene_event`](crate::Client::poll_scene_event).
    pub fn poll_scene_event(&mut self) -> Option<Event> {
        if self.scene_events.is_stale {
            let mut events = std::mem::take(&mut self.scene_events);
            events.catch_up(self.scene(), |_| false);
            self.scene_events = events;
        }
        self.scene_events.pop()
    }

    /// Has each body go on from where it was drawn, `fraction` of the way to `tick`, before history changed.
    pub(super) fn smooth_over(&mut self, tick: Tick, fraction: f32) {
        let foreground = &mut self.presenter.foreground;
        if let Some((previous, state)) = self.peer.state_at(tick - 1).zip(self.peer.state_at(tick)) {
            foreground.remember(previous.world().iter());
            foreground.correct(self.rules.hooks(), state.world(), fraction);
        }
    }

    pub(super) fn fraction(&self) -> f32 {
        self.peer.drawn().map_or(1.0, |drawn| drawn.t)
    }

    /// Brings the scene up to date with the newest tick.
    pub(super) fn arrange(&mut self) {
        let Some(drawn) = self.peer.drawn() else { return };
        let foreground = &mut self.presenter.foreground;
        let world = self.open.shown().unwrap_or(MeshState::world(drawn.to));
        foreground.remember(drawn.from.world().iter());
        foreground.arrange(self.rules.hooks(), world.iter(), self.peer.tick(), drawn.t);
        self.scene_events.is_stale = true;
    }
}
