//! Hitboxes, and the rig that puts them on bones.

use std::ops::BitOr;
use std::sync::Arc;

use smallvec::SmallVec;
use wide::f32x4;

use super::vector::V3;
use super::{Pose, RewindError};

/// A set of up to 32 channels. A trace meets only the hitboxes that share one with it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Channels(u32);

impl Channels {
    /// Every channel. Hitboxes and traces have this unless they are given another.
    pub const ALL: Self = Self(u32::MAX);

    /// The channels whose bits are set in `mask`.
    pub const fn mask(mask: u32) -> Self {
        Self(mask)
    }

    /// Whether the two have a channel in common.
    pub const fn meets(self, other: Self) -> bool {
        self.0 & other.0 != 0
    }
}

impl BitOr for Channels {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

#[derive(Clone, Debug)]
pub(super) enum HitShape {
    /// Its ends are `half` to either side of its centre. A sphere is one with no length.
    Capsule { centre: V3, half: V3, radius: f64 },
    /// A box is one of these too.
    Hull(Hull),
}

impl HitShape {
    pub(super) fn centre(&self) -> V3 {
        match self {
            Self::Capsule { centre, .. } => *centre,
            Self::Hull(hull) => {
                hull.points.iter().fold(V3::default(), |sum, point| sum + *point) * (1.0 / hull.points.len() as f64)
            }
        }
    }
}

#[derive(Clone, Debug)]
pub(super) struct Hull {
    points: Vec<V3>,
    /// A unit normal, and how far the face is along it.
    pub(super) planes: Vec<(V3, f64)>,
    /// Found when the rig is built.
    pub(super) edges: Vec<[V3; 2]>,
}

/// The most points, and the most planes, of a hull.
const HULL_LIMIT: usize = 256;

impl Hull {
    fn cuboid(low: V3, high: V3) -> Self {
        let corner = |bits: usize| {
            V3(std::array::from_fn(|axis| if bits >> axis & 1 == 0 { low.0[axis] } else { high.0[axis] }))
        };
        let unit = |axis: usize| V3(std::array::from_fn(|other| f64::from(other == axis)));
        let planes = (0..3).flat_map(|axis| [(unit(axis), high.0[axis]), (unit(axis) * -1.0, -low.0[axis])]);
        Self { points: (0..8).map(corner).collect(), planes: planes.collect(), edges: Vec::new() }
    }

    /// Checks that the points and planes describe the same solid, and finds its edges.
    fn finish(&mut self) -> Result<(), &'static str> {
        if self.points.len().max(self.planes.len()) > HULL_LIMIT {
            return Err("a hull may have up to 256 points and 256 planes");
        }
        let size = self.points.iter().map(|point| (*point - self.points[0]).length()).fold(0.0, f64::max);
        let tolerance = size * 1e-5;
        let heights = |&(normal, offset): &(V3, f64)| self.points.iter().map(move |point| normal.dot(*point) - offset);
        let numbers = self.planes.iter().flat_map(heights);
        if self.points.is_empty() || !size.is_finite() || !numbers.clone().all(f64::is_finite) {
            return Err("it has no points, a number that is not finite, or a plane with no normal");
        }
        if self.planes.len() < 4 || self.planes.iter().any(|plane| heights(plane).all(|height| height >= -tolerance)) {
            return Err("it has no volume");
        }
        if numbers.clone().any(|height| height > tolerance) {
            return Err("a point lies outside a plane; normals point outwards");
        }
        let touching =
            |point: &V3| self.planes.iter().map(|plane| (plane.0.dot(*point) - plane.1).abs() <= tolerance).collect();
        let touches: Vec<Vec<bool>> = self.points.iter().map(touching).collect();
        let mut sides = vec![0; self.planes.len()];
        for (a, b) in (0..self.points.len()).flat_map(|a| (0..a).map(move |b| (a, b))) {
            let shared: Vec<_> =
                (0..self.planes.len()).filter(|plane| touches[a][*plane] && touches[b][*plane]).collect();
            // Planes are one face if they touch the same points, however small the angle between them.
            if shared.iter().any(|plane| touches.iter().any(|point| point[*plane] != point[shared[0]])) {
                self.edges.push([self.points[a], self.points[b]]);
                for plane in shared {
                    sides[plane] += 1;
                }
            }
        }
        if sides.iter().any(|sides| *sides < 3) { Err("its planes do not close around its points") } else { Ok(()) }
    }
}

