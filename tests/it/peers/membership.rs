//! Peers: joining, leaving and silence.

use precast::PlayerId;
use precast::peer::{PeerEvent, PeerPhase};

use super::party::*;
use super::tug::{Hands, pull};

#[test]
fn a_founder_plays_alone_with_no_one_to_ask() {
    on_both(|party| {
        party.add(Some(pull(1.0)), [], delay(1));
        party.run(201);
        assert_eq!((party[A].sees(A).pulled, party[A].peer.stats().withdrawn), (200, 0));
        assert_eq!(party[A].peer.confirmed_tick().get(), 200 - GRACE - 1);
    });
}

#[test]
fn a_newcomer_has_no_state_until_it_reaches_someone() {
    on_both(|party| {
        party.players(1, delay(1));
        party.add(Some(pull(1.0)), [], delay(1));
        party.run(50);
        assert_eq!((party[B].peer.phase(), party[B].peer.state()), (PeerPhase::Joining, None));
        party.connect(B, A, delay(3));
        party.until(|party| party[A].players() == [A, B]);
    });
}

#[test]
fn a_newcomer_gets_the_final_state_and_the_intents_since() {
    on_both(|party| {
        party.players(2, delay(3));
        party.intend(A, pull(1.0));
        party.run(GRACE + 10);
        party.intend(B, Hands { fire: true, aim: 9, ..pull(-1.0) });
        party.players(1, delay(3));
        let rope = party.agree();
        assert!(rope.pullers[&id(A)].pulled > 200 && rope.shots[0].2 == 9, "{rope:?}");
    });
}

#[test]
fn a_newcomer_can_see_that_it_is_catching_up_and_does_not_play_until_it_has() {
    on_both(|party| {
        party.players(1, delay(1));
        party.configure(|config| config.budget(4));
        party.add(Some(pull(1.0)), [A], delay(2));
        party.until(|party| party[B].peer.phase() == PeerPhase::CatchingUp);
        assert!(party[B].tick() + GRACE / 2 < party[A].tick());
        assert!(party.until(|party| party[B].peer.phase() != PeerPhase::CatchingUp) > 20);
        assert!(party[B].tick().abs_diff(party[A].tick()) <= 1);
        let caught_up = party[B].tick();
        assert!(party.agree().joins[1].1 + 2 >= caught_up);
    });
}

#[test]
fn a_join_is_an_event_in_the_step_and_is_reported_once_final_on_the_same_tick_everywhere() {
    on_both(|party| {
        party.players(3, delay(4));
        let (player, tick) = party.agree().joins[2];
        assert_eq!(player, id(C));
        let reported = |event: &&_| matches!(event, PeerEvent::Joined { player, tick: on, .. } if (*player, on.get()) == (id(C), tick));
        party.seats.iter().for_each(|seat| assert_eq!(seat.events.iter().filter(reported).count(), 1));
    });
}

#[test]
fn two_who_join_at_once_both_get_in() {
    on_both(|party| {
        party.players(1, delay(1));
        party.add(Some(pull(1.0)), [A], delay(3));
        party.add(Some(pull(-1.0)), [A, B], delay(3));
        party.run(60);
        let rope = party.agree();
        assert_eq!((rope.joins.len(), rope.joins[1].1), (3, rope.joins[2].1));
    });
}

#[test]
fn a_newcomer_joins_a_busy_game_through_heavy_loss() {
    on_both(|party| {
        party.players(2, delay(2));
        party.add(Some(pull(1.0)), [A, B], delay(3).loss(0.3));
        (0..200).for_each(|frame| _ = party.intend(A, pull(if frame % 2 == 0 { 1.0 } else { -1.0 })));
        assert_eq!(party.agree().pullers.len(), 3);
    });
}

#[test]
fn a_newcomer_whose_source_vanishes_before_answering_asks_another() {
    on_both(|party| {
        party.players(2, delay(2));
        party.add(Some(pull(1.0)), [B], delay(2));
        party.run(5);
        party[B].frozen = true;
        party.connect(C, A, delay(2));
        party.run(TIMEOUT / 2);
        assert_eq!(party[C].peer.phase(), PeerPhase::Joining);
        party.until(|party| party[A].players() == [A, C]);
        party.agree();
    });
}

