//! Teams, how two actors stand to each other, and what a team sees.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::base::id::{AttributeId, TagId};

/// A side. Teams are not registered, so there can be one for each squad or each player.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Team(u16);

impl Team {
    /// The team with this number.
    pub const fn new(number: u16) -> Self {
        Self(number)
    }

    /// This team's number.
    pub const fn get(self) -> u16 {
        self.0
    }
}

impl fmt::Display for Team {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "team {}", self.0)
    }
}

/// What one actor is to another.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Relation {
    /// Itself, or the actor that it acts for, as a bolt does for its shooter.
    Same,
    /// By default, one of its own team.
    Ally,
    /// By default, one of another team.
    Enemy,
    /// One of the two has no team.
    Neutral,
}

/// An actor that is in sight stays so until it is further off by this share of the range. Without that, one that sways
/// at the edge would come and go.
pub(crate) const SIGHT_MARGIN: f32 = 0.05;

/// Fog of war. Each actor that has a team is an eye for it, be it a player's or a ward.
///
/// A player is sent the actors of their own team, those that one of its eyes sees, and those that are
/// [always visible](crate::Spawn::always_visible). Their team is that of the actor which they control.
#[derive(Clone, Debug, Serialize)]
#[must_use]
pub struct TeamSight {
    pub(crate) range: AttributeId,
    pub(crate) stealth: Option<TagId>,
    pub(crate) true_sight: Option<AttributeId>,
    pub(crate) is_blocked_by_level: bool,
}

impl TeamSight {
    /// An actor sees as far as its attribute `range`. Start that at zero, so that projectiles see nothing.
    pub fn new(range: AttributeId) -> Self {
        Self { range, stealth: None, true_sight: None, is_blocked_by_level: false }
    }

    /// Other teams see an actor that has `tag` only by [`true_sight`](Self::true_sight).
    pub fn stealth(self, tag: TagId) -> Self {
        Self { stealth: Some(tag), ..self }
    }

    /// An actor sees through stealth as far as its attribute `range`.
    pub fn true_sight(self, range: AttributeId) -> Self {
        Self { true_sight: Some(range), ..self }
    }

    /// The [level](crate::Game::level) hides what is behind it. By default only range counts, since in first person an
    /// enemy who steps round a corner would appear a round trip late.
    pub fn blocked_by_level(self) -> Self {
        Self { is_blocked_by_level: true, ..self }
    }
}
