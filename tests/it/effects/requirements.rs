//! Tags, requirements, immunity, costs and cooldowns.

use precast::{OnResume, Stacking, Status};

use super::lab::*;
use crate::support::*;

#[test]
fn an_inhibited_effect_gives_no_modifiers_or_tags_and_its_clock_runs_on() {
    let define = |rules: &mut Builder| {
        let (x, hasted, silenced) = (stat(rules, 1.0), rules.tag("Hasted"), rules.tag("Silenced"));
        (
            x,
            hasted,
            silenced,
            rules.effect("Haste", timed(10.0, x, 10.0).grants(hasted).active_while(TagQuery::none([silenced]))),
        )
    };
    both(define, |lab, (x, hasted, silenced, haste)| {
        lab.apply(haste);
        assert_eq!(lab.at(1.0).is(x, 11.0).state().count(hasted), 1);
        assert_eq!(lab.at(2.0).tag(silenced, true).at(3.0).is(x, 1.0).state().count(hasted), 0);
        assert_eq!(lab.at(5.0).tag(silenced, false).at(6.0).is(x, 11.0).state().count(hasted), 1);
        assert_eq!(lab.at(10.0).is(x, 1.0).state().count(hasted), 0);
    });
}

#[test]
fn an_ongoing_requirement_waits_for_its_tag_and_an_application_requirement_does_not() {
    for (require, wanted) in [(EffectDef::active_while as fn(_, TagId) -> _, 11.0), (EffectDef::applies_if, 1.0)] {
        let define = |rules: &mut Builder| {
            let (x, wet) = (stat(rules, 1.0), rules.tag("Wet"));
            (x, wet, rules.effect("Shock", require(held(x, Op::Add, 10.0), wet)))
        };
        both(define, |lab, (x, wet, shock)| {
            lab.apply(shock);
            lab.is(x, 1.0).tag(wet, true).is(x, wanted);
        });
    }
}

#[test]
fn a_period_resumes_in_phase_reset_or_with_a_run() {
    let rows = [
        (OnResume::KeepPhase, [41.0, 51.0, 71.0]),
        (OnResume::Reset, [41.0, 51.0, 61.0]),
        (OnResume::RunAndReset, [51.0, 61.0, 71.0]),
    ];
    for (policy, [a, b, c]) in rows {
        let define = |rules: &mut Builder| {
            let (x, off) = (stat(rules, 1.0), rules.tag("Off"));
            let def = held(x, Op::Add, 10.0)
                .every(1.0)
                .run_on_application()
                .active_while(TagQuery::none([off]))
                .on_resume(policy);
            (x, off, rules.effect("Regen", def))
        };
        both(define, |lab, (x, off, regen)| {
            lab.apply(regen);
            lab.at(3.0).is(x, 41.0).tag(off, true).at(6.5).tag(off, false).reads(x, &[(6.5, a), (7.5, b), (9.0, c)]);
        });
    }
}

#[test]
fn a_cleanse_matches_both_an_effects_own_tags_and_those_it_grants() {
    let defs = |rules: &mut Builder, x| {
        let [debuff, poison, slow] = ["Debuff", "Debuff.Poison", "Debuff.Slow"].map(|name| rules.tag(name));
        [
            held(x, Op::Add, -10.0).tagged(poison),
            held(x, Op::Add, -5.0).grants(slow),
            EffectDef::instant().removes(debuff),
        ]
    };
    case(Attribute::new(100.0), defs, |lab, x, [poison, slow, cleanse]| {
        let _handles = [poison, slow].map(|effect| lab.hold(effect));
        lab.is(x, 85.0).apply(cleanse);
        lab.is(x, 100.0);
    });
}

#[test]
fn an_immunity_stops_matching_effects_until_it_ends() {
    let defs = |rules: &mut Builder, x| {
        let [fire, dot, ice] = ["Damage.Fire", "Damage.Fire.Dot", "Damage.Ice"].map(|name| rules.tag(name));
        [
            EffectDef::timed(10.0).immune_to(fire),
            instant(x, Op::Add, 5.0).tagged(dot),
            instant(x, Op::Add, 5.0).tagged(ice),
        ]
    };
    case(Attribute::new(1.0), defs, |lab, x, [ward, burn, chill]| {
        lab.apply(ward);
        assert_eq!(lab.apply(burn).status(), Status::Immune);
        lab.is(x, 1.0).apply(chill);
        lab.is(x, 6.0).at(10.0).apply(burn);
        lab.is(x, 11.0);
    });
}

#[test]
fn tag_queries_match_by_hierarchy_or_exactly_and_nest() {
    both(
        |rules| ["A", "A.B", "A.B.C"].map(|name| rules.tag(name)),
        |lab, [a, ab, abc]| {
            let none: [TagId; 0] = [];
            let nested = TagQuery::all([TagQuery::any([abc, ab]), TagQuery::none([TagQuery::exactly(a)])]);
            let queries =
                [a.into(), TagQuery::exactly(a), abc.into(), TagQuery::any(none), TagQuery::all(none), nested];
            let state = lab.tag(ab, true).state();
            assert_eq!(queries.map(|query| state.matches(&query)), [true, false, false, false, true, true]);
        },
    );
}

