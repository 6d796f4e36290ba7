//! What an ability starts, ends with it.

use precast::{Fault, Position};
use precast_abilities::{Dash, Grapple, Knockback, Rifle, RifleAction};

use super::field::*;
use super::sums::Aura;

/// Runs `shot` once in each `interval`, until it refuses.
struct Automatic<F>(Duration, F);

impl<F: Fn(&mut Cx<Field>) -> Result<(), Refusal> + Send + Sync + 'static> Ability<Field> for Automatic<F> {
    type Args = ();
    type State = ();

    fn activate(&self, cx: &mut Cx<Field>, (): ()) -> Result<Step, Refusal> {
        self.1(cx)?;
        Ok(Step::wait(()).after(self.0))
    }

    fn resume(&self, cx: &mut Cx<Field>, (): (), _: Wake) -> Result<Step, Refusal> {
        self.activate(cx, ())
    }
}

#[test]
fn automatic_fire_with_a_cooldown_of_its_own_interval_fires_on_at_that_rate_at_any_tick_rate() {
    for (hz, ms) in [10, 20, 60, 128].into_iter().flat_map(|hz| (50..=200).step_by(5).map(move |ms| (hz, ms))) {
        let (mut rules, field) = field_at(hz);
        let (interval, health, global) = (Duration::from_millis(ms), field.health, rules.cooldown("Global"));
        let committing = || AbilityDef::new(Automatic(interval, |cx: &mut Cx<Field>| cx.commit())).cost(health, 1.0);
        let shot = rules.ability("Shot", AbilityDef::instant(|_, ()| Ok(())).cost(health, 1.0).cooldown(interval));
        let guns = [
            rules.ability("Own", committing().cooldown(interval)),
            rules.ability("Shared", committing().shared_cooldown(global, interval)),
            rules.ability(
                "Other",
                AbilityDef::new(Automatic(interval, move |cx: &mut Cx<Field>| cx.activate(shot, ()))),
            ),
        ];
        let mut game = start(rules, &field);
        game.step();
        let shooters = guns.map(|gun| {
            let shooter = game.add(at([0.0; 3]).grant(gun).grant(shot));
            game.meddle(shooter, |cx| cx.activate(gun, ())).unwrap();
            shooter
        });
        let end = game.server().tick() + u64::from(10 * hz);
        while game.server().tick() < end {
            game.step();
        }
        // A timer fires on the tick that is nearest to it.
        let wanted = (10_000.0 + 499.9 / hz as f32) / ms as f32;
        assert_eq!(shooters.map(|it| game.lost(it)), [wanted.floor() + 1.0; 3], "{ms} ms at {hz} Hz");
    }
}

/// It holds an effect on an ally, and has an end hook.
struct Parting<F>(EffectId, F);

impl<F: Fn(&mut Cx<Field>) + Send + Sync + 'static> Ability<Field> for Parting<F> {
    type Args = ActorId;
    type State = ();

    fn activate(&self, cx: &mut Cx<Field>, ally: ActorId) -> Result<Step, Refusal> {
        cx.hold(self.0, ally);
        Ok(Step::wait(()))
    }

    fn end(&self, cx: &mut Cx<Field>, _: Waited<()>, _: Ending) {
        self.1(cx);
    }
}

#[test]
fn what_an_end_hook_starts_outlives_neither_its_actor_nor_its_grant() {
    for (restarts_itself, is_despawned) in [(false, true), (true, true), (true, false)] {
        let (mut rules, field) = field();
        let (glow, hit, target) = (rules.effect("Glow", EffectDef::infinite()), field.hit, field.target);
        let aura = rules.ability("Aura", AbilityDef::new(Aura(glow)));
        let rattle = AbilityDef::instant(move |cx: &mut Cx<Field>, ally| {
            cx.apply(hit, ally);
            Ok(())
        });
        let rattle = rules.ability("Rattle", rattle);
        let first = rules.declare_ability("First");
        let next = if restarts_itself { first } else { aura };
        let parting = move |cx: &mut Cx<Field>| {
            let ally = cx.actors().find(|actor| actor.has(target)).unwrap().id();
            let _may_be_refused = [rattle, next].map(|ability| cx.activate(ability, ally));
        };
        rules.define_ability(first, AbilityDef::new(Parting(glow, parting)));
        let mut game = start(rules, &field);
        let ally = game.add(at([0.0; 3]).tag(target));
        let me = game.add(at([0.0; 3]).grant(first).grant(aura).grant(rattle));
        game.meddle(me, |cx| cx.activate(first, ally)).unwrap();
        game.meddle(me, |cx| match is_despawned {
            true => cx.despawn(me),
            false => cx.revoke(me, cx.me().grant(first).unwrap().id()),
        });
        game.step();
        assert_eq!(game.real(ally).effects().count(), 0);
        assert!(game.lost(ally) >= 1.0, "an ability of one step still runs");
        assert_eq!(game.server().actor(me).map_or(0, |me| me.activations().count()), 0);
    }
}

#[test]
fn a_knockback_ends_when_its_victim_dies_or_teleports_and_one_who_had_the_tag_already_is_still_moved() {
    for (case, end) in [("dies", 0.0), ("teleports", 0.0), ("was dead", 4.0)] {
        let (mut rules, field) = field();
        let shove = Knockback::new(8.0, secs(1.0), 9.0).def(&mut rules, "Shove").interrupted_by(field.dead);
        let shove = rules.ability("Shove", shove);
        let mut game = start(rules, &field);
        let spawn = at([1.0, 0.0, 0.0]).tag(field.rigged);
        let victim = game.enter(if case == "was dead" { spawn.tag(field.dead) } else { spawn });
        let me = game.enter(at([0.0; 3]).grant(shove));
        let id = game.actor(victim);
        game.client_mut(me).activate(shove, id).unwrap();
        game.run_until(|game| game.place(id)[0] > 4.95);
        if case == "dies" {
            game.meddle(id, |cx| cx.add_tag(id, field.dead));
        }
        game.meddle(id, |cx| {
            cx.remove_tag(id, field.dead);
            cx.body_mut().at = Position::default();
            (case == "teleports").then(|| cx.mark_teleport());
        });
        game.run(120);
        for place in [game.place(id), game.seen(me, id), game.seen(victim, id)] {
            assert_near(place, [end, 0.0, 0.0], 0.02);
        }
        assert_eq!(game.real(id).grants().count(), 0, "{case}");
    }
}

