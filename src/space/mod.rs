//! Places: regions, the index that finds what is in one, and numbers of a stated precision.
//!
//! It uses only operations that round alike on every platform, and no answer depends on how the index came to be.

mod grid;
mod precision;
mod region;

pub(crate) use grid::{Grid, Locator};
pub use precision::{Angle, Direction, Position};
pub use region::Region;

pub(crate) type Point = [f32; 3];

fn minus(a: Point, b: Point) -> Point {
    std::array::from_fn(|axis| a[axis] - b[axis])
}

fn dot(a: Point, b: Point) -> f32 {
    a[0] * b[0] + a[1] * b[1] + a[2] * b[2]
}

pub(crate) fn distance(a: Point, b: Point) -> f32 {
    let gap = minus(a, b);
    dot(gap, gap).sqrt()
}
