//! What a client says of its session and its link.

use std::time::Duration;

use crate::base::id::ActorId;

/// Where a client is in its session.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Phase {
    /// It is connecting, or waiting for its first state.
    Joining,
    /// It is playing.
    Predicting,
    /// For longer than the horizon, the server has been silent or has not heard this client. Commands are refused until
    /// that is over.
    Stalled,
    /// The session is over. To reconnect, make a new client with [`ClientConfig::resume`](super::ClientConfig::resume).
    Disconnected,
}

/// A client's figures. Counts are totals since it was made.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct ClientStats {
    /// The round trip, including the wait for each side's next frame.
    pub round_trip: Duration,
    /// How early inputs aim to reach the server.
    pub margin: Duration,
    /// How far behind arriving updates other actors are drawn.
    pub drawing_delay: Duration,
    /// The share of this client's packets that were lost lately, from 0 to 1.
    pub loss: f32,
    /// Updates in which an owned actor was not as predicted, or a key was rejected.
    pub corrections: u64,
    /// Updates in which the player's own actors were as predicted, and a foreseen one was not.
    pub wrong_guesses: u64,
    /// Updates after which a replay moved one of the player's actors, because it had read a watched actor that moves.
    /// Such a prediction is always a round trip out of date. Foresee what it reads.
    pub stale_reads: u64,
    /// The actor that was read, the last time. If the prediction listed all actors, it is the first that moved.
    pub last_stale_read: Option<ActorId>,
    /// The input delay that is in force, in ticks at the usual speed.
    pub input_delay: u64,
    /// Replays, whether or not they changed anything.
    pub replays: u64,
    /// The ticks that those replays ran.
    pub ticks_replayed: u64,
    /// Keys that wait for a verdict now.
    pub pending_keys: usize,
    /// Bytes of datagrams sent, without the transport's own overhead.
    pub bytes_sent: u64,
    /// Bytes received, without the transport's own overhead.
    pub bytes_received: u64,
}
