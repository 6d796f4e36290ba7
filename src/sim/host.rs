//! Answers the world's questions from a tick's input.

use std::sync::atomic::Ordering;

use super::compensation::Claim;
use super::{Compensation, Placement, TickInput};
use crate::ability::Issued;
use crate::actor::Actor;
use crate::id::{ActorId, PlayerId};
use crate::prediction::KeyId;
use crate::rewind::Probe;
use crate::tick::Tick;
use crate::world::{Cx, Game, Host, Machine, Queries, Rules, Seen, World};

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
    pub(super) input: &'a TickInput<G::Input>,
    pub(super) stage: Stage<'a>,
    /// The tick being produced.
    pub(super) tick: Tick,
}

impl<G: Game> SimHost<'_, '_, G> {
    fn claim(&self, player: PlayerId) -> Option<(&Compensation, Claim)> {
        let Driver::Server(compensation) = self.driver else { return None };
        let input = self.input.of(player)?;
        input.is_claim_read.store(true, Ordering::Relaxed);
        // A command keeps the claim that it was issued with, however late it is.
        let (lag, stamp) = match self.stage {
            Stage::Command(sender, command) if sender == player => (command.lag, command.stamp),
            _ => (input.lag, self.tick),
        };
        Some((compensation, Claim { lookback: input.lookback?, lag, stamp, present: self.tick - 1 }))
    }

    fn placement(&self, player: PlayerId, actor: ActorId) -> Option<&Placement> {
        let placements = &self.input.of(player)?.visibility.placements;
        placements.get(placements.binary_search_by_key(&actor, |placement| placement.actor).ok()?)
    }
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

    fn seen(&self, player: PlayerId, actor: &Actor<G::Body>) -> Seen {
        let presence = self.placement(player, actor.id).and_then(|placement| {
            let (compensation, claim) = self.claim(player)?;
            Some(compensation.presence(&claim, placement))
        });
        match presence {
            None if actor.is_owned_by(player) => Seen::Present,
            None | Some(0.0) => Seen::Past,
            Some(1.0) => Seen::Present,
            Some(_) => Seen::Between,
        }
    }

    fn probe_between(&self, player: PlayerId, actor: &Actor<G::Body>, probe: &mut Probe<'_, ActorId>) {
        if let Some(((compensation, claim), placement)) = self.claim(player).zip(self.placement(player, actor.id)) {
            compensation.probe_between(&claim, placement, probe);
        }
    }

    fn probe_past(&self, player: PlayerId, probe: &mut Probe<'_, ActorId>) {
        if let Some((compensation, claim)) = self.claim(player) {
            compensation.probe(&claim, probe);
        }
    }

    fn takes_callbacks(&self, sponsor: Option<PlayerId>, _: Option<KeyId>, _: u64) -> bool {
        matches!(self.driver, Driver::Peer { me, .. } if sponsor == Some(*me))
    }
}
