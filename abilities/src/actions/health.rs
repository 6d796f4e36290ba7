//! Damage, healing and shields as actions, and the stages of a hit as hooks.

use precast::prelude::*;
use precast::{AmountId, CaptureId, Execution, ExecutionId, Member, Overlap, Params, Sequel, When};

use crate::damage::Damage;
use crate::healing::Healing;
use crate::pipeline::{HealthChange, Stage};
use crate::space::{Space, here};

pub(super) fn register<G: Space>(rules: &mut RulesBuilder<G>, damage: Damage, healing: Healing) {
    let size = Size { amount: rules.amount("Steps.Amount"), capture: rules.capture("Amount") };
    let deal = damage.execution(rules, "DealDamage", move |cx, run| size.of(cx, run));
    let give = healing.execution(rules, "GiveHealing", move |cx, run| size.of(cx, run));

    let mut params = Params::new("damage", "Deals this much damage, through crit, armour and shields.");
    let to = params.take_or("to", "target", "Who takes it.");
    size.register(rules, (params, to), "Steps.Damage", deal);
    let mut params = Params::new("heal", "Gives back this much health.");
    let to = params.beneficiary("to", "Who gets it.");
    size.register(rules, (params, to), "Steps.Healing", give);

    shield(rules, damage);
    hooks(rules, damage, healing);
}

/// How much an effect deals or heals.
#[derive(Clone, Copy)]
struct Size {
    amount: AmountId,
    capture: CaptureId,
}

impl Size {
    /// A step sets the amount. An effect that a sheet applies by itself, such as a burn, captures its own.
    fn of<G: Game>(self, cx: &Cx<G>, run: &Execution) -> f32 {
        run.spec().amount(self.amount).unwrap_or_else(|| run.evaluate(cx, self.capture))
    }

    fn register<G: Game>(
        self,
        rules: &mut RulesBuilder<G>,
        (mut params, to): (Params, precast::Param<ActorId>),
        name: &str,
        execution: ExecutionId,
    ) {
        let plain = rules.effect(name, EffectDef::instant().execute(execution));
        let size = params.main::<f32>();
        let kind = params
            .take::<Option<EffectId>>("kind", "An effect with the same execution, whose tags say what kind it is.");
        rules.action(params, move |cx, call| {
            let (effect, size, target) = (call.get(cx, kind)?.unwrap_or(plain), call.get(cx, size)?, call.get(cx, to)?);
            cx.apply_spec(cx.spec(effect).with_amount(self.amount, size), target);
            Ok(())
        });
    }
}

fn shield<G: Space>(rules: &mut RulesBuilder<G>, damage: Damage) {
    // Only a machine that runs the bearer starts an ability of its. An attacker's client thus makes no actor that it cannot end.
    let burst = AbilityDef::instant(|cx: &mut Cx<G>, (sequel, caster): (Sequel, ActorId)| {
        let (bearer, mut body) = (cx.id(), G::Body::default());
        cx.game().place(&mut body, here(cx));
        let team = cx.actor(caster).map_or(cx.me().team(), |caster| caster.team());
        let remains = cx.spawn(Spawn::new(body).intangible().team(team));
        cx.set_instigator(remains, caster);
        cx.as_actor(remains, |cx| cx.run_sequel(sequel, Some(bearer)));
        Ok(())
    });
    let burst = rules.ability("Steps.Burst", burst.pressable(false).overlap(Overlap::UpTo(u8::MAX)));
    let [points, length] = ["Steps.Shield.Points", "Steps.Shield.Duration"].map(|name| rules.amount(name));
    let on_removal = rules.execution("Steps.Shield", move |cx, run| {
        let is_broken = run.spec().amount(points).is_some_and(|left| left <= 0.0);
        if let Some(sequel) = run.spec().data::<Sequel>().filter(|_| is_broken)
            && let Some(grant) = cx.grant(cx.id(), burst)
        {
            let _it_has_no_terms = cx.activate(burst, (sequel, run.spec().instigator()));
            cx.revoke(cx.id(), grant);
        }
    });
    let shape = EffectDef::timed(length).lasting_cue(rules.lasting_cue("Steps.Shield")).on(When::Removed, on_removal);
    let effect = damage.absorbing(rules, "Steps.Shield", shape, points);

    let mut params = Params::new("shield", "Puts a shield of this many points on an actor. It outlasts the ability.");
    let (size, on) = (params.main::<f32>(), params.beneficiary("on", "Who gets it."));
    let duration = params.take::<f32>("for", "For how many seconds.");
    let on_break = params.sequel(
        "on_break",
        "Steps for when damage uses it up. `me` is where its bearer is, and `target` is the bearer.",
    );
    rules.action(params, move |cx, call| {
        let (size, duration, bearer) = (call.get(cx, size)?, call.get(cx, duration)?, call.get(cx, on)?);
        if size > 0.0 && duration > 0.0 {
            let spec = cx.spec(effect).with_amount(points, size).with_amount(length, duration);
            let spec = call.sequel(cx, on_break).iter().fold(spec, |spec, sequel| spec.with_data(sequel));
            cx.apply_spec(spec, bearer);
        }
        Ok(())
    });
}

fn hooks<G: Game>(rules: &mut RulesBuilder<G>, damage: Damage, healing: Healing) {
    let hooks = [
        ("dealt", Stage::Dealt, "This actor is dealing `amount` to `target`, and may change it."),
        ("taken", Stage::Taken, "This actor is taking `amount` from `target`, and may change it."),
        ("lethal", Stage::Lethal, "`amount` from `target` would kill this actor, and it may change that."),
        ("suffered", Stage::Suffered, "This actor has lost `amount` of health to `target`."),
        ("inflicted", Stage::Inflicted, "This actor has taken `amount` of health from `target`."),
    ];
    for (name, stage, doc) in hooks {
        let hook = rules.hook(name, doc);
        damage.join(rules, stage, Member::Hook(hook), move |cx, hit| run_hook(cx, hook, hit));
    }
    let healed = rules.hook("healed", "This actor has been given `amount` of health by `target`.");
    healing.join(rules, Stage::Suffered, Member::Hook(healed), move |cx, heal| run_hook(cx, healed, heal));
}

fn run_hook<G: Game>(cx: &mut Cx<G>, hook: precast::HookId, change: &mut HealthChange) {
    let other = if change.target() == cx.id() { change.instigator() } else { change.target() };
    let mut amount = change.amount();
    cx.run_hook(hook, other, &mut amount);
    change.set_amount(amount);
}
