//! A channelled heal.

use precast::prelude::*;
use serde::Serialize;

use crate::space::{Reach, Space};

/// Heals a target in pulses while the caster channels. What was healed before an interruption stays.
///
/// Say what interrupts it with `interrupted_by`. The player can stop it with `Command::cancel`, and it
/// stops by itself if the target is out of range at a pulse, or has no health left: it does not raise the dead.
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
    fn check<G: Space>(&self, cx: &Cx<G>, target: ActorId) -> Result<(), Refusal> {
        cx.actor(target).filter(|target| target.base(self.heal.health) > 0.0).ok_or(Refusal::NoTarget)?;
        self.reach.check(cx, target)
    }

    fn next(&self, target: ActorId, left: u16) -> Step<(ActorId, u16)> {
        if left == 0 { Step::end() } else { Step::wait((target, left)).after(self.heal.period) }
    }
}

impl<G: Space> Ability<G> for Channelling {
    type Args = ActorId;
    /// The target, and how many pulses are left.
    type State = (ActorId, u16);

    fn activate(&self, cx: &mut Cx<G>, target: ActorId) -> Result<Step<Self::State>, Refusal> {
        self.check(cx, target)?;
        cx.commit()?;
        if let Some(cue) = self.heal.cue {
            cx.hold_cue(cue);
        }
        Ok(self.next(target, self.heal.pulses))
    }

    fn resume(&self, cx: &mut Cx<G>, (target, left): Self::State, _: Wake) -> Result<Step<Self::State>, Refusal> {
        self.check(cx, target)?;
        cx.apply(self.pulse, target);
        Ok(self.next(target, left.saturating_sub(1)))
    }
}
