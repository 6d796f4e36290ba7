//! What a player's machine does with an actor.

use super::{Actor, Dirty, Foresight};
use crate::base::id::{Audience, PlayerId};

/// What a player's machine does with an actor, and so when it is drawn.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Timeline {
    /// It is predicted with the player's inputs and commands, and drawn in the present.
    Owned,
    /// It is predicted with its last known input, and drawn in the present.
    Foreseen,
    /// Only the server runs it, and it is drawn in the past.
    Watched,
}

impl Timeline {
    /// Whether the actor's steps, abilities and timers are run.
    pub(crate) fn is_simulated(self) -> bool {
        self != Self::Watched
    }
}

/// All that decides how much of an actor a client is told.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Standpoint {
    pub(crate) timeline: Timeline,
    pub(crate) audience: Audience,
}

impl Standpoint {
    pub(crate) const OWNER: Self = Self { timeline: Timeline::Owned, audience: Audience::Owner };
    pub(crate) const ALLY: Self = Self { timeline: Timeline::Watched, audience: Audience::Allies };
    pub(crate) const STRANGER: Self = Self { timeline: Timeline::Watched, audience: Audience::Everyone };
}

impl Dirty {
    /// Whether a client that has the actor on `timeline` may see more of it changed than its body.
    pub(crate) fn shows_beyond_body(self, timeline: Timeline) -> bool {
        // A projection has activations only for a client that runs them.
        self == Self::Anything || (self == Self::AbilityState && timeline.is_simulated())
    }
}

impl<B> Actor<B> {
    /// What `player`'s client does with its copy of this actor. Every such decision is made here.
    pub(crate) fn timeline(&self, player: PlayerId) -> Timeline {
        match self.foresight {
            _ if self.is_owned_by(player) => Timeline::Owned,
            Some(_) => Timeline::Foreseen,
            None => Timeline::Watched,
        }
    }

    /// The narrowest audience that `player` belongs to for their client's copy of this actor.
    pub(crate) fn audience(&self, player: PlayerId) -> Audience {
        match self.is_allied {
            _ if self.is_owned_by(player) => Audience::Owner,
            true => Audience::Allies,
            false => Audience::Everyone,
        }
    }

    /// How `player`'s client has its copy.
    pub(crate) fn standpoint(&self, player: PlayerId) -> Standpoint {
        Standpoint { timeline: self.timeline(player), audience: self.audience(player) }
    }

    pub(crate) fn is_owned_by(&self, player: PlayerId) -> bool {
        self.roles.owner == Some(player)
    }

    /// Whether `player` draws it, and shoots at it, in the present.
    pub(crate) fn is_in_present_for(&self, player: PlayerId) -> bool {
        self.is_owned_by(player) || self.foresight.as_ref().is_some_and(|foresight| *foresight != Foresight::Displaced)
    }

    pub(crate) fn is_simulated_by(&self, player: PlayerId) -> bool {
        self.timeline(player).is_simulated()
    }
}
