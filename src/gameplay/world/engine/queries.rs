//! Asking what a shot hits.

use super::Engine;
use crate::base::id::{ActorId, PlayerId};
use crate::base::space::{Point, minus};
use crate::gameplay::ability::Refusal;
use crate::gameplay::actor::{Actor, ActorRef};
use crate::gameplay::filter::{Filter, Filtered};
use crate::gameplay::world::{Game, Ids, Past, Seen};
use crate::rewind::{Hit, Level, Probe, Trace};

/// A player who sees others in the past, and what knows how they did.
pub(super) type Onlooker<'a, G> = (&'a dyn Past<G>, PlayerId);

impl<'a, G: Game> Engine<'a, G> {
    pub(crate) fn trace(&self, trace: Trace<ActorId>) -> Result<Vec<Hit<ActorId>>, Refusal> {
        self.trace_for(self.own().roles.controller, trace)
    }

    pub(crate) fn trace_as_owner(&self, trace: Trace<ActorId>) -> Result<Vec<Hit<ActorId>>, Refusal> {
        self.trace_for(self.own().roles.owner, trace)
    }

    pub(super) fn onlooker(&self, player: Option<PlayerId>) -> Option<Onlooker<'a, G>> {
        player.and_then(|player| Some((self.host.past(player)?, player)))
    }

    fn trace_for(&self, player: Option<PlayerId>, trace: Trace<ActorId>) -> Result<Vec<Hit<ActorId>>, Refusal> {
        let Some((past, player)) = self.onlooker(player) else {
            return self.trace_present(trace);
        };
        let mut apart = Ids::new();
        past.list_ahead(self.world, player, &mut apart);
        past.list_astray(player, &mut apart);
        apart.sort_unstable();
        apart.dedup();
        let trace = trace.ignoring(self.id());
        let mut hits = Vec::new();
        // Each of these is met in a way of its own, and so is left out of the search of the past.
        let mut rest = trace.clone();
        for actor in apart.into_iter().filter_map(|id| self.find(id)) {
            rest = rest.present_only(actor.id);
            if self.rules.hooks.rig(self.view(actor)).is_some() {
                hits.extend(self.trace_one(&trace, actor, Some((past, player)))?);
            }
        }
        self.answer(&rest, self.game().level(), |probe| {
            past.probe_past(player, probe);
            probe.add(hits);
        })
    }

    /// The hits on one actor, as `viewer` drew it or else in the present.
    pub(super) fn trace_one(
        &self,
        trace: &Trace<ActorId>,
        actor: &Actor<G::Body>,
        viewer: Option<Onlooker<'_, G>>,
    ) -> Result<Vec<Hit<ActorId>>, Refusal> {
        match viewer.map(|(past, player)| (past, player, past.seen(player, actor))) {
            None | Some((.., Seen::Present)) => {
                self.answer(trace, None, |probe| self.probe_now(self.view(actor), probe))
            }
            Some((past, player, Seen::Between)) => {
                self.answer(trace, None, |probe| past.probe_between(player, actor, probe))
            }
            Some((past, player, Seen::Past)) => {
                // The trace is moved back by the displacement, in place of the body forward.
                let offset = past.displacement(player, actor.id).to;
                let [from, to] = [trace.segment.from, trace.segment.to].map(|end| minus(end, offset));
                let probe = |probe: &mut Probe<'_, ActorId>| past.probe_past_actor(player, actor.id, probe);
                Ok(self
                    .answer(&trace.between(from, to), None, probe)?
                    .into_iter()
                    .map(|hit| hit.moved(offset))
                    .collect())
            }
        }
    }

    pub(crate) fn trace_present(&self, trace: Trace<ActorId>) -> Result<Vec<Hit<ActorId>>, Refusal> {
        let search = |probe: &mut Probe<'_, ActorId>| self.actors().for_each(|actor| self.probe_now(actor, probe));
        self.answer(&trace.ignoring(self.id()), self.game().level(), search)
    }

    /// The hits that `ask` gives for a trace, less those on actors that its filter passes through.
    pub(crate) fn sift(
        &self,
        Filtered { shape: mut trace, filter }: Filtered<'_, Trace<ActorId>>,
        ask: impl FnOnce(Trace<ActorId>) -> Result<Vec<Hit<ActorId>>, Refusal>,
    ) -> Result<Vec<Hit<ActorId>>, Refusal> {
        let Some(filter) = filter else { return ask(trace) };
        // The nearest hit may be one of those.
        let wants_one = std::mem::take(&mut trace.first_only);
        let mut hits = ask(trace)?;
        let meets = |id| self.actor(id).is_some_and(|other| self.rules.is_in_the_way(filter, [self.me(), other]));
        hits.retain(|hit| hit.body.is_none_or(meets));
        if wants_one {
            hits.truncate(1);
        }
        Ok(hits)
    }

    pub(crate) fn overlap(&self, centre: Point, radius: f32, filter: Option<&Filter>) -> Result<Vec<ActorId>, Refusal> {
        let sphere = Filtered { shape: Trace::sweep(centre, centre, radius), filter };
        let hits = self.sift(sphere, |trace| self.trace(trace))?;
        let is_exposed = |hit: &Hit<_>| self.game().level().is_none_or(|level| !level.gives_cover(centre, hit.centre));
        let mut actors: Vec<_> = hits.iter().filter_map(|hit| hit.body.filter(|_| is_exposed(hit))).collect();
        actors.dedup();
        Ok(actors)
    }

    fn answer(
        &self,
        trace: &Trace<ActorId>,
        level: Option<&dyn Level>,
        search: impl FnOnce(&mut Probe<'_, ActorId>),
    ) -> Result<Vec<Hit<ActorId>>, Refusal> {
        let mut hits = Vec::new();
        let mut probe = Probe::new(trace, level, &mut hits).map_err(|_| Refusal::NotFinite)?;
        search(&mut probe);
        probe.finish();
        Ok(hits)
    }

    fn probe_now(&self, actor: ActorRef<'_, G::Body>, probe: &mut Probe<'_, ActorId>) {
        if let Some(rig) = self.rules.hooks.rig(actor) {
            probe.test(actor.id(), rig, |bones| _ = self.rules.hooks.pose(actor.id(), actor.body(), bones));
        }
    }
}
