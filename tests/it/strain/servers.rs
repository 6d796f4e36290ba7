//! Servers that are slow, or whose frames are.

use precast::{ListenServer, MessageError};
use precast_playground::strain::{ServerLoop, overload};

use super::*;

fn millis(length: f64) -> Duration {
    secs(length / 1000.0)
}

#[test]
fn a_server_whose_ticks_cost_too_much_slows_the_match_evenly_refuses_no_press_and_says_so() {
    for (cost, unevenness, shortest_frame) in [(17.5, 0.0, None), (33.3, 0.3, None), (25.0, 0.2, Some(ticks(1)))] {
        let found = overload(1, ServerLoop { tick: millis(cost), unevenness, shortest_frame, ..ServerLoop::default() });
        let possible = ticks(1).as_secs_f64() / millis(cost).as_secs_f64();
        assert!(found.refusals == 0 && found.updates_per_tick >= 0.9 && found.longest_lead <= 16, "{cost}: {found:?}");
        assert!(
            found.speed > 0.93 * possible && (f64::from(found.time_scale) / possible - 0.97).abs() < 0.1,
            "{found:?}"
        );
        assert!(found.budget_used > 0.9 * found.speed, "long frames were taken for a full link: {found:?}");
        assert_eq!(found.events, [ServerEvent::FellBehind, ServerEvent::CaughtUp]);
    }
}

#[test]
fn a_server_with_a_low_frame_rate_keeps_its_speed_and_gives_clients_their_whole_budget() {
    let capped =
        [33.4, 50.0, 120.0].map(|frame| ServerLoop { shortest_frame: Some(millis(frame)), ..ServerLoop::default() });
    let busy = ServerLoop { tick: millis(10.0), other_work: millis(10.0), ..ServerLoop::default() };
    for server_loop in capped.into_iter().chain([busy]) {
        let found = overload(1, server_loop);
        assert!(found.speed > 0.99 && found.budget_used > 0.95 && found.refusals == 0, "{server_loop:?}: {found:?}");
        assert_eq!(found.events, []);
    }
}

#[test]
fn a_few_quick_frames_do_not_make_a_slow_server_run_its_ticks_in_pairs_for_good() {
    let uneven =
        ServerLoop { tick: millis(25.0), unevenness: 0.3, shortest_frame: Some(ticks(1)), ..ServerLoop::default() };
    // With this seed, the first frames of one tick are slow and the first of two are quick.
    let found = overload(9, uneven);
    assert!(found.updates_per_tick >= 0.8, "{found:?}");
}

/// An offline game whose host has joined, and the time of its last frame.
fn offline() -> (ListenServer<Arena>, Duration) {
    let (rules, a) = arena();
    let mut host = ListenServer::offline(rules.build(a).unwrap(), ServerConfig::default());
    for frame in 0..=30 {
        host.update(ticks(frame), 0.0, &mut Vec::new());
    }
    (host, ticks(30))
}

#[test]
fn a_few_hitches_in_a_row_do_not_slow_a_match() {
    let (mut host, mut now) = offline();
    let before = (host.server().tick(), now);
    for frames in [5, 8, 7].into_iter().chain([1; 30]).chain([4, 7, 8]).chain([2; 30]) {
        now += ticks(frames);
        host.update(now, 0.0, &mut Vec::new());
        assert_eq!(host.server().speed(), 1.0);
    }
    assert!(host.server().tick().since(before.0) + 2 >= TickRate::hz(60).ticks(now - before.1));
}

#[test]
fn a_host_may_send_and_be_sent_any_number_of_messages_on_one_frame() {
    let (mut host, now) = offline();
    let (player, large) = (host.client().player().unwrap(), vec![7u8; 16_000]);
    for _ in 0..1100 {
        host.client_mut().send_message(&large).unwrap();
        host.server_mut().send_message(player, &large).unwrap();
    }
    host.update(now + ticks(1), 0.0, &mut Vec::new());
    let heard =
        std::iter::from_fn(|| host.server_mut().poll_event()).filter(|it| matches!(it, ServerEvent::Message(..)));
    assert_eq!(heard.count(), 1100);
    let heard = std::iter::from_fn(|| host.client_mut().poll_event()).filter(|it| matches!(it, Event::Message(_)));
    assert_eq!(heard.count(), 1100);
    assert_eq!(host.client().phase(), precast::Phase::Predicting);
}

#[test]
fn a_remote_client_is_refused_the_messages_that_would_have_it_dropped() {
    let (rules, a) = arena();
    let (mut game, me) = solo(rules, a, at(0.0));
    let mut sent = 0;
    for _ in 0..120 {
        sent += (0..1100).filter(|_| game.client_mut(me).send_message(&1u8).is_ok()).count();
        assert_eq!(game.client_mut(me).send_message(&1u8), Err(MessageError::TooMany));
        game.step();
    }
    game.settle();
    assert_eq!(game.server_events().iter().filter(|it| matches!(it, ServerEvent::Message(..))).count(), sent);
    assert!(sent > 1400 && drops(&game).is_empty());
}
