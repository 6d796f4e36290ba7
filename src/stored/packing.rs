//! Actors with the names of the definitions that they use, and reading those under other rules.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::{FileError, Migration};
use crate::actor::{Actor, Allowance, Definitions, release_holds};
use crate::codec::{self, Data, Screen};
use crate::id::{AbilityId, ActorId, Erased};
use crate::mark::{DefinitionKind, Mark};
use crate::tick::{Tick, TickRate};
use crate::world::{Game, Retiming, Rules};

/// The number of a handle to nothing.
const NOTHING: u16 = u16::MAX;

/// What gives the numbers in a save their meaning.
#[derive(Serialize, Deserialize)]
pub(crate) struct Context {
    fingerprint: u64,
    ticks_per_second: u32,
    tick: Tick,
    names: BTreeMap<(DefinitionKind, u16), String>,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct StoredActor {
    /// They are apart so that an error can say which does not decode.
    body: Vec<u8>,
    rest: Vec<u8>,
    is_gone: bool,
}

/// Encodes values, and notes the handles in them.
pub(crate) struct Packer<'r, G: Game> {
    rules: &'r Rules<G>,
    used: RefCell<BTreeSet<(DefinitionKind, u16)>>,
}

impl<'r, G: Game> Packer<'r, G> {
    pub(crate) fn new(rules: &'r Rules<G>) -> Self {
        // An actor's attributes are a plain list, with no handle for each.
        let attributes = rules.defs().attributes.iter().map(|(number, ..)| (DefinitionKind::Attribute, number));
        Self { rules, used: RefCell::new(attributes.collect()) }
    }

    fn note(&self, mark: Mark, number: u64) -> u64 {
        if let Mark::Handle(kind) = mark {
            self.used.borrow_mut().insert((kind, number as u16));
        }
        number
    }

    pub(crate) fn value<T: Data>(&self, what: &str, value: &T) -> Result<Vec<u8>, FileError> {
        let copy = codec::translate(value, &|mark, number| self.note(mark, number));
        copy.and_then(|copy| codec::to_bytes(&copy)).map_err(FileError::bad_data(what))
    }

    pub(crate) fn actor(&self, actor: &Actor<G::Body>) -> Result<StoredActor, FileError> {
        let mut rest = actor.with_body(());
        self.rules
            .translate_payloads(&mut rest, &|mark, number| self.note(mark, number))
            .map_err(FileError::unreadable)?;
        let body = self.value("a body", &actor.body)?;
        Ok(StoredActor { body, rest: self.value("an actor", &rest)?, is_gone: actor.notes.gone })
    }

    pub(crate) fn finish(self, tick: Tick) -> Context {
        let all = DefinitionKind::ALL.map(|kind| self.rules.defs().names(kind));
        let name = |key @ (kind, number): (DefinitionKind, u16)| {
            Some((key, (*all[kind as usize].get(usize::from(number))?).to_owned()))
        };
        let names = self.used.into_inner().into_iter().filter_map(name).collect();
        Context { fingerprint: self.rules.fingerprint(), ticks_per_second: self.rules.rate().get(), tick, names }
    }
}

/// Decodes a save's values into the handles and the tick rate of today's rules.
pub(crate) struct Unpacker<'r, G: Game> {
    rules: &'r Rules<G>,
    numbers: BTreeMap<(DefinitionKind, u16), u16>,
    retiming: Retiming,
    reset: Vec<AbilityId<Erased>>,
    /// The rules are those that it was saved under, and no ability is reset. Nothing is then changed.
    pub(crate) is_verbatim: bool,
}

/// Today's number for a saved name. The error is the name at which its renames end.
fn resolve<'a>(
    defs: &Definitions,
    migration: &'a Migration,
    kind: DefinitionKind,
    mut name: &'a str,
) -> Result<u16, &'a str> {
    // More steps than there are renames would be a circle.
    for _ in 0..=migration.fates.len() {
        match (defs.find(kind, name), migration.fates.get(&(kind, name.to_owned()))) {
            (Some(number), _) => return Ok(number),
            (None, Some(None)) => return Ok(NOTHING),
            (None, Some(Some(new))) => name = new,
            (None, None) => break,
        }
    }
    Err(name)
}

