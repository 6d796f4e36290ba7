//! A step's formula: resolving its names, and checking the kind of each part.

use serde_json::Value;

use super::layout::Compiler;
use super::signatures::FILTERS;
use crate::base::id::TunableId;
use crate::base::mark::DefinitionKind;
use crate::gameplay::attribute::{Function, Input, Magnitude, MagnitudeNode, Side};
use crate::gameplay::filter::Filter;
use crate::gameplay::steps::{Builtin, Closure, DatumKind, Expr, LocalSlot, Phrase, Syntax};
use crate::gameplay::world::sheet::reader::{SheetNode, plain};
use crate::gameplay::world::steps::Embedded;

use DatumKind::{Actor, Condition, Direction, Number, Point, Time};

type Kinded = (Expr, DatumKind);

/// What a function takes in one place.
#[derive(Clone, Copy)]
enum Expected {
    A(DatumKind),
    /// A point, for which an actor gives its eyes.
    Eyes,
    Name(DefinitionKind),
    Whom,
}

const WORDS: [(&str, Builtin, DatumKind); 9] = [
    ("nobody", Builtin::Nobody, Actor),
    ("granter", Builtin::Granter, Actor),
    ("me", Builtin::Me, Actor),
    ("source", Builtin::Source, Actor),
    ("level", Builtin::Level, Number),
    ("now", Builtin::Now, Time),
    ("elapsed", Builtin::Elapsed, Number),
    ("up", Builtin::Up, Direction),
    ("facing", Builtin::Facing, Direction),
];

const FUNCTIONS: [(&str, Builtin, &[Expected], DatumKind); 22] = {
    use Expected::{A, Eyes, Name, Whom};
    [
        ("exists", Builtin::Exists, &[A(Actor)], Condition),
        ("is_targetable", Builtin::IsTargetable, &[A(Actor)], Condition),
        ("is_enemy", Builtin::IsEnemy, &[A(Actor)], Condition),
        ("is_ally", Builtin::IsAlly, &[A(Actor)], Condition),
        ("has", Builtin::Has, &[A(Actor), Name(DefinitionKind::Tag)], Condition),
        ("stacks", Builtin::Stacks, &[A(Actor), Name(DefinitionKind::Effect)], Number),
        ("time_left", Builtin::TimeLeft, &[A(Actor), Name(DefinitionKind::Effect)], Number),
        ("count", Builtin::Count, &[Whom, A(Number), A(Point)], Number),
        ("position", Builtin::Position, &[A(Point)], Point),
        ("eyes", Builtin::Eyes, &[A(Actor)], Point),
        ("distance", Builtin::Distance, &[A(Point), A(Point)], Number),
        ("in_sight", Builtin::IsClear, &[Eyes, Eyes], Condition),
        ("toward", Builtin::Toward, &[A(Point), A(Point)], Direction),
        ("turn", Builtin::Turn, &[A(Direction), A(Number)], Direction),
        ("scatter", Builtin::Scatter, &[A(Direction), A(Number)], Direction),
        ("flat", Builtin::Flat, &[A(Direction)], Direction),
        ("angle", Builtin::Angle, &[A(Direction), A(Direction)], Number),
        ("point", Builtin::Vector, &[A(Number); 3], Point),
        ("direction", Builtin::Vector, &[A(Number); 3], Direction),
        ("since", Builtin::Since, &[A(Time)], Number),
        ("random", Builtin::Random, &[A(Number); 2], Number),
        ("chance", Builtin::Chance, &[A(Number)], Condition),
    ]
};

impl Compiler<'_, '_> {
    /// A formula of this kind. One with a mistake has been reported, and is zero.
    pub(super) fn value(&mut self, spot: &SheetNode<'_>, wanted: DatumKind) -> Expr {
        self.typed(spot).and_then(|typed| self.coerce(spot, 0, typed, wanted)).unwrap_or(Expr::Number(0.0))
    }

