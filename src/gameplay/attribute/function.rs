//! The arithmetic of formulas. A condition is a number too: 1 if it holds, and 0 if not.

use serde::Serialize;

use crate::base::math;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub(crate) enum Function {
    Add,
    Subtract,
    Multiply,
    Divide,
    Negate,
    Less,
    AtMost,
    More,
    AtLeast,
    Equal,
    Unequal,
    And,
    Or,
    Not,
    If,
    Min,
    Max,
    Clamp,
    Lerp,
    Abs,
    Floor,
    Ceil,
    Round,
    Sqrt,
    Power,
    Modulo,
}

impl Function {
    /// Those that are written with a name, and how many numbers each takes.
    pub(crate) const NAMED: [(&str, Self, usize); 12] = [
        ("if", Self::If, 3),
        ("min", Self::Min, 2),
        ("max", Self::Max, 2),
        ("clamp", Self::Clamp, 3),
        ("lerp", Self::Lerp, 3),
        ("abs", Self::Abs, 1),
        ("floor", Self::Floor, 1),
        ("ceil", Self::Ceil, 1),
        ("round", Self::Round, 1),
        ("sqrt", Self::Sqrt, 1),
        ("pow", Self::Power, 2),
        ("mod", Self::Modulo, 2),
    ];

    pub(crate) fn compares(self) -> bool {
        matches!(self, Self::Less | Self::AtMost | Self::More | Self::AtLeast | Self::Equal | Self::Unequal)
    }

    /// The values past those that it takes are ignored.
    pub(crate) fn apply(self, [a, b, c]: [f32; 3]) -> f32 {
        // `f32::min` may pick either zero, and would hide a value that is not a number.
        let min = |a: f32, b: f32| if b < a || b.is_nan() { b } else { a };
        let max = |a: f32, b: f32| if b > a || b.is_nan() { b } else { a };
        match self {
            Self::Add => a + b,
            Self::Subtract => a - b,
            Self::Multiply => a * b,
            Self::Divide if b == 0.0 => a,
            Self::Divide => a / b,
            Self::Negate => -a,
            Self::Less => (a < b).into(),
            Self::AtMost => (a <= b).into(),
            Self::More => (a > b).into(),
            Self::AtLeast => (a >= b).into(),
            Self::Equal => (a == b).into(),
            Self::Unequal => (a != b).into(),
            Self::And => (a != 0.0 && b != 0.0).into(),
            Self::Or => (a != 0.0 || b != 0.0).into(),
            Self::Not => (a == 0.0).into(),
            Self::If if a != 0.0 => b,
            Self::If => c,
            Self::Min => min(a, b),
            Self::Max => max(a, b),
            Self::Clamp => max(min(a, c), b),
            Self::Lerp => a + (b - a) * c,
            Self::Abs => a.abs(),
            Self::Floor => a.floor(),
            Self::Ceil => a.ceil(),
            Self::Round => a.round(),
            Self::Sqrt => max(a, 0.0).sqrt(),
            Self::Power => math::powf(a, b),
            Self::Modulo if b == 0.0 => 0.0,
            Self::Modulo => a - b * (a / b).floor(),
        }
    }
}
