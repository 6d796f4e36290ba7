//! Turning the tree of an ability's steps into a program, and finding the mistakes in it.

mod actions;
mod control;
mod formulas;
mod layout;
mod outline;
mod signatures;
mod tree;
mod waits;
mod whole;

pub(super) use layout::Surroundings;
pub(super) use signatures::{CONTROL, FILTERS, WAIT_WORDS, is_control};
pub(super) use tree::to_tree;
pub(super) use whole::compile;
