//! The actors to draw on one frame, and the events that tell how they change.

use std::fmt;

use super::{Changes, Event, Events, Sight};
use crate::base::id::ActorId;
use crate::gameplay::actor::{ActorRef, Timeline};

/// One actor as it is to be drawn on this frame. `B` is the game's body type.
pub struct SceneActor<'a, B> {
    pub(crate) state: ActorRef<'a, B>,
    pub(crate) body: B,
    pub(crate) timeline: Timeline,
}

impl<'a, B> SceneActor<'a, B> {
    /// Its id.
    pub fn id(&self) -> ActorId {
        self.state.id()
    }

    /// Its body, blended for this frame.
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
}

impl<B> fmt::Debug for SceneActor<'_, B> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("SceneActor")
            .field("state", &self.state)
            .field("timeline", &self.timeline)
            .finish_non_exhaustive()
    }
}

/// The scene's events. They are worked out when they are asked for, so a game that never asks pays nothing.
#[derive(Default)]
pub(crate) struct SceneEvents {
    changes: Changes,
    events: Events,
    /// The scene may have changed since it was last compared.
    pub(crate) is_stale: bool,
}

impl SceneEvents {
    pub(crate) fn catch_up<'a, B: 'a>(
        &mut self,
        scene: impl Iterator<Item = SceneActor<'a, B>>,
        is_hidden: impl Fn(ActorId) -> bool,
    ) {
        let sights = scene.map(|actor| {
            let state = actor.state.state;
            Sight { predicted: state, delayed: (actor.timeline == Timeline::Watched).then_some([&state.cues; 2]) }
        });
        self.changes.tell(sights, is_hidden, &mut self.events);
        self.is_stale = false;
    }

    pub(crate) fn pop(&mut self) -> Option<Event> {
        self.events.pop()
    }
}
