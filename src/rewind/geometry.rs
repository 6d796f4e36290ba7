//! Where a line, thickened by a radius, enters and leaves a shape. All of it is in closed form.

use super::pose::BlendedPose;
use super::rig::{HitShape, Hull};
use super::vector::V3;

/// An endless line with a direction of unit length.
#[derive(Clone, Copy, Debug)]
pub(super) struct Line {
    pub(super) origin: V3,
    pub(super) direction: V3,
}

/// A distance along a line, and the surface's normal there.
pub(super) type Crossing = (f64, V3);

impl Line {
    #[inline]
    pub(super) fn at(&self, distance: f64) -> V3 {
        self.origin + self.direction * distance
    }

    /// The entry and exit of the centre of a sphere of `radius` that moves along the line, at a shape on `bone`.
    #[inline(always)]
    pub(super) fn cross(&self, shape: &HitShape, bone: &BlendedPose, radius: f64) -> Option<[Crossing; 2]> {
        match shape {
            HitShape::Capsule { centre, half, radius: own } => {
                self.capsule(bone.ends(*centre, *half), bone.radius(*own) + radius)
            }
            HitShape::Hull(hull) => self.placed_hull(hull, bone, radius),
        }
    }

    /// If it is inlined, its first steps are taken for every capsule too.
    #[inline(never)]
    fn placed_hull(&self, hull: &Hull, bone: &BlendedPose, radius: f64) -> Option<[Crossing; 2]> {
        let local =
            Self { origin: bone.unrotate(self.origin - bone.position), direction: bone.unrotate(self.direction) };
        let span = local.hull(hull, bone.scale(), radius)?;
        Some(span.map(|(distance, normal)| (distance, bone.rotate(normal))))
    }

    #[inline(always)]
    fn sphere(&self, centre: V3, radius: f64) -> Option<[Crossing; 2]> {
        let middle = (centre - self.origin).dot(self.direction);
        let nearest = self.at(middle) - centre;
        let half = Some(radius * radius - nearest.dot(nearest)).filter(|square| *square >= 0.0)?.sqrt();
        Some([-half, half].map(|step| (middle + step, (nearest + self.direction * step) * (1.0 / radius))))
    }

    #[inline(always)]
    fn capsule(&self, [a, b]: [V3; 2], radius: f64) -> Option<[Crossing; 2]> {
        let axis = b - a;
        let start = self.origin - a;
        let square = axis.dot(axis);
        let across = axis.cross(self.direction);
        let slant = across.dot(across);
        if slant <= square * 1e-18 {
            return widest([a, b].into_iter().filter_map(|end| self.sphere(end, radius)));
        }
        // Against the endless cylinder first. Most misses end here.
        let gap = start.dot(across);
        let room = Some(radius * radius * slant - gap * gap).filter(|room| *room >= 0.0)?;
        let middle = -axis.cross(start).dot(across) / slant;
        let half = (room * square).sqrt() / slant;
        let mut span = [(middle - half, V3::default()), (middle + half, V3::default())];
        for (which, crossing) in span.iter_mut().enumerate() {
            let offset = start + self.direction * crossing.0;
            let along = offset.dot(axis);
            if (0.0..=square).contains(&along) {
                crossing.1 = (offset - axis * (along / square)) * (1.0 / radius);
            } else {
                *crossing = self.sphere(if along < 0.0 { a } else { b }, radius)?[which];
            }
        }
        Some(span)
    }

    /// The faces are moved out by the radius. A crossing that is then not over its own face is on a rounded
    /// edge or corner if it is anywhere, and those are the capsules around the edges.
    fn hull(&self, hull: &Hull, scale: V3, radius: f64) -> Option<[Crossing; 2]> {
        let shrink = V3([1.0; 3]).zip(scale, |one, scale| one / scale);
        // Normals are left at the length that scaling gives them.
        let planes = hull.planes.iter().map(|&(normal, offset)| (normal.scaled(shrink), offset));
        let mut span = [(f64::NEG_INFINITY, V3::default()), (f64::INFINITY, V3::default())];
        for (normal, offset) in planes.clone() {
            let thickness = if radius > 0.0 { radius * normal.length() } else { 0.0 };
            let approach = normal.dot(self.direction);
            let depth = offset + thickness - normal.dot(self.origin);
            match depth / approach {
                _ if approach == 0.0 && depth < 0.0 => return None,
                distance if approach < 0.0 && distance > span[0].0 => span[0] = (distance, normal),
                distance if approach > 0.0 && distance < span[1].0 => span[1] = (distance, normal),
                _ => {}
            }
        }
        if span[0].0 > span[1].0 {
            return None;
        }
        let span = [(span[0].0, span[0].1.unit()?), (span[1].0, span[1].1.unit()?)];
        let over_face = |(distance, normal): Crossing| {
            let foot = self.at(distance) - normal * radius;
            radius == 0.0 || planes.clone().all(|(normal, offset)| normal.dot(foot) <= offset + 1e-9)
        };
        let flat = span.map(over_face);
        if flat == [true; 2] {
            return Some(span);
        }
        let edges = hull.edges.iter().filter_map(|edge| self.capsule(edge.map(|end| end.scaled(scale)), radius));
        let rounded = widest(edges)?;
        Some([0, 1].map(|which| if flat[which] { span[which] } else { rounded[which] }))
    }
}

/// The earliest entry and the latest exit.
fn widest(spans: impl Iterator<Item = [Crossing; 2]>) -> Option<[Crossing; 2]> {
    spans.reduce(|a, b| [if b[0].0 < a[0].0 { b[0] } else { a[0] }, if b[1].0 > a[1].0 { b[1] } else { a[1] }])
}
