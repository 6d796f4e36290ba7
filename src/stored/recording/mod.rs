//! Writing a match down as it runs, and running it again from the file.

mod block;
mod codes;
mod digest;
mod format1;
mod format2;
mod frame;
mod index;
mod poses;
mod reader;
mod recorder;
mod rerun;
mod sink;
mod verifier;
mod writer;

pub use recorder::{MemoryFile, Recorder};
pub(crate) use rerun::{Rerun, VisibleTick};
pub use verifier::Mismatch;
pub(crate) use writer::{Opening, Writer};
