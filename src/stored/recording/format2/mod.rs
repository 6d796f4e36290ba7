//! What the blocks of format 2 hold.
//!
//! Every value is written by its shapes, and coded against the last value in its lane. A full state starts the lanes
//! and the shapes afresh, so it can be read with nothing before it. Every part has a `write` and a `read`
//! that mirror each other.

mod actors;
mod inputs;
mod values;

use self::actors::ActorLanes;
use self::inputs::{InputReader, InputWriter};
use self::values::{EXTRAS, PAYLOAD, ValueLane, ValuesIn, ValuesOut};
use super::codes::{BitReader, Unread};
use super::digest::Digest;
use super::frame::{Extras, Frame, Header, Keyframe};
use super::poses::{Posed, Poses};
use crate::base::codec::Value;
use crate::base::tick::Tick;
use crate::gameplay::actor::Actor;
use crate::gameplay::sim::TickInput;
use crate::gameplay::world::{Game, Role, Rules, Slot, World};
use crate::stored::{FileError, Losses, Packer, StoredActor, Unpacker};

pub(super) struct Encoder {
    out: ValuesOut,
    packer: Packer,
    actors: ActorLanes,
    inputs: InputWriter,
    digest: Digest,
    is_peer: bool,
}

impl Encoder {
    pub(super) fn new(header: &Header) -> Self {
        Self {
            out: ValuesOut::default(),
            packer: Packer::default(),
            actors: ActorLanes::default(),
            inputs: InputWriter::default(),
            digest: Digest::blank(header.usual.len()),
            is_peer: header.compensation.is_none(),
        }
    }

    /// About how many bytes have been written since they were last taken.
    pub(super) fn byte_count(&self) -> usize {
        self.out.bits.byte_count()
    }

    pub(super) fn take_bytes(&mut self) -> Vec<u8> {
        self.out.bits.take()
    }

    pub(super) fn write_tick<G: Game>(
        &mut self,
        rules: &Rules<G>,
        edited: &[Actor<G::Body>],
        extras: Extras,
        input: &TickInput<G::Input>,
        digest: &Digest,
    ) -> Result<(), FileError> {
        self.out.start_frame();
        self.write_frame(rules, &edited.iter().collect::<Vec<_>>(), extras, input)?;
        self.digest.write(digest, &mut self.out.bits);
        Ok(())
    }

    /// The bytes before it must have been taken.
    pub(super) fn write_keyframe<G: Game>(
        &mut self,
        rules: &Rules<G>,
        poses: &Poses<G::Body>,
        world: &World<G::Body>,
        extras: Extras,
        input: &TickInput<G::Input>,
    ) -> Result<(), FileError> {
        self.out = ValuesOut::default();
        self.packer = Packer::default();
        self.actors = ActorLanes::default();
        self.inputs = InputWriter::default();
        self.digest.clear();

        let mut bodies = ActorLanes::default();
        self.out.bits.count(poses.len());
        for (tick, all) in poses {
            self.out.charge(0)?;
            self.out.bits.count(world.tick.since(*tick) as usize);
            self.out.bits.count(all.len());
            for posed in all {
                self.out.bits.flag(matches!(posed, Posed::Whole(_)));
                match posed {
                    Posed::Whole(actor) => self.actors.write_actor(rules, actor, &mut self.packer, &mut self.out)?,
                    Posed::Moved(id, body) => bodies.write_body(*id, body, &mut self.out)?,
                }
            }
        }
        self.write_frame(rules, &world.iter().collect::<Vec<_>>(), extras, input)
    }

    fn write_frame<G: Game>(
        &mut self,
        rules: &Rules<G>,
        actors: &[&Actor<G::Body>],
        extras: Extras,
        input: &TickInput<G::Input>,
    ) -> Result<(), FileError> {
        self.out.bits.count(actors.len());
        for actor in actors {
            self.actors.write_actor(rules, actor, &mut self.packer, &mut self.out)?;
        }
        self.out.bits.flag(!extras.is_empty());
        if !extras.is_empty() {
            self.write_extras(rules, extras)?;
        }
        self.inputs.write(rules, input, self.is_peer, &mut self.packer, &mut self.out)
    }

