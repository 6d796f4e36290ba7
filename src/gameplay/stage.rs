//! Stages: points in a game's own pipeline, such as its damage, at which effects and abilities change a value.

use std::fmt;
use std::marker::PhantomData;

use crate::base::id::{AbilityId, EffectId, Erased};

/// A point at which a `T` is passed to all that has joined it. It is code, so it is never sent or stored.
pub struct StageId<T> {
    number: u16,
    value: PhantomData<fn(T) -> T>,
}

impl<T> StageId<T> {
    pub(crate) fn new(number: u16) -> Self {
        Self { number, value: PhantomData }
    }

    pub(crate) fn index(self) -> usize {
        self.number.into()
    }

    pub(crate) fn erase(self) -> StageId<Erased> {
        StageId::new(self.number)
    }
}

impl<T> Clone for StageId<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for StageId<T> {}

impl<T> fmt::Debug for StageId<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("StageId").field(&self.number).finish()
    }
}

/// A point in the game's code at which running abilities join in. See [`RulesBuilder::hook`](crate::RulesBuilder::hook).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct HookId(pub(crate) usize);

/// On which actors some code takes part in a stage. An [`EffectId`] and an [`AbilityId`] each convert to one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Member {
    /// Once for each application of this effect that is in force, as that effect's execution would run.
    Effect(EffectId),
    /// Once for each activation of this ability, as a step of it would run. So it can `commit`.
    Ability(AbilityId<Erased>),
    /// Once on each actor that is running an ability with steps for this hook.
    Hook(HookId),
    /// On every actor.
    Everyone,
}

impl From<EffectId> for Member {
    fn from(effect: EffectId) -> Self {
        Self::Effect(effect)
    }
}

impl<A> From<AbilityId<A>> for Member {
    fn from(ability: AbilityId<A>) -> Self {
        Self::Ability(ability.erase())
    }
}
