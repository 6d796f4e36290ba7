//! Abilities as steps: how the roster is written and predicted, and what steps cost against state machines.

mod casters;
mod machines;
mod roster;

use crate::measure::Figure;

pub fn run(seed: u64) -> Vec<Figure> {
    roster::figures(seed).into_iter().chain(casters::figures(seed)).collect()
}
