//! Shapes as plain data, for a game to draw.

use super::Segment;
use super::pose::BlendedPose;
use super::rig::HitShape;
use super::vector::V3;

/// A hitbox or a trace in world coordinates.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Outline {
    /// The centres of its caps, and its radius. For a sphere the two centres are the same.
    Capsule([[f32; 3]; 2], f32),
    /// The edges of a box or a hull.
    Edges(Vec<[[f32; 3]; 2]>),
}

impl Outline {
    pub(super) fn of(shape: &HitShape, bone: &BlendedPose) -> Self {
        match shape {
            HitShape::Capsule { centre, half, radius } => {
                Self::Capsule(bone.ends(*centre, *half).map(V3::narrow), bone.radius(*radius) as f32)
            }
            HitShape::Hull(hull) => {
                Self::Edges(hull.edges.iter().map(|edge| edge.map(|end| bone.place(end).narrow())).collect())
            }
        }
    }
}

impl From<Segment> for Outline {
    fn from(segment: Segment) -> Self {
        Self::Capsule([segment.from, segment.to], segment.radius)
    }
}
