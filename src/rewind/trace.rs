//! A question about what a shot hits, and its answer.

use smallvec::SmallVec;
use wide::f32x4;

use super::geometry::{Crossing, Line};
use super::pose::BlendedPose;
use super::rig::HitShape;
use super::vector::V3;
use super::{Channels, Pose, RewindError, Rig};

/// The path of a trace.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Segment {
    /// Where it starts.
    pub from: [f32; 3],
    /// Where it ends.
    pub to: [f32; 3],
    /// The radius of the sphere that is swept along it. A ray has none.
    pub radius: f32,
    /// The channels that it meets.
    pub channels: Channels,
}

/// A ray or a swept sphere. `K` is the key by which the game knows a body.
#[derive(Clone, Debug)]
#[must_use]
pub struct Trace<K> {
    pub(crate) segment: Segment,
    pub(super) ignored: SmallVec<[K; 4]>,
    /// Bodies that a history must not answer for.
    pub(super) present_only: SmallVec<[K; 4]>,
    pub(crate) first_only: bool,
}

impl<K> Trace<K> {
    /// A ray between two points.
    pub fn ray(from: impl Into<[f32; 3]>, to: impl Into<[f32; 3]>) -> Self {
        Self::sweep(from, to, 0.0)
    }

    /// A sphere that moves between two points. If they are the same, it finds what the sphere overlaps.
    pub fn sweep(from: impl Into<[f32; 3]>, to: impl Into<[f32; 3]>, radius: f32) -> Self {
        let segment = Segment { from: from.into(), to: to.into(), radius, channels: Channels::ALL };
        Self { segment, ignored: SmallVec::new(), present_only: SmallVec::new(), first_only: false }
    }

    /// Meets only hitboxes on these channels. The default is all.
    pub fn channels(mut self, channels: Channels) -> Self {
        self.segment.channels = channels;
        self
    }

    /// Passes through `body`.
    pub fn ignoring(mut self, body: K) -> Self {
        self.ignored.push(body);
        self
    }

    pub(crate) fn present_only(mut self, body: K) -> Self {
        self.present_only.push(body);
        self
    }

    /// Gives only the nearest hit. Most bodies behind the level's nearest hit are not looked at.
    pub fn first_only(mut self) -> Self {
        self.first_only = true;
        self
    }
}

/// Where a trace enters or leaves a hitbox.
///
/// A trace that starts inside enters at distance 0, and one that ends inside leaves at its length. The point
/// is then on the trace, and the normal along it.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Contact {
    /// The point on the surface.
    pub point: [f32; 3],
    /// The surface's outward normal.
    pub normal: [f32; 3],
    /// How far the ray, or the sphere's centre, has gone.
    pub distance: f32,
}

impl Contact {
    /// A contact, for a [`Level`](super::Level) of your own to report.
    pub fn new(point: impl Into<[f32; 3]>, normal: impl Into<[f32; 3]>, distance: f32) -> Self {
        Self { point: point.into(), normal: normal.into(), distance }
    }
}

/// One hitbox that a trace passes through.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Hit<K> {
    /// The body, or `None` for the level.
    pub body: Option<K>,
    /// The hitbox's place in its rig. It is 0 for the level.
    pub hitbox: usize,
    /// The hitbox's label.
    pub label: u16,
    /// Where the trace goes in.
    pub entry: Contact,
    /// Where it comes out.
    pub exit: Contact,
    /// The middle of the hitbox. For the level it is where the trace goes in.
    pub centre: [f32; 3],
}

impl<K> Hit<K> {
    pub(crate) fn moved(mut self, by: [f32; 3]) -> Self {
        for point in [&mut self.entry.point, &mut self.exit.point, &mut self.centre] {
            *point = std::array::from_fn(|axis| point[axis] + by[axis]);
        }
        self
    }
}

impl<K: Copy + Ord> Trace<K> {
    /// The same question, between two other points.
    pub(crate) fn between(&self, from: [f32; 3], to: [f32; 3]) -> Self {
        let segment = Segment { from, to, ..self.segment };
        Self { segment, ignored: self.ignored.clone(), present_only: SmallVec::new(), first_only: false }
    }

