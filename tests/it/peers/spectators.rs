//! Peers: watching.

use precast::peer::PeerPhase;

use super::party::*;
use super::tug::{Hands, Plant, pull};

#[test]
fn a_spectator_sees_the_same_game_and_is_not_in_it() {
    on_both(|party| {
        party.players(2, delay(2));
        party.spectator([A, B]);
        party.intend(B, pull(1.0));
        let rope = party.agree();
        assert_eq!((rope.joins.len(), party[C].sees(B).force), (2, 1.0));
    });
}

#[test]
fn a_spectator_who_comes_and_goes_causes_no_rollback() {
    on_both(|party| {
        party.players(2, delay(5));
        let before = party[A].peer.stats().rollbacks;
        party.spectator([A, B]);
        party.run(20);
        party[C].peer.leave();
        assert_eq!((party.agree().leaves, party[A].peer.stats().rollbacks), (vec![], before));
    });
}

#[test]
fn a_silent_spectator_does_not_hold_up_a_lone_players_intents() {
    on_both(|party| {
        party.players(1, delay(1));
        party.spectator([A]);
        party[B].frozen = true;
        party.intend(A, pull(1.0));
        party.agree();
        assert_eq!(party[A].peer.stats().withdrawn, 0);
    });
}

#[test]
fn a_spectator_is_never_shown_an_intent_that_no_player_took() {
    on_both(|party| {
        party.players(2, delay(1));
        party.spectator([B]);
        party.one_way(B, A, dead());
        party.intend(B, Hands { fire: true, ..pull(0.0) });
        for _ in 0..GRACE {
            party.intend(B, pull(0.0));
            assert_eq!(party[C].rope().shots, []);
        }
    });
}

#[test]
fn a_spectator_talks_to_two_peers_however_many_it_is_linked_to() {
    on_both(|party| {
        party.players(4, delay(1));
        (4..8).for_each(|seat| _ = party.spectator(0..seat));
        party.run(30);
        let before = party[4].peer.stats();
        party.run(100);
        let after = party[4].peer.stats();
        assert_eq!(
            [after.messages_sent - before.messages_sent, after.messages_received - before.messages_received],
            [20; 2]
        );
    });
}

#[test]
fn a_spectator_misses_nothing_when_those_it_follows_vanish_one_by_one() {
    on_both(|party| {
        party.players(4, delay(1));
        party.spectator(0..4);
        for seat in [A, B, C] {
            party[seat].frozen = true;
            (0..TIMEOUT + 30).for_each(|frame| _ = party.intend(D, pull((frame / 10 % 2) as f32)));
        }
        assert_eq!(party.agree().pullers.len(), 1);
    });
}

#[test]
fn a_spectator_can_watch_through_another() {
    on_both(|party| {
        party.players(1, delay(1));
        party.spectator([A]);
        party.spectator([B]);
        party.intend(A, pull(1.0));
        party.agree();
        assert_eq!(party[C].sees(A).force, 1.0);
    });
}

#[test]
fn a_spectator_becomes_a_player_by_giving_an_intent() {
    on_both(|party| {
        party.players(3, delay(3));
        party.spectator(0..3);
        let tick = party.intend(D, pull(1.0));
        assert_eq!(party[D].peer.phase(), PeerPhase::Playing);
        party.run(2 * TIMEOUT);
        let rope = party.agree();
        assert_eq!((rope.joins[3], rope.leaves.len()), ((id(D), tick), 0));
    });
}

#[test]
fn a_player_becomes_a_spectator_by_giving_none_and_goes_on_seeing_the_game() {
    on_both(|party| {
        party.players(3, delay(3));
        party[A].intent = None;
        (0..2 * GRACE).for_each(|frame| _ = party.intend(C, pull((frame % 2) as f32)));
        assert_eq!((party.agree().leaves.len(), party[A].peer.phase()), (1, PeerPhase::Watching));
        assert_eq!(party[A].peer.authority(), Some(id(B)));
    });
}

#[test]
fn a_spectator_with_no_link_to_a_player_cannot_start_to_play() {
    on_both(|party| {
        party.players(1, delay(1));
        party.spectator([A]);
        party.spectator([B]);
        party.intend(C, pull(1.0));
        assert_eq!((party.agree().joins.len(), party[C].peer.phase()), (1, PeerPhase::Watching));
    });
}

#[test]
fn a_founder_may_only_watch_and_leave_the_game_to_others() {
    on_both(|party| {
        party.add(None, [], delay(1));
        party.run(100);
        party.players(2, delay(2));
        party.intend(C, pull(1.0));
        party.agree();
        assert_eq!((party[A].players(), party[A].sees(C).force), (vec![B, C], 1.0));
    });
}

#[test]
fn a_spectator_takes_over_a_game_whose_players_have_all_vanished() {
    on_both(|party| {
        party.players(1, delay(1));
        party.spectator([A]);
        party[A].frozen = true;
        party.run(TIMEOUT + 20);
        party.intend(B, pull(1.0));
        party.until(|party| party[B].players() == [B]);
    });
}

#[test]
fn a_corrupted_spectator_takes_a_players_state_and_never_the_other_way_round() {
    on_both(|party| {
        party.players(1, delay(1));
        party.plant = Plant::CorruptionAt(150);
        party.spectator([A]);
        party.run(200);
        assert_eq!((party.converge().planted, party[B].recoveries()), (0, vec![id(A)]));
    });
}

#[test]
fn a_spectator_goes_back_to_a_lone_player_who_had_paused() {
    on_both(|party| {
        party.players(1, delay(1));
        party.spectator([A]);
        party[A].frozen = true;
        party.run(2 * TIMEOUT);
        party[A].frozen = false;
        party.run(60);
        party.converge();
        assert!(party[B].tick().abs_diff(party[A].tick()) <= 1 && party[A].recoveries().is_empty());
    });
}
