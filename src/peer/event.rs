//! What a peer tells the game.

use std::panic::Location;

use crate::base::codec::Difference;
use crate::base::id::PlayerId;
use crate::base::net::{ConnectionId, Disconnect, Message};
use crate::base::tick::Tick;

/// Where a peer is in its session.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum PeerPhase {
    /// It has no state yet.
    Joining,
    /// It is running a state that it was sent up to the present, or waiting for one after a freeze.
    CatchingUp,
    /// It is at the present, and not playing.
    Watching,
    /// It is playing.
    Playing,
    /// It has left.
    Left,
}

/// What two peers disagree on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum DesyncCause {
    /// The same intents gave different states: the step is not deterministic.
    State,
    /// They made different intents final: the network was split for longer than the grace window.
    Intents,
}

/// Something for the game to show or act on. Poll them all once a frame.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum PeerEvent {
    /// A connection has finished its handshake.
    Connected(ConnectionId, PlayerId),
    /// A connection ended. Its player goes on playing for as long as anyone hears from them.
    Disconnected(ConnectionId, Disconnect),
    /// A player's join on this tick is final.
    #[non_exhaustive]
    Joined {
        /// The player.
        player: PlayerId,
        /// The tick.
        tick: Tick,
    },
    /// A player's leaving on this tick is final.
    #[non_exhaustive]
    Left {
        /// The player.
        player: PlayerId,
        /// The tick.
        tick: Tick,
    },
    /// This peer and another have different final histories. The smaller side of a split takes the larger
    /// side's state. Otherwise the junior takes the authority's.
    #[non_exhaustive]
    Desync {
        /// The first tick that differs, of the last 2,048.
        tick: Tick,
        /// The other peer.
        with: PlayerId,
        /// What differs.
        cause: DesyncCause,
    },
    /// This peer's history was replaced by another's, after a desync or a long freeze.
    #[non_exhaustive]
    Recovered {
        /// The final tick that it starts again from.
        tick: Tick,
        /// The peer that sent it.
        from: PlayerId,
    },
    /// [`PeerConfig::check_determinism`](super::PeerConfig::check_determinism) ran a step again, and got
    /// another state. Each field is reported once.
    #[non_exhaustive]
    NotDeterministic {
        /// The tick that the step produces.
        tick: Tick,
        /// The first field that differs.
        difference: Difference,
    },
    /// A query's context was changed after it was asked. Only a debug build checks. Each query is reported once.
    #[non_exhaustive]
    ContextChanged {
        /// The tick on which it was asked.
        tick: Tick,
        /// Where it is in the source.
        query: &'static Location<'static>,
    },
    /// The intent or the state cannot be encoded, for this reason. A bad intent leaves the last one in force.
    BadData(String),
    /// One of the game's own messages. A [`Mesh`](crate::Mesh) gives it as [`Event::Message`](crate::Event::Message).
    Message(Message),
}

/// A peer's figures. Counts are totals since it was made.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct PeerStats {
    /// How often a late intent changed an answer.
    pub rollbacks: u64,
    /// The ticks that those rollbacks ran again.
    pub ticks_replayed: u64,
    /// Whether a rollback is being spread over frames now.
    pub rolling_back: bool,
    /// This peer's changes of intent that no one took in time.
    pub withdrawn: u64,
    /// By how many ticks this peer's intents are delayed now.
    pub input_delay: u64,
    /// Datagrams and reliable messages sent.
    pub messages_sent: u64,
    /// Their bytes, without the transport's own overhead.
    pub bytes_sent: u64,
    /// Datagrams and reliable messages received.
    pub messages_received: u64,
}
