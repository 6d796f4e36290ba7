//! Reading a file's values into today's types, handles and tick rate.

use std::cell::Cell;
use std::collections::{BTreeMap, BTreeSet};

use super::context::revisions;
use super::migration::MigrationAction;
use super::{FileContext, FileError, Migration, StoredActor};
use crate::base::codec::{self, CodecError, Data, Payload, Translation, Value};
use crate::base::id::{AbilityId, ActorId, NOTHING, Renumbering};
use crate::base::mark::{DefinitionKind, Mark};
use crate::base::tick::{Tick, TickRate};
use crate::gameplay::actor::{Actor, Allowance, Definitions, HeldThing, Tuning, release_holds};
use crate::gameplay::world::{Game, Retiming, Role, Rules, Slot};

pub(crate) struct Unpacker<G: Game> {
    pub(crate) rules: Rules<G>,
    /// From the file's handles to today's. A discarded definition's is to nothing.
    pub(crate) renumbering: Renumbering,
    /// The names that today's rules lack, by their numbers in the file.
    missing: BTreeMap<(DefinitionKind, u16), String>,
    retiming: Retiming,
    /// What this file's values go through, by today's numbers.
    changes: BTreeMap<Slot, Vec<MigrationAction>>,
    /// The game's steps from version 0 on. Grant data of no stated type can stay as format 1 had it, in a file of any version.
    changes_since_format_1: BTreeMap<Slot, Vec<MigrationAction>>,
    game_version: u32,
    reset: BTreeSet<u16>,
    /// The definitions are just those that it was written with.
    pub(super) has_same_rules: bool,
}

/// What was taken out of some actors as they were read.
#[derive(Default)]
pub(crate) struct Losses {
    /// A reset has ended an activation, or forgotten some data.
    pub(crate) was_reset: bool,
    /// What the activations that are gone held, which may be on other actors.
    holds: Vec<HeldThing>,
}

impl Losses {
    /// Takes back what the lost activations held, and works out again all that follows from the definitions.
    pub(crate) fn settle<B>(self, defs: &Definitions, actors: &mut BTreeMap<ActorId, Actor<B>>, now: Tick) {
        release_holds(defs, actors, self.holds);
        for actor in actors.values_mut() {
            actor.refit(defs, now);
        }
    }
}

impl<G: Game> Unpacker<G> {
    pub(crate) fn new(rules: &Rules<G>, context: &FileContext, migration: &Migration) -> Result<Self, FileError> {
        let version = rules.version();
        if context.game_version > version {
            return Err(FileError::NewerGame { version: context.game_version, newest: version });
        }
        if migration.latest_version() > version {
            return Err(FileError::VersionNotRaised { before: migration.latest_version(), version });
        }
        let from = (context.tick, TickRate::hz(context.ticks_per_second));
        let now = Tick::new(Retiming { from, to: (Tick::ZERO, rules.rate()) }.scale(context.tick.get()));
        if !(1..=1000).contains(&context.ticks_per_second) || now.get() > 2 * Tick::LATEST_START.get() {
            return Err(FileError::damaged("its tick or its tick rate cannot be"));
        }

        let mut unpacker = Self {
            rules: rules.clone(),
            renumbering: Renumbering::default(),
            missing: BTreeMap::new(),
            retiming: Retiming { from, to: (now, rules.rate()) },
            changes: BTreeMap::new(),
            changes_since_format_1: BTreeMap::new(),
            game_version: context.game_version,
            reset: BTreeSet::new(),
            has_same_rules: context.fingerprint == Some(rules.fingerprint()),
        };
        for (&kind, names) in &context.names {
            unpacker.match_names(kind, names, migration)?;
        }
        unpacker.plan(context, migration).map_err(|name| FileError::Missing(vec![name]))?;
        Ok(unpacker)
    }

    /// Finds today's definition for each of the file's, of one kind.
    fn match_names(
        &mut self,
        kind: DefinitionKind,
        names: &BTreeMap<u16, String>,
        migration: &Migration,
    ) -> Result<(), FileError> {
        let defs = self.rules.defs();
        let mut matched = BTreeSet::new();
        for (&old, name) in names {
            match migration.resolve_stored(defs, kind, name, self.game_version) {
                Ok(new) => {
                    self.renumbering.insert(kind, old, new);
                    matched.insert(new);
                }
                Err((_, name)) => _ = self.missing.insert((kind, old), name),
            }
        }
        // A file that has both names of a rename is from after the old one was used again.
        let is_unclear = |name: &&String| migration.rival_of(defs, kind, name).is_some_and(|it| !matched.contains(&it));
        names.values().find(is_unclear).map_or(Ok(()), |name| Err(FileError::NameReused { kind, name: name.clone() }))
    }

