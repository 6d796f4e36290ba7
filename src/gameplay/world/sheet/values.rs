//! Magnitudes, tag queries, audiences and attributes in a sheet.

use serde_json::Value;

use super::reader::{SheetNode, SheetReader, SheetTable};
use crate::base::id::{AmountId, AttributeId, Audience, TagId, TunableId};
use crate::base::mark::DefinitionKind;
use crate::gameplay::attribute::{Attribute, Keeps, Magnitude};
use crate::gameplay::tag::TagQuery;

pub(super) const ATTRIBUTE: &[&str] = &["initial", "formula", "min", "max", "keeps", "audience"];
pub(super) const MAGNITUDE: &[&str] =
    &["source", "source_snapshot", "target", "target_snapshot", "amount", "tunable", "sum", "product", "quotient"];
pub(super) const QUERY: &[&str] = &["exactly", "any", "all", "none"];

const AUDIENCES: &[(&str, Audience)] = &[
    ("everyone", Audience::Everyone),
    ("allies", Audience::Allies),
    ("owner", Audience::Owner),
    ("server", Audience::Server),
];
const KEEPS: &[(&str, Keeps)] = &[("value", Keeps::Value), ("share", Keeps::Share), ("distance", Keeps::Distance)];

/// Magnitudes and queries are worked out by recursion, so these bound how deep it goes.
const DEEPEST: usize = 32;
const MOST_TERMS: usize = 16;

impl SheetReader<'_> {
    /// The one key of a table that must have just one.
    fn choice<'v>(&mut self, spot: &SheetNode<'v>, keys: &[&'static str]) -> Option<(&'static str, SheetNode<'v>)> {
        if spot.depth > DEEPEST {
            return self.report(spot, format_args!("is nested more than {DEEPEST} deep"));
        }
        if spot.value.as_object().is_some_and(|table| table.len() != 1) {
            return self.report(spot, format_args!("must have just one of {keys:?}"));
        }
        self.table(spot, keys).fields.pop_first()
    }

    pub(super) fn magnitude(&mut self, spot: &SheetNode<'_>) -> Option<Magnitude> {
        match spot.value {
            Value::Array(_) => {
                let levels: Vec<_> = spot.items().iter().map(|level| self.number(level)).collect();
                levels.into_iter().collect::<Option<Vec<_>>>().map(Magnitude::by_level)
            }
            Value::String(text) if text.trim().parse::<f32>().is_ok_and(f32::is_finite) => {
                self.expected(spot, "a number with no quotes")
            }
            Value::String(name) if self.is_only_a_tunable(name) => self.tunable(spot).map(Magnitude::from),
            Value::String(_) => self.attribute_id(spot).map(Magnitude::target),
            Value::Object(_) => self.formula(spot),
            _ => self.number(spot).map(Magnitude::from),
        }
    }

    pub(super) fn optional_magnitude(&mut self, table: &SheetTable<'_>, key: &str) -> Option<Magnitude> {
        self.magnitude(table.get(key)?)
    }

    /// A bare name is an attribute's before it is a tunable's. One that is neither is taken for a tunable's if it has a dot.
    pub(super) fn is_only_a_tunable(&self, name: &str) -> bool {
        let may_be_one = self.defs.tunables.len() > 0 && name.contains('.');
        self.defs.attributes.find(name).is_none() && (may_be_one || self.defs.tunables.find(name).is_some())
    }

    pub(super) fn tunable(&mut self, spot: &SheetNode<'_>) -> Option<TunableId> {
        self.handle(spot, DefinitionKind::Tunable).map(TunableId)
    }

    pub(super) fn attribute_id(&mut self, spot: &SheetNode<'_>) -> Option<AttributeId> {
        self.handle(spot, DefinitionKind::Attribute).map(AttributeId)
    }

    fn formula(&mut self, spot: &SheetNode<'_>) -> Option<Magnitude> {
        let (key, inner) = self.choice(spot, MAGNITUDE)?;
        let join: fn(Magnitude, Magnitude) -> Magnitude = match key {
            "source" => return self.attribute_id(&inner).map(Magnitude::source),
            "source_snapshot" => return self.attribute_id(&inner).map(Magnitude::source_snapshot),
            "target" => return self.attribute_id(&inner).map(Magnitude::target),
            "target_snapshot" => return self.attribute_id(&inner).map(Magnitude::target_snapshot),
            "amount" => return self.handle(&inner, DefinitionKind::Amount).map(|number| AmountId(number).into()),
            "tunable" => return self.tunable(&inner).map(Magnitude::from),
            "sum" => Magnitude::plus,
            "product" => Magnitude::times,
            _ => Magnitude::over,
        };
        let terms = inner.items();
        if !(2..=MOST_TERMS).contains(&terms.len()) {
            return self.report(&inner, format_args!("must be a list of 2 to {MOST_TERMS} magnitudes"));
        }
        let terms: Vec<_> = terms.iter().map(|term| self.magnitude(term)).collect();
        terms.into_iter().collect::<Option<Vec<_>>>()?.into_iter().reduce(join)
    }

    fn query(&mut self, spot: &SheetNode<'_>) -> Option<TagQuery> {
        if !spot.value.is_object() {
            return self.handle(spot, DefinitionKind::Tag).map(|number| TagId(number).into());
        }
        let (key, inner) = self.choice(spot, QUERY)?;
        Some(match key {
            "exactly" => TagQuery::exactly(TagId(self.handle(&inner, DefinitionKind::Tag)?)),
            "any" => TagQuery::any(self.queries(inner.items())),
            "all" => TagQuery::all(self.queries(inner.items())),
            _ => TagQuery::none(self.queries(inner.items())),
        })
    }

    pub(super) fn queries(&mut self, items: Vec<SheetNode<'_>>) -> Vec<TagQuery> {
        items.iter().filter_map(|item| self.query(item)).collect()
    }

    pub(super) fn tags(&mut self, table: &SheetTable<'_>, key: &str) -> Vec<TagId> {
        self.handles(table, key, DefinitionKind::Tag, TagId)
    }

    pub(super) fn audience(&mut self, spot: &SheetNode<'_>) -> Option<Audience> {
        self.word(spot, AUDIENCES)
    }

    /// A number alone is its initial value.
    pub(super) fn attribute(&mut self, spot: &SheetNode<'_>) -> Attribute {
        if !spot.value.is_object() {
            return Attribute::new(self.number(spot).unwrap_or_default());
        }
        let table = self.table(spot, ATTRIBUTE);
        if table.get("initial").is_some() && table.get("formula").is_some() {
            self.report::<()>(spot, "has a formula, so it cannot have an initial value");
        }
        Attribute {
            initial: table.get("initial").and_then(|initial| self.number(initial)).unwrap_or_default(),
            formula: self.optional_magnitude(&table, "formula"),
            min: self.optional_magnitude(&table, "min"),
            max: self.optional_magnitude(&table, "max"),
            keeps: table.get("keeps").and_then(|word| self.word(word, KEEPS)).unwrap_or_default(),
            audience: table.get("audience").and_then(|audience| self.audience(audience)).unwrap_or_default(),
        }
    }
}
