//! Numbers that are worked out when they are used.

use std::collections::VecDeque;
use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use super::function::Function;
use crate::base::id::{AmountId, AttributeId, Registry, TunableId};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Side {
    Source,
    Target,
}

/// One reading of an attribute.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Capture {
    pub(crate) attribute: AttributeId,
    pub(crate) side: Side,
    pub(crate) live: bool,
}

/// Something that a magnitude reads.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub(crate) enum Input {
    Attribute(Capture),
    Amount(AmountId),
    Tunable(TunableId),
}

/// What each tunable stands for. It is `None` while one has only been asked for.
pub(crate) type Tunables = Registry<Option<Magnitude>>;

impl Tunables {
    pub(crate) fn value_of(&self, id: TunableId) -> Option<&Magnitude> {
        self.get(id.index())?.as_ref()
    }
}

/// A number in a definition: a modifier's size, a cost, a limit, or a duration in seconds.
///
/// A number and a [`Duration`] convert to a constant, an [`AttributeId`] to [`Magnitude::target`], an
/// [`AmountId`] to the amount that the caller sets, and a [`TunableId`] to its value for the source. In an ability's
/// terms, and in an attribute's definition, source and target are both the actor itself.
#[derive(Clone, Debug, Serialize)]
#[must_use]
pub struct Magnitude(pub(crate) Node);

#[derive(Clone, Debug, Serialize)]
pub(crate) enum Node {
    Constant(f32),
    ByLevel(Vec<f32>),
    Input(Input),
    Sum(Box<[Magnitude; 2]>),
    Product(Box<[Magnitude; 2]>),
    Quotient(Box<[Magnitude; 2]>),
    Custom(Vec<Magnitude>, #[serde(skip)] CustomFormula),
    /// This and the next come only from formulas.
    Function(Function, Vec<Magnitude>),
    Level,
}

type FormulaFn = dyn Fn(&[f32]) -> f32 + Send + Sync;

#[derive(Clone)]
pub(crate) struct CustomFormula(pub(crate) Arc<FormulaFn>);

impl fmt::Debug for CustomFormula {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Formula")
    }
}

impl Magnitude {
    /// One value for each level, from level 1. A higher level takes the last.
    pub fn by_level(values: impl IntoIterator<Item = f32>) -> Self {
        Self(Node::ByLevel(values.into_iter().collect()))
    }

    /// The instigator's attribute, followed as it changes. If the instigator is gone, its last value.
    pub fn source(attribute: AttributeId) -> Self {
        Self::reading(Capture { attribute, side: Side::Source, live: true })
    }

    /// The instigator's attribute as it was when the spec was made.
    pub fn source_snapshot(attribute: AttributeId) -> Self {
        Self::reading(Capture { attribute, side: Side::Source, live: false })
    }

    /// The target's attribute, followed as it changes.
    pub fn target(attribute: AttributeId) -> Self {
        Self::reading(Capture { attribute, side: Side::Target, live: true })
    }

    /// The target's attribute as it was when the effect was applied.
    pub fn target_snapshot(attribute: AttributeId) -> Self {
        Self::reading(Capture { attribute, side: Side::Target, live: false })
    }

    fn reading(capture: Capture) -> Self {
        Self(Node::Input(Input::Attribute(capture)))
    }

    /// Your own formula of other magnitudes. It must depend on nothing but `inputs`.
    ///
    /// ```
    /// # use precast::{AttributeId, Magnitude};
    /// # fn example(armour: AttributeId) -> Magnitude {
    /// Magnitude::custom([armour.into()], |[armour]| 100.0 / (100.0 + armour))
    /// # }
    /// ```
    pub fn custom<const N: usize>(
        inputs: [Self; N],
        formula: impl Fn([f32; N]) -> f32 + Send + Sync + 'static,
    ) -> Self {
        let formula = move |values: &[f32]| formula(std::array::from_fn(|index| values[index]));
        Self(Node::Custom(inputs.into(), CustomFormula(Arc::new(formula))))
    }