/// A shape on a bone. Its coordinates are the bone's own.
#[derive(Clone, Debug)]
#[must_use]
pub struct Hitbox {
    pub(super) shape: HitShape,
    pub(super) bone: u8,
    pub(super) channels: Channels,
    pub(super) label: u16,
}

impl Hitbox {
    fn new(shape: HitShape) -> Self {
        Self { shape, bone: 0, channels: Channels::ALL, label: 0 }
    }

    /// A sphere around the bone's origin.
    pub fn sphere(radius: f32) -> Self {
        Self::capsule([0.0; 3], [0.0; 3], radius)
    }

    /// All within `radius` of the line from `a` to `b`. Those are the centres of its caps, so its whole length
    /// is their distance plus twice the radius.
    pub fn capsule(a: impl Into<[f32; 3]>, b: impl Into<[f32; 3]>, radius: f32) -> Self {
        let a = V3::from(a.into());
        let b = V3::from(b.into());
        Self::new(HitShape::Capsule { centre: (a + b) * 0.5, half: (b - a) * 0.5, radius: radius.into() })
    }

    /// A box around the bone's origin, along its axes.
    pub fn cuboid(half_extents: impl Into<[f32; 3]>) -> Self {
        let half = V3::from(half_extents.into());
        Self::new(HitShape::Hull(Hull::cuboid(half * -1.0, half)))
    }

    /// A convex hull: its corners, and for each face an outward normal and the value of `normal · point` on it.
    ///
    /// With no planes it counts as the box around its points, along the bone's axes.
    pub fn hull(points: &[[f32; 3]], planes: &[([f32; 3], f32)]) -> Self {
        let points: Vec<V3> = points.iter().copied().map(V3::from).collect();
        let bound = |pick: fn(f64, f64) -> f64| points.iter().copied().reduce(|a, b| a.zip(b, pick));
        if let (true, Some(low), Some(high)) = (planes.is_empty(), bound(f64::min), bound(f64::max))
            && points.iter().all(|point| point.length().is_finite())
        {
            return Self::new(HitShape::Hull(Hull::cuboid(low, high)));
        }
        let planes = planes.iter().map(|&(normal, offset)| {
            let shrink = 1.0 / V3::from(normal).length();
            (V3::from(normal) * shrink, f64::from(offset) * shrink)
        });
        Self::new(HitShape::Hull(Hull { points, planes: planes.collect(), edges: Vec::new() }))
    }

    /// Moves it within its bone.
    pub fn offset(mut self, by: impl Into<[f32; 3]>) -> Self {
        let by = V3::from(by.into());
        match &mut self.shape {
            HitShape::Capsule { centre, .. } => *centre = *centre + by,
            HitShape::Hull(hull) => {
                for point in &mut hull.points {
                    *point = *point + by;
                }
                for plane in &mut hull.planes {
                    plane.1 += plane.0.dot(by);
                }
            }
        }
        self
    }

    /// Puts it on this bone. The default is 0.
    pub fn on_bone(self, bone: u8) -> Self {
        Self { bone, ..self }
    }

    /// Sets its channels. The default is all.
    pub fn channels(self, channels: Channels) -> Self {
        Self { channels, ..self }
    }

    /// Sets the game's own label, such as head or torso, which a hit reports. The default is 0.
    pub fn label(self, label: u16) -> Self {
        Self { label, ..self }
    }

