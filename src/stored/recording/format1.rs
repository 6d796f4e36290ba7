//! What the blocks of format 1 hold, frozen: each value is bincode, coded against the last one in its lane.

use std::collections::BTreeMap;
use std::time::Duration;

use super::codes::{BitReader, Lane, SPLICE, Unread, place_bits};
use super::digest::Digest;
use super::frame::{self, Frame, Keyframe, unpack_payload};
use super::poses::Posed;
use crate::base::codec::{self, Payload, Value};
use crate::base::id::{AbilityId, ActorId, CueId, EventId, PlayerId};
use crate::base::mark::DefinitionKind;
use crate::base::tick::{Moment, Tick};
use crate::gameplay::ability;
use crate::gameplay::sim::{self, PlayerInput, TickInput};
use crate::gameplay::world::Game;
use crate::prediction::Origin;
use crate::stored::format1::{self, AttributeValue, KeyId, Tuning, decode, describe, frozen, take_payload, thaw};
use crate::stored::{FileError, Losses, Unpacker};

/// The most bytes that the actors' lanes may hold, and that the actors of one tick or full state may take. Its writer
/// had no limit, so this is above what a match of its time could reach.
const MOST_UNPACKED: usize = 1 << 29;
/// About what an actor takes in memory beside its bytes.
const ACTOR_WEIGHT: usize = 512;

frozen! {
    struct Header {
        ticks_per_second: u32,
        names: Vec<Vec<String>>,
        tuning: Tuning,
        usual: Vec<AttributeValue>,
        grace: u64,
        compensation: Option<Compensation>,
    }
    struct Compensation { clamp: [Duration; 4], ticks_per_update: u16, switching: u16 }
    struct Extras { cues: Vec<(Cue, Vec<u64>)>, standing: Vec<(u64, KeyId)>, tuning: Option<Tuning> }
    struct Cue { instance: u64, id: CueId, target: ActorId, payload: Payload, tick: Tick, age: Duration }

    struct Visibility {
        viewpoint: Option<ActorId>,
        interest: Option<Vec<ActorId>>,
        sight: Option<Sight>,
        placements: Vec<Placement>,
    }
    struct Sight { range: f32, eye: Option<[f32; 3]> }
    struct Placement { actor: ActorId, is_present: bool, switched: Option<Moment> }

    struct Issued {
        number: u64,
        stamp: Tick,
        lag: u32,
        actor: ActorId,
        grant: Option<u64>,
        action: Action,
        base: Option<KeyId>,
        awaits: Option<KeyId>,
    }
    enum Action { Activate(AbilityId, Payload), Send(EventId, Payload), Release(AbilityId), Cancel(AbilityId) }
}

pub(super) fn read_header(content: &[u8]) -> Result<frame::Header, FileError> {
    let header: Header = decode(content)?;
    let names = DefinitionKind::ALL
        .into_iter()
        .zip(header.names)
        .flat_map(|(kind, names)| (0..u16::MAX).zip(names).map(move |(number, name)| ((kind, number), name)));
    Ok(frame::Header {
        context: format1::context(None, header.ticks_per_second, Tick::ZERO, names),
        tuning: thaw(&header.tuning)?,
        usual: thaw(&header.usual)?,
        grace: header.grace,
        compensation: thaw(&header.compensation)?,
        layouts: None,
    })
}

/// Brings `lane` up to date.
fn follow(lane: &mut Lane, from: &mut BitReader) -> Result<(), Unread> {
    if !from.flag()? {
        return Ok(());
    }
    match from.choice(SPLICE)? {
        SPLICE => {
            let spliced = splice(lane.bytes(), &from.bytes()?).ok_or(Unread::Garbled)?;
            lane.replace(spliced);
            Ok(())
        }
        code => lane.read_change(code, from),
    }
}

/// A splice starts with a byte whose low bits say which of three parts follow: a new first byte, how many bytes after
/// that are kept, and how many at the end. Then come the length of the middle, and the middle.
fn splice(old: &[u8], mut splice: &[u8]) -> Option<Vec<u8>> {
    fn number(from: &mut &[u8]) -> Option<usize> {
        let length = 1 + from.iter().take(4).position(|byte| *byte < 0x80)?;
        Some(from.split_off(..length)?.iter().rev().fold(0, |number, byte| number << 7 | usize::from(byte & 0x7f)))
    }
    let parts = *splice.split_off_first()?;
    let first = splice.split_off(..usize::from(parts & 1))?;
    let start = if parts & 2 != 0 { number(&mut splice)? } else { 0 };
    let end = if parts & 4 != 0 { number(&mut splice)? } else { 0 };
    let length = number(&mut splice)?;
    let (head, rest) = old.get(1..).unwrap_or_default().split_at_checked(start)?;
    Some([first, head, splice.get(..length)?, &rest[rest.len().checked_sub(end)?..]].concat())
}

