//! What client and server say to each other.
//!
//! An update is one or more pieces. Each is applied whole or not at all, with or without the others, and never after
//! one of a later tick. The first holds all that the client predicts. A change to any of these types needs a new
//! version in the greeting.

mod ack;
mod bits;
mod changes;
mod diff;
mod entry;
mod entry_reader;
mod entry_writer;
mod history;
mod literal;
mod message;
mod motion;
mod patch;
mod seat;
mod sections;
mod tempo;

pub(crate) use ack::Ack;
pub(crate) use bits::{Excerpt, Packed};
pub(crate) use changes::Known;
pub(crate) use entry::{Likeness, Serial};
pub(crate) use entry_reader::{Entries, Entry, HeardCue, ReadState};
pub(crate) use entry_writer::{Addressee, EntryState, EntryWriter, pack_cue, pack_whole};
pub(crate) use history::{BASES_KEPT, Bases, Birth, Prior, Versions};
pub(crate) use message::{
    ClientPacket, Continuation, Departure, Down, Echo, Hello, HelloReply, INPUT_LIMIT, InputFrame, Notice, Piece,
    Ruling, Timing, Up, UpdateHeader, Welcome,
};
pub use seat::Seat;
pub(crate) use sections::{BodyBytes, Encoded, Section};
pub(crate) use tempo::{FASTEST, Pace, SLOWEST, Tempo};

/// The most pieces in an update. One acknowledgement can tell of them all.
pub(crate) const MOST_PIECES: usize = 48;

/// The most commands of one player that may be unanswered.
pub(crate) const COMMANDS_PENDING: usize = 256;

/// How far ahead of the server a stamp may be. It is also how long cues and acknowledgements are waited for.
pub(crate) const WINDOW: std::time::Duration = std::time::Duration::from_secs(4);
