//! What an effect does at the turning points of its life.

use serde::Serialize;

use crate::base::id::{EffectId, ExecutionId};

/// A turning point in the life of an effect. See [`EffectDef::on`](crate::EffectDef::on).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
#[non_exhaustive]
pub enum When {
    /// It has taken hold, or been given another stack.
    Applied,
    /// Its count of stacks has risen to this, or past it.
    Stacks(u16),
    /// Its time has run out.
    Expired,
    /// It has been taken off early: by code, a cleanse, `removed_when` or its last holder. A despawn does not count.
    Removed,
}

/// What an effect does then. An [`EffectId`] and an [`ExecutionId`] each convert to one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
#[non_exhaustive]
pub enum Response {
    /// Applies this effect to the same target, with the same instigator, level, amounts and data.
    Apply(EffectId),
    /// Runs this execution, in which `cx.me()` is the target.
    Execute(ExecutionId),
}

impl From<EffectId> for Response {
    fn from(effect: EffectId) -> Self {
        Self::Apply(effect)
    }
}

impl From<ExecutionId> for Response {
    fn from(execution: ExecutionId) -> Self {
        Self::Execute(execution)
    }
}
