//! The poses of one tick.
//!
//! A body's bones lie together: first all the positions, four bones at a time, then each rotation. A trace
//! looks at every position of a body that it comes near, and at few rotations. Scales are kept only for a
//! body that has one.

use std::ops::Range;

use prefetch_index::prefetch_index;
use wide::f32x4;

use super::Pose;

/// The vectors that four bones take: three of positions, and four of rotations.
const QUAD: usize = 7;
/// The vectors in a line of the cache.
const LINE: usize = 4;

/// A box around bones, and in the last lane of `high` how far hitboxes reach from them. Every pose between two
/// lies within the union of theirs.
#[derive(Clone, Copy, Debug)]
pub(super) struct Bounds {
    pub(super) low: f32x4,
    pub(super) high: f32x4,
}

impl Bounds {
    pub(super) const EMPTY: Self =
        Self { low: f32x4::from_array([f32::MAX; 4]), high: f32x4::from_array([f32::MIN; 4]) };

    #[inline]
    pub(super) fn reaching(&self, reach: f32) -> Self {
        let [x, y, z, _] = self.high.to_array();
        Self { low: self.low, high: [x, y, z, reach].into() }
    }

    pub(super) fn reach(&self) -> f32 {
        self.high.as_array()[3]
    }

    #[inline]
    pub(super) fn union(&self, other: &Self) -> Self {
        Self { low: self.low.fast_min(other.low), high: self.high.fast_max(other.high) }
    }
}

/// Where one body's bones are in a [`Bones`].
#[derive(Clone, Copy, Debug)]
pub(super) struct BoneRange {
    positions: u32,
    rotations: u32,
    scales: Option<u32>,
}

#[derive(Debug, Default)]
pub(super) struct Bones {
    vectors: Vec<f32x4>,
    /// The first vector that starts a line of the cache.
    first: usize,
    scales: Vec<[f32; 3]>,
}

impl Bones {
    /// Makes room for `quads` fours of bones. What was here is left to be written over.
    pub(super) fn reset(&mut self, quads: usize) {
        self.vectors.resize(quads * QUAD + LINE, f32x4::ZERO);
        self.first = self.vectors.as_ptr().align_offset(LINE * size_of::<f32x4>()) % LINE;
        self.scales.clear();
    }

    /// Stores a body after the first `start` fours of bones. Returns its place, the box around its bones and
    /// whether it has a scale, unless a position or a rotation is not usable.
    #[inline(always)]
    pub(super) fn store(&mut self, start: usize, quads: &[[Pose; 4]]) -> Option<(BoneRange, Bounds, bool)> {
        let start = self.first + start * QUAD;
        let (positions, rotations) = self.vectors[start..][..quads.len() * QUAD].split_at_mut(quads.len() * 3);
        let span = BoneRange { positions: start as u32, rotations: (start + positions.len()) as u32, scales: None };
        let mut bounds = Bounds::EMPTY;
        let mut sum = f32x4::ZERO;
        let mut shortest = f32x4::ONE;
        for ((quad, positions), rotations) in
            quads.iter().zip(positions.as_chunks_mut().0).zip(rotations.as_chunks_mut().0)
        {
            let [a, b, c, d] = quad.each_ref().map(|pose| pose.place);
            let low = a.fast_min(b).fast_min(c.fast_min(d));
            let high = a.fast_max(b).fast_max(c.fast_max(d));
            bounds = bounds.union(&Bounds { low, high });
            let [x, y, z, _] = f32x4::transpose([a, b, c, d]);
            *positions = [x, y, z];
            let turns = quad.each_ref().map(|pose| pose.turn);
            *rotations = turns;
            let [a, b, c, d] = turns.map(|turn| turn * turn);
            let fold = |a: f32x4, b: f32x4| a.interleave_low(b) + a.interleave_high(b);
            let square = fold(fold(a, c), fold(b, d));
            sum += (x + y) + (z + square);
            shortest = shortest.fast_min(square);
        }
        let is_scaled = bounds.high.simd_gt(f32x4::ZERO).to_bitmask() & 0b1000 != 0;
        (sum.is_finite() & shortest.simd_gt(f32x4::splat(1e-12))).all().then_some((span, bounds, is_scaled))
    }

    /// Adds the scales of the body at `span`. Returns the largest, unless one is not usable.
    pub(super) fn store_scales(&mut self, span: &mut BoneRange, poses: &[Pose]) -> Option<f32> {
        span.scales = Some(self.scales.len() as u32);
        self.scales.extend(poses.iter().map(Pose::scale));
        poses.iter().all(Pose::has_usable_scale).then(|| poses.iter().flat_map(Pose::scale).fold(0.0, f32::max))
    }

    #[inline]
    pub(super) fn positions(&self, span: BoneRange, quads: Range<usize>) -> &[[f32x4; 3]] {
        self.vectors[span.positions as usize + quads.start * 3..][..quads.len() * 3].as_chunks().0
    }

    /// Starts bringing the positions of the body at `start` into the cache. Old ticks are never there.
    #[inline(always)]
    pub(super) fn warm_positions(&self, start: usize, quads: usize) {
        self.warm::<3>(start * QUAD, quads);
    }

    #[inline(always)]
    pub(super) fn warm_rotations(&self, start: usize, quads: usize) {
        self.warm::<4>(start * QUAD + quads * 3, quads);
    }

    /// `quads` times `EACH` vectors, which is `EACH` lines for every four.
    #[inline(always)]
    fn warm<const EACH: usize>(&self, mut at: usize, quads: usize) {
        let end = at + quads * EACH;
        while at < end {
            for line in 0..EACH {
                prefetch_index(&self.vectors, self.first + at + line * LINE);
            }
            at += EACH * LINE;
        }
    }

    #[inline(always)]
    pub(super) fn pose(&self, span: BoneRange, bone: usize) -> Pose {
        let quad = &self.vectors[span.positions as usize + bone / 4 * 3..][..3];
        let pose = Pose::at(std::array::from_fn(|axis| quad[axis].as_array()[bone % 4]))
            .rotated(self.vectors[span.rotations as usize + bone]);
        span.scales.map_or(pose, |start| pose.scaled(self.scales[start as usize + bone]))
    }
}
