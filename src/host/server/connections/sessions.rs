//! The sessions, by connection and by player.

use std::collections::BTreeMap;

use super::Session;
use crate::base::id::PlayerId;
use crate::base::net::ConnectionId;
use crate::gameplay::world::Game;

pub(in crate::host::server) struct Sessions<G: Game> {
    /// In order of player, as a tick's inputs are. The order of events then does not depend on who came and went.
    all: Vec<Session<G>>,
    /// Their players again, close together for searching.
    players: Vec<PlayerId>,
    by_connection: BTreeMap<ConnectionId, PlayerId>,
}

impl<G: Game> Sessions<G> {
    pub(super) fn new() -> Self {
        Self { all: Vec::new(), players: Vec::new(), by_connection: BTreeMap::new() }
    }

    fn place_of(&self, player: PlayerId) -> Option<usize> {
        self.players.binary_search(&player).ok()
    }

    /// The player must have no session already.
    pub(in crate::host::server) fn add(&mut self, session: Session<G>) {
        let place = self.players.partition_point(|player| *player < session.player);
        self.by_connection.insert(session.connection, session.player);
        self.players.insert(place, session.player);
        self.all.insert(place, session);
    }

    pub(in crate::host::server) fn remove(&mut self, player: PlayerId) -> Option<Session<G>> {
        let place = self.place_of(player)?;
        self.players.remove(place);
        let session = self.all.remove(place);
        self.by_connection.remove(&session.connection);
        Some(session)
    }

    pub(super) fn on(&mut self, connection: ConnectionId) -> Option<&mut Session<G>> {
        self.of_mut(*self.by_connection.get(&connection)?)
    }

    pub(in crate::host::server) fn of(&self, player: PlayerId) -> Option<&Session<G>> {
        self.place_of(player).map(|place| &self.all[place])
    }

    pub(in crate::host::server) fn of_mut(&mut self, player: PlayerId) -> Option<&mut Session<G>> {
        self.place_of(player).map(|place| &mut self.all[place])
    }

    pub(in crate::host::server) fn players(&self) -> impl ExactSizeIterator<Item = PlayerId> {
        self.players.iter().copied()
    }

    /// In order of player.
    pub(in crate::host::server) fn iter_mut(&mut self) -> impl Iterator<Item = &mut Session<G>> {
        self.all.iter_mut()
    }

    /// Visits the sessions of those of `players` who have one. It is quickest if they are in order.
    pub(in crate::host::server) fn visit_each_of(
        &mut self,
        players: &[PlayerId],
        mut visit: impl FnMut(&mut Session<G>),
    ) {
        let mut next = 0;
        for player in players {
            let place = if self.players.get(next) == Some(player) { Some(next) } else { self.place_of(*player) };
            if let Some(place) = place {
                visit(&mut self.all[place]);
                next = place + 1;
            }
        }
    }
}
