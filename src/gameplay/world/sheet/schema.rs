//! The JSON Schema of a sheet, made from the grammar and the signatures that the reader goes by.

use serde_json::{Map, Value, json};

use super::grammar::{self, MOST_TERMS, Spelling, TableGrammar, words};
use super::steps::{CONTROL, FILTERS, WAIT_WORDS};
use crate::gameplay::steps::{Absent, DatumKind, HookDef, ParamKind, Signature};
use crate::gameplay::world::{Game, RulesBuilder};

impl<G: Game> RulesBuilder<G> {
    /// A JSON Schema for this game's sheets, with the actions and hooks that have been registered so far.
    ///
    /// It checks how a sheet is written. Only [`build`](Self::build) knows the names, and what a formula means.
    pub fn schema(&mut self) -> String {
        self.enable_steps();
        let mut schema = table(&grammar::SECTIONS);
        schema["$schema"] = "http://json-schema.org/draft-07/schema#".into();
        schema["title"] = "precast sheet".into();
        schema["definitions"] = definitions(&self.catalogue.signatures, &self.catalogue.hooks);
        // Which order a map keeps depends on a feature of serde_json that any other crate may turn on.
        schema.sort_all_objects();
        format!("{schema}\n")
    }
}

fn named(definition: &str) -> Value {
    json!({ "$ref": format!("#/definitions/{definition}") })
}

fn several(item: &Value) -> Value {
    json!({ "anyOf": [item, { "type": "array", "items": item }] })
}

/// The tables that several keys or spellings refer to, so that each is written out once.
const TABLES: [(&str, &TableGrammar); 14] = [
    ("tag", &grammar::TAG),
    ("cue", &grammar::CUE),
    ("lasting_cue", &grammar::LASTING_CUE),
    ("event", &grammar::EVENT),
    ("attribute", &grammar::ATTRIBUTE),
    ("effect", &grammar::EFFECT),
    ("capture", &grammar::CAPTURE),
    ("modifier", &grammar::MODIFIER),
    ("response", &grammar::RESPONSE),
    ("stacking", &grammar::STACKING),
    ("ability", &grammar::ABILITY),
    ("aim", &grammar::AIM),
    ("actor", &grammar::BLUEPRINT),
    ("wait_for", &grammar::WAIT),
];

fn definitions(actions: &[Signature], hooks: &[HookDef]) -> Value {
    let one_key = |grammar| {
        let mut table = table(grammar);
        table["minProperties"] = 1.into();
        table["maxProperties"] = 1.into();
        table
    };
    let steps = CONTROL.iter().chain(actions);
    let alone = steps.clone().filter(|it| it.params[0].kind == ParamKind::Marker).map(Signature::name).collect();
    let handlers = [("end", "It has ended, in any way."), ("interrupt", "It has ended, and did not finish.")];
    let handlers = handlers.into_iter().chain(hooks.iter().map(|hook| (hook.name, hook.doc)));
    let number = spelling(&grammar::ANY_NUMBER);
    let levels = json!({ "type": "array", "items": number, "minItems": 1 });
    let seconds = json!({ "type": "number", "minimum": 0 });
    let mut definitions = json!({
        "magnitude": { "anyOf": [number, levels, { "type": "string" }, one_key(&grammar::MAGNITUDE)] },
        "query": { "anyOf": [{ "type": "string" }, one_key(&grammar::QUERY)] },
        "tunables": { "type": "object", "additionalProperties": { "anyOf": [named("magnitude"), named("tunables")] } },
        "formula": { "anyOf": [number, levels, { "type": ["string", "boolean"] }] },
        "waits": several(&json!({ "anyOf": [choice(words(WAIT_WORDS)), seconds, levels, { "type": ["string", "boolean"] }, named("wait_for")] })),
        "step": { "anyOf": Vec::from_iter([choice(alone)].into_iter().chain(steps.map(step))) },
        "steps": several(&named("step")),
        "handlers": keyed(handlers.map(|(name, doc)| (name, named("steps"), doc)), &[]),
    });
    for (name, grammar) in TABLES {
        definitions[name] = table(grammar);
    }
    definitions
}

/// The pattern of a key or a word as the reader takes it: in any case, and with a dash or a space for an underscore.
fn pattern(words: &[&str]) -> String {
    let letter = |c: char| match c {
        '_' => "[-_ ]".to_owned(),
        _ if c.is_ascii_lowercase() => format!("[{c}{}]", c.to_ascii_uppercase()),
        _ => format!("[{c}]"),
    };
    let words: Vec<String> = words.iter().map(|word| word.chars().map(letter).collect()).collect();
    format!("^\\s*({})\\s*$", words.join("|"))
}

/// An editor completes from the list, and the pattern takes each other way to write those.
fn choice(words: Vec<&str>) -> Value {
    json!({ "anyOf": [{ "enum": words }, { "type": "string", "pattern": pattern(&words) }] })
}

