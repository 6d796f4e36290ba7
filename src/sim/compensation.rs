//! The server's history of poses.

use super::Lookback;
use crate::id::ActorId;
use crate::rewind::{Clamp, History, Latency, Motion, Probe};
use crate::tick::{Lag, Tick};
use crate::world::{Fault, Game, Rules, World};
use std::collections::BTreeMap;

pub(crate) struct Compensation {
    pub(crate) history: History<ActorId>,
    clamp: Clamp,
    ticks_per_update: u16,
    /// Each tracked actor's count of teleports at its last capture.
    teleports: BTreeMap<ActorId, u32>,
}

impl Compensation {
    pub(crate) fn new(clamp: Clamp, ticks_per_update: u16) -> Self {
        Self { history: History::new(clamp.ticks()), clamp, ticks_per_update, teleports: BTreeMap::new() }
    }

    /// Only the ticks that updates are sent for are kept, so the history is interpolated between the same samples
    /// as the clients' drawing is.
    pub(super) fn capture<G: Game>(&mut self, rules: &Rules<G>, world: &World<G::Body>) -> Result<(), Fault> {
        if !world.tick.get().is_multiple_of(self.ticks_per_update.into()) {
            return Ok(());
        }
        let Self { history, teleports, .. } = self;
        let game = rules.game();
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

    /// Tests the bodies `lag` before `stamp`, or as near to that as this client can honestly have been looking.
    pub(super) fn probe(
        &self,
        lookback: Lookback,
        lag: Lag,
        stamp: Tick,
        present: Tick,
        probe: &mut Probe<'_, ActorId>,
    ) {
        let latency = Latency::new(lookback.round_trip, lookback.margin, lookback.drawing_delay);
        let moment = self.history.admit(&self.clamp, lag.before(stamp), stamp, present, latency);
        self.history.probe(moment, probe);
    }
}
