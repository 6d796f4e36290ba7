//! Every tracked body at one tick, laid out for culling.

use std::sync::Arc;

use prefetch_index::prefetch_index;
use smallvec::SmallVec;
use wide::f32x4;

use super::bones::{BoneRange, Bones, Bounds};
use super::pose::BlendedPose;
use super::probe::Probe;
use super::sieve::{Sieve, set_bits};
use super::trace::Path;
use super::{Pose, Rig};
use crate::base::tick::Tick;

slotmap::new_key_type! {
    /// One stretch of being tracked. A frame can outlive it, and then still tells it from any later one.
    pub(super) struct TrackingId;
}

#[derive(Clone, Debug)]
pub(super) struct Tracked<K> {
    pub(super) key: K,
    pub(super) rig: Rig,
    /// Tells this spell of being tracked from another under the same key.
    pub(super) spell: TrackingId,
    /// The fours of bones before its own, in each frame that has this roster. They can so be fetched beside its
    /// entry, not after.
    pub(super) start: usize,
}

impl<K> Tracked<K> {
    /// Where the next body's bones start.
    #[inline]
    pub(super) fn end(&self) -> usize {
        self.start + self.rig.0.reaches.len()
    }
}

pub(super) fn position<K: Ord>(roster: &[Tracked<K>], body: K) -> Option<usize> {
    roster.binary_search_by(|tracked| tracked.key.cmp(&body)).ok()
}

/// A body that was captured.
#[derive(Clone, Copy, Debug)]
struct CapturedBody {
    /// Its bones in this frame, and in the next if it moves there smoothly.
    span: BoneRange,
    next: Option<BoneRange>,
    /// The largest scale from this frame to the next.
    scale: f32,
}

#[derive(Debug)]
pub(super) struct PoseFrame<K> {
    pub(super) tick: Tick,
    /// In order of key. Frames share it for as long as it does not change.
    pub(super) roster: Arc<Vec<Tracked<K>>>,
    pub(super) bones: Bones,
    entries: Vec<Option<CapturedBody>>,
    /// It covers the whole way to the next frame.
    pub(super) sieve: Sieve,
}

/// One body's bones at both ends of the way from one frame to the next.
pub(super) struct Stride<'a> {
    ends: [(&'a Bones, BoneRange); 2],
    /// The largest on the way.
    scale: f32,
}

impl Stride<'_> {
    #[inline(always)]
    pub(super) fn start(&self, bone: usize) -> Pose {
        self.ends[0].0.pose(self.ends[0].1, bone)
    }

    #[inline(always)]
    pub(super) fn at(&self, bone: usize, t: f32) -> BlendedPose {
        BlendedPose::between(&self.start(bone), &self.ends[1].0.pose(self.ends[1].1, bone), t)
    }

    /// Tests each bone whose hitboxes may reach the probe's path.
    #[inline(always)]
    pub(super) fn test<K: Copy + Ord>(&self, Tracked { key, rig, .. }: &Tracked<K>, t: f32, probe: &mut Probe<'_, K>) {
        let mut first = 0;
        while first < rig.0.reaches.len() {
            for bit in set_bits(self.near(&probe.path, &rig.0.reaches, first, t)) {
                self.test_bone(*key, rig, first * 4 + bit, t, probe);
            }
            first += 16;
        }
    }

    /// If it is inlined, its preparations are made for bodies with no bone near too.
    #[inline(never)]
    fn test_bone<K: Copy + Ord>(&self, body: K, rig: &Rig, bone: usize, t: f32, probe: &mut Probe<'_, K>) {
        probe.test_bone(body, rig, bone, &self.at(bone, t));
    }

    /// A bit for each of up to 64 bones, after the `first` fours, whose hitboxes may reach the path.
    #[inline(always)]
    fn near(&self, path: &Path, reaches: &[f32x4], first: usize, t: f32) -> u64 {
        let quads = first..reaches.len().min(first + 16);
        let [from, to] = self.ends.map(|(bones, span)| bones.positions(span, quads.clone()));
        let origin = path.origin.to_array().map(f32x4::splat);
        let direction = path.direction.map(f32x4::splat);
        from.iter().zip(to).zip(&reaches[quads]).rev().fold(0, |near, ((from, to), reach)| {
            let offset = [0, 1, 2].map(|axis| from[axis] + (to[axis] - from[axis]) * t - origin[axis]);
            let along = offset[0] * direction[0] + offset[1] * direction[1] + offset[2] * direction[2];
            let [x, y, z] = [0, 1, 2].map(|axis| offset[axis] - along * direction[axis]);
            let reach = *reach * self.scale + path.margin;
            near << 4 | u64::from((x * x + y * y + z * z).simd_le(reach * reach).to_bitmask())
        })
    }
}

