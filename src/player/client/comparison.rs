//! Deciding whether an update calls for a replay.

use std::collections::BTreeSet;

use super::forecast::{Forecast, is_predicted};
use super::replica::{Before, Replica};
use crate::base::codec::{self, Difference};
use crate::base::id::{ActorId, PlayerId};
use crate::gameplay::actor::{Actor, Standpoint, Timeline, differences};
use crate::gameplay::world::{Game, Rules, World};
use crate::player::scene::Placed;
use crate::wire::Encoded;

/// How the server's state compares with what was predicted for the same tick.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Finding {
    Same,
    /// Something that the prediction builds on is new, so it must be replayed.
    News,
    /// A foreseen actor is not as predicted.
    WrongGuess,
    /// One of the player's own actors is not as predicted.
    Wrong(ActorId),
}

pub(super) struct Comparison<G: Game> {
    /// The last predicted actor that was compared, as the server would have sent it.
    projected: Actor<G::Body>,
    bytes: [Encoded; 2],
    own_bodies: [Vec<u8>; 2],
    scratch: [Vec<u8>; 2],
}

impl<G: Game> Comparison<G> {
    pub(super) fn new() -> Self {
        Self {
            projected: Actor::bare(ActorId::NOBODY, G::Body::default()),
            bytes: Default::default(),
            own_bodies: Default::default(),
            scratch: Default::default(),
        }
    }

    fn encode(
        &mut self,
        rules: &Rules<G>,
        actor: &Actor<G::Body>,
        standpoint: Standpoint,
        side: usize,
    ) -> Option<&Encoded> {
        rules.project(actor, standpoint, &mut self.projected)?;
        self.bytes[side].write(&self.projected).ok().map(|()| &self.bytes[side])
    }

    pub(super) fn compare(
        &mut self,
        rules: &Rules<G>,
        player: PlayerId,
        forecast: &Forecast<G>,
        replica: &Replica<G>,
        handled: u64,
    ) -> Finding {
        let truth = &replica.world;
        let Some(predicted) = forecast.buffer.state_at(truth.tick) else { return Finding::News };
        let owned = |actor: &Actor<G::Body>| actor.is_owned_by(player);
        let before = |id| replica.changed.get(&id).copied();
        let on_time = predicted.handled == handled && predicted.early.is_empty();
        let mut finding = if on_time { Finding::Same } else { Finding::News };

        for actor in predicted.world.iter() {
            let timeline = actor.timeline(player);
            if self
                .encode(rules, actor, actor.standpoint(player), 0)
                .is_some_and(|bytes| Some(bytes) == replica.encoded(actor.id))
            {
                continue;
            }
            // An actor that has just been handed over brings private state, which no one could have predicted.
            let handed_over = truth.get(actor.id).filter(|_| before(actor.id) == Some(Before::Other));
            let excused =
                !owned(actor) || handed_over.is_some_and(|true_actor| self.alike_in_public(rules, actor, true_actor));
            if !excused {
                return Finding::Wrong(actor.id);
            }
            let is_wrong_guess = timeline == Timeline::Foreseen && self.is_wrong_guess(actor.id, replica);
            finding = finding.max(if is_wrong_guess { Finding::WrongGuess } else { Finding::News });
        }
        for id in truth.owned_by(player).filter(|id| predicted.world.get(*id).is_none()) {
            if before(id).is_none_or(|before| before == Before::Owned) {
                return Finding::Wrong(id);
            }
        }
        let matters = |&id: &ActorId| {
            predicted.world.get(id).is_none()
                && (forecast.reads.includes(id)
                    || truth.get(id).is_some_and(|actor| is_predicted(actor, truth, player)))
        };
        if replica.changed.keys().any(matters) { finding.max(Finding::News) } else { finding }
    }

    /// Whether the foreseen actor that was last encoded differs from the truth in more than its next input.
    fn is_wrong_guess(&mut self, id: ActorId, replica: &Replica<G>) -> bool {
        let Some(foresight) = replica.world.get(id).and_then(|actor| actor.foresight.clone()) else { return false };
        self.projected.foresight = Some(foresight);
        self.bytes[0].write(&self.projected).is_err() || Some(&self.bytes[0]) != replica.encoded(id)
    }

    /// The actors that are shown past a predicted teleport, unless the server has just said that it ended there.
    pub(super) fn unproven_teleports(&mut self, forecast: &Forecast<G>, replica: &Replica<G>) -> BTreeSet<ActorId> {
        let predicted = forecast.buffer.state_at(replica.world.tick);
        let is_unproven = |shown: &&Actor<G::Body>| {
            let truth = replica.world.get(shown.id);
            let confirmed = truth.map_or(0, |truth| truth.roles.teleports);
            let confirmed_before = replica.teleported.get(&shown.id).copied().unwrap_or(confirmed);
            if shown.roles.teleports == confirmed_before {
                return false;
            }
            let both = predicted.and_then(|predicted| predicted.world.get(shown.id)).zip(truth);
            let was_right =
                both.is_some_and(|(ours, theirs)| Placed::of(ours).is_same(Placed::of(theirs), &mut self.scratch));
            !was_right || shown.roles.teleports != confirmed
        };
        // A delayed scene that the server has overtaken goes on from the prediction of the server's tick.
        let overtaking = predicted.map(|it| &it.world).filter(|world| world.tick > forecast.shown().tick);
        overtaking.unwrap_or(forecast.shown()).iter().filter(is_unproven).map(|actor| actor.id).collect()
    }

    /// Notes the bodies of the player's own actors, and says whether they differ from when this was last called.
    pub(super) fn own_bodies_differ(&mut self, world: &World<G::Body>, player: PlayerId) -> bool {
        self.own_bodies.swap(0, 1);
        self.own_bodies[0].clear();
        for actor in world.iter().filter(|actor| actor.is_owned_by(player)) {
            let _reported_by_the_server = codec::encode(&actor.body, &mut self.own_bodies[0]);
        }
        self.own_bodies[0] != self.own_bodies[1]
    }

    /// The first way in which one of the player's actors is not as predicted.
    pub(super) fn explain(
        &mut self,
        rules: &Rules<G>,
        id: ActorId,
        forecast: &Forecast<G>,
        truth: &World<G::Body>,
    ) -> Option<Difference> {
        let predicted = forecast.buffer.state_at(truth.tick)?.world.get(id);
        let predicted = match predicted {
            Some(actor) => {
                Some(rules.project(actor, Standpoint::OWNER, &mut self.projected).map(|()| &self.projected)?)
            }
            None => None,
        };
        differences(rules.defs(), [predicted, truth.get(id)]).into_iter().next()
    }

    fn alike_in_public(&mut self, rules: &Rules<G>, a: &Actor<G::Body>, b: &Actor<G::Body>) -> bool {
        self.encode(rules, a, Standpoint::STRANGER, 0).is_some()
            && self.encode(rules, b, Standpoint::STRANGER, 1).is_some()
            && self.bytes[0] == self.bytes[1]
    }
}
