//! The recent positions of targets, for rules that keep them.

use std::collections::VecDeque;
use std::sync::OnceLock;

use crate::base::id::ActorId;
use crate::base::space::{Grid, Region, Spot};
use crate::base::tick::{Gap, Moment, Span, Tick};
use crate::gameplay::world::{Game, Ids, Rules, World};

struct PositionCapture {
    tick: Tick,
    /// In order of id.
    spots: Vec<(ActorId, Spot)>,
    /// The furthest that any target's hitboxes reach from its position.
    longest_reach: f32,
    /// The furthest that any has moved since the capture before.
    longest_move: f32,
    /// It is made by the first search.
    grid: OnceLock<Grid>,
}

impl PositionCapture {
    fn spot(&self, id: ActorId) -> Option<Spot> {
        self.spots.binary_search_by_key(&id, |spot| spot.0).ok().map(|place| self.spots[place].1)
    }
}

/// Oldest first.
#[derive(Default)]
pub(super) struct Trail(VecDeque<PositionCapture>);

impl Trail {
    /// Adds the targets of `world`, and drops what is needed only to look more than `ticks` back.
    pub(super) fn capture<G: Game>(&mut self, rules: &Rules<G>, world: &World<G::Body>, ticks: u64) {
        let mut spots = Vec::new();
        while self.0.get(1).is_some_and(|second| second.tick + ticks <= world.tick) {
            spots = self.0.pop_front().map(|oldest| oldest.spots).unwrap_or_default();
        }
        spots.clear();
        let (mut longest_reach, mut longest_move) = (0.0f32, 0.0f32);
        for actor in world.iter().map(|actor| rules.view(actor, world.tick)).filter(|it| rules.keeps_position_of(*it)) {
            let Some(spot) = rules.spot(actor.state) else { continue };
            let before = self.0.back().and_then(|last| last.spot(actor.id()));
            longest_move = longest_move.max(spot.since(before).length());
            longest_reach = longest_reach.max(rules.reach(actor));
            spots.push((actor.id(), spot));
        }
        self.0.push_back(PositionCapture {
            tick: world.tick,
            spots,
            longest_reach,
            longest_move,
            grid: OnceLock::new(),
        });
    }

    pub(super) fn has_targets(&self) -> bool {
        self.0.back().is_some_and(|newest| !newest.spots.is_empty())
    }

    /// Past either end of the trail, it is the capture at that end alone.
    fn span(&self, moment: Moment, gap: Gap) -> Option<Span> {
        let until_moment = self.0.partition_point(|capture| capture.tick <= moment.tick());
        let here = until_moment.saturating_sub(1);
        let held = [gap, Gap::default()].into_iter().find_map(|gap| gap.span(until_moment, self.0.len()));
        held.or((!self.0.is_empty()).then_some(Span { first: here, here, last: here }))
    }

    /// Where a target was drawn at `moment`, by one who missed the captures in `gap`.
    pub(super) fn spot(&self, id: ActorId, moment: Moment, gap: Gap) -> Option<Spot> {
        let Span { first, here, last } = self.span(moment, gap)?;
        let spot = self.0[here].spot(id)?;
        let between = |[from, to]: [usize; 2]| {
            let (from, to) = (&self.0[from], self.0.get(to).filter(|_| to > from)?);
            let ends = [from.spot(id)?, to.spot(id)?];
            let is_smooth = ends.iter().all(|end| end.teleports == spot.teleports);
            is_smooth.then(|| ends[0].towards(ends[1], moment.share(from.tick, to.tick)))
        };
        between([first, last]).or_else(|| between([here, last.min(here + 1)])).or(Some(spot))
    }

    /// Adds the targets that may have been drawn in a region, from the moment `earlier` until `moment`.
    pub(super) fn find(
        &self,
        cell_size: f32,
        [earlier, moment]: [Moment; 2],
        gap: Gap,
        widened: &dyn Fn(f32) -> Region,
        ids: &mut Ids,
    ) {
        let Some((start, end)) = self.span(earlier, gap).zip(self.span(moment, gap)) else { return };
        let passed = self.0.range(start.first.min(end.first)..=end.last);
        let reach = passed.clone().map(|capture| capture.longest_reach).fold(0.0, f32::max);
        let moved: f32 = passed.skip(1).map(|capture| capture.longest_move).sum();
        let here = &self.0[end.here];
        let points = here.spots.iter().map(|(id, spot)| (*id, spot.point));
        here.grid.get_or_init(|| Grid::new(cell_size, points)).find(&widened(reach + moved), |id, _| ids.push(id));
    }
}
