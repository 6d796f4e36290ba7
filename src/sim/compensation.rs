//! What a server keeps in order to meet targets where a player drew them.

use std::collections::BTreeMap;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::trail::Trail;
use super::{Lookback, Placement};
use crate::id::{ActorId, PlayerId};
use crate::rewind::{Clamp, History, Latency, Motion, Pose, Probe};
use crate::space::{Point, Region, Travel};
use crate::tick::{Gap, Lag, Moment, Tick, TickRate};
use crate::world::{Displacements, Fault, Game, Glance, Ids, Rules, World};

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

pub(crate) type DisplacementLogs = BTreeMap<PlayerId, Displacements<()>>;

pub(crate) struct Compensation {
    pub(crate) history: History<ActorId>,
    pub(crate) settings: CompensationSettings,
    clamp: Clamp,
    /// Each tracked actor's count of teleports at its last capture.
    teleports: BTreeMap<ActorId, u32>,
    trail: Trail,
    pub(crate) displacements: DisplacementLogs,
}

impl Compensation {
    pub(crate) fn new(settings: CompensationSettings, rate: TickRate) -> Self {
        let clamp = Clamp::with_limits(rate, settings.clamp);
        Self {
            history: History::new(settings.reach(rate)),
            settings,
            clamp,
            teleports: BTreeMap::new(),
            trail: Trail::default(),
            displacements: BTreeMap::new(),
        }
    }

    /// Whether a shot could look back at any actor.
    pub(crate) fn has_targets(&self) -> bool {
        self.history.bodies().next().is_some() || self.trail.has_targets()
    }

    pub(crate) fn capture<G: Game>(&mut self, rules: &Rules<G>, world: &World<G::Body>) -> Result<(), Fault> {
        if !self.settings.captures(world.tick) {
            return Ok(());
        }
        let reach = self.settings.reach(rules.rate());
        if rules.keeps_positions() {
            self.trail.capture(rules, world, reach);
        }
        self.displacements.retain(|_, log| {
            log.forget(world, world.tick - reach);
            !log.is_empty()
        });
        let Self { history, teleports, .. } = self;
        let mut lacks_pose = false;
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
            lacks_pose |= bones.first() == Some(&Pose::missing());
            if std::mem::replace(seen, actor.roles.teleports) == actor.roles.teleports {
                Motion::Smooth
            } else {
                Motion::Teleported
            }
        });
        if lacks_pose {
            return Err(Fault::NoPose);
        }
        captured.map_err(|error| Fault::BadData { what: "a pose".to_owned(), cause: error.to_string() })
    }

    /// Tests the bodies at `claim`, or as near to that as this client can honestly have been looking.
    pub(super) fn probe(&self, claim: &Claim, probe: &mut Probe<'_, ActorId>) {
        let moment = self.history.admit(&self.clamp, claim.moment(), claim.stamp, claim.present, claim.latency());
        let gap = if moment == claim.moment() { claim.lag.gap() } else { Gap::default() };
        self.history.probe_across(moment, gap, probe);
    }

    /// The same for one body.
    pub(super) fn probe_actor(&self, claim: &Claim, actor: ActorId, probe: &mut Probe<'_, ActorId>) {
        let [_, (glance, gap)] = self.glances(claim);
        self.history.probe_body_across(actor, glance.past, gap, probe);
    }

    pub(super) fn find(&self, claim: &Claim, cell_size: f32, widened: &dyn Fn(f32) -> Region, ids: &mut Ids) {
        let [(earlier, _), (glance, gap)] = self.glances(claim);
        self.trail.find(cell_size, [earlier.past, glance.past], gap, widened, ids);
    }

    pub(super) fn travel(&self, claim: &Claim, actor: ActorId) -> Option<Travel> {
        let [earlier, spot] = self.glances(claim).map(|(glance, gap)| self.trail.spot(actor, glance.past, gap));
        Some(spot?.since(earlier))
    }

    pub(super) fn displacement(&self, claim: &Claim, log: &Displacements<()>, actor: ActorId) -> Travel {
        let [from, to] = self.glances(claim).map(|(glance, _)| log.offset(actor, glance));
        Travel { from, to }
    }

    /// How the player looked at the past on the tick before, and how they do for `claim`.
    fn glances(&self, claim: &Claim) -> [(Glance, Gap); 2] {
        let every = u64::from(self.settings.ticks_per_update);
        let update_of = |moment: Moment| moment.tick().get() / every;
        let glance = |drawn, past: Moment, gap: Gap| {
            let [from, to] =
                [update_of(past).saturating_sub(gap.earlier.into()), update_of(past) + 1 + u64::from(gap.later)];
            (Glance { drawn, past, between: [from, to].map(|update| Tick::new(update * every)) }, gap)
        };
        let past = self.believed(claim);
        let gap = if past == claim.moment() { claim.lag.gap() } else { Gap::default() };
        let earlier = past.minus(claim.advance);
        // If that is before this gap, nothing is known of the one that it was in.
        let updates_back = update_of(past) - update_of(earlier);
        let earlier_gap = u64::from(gap.earlier)
            .checked_sub(updates_back)
            .map(|left| Gap::new(left, u64::from(gap.later) + updates_back));
        [
            glance(claim.moment().minus(claim.advance), earlier, earlier_gap.unwrap_or_default()),
            glance(claim.moment(), past, gap),
        ]
    }

    /// How far an actor was drawn from the past, at 0, towards the present, at 1.
    pub(super) fn presence(&self, claim: &Claim, placement: &Placement) -> f32 {
        let left = placement
            .switched
            .map_or(0.0, |start| self.believed(claim).share_left(start, self.settings.switching.into()));
        if placement.is_present { 1.0 - left } else { left }
    }

    /// Tests an actor that was on its way between timelines.
    pub(super) fn probe_between(&self, claim: &Claim, placement: &Placement, probe: &mut Probe<'_, ActorId>) {
        self.history.probe_body(placement.actor, self.moment_between(claim, placement), probe);
    }

    pub(super) fn position_between(&self, claim: &Claim, placement: &Placement) -> Option<Point> {
        Some(self.trail.spot(placement.actor, self.moment_between(claim, placement), Gap::default())?.point)
    }

    /// The time that is as far along as an actor was between timelines.
    fn moment_between(&self, claim: &Claim, placement: &Placement) -> Moment {
        let past = self.believed(claim);
        let whole_way = Moment::from(claim.present).parts_since(past);
        past.plus((whole_way as f32 * self.presence(claim, placement)) as u64)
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
    /// How far its moment is past the one of the tick before, in the parts of a moment.
    pub(super) advance: u64,
}

impl Claim {
    pub(super) fn moment(&self) -> Moment {
        self.lag.before(self.stamp)
    }

    fn latency(&self) -> Latency {
        self.lookback.latency()
    }
}
