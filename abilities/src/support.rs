//! Healing and shielding.

use precast::prelude::*;
use serde::Serialize;

use crate::space::{Reach, Space};

/// Heals a target in pulses while the caster channels. What was healed before an interruption stays.
///
/// Say what interrupts it with `interrupted_by`. The player can stop it with `Command::cancel`, and it
/// stops by itself if the target is out of range at a pulse.
#[derive(Clone, Copy, Debug, Serialize)]
#[must_use]
pub struct ChannelledHeal {
    health: AttributeId,
    amount: f32,
    pulses: u16,
    period: Duration,
    range: f32,
    cue: Option<LastingCueId>,
}

impl ChannelledHeal {
    /// Adds `amount` to `health` after each `period`, `pulses` times, within `range`.
    pub fn new(health: AttributeId, amount: f32, pulses: u16, period: Duration, range: f32) -> Self {
        Self { health, amount, pulses, period, range, cue: None }
    }

    /// Shows `cue` on the caster while it channels.
    pub fn cue(self, cue: LastingCueId) -> Self {
        Self { cue: Some(cue), ..self }
    }

    /// The ability. Its argument is the target, which may be the caster. It registers the effect `name`.Pulse.
    pub fn def<G: Space>(self, rules: &mut RulesBuilder<G>, name: &str) -> AbilityDef<G, ActorId> {
        rules.add_to_fingerprint(&self);
        let pulse =
            rules.effect(&format!("{name}.Pulse"), EffectDef::instant().modify(self.health, Op::Add, self.amount));
        AbilityDef::new(Channelling { heal: self, pulse, reach: Reach::new(rules, self.range) })
    }
}

struct Channelling {
    heal: ChannelledHeal,
    pulse: EffectId,
    reach: Reach,
}

impl Channelling {
    fn next(&self, target: ActorId, left: u16) -> Step<(ActorId, u16)> {
        if left == 0 { Step::end() } else { Step::wait((target, left)).after(self.heal.period) }
    }
}

impl<G: Space> Ability<G> for Channelling {
    type Args = ActorId;
    /// The target, and how many pulses are left.
    type State = (ActorId, u16);

    fn activate(&self, cx: &mut Cx<G>, target: ActorId) -> Result<Step<Self::State>, Refusal> {
        self.reach.check(cx, target)?;
        cx.commit()?;
        if let Some(cue) = self.heal.cue {
            cx.hold_cue(cue);
        }
        Ok(self.next(target, self.heal.pulses))
    }

    fn resume(&self, cx: &mut Cx<G>, (target, left): Self::State, _: Wake) -> Result<Step<Self::State>, Refusal> {
        self.reach.check(cx, target)?;
        cx.apply(self.pulse, target);
        Ok(self.next(target, left.saturating_sub(1)))
    }
}

/// Points that absorb damage until they are used up or their time is over.
///
/// `shield` is the attribute given to [`Damage::shield`](crate::Damage::shield).
#[derive(Clone, Copy, Debug, Serialize)]
#[must_use]
pub struct Shield {
    shield: AttributeId,
    points: f32,
    duration: Duration,
    cue: Option<LastingCueId>,
}

impl Shield {
    /// Adds `points` to `shield`, and takes back what is left of them after `duration`.
    pub fn new(shield: AttributeId, points: f32, duration: Duration) -> Self {
        Self { shield, points, duration, cue: None }
    }

    /// Shows `cue` while the shield is up.
    pub fn cue(self, cue: LastingCueId) -> Self {
        Self { cue: Some(cue), ..self }
    }

    /// The ability.
    pub fn def<G: Game>(self, rules: &mut RulesBuilder<G>) -> AbilityDef<G> {
        rules.add_to_fingerprint(&self);
        AbilityDef::new(Shielding(self))
    }
}

struct Shielding(Shield);

impl Shielding {
    /// These points are used first, so what the actor had before is left to it.
    fn drop_to<G: Game>(&self, cx: &mut Cx<G>, before: f32) {
        let left = (cx.me().base(self.0.shield) - before).max(0.0).min(self.0.points);
        cx.add_base(cx.id(), self.0.shield, -left);
    }
}

impl<G: Game> Ability<G> for Shielding {
    type Args = ();
    /// The shield that the actor had before.
    type State = f32;

    fn activate(&self, cx: &mut Cx<G>, (): ()) -> Result<Step<f32>, Refusal> {
        let Shield { shield, points, duration, cue } = self.0;
        cx.commit()?;
        let before = cx.me().base(shield);
        cx.add_base(cx.id(), shield, points);
        if let Some(cue) = cue {
            cx.hold_cue(cue);
        }
        Ok(Step::wait(before).after(duration).until_at_most(shield, before))
    }

    fn resume(&self, cx: &mut Cx<G>, before: f32, _: Wake) -> Result<Step<f32>, Refusal> {
        self.drop_to(cx, before);
        Ok(Step::end())
    }

    fn end(&self, cx: &mut Cx<G>, cut_short: Option<f32>, _: Ending) {
        if let Some(before) = cut_short {
            self.drop_to(cx, before);
        }
    }
}
