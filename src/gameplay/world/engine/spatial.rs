//! Finding actors by where they are.

use smallvec::SmallVec;

use super::Engine;
use crate::base::id::ActorId;
use crate::base::space::{Locator, Region, distance};
use crate::gameplay::actor::ActorRef;
use crate::gameplay::filter::Filtered;
use crate::gameplay::world::{Fault, Game};

impl<'a, G: Game> Engine<'a, G> {
    /// The locator, which `call` cannot do without.
    pub(super) fn locator(&self, call: &'static str) -> Option<&'a Locator<G::Body>> {
        let locator = self.rules.places.locator.as_ref();
        if locator.is_none() {
            self.fault_in_read(Fault::NotSetUp { call, needs: "locate" });
        }
        locator
    }

    pub(crate) fn locate(&self, body: &G::Body) -> Option<[f32; 3]> {
        self.rules.places.locator.as_ref().map(|locator| (locator.position)(body))
    }

    pub(crate) fn actors_in(&self, region: Region) -> impl Iterator<Item = ActorRef<'_, G::Body>> {
        let mut ids = SmallVec::<[ActorId; 32]>::new();
        if let Some(locator) = self.locator("Cx::actors_in") {
            self.world.find(locator, &region, |id| ids.push(id));
            if let Some(remotes) = self.host.remotes() {
                // The prediction's own copy of an actor counts, wherever the server last had it.
                remotes.find(locator, &region, |id| ids.extend(self.world.slot(id).is_none().then_some(id)));
            }
        }
        ids.sort_unstable();
        ids.into_iter().filter_map(|id| self.actor(id))
    }

    pub(crate) fn actors_among(&self, region: Filtered<'_, Region>) -> impl Iterator<Item = ActorRef<'_, G::Body>> {
        let Filtered { shape, filter } = region;
        self.actors_in(shape).filter(move |actor| filter.is_none_or(|filter| self.passes(filter, actor.id())))
    }

    pub(crate) fn nearest(
        &self,
        point: impl Into<[f32; 3]>,
        range: f32,
        count: usize,
        wanted: impl Fn(ActorRef<'_, G::Body>) -> bool,
    ) -> Vec<ActorRef<'_, G::Body>> {
        // With few actors about, widening the search by steps would only look at them again and again.
        const WIDENINGS: usize = 6;
        let Some(locator) = self.locator("Cx::nearest") else { return Vec::new() };
        let point = point.into();
        let radii = std::iter::successors(Some(locator.cell_size), |radius| Some(radius * 2.0));
        let mut found = Vec::new();
        for radius in radii.take(WIDENINGS).take_while(|radius| *radius < range).chain([range]) {
            found.clear();
            found.extend(self.actors_in(Region::sphere(point, radius)).filter(|actor| wanted(*actor)));
            if found.len() >= count {
                break;
            }
        }
        let far = |actor: &ActorRef<'_, G::Body>| distance((locator.position)(actor.body()), point);
        found.sort_by(|a, b| far(a).total_cmp(&far(b)));
        found.truncate(count);
        found
    }
}
