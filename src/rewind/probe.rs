//! One trace, as it is tested against the level and each body in turn.

use super::pose::BlendedPose;
use super::trace::Path;
use super::{Hit, Trace};
use super::{Level, Pose, RewindError, Rig};

/// One trace being answered.
pub(crate) struct Probe<'a, K> {
    pub(super) path: Path,
    trace: &'a Trace<K>,
    hits: &'a mut Vec<Hit<K>>,
    /// Nothing that starts past this share of the path can matter.
    pub(super) share: f32,
}

impl<'a, K: Copy + Ord> Probe<'a, K> {
    /// Empties `hits`, and puts the level's in.
    #[inline(always)]
    pub(crate) fn new(
        trace: &'a Trace<K>,
        level: Option<&dyn Level>,
        hits: &'a mut Vec<Hit<K>>,
    ) -> Result<Self, RewindError> {
        hits.clear();
        let path = Path::new(&trace.segment)?;
        let mut share = 1.0;
        if let Some(level) = level {
            level.trace(&trace.segment, &mut |label, entry, exit| {
                hits.push(Hit { body: None, hitbox: 0, label, entry, exit, centre: entry.point })
            });
            if trace.first_only {
                share = hits.iter().map(|hit| hit.entry.distance / path.length as f32).fold(share, f32::min);
            }
        }
        Ok(Self { path, trace, hits, share })
    }

    /// Whether a body's past counts.
    #[inline]
    #[expect(clippy::manual_contains, reason = "`contains` is tuned for long lists, and these hold one or two")]
    pub(crate) fn rewinds(&self, body: K) -> bool {
        !self.trace.ignored.iter().any(|it| *it == body) && !self.trace.present_only.iter().any(|it| *it == body)
    }

    #[inline]
    pub(super) fn test_bone(&mut self, body: K, rig: &Rig, bone: usize, placement: &BlendedPose) {
        let Self { path, hits, .. } = self;
        path.cross_bone(Some(body), rig, bone, placement, |hit| hits.push(hit));
    }

    /// Tests a body that is not in a history. One with a bad pose is passed over.
    pub(crate) fn test(&mut self, body: K, rig: &Rig, pose: impl FnOnce(&mut [Pose])) {
        let poses = rig.posed(pose);
        if !self.trace.ignores(body) && poses.iter().all(Pose::is_usable) {
            self.path.cross_rig(Some(body), rig, &poses, |hit| self.hits.push(hit));
        }
    }

    /// Adds hits that were found in another way.
    pub(crate) fn add(&mut self, hits: impl IntoIterator<Item = Hit<K>>) {
        self.hits.extend(hits);
    }

    pub(crate) fn finish(self) {
        self.trace.arrange(self.hits);
    }
}
