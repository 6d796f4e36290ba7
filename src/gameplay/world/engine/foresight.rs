//! What a prediction may do with actors that its player does not own.

use super::Engine;
use crate::base::id::Audience;
use crate::gameplay::actor::{Actor, Foresight, Timeline};
use crate::gameplay::world::{Game, Machine, Viewer};

impl<G: Game> Engine<'_, G> {
    /// Has a client foresee the actor that it has just spawned, if the server will tell it to.
    pub(super) fn foresee_if_chosen(&mut self) {
        let Machine::Client(player) = self.host.machine() else { return };
        let actor = self.own();
        if actor.is_owned_by(player) {
            return;
        }
        let viewer = Viewer { player, actor: self.world.controlled_by(player).map(|actor| self.view(actor)) };
        let is_allied = self.rules.audience(viewer, self.view(actor)) == Audience::Allies;
        if actor.roles.is_foreseen || self.rules.hooks.foresees(viewer, self.view(actor)) {
            self.own_mut().foresight = Some(Foresight::Chosen(None));
        }
        self.own_mut().is_allied = is_allied;
    }

    /// Whether this machine may despawn `actor`. No other player's actor dies by prediction, except one that no one
    /// controls and that ends itself, as a projectile does.
    pub(super) fn may_despawn(&self, actor: &Actor<G::Body>) -> bool {
        let roles = actor.roles;
        match self.host.machine().timeline(actor) {
            Timeline::Owned => true,
            Timeline::Watched => false,
            Timeline::Foreseen if actor.foresight == Some(Foresight::Displaced) => false,
            Timeline::Foreseen if roles.owner.is_none() => matches!(actor.foresight, Some(Foresight::Chosen(_))),
            Timeline::Foreseen => {
                roles.controller.is_none() && actor.id == self.id() && self.work.frame.sponsor == roles.owner
            }
        }
    }

    /// Whether a client is running someone else's code, which has no business with its player's view.
    pub(super) fn is_foreseeing(&self) -> bool {
        match self.host.machine() {
            Machine::Client(player) => self.work.frame.sponsor != Some(player) && !self.own().is_owned_by(player),
            Machine::Server | Machine::Peer => false,
        }
    }
}
