//! Where a bone is.

use std::fmt;

use wide::f32x4;

use super::vector::V3;

/// A bone's place in the world: scaled along its own axes, then rotated, then moved.
#[derive(Clone, Copy, PartialEq)]
#[must_use]
pub struct Pose {
    /// The position, and in the last lane a 1 if it has a scale. A capture so need not read scales to know.
    pub(super) place: f32x4,
    pub(super) turn: f32x4,
    scale: f32x4,
}

impl Pose {
    /// At `position`, with no rotation and a scale of 1.
    #[inline]
    pub fn at(position: impl Into<[f32; 3]>) -> Self {
        let [x, y, z] = position.into();
        Self { place: [x, y, z, 0.0].into(), turn: [0.0, 0.0, 0.0, 1.0].into(), scale: f32x4::ONE }
    }

    /// What a game that has not said how to pose a body gives. It is not usable.
    pub(crate) fn missing() -> Self {
        Self::default().scaled([f32::MIN; 3])
    }

    /// Sets the rotation, a quaternion as `[x, y, z, w]`. It need not be of unit length.
    #[inline]
    pub fn rotated(self, rotation: impl Into<[f32; 4]>) -> Self {
        Self { turn: rotation.into().into(), ..self }
    }

    /// Sets the scale, which must be above zero. The radius of a sphere or capsule takes its largest axis.
    #[inline]
    pub fn scaled(self, scale: impl Into<[f32; 3]>) -> Self {
        let [x, y, z] = self.position();
        let scale @ [a, b, c] = scale.into();
        Self { place: [x, y, z, f32::from(scale != [1.0; 3])].into(), turn: self.turn, scale: [a, b, c, 1.0].into() }
    }

    #[inline]
    fn is_scaled(&self) -> bool {
        self.place.as_array()[3] > 0.0
    }

    pub(super) fn is_usable(&self) -> bool {
        let square: f32 = self.rotation().iter().map(|part| part * part).sum();
        let sum = self.position().iter().chain(&self.scale()).sum::<f32>() + square;
        sum.is_finite() && square > 1e-12 && self.has_usable_scale()
    }

    pub(super) fn has_usable_scale(&self) -> bool {
        self.scale().iter().all(|part| *part > 0.0 && part.is_finite())
    }

    /// The position.
    #[inline]
    pub fn position(&self) -> [f32; 3] {
        let [position @ .., _] = self.place.to_array();
        position
    }

    /// The rotation, as `[x, y, z, w]`.
    #[inline]
    pub fn rotation(&self) -> [f32; 4] {
        self.turn.to_array()
    }

    /// The scale.
    #[inline]
    pub fn scale(&self) -> [f32; 3] {
        let [scale @ .., _] = self.scale.to_array();
        scale
    }
}

impl fmt::Debug for Pose {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Pose")
            .field("position", &self.position())
            .field("rotation", &self.rotation())
            .field("scale", &self.scale())
            .finish()
    }
}

impl Default for Pose {
    fn default() -> Self {
        Self::at([0.0; 3])
    }
}

/// What makes one length another, given their squares.
#[cold]
fn stretch(to: f64, from: f64) -> f64 {
    (to / from).sqrt()
}

/// A pose between two others, at full precision.
#[derive(Clone, Copy, Debug)]
pub(super) struct BlendedPose {
    pub(super) position: V3,
    /// It is `None` if it is 1.
    scale: Option<V3>,
    /// The rotation, of any length, and two over its square length.
    axis: V3,
    w: f64,
    twice: f64,
}

impl BlendedPose {
    /// Position and scale go linearly, and rotation along the shorter arc.
    #[inline(always)]
    pub(super) fn between(from: &Pose, to: &Pose, t: f32) -> Self {
        let t = f64::from(t);
        let lerp = |from: V3, to: V3| from + (to - from) * t;
        let split = |[x, y, z, w]: [f32; 4]| (V3::from([x, y, z]), f64::from(w));
        let (a, aw) = split(from.rotation());
        let (b, bw) = split(to.rotation());
        let first = a.dot(a) + aw * aw;
        let second = b.dot(b) + bw * bw;
        // Rotations are nearly always of one length. A millionth apart, they move the result by less than that.
        let stretch = if (first - second).abs() <= first * 1e-6 { 1.0 } else { stretch(first, second) };
        let alike = stretch.copysign(a.dot(b) + aw * bw);
        let axis = lerp(a, b * alike);
        let w = aw + (bw * alike - aw) * t;
        let position = lerp(from.position().into(), to.position().into());
        let scale = (from.is_scaled() || to.is_scaled()).then(|| lerp(from.scale().into(), to.scale().into()));
        Self { position, scale, axis, w, twice: 2.0 / (axis.dot(axis) + w * w) }
    }

    #[inline]
    fn turn(&self, vector: V3, w: f64) -> V3 {
        let side = self.axis.cross(vector);
        vector + (side * w + self.axis.cross(side)) * self.twice
    }

    #[inline]
    pub(super) fn rotate(&self, vector: V3) -> V3 {
        self.turn(vector, self.w)
    }

    #[inline]
    pub(super) fn unrotate(&self, vector: V3) -> V3 {
        self.turn(vector, -self.w)
    }

    #[inline]
    pub(super) fn scale(&self) -> V3 {
        self.scale.unwrap_or(V3([1.0; 3]))
    }

    #[inline]
    pub(super) fn radius(&self, radius: f64) -> f64 {
        self.scale.map_or(radius, |scale| radius * scale.largest())
    }

    #[inline]
    fn carry(&self, vector: V3) -> V3 {
        self.rotate(self.scale.map_or(vector, |scale| vector.scaled(scale)))
    }

    #[inline]
    pub(super) fn place(&self, point: V3) -> V3 {
        if point == V3::default() { self.position } else { self.position + self.carry(point) }
    }

    /// The points that are `half` to either side of `centre` on the bone.
    #[inline(always)]
    pub(super) fn ends(&self, centre: V3, half: V3) -> [V3; 2] {
        let centre = self.place(centre);
        let half = self.carry(half);
        [centre - half, centre + half]
    }

    pub(super) fn narrow(&self) -> Pose {
        let shrink = (self.twice / 2.0).sqrt();
        let [x, y, z] = (self.axis * shrink).narrow();
        Pose::at(self.position.narrow()).rotated([x, y, z, (self.w * shrink) as f32]).scaled(self.scale().narrow())
    }
}
