//! The casters' abilities as hand-written state machines.

use precast::prelude::*;
use precast::{AmountId, Region};
use precast_abilities::{Damage, Healing};

use super::casters::Field;

#[derive(Clone, Copy)]
struct Handles {
    power: AttributeId,
    points: AmountId,
    hurt: EffectId,
    heal: EffectId,
    chill: EffectId,
    focus: EffectId,
    windup: LastingCueId,
    burst: CueId<[f32; 3]>,
}

impl Handles {
    fn apply(self, cx: &mut Cx<Field>, effect: EffectId, points: f32, target: ActorId) {
        cx.apply_spec(cx.spec(effect).with_amount(self.points, points), target);
    }
}

pub(super) fn register(r: &mut RulesBuilder<Field>, damage: Damage, healing: Healing) {
    let points = r.amount("Points");
    let handles = Handles {
        power: r.named("Power"),
        points,
        hurt: damage.effect(r, "Hurt", EffectDef::instant(), points),
        heal: healing.effect(r, "Heal", EffectDef::instant(), points),
        chill: r.named("Chill"),
        focus: r.named("Focus"),
        windup: r.named("Windup"),
        burst: r.named("Nova"),
    };
    r.ability("Nova", AbilityDef::new(Nova(handles, Filter::foes())));
    r.ability("Drain", AbilityDef::new(Drain(handles)));
    r.ability("Mend", AbilityDef::new(Mend(handles)));
}

struct Nova(Handles, Filter);

impl Ability<Field> for Nova {
    type Args = [f32; 3];
    type State = [f32; 3];

    fn activate(&self, cx: &mut Cx<Field>, centre: [f32; 3]) -> Result<Step<[f32; 3]>, Refusal> {
        cx.commit()?;
        cx.hold_cue(self.0.windup);
        Ok(Step::wait(centre).after(Duration::from_millis(300)))
    }

    fn resume(&self, cx: &mut Cx<Field>, centre: [f32; 3], _: Wake) -> Result<Step<[f32; 3]>, Refusal> {
        cx.cue_on(cx.id(), self.0.burst, centre);
        let radius = cx.running_grant().and_then(|grant| grant.aim()).map_or(0.0, |aim| aim.radius());
        let mut targets = [None; 8];
        let found = cx.actors_in(Region::sphere(centre, radius).meeting(&self.1));
        targets.iter_mut().zip(found).for_each(|(place, actor)| *place = Some(actor.id()));
        for target in targets.into_iter().flatten() {
            self.0.apply(cx, self.0.hurt, 20.0 + 0.6 * cx.me().get(self.0.power), target);
            cx.apply(self.0.chill, target);
        }
        Ok(Step::end())
    }
}

struct Drain(Handles);

impl Drain {
    fn pulse(&self, cx: &mut Cx<Field>, target: ActorId, index: u8) -> Step<(ActorId, u8)> {
        self.0.apply(cx, self.0.hurt, 4.0 + 2.0 * f32::from(index.min(4)), target);
        if index == 7 {
            return Step::end();
        }
        Step::wait((target, index + 1)).after(Duration::from_millis(100)).until_release()
    }
}

impl Ability<Field> for Drain {
    type Args = ActorId;
    type State = (ActorId, u8);

    fn activate(&self, cx: &mut Cx<Field>, target: ActorId) -> Result<Step<Self::State>, Refusal> {
        cx.commit()?;
        Ok(self.pulse(cx, target, 0))
    }

    fn resume(
        &self,
        cx: &mut Cx<Field>,
        (target, index): Self::State,
        wake: Wake,
    ) -> Result<Step<Self::State>, Refusal> {
        if matches!(wake, Wake::Release) {
            return Ok(Step::end());
        }
        cx.pay()?;
        Ok(self.pulse(cx, target, index))
    }
}

struct Mend(Handles);

impl Ability<Field> for Mend {
    type Args = ();
    type State = ();

    fn activate(&self, cx: &mut Cx<Field>, (): ()) -> Result<Step, Refusal> {
        cx.commit()?;
        cx.hold(self.0.focus, cx.id());
        Ok(Step::wait(()).after(Duration::from_millis(500)))
    }

    fn resume(&self, cx: &mut Cx<Field>, (): (), _: Wake) -> Result<Step, Refusal> {
        self.0.apply(cx, self.0.heal, 2.0 * cx.me().get(self.0.power), cx.id());
        Ok(Step::end())
    }
}
