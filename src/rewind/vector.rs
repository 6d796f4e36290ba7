//! The little vector arithmetic that traces need.
//!
//! It is in `f64`, because a grazing shot at 200 m needs more than `f32` has. It uses only operations that
//! IEEE 754 rounds exactly, so a trace gives the same bits on every platform.

use std::ops::{Add, Mul, Sub};

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) struct V3(pub(super) [f64; 3]);

impl V3 {
    #[inline]
    pub(super) fn zip(self, other: Self, join: impl Fn(f64, f64) -> f64) -> Self {
        Self([join(self.0[0], other.0[0]), join(self.0[1], other.0[1]), join(self.0[2], other.0[2])])
    }

    #[inline]
    pub(super) fn dot(self, other: Self) -> f64 {
        self.0[0] * other.0[0] + self.0[1] * other.0[1] + self.0[2] * other.0[2]
    }

    #[inline]
    pub(super) fn cross(self, other: Self) -> Self {
        let Self([a, b, c]) = self;
        let Self([x, y, z]) = other;
        Self([b * z - c * y, c * x - a * z, a * y - b * x])
    }

    #[inline]
    pub(super) fn length(self) -> f64 {
        self.dot(self).sqrt()
    }

    #[inline]
    pub(super) fn unit(self) -> Option<Self> {
        Some(self.length()).filter(|length| length.is_normal()).map(|length| self * (1.0 / length))
    }

    #[inline]
    pub(super) fn scaled(self, scale: Self) -> Self {
        self.zip(scale, |a, b| a * b)
    }

    #[inline]
    pub(super) fn largest(self) -> f64 {
        self.0[0].max(self.0[1]).max(self.0[2])
    }

    #[inline]
    pub(super) fn narrow(self) -> [f32; 3] {
        self.0.map(|part| part as f32)
    }
}

impl From<[f32; 3]> for V3 {
    #[inline]
    fn from([x, y, z]: [f32; 3]) -> Self {
        Self([x.into(), y.into(), z.into()])
    }
}

impl Add for V3 {
    type Output = Self;

    #[inline]
    fn add(self, other: Self) -> Self {
        self.zip(other, |a, b| a + b)
    }
}

impl Sub for V3 {
    type Output = Self;

    #[inline]
    fn sub(self, other: Self) -> Self {
        self.zip(other, |a, b| a - b)
    }
}

impl Mul<f64> for V3 {
    type Output = Self;

    #[inline]
    fn mul(self, factor: f64) -> Self {
        self.zip(self, |a, _| a * factor)
    }
}
