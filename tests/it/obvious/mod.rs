//! The code that a user writes first, with default settings, gives the right result.

mod defaults;
mod field;
mod lifetimes;
mod pacing;
mod pushes;
mod secrets;
mod shots;
mod sums;
