//! Modifiers, limits and magnitudes.

use precast::Op::{Add, Compound, Divide, FinalAdd, Multiply, Override};
use precast::Status;
use precast_abilities::Damage;

use super::lab::*;
use crate::support::*;

#[test]
fn a_held_modifier_changes_the_current_value_and_not_the_base() {
    case(
        Attribute::new(600.0),
        |_, x| [held(x, Add, 50.0)],
        |lab, x, [add]| {
            let handle = lab.hold(add);
            assert_eq!(lab.is(x, 650.0).state().base(x), 600.0);
            assert_eq!(lab.remove(handle).is(x, 600.0).state().base(x), 600.0);
        },
    );
}

#[test]
fn a_second_multiplier_adds_its_bonus() {
    case(
        Attribute::new(500.0),
        |_, x| [held(x, Multiply, 1.1)],
        |lab, x, [boost]| {
            for wanted in [550.0, 600.0] {
                lab.hold(boost);
                lab.is(x, wanted);
            }
        },
    );
}

#[test]
fn multipliers_and_divisors_sum_their_bonuses_and_compound_factors_multiply() {
    let rows = [
        (Multiply, [1.5, 1.5], 200.0),
        (Multiply, [0.5, 0.5], 0.0),
        (Multiply, [1.1, 0.5], 60.0),
        (Multiply, [5.0, 5.0], 900.0),
        (Divide, [2.0, 2.0], 33.33),
        (Divide, [0.5, 0.5], 100.0),
        (Compound, [1.5, 1.5], 225.0),
    ];
    for (op, values, wanted) in rows {
        case(
            Attribute::new(100.0),
            |_, x| values.map(|value: f32| held(x, op, value)),
            |lab, x, effects| {
                let _handles = effects.map(|effect| lab.hold(effect));
                lab.is(x, wanted);
            },
        );
    }
}

#[test]
fn all_operations_combine_alike_in_any_order() {
    for turn in 0..10 {
        let mut parts = [(Add, 20.0f32), (Multiply, 1.5), (Divide, 2.0), (Compound, 2.0), (FinalAdd, 10.0)];
        parts.rotate_left(turn % 5);
        parts[..turn / 5 * 5].reverse();
        case(
            Attribute::new(100.0),
            |_, x| parts.map(|(op, value)| held(x, op, value)),
            |lab, x, effects| {
                let _handles = effects.map(|effect| lab.hold(effect));
                assert_eq!(lab.is(x, 190.0).state().base(x), 100.0);
            },
        );
    }
}

#[test]
fn an_override_hides_other_modifiers_until_it_is_removed() {
    case(
        Attribute::new(1.0),
        |_, x| [held(x, Add, 10.0), held(x, Override, 12.0)],
        |lab, x, [add, replace]| {
            lab.hold(add);
            let handle = lab.is(x, 11.0).hold(replace);
            lab.is(x, 12.0).remove(handle).is(x, 11.0);
        },
    );
}

#[test]
fn the_newest_override_wins() {
    case(
        Attribute::new(100.0),
        |_, x| [held(x, Override, 42.0), held(x, Override, 50.0)],
        |lab, x, [older, newer]| {
            lab.hold(older);
            let handle = lab.is(x, 42.0).hold(newer);
            lab.is(x, 50.0).remove(handle).is(x, 42.0);
        },
    );
}

#[test]
fn instant_modifiers_change_the_base() {
    let defs = |_: &mut Builder, x| [instant(x, Add, 20.0), instant(x, Multiply, 1.5), instant(x, Override, 42.0)];
    case(Attribute::new(1000.0), defs, |lab, x, [add, multiply, replace]| {
        for (effect, wanted) in [(add, 1020.0), (multiply, 1530.0), (multiply, 2295.0), (replace, 42.0)] {
            lab.apply(effect);
            assert_eq!(lab.state().base(x), wanted);
        }
    });
}

