//! What the player's own shots meet among the actors that are drawn in the past.

use super::drawing::Drawing;
use super::track::Track;
use crate::base::id::ActorId;
use crate::base::space::{Grid, Region, Spot, distance};
use crate::base::tick::Moment;
use crate::gameplay::world::{Game, Hooks, Ids, Rules};
use crate::player::presentation::Placed;
use crate::rewind::Probe;

/// The watched targets, by their newest positions.
pub(super) struct TargetIndex {
    grid: Grid,
    /// No hitbox in any sample that is held is further than this from where the grid has its actor.
    margin: f32,
}

impl<G: Game> Drawing<G> {
    fn watched(&self, id: ActorId) -> Option<&Track<G::Body>> {
        self.tracks.get(&id).filter(|track| !track.is_in_present)
    }

    /// A watched actor as it was drawn at `moment`, without any displacement.
    fn placed(&self, game: &Hooks<G>, id: ActorId, track: &Track<G::Body>, moment: Moment) -> Option<Placed<G::Body>> {
        let mut placed = track.body_at(game, moment)?;
        if self.is_going_to_past(id) {
            self.shift(game, id, moment, &mut placed);
        }
        Some(placed)
    }

    /// Tests the watched actors as they were drawn at `moment`.
    pub(super) fn probe(&self, rules: &Rules<G>, moment: Moment, probe: &mut Probe<'_, ActorId>) {
        for (id, track) in self.tracks.iter().filter(|(_, track)| !track.is_in_present) {
            self.probe_track(rules, *id, track, moment, probe);
        }
    }

    pub(super) fn probe_actor(&self, rules: &Rules<G>, id: ActorId, moment: Moment, probe: &mut Probe<'_, ActorId>) {
        if let Some(track) = self.watched(id) {
            self.probe_track(rules, id, track, moment, probe);
        }
    }

    fn probe_track(
        &self,
        rules: &Rules<G>,
        id: ActorId,
        track: &Track<G::Body>,
        moment: Moment,
        probe: &mut Probe<'_, ActorId>,
    ) {
        let game = rules.hooks();
        if let Some(sample) = track.sample_at(moment).filter(|_| probe.rewinds(id))
            && let Some(rig) = game.rig(rules.view(&sample.actor, sample.tick))
            && let Some(placed) = self.placed(game, id, track, moment)
        {
            probe.test(id, rig, |bones| _ = game.pose(id, &placed.body, bones));
        }
    }

    /// Where a watched actor was drawn at `moment`, without any displacement.
    pub(super) fn spot(&self, rules: &Rules<G>, id: ActorId, moment: Moment) -> Option<Spot> {
        let track = self.watched(id)?;
        let spot = track.spot_at(rules, moment)?;
        if !self.is_going_to_past(id) || !self.is_switching(id, moment) {
            return Some(spot);
        }
        let placed = self.placed(rules.hooks(), id, track, moment)?;
        Some(Spot { point: (rules.locator()?.position)(&placed.body), ..spot })
    }

    /// Adds the targets that may have been drawn in a region lately.
    pub(super) fn find(&self, rules: &Rules<G>, widened: &dyn Fn(f32) -> Region, ids: &mut Ids) {
        let Some(locator) = rules.locator() else { return };
        let index = self.targets.get_or_init(|| {
            let mut margin = 0.0f32;
            let points = self.tracks.iter().filter_map(|(id, track)| {
                let reach = track.reach?;
                let newest = rules.locate(&track.newest()?.actor)?;
                margin = track.spots(rules).map(|spot| reach + distance(spot.point, newest)).fold(margin, f32::max);
                Some((*id, newest))
            });
            let grid = Grid::new(locator.cell_size, points);
            TargetIndex { grid, margin }
        });
        index.grid.find(&widened(index.margin), |id| ids.push(id));
    }
}
