//! Places: regions, the index that finds what is in one, and numbers of a stated precision.
//!
//! It uses only operations that round alike on every platform, and no answer depends on how the index came to be.

mod blend;
mod finite;
mod grid;
mod precision;
mod region;

pub(crate) use blend::blend;
pub(crate) use finite::{Finiteness, watch_numbers};
pub(crate) use grid::{Grid, Locator};
pub use precision::{Angle, Direction, Position};
pub use region::Region;

pub(crate) type Point = [f32; 3];

/// Where something was when a tick began, and where it is at that tick's end.
#[derive(Clone, Copy, Default)]
pub(crate) struct Travel {
    pub(crate) from: Point,
    pub(crate) to: Point,
}

/// A position, with the count of teleports that says which others it is on the way to.
#[derive(Clone, Copy)]
pub(crate) struct Spot {
    pub(crate) point: Point,
    pub(crate) teleports: u32,
}

impl Spot {
    /// `share` of the way to `next`, unless there is a teleport in between.
    pub(crate) fn towards(self, next: Self, share: f32) -> Self {
        let point = along(self.point, minus(next.point, self.point), share);
        if self.teleports == next.teleports { Self { point, ..self } } else { self }
    }

    /// The way here from `earlier`. There is none across a teleport.
    pub(crate) fn since(self, earlier: Option<Self>) -> Travel {
        let start = earlier.filter(|earlier| earlier.teleports == self.teleports).unwrap_or(self);
        Travel { from: start.point, to: self.point }
    }
}

impl Travel {
    pub(crate) fn length(self) -> f32 {
        distance(self.from, self.to)
    }
}

/// `from` plus `times` of `step`.
#[inline]
pub(crate) fn along(from: Point, step: Point, times: f32) -> Point {
    std::array::from_fn(|axis| from[axis] + step[axis] * times)
}

#[inline]
pub(crate) fn minus(a: Point, b: Point) -> Point {
    std::array::from_fn(|axis| a[axis] - b[axis])
}

#[inline]
pub(crate) fn dot(a: Point, b: Point) -> f32 {
    a[0] * b[0] + a[1] * b[1] + a[2] * b[2]
}

#[inline]
pub(crate) fn distance(a: Point, b: Point) -> f32 {
    let gap = minus(a, b);
    dot(gap, gap).sqrt()
}
