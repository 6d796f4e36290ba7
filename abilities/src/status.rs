//! Status effects. Each is an [`EffectDef`] that you can add cues and tags to.
//!
//! For damage over time, give [`Damage::effect`](crate::Damage::effect) a periodic effect.

use precast::Stacking;
use precast::prelude::*;

/// Gives the target `stunned` for `duration`. A second stun restarts it, and never shortens it.
///
/// Have your abilities be `interrupted_by` the tag, and your `step` stand still while it is there.
pub fn stun(stunned: TagId, duration: impl Into<Magnitude>) -> EffectDef {
    EffectDef::timed(duration).grants(stunned).stacking(Stacking::by_target(1))
}

/// Multiplies `speed` by `factor` and gives the target `slowed`. Of all the slows with that tag, only the
/// strongest counts.
pub fn slow(
    speed: AttributeId,
    factor: impl Into<Magnitude>,
    slowed: TagId,
    duration: impl Into<Magnitude>,
) -> EffectDef {
    EffectDef::timed(duration).modify_strongest(slowed, speed, Op::Compound, factor).grants(slowed)
}

/// Removes every effect whose own or granted tags match `debuffs`.
pub fn cleanse(debuffs: impl Into<TagQuery>) -> EffectDef {
    EffectDef::instant().removes(debuffs)
}

/// For `duration`, the target heals by `share` of the damage that it deals. `lifesteal` is the attribute
/// given to [`Damage::lifesteal`](crate::Damage::lifesteal).
pub fn lifesteal(lifesteal: AttributeId, share: impl Into<Magnitude>, duration: impl Into<Magnitude>) -> EffectDef {
    EffectDef::timed(duration).modify(lifesteal, Op::Add, share)
}
