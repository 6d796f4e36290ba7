//! Effects that have state, respond, roll, carry over and diminish.

use precast::{Keeps, Stacking, Status, When};
use precast_abilities::on_self;

use super::yard::*;

fn is_change(event: &Event) -> bool {
    matches!(event, Event::EffectChanged { .. })
}

/// A player with a curse that carries the data 1, an ability that changes that to 2 and leaves it 30 s, and a watcher.
fn cursed() -> (Match<Yard>, [Tester; 2], EffectId, AbilityId) {
    let (mut rules, kit) = yard();
    let curse = rules.effect("Curse", EffectDef::timed(10.0));
    let deepen = AbilityDef::instant(move |cx: &mut Cx<Yard>, ()| {
        let handle = cx.me().effect(curse).ok_or(Refusal::NoTarget)?.handle();
        cx.set_effect_data(handle, &2_u32);
        cx.set_time_left(handle, secs(30.0));
        Ok(())
    });
    let deepen = rules.ability("Deepen", deepen);
    let mut game = start(rules, kit);
    let testers = [kit.hero(RED, 0.0).grant(deepen), kit.hero(BLUE, 3.0)].map(|hero| game.enter(hero));
    game.meddle(game.actor(testers[0]), |cx| cx.apply_spec(cx.spec(curse).with_data(&1_u32), cx.id()));
    game.run(60);
    (game, testers, curse, deepen)
}

fn data(actor: ActorRef<'_, Body>, effect: EffectId) -> Option<u32> {
    actor.effect(effect)?.spec().data()
}

#[test]
fn a_change_to_the_data_and_time_of_an_effect_is_predicted_and_told_once() {
    let (mut game, [me, watcher], curse, deepen) = cursed();
    game.cast(me, deepen, ());
    for who in [me, watcher] {
        assert_eq!(shown(game.frames(who), game.actor(me), |actor| data(actor, curse)), [None, Some(1), Some(2)]);
        let added = game.count(who, |event| matches!(event, Event::EffectAdded { .. }));
        assert_eq!((added, game.count(who, is_change)), (1, 1));
    }
    assert_eq!(time_left(game.predicted(me), curse), 29.0);
    game.run_for(secs(28.0));
    assert!(game.actual(me).effect(curse).is_some());
    game.run_for(secs(2.0));
    assert!(game.actual(me).effect(curse).is_none());
}

#[test]
fn a_rejected_change_to_an_effect_is_taken_back_and_no_one_else_sees_it() {
    let (mut game, [me, watcher], curse, deepen) = cursed();
    let before = time_left(game.predicted(me), curse);
    game.stun(me);
    game.client_mut(me).activate(deepen, ()).unwrap();
    assert_eq!((data(game.predicted(me), curse), time_left(game.predicted(me), curse)), (Some(2), 30.0));
    game.run(60);
    assert_eq!(data(game.predicted(me), curse), Some(1));
    assert!((time_left(game.predicted(me), curse) - (before - 1.0)).abs() < 0.11);
    assert_eq!([me, watcher].map(|who| game.count(who, is_change)), [2, 0]);
}

#[test]
fn an_effect_responds_as_it_is_applied_reaches_its_stacks_runs_out_or_is_removed() {
    let (mut rules, kit) = yard();
    let mut chill = EffectDef::timed(1.0).stacking(Stacking::by_target(5));
    let counters = [When::Applied, When::Stacks(3), When::Expired, When::Removed].map(|when| {
        let counter = rules.attribute(&format!("{when:?}"), Attribute::new(0.0));
        let count = rules.effect(&format!("{when:?}"), EffectDef::instant().modify(counter, Op::Add, 1.0));
        chill = chill.clone().on(when, count);
        counter
    });
    let chill = rules.effect("Chill", chill);
    let shiver = rules.ability("Shiver", on_self(chill));
    let mut game = start(rules, kit);
    let me = game.enter(kit.hero(RED, 0.0).grant(shiver));
    let counts = |actor: ActorRef<'_, Body>| counters.map(|counter| actor.get(counter));

    for wanted in [[1.0, 0.0, 0.0, 0.0], [2.0, 0.0, 0.0, 0.0], [3.0, 1.0, 0.0, 0.0], [4.0, 1.0, 0.0, 0.0]] {
        game.client_mut(me).activate(shiver, ()).unwrap();
        assert_eq!(counts(game.predicted(me)), wanted);
        game.run(5);
    }
    game.run(90);
    assert_eq!((counts(game.actual(me)), game.corrections(me)), ([4.0, 1.0, 1.0, 0.0], 0));
    let handle = game.give(game.actor(me), chill).handle().unwrap();
    game.meddle(game.actor(me), |cx| cx.remove_effect(handle));
    game.run(90);
    assert_eq!(counts(game.predicted(me)), [5.0, 1.0, 1.0, 1.0]);
}