    pub(super) fn typed(&mut self, spot: &SheetNode<'_>) -> Option<Kinded> {
        self.typed_or(spot, &[])
    }

    /// `words` are what else could have been written here.
    pub(super) fn typed_or(&mut self, spot: &SheetNode<'_>, words: &[&str]) -> Option<Kinded> {
        let magnitude = match (spot.value, self.embedded(spot)) {
            (Value::Bool(holds), _) => return Some((Expr::Number((*holds).into()), Condition)),
            (Value::String(text), _) => {
                let is_name = self.number_named(text).is_some();
                let syntax = self.reader.syntax(spot, text, is_name)?;
                return match &syntax.form {
                    Phrase::Name(name) => self.name(spot, syntax.at, name, words),
                    _ => self.lower(spot, &syntax),
                };
            }
            (_, Some(Embedded::Formula(code, kind))) => {
                return Some((Expr::Code(Closure { code, locals: self.read_all() }), kind));
            }
            (_, Some(Embedded::Magnitude(magnitude))) => magnitude,
            (Value::Object(_), _) => return self.reader.expected(spot, "a number, or a formula in quotes"),
            _ => self.reader.magnitude(spot)?,
        };
        match magnitude.flaw() {
            Some(flaw) => self.reader.report(spot, flaw),
            None => Some((self.of_magnitude(spot, &magnitude)?, Number)),
        }
    }

    /// It becomes just what the same formula does, so steps in Rust and in a sheet make the same program.
    fn of_magnitude(&mut self, spot: &SheetNode<'_>, magnitude: &Magnitude) -> Option<Expr> {
        let mut all =
            |parts: &[Magnitude]| parts.iter().map(|part| self.of_magnitude(spot, part)).collect::<Option<_>>();
        Some(match &magnitude.0 {
            MagnitudeNode::Constant(number) => Expr::Number(*number),
            MagnitudeNode::ByLevel(values) => Expr::Levels(values.clone()),
            MagnitudeNode::Level => Expr::builtin(Builtin::Level, []),
            MagnitudeNode::Sum(parts) => Expr::Arithmetic(Function::Add, all(&**parts)?),
            MagnitudeNode::Product(parts) => Expr::Arithmetic(Function::Multiply, all(&**parts)?),
            MagnitudeNode::Quotient(parts) => Expr::Arithmetic(Function::Divide, all(&**parts)?),
            MagnitudeNode::Function(function, parts) => Expr::Arithmetic(*function, all(parts)?),
            MagnitudeNode::Custom(parts, custom) => Expr::Custom(custom.clone(), all(parts)?),
            MagnitudeNode::Input(Input::Tunable(id)) => tunable(*id),
            MagnitudeNode::Input(Input::Amount(_)) => {
                return self.reader.report(spot, "reads an amount, which only an effect can");
            }
            MagnitudeNode::Input(Input::Attribute(capture)) => {
                let target = self.local("target").filter(|local| capture.side == Side::Target && local.1 == Actor);
                let whose = target.map_or(Expr::builtin(Builtin::Source, []), |(slot, _)| self.read(slot));
                attribute(whose, capture.attribute.0)
            }
        })
    }

    pub(super) fn coerce(
        &mut self,
        spot: &SheetNode<'_>,
        at: usize,
        (value, kind): Kinded,
        wanted: DatumKind,
    ) -> Option<Expr> {
        let advice = match (kind, wanted) {
            _ if kind == wanted => return Some(value),
            (Condition, Number) => return Some(value),
            (Actor, Point) => return self.needs_places(spot, at).then(|| Expr::builtin(Builtin::Position, [value])),
            (Number, Condition) => "; compare it with something",
            (Direction, Point) => "; add it to a point, as in me + aim * 5",
            (Point | Actor, Direction) => "; write toward(me, it)",
            (Time, Number) => "; since(it) gives the seconds",
            _ => "",
        };
        self.reader.report_in(spot, at, format_args!("must be {wanted}, and is {kind}{advice}"))
    }

