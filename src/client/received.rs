//! All that the server has said, which every prediction is laid over.

use std::collections::VecDeque;

use super::drawing::Drawing;
use super::replica::Replica;
use super::stepper::Setting;
use crate::cue::Cue;
use crate::id::ActorId;
use crate::prediction::Recent;
use crate::protocol::{Departure, Welcome};
use crate::tick::Tick;
use crate::world::{Game, Rules};

pub(super) struct Received<G: Game> {
    pub(super) replica: Replica<G>,
    pub(super) drawing: Drawing<G>,
    /// The number of the last command that the server has handled.
    pub(super) handled: u64,
    /// An update has been applied since the last reconciliation.
    pub(super) has_news: bool,
    /// The server's cues that wait for the drawing, each with the first tick whose state shows what it is about.
    pub(super) heard: VecDeque<(Tick, Cue)>,
    /// How the actors that have gone out of view lately last left. The scene lets them go later than the state does.
    pub(super) lately_hidden: Recent<ActorId, Departure, 4096>,
}

impl<G: Game> Received<G> {
    pub(super) fn new(rules: &Rules<G>) -> Self {
        Self {
            replica: Replica::new(rules),
            drawing: Drawing::new(),
            handled: 0,
            has_news: false,
            heard: VecDeque::new(),
            lately_hidden: Recent::default(),
        }
    }

    pub(super) fn note_departures(&mut self) {
        for &(id, departure) in &self.replica.news.departures {
            if departure == Departure::Hidden || self.lately_hidden.get(id).is_some() {
                self.lately_hidden.insert(id, departure);
            }
        }
    }

    pub(super) fn setting<'a>(&'a self, rules: &'a Rules<G>, welcome: Welcome) -> Setting<'a, G> {
        Setting {
            rules,
            welcome,
            confirmed: &self.replica.world,
            involved: &self.replica.involved,
            guesses: &self.replica.guesses,
            drawing: &self.drawing,
        }
    }
}
