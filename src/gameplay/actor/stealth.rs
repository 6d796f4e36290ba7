//! What it takes for a team to see an actor.

use super::{Actor, Definitions};
use crate::gameplay::team::{Team, TeamSight};

impl<B> Actor<B> {
    pub(crate) fn is_stealthed(&self, defs: &Definitions, sight: &TeamSight) -> bool {
        sight.stealth.is_some_and(|tag| self.has(&defs.tags, tag))
    }

    /// Whether a player of `team` sees it wherever it is.
    pub(crate) fn needs_no_eye(&self, defs: &Definitions, sight: &TeamSight, team: Option<Team>) -> bool {
        (team.is_some() && self.roles.team == team) || (self.roles.is_always_visible && !self.is_stealthed(defs, sight))
    }
}
