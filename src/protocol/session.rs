//! The parts of a session that a game sees.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::codec::{self, CodecError, Data, Screen};
use crate::id::PlayerId;

/// Why a connection ended. Text that the other side chose is printed quoted and escaped.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
#[non_exhaustive]
pub enum Disconnect {
    /// The two sides run different versions of precast's protocol.
    #[error("the client speaks protocol version {client} and the server version {server}; update the older one")]
    #[non_exhaustive]
    OtherVersion {
        /// The client's version.
        client: u16,
        /// The server's version.
        server: u16,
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
    /// The client sent messages too quickly, or left too many verdicts unacknowledged.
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

/// A player's place on a server, with the secret that lets them take it back after a disconnect.
///
/// Anyone who has it can play as that player, so keep it as you would a password.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Seat {
    pub(crate) player: PlayerId,
    pub(crate) secret: [u8; 16],
}

impl Seat {
    /// The player.
    pub fn player(&self) -> PlayerId {
        self.player
    }

    /// One comparison of the whole secret, so that its timing says nothing about a near miss.
    pub(crate) fn opens_with(&self, offered: &Self) -> bool {
        u128::from_le_bytes(self.secret) ^ u128::from_le_bytes(offered.secret) == 0
    }
}

impl fmt::Debug for Seat {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Seat").field("player", &self.player).finish_non_exhaustive()
    }
}

/// One of the game's own reliable messages, such as a line of chat.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Message(Vec<u8>);

/// Why a [`Message`] could not be sent or read.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum MessageError {
    /// It takes this many bytes, and the limit is 16 KiB.
    #[error("the message takes {0} bytes, and the limit is 16,384")]
    TooLarge(usize),
    /// It cannot be encoded, or is not of the type that was asked for.
    #[error("the message is malformed: {0}")]
    Malformed(String),
    /// There is no connection to send it on.
    #[error("not connected")]
    NotConnected,
}

impl Message {
    pub(crate) const LIMIT: usize = 1 << 14;

    pub(crate) fn new<T: Data>(value: &T) -> Result<Self, MessageError> {
        let mut bytes = Vec::new();
        codec::encode(value, &mut bytes).map_err(|error| MessageError::Malformed(error.to_string()))?;
        if bytes.len() > Self::LIMIT { Err(MessageError::TooLarge(bytes.len())) } else { Ok(Self(bytes)) }
    }

    /// Reads it as a `T`. Use one enum for all your messages, since the type is not sent.
    ///
    /// # Errors
    /// If it is not a `T`, or holds a number that is not finite.
    pub fn read<T: Data>(&self) -> Result<T, MessageError> {
        codec::decode_screened(&self.0, Screen::finite()).map_err(|error| MessageError::Malformed(error.to_string()))
    }
}
