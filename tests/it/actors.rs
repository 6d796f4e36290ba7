//! Who owns an actor, what a HUD reads of it, and its limits.

use precast::{Fault, Stacking};

use crate::support::*;

#[test]
fn a_spawn_credits_its_spawner_unless_it_is_independent_and_is_predicted_unless_it_is_ownerless() {
    let (mut rules, a) = arena();
    let summon = AbilityDef::instant(|cx: &mut Cx<Arena>, ()| {
        [at(1.0), at(2.0).independent(), at(3.0).ownerless()].into_iter().for_each(|spawn| _ = cx.spawn(spawn));
        Ok(())
    });
    let summon = rules.ability("Summon", summon);
    let (mut game, me) = solo(rules, a, at(0.0).grant(summon));
    game.press(me, summon);
    game.settle();
    let roles = [1.0, 2.0, 3.0].map(|x| {
        let actor = game.server().actors().find(|actor| actor.body().at[0] == x).unwrap();
        (actor.instigator() == game.actor(me), actor.owner().is_some())
    });
    assert_eq!(roles, [(true, true), (false, true), (true, false)]);
}

#[test]
fn an_owner_predicts_an_actor_and_cannot_command_it_and_a_new_owner_takes_control_away() {
    let (mut rules, a) = arena();
    let bark = rules.ability("Bark", nothing());
    let (mut game, me) = solo(rules, a, at(0.0).grant(bark));
    let pet = at(1.0).grant(bark).owned_by(game.player(me));
    let pet = game.server_mut().spawn(pet);
    game.meddle(game.actor(me), |cx, id| cx.set_owner(id, None));
    game.settle();
    assert!(game.client(me).actor(pet).unwrap().grant(bark).is_some() && game.client(me).me().is_none());
    assert_eq!(game.client_mut(me).issue(Command::activate(bark, ()).by(pet)), Err(Refusal::NotControlled));
}

#[test]
fn a_hud_reads_a_cast_bar_and_the_stacks_and_time_left_of_an_effect() {
    let (mut rules, a) = arena();
    let rage = rules.effect("Rage", EffectDef::timed(ticks(60)).stacking(Stacking::by_target(5)));
    let cast = script(
        move |cx| {
            let outcomes = [(); 3].map(|()| cx.apply(rage, cx.id()));
            cx.remove_stacks(outcomes[0].handle().unwrap(), 1);
            Ok(Step::wait(()).after(ticks(40)))
        },
        |_, _| Ok(Step::end()),
    );
    let cast = rules.ability("Cast", cast);
    let (mut game, me) = solo(rules, a, at(0.0).grant(cast));
    game.press(me, cast);
    game.advance(me, 10);
    let (bar, rage) = (game.predicted(me).activation(cast).unwrap(), game.predicted(me).effect(rage).unwrap());
    assert!((bar.progress().unwrap().fraction() - 0.25).abs() < 1e-4);
    assert_eq!((rage.stacks(), rage.progress().unwrap().left(), rage.is_inhibited()), (2, ticks(50), false));
}

#[test]
fn abilities_that_are_declared_first_can_activate_each_other_in_a_loop() {
    let (mut rules, a) = arena();
    let (left, right) = (rules.declare_ability("Left"), rules.declare_ability("Right"));
    for (own, next) in [(left, right), (right, left)] {
        let swing = script(
            |cx| cx.commit().map(|()| Step::wait(()).after(ticks(2))),
            move |cx, _| cx.activate(next, ()).map(|()| Step::end()),
        );
        rules.define_ability(own, swing.cost(a.mana, 20.0).overlap(precast::Overlap::UpTo(2)));
    }
    let (mut game, me) = solo(rules, a, at(0.0).grant(left).grant(right));
    game.press(me, left);
    game.run(30);
    game.settle();
    assert_eq!((game.actual(me).get(a.mana), game.actual(me).activations().count(), game.corrections(me)), (0.0, 0, 0));
}

#[test]
fn a_wait_can_end_when_a_tag_goes_or_an_attribute_recovers() {
    let (mut rules, a) = arena();
    let freed = rules.ability("Freed", waiting(move |wait| wait.until_no_tag(a.stunned)));
    let rested = rules.ability("Rested", waiting(move |wait| wait.until_at_least(a.mana, 50.0)));
    let (mut game, me) = solo(rules, a, at(0.0).tag(a.stunned).attribute(a.mana, 0.0).grant(freed).grant(rested));
    [freed, rested].into_iter().for_each(|ability| _ = game.press(me, ability));
    let mut left_after = |deed: &dyn Fn(&mut Cx<Arena>, ActorId)| {
        game.settle();
        game.meddle(game.actor(me), deed);
        game.settle();
        game.predicted(me).activations().count()
    };
    assert_eq!(left_after(&|cx, id| _ = cx.set_base(id, a.mana, 49.0)), 2);
    assert_eq!(left_after(&|cx, id| cx.remove_tag(id, a.stunned)), 1);
    assert_eq!(left_after(&|cx, id| _ = cx.set_base(id, a.mana, 50.0)), 0);
}

