//! Activating, waiting, triggering and ending.

use precast::{Fault, Overlap, Prediction};

use crate::support::*;

fn ended(event: &Event) -> bool {
    matches!(event, Event::AbilityEnded { .. })
}

/// Spends one mana for each time that it wakes, and says what woke it.
fn on_wake(wait: impl Fn(Step) -> Step + Send + Sync + 'static) -> AbilityDef<Arena> {
    let resume = |cx: &mut Cx<Arena>, wake| {
        cx.add_base(cx.id(), cx.game().mana, -1.0);
        cx.on_confirm(move |log| log.push(format!("{wake:?}").split('(').next().unwrap().to_owned()));
        Ok(Step::end())
    };
    script(move |_| Ok(wait(Step::wait(()))), resume)
}

#[test]
fn a_higher_ping_does_not_fire_more_slowly() {
    for ping in [0, 200, 667] {
        let (mut rules, a) = arena();
        let shot = rules.ability("Shot", nothing().cooldown(ticks(30)).cost(a.mana, 1.0));
        let mut game = Match::new(rules.build(a).unwrap());
        let me = game.join(Link::ping(ping), at(0.0).grant(shot));
        for _ in 0..300 {
            let _ = game.client_mut(me).activate(shot, ());
            game.advance(me, 1);
        }
        game.settle();
        assert_eq!((game.actual(me).get(a.mana), game.count(me, is_rejection)), (90.0, 0), "at {ping} ms");
    }
}

struct Leap;

impl Ability<Arena> for Leap {
    type Args = ActorId;
    type State = Option<ActorId>;

    fn activate(&self, _: &mut Cx<Arena>, target: ActorId) -> Result<Step<Self::State>, Refusal> {
        Ok(Step::wait(Some(target)).after(ticks(20)))
    }

    fn resume(&self, cx: &mut Cx<Arena>, target: Self::State, _: Wake) -> Result<Step<Self::State>, Refusal> {
        let Some(target) = target else { return Ok(Step::end()) };
        cx.add_base(target, cx.game().health, -25.0);
        Ok(Step::wait(None).after(ticks(1)))
    }

    fn end(&self, cx: &mut Cx<Arena>, state: Waited<Self::State>, ending: Ending) {
        let has_landed = state == Waited::With(None);
        cx.on_confirm(move |log| log.push(format!("{ending:?} {has_landed}")));
    }
}

#[test]
fn the_clients_end_never_cuts_the_servers_run_short_and_an_ability_ends_once() {
    for (seed, cancels) in (0..20).map(|seed| (seed, seed % 2 == 1)) {
        let (mut rules, a) = arena();
        let flying = rules.tag("Flying");
        let leap = rules.ability("Leap", AbilityDef::new(Leap).owns(flying));
        let mut game = Match::with_config(rules.build(a).unwrap(), ServerConfig::default(), seed);
        let enemy = game.server_mut().spawn(at(1.0));
        let me = game.join(Link::ping(200).jitter(40).duplication(0.5), at(0.0).grant(leap));
        game.client_mut(me).activate(leap, enemy).unwrap();
        game.run(10);
        if cancels {
            game.client_mut(me).issue(Command::cancel(leap)).unwrap();
        }
        game.run(60);
        assert_eq!(game.server().actor(enemy).unwrap().get(a.health), if cancels { 100.0 } else { 75.0 });
        assert_eq!((game.actual(me).count(flying), game.predicted(me).count(flying), game.count(me, ended)), (0, 0, 1));
        assert_eq!(game.view(me), &[if cancels { "Cancelled false" } else { "Finished true" }]);
    }
}