    pub(super) fn needs_places(&mut self, spot: &SheetNode<'_>, at: usize) -> bool {
        let problem = "needs to know where bodies are; have the code call `locate`";
        self.surroundings.locates || self.reader.report_in(spot, at, problem).unwrap_or(false)
    }

    /// The slot of a local that a step sets.
    pub(super) fn declare_local(&mut self, name: &str, kind: DatumKind, spot: &SheetNode<'_>) -> LocalSlot {
        let is_plain =
            Syntax::parse(name).is_ok_and(|it| it.form == Phrase::Name(name.to_owned())) && !name.contains('.');
        if !is_plain || WORDS.iter().any(|word| word.0 == name) {
            self.reader.report_key::<()>(spot, format_args!("{name:?} cannot be the name of a local"));
        } else if self.number_named(name).is_some() {
            let problem =
                "is an attribute or a tunable; name the local otherwise, or change the attribute with `set_base`";
            self.reader.report_key::<()>(spot, format_args!("{name:?} {problem}"));
        } else if let Some((_, other)) = self.local(name).filter(|local| local.1 != kind) {
            self.reader.report::<()>(spot, format_args!("would make {name:?} {kind}, and it is {other} already"));
        }
        self.assign(name, kind)
    }

    /// The ability's own tunable, the caster's attribute, or any tunable.
    fn number_named(&self, name: &str) -> Option<Expr> {
        let defs = self.reader.defs;
        let casters = || defs.attributes.find(name).map(|number| attribute(Expr::builtin(Builtin::Source, []), number));
        let shared = || defs.tunables.find(name).map(|number| tunable(TunableId(number)));
        self.reader.own_tunable(name).map(tunable).or_else(casters).or_else(shared)
    }

    fn known(&mut self, spot: &SheetNode<'_>, at: usize, name: &str) -> Option<Kinded> {
        if let Some((slot, kind)) = self.local(name) {
            return Some((self.read(slot), kind));
        }
        if let Some(initial) = self.kept.get(name).copied() {
            self.may_keep(spot, at);
            return Some((Expr::Kept(name.to_owned(), Expr::Number(initial).into()), Number));
        }
        if let Some(number) = self.number_named(name) {
            return Some((number, Number));
        }
        let lower = name.to_lowercase();
        if let Ok(holds) = lower.parse::<bool>() {
            return Some((Expr::Number(holds.into()), Condition));
        }
        if let Some((slot, kind)) = self.local(&lower) {
            return Some((self.read(slot), kind));
        }
        let (_, builtin, kind) = WORDS.into_iter().find(|word| word.0 == lower)?;
        if builtin == Builtin::Facing && !self.surroundings.has_facing {
            self.reader.report_in::<()>(
                spot,
                at,
                "the rules do not know where an input points; have the code call `facing`",
            );
        }
        Some((Expr::builtin(builtin, []), kind))
    }

    fn name(&mut self, spot: &SheetNode<'_>, at: usize, name: &str, words: &[&str]) -> Option<Kinded> {
        if let Some(known) = self.known(spot, at, name) {
            return Some(known);
        }
        let (head, rest) = name.split_once('.').unwrap_or((name, ""));
        if let Some(whose) = self.known(spot, at, head) {
            let whose = self.coerce(spot, at, whose, Actor)?;
            return Some((
                attribute(whose, self.definition(spot, at + head.len() + 1, DefinitionKind::Attribute, rest)?),
                Number,
            ));
        }
        let problem = match head {
            "aim" => "there is no `aim`, since the ability declares none".to_owned(),
            "caster" | "self" | "owner" => format!("there is no `{head}`; write `source`, or an attribute by itself"),
            "target" => "there is no `target` here; an aim at an actor, an `each` and a hit give one".to_owned(),
            _ if self.named.keys().any(|(local, _)| local == head) => {
                format!("the local {head:?} is not set on every way to here")
            }
            _ => {
                let locals = self.assigned.iter().flatten().map(|(name, _)| name).chain(self.kept.keys()).cloned();
                let others =
                    WORDS.iter().map(|word| word.0).chain(words.iter().copied()).map(str::to_owned).chain(locals);
                let hint = self.reader.hint_among(name, |reader| {
                    others.chain(reader.number_names(&["me", "source", "target"])).collect()
                });
                format!("{name:?} is no local that has been set, and no attribute or tunable{hint}")
            }
        };
        self.reader.report_in(spot, at, problem)
    }

