//! Shields, and how damage uses them up.

use precast::prelude::*;
use precast::{AmountId, EffectHandle, Tick};
use serde::{Deserialize, Serialize};

/// Points that absorb damage until they are used up or their time is over.
///
/// `shield` is the attribute given to [`Damage::shield`](crate::Damage::shield). Each shield is an effect that adds its
/// own points to the current value. Damage takes from the oldest first, and last from the attribute's base.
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

    /// The ability. For an attribute called `Shield`, it shares an effect, an amount and an event that are each called
    /// `Shield.Points` with every other shield and [`Damage`](crate::Damage) on that attribute.
    pub fn def<G: Game>(self, rules: &mut RulesBuilder<G>) -> AbilityDef<G> {
        rules.add_to_fingerprint(&self);
        let shielding = Shielding { shield: self, layers: Layers::of(rules, self.shield) };
        AbilityDef::new(shielding).state_was(|before, _| Points::InBase { before })
    }
}

/// The definitions that the shields on one attribute share.
#[derive(Clone, Copy)]
pub(crate) struct Layers {
    attribute: AttributeId,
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
            return Self { attribute, effect, points, broken };
        }
        let points = rules.amount(&name);
        let effect = rules.effect(&name, EffectDef::infinite().modify(attribute, Op::Add, points));
        Self { attribute, effect, points, broken: rules.event(&name) }
    }

    /// Takes `damage` from the running actor's shields, and returns what is left of it.
    pub(crate) fn absorb<G: Game>(self, cx: &mut Cx<G>, mut damage: f32) -> f32 {
        let layers = cx.me().effects().filter(|effect| effect.spec().effect() == self.effect);
        let layers: Vec<_> = layers.filter_map(|it| Some((it.handle(), it.spec().amount(self.points)?))).collect();
        for (handle, points) in layers {
            if damage < points {
                cx.set_amount(handle, self.points, points - damage);
                return 0.0;
            }
            damage -= points;
            cx.remove_effect(handle);
            cx.send(cx.id(), self.broken, ());
        }
        let absorbed = damage.min(cx.me().base(self.attribute).max(0.0));
        cx.add_base(cx.id(), self.attribute, -absorbed);
        damage - absorbed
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
        let Shield { shield, points, duration, cue } = self.shield;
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
            cx.hold_cue(cue);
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
            let Shield { shield, points, .. } = self.shield;
            let left = (cx.me().base(shield) - before).max(0.0).min(points);
            cx.add_base(cx.id(), shield, -left);
        }
    }
}
