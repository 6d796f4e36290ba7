//! Recording a match, and playing it again.
//!
//! A server or a peer takes a [`Recorder`], and [`Playback`] opens what it wrote. A recording holds each tick's input
//! and now and then a full state, so playing it runs the game's code again. A kill cam is a [`Playback`] too, of the
//! states that one player was sent.
//!
//! The format is stored data. It rests on the serde forms of an actor, a command and a player's view, and on the
//! protocol's codes for differences. A change to any of those needs a new version, and a way to read the old one.

mod block;
mod digest;
mod film;
mod frame;
mod kill_cam;
mod lane;
mod playback;
mod reader;
mod recorder;
mod rerun;
mod writer;

pub use digest::Mismatch;
pub(crate) use kill_cam::Recollection;
pub use playback::{BadSpeed, Playback};
pub use recorder::{MemoryFile, Recorder};
pub(crate) use writer::{Opening, Writer};
