//! How modifiers combine.

use serde::{Deserialize, Serialize};

/// What a modifier does to an attribute. Held modifiers combine as
///
/// `(base + Σ add) × (1 + Σ (multiply − 1)) ÷ (1 + Σ (divide − 1)) × Π compound + Σ final add`
///
/// and a divisor of zero counts as 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Op {
    /// Adds to the base, before any factor.
    Add,
    /// A factor whose bonus sums with the others: two of 1.5 make 2.
    Multiply,
    /// A divisor whose bonus sums with the others: two of 2 make 3.
    Divide,
    /// A factor that multiplies the others: two of 1.5 make 2.25.
    Compound,
    /// Adds after every factor.
    FinalAdd,
    /// Replaces the result. The newest wins.
    Override,
}

impl Op {
    /// How far `stacks` of `value` are from having no effect on `base`.
    pub(crate) fn strength(self, value: f32, stacks: u16, base: f32) -> f32 {
        let mut alone = Aggregate::NONE;
        alone.include(self, value, stacks);
        let change = match self {
            Self::Add => alone.add,
            Self::Multiply => alone.multiply - 1.0,
            Self::Divide => alone.divide - 1.0,
            Self::Compound => alone.compound - 1.0,
            Self::FinalAdd => alone.final_add,
            Self::Override => value - base,
        };
        change.abs()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Aggregate {
    add: f32,
    multiply: f32,
    divide: f32,
    compound: f32,
    final_add: f32,
    replace: Option<f32>,
}

impl Aggregate {
    pub(crate) const NONE: Self =
        Self { add: 0.0, multiply: 1.0, divide: 1.0, compound: 1.0, final_add: 0.0, replace: None };

    /// Counts one modifier `stacks` times. A value that is not finite counts for nothing.
    pub(crate) fn include(&mut self, op: Op, value: f32, stacks: u16) {
        if !value.is_finite() {
            return;
        }
        let times = f32::from(stacks);
        match op {
            Op::Add => self.add += value * times,
            Op::Multiply => self.multiply += (value - 1.0) * times,
            Op::Divide => self.divide += (value - 1.0) * times,
            // `powi` may round differently from one platform to the next.
            Op::Compound => {
                for _ in 0..stacks {
                    self.compound *= value;
                }
            }
            Op::FinalAdd => self.final_add += value * times,
            Op::Override => self.replace = Some(value),
        }
    }

    /// Like [`apply`](Self::apply), and a `base` that is not finite stays so, for whoever reads it to refuse.
    pub(crate) fn adjust(&self, base: f32) -> f32 {
        if base.is_finite() && *self != Self::NONE { self.apply(base) } else { base }
    }

    /// The result for `base`. It is always finite.
    pub(crate) fn apply(&self, base: f32) -> f32 {
        let divisor = if self.divide == 0.0 { 1.0 } else { self.divide };
        let result =
            self.replace.unwrap_or((base + self.add) * self.multiply / divisor * self.compound + self.final_add);
        if result.is_nan() { base } else { result.clamp(f32::MIN, f32::MAX) }
    }
}
