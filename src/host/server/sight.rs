//! Limiting what a player is sent. The limits belong to the seat, and a session starts with them.

use super::{Server, ServerEvent};
use crate::base::id::{ActorId, PlayerId};
use crate::gameplay::sim::Sight;
use crate::gameplay::world::{Fault, Game};

impl<G: Game> Server<G> {
    /// Limits a player to `actors` and their own, or lifts the limit with `None`. It lasts for as long as they have their
    /// seat, through a reconnect and a save, and can be set while they are away.
    ///
    /// [`Game::can_see`] is then asked only about those, so a large world can feed this from its own grid.
    pub fn set_interest(&mut self, player: PlayerId, actors: Option<&[ActorId]>) {
        let Some(limits) = self.connections.seats.limits_mut(player) else { return };
        limits.interest = actors.map(<[_]>::to_vec);
        limits.interest.iter_mut().for_each(|interest| interest.sort_unstable());
        self.apply_limits(player);
    }

    /// Limits a player to their own actors and those within `range` of the one that they control, or lifts the limit
    /// with `None`. It lasts as [`set_interest`](Self::set_interest) does. Nearer actors also get more of their byte budget.
    /// An actor that is in view stays so until it is a twentieth further off than `range`.
    ///
    /// [`Game::can_see`] is then asked only about those. A player who controls no actor has none in range. If the rules
    /// do not [locate](crate::RulesBuilder::locate) bodies then no one has, and that is a [`Fault`].
    pub fn set_sight(&mut self, player: PlayerId, range: Option<f32>) {
        if range.is_some() && self.rules().locator().is_none() {
            let fault = Fault::NotSetUp { call: "Server::set_sight", needs: "locate" };
            tracing::error!(%fault);
            self.events.offer(ServerEvent::Fault(fault));
        }
        let Some(limits) = self.connections.seats.limits_mut(player) else { return };
        limits.range = range;
        self.apply_limits(player);
    }

    /// Gives a player's session, if they have one, the limits of their seat.
    pub(super) fn apply_limits(&mut self, player: PlayerId) {
        let truth = &mut self.simulation;
        let Some((limits, input)) = self.connections.seats.limits_mut(player).zip(truth.input.of_mut(player)) else {
            return;
        };
        let eye = input.visibility.viewpoint.and_then(|id| truth.rules.locate(truth.state.world.get(id)?));
        input.visibility.sight = limits.range.map(|range| Sight { range, eye });
        input.in_view = limits.range.map(|_| input.in_view.take().unwrap_or_default());
        input.visibility.interest.clone_from(&limits.interest);
    }
}
