//! Why a connection ended.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::base::codec::CodecError;

/// Why a connection ended. Text that the other side chose is printed quoted and escaped.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
#[non_exhaustive]
pub enum Disconnect {
    /// The two sides run different versions of precast's protocol.
    #[error("this side speaks protocol version {ours} and the other version {theirs}; update the older one")]
    #[non_exhaustive]
    OtherVersion {
        /// This side's version.
        ours: u16,
        /// The other side's version.
        theirs: u16,
    },
    /// The fingerprints of the two sides' rules differ.
    #[error("the other side has other rules; build both from the same definitions, in the same order")]
    OtherRules,
    /// The server has as many players as it takes.
    #[error("the server is full")]
    Full,
    /// The game refused the join.
    #[error("the join was refused: {0:?}")]
    Refused(String),
    /// The seat to resume has expired, or its secret is wrong.
    #[error("that seat is not held any more; join afresh")]
    UnknownSeat,
    /// The player resumed their seat on another connection.
    #[error("the player has connected again elsewhere")]
    Replaced,
    /// The game removed the player.
    #[error("kicked: {0:?}")]
    Kicked(String),
    /// The player left.
    #[error("the player left")]
    Left,
    /// The server is closing.
    #[error("the server is shutting down")]
    ShutDown,
    /// Nothing came for too long.
    #[error("timed out")]
    TimedOut,
    /// The other side sent messages too quickly, or left too many verdicts or departures unacknowledged.
    #[error("the connection went past its limits")]
    Overloaded,
    /// The bytes were not what the protocol allows.
    #[error("malformed message: {0:?}")]
    Malformed(String),
    /// The transport lost the connection, or could not make it.
    #[error("the connection failed: {0:?}")]
    Transport(String),
}

impl Disconnect {
    pub(crate) fn malformed(cause: impl fmt::Display) -> Self {
        Self::Malformed(cause.to_string())
    }

    pub(crate) fn too_large(bytes: usize) -> Self {
        Self::malformed(format_args!("{bytes} bytes is too large for its channel"))
    }

    /// `text`, cut to a length that any message can carry.
    pub(crate) fn brief(text: &str) -> String {
        text[..text.floor_char_boundary(1024)].to_owned()
    }
}

impl From<CodecError> for Disconnect {
    fn from(error: CodecError) -> Self {
        Self::malformed(error)
    }
}