#[test]
fn only_the_worst_slow_counts() {
    let defs = |rules: &mut Builder, x| {
        [-10.0f32, -25.0].map(|by| EffectDef::infinite().modify_strongest(rules.tag("Slow"), x, Add, by))
    };
    case(Attribute::new(100.0), defs, |lab, x, [mild, harsh]| {
        let mild = lab.hold(mild);
        let harsh = lab.is(x, 90.0).hold(harsh);
        lab.is(x, 75.0).remove(harsh).is(x, 90.0).remove(mild).is(x, 100.0);
    });
}

#[test]
fn a_limit_holds_after_all_modifiers() {
    case(
        Attribute::new(600.0).min(150.0).max(1000.0),
        |_, x| [held(x, Add, 600.0), held(x, Add, -300.0)],
        |lab, x, [up, down]| {
            let up = lab.hold(up);
            let down = lab.is(x, 1000.0).hold(down);
            lab.is(x, 900.0).remove(up).remove(down).is(x, 600.0);
        },
    );
}

#[test]
fn a_limit_holds_for_the_base_too() {
    case(
        Attribute::new(90.0).min(0.0).max(99.0),
        |_, x| [instant(x, Add, 25.0), instant(x, Add, -10.0)],
        |lab, x, [up, down]| {
            assert_eq!(lab.apply(up).change(lab.target, x), 9.0);
            lab.is(x, 99.0).apply(down);
            lab.is(x, 89.0);
        },
    );
}

#[test]
fn damage_goes_to_the_shield_first() {
    let define = |rules: &mut Builder| {
        let (health, shield) = (stat(rules, 100.0), rules.attribute("Shield", Attribute::new(30.0)));
        let hits = [50.0f32, 10.0]
            .map(|by| Damage::new(health).shield(shield).effect(rules, &format!("Hit{by}"), EffectDef::instant(), by));
        (health, shield, hits)
    };
    both(define, |lab, (health, shield, [heavy, light])| {
        let outcome = lab.apply(heavy);
        assert_eq!([shield, health].map(|it| outcome.change(lab.target, it)), [-30.0, -20.0]);
        lab.is(shield, 0.0).is(health, 80.0).apply(light);
        lab.is(health, 70.0);
    });
}

#[test]
fn one_effect_can_raise_a_maximum_and_then_fill_it() {
    let define = |rules: &mut Builder| {
        let most = stat(rules, 100.0);
        let life = rules.attribute("Life", Attribute::new(100.0).max(most));
        (most, life, rules.effect("Grow", instant(most, Add, 10.0).modify(life, Add, 10.0)))
    };
    both(define, |lab, (most, life, grow)| {
        lab.apply(grow);
        lab.is(life, 110.0).is(most, 110.0);
    });
}

fn power(rules: &mut Builder, initial: f32) -> AttributeId {
    rules.attribute("Power", Attribute::new(initial))
}

#[test]
fn a_magnitude_can_be_a_formula_of_the_sources_attribute() {
    let linear = |power| Magnitude::source(power).plus(1.0).times(2.0).plus(2.0);
    let custom = |power| Magnitude::custom([Magnitude::source(power)], |[power]| 2.0 * (power + 1.0) + 2.0);
    for formula in [linear, custom] {
        case(
            Attribute::new(1.0),
            |rules, x| [instant(x, Add, formula(power(rules, 2.0)))],
            |lab, x, [add]| {
                lab.apply(add);
                lab.is(x, 9.0);
            },
        );
    }
}

#[test]
fn a_live_magnitude_follows_its_source_and_a_snapshot_does_not() {
    for (read, wanted) in [(Magnitude::source as fn(_) -> _, 9.0), (Magnitude::source_snapshot, 4.0)] {
        let defs = |rules: &mut Builder, x| {
            let power = power(rules, 3.0);
            [held(x, Add, read(power)), held(power, Add, 5.0)]
        };
        case(Attribute::new(1.0), defs, |lab, x, [follow, boost]| {
            lab.hold(follow);
            let source = lab.is(x, 4.0).at(1.0).source;
            let boost = lab.run(source, move |cx| cx.apply(boost, source)).handle().unwrap();
            lab.is(x, wanted).at(2.0).remove(boost).is(x, 4.0);
        });
    }
}