#[test]
fn a_large_state_reaches_a_newcomer_whole() {
    on_both(|party| {
        party.start.ballast = (0..4000).map(|number| u64::MAX - number).collect();
        party.add(Some(pull(1.0)), [], delay(1));
        party.add(Some(pull(1.0)), [A], delay(2));
        party.until(|party| party[B].peer.phase() == PeerPhase::Playing);
        assert_eq!(party[B].rope().ballast, party.start.ballast);
    });
}

#[test]
fn a_player_who_leaves_is_gone_on_the_next_tick_with_no_wait() {
    on_both(|party| {
        party.players(3, delay(3));
        let tick = party[C].tick();
        party[C].peer.leave();
        assert!(party.until(|party| party[A].players() == [A, B]) <= 5);
        assert_eq!((party.agree().leaves, party[C].peer.phase()), (vec![(id(C), tick + 1)], PeerPhase::Left));
        assert_eq!(party[A].endings(), [precast::Disconnect::Left]);
    });
}

#[test]
fn a_leaving_that_reaches_one_peer_reaches_all() {
    on_both(|party| {
        party.players(3, delay(3));
        party.one_way(C, A, dead());
        party[C].peer.leave();
        assert!(party.until(|party| party[A].players() == [A, B]) < 30);
        party.agree();
    });
}

#[test]
fn a_silent_player_keeps_their_last_intent_until_the_timeout_drops_them() {
    on_both(|party| {
        party.players(3, delay(3));
        let since = party.intend(C, pull(1.0));
        party[C].frozen = true;
        party.run(TIMEOUT - 5);
        assert_eq!(party[A].sees(C).pulled as u64, party[A].tick() - since + 1);
        party.run(30);
        let leaves = party.agree().leaves;
        assert!(matches!(leaves[..], [(_, tick)] if (TIMEOUT..TIMEOUT + 10).contains(&(tick - since))), "{leaves:?}");
    });
}

#[test]
fn a_leaver_whose_last_intents_reached_only_one_peer_does_not_split_the_rest() {
    on_both(|party| {
        (0..3).for_each(|seat| _ = party.add(Some(Hands::default()), 0..seat, delay(1)));
        party.until(|party| party[C].tick() == 40);
        for tick in 41..=50 {
            assert_eq!(party.intend(C, pull(if tick % 2 == 0 { 1.0 } else { -1.0 })), tick);
            if tick == 47 {
                party.one_way(C, B, dead());
            }
        }
        party[C].frozen = true;
        party.until(|party| party[A].finals.contains_key(&100) && party[B].finals.contains_key(&100));
        assert_eq!(party[A].finals[&100], party[B].finals[&100]);
        assert_eq!(party[B].finals[&100].pullers[&id(C)].pulled, 50);
        party.run(TIMEOUT);
        assert_eq!(party.agree().leaves.len(), 1);
    });
}

#[test]
fn a_player_whose_intent_never_changes_is_kept_alive_by_heartbeats() {
    on_both(|party| {
        party.players(2, delay(3));
        party.run(2 * TIMEOUT);
        assert_eq!(party.agree().leaves, []);
    });
}

#[test]
fn a_player_whom_only_the_authority_cannot_hear_is_not_dropped() {
    on_both(|party| {
        party.players(3, delay(3));
        party.between(&[A], &[C], dead());
        party.run(2 * TIMEOUT);
        assert_eq!(party.agree().leaves, []);
    });
}

#[test]
fn a_silence_shorter_than_the_timeout_drops_no_one() {
    on_both(|party| {
        party.players(3, delay(3));
        party.between(&[A, B], &[C], dead());
        party.run(TIMEOUT - 30);
        party.between(&[A, B], &[C], delay(3));
        party.run(TIMEOUT);
        assert_eq!(party.agree().leaves, []);
    });
}

#[test]
fn players_who_fall_silent_together_are_all_dropped() {
    on_both(|party| {
        party.players(7, delay(1));
        (1..7).for_each(|seat| party[seat].frozen = true);
        party.run(TIMEOUT + 20);
        assert_eq!((party[A].players(), party.agree().leaves.len()), (vec![A], 6));
    });
}

#[test]
fn the_authority_is_the_earliest_to_join_whatever_its_id() {
    on_both(|party| {
        party.seat(PlayerId::new(99), true, Some(pull(0.0)));
        party.players(1, delay(2));
        party.seats.iter().for_each(|seat| assert_eq!(seat.peer.authority(), Some(PlayerId::new(99))));
    });
}

