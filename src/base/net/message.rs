//! The game's own reliable messages.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::Disconnect;

use crate::base::codec::{self, Data, Screen};
use crate::base::id::PlayerId;

/// One of the game's own reliable messages, such as a line of chat.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Message {
    bytes: Vec<u8>,
    /// The receiver fills it in from the connection, so it cannot be forged.
    #[serde(skip)]
    sender: Option<PlayerId>,
}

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
    /// So many have been sent lately that the other side would drop the connection. Send it on a later frame.
    #[error("too many messages; the limit is 64 KiB a second in bursts of 256 KiB, each counting 256 bytes more")]
    TooMany,
}

impl Message {
    pub(crate) const LIMIT: usize = 1 << 14;

    pub(crate) fn new<T: Data>(value: &T) -> Result<Self, MessageError> {
        let mut bytes = Vec::new();
        codec::encode(value, &mut bytes).map_err(|error| MessageError::Malformed(error.to_string()))?;
        if bytes.len() > Self::LIMIT {
            return Err(MessageError::TooLarge(bytes.len()));
        }
        Ok(Self { bytes, sender: None })
    }

    pub(crate) fn sent_by(self, player: PlayerId) -> Self {
        Self { sender: Some(player), ..self }
    }

    /// The player who sent it, or `None` if the server did.
    pub fn sender(&self) -> Option<PlayerId> {
        self.sender
    }

    /// Reads it as a `T`. Use one enum for all your messages, since the type is not sent.
    ///
    /// # Errors
    /// If it is not a `T`, or holds a number that is not finite.
    pub fn read<T: Data>(&self) -> Result<T, MessageError> {
        let decoded = codec::decode_screened(&self.bytes, Screen::finite());
        decoded.map_err(|error| MessageError::Malformed(error.to_string()))
    }
}

/// Limits the messages of one sender, in bytes and in number.
#[derive(Debug)]
pub(crate) struct MessageAllowance {
    bytes_left: f64,
}

impl MessageAllowance {
    const BYTES_PER_SECOND: f64 = 65_536.0;
    const BURST: f64 = 262_144.0;
    /// What each message counts for beside its bytes.
    const OVERHEAD: usize = 256;

    pub(crate) fn pass_time(&mut self, elapsed: Duration) {
        self.bytes_left = (self.bytes_left + elapsed.as_secs_f64() * Self::BYTES_PER_SECOND).min(Self::BURST);
    }

    /// Counts a message that is about to be sent, unless the receiver's allowance would have no room for it.
    pub(crate) fn reserve(&mut self, message: &Message) -> Result<(), MessageError> {
        self.check(message)?;
        self.bytes_left -= Self::cost_to_send(message);
        Ok(())
    }

    /// Whether [`reserve`](Self::reserve) would take `message`.
    pub(crate) fn check(&self, message: &Message) -> Result<(), MessageError> {
        if Self::cost_to_send(message) > self.bytes_left { Err(MessageError::TooMany) } else { Ok(()) }
    }

    fn cost_to_send(message: &Message) -> f64 {
        /// More than the wire adds to a message.
        const FRAMING: usize = 4;
        (message.bytes.len() + FRAMING + Self::OVERHEAD) as f64
    }

    /// Counts a message that takes `length` bytes on the wire.
    pub(crate) fn spend(&mut self, length: usize) -> Result<(), Disconnect> {
        if length > Message::LIMIT + Self::OVERHEAD {
            return Err(Disconnect::too_large(length));
        }
        self.bytes_left -= (length + Self::OVERHEAD) as f64;
        if self.bytes_left < 0.0 { Err(Disconnect::Overloaded) } else { Ok(()) }
    }
}

impl Default for MessageAllowance {
    fn default() -> Self {
        Self { bytes_left: Self::BURST }
    }
}
