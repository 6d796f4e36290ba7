//! What peers say to each other.
//!
//! A datagram is its sender's tick and then any number of [`Item`]s, each of which stands alone.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use super::audit::Audit;
use super::config::SharedTerms;
use super::log::{Acceptance, Change, ChangeId};
use crate::base::codec::{Data, Payload, Sampled};
use crate::base::id::PlayerId;
use crate::base::net::{Disconnect, Message};
use crate::base::tick::Tick;

/// The most bytes that an intent may take, so that a change fits one datagram.
pub(crate) const INTENT_LIMIT: usize = 1024;
/// The most players that one change drops, for the same reason.
pub(super) const DROP_LIMIT: usize = 4;

/// Refuses a tick that no match reaches, so that a clock can hold any that is left exactly.
pub(super) fn plausible(tick: Tick) -> Result<Tick, Disconnect> {
    if tick.get() < 1 << 40 { Ok(tick) } else { Err(Disconnect::malformed("a tick that cannot be")) }
}

/// A tick as its distance before the datagram's own, which is short.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(super) struct Age(i64);

impl Age {
    pub(super) fn of(tick: Tick, now: Tick) -> Self {
        Self(now.get().wrapping_sub(tick.get()).cast_signed())
    }

    pub(super) fn before(self, now: Tick) -> Result<Tick, Disconnect> {
        plausible(Tick::new(now.get().wrapping_sub(self.0.cast_unsigned())))
    }
}

/// Follows the greeting.
#[derive(Debug, Serialize, Deserialize)]
pub(super) struct PeerHello {
    pub(super) fingerprint: u64,
    pub(super) player: PlayerId,
    /// Tells a second connection to one peer from a second peer with the same id.
    pub(super) instance: u64,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct PeerRole {
    pub(super) has_state: bool,
    pub(super) plays: bool,
    /// The sender does not play, and wants every change on this connection.
    pub(super) follows: bool,
}

/// The lower of two wins a desync, and sets the clock.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(super) struct Rank {
    pub(super) authority: (Tick, PlayerId),
    /// How many links away the authority is, so that its state spreads outwards through juniors too.
    pub(super) hops: u8,
    pub(super) own: (Tick, PlayerId),
}

#[derive(Debug, Serialize, Deserialize)]
pub(super) struct StateTransfer<'a> {
    pub(super) now: Tick,
    pub(super) tick: Tick,
    pub(super) seed: u64,
    /// It ends at `tick`.
    pub(super) audit: Audit,
    pub(super) members: Vec<(PlayerId, Tick, Payload)>,
    /// The accepted changes after `tick`. The oldest could not be sent again in time if they were lost.
    pub(super) changes: Vec<ChangeMessage>,
    #[serde(serialize_with = "as_bytes")]
    pub(super) state: &'a [u8],
}

fn as_bytes<S: serde::Serializer>(bytes: &[u8], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_bytes(bytes)
}

/// A message on the reliable channel.
#[derive(Debug, Serialize, Deserialize)]
pub(super) enum ReliableMessage<'a> {
    Role(PeerRole),
    AskState,
    #[serde(borrow)]
    State(StateTransfer<'a>),
    /// The sender has found a desync, and asks for the receiver's audit in return.
    Dispute(Audit),
    Audit(Audit),
    /// The sender is leaving. It stops playing on this tick, if it was.
    Leave(Option<Tick>),
    Goodbye(Disconnect),
    Message(Message),
}

#[derive(Debug, Serialize, Deserialize)]
pub(super) enum Item {
    Change(ChangeMessage),
    Holding(Holding),
    Beat(Beat),
}

#[derive(Debug, Serialize, Deserialize)]
pub(super) struct ChangeMessage {
    pub(super) author: PlayerId,
    pub(super) tick: Age,
    pub(super) accepted: bool,
    pub(super) intent: Option<Payload>,
    pub(super) drops: Vec<PlayerId>,
}

impl ChangeMessage {
    pub(super) fn of<I>((author, tick): ChangeId, change: &Change<I>, now: Tick) -> Self {
        let accepted = change.status == Acceptance::Accepted;
        let intent = change.intent.as_ref().map(|it| it.bytes.clone());
        Self { author, tick: Age::of(tick, now), accepted, intent, drops: change.drops.clone() }
    }

    /// The change as it stands once it is taken.
    pub(super) fn read<I: Data>(self, sent: Tick, arrived: Tick) -> Result<(ChangeId, Change<I>), Disconnect> {
        if self.drops.len() > DROP_LIMIT {
            return Err(Disconnect::malformed("a change drops too many players"));
        }
        let intent = self.intent.map(|bytes| Sampled::read(bytes, INTENT_LIMIT).map(Arc::new)).transpose()?;
        let change = Change { intent, drops: self.drops, status: Acceptance::Accepted, arrived };
        Ok(((self.author, self.tick.before(sent)?), change))
    }
}

/// Which of one author's changes the sender has. It is both an acknowledgement and how a loss is noticed.
#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Holding {
    pub(super) author: PlayerId,
    /// When the author was last known to be alive.
    pub(super) alive: Option<Age>,
    /// The sender hears the author itself, so it needs a change relayed only if that was lost.
    pub(super) direct: bool,
    /// The tick of the first bit. Each later bit is for the tick before.
    pub(super) newest: Age,
    pub(super) bits: SmallVec<[u8; 16]>,
}

impl Holding {
    /// `ticks` must be in order.
    pub(super) fn bits_of(ticks: &[Tick]) -> SmallVec<[u8; 16]> {
        let mut bits = SmallVec::new();
        for back in ticks.iter().filter_map(|tick| usize::try_from(ticks.last()?.since(*tick)).ok()) {
            // Older ones are past any grace, and would not fit a datagram.
            if back < 2 * SharedTerms::LONGEST as usize {
                bits.resize(bits.len().max(back / 8 + 1), 0);
                bits[back / 8] |= 1 << (back % 8);
            }
        }
        bits
    }

    pub(super) fn has(&self, newest: Tick, tick: Tick) -> bool {
        let back = newest.since(tick);
        let byte = usize::try_from(back / 8).ok().and_then(|index| self.bits.get(index));
        tick <= newest && byte.is_some_and(|byte| byte >> (back % 8) & 1 == 1)
    }
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(super) struct Beat {
    /// The sender's own time, in milliseconds.
    pub(super) sent: u64,
    /// The receiver's last `sent`, plus how long the sender has had it.
    pub(super) echo: Option<u64>,
    /// How far the sender's clock is past the datagram's tick, in 256ths.
    pub(super) fraction: u8,
    pub(super) rank: Rank,
    /// How many players are in touch with the sender and at its time, itself included.
    pub(super) side: u8,
    /// The receiver is on a smaller side, whose time or history differs, so it must take the sender's.
    pub(super) overrules: bool,
    /// The sender's newest final tick, and its seal in brief.
    pub(super) check: Option<(Age, u64)>,
}
