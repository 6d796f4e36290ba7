//! What every client's update is made from.

use std::time::Duration;

use super::catalog::Catalog;
use super::codes::CodeTables;
use super::cue_log::CueLog;
use crate::base::tick::Tick;
use crate::gameplay::sim::TickInput;
use crate::gameplay::world::{Game, Rules, World};

/// The world at one tick as bytes, which is all that the stages need that ask the game nothing.
pub(super) struct EncodedWorld<'a> {
    pub(super) catalog: &'a Catalog,
    pub(super) cues: &'a CueLog,
    pub(super) tables: CodeTables,
    pub(super) tick: Tick,
    /// What happened before this tick is no longer told.
    pub(super) oldest_news: Tick,
    /// No client keeps a state that was replaced before this tick.
    pub(super) oldest_base: Tick,
    pub(super) now: Duration,
    pub(super) is_counting: bool,
}

/// The same, with the world itself.
pub(super) struct WorldSnapshot<'a, G: Game> {
    pub(super) encoded: EncodedWorld<'a>,
    pub(super) rules: &'a Rules<G>,
    pub(super) world: &'a World<G::Body>,
    pub(super) input: &'a TickInput<G::Input>,
    /// For how many ticks a change of timeline can matter to a shot.
    pub(super) switch_memory: u64,
}