impl<'r, G: Game> Unpacker<'r, G> {
    pub(crate) fn new(rules: &'r Rules<G>, context: &Context, migration: &Migration) -> Result<Self, FileError> {
        let defs = rules.defs();
        let mut numbers = BTreeMap::new();
        let mut missing = Vec::new();
        for (&(kind, old), name) in &context.names {
            match resolve(defs, migration, kind, name) {
                Ok(new) => _ = numbers.insert((kind, old), new),
                Err(name) => missing.push((kind, name.to_owned())),
            }
        }
        let mut reset = Vec::new();
        for name in &migration.reset {
            match resolve(defs, migration, DefinitionKind::Ability, name) {
                Ok(number) => reset.push(AbilityId::new(number)),
                Err(name) => missing.push((DefinitionKind::Ability, name.to_owned())),
            }
        }
        if !missing.is_empty() {
            return Err(FileError::Missing(missing));
        }

        let from = (context.tick, TickRate::hz(context.ticks_per_second));
        let now = Tick::new(Retiming { from, to: (Tick::ZERO, rules.rate()) }.scale(context.tick.get()));
        if !(1..=1000).contains(&context.ticks_per_second) || now.get() > 2 * Tick::LATEST_START.get() {
            return Err(FileError::damaged("its tick or its tick rate cannot be"));
        }
        let is_verbatim = context.fingerprint == rules.fingerprint() && reset.is_empty();
        Ok(Self { rules, numbers, retiming: Retiming { from, to: (now, rules.rate()) }, reset, is_verbatim })
    }

    /// The tick that the save is at, at today's rate.
    pub(crate) fn tick(&self) -> Tick {
        self.retiming.to.0
    }

    fn translate(&self, mark: Mark, number: u64) -> u64 {
        match mark {
            Mark::Handle(kind) => (*self.numbers.get(&(kind, number as u16)).unwrap_or(&NOTHING)).into(),
            _ => self.retiming.apply(mark, number),
        }
    }

    pub(crate) fn value<T: Data>(&self, what: &str, bytes: &[u8]) -> Result<T, FileError> {
        let translation = |mark, number| self.translate(mark, number);
        codec::decode_screened(bytes, Screen::translating(&translation)).map_err(FileError::bad_data(what))
    }

    pub(crate) fn actors(&self, stored: &[StoredActor]) -> Result<BTreeMap<ActorId, Actor<G::Body>>, FileError> {
        let defs = self.rules.defs();
        let mut actors = BTreeMap::new();
        let mut released = Vec::new();
        for stored in stored {
            let mut actor = self.actor(stored)?;
            if !self.is_verbatim {
                released.extend(actor.prune(defs, &self.reset));
            }
            let translation = |mark, number| self.translate(mark, number);
            self.rules.translate_payloads(&mut actor, &translation).map_err(FileError::unreadable)?;
            actors.insert(actor.id, actor);
        }
        if self.is_verbatim {
            return Ok(actors);
        }
        release_holds(defs, &mut actors, released);
        for actor in actors.values_mut() {
            actor.refit(defs, self.tick());
        }
        Ok(actors)
    }

    fn actor(&self, stored: &StoredActor) -> Result<Actor<G::Body>, FileError> {
        let rest: Actor<()> = self.value("an actor", &stored.rest).map_err(FileError::damaged)?;
        let mut actor = rest.with_body(self.value("a body", &stored.body)?);
        actor.notes.gone = stored.is_gone;
        actor.attributes.clone_from(&self.rules.defs().template.attributes);
        for (value, old) in rest.attributes.iter().zip(0..u16::MAX) {
            let new = self.translate(Mark::Handle(DefinitionKind::Attribute), old.into());
            if let Some(place) = actor.attributes.get_mut(new as usize) {
                *place = *value;
            }
        }
        if self.retiming.from.1 != self.retiming.to.1 {
            actor.allowance = Allowance::default();
            for timer in actor.effects.iter_mut().flat_map(|effect| [&mut effect.expiry, &mut effect.period]).flatten()
            {
                timer.length = self.retiming.scale(timer.length);
            }
        }
        Ok(actor)
    }
}
