//! Peers: the acceptance and grace windows.

use precast::peer::DesyncCause;

use super::party::*;
use super::tug::{Hands, pull};

/// B taps fire for one tick, and every offer of it takes `ticks` to reach A.
fn tap_late(party: &mut Party, ticks: u64) -> u64 {
    party.one_way(B, A, delay(ticks));
    let tick = party.intend(B, Hands { fire: true, ..pull(0.0) });
    party.intend(B, pull(0.0));
    party.run(ACCEPTANCE - 1);
    party.one_way(B, A, delay(1));
    tick
}

/// C's change reaches B at once, and B's relay reaches A when the change is `age` ticks old.
fn relay_late(party: &mut Party, age: u64) -> u64 {
    party.players(2, delay(1));
    party.add(Some(pull(0.0)), [B], delay(1));
    party.run(GRACE + 40);
    party.one_way(B, A, delay(age - 1));
    let tick = party.intend(C, pull(1.0));
    party.run(GRACE + 1);
    party.one_way(B, A, delay(1));
    party.run(60);
    tick
}

#[test]
fn an_intent_on_the_last_tick_of_the_acceptance_window_is_taken() {
    on_both(|party| {
        party.players(2, delay(1));
        let tick = tap_late(party, ACCEPTANCE);
        assert_eq!(party.agree().shots, [(tick, id(B), 0)]);
    });
}

#[test]
fn an_intent_one_tick_past_the_acceptance_window_is_undone_on_its_author_too() {
    on_both(|party| {
        party.players(2, delay(1));
        tap_late(party, ACCEPTANCE + 1);
        assert_eq!(party[B].rope().shots.len(), 1);
        assert_eq!((party.agree().shots, party[B].peer.stats().withdrawn), (vec![], 2));
    });
}

#[test]
fn an_author_whose_intent_no_one_took_sends_it_again_so_no_button_stays_held() {
    on_both(|party| {
        party.players(2, delay(1));
        party.intend(B, pull(1.0));
        party.one_way(B, A, dead());
        party.intend(B, pull(0.0));
        party.run(ACCEPTANCE + 5);
        party.one_way(B, A, delay(1));
        party.run(30);
        let puller = party.agree().pullers[&id(B)].clone();
        assert!(puller.force == 0.0 && puller.pulled as u64 > ACCEPTANCE, "{puller:?}");
    });
}

#[test]
fn an_intent_too_late_for_one_peer_is_taken_there_because_another_accepted_it() {
    on_both(|party| {
        party.players(3, delay(1));
        party.one_way(C, A, dead());
        let tick = tap_late(party, ACCEPTANCE + 10);
        assert_eq!(party[A].rope().shots, []);
        assert_eq!(party.agree().shots, [(tick, id(B), 0)]);
    });
}

#[test]
fn an_author_who_gave_up_on_an_intent_takes_it_back_on_learning_that_it_was_accepted() {
    on_both(|party| {
        // The author still hears someone, who knows nothing of the intent.
        party.players(3, delay(1));
        [(A, B), (A, C), (B, C)].into_iter().for_each(|(from, to)| party.one_way(from, to, dead()));
        let tick = tap_late(party, 1);
        party.until(|party| party[B].rope().shots.is_empty());
        party.between(&[A, B], &[B, C], delay(1));
        assert_eq!(party.agree().shots, [(tick, id(B), 0)]);
    });
}

#[test]
fn a_relayed_intent_on_the_last_tick_of_grace_is_taken() {
    on_both(|party| {
        relay_late(party, GRACE);
        assert_eq!(party.agree().pullers[&id(C)].force, 1.0);
    });
}

#[test]
fn a_relayed_intent_one_tick_past_grace_is_a_desync_of_intents() {
    on_both(|party| {
        let tick = relay_late(party, GRACE + 1);
        assert_eq!(party[A].desyncs(), [(tick, id(B), DesyncCause::Intents)]);
        party.run(100);
        assert_eq!(party.converge().pullers[&id(C)].force, 1.0);
    });
}

#[test]
fn the_final_state_trails_by_the_grace_window_and_is_never_rolled_back() {
    on_both(|party| {
        party.players(2, delay(10));
        let mut last = 0;
        for frame in 0..150 {
            party.intend(B, pull((frame % 2) as f32));
            let pulled = party[A].peer.confirmed_state().unwrap().pullers[&id(B)].pulled;
            assert_eq!(party[A].tick() - party[A].peer.confirmed_tick().get(), GRACE + 1);
            assert!(pulled >= std::mem::replace(&mut last, pulled));
        }
        assert_eq!(last, (150 - GRACE as i64 - 1) / 2);
    });
}

#[test]
fn a_longer_acceptance_window_lets_a_slower_link_play() {
    on_both(|party| {
        party.configure(|config| config.acceptance(TICK * 45).grace(TICK * 150));
        party.players(2, delay(ACCEPTANCE + 10));
        party.intend(B, pull(1.0));
        party.run(100);
        assert_eq!((party.agree().pullers[&id(B)].force, party[B].peer.stats().withdrawn), (1.0, 0));
    });
}

#[test]
fn a_player_who_can_hear_and_cannot_be_heard_is_dropped_and_changes_nothing() {
    on_both(|party| {
        party.players(3, delay(1));
        [A, B].into_iter().for_each(|to| party.one_way(C, to, dead()));
        party.intend(C, Hands { fire: true, ..pull(1.0) });
        party.run(2 * TIMEOUT);
        party[C].frozen = true;
        let rope = party.agree();
        assert_eq!((rope.shots.len(), rope.leaves.len(), rope.joins.len()), (0, 1, 3));
    });
}
