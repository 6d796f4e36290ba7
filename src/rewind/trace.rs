//! A question about what a shot hits, and its answer.

use smallvec::SmallVec;

use super::frame::Bounds;
use super::geometry::{Crossing, Line};
use super::pose::Placement;
use super::rig::Shape;
use super::vector::V3;
use super::{Channels, Level, Pose, RewindError, Rig};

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
    pub(super) segment: Segment,
    ignored: SmallVec<[K; 4]>,
    /// Bodies that a history must not answer for.
    present_only: SmallVec<[K; 4]>,
    first_only: bool,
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

    /// Gives only the nearest hit, and skips the work for what lies behind it.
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
    /// A contact, for a [`Level`] of your own to report.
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
}

/// A checked segment, ready to be tested against shapes.
#[derive(Clone, Copy, Debug)]
pub(super) struct Path {
    pub(super) line: Line,
    pub(super) length: f64,
    channels: Channels,
    radius: f64,
    /// The same in `f32`, for culling.
    pub(super) origin: [f32; 3],
    pub(super) direction: [f32; 3],
    /// The radius, and more than `f32` can be wrong by at these coordinates.
    pub(super) margin: f32,
}

impl Path {
    pub(super) fn new(&Segment { from, to, radius, channels }: &Segment) -> Result<Self, RewindError> {
        let (origin, step) = (V3::from(from), V3::from(to) - V3::from(from));
        let (length, direction) = (step.length(), step.unit().unwrap_or(V3([1.0, 0.0, 0.0])));
        let margin = radius + 1e-3 + (origin.length() + length) as f32 * 4e-6;
        if !margin.is_finite() || radius < 0.0 {
            return Err(RewindError::BadTrace);
        }
        Ok(Self {
            line: Line { origin, direction },
            length,
            channels,
            radius: radius.into(),
            origin: from,
            direction: direction.narrow(),
            margin,
        })
    }

    /// Whether a sphere might touch the path before `limit`.
    #[inline]
    pub(super) fn nears(&self, centre: [f32; 3], reach: f32, limit: f32) -> bool {
        let ([x, y, z], [dx, dy, dz]) = ([0, 1, 2].map(|axis| centre[axis] - self.origin[axis]), self.direction);
        let (along, reach) = (x * dx + y * dy + z * dz, reach + self.margin);
        let (x, y, z) = (x - along * dx, y - along * dy, z - along * dz);
        (x * x + y * y + z * z <= reach * reach) & (along >= -reach) & (along <= limit + reach)
    }

    /// Reports each hitbox of `rig` that the path meets, with its bones `t` of the way between two poses.
    #[inline]
    pub(super) fn cross_rig(
        &self,
        rig: &Rig,
        [from, to]: [&[Pose]; 2],
        t: f32,
        scale: f32,
        mut report: impl FnMut(usize, u16, [Contact; 2]),
    ) {
        for (index, &(bone, reach)) in rig.0.reaches.iter().enumerate() {
            let (from, to) = (&from[usize::from(bone)], &to[usize::from(bone)]);
            let centre = [0, 1, 2].map(|axis| from.position[axis] + (to.position[axis] - from.position[axis]) * t);
            if self.nears(centre, reach * scale, self.length as f32) {
                let hitbox = &rig.0.hitboxes[index];
                if hitbox.channels.meets(self.channels)
                    && let Some(contacts) = self.cross(&hitbox.shape, &Placement::between(from, to, t))
                {
                    report(index, hitbox.label, contacts);
                }
            }
        }
    }

    #[inline]
    fn cross(&self, shape: &Shape, bone: &Placement) -> Option<[Contact; 2]> {
        let local = Line {
            origin: bone.unrotate(self.line.origin - bone.position),
            direction: bone.unrotate(self.line.direction),
        };
        let [entry, exit] =
            local.cross(shape, bone.scale, self.radius).filter(|span| span[1].0 >= 0.0 && span[0].0 <= self.length)?;
        let contact = |(distance, normal): Crossing, outward: f64| {
            let within = distance.clamp(0.0, self.length);
            let (normal, depth) = if within == distance {
                (bone.rotate(normal), self.radius)
            } else {
                (self.line.direction * outward, 0.0)
            };
            Contact {
                point: (self.line.at(within) - normal * depth).narrow(),
                normal: normal.narrow(),
                distance: within as f32,
            }
        };
        Some([contact(entry, -1.0), contact(exit, 1.0)])
    }
}

/// One trace being answered.
pub(crate) struct Probe<'a, K> {
    pub(super) path: Path,
    trace: &'a Trace<K>,
    hits: &'a mut Vec<Hit<K>>,
    /// Nothing that starts further away than this can matter.
    pub(super) limit: f32,
}

impl<'a, K: Copy + Ord> Probe<'a, K> {
    /// Empties `hits`, and puts the level's in.
    pub(crate) fn new(
        trace: &'a Trace<K>,
        level: Option<&dyn Level>,
        hits: &'a mut Vec<Hit<K>>,
    ) -> Result<Self, RewindError> {
        hits.clear();
        let path = Path::new(&trace.segment)?;
        let mut probe = Self { path, trace, hits, limit: path.length as f32 };
        if let Some(level) = level {
            level.trace(&trace.segment, &mut |label, entry, exit| {
                probe.add(Hit { body: None, hitbox: 0, label, entry, exit })
            });
        }
        Ok(probe)
    }

    fn add(&mut self, hit: Hit<K>) {
        if self.trace.first_only {
            self.limit = self.limit.min(hit.entry.distance);
        }
        self.hits.push(hit);
    }

    /// Whether a body's past counts.
    pub(crate) fn rewinds(&self, body: K) -> bool {
        !self.trace.present_only.contains(&body)
    }

    /// Tests a body whose largest scale on any bone is `scale`.
    #[inline]
    pub(super) fn test_between(&mut self, body: K, rig: &Rig, poses: [&[Pose]; 2], t: f32, scale: f32) {
        if !self.trace.ignored.contains(&body) {
            let path = self.path;
            path.cross_rig(rig, poses, t, scale, |hitbox, label, [entry, exit]| {
                self.add(Hit { body: Some(body), hitbox, label, entry, exit })
            });
        }
    }

    /// Tests a body that is not in a history. One with a bad pose is passed over.
    pub(crate) fn test(&mut self, body: K, rig: &Rig, pose: impl FnOnce(&mut [Pose])) {
        let mut poses = SmallVec::<[Pose; 24]>::from_elem(Pose::default(), rig.bones());
        pose(&mut poses);
        if let Some(bounds) = Bounds::of(&poses) {
            self.test_between(body, rig, [&poses; 2].map(|poses| poses.as_slice()), 0.0, bounds.scale);
        }
    }

    /// Sorts the hits, nearest first. Ties go by body and hitbox, so the order of testing does not show.
    pub(crate) fn finish(self) {
        self.hits.sort_unstable_by(|a, b| {
            a.entry.distance.total_cmp(&b.entry.distance).then_with(|| (a.body, a.hitbox).cmp(&(b.body, b.hitbox)))
        });
        if self.trace.first_only {
            self.hits.truncate(1);
        }
    }
}
