//! The game itself: definitions, actors, and the one step that every machine runs.
//!
//! Nothing here knows of connections, clocks or drawing.

pub(crate) mod ability;
pub(crate) mod actor;
pub(crate) mod attribute;
pub(crate) mod carried;
pub(crate) mod cue;
pub(crate) mod effect;
pub(crate) mod filter;
pub(crate) mod lasting_cue;
pub(crate) mod sim;
pub(crate) mod stage;
pub(crate) mod steps;
pub(crate) mod tag;
pub(crate) mod team;
pub(crate) mod world;
