//! Compiles and runs every snippet of the README and the book.

#[doc = include_str!("../README.md")]
mod readme {}

#[doc = include_str!("../docs/abilities.md")]
mod abilities {}

#[doc = include_str!("../docs/steps.md")]
mod steps {}

#[doc = include_str!("../docs/trying-a-sheet.md")]
mod trying_a_sheet {}

#[doc = include_str!("../docs/actors.md")]
mod actors {}

#[doc = include_str!("../docs/attributes.md")]
mod attributes {}

#[doc = include_str!("../docs/big-fights.md")]
mod big_fights {}

#[doc = include_str!("../docs/callbacks.md")]
mod callbacks {}

#[doc = include_str!("../docs/cookbook.md")]
mod cookbook {}

#[doc = include_str!("../docs/definitions.md")]
mod definitions {}

#[doc = include_str!("../docs/recordings.md")]
mod recordings {}

#[doc = include_str!("../docs/saves.md")]
mod saves {}

#[doc = include_str!("../docs/patches.md")]
mod patches {}

#[doc = include_str!("../docs/types.md")]
mod types {}

#[doc = include_str!("../docs/effects.md")]
mod effects {}

#[doc = include_str!("../docs/teams.md")]
mod teams {}

#[doc = include_str!("../docs/aiming.md")]
mod aiming {}

#[doc = include_str!("../docs/damage.md")]
mod damage {}

#[doc = include_str!("../docs/tunables.md")]
mod tunables {}

#[doc = include_str!("../docs/animation.md")]
mod animation {}

#[doc = include_str!("../docs/faults.md")]
mod faults {}

#[doc = include_str!("../docs/getting-started.md")]
mod getting_started {}

#[doc = include_str!("../docs/hud.md")]
mod hud {}

#[doc = include_str!("../docs/input.md")]
mod input {}

#[doc = include_str!("../docs/scene.md")]
mod scene {}

#[doc = include_str!("../docs/keys.md")]
mod keys {}

#[doc = include_str!("../docs/lag-compensation.md")]
mod lag_compensation {}

#[doc = include_str!("../docs/levels.md")]
mod levels {}

#[doc = include_str!("../docs/networking.md")]
mod networking {}

#[doc = include_str!("../docs/sessions.md")]
mod sessions {}

#[doc = include_str!("../docs/strain.md")]
mod strain {}

#[doc = include_str!("../docs/testing.md")]
mod testing {}

#[doc = include_str!("../docs/visibility.md")]
mod visibility {}

#[doc = include_str!("../docs/debugging.md")]
mod debugging {}

#[doc = include_str!("../docs/engines.md")]
mod engines {}

#[doc = include_str!("../docs/peers.md")]
mod peers {}

#[doc = include_str!("../docs/browsers.md")]
mod browsers {}
