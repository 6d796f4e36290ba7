//! Clocks and inputs.

use precast::{Fault, Phase, Tick};

use crate::support::*;

fn lead(game: &Match<Arena>, who: Tester) -> i64 {
    game.client(who).tick().get() as i64 - game.server().tick().get() as i64
}

#[test]
fn the_client_runs_ahead_by_half_a_round_trip_and_about_two_ticks() {
    let (rules, a) = arena();
    let (mut game, me) = solo(rules, a, at(0.0));
    for _ in 0..60 {
        game.run(60);
        assert!((7..=8).contains(&lead(&game, me)), "{}", lead(&game, me));
    }
    assert_eq!(game.server().stats(game.player(me)).unwrap().guessed_inputs, 0);
}

#[test]
fn the_clock_follows_a_step_in_latency_either_way_and_never_runs_backwards() {
    let (rules, a) = arena();
    let (mut game, me) = solo(rules, a, at(0.0));
    for (ping, wanted) in [(366, 12..=13), (34, 3..=4), (600, 19..=20)] {
        game.set_link(me, Link::ping(ping));
        for frame in 0..3600 {
            let before = game.client(me).tick();
            game.step();
            assert!(game.client(me).tick() >= before);
            assert!(frame < 240 || wanted.contains(&lead(&game, me)), "{} at {ping} ms", lead(&game, me));
        }
    }
}

#[test]
fn joining_an_old_server_takes_no_longer() {
    let frames = [0, 40_000, 5_000_000].map(|tick| {
        let (rules, a) = arena();
        let mut game =
            Match::with_config(rules.build(a).unwrap(), ServerConfig::default().first_tick(Tick::new(tick)), 0);
        game.join(Link::ping(200), at(0.0));
        game.server().tick().get() - tick
    });
    assert_eq!(frames, [frames[0]; 3]);
}

#[test]
fn a_value_idle_for_seventy_thousand_ticks_changes_and_arrives() {
    let (rules, a) = arena();
    let (mut game, me) = solo(rules, a, at(0.0));
    let rock = game.server_mut().spawn(at(1.0));
    game.run(70_000);
    game.meddle(rock, |cx, id| cx.add_base(id, a.health, -1.0));
    game.run(8);
    assert_eq!(game.client(me).actor(rock).unwrap().get(a.health), 99.0);
}

#[test]
fn a_cooldown_lasts_its_time_across_any_power_of_two() {
    for edge in [1u64 << 8, 1 << 16, 1 << 32] {
        let (mut rules, a) = arena();
        let zap = rules.ability("Zap", nothing().cooldown(ticks(60)));
        let config = ServerConfig::default().first_tick(Tick::new(edge - 80));
        let mut game = Match::with_config(rules.build(a).unwrap(), config, 0);
        let me = game.join(Link::ping(200), at(0.0).grant(zap));
        assert!((edge - 60..edge).contains(&game.client(me).tick().get()));
        game.press(me, zap);
        game.advance(me, 59);
        assert!(game.predicted(me).can_activate(zap).is_err());
        game.advance(me, 1);
        game.press(me, zap);
        game.settle();
        assert_eq!(game.corrections(me), 0);
    }
}

#[test]
fn the_first_packet_after_a_gap_stops_a_movement_that_was_released_during_it() {
    let (rules, a) = arena();
    let (mut game, me) = solo(rules, a, at(0.0));
    game.set_input(me, 1.0);
    game.run(30);
    game.set_link(me, Link::ping(200).outage(game.now()..game.now() + ticks(30)));
    game.run(10);
    game.set_input(me, 0.0);
    game.run(20 + 6);
    let x = game.actual(me).body().at[0];
    game.run(30);
    assert!(x > 45.0, "the server guessed that the key was still held");
    assert_eq!(game.actual(me).body().at[0], x);
}

#[test]
fn a_frame_hitch_does_not_make_the_next_command_stale() {
    let (mut rules, a) = arena();
    let zap = rules.ability("Zap", nothing().cost(a.mana, 1.0));
    let (mut game, me) = solo(rules, a, at(0.0).grant(zap));
    game.set_frozen(me, true);
    game.run(40);
    let key = game.press(me, zap);
    game.set_frozen(me, false);
    game.step();
    assert_eq!(game.predicted(me).get(a.mana), 99.0);
    game.settle();
    assert_eq!((game.outcome(me, key), game.server().stats(game.player(me)).unwrap().late_commands), (Some(Ok(())), 0));
}