#[test]
fn a_held_button_is_one_activation_and_one_release_despite_resends_and_replays() {
    let (mut rules, a) = arena();
    let charge = rules.ability("Charge", on_wake(Step::until_release));
    let (mut game, me) =
        crate::prediction::replaying(rules, a, Link::ping(200).duplication(0.5), at(0.0).grant(charge));
    let press = game.press(me, charge);
    game.run(20);
    let release = game.client_mut(me).issue(Command::release(charge)).unwrap();
    game.settle();
    assert_eq!(release.base(), press.current());
    assert_eq!(game.server_events().iter().filter(|event| matches!(event, ServerEvent::Verdict { .. })).count(), 2);
    assert_eq!((game.count(me, |event| matches!(event, Event::AbilityStarted { .. })), game.count(me, ended)), (1, 1));
    assert_eq!((game.actual(me).get(a.mana), game.view(me).as_slice()), (99.0, ["Release".to_owned()].as_slice()));
}

#[test]
fn a_release_that_arrives_after_the_grace_period_still_lets_go() {
    let (mut rules, a) = arena();
    let charge = rules.ability("Charge", waiting(Step::until_release));
    let (mut game, me) = solo(rules, a, at(0.0).grant(charge));
    game.press(me, charge);
    game.settle();
    game.set_link(me, Link::ping(200).outage(game.now()..game.now() + secs(1.0)));
    game.client_mut(me).issue(Command::release(charge)).unwrap();
    game.settle();
    assert_eq!(game.actual(me).activations().count(), 0);
}

#[test]
fn whichever_of_several_waits_comes_first_wakes_the_ability() {
    for first in ["Time", "Event", "Release", "Tag", "Attribute"] {
        let (mut rules, a) = arena();
        let (poke, marked) = (rules.player_event::<u8>("Poke"), rules.tag("Marked"));
        let wait = move |step: Step| {
            step.after(ticks(30)).until_event(poke).until_release().until_tag(marked).until_change(a.health)
        };
        let wait = rules.ability("Wait", on_wake(wait));
        let mark = rules.ability(
            "Mark",
            AbilityDef::instant(move |cx, ()| {
                cx.add_tag(cx.id(), marked);
                Ok(())
            }),
        );
        let hurt = rules.ability("Hurt", nothing().cost(a.health, 1.0));
        let (mut game, me) = solo(rules, a, at(0.0).grant(wait).grant(mark).grant(hurt));
        game.press(me, wait);
        game.run(5);
        let command = match first {
            "Event" => Some(Command::send(poke, 3)),
            "Release" => Some(Command::release(wait)),
            "Tag" => Some(Command::activate(mark, ())),
            "Attribute" => Some(Command::activate(hurt, ())),
            _ => None,
        };
        if let Some(command) = command {
            game.client_mut(me).issue(command).unwrap();
            assert_eq!(game.predicted(me).get(a.mana), 99.0);
        }
        game.run(60);
        assert_eq!((game.view(me).as_slice(), game.corrections(me)), ([first.to_owned()].as_slice(), 0));
    }
}

#[test]
fn a_repeating_wait_keeps_six_hundred_rounds_a_minute_at_any_tick_rate() {
    for hz in [7, 30, 64, 144] {
        let (mut rules, a) = arena_at(hz);
        let again =
            move |cx: &mut Cx<Arena>| Ok(cx.add_base(cx.id(), a.mana, 1.0)).map(|_| Step::wait(()).after(secs(0.1)));
        let rifle =
            rules.ability("Rifle", script(|_| Ok(Step::wait(()).after(secs(0.1))), move |cx, _| again(cx)).passive());
        let mut game = Match::new(rules.build(a).unwrap());
        let gunner = game.server_mut().spawn(at(0.0).grant(rifle));
        game.run_until(|game| game.server().tick().get() == 30 * u64::from(hz) - 2);
        game.run_until(|game| game.server().tick().get() == 45 * u64::from(hz));
        game.run_until(|game| game.server().tick().get() == 60 * u64::from(hz));
        assert_eq!(game.server().actor(gunner).unwrap().get(a.mana), 700.0, "at {hz} Hz");
    }
}

