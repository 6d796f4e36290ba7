//! Every tracked body at one tick, laid out for culling.

use std::sync::Arc;

use smallvec::SmallVec;
use wide::{f32x4, f32x8};

use super::bones::{Bones, Bounds, Span, least, most};
use super::pose::Placement;
use super::trace::{Path, Probe};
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

/// The boxes around eight bodies. An empty lane has a size that nothing is within.
#[derive(Clone, Copy, Debug)]
struct Block {
    centre: [[f32; LANES]; 3],
    half: [[f32; LANES]; 3],
}

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Entry {
    /// Its bones in this frame, and in the next if it moves there smoothly.
    span: Span,
    next: Option<Span>,
    /// The largest scale from this frame to the next. Zero if the body was not captured.
    scale: f32,
}

#[derive(Debug)]
pub(super) struct Frame<K> {
    pub(super) tick: Tick,
    /// In order of key. Frames share it for as long as it does not change.
    pub(super) roster: Arc<Vec<Tracked<K>>>,
    pub(super) bones: Bones,
    entries: Vec<Entry>,
    /// They cover the whole way to the next frame.
    blocks: Vec<Block>,
    /// The axis along which the bodies are least spread out, which is usually up.
    flat_axis: usize,
}

/// One body's bones at both ends of the way from one frame to the next.
#[derive(Clone, Copy)]
pub(super) struct Stride<'a>([(&'a Bones, Span); 2]);

impl Stride<'_> {
    #[inline(always)]
    pub(super) fn start(self, bone: usize) -> Pose {
        self.0[0].0.pose(self.0[0].1, bone)
    }

    #[inline]
    pub(super) fn at(self, bone: usize, t: f32) -> Placement {
        Placement::between(&self.start(bone), &self.0[1].0.pose(self.0[1].1, bone), t)
    }

    /// Calls `visit` with each bone whose hitboxes may reach the path.
    #[inline]
    fn near(self, path: &Path, rig: &Rig, t: f32, scale: f32, mut visit: impl FnMut(usize)) {
        let [from, to] = self.0.map(|(bones, span)| bones.positions(span, rig.0.reaches.len()));
        let (origin, direction) = (path.origin.map(f32x4::splat), path.direction.map(f32x4::splat));
        for (group, ((from, to), reaches)) in
            from.chunks(16).zip(to.chunks(16)).zip(rig.0.reaches.chunks(16)).enumerate()
        {
            let near = from.iter().zip(to).zip(reaches).rev().fold(0u64, |near, ((from, to), reach)| {
                let offset = [0, 1, 2].map(|axis| from[axis] + (to[axis] - from[axis]) * t - origin[axis]);
                let along = offset[0] * direction[0] + offset[1] * direction[1] + offset[2] * direction[2];
                let ([x, y, z], reach) =
                    ([0, 1, 2].map(|axis| offset[axis] - along * direction[axis]), *reach * scale + path.margin);
                near << 4 | u64::from((x * x + y * y + z * z).simd_le(reach * reach).to_bitmask())
            });
            set_bits(near).for_each(|bit| visit(group * 64 + bit));
        }
    }
}

#[inline]
fn set_bits(mut bits: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let bit = (bits != 0).then(|| bits.trailing_zeros() as usize)?;
        bits &= bits - 1;
        Some(bit)
    })
}

impl<K: Copy + Ord> Frame<K> {
    pub(super) fn new(roster: Arc<Vec<Tracked<K>>>) -> Self {
        Self {
            tick: Tick::ZERO,
            roster,
            bones: Bones::default(),
            entries: Vec::new(),
            blocks: Vec::new(),
            flat_axis: 1,
        }
    }

    pub(super) fn begin(&mut self, tick: Tick, roster: &Arc<Vec<Tracked<K>>>) {
        (self.tick, self.roster) = (tick, Arc::clone(roster));
        self.bones.clear();
        self.entries.clear();
        self.entries.resize(roster.len(), Entry::default());
        self.blocks.clear();
        self.blocks
            .resize(roster.len().div_ceil(LANES), Block { centre: [[0.0; LANES]; 3], half: [[f32::MIN; LANES]; 3] });
    }

    #[inline]
    fn enclose(&mut self, index: usize, bounds: &Bounds, reach: f32) {
        let block = &mut self.blocks[index / LANES];
        for axis in 0..3 {
            block.centre[axis][index % LANES] = (bounds.low[axis] + bounds.high[axis]) * 0.5;
            block.half[axis][index % LANES] = (bounds.high[axis] - bounds.low[axis]) * 0.5 + reach * bounds.scale;
        }
        self.entries[index].scale = bounds.scale;
    }

