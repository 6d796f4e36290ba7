//! What a game says of the definitions and types that have changed since a file was written.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::RangeTo;

use crate::base::codec::Data;
use crate::base::id::NOTHING;
use crate::base::mark::DefinitionKind;
use crate::gameplay::ability::Conversion;
use crate::gameplay::actor::Definitions;
use crate::gameplay::world::{Role, Slot};

/// One of the game's types that saves and recordings hold. Each name is that of a definition.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum StoredType<'a> {
    /// [`Game::Body`](crate::Game::Body).
    Body,
    /// [`Game::Input`](crate::Game::Input).
    Input,
    /// The state of this ability.
    State(&'a str),
    /// The data of this ability's grants.
    Data(&'a str),
    /// The arguments of this ability, in a buffered press or a recorded command.
    Arguments(&'a str),
    /// The payload of this event, in a recorded command.
    Event(&'a str),
    /// The payload of this cue, where a recording has one that an edit played.
    Cue(&'a str),
}

impl StoredType<'_> {
    fn slot(self) -> Slot<String> {
        let (role, name) = match self {
            Self::Body => return Slot::Body,
            Self::Input => return Slot::Input,
            Self::State(name) => (Role::State, name),
            Self::Data(name) => (Role::Data, name),
            Self::Arguments(name) => (Role::Arguments, name),
            Self::Event(name) => (Role::Event, name),
            Self::Cue(name) => (Role::Cue, name),
        };
        Slot::Payload(role, name.to_owned())
    }
}

#[derive(Clone, Debug)]
pub(super) enum MigrationAction {
    Convert(Conversion),
    DropField(Vec<String>),
}

#[derive(Clone, Debug)]
pub(super) struct MigrationStep {
    pub(super) slot: Slot<String>,
    /// The first version of the game whose files do not need it.
    pub(super) before: u32,
    pub(super) change: MigrationAction,
}

/// How to open the saves and recordings of a game's earlier versions. By default, a definition that today's rules lack
/// is an error, and so is a value that today's type cannot take as it is.
///
/// Each part touches only the files that need it, so one migration serves files of any age. Add to it with each patch.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Migration {
    /// `None` discards.
    fates: BTreeMap<(DefinitionKind, String), Option<String>>,
    /// For each name that is in use again, the first version in which it has today's meaning.
    reused: BTreeMap<(DefinitionKind, String), u32>,
    pub(super) reset: BTreeSet<String>,
    /// In order of version.
    pub(super) steps: Vec<MigrationStep>,
}

impl Migration {
    /// What was stored as `old` is `new` now. That may have been renamed or discarded in turn. If the rules come to
    /// have an `old` again, see [`reuse`](Self::reuse).
    pub fn rename(mut self, kind: DefinitionKind, old: &str, new: &str) -> Self {
        self.fates.insert((kind, old.to_owned()), Some(new.to_owned()));
        self
    }

    /// What was stored as `name` is left out, with the tags, modifiers and grants that came from it.
    pub fn discard(mut self, kind: DefinitionKind, name: &str) -> Self {
        self.fates.insert((kind, name.to_owned()), None);
        self
    }

    /// In files of these [`versions`](crate::RulesBuilder::version) of the game, `name` is not the definition that has
    /// that name today. Its `rename` or `discard` applies to them, and later files have it as it is.
    pub fn reuse(mut self, kind: DefinitionKind, versions: RangeTo<u32>, name: &str) -> Self {
        self.reused.insert((kind, name.to_owned()), versions.end);
        self
    }

    /// In files of these [`versions`](crate::RulesBuilder::version) of the game, reads each value of `stored` as an
    /// `Old` and passes it through `convert`. Its handles and ticks are today's already.
    ///
    /// Steps run in order of version, and then as they are written. Each reads what the last one gave, by the names of its
    /// fields. Format 1 is version 0, and has no names: there, the first `Old` must have just the fields that the type had,
    /// in their order.
    pub fn convert<Old: Data, New: Data>(
        self,
        stored: StoredType<'_>,
        versions: RangeTo<u32>,
        convert: impl Fn(Old) -> New + Send + Sync + 'static,
    ) -> Self {
        self.add_step(stored, versions, MigrationAction::Convert(Conversion::new(move |old, _| convert(old))))
    }

    /// In files of these [`versions`](crate::RulesBuilder::version) of the game, leaves out a field of `stored`.
    ///
    /// `path` has the names of the fields and variants on the way to it, with dots between: `"bag.items.weight"`. It goes
    /// into each item of a list and each value of a map.
    pub fn drop_field(self, stored: StoredType<'_>, versions: RangeTo<u32>, path: &str) -> Self {
        let path = path.split('.').map(|name| name.trim().to_owned()).collect();
        self.add_step(stored, versions, MigrationAction::DropField(path))
    }

    fn add_step(mut self, stored: StoredType<'_>, versions: RangeTo<u32>, change: MigrationAction) -> Self {
        let place = self.steps.partition_point(|step| step.before <= versions.end);
        self.steps.insert(place, MigrationStep { slot: stored.slot(), before: versions.end, change });
        self
    }

    /// Forgets each state, buffered press and grant's data of `ability` that cannot be read, in place of an error. What
    /// can be read stays, as do its grants and cooldowns. Its `end` is not called.
    ///
    /// That includes what a later patch makes unreadable by mistake, which is only logged. For data that players would
    /// miss, use [`convert`](Self::convert).
    ///
    /// Format 1 does not show whether a value can be read, so there all are forgotten that have no conversion.
    pub fn reset(mut self, ability: &str) -> Self {
        self.reset.insert(ability.to_owned());
        self
    }

    /// The latest version that it says a file is from before.
    pub(super) fn latest_version(&self) -> u32 {
        self.steps.iter().map(|step| step.before).chain(self.reused.values().copied()).max().unwrap_or(0)
    }

    /// Like [`resolve`](Self::resolve), for a name in a file of the game's `version`.
    pub(super) fn resolve_stored(
        &self,
        defs: &Definitions,
        kind: DefinitionKind,
        name: &str,
        version: u32,
    ) -> Result<u16, (DefinitionKind, String)> {
        let key = (kind, name.to_owned());
        if self.reused.get(&key).is_none_or(|since| version >= *since) {
            return self.resolve(defs, kind, name);
        }
        match self.fates.get(&key) {
            Some(Some(new)) => self.resolve(defs, kind, new),
            Some(None) => Ok(NOTHING),
            None => Err(key),
        }
    }

    /// What `name` is renamed to, if the rules have both and nothing says which files mean which.
    pub(super) fn rival_of(&self, defs: &Definitions, kind: DefinitionKind, name: &str) -> Option<u16> {
        let key = (kind, name.to_owned());
        let namesake = defs.find(kind, name).filter(|_| !self.reused.contains_key(&key))?;
        let renamed = self.resolve(defs, kind, self.fates.get(&key)?.as_ref()?).ok()?;
        (renamed != namesake && renamed != NOTHING).then_some(renamed)
    }

    /// Today's number for a name. The error is the name at which its renames end.
    pub(super) fn resolve<'a>(
        &'a self,
        defs: &Definitions,
        kind: DefinitionKind,
        mut name: &'a str,
    ) -> Result<u16, (DefinitionKind, String)> {
        // More steps than there are renames would be a circle.
        for _ in 0..=self.fates.len() {
            match (defs.find(kind, name), self.fates.get(&(kind, name.to_owned()))) {
                (Some(number), _) => return Ok(number),
                (None, Some(None)) => return Ok(NOTHING),
                (None, Some(Some(new))) => name = new,
                (None, None) => break,
            }
        }
        Err((kind, name.to_owned()))
    }
}
