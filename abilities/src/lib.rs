//! Ready-made abilities for [`precast`], on its public API alone.
//!
//! Implement [`Space`] for your game, so that they can find and move your bodies. Each builder's `def` gives
//! an [`AbilityDef`](precast::AbilityDef), to which you add your own cost, cooldown and tags, and adds its
//! numbers to the rules' fingerprint. The functions in [`status`] give effects, which [`cast`] and
//! [`on_self`] turn into abilities.

#![forbid(unsafe_code)]

mod area;
mod casting;
mod combo;
mod damage;
mod flight;
mod heal;
mod knockback;
mod movement;
mod projectile;
mod rifle;
mod shield;
mod space;
pub mod status;

pub use area::{Blast, Sweep};
pub use casting::{cast, on_self};
pub use combo::Combo;
pub use damage::Damage;
pub use heal::ChannelledHeal;
pub use knockback::Knockback;
pub use movement::{Dash, Grapple, Sprint};
pub use projectile::{ChargedShot, Favour, Projectile};
pub use rifle::{Aim, Magazine, Rifle, RifleAction};
pub use shield::Shield;
pub use space::Space;
