//! Every tracked body at one tick, laid out for culling.

use std::sync::Arc;

use smallvec::SmallVec;
use wide::f32x4;

use super::bones::{Bones, Bounds, Span};
use super::pose::Placement;
use super::sieve::{Sieve, set_bits};
use super::trace::{Path, Probe};
use super::{Pose, Rig};
use crate::tick::Tick;

#[derive(Clone, Debug)]
pub(super) struct Tracked<K> {
    pub(super) key: K,
    pub(super) rig: Rig,
    /// Tells this spell of being tracked from another under the same key.
    pub(super) spell: u64,
    /// Where its bones are in each frame that has this roster. They can so be fetched beside its entry, not after.
    pub(super) start: usize,
}

/// One line of the cache holds all that decides whether a body's bones are looked at.
#[derive(Clone, Copy, Debug, Default)]
#[repr(align(64))]
struct Entry {
    /// It covers the whole way to the next frame.
    bounds: Bounds,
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
    /// Padded to a multiple of eight.
    entries: Vec<Entry>,
    /// The box around all of them.
    pub(super) bounds: Bounds,
    sieve: Sieve,
}

/// One body's bones at both ends of the way from one frame to the next.
#[derive(Clone, Copy)]
pub(super) struct Stride<'a>([(&'a Bones, Span); 2]);

impl Stride<'_> {
    #[inline(always)]
    pub(super) fn start(self, bone: usize) -> Pose {
        self.0[0].0.pose(self.0[0].1, bone)
    }

    #[inline(always)]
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

impl<K: Copy + Ord> Frame<K> {
    pub(super) fn new(roster: Arc<Vec<Tracked<K>>>) -> Self {
        let (bones, sieve) = Default::default();
        Self { tick: Tick::ZERO, roster, bones, entries: Vec::new(), bounds: Bounds::EMPTY, sieve }
    }

    pub(super) fn begin(&mut self, tick: Tick, roster: &Arc<Vec<Tracked<K>>>) {
        (self.tick, self.roster, self.bounds) = (tick, Arc::clone(roster), Bounds::EMPTY);
        self.bones.clear();
        self.entries.clear();
    }

    /// Adds the next body of the roster, as [`Bones::push`] returned it.
    #[inline]
    pub(super) fn push(&mut self, stored: Option<(Span, Bounds, f32)>) {
        self.entries.push(stored.map_or_else(Entry::default, |(span, bounds, scale)| {
            self.bounds = self.bounds.union(&bounds);
            Entry { bounds, span, next: None, scale }
        }));
    }

    /// Notes that the body at `index`, if it is here, moves smoothly to this in the next frame.
    #[inline]
    pub(super) fn link(&mut self, index: usize, (next, bounds, scale): (Span, Bounds, f32)) {
        if let Some(entry) = self.entries.get_mut(index).filter(|entry| entry.scale > 0.0) {
            (entry.next, entry.bounds) = (Some(next), entry.bounds.union(&bounds));
            entry.scale = if scale > entry.scale { scale } else { entry.scale };
        }
    }

    /// Makes it ready for traces. `next` is the box around the frame that it has been linked to.
    pub(super) fn seal(&mut self, next: &Bounds) {
        self.entries.resize(self.entries.len().next_multiple_of(8), Entry::default());
        self.sieve.fill(&self.bounds.union(next), &self.entries, |entry| &entry.bounds);
    }

    /// It is `None` if the body at `index` was not captured.
    #[inline]
    pub(super) fn stride<'a>(&'a self, index: usize, next: Option<&'a Self>) -> Option<Stride<'a>> {
        let entry = self.entries.get(index).filter(|entry| entry.scale > 0.0)?;
        let here = (&self.bones, entry.span);
        Some(Stride([here, next.map(|next| &next.bones).zip(entry.next).unwrap_or(here)]))
    }

    /// Keeps the bodies whose boxes the path may meet.
    fn cull(&self, path: &Path, limit: f32, found: &mut SmallVec<[u32; 64]>) {
        let lanes = |[x, y, z]: [f32; 3]| f32x4::from_array([x, y, z, 0.0]);
        let inverse = (f32x4::ONE / lanes(path.direction)).fast_max(f32x4::splat(-1e20)).fast_min(f32x4::splat(1e20));
        let (origin, mut kept) = (lanes(path.origin), 0);
        // With no branch on what is read, the reads from memory overlap.
        for place in 0..found.len() {
            let Entry { bounds, scale, .. } = &self.entries[found[place] as usize];
            let [a, b] = [bounds.low - path.margin, bounds.high + path.margin].map(|side| (side - origin) * inverse);
            let ([a, b, c, _], [x, y, z, _]) = (a.fast_min(b).to_array(), a.fast_max(b).to_array());
            let enters = f32x4::from_array([a, b, c, 0.0]);
            let apart = [x, y, z, limit]
                .into_iter()
                .fold(f32x4::ZERO, |apart, leaves| apart | enters.simd_gt(f32x4::splat(leaves)));
            found[kept] = found[place];
            kept += usize::from(apart.none() & (*scale > 0.0));
        }
        found.truncate(kept);
    }

    /// Tests the bodies that the probe's path may meet, `t` of the way to `next`.
    ///
    /// Each stage finishes before the next begins, so that its reads from memory overlap.
    pub(super) fn probe(&self, next: Option<&Self>, t: f32, probe: &mut Probe<'_, K>) {
        let (path, mut bodies, mut bones) = (probe.path, SmallVec::new(), SmallVec::<[(u32, u8); 64]>::new());
        let alike = next.filter(|next| Arc::ptr_eq(&next.roster, &self.roster)).unwrap_or(self);
        self.sieve.sift(&path, probe.limit, |index| {
            if self.roster.get(index).is_some_and(|tracked| probe.rewinds(tracked.key)) {
                bodies.push(index as u32);
            }
        });
        for index in bodies.iter().map(|index| *index as usize) {
            let Tracked { rig, start, .. } = &self.roster[index];
            std::hint::black_box(self.entries[index].scale);
            [self, alike].into_iter().for_each(|frame| frame.bones.warm(*start, rig.0.reaches.len()));
        }
        self.cull(&path, probe.limit, &mut bodies);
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
