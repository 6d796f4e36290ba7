//! The picture: which actors are drawn on this frame, where, and when cues play on them.
//!
//! What this machine predicts is drawn in the `foreground`, between its last two ticks. What it has only been told is
//! drawn in the `background`, between two states of the past. A client fills both, a mesh only the first, and a
//! playback only the second. The `compositor` puts them together, and `view` is what the game reads.

mod background;
mod blend;
mod compositor;
mod events;
mod foreground;
mod sample;
mod switches;
mod track;
mod view;

pub(super) use background::{Background, StateChange};
pub(super) use blend::Placed;
pub(super) use compositor::Compositor;
pub(super) use foreground::Present;
pub(super) use track::{Delay, Track};
pub(super) use view::Viewing;
pub use view::{Scene, SceneActor, SceneSource};