#[test]
fn an_event_triggers_an_ability_under_a_dependent_key_that_falls_with_its_parent() {
    let (mut rules, a) = arena();
    let struck = rules.event::<f32>("Struck");
    let strike = rules.ability(
        "Strike",
        AbilityDef::instant(move |cx, ()| {
            cx.send(cx.id(), struck, 7.0);
            Ok(())
        })
        .blocked_by(a.stunned),
    );
    let proc = AbilityDef::instant(move |cx, heal: f32| Ok(_ = cx.add_base(cx.id(), a.health, heal)));
    let proc = rules.ability("Proc", proc.triggered_by(struck));
    let (mut game, me) = solo(rules, a, at(0.0).grant(strike).grant(proc));
    assert_eq!(game.client_mut(me).activate(proc, 1000.0), Err(Refusal::NotAllowed));
    game.stun(me);
    game.press(me, strike);
    assert_eq!((game.predicted(me).get(a.health), game.client(me).stats().pending_keys), (107.0, 2));
    game.settle();
    assert_eq!((game.predicted(me).get(a.health), game.count(me, is_rejection)), (100.0, 2));
}

#[test]
fn abilities_cancel_and_block_one_another_by_tag() {
    let (mut rules, a) = arena();
    let (spell, fire) = (rules.tag("Spell"), rules.tag("Spell.Fire"));
    let cast = rules.ability("Cast", waiting(|step| step).tagged(fire));
    let guard = rules.ability("Guard", waiting(Step::until_release).cancels(spell).blocks(spell));
    let (mut game, me) = solo(rules, a, at(0.0).grant(cast).grant(guard));
    game.press(me, cast);
    game.press(me, guard);
    assert!(game.predicted(me).activation(cast).is_none());
    assert_eq!(game.client_mut(me).activate(cast, ()), Err(Refusal::Busy(guard.erase())));
    game.client_mut(me).issue(Command::release(guard)).unwrap();
    game.press(me, cast);
    game.settle();
    assert_eq!(game.corrections(me), 0);
}

#[test]
fn required_tags_and_conditions_say_what_is_missing() {
    let (mut rules, a) = arena();
    let (armed, sword) = (rules.tag("Armed"), rules.tag("Armed.Sword"));
    let slash = rules.ability("Slash", nothing().requires(armed).only_if(TagQuery::none([a.stunned])));
    let (mut game, me) = solo(rules, a, at(0.0).grant(slash));
    assert_eq!(game.predicted(me).can_activate(slash), Err(Refusal::Missing(armed)));
    game.meddle(game.actor(me), |cx, id| cx.add_tag(id, sword));
    assert_eq!(game.actual(me).can_activate(slash), Ok(()));
    game.stun(me);
    assert_eq!(game.actual(me).can_activate(slash), Err(Refusal::Condition));
}

#[test]
fn tags_are_counted_and_a_count_from_an_effect_cannot_be_removed_by_hand() {
    let (mut rules, a) = arena();
    let state = rules.tag("State");
    let stun = rules.effect("Stun", EffectDef::infinite().grants(a.stunned));
    let (mut game, me) = solo(rules, a, at(0.0).effect(stun).tag(a.stunned).tag(a.hidden));
    assert_eq!((game.actual(me).count(a.stunned), game.actual(me).count(state)), (2, 3));
    game.meddle(game.actor(me), |cx, id| (0..5).for_each(|_| cx.remove_tag(id, a.stunned)));
    assert_eq!(game.actual(me).count(a.stunned), 1);
}

#[test]
fn two_grants_of_one_ability_have_their_own_level_data_and_cooldown() {
    let (mut rules, a) = arena();
    let shoot = AbilityDef::instant(|cx, ()| {
        cx.set_data(&(cx.data::<u8>().unwrap() - 1));
        Ok(())
    });
    let rifle = rules.ability("Rifle", shoot.cooldown(secs(1.0)).cost(a.mana, Magnitude::by_level([1.0, 10.0])));
    let (mut game, me) =
        solo(rules, a, at(0.0).grant(Grant::new(rifle).data(&30u8)).grant(Grant::new(rifle).level(2).data(&5u8)));
    let second = game.predicted(me).grants().nth(1).unwrap().id();
    game.client_mut(me).issue(Command::activate(rifle, ()).using(second)).unwrap();
    game.settle();
    let grants: Vec<_> = game.actual(me).grants().map(|grant| (grant.data::<u8>(), grant.charges())).collect();
    assert_eq!((grants, game.actual(me).get(a.mana)), (vec![(Some(30), 1), (Some(4), 0)], 90.0));
}

