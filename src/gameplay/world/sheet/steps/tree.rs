//! Steps from Rust, as the tree that a sheet would have.

use serde_json::{Map, Value, json};

use crate::gameplay::world::sheet::reader::SheetReader;
use crate::gameplay::world::steps::{Embedded, Written};

/// The key of a table that stands for what only code can give. Its value is a place in a list of those.
pub(super) const EMBEDDED: &str = "$code";

pub(in crate::gameplay::world::sheet) fn to_tree(
    reader: &mut SheetReader<'_>,
    written: Written,
) -> (Value, Vec<Embedded>) {
    let mut embedded = Vec::new();
    (convert(reader, written, &mut embedded), embedded)
}

fn convert(reader: &mut SheetReader<'_>, written: Written, embedded: &mut Vec<Embedded>) -> Value {
    match written {
        Written::Number(number) => f64::from(number).into(),
        Written::Switch(switch) => switch.into(),
        Written::Text(text) => text.into(),
        Written::Handle(kind, number) => reader.defs.name(kind, number).into(),
        Written::List(items) => items.into_iter().map(|item| convert(reader, item, embedded)).collect(),
        Written::Embedded(code) => {
            embedded.push(code);
            json!({ EMBEDDED: embedded.len() - 1 })
        }
        Written::Table(entries) => {
            let mut table = Map::new();
            for (key, value) in entries {
                let key = convert(reader, key, embedded);
                let key = key.as_str().map_or_else(|| key.to_string(), str::to_owned);
                let value = convert(reader, value, embedded);
                insert(reader, &mut table, key, value);
            }
            table.into()
        }
    }
}

/// Two tables under one key are joined.
fn insert(reader: &mut SheetReader<'_>, table: &mut Map<String, Value>, key: String, value: Value) {
    match (table.get_mut(&key), value) {
        (None, value) => _ = table.insert(key, value),
        (Some(Value::Object(held)), Value::Object(more)) => {
            more.into_iter().for_each(|(key, value)| insert(reader, held, key, value));
        }
        _ => reader.mistakes.add(reader.kind, reader.name, format!("a step is given {key:?} twice")),
    }
}
