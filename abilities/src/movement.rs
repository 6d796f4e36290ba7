//! Moving oneself: dash, grapple and sprint.

use precast::ReasonId;
use precast::prelude::*;
use serde::{Deserialize, Serialize};

use crate::space::{Remainder, Space, Vector, along, distance, heading, here, locate};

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
#[derive(Clone, Copy, Debug, Serialize)]
#[must_use]
pub struct Dash {
    distance: f32,
    duration: Duration,
    charges: u8,
    recharge: Duration,
}

impl Dash {
    /// A dash of `distance` over `duration`, with `charges` that each come back after `recharge`.
    pub fn new(distance: f32, duration: Duration, charges: u8, recharge: Duration) -> Self {
        Self { distance, duration, charges, recharge }
    }

    /// The ability. Its argument is the direction.
    pub fn def<G: Space>(self, rules: &mut RulesBuilder<G>) -> AbilityDef<G, [f32; 3]> {
        rules.add_to_fingerprint(&self);
        locate(rules);
        AbilityDef::new(Dashing(self)).state_was(Slide::from_unrated).charges(self.charges).cooldown(self.recharge)
    }
}

struct Dashing(Dash);

impl<G: Space> Ability<G> for Dashing {
    type Args = Vector;
    type State = Slide;

    fn activate(&self, cx: &mut Cx<G>, aim: Vector) -> Result<Step<Self::State>, Refusal> {
        let whole = Slide::new(heading(aim)?, self.0.distance, self.0.duration, cx.rate());
        cx.commit()?;
        Ok(Step::wait(whole).until_teleport().ticking())
    }

    fn tick(&self, cx: &mut Cx<G>, rest: &mut Slide) -> Flow {
        slide(cx, rest)
    }
}

/// Hooks the level, and pulls its own actor there. Let go early with `Command::release`. A teleport ends it too.
#[derive(Clone, Copy, Debug, Serialize)]
#[must_use]
pub struct Grapple {
    range: f32,
    speed: f32,
    cue: Option<CueId<[f32; 3]>>,
}

impl Grapple {
    /// Hooks the first point within `range` at which [`Space::clip`] stops, and pulls at `speed`.
    pub fn new(range: f32, speed: f32) -> Self {
        Self { range, speed, cue: None }
    }

    /// Plays `cue` on the actor when the hook holds, with the point.
    pub fn cue(self, cue: CueId<[f32; 3]>) -> Self {
        Self { cue: Some(cue), ..self }
    }

    /// The ability. Its argument is the direction. With no level in range it is refused as "nothing to hook".
    pub fn def<G: Space>(self, rules: &mut RulesBuilder<G>) -> AbilityDef<G, [f32; 3]> {
        rules.add_to_fingerprint(&self);
        locate(rules);
        let grappling = Grappling { grapple: self, missed: rules.reason("nothing to hook") };
        AbilityDef::new(grappling).state_was(|anchor, _| Rope { anchor, remainder: Remainder::default() })
    }
}

struct Grappling {
    grapple: Grapple,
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

    fn activate(&self, cx: &mut Cx<G>, aim: Vector) -> Result<Step<Rope>, Refusal> {
        let Grapple { range, speed, cue } = self.grapple;
        let from = here(cx);
        let furthest = along(from, heading(aim)?, range);
        let anchor = cx.game().clip(from, furthest);
        if anchor == furthest {
            return Err(self.missed.into());
        }
        cx.commit()?;
        if let Some(cue) = cue {
            cx.cue_on(cx.id(), cue, anchor);
        }
        // It gives up if something keeps the actor from getting there.
        let patience = Duration::try_from_secs_f32(2.0 * range / speed).unwrap_or_default();
        let rope = Rope { anchor, remainder: Remainder::default() };
        Ok(Step::wait(rope).after(patience).until_release().until_teleport().ticking())
    }

    fn tick(&self, cx: &mut Cx<G>, Rope { anchor, remainder }: &mut Rope) -> Flow {
        let from = remainder.exact(cx);
        let share = self.grapple.speed * cx.dt() / distance(from, *anchor);
        let has_arrived = share >= 1.0;
        let to = if has_arrived { *anchor } else { along(from, along(*anchor, from, -1.0), share) };
        remainder.move_to(cx, to);
        if has_arrived { Flow::Wake } else { Flow::Continue }
    }
}

/// More speed for as long as the button is held and stamina lasts. Stop it with `Command::release`.
#[derive(Clone, Copy, Debug)]
#[must_use]
pub struct Sprint {
    speed: AttributeId,
    factor: f32,
    stamina: AttributeId,
    drain: f32,
}

impl Sprint {
    /// Multiplies `speed` by `factor`, and drains `per_second` of `stamina`.
    pub fn new(speed: AttributeId, factor: f32, stamina: AttributeId, per_second: f32) -> Self {
        Self { speed, factor, stamina, drain: per_second }
    }

    /// The ability. It registers two effects whose names begin with `name`.
    ///
    /// Stamina is paid ahead, a tenth of a second at a time, so tapping the button is not free.
    pub fn def<G: Game>(self, rules: &mut RulesBuilder<G>, name: &str) -> AbilityDef<G> {
        let Self { speed, factor, stamina, drain } = self;
        let boost = rules.effect(&format!("{name}.Speed"), EffectDef::infinite().modify(speed, Op::Multiply, factor));
        let tiring = EffectDef::infinite().every(Duration::from_millis(100)).modify(stamina, Op::Add, -drain / 10.0);
        let effects = [boost, rules.effect(&format!("{name}.Drain"), tiring)];
        AbilityDef::new(Sprinting { effects, stamina }).cost(stamina, drain / 10.0)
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
