//! Walking a sheet's tree. Whatever is wrong is reported with its place, and left out.

use std::collections::BTreeMap;
use std::fmt::Display;

use serde_json::Value;

use super::document::{Sheet, Spans};
use super::grammar::TableGrammar;
use super::positions::Positions;
use crate::base::mark::DefinitionKind;
use crate::gameplay::actor::Definitions;
use crate::gameplay::world::mistakes::{Mistakes, Site};

/// A value, and the way to it.
#[derive(Clone)]
pub(super) struct SheetNode<'v> {
    pub(super) value: &'v Value,
    pub(super) place: String,
    pub(super) depth: usize,
    /// Where it is in its file's text.
    text: Option<(&'v Positions, &'v Spans)>,
    /// It is not in the text, and stands for what is.
    is_implied: bool,
}

/// Keys and fixed words are read in any case, with a dash or a space for an underscore.
pub(super) fn plain(word: &str) -> String {
    word.trim().to_lowercase().replace(['-', ' '], "_")
}

impl<'v> SheetNode<'v> {
    pub(super) fn root(value: &'v Value) -> Self {
        Self { value, place: String::new(), depth: 0, text: None, is_implied: false }
    }

    pub(super) fn of(Sheet(file): &'v Sheet) -> Self {
        Self { text: file.positions.as_ref().map(|positions| (positions, &file.spans)), ..Self::root(&file.root) }
    }

    /// `value`, as if it had been written here.
    pub(super) fn standing_for(&self, value: &'v Value) -> Self {
        Self { value, is_implied: true, ..self.clone() }
    }

    fn child(&self, value: &'v Value, place: String, spans: impl FnOnce(&'v Spans) -> Option<&'v Spans>) -> Self {
        if self.is_implied {
            return self.standing_for(value);
        }
        let text = self.text.and_then(|(positions, own)| Some((positions, spans(own)?)));
        Self { value, place, depth: self.depth + 1, text, is_implied: false }
    }

    fn site_at(&self, offset: impl FnOnce(&Spans) -> usize) -> Site {
        let location = self.text.map(|(positions, spans)| positions.locate(offset(spans)));
        Site { place: Some(self.place.clone()).filter(|place| !place.is_empty()), location }
    }

    pub(super) fn key_site(&self) -> Site {
        self.site_at(|spans| spans.key)
    }

    /// In order of key, so that no handle depends on the order of the file.
    pub(super) fn entries(&self) -> BTreeMap<&'v str, Self> {
        let entry = |(key, value): (&'v String, &'v Value)| {
            let is_bare = !key.is_empty() && key.chars().all(|c| c.is_alphanumeric() || c == '_' || c == '-');
            let step = if is_bare { key.clone() } else { format!("{key:?}") };
            let place = if self.place.is_empty() { step } else { format!("{}.{step}", self.place) };
            (key.as_str(), self.child(value, place, |spans| spans.entries.get(key)))
        };
        self.value.as_object().into_iter().flatten().map(entry).collect()
    }

    /// What is under `key`, however that is spelled. Nothing is reported.
    pub(super) fn peek(&self, key: &str) -> Option<Self> {
        self.entries().into_iter().find(|(written, _)| plain(written) == key).map(|(_, found)| found)
    }

    /// The entries of the table under `key`. Nothing is reported.
    pub(super) fn section(&self, key: &str) -> BTreeMap<&'v str, Self> {
        self.peek(key).map(|section| section.entries()).unwrap_or_default()
    }

    /// The items of the list under `key`. Nothing is reported.
    pub(super) fn list(&self, key: &str) -> Vec<Self> {
        self.peek(key).map(|list| list.items()).unwrap_or_default()
    }

    /// One value stands for a list of it alone.
    pub(super) fn items(&self) -> Vec<Self> {
        let Value::Array(items) = self.value else { return vec![self.clone()] };
        let item =
            |(index, value)| self.child(value, format!("{}[{index}]", self.place), |spans| spans.items.get(index));
        items.iter().enumerate().map(item).collect()
    }
}