    fn definition(&mut self, spot: &SheetNode<'_>, at: usize, kind: DefinitionKind, name: &str) -> Option<u16> {
        self.reader.defs.find(kind, name).or_else(|| {
            let hint =
                self.reader.hint_among(name, |reader| reader.defs.names(kind).into_iter().map(str::to_owned).collect());
            self.reader.report_in(spot, at, format_args!("there is no {kind} {name:?}{hint}"))
        })
    }

    fn lower(&mut self, spot: &SheetNode<'_>, Syntax { at, form }: &Syntax) -> Option<Kinded> {
        let (function, parts) = match form {
            Phrase::Number(number) if number.is_finite() => return Some((Expr::Number(*number), Number)),
            Phrase::Number(_) => return self.reader.report_in(spot, *at, "has a number that is too large"),
            Phrase::Name(name) => return self.name(spot, *at, name, &[]),
            Phrase::Operation(function, parts) => (*function, parts),
            Phrase::Call(name, parts) if name.eq_ignore_ascii_case("by_level") => {
                let magnitude = Magnitude::by_level(self.reader.levels(spot, *at, parts)?);
                return Some((self.of_magnitude(spot, &magnitude)?, Number));
            }
            Phrase::Call(name, parts) => {
                match FUNCTIONS.iter().find(|function| function.0.eq_ignore_ascii_case(name)) {
                    Some(function) => return self.call(spot, *at, function, parts),
                    None => (self.reader.function(spot, *at, (name, parts), &FUNCTIONS.map(|it| it.0))?, parts),
                }
            }
        };
        let lowered: Vec<_> = parts.iter().map(|part| Some((part.at, self.lower(spot, part)?))).collect();
        self.operation(spot, function, lowered.into_iter().collect::<Option<_>>()?)
    }

