//! Writing a match down as it runs, and running it again from the file.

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