    #[inline]
    pub(super) fn place(&mut self, index: usize, span: Span, bounds: &Bounds, reach: f32) {
        self.entries[index].span = span;
        self.enclose(index, bounds, reach);
    }

    /// Notes that the body at `index` moves smoothly within `bounds` to its bones in the next frame.
    #[inline]
    pub(super) fn link(&mut self, index: usize, next: Span, bounds: &Bounds, reach: f32) {
        self.entries[index].next = Some(next);
        self.enclose(index, bounds, reach);
    }

    pub(super) fn find_flat_axis(&mut self) {
        let Some(block) = self.blocks.first() else { return };
        let lanes = self.entries.len().min(LANES);
        let spread =
            |axis: usize| block.centre[axis][..lanes].iter().map(|at| (at - block.centre[axis][0]).abs()).sum::<f32>();
        self.flat_axis = (0..3).min_by(|a, b| spread(*a).total_cmp(&spread(*b))).unwrap_or(1);
    }

    /// It is `None` if the body at `index` was not captured.
    #[inline]
    pub(super) fn stride<'a>(&'a self, index: usize, next: Option<&'a Self>) -> Option<Stride<'a>> {
        let entry = self.entries.get(index).filter(|entry| entry.scale > 0.0)?;
        let here = (&self.bones, entry.span);
        Some(Stride([here, next.map(|next| &next.bones).zip(entry.next).unwrap_or(here)]))
    }

    /// The bodies whose boxes the path may meet.
    fn cull(&self, path: &Path, limit: f32, found: &mut SmallVec<[u32; 64]>) {
        // First only whether a box straddles the upright plane through the path, which is cheap and leaves few.
        let (a, b) = ((self.flat_axis + 1) % 3, (self.flat_axis + 2) % 3);
        let (across_a, across_b) = (path.direction[b], -path.direction[a]);
        let [na, nb, wa, wb] = [across_a, across_b, across_a.abs(), across_b.abs()].map(f32x8::splat);
        let [offset, margin] = [across_a * path.origin[a] + across_b * path.origin[b], path.margin].map(f32x8::splat);
        let inverse = path.direction.map(|part| (1.0 / part).clamp(-1e20, 1e20));
        for (group, blocks) in self.blocks.chunks(64 / LANES).enumerate() {
            let near = blocks.iter().rev().fold(0u64, |near, block| {
                let [ca, cb, ha, hb] =
                    [block.centre[a], block.centre[b], block.half[a], block.half[b]].map(f32x8::from_array);
                near << LANES
                    | u64::from((ca * na + cb * nb - offset).abs().simd_le(ha * wa + hb * wb + margin).to_bitmask())
            });
            for bit in set_bits(near) {
                let (block, mut enters, mut leaves) = (&blocks[bit / LANES], 0.0, limit);
                for (axis, inverse) in inverse.into_iter().enumerate() {
                    let middle = (block.centre[axis][bit % LANES] - path.origin[axis]) * inverse;
                    let half = (block.half[axis][bit % LANES] + path.margin) * inverse.abs();
                    (enters, leaves) = (most(enters, middle - half), least(leaves, middle + half));
                }
                if enters <= leaves {
                    found.push((group * 64 + bit) as u32);
                }
            }
        }
    }

    /// Tests the bodies that the probe's path may meet, `t` of the way to `next`.
    ///
    /// Each stage finishes before the next begins, so that its reads from memory overlap.
    pub(super) fn probe(&self, next: Option<&Self>, t: f32, probe: &mut Probe<'_, K>) {
        let (path, mut bodies, mut bones) = (probe.path, SmallVec::new(), SmallVec::<[(u32, u8); 64]>::new());
        self.cull(&path, probe.limit, &mut bodies);
        bodies.retain(|index| probe.rewinds(self.roster[*index as usize].key));
        for index in bodies.iter().map(|index| *index as usize) {
            let (quads, stride) = (self.roster[index].rig.0.reaches.len(), self.stride(index, next));
            stride.into_iter().flat_map(|stride| stride.0).for_each(|(bones, span)| bones.warm(span, quads));
        }
        for &index in &bodies {
            let (rig, scale) = (&self.roster[index as usize].rig, self.entries[index as usize].scale);
            if let Some(stride) = self.stride(index as usize, next) {
                stride.near(&path, rig, t, scale, |bone| bones.push((index, bone as u8)));
            }
        }
        for &(index, bone) in &bones {
            let Tracked { key, rig, .. } = &self.roster[index as usize];
            if let Some(stride) = self.stride(index as usize, next) {
                probe.test_bone(*key, rig, bone.into(), &stride.at(bone.into(), t));
            }
        }
    }
}