/// A table whose keys are all known.
pub(super) struct SheetTable<'v> {
    spot: SheetNode<'v>,
    pub(super) fields: BTreeMap<&'static str, SheetNode<'v>>,
}

impl<'v> SheetTable<'v> {
    pub(super) fn spot(&self) -> &SheetNode<'v> {
        &self.spot
    }

    pub(super) fn get(&self, key: &str) -> Option<&SheetNode<'v>> {
        self.fields.get(key)
    }

    pub(super) fn list(&self, key: &str) -> Vec<SheetNode<'v>> {
        self.get(key).map(SheetNode::items).unwrap_or_default()
    }
}

/// Reads one definition.
pub(super) struct SheetReader<'a> {
    pub(super) defs: &'a Definitions,
    pub(super) mistakes: &'a mut Mistakes,
    pub(super) kind: &'a str,
    pub(super) name: &'a str,
}

impl SheetReader<'_> {
    /// It returns nothing, so that it can stand for the value that could not be read.
    pub(super) fn report<T>(&mut self, spot: &SheetNode<'_>, problem: impl Display) -> Option<T> {
        // A table that has a header of its own starts at its key.
        let site = spot.site_at(|spans| if spot.value.is_object() { spans.key } else { spans.value });
        self.mistakes.add_at(self.kind, self.name, site, problem.to_string());
        None
    }

    /// The same for a mistake in the key that `spot` is under.
    pub(super) fn report_key<T>(&mut self, spot: &SheetNode<'_>, problem: impl Display) -> Option<T> {
        self.mistakes.add_at(self.kind, self.name, spot.key_site(), problem.to_string());
        None
    }

    /// The same for one that is `at` some bytes into a formula.
    pub(super) fn report_in<T>(&mut self, spot: &SheetNode<'_>, at: usize, problem: impl Display) -> Option<T> {
        let past_the_quote = if spot.value.is_string() && !spot.is_implied { 1 + at } else { 0 };
        self.mistakes.add_at(
            self.kind,
            self.name,
            spot.site_at(|spans| spans.value + past_the_quote),
            problem.to_string(),
        );
        None
    }

    /// Offers the nearest of some names, which are listed only if a hint is given.
    pub(super) fn hint_among(&self, name: &str, known: impl FnOnce(&Self) -> Vec<String>) -> String {
        let known = if self.mistakes.gives_hints() { known(self) } else { Vec::new() };
        self.mistakes.hint(name, known.iter().map(String::as_str))
    }

    pub(super) fn expected<T>(&mut self, spot: &SheetNode<'_>, wanted: impl Display) -> Option<T> {
        let found = match spot.value {
            Value::Null => "empty or not finite".to_owned(),
            Value::Array(_) => "a list".to_owned(),
            Value::Object(_) => "a table".to_owned(),
            Value::String(text) => format!("the text {:?}", &text[..text.floor_char_boundary(80)]),
            other => other.to_string(),
        };
        self.report(spot, format_args!("must be {wanted}, and is {found}"))
    }

    /// The entries of a table whose keys are the game's own names.
    pub(super) fn entries<'v>(&mut self, spot: Option<&SheetNode<'v>>) -> BTreeMap<&'v str, SheetNode<'v>> {
        if let Some(spot) = spot.filter(|spot| !spot.value.is_object()) {
            self.expected::<()>(spot, "a table");
        }
        spot.map(SheetNode::entries).unwrap_or_default()
    }

    pub(super) fn table<'v>(&mut self, spot: &SheetNode<'v>, grammar: &TableGrammar) -> SheetTable<'v> {
        let table = self.keyed(spot, &grammar.names());
        // What is no table at all has been reported as that.
        for (keys, least, most) in grammar.counts.iter().filter(|_| spot.value.is_object()) {
            let problem = match (keys.iter().filter(|key| table.get(key).is_some()).count(), keys) {
                (count, _) if (*least..=*most).contains(&count) => continue,
                (0, [key]) => format!("needs {key:?}"),
                (0, _) => format!("needs one of {keys:?}"),
                _ => format!("must have just one of {keys:?}"),
            };
            self.report::<()>(spot, problem);
        }
        table
    }

    /// A table that may have any of `keys`.
    pub(super) fn keyed<'v>(&mut self, spot: &SheetNode<'v>, keys: &[&'static str]) -> SheetTable<'v> {
        let mut fields = BTreeMap::new();
        for (written, field) in self.entries(Some(spot)) {
            let problem = match keys.iter().find(|key| **key == plain(written)) {
                Some(key) if fields.contains_key(key) => format!("{key:?} is given twice"),
                Some(key) => {
                    fields.insert(*key, field);
                    continue;
                }
                None => {
                    let hint = self.mistakes.hint(written, keys.iter().copied());
                    let all = if keys.len() <= 8 { format!(", of {keys:?}") } else { String::new() };
                    format!("there is no key {written:?} here{hint}{}", if hint.is_empty() { "" } else { &all })
                }
            };
            self.report_key::<()>(&field, problem);
        }
        SheetTable { spot: spot.clone(), fields }
    }

    pub(super) fn required<'t, 'v>(&mut self, table: &'t SheetTable<'v>, key: &str) -> Option<&'t SheetNode<'v>> {
        // What is no table at all has been reported as that.
        let is_table = table.spot.value.is_object();
        table.get(key).or_else(|| is_table.then(|| self.report(&table.spot, format_args!("needs {key:?}")))?)
    }

    pub(super) fn text<'v>(&mut self, spot: &SheetNode<'v>) -> Option<&'v str> {
        spot.value.as_str().or_else(|| self.expected(spot, "a name"))
    }

    pub(super) fn number(&mut self, spot: &SheetNode<'_>) -> Option<f32> {
        let number = spot.value.as_f64().map(|number| number as f32);
        number.filter(|number| number.is_finite()).or_else(|| self.expected(spot, "a number"))
    }

    pub(super) fn count<T: TryFrom<u64> + Display>(&mut self, spot: &SheetNode<'_>, most: T) -> Option<T> {
        let whole = spot.value.as_f64().filter(|number| number.fract() == 0.0 && *number >= 1.0);
        let count = whole.and_then(|number| T::try_from(number as u64).ok());
        count.or_else(|| self.expected(spot, format_args!("a whole number from 1 to {most}")))
    }

    pub(super) fn flag(&mut self, table: &SheetTable<'_>, key: &str) -> bool {
        let read = |spot: &SheetNode<'_>| spot.value.as_bool().or_else(|| self.expected(spot, "true or false"));
        table.get(key).and_then(read).unwrap_or(false)
    }

    pub(super) fn is_word(spot: &SheetNode<'_>, word: &str) -> bool {
        spot.value.as_str().is_some_and(|written| plain(written) == word)
    }

    pub(super) fn word<T: Copy>(&mut self, spot: &SheetNode<'_>, choices: &[(&str, T)]) -> Option<T> {
        let chosen = choices.iter().find(|(word, _)| Self::is_word(spot, word)).map(|(_, choice)| *choice);
        chosen
            .or_else(|| self.expected(spot, format_args!("one of {:?}", Vec::from_iter(choices.iter().map(|it| it.0)))))
    }

    pub(super) fn find(&mut self, kind: DefinitionKind, name: &str, spot: &SheetNode<'_>) -> Option<u16> {
        self.defs.find(kind, name).or_else(|| {
            let hint = self.mistakes.hint(name, std::iter::once_with(|| self.defs.names(kind)).flatten());
            self.report(spot, format_args!("there is no {kind} {name:?}{hint}"))
        })
    }

    /// The number of the definition that `spot` names.
    pub(super) fn handle(&mut self, spot: &SheetNode<'_>, kind: DefinitionKind) -> Option<u16> {
        let name = self.text(spot)?;
        self.find(kind, name, spot)
    }

    pub(super) fn handles<H>(
        &mut self,
        table: &SheetTable<'_>,
        key: &str,
        kind: DefinitionKind,
        make: fn(u16) -> H,
    ) -> Vec<H> {
        table.list(key).iter().filter_map(|item| self.handle(item, kind)).map(make).collect()
    }
}
