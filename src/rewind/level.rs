//! Geometry that never moves.

use super::trace::Path;
use super::{Contact, Hitbox, Pose, RewindError, Rig, Segment};

/// Static geometry. Implement it on your own collision data, or use [`Scenery`].
pub trait Level: Send + Sync {
    /// Calls `hit` with a label, the entry and the exit of each thing that `segment` passes through, in any order.
    fn trace(&self, segment: &Segment, hit: &mut dyn FnMut(u16, Contact, Contact));
}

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
            path.cross_rig(rig, std::slice::from_ref(pose), |_, label, [entry, exit]| hit(label, entry, exit));
        }
    }
}