#[test]
fn overlapping_activations_are_refused_restarted_or_limited() {
    for (overlap, accepted, running) in [(Overlap::Refuse, 1, 1), (Overlap::Restart, 3, 1), (Overlap::UpTo(2), 2, 2)] {
        let (mut rules, a) = arena();
        let hum = rules.ability("Hum", waiting(|step| step).overlap(overlap));
        let (mut game, me) = solo(rules, a, at(0.0).grant(hum));
        assert_eq!((0..3).filter(|_| game.client_mut(me).activate(hum, ()).is_ok()).count(), accepted);
        game.settle();
        assert_eq!(game.actual(me).activations().count(), running);
    }
}

#[test]
fn revoking_an_ability_in_mid_cast_ends_it_and_what_it_held() {
    let (mut rules, a) = arena();
    let slow = rules.effect("Slow", EffectDef::infinite().modify(a.speed, Op::Multiply, 0.5));
    let cast = rules
        .ability("Cast", script(move |cx| Ok(cx.hold(slow, cx.id())).map(|_| Step::wait(())), |_, _| Ok(Step::end())));
    let (mut game, me) = solo(rules, a, at(0.0).grant(cast));
    game.press(me, cast);
    game.settle();
    let grant = game.actual(me).grant(cast).unwrap().id();
    assert_eq!(game.predicted(me).get(a.speed), 0.5);
    game.meddle(game.actor(me), |cx, id| cx.revoke(id, grant));
    game.settle();
    assert_eq!(
        (game.predicted(me).get(a.speed), game.predicted(me).can_activate(cast)),
        (1.0, Err(Refusal::NotGranted))
    );
}

#[test]
fn a_passive_applies_once_whichever_of_its_grant_and_the_respawn_comes_first() {
    for grant_first in [true, false] {
        let (mut rules, a) = arena();
        let dead = rules.tag("Dead");
        let aura = rules.effect("Aura", EffectDef::infinite().modify(a.speed, Op::Add, 1.0));
        let hold = script(move |cx| Ok(cx.hold(aura, cx.id())).map(|_| Step::wait(())), |_, _| Ok(Step::end()));
        let aura = rules.ability("Aura", hold.passive().blocked_by(dead));
        let (mut game, me) = solo(rules, a, at(0.0).tag(dead));
        for grants in [grant_first, !grant_first] {
            game.meddle(game.actor(me), |cx, id| if grants { _ = cx.grant(id, aura) } else { cx.remove_tag(id, dead) });
        }
        game.settle();
        assert_eq!(game.predicted(me).get(a.speed), 2.0);
        game.meddle(game.actor(me), |cx, id| cx.add_tag(id, dead));
        assert_eq!(game.actual(me).get(a.speed), 1.0);
        game.meddle(game.actor(me), |cx, id| cx.remove_tag(id, dead));
        assert_eq!(game.actual(me).get(a.speed), 2.0);
    }
}

#[test]
fn a_tag_trigger_fires_each_time_the_tag_comes_and_not_while_it_stays() {
    let (mut rules, a) = arena();
    let stun = rules.effect("Stun", EffectDef::timed(ticks(10)).grants(a.stunned));
    let (stun, flinch) = (rules.ability("Stun", applying(stun)), nothing().cost(a.mana, 1.0).triggered_when(a.stunned));
    let flinch = rules.ability("Flinch", flinch);
    let (mut game, me) = solo(rules, a, at(0.0).grant(stun).grant(flinch));
    for pause in [5, 20, 20] {
        game.press(me, stun);
        game.run(pause);
    }
    game.settle();
    assert_eq!((game.actual(me).get(a.mana), game.corrections(me)), (98.0, 0));
}

