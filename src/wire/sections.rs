//! An actor as bytes: its body, and the rest in sections that change independently.

use std::sync::Arc;

use smallvec::SmallVec;

use crate::base::codec::{self, CodecError, Data};
use crate::base::id::ActorId;
use crate::gameplay::actor::{Actor, Definitions};

/// The most bytes that an actor may take.
pub(super) const ACTOR_LIMIT: usize = 1 << 20;
const MODEL_LIMIT: usize = 1024;

pub(crate) type BodyBytes = SmallVec<[u8; 24]>;

/// A part of an actor other than its body.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Section {
    Attributes,
    Roles,
    Tags,
    Effects,
    Grants,
    Abilities,
}

impl Section {
    pub(crate) const ALL: [Self; 6] =
        [Self::Attributes, Self::Roles, Self::Tags, Self::Effects, Self::Grants, Self::Abilities];
}

/// A change of length in one section shifts no other, which keeps changes small.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) struct Sections {
    /// They wrap only for an actor that is far too large to be sent.
    pub(super) ends: [u32; Section::ALL.len()],
    pub(super) bytes: Vec<u8>,
}

impl Sections {
    pub(super) fn get(&self, section: Section) -> &[u8] {
        let index = section as usize;
        let start = index.checked_sub(1).map_or(0, |before| self.ends[before]);
        &self.bytes[start as usize..self.ends[index] as usize]
    }
}

/// An encoded actor. Most changes are to the body alone, so its versions share the rest.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Encoded {
    pub(crate) body: BodyBytes,
    pub(super) rest: Arc<Sections>,
}

impl Encoded {
    /// The encoding of a new actor, which is the base for an actor that a client does not hold.
    pub(crate) fn blank<B: Data + Default>(defs: &Definitions) -> Self {
        let mut blank = Self::default();
        // A body that cannot be encoded is reported when a real actor is.
        blank.write(&new_actor::<B>(defs, ActorId::NOBODY)).map_or_else(|_| Self::default(), |()| blank)
    }

    pub(crate) fn write<B: Data>(&mut self, actor: &Actor<B>) -> Result<(), CodecError> {
        let Sections { bytes: out, ends } = Arc::make_mut(&mut self.rest);
        out.clear();
        *ends = Default::default();
        codec::encode(&actor.body, out)?;
        self.body.clear();
        self.body.extend_from_slice(out);
        out.clear();
        for (section, end) in Section::ALL.into_iter().zip(ends) {
            match section {
                Section::Attributes => codec::put(&actor.attributes, out),
                Section::Roles => codec::put(&(&actor.roles, &actor.shoves), out),
                Section::Tags => codec::put(&(&actor.tags, &actor.loose_tags, &actor.showings, &actor.veiled), out),
                Section::Effects => codec::put(&actor.effects, out),
                Section::Grants => codec::put(&actor.grants, out),
                Section::Abilities => {
                    let Actor { dice, allowance, cooldowns, buffered, activations, foresight, is_allied, .. } = actor;
                    codec::put(&(dice, allowance, cooldowns, buffered, activations, foresight, is_allied), out);
                }
            }
            *end = out.len() as u32;
        }
        match self.body.len() + out.len() {
            size if size > ACTOR_LIMIT => Err(CodecError::TooLarge { size, limit: ACTOR_LIMIT }),
            _ => Ok(()),
        }
    }

    /// A copy to keep, which shares no storage with this one, and what it can with `earlier`.
    pub(crate) fn keep(&self, earlier: Option<&Self>) -> Self {
        let shared = earlier.filter(|earlier| earlier.rest == self.rest).map(|earlier| Arc::clone(&earlier.rest));
        let rest = shared.unwrap_or_else(|| Arc::new(Sections::clone(&self.rest)));
        Self { body: BodyBytes::from_slice(&self.body), rest }
    }

    /// Whether it would be within the limit with another body.
    #[inline]
    pub(super) fn has_room_for(&self, body: &[u8]) -> bool {
        body.len() <= self.body.len() || body.len() + self.rest.bytes.len() <= ACTOR_LIMIT
    }

    /// Whether a whole actor may be told against it. A few bits make a copy, so a large one would let a short piece fill a
    /// client's memory.
    pub(crate) fn can_be_model(&self) -> bool {
        self.body.len() + self.rest.bytes.len() <= MODEL_LIMIT
    }

    /// Whether the two differ at most in their bodies.
    pub(crate) fn has_rest_of(&self, other: &Self) -> bool {
        self.rest == other.rest
    }

    /// The actor that these bytes hold.
    pub(crate) fn read<B: Data + Default>(&self, defs: &Definitions, id: ActorId) -> Result<Actor<B>, CodecError> {
        let mut actor = Actor::bare(id, codec::decode(&self.body)?);
        for section in Section::ALL {
            self.read_section(section, &mut actor)?;
        }
        check(defs, &actor).map(|()| actor)
    }

    /// Brings `actor`, which was read from `held`, up to date with these bytes.
    pub(crate) fn read_into<B: Data>(
        &self,
        defs: &Definitions,
        actor: &mut Actor<B>,
        held: &Self,
    ) -> Result<(), CodecError> {
        if self.body != held.body {
            actor.body = codec::decode(&self.body)?;
        }
        if self.rest != held.rest {
            for section in Section::ALL.into_iter().filter(|it| self.rest.get(*it) != held.rest.get(*it)) {
                self.read_section(section, actor)?;
            }
        }
        check(defs, actor)
    }

    fn read_section<B>(&self, section: Section, actor: &mut Actor<B>) -> Result<(), CodecError> {
        let bytes = self.rest.get(section);
        match section {
            Section::Attributes => actor.attributes = codec::decode(bytes)?,
            Section::Roles => (actor.roles, actor.shoves) = codec::decode(bytes)?,
            Section::Tags => (actor.tags, actor.loose_tags, actor.showings, actor.veiled) = codec::decode(bytes)?,
            Section::Effects => actor.effects = codec::decode(bytes)?,
            Section::Grants => actor.grants = codec::decode(bytes)?,
            Section::Abilities => {
                let Actor { dice, allowance, cooldowns, buffered, activations, foresight, is_allied, .. } = actor;
                (*dice, *allowance, *cooldowns, *buffered, *activations, *foresight, *is_allied) =
                    codec::decode(bytes)?;
            }
        }
        Ok(())
    }
}

fn new_actor<B: Default>(defs: &Definitions, id: ActorId) -> Actor<B> {
    let mut actor = Actor::bare(id, B::default());
    actor.copy_all_but_body(&defs.template);
    actor
}

fn check<B>(defs: &Definitions, actor: &Actor<B>) -> Result<(), CodecError> {
    if actor.attributes.len() != defs.attributes.len() {
        return Err(CodecError::Malformed("an actor has the wrong number of attributes".to_owned()));
    }
    Ok(())
}
