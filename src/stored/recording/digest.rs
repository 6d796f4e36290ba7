//! A short hash of each field of the world on each tick, by which playback knows where it has strayed.

use std::collections::BTreeMap;

use serde::Serialize;

use super::codes::{BitReader, BitWriter, Unread};
use crate::base::codec::{CodecError, StableHasher};
use crate::gameplay::ability::Activation;
use crate::gameplay::actor::{Actor, Roles};
use crate::gameplay::attribute::AttributeValue;
use crate::gameplay::effect::{Applied, EffectSpec};

#[derive(Clone, Copy)]
pub(super) enum Field {
    Actors,
    Effects,
    Tags,
    Body,
    Abilities,
    Grants,
    Rolls,
    Attribute(u16),
}

/// Each attribute follows these.
const FIELDS: [Field; 7] =
    [Field::Actors, Field::Effects, Field::Tags, Field::Body, Field::Abilities, Field::Grants, Field::Rolls];

impl Field {
    pub(super) fn name(self, attributes: &BTreeMap<u16, String>) -> &str {
        match self {
            Self::Actors => "actors",
            Self::Effects => "effects",
            Self::Tags => "tags",
            Self::Body => "body",
            Self::Abilities => "abilities",
            Self::Grants => "grants",
            Self::Rolls => "rolls",
            Self::Attribute(number) => attributes.get(&number).map_or("an attribute", String::as_str),
        }
    }
}

/// One hash for each field. They are short, since several change on every tick.
#[derive(Clone, Default)]
pub(super) struct Digest(Vec<u8>);

impl Digest {
    pub(super) fn blank(attributes: usize) -> Self {
        Self(vec![0; FIELDS.len() + attributes])
    }

    pub(super) fn clear(&mut self) {
        self.0.fill(0);
    }

    /// Writes how `new` differs from this, and becomes it.
    pub(super) fn write(&mut self, new: &Self, out: &mut BitWriter) {
        for (old, new) in self.0.iter_mut().zip(&new.0) {
            out.flag(old != new);
            if old != new {
                out.put((*new).into(), u8::BITS);
            }
            *old = *new;
        }
    }

    pub(super) fn read(&mut self, from: &mut BitReader) -> Result<(), Unread> {
        for hash in &mut self.0 {
            if from.flag()? {
                *hash = from.take(u8::BITS)? as u8;
            }
        }
        Ok(())
    }

    pub(super) fn differences(&self, other: &Self) -> impl Iterator<Item = Field> {
        let fields = FIELDS.into_iter().chain((0..u16::MAX).map(Field::Attribute));
        fields.zip(self.0.iter().zip(&other.0)).filter(|(_, (ours, theirs))| ours != theirs).map(|(field, _)| field)
    }
}

pub(super) struct Digester {
    /// An attribute at this value is left out, so that its hash does not change with every spawn.
    usual: Vec<AttributeValue>,
    attributes: Vec<StableHasher>,
    digest: Digest,
}

/// Adds a list to a field, with its actor's id. Most actors' lists are empty, and add nothing.
#[inline]
fn add_list<T: Serialize>(id: u64, list: &[T], field: &mut StableHasher) -> Result<(), CodecError> {
    add_items(id, list.iter(), field)
}

#[inline]
fn add_items(
    id: u64,
    mut items: impl ExactSizeIterator<Item: Serialize>,
    field: &mut StableHasher,
) -> Result<(), CodecError> {
    if items.len() == 0 {
        return Ok(());
    }
    field.word(id);
    field.word(items.len() as u64);
    items.try_for_each(|item| field.value(&item))
}

// Recordings hold these hashes, so a field that a type gains is left out of them. It shows in what it leads to.

fn hashed_effect(effect: &Applied) -> impl Serialize {
    let Applied { serial, key, spec, stacks, expiry, period, beats, inhibited, seed, holds: _ } = effect;
    let EffectSpec { effect, level, instigator, causer, amounts, captured, details: _, stacks: given } = spec;
    let spec = (effect, level, instigator, causer, amounts, captured, spec.impact(), given);
    (serial, key, spec, stacks, expiry, period, beats, inhibited, seed)
}

fn hashed_activation(activation: &Activation) -> impl Serialize {
    let Activation { id, grant, ability, level, key, first_key, began, wait, state, held_effects, held_cues, .. } =
        activation;
    (id, grant, ability, level, key, first_key, began, wait, state, held_effects, held_cues)
}

impl Digester {
    pub(super) fn new(usual: Vec<AttributeValue>) -> Self {
        Self { digest: Digest::blank(usual.len()), attributes: vec![StableHasher::default(); usual.len()], usual }
    }

    pub(super) fn digest<'a, B: Serialize + 'a>(
        &mut self,
        world: impl Iterator<Item = &'a Actor<B>>,
    ) -> Result<&Digest, CodecError> {
        self.attributes.fill(StableHasher::default());
        let mut fields = [StableHasher::default(); FIELDS.len()];
        let [actors, effects, tags, bodies, abilities, grants, rolls] = &mut fields;
        let bits = |value: &AttributeValue| u64::from(value.base.to_bits()) << 32 | u64::from(value.current.to_bits());
        for actor in world {
            let id = actor.id.get();
            actors.word(id);
            let Roles { owner, controller, instigator, teleports, is_foreseen, team, .. } = actor.roles;
            actors.value(&(owner, controller, instigator, teleports, is_foreseen))?;
            if let Some(team) = team {
                actors.value(&team)?;
            }
            bodies.value(&actor.body)?;
            add_items(id, actor.effects.iter().map(hashed_effect), effects)?;
            add_list(id, actor.tags.as_slice(), tags)?;
            if !actor.showings.is_empty() {
                add_list(id, actor.cue_counts().as_slice(), tags)?;
            }
            add_items(id, actor.activations.iter().map(hashed_activation), abilities)?;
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
