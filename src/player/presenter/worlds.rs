//! The states that a player's machine has of the match.

use crate::base::id::{ActorId, PlayerId};
use crate::base::tick::Tick;
use crate::gameplay::actor::Actor;
use crate::gameplay::world::{Machine, World};
use crate::player::scene::Present;

pub(crate) struct Worlds<'a, B> {
    /// What this machine runs, with every command that has been issued.
    pub(crate) predicted: &'a World<B>,
    /// The same, as late as an input delay shows it.
    pub(crate) shown: &'a World<B>,
    /// The server's newest state, or the newest final one among peers.
    pub(crate) confirmed: &'a World<B>,
    pub(crate) machine: Machine,
}

impl<'a, B> Worlds<'a, B> {
    /// The player, if they watch some actors and do not run them. A peer runs all.
    pub(super) fn watcher(self) -> Option<PlayerId> {
        if let Machine::Client(player) = self.machine { Some(player) } else { None }
    }

    /// An actor's newest state, and its tick.
    pub(crate) fn actor(self, id: ActorId) -> Option<(&'a Actor<B>, Tick)> {
        if let Some(actor) = self.predicted.get(id) {
            return (!actor.notes.gone).then_some((actor, self.predicted.tick));
        }
        // One that this machine runs, and that the prediction lacks, has been despawned in it.
        let watched = self.confirmed.get(id).filter(|actor| !self.machine.timeline(actor).is_simulated())?;
        Some((watched, self.confirmed.tick))
    }

    /// The actors that have a newest state, in order.
    pub(crate) fn ids(self) -> impl Iterator<Item = ActorId> {
        let watched = self.watcher().into_iter().flat_map(move |_| self.confirmed.iter());
        self.predicted.over(watched, self.watcher()).map(|actor| actor.id)
    }

    /// The confirmed state of an actor that is drawn in the past.
    pub(crate) fn watched(self, actor: &Actor<B>) -> Option<&'a Actor<B>> {
        self.watcher().filter(|player| !actor.is_in_present_for(*player)).and_then(|_| self.confirmed.get(actor.id))
    }

    /// What the foreground is drawn from, on a frame that is `fraction` of the way to the shown tick.
    pub(crate) fn present(self, fraction: f32) -> Present<'a, B> {
        Present { world: self.shown, fraction, watching: self.watcher().map(|player| (player, self.confirmed)) }
    }
}

impl<B> Clone for Worlds<'_, B> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<B> Copy for Worlds<'_, B> {}
