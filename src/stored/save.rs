//! A save: the head, a hash, and a sequence of CBOR items. Those are the context, a ledger of whatever else its maker
//! keeps, and then one for each actor and each bot's input.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use super::packing::SaveItem;
use super::{
    FileContext, FileError, Format, Losses, Migration, Packer, SIZE_LIMIT, StoredActor, Unpacker, Version, format1,
    read_item, write_item,
};
use crate::base::codec::{self, Data, Value};
use crate::base::id::ActorId;
use crate::base::mark::{DefinitionKind, Mark};
use crate::base::tick::Tick;
use crate::gameplay::actor::Actor;
use crate::gameplay::world::{Game, Rules};

impl SaveItem {
    const ACTOR: [&str; 4] = ["is_gone", "body", "payloads", "rest"];
    const BOT: [&str; 2] = ["bot", "input"];

    fn into_value(self) -> Value {
        match self {
            Self::Actor(StoredActor { is_gone, rest, body, payloads }) => {
                struct_of(Self::ACTOR, [Value::Bool(is_gone), body, Value::List(payloads), rest])
            }
            Self::Bot { id, input } => struct_of(Self::BOT, [id, input]),
        }
    }

    fn from_value(value: Value) -> Option<Self> {
        let Value::Struct(fields) = value else { return None };
        let (names, values): (Vec<_>, Vec<_>) = fields.into_iter().unzip();
        let names: Vec<&str> = names.iter().map(|name| &**name).collect();
        if names == Self::BOT {
            let [id, input] = values.try_into().ok()?;
            return Some(Self::Bot { id, input });
        }
        let [Value::Bool(is_gone), body, Value::List(payloads), rest] = <[_; 4]>::try_from(values).ok()? else {
            return None;
        };
        (names == Self::ACTOR).then_some(Self::Actor(StoredActor { is_gone, rest, body, payloads }))
    }
}

fn struct_of<const N: usize>(names: [&str; N], values: [Value; N]) -> Value {
    Value::Struct(names.into_iter().map(Into::into).zip(values).collect())
}

pub(crate) struct SaveWriter<'r, G: Game> {
    rules: &'r Rules<G>,
    packer: Packer,
    /// Only these definitions are named, so that one which the save never used can go with no migration.
    used: RefCell<BTreeSet<(DefinitionKind, u64)>>,
    entries: Vec<u8>,
}

impl<'r, G: Game> SaveWriter<'r, G> {
    pub(crate) fn new(rules: &'r Rules<G>) -> Self {
        Self { rules, packer: Packer::default(), used: RefCell::default(), entries: Vec::new() }
    }

    pub(crate) fn add_actor(&mut self, actor: &Actor<G::Body>) -> Result<(), FileError> {
        let (rest, payloads) = self.packer.split(self.rules, actor)?;
        let rest = self.packer.value("an actor", &rest)?;
        let body = self.packer.value("a body", &actor.body)?;
        self.add(SaveItem::Actor(StoredActor { is_gone: actor.notes.gone, rest, body, payloads }))
    }

    pub(crate) fn add_bot(&mut self, id: ActorId, input: &G::Input) -> Result<(), FileError> {
        let id = self.packer.value("an id", &id)?;
        let input = self.packer.value("an input", input)?;
        self.add(SaveItem::Bot { id, input })
    }

    fn add(&mut self, entry: SaveItem) -> Result<(), FileError> {
        let mut value = entry.into_value();
        value.translate(&|mark, number| {
            if let Mark::Handle(kind) = mark {
                self.used.borrow_mut().insert((kind, number));
            }
            number
        });
        write_item(&value, &mut self.entries)?;
        FileError::check_size(self.entries.len() as u64, SIZE_LIMIT)
    }

