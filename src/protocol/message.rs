//! The messages.

use std::borrow::Cow;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::{Pace, Seat};
use crate::ability::{Issued, Refusal};
use crate::codec::Payload;
use crate::cue::{Cue, CueInstance};
use crate::id::{ActorId, CueId, Erased};
use crate::net::{Disconnect, Message};
use crate::prediction::{KeyId, Origin};
use crate::tick::{Lag, Moment, Tick};

/// The most bytes that one tick's input may take.
pub(crate) const INPUT_LIMIT: usize = 128;

/// Follows the client's greeting.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Hello {
    pub(crate) fingerprint: u64,
    pub(crate) token: Vec<u8>,
    pub(crate) seat: Option<Seat>,
}

/// Follows the server's greeting, in a `Result<(Welcome, Vec<Pace>), Disconnect>`.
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
    /// The newest update applied.
    pub(crate) ack: Option<Tick>,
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
    /// The entries of the actors that have changed follow it, to the end of the message.
    Update(Update<'a>),
    Message(Message),
    Goodbye(Disconnect),
    /// The time scale is about to change.
    Pace(Pace),
    /// It keeps the clocks matched and the connection alive, while ticks are slow or stopped.
    Pulse(Timing),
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

/// A cue without its age, which only the client can know.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct SentCue {
    pub(crate) instance: CueInstance,
    id: CueId<Erased>,
    pub(crate) target: ActorId,
    payload: Payload,
    tick: Tick,
}

impl From<Cue> for SentCue {
    fn from(Cue { instance, id, target, payload, tick, age: _ }: Cue) -> Self {
        Self { instance, id, target, payload, tick }
    }
}

impl From<SentCue> for Cue {
    fn from(SentCue { instance, id, target, payload, tick }: SentCue) -> Self {
        Self { instance, id, target, payload, tick, age: Duration::ZERO }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Departure {
    Despawned,
    Hidden,
}

/// An actor's body at one end of its life, as everyone may know it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Glimpse {
    pub(crate) tick: Tick,
    pub(crate) body: Payload,
    pub(crate) teleports: u32,
}

/// How an actor ended.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Farewell {
    pub(crate) actor: ActorId,
    pub(crate) last: Glimpse,
    /// The other two are for a client that may never have been sent the actor.
    pub(crate) first: Option<Glimpse>,
    /// Its changes from a new actor.
    pub(crate) state: Option<Payload>,
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Update<'a> {
    pub(crate) tick: Tick,
    /// How many ticks the server's steady time is ahead of the match's.
    pub(crate) drift: i64,
    /// How many ticks earlier the update is that this one builds on. Zero for none.
    pub(crate) base_age: u64,
    /// Whether every change is in it, so that an actor which is left out has not changed.
    pub(crate) complete: bool,
    /// The number of the last command that has been run or rejected.
    pub(crate) handled: u64,
    /// How many more commands have arrived.
    pub(crate) queued: u16,
    /// How many ticks past `tick` inputs have arrived for.
    pub(crate) inputs_ahead: u16,
    pub(crate) echo: Echo,
    pub(crate) verdicts: Cow<'a, [Notice<Ruling>]>,
    pub(crate) cues: Cow<'a, [Notice<SentCue>]>,
    pub(crate) departures: Cow<'a, [(ActorId, Departure)]>,
    /// How the new actors among its entries began.
    pub(crate) births: Cow<'a, [(ActorId, Glimpse)]>,
    /// Each is sent until an update of its last tick or later is acknowledged.
    pub(crate) farewells: Cow<'a, [Farewell]>,
}

impl Update<'_> {
    pub(crate) fn timing(&self) -> Timing {
        Timing { sent: Tick::new(self.tick.get().saturating_add_signed(self.drift)), echo: self.echo }
    }
}
