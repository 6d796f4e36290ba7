//! What a player does to the bodies of others is drawn at once.

use precast_abilities::{Grapple, Knockback};

use super::line::*;

/// A player at 0 who can knock another, who is at 5, by `distance` over ten ticks.
fn duel(distance: f32) -> (Match<Line>, [Tester; 2], AbilityId<ActorId>, Line) {
    let (mut rules, line) = line();
    let knock = Knockback::new(distance, ticks(10), 20.0).def(&mut rules, "Knock").blocked_by(line.marked);
    let knock = rules.ability("Knock", knock);
    let mut game = start(rules, &line);
    let players = [game.enter(at(0.0).grant(knock)), game.enter(at(5.0))];
    (game, players, knock, line)
}

#[test]
fn a_knockback_or_a_pull_starts_on_the_frame_of_the_press_and_never_moves_its_target_twice() {
    for (distance, end) in [(3.0, 8.0), (-3.0, 2.0), (-50.0, 0.0)] {
        let (mut game, [me, other], knock, _) = duel(distance);
        let victim = game.actor(other);
        game.client_mut(me).activate(knock, victim).unwrap();
        let strides = game.strides(me, victim, 180);
        let forwards: Vec<_> = strides.iter().map(|stride| stride * distance.signum()).collect();
        assert!(forwards[0] > 0.05, "{strides:?}");
        assert!(forwards.iter().all(|stride| *stride > -1e-4), "{strides:?}");
        assert!(forwards[20..].iter().all(|stride| *stride < 1e-4), "{strides:?}");
        assert!((game.x(me, victim) - end).abs() < 1e-3 && (game.actual(other).body().x - end).abs() < 1e-3);
        assert_eq!((game.timeline(me, victim), game.client(me).stats().corrections), (Timeline::Watched, 0));
        assert_eq!(game.actual(other).grants().count(), 0);
    }
}

#[test]
fn the_target_of_a_rejected_knockback_glides_back() {
    let (mut game, [me, other], knock, line) = duel(3.0);
    let victim = game.actor(other);
    game.meddle(game.actor(me), |cx| cx.add_tag(cx.id(), line.marked));
    let key = game.client_mut(me).activate(knock, victim).unwrap();
    let strides = game.strides(me, victim, 90);
    assert_eq!(game.outcome(me, key), Some(Err(Refusal::Blocked(line.marked))));
    assert!(strides[0] > 0.05 && strides.iter().all(|stride| (-0.2..0.65).contains(stride)), "{strides:?}");
    assert!((game.x(me, victim) - 5.0).abs() < 1e-4);
}

#[test]
fn a_second_shove_that_reaches_the_server_late_is_drawn_once() {
    let (mut rules, line) = line();
    let shove = AbilityDef::instant(|cx: &mut Cx<Line>, target: ActorId| {
        cx.body_of(target).ok_or(Refusal::NoTarget)?.x += 3.0;
        Ok(())
    });
    let shove = rules.ability("Shove", shove);
    let mut game = start(rules, &line);
    let target = game.server_mut().spawn(at(5.0).tag(line.target));
    let me = game.enter(at(0.0).grant(shove));
    game.client_mut(me).activate(shove, target).unwrap();
    game.run(10);
    game.set_link(me, Link::ping(400));
    game.client_mut(me).activate(shove, target).unwrap();
    let strides = game.strides(me, target, 90);
    assert!(strides.iter().all(|stride| *stride > -1e-4), "{strides:?}");
    assert!((game.x(me, target) - 11.0).abs() < 1e-4);
}

/// Holds an actor one unit ahead until it is released.
struct Carry;

impl Ability<Line> for Carry {
    type Args = ActorId;
    type State = ActorId;

    fn activate(&self, _: &mut Cx<Line>, load: ActorId) -> Result<Step<ActorId>, Refusal> {
        Ok(Step::wait(load).until_release().ticking())
    }

    fn tick(&self, cx: &mut Cx<Line>, load: &mut ActorId) -> Flow {
        let x = cx.body().x + cx.input().walk + 1.0;
        cx.body_of(*load).map_or(Flow::Wake, |body| {
            body.x = x;
            Flow::Continue
        })
    }
}

#[test]
fn what_a_player_carries_is_drawn_in_their_hands_all_the_way() {
    let (mut rules, line) = line();
    let carry = rules.ability("Carry", AbilityDef::new(Carry));
    let mut game = start(rules, &line);
    let load = game.server_mut().spawn(at(1.5));
    let me = game.enter(at(0.0).grant(carry));
    game.client_mut(me).activate(carry, load).unwrap();
    // It comes to hand while it changes timeline.
    game.run(20);
    game.set_input(me, walking(0.1));
    for _ in 0..180 {
        game.step();
        let gap = game.x(me, load) - game.x(me, game.actor(me));
        assert!((gap - 1.0).abs() < 0.01, "{gap}");
    }
}

