//! A small 3D game with two teams, on which an ability from a sheet can be played with no game written.
//!
//! [`yard`] builds its rules, and a [`Trial`] is a match on it between a caster, a victim and a bystander.

#![forbid(unsafe_code)]

mod story;
mod trial;
mod yard;

pub use story::{Beat, Script};
pub use trial::Trial;
pub use yard::{Body, Input, Yard, builder, yard};
