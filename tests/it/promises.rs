//! The promises, over random matches. The `promises` benchmark searches further.

use std::sync::LazyLock;

use precast::Rng;
use precast_playground::{Breach, Mode, Play as RandomPlay, Promise, Script, Totals, Weather};
use proptest::prelude::*;

use crate::support::wire::{Action, Order, Report, Rig, bytes};
use crate::support::*;

/// Every breach in a set of random matches, which all the promises' tests share.
static BREACHES: LazyLock<Vec<(u64, Breach)>> = LazyLock::new(|| {
    let mut breaches = Vec::new();
    let mut totals = Totals::default();
    let mut modes = Vec::new();
    for seed in 0..u64::from(seeded(100).cases) {
        let script = Script::random(seed);
        let outcome = script.play();
        breaches.extend(outcome.breaches.into_iter().take(3).map(|breach| (seed, breach)));
        totals += outcome.totals;
        modes.push(script.mode());
    }
    assert!([Mode::Dedicated, Mode::Listen, Mode::Mesh].iter().all(|mode| modes.contains(mode)));
    assert!(totals.confirmed.min(totals.rejected).min(totals.cancelled_cues) > 100, "too little happened: {totals:?}");
    assert!(totals.displaced_shots > 5 && totals.shots > 50, "too few shots were judged: {totals:?}");
    assert!(totals.deaths > 20 && totals.lasting_cues > 500, "too few heroes fought: {totals:?}");
    assert!(
        totals.improvised > 200 && totals.revisions.min(totals.compared_with_rust) > 8,
        "too few steps: {totals:?}"
    );
    assert!(totals.playback_frames > 5000, "too little was played back: {totals:?}");
    assert!(
        totals.panics > 50 && totals.overloads > 2 && totals.sides_overruled > 0,
        "too little went wrong: {totals:?}"
    );
    breaches
});

#[track_caller]
fn kept(promise: Promise) {
    let broken: Vec<_> = BREACHES.iter().filter(|(_, breach)| breach.0 == promise).take(10).collect();
    assert!(broken.is_empty(), "{broken:#?}");
}

#[test]
fn a_predicted_activation_shows_in_state_and_cues_on_the_frame_of_the_press() {
    kept(Promise::Instant);
}

#[test]
fn every_key_is_settled_exactly_once_and_as_the_server_ruled() {
    kept(Promise::OneVerdict);
}

#[test]
fn parents_are_confirmed_first_and_dependents_fall_with_them_newest_first() {
    kept(Promise::Chains);
}

#[test]
fn each_callback_runs_exactly_once_if_its_verdict_comes_and_never_otherwise() {
    kept(Promise::Callbacks);
}

#[test]
fn a_rejected_window_leaves_no_trace() {
    kept(Promise::NoTrace);
}

#[test]
fn once_input_stops_every_client_equals_the_server_bit_for_bit() {
    kept(Promise::Convergence);
}

#[test]
fn a_cue_plays_once_if_the_server_ran_it_and_is_cancelled_if_it_did_not() {
    kept(Promise::Cues);
}

#[test]
fn a_client_whose_code_cheats_gains_nothing() {
    kept(Promise::Authority);
}

#[test]
fn commands_keys_and_predicted_ticks_stay_within_their_limits() {
    kept(Promise::Bounds);
}

#[test]
fn two_matches_that_differ_only_in_hidden_values_spawns_and_edits_send_each_client_the_same_bytes() {
    kept(Promise::Secrets);
}

#[test]
fn every_actor_is_drawn_for_its_whole_life_and_under_each_of_its_cues() {
    kept(Promise::WholeLives);
}

#[test]
fn random_steps_in_a_sheet_and_in_rust_give_the_same_states_keys_and_cues() {
    kept(Promise::SameAbility);
}

#[test]
fn nothing_that_is_drawn_jumps() {
    kept(Promise::NoJumps);
}

#[test]
fn all_that_a_client_predicts_is_at_one_tick_and_is_drawn_at_one_moment() {
    kept(Promise::Together);
}

#[test]
fn a_recording_plays_as_its_match_did_from_the_start_and_after_any_seek() {
    kept(Promise::Recorded);
}

#[test]
fn a_match_that_is_saved_and_loaded_goes_on_bit_for_bit_and_so_does_its_recording() {
    kept(Promise::Saved);
}

#[test]
fn each_attribute_is_a_fresh_sum_of_its_effects_and_what_is_held_ends_with_its_last_holder() {
    kept(Promise::FairSums);
}

#[test]
fn a_shot_at_a_target_as_it_is_drawn_meets_it_whatever_the_shooter_has_done_to_it() {
    kept(Promise::SeenIsHit);
}

