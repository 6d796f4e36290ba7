//! The ready-made actions for steps.

mod bolt;
mod health;
mod moves;

use precast::Argument;
use precast::prelude::*;

use crate::damage::Damage;
use crate::healing::Healing;
use crate::space::{Space, locate};

/// Registers the actions `damage`, `heal`, `shield`, `bolt`, `dash`, `leap`, `blink` and `push`, for steps in Rust and in
/// sheets. Abilities can then have steps for each stage of a hit too, such as `on.lethal`.
///
/// It adds definitions whose names begin with `Steps.`, and the executions `DealDamage` and `GiveHealing`.
pub fn register_actions<G: Space>(rules: &mut RulesBuilder<G>, damage: Damage, healing: Healing) {
    locate(rules);
    health::register(rules, damage, healing);
    bolt::register(rules);
    moves::register(rules);
}

/// The actions of [`register_actions`] as methods of [`Steps`]. Give each its other parameters [`with`](Steps::with).
pub trait ReadyMadeSteps: Sized + sealed::Sealed {
    /// Deals this much damage to the target.
    #[must_use]
    fn damage(self, amount: impl Into<Argument>) -> Self {
        self.add("damage", amount.into())
    }

    /// Heals the target or, where there is none, the caster.
    #[must_use]
    fn heal(self, amount: impl Into<Argument>) -> Self {
        self.add("heal", amount.into())
    }

    /// Fires a bolt along the aim, which runs `on_hit` for the first enemy that it meets.
    #[must_use]
    fn bolt(self, speed: impl Into<Argument>, on_hit: Self) -> Self {
        self.add("bolt", speed.into()).give("on_hit", on_hit.into_argument())
    }

    /// Moves the caster by `distance` along the aim in `seconds`, and waits for that.
    #[must_use]
    fn dash(self, distance: impl Into<Argument>, seconds: impl Into<Argument>) -> Self {
        self.add("dash", distance.into()).give("over", seconds.into())
    }

    /// Moves the target away by `distance` in `seconds`. A negative distance pulls.
    #[must_use]
    fn push(self, distance: impl Into<Argument>, seconds: impl Into<Argument>) -> Self {
        self.add("push", distance.into()).give("over", seconds.into())
    }
}

mod sealed {
    pub trait Sealed {
        fn add(self, name: &str, value: super::Argument) -> Self;
        fn give(self, key: &str, value: super::Argument) -> Self;
        fn into_argument(self) -> super::Argument;
    }
}

impl<G: Game> ReadyMadeSteps for Steps<G> {}

impl<G: Game> sealed::Sealed for Steps<G> {
    fn add(self, name: &str, value: Argument) -> Self {
        self.step(name, value)
    }

    fn give(self, key: &str, value: Argument) -> Self {
        self.with(key, value)
    }

    fn into_argument(self) -> Argument {
        self.into()
    }
}
