//! Commands and payloads with no Rust type in hand, and the names of steps in the timeline.

use precast::NameError;
use precast_designer::builder;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::*;

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Order {
    count: u8,
    style: Style,
    note: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
enum Style {
    Plain,
    Loud { volume: f32 },
}

/// `It` is written in Rust, and plays a cue with its arguments.
fn echo() -> Trial {
    let (mut rules, yard) = builder([]);
    let echo = rules.cue::<Order>("Echo");
    rules.ability(
        "It",
        AbilityDef::instant(move |cx, order: Order| {
            cx.cue_on(cx.id(), echo, order);
            Ok(())
        }),
    );
    trial_of(rules.build(yard).unwrap())
}

#[test]
fn an_ability_in_rust_is_activated_by_name_and_its_cue_is_read_as_a_plain_value() {
    let mut trial = echo();
    let order = json!({ "count": 3, "style": { "Loud": { "volume": 0.5 } }, "note": null });
    let command = trial.game.client(trial.caster).rules().activate("It", &order).unwrap();
    trial.game.client_mut(trial.caster).issue(command).unwrap();
    trial.wait(0.5);
    for player in [trial.caster, trial.victim] {
        let rules = trial.game.client(player).rules();
        let payload = |event: &Event| if let Event::Cue(cue) = event { rules.describe_payload(cue) } else { None };
        assert_eq!(
            trial.game.events(player).iter().filter_map(payload).collect::<Vec<Value>>(),
            std::slice::from_ref(&order)
        );
    }
}

#[test]
fn a_name_or_a_value_that_does_not_fit_is_an_error_that_says_why() {
    let rules = echo().game.server().rules().clone();
    assert!(matches!(rules.activate("Deth", ()), Err(NameError::Unknown(text)) if text.contains("\"Death\"")));
    assert!(
        matches!(rules.activate("It", json!({ "count": 3 })), Err(NameError::BadValue(text)) if text.contains("style"))
    );
    assert!(matches!(rules.activate("It", json!({ "count": 300, "style": "Plain" })), Err(NameError::BadValue(_))));
}

#[test]
fn the_timeline_names_the_step_that_each_key_belongs_to() {
    let mut trial = trial("abilities.It.steps = [{ heal = 1 }, { repeat = 1, do = [{ wait = 0.2 }, { heal = 2 }] }]");
    trial.game.record_timeline();
    trial.cast("It");
    trial.wait(1.0);
    assert!(trial.game.timeline_html().unwrap().contains("heal at steps[1].do[1]"));
}