#[test]
fn an_instant_effect_grants_no_tag_and_a_stack_grants_it_once() {
    let define = |rules: &mut Builder| {
        let tag = rules.tag("G");
        (
            tag,
            effects(
                rules,
                [EffectDef::instant().grants(tag), EffectDef::infinite().grants(tag).stacking(Stacking::by_target(5))],
            ),
        )
    };
    both(define, |lab, (tag, [once, stacking])| {
        lab.apply(once);
        assert_eq!(lab.state().count(tag), 0);
        (0..3).for_each(|_| _ = lab.apply(stacking));
        assert_eq!(lab.state().count(tag), 1);
    });
}

#[test]
fn an_effect_grants_an_ability_until_a_tag_removes_it() {
    let define = |rules: &mut Builder| {
        let (fly, grounded) = (rules.ability("Fly", waiting(|step| step)), rules.tag("Grounded"));
        (fly, grounded, rules.effect("Wings", EffectDef::infinite().grants_ability(fly).removed_when(grounded)))
    };
    both(define, |lab, (fly, grounded, wings)| {
        lab.apply(wings);
        assert_eq!(lab.press(fly), Ok(()));
        assert_eq!(lab.tag(grounded, true).press(fly), Err(Refusal::NotGranted));
        assert_eq!((lab.state().activations().count(), lab.state().effects().count()), (0, 0));
    });
}

#[test]
fn an_effect_that_inhibits_itself_is_cut_with_its_name() {
    let defs = |rules: &mut Builder, _| {
        [EffectDef::infinite().grants(rules.tag("On")).active_while(TagQuery::none([rules.tag("On")]))]
    };
    case(Attribute::new(0.0), defs, |lab, _, [paradox]| {
        lab.apply(paradox);
        assert!(lab.faults()[0].contains("Effect1 -> Effect1"));
    });
}

#[test]
fn a_commit_after_a_wait_is_refused_if_the_cost_was_spent_meanwhile() {
    let define = |rules: &mut Builder| {
        let mana = stat(rules, 90.0);
        let slow = script(|_| Ok(Step::wait(()).after(secs(1.0))), |cx, _| cx.commit().map(|()| Step::end()));
        (
            mana,
            rules.ability("Slow", slow.cost(mana, 50.0).cooldown(5.0)),
            rules.ability("Quick", nothing().cost(mana, 50.0)),
        )
    };
    both(define, |lab, (mana, slow, quick)| {
        lab.grant(&[slow, quick]);
        assert_eq!((lab.press(slow), lab.press(quick)), (Ok(()), Ok(())));
        let state = lab.at(1.0).is(mana, 40.0).state();
        assert_eq!((state.grant(slow).unwrap().cooldown(), state.activations().count()), (None, 0));
    });
}

#[test]
fn a_cost_is_summed_and_must_be_payable_from_the_base() {
    for (base, buff, parts) in [(100.0, 200.0f32, &[150.0f32][..]), (90.0, 0.0, &[50.0, 50.0])] {
        let define = |rules: &mut Builder| {
            let mana = stat(rules, base);
            let spell = parts.iter().fold(nothing(), |def, part| def.cost(mana, *part));
            (mana, rules.effect("Buff", held(mana, Op::Add, buff)), rules.ability("Spell", spell))
        };
        both(define, |lab, (mana, buff, spell)| {
            lab.grant(&[spell]);
            lab.apply(buff);
            assert_eq!(
                lab.press(spell),
                Err(Refusal::Cost { attribute: mana, short: parts.iter().sum::<f32>() - base })
            );
            assert_eq!(lab.state().base(mana), base);
        });
    }
}

#[test]
fn a_cooldown_says_how_long_is_left_and_ends_on_time() {
    both(
        |rules| rules.ability("Nova", nothing().cooldown(3.0)),
        |lab, nova| {
            lab.grant(&[nova]);
            let tries = [0.0, 2.0, 3.0].map(|time| lab.at(time).press(nova));
            assert_eq!(tries, [Ok(()), Err(Refusal::Cooldown { left: secs(1.0) }), Ok(())]);
        },
    );
}

#[test]
fn a_shared_cooldown_is_reported_before_a_cost() {
    let define = |rules: &mut Builder| {
        let (mana, shared) = (stat(rules, 0.0), rules.cooldown("Shared"));
        let def = || nothing().shared_cooldown(shared, 3.0);
        (mana, rules.ability("X", def()), rules.ability("Y", def().cost(mana, 50.0)))
    };
    both(define, |lab, (mana, x, y)| {
        lab.grant(&[x, y]);
        let tries = [(0.0, x), (1.0, y), (3.0, y)].map(|(time, ability)| lab.at(time).press(ability));
        assert_eq!(
            tries,
            [Ok(()), Err(Refusal::Cooldown { left: secs(2.0) }), Err(Refusal::Cost { attribute: mana, short: 50.0 })]
        );
    });
}

#[test]
fn charges_come_back_one_after_another() {
    both(
        |rules| rules.ability("Blink", nothing().cooldown(1.0).charges(2)),
        |lab, blink| {
            lab.grant(&[blink]);
            assert_eq!((lab.press(blink), lab.at(1.0 / 60.0).press(blink)), (Ok(()), Ok(())));
            assert_eq!(
                [0.99, 1.0, 2.0, 3.0].map(|time| lab.at(time).state().grant(blink).unwrap().charges()),
                [0, 1, 2, 2]
            );
        },
    );
}