    /// Checks it, and returns how far it reaches from its bone at a scale of 1.
    fn finish(&mut self) -> Result<f32, &'static str> {
        let farthest = |points: &[V3]| points.iter().map(|point| point.length()).fold(0.0, f64::max);
        let reach = match &mut self.shape {
            HitShape::Capsule { centre, half, radius }
                if (centre.length() + half.length() + *radius).is_finite() && *radius > 0.0 =>
            {
                farthest(&[*centre - *half, *centre + *half]) + *radius
            }
            HitShape::Capsule { .. } => return Err("its radius is not above zero, or a number is not finite"),
            HitShape::Hull(hull) => hull.finish().map(|()| farthest(&hull.points))?,
        };
        Ok(reach as f32)
    }
}

#[derive(Debug)]
pub(super) struct RigData {
    pub(super) hitboxes: Vec<Hitbox>,
    /// For each bone, the places of its hitboxes.
    pub(super) on_bone: Vec<SmallVec<[usize; 2]>>,
    /// How far each bone's hitboxes reach, four bones at a time. It is not a number for a bone with none.
    pub(super) reaches: Vec<f32x4>,
    pub(super) reach: f32,
}

/// The hitboxes of one kind of body. It is cheap to clone. A rigid object is a rig with one bone.
#[derive(Clone, Debug)]
pub struct Rig(pub(super) Arc<RigData>);

impl Rig {
    /// A rig with as many bones as its hitboxes name.
    ///
    /// # Errors
    /// If a hitbox has no volume or a number that is not finite, or a hull's planes do not fit its points.
    pub fn new(hitboxes: impl IntoIterator<Item = Hitbox>) -> Result<Self, RewindError> {
        let mut hitboxes: Vec<_> = hitboxes.into_iter().collect();
        let finish = |(index, hitbox): (usize, &mut Hitbox)| {
            hitbox
                .finish()
                .map(|reach| (hitbox.bone, reach))
                .map_err(|problem| RewindError::BadHitbox { index, problem })
        };
        let reaches: Vec<_> = hitboxes.iter_mut().enumerate().map(finish).collect::<Result<_, _>>()?;
        let bones = reaches.iter().map(|reach| usize::from(reach.0) + 1).max().unwrap_or(1);
        let mut on_bone = vec![SmallVec::new(); bones];
        let mut by_bone = vec![f32::NAN; bones.next_multiple_of(4)];
        for (index, (bone, reach)) in reaches.into_iter().enumerate() {
            on_bone[usize::from(bone)].push(index);
            by_bone[usize::from(bone)] = reach.max(by_bone[usize::from(bone)]);
        }
        let reach = by_bone.iter().copied().fold(0.0, f32::max);
        let reaches = by_bone.as_chunks().0.iter().copied().map(f32x4::from_array).collect();
        Ok(Self(Arc::new(RigData { hitboxes, on_bone, reaches, reach })))
    }

    /// How many bones a pose of it has.
    pub fn bones(&self) -> usize {
        self.0.on_bone.len()
    }

    /// Its bones, as `pose` sets them.
    pub(crate) fn posed(&self, pose: impl FnOnce(&mut [Pose])) -> SmallVec<[Pose; 24]> {
        let mut bones = SmallVec::from_elem(Pose::default(), self.bones());
        pose(&mut bones);
        bones
    }

    /// The radius of a sphere around `point` that holds every hitbox on `bones`.
    pub(crate) fn reach_from(&self, point: [f32; 3], bones: &[Pose]) -> f32 {
        let reach = |bone: &Pose| {
            let far = (V3::from(bone.position()) - V3::from(point)).length();
            (far + V3::from(bone.scale()).largest() * f64::from(self.0.reach)) as f32
        };
        bones.iter().map(reach).fold(0.0, f32::max)
    }

    pub(crate) fn is(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}