/// Whether a table has one of `keys`, however it is spelled.
fn has(keys: &[&str]) -> Value {
    json!({ "not": { "propertyNames": { "not": { "pattern": pattern(keys) } } } })
}

fn keyed<'a>(keys: impl Iterator<Item = (&'a str, Value, &'a str)>, counts: &[(&[&str], usize, usize)]) -> Value {
    let (mut properties, mut patterns) = (Map::new(), Map::new());
    for (key, schema, doc) in keys {
        patterns.insert(pattern(&[key]), schema.clone());
        properties.insert(key.to_owned(), json!({ "description": doc, "allOf": [schema] }));
    }
    let count = |&(keys, least, most): &(&[&str], usize, usize)| {
        let each = keys.iter().map(|key| has(&[key]));
        match (least, most) {
            (0, _) => json!({ "oneOf": Vec::from_iter(each.chain([json!({ "not": has(keys) })])) }),
            (_, 1) if keys.len() > 1 => json!({ "oneOf": Vec::from_iter(each) }),
            _ => has(keys),
        }
    };
    let mut table = json!({ "type": "object", "properties": properties, "patternProperties": patterns, "additionalProperties": false });
    if !counts.is_empty() {
        table["allOf"] = counts.iter().map(count).collect();
    }
    table
}

fn table(grammar: &TableGrammar) -> Value {
    keyed(grammar.keys.iter().map(|(key, how, doc)| (*key, spelling(how), *doc)), grammar.counts)
}

fn spelling(how: &Spelling) -> Value {
    match how {
        Spelling::Name => json!({ "type": "string" }),
        Spelling::Flag => json!({ "type": "boolean" }),
        Spelling::Number(least, most) => json!({ "type": "number", "minimum": least, "maximum": most }),
        Spelling::Count(most) => json!({ "type": "integer", "minimum": 1, "maximum": most }),
        Spelling::Words(words) => choice(words()),
        Spelling::Magnitude => named("magnitude"),
        Spelling::Unsigned(may_be_zero) => {
            let bound = if *may_be_zero { "minimum" } else { "exclusiveMinimum" };
            json!({ "allOf": [named("magnitude")], bound: 0, "items": { bound: 0 } })
        }
        Spelling::Computed => json!({ "allOf": [named("magnitude")], "not": { "type": "number" } }),
        Spelling::Terms => {
            json!({ "type": "array", "items": named("magnitude"), "minItems": 2, "maxItems": MOST_TERMS })
        }
        Spelling::Query => named("query"),
        Spelling::Tunables => named("tunables"),
        Spelling::Steps => named("steps"),
        Spelling::Handlers => named("handlers"),
        Spelling::Table(grammar) => match TABLES.iter().find(|(_, shared)| shared.names() == grammar.names()) {
            Some((name, _)) => named(name),
            None => table(grammar),
        },
        Spelling::Named(value) => json!({ "type": "object", "additionalProperties": spelling(value) }),
        Spelling::Several(item) => several(&spelling(item)),
        Spelling::Either(ways) => json!({ "anyOf": Vec::from_iter(ways.iter().map(spelling)) }),
    }
}

fn step(signature: &Signature) -> Value {
    let params = signature.params.iter().map(|param| (param.key, parameter(&param.kind), param.doc));
    let matching = ("matching", several(&named("query")), "Their tags must match each of these.");
    let matching = signature.keys().contains(&matching.0).then_some(matching);
    let required = signature.params.iter().filter(|param| param.absent == Absent::Mistake);
    let counts: Vec<_> = required.map(|param| (std::slice::from_ref(&param.key), 1, 1)).collect();
    keyed(params.chain(matching), &counts)
}

fn parameter(kind: &ParamKind) -> Value {
    match kind {
        ParamKind::Marker => json!({ "const": true }),
        ParamKind::Switch | ParamKind::Carries => json!({ "type": "boolean" }),
        ParamKind::Formula(DatumKind::Number) | ParamKind::Payload | ParamKind::Rounds => named("formula"),
        ParamKind::Formula(DatumKind::Condition) => json!({ "type": ["string", "boolean"] }),
        ParamKind::Formula(_) | ParamKind::Toward => json!({ "type": "string" }),
        ParamKind::Handle(_) | ParamKind::Blueprint | ParamKind::Reason | ParamKind::Output(_) => {
            json!({ "type": "string" })
        }
        ParamKind::Numbers(_) | ParamKind::Assignments => {
            json!({ "type": "object", "additionalProperties": named("formula") })
        }
        ParamKind::Filter => choice(words(FILTERS)),
        ParamKind::Branch(_) | ParamKind::Sequel { .. } | ParamKind::Scope(_) => named("steps"),
        ParamKind::Waits => named("waits"),
        ParamKind::Arms => {
            let keys = [
                ("wait", named("waits"), "What to wait for."),
                ("do", named("steps"), "Steps for when that is first."),
            ];
            several(&keyed(keys.into_iter(), &[(&["wait"], 1, 1)]))
        }
    }
}
