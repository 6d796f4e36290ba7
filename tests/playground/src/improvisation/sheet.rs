//! Random steps as a sheet has them.

use serde_json::{Value, json};

use super::plan::{Number, Plan, Wait};
use super::{DIRECTION, cue_name, effect_name};

pub(super) fn steps(plans: &[Plan]) -> Value {
    plans.iter().map(step).collect()
}

fn number(number: Number) -> Value {
    match number {
        Number::Plain(plain) => json!(plain),
        Number::OfVigour(share) => json!(format!("source.Vigour * {share} + 1")),
        Number::Tally => json!("tally"),
    }
}

fn wait(wait: Wait) -> Value {
    match wait {
        Wait::Seconds(seconds) => json!(seconds),
        Wait::Release => json!("release"),
        Wait::Press => json!("Press"),
        Wait::Slowed => json!({ "tag": "Debuff.Slowed" }),
        Wait::Elapsed(seconds) => json!(format!("elapsed>{seconds}")),
    }
}

fn with(mut step: Value, key: &str, value: Option<Value>) -> Value {
    value.into_iter().for_each(|value| step[key] = value);
    step
}

fn step(plan: &Plan) -> Value {
    match plan {
        Plan::Wait(what) => json!({ "wait": wait(*what) }),
        Plan::First(arms) => {
            json!({ "first": Value::from_iter(arms.iter().map(|(what, then)| json!({ "wait": wait(*what), "do": steps(then) }))) })
        }
        Plan::Until(what, body) => json!({ "until": wait(*what), "do": steps(body) }),
        Plan::Repeat(times, every, body) => {
            with(json!({ "repeat": times, "do": steps(body) }), "every", every.map(Value::from))
        }
        Plan::If(condition, yes, no) => {
            let condition = condition.formula();
            json!({ "if": condition, "do": steps(yes), "else": steps(no) })
        }
        Plan::Each(radius, nearest, body) => {
            let each = json!({ "each": "enemies", "matching": "Target", "within": radius, "do": steps(body) });
            with(each, "nearest", nearest.map(Value::from))
        }
        Plan::Count => json!({ "set": { "tally": "tally + 1" } }),
        Plan::Cue(edition) => json!({ "cue": cue_name(*edition), "with": "tally" }),
        Plan::Apply(edition) => json!({ "apply": effect_name(*edition) }),
        Plan::Hold(edition, body) => json!({ "hold": effect_name(*edition), "do": steps(body) }),
        Plan::Show(body) => json!({ "show": "Glow", "do": steps(body) }),
        Plan::Summon(body) => json!({ "summon": "Wisp", "do": steps(body) }),
        Plan::Spawn(life) => json!({ "spawn": "Wisp", "steps": steps(life) }),
        Plan::Bolt(pierce, on_hit) => {
            json!({ "bolt": 20, "toward": DIRECTION, "range": 8, "radius": 1, "pierce": pierce, "matching": "Target", "on_hit": steps(on_hit) })
        }
        Plan::Shoot(on_hit) => {
            json!({ "shoot": 20, "toward": DIRECTION, "matching": "Target", "on_hit": steps(on_hit) })
        }
        Plan::Shield(on_break) => json!({ "shield": 5, "for": 0.75, "on_break": steps(on_break) }),
        Plan::Damage(amount) => json!({ "damage": number(*amount) }),
        Plan::Heal(amount) => json!({ "heal": number(*amount) }),
        Plan::Dash => json!({ "dash": 1, "over": 0.25, "toward": DIRECTION }),
        Plan::Push => json!({ "push": 1, "over": 0.25 }),
        Plan::Pay => json!("pay"),
        Plan::Forbid(condition) => json!({ "require": format!("!({})", condition.formula()) }),
        Plan::StopIf(condition) => json!({ "if": condition.formula(), "do": "stop" }),
    }
}
