//! Shields, and how damage uses them up.

use precast::prelude::*;
use precast::{AmountId, EffectHandle, Tick};
use serde::{Deserialize, Serialize};

use crate::numbers::tunable;
use crate::pipeline::{HealthChange, Stage, Way};

/// Points that absorb damage until they are used up or their time is over.
///
/// `shield` is the attribute given to [`Damage::shield`](crate::Damage::shield). Each shield is an effect that adds its
/// own points to the current value. Damage takes from the oldest first, and last from the attribute's base.
///
/// It is an ability that shields its own actor, so it ends when that is interrupted or its player disconnects.
/// [`Damage::shield_effect`](crate::Damage::shield_effect) is one that stays, and can be put on others.
///
/// Its tunables are `Points` and `Duration`.
#[derive(Clone, Debug)]
#[must_use]
pub struct Shield {
    shield: AttributeId,
    points: Magnitude,
    duration: Magnitude,
    cue: Option<LastingCueId>,
}

impl Shield {
    /// Adds `points` to `shield`, and takes back what is left of them after `duration`.
    pub fn new(shield: AttributeId, points: impl Into<Magnitude>, duration: impl Into<Magnitude>) -> Self {
        Self { shield, points: points.into(), duration: duration.into(), cue: None }
    }

    /// Shows `cue` while the shield is up.
    pub fn cue(self, cue: LastingCueId) -> Self {
        Self { cue: Some(cue), ..self }
    }

    /// The ability. For an attribute called `Shield`, it shares an effect, an amount and an event that are each called
    /// `Shield.Points` with every other shield and [`Damage`](crate::Damage) on that attribute.
    pub fn def<G: Game>(&self, rules: &mut RulesBuilder<G>) -> AbilityDef<G> {
        rules.add_to_fingerprint(&(self.shield, self.cue));
        let (shield, layers) = (self.clone(), Layers::of(rules, self.shield));
        let shielding = move |rules: &mut RulesBuilder<G>, name: &str| {
            let points = tunable(rules, name, "Points", &shield.points);
            let duration = tunable(rules, name, "Duration", &shield.duration);
            Shielding { shield: Self { points, duration, ..shield }, layers }
        };
        AbilityDef::by_name(shielding).state_was(|before, _| Points::InBase { before })
    }
}

/// Takes `hit` from the `points` of the running effect. Returns whether that has used them up, and so removed it.
pub(crate) fn absorb<G: Game>(cx: &mut Cx<G>, points: AmountId, hit: &mut HealthChange) -> bool {
    let shield = cx.running_effect().and_then(|effect| Some((effect.handle(), effect.spec().amount(points)?)));
    let Some((handle, had)) = shield else { return false };
    let left = had - hit.absorb(had);
    // It is set even at the end, so that a response can tell a shield that has broken from one that was cleansed.
    cx.set_amount(handle, points, left);
    left <= 0.0 && cx.remove_effect(handle)
}

/// The definitions that the shields on one attribute share.
#[derive(Clone, Copy)]
pub(crate) struct Layers {
    effect: EffectId,
    points: AmountId,
    /// An actor is sent this when one of its shields is used up.
    broken: EventId,
}

impl Layers {
    /// Registers them, unless that has been done.
    pub(crate) fn of<G: Game>(rules: &mut RulesBuilder<G>, attribute: AttributeId) -> Self {
        let name = format!("{}.Points", rules.name(attribute));
        if let (Some(effect), Some(points), Some(broken)) = (rules.find(&name), rules.find(&name), rules.find(&name)) {
            return Self { effect, points, broken };
        }
        let points = rules.amount(&name);
        let effect = rules.effect(&name, EffectDef::infinite().modify(attribute, Op::Add, points));
        let broken = rules.event(&name);
        let stage = Way::Damage.stage(rules, Stage::Absorbed);
        rules.join(stage, effect, move |cx, hit| {
            if hit.shield == Some(attribute) && hit.amount() > 0.0 && absorb(cx, points, hit) {
                cx.send(cx.id(), broken, ());
            }
        });
        Self { effect, points, broken }
    }
}

struct Shielding {
    shield: Shield,
    layers: Layers,
}

/// Where a shield's points are.
#[derive(Serialize, Deserialize)]
enum Points {
    InEffect {
        effect: EffectHandle,
        until: Tick,
    },
    /// As a shield was first stored: in the attribute's base, on top of what that was `before`.
    InBase {
        before: f32,
    },
}

impl<G: Game> Ability<G> for Shielding {
    type Args = ();
    type State = Points;

    fn activate(&self, cx: &mut Cx<G>, (): ()) -> Result<Step<Points>, Refusal> {
        let Shield { shield, cue, .. } = self.shield;
        let (points, duration) = (cx.evaluate(&self.shield.points), cx.duration(&self.shield.duration));
        cx.commit()?;
        let (me, before) = (cx.id(), cx.me().get(shield));
        let spec = cx.spec(self.layers.effect).with_amount(self.layers.points, points);
        let Some(effect) = cx.hold_spec(spec, me).handle() else { return Ok(Step::end()) };
        // The attribute may have a maximum. The margin is for the rounding of the sum.
        let room = cx.me().get(shield) - before;
        if room < points * 0.999 {
            cx.set_amount(effect, self.layers.points, room.max(0.0));
        }
        if let Some(cue) = cue {
            cx.hold_cue(cue.lasting(duration));
        }
        let until = cx.tick() + cx.rate().ticks(duration);
        Ok(Step::wait(Points::InEffect { effect, until }).after(duration).until_event(self.layers.broken))
    }

    fn resume(&self, cx: &mut Cx<G>, points: Points, wake: Wake) -> Result<Step<Points>, Refusal> {
        match points {
            // It is another shield that has broken.
            Points::InEffect { effect, until }
                if wake != Wake::Time && cx.me().effects().any(|it| it.handle() == effect) =>
            {
                let left = cx.rate().duration(until.since(cx.tick()));
                Ok(Step::wait(points).after(left).until_event(self.layers.broken))
            }
            _ => Ok(Step::end()),
        }
    }

    fn end(&self, cx: &mut Cx<G>, last: Waited<Points>, _: Ending) {
        if let Waited::With(Points::InBase { before }) = last {
            let (shield, points) = (self.shield.shield, cx.evaluate(&self.shield.points));
            let left = (cx.me().base(shield) - before).max(0.0).min(points);
            cx.add_base(cx.id(), shield, -left);
        }
    }
}
