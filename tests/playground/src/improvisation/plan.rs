//! Random steps, in a form that is neither a sheet nor Rust.

use precast::Rng;

use crate::script::pick;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Aim {
    Nothing,
    Direction,
    Point,
    Actor,
}

#[derive(Clone, Copy)]
pub(super) enum Number {
    Plain(f32),
    /// This much for each point of the caster's vigour, and one more.
    OfVigour(f32),
    /// The local `tally`.
    Tally,
}

#[derive(Clone, Copy)]
pub(super) enum Wait {
    Seconds(f32),
    Release,
    Press,
    Slowed,
    /// It has run for this long.
    Elapsed(f32),
}

#[derive(Clone, Copy)]
pub(super) enum Condition {
    Roll(f32),
    HighTally,
}

impl Condition {
    pub(super) fn formula(self) -> String {
        match self {
            Self::Roll(chance) => format!("chance({chance})"),
            Self::HighTally => "tally > 1".to_owned(),
        }
    }
}

#[derive(Clone)]
pub(super) enum Plan {
    Wait(Wait),
    First(Vec<(Wait, Vec<Self>)>),
    Until(Wait, Vec<Self>),
    Repeat(i32, Option<f32>, Vec<Self>),
    If(Condition, Vec<Self>, Vec<Self>),
    Each(f32, Option<i32>, Vec<Self>),
    Count,
    /// This and the next two are of the definitions that came with an edition.
    Cue(u8),
    Apply(u8),
    Hold(u8, Vec<Self>),
    Show(Vec<Self>),
    Summon(Vec<Self>),
    Spawn(Vec<Self>),
    Bolt(i32, Vec<Self>),
    Shoot(Vec<Self>),
    Shield(Vec<Self>),
    Damage(Number),
    Heal(Number),
    Dash,
    Push,
    Pay,
    /// It refuses if this holds.
    Forbid(Condition),
    StopIf(Condition),
}

/// What the steps at some place may use.
#[derive(Clone, Copy)]
pub(super) struct Context {
    pub(super) depth: u8,
    pub(super) edition: u8,
    pub(super) has_target: bool,
    pub(super) is_caster: bool,
    pub(super) may_wait: bool,
    /// They are run for each of any number of actors.
    pub(super) is_for_each: bool,
    pub(super) freedom: Freedom,
}

/// What the promises that a match checks leave its steps free to do.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Freedom {
    /// To do what a client cannot predict: to push it, or to run steps for a shield that it breaks.
    pub(crate) may_surprise: bool,
    /// A gamble moves its client's dice until it is rejected, so twins would then predict, and press, otherwise.
    pub(crate) may_roll: bool,
}

pub(super) fn any_steps(rng: &mut Rng, context: Context) -> Vec<Plan> {
    let count = 1 + rng.below(if context.depth == 0 { 5 } else { 2 });
    (0..count).map(|_| any_step(rng, context)).collect()
}

fn seconds(rng: &mut Rng) -> f32 {
    pick(rng, &[0.0, 0.05, 0.125, 0.25])
}

fn any_wait(rng: &mut Rng, context: Context) -> Wait {
    match rng.below(8) {
        0 if context.is_caster => Wait::Release,
        1 if context.is_caster => Wait::Press,
        // A wait for a tag that is held already is a link in a chain of triggers, so many in a row are past the limit.
        2 if context.is_caster && !context.is_for_each => Wait::Slowed,
        3 => Wait::Elapsed(seconds(rng)),
        _ => Wait::Seconds(seconds(rng)),
    }
}

fn any_step(rng: &mut Rng, context: Context) -> Plan {
    let Context { depth, has_target, is_caster, may_wait, freedom, .. } = context;
    let roll = |chance| if freedom.may_roll { Condition::Roll(chance) } else { Condition::HighTally };
    let inner = Context { depth: depth + 1, ..context };
    let aimed = Context { has_target: true, ..inner };
    let elsewhere = |context| Context { is_caster: false, may_wait: true, ..context };
    let edition = rng.below(u32::from(context.edition) + 1) as u8;
    let number = pick(rng, &[Number::Plain(7.0), Number::OfVigour(0.125), Number::Tally]);
    match rng.below(if depth < 2 { 27 } else { 14 }) {
        0..3 if may_wait => Plan::Wait(any_wait(rng, context)),
        3 => Plan::Count,
        4 | 5 => Plan::Apply(edition),
        6 | 7 if has_target => Plan::Damage(number),
        8 => Plan::Heal(number),
        9 if may_wait && is_caster => Plan::Dash,
        10 if has_target && freedom.may_surprise => Plan::Push,
        11 if is_caster => Plan::Pay,
        12 if rng.chance(0.5) => Plan::Forbid(roll(0.1)),
        12 => Plan::StopIf(roll(0.25)),
        14 if may_wait => {
            let arm = (any_wait(rng, context), any_steps(rng, inner));
            Plan::First(vec![arm, (Wait::Seconds(0.375), any_steps(rng, inner))])
        }
        15 if may_wait => {
            let steps = [any_steps(rng, inner), vec![Plan::Wait(Wait::Seconds(0.125))]].concat();
            Plan::Until(any_wait(rng, context), steps)
        }
        16 => Plan::Repeat(2, may_wait.then(|| seconds(rng)).filter(|_| rng.chance(0.7)), any_steps(rng, inner)),
        17 => Plan::If(pick(rng, &[roll(0.5), Condition::HighTally]), any_steps(rng, inner), any_steps(rng, inner)),
        18 | 19 => {
            let each = Context { is_for_each: true, ..aimed };
            Plan::Each(rng.range(2.0..8.0), rng.chance(0.5).then_some(2), any_steps(rng, each))
        }
        20 => Plan::Hold(edition, any_steps(rng, inner)),
        21 => Plan::Show(any_steps(rng, inner)),
        22 => Plan::Summon(any_steps(rng, inner)),
        23 => Plan::Spawn(any_steps(rng, elsewhere(inner))),
        24 => Plan::Bolt(rng.below(2) as i32, any_steps(rng, elsewhere(aimed))),
        25 => Plan::Shoot(any_steps(rng, aimed)),
        // With no wait, shields that break one another would make a chain of triggers that is past the limit.
        26 if freedom.may_surprise => {
            Plan::Shield([vec![Plan::Wait(Wait::Seconds(0.0))], any_steps(rng, elsewhere(aimed))].concat())
        }
        26 => Plan::Shield(Vec::new()),
        _ => Plan::Cue(edition),
    }
}
