//! The server's history of poses.

use std::collections::BTreeMap;
use std::time::Duration;

use super::session::Session;
use crate::id::ActorId;
use crate::rewind::{Clamp, History, Latency, Motion, Probe};
use crate::tick::{Moment, Tick, TickRate};
use crate::world::{Fault, Game, Rules, World};

/// What a client's drawing delay may have grown by for jitter.
const JITTER_ALLOWED: Duration = Duration::from_millis(40);

pub(super) struct Compensation {
    pub(super) history: History<ActorId>,
    clamp: Clamp,
    /// Each tracked actor's count of teleports at its last capture.
    teleports: BTreeMap<ActorId, u32>,
}

impl Compensation {
    pub(super) fn new(clamp: Clamp) -> Self {
        Self { history: History::new(clamp.ticks()), clamp, teleports: BTreeMap::new() }
    }

    /// It is called on the ticks that updates are sent for, so the history is interpolated between the same
    /// samples as the clients' drawing is.
    pub(super) fn capture<G: Game>(&mut self, rules: &Rules<G>, world: &World<G::Body>) -> Result<(), Fault> {
        let (Self { history, teleports, .. }, game) = (self, rules.game());
        let rig = |actor| game.rig(rules.view(actor, world.tick));
        for (id, _) in teleports.extract_if(.., |id, _| world.get(*id).and_then(rig).is_none()) {
            history.forget(id);
        }
        for (actor, rig) in world.iter().filter_map(|actor| Some((actor, rig(actor)?))) {
            if !history.rig(actor.id).is_some_and(|held| held.is(rig)) {
                history.track(actor.id, rig.clone());
                teleports.insert(actor.id, actor.roles.teleports);
            }
        }
        let captured = history.capture(world.tick, |id, bones| {
            let (Some(actor), Some(seen)) = (world.get(id), teleports.get_mut(&id)) else { return Motion::Absent };
            bones.fill(Default::default());
            game.pose(&actor.body, bones);
            if std::mem::replace(seen, actor.roles.teleports) == actor.roles.teleports {
                Motion::Smooth
            } else {
                Motion::Teleported
            }
        });
        captured.map_err(|error| Fault::BadData { what: "a pose".to_owned(), cause: error.to_string() })
    }

    /// Tests the bodies at `claim`, or as near to it as this client can honestly have been looking.
    pub(super) fn probe<G: Game>(
        &self,
        session: &Session<G>,
        rate: TickRate,
        claim: Moment,
        [stamp, present]: [Tick; 2],
        probe: &mut Probe<'_, ActorId>,
    ) {
        let delay = rate.duration(2 * u64::from(session.feed.ticks_per_update)) + JITTER_ALLOWED;
        let latency = Latency::new(session.round_trip.get(), rate.span(session.margin), delay);
        self.history.probe(self.history.admit(&self.clamp, claim, stamp, present, latency), probe);
    }
}
