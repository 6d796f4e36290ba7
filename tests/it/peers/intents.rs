//! Peers: sending, losing and relaying intents, and keeping time.

use std::time::Duration;

use precast::peer::{Drawn, PeerEvent};
use precast::testkit::Link;

use super::party::*;
use super::tug::{Hands, pull};

fn messages_in(party: &mut Party, frames: u64, mut each: impl FnMut(&mut Party, u64)) -> u64 {
    let before = party[A].peer.stats().messages_sent;
    (0..frames).for_each(|frame| each(party, frame));
    party[A].peer.stats().messages_sent - before
}

#[test]
fn an_intent_shows_on_its_authors_own_frame_and_counts_from_that_tick_everywhere() {
    on_both(|party| {
        party.players(2, delay(6));
        party.intend(B, pull(1.0));
        assert_eq!((party[B].sees(B).pulled, party[A].sees(B).pulled), (1, 0));
        party.run(6);
        assert_eq!((party[B].sees(B).pulled, party[A].sees(B).pulled), (7, 7));
    });
}

#[test]
fn an_intent_that_does_not_change_costs_only_heartbeats() {
    on_both(|party| {
        party.players(2, delay(3));
        assert_eq!(messages_in(party, 100, |party, _| party.step()), 10);
    });
}

#[test]
fn a_change_is_repeated_until_it_is_acknowledged_and_then_no_more() {
    on_both(|party| {
        party.players(2, delay(1));
        party.one_way(B, A, dead());
        party.intend(A, pull(1.0));
        assert!(messages_in(party, 20, |party, _| party.step()) >= 6);
        party.one_way(B, A, delay(1));
        party.run(10);
        assert_eq!(messages_in(party, 20, |party, _| party.step()), 2);
    });
}

#[test]
fn a_lost_change_is_sent_again_under_its_first_stamp() {
    on_both(|party| {
        party.players(2, delay(2));
        party.one_way(B, A, dead());
        let since = party.intend(B, pull(1.0));
        party.run(10);
        party.one_way(B, A, delay(2));
        party.run(10);
        assert_eq!(party[A].sees(B).pulled as u64, party[A].tick() - since + 1);
    });
}

#[test]
fn a_tap_of_one_tick_survives_the_loss_of_its_press_and_not_its_release() {
    on_both(|party| {
        party.players(2, delay(2));
        party.one_way(B, A, dead());
        let tick = party.intend(B, Hands { fire: true, aim: 3, ..pull(0.0) });
        party.one_way(B, A, delay(2));
        party.intend(B, pull(0.0));
        assert_eq!(party.agree().shots, [(tick, id(B), 3)]);
    });
}

#[test]
fn changes_that_come_twice_and_out_of_order_count_once_and_in_order() {
    on_both(|party| {
        party.players(2, delay(2));
        party.between(&[A], &[B], delay(3).jitter(30).duplication(0.5).reordering(0.5));
        (0..90).for_each(|frame| _ = party.intend(B, pull([1.0, 1.0, -1.0][frame % 3])));
        party.intend(B, pull(0.0));
        party.run(5);
        assert_eq!(party.agree().pullers[&id(B)].force, 0.0);
        assert!(party[A].sees(B).pulled.abs_diff(30) <= 3, "a slewing clock skips or doubles only a few ticks");
    });
}

#[test]
fn a_heartbeat_shows_that_a_change_was_lost_and_another_peer_relays_it() {
    on_both(|party| {
        party.players(3, delay(2));
        party.one_way(C, A, dead());
        party.intend(C, pull(1.0));
        party[C].frozen = true;
        assert!(party.until(|party| party[A].sees(C).force == 1.0) <= 20);
        party.agree();
    });
}

#[test]
fn two_players_with_no_link_play_through_a_third_with_no_wait_for_a_heartbeat() {
    on_both(|party| {
        party.players(2, delay(2));
        party.add(Some(pull(0.0)), [B], delay(2));
        party.run(60);
        party.intend(C, pull(1.0));
        assert_eq!(party.until(|party| party[A].sees(C).force == 1.0), 4);
        party.run(2 * TIMEOUT);
        assert_eq!(party.agree().leaves, []);
    });
}