    /// `ledger` may hold no handle.
    pub(crate) fn finish(mut self, format: Format, now: Tick, ledger: &impl Serialize) -> Result<Vec<u8>, FileError> {
        let used = self.used.take();
        // An actor's attributes are a plain list, with no handle for each.
        let is_used = |kind, number: u16| kind == DefinitionKind::Attribute || used.contains(&(kind, number.into()));
        let mut content = Vec::new();
        write_item(&self.packer.value("the rules", &FileContext::new(self.rules, now, is_used))?, &mut content)?;
        write_item(&self.packer.value("the match", ledger)?, &mut content)?;
        content.append(&mut self.entries);
        let save = [&format.head(), &codec::hash(&content).to_le_bytes()[..], &content].concat();
        FileError::check_size(save.len() as u64, SIZE_LIMIT).map(|()| save)
    }
}

/// A save that has been read, in today's types, handles and tick rate.
pub(crate) struct Save<G: Game, Ledger> {
    /// Those that it was read with.
    pub(crate) rules: Rules<G>,
    pub(crate) tick: Tick,
    /// Its ticks are as they were stored.
    pub(crate) ledger: Ledger,
    pub(crate) actors: BTreeMap<ActorId, Actor<G::Body>>,
    pub(crate) bots: BTreeMap<ActorId, G::Input>,
    /// The definitions are just those that it was saved under.
    pub(crate) has_same_rules: bool,
    /// The actors are not just as they were saved, so their effects and passives may have to follow.
    pub(crate) is_refitted: bool,
}

impl<G: Game, Ledger: Data> Save<G, Ledger> {
    pub(crate) fn open(
        format: Format,
        bytes: &[u8],
        choose_rules: impl FnOnce(&Ledger) -> Result<Rules<G>, FileError>,
        migration: &Migration,
    ) -> Result<Self, FileError> {
        let (version, sealed) = format.read_head(bytes)?;
        FileError::check_size(bytes.len() as u64, SIZE_LIMIT)?;
        let is_whole = |(hash, content): &(&[u8; 8], &[u8])| u64::from_le_bytes(**hash) == codec::hash(content);
        let whole = sealed.split_first_chunk().filter(is_whole);
        let (_, mut content) = whole.ok_or_else(|| FileError::damaged("it was cut short or changed"))?;
        if version == Version::One {
            let (context, ledger, entries) = format1::open_save(format, content)?;
            return Self::read(&context, ledger, entries, choose_rules, migration);
        }
        let context = read_item(&mut content)?.read_own(codec::UNCHANGED).map_err(FileError::damaged)?;
        let ledger = read_item(&mut content)?;
        let entries = std::iter::from_fn(|| (!content.is_empty()).then(|| read_item(&mut content)));
        let entries =
            entries.map(|item| SaveItem::from_value(item?).ok_or_else(|| FileError::damaged("an item is no actor")));
        Self::read(&context, ledger, entries, choose_rules, migration)
    }

    fn read(
        context: &FileContext,
        ledger: Value,
        entries: impl Iterator<Item = Result<SaveItem, FileError>>,
        choose_rules: impl FnOnce(&Ledger) -> Result<Rules<G>, FileError>,
        migration: &Migration,
    ) -> Result<Self, FileError> {
        let ledger = ledger.read_own(codec::UNCHANGED).map_err(FileError::damaged)?;
        let rules = choose_rules(&ledger)?;
        let unpacker = Unpacker::new(&rules, context, migration)?;
        unpacker.require(|_| true)?;
        let mut actors = BTreeMap::new();
        let mut bots = BTreeMap::new();
        let mut losses = Losses::default();
        for entry in entries {
            match entry? {
                SaveItem::Actor(stored) => {
                    let actor = unpacker.actor(stored, &mut losses)?;
                    actors.insert(actor.id, actor);
                }
                SaveItem::Bot { id, input } => _ = bots.insert(unpacker.own(id)?, unpacker.input(input)?),
            }
        }
        let tick = unpacker.tick();
        let has_same_rules = unpacker.has_same_rules;
        let is_refitted = !has_same_rules || losses.was_reset;
        if is_refitted {
            losses.settle(rules.defs(), &mut actors, tick);
        }
        Ok(Self { rules, tick, ledger, actors, bots, has_same_rules, is_refitted })
    }
}
