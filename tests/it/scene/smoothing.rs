//! What smoothing must never do: draw across a teleport, or cost a frame of motion.

use precast::peer::PeerConfig;
use precast::testkit::Switchboard;
use precast::{InputDelay, Participant};

use super::line::*;
use crate::support::table::Table;

fn teleport(cx: &mut Cx<Line>, x: f32) {
    cx.body_mut().x = x;
    cx.mark_teleport();
}

/// The places at which `who` draws `actor` on the next frames, each once.
fn places(game: &mut Match<Line>, who: Tester, actor: ActorId, frames: usize) -> Vec<f32> {
    let mut places = vec![game.x(who, actor)];
    for _ in 0..frames {
        game.step();
        places.push(game.x(who, actor));
    }
    places.dedup();
    places
}

#[test]
fn a_ball_that_is_teleported_into_reach_or_out_of_it_does_not_slide_there() {
    let (rules, line) = line();
    let mut game = start(rules, &line);
    let ball = game.server_mut().spawn(at(100.0));
    let me = game.enter(at(0.0));
    game.meddle(ball, |cx| {
        teleport(cx, 2.0);
        cx.add_tag(ball, line.foreseen);
    });
    assert_eq!(places(&mut game, me, ball, 60), [100.0, 2.0]);
    assert_eq!(game.timeline(me, ball), Timeline::Foreseen);
    game.meddle(ball, |cx| {
        teleport(cx, 50.0);
        cx.remove_tag(ball, line.foreseen);
    });
    assert_eq!(places(&mut game, me, ball, 60), [2.0, 50.0]);
}

#[test]
fn a_teleport_that_was_predicted_is_not_shown_again_when_its_actor_goes_to_the_past() {
    let (mut rules, line) = line();
    let send_away = rules.ability(
        "Send away",
        AbilityDef::instant(|cx: &mut Cx<Line>, pet: ActorId| {
            cx.as_actor(pet, |cx| teleport(cx, 50.0)).ok_or(Refusal::NoTarget)
        }),
    );
    let mut game = start(rules, &line);
    let me = game.enter(at(0.0).grant(send_away));
    let player = game.player(me);
    let pet = game.server_mut().spawn(at(1.0).owned_by(player));
    game.run(60);
    game.client_mut(me).activate(send_away, pet).unwrap();
    let mut path = vec![game.x(me, pet)];
    while game.server().actor(pet).unwrap().body().x < 50.0 {
        path.extend(places(&mut game, me, pet, 1));
    }
    game.meddle(pet, |cx| cx.set_owner(pet, None));
    path.extend(places(&mut game, me, pet, 90));
    path.dedup();
    assert_eq!((path, game.timeline(me, pet)), (vec![50.0], Timeline::Watched));
}

/// Sends a ball to 50, where it is no longer foreseen. A mark blocks it.
fn with_send_away() -> (Match<Line>, Line, Tester, AbilityId<ActorId>) {
    let (mut rules, line) = line();
    let foreseen = line.foreseen;
    let send_away = AbilityDef::instant(move |cx: &mut Cx<Line>, ball: ActorId| {
        cx.remove_tag(ball, foreseen);
        cx.as_actor(ball, |cx| teleport(cx, 50.0)).ok_or(Refusal::NoTarget)
    });
    let send_away = rules.ability("Send away", send_away.blocked_by(line.marked));
    let mut game = start(rules, &line);
    let me = game.enter(at(0.0).grant(send_away));
    (game, line, me, send_away)
}

#[test]
fn a_ball_that_goes_to_the_past_by_another_teleport_than_was_predicted_does_not_slide_there() {
    let (mut game, line, me, send_away) = with_send_away();
    let ball = game.server_mut().spawn(at(1.0).tag(line.foreseen));
    game.run(60);
    let actor = game.actor(me);
    game.meddle(ball, |cx| {
        teleport(cx, -70.0);
        cx.remove_tag(ball, line.foreseen);
        cx.add_tag(actor, line.marked);
    });
    game.client_mut(me).activate(send_away, ball).unwrap();
    assert_eq!(places(&mut game, me, ball, 60), [50.0, -70.0]);
    assert_eq!(game.timeline(me, ball), Timeline::Watched);
}

