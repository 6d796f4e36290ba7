//! A sheet as it was read from its file, with where each value stood.

use std::collections::BTreeMap;
use std::marker::PhantomData;
use std::path::Path;
use std::sync::Arc;
use std::{fmt, fs};

use serde::de::{MapAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::Value;
use serde_json::value::RawValue;
use toml::Spanned;
use toml::de::{DeTable, DeValue};

use super::positions::Positions;
use crate::gameplay::world::mistakes::{BuildError, Location, Mistakes, Site};

/// A roster of a thousand abilities takes half of this.
const LONGEST: usize = 1 << 20;

/// Definitions and abilities from a file, for [`RulesBuilder::load`](crate::RulesBuilder::load).
///
/// [`read`](Self::read) and [`parse`](Self::parse) take TOML or JSON, and a mistake then has its line and column. A sheet
/// also deserializes from any serde format that describes itself, and a mistake then has only its path of keys.
#[derive(Clone, Debug)]
pub struct Sheet(pub(super) Arc<SheetFile>);

#[derive(Debug, Default)]
pub(super) struct SheetFile {
    pub(super) root: Value,
    pub(super) spans: Spans,
    pub(super) positions: Option<Positions>,
    /// The keys that a table has twice, each with where it is the second time.
    pub(super) repeats: Vec<(String, usize)>,
}

/// Where a value and its parts are in the text, in bytes.
#[derive(Debug, Default)]
pub(super) struct Spans {
    /// It is the same as `value` for an item of a list.
    pub(super) key: usize,
    pub(super) value: usize,
    pub(super) entries: BTreeMap<String, Self>,
    pub(super) items: Vec<Self>,
}

impl Sheet {
    /// A JSON Schema, with which an editor completes and checks a sheet. It has the library's steps and the ready-made
    /// actions. [`RulesBuilder::schema`](crate::RulesBuilder::schema) has a game's own too.
    pub const SCHEMA: &str = include_str!("../../../../definitions.schema.json");

    /// Reads a file, as [`parse`](Self::parse) does its text.
    ///
    /// # Errors
    /// Those of `parse`, or that the file cannot be read or is not UTF-8.
    pub fn read(path: impl AsRef<Path>) -> Result<Self, BuildError> {
        let name = path.as_ref().display().to_string();
        let text =
            fs::read_to_string(path).map_err(|error| refusal(&name, [(None, format!("cannot be read: {error}"))]))?;
        Self::parse(&name, &text)
    }

    /// Parses `text`, which is JSON if `name` ends in `.json`, and otherwise TOML. Mistakes give `name` for their file.
    ///
    /// # Errors
    /// Mistakes of syntax, or that it is longer than 1 MiB. [`RulesBuilder::build`](crate::RulesBuilder::build) reports all others.
    pub fn parse(name: &str, text: &str) -> Result<Self, BuildError> {
        if text.len() > LONGEST {
            return Err(refusal(name, [(None, format!("is longer than the limit of {LONGEST} bytes; split it"))]));
        }
        let text = text.strip_prefix('\u{feff}').unwrap_or(text);
        let positions = Positions::new(name, text);
        let mut repeats = Vec::new();
        let is_json = Path::new(name).extension().is_some_and(|extension| extension.eq_ignore_ascii_case("json"));
        let parsed = if is_json { parse_json(text, &mut repeats) } else { parse_toml(text, &mut repeats) };
        let (root, spans) = parsed.map_err(|errors| {
            refusal(name, errors.into_iter().map(|(at, problem)| (Some(positions.locate(at)), problem)))
        })?;
        Ok(Self(Arc::new(SheetFile { root, spans, positions: Some(positions), repeats })))
    }

    /// The form in which a server sends it, and a file stores it.
    pub(crate) fn to_json(&self) -> String {
        self.0.root.to_string()
    }

    /// What is no JSON becomes a sheet that `build` refuses.
    pub(crate) fn from_json(json: &str) -> Self {
        Self(Arc::new(SheetFile { root: serde_json::from_str(json).unwrap_or_default(), ..SheetFile::default() }))
    }
}

fn refusal(name: &str, problems: impl IntoIterator<Item = (Option<Location>, String)>) -> BuildError {
    let mut mistakes = Mistakes::default();
    for (location, problem) in problems {
        mistakes.add_at("sheet", name, Site { place: None, location }, problem);
    }
    mistakes.into_error()
}

type Parsed = Result<(Value, Spans), Vec<(usize, String)>>;

fn parse_toml(text: &str, repeats: &mut Vec<(String, usize)>) -> Parsed {
    let (table, errors) = DeTable::parse_recoverable(text);
    let mut fatal = Vec::new();
    for error in errors {
        let span = error.span().unwrap_or_default();
        match error.message() {
            "duplicate key" => repeats.push((text.get(span.clone()).unwrap_or_default().to_owned(), span.start)),
            message => fatal.push((span.start, message.to_owned())),
        }
    }
    fatal.sort();
    fatal.dedup_by_key(|(at, _)| *at);
    let root = Spanned::new(table.span(), DeValue::Table(table.into_inner()));
    if fatal.is_empty() { Ok(from_toml(&root, 0)) } else { Err(fatal) }
}

/// A date, and a number that JSON cannot hold, are empty. The reader reports that where it wants something else.
fn from_toml(value: &Spanned<DeValue<'_>>, key: usize) -> (Value, Spans) {
    let mut spans = Spans { key, value: value.span().start, ..Spans::default() };
    let value = match value.get_ref() {
        DeValue::String(text) => text.as_ref().into(),
        DeValue::Integer(number) => i64::from_str_radix(number.as_str(), number.radix()).ok().into(),
        DeValue::Float(number) => number.as_str().parse::<f64>().ok().into(),
        DeValue::Boolean(switch) => (*switch).into(),
        DeValue::Datetime(_) => Value::Null,
        DeValue::Array(items) => spans.list(items.iter().map(|item| from_toml(item, item.span().start))),
        DeValue::Table(table) => spans.table(
            table.iter().map(|(key, value)| (key.get_ref().to_string(), from_toml(value, key.span().start))),
            &mut Vec::new(),
        ),
    };
    (value, spans)
}

fn parse_json(text: &str, repeats: &mut Vec<(String, usize)>) -> Parsed {
    // A `Value` has a limit of depth and a raw one has none, so the first guards the recursion over the second.
    let parsed =
        serde_json::from_str::<Value>(text).and_then(|_| from_json(text, serde_json::from_str(text)?, repeats));
    parsed.map_err(|error| {
        let line_start: usize = text.split_inclusive('\n').take(error.line().saturating_sub(1)).map(str::len).sum();
        let message = error.to_string();
        let problem = message.rsplit_once(" at line ").map_or(&*message, |(problem, _)| problem);
        vec![(line_start + error.column().saturating_sub(1), problem.to_owned())]
    })
}

/// `raw` is a part of `text`.
fn from_json(text: &str, raw: &RawValue, repeats: &mut Vec<(String, usize)>) -> serde_json::Result<(Value, Spans)> {
    let start = |raw: &RawValue| raw.get().as_ptr().addr() - text.as_ptr().addr();
    let mut spans = Spans { key: start(raw), value: start(raw), ..Spans::default() };
    let value = match raw.get().as_bytes().first() {
        Some(b'[') => {
            let items: Vec<&RawValue> = serde_json::from_str(raw.get())?;
            spans.list(items.into_iter().map(|item| from_json(text, item, repeats)).collect::<Result<Vec<_>, _>>()?)
        }
        Some(b'{') => {
            let mut entries = Vec::new();
            for (key, value) in serde_json::from_str::<Pairs<&RawValue, &RawValue>>(raw.get())?.0 {
                let (value, inner) = from_json(text, value, repeats)?;
                entries.push((serde_json::from_str(key.get())?, (value, Spans { key: start(key), ..inner })));
            }
            spans.table(entries, repeats)
        }
        _ => serde_json::from_str(raw.get())?,
    };
    Ok((value, spans))
}

impl Spans {
    /// This and the next take in the spans of some parts, and return the value that those make.
    fn list(&mut self, items: impl IntoIterator<Item = (Value, Self)>) -> Value {
        let (values, spans): (Vec<_>, _) = items.into_iter().unzip();
        self.items = spans;
        values.into()
    }

    fn table(
        &mut self,
        entries: impl IntoIterator<Item = (String, (Value, Self))>,
        repeats: &mut Vec<(String, usize)>,
    ) -> Value {
        let mut table = serde_json::Map::new();
        for (key, (value, spans)) in entries {
            if table.contains_key(&key) {
                repeats.push((key, spans.key));
            } else {
                table.insert(key.clone(), value);
                self.entries.insert(key, spans);
            }
        }
        table.into()
    }
}

/// A table's entries as they were written. A map would keep only one of two with the same key.
struct Pairs<K, V>(Vec<(K, V)>);

impl<'de, K: Deserialize<'de>, V: Deserialize<'de>> Deserialize<'de> for Pairs<K, V> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(PairsVisitor(PhantomData))
    }
}

