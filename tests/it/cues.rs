//! Cues.

use crate::support::*;

fn lasting(game: &Match<Arena>, who: Tester) -> Vec<&'static str> {
    let word = |event: &Event| match event {
        Event::CueStarted { already_active: true, .. } => Some("already"),
        Event::CueStarted { .. } => Some("start"),
        Event::CueStopped { .. } => Some("stop"),
        _ => None,
    };
    game.events(who).iter().filter_map(word).collect()
}

fn glowing(rules: &mut Builder, duration: Duration) -> EffectId {
    let glow = rules.lasting_cue("Glow");
    rules.effect("Glow", EffectDef::timed(duration).lasting_cue(glow))
}

#[test]
fn a_cue_plays_at_once_for_the_presser_and_once_with_its_payload_for_an_observer() {
    let (mut rules, a) = arena();
    let bang = rules.cue::<u8>("Bang");
    let fire = rules.ability(
        "Fire",
        AbilityDef::instant(move |cx, ()| {
            cx.cue_on(cx.id(), bang, 7);
            Ok(())
        }),
    );
    let (mut game, me) = solo(rules, a, at(0.0).grant(fire));
    let other = game.join(Link::ping(100).loss(0.3).duplication(0.5), at(1.0));
    game.press(me, fire);
    assert!(game.take_events(me).iter().any(is_cue(bang)));
    game.run(90);
    assert_eq!((game.count(me, is_cue(bang)), game.count(me, is_cancellation)), (0, 0));
    assert_eq!(game.count(other, |event| matches!(event, Event::Cue(cue) if cue.payload(bang) == Some(7))), 1);
}

#[test]
fn a_cue_that_the_client_first_meets_inside_a_replay_plays_once_with_its_age() {
    let (mut rules, a) = arena();
    let bang = rules.cue("Bang");
    let shot = script(
        |_| Ok(Step::wait(()).after(ticks(3))),
        move |cx, _| {
            cx.cue(bang);
            Ok(Step::end())
        },
    );
    let shot = rules.ability("Shot", shot);
    let (mut game, me) = solo(rules, a, at(0.0).grant(shot));
    game.meddle(game.actor(me), |cx, _| cx.activate(shot, ())).unwrap();
    game.settle();
    assert_eq!(game.count(me, is_cue(bang)), 1);
    assert_eq!(game.count(me, |event| matches!(event, Event::Cue(cue) if cue.age() > ticks(8))), 1);
}

#[test]
fn a_cue_does_not_play_again_when_its_command_runs_late() {
    let (mut rules, a) = arena();
    let tick = rules.cue("Tick");
    let poison = rules.effect("Poison", EffectDef::timed(ticks(20)).every(ticks(5)).cue(tick));
    let poison = rules.ability("Poison", applying(poison));
    let (mut game, me) = solo(rules, a, at(0.0).grant(poison));
    game.set_link(me, Link::ping(200).outage(game.now()..game.now() + ticks(10)));
    game.press(me, poison);
    game.run(90);
    assert_eq!(game.server().stats(game.player(me)).unwrap().late_commands, 1);
    assert_eq!((game.count(me, is_cue(tick)), game.count(me, is_cancellation)), (4, 0));
}

#[test]
fn a_lasting_cues_stop_never_overtakes_its_start() {
    for seed in 0..20 {
        let (mut rules, a) = arena();
        let glow = glowing(&mut rules, ticks(2));
        let mut game = Match::with_config(rules.build(a).unwrap(), ServerConfig::default(), seed);
        let (me, other) = (game.join(Link::ping(200).reordering(0.5), at(0.0)), game.server_mut().spawn(at(1.0)));
        game.settle();
        game.meddle(other, |cx, id| cx.apply(glow, id));
        game.set_frozen(me, seed % 2 == 0);
        game.run(10);
        game.set_frozen(me, false);
        game.run(60);
        assert!(matches!(lasting(&game, me)[..], [] | ["start", "stop"]), "{:?}", lasting(&game, me));
    }
}

#[test]
fn a_lasting_cue_predicted_on_another_actor_does_not_blink_when_it_is_confirmed() {
    let (mut rules, a) = arena();
    let glow = glowing(&mut rules, ticks(60));
    let mark = rules.ability("Mark", AbilityDef::instant(move |cx, target| Ok(_ = cx.apply(glow, target))));
    let (mut game, me) = solo(rules, a, at(0.0).grant(mark));
    let other = game.server_mut().spawn(at(1.0));
    game.settle();
    game.client_mut(me).activate(mark, other).unwrap();
    game.run(120);
    assert_eq!(lasting(&game, me), ["start", "stop"]);
}

#[test]
fn a_late_joiner_is_told_that_a_lasting_cue_is_already_active() {
    let (mut rules, a) = arena();
    let glow = glowing(&mut rules, secs(60.0));
    let (mut game, _) = solo(rules, a, at(0.0).effect(glow));
    let late = game.join(Link::ping(50), at(1.0));
    assert_eq!(lasting(&game, late), ["already"]);
}

#[test]
fn a_cue_held_by_an_activation_stops_when_it_is_cancelled() {
    let (mut rules, a) = arena();
    let hum = rules.lasting_cue("Hum");
    let channel = rules.ability(
        "Channel",
        script(
            move |cx| {
                cx.hold_cue(hum);
                Ok(Step::wait(()))
            },
            |_, _| Ok(Step::end()),
        ),
    );
    let (mut game, me) = solo(rules, a, at(0.0).grant(channel));
    game.press(me, channel);
    game.run(5);
    game.client_mut(me).issue(Command::cancel(channel)).unwrap();
    game.settle();
    assert_eq!(lasting(&game, me), ["start", "stop"]);
}
