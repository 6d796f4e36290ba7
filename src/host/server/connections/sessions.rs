//! The sessions, by connection and by player. Each is in both indexes.

use std::collections::BTreeMap;

use slotmap::{SlotMap, new_key_type};

use super::Session;
use crate::base::id::PlayerId;
use crate::base::net::ConnectionId;
use crate::gameplay::world::Game;

new_key_type! {
    struct SessionId;
}

pub(in crate::host::server) struct Sessions<G: Game> {
    all: SlotMap<SessionId, Session<G>>,
    by_connection: BTreeMap<ConnectionId, SessionId>,
    by_player: BTreeMap<PlayerId, SessionId>,
}

impl<G: Game> Sessions<G> {
    pub(super) fn new() -> Self {
        Self { all: SlotMap::with_key(), by_connection: BTreeMap::new(), by_player: BTreeMap::new() }
    }

    /// The player must have no session already.
    pub(in crate::host::server) fn add(&mut self, session: Session<G>) {
        let connection = session.connection;
        let player = session.player;
        let id = self.all.insert(session);
        self.by_connection.insert(connection, id);
        self.by_player.insert(player, id);
    }

    pub(in crate::host::server) fn remove(&mut self, player: PlayerId) -> Option<Session<G>> {
        let session = self.all.remove(self.by_player.remove(&player)?)?;
        self.by_connection.remove(&session.connection);
        Some(session)
    }

    pub(super) fn on(&mut self, connection: ConnectionId) -> Option<&mut Session<G>> {
        self.all.get_mut(*self.by_connection.get(&connection)?)
    }

    pub(in crate::host::server) fn of(&self, player: PlayerId) -> Option<&Session<G>> {
        self.all.get(*self.by_player.get(&player)?)
    }

    pub(in crate::host::server) fn of_mut(&mut self, player: PlayerId) -> Option<&mut Session<G>> {
        self.all.get_mut(*self.by_player.get(&player)?)
    }

    pub(in crate::host::server) fn players(&self) -> impl ExactSizeIterator<Item = PlayerId> {
        self.by_player.keys().copied()
    }

    /// Visits each in order of player, so that the order of events does not depend on who came and went.
    pub(in crate::host::server) fn visit(&mut self, mut visit: impl FnMut(&mut Session<G>)) {
        for id in self.by_player.values() {
            visit(&mut self.all[*id]);
        }
    }

    /// All of them, in order of player.
    pub(in crate::host::server) fn in_order(&mut self) -> Vec<&mut Session<G>> {
        let mut sessions: Vec<_> = self.all.values_mut().collect();
        sessions.sort_unstable_by_key(|session| session.player);
        sessions
    }

    /// Pairs each with its item of a list that has one for each session, in order of player.
    pub(in crate::host::server) fn visit_with<T>(
        &mut self,
        items: impl IntoIterator<Item = T>,
        mut visit: impl FnMut(&mut Session<G>, T),
    ) {
        for (id, item) in self.by_player.values().zip(items) {
            visit(&mut self.all[*id], item);
        }
    }
}
