//! What a player's machine does with an actor.

use super::Actor;
use crate::id::{Audience, PlayerId};

/// What a machine does with an actor.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Timeline {
    /// It is run here, with its commands and keys.
    Owned,
    /// The server runs it, and it is drawn in the past.
    Watched,
}

impl Timeline {
    /// Whether the actor's steps, abilities and timers are run.
    pub(crate) fn is_simulated(self) -> bool {
        self != Self::Watched
    }

    /// The narrowest audience that the player belongs to for this actor.
    pub(crate) fn audience(self) -> Audience {
        match self {
            Self::Owned => Audience::Owner,
            Self::Watched => Audience::Everyone,
        }
    }
}

impl<B> Actor<B> {
    /// What `player`'s client does with this actor. Every such decision is made here.
    pub(crate) fn timeline(&self, player: PlayerId) -> Timeline {
        if self.roles.owner == Some(player) { Timeline::Owned } else { Timeline::Watched }
    }

    pub(crate) fn is_owned_by(&self, player: PlayerId) -> bool {
        self.timeline(player) == Timeline::Owned
    }
}
