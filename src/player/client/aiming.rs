//! What the player's own shots meet among the actors that are drawn in the past.

use std::sync::OnceLock;

use crate::base::id::ActorId;
use crate::base::space::{Grid, Region, Spot, distance};
use crate::base::tick::Moment;
use crate::gameplay::world::{Game, Ids, Rules};
use crate::player::scene::{Compositor, Placed, Track};
use crate::rewind::Probe;

/// The watched targets, by their newest positions.
pub(super) struct TargetIndex {
    grid: Grid,
    /// No hitbox in any sample that is held is further than this from where the grid has its actor.
    margin: f32,
}

pub(super) struct PastTargets<'a, G: Game> {
    pub(super) rules: &'a Rules<G>,
    pub(super) scene: &'a Compositor<G::Body>,
    pub(super) ticks_per_update: u64,
}

impl<G: Game> PastTargets<'_, G> {
    fn watched(&self, id: ActorId) -> Option<&Track<G::Body>> {
        self.scene.background.get(id).filter(|track| !track.is_in_present)
    }

    /// A watched actor as it was drawn at `moment`, without any displacement.
    fn placed(&self, id: ActorId, track: &Track<G::Body>, moment: Moment) -> Option<Placed<G::Body>> {
        let mut placed = track.body_at(self.rules.hooks(), moment)?;
        if self.scene.switches.is_going_to_past(id) {
            self.scene.switches.shift(self.rules.hooks(), id, moment, &mut placed);
        }
        Some(placed)
    }

    /// Tests the watched actors as they were drawn at `moment`.
    pub(super) fn probe(&self, moment: Moment, probe: &mut Probe<'_, ActorId>) {
        for (id, track) in self.scene.background.iter().filter(|(_, track)| !track.is_in_present) {
            self.probe_track(id, track, moment, probe);
        }
    }

    pub(super) fn probe_actor(&self, id: ActorId, moment: Moment, probe: &mut Probe<'_, ActorId>) {
        if let Some(track) = self.watched(id) {
            self.probe_track(id, track, moment, probe);
        }
    }

    fn probe_track(&self, id: ActorId, track: &Track<G::Body>, moment: Moment, probe: &mut Probe<'_, ActorId>) {
        let rules = self.rules;
        let game = rules.hooks();
        if let Some(sample) = track.sample_at(moment).filter(|_| probe.rewinds(id))
            && track.is_captured_by(moment, self.ticks_per_update)
            && let Some(rig) = game.rig(sample.view(rules, sample.tick))
            && let Some(placed) = self.placed(id, track, moment)
        {
            probe.test(id, rig, |bones| _ = game.pose(id, &placed.body, bones));
        }
    }

    /// Where a watched actor was drawn at `moment`, without any displacement.
    pub(super) fn spot(&self, id: ActorId, moment: Moment) -> Option<Spot> {
        let track = self.watched(id).filter(|track| track.is_captured_by(moment, self.ticks_per_update))?;
        let spot = track.spot_at(self.rules, moment)?;
        if !self.scene.switches.is_going_to_past(id) || !self.scene.switches.is_under_way(id, moment) {
            return Some(spot);
        }
        let placed = self.placed(id, track, moment)?;
        Some(Spot { point: (self.rules.locator()?.position)(&placed.body), ..spot })
    }

    /// Adds the targets that may have been drawn in a region lately.
    pub(super) fn find(&self, index: &OnceLock<TargetIndex>, widened: &dyn Fn(f32) -> Region, ids: &mut Ids) {
        let rules = self.rules;
        let Some(locator) = rules.locator() else { return };
        let index = index.get_or_init(|| {
            let mut margin = 0.0f32;
            let points = self.scene.background.iter().filter_map(|(id, track)| {
                let reach = track.reach?;
                let newest = track.newest()?.spot(rules)?.point;
                margin = track.spots(rules).map(|spot| reach + distance(spot.point, newest)).fold(margin, f32::max);
                Some((id, newest))
            });
            let grid = Grid::new(locator.cell_size, points);
            TargetIndex { grid, margin }
        });
        index.grid.find(&widened(index.margin), |id, _| ids.push(id));
    }
}