    /// Each operand comes with where it is.
    fn operation(
        &mut self,
        spot: &SheetNode<'_>,
        function: Function,
        mut parts: Vec<(usize, Kinded)>,
    ) -> Option<Kinded> {
        use Function::{Add, And, Divide, Equal, If, Multiply, Negate, Not, Or, Subtract, Unequal};
        if matches!(
            (function, &parts[..]),
            (Multiply, [(_, (_, Number)), (_, (_, Direction))]) | (Add, [(_, (_, Direction)), (_, (_, Point | Actor))])
        ) {
            parts.swap(0, 1);
        }
        let kinds: Vec<_> = parts.iter().map(|(_, (_, kind))| *kind).collect();
        let (builtin, wanted, result): (_, &[_], _) = match (function, &kinds[..]) {
            (Add, [Point | Actor, _]) => (Some(Builtin::Sum), &[Point, Direction], Point),
            (Add, [Direction, _]) => (Some(Builtin::Sum), &[Direction; 2], Direction),
            (Subtract, [Point | Actor, Direction]) => (Some(Builtin::Difference), &[Point, Direction], Point),
            (Subtract, [Point | Actor, _]) => (Some(Builtin::Difference), &[Point; 2], Direction),
            (Subtract, [Direction, _]) => (Some(Builtin::Difference), &[Direction; 2], Direction),
            (Multiply | Divide | Negate, [Direction, ..]) => (Some(Builtin::Scaled), &[Direction, Number], Direction),
            (Equal | Unequal, [Actor, _]) => (Some(Builtin::IsSame), &[Actor; 2], Condition),
            (If, [_, Actor, Point]) => (None, &[Condition, Point, Point], Point),
            (If, [_, Condition, Number]) => (None, &[Condition, Number, Number], Number),
            (If, [_, kind, _]) => (None, &[Condition, *kind, *kind], *kind),
            (And | Or | Not, _) => (None, &[Condition; 2], Condition),
            _ if function.compares() => (None, &[Number; 2], Condition),
            _ => (None, &[Number; 3], Number),
        };
        let coerced: Vec<_> =
            parts.into_iter().zip(wanted).map(|((at, part), kind)| self.coerce(spot, at, part, *kind)).collect();
        let mut parts = coerced.into_iter().collect::<Option<Vec<_>>>()?;
        let Some(builtin) = builtin else { return Some((Expr::Arithmetic(function, parts), result)) };
        match function {
            Negate => parts.push(Expr::Number(-1.0)),
            Divide => parts[1] = Expr::Arithmetic(Divide, vec![Expr::Number(1.0), parts[1].clone()]),
            _ => {}
        }
        let value = Expr::Builtin(builtin, parts);
        Some((if function == Unequal { Expr::Arithmetic(Not, vec![value]) } else { value }, result))
    }

    fn call(
        &mut self,
        spot: &SheetNode<'_>,
        at: usize,
        &(name, builtin, wanted, result): &(&str, Builtin, &[Expected], DatumKind),
        parts: &[Syntax],
    ) -> Option<Kinded> {
        let mut parts = parts.to_vec();
        if builtin == Builtin::Count && parts.len() == 2 {
            parts.push(Syntax { at, form: Phrase::Name("me".to_owned()) });
        }
        if parts.len() != wanted.len() {
            return self.reader.report_in(
                spot,
                at,
                format_args!("`{name}` takes {}, and is given {}", wanted.len(), parts.len()),
            );
        }
        let arguments: Vec<_> =
            parts.iter().zip(wanted).map(|(part, wanted)| self.argument(spot, part, *wanted)).collect();
        let arguments = arguments.into_iter().collect::<Option<_>>()?;
        (builtin != Builtin::Eyes || self.needs_places(spot, at)).then_some((Expr::Builtin(builtin, arguments), result))
    }

    fn argument(&mut self, spot: &SheetNode<'_>, part: &Syntax, wanted: Expected) -> Option<Expr> {
        let name = if let Phrase::Name(name) = &part.form { name.as_str() } else { "" };
        match wanted {
            Expected::A(kind) => self.lower(spot, part).and_then(|typed| self.coerce(spot, part.at, typed, kind)),
            Expected::Eyes => match self.lower(spot, part)? {
                (actor, Actor) => self.needs_places(spot, part.at).then(|| Expr::builtin(Builtin::Eyes, [actor])),
                typed => self.coerce(spot, part.at, typed, Point),
            },
            Expected::Name(kind) => self.definition(spot, part.at, kind, name).map(|number| Expr::Handle(kind, number)),
            Expected::Whom => match FILTERS.iter().find(|filter| filter.0 == plain(name)) {
                Some((_, relations)) => Some(Expr::Filter(Filter::of(relations.iter().copied()))),
                None => self.reader.report_in(spot, part.at, "must say whom, such as enemies or allies"),
            },
        }
    }
}

fn tunable(id: TunableId) -> Expr {
    Expr::builtin(Builtin::Tunable, [Expr::Handle(DefinitionKind::Tunable, id.0)])
}

fn attribute(whose: Expr, number: u16) -> Expr {
    Expr::builtin(Builtin::Attribute, [whose, Expr::Handle(DefinitionKind::Attribute, number)])
}
