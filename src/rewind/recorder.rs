//! Turns the poses that the game gives into a frame, and joins it to the one before.

use std::sync::Arc;

use super::bones::Bounds;
use super::frame::{PoseFrame, Tracked, position};
use super::sieve::LANES;
use super::{Pose, Rig};

/// How many bodies the game poses before any is read back. Reading what was only just written stalls.
const BATCH: usize = 8;

/// The box around each body of a frame, and around all of them.
#[derive(Debug)]
struct Boxes {
    each: Vec<Bounds>,
    all: Bounds,
}

#[derive(Debug)]
pub(super) struct PoseRecorder {
    /// Where the game writes a batch of bodies.
    scratch: Vec<[Pose; 4]>,
    motions: Vec<Motion>,
    boxes: Boxes,
    /// Those of the newest frame.
    earlier: Boxes,
}

impl PoseRecorder {
    pub(super) fn new() -> Self {
        let [boxes, earlier] = [(); 2].map(|()| Boxes { each: Vec::new(), all: Bounds::EMPTY });
        Self { scratch: Vec::new(), motions: Vec::new(), boxes, earlier }
    }

    pub(super) fn make_room(&mut self, rig: &Rig) {
        self.scratch.resize(self.scratch.len().max(rig.0.reaches.len() * BATCH), Default::default());
    }

    /// Fills `frame`, and returns the first body whose pose was not usable.
    pub(super) fn record<K: Copy + Ord>(
        &mut self,
        frame: &mut PoseFrame<K>,
        mut pose: impl FnMut(K, &mut [Pose]) -> Motion,
    ) -> Option<K> {
        let roster = Arc::clone(&frame.roster);
        let mut all = Bounds::EMPTY;
        let mut bad = None;
        self.motions.resize(roster.len(), Motion::Absent);
        self.boxes.each.resize(roster.len().next_multiple_of(LANES), Bounds::EMPTY);
        for (first, batch) in (0..).step_by(BATCH).zip(roster.chunks(BATCH)) {
            let mut room = &mut self.scratch[..];
            for (tracked, motion) in batch.iter().zip(&mut self.motions[first..]) {
                let quads;
                (quads, room) = room.split_at_mut(tracked.rig.0.reaches.len());
                frame.bones.warm_positions(tracked.start, quads.len());
                frame.bones.warm_rotations(tracked.start, quads.len());
                let (poses, padding) = quads.as_flattened_mut().split_at_mut(tracked.rig.bones());
                *motion = pose(tracked.key, poses);
                for spare in padding.iter_mut() {
                    *spare = poses[0];
                }
            }
            let mut room = &self.scratch[..];
            for (index, tracked) in (first..).zip(batch) {
                let quads = tracked.rig.0.reaches.len();
                let bounds = &mut self.boxes.each[index];
                let is_here = self.motions[index] != Motion::Absent;
                if !(is_here && frame.store(index, &room[..quads], bounds)) {
                    frame.omit(index);
                    *bounds = Bounds::EMPTY;
                    bad = bad.or(is_here.then_some(tracked.key));
                }
                all = all.union(bounds);
                room = &room[quads..];
            }
        }
        self.boxes.all = all;
        bad
    }

    /// Makes the frame that was just recorded ready for traces, and the way to it from `previous`.
    pub(super) fn join<K: Copy + Ord>(&mut self, previous: Option<&mut PoseFrame<K>>, frame: &mut PoseFrame<K>) {
        let Self { motions, boxes, earlier, .. } = self;
        let mut is_alike = false;
        if let Some(previous) = previous {
            is_alike = Arc::ptr_eq(&previous.roster, &frame.roster);
            for (index, (motion, bounds)) in motions.iter().zip(&boxes.each).enumerate() {
                let before =
                    if is_alike { Some(index) } else { same_body(&previous.roster, index, &frame.roster[index]) };
                let Some(before) = before else { continue };
                earlier.each[before] = earlier.each[before].union(bounds);
                if *motion == Motion::Smooth {
                    previous.link(before, frame, index);
                }
            }
            previous.sieve.fill(&earlier.all.union(&boxes.all), &earlier.each);
            // With the same bodies in the same places, that sieve covers this frame too.
            if is_alike {
                frame.sieve.copy(&previous.sieve);
            }
        }
        if !is_alike {
            frame.sieve.fill(&boxes.all, &boxes.each);
        }
        std::mem::swap(boxes, earlier);
    }
}

/// Where a body is in an older roster. It has usually not moved from `index`.
fn same_body<K: Copy + Ord>(roster: &[Tracked<K>], index: usize, body: &Tracked<K>) -> Option<usize> {
    let is_same = |index: &usize| roster.get(*index).is_some_and(|tracked| tracked.spell == body.spell);
    Some(index).filter(is_same).or_else(|| position(roster, body.key).filter(is_same))
}

/// How a body got from its last capture to this one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Motion {
    /// It moved there, so it is interpolated on the way.
    Smooth,
    /// It teleported or respawned, so it stays at its last pose until this tick.
    Teleported,
    /// It is not there on this tick.
    Absent,
}
