//! Recording a match, and playing it again.
//!
//! A server or a peer takes a [`Recorder`], and [`Playback`] opens what it wrote. A recording holds each tick's input
//! and now and then a full state, so playing it runs the game's code again. A kill cam is a [`Playback`] too, of the
//! states that one player was sent.

mod block;
mod codes;
mod digest;
mod film;
mod format1;
mod format2;
mod frame;
mod index;
mod kill_cam;
mod playback;
mod poses;
mod reader;
mod recorder;
mod rerun;
mod sink;
mod verifier;
mod writer;

pub(crate) use kill_cam::Recollection;
pub use playback::{BadSpeed, Playback};
pub use recorder::{MemoryFile, Recorder};
pub use verifier::Mismatch;
pub(crate) use writer::{Opening, Writer};