#[test]
fn a_silence_cancels_abilities_by_tag_and_a_reset_ends_a_shared_cooldown() {
    let (mut rules, a) = arena();
    let (spell, global) = (rules.tag("Spell"), rules.cooldown("Global"));
    let chant = script(|cx| cx.commit().map(|()| Step::wait(())), |_, _| Ok(Step::end()));
    let chant = rules.ability("Chant", chant.tagged(spell).shared_cooldown(global, secs(60.0)));
    let (mut game, me) = solo(rules, a, at(0.0).grant(chant));
    game.press(me, chant);
    game.settle();
    game.meddle(game.actor(me), |cx, id| cx.cancel_tagged(id, spell));
    assert!(matches!(game.actual(me).can_activate(chant), Err(Refusal::Cooldown { .. })));
    game.meddle(game.actor(me), |cx, id| cx.shorten_shared_cooldown(id, global, secs(60.0)));
    assert_eq!(game.actual(me).can_activate(chant), Ok(()));
}

#[test]
fn an_actor_with_too_many_effects_refuses_the_next_with_a_fault_that_names_it() {
    let (mut rules, a) = arena();
    let mark = rules.effect("Mark", EffectDef::infinite());
    let (mut game, me) = solo(rules, a, at(0.0));
    let applied = game.meddle(game.actor(me), |cx, id| (0..300).filter(|_| cx.apply(mark, id).is_applied()).count());
    let is_it = |event: &_| matches!(event, ServerEvent::Fault(Fault::Full { name, .. }) if name == "Mark");
    assert_eq!((applied, game.take_server_events().iter().any(is_it)), (256, true));
}

#[test]
fn a_ninth_command_on_one_tick_is_refused_and_the_next_tick_takes_it() {
    let (mut rules, a) = arena();
    let tap = rules.ability("Tap", nothing());
    let (mut game, me) = solo(rules, a, at(0.0).grant(tap));
    (0..8).for_each(|_| _ = game.press(me, tap));
    assert_eq!(game.client_mut(me).activate(tap, ()), Err(Refusal::TooMany));
    game.advance(me, 1);
    game.press(me, tap);
}

#[test]
fn a_trace_of_the_present_meets_a_runner_where_it_is_and_not_where_it_was_drawn() {
    let (mut rules, a) = arena();
    let probe = AbilityDef::instant(move |cx: &mut Cx<Arena>, ()| {
        let ray = || precast::rewind::Trace::ray([1.0, 0.0, 0.0], [500.0, 0.0, 0.0]);
        let lead = cx.trace_present(ray())?[0].entry.distance - cx.trace(ray())?[0].entry.distance;
        Ok(_ = cx.set_base(cx.id(), a.mana, lead))
    });
    let probe = rules.ability("Probe", probe);
    let (mut game, me) = solo(rules, a, at(0.0).grant(probe));
    let runner = game.server_mut().spawn(at(5.0));
    game.server_mut().drive(runner, 1.0);
    game.run(40);
    game.press(me, probe);
    game.settle();
    assert!((10.0..20.0).contains(&game.actual(me).get(a.mana)), "it runs 1 a tick: {:?}", game.actual(me));
}

#[test]
fn committing_twice_in_one_step_pays_once_and_committing_after_a_wait_pays_again() {
    let (mut rules, a) = arena();
    let twice = |cx: &mut Cx<Arena>| cx.commit().and_then(|()| cx.commit());
    let chant = script(
        move |cx| twice(cx).map(|()| Step::wait(()).after(ticks(2))),
        move |cx, _| twice(cx).map(|()| Step::end()),
    );
    let chant = rules.ability("Chant", chant.cost(a.mana, 10.0));
    let (mut game, me) = solo(rules, a, at(0.0).grant(chant));
    game.press(me, chant);
    assert_eq!(game.predicted(me).get(a.mana), 90.0);
    game.advance(me, 3);
    assert_eq!(game.predicted(me).get(a.mana), 80.0);
}

#[test]
fn every_timer_fires_once_in_a_world_of_thousands_whose_actors_come_and_go() {
    let (mut rules, a) = arena();
    let hand_on = rules.declare_ability("HandOn");
    let relay = script(
        |cx| Ok(Step::wait(()).after(ticks(1 + u64::from(cx.rng().below(3))))),
        move |cx, _| {
            let next = cx.body().at[0] + 1.0;
            cx.spawn(if next < 3.0 { at(next).grant(hand_on) } else { at(next) });
            cx.despawn(cx.id());
            Ok(Step::end())
        },
    );
    rules.define_ability(hand_on, relay.passive());
    let mut server = precast::Server::new(rules.build(a).unwrap(), precast::ServerConfig::default());
    (0..3000).for_each(|_| _ = server.spawn(at(0.0).grant(hand_on)));
    (0..15).for_each(|tick| server.update(ticks(tick)));
    assert_eq!(server.actors().map(|actor| actor.body().at[0]).collect::<Vec<_>>(), [3.0; 3000]);
}