    /// Takes in the definitions that a reload in a recording has added.
    pub(crate) fn learn(&mut self, tuning: &Tuning) -> Result<(), FileError> {
        let lists = tuning.revision.iter().flat_map(|revision| &revision.names);
        let all = lists.flat_map(|(kind, names)| names.iter().zip(0..u16::MAX).map(|(name, old)| (*kind, old, name)));
        let unknown: Vec<_> = all.filter(|(kind, old, _)| self.renumbering.get(*kind, *old).is_none()).collect();
        if unknown.is_empty() {
            return Ok(());
        }
        self.rules = self.rules.adopting(tuning).map_err(|error| FileError::OtherRules(error.to_string()))?;
        self.has_same_rules = false;
        for (kind, old, name) in unknown {
            if let Some(new) = self.rules.defs().find(kind, name) {
                self.renumbering.insert(kind, old, new);
                self.missing.remove(&(kind, old));
            }
        }
        Ok(())
    }

    /// Picks the steps that this file needs. The error is a definition that the migration names and the rules lack.
    fn plan(&mut self, context: &FileContext, migration: &Migration) -> Result<(), (DefinitionKind, String)> {
        let defs = self.rules.defs();
        for name in &migration.reset {
            self.reset.insert(migration.resolve(defs, DefinitionKind::Ability, name)?);
        }
        for step in &migration.steps {
            let slot = step.slot.try_map(|kind, name| migration.resolve(defs, kind, name))?;
            if step.before > 0 {
                self.changes_since_format_1.entry(slot).or_default().push(step.change.clone());
            }
            if context.game_version < step.before {
                self.changes.entry(slot).or_default().push(step.change.clone());
            }
        }
        let mut stored_counts = BTreeMap::new();
        for (slot, count) in &context.revisions {
            stored_counts.extend(self.slot(*slot).map(|slot| (slot, *count)));
        }
        for slot in Slot::all(defs) {
            let since = revisions(defs, slot).iter().skip(stored_counts.get(&slot).copied().unwrap_or(0));
            // Where the game has steps of its own, it knows better what the file holds.
            if since.len() > 0 {
                self.changes.entry(slot).or_insert_with(|| since.cloned().map(MigrationAction::Convert).collect());
            }
        }
        Ok(())
    }

    /// Today's slot for one of the file's.
    pub(crate) fn slot(&self, stored: Slot) -> Option<Slot> {
        stored.try_map(|kind, old| self.renumbering.get(kind, *old).ok_or(())).ok()
    }

    /// From today's handles to the file's, if any differ.
    pub(crate) fn recorded_numbers(&self) -> Option<Renumbering> {
        (!self.renumbering.changes_nothing()).then(|| self.renumbering.reversed())
    }

    /// Whether the values of one of today's slots go through a migration.
    pub(crate) fn changes(&self, slot: Slot) -> bool {
        self.changes.contains_key(&slot)
    }

    /// Fails if the rules lack any of the file's definitions that `is_needed` picks. Any other is an error once it is met.
    pub(crate) fn require(&self, is_needed: impl Fn(DefinitionKind) -> bool) -> Result<(), FileError> {
        let needed = self.missing.iter().filter(|((kind, _), _)| is_needed(*kind));
        let names: Vec<_> = needed.map(|((kind, _), name)| (*kind, name.clone())).collect();
        if names.is_empty() { Ok(()) } else { Err(FileError::Missing(names)) }
    }

    /// The tick that the file is at, at today's rate.
    pub(super) fn tick(&self) -> Tick {
        self.retiming.to.0
    }

    fn translate(&self, mark: Mark, number: u64) -> u64 {
        match mark {
            Mark::Handle(_) if self.has_same_rules => number,
            Mark::Handle(_) => self.renumbering.apply(mark, number),
            _ => self.retiming.apply(mark, number),
        }
    }

