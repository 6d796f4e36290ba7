//! Moving oneself: dash, grapple and sprint.

use precast::ReasonId;
use precast::prelude::*;
use serde::{Deserialize, Serialize};

use crate::numbers::{declared_aim, tunable};
use crate::space::{Remainder, Space, Vector, along, distance, here, locate};

/// What is left of a move in a straight line.
#[derive(Serialize, Deserialize)]
pub(crate) struct Slide {
    /// The move of one tick.
    stride: Vector,
    ticks: u64,
    /// The rate that those are for. A save may open at another.
    ticks_per_second: u32,
    remainder: Remainder,
}

/// A [`Slide`] as it was first stored.
#[derive(Serialize, Deserialize)]
pub(crate) struct UnratedSlide {
    stride: Vector,
    ticks: u64,
}

impl Slide {
    /// A move of `times` the length of `step`.
    pub(crate) fn new(step: Vector, times: f32, duration: Duration, rate: TickRate) -> Self {
        let ticks = rate.ticks(duration).max(1);
        Self {
            stride: along([0.0; 3], step, times / ticks as f32),
            ticks,
            ticks_per_second: rate.get(),
            remainder: Remainder::default(),
        }
    }

    pub(crate) fn from_unrated(UnratedSlide { stride, ticks }: UnratedSlide, rate: TickRate) -> Self {
        Self { stride, ticks, ticks_per_second: rate.get(), remainder: Remainder::default() }
    }

    /// The same way in the same time, at `rate`.
    fn at(&self, rate: TickRate) -> Self {
        let time_left = TickRate::hz(self.ticks_per_second).duration(self.ticks);
        Self { remainder: self.remainder, ..Self::new(self.stride, self.ticks as f32, time_left, rate) }
    }
}

/// Moves the running actor by one tick of `rest`, and wakes when that is used up.
pub(crate) fn slide<G: Space>(cx: &mut Cx<G>, rest: &mut Slide) -> Flow {
    if rest.ticks_per_second != cx.rate().get() {
        *rest = rest.at(cx.rate());
    }
    rest.remainder.move_to(cx, along(rest.remainder.exact(cx), rest.stride, 1.0));
    rest.ticks = rest.ticks.saturating_sub(1);
    if rest.ticks == 0 { Flow::Wake } else { Flow::Continue }
}

/// A quick move in the direction that it is activated with. The level stops it, by [`Space::clip`], and
/// a teleport ends it.
///
/// Its tunables are `Range`, which is how far it goes, and `Duration`.
#[derive(Clone, Debug)]
#[must_use]
pub struct Dash {
    distance: Magnitude,
    duration: Magnitude,
    charges: Magnitude,
    recharge: Magnitude,
}

impl Dash {
    /// A dash of `distance` over `duration`, with `charges` that each come back after `recharge`.
    pub fn new(
        distance: impl Into<Magnitude>,
        duration: impl Into<Magnitude>,
        charges: impl Into<Magnitude>,
        recharge: impl Into<Magnitude>,
    ) -> Self {
        Self {
            distance: distance.into(),
            duration: duration.into(),
            charges: charges.into(),
            recharge: recharge.into(),
        }
    }

    /// The ability. Its argument is the direction.
    pub fn def<G: Space>(&self, rules: &mut RulesBuilder<G>) -> AbilityDef<G, [f32; 3]> {
        locate(rules);
        let Self { distance, duration, charges, recharge } = self.clone();
        AbilityDef::by_name(move |rules, name| Dashing { duration: tunable(rules, name, "Duration", &duration) })
            .aim(Targeting::direction(distance))
            .state_was(Slide::from_unrated)
            .charges(charges)
            .cooldown(recharge)
    }
}

struct Dashing {
    duration: Magnitude,
}

impl<G: Space> Ability<G> for Dashing {
    type Args = Vector;
    type State = Slide;

    fn activate(&self, cx: &mut Cx<G>, heading: Vector) -> Result<Step<Self::State>, Refusal> {
        let whole = Slide::new(heading, declared_aim(cx)?.range(), cx.duration(&self.duration), cx.rate());
        cx.commit()?;
        Ok(Step::wait(whole).until_teleport().ticking())
    }

    fn tick(&self, cx: &mut Cx<G>, rest: &mut Slide) -> Flow {
        slide(cx, rest)
    }
}

/// Hooks the level, and pulls its own actor there. Let go early with `Command::release`. A teleport ends it too.
///
/// Its tunables are `Range` and `Speed`.
#[derive(Clone, Debug)]
#[must_use]
pub struct Grapple {
    range: Magnitude,
    speed: Magnitude,
    cue: Option<CueId<[f32; 3]>>,
}

impl Grapple {
    /// Hooks the first point within `range` at which [`Space::clip`] stops, and pulls at `speed`.
    pub fn new(range: impl Into<Magnitude>, speed: impl Into<Magnitude>) -> Self {
        Self { range: range.into(), speed: speed.into(), cue: None }
    }

