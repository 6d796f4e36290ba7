//! The parts of a session that a game sees.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::codec::{self, Data, Screen};
use crate::id::PlayerId;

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