#[test]
fn a_teleport_ends_a_dash_and_a_grapple() {
    let (mut rules, field) = field();
    let moves = [
        ("Dash", Dash::new(9.0, secs(1.0), 1, secs(1.0)).def(&mut rules)),
        ("Grapple", Grapple::new(20.0, 5.0).def(&mut rules)),
    ];
    let moves = moves.map(|(name, def)| rules.ability(name, def));
    let mut game = start(rules, &field);
    for ability in moves {
        let me = game.add(at([0.0, 1.0, 0.0]).grant(ability));
        game.meddle(me, |cx| cx.activate(ability, SOUTH)).unwrap();
        game.run(10);
        game.meddle(me, |cx| {
            cx.body_mut().at = Position::new([50.0; 3]);
            cx.mark_teleport();
        });
        game.run(10);
        assert_eq!(game.place(me), [50.0; 3]);
    }
}

/// Spawns a turret if it is told to, and takes it away at its end.
struct Deploy;

impl Ability<Field> for Deploy {
    type Args = bool;
    type State = ActorId;

    fn activate(&self, cx: &mut Cx<Field>, deploys: bool) -> Result<Step<ActorId>, Refusal> {
        Ok(if deploys { Step::wait(cx.spawn(at([0.0; 3]))).after(ticks(5)) } else { Step::end() })
    }

    fn end(&self, cx: &mut Cx<Field>, last: Waited<ActorId>, _: Ending) {
        match last {
            Waited::With(turret) => cx.despawn(turret),
            Waited::Never => cx.body_mut().hits += 1,
        }
    }
}

#[test]
fn the_end_hook_has_the_last_state_that_was_waited_with_however_the_ability_ends() {
    let (mut rules, field) = field();
    let deploy = rules.ability("Deploy", AbilityDef::new(Deploy));
    let mut game = start(rules, &field);
    let me = game.enter(at([0.0; 3]).grant(deploy));
    for (deploys, cancels) in [(true, false), (true, true), (false, false)] {
        game.client_mut(me).activate(deploy, deploys).unwrap();
        cancels.then(|| game.client_mut(me).issue(Command::cancel(deploy)).unwrap());
        game.run(30);
        assert_eq!((game.server().actors().count(), game.actual(me).body().hits), (1, u32::from(!deploys)));
    }
}

/// Waits a tick. Its argument says what it does about its cost.
struct Payer;

impl Ability<Field> for Payer {
    type Args = String;
    type State = String;

    fn activate(&self, cx: &mut Cx<Field>, plan: String) -> Result<Step<String>, Refusal> {
        match plan.as_str() {
            "commits" => cx.commit()?,
            "only cools down" => cx.start_cooldown()?,
            "waives" => cx.waive(),
            "ends at once" => return Ok(Step::end()),
            _ => {}
        }
        Ok(Step::wait(plan).after(ticks(1)))
    }

    fn resume(&self, cx: &mut Cx<Field>, plan: String, _: Wake) -> Result<Step<String>, Refusal> {
        if plan == "is cancelled" {
            cx.cancel(cx.id(), cx.running_grant().unwrap().ability());
        }
        Ok(Step::end())
    }

    fn end(&self, cx: &mut Cx<Field>, last: Waited<String>, _: Ending) {
        if matches!(last, Waited::With(plan) if plan == "pays at its end") {
            cx.pay().unwrap();
        }
    }
}

#[test]
fn an_ability_that_finishes_without_paying_is_a_fault_unless_it_says_that_it_means_to() {
    let plans = ["forgets", "ends at once", "only cools down", "commits", "waives", "is cancelled", "pays at its end"];
    for (place, plan) in plans.into_iter().enumerate() {
        let (mut rules, field) = field();
        let payer = rules.ability("Payer", AbilityDef::new(Payer).cost(field.health, 1.0).cooldown(1.0));
        let mut game = start(rules, &field);
        let me = game.add(at([0.0; 3]).grant(payer));
        game.meddle(me, |cx| cx.activate(payer, plan.to_owned())).unwrap();
        game.run(5);
        let is_named = matches!(game.faults()[..], [Fault::NeverCommitted { ability, .. }] if ability == "Payer");
        assert_eq!((is_named, game.faults().len()), (place < 3, usize::from(place < 3)), "{plan}");
    }
}

#[test]
fn reloading_a_rifle_that_has_a_cost_is_no_fault() {
    let (mut rules, field) = field();
    let power = rules.amount("Power");
    let rifle = Rifle::new(field.hit, power, 1.0).magazine(3, ticks(5)).def(&mut rules).cost(field.health, 1.0);
    let rifle = rules.ability("Rifle", rifle);
    let mut game = start(rules, &field);
    let me = game.add(at([0.0, 1.0, 0.0]).grant(rifle));
    game.meddle(me, |cx| {
        cx.activate(rifle, RifleAction::Fire(NORTH)).unwrap();
        cx.cancel(me, rifle);
        cx.activate(rifle, RifleAction::Reload).unwrap();
    });
    game.run(20);
    assert_eq!((game.lost(me), game.faults().len()), (1.0, 0));
}
