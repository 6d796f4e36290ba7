//! The steps that wait, choose and repeat.

use super::*;

/// A trial of the ability `It` with these keys. In them, `@x@` is a step that marks the formula `x`.
#[track_caller]
fn ability(keys: &str) -> Trial {
    trial(&format!("[abilities.It]\n{}", marked(keys)))
}

pub(super) fn marked(text: &str) -> String {
    let part = |(place, part): (usize, &str)| match place % 2 {
        0 => part.to_owned(),
        _ => format!(r#"{{ cue = "Mark", with = "{part}" }}"#),
    };
    text.split('@').enumerate().map(part).collect()
}

#[track_caller]
fn assert_plays(keys: &str, marks: &[f32]) {
    let mut trial = ability(keys);
    trial.cast("It");
    trial.wait(2.0);
    trial.assert_marks(marks);
}

#[test]
fn formulas_have_the_usual_precedence_and_read_attributes_tunables_and_the_level() {
    let formulas = "@2 + 3 * 4@, @(2 + 3) * -4@, @10 - 4 - 3@, @50% * Power@, @source.Power + Bonus * level@, \
        @if(Health > 100 and not Power == 3, 1, 2)@, @max(1, min(7, 5))@, @distance(me, aim)@";
    let keys = format!("aim = {{ actor = 9 }}\ntunables = {{ Bonus = 4 }}\nsteps = [{formulas}]");
    assert_plays(&keys, &[14.0, -20.0, 3.0, 5.0, 14.0, 1.0, 5.0, 6.0]);
}

#[test]
fn a_repeat_counts_pauses_between_its_rounds_and_can_be_left() {
    assert_plays("steps = [{ repeat = 3, every = 0.25, do = [@elapsed@] }, @elapsed@]", &[0.0, 0.25, 0.5, 0.5]);
    assert_plays("steps = [{ repeat = 9, while = 'index < 2', do = [@index@] }]", &[0.0, 1.0]);
    assert_plays(
        "steps = [{ repeat = 9, do = [{ if = 'index == 2', do = 'break' }, @index@] }, @7@]",
        &[0.0, 1.0, 7.0],
    );
    assert_plays("steps = [{ repeat = 0, do = [@1@] }, @2@]", &[2.0]);
}

#[test]
fn each_goes_from_the_nearest_outward_may_wait_and_has_steps_for_no_one() {
    let each = "{ each = 'enemies', within = 9, do = [@round(distance(me, target))@, { wait = 0.1 }] }";
    assert_plays(&format!("steps = [{each}]"), &[6.0, 7.0, 7.0]);
    assert_plays("steps = [{ each = 'enemies', within = 1, do = [@1@], else = [@2@] }]", &[2.0]);
}

#[test]
fn the_first_of_several_waits_wins_and_only_its_steps_run() {
    let keys = "steps = [{ first = [{ wait = 'release', do = [@1@] }, { wait = 1, do = [@2@] }] }, @3@]";
    assert_plays(keys, &[2.0, 3.0]);
    let mut trial = ability(keys);
    trial.cast("It");
    trial.wait(0.5);
    trial.release(trial.caster, "It", trial.dummies[0]).unwrap();
    trial.wait(1.0);
    trial.assert_marks(&[1.0, 3.0]);
}

#[test]
fn until_cuts_its_steps_short_and_lets_go_of_what_they_held() {
    let steps = "{ until = 0.6, then = [@Power@], do = [{ hold = 'Might', do = [\
        { repeat = 'forever', every = 0.25, do = [@Power@] }] }] }";
    let might = "effects.Might = { duration = 'infinite', modifiers = { attribute = 'Power', magnitude = 5 } }";
    let mut trial = trial(&marked(&format!("{might}\nabilities.It.steps = [{steps}]")));
    trial.cast("It");
    trial.wait(1.0);
    trial.assert_marks(&[15.0, 15.0, 15.0, 10.0]);
}

#[test]
fn steps_wait_for_an_event_of_the_sheet_and_read_its_payload() {
    let events = "events = [{ name = 'Roar', carries = 'number' }]\n";
    let abilities = "abilities.It.steps = [{ wait = { event = 'Roar' } }, @payload@]
        abilities.Roar.steps = [{ send = 'Roar', with = 11 }]";
    let mut trial = trial(&format!("{events}{}", marked(abilities)));
    trial.grant(trial.caster, "Roar").unwrap();
    trial.cast("It");
    trial.wait(0.1);
    trial.cast("Roar");
    trial.assert_marks(&[11.0]);
}

#[test]
fn an_ability_commits_as_it_starts_unless_a_step_says_where() {
    assert_plays("cost = { Mana = 30 }\nsteps = [@Mana@]", &[70.0]);
    assert_plays("cost = { Mana = 30 }\nsteps = [@Mana@, { wait = 0.1 }, 'commit', @Mana@]", &[100.0, 70.0]);
}

#[test]
fn steps_for_the_end_always_run_and_those_for_an_interruption_only_then() {
    let keys = "steps = [{ set = { n = 5 } }, { wait = 1 }, @1@]\non = { end = [@n@], interrupt = [@2@] }";
    assert_plays(keys, &[1.0, 5.0]);
    let mut trial = ability(keys);
    trial.cast("It");
    trial.wait(0.5);
    let it = trial.game.server().rules().find::<AbilityId<Erased>>("It").unwrap();
    trial.game.client_mut(trial.caster).issue(Command::cancel(it)).unwrap();
    trial.assert_marks(&[2.0, 5.0]);
}

#[test]
fn a_refusal_undoes_what_was_done_since_the_last_wait_and_no_more() {
    let mut trial = ability(
        "steps = [{ add = { Mana = -10 } }, { wait = 0.2 }, { add = { Mana = -20 } }, { require = 'Mana > 80' }]",
    );
    trial.cast("It");
    trial.wait(1.0);
    assert_eq!((trial.of(trial.caster, "Mana"), trial.is_running("It")), (90.0, false));
}

#[test]
fn a_bolts_steps_know_the_locals_as_they_were_when_it_was_fired() {
    let steps = "{ set = { n = 1 } }, { bolt = 10, on_hit = [{ damage = 'n' }] }, { set = { n = 50 } }, { wait = 2 }";
    let mut trial = ability(&format!("aim = {{ direction = 20 }}\nsteps = [{steps}]"));
    trial.cast("It");
    trial.wait(1.5);
    assert_eq!(trial.of(trial.victim, "Health"), 199.0);
}

#[test]
fn a_loop_that_does_not_wait_after_all_is_cut_with_a_fault_and_changes_nothing() {
    let round = "{ add = { Mana = -0.001 } }, { if = 'Health < 0', do = [{ wait = 1 }] }";
    let mut trial = ability(&format!("steps = [{{ repeat = 'forever', do = [{round}] }}]"));
    let caster = trial.game.actor(trial.caster);
    let it = trial.game.server().rules().find::<AbilityId>("It").unwrap();
    assert!(trial.game.server_mut().edit(caster, |cx| cx.activate(it, ())).is_err());
    trial.wait(0.1);
    assert!(matches!(&trial.faults()[..], [fault] if fault.contains("It")), "{:?}", trial.faults());
    assert_eq!(trial.of(trial.caster, "Mana"), 100.0);
}

#[test]
fn a_formula_with_no_finite_value_refuses_and_changes_nothing() {
    let mut trial = ability("aim = { actor = 9 }\nsteps = [{ damage = 5 }, { damage = 'pow(10, 9 * Power)' }]");
    let outcome = trial.press(trial.caster, "It", trial.game.actor(trial.victim));
    trial.wait(1.0);
    assert!(outcome.is_err() || trial.game.outcome(trial.caster, outcome.unwrap()) != Some(Ok(())));
    assert_eq!(trial.of(trial.victim, "Health"), 200.0);
}

#[test]
fn a_bolt_flies_as_far_as_its_aim_and_its_steps_for_a_miss_have_no_target_of_their_own() {
    let bolt =
        |range| format!("aim = {{ direction = {range} }}\nsteps = [{{ bolt = 20, on_hit = [@1@], on_miss = [@2@] }}]");
    assert_plays(&bolt(7), &[1.0]);
    assert_plays(&bolt(4), &[2.0]);
    let careless = "abilities.It = { aim = { direction = 9 }, steps = [{ bolt = 20, on_miss = [{ damage = 5 }] }] }";
    assert!(yard([sheet(careless)]).unwrap_err().to_string().contains("there is no `target` here"));
}

#[test]
fn a_list_of_times_has_one_for_each_level() {
    assert_plays("steps = [{ wait = [0.5, 0.25] }, @elapsed@]", &[0.5]);
}

#[test]
fn steps_pass_over_a_target_who_has_died_unless_they_look_for_the_dead() {
    let steps = "steps = [{ damage = 500 }, { wait = 0.5 }, { apply = 'Stun' }, { push = 2, over = 0.1 }, @is_targetable(target)@]";
    for (matching, is_met) in [("", false), (", matching = { any = ['Hero', 'Dead'] }", true)] {
        let mut trial = ability(&format!("aim = {{ actor = 9{matching} }}\n{steps}"));
        trial.cast("It");
        trial.wait(1.0);
        let (victim, stunned) = (trial.game.actual(trial.victim), trial.game.server().rules().find("Stunned").unwrap());
        assert_eq!((victim.has(stunned), victim.body().position[2] > 7.0), (is_met, is_met));
        assert_eq!(trial.marks(trial.bystander), [0.0]);
    }
}

#[test]
fn a_heal_goes_to_the_caster_in_place_of_an_enemy() {
    let mut trial =
        ability("aim = { actor = 9 }\nsteps = [{ damage = 50, to = 'me' }, { damage = 20 }, { heal = 10 }]");
    trial.cast("It");
    trial.assert_marks(&[]);
    assert_eq!([trial.caster, trial.victim].map(|player| trial.of(player, "Health")), [160.0, 180.0]);
}

#[test]
fn an_effect_that_spreads_from_its_granter_stays_that_actors() {
    let mut trial = trial(
        "effects.Rot = { duration = 1, grants_abilities = 'Spread' }
        effects.Bite = { executions = 'DealDamage', captures = { name = 'Amount', magnitude = 'source.Power' } }
        abilities.It = { aim = { actor = 9 }, steps = [{ add = { Power = 20 }, to = 'me' }, { apply = 'Rot' }] }
        abilities.Spread.passive = true
        abilities.Spread.steps = { each = 'other_allies', within = 3, do = { apply = 'Bite', from = 'granter' } }",
    );
    trial.cast("It");
    trial.wait(1.0);
    assert_eq!(trial.value(trial.dummies[0], "Health"), 170.0);
}
