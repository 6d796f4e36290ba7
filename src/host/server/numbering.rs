//! The ids of the server's own spawns, and the keys of its edits.
//!
//! Clients are told both, so neither may count what was hidden from them. Each comes from the tick and the seed, and
//! nothing that happened on an earlier tick changes it.

use crate::base::codec::mix;
use crate::base::id::ActorId;
use crate::base::tick::Tick;
use crate::prediction::{Origin, PredictionKey};

/// How many ids each tick has. Their gaps leave room for some 40,000 spawns, and more run on into the next tick's.
const IDS_PER_TICK: u64 = 1 << 20;

pub(super) struct Numbering {
    pub(super) seed: u64,
    /// Where the open tick's ids begin.
    pub(super) floor: u64,
    pub(super) last_actor: u64,
    /// How many keys have been made on the open tick.
    pub(super) keys_made: u64,
}

impl Numbering {
    pub(super) fn new(seed: u64) -> Self {
        Self { seed, floor: 0, last_actor: 0, keys_made: 0 }
    }

    pub(super) fn open_next_tick(&mut self) {
        self.floor += IDS_PER_TICK;
        self.keys_made = 0;
    }

    /// Each is above the last, so the server's spawns keep their order.
    pub(super) fn next_actor(&mut self) -> ActorId {
        let from = self.last_actor.max(self.floor);
        let roll = mix([self.seed, from]);
        // The gaps differ widely, so that two ids of one tick say little of how many lie between them.
        let widest = if from == self.floor { IDS_PER_TICK / 4 } else { 1 << (roll >> 61) };
        self.last_actor = from + 1 + roll % widest;
        ActorId(self.last_actor)
    }

    pub(super) fn next_key(&mut self, tick: Tick) -> PredictionKey {
        self.keys_made += 1;
        PredictionKey::issued(Origin::SERVER, mix([self.seed, tick.get(), self.keys_made]), None)
    }

    /// The key under which `actor` stops what its player had it doing. A game cannot choose the tick on which a player
    /// leaves, so this one does not depend on the edits that share it.
    pub(super) fn abandoning_key(&self, tick: Tick, actor: ActorId) -> PredictionKey {
        PredictionKey::issued(Origin::SERVER, mix([!self.seed, tick.get(), actor.0]), None)
    }
}