struct PairsVisitor<K, V>(PhantomData<(K, V)>);

impl<'de, K: Deserialize<'de>, V: Deserialize<'de>> Visitor<'de> for PairsVisitor<K, V> {
    type Value = Pairs<K, V>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a table")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Self::Value, A::Error> {
        std::iter::from_fn(|| map.next_entry().transpose()).collect::<Result<_, _>>().map(Pairs)
    }
}

#[derive(Deserialize)]
#[serde(untagged)]
enum AnyTree {
    Table(Pairs<String, Self>),
    List(Vec<Self>),
    Leaf(Value),
}

impl AnyTree {
    fn flatten(self, repeats: &mut Vec<(String, usize)>) -> (Value, Spans) {
        let mut spans = Spans::default();
        let value = match self {
            Self::Table(Pairs(pairs)) => {
                let entries: Vec<_> = pairs.into_iter().map(|(key, tree)| (key, tree.flatten(repeats))).collect();
                spans.table(entries, repeats)
            }
            Self::List(items) => spans.list(items.into_iter().map(|item| item.flatten(repeats))),
            Self::Leaf(value) => value,
        };
        (value, Spans::default())
    }
}

impl<'de> Deserialize<'de> for Sheet {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let mut repeats = Vec::new();
        let (root, spans) = AnyTree::deserialize(deserializer)?.flatten(&mut repeats);
        Ok(Self(Arc::new(SheetFile { root, spans, positions: None, repeats })))
    }
}
