//! The same steps in Rust.

use precast::Argument;
use precast::prelude::*;
use precast_abilities::ReadyMadeSteps;

use super::DIRECTION;
use super::plan::{Number, Plan, Wait};
use crate::field::Field;

/// Steps in Rust never get past their first edition.
pub(super) struct Handles {
    pub(super) cue: CueId<f32>,
    pub(super) effect: EffectId,
    pub(super) glow: LastingCueId,
    pub(super) vigour: AttributeId,
    pub(super) target: TagId,
    pub(super) slowed: TagId,
}

impl Handles {
    pub(super) fn append(&self, steps: Steps<Field>, plans: &[Plan]) -> Steps<Field> {
        plans.iter().fold(steps, |steps, plan| self.step(steps, plan))
    }

    fn number(&self, number: Number) -> Argument<Field> {
        match number {
            Number::Plain(plain) => plain.into(),
            Number::OfVigour(share) => Magnitude::source(self.vigour).times(share).plus(1.0).into(),
            Number::Tally => "tally".into(),
        }
    }

    fn wait(&self, wait: Wait) -> Argument<Field> {
        match wait {
            Wait::Seconds(seconds) => Duration::from_secs_f32(seconds).into(),
            Wait::Release => "release".into(),
            Wait::Press => "press".into(),
            Wait::Slowed => ("tag", self.slowed).into(),
            Wait::Elapsed(seconds) => format!("elapsed > {seconds}").into(),
        }
    }

    fn step(&self, steps: Steps<Field>, plan: &Plan) -> Steps<Field> {
        let block = |plans: &[Plan]| self.append(Steps::new(), plans);
        let targets = Filter::from(self.target);
        match plan {
            Plan::Wait(what) => steps.wait(self.wait(*what)),
            Plan::First(arms) => steps.first(arms.iter().map(|(what, then)| (self.wait(*what), block(then)))),
            Plan::Until(what, body) => steps.until(self.wait(*what), block(body)),
            Plan::Repeat(times, every, body) => {
                every.iter().fold(steps.repeat(*times, block(body)), |it, every| it.with("every", *every))
            }
            Plan::If(condition, yes, no) => {
                let condition = condition.formula();
                steps.when(condition, block(yes)).with("else", block(no))
            }
            Plan::Each(radius, nearest, body) => {
                nearest.iter().fold(steps.each(targets, *radius, block(body)), |it, count| it.with("nearest", *count))
            }
            Plan::Count => steps.set("tally", "tally + 1"),
            Plan::Cue(_) => steps.cue(self.cue).with("with", "tally"),
            Plan::Apply(_) => steps.apply(self.effect),
            Plan::Hold(_, body) => steps.hold(self.effect).with("do", block(body)),
            Plan::Show(body) => steps.show(self.glow).with("do", block(body)),
            Plan::Summon(body) => steps.step("summon", "Wisp").with("do", block(body)),
            Plan::Spawn(life) => steps.step("spawn", "Wisp").with("steps", block(life)),
            Plan::Bolt(pierce, on_hit) => {
                let bolt = steps.bolt(20.0, block(on_hit)).with("toward", DIRECTION).with("hits", targets);
                bolt.with("range", 8).with("radius", 1).with("pierce", *pierce)
            }
            Plan::Shoot(on_hit) => {
                steps.step("shoot", 20).with("toward", DIRECTION).with("hits", targets).with("on_hit", block(on_hit))
            }
            Plan::Shield(on_break) => steps.step("shield", 5).with("for", 0.75).with("on_break", block(on_break)),
            Plan::Damage(amount) => steps.damage(self.number(*amount)),
            Plan::Heal(amount) => steps.heal(self.number(*amount)),
            Plan::Dash => steps.dash(1.0, 0.25).with("toward", DIRECTION),
            Plan::Push => steps.push(1.0, 0.25),
            Plan::Pay => steps.step("pay", true),
            Plan::Forbid(condition) => steps.step("require", format!("not {}", condition.formula())),
            Plan::StopIf(condition) => steps.when(condition.formula(), Steps::new().step("stop", true)),
        }
    }
}
