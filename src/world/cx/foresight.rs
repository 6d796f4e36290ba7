//! What a prediction may do with actors that its player does not own.

use super::Cx;
use crate::actor::{Actor, Foresight, Timeline};
use crate::id::ActorId;
use crate::world::{Game, Machine, Record, Viewer};

impl<G: Game> Cx<'_, G> {
    /// Notes that the running code moves an actor that is in the world. If a player predicts that, and the actor is
    /// not theirs, they foresee it: their client from now on, and the server tells it to go on.
    #[inline]
    pub(super) fn note_push(&mut self, id: ActorId) {
        let Some(player) = self.frame.sponsor.filter(|_| !self.frame.is_server_only) else { return };
        let Some(slot) = self.world.slot_near(id, self.frame.slot) else { return };
        let actor = self.world.at(slot);
        if actor.is_owned_by(player) {
            return;
        }
        match self.host.machine() {
            Machine::Server => self.work.output.records.push(Record::Pushed { actor: id, player }),
            Machine::Client(me) if me == player && actor.foresight.is_none() => {
                // Only the server knows whether it has an input.
                self.touch_slot(slot).foresight = Some(Foresight::Nudged);
            }
            Machine::Client(_) | Machine::Peer => {}
        }
    }

    /// Notes that the player has done more than nudge an actor: they have let go of it, or started its ability.
    pub(super) fn note_knock(&mut self, id: ActorId) {
        let is_nudged = |actor: &Actor<G::Body>| actor.foresight == Some(Foresight::Nudged);
        if let Some(slot) = self.world.slot(id).filter(|slot| is_nudged(self.world.at(*slot))) {
            self.touch_slot(slot).foresight = Some(Foresight::Pushed);
        }
    }

    /// Has a client foresee the actor that it has just spawned, if the server will tell it to.
    pub(super) fn foresee_if_chosen(&mut self) {
        let Machine::Client(player) = self.host.machine() else { return };
        let actor = self.own();
        if actor.is_owned_by(player) {
            return;
        }
        let viewer = Viewer { player, actor: self.world.controlled_by(player).map(|actor| self.view(actor)) };
        if actor.roles.is_foreseen || self.game().foresees(viewer, self.view(actor)) {
            self.own_mut().foresight = Some(Foresight::Chosen(None));
        }
    }

    /// Whether this machine may despawn `actor`. No other player's actor dies by prediction, except one that no one
    /// controls and that ends itself, as a projectile does.
    pub(super) fn may_despawn(&self, actor: &Actor<G::Body>) -> bool {
        let roles = actor.roles;
        match self.host.machine().timeline(actor) {
            Timeline::Owned => true,
            Timeline::Watched => false,
            Timeline::Foreseen if roles.owner.is_none() => matches!(actor.foresight, Some(Foresight::Chosen(_))),
            Timeline::Foreseen => {
                roles.controller.is_none() && actor.id == self.id() && self.frame.sponsor == roles.owner
            }
        }
    }

    /// Whether a client is running someone else's code, which has no business with its player's view.
    pub(super) fn is_foreseeing(&self) -> bool {
        match self.host.machine() {
            Machine::Client(player) => self.frame.sponsor != Some(player) && !self.own().is_owned_by(player),
            Machine::Server | Machine::Peer => false,
        }
    }
}