#[test]
fn a_rolling_ball_that_goes_to_the_past_by_the_teleport_that_was_predicted_does_not_jump_back() {
    let (mut game, line, me, send_away) = with_send_away();
    let ball = game.server_mut().spawn(rolling(1.0, 0.125).tag(line.foreseen).tag(line.target));
    game.run(60);
    game.client_mut(me).activate(send_away, ball).unwrap();
    game.run(2);
    let strides = game.strides(me, ball, 60);
    assert!(strides.iter().all(|stride| stride.abs() < 0.2), "{strides:?}");
    assert_eq!(game.timeline(me, ball), Timeline::Watched);
}

/// A blink to 30, which a mark blocks.
fn with_blink() -> (RulesBuilder<Line>, Line, AbilityId) {
    let (mut rules, line) = line();
    let blink = AbilityDef::instant(|cx: &mut Cx<Line>, ()| {
        teleport(cx, 30.0);
        Ok(())
    });
    let blink = rules.ability("Blink", blink.blocked_by(line.marked));
    (rules, line, blink)
}

#[test]
fn a_blink_that_loses_to_a_respawn_does_not_slide_from_one_place_to_the_other() {
    let (rules, line, blink) = with_blink();
    let mut game = start(rules, &line);
    let me = game.enter(at(0.0).grant(blink));
    let actor = game.actor(me);
    game.meddle(actor, |cx| {
        teleport(cx, -70.0);
        cx.add_tag(actor, line.marked);
    });
    game.client_mut(me).activate(blink, ()).unwrap();
    assert_eq!(places(&mut game, me, actor, 60), [30.0, -70.0]);
}

#[test]
fn a_blink_that_turns_out_to_set_out_from_elsewhere_does_not_slide_between_its_two_ends() {
    let (mut rules, line) = line();
    let blink = AbilityDef::instant(|cx: &mut Cx<Line>, ()| {
        teleport(cx, cx.body().x + 30.0);
        Ok(())
    });
    let blink = rules.ability("Blink", blink);
    let mut game = start(rules, &line);
    let me = game.enter(at(0.0).grant(blink));
    let actor = game.actor(me);
    game.meddle(actor, |cx| cx.body_mut().x = -10.0);
    game.client_mut(me).activate(blink, ()).unwrap();
    assert_eq!(places(&mut game, me, actor, 60), [30.0, 20.0]);
}

#[test]
fn among_peers_a_blink_that_loses_to_a_banishment_does_not_slide_either() {
    let (mut rules, mut line, blink) = with_blink();
    let marked = line.marked;
    let banish = AbilityDef::instant(move |cx: &mut Cx<Line>, target: ActorId| {
        cx.add_tag(target, marked);
        cx.as_actor(target, |cx| teleport(cx, -70.0)).ok_or(Refusal::NoTarget)
    });
    let banish = rules.ability("Banish", banish);
    line.avatar = at(0.0).grant(blink).grant(banish);
    let rules = rules.build(line).unwrap();
    let mut table = Table::with_config(Switchboard::new(1), &rules, 2, &Link::ping(300), PeerConfig::default());
    let victim = table.actor(0);
    table.peers[1].activate(banish, victim).unwrap();
    table.run(3);
    table.peers[0].activate(blink, ()).unwrap();
    let place = |_| {
        table.run(1);
        Participant::drawn(&table.peers[0], victim).unwrap().x
    };
    let mut path: Vec<_> = (0..60).map(place).collect();
    path.dedup();
    assert_eq!(path, [30.0, -70.0]);
}

#[test]
fn a_target_whose_teleport_is_rejected_does_not_glide_back() {
    let (mut rules, line) = line();
    let banish = AbilityDef::instant(|cx: &mut Cx<Line>, target: ActorId| {
        cx.body_of(target).ok_or(Refusal::NoTarget)?.x += 40.0;
        cx.as_actor(target, |cx| cx.mark_teleport()).ok_or(Refusal::NoTarget)
    });
    let banish = rules.ability("Banish", banish.blocked_by(line.marked));
    let mut game = start(rules, &line);
    let target = game.server_mut().spawn(at(5.0).tag(line.target));
    let me = game.enter(at(0.0).grant(banish));
    let actor = game.actor(me);
    game.meddle(actor, |cx| cx.add_tag(actor, line.marked));
    game.client_mut(me).activate(banish, target).unwrap();
    assert_eq!(places(&mut game, me, target, 60), [45.0, 5.0]);
}

