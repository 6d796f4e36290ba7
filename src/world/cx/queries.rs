//! Asking what a shot hits.

use smallvec::SmallVec;

use super::Cx;
use crate::ability::Refusal;
use crate::actor::ActorRef;
use crate::id::{ActorId, PlayerId};
use crate::rewind::{Hit, Probe, Trace};
use crate::world::{Game, Seen};

impl<G: Game> Cx<'_, G> {
    /// What `trace` hits, nearest first, among the actors as this actor's player saw them and the level.
    ///
    /// On the client it asks the bodies as they were drawn, and on the server the history at that moment, as
    /// far as the clamp allows. This actor is never hit. What the player owns or foresees is met in the
    /// present, and so is everyone if no player controls this actor, or among peers.
    ///
    /// # Errors
    /// [`Refusal::NotFinite`] if the trace is not.
    pub fn trace(&self, trace: Trace<ActorId>) -> Result<Vec<Hit<ActorId>>, Refusal> {
        self.trace_for(self.own().roles.controller, trace)
    }

    /// Like [`trace`](Self::trace), as this actor's owner saw the others. A projectile that favours its shooter uses
    /// this on each tick.
    ///
    /// # Errors
    /// [`Refusal::NotFinite`] if the trace is not.
    pub fn trace_as_owner(&self, trace: Trace<ActorId>) -> Result<Vec<Hit<ActorId>>, Refusal> {
        self.trace_for(self.own().roles.owner, trace)
    }

    fn trace_for(&self, player: Option<PlayerId>, trace: Trace<ActorId>) -> Result<Vec<Hit<ActorId>>, Refusal> {
        let Some(player) = player.filter(|player| self.host.has_past(*player)) else {
            return self.trace_present(trace);
        };
        let living = self.world.iter().filter(|actor| !actor.notes.gone);
        let sightings = living.map(|actor| (actor, self.host.seen(player, actor)));
        let ahead: SmallVec<[_; 16]> = sightings.filter(|(_, seen)| *seen != Seen::Past).collect();
        let trace = ahead.iter().fold(trace.ignoring(self.id()), |trace, (actor, _)| trace.present_only(actor.id));
        self.answer(&trace, |probe| {
            self.host.probe_past(player, probe);
            for &(actor, seen) in &ahead {
                if seen == Seen::Between {
                    self.host.probe_between(player, actor, probe);
                } else {
                    self.probe_now(self.view(actor), probe);
                }
            }
        })
    }

    /// Like [`trace`](Self::trace), with every actor where it is now. Slow projectiles use this.
    ///
    /// # Errors
    /// [`Refusal::NotFinite`] if the trace is not.
    pub fn trace_present(&self, trace: Trace<ActorId>) -> Result<Vec<Hit<ActorId>>, Refusal> {
        self.answer(&trace.ignoring(self.id()), |probe| self.actors().for_each(|actor| self.probe_now(actor, probe)))
    }

    /// The other actors that a sphere touches, in order of id, as [`trace`](Self::trace) sees them.
    ///
    /// # Errors
    /// [`Refusal::NotFinite`] if the sphere is not.
    pub fn overlap(&self, centre: impl Into<[f32; 3]>, radius: f32) -> Result<Vec<ActorId>, Refusal> {
        let centre = centre.into();
        let mut actors: Vec<_> =
            self.trace(Trace::sweep(centre, centre, radius))?.iter().filter_map(|hit| hit.body).collect();
        actors.dedup();
        Ok(actors)
    }

    fn answer(
        &self,
        trace: &Trace<ActorId>,
        search: impl FnOnce(&mut Probe<'_, ActorId>),
    ) -> Result<Vec<Hit<ActorId>>, Refusal> {
        let mut hits = Vec::new();
        let mut probe = Probe::new(trace, self.game().level(), &mut hits).map_err(|_| Refusal::NotFinite)?;
        search(&mut probe);
        probe.finish();
        Ok(hits)
    }

    fn probe_now(&self, actor: ActorRef<'_, G::Body>, probe: &mut Probe<'_, ActorId>) {
        if let Some(rig) = self.game().rig(actor) {
            probe.test(actor.id(), rig, |bones| self.game().pose(actor.body(), bones));
        }
    }
}
