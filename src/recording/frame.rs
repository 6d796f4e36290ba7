//! What a recording's blocks hold, and the state by which each part is coded against the one before.
//!
//! Every part has a `write` and a `read` that mirror each other. A keyframe starts all of them afresh.

use std::collections::BTreeMap;
use std::sync::atomic::Ordering;

use serde::{Deserialize, Serialize};

use super::digest::Digest;
use super::lane::{Garbled, Lane, put_bytes, take_bytes};
use crate::ability::Issued;
use crate::actor::{Actor, Tuning};
use crate::attribute::Value;
use crate::codec::{self, CodecError, Data};
use crate::cue::Cue;
use crate::id::{ActorId, PlayerId};
use crate::prediction::{KeyId, Origin};
use crate::protocol::{Packed, Unpacker};
use crate::sim::{CompensationSettings, PlayerInput, TickInput};
use crate::stored::{FileError, SIZE_LIMIT};
use crate::tick::Tick;

#[derive(Serialize, Deserialize)]
pub(super) struct Header {
    pub(super) ticks_per_second: u32,
    /// For each kind of definition, in order of number.
    pub(super) names: Vec<Vec<String>>,
    pub(super) tuning: Tuning,
    /// A new actor's attributes.
    pub(super) usual: Vec<Value>,
    pub(super) grace: u64,
    /// A peer has none.
    pub(super) compensation: Option<CompensationSettings>,
}

/// What only a few ticks have.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Extras {
    /// Those of the game's edits, each with its hearers.
    pub(super) cues: Vec<(Cue, Vec<PlayerId>)>,
    /// The keys that this tick's commands await and that had been confirmed before it.
    pub(super) standing: Vec<(PlayerId, KeyId)>,
    /// The numbers that hold from the end of this tick.
    pub(super) tuning: Option<Tuning>,
}

/// An actor's bytes, and whether it has been despawned.
pub(super) type RawActor = (Vec<u8>, bool);

/// Each actor is coded against its last appearance, or else against the actor before it.
#[derive(Default)]
pub(super) struct ActorLanes {
    /// In order of first appearance, which is how they are named after that.
    lanes: Vec<Lane>,
    places: BTreeMap<ActorId, usize>,
    last: usize,
    /// The bytes that reading has made. A few bits can copy a whole actor, so this is held to a limit.
    unpacked: usize,
}

impl ActorLanes {
    fn lane(&mut self, place: usize) -> &mut Lane {
        if place == self.lanes.len() {
            self.lanes.push(Lane::starting_at(self.lanes.get(self.last).map_or(&[], Lane::bytes)));
        }
        self.last = place;
        &mut self.lanes[place]
    }

    pub(super) fn write<B: Serialize>(&mut self, actors: &[&Actor<B>], out: &mut Packed) -> Result<(), CodecError> {
        out.put_number(actors.len() as u64);
        for actor in actors {
            let place = *self.places.entry(actor.id).or_insert(self.lanes.len());
            out.put_number((self.lanes.len() - place) as u64);
            out.put_flag(actor.notes.gone);
            self.lane(place).write(&codec::to_bytes(actor)?, out);
        }
        Ok(())
    }

    pub(super) fn read(&mut self, from: &mut Unpacker<'_>) -> Result<Vec<RawActor>, Garbled> {
        let mut actors = Vec::new();
        let mut size = 0;
        for _ in 0..from.number()? {
            let place = self.lanes.len().checked_sub(from.narrow()?).ok_or(Garbled)?;
            let is_new = place == self.lanes.len();
            let is_gone = from.flag()?;
            let lane = self.lane(place);
            lane.read(from)?;
            let bytes = lane.bytes().to_vec();
            let cost = bytes.len() + size_of::<Lane>();
            size += cost;
            self.unpacked += if is_new { cost } else { 0 };
            if size.max(self.unpacked) > SIZE_LIMIT {
                return Err(Garbled);
            }
            actors.push((bytes, is_gone));
        }
        Ok(actors)
    }
}

#[derive(Default)]
struct PlayerLanes {
    input: Lane,
    /// The input that their commands saw, when that was not the last tick's.
    earlier: Lane,
    view: Lane,
    /// It is kept up only on the ticks that ask for it.
    claim: Lane,
    command: Lane,
}

/// Who gives input.
type Roster = (Vec<(PlayerId, Origin)>, Vec<ActorId>);

#[derive(Default)]
pub(super) struct InputLanes {
    roster: Lane,
    players: BTreeMap<PlayerId, PlayerLanes>,
    bots: BTreeMap<ActorId, Lane>,
    scratch: Vec<u8>,
}

fn encoded<'a>(value: &impl Serialize, scratch: &'a mut Vec<u8>) -> Result<&'a [u8], CodecError> {
    scratch.clear();
    codec::encode(value, scratch).map(|()| &scratch[..])
}

/// How many bits name a place in a list of `count`.
fn place_bits(count: usize) -> u32 {
    count.next_power_of_two().ilog2()
}

/// Why a tick could not be read.
pub(super) enum Unread {
    Garbled,
    Unsuited(FileError),
}

impl<T: Into<Garbled>> From<T> for Unread {
    fn from(_: T) -> Self {
        Self::Garbled
    }
}

impl Unread {
    pub(super) fn into_error(self) -> FileError {
        match self {
            Self::Garbled => Garbled.into_error(),
            Self::Unsuited(error) => error,
        }
    }
}

fn decode_input<I: Data>(lane: &Lane) -> Result<I, Unread> {
    codec::decode(lane.bytes()).map_err(FileError::bad_data("an input")).map_err(Unread::Unsuited)
}

