//! What every client's update is made from.

use std::time::Duration;

use super::catalog::Catalog;
use crate::gameplay::sim::TickInput;
use crate::gameplay::world::{Game, Rules, World};

/// The world at one tick, with each actor's encodings.
pub(super) struct WorldSnapshot<'a, G: Game> {
    pub(super) rules: &'a Rules<G>,
    pub(super) world: &'a World<G::Body>,
    pub(super) catalog: &'a Catalog,
    pub(super) input: &'a TickInput<G::Input>,
    /// The slots of the actors that no range hides.
    pub(super) always_visible: &'a [usize],
    pub(super) now: Duration,
    /// For how many ticks a change of timeline can matter to a shot.
    pub(super) switch_memory: u64,
    pub(super) is_counting: bool,
}
