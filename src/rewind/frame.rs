//! Every tracked body at one tick, laid out for culling.

use std::sync::Arc;

use wide::{f32x4, f32x8};

use super::trace::Probe;
use super::vector::V3;
use super::{Pose, Rig};
use crate::tick::Tick;

const LANES: usize = 8;

#[derive(Clone, Debug)]
pub(super) struct Tracked<K> {
    pub(super) key: K,
    pub(super) rig: Rig,
    /// Tells this spell of being tracked from another under the same key.
    pub(super) spell: u64,
}

/// The box around a body's bones, and their largest scale. Every pose between two lies within their union.
#[derive(Clone, Copy, Debug)]
pub(super) struct Bounds {
    low: f32x4,
    high: f32x4,
    pub(super) scale: f32,
}

impl Bounds {
    /// `None` if a pose is not usable.
    #[inline]
    pub(super) fn of(poses: &[Pose]) -> Option<Self> {
        let wide = |[x, y, z]: [f32; 3], last: f32| f32x4::from_array([x, y, z, last]);
        let (mut low, mut high) = (f32x4::splat(f32::MAX), f32x4::splat(f32::MIN));
        let (mut least, mut most, mut sum, mut turns) = (low, high, f32x4::ZERO, true);
        for pose in poses {
            // The fourth lanes are what lies next in memory, and are ignored.
            let [x, y, z] = pose.scale;
            let (position, rotation) = (wide(pose.position, pose.rotation[0]), f32x4::from_array(pose.rotation));
            let scale = f32x4::from_array([pose.rotation[3], x, y, z]);
            (low, high, least, most) =
                (low.fast_min(position), high.fast_max(position), least.fast_min(scale), most.fast_max(scale));
            sum += position + rotation + scale;
            turns &= rotation.abs().simd_gt(f32x4::splat(1e-6)).any();
        }
        let ([_, least @ ..], [_, x, y, z]) = (least.to_array(), most.to_array());
        (turns && sum.is_finite().all() && least.iter().all(|scale| *scale > 0.0)).then(|| Self {
            low,
            high,
            scale: x.max(y).max(z),
        })
    }

    #[inline]
    fn union(&self, other: &Self) -> Self {
        Self {
            low: self.low.fast_min(other.low),
            high: self.high.fast_max(other.high),
            scale: self.scale.max(other.scale),
        }
    }
}

/// The bounding spheres of eight bodies. An empty lane has a radius that nothing is within.
#[derive(Clone, Copy, Debug)]
struct Block {
    centre: [[f32; LANES]; 3],
    radius: [f32; LANES],
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Entry {
    /// Where its poses start in this frame, and in the next if it moves there smoothly.
    pub(super) start: u32,
    pub(super) next: Option<u32>,
    /// The largest scale from this frame to the next. Zero if the body was not captured.
    pub(super) scale: f32,
}

#[derive(Debug)]
pub(super) struct Frame<K> {
    pub(super) tick: Tick,
    /// In order of key. Frames share it for as long as it does not change.
    pub(super) roster: Arc<Vec<Tracked<K>>>,
    pub(super) entries: Vec<Entry>,
    pub(super) poses: Vec<Pose>,
    /// They cover the whole way to the next frame.
    blocks: Vec<Block>,
    /// The axis along which the bodies are least spread out, which is usually up.
    pub(super) flat_axis: usize,
}

impl<K: Copy + Ord> Frame<K> {
    pub(super) fn new(roster: Arc<Vec<Tracked<K>>>) -> Self {
        Self { tick: Tick::ZERO, roster, entries: Vec::new(), poses: Vec::new(), blocks: Vec::new(), flat_axis: 1 }
    }

    pub(super) fn begin(&mut self, tick: Tick, roster: &Arc<Vec<Tracked<K>>>, bones: usize) {
        (self.tick, self.roster) = (tick, Arc::clone(roster));
        self.entries.clear();
        self.poses.resize(bones, Pose::default());
        self.blocks.clear();
        self.blocks
            .resize(roster.len().div_ceil(LANES), Block { centre: [[0.0; LANES]; 3], radius: [f32::MIN; LANES] });
    }

