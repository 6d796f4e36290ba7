//! The game itself: definitions, actors, and the one step that every machine runs.
//!
//! Nothing here knows of connections, clocks or drawing.

pub(crate) mod ability;
pub(crate) mod actor;
pub(crate) mod attribute;
pub(crate) mod cue;
pub(crate) mod effect;
pub(crate) mod sim;
pub(crate) mod tag;
pub(crate) mod world;
