//! An actor as bytes, in sections that change independently.

use crate::actor::{Actor, Definitions};
use crate::codec::{self, CodecError, Data};
use crate::id::ActorId;

pub(super) const SECTIONS: usize = 7;

/// The most bytes that an actor may take.
pub(super) const ACTOR_LIMIT: usize = 1 << 20;

/// An encoded actor. A change of length in one section shifts no other, which keeps deltas small.
#[derive(Debug, Default, PartialEq)]
pub(crate) struct Encoded {
    pub(super) bytes: Vec<u8>,
    pub(super) ends: [usize; SECTIONS],
}

impl Encoded {
    /// The encoding of a new actor, which is the base for an actor that a client does not hold.
    pub(crate) fn blank<B: Data + Default>(defs: &Definitions) -> Self {
        let mut actor = Actor::bare(ActorId::NOBODY, B::default());
        actor.copy_all_but_body(&defs.template);
        let mut blank = Self::default();
        // A body that cannot be encoded is reported when a real actor is.
        blank.write(&actor).map_or_else(|_| Self::default(), |()| blank)
    }

    pub(super) fn section(&self, index: usize) -> &[u8] {
        &self.bytes[index.checked_sub(1).map_or(0, |before| self.ends[before])..self.ends[index]]
    }

    pub(crate) fn has_same_body(&self, other: &Self) -> bool {
        self.section(0) == other.section(0)
    }

    pub(crate) fn write<B: Data>(&mut self, actor: &Actor<B>) -> Result<(), CodecError> {
        let Self { bytes: out, ends } = self;
        out.clear();
        *ends = [0; SECTIONS];
        for (index, end) in ends.iter_mut().enumerate() {
            match index {
                0 => codec::encode(&actor.body, out)?,
                1 => codec::put(&actor.attributes, out),
                2 => codec::put(&actor.roles, out),
                3 => codec::put(&(&actor.tags, &actor.loose_tags, &actor.cues, &actor.veiled), out),
                4 => codec::put(&actor.effects, out),
                5 => codec::put(&actor.grants, out),
                _ => codec::put(
                    &(
                        actor.dice,
                        actor.allowance,
                        &actor.cooldowns,
                        &actor.buffered,
                        &actor.activations,
                        &actor.foresight,
                    ),
                    out,
                ),
            }
            *end = out.len();
        }
        match out.len() {
            size if size > ACTOR_LIMIT => Err(CodecError::TooLarge { size, limit: ACTOR_LIMIT }),
            _ => Ok(()),
        }
    }

    /// Brings `actor`, which was read from `held`, up to date with these bytes.
    pub(crate) fn read_into<B: Data>(&self, actor: &mut Actor<B>, held: &Self) -> Result<(), CodecError> {
        for index in (0..SECTIONS).filter(|index| self.section(*index) != held.section(*index)) {
            let bytes = self.section(index);
            match index {
                0 => actor.body = codec::decode(bytes)?,
                1 => actor.attributes = codec::decode(bytes)?,
                2 => actor.roles = codec::decode(bytes)?,
                3 => (actor.tags, actor.loose_tags, actor.cues, actor.veiled) = codec::decode(bytes)?,
                4 => actor.effects = codec::decode(bytes)?,
                5 => actor.grants = codec::decode(bytes)?,
                _ => {
                    (actor.dice, actor.allowance, actor.cooldowns, actor.buffered, actor.activations, actor.foresight) =
                        codec::decode(bytes)?
                }
            }
        }
        Ok(())
    }
}

impl Clone for Encoded {
    fn clone(&self) -> Self {
        Self { bytes: self.bytes.clone(), ends: self.ends }
    }
}
