//! A channelled heal.

use precast::Relation;
use precast::prelude::*;

use crate::healing::Heals;
use crate::numbers::{count, signed, tunable};
use crate::space::{Space, locate};

/// Heals a target in pulses while the caster channels. What was healed before an interruption stays. Each pulse goes
/// through the stages of [`Healing`](crate::Healing).
///
/// Say what interrupts it with `interrupted_by`. The player can stop it with `Command::cancel`, and it
/// stops by itself if the target is out of range or sight at a pulse, or has no health left: it does not raise the dead.
///
/// Its tunables are `Amount`, `Pulses`, `Period` and `Range`.
#[derive(Clone, Debug)]
#[must_use]
pub struct ChannelledHeal {
    health: AttributeId,
    amount: Magnitude,
    pulses: Magnitude,
    period: Magnitude,
    range: Magnitude,
    filter: Filter,
    cue: Option<LastingCueId>,
}

impl ChannelledHeal {
    /// Adds `amount` to `health` after each `period`, `pulses` times, within `range`.
    pub fn new(
        health: AttributeId,
        amount: impl Into<Magnitude>,
        pulses: impl Into<Magnitude>,
        period: impl Into<Magnitude>,
        range: impl Into<Magnitude>,
    ) -> Self {
        Self {
            health,
            amount: amount.into(),
            pulses: pulses.into(),
            period: period.into(),
            range: range.into(),
            filter: Filter::of([Relation::Same, Relation::Ally, Relation::Neutral]),
            cue: None,
        }
    }

    /// Whom it may be aimed at. The default is anyone but an enemy.
    pub fn filter(self, filter: impl Into<Filter>) -> Self {
        Self { filter: filter.into(), ..self }
    }

    /// Shows `cue` on the caster while it channels, with the target for its payload.
    pub fn cue(self, cue: LastingCueId) -> Self {
        Self { cue: Some(cue), ..self }
    }

    /// The ability. Its argument is the target, which may be the caster. It registers the effect `name`.Pulse, by which
    /// a stage knows its healing.
    pub fn def<G: Space>(&self, rules: &mut RulesBuilder<G>, name: &str) -> AbilityDef<G, ActorId> {
        rules.add_to_fingerprint(&(self.health, self.cue));
        locate(rules);
        let channelling = Channelling {
            health: self.health,
            amount: signed(rules, name, "Amount", &self.amount),
            pulses: tunable(rules, name, "Pulses", &self.pulses),
            period: tunable(rules, name, "Period", &self.period),
            cue: self.cue,
            pulse: rules.effect(&format!("{name}.Pulse"), EffectDef::instant()),
            heals: Heals::of(rules, self.health),
        };
        AbilityDef::new(channelling).aim(Targeting::actor(self.range.clone(), self.filter.clone()))
    }
}

struct Channelling {
    health: AttributeId,
    amount: Magnitude,
    pulses: Magnitude,
    period: Magnitude,
    cue: Option<LastingCueId>,
    pulse: EffectId,
    heals: Heals,
}

impl Channelling {
    fn check_alive<G: Game>(&self, cx: &Cx<G>, target: ActorId) -> Result<(), Refusal> {
        cx.actor(target).filter(|target| target.base(self.health) > 0.0).map(drop).ok_or(Refusal::NoTarget)
    }

    fn next<G: Game>(&self, cx: &Cx<G>, target: ActorId, left: u16) -> Step<(ActorId, u16)> {
        if left == 0 { Step::end() } else { Step::wait((target, left)).after(cx.duration(&self.period)) }
    }
}

impl<G: Space> Ability<G> for Channelling {
    type Args = ActorId;
    /// The target, and how many pulses are left.
    type State = (ActorId, u16);

    fn activate(&self, cx: &mut Cx<G>, target: ActorId) -> Result<Step<Self::State>, Refusal> {
        self.check_alive(cx, target)?;
        cx.commit()?;
        let pulses = count(cx, &self.pulses);
        if let Some(cue) = self.cue {
            cx.hold_cue(cue.with(&target));
        }
        Ok(self.next(cx, target, pulses))
    }

    fn resume(&self, cx: &mut Cx<G>, (target, left): Self::State, _: Wake) -> Result<Step<Self::State>, Refusal> {
        self.check_alive(cx, target)?;
        cx.check_aim(target)?;
        self.heals.give(cx, cx.spec(self.pulse), target, cx.evaluate(&self.amount));
        Ok(self.next(cx, target, left.saturating_sub(1)))
    }
}
