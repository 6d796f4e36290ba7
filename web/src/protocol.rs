//! What a room's members and the signaller say to each other. Each message is JSON, on the reliable channel.

use std::fmt;
use std::str::FromStr;

use precast::PlayerId;
use serde::{Deserialize, Serialize};

/// Raised whenever a message changes.
pub(crate) const VERSION: u32 = 1;

/// The name by which players find each other. Letter case and extra spaces do not matter.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct RoomName(String);

/// Text that is no [`RoomName`].
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("a room's name has 1 to {} characters, and no control characters", RoomName::LONGEST)]
#[non_exhaustive]
pub struct BadRoomName;

impl RoomName {
    const LONGEST: usize = 64;
}

impl FromStr for RoomName {
    type Err = BadRoomName;

    fn from_str(text: &str) -> Result<Self, BadRoomName> {
        let name = text.split_whitespace().collect::<Vec<_>>().join(" ").to_lowercase();
        let is_valid = (1..=Self::LONGEST).contains(&name.chars().count()) && !name.contains(char::is_control);
        if is_valid { Ok(Self(name)) } else { Err(BadRoomName) }
    }
}

impl fmt::Display for RoomName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

/// A player's place in a room, with the secret that takes it back after a reload.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Ticket {
    pub(crate) player: PlayerId,
    pub(crate) secret: [u8; 16],
}

impl fmt::Debug for Ticket {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Ticket").field("player", &self.player).finish_non_exhaustive()
    }
}

/// One run of one player's program. A reload is a new run, and a new connection to the signaller is not.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Member {
    pub(crate) player: PlayerId,
    pub(crate) run: u32,
}

/// A step in making one WebRTC connection.
#[derive(Serialize, Deserialize)]
pub(crate) struct Signal {
    /// Who it is to on the way up, and from on the way down.
    pub(crate) other: Member,
    /// It rises with each connection that the dialler starts.
    pub(crate) attempt: u64,
    pub(crate) body: String,
}

#[derive(Serialize, Deserialize)]
pub(crate) enum Up {
    Enter { version: u32, room: String, ticket: Option<Ticket>, run: u32 },
    Signal(Signal),
}

#[derive(Serialize, Deserialize)]
pub(crate) enum Down {
    Welcome { ticket: Ticket, others: Vec<Member> },
    Arrived(Member),
    Gone(PlayerId),
    Signal(Signal),
    Refused(String),
}

pub(crate) fn encode(message: &impl Serialize) -> Vec<u8> {
    serde_json::to_vec(message).expect("no message has a map")
}