    /// Runs `read` with the translation into today's numbers, and fails if it meets a definition that is missing.
    fn translating<T>(&self, read: impl FnOnce(Translation<'_>) -> T) -> Result<T, FileError> {
        let met = Cell::new(None);
        let value = read(&|mark, number| {
            if let (Mark::Handle(kind), Ok(old)) = (mark, u16::try_from(number))
                && let Some(name) = self.missing.get(&(kind, old))
            {
                met.set(Some((kind, name)));
            }
            self.translate(mark, number)
        });
        met.get().map_or(Ok(value), |(kind, name)| Err(FileError::Missing(vec![(kind, name.clone())])))
    }

    /// Reads one of the library's own types.
    pub(crate) fn own<T: Data>(&self, value: Value) -> Result<T, FileError> {
        self.translating(|translation| value.read_own(translation))?.map_err(FileError::damaged)
    }

    fn changes_for(&self, slot: Slot, value: &Value) -> &[MigrationAction] {
        let from_the_start = self.changes_since_format_1.get(&slot).filter(|_| value.is_of_format_1());
        from_the_start.or_else(|| self.changes.get(&slot)).map_or(&[], Vec::as_slice)
    }

    /// The kind of a handle that the file has no name for, and whose definition is therefore not known.
    fn unnamed_handle(&self, mark: Mark, number: u64) -> Option<DefinitionKind> {
        let (Mark::Handle(kind), Ok(old)) = (mark, u16::try_from(number)) else { return None };
        let is_known = self.has_same_rules || old == NOTHING || self.renumbering.get(kind, old).is_some();
        (!is_known).then_some(kind)
    }

    /// Passes a value of the game's through its migration, and then gives it to `read`.
    fn migrated<T>(
        &self,
        slot: Slot,
        mut value: Value,
        read: impl FnOnce(Value, Translation<'_>) -> Result<T, CodecError>,
    ) -> Result<T, FileError> {
        let changes = self.changes_for(slot, &value);
        let version = if value.is_of_format_1() { 0 } else { self.game_version };
        // A save names the handles that its writer saw, and none could see into data with no type and no names.
        let may_be_unseen = value.as_positional().is_some() && matches!(slot, Slot::Payload(Role::Data, _));
        let read = self.translating(|into_today| {
            let unnamed = Cell::new(None);
            let mut translation: Translation<'_> = &|mark, number| {
                unnamed.set(unnamed.get().or(self.unnamed_handle(mark, number)));
                into_today(mark, number)
            };
            for change in changes {
                match change {
                    MigrationAction::Convert(conversion) => {
                        value = conversion.apply(value, translation, self.retiming.from.1)?;
                        translation = codec::UNCHANGED;
                    }
                    MigrationAction::DropField(path) if value.as_positional().is_some() => return Err(nameless(path)),
                    MigrationAction::DropField(path) => value.drop_field(path),
                }
            }
            let read = read(value, translation)?;
            unnamed.get().filter(|_| may_be_unseen).map_or(Ok(read), |kind| Err(unknown_handle(kind)))
        })?;
        read.map_err(|cause| self.unsuited(slot, version, &cause))
    }

    fn unsuited(&self, slot: Slot, version: u32, cause: &CodecError) -> FileError {
        FileError::BadData {
            what: slot.in_words(self.rules.defs()),
            cause: format!(
                "{cause}. It is from version {version} of the game, and `Migration::convert` can read it as the type \
                 that it had then"
            ),
        }
    }

    pub(crate) fn body(&self, value: Value) -> Result<G::Body, FileError> {
        self.migrated(Slot::Body, value, Value::read)
    }

    pub(crate) fn input(&self, value: Value) -> Result<G::Input, FileError> {
        self.migrated(Slot::Input, value, Value::read)
    }

    /// How many of `bytes` the body at their start takes, in format 1.
    pub(crate) fn measure_body(&self, bytes: &[u8]) -> Result<usize, FileError> {
        let measured = match self.changes.get(&Slot::Body).and_then(|changes| changes.first()) {
            Some(MigrationAction::Convert(conversion)) => (conversion.measure)(bytes),
            Some(MigrationAction::DropField(path)) => Err(nameless(path)),
            None => codec::measure::<G::Body>(bytes),
        };
        measured.map_err(|cause| self.unsuited(Slot::Body, 0, &cause))
    }

    /// It is blank if its definition is gone.
    pub(crate) fn payload(&self, role: Role, number: u16, value: Value) -> Result<Payload, FileError> {
        let slot = Slot::Payload(role, number);
        let terms = self.rules.defs().terms(AbilityId::<()>::new(number)).filter(|_| role == Role::Data);
        match (terms, self.rules.value_type(slot)) {
            (Some(terms), _) => self.migrated(slot, value, |value, translation| terms.adopt_data(value, translation)),
            (_, Some(known)) => self.migrated(slot, value, |value, translation| known.read(value, translation)),
            (None, None) => Ok(Payload::default()),
        }
    }

    /// One of an ability's payloads, or `None` if that is reset.
    fn unless_reset(&self, role: Role, ability: u16, value: Value) -> Result<Option<Payload>, FileError> {
        if !self.reset.contains(&ability) {
            return self.payload(role, ability, value).map(Some);
        }
        if value.as_positional().is_some() && self.changes_for(Slot::Payload(role, ability), &value).is_empty() {
            return Ok(None);
        }
        match self.payload(role, ability, value) {
            Err(error @ FileError::BadData { .. }) => {
                tracing::warn!(%error, "`Migration::reset` has forgotten a value");
                Ok(None)
            }
            other => other.map(Some),
        }
    }

    /// If there are any `losses`, or the rules have changed, it needs to be [settled](Losses::settle) with the others.
    pub(crate) fn actor(&self, stored: StoredActor, losses: &mut Losses) -> Result<Actor<G::Body>, FileError> {
        let defs = self.rules.defs();
        let rest: Actor<()> = self.own(stored.rest)?;
        let mut actor = rest.with_body(self.body(stored.body)?);
        actor.notes.gone = stored.is_gone;
        self.fill_payloads(&mut actor, stored.payloads, losses)?;
        let place_of = |old| self.renumbering.get(DefinitionKind::Attribute, old).unwrap_or(NOTHING);
        actor.rearrange(&defs.template.attributes, place_of);
        if !self.has_same_rules {
            losses.holds.extend(actor.prune(defs));
        }
        if self.retiming.from.1 != self.retiming.to.1 {
            actor.allowance = Allowance::default();
            for timer in actor.effects.iter_mut().flat_map(|effect| [&mut effect.expiry, &mut effect.period]).flatten()
            {
                timer.length = self.retiming.scale(timer.length);
            }
        }
        // Format 1 only counted lasting cues.
        if self.game_version == 0 {
            actor.align_showings(defs, self.tick());
        }
        Ok(actor)
    }

    fn fill_payloads(
        &self,
        actor: &mut Actor<G::Body>,
        payloads: Vec<Value>,
        losses: &mut Losses,
    ) -> Result<(), FileError> {
        let mut payloads = payloads.into_iter();
        let mut next = || payloads.next().ok_or_else(|| FileError::damaged("an actor lacks some of its payloads"));
        for mut activation in std::mem::take(&mut actor.activations) {
            if let Some(state) = self.unless_reset(Role::State, activation.ability.number, next()?)? {
                activation.state = state;
                actor.activations.push(activation);
                continue;
            }
            losses.was_reset = true;
            losses.holds.extend(activation.holds());
            // A passive starts again.
            if let Some(grant) = actor.grant_mut(activation.grant) {
                grant.fired = false;
            }
        }
        for grant in &mut actor.grants {
            let Some(stored) = next()?.into_option() else { continue };
            let data = self.unless_reset(Role::Data, grant.ability.number, stored)?;
            losses.was_reset |= data.is_none();
            grant.data = data.unwrap_or_default();
        }
        if let Some(mut press) = actor.buffered.take()
            && let Some(arguments) = self.unless_reset(Role::Arguments, actor.ability_of(press.grant), next()?)?
        {
            press.args = arguments;
            actor.buffered = Some(press);
        }
        Ok(())
    }
}

fn unknown_handle(kind: DefinitionKind) -> CodecError {
    CodecError::Malformed(format!(
        "it was stored with no `keeps`, so the file does not name the {kind} in it; as a `u16`, that handle is the \
         definition's place in the rules of then"
    ))
}

fn nameless(path: &[String]) -> CodecError {
    CodecError::Malformed(format!(
        "`{}` cannot be dropped from a value of format 1, which has no field names; give its type of then to a \
         `Migration::convert` for the versions `..1`",
        path.join(".")
    ))
}
