//! The server's history of poses.

use std::collections::BTreeMap;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::{Lookback, Placement};
use crate::id::ActorId;
use crate::rewind::{Clamp, History, Latency, Motion, Probe};
use crate::tick::{Gap, Lag, Moment, Tick, TickRate};
use crate::world::{Fault, Game, Rules, World};

/// The server's settings that a tick's outcome depends on.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) struct CompensationSettings {
    pub(crate) clamp: [Duration; 4],
    pub(crate) ticks_per_update: u16,
    /// How many ticks a client takes to draw an actor from one timeline to another.
    pub(crate) switching: u16,
}

impl CompensationSettings {
    /// Only the ticks that updates are sent for are kept, so the history is interpolated between the same samples
    /// as the clients' drawing is.
    pub(crate) fn captures(self, tick: Tick) -> bool {
        tick.get().is_multiple_of(self.ticks_per_update.into())
    }

    fn reach(self, rate: TickRate) -> u64 {
        Clamp::with_limits(rate, self.clamp).ticks() + Gap::LONGEST * u64::from(self.ticks_per_update)
    }

    /// Within how many ticks lie all the captures that a trace can use.
    pub(crate) fn memory(self, rate: TickRate) -> u64 {
        self.reach(rate) + 2 * u64::from(self.ticks_per_update)
    }
}

pub(crate) struct Compensation {
    pub(crate) history: History<ActorId>,
    pub(crate) settings: CompensationSettings,
    clamp: Clamp,
    /// Each tracked actor's count of teleports at its last capture.
    teleports: BTreeMap<ActorId, u32>,
}

impl Compensation {
    pub(crate) fn new(settings: CompensationSettings, rate: TickRate) -> Self {
        let clamp = Clamp::with_limits(rate, settings.clamp);
        Self { history: History::new(settings.reach(rate)), settings, clamp, teleports: BTreeMap::new() }
    }

    pub(crate) fn capture<G: Game>(&mut self, rules: &Rules<G>, world: &World<G::Body>) -> Result<(), Fault> {
        if !self.settings.captures(world.tick) {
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
        let left = placement
            .switched
            .map_or(0.0, |start| self.believed(claim).share_left(start, self.settings.switching.into()));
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
        self.lookback.latency()
    }
}
