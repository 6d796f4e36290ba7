//! A magnitude that is written as a formula.

use super::reader::{SheetNode, SheetReader};
use crate::base::id::{AmountId, AttributeId, TunableId};
use crate::base::mark::DefinitionKind;
use crate::gameplay::attribute::{Function, Input, Magnitude, MagnitudeNode};
use crate::gameplay::steps::{Phrase, Syntax};

impl SheetReader<'_> {
    /// `is_name` says whether the whole text names something. It may then have any characters, and no quotes.
    pub(super) fn syntax(&mut self, spot: &SheetNode<'_>, text: &str, is_name: bool) -> Option<Syntax> {
        if is_name {
            return Some(Syntax { at: 0, form: Phrase::Name(text.to_owned()) });
        }
        Syntax::parse(text)
            .map_err(|(at, problem)| self.report_in::<()>(spot, at, format_args!("the formula {problem}")))
            .ok()
    }

    /// The tunable called `name` that is the own of the ability which is being read.
    pub(super) fn own_tunable(&self, name: &str) -> Option<TunableId> {
        let is_ability = self.kind == DefinitionKind::Ability.word();
        is_ability.then(|| self.defs.tunables.find(&format!("{}.{name}", self.name)))?.map(TunableId)
    }

    /// The names by which a formula can read a number, with each attribute after each of `owners`.
    pub(super) fn number_names(&self, owners: &[&str]) -> Vec<String> {
        let attributes = self.defs.attributes.names();
        let owned = owners.iter().flat_map(|owner| attributes.iter().map(move |name| format!("{owner}.{name}")));
        let (tunables, own) = (self.defs.tunables.names(), format!("{}.", self.name));
        let short = tunables.iter().filter_map(|name| name.strip_prefix(&own));
        attributes.iter().chain(&tunables).copied().chain(short).map(str::to_owned).chain(owned).collect()
    }

    pub(super) fn formula(&mut self, spot: &SheetNode<'_>, text: &str) -> Option<Magnitude> {
        let syntax = self.syntax(spot, text, self.names_a_number(text))?;
        self.lower(spot, &syntax)
    }

    pub(super) fn names_a_number(&self, text: &str) -> bool {
        self.named_magnitude(text).is_some()
    }

    fn lower(&mut self, spot: &SheetNode<'_>, Syntax { at, form }: &Syntax) -> Option<Magnitude> {
        let (function, parts) = match form {
            Phrase::Number(number) => return Some((*number).into()),
            Phrase::Name(name) => return self.named_magnitude(name).or_else(|| self.unknown_number(spot, *at, name)),
            Phrase::Operation(function, parts) => (*function, parts),
            Phrase::Call(name, parts) if name.eq_ignore_ascii_case("snapshot") => {
                return self.snapshot(spot, *at, parts);
            }
            Phrase::Call(name, parts) if name.eq_ignore_ascii_case("by_level") => {
                return self.levels(spot, *at, parts).map(Magnitude::by_level);
            }
            Phrase::Call(name, parts) => (self.function(spot, *at, (name, parts), &["snapshot"])?, parts),
        };
        let parts: Vec<_> = parts.iter().map(|part| self.lower(spot, part)).collect();
        let parts = parts.into_iter().collect::<Option<Vec<_>>>()?;
        let join: fn(Magnitude, Magnitude) -> Magnitude = match function {
            Function::Add => Magnitude::plus,
            Function::Multiply => Magnitude::times,
            Function::Divide => Magnitude::over,
            _ => return Some(Magnitude(MagnitudeNode::Function(function, parts))),
        };
        parts.into_iter().reduce(join)
    }

    /// A bare name is an attribute's before it is a tunable's.
    fn named_magnitude(&self, name: &str) -> Option<Magnitude> {
        let attribute = |name| self.defs.attributes.find(name).map(AttributeId);
        let tunable = || self.own_tunable(name).or(self.defs.tunables.find(name).map(TunableId));
        let owned = || match name.split_once('.').map(|(owner, name)| (owner.to_lowercase(), name))? {
            (owner, name) if owner == "source" => attribute(name).map(Magnitude::source),
            (owner, name) if owner == "target" || owner == "me" => attribute(name).map(Magnitude::target),
            (owner, name) if owner == "amount" => self.defs.amounts.find(name).map(|number| AmountId(number).into()),
            _ => None,
        };
        let level = || name.eq_ignore_ascii_case("level").then_some(Magnitude(MagnitudeNode::Level));
        attribute(name).map(Magnitude::target).or_else(|| tunable().map(Magnitude::from)).or_else(owned).or_else(level)
    }

    fn unknown_number<T>(&mut self, spot: &SheetNode<'_>, at: usize, name: &str) -> Option<T> {
        let hint = self.hint_among(name, |reader| {
            let amounts = reader.defs.amounts.names().into_iter().map(|name| format!("amount.{name}"));
            reader.number_names(&["source", "target"]).into_iter().chain(amounts).collect()
        });
        self.report_in(spot, at, format_args!("there is no attribute or tunable {name:?}{hint}"))
    }

    fn snapshot(&mut self, spot: &SheetNode<'_>, at: usize, parts: &[Syntax]) -> Option<Magnitude> {
        if let [part] = parts
            && let MagnitudeNode::Input(Input::Attribute(mut capture)) = self.lower(spot, part)?.0
        {
            capture.live = false;
            return Some(Magnitude(MagnitudeNode::Input(Input::Attribute(capture))));
        }
        self.report_in(spot, at, "`snapshot` takes one attribute, as in snapshot(source.Power)")
    }

    pub(super) fn levels(&mut self, spot: &SheetNode<'_>, at: usize, parts: &[Syntax]) -> Option<Vec<f32>> {
        let number = |part: &Syntax| if let Phrase::Number(number) = part.form { Some(number) } else { None };
        let levels = parts.iter().map(number).collect::<Option<Vec<_>>>().filter(|levels| !levels.is_empty());
        levels.or_else(|| self.report_in(spot, at, "`by_level` takes one plain number for each level"))
    }

    /// The arithmetic that a call names. `others` are the functions that the caller has looked for already.
    pub(super) fn function(
        &mut self,
        spot: &SheetNode<'_>,
        at: usize,
        (name, parts): (&str, &[Syntax]),
        others: &[&str],
    ) -> Option<Function> {
        match Function::NAMED.into_iter().find(|named| named.0.eq_ignore_ascii_case(name)) {
            Some((_, function, count)) if count == parts.len() => Some(function),
            Some((name, _, count)) => {
                self.report_in(spot, at, format_args!("`{name}` takes {count}, and is given {}", parts.len()))
            }
            None => {
                let known =
                    Function::NAMED.iter().map(|named| named.0).chain(others.iter().copied()).chain(["by_level"]);
                let hint = self.mistakes.hint(name, known);
                self.report_in(spot, at, format_args!("there is no function {name:?} here{hint}"))
            }
        }
    }
}
