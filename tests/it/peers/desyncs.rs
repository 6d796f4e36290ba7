//! Peers: finding a desync, and recovering from it.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use precast::peer::{DesyncCause, PeerEvent, PeerPhase};

use super::party::*;
use super::tug::{Plant, pull};

/// Three players, of whom one goes wrong on tick 300.
fn corrupt(party: &mut Party, culprit: usize) {
    for seat in [A, B, C] {
        party.plant = if seat == culprit { Plant::CorruptionAt(300) } else { Plant::Nothing };
        party.add(Some(pull(1.0)), 0..seat, delay(3));
        party.run(30);
    }
}

fn split(party: &mut Party, left: &[usize], right: &[usize], frames: u64) {
    party.between(left, right, dead());
    party.intend(left[0], pull(1.0));
    party.intend(right[0], pull(-1.0));
    party.run(frames);
    party.between(left, right, delay(2));
}

#[test]
fn every_guess_being_wrong_at_300_ms_is_not_a_desync() {
    on_both(|party| {
        party.configure(|config| config.heartbeat(TICK));
        party.players(3, precast::testkit::Link::ping(300));
        for frame in 0..150 {
            party.seats.iter_mut().for_each(|seat| seat.intent = Some(pull([1.0, -1.0, 0.0][frame % 3])));
            party.step();
        }
        assert!(party[A].peer.stats().rollbacks > 130);
        party.agree();
    });
}

#[test]
fn a_peer_corrupted_at_tick_40_is_reported_at_tick_40_on_both_sides() {
    on_both(|party| {
        party.add(Some(pull(1.0)), [], delay(1));
        party.plant = Plant::CorruptionAt(40);
        party.add(Some(pull(1.0)), [A], precast::testkit::Link::ping(300));
        party.run(250);
        assert_eq!(party[A].desyncs(), [(40, id(B), DesyncCause::State)]);
        assert_eq!(party[B].desyncs(), [(40, id(A), DesyncCause::State)]);
    });
}

#[test]
fn a_corrupted_peer_takes_the_authoritys_state_and_no_one_takes_its_own() {
    on_both(|party| {
        corrupt(party, B);
        party.run(400);
        assert_eq!(party.converge().planted, 0);
        assert_eq!([A, B, C].map(|seat| party[seat].recoveries()), [vec![], vec![id(A)], vec![]]);
    });
}

#[test]
fn authority_is_only_a_tie_break_so_its_state_wins_even_when_it_is_the_odd_one() {
    on_both(|party| {
        corrupt(party, A);
        party.run(400);
        assert_eq!(party.converge().planted, 1);
    });
}

#[test]
fn a_recovering_peer_goes_on_showing_its_old_state_until_the_new_one_has_caught_up() {
    on_both(|party| {
        party.configure(|config| config.budget(8));
        corrupt(party, B);
        party.until(|party| !party[B].recoveries().is_empty());
        while party[B].peer.phase() == PeerPhase::CatchingUp {
            assert!(party[B].rope().planted == 1 && party[B].tick() + 15 > party[A].tick());
            party.step();
        }
        assert_eq!((party[B].rope().planted, party[B].tick()), (0, party[A].tick()));
    });
}

#[test]
fn recovery_loses_no_intent_that_was_made_meanwhile() {
    on_both(|party| {
        corrupt(party, B);
        party.until(|party| !party[B].desyncs().is_empty());
        (0..40).for_each(|frame| _ = party.intend(C, pull((frame % 2) as f32)));
        party.run(100);
        party.converge();
        assert_eq!((party[B].recoveries().len(), party[A].desyncs().len()), (1, 1));
    });
}

#[test]
fn a_peer_with_no_link_to_the_authority_recovers_from_its_most_senior_neighbour() {
    on_both(|party| {
        party.players(2, delay(2));
        party.plant = Plant::CorruptionAt(300);
        party.add(Some(pull(1.0)), [B], delay(2));
        party.run(350);
        assert_eq!((party.converge().planted, party[C].recoveries(), party[B].recoveries()), (0, vec![id(B)], vec![]));
    });
}

#[test]
fn a_peer_whose_only_way_to_the_authority_is_through_a_junior_recovers_from_that_junior() {
    on_both(|party| {
        corrupt(party, B);
        party.hang_up(A, B);
        party.run(400);
        assert_eq!((party.converge().planted, party[B].recoveries(), party[C].recoveries()), (0, vec![id(C)], vec![]));
    });
}