    #[inline]
    pub(super) fn enclose(&mut self, index: usize, bounds: &Bounds, reach: f32) {
        let (centre, [x, y, z, _]) =
            (((bounds.low + bounds.high) * 0.5).to_array(), ((bounds.high - bounds.low) * 0.5).to_array());
        let block = &mut self.blocks[index / LANES];
        (0..3).for_each(|axis| block.centre[axis][index % LANES] = centre[axis]);
        block.radius[index % LANES] = (x * x + y * y + z * z).sqrt() + reach * bounds.scale;
        self.entries[index].scale = bounds.scale;
    }

    /// Notes that the body at `index` moves smoothly from `here` to `there`, whose poses start at `next`.
    #[inline]
    pub(super) fn link(&mut self, index: usize, [here, there]: [&Bounds; 2], reach: f32, next: u32) {
        self.entries[index].next = Some(next);
        self.enclose(index, &here.union(there), reach);
    }

    pub(super) fn find_flat_axis(&mut self) {
        let Some(block) = self.blocks.first() else { return };
        let lanes = self.entries.len().min(LANES);
        let spread =
            |axis: usize| block.centre[axis][..lanes].iter().map(|at| (at - block.centre[axis][0]).abs()).sum::<f32>();
        self.flat_axis = (0..3).min_by(|a, b| spread(*a).total_cmp(&spread(*b))).unwrap_or(1);
    }

    /// The poses of the body at `index`, here and in `next`. It is `None` if the body was not captured.
    #[inline]
    pub(super) fn poses_of<'a>(&'a self, index: usize, next: Option<&'a Self>) -> Option<[&'a [Pose]; 2]> {
        let (entry, bones) =
            (self.entries.get(index).filter(|entry| entry.scale > 0.0)?, self.roster[index].rig.bones());
        let here = &self.poses[entry.start as usize..][..bones];
        Some([here, next.zip(entry.next).map_or(here, |(next, start)| &next.poses[start as usize..][..bones])])
    }

    /// Tests the bodies that the probe's path may meet, `t` of the way to `next`.
    pub(super) fn probe(&self, next: Option<&Self>, t: f32, probe: &mut Probe<'_, K>) {
        // First only the distance to an upright plane through the path, which is cheap and leaves few.
        let (path, up) = (probe.path, |axis: usize| V3(std::array::from_fn(|other| f64::from(other == axis % 3))));
        let across = |axis| Some(path.line.direction.cross(up(axis))).filter(|across| across.length() > 0.1)?.unit();
        let normal = across(self.flat_axis).or_else(|| across(self.flat_axis + 1)).unwrap_or_default();
        let ([x, y, z], offset) =
            (normal.narrow().map(f32x8::splat), f32x8::splat(normal.dot(path.line.origin) as f32));
        let margin = f32x8::splat(path.margin);
        for (group, blocks) in self.blocks.chunks(64 / LANES).enumerate() {
            let mut near = blocks.iter().rev().fold(0u64, |near, block| {
                let [cx, cy, cz] = block.centre.map(f32x8::from_array);
                let beside =
                    (cx * x + cy * y + cz * z - offset).abs().simd_le(f32x8::from_array(block.radius) + margin);
                near << LANES | u64::from(beside.to_bitmask())
            });
            while near != 0 {
                let bit = near.trailing_zeros() as usize;
                near &= near - 1;
                let (block, lane, index) = (&blocks[bit / LANES], bit % LANES, group * 64 + bit);
                if path.nears(block.centre.each_ref().map(|axis| axis[lane]), block.radius[lane], probe.limit)
                    && probe.rewinds(self.roster[index].key)
                    && let Some(poses) = self.poses_of(index, next)
                {
                    let Tracked { key, rig, .. } = &self.roster[index];
                    probe.test_between(*key, rig, poses, t, self.entries[index].scale);
                }
            }
        }
    }
}