    /// Plays `cue` on the actor when the hook holds, with the point.
    pub fn cue(self, cue: CueId<[f32; 3]>) -> Self {
        Self { cue: Some(cue), ..self }
    }

    /// The ability. Its argument is the direction. With no level in range it is refused as "nothing to hook".
    pub fn def<G: Space>(&self, rules: &mut RulesBuilder<G>) -> AbilityDef<G, [f32; 3]> {
        rules.add_to_fingerprint(&self.cue);
        locate(rules);
        let Self { range, speed, cue } = self.clone();
        let missed = rules.reason("nothing to hook");
        AbilityDef::by_name(move |rules, name| Grappling { speed: tunable(rules, name, "Speed", &speed), cue, missed })
            .aim(Targeting::direction(range))
            .state_was(|anchor, _| Rope { anchor, remainder: Remainder::default() })
    }
}

struct Grappling {
    speed: Magnitude,
    cue: Option<CueId<[f32; 3]>>,
    missed: ReasonId,
}

#[derive(Serialize, Deserialize)]
struct Rope {
    /// The point that is hooked.
    anchor: Vector,
    remainder: Remainder,
}

impl<G: Space> Ability<G> for Grappling {
    type Args = Vector;
    type State = Rope;

    fn activate(&self, cx: &mut Cx<G>, heading: Vector) -> Result<Step<Rope>, Refusal> {
        let range = declared_aim(cx)?.range();
        let from = here(cx);
        let furthest = along(from, heading, range);
        let anchor = cx.game().clip(from, furthest);
        if anchor == furthest {
            return Err(self.missed.into());
        }
        cx.commit()?;
        if let Some(cue) = self.cue {
            cx.cue_on(cx.id(), cue, anchor);
        }
        // It gives up if something keeps the actor from getting there.
        let patience = Duration::try_from_secs_f32(2.0 * range / cx.evaluate(&self.speed)).unwrap_or_default();
        let rope = Rope { anchor, remainder: Remainder::default() };
        Ok(Step::wait(rope).after(patience).until_release().until_teleport().ticking())
    }

    fn tick(&self, cx: &mut Cx<G>, Rope { anchor, remainder }: &mut Rope) -> Flow {
        let from = remainder.exact(cx);
        let share = cx.evaluate(&self.speed) * cx.dt() / distance(from, *anchor);
        let has_arrived = share >= 1.0;
        let to = if has_arrived { *anchor } else { along(from, along(*anchor, from, -1.0), share) };
        remainder.move_to(cx, to);
        if has_arrived { Flow::Wake } else { Flow::Continue }
    }
}

/// More speed for as long as the button is held and stamina lasts. Stop it with `Command::release`.
///
/// Its numbers go into its effects and its cost, so it has no tunables of its own. Give it yours.
#[derive(Clone, Debug)]
#[must_use]
pub struct Sprint {
    speed: AttributeId,
    factor: Magnitude,
    stamina: AttributeId,
    drain: Magnitude,
}

impl Sprint {
    /// Multiplies `speed` by `factor`, and drains `per_second` of `stamina`.
    pub fn new(
        speed: AttributeId,
        factor: impl Into<Magnitude>,
        stamina: AttributeId,
        per_second: impl Into<Magnitude>,
    ) -> Self {
        Self { speed, factor: factor.into(), stamina, drain: per_second.into() }
    }

    /// The ability. It registers two effects whose names begin with `name`.
    ///
    /// Stamina is paid ahead, a tenth of a second at a time, so tapping the button is not free.
    pub fn def<G: Game>(&self, rules: &mut RulesBuilder<G>, name: &str) -> AbilityDef<G> {
        let Self { speed, factor, stamina, drain } = self.clone();
        // A constant stays one number, since a recording holds an effect's numbers by their places.
        let over = |parts: f32| drain.constant().map_or(drain.clone().over(parts), |drain| (drain / parts).into());
        let boost = rules.effect(&format!("{name}.Speed"), EffectDef::infinite().modify(speed, Op::Multiply, factor));
        let tiring = EffectDef::infinite().every(Duration::from_millis(100)).modify(stamina, Op::Add, over(-10.0));
        let effects = [boost, rules.effect(&format!("{name}.Drain"), tiring)];
        AbilityDef::new(Sprinting { effects, stamina }).cost(stamina, over(10.0))
    }
}

struct Sprinting {
    effects: [EffectId; 2],
    stamina: AttributeId,
}

impl<G: Game> Ability<G> for Sprinting {
    type Args = ();
    type State = ();

    fn activate(&self, cx: &mut Cx<G>, (): ()) -> Result<Step, Refusal> {
        cx.commit()?;
        for effect in self.effects {
            cx.hold(effect, cx.id());
        }
        Ok(Step::wait(()).until_release().until_at_most(self.stamina, 0.0))
    }
}
