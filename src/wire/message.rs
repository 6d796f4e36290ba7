//! The messages.

use serde::{Deserialize, Serialize};
use std::borrow::Cow;

use super::{Ack, Pace, Seat};
use crate::base::codec::Payload;
use crate::base::net::{Disconnect, Message};
use crate::base::tick::{Lag, Moment, Tick};
use crate::gameplay::ability::{Issued, Refusal};
use crate::gameplay::actor::Tuning;
use crate::prediction::{KeyId, Origin};

/// The most bytes that one tick's input may take.
pub(crate) const INPUT_LIMIT: usize = 128;

/// Follows the client's greeting.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Hello {
    pub(crate) fingerprint: u64,
    pub(crate) token: Vec<u8>,
    pub(crate) seat: Option<Seat>,
}

/// Follows the server's greeting. The lists are the time scales and the reloads that the client needs.
pub(crate) type HelloReply = Result<(Welcome, Vec<Pace>, Vec<(Tick, Tuning)>), Disconnect>;

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct Welcome {
    pub(crate) seat: Seat,
    pub(crate) origin: Origin,
    pub(crate) grace: u16,
    pub(crate) ticks_per_update: u16,
    /// How many ticks an actor takes to be drawn from one timeline to another.
    pub(crate) switching: u16,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct InputFrame {
    /// `None` repeats the frame before it in the list.
    pub(crate) input: Option<Payload>,
    pub(crate) lag: Lag,
}

/// The client's datagram.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct ClientPacket<'a> {
    /// Counts from 1.
    pub(crate) packet: u64,
    pub(crate) ack: Option<Ack>,
    pub(crate) corrections: u64,
    pub(crate) newest_input: Tick,
    /// Newest first.
    pub(crate) inputs: Cow<'a, [InputFrame]>,
    pub(crate) commands: Cow<'a, [Issued]>,
}

/// The client's reliable messages after its hello.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) enum Up {
    Message(Message),
    Leave,
}

/// The server's messages after its welcome.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) enum Down<'a> {
    /// Its entries follow it, to the end of the message.
    Piece(Piece<'a>),
    Message(Message),
    Goodbye(Disconnect),
    /// The time scale is about to change.
    Pace(Pace),
    /// It keeps the clocks matched and the connection alive, while ticks are slow or stopped.
    Pulse(Timing),
    /// These numbers take hold at the end of this tick.
    Reload(Tick, Box<Tuning>),
    /// The server's steady time runs at this share of real time from now on, since it cannot keep up with more.
    Speed(f32),
}

/// What a client sets its clocks by.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct Timing {
    /// The server's steady time when it sent this.
    pub(crate) sent: Tick,
    pub(crate) echo: Echo,
}

/// When the newest of the client's datagrams arrived.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Echo {
    pub(crate) packet: u64,
    /// In the server's steady time, counted back from the tick after the one on which this was sent.
    pub(crate) arrived: Lag,
    /// How many packets up to that one never came.
    pub(crate) lost: u64,
}

impl Echo {
    pub(crate) fn arrival(self, sent: Tick) -> Moment {
        self.arrived.before(sent + 1)
    }
}

/// Something that happened on `tick`, and is sent until an update of that tick or later is acknowledged.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Notice<T> {
    pub(crate) tick: Tick,
    pub(crate) what: T,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct Ruling {
    pub(crate) key: KeyId,
    pub(crate) refusal: Option<Refusal>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Departure {
    Despawned,
    Hidden,
}

/// What follows a piece in its update.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Continuation {
    AnotherPiece,
    /// Nothing, and every change is in the update. An actor that is left out has not changed.
    Nothing,
    /// Nothing, though some changes have had to wait.
    Withheld,
}

/// One message of an update.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Piece<'a> {
    /// Counts from 1, through all of a client's updates.
    pub(crate) number: u64,
    pub(crate) tick: Tick,
    /// How many ticks earlier a reliable piece is that this one must not overtake. Zero for none.
    pub(crate) reliable_age: u64,
    pub(crate) sequel: Continuation,
    /// No entry of this piece or a later one builds on a state that was replaced more than this many ticks before it.
    pub(crate) bases_age: u64,
    /// How many entries follow, in each of the two lists.
    pub(crate) counts: [u32; 2],
    /// Only the first piece of an update has one.
    pub(crate) header: Option<UpdateHeader<'a>>,
}

/// What an update says of all that the client has sent.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct UpdateHeader<'a> {
    /// How many ticks the server's steady time is ahead of the match's.
    pub(crate) drift: i64,
    /// The number of the last command that has been run or rejected.
    pub(crate) handled: u64,
    /// How many more commands have arrived.
    pub(crate) queued: u16,
    /// How many ticks past the update's inputs have arrived for.
    pub(crate) inputs_ahead: u16,
    pub(crate) echo: Echo,
    pub(crate) verdicts: Cow<'a, [Notice<Ruling>]>,
}

impl UpdateHeader<'_> {
    pub(crate) fn timing(&self, tick: Tick) -> Timing {
        Timing { sent: Tick::new(tick.get().saturating_add_signed(self.drift)), echo: self.echo }
    }
}