#[test]
fn a_snapshot_of_the_source_is_taken_when_the_spec_is_made() {
    for (read, wanted) in [(Magnitude::source_snapshot as fn(_) -> _, 90.0), (Magnitude::source, 70.0)] {
        let define = |rules: &mut Builder| {
            let (health, power) = (stat(rules, 100.0), power(rules, 10.0));
            (health, power, rules.effect("Hit", instant(health, Add, read(power).times(-1.0))))
        };
        both(define, |lab, (health, power, hit)| {
            let spec = lab.run(lab.source, move |cx| cx.spec(hit));
            lab.set(lab.source, power, 30.0).apply_spec(spec);
            lab.is(health, wanted);
        });
    }
}

#[test]
fn a_snapshot_of_the_target_is_taken_when_the_effect_is_applied() {
    case(
        Attribute::new(10.0),
        |_, x| [held(x, Add, Magnitude::target_snapshot(x))],
        |lab, x, [double]| {
            let spec = lab.run(lab.source, move |cx| cx.spec(double));
            lab.set(lab.target, x, 20.0).apply_spec(spec);
            lab.is(x, 40.0);
            lab.set(lab.target, x, 1.0).is(x, 21.0);
        },
    );
}

#[test]
fn an_attribute_follows_the_others_that_its_modifiers_or_formula_read() {
    let define = |rules: &mut Builder| {
        let [a, b, c] =
            [("A", 2.0), ("B", 3.0), ("C", 4.0)].map(|(name, initial)| rules.attribute(name, Attribute::new(initial)));
        let half = rules.attribute("Half", Attribute::derived(Magnitude::from(a).over(2.0)));
        (a, b, c, half, rules.effect("Link", held(a, Add, b).modify(a, Multiply, Magnitude::from(c).times(2.0))))
    };
    both(define, |lab, (a, b, c, half, link)| {
        let target = lab.hold(link).target();
        lab.is(a, 40.0).set(target, b, 5.0).is(a, 56.0).set(target, c, 1.0).is(a, 14.0).is(half, 7.0);
    });
}

#[test]
fn an_amount_that_the_caller_leaves_out_is_named_and_changes_nothing() {
    let define = |rules: &mut Builder| {
        let (x, amount) = (stat(rules, 100.0), rules.amount("Harm"));
        (x, amount, rules.effect("Hit", instant(x, Add, amount)))
    };
    both(define, |lab, (x, amount, hit)| {
        let spec = lab.run(lab.source, move |cx| cx.spec(hit));
        lab.apply_spec(spec.clone().with_amount(amount, -25.0));
        assert_eq!(lab.is(x, 75.0).apply(hit).status(), Status::Invalid);
        assert!(matches!(&lab.faults()[..], [fault] if fault.contains(r#"no amount "Harm""#)));
        assert_eq!(lab.apply_spec(spec.with_amount(amount, f32::NAN)).status(), Status::Invalid);
        lab.is(x, 75.0);
    });
}

#[test]
fn a_magnitude_by_level_takes_its_last_value_past_the_end() {
    case(
        Attribute::new(0.0),
        |_, x| [instant(x, Override, Magnitude::by_level([1.0, 5.0]))],
        |lab, x, [set]| {
            for (level, wanted) in [(2, 5.0), (1, 1.0), (9, 5.0)] {
                let spec = lab.run(lab.source, move |cx| cx.spec(set).with_level(level));
                lab.apply_spec(spec);
                lab.is(x, wanted);
            }
        },
    );
}
