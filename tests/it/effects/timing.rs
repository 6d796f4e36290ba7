//! Durations, periods and stacks.

use precast::{Expiry, Refresh, Stacking, Status};

use super::lab::*;
use crate::support::*;

/// Applies one effect at each of `times`, and then checks `readings`.
#[track_caller]
fn timeline(initial: f32, def: impl Fn(AttributeId) -> EffectDef, times: &[f64], readings: &[(f64, f32)]) {
    case(
        Attribute::new(initial),
        |_, x| [def(x)],
        |lab, x, [effect]| {
            times.iter().for_each(|time| _ = lab.at(*time).apply(effect));
            lab.reads(x, readings);
        },
    );
}

#[test]
fn a_timed_effect_ends_exactly_at_its_duration() {
    timeline(1.0, |x| timed(10.0, x, 10.0), &[0.0], &[(5.0, 11.0), (9.9, 11.0), (10.0, 1.0)]);
}

#[test]
fn a_periodic_effect_can_run_on_application_and_its_last_period_runs_before_expiry() {
    timeline(
        1.0,
        |x| timed(3.0, x, 10.0).every(1.0).run_on_application(),
        &[0.0],
        &[(0.0, 11.0), (1.0, 21.0), (3.0, 41.0), (6.0, 41.0)],
    );
}

#[test]
fn a_periodic_effect_otherwise_first_runs_after_one_period() {
    timeline(1.0, |x| timed(3.0, x, 10.0).every(1.0), &[0.0], &[(0.0, 1.0), (1.0, 11.0), (3.0, 31.0)]);
}

#[test]
fn a_period_longer_than_the_duration_runs_only_on_application() {
    timeline(5.0, |x| timed(3.0, x, 5.0).every(10.0).run_on_application(), &[0.0], &[(11.0, 10.0)]);
    timeline(5.0, |x| timed(3.0, x, 5.0).every(10.0), &[0.0], &[(11.0, 5.0)]);
}

#[test]
fn tenths_of_a_second_lose_no_period_to_rounding() {
    timeline(90.0, |x| timed(0.5, x, -10.0).every(0.1).run_on_application(), &[0.0], &[(1.0, 30.0)]);
}

#[test]
fn without_stacking_each_application_has_its_own_clock() {
    timeline(0.0, |x| timed(10.0, x, 10.0), &[0.0, 4.0], &[(4.0, 20.0), (10.0, 10.0), (14.0, 0.0)]);
}

#[test]
fn a_stack_is_limited_for_the_target_or_for_each_source() {
    for (stacking, wanted) in [(Stacking::by_target(2), 20.0), (Stacking::by_source(2), 30.0)] {
        case(
            Attribute::new(0.0),
            |_, x| [held(x, Op::Add, 10.0).stacking(stacking.clone())],
            |lab, x, [effect]| {
                (0..3).for_each(|_| _ = lab.apply(effect));
                lab.run(lab.target, move |cx| cx.apply(effect, cx.id()));
                lab.is(x, wanted);
            },
        );
    }
}

#[test]
fn each_operation_scales_with_stacks_in_its_own_way() {
    for (op, value, wanted) in
        [(Op::Add, 10.0f32, 130.0), (Op::Multiply, 1.1, 130.0), (Op::Compound, 1.1, 133.1), (Op::Override, 7.0, 7.0)]
    {
        timeline(100.0, |x| held(x, op, value).stacking(Stacking::by_target(3)), &[0.0; 3], &[(0.0, wanted)]);
    }
}

#[test]
fn a_new_stack_restarts_keeps_or_extends_the_duration() {
    for (refresh, ends) in [(Refresh::Restart, 14.0), (Refresh::Never, 10.0), (Refresh::Extend, 20.0)] {
        let def = |x| timed(10.0, x, 1.0).stacking(Stacking::by_target(3).refresh(refresh));
        timeline(0.0, def, &[0.0, 4.0], &[(ends - 0.02, 2.0), (ends, 0.0)]);
    }
}

#[test]
fn expiry_clears_the_stack_drops_one_or_only_restarts() {
    for (expiry, [a, b, c]) in
        [(Expiry::ClearAll, [0.0; 3]), (Expiry::DropOne, [20.0, 10.0, 0.0]), (Expiry::RestartOnly, [30.0; 3])]
    {
        let def = |x| timed(10.0, x, 10.0).stacking(Stacking::by_target(3).expiry(expiry));
        timeline(0.0, def, &[0.0; 3], &[(10.0, a), (20.0, b), (30.0, c)]);
    }
}

#[test]
fn an_overflow_refreshes_the_duration_unless_it_is_denied() {
    for (stacking, ends) in [(Stacking::by_target(2), 16.0), (Stacking::by_target(2).deny_overflow(), 10.0)] {
        timeline(
            0.0,
            |x| timed(10.0, x, 1.0).stacking(stacking.clone()),
            &[0.0, 0.0, 6.0],
            &[(ends - 0.02, 2.0), (ends, 0.0)],
        );
    }
}

#[test]
fn an_overflow_applies_its_effect_and_may_clear_the_stack() {
    for clears in [false, true] {
        let defs = |rules: &mut Builder, x| {
            let stacking = Stacking::by_target(2).on_overflow(rules.effect("Burst", instant(x, Op::Add, -30.0)));
            [EffectDef::infinite().stacking(if clears { stacking.clear_on_overflow() } else { stacking })]
        };
        case(Attribute::new(100.0), defs, |lab, x, [mark]| {
            let statuses = [(); 3].map(|()| lab.apply(mark).status());
            let stacks = lab.is(x, 70.0).state().effect(mark).map(|effect| effect.stacks());
            assert_eq!(
                (statuses[2], stacks),
                if clears { (Status::Overflowed, None) } else { (Status::Applied, Some(2)) }
            );
        });
    }
}

#[test]
fn reapplying_a_periodic_effect_follows_its_refresh_and_period_policies() {
    let (refreshing, steady) = (Stacking::by_target(1), Stacking::by_target(1).refresh(Refresh::Never));
    for (stacking, wanted) in [(refreshing.reset_period(), 21.0), (steady.clone().reset_period(), 11.0), (steady, 12.0)]
    {
        let def = |x| timed(10.0, x, 1.0).every(1.0).run_on_application().stacking(stacking.clone());
        timeline(1.0, def, &[0.0, 9.5], &[(21.0, wanted)]);
    }
}
