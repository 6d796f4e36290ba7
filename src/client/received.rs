//! All that the server has said, which every prediction is laid over.

use std::collections::VecDeque;

use super::drawing::Drawing;
use super::replica::Replica;
use super::stepper::Setting;
use crate::cue::Cue;
use crate::protocol::Welcome;
use crate::world::{Game, Rules};

pub(super) struct Received<G: Game> {
    pub(super) replica: Replica<G>,
    pub(super) drawing: Drawing<G>,
    /// The number of the last command that the server has handled.
    pub(super) handled: u64,
    /// An update has been applied since the last reconciliation.
    pub(super) has_news: bool,
    /// The server's cues that wait for the drawn timeline to reach them.
    pub(super) heard: VecDeque<Cue>,
}

impl<G: Game> Received<G> {
    pub(super) fn new(rules: &Rules<G>) -> Self {
        Self {
            replica: Replica::new(rules),
            drawing: Drawing::new(),
            handled: 0,
            has_news: false,
            heard: VecDeque::new(),
        }
    }

    pub(super) fn setting<'a>(&'a self, rules: &'a Rules<G>, welcome: Welcome) -> Setting<'a, G> {
        Setting { rules, welcome, confirmed: &self.replica.world, drawing: &self.drawing }
    }
}