impl<K: Copy + Ord> PoseFrame<K> {
    pub(super) fn new(roster: Arc<Vec<Tracked<K>>>) -> Self {
        let (bones, sieve) = Default::default();
        Self { tick: Tick::ZERO, roster, bones, entries: Vec::new(), sieve }
    }

    pub(super) fn begin(&mut self, tick: Tick, roster: &Arc<Vec<Tracked<K>>>) {
        self.tick = tick;
        self.roster = Arc::clone(roster);
        self.bones.reset(roster.last().map_or(0, Tracked::end));
        self.entries.resize(roster.len(), None);
    }

    /// Sets the poses of the body at `index`, and its bounds. Returns whether they were usable.
    #[inline(never)]
    pub(super) fn store(&mut self, index: usize, poses: &[[Pose; 4]], bounds: &mut Bounds) -> bool {
        let Tracked { rig, start, .. } = &self.roster[index];
        let slot = &mut self.entries[index];
        let Some((span, bones, is_scaled)) = self.bones.store(*start, poses) else { return false };
        let entry = slot.insert(CapturedBody { span, next: None, scale: 1.0 });
        *bounds = bones.reaching(rig.0.reach);
        if is_scaled {
            let Some(scale) = self.bones.store_scales(&mut entry.span, poses.as_flattened()) else { return false };
            entry.scale = scale;
            *bounds = bones.reaching(rig.0.reach * scale);
        }
        true
    }

    /// Leaves out the body at `index`.
    pub(super) fn omit(&mut self, index: usize) {
        self.entries[index] = None;
    }

    /// Notes that the body at `index` moves smoothly to the one at `there` in the next frame, if it is in both.
    #[inline]
    pub(super) fn link(&mut self, index: usize, next: &Self, there: usize) {
        if let (Some(entry), Some(next)) = (&mut self.entries[index], &next.entries[there]) {
            entry.next = Some(next.span);
            entry.scale = if next.scale > entry.scale { next.scale } else { entry.scale };
        }
    }

    /// It is `None` if the body at `index` was not captured.
    #[inline]
    pub(super) fn stride<'a>(&'a self, index: usize, next: Option<&'a Self>) -> Option<Stride<'a>> {
        let entry = self.entries[index].as_ref()?;
        let here = (&self.bones, entry.span);
        Some(Stride { ends: [here, next.map(|next| &next.bones).zip(entry.next).unwrap_or(here)], scale: entry.scale })
    }

    /// The way from this frame to the last of `later`, if `body` moves smoothly through them all.
    pub(super) fn stride_through<'a>(&'a self, body: K, later: impl Iterator<Item = &'a Self>) -> Option<Stride<'a>> {
        let captured = |frame: &Self| frame.entries[position(&frame.roster, body)?];
        let mut entry = captured(self)?;
        let mut stride = Stride { ends: [(&self.bones, entry.span); 2], scale: entry.scale };
        for frame in later {
            stride.ends[1] = (&frame.bones, entry.next?);
            stride.scale = stride.scale.max(entry.scale);
            entry = captured(frame)?;
        }
        Some(stride)
    }

    /// Tests the bodies that the probe's path may meet, `t` of the way to `next`.
    ///
    /// Each stage finishes before the next begins, so that its reads from memory overlap.
    pub(super) fn probe(&self, next: Option<&Self>, t: f32, probe: &mut Probe<'_, K>) {
        let alike = next.filter(|next| Arc::ptr_eq(&next.roster, &self.roster)).unwrap_or(self);
        let mut found = SmallVec::new();
        self.sieve.sift(&probe.path, probe.share, &mut found);
        // `retain` and a pass of its own would start the fetches later, which costs a crowd a tenth of a sweep.
        let bodies = &mut found[..];
        let mut kept = 0;
        for place in 0..bodies.len() {
            let index = bodies[place] as usize;
            if let Some(Tracked { rig, start, .. }) =
                self.roster.get(index).filter(|tracked| probe.rewinds(tracked.key))
            {
                prefetch_index(&self.entries, index);
                self.bones.warm_positions(*start, rig.0.reaches.len());
                alike.bones.warm_positions(*start, rig.0.reaches.len());
                bodies[kept] = index as u32;
                kept += 1;
            }
        }
        for Tracked { rig, start, .. } in bodies[..kept].iter().map(|index| &self.roster[*index as usize]) {
            self.bones.warm_rotations(*start, rig.0.reaches.len());
            alike.bones.warm_rotations(*start, rig.0.reaches.len());
        }
        for index in bodies[..kept].iter().map(|index| *index as usize) {
            if let Some(stride) = self.stride(index, next) {
                stride.test(&self.roster[index], t, probe);
            }
        }
    }
}
