//! Definitions and abilities as data.
//!
//! A sheet is read as a plain tree, and checked here and not by serde, which would stop at the first mistake.

mod abilities;
mod define;
mod document;
mod effects;
mod formulas;
mod grammar;
mod lists;
mod names;
mod offers;
mod positions;
mod reader;
mod schema;
mod steps;
mod targets;
mod terms;
mod values;

pub use document::Sheet;
