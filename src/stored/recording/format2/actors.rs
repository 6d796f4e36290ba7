//! Actors, each coded against its last appearance, or else against the actor before it.

use std::collections::BTreeMap;

use serde::Serialize;

use super::values::{ACTOR, BODY, ID, PAYLOAD, ValueLane, ValuesIn, ValuesOut};
use crate::base::codec::{CodecError, Value, ValueWriter};
use crate::base::id::ActorId;
use crate::gameplay::actor::Actor;
use crate::gameplay::world::{Game, Rules};
use crate::stored::recording::codes::{BitReader, Unread};
use crate::stored::{FileError, Packer, StoredActor};

/// About what an actor takes in memory beside its bytes.
const ACTOR_WEIGHT: usize = 512;
/// Once the lanes have grown by this much they start afresh, so that short lives do not add up.
const MOST_HELD: usize = 1 << 25;
const LANE_WEIGHT: usize = 128;

#[derive(Default)]
pub(super) struct ActorLanes {
    /// In order of first appearance, which is how they are named after that.
    lanes: Vec<ValueLane>,
    /// Only a writer fills this in.
    places: BTreeMap<ActorId, usize>,
    last: usize,
    /// How much the lanes have grown. A writer and a reader count alike, and so start afresh at the same actor.
    held: usize,
}

impl ActorLanes {
    /// Lends out the lane at `place`, which is new if that is past the last.
    fn with_lane<T>(&mut self, place: usize, change: impl FnOnce(&mut ValueLane) -> T) -> T {
        if place == self.lanes.len() {
            self.lanes.push(self.lanes.get(self.last).map(ValueLane::starting_like).unwrap_or_default());
            self.held += LANE_WEIGHT + self.lanes[place].byte_count();
        }
        self.last = place;
        let lane = &mut self.lanes[place];
        let before = lane.byte_count();
        let result = change(lane);
        self.held += lane.byte_count().saturating_sub(before);
        if self.held > MOST_HELD {
            *self = Self::default();
        }
        result
    }

    fn write(
        &mut self,
        id: ActorId,
        out: &mut ValuesOut,
        values: impl FnMut(&mut ValueWriter<'_>) -> Result<(), CodecError>,
    ) -> Result<(), FileError> {
        let place = *self.places.entry(id).or_insert(self.lanes.len());
        out.bits.count(self.lanes.len() - place);
        self.with_lane(place, |lane| out.write(lane, "a body", values))
    }

    fn place(&self, from: &mut BitReader) -> Result<usize, Unread> {
        self.lanes.len().checked_sub(from.count()?).ok_or(Unread::Garbled)
    }

    pub(super) fn write_actor<G: Game>(
        &mut self,
        rules: &Rules<G>,
        actor: &Actor<G::Body>,
        packer: &mut Packer,
        out: &mut ValuesOut,
    ) -> Result<(), FileError> {
        let (rest, payloads) = packer.split(rules, actor)?;
        let payloads = Value::List(payloads);
        out.charge(ACTOR_WEIGHT)?;
        out.bits.flag(actor.notes.gone);
        self.write(actor.id, out, |writer| {
            writer.typed(BODY, &actor.body)?;
            writer.typed(ACTOR, &rest)?;
            writer.value(PAYLOAD, &payloads)
        })
    }

    pub(super) fn read_actor(&mut self, values: &mut ValuesIn, from: &mut BitReader) -> Result<StoredActor, Unread> {
        values.charge(ACTOR_WEIGHT)?;
        let is_gone = from.flag()?;
        let place = self.place(from)?;
        let [body, rest, payloads] = self.with_lane(place, |lane| values.read(lane, [BODY, ACTOR, PAYLOAD], from))?;
        let Value::List(payloads) = payloads else { return Err(Unread::Garbled) };
        Ok(StoredActor { is_gone, rest, body, payloads })
    }

    pub(super) fn write_body(
        &mut self,
        id: ActorId,
        body: &impl Serialize,
        out: &mut ValuesOut,
    ) -> Result<(), FileError> {
        self.write(id, out, |writer| {
            writer.typed(BODY, body)?;
            writer.typed(ID, &id)
        })
    }

    /// An actor's id and its body.
    pub(super) fn read_body(&mut self, values: &mut ValuesIn, from: &mut BitReader) -> Result<(Value, Value), Unread> {
        let place = self.place(from)?;
        let [body, id] = self.with_lane(place, |lane| values.read(lane, [BODY, ID], from))?;
        Ok((id, body))
    }
}
