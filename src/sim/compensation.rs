//! The server's history of poses.

use super::{Lookback, Placement};
use crate::id::ActorId;
use crate::rewind::{Clamp, History, Latency, Motion, Probe};
use crate::tick::{Gap, Lag, Moment, Tick};
use crate::world::{Fault, Game, Rules, World};
use std::collections::BTreeMap;

pub(crate) struct Compensation {
    pub(crate) history: History<ActorId>,
    clamp: Clamp,
    ticks_per_update: u16,
    /// How many ticks a client takes to draw an actor from one timeline to another.
    switching: u64,
    /// Each tracked actor's count of teleports at its last capture.
    teleports: BTreeMap<ActorId, u32>,
}

impl Compensation {
    pub(crate) fn new(clamp: Clamp, ticks_per_update: u16, switching: u64) -> Self {
        let history = History::new(clamp.ticks() + Gap::LONGEST * u64::from(ticks_per_update));
        Self { history, clamp, ticks_per_update, switching, teleports: BTreeMap::new() }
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

    /// Tests the bodies at `claim`, or as near to that as this client can honestly have been looking.
    pub(super) fn probe(&self, claim: &Claim, probe: &mut Probe<'_, ActorId>) {
        let moment = self.history.admit(&self.clamp, claim.moment(), claim.stamp, claim.present, claim.latency());
        let gap = if moment == claim.moment() { claim.lag.gap() } else { Gap::default() };
        self.history.probe_across(moment, gap, probe);
    }

    /// How far an actor was drawn from the past, at 0, towards the present, at 1.
    pub(super) fn presence(&self, claim: &Claim, placement: &Placement) -> f32 {
        let left = placement.switched.map_or(0.0, |start| self.believed(claim).share_left(start, self.switching));
        if placement.is_present { 1.0 - left } else { left }
    }

    /// Tests an actor that was on its way between timelines, at a time that is as far along.
    pub(super) fn probe_between(&self, claim: &Claim, placement: &Placement, probe: &mut Probe<'_, ActorId>) {
        let past = self.believed(claim);
        let whole_way = Moment::from(claim.present).parts_since(past);
        let moment = past.plus((whole_way as f32 * self.presence(claim, placement)) as u64);
        self.history.probe_body(placement.actor, moment, probe);
    }

    fn believed(&self, claim: &Claim) -> Moment {
        self.clamp.apply(claim.moment(), claim.stamp, claim.present, claim.latency())
    }
}

/// When a player says that they saw the others, for one input or command.
pub(super) struct Claim {
    pub(super) lookback: Lookback,
    pub(super) lag: Lag,
    pub(super) stamp: Tick,
    pub(super) present: Tick,
}

impl Claim {
    fn moment(&self) -> Moment {
        self.lag.before(self.stamp)
    }

    fn latency(&self) -> Latency {
        Latency::new(self.lookback.round_trip, self.lookback.margin, self.lookback.drawing_delay)
    }
}
