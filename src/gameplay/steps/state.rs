//! What an ability of steps keeps while it waits: where it stands, and its locals.

use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use super::datum::Datum;
use crate::base::codec::{self, Payload};
use crate::base::id::{AbilityId, ActorId, Erased};

/// The place of an instruction in its program.
pub(crate) type Address = u16;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct LocalSlot(pub(crate) u16);

impl LocalSlot {
    pub(crate) const AIM: Self = Self(0);
    /// It is set from when the player lets go, so that a release which comes ahead of its wait is not lost.
    pub(crate) const RELEASED: Self = Self(1);
    pub(crate) const RESERVED: usize = 2;
}

/// Tells an ability's steps from those that it had before a reload or a patch. Neither hash depends on how handles are
/// numbered. They are bytes, which take less room on the wire than a large integer.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct StepsVersion {
    /// Of all but the numbers. A state makes sense in any program of its shape.
    pub(crate) shape: [u8; 4],
    pub(crate) numbers: [u8; 2],
}

impl StepsVersion {
    /// That of an encoded [`StepState`], which starts with it.
    pub(crate) fn of(state: &Payload) -> Self {
        codec::decode_prefix(state.bytes()).map_or_else(|_| Self::default(), |(version, _)| version)
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct StepState {
    pub(crate) version: StepsVersion,
    pub(crate) at: Address,
    values: SmallVec<[(LocalSlot, Datum); 10]>,
    /// The lists of actors, all in one.
    members: SmallVec<[(LocalSlot, ActorId); 16]>,
}

impl StepState {
    pub(crate) fn new(version: StepsVersion) -> Self {
        Self { version, ..Self::default() }
    }

    pub(crate) fn get(&self, slot: LocalSlot) -> Option<Datum> {
        self.values.iter().find(|entry| entry.0 == slot).map(|entry| entry.1)
    }

    pub(crate) fn set(&mut self, slot: LocalSlot, value: Datum) {
        match self.values.iter_mut().find(|entry| entry.0 == slot) {
            Some(entry) => entry.1 = value,
            None => self.values.push((slot, value)),
        }
    }

    pub(crate) fn take(&mut self, slot: LocalSlot) -> Option<Datum> {
        let place = self.values.iter().position(|entry| entry.0 == slot)?;
        Some(self.values.remove(place).1)
    }

    pub(crate) fn push(&mut self, list: LocalSlot, actor: ActorId) {
        self.members.push((list, actor));
    }

    pub(crate) fn pop(&mut self, list: LocalSlot) -> Option<ActorId> {
        let place = self.members.iter().rposition(|entry| entry.0 == list)?;
        Some(self.members.remove(place).1)
    }

    pub(crate) fn members(&self, list: LocalSlot) -> impl Iterator<Item = ActorId> {
        self.members.iter().filter(move |entry| entry.0 == list).map(|entry| entry.1)
    }

    pub(crate) fn retain(&mut self, is_kept: impl Fn(LocalSlot) -> bool) {
        self.values.retain(|entry| is_kept(entry.0));
        self.members.retain(|entry| is_kept(entry.0));
    }
}

/// Steps that are to run later and on another actor, such as a bolt's `on_hit`, with a copy of the locals that they read.
///
/// It is plain data and outlives its ability. Keep it in a state or an effect's data, and give it to
/// [`Cx::run_sequel`](crate::Cx::run_sequel).
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Sequel {
    pub(crate) ability: AbilityId<Erased>,
    pub(crate) level: u16,
    pub(crate) state: StepState,
}

/// Names the filter of one step, so that a state can hold it. [`Cx::kept_filter`](crate::Cx::kept_filter) gives it back.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct FilterRef {
    pub(crate) ability: AbilityId<Erased>,
    pub(crate) version: StepsVersion,
    pub(crate) at: Address,
    pub(crate) param: u8,
}