#[test]
fn a_ball_that_a_player_throws_and_gives_up_flies_on_at_once() {
    let (mut rules, line) = line();
    let throw = AbilityDef::instant(|cx: &mut Cx<Line>, ball: ActorId| {
        cx.body_of(ball).ok_or(Refusal::NoTarget)?.speed = 0.1;
        cx.set_owner(ball, None);
        Ok(())
    });
    let throw = rules.ability("Throw", throw);
    let mut game = start(rules, &line);
    let me = game.enter(at(0.0).grant(throw));
    let player = game.player(me);
    let ball = game.server_mut().spawn(at(0.0).owned_by(player));
    game.run(30);
    game.client_mut(me).activate(throw, ball).unwrap();
    let strides = game.strides(me, ball, 120);
    assert!(strides[1..40].iter().all(|stride| (stride - 0.1).abs() < 0.01), "{strides:?}");
    assert!(strides.iter().all(|stride| (-0.05..0.11).contains(stride)), "{strides:?}");
    assert_eq!(game.timeline(me, ball), Timeline::Watched);
}

#[test]
fn a_vehicles_public_abilities_work_on_the_frame_of_boarding() {
    let (mut rules, line) = line();
    let honk = rules.cue("Honk");
    let horn = AbilityDef::instant(move |cx: &mut Cx<Line>, ()| {
        cx.cue(honk);
        Ok(())
    });
    let horn = rules.ability("Horn", horn.cooldown(secs(5.0)).public());
    let board = AbilityDef::instant(|cx: &mut Cx<Line>, vehicle| {
        cx.set_controller(vehicle, cx.me().controller());
        Ok(())
    });
    let board = rules.ability("Board", board);
    let mut game = start(rules, &line);
    let [car, van] = [1.0, 2.0].map(|x| game.server_mut().spawn(at(x).grant(horn)));
    game.meddle(van, |cx| cx.activate(horn, ()).unwrap());
    let me = game.enter(at(0.0).grant(board));
    let driver = game.actor(me);
    game.take_events(me);

    let client = game.client_mut(me);
    let boarding = client.issue(Command::activate(board, car).by(driver)).unwrap();
    let key = client.issue(Command::activate(horn, ()).by(car).after(boarding)).unwrap();
    client.issue(Command::activate(board, van).by(driver)).unwrap();
    assert!(matches!(client.issue(Command::activate(horn, ()).by(van)), Err(Refusal::Cooldown { .. })));
    game.step();
    assert!(game.events(me).iter().any(is_cue(honk)));
    game.settle();
    assert_eq!((game.outcome(me, key), game.client(me).stats().corrections), (Some(Ok(())), 0));
}

#[test]
fn a_grapple_pulls_its_actor_to_the_level_and_is_refused_with_none_in_range() {
    let (mut rules, line) = line();
    let grapple = Grapple::new(20.0, 60.0).def(&mut rules);
    let grapple = rules.ability("Grapple", grapple);
    let mut game = start(rules, &line);
    let me = game.enter(at(WALL - 15.0).grant(grapple));
    let refusal = game.client_mut(me).activate(grapple, [-1.0, 0.0, 0.0]).unwrap_err();
    assert_eq!(game.server().rules().explain(&refusal), "nothing to hook");

    game.client_mut(me).activate(grapple, EAST).unwrap();
    game.run(5);
    game.client_mut(me).issue(Command::release(grapple)).unwrap();
    game.settle();
    assert!((game.actual(me).body().x - (WALL - 10.0)).abs() < 0.01);
    game.client_mut(me).activate(grapple, EAST).unwrap();
    game.run(15);
    game.settle();
    assert_eq!((game.actual(me).body().x, game.client(me).stats().corrections), (WALL, 0));
}

#[test]
fn shots_that_nudge_a_strafing_player_go_on_hitting_where_the_past_has_them() {
    let (mut rules, line) = line();
    let shoot = AbilityDef::instant(|cx: &mut Cx<Line>, x: f32| {
        let hits = cx.trace(precast::rewind::Trace::ray([x, 0.0, -5.0], [x, 0.0, 5.0]))?;
        for target in hits.iter().filter_map(|hit| hit.body) {
            cx.body_of(target).ok_or(Refusal::NoTarget)?.presses += 1;
        }
        Ok(())
    });
    let shoot = rules.ability("Shoot", shoot);
    let mut game = start(rules, &line);
    let other = game.enter(at(0.0).tag(line.target));
    let me = game.enter(at(0.0).grant(shoot));
    game.set_input(other, walking(0.05));
    game.run(60);
    for _ in 0..30 {
        let x = game.x(me, game.actor(other));
        game.client_mut(me).activate(shoot, x).unwrap();
        game.run(6);
    }
    game.run(30);
    assert_eq!(game.actual(other).body().presses, 30);
}
