//! The little geometry that the bots and the checks need.

pub type Vector = [f32; 3];

/// The way from `from` to `to`.
pub fn way(from: Vector, to: Vector) -> Vector {
    std::array::from_fn(|axis| to[axis] - from[axis])
}

fn dot(a: Vector, b: Vector) -> f32 {
    a[0] * b[0] + a[1] * b[1] + a[2] * b[2]
}

pub fn distance(from: Vector, to: Vector) -> f32 {
    let gap = way(from, to);
    dot(gap, gap).sqrt()
}

/// The direction from `from` to `to`, one long unless they are the same.
pub fn direction(from: Vector, to: Vector) -> Vector {
    let length = distance(from, to).max(f32::EPSILON);
    way(from, to).map(|part| part / length)
}

/// How near the segment from `from` to `to` comes to `point`.
pub fn nearest_pass(from: Vector, to: Vector, point: Vector) -> f32 {
    let forward = direction(from, to);
    let along = dot(way(from, point), forward).clamp(0.0, distance(from, to));
    distance(point, std::array::from_fn(|axis| from[axis] + forward[axis] * along))
}
