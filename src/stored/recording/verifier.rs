//! Comparing a playback's world with the hashes that were recorded.
//!
//! The hashes are of bytes, which a patch can change while every value stays the same. So handles are given their
//! recorded numbers again, and a field that holds a type which has changed is left out.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use super::digest::{Digest, Digester, Field};
use super::frame::Header;
use crate::base::codec::{self, CodecError, Layout, Usage};
use crate::base::id::{NOTHING, Renumbering};
use crate::base::mark::DefinitionKind;
use crate::base::tick::Tick;
use crate::gameplay::actor::Actor;
use crate::gameplay::attribute::AttributeValue;
use crate::gameplay::world::{Game, Role, Rules, Slot, World};
use crate::stored::{FileError, Unpacker};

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

fn is_hashed(slot: &Slot) -> bool {
    matches!(slot, Slot::Body | Slot::Payload(Role::State | Role::Data | Role::Arguments, _))
}

fn layout<G: Game>(rules: &Rules<G>, slot: Slot) -> Option<Layout> {
    rules.value_type(slot)?.probe(Usage::Sent).ok()
}

/// What a header says of the types that are hashed.
pub(super) fn layouts<G: Game>(rules: &Rules<G>) -> BTreeMap<Slot, Option<Layout>> {
    let mut layouts = BTreeMap::new();
    for slot in Slot::all(rules.defs()).filter(is_hashed) {
        layouts.insert(slot, layout(rules, slot));
    }
    layouts
}

pub(super) struct Verifier {
    digester: Digester,
    /// As they were recorded.
    attribute_names: BTreeMap<u16, String>,
    usual: Vec<AttributeValue>,
    /// From today's handles to the recording's, if any differ.
    pub(super) recorded_numbers: Option<Renumbering>,
    /// Today's slots whose values have other bytes than they were recorded with.
    changed: BTreeSet<Slot>,
}

impl Verifier {
    pub(super) fn new<G: Game>(header: &Header, unpacker: &Unpacker<G>) -> Self {
        let rules = &unpacker.rules;
        let hashed = Slot::all(rules.defs()).filter(is_hashed);
        let mut changed = BTreeSet::new();
        changed.extend(hashed.clone().filter(|slot| unpacker.changes(*slot)));
        match &header.layouts {
            Some(layouts) => {
                let recorded = layouts.iter().filter_map(|(slot, then)| Some((unpacker.slot(*slot)?, *then)));
                changed.extend(recorded.filter(|(slot, then)| layout(rules, *slot) != *then).map(|(slot, _)| slot));
            }
            // Data of no stated type had no description in format 1.
            None => changed.extend(hashed.filter(|slot| rules.value_type(*slot).is_none())),
        }
        Self {
            digester: Digester::new(header.usual.clone()),
            attribute_names: header.context.names.get(&DefinitionKind::Attribute).cloned().unwrap_or_default(),
            usual: header.usual.clone(),
            recorded_numbers: unpacker.recorded_numbers(),
            changed,
        }
    }

    pub(super) fn compare<G: Game>(
        &mut self,
        rules: &Rules<G>,
        world: &World<G::Body>,
        recorded: &Digest,
    ) -> Result<Option<Mismatch>, FileError> {
        let digest = match &self.recorded_numbers {
            None => self.digester.digest(world.iter()),
            Some(numbers) => {
                let actors = world.iter().map(|actor| as_recorded(rules, actor, numbers, &self.usual));
                actors.collect::<Result<Vec<_>, _>>().and_then(|actors| self.digester.digest(actors.iter()))
            }
        };
        let differing: Vec<_> = digest.map_err(FileError::bad_data("a body"))?.differences(recorded).collect();
        let compared = differing.into_iter().filter(|field| !self.holds_changed_type(*field, world));
        let fields: Vec<_> = compared.map(|field| field.name(&self.attribute_names).to_owned()).collect();
        Ok((!fields.is_empty()).then_some(Mismatch { tick: world.tick, fields }))
    }

    fn holds_changed_type<B>(&self, field: Field, world: &World<B>) -> bool {
        let is_changed = |role, ability| self.changed.contains(&Slot::Payload(role, ability));
        match field {
            Field::Body => self.changed.contains(&Slot::Body),
            Field::Abilities => world.iter().any(|actor| {
                actor.activations.iter().any(|activation| is_changed(Role::State, activation.ability.number))
                    || actor.buffered.iter().any(|press| is_changed(Role::Arguments, actor.ability_of(press.grant)))
            }),
            Field::Grants => world
                .iter()
                .flat_map(|actor| &actor.grants)
                .any(|grant| !grant.data.bytes().is_empty() && is_changed(Role::Data, grant.ability.number)),
            _ => false,
        }
    }
}

/// `actor` in the recording's handles.
fn as_recorded<G: Game>(
    rules: &Rules<G>,
    actor: &Actor<G::Body>,
    numbers: &Renumbering,
    usual: &[AttributeValue],
) -> Result<Actor<G::Body>, CodecError> {
    let translation = |mark, number| numbers.apply(mark, number);
    let mut copy = actor.clone();
    rules.translate_payloads(&mut copy, &translation).map_err(|unreadable| unreadable.cause)?;
    let mut copy = codec::translate(&copy, &translation)?;
    copy.rearrange(usual, |today| numbers.get(DefinitionKind::Attribute, today).unwrap_or(NOTHING));
    Ok(copy)
}