#[test]
fn a_buffered_press_runs_on_the_first_tick_that_it_can() {
    let (mut rules, a) = arena();
    let jab = rules.ability("Jab", nothing().cooldown(ticks(20)).cost(a.mana, 1.0).buffered(ticks(6)));
    let (mut game, me) = solo(rules, a, at(0.0).grant(jab));
    game.press(me, jab);
    game.advance(me, 13);
    assert_eq!(game.client_mut(me).activate(jab, ()), Err(Refusal::Cooldown { left: ticks(7) }));
    game.advance(me, 1);
    game.press(me, jab);
    game.advance(me, 5);
    assert_eq!(game.predicted(me).get(a.mana), 99.0);
    game.advance(me, 1);
    assert_eq!(game.predicted(me).get(a.mana), 98.0);
    game.settle();
    assert_eq!(game.corrections(me), 0);
}

#[test]
fn cooldown_reduction_shortens_a_cooldown_and_a_reset_ends_it() {
    let (mut rules, a) = arena();
    let nova = rules.ability("Nova", nothing().cooldown(Magnitude::from(secs(4.0)).over(a.speed)));
    let reset = rules.ability(
        "Reset",
        AbilityDef::instant(move |cx, ()| {
            cx.shorten_cooldown(cx.id(), nova, Duration::MAX);
            Ok(())
        }),
    );
    let (mut game, me) = solo(rules, a, at(0.0).attribute(a.speed, 2.0).grant(nova).grant(reset));
    game.press(me, nova);
    game.advance(me, 30);
    let cooldown = game.predicted(me).grant(nova).unwrap().cooldown().unwrap();
    assert_eq!((cooldown.left(), cooldown.total(), cooldown.fraction()), (secs(1.5), secs(2.0), 0.25));
    game.press(me, reset);
    game.press(me, nova);
    game.settle();
    assert_eq!(game.corrections(me), 0);
}

#[test]
fn an_ability_that_is_not_predicted_shows_nothing_until_the_server_has_run_it() {
    for (prediction, wakes_predicted) in [(Prediction::ServerOnly, 0), (Prediction::ServerStarted, 1)] {
        let (mut rules, a) = arena();
        let loot = rules.ability("Loot", on_wake(|step| step.after(ticks(30))).prediction(prediction).pressable(true));
        let (mut game, me) = solo(rules, a, at(0.0).grant(loot));
        let key = game.press(me, loot);
        assert!(game.predicted(me).activation(loot).is_none());
        game.advance(me, 30);
        assert_eq!(game.predicted(me).get(a.mana), 100.0 - wakes_predicted as f32);
        game.settle();
        assert_eq!(
            (game.outcome(me, key), game.predicted(me).get(a.mana), game.view(me).len()),
            (Some(Ok(())), 99.0, wakes_predicted)
        );
    }
}

#[test]
fn a_chain_of_triggers_that_never_ends_is_cut_with_its_names_even_if_it_branches() {
    for copies in [1, 4] {
        let (mut rules, a) = arena();
        let (ping, pong) = (rules.event("Ping"), rules.event("Pong"));
        let sending = |event| {
            AbilityDef::instant(move |cx, ()| {
                (0..copies).for_each(|_| cx.send(cx.id(), event, ()));
                Ok(())
            })
        };
        let (left, right) = (
            rules.ability("Left", sending(pong).triggered_by(ping)),
            rules.ability("Right", sending(ping).triggered_by(pong)),
        );
        let mut game = Match::new(rules.build(a).unwrap());
        let actor = game.server_mut().spawn(at(0.0).grant(left).grant(right));
        game.meddle(actor, |cx, id| cx.send(id, ping, ()));
        let events = game.take_server_events();
        let [ServerEvent::Fault(Fault::EndlessChain { names, .. })] = events.as_slice() else { panic!("{events:?}") };
        assert!(names.len() <= 16 && names.chunks_exact(2).all(|pair| pair == ["Left", "Right"]), "{names:?}");
    }
}

