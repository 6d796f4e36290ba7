//! What a projectile meets: targets that move while it does, as one player or another has them.

use std::sync::OnceLock;

use super::Engine;
use super::queries::Onlooker;
use crate::base::id::ActorId;
use crate::base::space::{Region, Spot, Travel, along, distance, dot, minus};
use crate::gameplay::ability::Refusal;
use crate::gameplay::actor::Actor;
use crate::gameplay::tag::TagRule;
use crate::gameplay::world::{Fault, Game, Ids, Seen};
use crate::rewind::{Contact, Hit, Segment, Trace};

/// Where an actor takes targets to be.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Vantage {
    /// Where its owner draws them, as far as the server's clamp allows. With no owner, or among peers, that is the
    /// present. A target is its hitboxes, or its position if it has none. The rules must
    /// [keep positions](crate::RulesBuilder::keep_positions).
    Owner,
    /// Where they are now. A target is its position, unless it is an [obstacle](TagRule::Obstacle).
    Present,
}

/// How the targets in the running world have moved on this tick.
#[derive(Default)]
pub(super) struct TargetMoves {
    /// Where each was before the steps, in order of id.
    starts: Vec<(ActorId, Spot)>,
    /// They are kept once the steps are over.
    margins: Option<Margins>,
}

/// What widens a search for targets. Each is measured when it is first needed.
#[derive(Default)]
struct Margins {
    longest_move: OnceLock<f32>,
    longest_reach: OnceLock<f32>,
}

impl TargetMoves {
    pub(super) fn clear(&mut self) {
        self.starts.clear();
        self.margins = None;
    }
}

