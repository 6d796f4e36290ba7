//! What lasts from one tick to the next.

use serde::{Deserialize, Serialize};

use crate::base::id::PlayerId;
use crate::base::tick::Tick;
use crate::gameplay::actor::Definitions;
use crate::gameplay::world::World;
use crate::prediction::{ConfirmedKeys, KeyId};

#[derive(Serialize, Deserialize)]
pub(crate) struct State<B> {
    pub(crate) world: World<B>,
    /// Those who have joined, in order of id.
    players: Vec<PlayerId>,
    /// For each of them, the keys that a command may name as its parent.
    confirmed: Vec<ConfirmedKeys>,
}

impl<B> State<B> {
    pub(crate) fn new(tick: Tick) -> Self {
        Self { world: World::new(tick), players: Vec::new(), confirmed: Vec::new() }
    }

    /// Whether a state that was read from bytes keeps what a tick relies on.
    pub(crate) fn is_sound(&self, defs: &Definitions) -> bool {
        self.world.is_sound(defs)
            && self.players.is_sorted_by(|a, b| a < b)
            && self.players.len() == self.confirmed.len()
    }

    pub(super) fn join(&mut self, player: PlayerId) {
        if let Err(place) = self.players.binary_search(&player) {
            self.players.insert(place, player);
            self.confirmed.insert(place, ConfirmedKeys::default());
        }
    }

    pub(super) fn leave(&mut self, player: PlayerId) {
        if let Ok(place) = self.players.binary_search(&player) {
            self.players.remove(place);
            self.confirmed.remove(place);
        }
    }

    pub(super) fn confirm(&mut self, player: PlayerId, key: KeyId, tick: Tick) {
        if let Ok(place) = self.players.binary_search(&player) {
            self.confirmed[place].add(key, tick);
        }
    }

    /// Whether a command of `player`'s that awaits `parent` may run.
    pub(crate) fn admits(&self, player: PlayerId, parent: Option<KeyId>) -> bool {
        self.players.binary_search(&player).is_ok_and(|place| self.confirmed[place].admits(parent))
    }

    /// Takes these as the players, and `standing` as all their confirmed keys. A recording holds no more than that.
    pub(crate) fn assume(&mut self, players: impl Iterator<Item = PlayerId>, standing: &[(PlayerId, KeyId)]) {
        self.players.clear();
        self.confirmed.clear();
        players.for_each(|player| self.join(player));
        for (player, key) in standing {
            self.confirm(*player, *key, self.world.tick);
        }
    }

    /// Lets go of the keys that were confirmed before `oldest`, to keep a state that is copied often small.
    pub(crate) fn forget_keys_before(&mut self, oldest: Tick) {
        for keys in &mut self.confirmed {
            keys.forget_before(oldest);
        }
    }
}

// Written out so that a rollback reuses the storage.
impl<B: Clone> Clone for State<B> {
    fn clone(&self) -> Self {
        Self { world: self.world.clone(), players: self.players.clone(), confirmed: self.confirmed.clone() }
    }

    fn clone_from(&mut self, source: &Self) {
        self.world.clone_from(&source.world);
        self.players.clone_from(&source.players);
        self.confirmed.clone_from(&source.confirmed);
    }
}
