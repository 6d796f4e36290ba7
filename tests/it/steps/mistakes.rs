//! What a designer is told about a sheet.

use super::*;

fn mistakes(text: &str) -> String {
    Sheet::parse("kit.toml", text).and_then(|sheet| yard([sheet])).expect_err(text).to_string()
}

#[test]
fn every_mistake_in_a_sheet_is_told_at_once_with_its_place_and_the_nearest_name() {
    let error = mistakes(
        r#"[abilities.Nova]
coldown = 8
aim = { actor = 9 }
steps = [
  { wiat = 0.3 },
  { damage = "20 + 0.6 * Powr" },
  { damage = "20 +* 2" },
  { apply = "Stnu" },
  { damage = "me" },
  { if = "Mana > 5", do = [{ set = { bonus = 1 } }] },
  { heal = "bonus" },
  { damage = 1, too = "me" },
  { repeat = "forever", do = [{ heal = 1 }] },
]"#,
    );
    for (place, words) in [
        ("2:1", "\"cooldown\""),
        ("5:5", "\"wait\""),
        ("6:26", "\"Power\""),
        ("7:19", "expected"),
        ("8:13", "\"Stun\""),
        ("9:15", "a number"),
        ("11:13", "bonus"),
        ("12:17", "\"to\""),
        ("13:14", "never waits"),
    ] {
        let is_it = |line: &str| line.contains(&format!("kit.toml:{place}:")) && line.contains(words);
        assert!(error.lines().any(is_it), "{place} {words}:\n{error}");
    }
    assert_eq!(error.matches("kit.toml:").count(), 9, "{error}");
}

#[test]
fn a_key_that_is_given_twice_is_a_mistake_in_toml_in_json_and_in_two_spellings() {
    let error = mistakes("[abilities.It]\ncooldown = 1\ncooldown = 2\nsteps = []");
    assert!(error.contains("kit.toml:3:1"), "{error}");
    let error = mistakes("[abilities.It]\ncooldown = 1\nCooldown = 2\nsteps = []");
    assert!(error.contains("twice"), "{error}");
    let json = "{ \"abilities\": { \"It\": {\n\"steps\": [],\n\"steps\": [] } } }";
    let error = Sheet::parse("kit.json", json).and_then(|sheet| yard([sheet])).unwrap_err().to_string();
    assert!(error.contains("kit.json:3:") && error.contains("steps"), "{error}");
}

#[test]
fn files_as_editors_save_them_load_alike() {
    let clean = sheets::ROSTER[0].text;
    let fingerprint = |name, text: &str| yard([Sheet::parse(name, text).unwrap()]).unwrap().fingerprint();
    let json = serde_json::to_string_pretty(&toml::from_str::<serde_json::Value>(clean).unwrap()).unwrap();
    let others = [
        ("nova.toml", format!("\u{feff}{clean}")),
        ("nova.toml", clean.replace('\n', "\r\n")),
        ("nova.toml", clean.replace("  ", "\t").replace('\n', " \n\n")),
        ("NOVA.TOML", clean.replace("steps", "Steps").replace("each = \"enemies\"", "EACH = \"Enemies\"")),
        ("nova.json", format!("\u{feff}{}", json.replace('\n', "\r\n"))),
    ];
    for (name, text) in others {
        assert_eq!(fingerprint(name, &text), fingerprint("nova.toml", clean), "{text}");
    }
}

#[test]
fn a_sheet_past_a_limit_of_size_or_nesting_is_refused_with_the_limit() {
    let ability = |steps: &str| format!("abilities.It.steps = [{steps}]");
    let nested = |depth| format!("{}'pay'{}", "{ if = true, do = [".repeat(depth), "] }".repeat(depth));
    assert!(yard([sheet(&ability(&nested(11)))]).is_ok());
    for (text, words) in [
        (ability(&nested(13)), "12"),
        (ability(&nested(5000)), "kit.toml"),
        (ability(&"{ heal = 1 },".repeat(3000)), "2000"),
        (ability(&format!("{{ heal = '{}1{}' }}", "(".repeat(20), ")".repeat(20))), "16"),
        (ability(&format!("{{ heal = '{}1' }}", "-".repeat(100_000))), "500"),
        ("# a comment\n".repeat(100_000), "kit.toml"),
    ] {
        let error = mistakes(&text);
        assert!(error.contains(words) && error.len() < 2000, "{words}: {error:.2000}");
    }
}

#[test]
fn what_would_build_and_then_do_the_wrong_thing_is_a_mistake() {
    for (steps, words) in [
        ("{ each = 'enemies', within = 5, cone = 45, do = 'pay' }", "\"45deg\""),
        ("{ set = { n = 0 } }, { set = { nn = 'n + 1' } }, { heal = 'n' }", "is \"n\" meant"),
        ("{ heal = 'caster.Power' }", "write `source`"),
        ("{ if = true, do = 'pay', then = 'pay' }", "\"do\""),
    ] {
        let error = mistakes(&format!("abilities.It = {{ aim = {{ direction = 5 }}, steps = [{steps}] }}"));
        assert!(error.contains(words), "{error}");
    }
}