/// An actor's bytes, with its body taken out from after its attributes.
struct RawActor {
    id: ActorId,
    rest: Vec<u8>,
    body: Vec<u8>,
    is_gone: bool,
}

#[derive(Default)]
struct PlayerLanes {
    input: Lane,
    earlier: Lane,
    view: Lane,
    /// What `view` holds.
    seen: (sim::Visibility, bool),
    claim: Lane,
    command: Lane,
}

pub(super) struct Decoder {
    /// In order of first appearance. A new one starts as a copy of the last one that was read.
    actors: Vec<Lane>,
    last_actor: usize,
    held: usize,
    /// What the actors of this tick or full state take.
    weight: usize,
    roster: Lane,
    players: BTreeMap<u64, PlayerLanes>,
    bots: BTreeMap<ActorId, Lane>,
    pub(super) digest: Digest,
    grace: u64,
}

fn charge(total: &mut usize, bytes: usize) -> Result<(), Unread> {
    *total += bytes;
    Ok(FileError::check_size(*total as u64, MOST_UNPACKED)?)
}

impl Decoder {
    /// The next thing that it reads must be a keyframe.
    pub(super) fn new(header: &frame::Header) -> Self {
        Self {
            actors: Vec::new(),
            last_actor: 0,
            held: 0,
            weight: 0,
            roster: Lane::default(),
            players: BTreeMap::new(),
            bots: BTreeMap::new(),
            digest: Digest::blank(header.usual.len()),
            grace: header.grace,
        }
    }

    pub(super) fn read_tick<G: Game>(
        &mut self,
        unpacker: &mut Unpacker<G>,
        from: &mut BitReader,
    ) -> Result<Frame<G>, Unread> {
        self.weight = 0;
        let frame = self.read_frame(unpacker, from)?;
        self.digest.read(from)?;
        Ok(frame)
    }

    pub(super) fn read_keyframe<G: Game>(
        &mut self,
        tick: Tick,
        unpacker: &mut Unpacker<G>,
        from: &mut BitReader,
    ) -> Result<Keyframe<G>, Unread> {
        // Each pose is a whole actor here, and most differ from their last only in the body.
        let mut last_rests = BTreeMap::new();
        let mut poses = Vec::new();
        for _ in 0..from.count()? {
            charge(&mut self.weight, ACTOR_WEIGHT)?;
            let age = from.count()?;
            let mut all = Vec::new();
            for _ in 0..from.count()? {
                let RawActor { id, rest, body, is_gone } = self.read_actor(unpacker, from)?;
                if last_rests.get(&id) == Some(&rest) {
                    all.push(Posed::Moved(id, unpacker.body(Value::of_format_1(&body))?));
                    continue;
                }
                let actor = unpacker.actor(format1::actor(&rest, &body, is_gone)?, &mut Losses::default())?;
                all.push(Posed::Whole(Box::new(actor)));
                last_rests.insert(id, rest);
            }
            poses.push((tick - age as u64, all));
        }
        Ok(Keyframe { tick, poses, whole: self.read_frame(unpacker, from)? })
    }

    fn read_frame<G: Game>(&mut self, unpacker: &mut Unpacker<G>, from: &mut BitReader) -> Result<Frame<G>, Unread> {
        let mut losses = Losses::default();
        let mut edited = Vec::new();
        for _ in 0..from.count()? {
            let raw = self.read_actor(unpacker, from)?;
            edited.push(unpacker.actor(format1::actor(&raw.rest, &raw.body, raw.is_gone)?, &mut losses)?);
        }
        let mut extras = frame::Extras::default();
        if from.flag()? {
            let mut stored: Extras = decode(&from.bytes()?)?;
            let payloads = stored.cues.iter_mut().map(|(cue, _)| take_payload(&mut cue.payload)).collect();
            extras = frame::Extras::unpack(describe(&stored)?, payloads, unpacker)?;
        }
        Ok(Frame { edited, losses, extras, input: self.read_input(unpacker, from)? })
    }

