//! Answers the world's questions from a tick's input.

use super::{Compensation, TickInput};
use crate::ability::Issued;
use crate::actor::Actor;
use crate::id::{ActorId, PlayerId};
use crate::prediction::KeyId;
use crate::rewind::Probe;
use crate::tick::Tick;
use crate::world::{Cx, Game, Host, Machine, Queries, Rules, World};

/// Who is running the tick, with what only that kind of machine has.
pub(crate) enum Driver<'a, G: Game> {
    Server(&'a mut Compensation),
    Peer {
        /// Only for choosing whose callbacks count. The state does not depend on it.
        me: PlayerId,
        /// Collects what the steps learn of each player's input.
        queries: &'a Queries<G::Input>,
        /// Stands in for the code that a server's game runs when a player has left.
        on_abandon: fn(&mut Cx<G>),
    },
}

impl<G: Game> Driver<'_, G> {
    pub(super) fn on_abandon(&self) -> fn(&mut Cx<G>) {
        match self {
            Self::Server(_) => |_| {},
            Self::Peer { on_abandon, .. } => *on_abandon,
        }
    }
}

/// The part of the tick that is running.
#[derive(Clone, Copy)]
pub(super) enum Stage<'a> {
    Edit,
    Command(PlayerId, &'a Issued),
    Steps,
}

pub(super) struct SimHost<'a, 'driver, G: Game> {
    pub(super) rules: &'a Rules<G>,
    pub(super) driver: &'a Driver<'driver, G>,
    pub(super) input: &'a TickInput<G::Input, G::Body>,
    pub(super) stage: Stage<'a>,
    /// The tick being produced.
    pub(super) tick: Tick,
}

impl<G: Game> Host<G> for SimHost<'_, '_, G> {
    fn machine(&self) -> Machine {
        match self.driver {
            Driver::Server(_) => Machine::Server,
            Driver::Peer { .. } => Machine::Peer,
        }
    }

    fn input(&self, actor: &Actor<G::Body>) -> Option<&G::Input> {
        let Some(controller) = actor.roles.controller.and_then(|player| self.input.of(player)) else {
            return self.input.bots.get(&actor.id);
        };
        match (self.stage, self.driver) {
            (Stage::Steps, _) => Some(&controller.input),
            (_, Driver::Server(_)) => Some(&controller.earlier_input),
            // Outside the steps, a peer is sure only of the input that came with the command.
            (Stage::Command(sender, _), _) if sender == controller.player => Some(&controller.earlier_input),
            _ => None,
        }
    }

    fn queries(&self) -> Option<&Queries<G::Input>> {
        match (self.stage, self.driver) {
            (Stage::Steps, Driver::Peer { queries, .. }) => Some(queries),
            _ => None,
        }
    }

    fn may_name(&self, world: &World<G::Body>, player: PlayerId, actor: &Actor<G::Body>) -> bool {
        match self.driver {
            Driver::Server(_) => {
                self.input.of(player).is_some_and(|input| input.visibility.shows(self.rules, world, player, actor))
            }
            Driver::Peer { .. } => true,
        }
    }

    fn has_past(&self, player: PlayerId) -> bool {
        self.input.of(player).is_some_and(|input| input.lookback.is_some())
    }

    fn probe_past(&self, player: PlayerId, probe: &mut Probe<'_, ActorId>) {
        let (Driver::Server(compensation), Some(input)) = (self.driver, self.input.of(player)) else { return };
        let Some(lookback) = input.lookback else { return };
        // A command keeps the claim that it was issued with, however late it is.
        let (lag, stamp) = match self.stage {
            Stage::Command(sender, command) if sender == player => (command.lag, command.stamp),
            _ => (input.lag, self.tick),
        };
        compensation.probe(lookback, lag, stamp, self.tick - 1, probe);
    }

    fn takes_callbacks(&self, sponsor: Option<PlayerId>, _: Option<KeyId>, _: u64) -> bool {
        matches!(self.driver, Driver::Peer { me, .. } if sponsor == Some(*me))
    }
}
