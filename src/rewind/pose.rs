//! Where a bone is.

use super::vector::V3;

/// A bone's place in the world: scaled along its own axes, then rotated, then moved.
#[derive(Clone, Copy, Debug, PartialEq)]
#[must_use]
#[repr(C)]
pub struct Pose {
    pub(super) position: [f32; 3],
    pub(super) rotation: [f32; 4],
    pub(super) scale: [f32; 3],
}

impl Pose {
    /// At `position`, with no rotation and a scale of 1.
    #[inline]
    pub fn at(position: impl Into<[f32; 3]>) -> Self {
        Self { position: position.into(), rotation: [0.0, 0.0, 0.0, 1.0], scale: [1.0; 3] }
    }

    /// Sets the rotation, a quaternion as `[x, y, z, w]`. It need not be of unit length.
    #[inline]
    pub fn rotated(self, rotation: impl Into<[f32; 4]>) -> Self {
        Self { rotation: rotation.into(), ..self }
    }

    /// Sets the scale, which must be above zero. The radius of a sphere or capsule takes its largest axis.
    #[inline]
    pub fn scaled(self, scale: impl Into<[f32; 3]>) -> Self {
        Self { scale: scale.into(), ..self }
    }

    pub(super) fn is_usable(&self) -> bool {
        let square: f32 = self.rotation.iter().map(|part| part * part).sum();
        let sum = self.position.iter().chain(&self.scale).sum::<f32>() + square;
        sum.is_finite() && square > 1e-12 && self.scale.iter().all(|part| *part > 0.0)
    }

    /// The position.
    pub fn position(&self) -> [f32; 3] {
        self.position
    }

    /// The rotation, as `[x, y, z, w]`.
    pub fn rotation(&self) -> [f32; 4] {
        self.rotation
    }

    /// The scale.
    pub fn scale(&self) -> [f32; 3] {
        self.scale
    }
}

impl Default for Pose {
    fn default() -> Self {
        Self::at([0.0; 3])
    }
}

/// A pose between two others, at full precision.
#[derive(Clone, Copy, Debug)]
pub(super) struct Placement {
    pub(super) position: V3,
    pub(super) scale: V3,
    /// The rotation, of any length, and two over its square length.
    axis: V3,
    w: f64,
    twice: f64,
}

impl Placement {
    /// Position and scale go linearly, and rotation along the shorter arc.
    #[inline(always)]
    pub(super) fn between(from: &Pose, to: &Pose, t: f32) -> Self {
        let t = f64::from(t);
        let lerp = |from: V3, to: V3| from + (to - from) * t;
        let split = |[x, y, z, w]: [f32; 4]| (V3::from([x, y, z]), f64::from(w));
        let ((a, aw), (b, bw)) = (split(from.rotation), split(to.rotation));
        let alike = ((a.dot(a) + aw * aw) / (b.dot(b) + bw * bw)).sqrt().copysign(a.dot(b) + aw * bw);
        let (axis, w) = (lerp(a, b * alike), aw + (bw * alike - aw) * t);
        let (position, scale) =
            (lerp(from.position.into(), to.position.into()), lerp(from.scale.into(), to.scale.into()));
        Self { position, scale, axis, w, twice: 2.0 / (axis.dot(axis) + w * w) }
    }

    #[inline]
    fn turn(&self, vector: V3, w: f64) -> V3 {
        let side = self.axis.cross(vector) * self.twice;
        vector + side * w + self.axis.cross(side)
    }

    #[inline]
    pub(super) fn rotate(&self, vector: V3) -> V3 {
        self.turn(vector, self.w)
    }

    #[inline]
    pub(super) fn unrotate(&self, vector: V3) -> V3 {
        self.turn(vector, -self.w)
    }

    pub(super) fn place(&self, point: V3) -> V3 {
        self.position + self.rotate(point.scaled(self.scale))
    }

    pub(super) fn narrow(&self) -> Pose {
        let shrink = (self.twice / 2.0).sqrt();
        let [x, y, z] = (self.axis * shrink).narrow();
        Pose {
            position: self.position.narrow(),
            rotation: [x, y, z, (self.w * shrink) as f32],
            scale: self.scale.narrow(),
        }
    }
}
