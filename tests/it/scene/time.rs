//! Pausing a match, and changing its speed.

use precast::transport::{Channel, Memory, NetEvent, Transport};
use precast::{ListenServer, Phase, Tick};

use super::line::*;

/// Two players who walk, at 40 and 300 ms.
fn walkers() -> (Match<Line>, [Tester; 2], AbilityId) {
    let (mut rules, line) = line();
    let tap = rules.ability("Tap", AbilityDef::instant(|_, ()| Ok(())));
    let mut game = start(rules, &line);
    let players = [40, 300].map(|ping| game.join(Link::ping(ping), at(0.0).grant(tap)));
    game.run(120);
    for who in players {
        game.set_input(who, walking(0.1));
    }
    game.run(30);
    (game, players, tap)
}

#[test]
fn a_pause_of_twenty_seconds_and_then_any_speed_passes_no_tick_times_no_one_out_and_needs_no_correction() {
    for scale in [0.5, 0.05, 2.0] {
        let (mut game, players, tap) = walkers();
        let last = game.server_mut().set_time_scale(0.0).unwrap();
        game.run_until(|game| game.client(players[1]).tick() + 1 == last);
        let key = game.client_mut(players[1]).activate(tap, ()).unwrap();
        game.run_for(secs(20.0));
        assert_eq!((game.server().tick(), game.server().time_scale()), (last, 0.0));
        assert_eq!(game.outcome(players[1], key), Some(Ok(())));
        for who in players {
            let client = game.client_mut(who);
            assert_eq!((client.tick(), client.confirmed_tick(), client.phase()), (last, last, Phase::Predicting));
            assert_eq!((client.time_scale(), client.activate(tap, ())), (0.0, Err(Refusal::Paused)));
        }

        assert_eq!(game.server_mut().set_time_scale(scale), Ok(last));
        game.run(60);
        let before = game.server().tick();
        for frame in 0..600 {
            game.set_input(players[1], walking(if frame % 20 < 10 { 0.1 } else { -0.1 }));
            let stride = game.strides(players[0], game.actor(players[0]), 1)[0];
            assert!((stride / scale - 0.1).abs() < 0.02, "{stride} at {scale}");
        }
        assert_eq!(game.server().tick().since(before), (600.0 * scale) as u64);
        for who in players {
            assert_eq!((game.client(who).stats().corrections, game.client(who).phase()), (0, Phase::Predicting));
        }
    }
}

#[test]
fn when_the_news_of_a_faster_speed_comes_seconds_late_the_drawing_catches_up_with_no_jump() {
    let (rules, line) = line();
    let rules = rules.build(line).unwrap();
    let (mut up, mut down) = (Memory::new(), Memory::new());
    down.connect(&up);
    let mut server = Server::new(rules.clone(), ServerConfig::default());
    let mut client = Client::new(rules, ClientConfig::default());
    let cart = server.spawn(rolling(0.0, 1.0));
    let (mut held_up, mut drawn) = (Vec::new(), Vec::new());
    for frame in 0..600 {
        if let 60 | 120 = frame {
            server.set_time_scale(if frame == 60 { 4.0 } else { 1.0 }).unwrap();
        }
        server.receive(&mut up);
        server.update(ticks(frame));
        server.send(&mut up);
        held_up.extend(std::iter::from_fn(|| down.poll()));
        let passes =
            |event: &mut _| !(60..180).contains(&frame) || matches!(event, NetEvent::Received(_, Channel::Datagram, _));
        held_up.extract_if(.., passes).for_each(|event| client.handle(event));
        client.update(ticks(frame), Keys::default(), &mut Vec::new());
        client.send(&mut down);
        drawn.extend(client.drawn(cart).map(|cart| cart.x));
    }
    let longest = drawn.windows(2).map(|pair| pair[1] - pair[0]).fold(0.0, f32::max);
    let behind = server.actor(cart).unwrap().body().x - drawn[drawn.len() - 1];
    assert!(longest < 5.0 && behind < 10.0, "{longest} {behind}");
}

#[test]
fn one_who_joins_in_a_pause_is_shown_the_match_and_plays_when_it_ends() {
    let (mut game, _, _) = walkers();
    // They are more than the budget of one update.
    for place in 0..1000 {
        game.server_mut().spawn(at(place as f32));
    }
    let last = game.server_mut().set_time_scale(0.0).unwrap();
    game.run_for(secs(8.0));
    let late = game.connect(Link::ping(100).loss(0.2), ClientConfig::default(), Box::default());
    game.run_for(secs(3.0));
    assert_eq!((game.client(late).tick(), game.client(late).scene().count()), (last, 1002));
    game.possess(late, at(0.0));
    let later = game.join(Link::ping(100), at(7.0));
    assert_eq!(game.predicted(later).body().x, 7.0);
    game.server_mut().set_time_scale(1.0).unwrap();
    game.settle();
    assert_eq!(game.predicted(late).id(), game.actor(late));
}

#[test]
fn a_time_scale_that_is_negative_too_high_or_not_finite_is_refused_and_changes_nothing() {
    let (mut game, _, _) = walkers();
    for scale in [-1.0, 4.5, f32::NAN, f32::INFINITY] {
        let error = game.server_mut().set_time_scale(scale).unwrap_err();
        assert_eq!(error.to_string(), format!("a time scale must be a number from 0 to 4, and this is {scale}"));
    }
    let before = game.server().tick();
    game.run(120);
    assert_eq!(game.server().tick(), before + 120);
}

#[test]
fn an_offline_game_pauses_at_once_and_a_paused_server_still_wakes_on_each_tick() {
    let (rules, line) = line();
    let mut host = ListenServer::offline(rules.build(line).unwrap(), ServerConfig::default());
    let mut last = Tick::ZERO;
    for frame in 0..200 {
        host.update(secs(f64::from(frame) / 50.0), Keys::default(), &mut Vec::new());
        if frame == 51 {
            last = host.server_mut().set_time_scale(0.0).unwrap();
            assert!(last.since(host.server().tick()) <= 1);
        }
    }
    assert_eq!((host.server().tick(), host.client().tick()), (last, last));
    assert_eq!(host.server().until_next_tick().as_millis(), 16);
}

#[test]
fn time_can_be_eased_to_a_stop_and_back_with_a_new_scale_on_every_frame() {
    let (mut game, players, _) = walkers();
    for step in (0..120).chain((0..120).rev()) {
        game.server_mut().set_time_scale(0.9f32.powi(step)).unwrap();
        game.step();
    }
    game.settle();
    assert_eq!(players.map(|who| game.client(who).stats().corrections), [0, 0]);
}

#[test]
fn a_button_that_is_let_go_in_a_pause_is_not_held_after_it() {
    let (mut rules, line) = line();
    let hold = precast_abilities::Sprint::new(line.health, 1.0, line.health, 0.0).def(&mut rules, "Hold");
    let hold = rules.ability("Hold", hold);
    let mut game = start(rules, &line);
    let me = game.enter(at(0.0).grant(hold));
    game.client_mut(me).activate(hold, ()).unwrap();
    game.server_mut().set_time_scale(0.0).unwrap();
    game.run(120);
    let key = game.client_mut(me).issue(Command::release(hold)).unwrap();
    game.run(120);
    game.server_mut().set_time_scale(1.0).unwrap();
    game.run(60);
    assert_eq!((game.outcome(me, key), game.actual(me).activations().count()), (Some(Ok(())), 0));
}