#[test]
fn a_peer_relays_nothing_that_the_author_has_delivered() {
    on_both(|party| {
        party.players(3, delay(3));
        let sent = messages_in(party, 100, |party, frame| _ = party.intend(C, pull(frame as f32)));
        let heartbeats_and_answers = 2 * 10 + 100 / 3 + 5;
        assert!(sent <= heartbeats_and_answers, "{sent}");
    });
}

#[test]
fn a_link_that_closes_between_two_of_three_players_is_routed_around() {
    on_both(|party| {
        party.players(3, delay(2));
        party.hang_up(C, A);
        party.intend(A, pull(1.0));
        party.intend(C, pull(-1.0));
        party.run(2 * TIMEOUT);
        let rope = party.agree();
        assert_eq!((rope.leaves.len(), rope.pullers[&id(C)].force, party[A].endings().len()), (0, -1.0, 1));
    });
}

#[test]
fn a_burst_of_large_changes_is_split_over_datagrams() {
    on_both(|party| {
        party.players(2, delay(4));
        (0..20).for_each(|frame| _ = party.intend(B, Hands { chatter: vec![frame; 1000], ..pull(1.0) }));
        party.intend(B, pull(0.0));
        assert_eq!((party.agree().pullers[&id(B)].pulled, party[A].endings()), (20, vec![]));
    });
}

#[test]
fn an_intent_that_is_too_large_or_not_finite_is_reported_and_the_last_one_stays() {
    for (bad, cause) in [(Hands { chatter: vec![0; 2000], ..pull(-1.0) }, "limit is 1024"), (pull(f32::NAN), "finite")]
    {
        on_both(|party| {
            party.players(2, delay(2));
            party.intend(B, pull(1.0));
            party.intend(B, bad.clone());
            assert_eq!(party.agree().pullers[&id(B)].force, 1.0);
            assert!(matches!(party[B].events.last(), Some(PeerEvent::BadData(why)) if why.contains(cause)));
        });
    }
}

#[test]
fn every_peer_gets_the_founders_rolls() {
    on_both(|party| {
        party.players(1, delay(1));
        party.configure(|config| config.seed(8));
        party.players(1, delay(2));
        let rolls = [party.agree().roll, party.agree().roll];
        assert_ne!(rolls[0], rolls[1]);
    });
}

#[test]
fn a_peer_whose_clock_runs_fast_or_slow_stays_in_step_and_never_goes_back() {
    on_both(|party| {
        party.players(3, Link::ping(120).jitter(10));
        (party[B].pace, party[C].pace) = (TICK.mul_f32(1.03), TICK.mul_f32(0.97));
        for _ in 0..400 {
            let before = party[B].tick();
            party.step();
            assert!(
                party[B].tick() >= before && [B, C].iter().all(|it| party[*it].tick().abs_diff(party[A].tick()) <= 3)
            );
        }
        party.agree();
    });
}

#[test]
fn a_step_in_latency_does_not_move_the_clocks_apart() {
    on_both(|party| {
        party.players(2, delay(1));
        party.between(&[A], &[B], delay(12));
        party.run(150);
        assert_eq!(party[A].tick(), party[B].tick());
    });
}

#[test]
fn a_short_hitch_is_made_up_and_loses_no_ones_intent() {
    on_both(|party| {
        party.players(2, delay(2));
        party[A].frozen = true;
        let since = party.intend(B, pull(1.0));
        party.run(ACCEPTANCE + 10);
        party[A].frozen = false;
        party.agree();
        assert_eq!((party[A].sees(B).pulled as u64, party[A].tick()), (party[B].tick() - since + 1, party[B].tick()));
    });
}

#[test]
fn a_peer_that_draws_faster_than_it_ticks_blends_between_ticks() {
    on_both(|party| {
        party.add(Some(pull(1.0)), [], delay(1));
        party.run(5);
        party[A].pace = Duration::from_millis(5);
        party.step();
        let drawn = (0..8).map(|_| {
            party.step();
            let Drawn { from, to, t: share, .. } = party[A].peer.drawn().unwrap();
            (1.0 - share) * from.pullers[&id(A)].pulled as f32 + share * to.pullers[&id(A)].pulled as f32
        });
        assert!(drawn.collect::<Vec<_>>().windows(2).all(|pair| (pair[1] - pair[0] - 0.25).abs() < 0.01));
    });
}
