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
pub trait ReadyMadeSteps<G>: sealed::Sealed {
    /// Deals this much damage to the target.
    fn damage(self, amount: impl Into<Argument<G>>) -> Steps<G>;

    /// Heals the target or, where there is none, the caster.
    fn heal(self, amount: impl Into<Argument<G>>) -> Steps<G>;

    /// Fires a bolt along the aim, which runs `on_hit` for the first enemy that it meets.
    fn bolt(self, speed: impl Into<Argument<G>>, on_hit: Steps<G>) -> Steps<G>;

    /// Moves the caster by `distance` along the aim in `seconds`, and waits for that.
    fn dash(self, distance: impl Into<Argument<G>>, seconds: impl Into<Argument<G>>) -> Steps<G>;

    /// Moves the target away by `distance` in `seconds`. A negative distance pulls.
    fn push(self, distance: impl Into<Argument<G>>, seconds: impl Into<Argument<G>>) -> Steps<G>;
}

impl<G: Game> ReadyMadeSteps<G> for Steps<G> {
    fn damage(self, amount: impl Into<Argument<G>>) -> Self {
        self.step("damage", amount)
    }

    fn heal(self, amount: impl Into<Argument<G>>) -> Self {
        self.step("heal", amount)
    }

    fn bolt(self, speed: impl Into<Argument<G>>, on_hit: Self) -> Self {
        self.step("bolt", speed).with("on_hit", on_hit)
    }

    fn dash(self, distance: impl Into<Argument<G>>, seconds: impl Into<Argument<G>>) -> Self {
        self.step("dash", distance).with("over", seconds)
    }

    fn push(self, distance: impl Into<Argument<G>>, seconds: impl Into<Argument<G>>) -> Self {
        self.step("push", distance).with("over", seconds)
    }
}

mod sealed {
    pub trait Sealed {}

    impl<G> Sealed for precast::Steps<G> {}
}
