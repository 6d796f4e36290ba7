//! Attributes, and the arithmetic that modifies them.
//!
//! A current value is always worked out from the base and the modifiers held, never adjusted in place, so taking a
//! modifier off leaves no rounding behind.

mod aggregate;
mod function;
mod magnitude;
mod tuned;

use serde::{Deserialize, Serialize};

pub(crate) use aggregate::Aggregate;
pub use aggregate::Op;
pub(crate) use function::Function;
pub use magnitude::Magnitude;
pub(crate) use magnitude::{Capture, CustomFormula, Input, Node as MagnitudeNode, Side, Tunables};
pub(crate) use tuned::{TUNABLE_DEPTH, TunedValues};

use crate::base::id::Audience;

/// The definition of a number that every actor has, such as health or move speed.
///
/// An attribute has a *base* value, which instant and periodic effects change, and a *current* one,
/// which is the base with every held modifier on top.
#[derive(Clone, Debug, Serialize)]
#[must_use]
pub struct Attribute {
    pub(crate) initial: f32,
    pub(crate) formula: Option<Magnitude>,
    pub(crate) min: Option<Magnitude>,
    pub(crate) max: Option<Magnitude>,
    pub(crate) keeps: Keeps,
    pub(crate) audience: Audience,
}

/// What stays the same about an attribute when its maximum changes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize)]
#[non_exhaustive]
pub enum Keeps {
    /// 50 of 100 becomes 50 of 200.
    #[default]
    Value,
    /// 50 of 100 becomes 100 of 200.
    Share,
    /// 50 of 100 becomes 150 of 200. A maximum that falls never takes the last point above the minimum, and one that
    /// rises does not lift a value that is at the minimum.
    Distance,
}

impl Keeps {
    /// What `value` becomes when its maximum goes from `old` to `new`.
    pub(crate) fn follow(self, value: f32, [old, new]: [f32; 2]) -> f32 {
        // What is full stays exactly full, however the arithmetic would round.
        match self {
            Self::Share | Self::Distance if value == old => new,
            Self::Share if old > 0.0 => (f64::from(value) * f64::from(new) / f64::from(old)) as f32,
            Self::Distance => value + (new - old),
            Self::Share | Self::Value => value,
        }
    }
}

impl Attribute {
    /// An attribute that starts at `initial`, with no limits.
    pub fn new(initial: f32) -> Self {
        Self { initial, formula: None, min: None, max: None, keeps: Keeps::Value, audience: Audience::Everyone }
    }

    /// An attribute whose base is always `formula` of the actor's other attributes.
    ///
    /// Effects can hold modifiers on it, but nothing can change its base.
    pub fn derived(formula: impl Into<Magnitude>) -> Self {
        Self { formula: Some(formula.into()), ..Self::new(0.0) }
    }

    /// The lowest value of both base and current: a number, or another attribute.
    pub fn min(mut self, bound: impl Into<Magnitude>) -> Self {
        self.min = Some(bound.into());
        self
    }

    /// The highest value of both base and current: a number, or another attribute.
    pub fn max(mut self, bound: impl Into<Magnitude>) -> Self {
        self.max = Some(bound.into());
        self
    }

    /// What its base keeps when its [`max`](Self::max) changes. The default is its value.
    pub fn keeps(mut self, keeps: Keeps) -> Self {
        self.keeps = keeps;
        self
    }

    /// Who is told its value. The default is everyone. Other clients read its initial value.
    pub fn audience(mut self, audience: Audience) -> Self {
        self.audience = audience;
        self
    }

    pub(crate) fn magnitudes(&self) -> impl Iterator<Item = &Magnitude> {
        [&self.formula, &self.min, &self.max].into_iter().flatten()
    }
}

/// One actor's value of one attribute.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct AttributeValue {
    pub(crate) base: f32,
    pub(crate) current: f32,
}