    pub(crate) fn ignores(&self, body: K) -> bool {
        self.ignored.contains(&body)
    }

    /// Sorts the hits, nearest first. Ties go by body and hitbox, so the order of testing does not show.
    pub(crate) fn arrange(&self, hits: &mut Vec<Hit<K>>) {
        hits.sort_unstable_by(|a, b| {
            a.entry.distance.total_cmp(&b.entry.distance).then_with(|| (a.body, a.hitbox).cmp(&(b.body, b.hitbox)))
        });
        if self.first_only {
            hits.truncate(1);
        }
    }
}

/// A checked segment, ready to be tested against shapes.
#[derive(Clone, Copy, Debug)]
pub(super) struct Path {
    pub(super) line: Line,
    pub(super) length: f64,
    channels: Channels,
    radius: f64,
    /// The same in `f32`, for culling.
    pub(super) origin: f32x4,
    pub(super) step: f32x4,
    pub(super) direction: [f32; 3],
    /// The radius, and more than `f32` can be wrong by at these coordinates.
    pub(super) margin: f32,
}

impl Path {
    #[inline(always)]
    pub(super) fn new(&Segment { from, to, radius, channels }: &Segment) -> Result<Self, RewindError> {
        let origin = V3::from(from);
        let step = V3::from(to) - V3::from(from);
        let length = step.length();
        let direction = step.unit().unwrap_or(V3([1.0, 0.0, 0.0]));
        let [from, to] = [from, to].map(|[x, y, z]| f32x4::from_array([x, y, z, 0.0]));
        let margin = radius + 1e-3 + (from.abs() + (to - from).abs()).reduce_add() * 4e-6;
        if !margin.is_finite() || radius < 0.0 {
            return Err(RewindError::BadTrace);
        }
        Ok(Self {
            line: Line { origin, direction },
            length,
            channels,
            radius: radius.into(),
            origin: from,
            step: to - from,
            direction: direction.narrow(),
            margin,
        })
    }

    /// Reports each hitbox on one bone of `body` that the path meets.
    #[inline]
    pub(super) fn cross_bone<K: Copy>(
        &self,
        body: Option<K>,
        rig: &Rig,
        bone: usize,
        placement: &BlendedPose,
        mut report: impl FnMut(Hit<K>),
    ) {
        for &index in &rig.0.on_bone[bone] {
            let hitbox = &rig.0.hitboxes[index];
            if hitbox.channels.meets(self.channels)
                && let Some([entry, exit]) = self.cross(&hitbox.shape, placement)
            {
                let centre = placement.place(hitbox.shape.centre()).narrow();
                report(Hit { body, hitbox: index, label: hitbox.label, entry, exit, centre });
            }
        }
    }

    /// Reports each hitbox of a posed rig that the path meets.
    pub(super) fn cross_rig<K: Copy>(
        &self,
        body: Option<K>,
        rig: &Rig,
        poses: &[Pose],
        mut report: impl FnMut(Hit<K>),
    ) {
        for (bone, pose) in poses.iter().enumerate() {
            let offset = V3::from(pose.position()) - self.line.origin;
            let aside = offset.cross(self.line.direction);
            let reach = V3::from(pose.scale()).largest() * f64::from(rig.0.reach) + f64::from(self.margin);
            if aside.dot(aside) <= reach * reach {
                self.cross_bone(body, rig, bone, &BlendedPose::between(pose, pose, 0.0), &mut report);
            }
        }
    }

    #[inline(always)]
    fn cross(&self, shape: &HitShape, bone: &BlendedPose) -> Option<[Contact; 2]> {
        let [entry, exit] =
            self.line.cross(shape, bone, self.radius).filter(|span| span[1].0 >= 0.0 && span[0].0 <= self.length)?;
        let contact = |(distance, normal): Crossing, outward: f64| {
            let within = distance.clamp(0.0, self.length);
            let (normal, depth) =
                if within == distance { (normal, self.radius) } else { (self.line.direction * outward, 0.0) };
            Contact {
                point: (self.line.at(within) - normal * depth).narrow(),
                normal: normal.narrow(),
                distance: within as f32,
            }
        };
        Some([contact(entry, -1.0), contact(exit, 1.0)])
    }
}