#[test]
fn of_two_who_joined_on_one_tick_the_lower_id_is_the_authority() {
    on_both(|party| {
        party.players(1, delay(1));
        for number in [9, 5] {
            let seat = party.seat(PlayerId::new(number), false, Some(pull(0.0)));
            (0..seat).for_each(|other| party.connect(seat, other, delay(2)));
        }
        party.run(40);
        party[A].peer.leave();
        let rope = party.agree();
        assert_eq!((rope.joins[1].1, party[B].peer.authority()), (rope.joins[2].1, Some(PlayerId::new(5))));
    });
}

#[test]
fn when_the_authority_falls_silent_the_next_in_line_drops_it_and_takes_over() {
    on_both(|party| {
        party.players(4, delay(2));
        party[A].frozen = true;
        party.until(|party| party[C].peer.authority() == Some(id(B)));
        party[D].frozen = true;
        party.run(TIMEOUT + 20);
        assert_eq!(party.agree().leaves.iter().map(|leave| leave.0).collect::<Vec<_>>(), [id(A), id(D)]);
    });
}

#[test]
fn a_newcomer_can_join_after_the_founder_has_gone() {
    on_both(|party| {
        party.players(2, delay(2));
        party[A].peer.leave();
        party.add(Some(pull(1.0)), [B], delay(2));
        party.run(60);
        assert_eq!(party.agree().pullers.into_keys().collect::<Vec<_>>(), [id(B), id(C)]);
    });
}

#[test]
fn a_player_who_restarts_before_the_timeout_carries_on_in_their_place() {
    on_both(|party| {
        party.players(2, delay(2));
        party[B].frozen = true;
        party.run(50);
        let again = party.seat(id(B), false, Some(pull(-1.0)));
        party.connect(again, A, delay(2));
        party.run(TIMEOUT);
        let rope = party.agree();
        assert_eq!((rope.joins.len(), rope.leaves.len(), rope.pullers[&id(B)].force), (2, 0, -1.0));
        assert_eq!(party[A].endings(), [precast::Disconnect::Replaced]);
    });
}

#[test]
fn a_player_who_froze_past_the_timeout_takes_a_fresh_state_and_joins_again() {
    on_both(|party| {
        party.players(3, delay(2));
        party[C].frozen = true;
        party.run(2 * TIMEOUT);
        party[C].frozen = false;
        party.run(60);
        let rope = party.converge();
        assert_eq!((rope.leaves.len(), rope.joins.len(), party[C].recoveries().len()), (1, 4, 1));
        assert_eq!((party[A].desyncs(), party[A].recoveries()), (vec![], vec![]));
    });
}

#[test]
fn an_authority_that_wakes_from_a_freeze_does_not_drag_the_others_back() {
    on_both(|party| {
        party.players(3, delay(2));
        (party[A].frozen, party[A].pace) = (true, std::time::Duration::ZERO);
        party.intend(B, pull(1.0));
        party.run(2 * TIMEOUT);
        (party[A].frozen, party[A].pace) = (false, TICK);
        party.run(60);
        assert!(party.converge().pullers[&id(B)].pulled > 2 * TIMEOUT as i64);
        assert_eq!((party[A].peer.authority(), party[B].recoveries()), (Some(id(B)), vec![]));
    });
}

#[test]
fn a_lone_player_resumes_from_a_long_freeze_where_it_was() {
    on_both(|party| {
        party.players(1, delay(1));
        let tick = party[A].tick();
        party[A].now += std::time::Duration::from_secs(3600);
        party.run(2);
        assert_eq!(party[A].tick(), tick + 1);
    });
}

#[test]
fn a_thirty_third_player_watches_until_there_is_room() {
    on_both(|party| {
        party.add(Some(pull(0.0)), [], delay(1));
        (1..32).for_each(|_| _ = party.add(Some(pull(0.0)), [A], delay(1)));
        party.until(|party| party[A].players().len() == 32);
        let late = party.add(Some(pull(0.0)), [A], delay(1));
        party.run(25);
        assert_eq!((party[late].peer.phase(), party[A].players().len()), (PeerPhase::Watching, 32));
        party[B].peer.leave();
        party.until(|party| party[A].players().contains(&late));
    });
}