impl InputLanes {
    /// Among peers, only a player's own commands see their earlier input.
    pub(super) fn write<I: Data>(
        &mut self,
        given: &TickInput<I>,
        is_peer: bool,
        out: &mut Packed,
    ) -> Result<(), CodecError> {
        let scratch = &mut self.scratch;
        let roster: Roster =
            (given.players.iter().map(|it| (it.player, it.origin)).collect(), given.bots.keys().copied().collect());
        self.roster.write(encoded(&roster, scratch)?, out);
        // Few players have more than an input on any one tick, so those are named by their places.
        for (place, player) in given.players.iter().enumerate() {
            let lanes = self.players.entry(player.player).or_default();
            let is_earlier_read = !is_peer || !player.commands.is_empty();
            let has_earlier = is_earlier_read && encoded(&player.earlier_input, scratch)? != lanes.input.bytes();
            let has_claim = player.is_claim_read.swap(false, Ordering::Relaxed);
            let view = encoded(&(&player.visibility, player.lookback.is_some()), scratch)?;
            if !has_earlier && !has_claim && view == lanes.view.bytes() && player.commands.is_empty() {
                continue;
            }
            out.put_flag(true);
            out.put(place as u64, place_bits(given.players.len()));
            lanes.view.write(view, out);
            out.put_flag(has_claim);
            if has_claim {
                lanes.claim.write(&player.claim_bytes(), out);
            }
            out.put_flag(has_earlier);
            if has_earlier {
                lanes.earlier.write(encoded(&player.earlier_input, scratch)?, out);
            }
            out.put_number(player.commands.len() as u64);
            for command in &player.commands {
                lanes.command.write(encoded(command, scratch)?, out);
            }
        }
        out.put_flag(false);
        for player in &given.players {
            self.players.entry(player.player).or_default().input.write(encoded(&player.input, scratch)?, out);
        }
        for (id, input) in &given.bots {
            self.bots.entry(*id).or_default().write(encoded(input, scratch)?, out);
        }
        Ok(())
    }

    pub(super) fn read<I: Data + Default>(
        &mut self,
        grace: u64,
        from: &mut Unpacker<'_>,
    ) -> Result<TickInput<I>, Unread> {
        let mut given = TickInput::new(grace);
        self.roster.read(from)?;
        let (players, bots): Roster = codec::decode(self.roster.bytes())?;
        if !players.is_sorted_by(|a, b| a.0 < b.0) {
            return Err(Unread::Garbled);
        }
        for (player, origin) in players {
            let last_input = &self.players.entry(player).or_default().input;
            let mut read = PlayerInput::idle(player, origin);
            if !last_input.bytes().is_empty() {
                read.earlier_input = decode_input(last_input)?;
            }
            given.players.push(read);
        }
        let mut previous = None;
        while from.flag()? {
            let place = from.take(place_bits(given.players.len()))? as usize;
            let is_in_order = previous.replace(place) < Some(place);
            let read = given.players.get_mut(place).filter(|_| is_in_order).ok_or(Garbled)?;
            let lanes = self.players.entry(read.player).or_default();
            lanes.view.read(from)?;
            if from.flag()? {
                lanes.claim.read(from)?;
            }
            if from.flag()? {
                lanes.earlier.read(from)?;
                read.earlier_input = decode_input(&lanes.earlier)?;
            }
            for _ in 0..from.narrow::<u8>()? {
                lanes.command.read(from)?;
                read.commands.push(codec::decode::<Issued>(lanes.command.bytes())?);
            }
        }
        for read in &mut given.players {
            let lanes = self.players.entry(read.player).or_default();
            let (visibility, has_past) = codec::decode(lanes.view.bytes())?;
            read.visibility = visibility;
            if has_past {
                read.set_claim(lanes.claim.bytes().try_into().unwrap_or_default());
            }
            lanes.input.read(from)?;
            read.input = decode_input(&lanes.input)?;
        }
        for id in bots {
            let lane = self.bots.entry(id).or_default();
            lane.read(from)?;
            given.bots.insert(id, decode_input(lane)?);
        }
        Ok(given)
    }
}

/// All that is coded against what came before it.
pub(super) struct Lanes {
    pub(super) actors: ActorLanes,
    pub(super) inputs: InputLanes,
    pub(super) digest: Digest,
}

impl Lanes {
    pub(super) fn new(header: &Header) -> Self {
        Self { actors: ActorLanes::default(), inputs: InputLanes::default(), digest: Digest::blank(header.usual.len()) }
    }
}

impl Extras {
    pub(super) fn write(&self, out: &mut Packed) -> Result<(), CodecError> {
        let has_any = !self.cues.is_empty() || !self.standing.is_empty() || self.tuning.is_some();
        out.put_flag(has_any);
        if has_any {
            put_bytes(&codec::to_bytes(self)?, out);
        }
        Ok(())
    }

    pub(super) fn read(from: &mut Unpacker<'_>) -> Result<Self, Garbled> {
        Ok(if from.flag()? { codec::decode(&take_bytes(from)?)? } else { Self::default() })
    }
}

/// A tick, as it is read. Its digest is left in the lanes.
pub(super) struct Frame<I> {
    /// The actors that the game's edits wrote to, as they left them.
    pub(super) edited: Vec<RawActor>,
    pub(super) extras: Extras,
    pub(super) input: TickInput<I>,
}

pub(super) struct Keyframe<I> {
    pub(super) tick: Tick,
    /// The actors with rigs on each tick that a trace may still look back to.
    pub(super) poses: Vec<(Tick, Vec<RawActor>)>,
    /// Its `edited` is every actor, and its input is the one that led here.
    pub(super) whole: Frame<I>,
}
