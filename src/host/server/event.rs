//! What a server tells the game.

use std::collections::BTreeMap;
use std::time::Duration;

use crate::base::id::{AbilityId, Erased, PlayerId};
use crate::base::net::{ConnectionId, Disconnect, Message};
use crate::gameplay::ability::Refusal;
use crate::gameplay::cue::Cue;
use crate::gameplay::world::Fault;
use crate::prediction::Verdict;
use crate::stored::FileError;

/// Something for the server's game to act on. Poll them all after each update.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum ServerEvent {
    /// Someone asks to join. Answer with `accept` or `refuse`, now or on a later frame. It is raised only
    /// with [`ServerConfig::screen_joins`](super::ServerConfig::screen_joins).
    #[non_exhaustive]
    JoinRequested {
        /// The connection to answer for.
        connection: ConnectionId,
        /// What the client brought.
        token: Vec<u8>,
    },
    /// A new player is in. Spawn an actor for them, or leave them to watch.
    Joined(PlayerId),
    /// A player's connection has ended, and the abilities that they had running are cancelled.
    Disconnected(PlayerId, Disconnect),
    /// A disconnected player has taken their seat back, with their actors.
    Rejoined(PlayerId),
    /// A player will not be back. Despawn their actors, or hand them on.
    Left(PlayerId),
    /// A connection was dropped before it joined.
    TurnedAway(ConnectionId, Disconnect),
    /// One of the game's own messages.
    Message(PlayerId, Message),
    /// A window that a player predicts has been settled.
    #[non_exhaustive]
    Verdict {
        /// The player.
        player: PlayerId,
        /// The ability that ran in it.
        ability: Option<AbilityId<Erased>>,
        /// The verdict.
        verdict: Verdict<Refusal>,
    },
    /// A one-shot cue happened.
    Cue(Cue),
    /// Ticks cost more than they last, so the match runs slower for everyone. [`Server::speed`](super::Server::speed)
    /// says by how much.
    FellBehind,
    /// The match is back at its full speed.
    CaughtUp,
    /// The recording could not be written, and has ended. This says why.
    RecordingFailed(FileError),
    /// A mistake in the game's code.
    Fault(Fault),
}

/// The figures for one connection. Counts are totals since it joined.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct ConnectionStats {
    /// The shortest round trip of the last 10 to 20 s.
    pub round_trip: Duration,
    /// How early its inputs have been arriving.
    pub margin: Duration,
    /// The share of its packets that never came, from 0 to 1.
    pub loss: f32,
    /// Bytes sent to it, without the transport's own overhead.
    pub bytes_sent: u64,
    /// Bytes received from it, without the transport's own overhead.
    pub bytes_received: u64,
    /// Commands that were handled after the tick that they were stamped with.
    pub late_commands: u64,
    /// Ticks for which its input had to be guessed.
    pub guessed_inputs: u64,
    /// Inputs and commands refused for being stamped too far ahead.
    pub refused_stamps: u64,
    /// Packets dropped unread because it sent more than its share.
    pub dropped_packets: u64,
    /// How many bytes a second the client is being sent at most, while its link carries less than the budget.
    pub throttled_to: Option<u32>,
    /// Its rejected keys, by [`Refusal::label`].
    pub rejections: BTreeMap<&'static str, u64>,
    /// How many corrections it says it has had.
    pub corrections: u64,
}
