//! A short hash of each field of the world on each tick, by which playback knows where it has strayed.

use std::fmt;

use serde::Serialize;

use super::lane::Garbled;
use crate::actor::Definitions;
use crate::attribute::Value;
use crate::codec::{CodecError, Stir};
use crate::protocol::{Packed, Unpacker};
use crate::tick::Tick;
use crate::world::World;

/// Where today's code first makes something else of a recording than the code that recorded it did.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Mismatch {
    tick: Tick,
    fields: Vec<String>,
}

impl Mismatch {
    /// The first tick whose state differs.
    pub fn tick(&self) -> Tick {
        self.tick
    }

    /// What differs in it, for some actor: an attribute by its name, or `actors` (which there are, and whose),
    /// `effects`, `tags`, `body`, `abilities`, `grants` or `rolls`.
    pub fn fields(&self) -> impl Iterator<Item = &str> {
        self.fields.iter().map(String::as_str)
    }
}

impl fmt::Display for Mismatch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "at tick {}, the code no longer agrees with the recording in {}", self.tick, self.fields.join(", "))
    }
}

impl std::error::Error for Mismatch {}

/// Each attribute follows these.
const FIELDS: [&str; 7] = ["actors", "effects", "tags", "body", "abilities", "grants", "rolls"];

/// One hash for each field. They are short, since several change on every tick.
#[derive(Clone, Default)]
pub(super) struct Digest(Vec<u8>);

impl Digest {
    pub(super) fn blank(attributes: usize) -> Self {
        Self(vec![0; FIELDS.len() + attributes])
    }

    /// Writes how `new` differs from this, and becomes it.
    pub(super) fn write(&mut self, new: &Self, out: &mut Packed) {
        for (old, new) in self.0.iter_mut().zip(&new.0) {
            out.put_flag(old != new);
            if old != new {
                out.put((*new).into(), u8::BITS);
            }
            *old = *new;
        }
    }

    pub(super) fn read(&mut self, from: &mut Unpacker<'_>) -> Result<(), Garbled> {
        for hash in &mut self.0 {
            if from.flag()? {
                *hash = from.take(u8::BITS)? as u8;
            }
        }
        Ok(())
    }

    pub(super) fn mismatch(&self, other: &Self, defs: &Definitions, tick: Tick) -> Option<Mismatch> {
        let name =
            |field: usize| FIELDS.get(field).copied().unwrap_or_else(|| defs.attributes.name(field - FIELDS.len()));
        let differing = (0..self.0.len()).filter(|field| self.0.get(*field) != other.0.get(*field));
        let fields: Vec<_> = differing.map(|field| name(field).to_owned()).collect();
        (!fields.is_empty()).then_some(Mismatch { tick, fields })
    }
}

pub(super) struct Digester {
    /// An attribute at this value is left out, so that its hash does not change with every spawn.
    usual: Vec<Value>,
    attributes: Vec<Stir>,
    digest: Digest,
}

/// Adds a list to a field, with its actor's id. Most actors' lists are empty, and add nothing.
#[inline]
fn add_list<T: Serialize>(id: u64, list: &[T], field: &mut Stir) -> Result<(), CodecError> {
    if list.is_empty() {
        return Ok(());
    }
    field.word(id);
    field.value(list)
}

impl Digester {
    pub(super) fn new(usual: Vec<Value>) -> Self {
        Self { digest: Digest::blank(usual.len()), attributes: vec![Stir::default(); usual.len()], usual }
    }

    pub(super) fn digest<B: Serialize>(&mut self, world: &World<B>) -> Result<&Digest, CodecError> {
        self.attributes.fill(Stir::default());
        let mut fields = [Stir::default(); FIELDS.len()];
        let [actors, effects, tags, bodies, abilities, grants, rolls] = &mut fields;
        let bits = |value: &Value| u64::from(value.base.to_bits()) << 32 | u64::from(value.current.to_bits());
        for actor in world.iter() {
            let id = actor.id.get();
            actors.word(id);
            actors.value(&actor.roles)?;
            bodies.value(&actor.body)?;
            add_list(id, &actor.effects, effects)?;
            add_list(id, actor.tags.as_slice(), tags)?;
            add_list(id, actor.cues.as_slice(), tags)?;
            add_list(id, &actor.activations, abilities)?;
            add_list(id, actor.buffered.as_slice(), abilities)?;
            add_list(id, &actor.grants, grants)?;
            add_list(id, &actor.cooldowns, grants)?;
            if actor.dice.rolls > 0 {
                rolls.word(actor.dice.rolls);
            }
            for ((value, usual), field) in actor.attributes.iter().zip(&self.usual).zip(&mut self.attributes) {
                if bits(value) != bits(usual) {
                    field.word(id);
                    field.word(bits(value));
                }
            }
        }
        for (hash, field) in self.digest.0.iter_mut().zip(fields.iter().chain(&self.attributes)) {
            *hash = field.finish() as u8;
        }
        Ok(&self.digest)
    }
}