#[test]
fn a_target_that_is_banished_just_after_its_own_teleport_does_not_slide_when_it_comes_to_be_foreseen() {
    let (mut rules, line) = line();
    let banish = AbilityDef::instant(|cx: &mut Cx<Line>, target: ActorId| {
        cx.as_actor(target, |cx| teleport(cx, cx.body().x + 40.0)).ok_or(Refusal::NoTarget)
    });
    let banish = rules.ability("Banish", banish);
    let mut game = start(rules, &line);
    let target = game.server_mut().spawn(at(5.0).tag(line.target));
    let me = game.enter(at(0.0).grant(banish));
    game.meddle(target, |cx| {
        teleport(cx, 100.0);
        cx.add_tag(target, line.foreseen);
    });
    game.client_mut(me).activate(banish, target).unwrap();
    assert_eq!(places(&mut game, me, target, 60), [45.0, 140.0]);
}

#[test]
fn a_target_whose_teleport_loses_to_one_that_makes_it_foreseen_does_not_slide_between_the_two() {
    let (mut rules, line) = line();
    let banish = AbilityDef::instant(|cx: &mut Cx<Line>, target: ActorId| {
        cx.as_actor(target, |cx| teleport(cx, cx.body().x + 40.0)).ok_or(Refusal::NoTarget)
    });
    let banish = rules.ability("Banish", banish.blocked_by(line.marked));
    let mut game = start(rules, &line);
    let target = game.server_mut().spawn(at(5.0).tag(line.target));
    let me = game.enter(at(0.0).grant(banish));
    let actor = game.actor(me);
    game.client_mut(me).activate(banish, target).unwrap();
    // The same update tells of the teleport and of the rejection.
    let pressed_after = game.client(me).tick();
    while game.server().tick() < pressed_after {
        game.step();
    }
    game.meddle(target, |cx| {
        teleport(cx, 100.0);
        cx.add_tag(target, line.foreseen);
        cx.add_tag(actor, line.marked);
    });
    assert_eq!(places(&mut game, me, target, 60), [45.0, 100.0]);
}

fn delayed_walker(delay: InputDelay, ping: u32) -> (Match<Line>, Tester, ActorId) {
    let (rules, line) = line();
    let mut game = start(rules, &line);
    let me = game.connect(Link::ping(ping), ClientConfig::default().input_delay(delay), Box::default());
    let actor = game.possess(me, at(0.0));
    game.set_input(me, walking(1.0));
    game.run(120);
    (game, me, actor)
}

#[test]
fn a_walker_never_stands_still_while_the_input_delay_follows_a_drifting_ping() {
    let (mut game, me, actor) = delayed_walker(InputDelay::between(0, 12), 20);
    let mut delays = Vec::new();
    for ping in (20..150).step_by(5).chain((20..150).step_by(5).rev()) {
        game.set_link(me, Link::ping(ping));
        let strides = game.strides(me, actor, 15);
        assert!(strides.iter().all(|stride| (0.7..1.4).contains(stride)), "{strides:?} at {ping} ms");
        delays.push(game.client(me).stats().input_delay);
    }
    delays.dedup();
    assert!(delays.len() > 8, "{delays:?}");
}

#[test]
fn a_walker_goes_on_moving_on_the_frame_on_which_its_clock_leaps() {
    let (mut game, me, actor) = delayed_walker(InputDelay::default(), 20);
    game.set_link(me, Link::ping(1200));
    let mut longest_leap = 0;
    for _ in 0..180 {
        let before = game.client(me).tick();
        let stride = game.strides(me, actor, 1)[0];
        longest_leap = longest_leap.max(game.client(me).tick().since(before));
        assert!(stride > 0.5, "{stride} after {before}");
    }
    assert!(longest_leap > 8);
}

#[test]
fn a_delayed_walker_goes_straight_from_one_pace_to_the_next_in_slow_motion_and_around_a_pause() {
    let (mut game, me, actor) = delayed_walker(InputDelay::fixed(12), 60);
    let mut pace = 1.0;
    for scale in [0.25, 1.0, 0.0, 1.0, 2.0, 0.5] {
        game.server_mut().set_time_scale(scale).unwrap();
        let strides = game.strides(me, actor, 90);
        let is_at = |stride: f32, pace: f32| (stride - pace).abs() <= 0.1 * pace;
        let before = strides.iter().take_while(|stride| is_at(**stride, pace)).count();
        // One frame has some of each.
        assert!(strides[before + 1..].iter().all(|stride| is_at(*stride, scale)), "{strides:?} at {scale}");
        pace = scale;
    }
}
