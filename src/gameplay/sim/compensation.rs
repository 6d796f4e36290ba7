//! What a server keeps in order to meet targets where a player drew them.

use std::collections::BTreeMap;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::captures::Captures;
use super::{Lookback, Placement, TickInput};
use crate::base::id::{ActorId, PlayerId};
use crate::base::space::{Point, Region, Travel};
use crate::base::tick::{Gap, Lag, Moment, Tick, TickRate};
use crate::gameplay::world::{Displacements, Fault, Game, Glance, Ids, Rules, World};
use crate::rewind::{Clamp, Latency, Probe};

/// The server's settings that a tick's outcome depends on.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) struct CompensationSettings {
    pub(crate) clamp: [Duration; 4],
    pub(crate) ticks_per_update: u16,
    /// How many ticks a client takes to draw an actor from one timeline to another.
    pub(crate) switching: u16,
}

impl CompensationSettings {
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
    pub(crate) settings: CompensationSettings,
    clamp: Clamp,
    pub(crate) sent: Captures,
    /// For a listen server's own player, who is sent every tick. There are none if all the others are too.
    every_tick: Option<Captures>,
    pub(crate) displacements: DisplacementLogs,
}

impl Compensation {
    pub(crate) fn new(settings: CompensationSettings, rate: TickRate) -> Self {
        Self {
            settings,
            clamp: Clamp::with_limits(rate, settings.clamp),
            sent: Captures::new(settings.ticks_per_update, settings.reach(rate)),
            every_tick: None,
            displacements: BTreeMap::new(),
        }
    }

    /// Captures every tick from now on, if one of the players of `input` needs that.
    pub(crate) fn provide_for<I>(&mut self, input: &TickInput<I>, rate: TickRate) {
        if self.every_tick.is_none() && input.players.iter().any(|player| player.visibility.has_every_tick) {
            self.every_tick = Some(Captures::new(1, self.settings.reach(rate)));
        }
    }

    /// Whether it keeps anything of `tick`.
    pub(crate) fn captures(&self, tick: Tick) -> bool {
        self.every_tick.is_some() || self.sent.is_due(tick)
    }

    /// Whether a shot could look back at any actor.
    pub(crate) fn has_targets(&self) -> bool {
        self.sent.has_targets() || self.every_tick.as_ref().is_some_and(Captures::has_targets)
    }

    pub(crate) fn capture<G: Game>(&mut self, rules: &Rules<G>, world: &World<G::Body>) -> Result<(), Fault> {
        if !self.captures(world.tick) {
            return Ok(());
        }
        let oldest = world.tick - self.settings.reach(rules.rate());
        self.displacements.retain(|_, log| {
            log.forget(world, oldest);
            !log.is_empty()
        });
        let for_host = self.every_tick.as_mut().map_or(Ok(()), |captures| captures.add(rules, world));
        self.sent.add(rules, world).and(for_host)
    }

    /// Those of the ticks that the player of `claim` was sent.
    fn seen(&self, claim: &Claim) -> &Captures {
        self.every_tick.as_ref().filter(|_| claim.has_every_tick).unwrap_or(&self.sent)
    }

    /// The tick of a player's first update that has `tick` in it.
    pub(super) fn next_update(&self, tick: Tick, has_every_tick: bool) -> Tick {
        if has_every_tick { tick } else { Tick::new(tick.get().next_multiple_of(self.sent.ticks_per_update)) }
    }

    /// The newest update that the player of `claim` had. It is no earlier than what they are believed to have drawn.
    pub(super) fn heard_until(&self, claim: &Claim) -> Option<Tick> {
        let claimed = claim.lag.heard_until(claim.stamp, self.seen(claim).ticks_per_update)?;
        Some(claimed.max(self.believed(claim).tick()))
    }

    /// Tests the bodies at `claim`, or as near to that as this client can honestly have been looking.
    pub(super) fn probe(&self, claim: &Claim, probe: &mut Probe<'_, ActorId>) {
        let moment = self.sent.history.admit(&self.clamp, claim.moment(), claim.stamp, claim.present, claim.latency());
        let gap = if moment == claim.moment() { claim.lag.gap() } else { Gap::default() };
        self.seen(claim).history.probe_across(moment, gap, probe);
    }

    /// The same for one body.
    pub(super) fn probe_actor(&self, claim: &Claim, actor: ActorId, probe: &mut Probe<'_, ActorId>) {
        let [_, (glance, gap)] = self.glances(claim);
        self.seen(claim).history.probe_body_across(actor, glance.past, gap, probe);
    }

    pub(super) fn find(&self, claim: &Claim, cell_size: f32, widened: &dyn Fn(f32) -> Region, ids: &mut Ids) {
        let [(earlier, _), (glance, gap)] = self.glances(claim);
        self.seen(claim).trail.find(cell_size, [earlier.past, glance.past], gap, widened, ids);
    }

    pub(super) fn travel(&self, claim: &Claim, actor: ActorId) -> Option<Travel> {
        let [earlier, spot] =
            self.glances(claim).map(|(glance, gap)| self.seen(claim).trail.spot(actor, glance.past, gap));
        Some(spot?.since(earlier))
    }

    pub(super) fn displacement(&self, claim: &Claim, log: &Displacements<()>, actor: ActorId) -> Travel {
        let [from, to] = self.glances(claim).map(|(glance, _)| log.offset(actor, glance));
        Travel { from, to }
    }

    /// How the player looked at the past on the tick before, and how they do for `claim`.
    fn glances(&self, claim: &Claim) -> [(Glance, Gap); 2] {
        let every = self.seen(claim).ticks_per_update;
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
        placement.presence(self.believed(claim), self.settings.switching.into())
    }

    /// Tests an actor that was on its way between timelines.
    pub(super) fn probe_between(&self, claim: &Claim, placement: &Placement, probe: &mut Probe<'_, ActorId>) {
        self.seen(claim).history.probe_body(placement.actor, self.moment_between(claim, placement), probe);
    }

    pub(super) fn position_between(&self, claim: &Claim, placement: &Placement) -> Option<Point> {
        Some(self.seen(claim).trail.spot(placement.actor, self.moment_between(claim, placement), Gap::default())?.point)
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
    pub(super) has_every_tick: bool,
}

impl Claim {
    pub(super) fn moment(&self) -> Moment {
        self.lag.before(self.stamp)
    }

    fn latency(&self) -> Latency {
        self.lookback.latency()
    }
}
