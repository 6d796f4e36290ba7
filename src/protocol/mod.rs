//! What client and server say to each other.
//!
//! An update is applied whole or not at all, and builds only on what the client has acknowledged or is sure to
//! get. A change to any of these types needs a new version in the greeting.

mod delta;
mod message;
mod seat;
mod sections;
mod tempo;

pub(crate) use delta::{Base, Entries, number_len, read_changes, write_changes, write_head};
pub(crate) use message::{
    ClientPacket, Departure, Down, Echo, Farewell, Glimpse, Hello, INPUT_LIMIT, InputFrame, Notice, Ruling, SentCue,
    Timing, Up, Update, Welcome,
};
pub use seat::Seat;
pub(crate) use sections::Encoded;
pub(crate) use tempo::{FASTEST, Pace, Tempo};

/// A base is used only while fewer than this many updates have carried its actor since. A client keeps that many.
pub(crate) const BASES_KEPT: usize = 128;

/// The most commands of one player that may be unanswered.
pub(crate) const COMMANDS_PENDING: usize = 256;

/// How far ahead of the server a stamp may be. It is also how long cues and acknowledgements are waited for.
pub(crate) const WINDOW: std::time::Duration = std::time::Duration::from_secs(4);