#[test]
fn past_the_horizon_the_client_says_so_refuses_commands_and_resumes() {
    let (mut rules, a) = arena();
    let zap = rules.ability("Zap", nothing());
    let (mut game, me) = solo(rules, a, at(0.0).grant(zap));
    game.set_link(me, Link::ping(200).outage(game.now()..game.now() + secs(6.0)));
    game.run_for(secs(3.0));
    assert_eq!(
        (game.client(me).phase(), game.client_mut(me).activate(zap, ())),
        (Phase::Stalled, Err(Refusal::NotPredicting))
    );
    game.run_for(secs(3.5));
    let key = game.press(me, zap);
    game.settle();
    assert_eq!(game.outcome(me, key), Some(Ok(())));
    assert_eq!(
        (game.count(me, |event| *event == Event::Stalled), game.count(me, |event| *event == Event::Resumed)),
        (1, 1)
    );
}

#[test]
fn an_input_that_is_not_finite_is_reported_and_never_sent() {
    let (rules, a) = arena();
    let (mut game, me) = solo(rules, a, at(0.0));
    game.set_input(me, f32::NAN);
    game.settle();
    assert!(game.count(me, |event| matches!(event, Event::Fault(Fault::BadData { .. }))) > 0);
    assert_eq!((game.client(me).phase(), game.actual(me).body().at[0]), (Phase::Predicting, 0.0));
}

#[test]
fn the_host_of_a_listen_server_plays_on_at_once_after_a_frame_of_any_length() {
    for (hz, pause) in [(60, 0.5), (60, 2.0), (60, 10.0), (60, 86_400.0), (25, 2.0), (144, 2.0)] {
        let (rules, a) = arena_at(hz);
        let mut host = precast::ListenServer::offline(rules.build(a).unwrap(), ServerConfig::default());
        let mut now = Duration::ZERO;
        let mut frame = |host: &mut precast::ListenServer<Arena>, length: Duration| {
            now += length;
            host.update(now, 1.0, &mut Vec::new());
            host.client().me().map_or(0.0, |me| me.body().at[0])
        };
        let tick = TickRate::hz(hz).duration(1);
        for _ in 0..10 {
            frame(&mut host, tick);
        }
        let player = host.client().player().unwrap();
        host.server_mut().spawn(at(0.0).controlled_by(player));
        for _ in 0..10 {
            frame(&mut host, tick);
        }

        let resumed_at = frame(&mut host, secs(pause));
        for frames in 1..=30u8 {
            assert_eq!(frame(&mut host, tick) - resumed_at, f32::from(frames), "{pause} s at {hz} Hz");
        }
    }
}

#[test]
fn a_client_waits_no_longer_than_its_horizon_for_a_server_that_has_let_time_go() {
    let (rules, a) = arena();
    let rules = rules.build(a).unwrap();
    let mut server = Server::new(rules.clone(), ServerConfig::default());
    let mut client = Client::new(rules, ClientConfig::default());
    let [mut up, mut down] = [(); 2].map(|()| precast::transport::Memory::new());
    down.connect(&up);
    let mut stood_still = 0;
    for frame in 0..1200 {
        if !(60..540).contains(&frame) {
            server.receive(&mut up);
            server.update(ticks(frame));
            server.send(&mut up);
        }
        let before = client.tick();
        client.receive(&mut down);
        client.update(ticks(frame), 0.0, &mut Vec::new());
        client.send(&mut down);
        stood_still += u32::from(frame >= 540 && client.tick() == before);
    }
    assert!(stood_still <= 90 && client.phase() == precast::Phase::Predicting, "{stood_still} frames");
}

#[test]
fn at_a_steady_15_frames_a_second_no_input_or_command_is_late() {
    let (mut rules, a) = arena();
    let tap = rules.ability("Tap", nothing());
    let (mut game, me) = solo(rules, a, at(0.0).grant(tap));
    let mut late = Vec::new();
    for _ in 0..2 {
        for frame in 0..600 {
            game.set_frozen(me, frame % 4 != 0);
            game.step();
            if frame % 4 == 0 {
                game.press(me, tap);
            }
        }
        let stats = game.server().stats(game.player(me)).unwrap();
        late.push(stats.late_commands + stats.guessed_inputs);
    }
    assert_eq!(late[0], late[1]);
}
