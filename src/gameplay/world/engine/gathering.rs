//! Where steps find actors: as the running actor's player drew them.

use smallvec::SmallVec;

use super::{Engine, Vantage};
use crate::base::id::ActorId;
use crate::base::space::{Point, Region, along, distance};
use crate::gameplay::ability::Refusal;
use crate::gameplay::filter::Filter;
use crate::gameplay::world::{Game, Ids};

impl<G: Game> Engine<'_, G> {
    fn drawn_vantage(&self) -> Vantage {
        if self.rules.places.keeps_positions { Vantage::Owner } else { Vantage::Present }
    }

    pub(crate) fn drawn_position(&self, id: ActorId) -> Result<Point, Refusal> {
        let position = match id == self.id() {
            true => self.locate(self.body()).map(|position| self.as_seen(position)),
            false => self.position_of(id, self.drawn_vantage()),
        };
        position.ok_or(Refusal::NoTarget)
    }

    pub(crate) fn eye_offset_of(&self, id: ActorId) -> Point {
        self.find(id).map_or([0.0; 3], |actor| self.rules.hooks.eye_offset(id, &actor.body))
    }

    pub(crate) fn is_covered(&self, from: Point, to: Point) -> bool {
        self.rules.hooks.is_covered(from, to)
    }

    /// The actors that `filter` meets within `radius` of `centre`, and whose positions are `inside`, with their distances.
    /// The nearest is first, and ties go by id.
    pub(crate) fn gather(
        &self,
        filter: &Filter,
        centre: Point,
        radius: f32,
        through_walls: bool,
        is_inside: impl Fn(Point) -> bool,
    ) -> SmallVec<[(f32, ActorId); 32]> {
        let mut ids = Ids::new();
        // It is a little wide, so that rounding cannot leave out what the exact test would take.
        let widened = |by: f32| Region::sphere(centre, (radius.max(0.0) + by) * 1.01 + 0.01);
        let viewer = self.viewer(self.drawn_vantage(), "each");
        self.search(&widened(0.0), &widened, viewer, &mut ids);

        let mut found = SmallVec::new();
        for id in ids.into_iter().filter(|id| self.passes(filter, *id)) {
            let Ok(there) = self.drawn_position(id) else { continue };
            let far = distance(centre, there);
            let is_exposed = || {
                !self.is_covered(centre, there) || !self.is_covered(centre, along(there, self.eye_offset_of(id), 1.0))
            };
            if far <= radius && is_inside(there) && (through_walls || is_exposed()) {
                found.push((far, id));
            }
        }
        found.sort_unstable_by(|a: &(f32, ActorId), b| a.0.total_cmp(&b.0).then(a.1.cmp(&b.1)));
        found
    }
}
