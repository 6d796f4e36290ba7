//! The JSON Schema against the reader.

use precast_designer::builder;
use serde_json::{Value, json};

use super::*;

struct Schema(boon::Schemas, boon::SchemaIndex);

impl Schema {
    fn new() -> Self {
        let (mut schemas, mut compiler) = (boon::Schemas::new(), boon::Compiler::new());
        compiler.add_resource("urn:sheet", serde_json::from_str(&builder([]).0.schema()).unwrap()).unwrap();
        let index = compiler.compile("urn:sheet", &mut schemas).unwrap();
        Self(schemas, index)
    }

    fn takes(&self, sheet: &Value) -> bool {
        self.0.validate(sheet, self.1).is_ok()
    }
}

fn read(sheet: &Value) -> Result<(), String> {
    let sheet = Sheet::parse("kit.json", &sheet.to_string());
    sheet.and_then(|sheet| yard([sheet])).map(drop).map_err(|error| error.to_string())
}

#[test]
fn the_schema_file_is_what_the_reader_generates() {
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../../definitions.schema.json");
    let is_current = std::fs::read_to_string(path).unwrap().trim() == builder([]).0.schema().trim();
    assert!(is_current, "run `cargo run -p precast-designer -- schema > definitions.schema.json`");
}

#[test]
fn the_schema_and_the_reader_agree_on_lone_items_letter_case_and_ranges() {
    let schema = Schema::new();
    for (text, is_taken) in [
        ("effects.A = { captures = { name = 'P', magnitude = 'source.Power' } }", true),
        ("Effects.A = { Duration = 'INFINITE', modifiers = { attribute = 'Power', op = 'Add', magnitude = 1 } }", true),
        ("attributes.A = { initial = 1, formula = '2 * Power' }", false),
        ("attributes.A = { formula = '2 * Power' }", true),
        ("effects.A = { duration = -1 }", false),
        ("abilities.A.steps = [{ wait = -1 }]", false),
        ("abilities.A.steps = [{ Repeat = 2, Do = 'Pay' }]", true),
        ("abilities.A.steps = [{ repeat = 2 }]", false),
        ("abilities.A.steps = [{ repeat = 2, every = [], do = 'pay' }]", false),
        ("abilities.A.steps = [{ wait = [[3, 2], 'press'] }]", true),
    ] {
        let sheet = toml::from_str(text).unwrap();
        assert_eq!((schema.takes(&sheet), read(&sheet).is_ok()), (is_taken, is_taken), "{text}: {:?}", read(&sheet));
    }
}

/// Each sheet that differs from `value` in one place.
fn mutations(value: &Value) -> Vec<Value> {
    let mut all = vec![json!(-1), json!(0), json!(true), json!([]), json!({}), json!([value])];
    match value {
        Value::Object(table) => {
            all.push(Value::from_iter(table.clone().into_iter().chain([("unheard".to_owned(), json!(1))])));
            for (key, inner) in table {
                let others = || table.clone().into_iter().filter(|(other, _)| other != key);
                all.push(others().collect());
                all.push(others().chain([(key.to_uppercase(), inner.clone())]).collect());
                all.extend(
                    mutations(inner).into_iter().map(|it| others().chain([(key.clone(), it)]).collect::<Value>()),
                );
            }
        }
        Value::Array(items) => {
            for (place, item) in items.iter().enumerate() {
                all.extend(
                    mutations(item).into_iter().map(|it| json!([&items[..place], &[it], &items[place + 1..]].concat())),
                );
            }
        }
        _ => {}
    }
    all
}

#[test]
fn the_schema_and_the_reader_agree_on_the_roster_with_one_thing_changed() {
    let schema = Schema::new();
    let (mut taken, mut refused, mut disputed) = (0, 0, Vec::new());
    for entry in sheets::ROSTER {
        let sheet = toml::from_str(entry.text).unwrap();
        assert!(schema.takes(&sheet), "{}", entry.file);
        // All of them take minutes.
        let stride = if std::env::var_os("PROPTEST_CASES").is_some() { 1 } else { 19 };
        for changed in mutations(&sheet).into_iter().step_by(stride) {
            match (schema.takes(&changed), read(&changed)) {
                (true, Ok(())) => taken += 1,
                (false, Err(_)) => refused += 1,
                (false, Ok(())) => disputed.push(format!("only the reader takes {changed}")),
                // The schema cannot know names, or what a formula means. It can know how a thing is written.
                (true, Err(error)) if error.contains("expected") => {
                    disputed.push(format!("only the schema takes {error}"))
                }
                (true, Err(_)) => {}
            }
        }
    }
    assert!(disputed.is_empty(), "{}", disputed.join("\n"));
    assert!(taken > 15 && refused > 50, "{taken} and {refused}");
}