    /// This plus `other`.
    pub fn plus(self, other: impl Into<Self>) -> Self {
        Self(Node::Sum(Box::new([self, other.into()])))
    }

    /// This times `other`.
    pub fn times(self, other: impl Into<Self>) -> Self {
        Self(Node::Product(Box::new([self, other.into()])))
    }

    /// This divided by `other`. A divisor of zero counts as 1.
    pub fn over(self, other: impl Into<Self>) -> Self {
        Self(Node::Quotient(Box::new([self, other.into()])))
    }

    /// Its value, if it is one number that reads nothing.
    pub fn constant(&self) -> Option<f32> {
        if let Node::Constant(value) = self.0 { Some(value) } else { None }
    }

    /// The tunable that it reads, if it does nothing else.
    pub(crate) fn tunable(&self) -> Option<TunableId> {
        if let Node::Input(Input::Tunable(id)) = self.0 { Some(id) } else { None }
    }

    pub(crate) fn evaluate(&self, level: u16, read: &impl Fn(Input) -> f32) -> f32 {
        let pair = |pair: &[Self; 2]| (pair[0].evaluate(level, read), pair[1].evaluate(level, read));
        match &self.0 {
            Node::Constant(value) => *value,
            Node::ByLevel(values) => {
                values.get(usize::from(level.saturating_sub(1))).or(values.last()).copied().unwrap_or(0.0)
            }
            Node::Input(input) => read(*input),
            Node::Sum(terms) => {
                let (a, b) = pair(terms);
                a + b
            }
            Node::Product(terms) => {
                let (a, b) = pair(terms);
                a * b
            }
            Node::Quotient(terms) => match pair(terms) {
                (a, 0.0) => a,
                (a, b) => a / b,
            },
            Node::Function(function, parts) => function
                .apply(std::array::from_fn(|place| parts.get(place).map_or(0.0, |part| part.evaluate(level, read)))),
            Node::Level => level.into(),
            Node::Custom(inputs, formula) => {
                formula.0(&inputs.iter().map(|input| input.evaluate(level, read)).collect::<SmallVec<[f32; 8]>>())
            }
        }
    }

    fn parts(&self) -> &[Self] {
        match &self.0 {
            Node::Constant(_) | Node::ByLevel(_) | Node::Input(_) | Node::Level => &[],
            Node::Sum(terms) | Node::Product(terms) | Node::Quotient(terms) => &**terms,
            Node::Custom(parts, _) | Node::Function(_, parts) => parts,
        }
    }

    pub(crate) fn inputs(&self) -> Vec<Input> {
        match self.0 {
            Node::Input(input) => vec![input],
            _ => self.parts().iter().flat_map(Self::inputs).collect(),
        }
    }

    /// Its [`inputs`](Self::inputs) and those of the tunables that it reads, each once. It ends even if those have a cycle.
    pub(crate) fn all_inputs(&self, tunables: &Tunables) -> Vec<Input> {
        let mut found = Vec::new();
        let mut waiting = VecDeque::from(self.inputs());
        while let Some(input) = waiting.pop_front() {
            if found.contains(&input) {
                continue;
            }
            found.push(input);
            if let Input::Tunable(id) = input {
                waiting.extend(tunables.value_of(id).into_iter().flat_map(Self::inputs));
            }
        }
        found
    }

    /// Whether it reads an attribute that `is_it` picks.
    pub(crate) fn reads(&self, tunables: &Tunables, is_it: &impl Fn(AttributeId) -> bool) -> bool {
        match self.0 {
            Node::Input(Input::Attribute(capture)) => is_it(capture.attribute),
            Node::Input(Input::Tunable(id)) => tunables.value_of(id).is_some_and(|value| value.reads(tunables, is_it)),
            _ => self.parts().iter().any(|part| part.reads(tunables, is_it)),
        }
    }

