//! The scene as the game reads it.

use std::{fmt, vec};

use super::compositor::Compositor;
use crate::base::id::{ActorId, PlayerId};
use crate::gameplay::actor::{Actor, ActorRef, Timeline};
use crate::gameplay::lasting_cue::LastingCue;
use crate::gameplay::world::{Game, Rules, World};
use crate::player::Event;

/// Whatever can be drawn: a [`Client`](crate::Client), a [`Mesh`](crate::Mesh), or the
/// [`Playback`](crate::recording::Playback) of a recording or a kill cam. Write your drawing against it.
pub trait SceneSource<G: Game> {
    /// The actors to draw on this frame.
    fn scene(&self) -> Scene<'_, G>;

    /// The next thing to show in the [`scene`](Self::scene): a cue, an actor that has come or gone, or a change in one.
    ///
    /// Changes are net, since the last call. A one-shot cue that is not polled within a quarter of a second is dropped.
    fn poll_scene_event(&mut self) -> Option<Event>;
}

/// Whose scene it is.
pub(crate) struct Viewing<'a, B> {
    pub(crate) viewer: Option<PlayerId>,
    /// The prediction that the foreground is drawn from. A playback has none.
    pub(crate) shown: Option<&'a World<B>>,
    /// A playback's viewpoint.
    pub(crate) camera: Option<ActorId>,
}

impl<B> Clone for Viewing<'_, B> {
    fn clone(&self) -> Self {
        Self { ..*self }
    }
}

/// The actors to draw on one frame. It is an iterator over them, in order of id.
///
/// Each is here from its first tick to its last, and for at least one frame. Iterate over a reference to keep the scene
/// for [`actor`](Self::actor).
pub struct Scene<'a, G: Game> {
    compositor: &'a Compositor<G::Body>,
    rules: &'a Rules<G>,
    viewing: Viewing<'a, G::Body>,
    /// The actors that are yet to be given. They are listed only when the first is asked for.
    left: Option<vec::IntoIter<ActorId>>,
}

impl<'a, G: Game> Scene<'a, G> {
    pub(crate) fn new(compositor: &'a Compositor<G::Body>, rules: &'a Rules<G>, viewing: Viewing<'a, G::Body>) -> Self {
        Self { compositor, rules, viewing, left: None }
    }

    /// One actor, if it is drawn on this frame.
    pub fn actor(&self, id: ActorId) -> Option<SceneActor<'a, G::Body>> {
        let (state, unblended, tick) = self.compositor.state(self.viewing.shown, id)?;
        let body = self.compositor.body(self.rules.hooks(), id)?;
        let view = ActorRef { body: unblended, ..self.rules.view(state, tick) };
        Some(SceneActor { state: view, body, timeline: self.timeline_of(state) })
    }

    /// A lasting cue that the scene's events have [started](Event::CueStarted), with its age and its length on this frame.
    /// An animation that is set to that age follows a pause, a time scale and a seek. It is `None` once the cue is gone.
    pub fn lasting_cue(&self, started: &LastingCue) -> Option<LastingCue> {
        self.compositor.cue_sources(self.viewing.shown, None, started.target())?.refresh(self.rules.defs(), started)
    }

    /// The actor to put the camera at: the one that the player controls, or in a kill cam the killer.
    pub fn viewpoint(&self) -> Option<ActorId> {
        let Viewing { viewer, shown, camera } = self.viewing;
        let id = camera.or_else(|| Some(shown?.controlled_by(viewer?)?.id))?;
        self.compositor.state(shown, id).map(|_| id)
    }

    /// The rules, for the game's handles.
    pub fn rules(&self) -> &'a Rules<G> {
        self.rules
    }

    fn timeline_of(&self, state: &Actor<G::Body>) -> Timeline {
        let is_owned = self.viewing.viewer.is_some_and(|viewer| state.is_owned_by(viewer));
        let is_predicted = self.compositor.foreground.has(state.id);
        let is_playback = self.viewing.shown.is_none();
        match (is_owned && (is_predicted || is_playback), is_predicted) {
            (true, _) => Timeline::Owned,
            (false, true) => Timeline::Foreseen,
            (false, false) => Timeline::Watched,
        }
    }

    /// Each actor's timeline, with no body worked out.
    pub(crate) fn timelines(&self) -> Vec<(ActorId, Timeline)> {
        let states = self.compositor.ids().into_iter().filter_map(|id| self.compositor.state(self.viewing.shown, id));
        states.map(|(state, ..)| (state.id, self.timeline_of(state))).collect()
    }
}

impl<'a, G: Game> Iterator for Scene<'a, G> {
    type Item = SceneActor<'a, G::Body>;

    fn next(&mut self) -> Option<Self::Item> {
        loop {
            let id = self.left.get_or_insert_with(|| self.compositor.ids().into_iter()).next()?;
            if let Some(actor) = self.actor(id) {
                return Some(actor);
            }
        }
    }
}

impl<'a, G: Game> IntoIterator for &Scene<'a, G> {
    type Item = SceneActor<'a, G::Body>;
    type IntoIter = Scene<'a, G>;

    fn into_iter(self) -> Scene<'a, G> {
        self.clone()
    }
}

impl<G: Game> Clone for Scene<'_, G> {
    fn clone(&self) -> Self {
        Self { viewing: self.viewing.clone(), left: self.left.clone(), ..*self }
    }
}

impl<G: Game> fmt::Debug for Scene<'_, G> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self).finish()
    }
}

/// One actor as it is to be drawn on this frame. `B` is the game's body type.
pub struct SceneActor<'a, B> {
    state: ActorRef<'a, B>,
    body: B,
    timeline: Timeline,
}

impl<'a, B> SceneActor<'a, B> {
    pub(crate) fn new(state: ActorRef<'a, B>, body: B, timeline: Timeline) -> Self {
        Self { state, body, timeline }
    }

    /// Its id.
    pub fn id(&self) -> ActorId {
        self.state.id()
    }

    /// Its body, blended for this frame by [`Game::blend`].
    pub fn body(&self) -> &B {
        &self.body
    }

    /// Its attributes, tags and effects at the moment of [`body`](Self::body), with all that the cues which have
    /// played on it did. The body in this is not blended.
    pub fn state(&self) -> ActorRef<'a, B> {
        self.state
    }

    /// The timeline that it is on, or on its way to. Among peers, all but the player's own are foreseen.
    pub fn timeline(&self) -> Timeline {
        self.timeline
    }

    pub(crate) fn into_body(self) -> B {
        self.body
    }
}

impl<B> fmt::Debug for SceneActor<'_, B> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("SceneActor")
            .field("state", &self.state)
            .field("timeline", &self.timeline)
            .finish_non_exhaustive()
    }
}