#[test]
fn a_state_that_takes_longer_than_grace_to_come_is_needed_only_once() {
    on_both(|party| {
        corrupt(party, B);
        party.until(|party| party[B].desyncs().iter().any(|desync| desync.1 == id(A)));
        party.one_way(A, B, delay(GRACE + 30));
        for frame in 0..300 {
            if frame == 5 {
                party.one_way(A, B, delay(3));
            }
            party.intend(C, pull((frame % 2) as f32));
        }
        party.converge();
        assert_eq!(party[B].recoveries().len(), 1);
    });
}

#[test]
fn when_the_authority_leaves_in_the_middle_of_a_desync_its_heir_settles_it() {
    on_both(|party| {
        corrupt(party, C);
        party.until(|party| party[A].peer.confirmed_tick().get() >= 300);
        party[A].peer.leave();
        party.run(100);
        assert_eq!((party.converge().planted, party[C].recoveries()), (0, vec![id(B)]));
    });
}

#[test]
fn a_partition_that_heals_within_grace_merges_both_sides_with_no_desync() {
    on_both(|party| {
        party.players(4, delay(2));
        split(party, &[A, B], &[C, D], GRACE - 25);
        let rope = party.agree();
        assert_eq!(rope.pullers[&id(A)].pulled + rope.pullers[&id(C)].pulled, 1);
    });
}

#[test]
fn an_even_partition_that_outlasts_grace_is_a_desync_of_intents_that_the_authoritys_side_wins() {
    on_both(|party| {
        party.players(4, delay(2));
        let first = party[A].tick() + 1;
        split(party, &[A, B], &[C, D], GRACE + 25);
        party.run(100);
        party.converge();
        assert!(party[C].desyncs().contains(&(first, id(A), DesyncCause::Intents)));
        assert_eq!([A, B, C, D].map(|seat| party[seat].recoveries().len()), [0, 0, 1, 1]);
    });
}

#[test]
fn when_a_partition_heals_the_larger_side_wins_even_against_the_authority() {
    for frames in [GRACE + 25, 2 * TIMEOUT, 2500] {
        let party = &mut Party::new(precast::testkit::Switchboard::new(1));
        party.players(5, delay(2));
        split(party, &[A, B], &[C, D, 4], frames);
        party.run(300);
        assert_eq!(party.converge().pullers.len(), 5);
        assert_eq!([A, B, C, D, 4].map(|seat| party[seat].recoveries().len()), [1, 1, 0, 0, 0], "after {frames}");
    }
}

#[test]
fn a_few_who_hear_everyone_and_are_heard_by_no_one_else_are_the_smaller_side() {
    for (unheard, rest) in [(&[C][..], &[A, B][..]), (&[A], &[B, C]), (&[A, B], &[C, D, 4])] {
        let party = &mut Party::new(precast::testkit::Switchboard::new(1));
        party.players(unheard.len() + rest.len(), delay(2));
        for &from in unheard {
            rest.iter().for_each(|&to| party.one_way(from, to, dead()));
        }
        party.run(2 * TIMEOUT);
        party.between(unheard, rest, delay(2));
        party.run(300);
        assert_eq!(party.converge().pullers.len(), unheard.len() + rest.len());
        assert!(unheard.iter().all(|&seat| party[seat].recoveries().len() == 1), "{unheard:?} kept their history");
        assert!(rest.iter().all(|&seat| party[seat].recoveries().is_empty()), "{rest:?} lost theirs");
    }
}

#[test]
fn the_larger_side_wins_for_a_peer_that_reaches_it_only_through_its_own_side() {
    on_both(|party| {
        party.players(5, delay(2));
        split(party, &[A, B], &[C, D, 4], 2 * TIMEOUT);
        party.between(&[A], &[C, D, 4], dead());
        party.run(400);
        assert_eq!(party.converge().pullers.len(), 5);
        assert_eq!((party[A].recoveries(), party[C].recoveries()), (vec![id(B)], vec![]));
    });
}

