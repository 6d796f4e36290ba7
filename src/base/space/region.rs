//! A part of space.

use std::f32::consts::PI;

use super::{Point, distance, dot, minus};
use crate::base::math;

/// A part of space to look for actors in. It includes its surface. One that is made with a NaN is empty.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Region(Shape);

#[derive(Clone, Copy, Debug, PartialEq)]
enum Shape {
    Sphere { centre: Point, radius: f32 },
    Cuboid { low: Point, high: Point },
    Cone { apex: Point, axis: Point, range: f32, cosine: f32 },
    Segment { from: Point, to: Point, radius: f32 },
}

impl Region {
    /// All that is within `radius` of `centre`.
    pub fn sphere(centre: impl Into<[f32; 3]>, radius: f32) -> Self {
        Self(Shape::Sphere { centre: centre.into(), radius })
    }

    /// The box along the axes that reaches `half_size` from `centre` each way.
    pub fn cuboid(centre: impl Into<[f32; 3]>, half_size: impl Into<[f32; 3]>) -> Self {
        let centre = centre.into();
        let half_size = half_size.into();
        Self(Shape::Cuboid { low: minus(centre, half_size), high: minus(centre, half_size.map(|half| -half)) })
    }

    /// All that is within `range` of `apex`, and within `half_angle` radians of `direction`. So π/2 is a half sphere.
    pub fn cone(apex: impl Into<[f32; 3]>, direction: impl Into<[f32; 3]>, range: f32, half_angle: f32) -> Self {
        let cosine = math::cos(half_angle.clamp(0.0, PI));
        let direction = direction.into();
        let length = dot(direction, direction).sqrt();
        Self(Shape::Cone { apex: apex.into(), axis: direction.map(|part| part / length), range, cosine })
    }

    /// All that is within `radius` of the line between two points.
    pub fn segment(from: impl Into<[f32; 3]>, to: impl Into<[f32; 3]>, radius: f32) -> Self {
        Self(Shape::Segment { from: from.into(), to: to.into(), radius })
    }

    /// Whether `point` is in it.
    #[inline]
    pub fn contains(&self, point: impl Into<[f32; 3]>) -> bool {
        match self.0 {
            // Nearly every search is of a sphere, and asks this of each actor near it. The whole would not be inlined.
            Shape::Sphere { centre, radius } => distance(point.into(), centre) <= radius,
            _ => self.any_shape_contains(point.into()),
        }
    }

    #[inline(never)]
    fn any_shape_contains(&self, point: Point) -> bool {
        match self.0 {
            Shape::Sphere { centre, radius } => distance(point, centre) <= radius,
            Shape::Cuboid { low, high } => (0..3).all(|axis| (low[axis]..=high[axis]).contains(&point[axis])),
            Shape::Cone { apex, axis, range, cosine } => {
                let far = distance(point, apex);
                far <= range && dot(minus(point, apex), axis) >= cosine * far
            }
            Shape::Segment { from, to, radius } => distance_to_segment(point, from, to) <= radius,
        }
    }

    /// The corners of a box that holds it, with room for the rounding in [`contains`](Self::contains).
    pub(super) fn bounds(&self) -> [Point; 2] {
        let (a, b, reach) = match self.0 {
            Shape::Sphere { centre, radius } => (centre, centre, radius),
            Shape::Cuboid { low, high } => (low, high, 0.0),
            Shape::Cone { apex, range, .. } => (apex, apex, range),
            Shape::Segment { from, to, radius } => (from, to, radius),
        };
        let reach = |axis: usize| reach + (reach.abs() + a[axis].abs() + b[axis].abs()) * 1e-5;
        let low = std::array::from_fn(|axis| (a[axis].min(b[axis]) - reach(axis)).max(f32::MIN));
        let high = std::array::from_fn(|axis| (a[axis].max(b[axis]) + reach(axis)).min(f32::MAX));
        [low, high]
    }
}

fn distance_to_segment(point: Point, from: Point, to: Point) -> f32 {
    let line = minus(to, from);
    let offset = minus(point, from);
    let length_squared = dot(line, line);
    let share = if length_squared > 0.0 { (dot(offset, line) / length_squared).clamp(0.0, 1.0) } else { 0.0 };
    distance(offset, line.map(|part| part * share))
}
