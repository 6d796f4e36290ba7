//! Ready-made abilities for [`precast`], on its public API alone.
//!
//! Implement [`Space`] for your game, so that they can find and move your bodies. Each builder's `def` gives
//! an [`AbilityDef`](precast::AbilityDef), to which you add your own cost, cooldown and tags. Its numbers are
//! magnitudes, and become [tunables](precast::RulesBuilder::tunable) named after the ability, such as `Dash.Range`. The functions in [`status`] give effects, which [`cast`] and
//! [`on_self`] turn into abilities.
//!
//! [`register_actions`] gives the same damage, projectiles and moves to abilities that are written as steps.

#![forbid(unsafe_code)]

mod actions;
mod area;
mod barrier;
mod casting;
mod combo;
mod damage;
mod death;
mod deflect;
mod flight;
mod heal;
mod healing;
mod knockback;
mod movement;
mod numbers;
mod pipeline;
mod projectile;
mod rifle;
mod shield;
mod space;
pub mod status;

pub use actions::{ReadyMadeSteps, register_actions};
pub use area::{Blast, Sweep};
pub use barrier::Barrier;
pub use casting::{cast, on_self, passive};
pub use combo::Combo;
pub use damage::Damage;
pub use death::{Death, Kill};
pub use deflect::{Course, Deflect, Strike};
pub use heal::ChannelledHeal;
pub use healing::Healing;
pub use knockback::Knockback;
pub use movement::{Dash, Grapple, Sprint};
pub use pipeline::{HealthChange, Stage};
pub use projectile::{ChargedShot, Favour, Projectile};
pub use rifle::{Aim, Magazine, Rifle, RifleAction};
pub use shield::Shield;
pub use space::Space;