#[test]
fn a_peer_keeps_its_state_if_the_one_that_seemed_ahead_has_come_back_to_its_side() {
    let party = &mut Party::new(precast::testkit::Switchboard::new(1));
    party.players(3, delay(2));
    party.between(&[A, B], &[C], dead());
    (party[A].frozen, party[B].frozen) = (true, true);
    party.run(GRACE + 25);
    (party[A].frozen, party[B].frozen) = (false, false);

    // B hears that C is ahead, and then nothing, while A takes C back.
    party.one_way(A, B, dead());
    party.between(&[B], &[C], delay(2));
    party.run(10);
    party.one_way(C, B, dead());
    party.between(&[A], &[C], delay(2));
    party.until(|party| party[B].peer.phase() == PeerPhase::CatchingUp);
    assert_eq!(party[C].recoveries(), [id(A)]);

    party.between(&[A, C], &[B], delay(2));
    party.run(300);
    assert_eq!(party.converge().pullers.len(), 3);
    assert_eq!([A, B].map(|seat| party[seat].recoveries()), [[], []]);
}

#[test]
fn both_sides_of_a_long_partition_play_on_and_the_losers_join_again_when_it_heals() {
    on_both(|party| {
        party.players(4, delay(2));
        split(party, &[A, B], &[C, D], 2 * TIMEOUT);
        assert_eq!((party[B].players(), party[D].players()), (vec![A, B], vec![C, D]));
        party.run(200);
        let rope = party.converge();
        assert_eq!((rope.pullers.len(), rope.leaves.len(), party[D].peer.authority()), (4, 2, Some(id(A))));
    });
}

#[test]
fn a_partition_that_heals_just_as_each_side_drops_the_other_ends_with_everyone_playing() {
    on_both(|party| {
        party.players(3, delay(2));
        split(party, &[A], &[B, C], TIMEOUT + 5);
        party.run(300);
        assert_eq!(party.converge().pullers.len(), 3);
    });
}

#[test]
fn two_games_that_were_founded_apart_become_one_when_they_are_connected() {
    on_both(|party| {
        party.players(1, delay(1));
        party.run(200);
        party.seat(id(B), true, Some(pull(1.0)));
        party.run(20);
        party.connect(A, B, delay(2));
        party.run(100);
        assert_eq!((party.converge().pullers.len(), party[B].recoveries()), (2, vec![id(A)]));
    });
}

/// The tick and the field that the determinism check reports.
fn found(plant: Plant, expected: &[(u64, &str)]) {
    on_both(|party| {
        party.configure(|config| config.check_determinism(true));
        party.plant = plant.clone();
        party.players(1, delay(1));
        party.run(50);
        let found = party[A].events.iter().filter_map(|event| match event {
            PeerEvent::NotDeterministic { tick, difference, .. } => {
                Some((tick.get(), difference.field.trim_end_matches(|c: char| "[0123456789]".contains(c))))
            }
            _ => None,
        });
        assert_eq!(found.collect::<Vec<_>>(), expected);
    });
}

#[test]
fn the_determinism_check_passes_a_sound_step() {
    found(Plant::Nothing, &[]);
}

#[test]
fn the_determinism_check_names_the_tick_and_field_of_a_wall_clock() {
    found(Plant::WallClockAt(30), &[(30, "state.planted")]);
}

#[test]
fn the_determinism_check_names_the_tick_and_field_of_an_unseeded_roll() {
    found(Plant::UnseededRollAt(31), &[(31, "state.pullers[0].value.ready_at")]);
}

#[test]
fn the_determinism_check_names_the_tick_and_field_of_hash_map_order() {
    found(Plant::HashOrderAt(32), &[(32, "state.ballast")]);
}

#[test]
fn a_query_context_changed_through_a_cell_is_caught_in_a_debug_build() {
    on_both(|party| {
        let cell = Arc::new(AtomicU64::new(1));
        party.plant = Plant::SharedContext(Arc::clone(&cell));
        party.players(1, delay(1));
        let caught = |party: &Party| {
            let is_it =
                |it: &&_| matches!(it, PeerEvent::ContextChanged { query, .. } if query.file().ends_with("tug.rs"));
            party[A].events.iter().filter(is_it).count()
        };
        assert_eq!(caught(party), 0);
        cell.store(2, Ordering::Relaxed);
        party.run(10);
        assert_eq!(caught(party), usize::from(cfg!(debug_assertions)));
    });
}