#[test]
fn a_panic_in_the_games_code_costs_one_window_or_one_actor_and_is_a_fault() {
    kept(Promise::Contained);
}

#[test]
fn when_a_split_heals_the_larger_side_keeps_its_state_and_its_verdicts() {
    kept(Promise::Majority);
}

#[test]
fn a_calm_match_has_no_correction_at_any_frame_rate_or_tick_rate() {
    kept(Promise::NoNeedlessCorrection);
}

#[test]
fn the_random_matches_that_once_broke_a_promise_keep_them_all() {
    let seeds = [
        2414, 2581, 2911, 3245, 4186, 4600, 6135, 12_424, 15_541, 26_958, 28_211, 34_584, 43_828, 45_360, 48_345,
        56_331, 70_158, 74_203, 74_580, 78_855, 102_326, 115_018,
    ];
    for seed in seeds {
        assert_eq!(Script::ordinary(seed).play().breaches, [], "seed {seed}");
    }
    for seed in [9377, 49_304, 81_311, 90_024, 101_668] {
        assert_eq!(Script::teamless(seed).play().breaches, [], "seed {seed}, with its hardships");
    }
    for seed in [86, 122, 217, 71_866, 201_358, 204_837] {
        assert_eq!(Script::stepless(seed).play().breaches, [], "seed {seed}, with teams");
    }
    for seed in [
        1644, 203_936, 300_245, 303_626, 312_906, 319_221, 400_636, 403_074, 403_645, 407_516, 407_783, 423_147,
        428_791, 510_612, 529_491, 547_406, 555_977, 570_160, 701_472, 704_396, 706_263,
    ] {
        assert_eq!(Script::random(seed).play().breaches, [], "seed {seed}, with steps");
    }
}

proptest! {
    #![proptest_config(seeded(8))]

    #[test]
    fn a_client_whose_reads_match_the_server_is_never_corrected_at_any_latency(seed: u64, ping in 0..1200u32, every in 1..4u16) {
        let mut play = RandomPlay::new(seed, 2, &Weather::Calm(Link::ping(ping)), every);
        play.run(900);
        let Totals { confirmed, rejected, cancelled_cues, corrections, .. } = play.totals();
        prop_assert_eq!((corrections, rejected, cancelled_cues), (0, 0, 0));
        prop_assert!(confirmed > 200);
    }

    #[test]
    fn nothing_that_a_client_sends_gains_it_anything_or_grows_the_servers_memory(seed: u64) {
        let (mut rules, a) = arena();
        let gain = |amount| AbilityDef::instant(move |cx, ()| Ok(_ = cx.add_base(cx.id(), a.health, amount)));
        let own = rules.ability("Own", gain(1.0).cost(a.mana, 1.0).cooldown(ticks(20)));
        let abilities = [own.erase(), rules.ability("Ungranted", gain(1000.0)).erase()];
        let (mut rig, mut rng) = (Rig::new(&rules.build(a).unwrap(), &at(0.0).grant(own)), Rng::seeded(seed));
        let mut lie = |rig: &mut Rig, frames| for _ in 0..frames {
            let ability = abilities[rng.below(2) as usize];
            let action = [Action::Activate(ability, vec![]), Action::Activate(ability, vec![]), Action::Release(ability), Action::Cancel(ability)];
            let honest = rig.order(action[rng.below(4) as usize].clone());
            let (stamp, awaits) = (honest.stamp + 10 - u64::from(rng.below(20)), rng.chance(0.2).then(|| (rng.below(3).into(), rng.below(99).into())));
            let order = Order { stamp, awaits, actor: [rig.rogue_actor, rig.honest_actor][rng.below(2) as usize], ..honest };
            let inputs = vec![(Some(bytes(&rng.range(0.0..50.0))), rng.below(u32::MAX)); rng.below(60) as usize];
            let ack = (rig.next_tick() > 12).then(|| [rig.next_tick() - 12, rng.bits(), rng.bits()]);
            rig.say(Report { ack, newest_input: stamp + u64::from(rng.below(400)), inputs, commands: vec![order], ..Report::default() });
            rig.run(1, 0.0);
            rig.events.clear();
        };
        lie(&mut rig, 300);
        let grown = allocation_counter::measure(|| lie(&mut rig, 300)).bytes_current;
        let [rogue, honest] = [rig.rogue_actor, rig.honest_actor].map(|id| rig.server.actor(id).unwrap());
        prop_assert!((101.0..=130.0).contains(&rogue.get(a.health)) && rogue.body().at[0] <= 600.0, "{rogue:?}");
        prop_assert_eq!((rogue.get(a.health) + rogue.get(a.mana), honest.get(a.health)), (200.0, 100.0));
        prop_assert!(grown < 16_000, "{grown} bytes");
    }
}