impl<G: Game> Engine<'_, G> {
    pub(crate) fn sweep_targets(&self, trace: Trace<ActorId>, vantage: Vantage) -> Result<Vec<Hit<ActorId>>, Refusal> {
        let trace = trace.ignoring(self.id());
        let Segment { from, to, radius, .. } = trace.segment;
        if !(distance(from, to) + radius).is_finite() || radius < 0.0 {
            return Err(Refusal::NotFinite);
        }
        let viewer = self.viewer(vantage, "Cx::sweep_targets");
        let mut hits = Vec::new();
        for id in self.candidates(&trace.segment, vantage, viewer) {
            let Some(actor) = self.find(id).filter(|_| !trace.ignores(id)) else { continue };
            if !self.rules.is_target(self.view(actor)) {
                continue;
            }
            let Some(travel) = self.travel(actor, viewer) else { continue };
            // To the target, which ends the tick at rest, the sphere comes from further off by the target's own move.
            let moved = minus(travel.to, travel.from);
            let relative = trace.between(along(from, moved, 1.0), to);
            let has_shape = vantage == Vantage::Owner || self.view(actor).is_obstacle();
            let has_hitboxes = has_shape && self.rules.hooks.rig(self.view(actor)).is_some();
            let met = match has_hitboxes {
                true => self.trace_one(&relative, actor, viewer)?,
                false => Vec::from_iter(meet_point(&relative.segment, id, travel.to)),
            };
            let relative_length = distance(relative.segment.from, to);
            hits.extend(met.into_iter().map(|mut hit| {
                let share =
                    |contact: Contact| if relative_length > 0.0 { contact.distance / relative_length } else { 0.0 };
                let [entry, exit] = [hit.entry, hit.exit].map(share);
                hit.entry.distance = entry * distance(from, to);
                hit.exit.distance = exit * distance(from, to);
                hit.moved(along([0.0; 3], moved, entry - 1.0))
            }));
        }
        trace.arrange(&mut hits);
        Ok(hits)
    }

    pub(crate) fn position_of(&self, id: ActorId, vantage: Vantage) -> Option<[f32; 3]> {
        let actor = self.find(id)?;
        let present = (self.locator("Cx::position_of")?.position)(&actor.body);
        let viewer = self.viewer(vantage, "Cx::position_of");
        let travel = self.rules.keeps_position_of(self.view(actor)).then(|| self.travel(actor, viewer)).flatten();
        Some(travel.map_or(present, |travel| travel.to))
    }

    /// The player in whose past `vantage` has targets, if any.
    pub(super) fn viewer(&self, vantage: Vantage, call: &'static str) -> Option<Onlooker<'_, G>> {
        if vantage == Vantage::Present {
            return None;
        }
        if !self.rules.places.keeps_positions {
            self.fault_in_read(Fault::NotSetUp { call, needs: "keep_positions" });
            return None;
        }
        self.onlooker(self.own().roles.owner)
    }

    /// The actors that may come within reach of `segment`, in order of id.
    fn candidates(&self, segment: &Segment, vantage: Vantage, viewer: Option<Onlooker<'_, G>>) -> Ids {
        let mut ids = Ids::new();
        // It is a little wide, so that rounding cannot leave out what the exact test would take.
        let widened = |by: f32| Region::segment(segment.from, segment.to, (segment.radius + by) * 1.01 + 0.01);
        let has_obstacles = self.defs().tags_with(TagRule::Obstacle).next().is_some();
        let reach = if vantage == Vantage::Owner || has_obstacles { self.longest_reach() } else { 0.0 };
        self.search(&widened(self.longest_move() + reach), &widened, viewer, &mut ids);
        ids
    }

    /// Adds the actors that are in `region` now, and those that `viewer` may have drawn in it, in order of id.
    pub(super) fn search(
        &self,
        region: &Region,
        widened: &dyn Fn(f32) -> Region,
        viewer: Option<Onlooker<'_, G>>,
        ids: &mut Ids,
    ) {
        let Some(locator) = self.locator("Cx::sweep_targets") else { return };
        self.world.find(locator, region, |id| ids.push(id));
        match (viewer, viewer.is_none().then(|| self.host.remotes()).flatten()) {
            (Some((past, player)), _) => {
                past.find_in_past(player, widened, ids);
                past.list_astray(player, ids);
            }
            (None, Some(remotes)) => remotes.find(locator, region, |id| ids.push(id)),
            (None, None) => {}
        }
        ids.sort_unstable();
        ids.dedup();
    }

    /// How a target has moved on this tick, as `viewer` drew it or else in the present.
    fn travel(&self, actor: &Actor<G::Body>, viewer: Option<Onlooker<'_, G>>) -> Option<Travel> {
        match viewer.map(|(past, player)| (past, player, past.seen(player, actor))) {
            None | Some((.., Seen::Present)) => self.present_travel(actor),
            Some((past, player, Seen::Between)) => {
                past.position_between(player, actor).map(|to| Travel { from: to, to })
            }
            Some((past, player, Seen::Past)) => {
                let watched = past.past_travel(player, actor.id)?;
                let offset = past.displacement(player, actor.id);
                Some(Travel { from: along(watched.from, offset.from, 1.0), to: along(watched.to, offset.to, 1.0) })
            }
        }
    }

    fn present_travel(&self, actor: &Actor<G::Body>) -> Option<Travel> {
        let starts = &self.work.pass.targets.starts;
        let start = starts.binary_search_by_key(&actor.id, |start| start.0).ok().map(|place| starts[place].1);
        Some(self.rules.spot(actor)?.since(start))
    }

    fn longest_move(&self) -> f32 {
        let TargetMoves { starts, margins } = &self.work.pass.targets;
        let measure = || {
            let targets = starts.iter().filter_map(|(id, _)| self.world.get(*id));
            targets.filter_map(|actor| self.present_travel(actor)).map(Travel::length).fold(0.0, f32::max)
        };
        margins.as_ref().map_or_else(measure, |kept| *kept.longest_move.get_or_init(measure))
    }

    fn longest_reach(&self) -> f32 {
        let measure = || self.world.iter().map(|actor| self.rules.reach(self.view(actor))).fold(0.0, f32::max);
        self.work.pass.targets.margins.as_ref().map_or_else(measure, |kept| *kept.longest_reach.get_or_init(measure))
    }

    pub(super) fn note_starting_spots(&mut self) {
        if !self.rules.places.notes_travel {
            return;
        }
        let mut starts = std::mem::take(&mut self.work.pass.targets.starts);
        let targets = self.world.iter().filter(|actor| self.rules.is_target(self.view(actor)));
        starts.extend(targets.filter_map(|actor| Some((actor.id, self.rules.spot(actor)?))));
        self.work.pass.targets.starts = starts;
    }

    pub(super) fn note_steps_are_over(&mut self) {
        self.work.pass.targets.margins = Some(Margins::default());
    }
}

/// The hit of `segment` on a target that is only a point.
fn meet_point(segment: &Segment, id: ActorId, point: [f32; 3]) -> Option<Hit<ActorId>> {
    let length = distance(segment.from, segment.to);
    let heading = minus(segment.to, segment.from).map(|part| if length > 0.0 { part / length } else { 0.0 });
    let nearest = dot(minus(point, segment.from), heading).max(0.0).min(length);
    let contact = Contact::new(point, heading.map(|part| -part), nearest);
    let hit = Hit { body: Some(id), hitbox: 0, label: 0, entry: contact, exit: contact, centre: point };
    (distance(along(segment.from, heading, nearest), point) <= segment.radius).then_some(hit)
}
