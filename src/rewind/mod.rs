//! Lag compensation: a short history of poses, and "what did this shot hit?" against that past.
//!
//! It knows nothing of abilities or connections. Ask a [`History`] directly, let it move your own physics
//! world with [`History::rewind`], or hand it to a [`Worker`] thread. In an ability, call `Cx::trace`.
//!
//! ```
//! use precast::rewind::{History, Hitbox, Motion, Pose, Rig, Trace};
//! use precast::{Moment, Tick};
//!
//! let mut history = History::new(24);
//! history.track("target", Rig::new([Hitbox::sphere(0.5)])?);
//! for tick in 0..20 {
//!     history.capture(Tick::new(tick), |_, bones| {
//!         bones[0] = Pose::at([tick as f32, 0.0, 10.0]);
//!         Motion::Smooth
//!     })?;
//! }
//!
//! let mut hits = Vec::new();
//! history.trace(Moment::new(Tick::new(7), 0.5), &Trace::ray([7.5, 0.0, 0.0], [7.5, 0.0, 50.0]), &mut hits)?;
//! assert_eq!((hits[0].body, hits[0].entry.distance), (Some("target"), 9.5));
//! # Ok::<(), precast::rewind::RewindError>(())
//! ```

mod bones;
mod clamp;
mod frame;
mod geometry;
mod history;
mod level;
mod outline;
mod pose;
mod probe;
mod recorder;
mod rig;
mod scope;
mod sieve;
mod trace;
mod vector;
mod worker;

pub use clamp::{Clamp, Latency};
pub use history::{History, HistoryStats};
pub use level::{Level, Scenery};
pub use outline::Outline;
pub use pose::Pose;
pub(crate) use probe::Probe;
pub use recorder::Motion;
pub use rig::{Channels, Hitbox, Rig};
pub use scope::Rewindable;
pub use trace::{Contact, Hit, Segment, Trace};
pub use worker::{Answer, Request, Snapshot, Worker};

use crate::base::tick::Tick;

/// Why a shape, a pose or a request was not taken.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum RewindError {
    /// A hitbox has no volume, or a number in it is not finite.
    #[error("hitbox {index}: {problem}")]
    #[non_exhaustive]
    BadHitbox {
        /// Its place in the rig.
        index: usize,
        /// What is wrong.
        problem: &'static str,
    },
    /// A body was left out of a capture, and the others were captured. It holds the body's key as text.
    #[error("body {0} has a pose that is not finite, a rotation of zero, or a scale that is not above zero")]
    BadPose(String),
    /// A trace has an end or a radius that is not finite, or a radius below zero.
    #[error("a trace's ends and radius must be finite, and its radius not below zero")]
    BadTrace,
    /// Captures must come in order of tick.
    #[error("cannot capture tick {tick}: tick {newest} is captured already")]
    #[non_exhaustive]
    OutOfOrder {
        /// The tick that was given.
        tick: Tick,
        /// The newest that the history holds.
        newest: Tick,
    },
    /// The worker's queue is full. Nothing was sent.
    #[error("the worker's queue is full; try again on the next tick, or give it a longer queue")]
    Busy,
    /// The worker's thread has ended, because the level's code panicked.
    #[error("the worker has stopped")]
    Stopped,
}