    pub(crate) fn reads_a_tunable(&self) -> bool {
        self.tunable().is_some() || self.parts().iter().any(Self::reads_a_tunable)
    }

    pub(crate) fn reads_amount(&self, amount: AmountId) -> bool {
        match self.0 {
            Node::Input(input) => input == Input::Amount(amount),
            _ => self.parts().iter().any(|part| part.reads_amount(amount)),
        }
    }

    /// The values that it has whatever it reads: one for a constant, one a level, or none.
    pub(crate) fn fixed_values(&self) -> &[f32] {
        match &self.0 {
            Node::Constant(value) => std::slice::from_ref(value),
            Node::ByLevel(values) => values,
            _ => &[],
        }
    }

    /// The length of the longest table of levels in it, given that of each tunable. There is none if it reads an actor or
    /// a spec, or runs the game's code.
    pub(super) fn levels(&self, of_tunable: &impl Fn(TunableId) -> Option<usize>) -> Option<usize> {
        match &self.0 {
            Node::Constant(_) | Node::ByLevel(_) => Some(self.fixed_values().len()),
            Node::Input(Input::Tunable(id)) => of_tunable(*id),
            Node::Input(_) | Node::Custom(..) => None,
            // It has a value for every level, of which the first is checked.
            Node::Level => Some(1),
            Node::Sum(_) | Node::Product(_) | Node::Quotient(_) | Node::Function(..) => {
                self.parts().iter().try_fold(0, |most, part| Some(part.levels(of_tunable)?.max(most)))
            }
        }
    }

    /// Lets `tune` change each constant and each table of levels in it, always in the same order.
    pub(crate) fn tune(&mut self, tune: &mut dyn FnMut(&mut Vec<f32>)) {
        let parts: &mut [Self] = match &mut self.0 {
            Node::Input(_) | Node::Level => return,
            Node::Sum(terms) | Node::Product(terms) | Node::Quotient(terms) => &mut **terms,
            Node::Custom(parts, _) | Node::Function(_, parts) => parts,
            Node::Constant(_) | Node::ByLevel(_) => {
                let mut values = self.fixed_values().to_vec();
                tune(&mut values);
                self.0 = if let [value] = values[..] { Node::Constant(value) } else { Node::ByLevel(values) };
                return;
            }
        };
        parts.iter_mut().for_each(|part| part.tune(tune));
    }

    /// What is wrong with it, if anything.
    pub(crate) fn flaw(&self) -> Option<&'static str> {
        match &self.0 {
            Node::ByLevel(values) if values.is_empty() => Some("has no levels; give at least one value"),
            _ if self.fixed_values().iter().any(|value| !value.is_finite()) => Some("is not a finite number"),
            _ => self.parts().iter().find_map(Self::flaw),
        }
    }
}

impl From<f32> for Magnitude {
    fn from(value: f32) -> Self {
        Self(Node::Constant(value))
    }
}

impl From<u8> for Magnitude {
    fn from(count: u8) -> Self {
        f32::from(count).into()
    }
}

impl From<u16> for Magnitude {
    fn from(count: u16) -> Self {
        f32::from(count).into()
    }
}

impl From<i32> for Magnitude {
    fn from(count: i32) -> Self {
        (count as f32).into()
    }
}

impl From<Duration> for Magnitude {
    fn from(duration: Duration) -> Self {
        duration.as_secs_f32().into()
    }
}

impl From<AttributeId> for Magnitude {
    fn from(attribute: AttributeId) -> Self {
        Self::target(attribute)
    }
}

impl From<AmountId> for Magnitude {
    fn from(amount: AmountId) -> Self {
        Self(Node::Input(Input::Amount(amount)))
    }
}

impl From<TunableId> for Magnitude {
    fn from(tunable: TunableId) -> Self {
        Self(Node::Input(Input::Tunable(tunable)))
    }
}
