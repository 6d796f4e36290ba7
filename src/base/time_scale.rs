//! The range of speeds at which a match or a playback may run.

/// A time scale that is negative, too high, or not a number. The most is 4 for a match, and 64 for a playback.
#[derive(Clone, Copy, Debug, PartialEq, thiserror::Error)]
#[error("a time scale must be a number from 0 to {most}, and this is {scale}")]
#[non_exhaustive]
pub struct BadTimeScale {
    /// The scale that was given.
    pub scale: f32,
    most: f32,
}

pub(crate) fn check(scale: f32, most: f32) -> Result<(), BadTimeScale> {
    if (0.0..=most).contains(&scale) { Ok(()) } else { Err(BadTimeScale { scale, most }) }
}