    fn write_extras<G: Game>(&mut self, rules: &Rules<G>, mut extras: Extras) -> Result<(), FileError> {
        let mut payloads = Vec::new();
        for (cue, _) in &mut extras.cues {
            let slot = Slot::Payload(Role::Cue, cue.id.number);
            let payload = self.packer.payload(rules, slot, &std::mem::take(&mut cue.payload));
            payloads.push(payload.map_err(FileError::bad_data(&slot.in_words(rules.defs())))?);
        }
        let payloads = Value::List(payloads);
        self.out.write(&mut ValueLane::default(), "a cue", |writer| {
            writer.typed(EXTRAS, &extras)?;
            writer.value(PAYLOAD, &payloads)
        })
    }
}

pub(super) struct Decoder<G: Game> {
    values: ValuesIn,
    actors: ActorLanes,
    inputs: InputReader<G::Input>,
    pub(super) digest: Digest,
    grace: u64,
}

impl<G: Game> Decoder<G> {
    /// The next thing that it reads must be a keyframe.
    pub(super) fn new(header: &Header) -> Self {
        Self {
            values: ValuesIn::default(),
            actors: ActorLanes::default(),
            inputs: InputReader::default(),
            digest: Digest::blank(header.usual.len()),
            grace: header.grace,
        }
    }

    pub(super) fn read_tick(&mut self, unpacker: &mut Unpacker<G>, from: &mut BitReader) -> Result<Frame<G>, Unread> {
        self.values.start_frame();
        let frame = self.read_frame(unpacker, from)?;
        self.digest.read(from)?;
        Ok(frame)
    }

    pub(super) fn read_keyframe(
        &mut self,
        tick: Tick,
        unpacker: &mut Unpacker<G>,
        from: &mut BitReader,
    ) -> Result<Keyframe<G>, Unread> {
        let mut bodies = ActorLanes::default();
        let mut stored = Vec::new();
        for _ in 0..from.count()? {
            self.values.charge(0)?;
            let age = from.count()?;
            let mut all = Vec::new();
            for _ in 0..from.count()? {
                all.push(match from.flag()? {
                    true => StoredPose::Whole(self.actors.read_actor(&mut self.values, from)?),
                    false => StoredPose::Moved(bodies.read_body(&mut self.values, from)?),
                });
            }
            stored.push((tick - age as u64, all));
        }
        let whole = self.read_frame(unpacker, from)?;
        let mut poses = Vec::new();
        for (tick, all) in stored {
            poses.push((tick, all.into_iter().map(|pose| pose.unpack(unpacker)).collect::<Result<_, _>>()?));
        }
        Ok(Keyframe { tick, poses, whole })
    }

    /// Actors are unpacked after the extras, whose reload may bring the definitions that they name.
    fn read_frame(&mut self, unpacker: &mut Unpacker<G>, from: &mut BitReader) -> Result<Frame<G>, Unread> {
        let mut stored = Vec::new();
        for _ in 0..from.count()? {
            stored.push(self.actors.read_actor(&mut self.values, from)?);
        }
        let mut extras = Extras::default();
        if from.flag()? {
            let [rest, payloads] = self.values.read(&mut ValueLane::default(), [EXTRAS, PAYLOAD], from)?;
            let Value::List(payloads) = payloads else { return Err(Unread::Garbled) };
            extras = Extras::unpack(rest, payloads, unpacker)?;
        }
        let mut losses = Losses::default();
        let edited = stored.into_iter().map(|actor| unpacker.actor(actor, &mut losses)).collect::<Result<_, _>>()?;
        let input = self.inputs.read(self.grace, unpacker, &mut self.values, from)?;
        Ok(Frame { edited, losses, extras, input })
    }
}

enum StoredPose {
    Whole(StoredActor),
    /// An id and a body.
    Moved((Value, Value)),
}

impl StoredPose {
    fn unpack<G: Game>(self, unpacker: &Unpacker<G>) -> Result<Posed<G::Body>, FileError> {
        Ok(match self {
            Self::Whole(actor) => Posed::Whole(Box::new(unpacker.actor(actor, &mut Losses::default())?)),
            Self::Moved((id, body)) => Posed::Moved(unpacker.own(id)?, unpacker.body(body)?),
        })
    }
}
