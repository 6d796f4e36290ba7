//! Magnitudes, tag queries, audiences and attributes in a sheet.

use serde_json::Value;

use super::grammar::{ATTRIBUTE, AUDIENCES, KEEPS, MAGNITUDE, MOST_TERMS, QUERY, TableGrammar};
use super::reader::{SheetNode, SheetReader, SheetTable};
use crate::base::id::{AmountId, AttributeId, Audience, TagId, TunableId};
use crate::base::mark::DefinitionKind;
use crate::gameplay::attribute::{Attribute, Magnitude};
use crate::gameplay::tag::TagQuery;

/// Magnitudes and queries are worked out by recursion, so this bounds how deep it goes.
const DEEPEST: usize = 32;

impl SheetReader<'_> {
    /// The one key of a table that must have just one.
    fn choice<'v>(&mut self, spot: &SheetNode<'v>, grammar: &TableGrammar) -> Option<(&'static str, SheetNode<'v>)> {
        if spot.depth > DEEPEST {
            return self.report(spot, format_args!("is nested more than {DEEPEST} deep"));
        }
        if spot.value.as_object().is_some_and(|table| table.len() != 1) {
            return self.report(spot, format_args!("must have just one of {:?}", grammar.names()));
        }
        self.table(spot, grammar).fields.pop_first()
    }

    pub(super) fn magnitude(&mut self, spot: &SheetNode<'_>) -> Option<Magnitude> {
        match spot.value {
            Value::Array(_) => {
                let levels: Vec<_> = spot.items().iter().map(|level| self.number(level)).collect();
                levels.into_iter().collect::<Option<Vec<_>>>().map(Magnitude::by_level)
            }
            Value::String(text) => self.formula(spot, text),
            Value::Object(_) => self.magnitude_table(spot),
            _ => self.number(spot).map(Magnitude::from),
        }
    }

    pub(super) fn optional_magnitude(&mut self, table: &SheetTable<'_>, key: &str) -> Option<Magnitude> {
        self.magnitude(table.get(key)?)
    }

    pub(super) fn tunable(&mut self, spot: &SheetNode<'_>) -> Option<TunableId> {
        self.handle(spot, DefinitionKind::Tunable).map(TunableId)
    }

    pub(super) fn attribute_id(&mut self, spot: &SheetNode<'_>) -> Option<AttributeId> {
        self.handle(spot, DefinitionKind::Attribute).map(AttributeId)
    }

    fn magnitude_table(&mut self, spot: &SheetNode<'_>) -> Option<Magnitude> {
        let (key, inner) = self.choice(spot, &MAGNITUDE)?;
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

    pub(super) fn query(&mut self, spot: &SheetNode<'_>) -> Option<TagQuery> {
        if !spot.value.is_object() {
            return self.handle(spot, DefinitionKind::Tag).map(|number| TagId(number).into());
        }
        let (key, inner) = self.choice(spot, &QUERY)?;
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
        let table = self.table(spot, &ATTRIBUTE);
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
