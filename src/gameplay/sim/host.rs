//! Answers the world's questions from a tick's input.

use std::sync::atomic::Ordering;

use super::compensation::Claim;
use super::{Compensation, Placement, TickInput};
use crate::base::id::{ActorId, Audience, PlayerId};
use crate::base::space::{Point, Region, Travel};
use crate::base::tick::{Moment, Tick};
use crate::gameplay::ability::Issued;
use crate::gameplay::actor::Actor;
use crate::gameplay::world::{Cx, Displacements, Game, Host, Ids, Machine, Past, Queries, Rules, Seen, World};
use crate::prediction::{KeyId, Origin};
use crate::rewind::Probe;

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
    pub(super) fn claim(&self, player: PlayerId) -> Option<(&Compensation, Claim)> {
        let Driver::Server(compensation) = self.driver else { return None };
        let input = self.input.of(player)?;
        input.is_claim_read.store(true, Ordering::Relaxed);
        // A command keeps the claim that it was issued with, however late it is.
        let (lag, stamp, advance) = match self.stage {
            Stage::Command(sender, command) if sender == player => (command.lag, command.stamp, Moment::PARTS),
            _ => (input.lag, self.tick, input.lag.advance()),
        };
        let (lookback, has_every_tick) = (input.lookback?, input.visibility.has_every_tick);
        Some((compensation, Claim { lookback, lag, stamp, present: self.tick - 1, advance, has_every_tick }))
    }

    fn placements(&self, player: PlayerId) -> &[Placement] {
        self.input.of(player).map_or(&[], |input| &input.visibility.placements)
    }

    fn displacements(&self, player: PlayerId) -> Option<&Displacements<()>> {
        let Driver::Server(compensation) = self.driver else { return None };
        compensation.displacements.get(&player)
    }

    fn placement(&self, player: PlayerId, actor: ActorId) -> Option<&Placement> {
        let placements = self.placements(player);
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
            Driver::Server(_) => self.input.of(player).is_some_and(|input| input.may_name(self.rules, world, actor)),
            Driver::Peer { .. } => true,
        }
    }

    fn audience(&self, world: &World<G::Body>, player: PlayerId, actor: &Actor<G::Body>) -> Audience {
        self.input.of(player).map_or(Audience::Everyone, |input| input.audience(self.rules, world, actor))
    }

    fn player_of(&self, origin: Origin) -> Option<PlayerId> {
        self.input.players.iter().find(|input| input.origin == origin).map(|input| input.player)
    }

    fn past(&self, player: PlayerId) -> Option<&dyn Past<G>> {
        self.input.of(player)?.lookback.map(|_| self as _)
    }

    fn tells_late(&self, player: PlayerId, root: Option<&Actor<G::Body>>) -> Option<Tick> {
        let Driver::Server(compensation) = self.driver else { return None };
        let has_every_tick = self.input.of(player)?.visibility.has_every_tick;
        let is_predicted =
            !matches!(self.stage, Stage::Edit) && root.is_some_and(|root| self.seen(player, root) != Seen::Past);
        (!is_predicted).then(|| compensation.next_update(self.tick, has_every_tick))
    }

    fn takes_callbacks(&self, sponsor: Option<PlayerId>, _: Option<KeyId>, _: u64) -> bool {
        matches!(self.driver, Driver::Peer { me, .. } if sponsor == Some(*me))
    }
}

impl<G: Game> Past<G> for SimHost<'_, '_, G> {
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

    fn heard_until(&self, player: PlayerId) -> Option<Tick> {
        let (compensation, claim) = self.claim(player)?;
        compensation.heard_until(&claim)
    }

    fn list_ahead(&self, world: &World<G::Body>, player: PlayerId, ids: &mut Ids) {
        ids.extend(world.owned_by(player));
        ids.extend(self.placements(player).iter().map(|placement| placement.actor));
    }

    fn list_astray(&self, player: PlayerId, ids: &mut Ids) {
        ids.extend(self.placements(player).iter().filter(|it| it.switched.is_some()).map(|it| it.actor));
        ids.extend(self.displacements(player).into_iter().flat_map(Displacements::actors));
    }

    fn find_in_past(&self, player: PlayerId, widened: &dyn Fn(f32) -> Region, ids: &mut Ids) {
        if let Some(((compensation, claim), locator)) = self.claim(player).zip(self.rules.locator()) {
            compensation.find(&claim, locator.cell_size, widened, ids);
        }
    }

    fn past_travel(&self, player: PlayerId, actor: ActorId) -> Option<Travel> {
        let (compensation, claim) = self.claim(player)?;
        compensation.travel(&claim, actor)
    }

    fn displacement(&self, player: PlayerId, actor: ActorId) -> Travel {
        let logged = self.displacements(player).zip(self.claim(player));
        logged.map(|(log, (compensation, claim))| compensation.displacement(&claim, log, actor)).unwrap_or_default()
    }

    fn position_between(&self, player: PlayerId, actor: &Actor<G::Body>) -> Option<Point> {
        let (compensation, claim) = self.claim(player)?;
        compensation.position_between(&claim, self.placement(player, actor.id)?)
    }

    fn probe_past_actor(&self, player: PlayerId, actor: ActorId, probe: &mut Probe<'_, ActorId>) {
        if let Some((compensation, claim)) = self.claim(player) {
            compensation.probe_actor(&claim, actor, probe);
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
}