    fn read_actor<G: Game>(&mut self, unpacker: &Unpacker<G>, from: &mut BitReader) -> Result<RawActor, Unread> {
        let place = self.actors.len().checked_sub(from.count()?).ok_or(Unread::Garbled)?;
        let is_gone = from.flag()?;
        if place == self.actors.len() {
            let like = self.actors.get(self.last_actor).map_or(&[][..], Lane::bytes);
            charge(&mut self.held, size_of::<Lane>() + like.len())?;
            self.actors.push(Lane::starting_at(like));
        }
        self.last_actor = place;
        let lane = &mut self.actors[place];
        let before = lane.bytes().len();
        follow(lane, from)?;
        let bytes = lane.bytes();
        charge(&mut self.held, bytes.len().saturating_sub(before))?;
        charge(&mut self.weight, ACTOR_WEIGHT + bytes.len())?;

        let ((id, _), from_body) = codec::decode_prefix::<(ActorId, Vec<AttributeValue>)>(bytes)?;
        let (body, after_body) = from_body.split_at(unpacker.measure_body(from_body)?);
        let rest = [&bytes[..bytes.len() - from_body.len()], after_body].concat();
        Ok(RawActor { id, rest, body: body.to_vec(), is_gone })
    }

    fn read_input<G: Game>(
        &mut self,
        unpacker: &Unpacker<G>,
        from: &mut BitReader,
    ) -> Result<TickInput<G::Input>, Unread> {
        let input_in = |lane: &Lane| unpacker.input(Value::of_format_1(lane.bytes()));
        let mut given = TickInput::new(self.grace);
        follow(&mut self.roster, from)?;
        let (players, bots): (Vec<(u64, u64)>, Vec<ActorId>) = decode(self.roster.bytes())?;
        if !players.is_sorted_by(|a, b| a.0 < b.0) {
            return Err(Unread::Garbled);
        }
        for &(player, origin) in &players {
            let mut read = PlayerInput::idle(PlayerId(player), Origin(origin));
            let last_input = &self.players.entry(player).or_default().input;
            if !last_input.bytes().is_empty() {
                read.earlier_input = input_in(last_input)?;
            }
            given.players.push(read);
        }

        // The players who have more than an input, each by their place.
        let mut previous = None;
        while from.flag()? {
            let place = from.take(place_bits(players.len()))? as usize;
            let is_in_order = previous.replace(place) < Some(place);
            let read = given.players.get_mut(place).filter(|_| is_in_order).ok_or(Unread::Garbled)?;
            let lanes = self.players.entry(read.player.get()).or_default();
            follow(&mut lanes.view, from)?;
            lanes.seen = thaw(&decode::<(Visibility, bool)>(lanes.view.bytes())?)?;
            if from.flag()? {
                follow(&mut lanes.claim, from)?;
            }
            if from.flag()? {
                follow(&mut lanes.earlier, from)?;
                read.earlier_input = input_in(&lanes.earlier)?;
            }
            for _ in 0..u8::try_from(from.count()?).map_err(|_| Unread::Garbled)? {
                follow(&mut lanes.command, from)?;
                read.commands.push(read_command(lanes.command.bytes(), unpacker)?);
            }
        }

        for read in &mut given.players {
            let lanes = self.players.entry(read.player.get()).or_default();
            read.visibility.clone_from(&lanes.seen.0);
            if lanes.seen.1 {
                read.set_claim(lanes.claim.bytes().try_into().unwrap_or_default());
            }
            follow(&mut lanes.input, from)?;
            read.input = input_in(&lanes.input)?;
        }
        for id in bots {
            let lane = self.bots.entry(id).or_default();
            follow(lane, from)?;
            given.bots.insert(id, input_in(lane)?);
        }
        Ok(given)
    }
}

fn read_command<G: Game>(bytes: &[u8], unpacker: &Unpacker<G>) -> Result<ability::Issued, FileError> {
    let mut stored: Issued = decode(bytes)?;
    let payload = match &mut stored.action {
        Action::Activate(_, payload) | Action::Send(_, payload) => take_payload(payload),
        Action::Release(_) | Action::Cancel(_) => Value::UNIT,
    };
    let mut command: ability::Issued = unpacker.own(describe(&stored)?)?;
    unpack_payload(&mut command.action, payload, unpacker)?;
    Ok(command)
}
