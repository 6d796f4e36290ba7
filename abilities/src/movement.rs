//! Dash and sprint.

use precast::prelude::*;
use serde::Serialize;

use crate::space::{Space, Vector, along, heading, here};

/// A quick move in the direction that it is activated with. The level stops it, by [`Space::clip`].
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
        AbilityDef::new(Dashing(self)).charges(self.charges).cooldown(self.recharge)
    }
}

struct Dashing(Dash);

impl<G: Space> Ability<G> for Dashing {
    type Args = Vector;
    /// The move of one tick, and how many are left.
    type State = (Vector, u64);

    fn activate(&self, cx: &mut Cx<G>, aim: Vector) -> Result<Step<Self::State>, Refusal> {
        let ticks = cx.rate().ticks(self.0.duration).max(1);
        let stride = along([0.0; 3], heading(aim)?, self.0.distance / ticks as f32);
        cx.commit()?;
        Ok(Step::wait((stride, ticks)).ticking())
    }

    fn tick(&self, cx: &mut Cx<G>, (stride, left): &mut Self::State) -> Flow {
        let game = cx.game();
        let from = here(cx);
        game.place(cx.body_mut(), game.clip(from, along(from, *stride, 1.0)));
        *left = left.saturating_sub(1);
        if *left == 0 { Flow::Wake } else { Flow::Continue }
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
