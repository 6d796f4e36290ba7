//! Which actors each team sees.
//!
//! It is worked out once at the end of each tick, for all of a team's players, and kept on the actors. That is also the
//! memory which the margin needs, so it is rolled back, saved and recorded with them. Within a tick, a cue or a command
//! needs the answer for that very moment, and gets it by the same test.

use super::lookout::Eye;
use super::{Game, Rules, World};
use crate::base::space::{Region, along, distance};
use crate::gameplay::actor::Actor;
use crate::gameplay::team::{SIGHT_MARGIN, Team, TeamSight};

impl<G: Game> Rules<G> {
    fn eyes(&self, sight: &TeamSight, world: &World<G::Body>) -> Vec<Eye> {
        let eye = |actor: &Actor<G::Body>| {
            let team = actor.roles.team.filter(|_| !actor.notes.gone)?;
            let true_range = sight.true_sight.map_or(0.0, |range| actor.value(range).current);
            let range = Some(actor.value(sight.range).current.max(true_range)).filter(|range| *range > 0.0)?;
            let position = self.locate(actor)?;
            let origin = along(position, self.hooks().eye_offset(actor.id, &actor.body), 1.0);
            Some(Eye { team, position, origin, range, true_range })
        };
        world.iter().filter_map(eye).collect()
    }

    fn eye_sees(&self, sight: &TeamSight, eye: &Eye, actor: &Actor<G::Body>) -> bool {
        let Some(position) = self.locate(actor) else { return false };
        let range = if actor.is_stealthed(self.defs(), sight) { eye.true_range } else { eye.range };
        let reach = if actor.seen_by.contains(&eye.team) { range * (1.0 + SIGHT_MARGIN) } else { range };
        let is_covered = || {
            let end = along(position, self.hooks().eye_offset(actor.id, &actor.body), 1.0);
            sight.is_blocked_by_level && self.hooks().is_covered(eye.origin, end)
        };
        range > 0.0 && distance(eye.position, position) <= reach && !is_covered()
    }

    /// Whether fog lets a player of `team` see `actor` now.
    #[inline]
    pub(crate) fn team_sees(&self, world: &World<G::Body>, team: Option<Team>, actor: &Actor<G::Body>) -> bool {
        let Some(sight) = &self.defs().sight else { return true };
        if actor.needs_no_eye(self.defs(), sight, team) {
            return true;
        }
        let Some(team) = team else { return false };
        if world.lookout.is_surveyed {
            return actor.seen_by.contains(&team);
        }
        let eyes = world.lookout.eyes.get_or_init(|| self.eyes(sight, world));
        eyes.iter().any(|eye| eye.team == team && self.eye_sees(sight, eye, actor))
    }

    /// Tells each actor which teams see it.
    pub(crate) fn survey_sight(&self, world: &mut World<G::Body>) {
        let Some((sight, locator)) = self.defs().sight.as_ref().zip(self.locator()) else { return };
        let mut seen_by = vec![Vec::new(); world.ids().len()];
        for eye in self.eyes(sight, world) {
            world.find(locator, &Region::sphere(eye.position, eye.range * (1.0 + SIGHT_MARGIN)), |id| {
                let Some(slot) = world.slot(id) else { return };
                let actor = world.at(slot);
                let is_known = actor.roles.team == Some(eye.team) || seen_by[slot].contains(&eye.team);
                if !is_known && self.eye_sees(sight, &eye, actor) {
                    seen_by[slot].push(eye.team);
                }
            });
        }
        for (slot, mut teams) in seen_by.into_iter().enumerate() {
            teams.sort_unstable();
            // No client is told, so this does not count as a change.
            world.at_mut(slot).seen_by = teams;
        }
        world.lookout.is_surveyed = true;
    }
}
