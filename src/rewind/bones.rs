//! The poses of one tick, stored four bones at a time.
//!
//! A trace looks at every position of a body that it comes near, and at few rotations, so those are kept
//! apart. Scales are kept only for a body that has one.

use wide::f32x4;

use super::Pose;

pub(super) type Quad<const N: usize> = [f32x4; N];

/// A box, in the first three lanes. Every pose between two lies within the union of theirs.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Bounds {
    pub(super) low: f32x4,
    pub(super) high: f32x4,
}

impl Bounds {
    pub(super) const EMPTY: Self =
        Self { low: f32x4::from_array([f32::MAX; 4]), high: f32x4::from_array([f32::MIN; 4]) };

    #[inline]
    pub(super) fn union(&self, other: &Self) -> Self {
        Self { low: self.low.fast_min(other.low), high: self.high.fast_max(other.high) }
    }
}

/// Where one body's bones are in a [`Bones`].
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Span {
    start: u32,
    scales: Option<u32>,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Bones {
    positions: Vec<Quad<3>>,
    rotations: Vec<Quad<4>>,
    scales: Vec<Quad<3>>,
}

/// Four poses as positions, rotations and scales. Each load takes what lies together in memory.
#[inline(always)]
fn transpose(poses: &[Pose; 4]) -> (Quad<3>, Quad<4>, Quad<3>) {
    let gather =
        |four: fn(&Pose) -> [f32; 4]| f32x4::transpose(poses.each_ref().map(|pose| f32x4::from_array(four(pose))));
    let [position @ .., _] = gather(|pose| [pose.position[0], pose.position[1], pose.position[2], pose.rotation[0]]);
    let [_, scale @ ..] = gather(|pose| [pose.rotation[3], pose.scale[0], pose.scale[1], pose.scale[2]]);
    (position, gather(|pose| pose.rotation), scale)
}

impl Bones {
    pub(super) fn clear(&mut self) {
        self.positions.clear();
        self.rotations.clear();
        self.scales.clear();
    }

    /// Leaves the room of a body that is absent.
    pub(super) fn skip(&mut self, quads: usize) {
        self.positions.resize(self.positions.len() + quads, Default::default());
        self.rotations.resize(self.positions.len(), Default::default());
    }

    /// Stores a body whose poses have been padded to a multiple of four. Returns its place, the box around
    /// hitboxes of `reach` on it, and its largest scale, unless a pose is not usable.
    #[inline(always)]
    pub(super) fn push(&mut self, poses: &[Pose], reach: f32) -> Option<(Span, Bounds, f32)> {
        let (quads, start, one) = (poses.as_chunks().0, self.positions.len() as u32, f32x4::ONE);
        let (mut low, mut high) = ([f32x4::splat(f32::MAX); 3], [f32x4::splat(f32::MIN); 3]);
        let (mut sum, mut shortest, mut smallest, mut largest) = (f32x4::ZERO, one, low[0], high[0]);
        for quad in quads {
            let (position, [x, y, z, w], scale) = transpose(quad);
            let square = x * x + y * y + z * z + w * w;
            for axis in 0..3 {
                (low[axis], high[axis]) = (low[axis].fast_min(position[axis]), high[axis].fast_max(position[axis]));
                (smallest, largest) = (smallest.fast_min(scale[axis]), largest.fast_max(scale[axis]));
            }
            sum += (position[0] + position[1] + position[2]) + (scale[0] + scale[1] + scale[2]) + square;
            shortest = shortest.fast_min(square);
            self.positions.push(position);
            self.rotations.push([x, y, z, w]);
        }
        if !(sum.is_finite() & shortest.simd_gt(f32x4::splat(1e-12)) & smallest.simd_gt(f32x4::ZERO)).all() {
            return None;
        }
        let scales = (!(smallest.simd_eq(one) & largest.simd_eq(one)).all()).then(|| {
            self.scales.extend(quads.iter().map(|quad| transpose(quad).2));
            (self.scales.len() - quads.len()) as u32
        });
        let [a, b, c, d] = f32x4::transpose([low[0], low[1], low[2], low[2]]);
        let low = a.fast_min(b).fast_min(c.fast_min(d));
        let [a, b, c, d] = f32x4::transpose([high[0], high[1], high[2], largest]);
        let high = a.fast_max(b).fast_max(c.fast_max(d));
        let scale = high.as_array()[3];
        Some((Span { start, scales }, Bounds { low: low - reach * scale, high: high + reach * scale }, scale))
    }

    #[inline]
    pub(super) fn positions(&self, span: Span, quads: usize) -> &[Quad<3>] {
        &self.positions[span.start as usize..][..quads]
    }

    /// Starts bringing a body into the cache. Old ticks are never there, and these misses overlap.
    #[inline(always)]
    pub(super) fn warm(&self, start: usize, quads: usize) {
        let (positions, rotations) = (&self.positions[start..][..quads], &self.rotations[start..][..quads]);
        for (position, rotation) in positions.iter().zip(rotations) {
            std::hint::black_box((position[2].as_array()[3], rotation[3].as_array()[3]));
        }
    }

    #[inline(always)]
    pub(super) fn pose(&self, span: Span, bone: usize) -> Pose {
        #[inline(always)]
        fn lane<const N: usize>(quads: &[Quad<N>], start: u32, bone: usize) -> [f32; N] {
            quads[start as usize + bone / 4].each_ref().map(|part| part.as_array()[bone % 4])
        }
        let scale = span.scales.map_or([1.0; 3], |start| lane(&self.scales, start, bone));
        Pose {
            position: lane(&self.positions, span.start, bone),
            rotation: lane(&self.rotations, span.start, bone),
            scale,
        }
    }
}
