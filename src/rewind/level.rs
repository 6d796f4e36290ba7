//! Geometry that never moves.

use super::trace::Path;
use super::vector::V3;
use super::{Channels, Contact, Hitbox, Pose, RewindError, Rig, Segment};

/// Static geometry. Implement it on your own collision data, or use [`Scenery`].
pub trait Level: Send + Sync {
    /// Calls `hit` with a label, the entry and the exit of each thing that `segment` passes through, in any order.
    fn trace(&self, segment: &Segment, hit: &mut dyn FnMut(u16, Contact, Contact));

    /// The surface that stops a point on its way from `from` to `to`, if any does. A surface that the point only runs
    /// along or leaves does not, so one that starts on the floor can cross it.
    fn obstacle(&self, from: [f32; 3], to: [f32; 3]) -> Option<Contact> {
        let (start, way) = (V3::from(from), V3::from(to) - V3::from(from));
        let (direction, length) = (way.unit()?, way.length());
        let cast = |aside: V3| {
            // It goes on a little, to see whether it gets out of what it starts in.
            let [from, to] = [0.0, length + 4.0 * SKIN].map(|far| (start + aside + direction * far).narrow());
            let mut nearest: Option<Contact> = None;
            self.trace(&Segment { from, to, radius: 0.0, channels: Channels::ALL }, &mut |_, entry, exit| {
                let is_leaving = entry.distance <= 0.0 && f64::from(exit.distance) <= 3.0 * SKIN;
                let is_nearest = nearest.is_none_or(|nearest| entry.distance < nearest.distance);
                if !is_leaving && is_nearest && f64::from(entry.distance) <= length {
                    nearest = Some(entry);
                }
            });
            nearest
        };
        let mut stop = cast(V3::default())?;
        // What is only grazed is missed by a ray beside this one.
        let up = if direction.0[1].abs() < 0.9 { V3([0.0, 1.0, 0.0]) } else { V3([1.0, 0.0, 0.0]) };
        let right = direction.cross(up).unit()?;
        for [x, y] in [[SKIN, SKIN], [SKIN, -SKIN], [-SKIN, SKIN], [-SKIN, -SKIN]] {
            let beside = cast(right * x + right.cross(direction) * y)?;
            if f64::from(beside.distance - stop.distance) > 3.0 * SKIN {
                stop = beside;
            }
        }
        Some(stop)
    }

    /// Whether it stands between two points. Either may lie on a surface.
    fn gives_cover(&self, from: [f32; 3], to: [f32; 3]) -> bool {
        let length = (V3::from(to) - V3::from(from)).length();
        self.obstacle(from, to).is_some_and(|stop| f64::from(stop.distance) < length - SKIN)
    }
}

/// A point this near a surface counts as lying on it.
const SKIN: f64 = 0.01;

/// A level made of placed shapes. Each trace looks at all of them, so it suits up to a few thousand.
#[derive(Clone, Debug, Default)]
pub struct Scenery(Vec<(Rig, Pose)>);

impl Scenery {
    /// Puts each shape at its pose.
    ///
    /// # Errors
    /// If a shape has no volume, or a pose is not usable.
    pub fn new(shapes: impl IntoIterator<Item = (Hitbox, Pose)>) -> Result<Self, RewindError> {
        let place = |(index, (hitbox, pose)): (usize, (Hitbox, Pose))| {
            let rig = Rig::new([hitbox.on_bone(0)]).map_err(|error| match error {
                RewindError::BadHitbox { problem, .. } => RewindError::BadHitbox { index, problem },
                other => other,
            })?;
            if pose.is_usable() { Ok((rig, pose)) } else { Err(RewindError::BadPose(index.to_string())) }
        };
        shapes.into_iter().enumerate().map(place).collect::<Result<_, _>>().map(Self)
    }
}

impl Level for Scenery {
    fn trace(&self, segment: &Segment, hit: &mut dyn FnMut(u16, Contact, Contact)) {
        let Ok(path) = Path::new(segment) else { return };
        for (rig, pose) in &self.0 {
            path.cross_rig::<()>(None, rig, std::slice::from_ref(pose), |met| hit(met.label, met.entry, met.exit));
        }
    }
}