#[test]
fn checking_a_command_asks_the_abilitys_own_code_and_has_no_side_effect() {
    let (mut rules, a) = arena();
    let (cue, far) = (rules.cue("Cue"), rules.reason("too far"));
    let reach = AbilityDef::instant(move |cx, x: f32| {
        if x > 5.0 {
            Err(far.into())
        } else {
            cx.cue(cue);
            Ok(())
        }
    });
    let reach = rules.ability("Reach", reach.cost(a.mana, 10.0));
    let (mut game, me) = solo(rules, a, at(0.0).grant(reach));
    game.take_events(me);
    assert_eq!(game.client(me).check(Command::activate(reach, 9.0)), Err(far.into()));
    assert_eq!(game.client(me).check(Command::activate(reach, 1.0)), Ok(()));
    game.settle();
    assert_eq!((game.take_events(me), game.predicted(me).get(a.mana)), (vec![], 100.0));
}

#[test]
fn a_state_that_is_too_large_is_refused_with_a_fault_that_names_the_ability() {
    struct Hoard;
    impl Ability<Arena> for Hoard {
        type Args = ();
        type State = Vec<u8>;

        fn activate(&self, _: &mut Cx<Arena>, (): ()) -> Result<Step<Vec<u8>>, Refusal> {
            Ok(Step::wait(vec![0; 5000]))
        }
    }
    let (mut rules, a) = arena();
    let hoard = rules.ability("Hoard", AbilityDef::new(Hoard));
    let (mut game, me) = solo(rules, a, at(0.0).grant(hoard));
    assert_eq!(game.client_mut(me).activate(hoard, ()), Err(Refusal::BadState));
    assert!(
        game.take_events(me)
            .iter()
            .any(|event| matches!(event, Event::Fault(fault) if fault.to_string().contains("\"Hoard\"")))
    );
}

#[test]
fn a_commit_inside_a_window_counts_for_the_step_unless_the_window_is_undone() {
    let (mut rules, a) = arena();
    let twice = |undone: bool| {
        let activate = move |cx: &mut Cx<Arena>| {
            let _undone_or_not = cx.window(|cx| cx.commit().and(if undone { Err(Refusal::NoTarget) } else { Ok(()) }));
            cx.commit().map(|()| Step::end())
        };
        script(activate, |_, _| Ok(Step::end())).cost(a.mana, 30.0)
    };
    let kept = rules.ability("Kept", twice(false));
    let undone = rules.ability("Undone", twice(true));
    let (mut game, me) = solo(rules, a, at(0.0).grant(kept).grant(undone));
    game.press(me, kept);
    assert_eq!(game.predicted(me).get(a.mana), 70.0);
    game.press(me, undone);
    game.settle();
    assert_eq!(game.actual(me).get(a.mana), 40.0);
}

#[test]
fn an_ability_that_ends_takes_back_only_the_stacks_that_its_hold_added() {
    for before in [0, 1, 2] {
        let (mut rules, a) = arena();
        let rage = rules.effect("Rage", EffectDef::infinite().stacking(precast::Stacking::by_target(2)));
        let activate = move |cx: &mut Cx<Arena>| {
            cx.hold(rage, cx.id());
            Ok(Step::wait(()).after(ticks(5)))
        };
        let roar = rules.ability("Roar", script(activate, |_, _| Ok(Step::end())));
        let (mut game, me) = solo(rules, a, (0..before).fold(at(0.0).grant(roar), |spawn, _| spawn.effect(rage)));
        game.press(me, roar);
        game.run(40);
        assert_eq!(game.actual(me).effect(rage).map_or(0, |effect| effect.stacks()), before);
    }
}
