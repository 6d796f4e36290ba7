//! Peers: rolling back only when it matters, and without freezing the picture.

use std::sync::atomic::Ordering;

use precast::Rng;
use precast::peer::PeerPhase;
use precast::testkit::{Link, Switchboard};
use proptest::prelude::*;

use super::party::*;
use super::tug::{Diary, Hands, Plant, Rope, pull, read};
use crate::support::seeded;

/// A's rollbacks and replayed ticks, from B's taking `intent` until that has arrived.
fn cost_of(party: &mut Party, intent: Hands) -> (u64, u64) {
    let before = party[A].peer.stats();
    party.intend(B, intent);
    party.run(12);
    let after = party[A].peer.stats();
    (after.rollbacks - before.rollbacks, after.ticks_replayed - before.ticks_replayed)
}

#[test]
fn a_late_intent_that_changes_an_answer_rolls_back_to_its_tick() {
    on_both(|party| {
        party.players(2, delay(10));
        assert_eq!(cost_of(party, pull(1.0)), (1, 10));
    });
}

#[test]
fn a_late_intent_that_changes_no_answer_causes_no_rollback() {
    on_both(|party| {
        party.players(2, delay(10));
        party.intend(B, pull(1.0));
        party.run(12);
        assert_eq!(cost_of(party, Hands { aim: 77, ..pull(0.2) }), (0, 0));
        party.agree();
    });
}

#[test]
fn a_rollback_goes_back_only_to_the_first_tick_whose_answer_changed() {
    on_both(|party| {
        party.players(2, delay(10));
        let shot = party.intend(B, Hands { fire: true, ..pull(0.0) });
        party.intend(B, pull(0.0));
        party.until(|party| party[B].tick() == shot + 33);
        assert_eq!(cost_of(party, Hands { fire: true, aim: 5, ..pull(0.0) }), (1, 4));
        assert_eq!(party.agree().shots[1], (shot + 40, id(B), 5));
    });
}

#[test]
fn reading_a_whole_intent_depends_on_all_of_it() {
    on_both(|party| {
        party.plant = Plant::Diary(Diary::default());
        party.players(2, delay(10));
        assert_eq!(cost_of(party, Hands { chatter: vec![1], ..pull(0.0) }), (1, 10));
    });
}

#[test]
fn an_answer_that_changes_only_the_sign_of_a_zero_still_rolls_back() {
    on_both(|party| {
        party.players(2, delay(10));
        assert_eq!(cost_of(party, pull(-0.0)).0, 1);
        party.agree();
    });
}

#[test]
fn late_intents_that_come_on_one_frame_share_one_rollback() {
    on_both(|party| {
        party.players(3, delay(10));
        party[C].intent = Some(pull(-1.0));
        assert_eq!(cost_of(party, pull(1.0)), (1, 10));
    });
}

#[test]
fn a_long_rollback_keeps_to_its_budget_while_every_frame_shows_a_new_tick() {
    on_both(|party| {
        party.configure(|config| config.budget(4));
        party.players(2, delay(20));
        let since = party.intend(B, pull(1.0));
        party.until(|party| party[A].peer.stats().rolling_back);
        let mut frames = 0;
        while party[A].peer.stats().rolling_back {
            assert!(party[A].sees(B).pulled <= frames + 1);
            let (tick, _) = (party[A].tick(), party[A].peer.simulation().steps.swap(0, Ordering::Relaxed));
            party.step();
            assert!(party[A].tick() == tick + 1 && party[A].peer.simulation().steps.load(Ordering::Relaxed) <= 4);
            frames += 1;
        }
        assert!(frames > 5);
        assert_eq!(party[A].sees(B).pulled as u64, party[A].tick() - since + 1);
    });
}

#[test]
fn a_stream_of_late_intents_cannot_keep_a_long_rollback_from_arriving() {
    on_both(|party| {
        party.configure(|config| config.budget(4));
        party.players(2, delay(20));
        (0..200).for_each(|frame| _ = party.intend(B, pull((frame % 2) as f32)));
        assert!(party[A].sees(B).pulled > 50 && party[A].peer.stats().rolling_back);
        party.run(60);
        party.agree();
    });
}

#[test]
fn a_long_rollback_arrives_even_when_each_frame_runs_half_the_budget_in_new_ticks() {
    on_both(|party| {
        party.configure(|config| config.budget(4));
        party.players(2, delay(10));
        let since = party.intend(B, pull(1.0));
        for frame in 0..120 {
            party[A].frozen = frame % 2 == 0;
            party.step();
        }
        assert_eq!((party[A].sees(B).pulled as u64, party[A].tick()), (party[B].tick() - since + 1, party[B].tick()));
    });
}

/// Random play on random links. The founder reads whole intents, and so records those that were accepted.
fn equals_a_plain_simulation(seed: u64, budget: u32) {
    let (mut rng, mut party, diary) = (Rng::seeded(seed), Party::new(Switchboard::new(seed)), Diary::default());
    let players = 2 + rng.below(3) as usize;
    party.configure(|config| config.budget(budget));
    party.plant = Plant::Diary(diary.clone());
    party.players(players, delay(1));
    for (a, b) in (0..players).flat_map(|a| (0..a).map(move |b| (a, b))) {
        let link = Link::ping(rng.below(400)).jitter(rng.below(40)).loss(rng.range(0.0..0.25));
        party.between(&[a], &[b], link.duplication(rng.range(0.0..0.2)).reordering(rng.range(0.0..0.2)));
    }
    for _ in 0..300 {
        for seat in &mut party.seats {
            let hands = Hands { fire: rng.chance(0.3), aim: rng.below(9) as u8, ..pull(rng.range(-0.2..1.0)) };
            if rng.chance(0.15) {
                seat.intent = (!rng.chance(0.02)).then_some(hands);
            }
        }
        party.step();
    }
    party.agree();

    let mut plain = Rope::default();
    for (&tick, intents) in diary.lock().unwrap().iter() {
        let players: Vec<_> = intents.keys().copied().collect();
        plain.step(tick, &players, |player, ready| read(&intents[&player], &ready));
        for state in party.seats.iter().filter_map(|seat| seat.finals.get(&tick)) {
            assert_eq!((&state.pullers, &state.shots), (&plain.pullers, &plain.shots), "tick {tick}");
        }
    }
    assert!(plain.shots.len() > 3 && party.seats.iter().all(|seat| seat.peer.phase() != PeerPhase::CatchingUp));
}

proptest! {
    #![proptest_config(seeded(12))]

    #[test]
    fn with_pruned_rollbacks_every_final_state_equals_a_plain_simulation_of_the_accepted_intents(seed: u64) {
        equals_a_plain_simulation(seed, 1000);
    }

    #[test]
    fn with_rollbacks_spread_over_frames_every_final_state_equals_a_plain_simulation(seed: u64) {
        equals_a_plain_simulation(seed, 5);
    }
}