#[test]
fn a_bomb_that_runs_out_goes_off_with_the_amounts_the_data_and_the_credit_of_its_spec() {
    let (mut rules, kit) = yard();
    let note = rules.execution("Note", |cx, run| cx.body_mut().plan = run.spec().data().unwrap_or_default());
    let bomb = rules.effect("Bomb", EffectDef::timed(1.0).on(When::Expired, note).on(When::Expired, kit.hit));
    let mut game = start(rules, kit);
    let [bomber, _, victim] = kit.line_up().map(|hero| game.add(hero));
    game.meddle(bomber, |cx| cx.apply_spec(cx.spec(bomb).with_amount(kit.points, 100.0).with_data(&9_u32), victim));
    game.run(70);
    assert_eq!((game.health(victim), game.real(victim).body().plan), (0.0, 9));
    assert_eq!(super::damage::kills(&game), [(victim, Some(bomber), vec![])]);
}

#[test]
fn the_roll_for_an_effect_with_a_chance_is_predicted() {
    let (mut rules, kit) = yard();
    let drain = rules.effect("Drain", EffectDef::instant().modify(kit.mana, Op::Add, -1.0).chance(0.5));
    let never = rules.effect("Never", EffectDef::infinite().chance(0.0));
    let gamble = rules.ability("Gamble", on_self(drain));
    let mut game = start(rules, kit);
    let me = game.enter(kit.hero(RED, 0.0).grant(gamble));
    for _ in 0..60 {
        game.client_mut(me).activate(gamble, ()).unwrap();
        game.run(4);
    }
    let predicted = game.predicted(me).get(kit.mana);
    game.settle();
    assert!((55.0..85.0).contains(&predicted), "{predicted}");
    assert_eq!((game.actual(me).get(kit.mana), game.corrections(me)), (predicted, 0));
    assert_eq!(game.give(game.actor(me), never).status(), Status::Missed);
}

#[test]
fn a_refresh_carries_over_a_share_of_the_time_left() {
    let (mut rules, kit) = yard();
    let rot = rules.effect("Rot", EffectDef::timed(10.0).stacking(Stacking::by_target(1).carry_over(0.3)));
    let mut game = start(rules, kit);
    let target = game.add(kit.hero(RED, 0.0));
    game.give(target, rot);
    game.run_for(secs(5.0));
    game.give(target, rot);
    assert_eq!(time_left(game.real(target), rot), 11.5);
}

#[test]
fn repeated_control_diminishes_to_immunity_and_recovers() {
    let (mut rules, kit) = yard();
    let counter = rules.effect("Resolve", EffectDef::timed(8.0).stacking(Stacking::by_target(3)));
    let [stun, root] =
        ["Stun", "Root"].map(|name| rules.effect(name, EffectDef::timed(4.0).diminishing(counter, [0.5, 0.25, 0.0])));
    let mut game = start(rules, kit);
    let target = game.add(kit.hero(RED, 0.0));
    for (effect, wanted) in [(stun, 4.0), (root, 2.0), (stun, 1.0)] {
        game.give(target, effect);
        assert_eq!(time_left(game.real(target), effect), wanted);
        game.run_for(secs(4.5));
    }
    assert_eq!(game.give(target, root).status(), Status::Immune);
    // An attempt that did nothing does not prolong the immunity.
    game.run_for(secs(4.0));
    game.give(target, root);
    assert_eq!(time_left(game.real(target), root), 4.0);
}

#[test]
fn an_attribute_keeps_its_value_its_share_or_its_distance_when_its_maximum_changes() {
    let (mut rules, kit) = yard();
    let most = rules.attribute("Most", Attribute::new(100.0));
    let pools = [Keeps::Value, Keeps::Share, Keeps::Distance]
        .map(|keeps| rules.attribute(&format!("{keeps:?}"), Attribute::new(50.0).min(0.0).max(most).keeps(keeps)));
    let giant = rules.effect("Giant", EffectDef::timed(0.5).modify(most, Op::Add, 100.0));
    let grow = rules.ability("Grow", on_self(giant));
    let mut game = start(rules, kit);
    let [me, watcher] = [kit.hero(RED, 0.0).grant(grow), kit.hero(BLUE, 3.0)].map(|hero| game.enter(hero));
    game.cast(me, grow, ());
    for who in [me, watcher] {
        let seen = shown(game.frames(who), game.actor(me), |actor| pools.map(|pool| actor.get(pool)));
        assert_eq!(seen, [[50.0; 3], [50.0, 100.0, 150.0], [50.0; 3]]);
    }
    assert_eq!(game.corrections(me), 0);
}
