//! Joining, leaving and coming back.

use std::collections::BTreeMap;
use std::time::Duration;

use super::replication::Feed;
use super::session::Session;
use super::{Server, ServerEvent};
use crate::codec;
use crate::id::{ActorId, PlayerId};
use crate::net::{self, Channel, ConnectionId, Disconnect, NetEvent};
use crate::prediction::Origin;
use crate::protocol::{Down, Hello, Seat, Welcome};
use crate::world::Game;

const TOKEN_LIMIT: usize = 4096;
const HELLO_LIMIT: usize = TOKEN_LIMIT + 128;

enum Stage {
    Silent,
    Greeted(Vec<u8>),
    /// The game has been asked.
    Asked,
}

struct Handshake {
    /// Set by the first update that sees it.
    since: Option<Duration>,
    stage: Stage,
}

struct Held {
    seat: Seat,
    vacant_since: Option<Duration>,
}

#[derive(Default)]
pub(super) struct Door {
    handshakes: BTreeMap<ConnectionId, Handshake>,
    players: BTreeMap<ConnectionId, PlayerId>,
    seats: BTreeMap<PlayerId, Held>,
    joins: u64,
    closed: bool,
}

/// Why [`Server::accept`] let no one in.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum AcceptError {
    /// The connection has ended or timed out, or has been answered already.
    #[error("that connection is not waiting to join")]
    NotWaiting,
    /// The server could not take the player, and has told them why.
    #[error("the player was turned away: {0}")]
    TurnedAway(Disconnect),
}

impl<G: Game> Server<G> {
    /// Takes one event from the transport. A message is only queued until the next [`update`](Self::update).
    pub fn handle(&mut self, event: NetEvent) {
        match event {
            NetEvent::Connected(connection) if !self.door.players.contains_key(&connection) => {
                if self.door.handshakes.len() >= self.config.max_handshakes {
                    let silent = self.door.handshakes.iter().filter(|entry| matches!(entry.1.stage, Stage::Silent));
                    let oldest =
                        silent.min_by_key(|entry| entry.1.since.unwrap_or(Duration::MAX)).map(|entry| *entry.0);
                    self.turn_away(oldest.unwrap_or(connection), Disconnect::Full);
                    if oldest.is_none() {
                        return;
                    }
                }
                self.door.handshakes.insert(connection, Handshake { since: None, stage: Stage::Silent });
            }
            NetEvent::Connected(_) => {}
            NetEvent::Received(connection, channel, bytes) => {
                if let Some(session) = self.session_on(connection) {
                    return session.accept(channel, bytes);
                }
                match self.door.handshakes.get_mut(&connection).map(|handshake| &mut handshake.stage) {
                    Some(stage @ Stage::Silent) if channel == Channel::Reliable && bytes.len() <= HELLO_LIMIT => {
                        *stage = Stage::Greeted(bytes);
                    }
                    Some(_) => self.turn_away(
                        connection,
                        Disconnect::malformed("expected one hello, with a token of up to 4 KiB"),
                    ),
                    None => {}
                }
            }
            NetEvent::Disconnected(connection, cause) => {
                self.door.handshakes.remove(&connection);
                if let Some(session) = self.session_on(connection) {
                    session.ended.get_or_insert(Disconnect::Transport(cause));
                }
            }
        }
    }

    fn session_on(&mut self, connection: ConnectionId) -> Option<&mut Session<G>> {
        let index = self.session_index(*self.door.players.get(&connection)?)?;
        self.sessions.get_mut(index)
    }

    pub(super) fn tend_door(&mut self) {
        let (now, timeout) = (self.now, self.config.timeout);
        let ready = self.door.handshakes.iter_mut().filter_map(|(connection, handshake)| {
            let late = now.saturating_sub(*handshake.since.get_or_insert(now)) > timeout;
            match &mut handshake.stage {
                Stage::Greeted(bytes) => Some((*connection, Ok(std::mem::take(bytes)))),
                _ => late.then_some((*connection, Err(Disconnect::TimedOut))),
            }
        });
        for (connection, hello) in ready.collect::<Vec<_>>() {
            if let Err(reason) = hello.and_then(|bytes| self.read_hello(connection, &bytes)) {
                self.turn_away(connection, reason);
            }
        }
        let expired =
            |held: &Held| held.vacant_since.is_some_and(|since| now.saturating_sub(since) >= self.config.seat_kept);
        for (player, _) in self.door.seats.extract_if(.., |_, held| expired(held)) {
            self.events.push(ServerEvent::Left(player));
        }
    }

    fn read_hello(&mut self, connection: ConnectionId, bytes: &[u8]) -> Result<(), Disconnect> {
        let rest = net::read_greeting(bytes)?;
        let Hello { fingerprint, token, seat } = codec::decode(rest)?;
        if fingerprint != self.rules.fingerprint() {
            return Err(Disconnect::OtherRules);
        }
        match seat {
            Some(offered) => {
                let held = self.door.seats.get(&offered.player).filter(|held| held.seat.opens_with(&offered));
                let seat = held.ok_or(Disconnect::UnknownSeat)?.seat;
                self.drop_session(seat.player, Disconnect::Replaced);
                self.welcome(connection, seat);
                self.events.push(ServerEvent::Rejoined(seat.player));
            }
            None if self.config.screens_joins && self.local != Some(connection) => {
                self.has_room()?;
                self.door.handshakes.entry(connection).and_modify(|handshake| handshake.stage = Stage::Asked);
                self.events.push(ServerEvent::JoinRequested { connection, token });
            }
            None => _ = self.admit(connection)?,
        }
        Ok(())
    }

    fn has_room(&self) -> Result<(), Disconnect> {
        match self.door.closed {
            true => Err(Disconnect::ShutDown),
            false if self.door.seats.len() >= self.config.max_players => Err(Disconnect::Full),
            false => Ok(()),
        }
    }

    fn admit(&mut self, connection: ConnectionId) -> Result<PlayerId, Disconnect> {
        self.has_room()?;
        let mut seat = Seat { player: PlayerId(self.door.joins + 1), secret: [0; 16] };
        getrandom::fill(&mut seat.secret)
            .map_err(|error| Disconnect::Refused(format!("the server has no randomness: {error}")))?;
        self.welcome(connection, seat);
        self.events.push(ServerEvent::Joined(seat.player));
        Ok(seat.player)
    }

    fn welcome(&mut self, connection: ConnectionId, seat: Seat) {
        self.door.joins += 1;
        let origin = Origin(self.door.joins);
        let ticks_per_update = if self.local == Some(connection) { 1 } else { self.config.ticks_per_update };
        let grace = self.rules.rate().ticks(self.config.grace) as u16;
        self.answer(connection, Ok(Welcome { seat, origin, grace, ticks_per_update }));
        self.door.players.insert(connection, seat.player);
        self.door.seats.insert(seat.player, Held { seat, vacant_since: None });
        let bytes_per_second = if self.local == Some(connection) { u32::MAX } else { self.config.bytes_per_second };
        let feed = Feed::new(ticks_per_update, bytes_per_second, self.rules.rate());
        let at = self.sessions.partition_point(|session| session.player < seat.player);
        self.sessions.insert(at, Session::new(seat.player, connection, origin, self.now, feed));
        tracing::info!(player = %seat.player, %connection, "joined");
    }

    fn answer(&mut self, connection: ConnectionId, answer: Result<Welcome, Disconnect>) {
        self.door.handshakes.remove(&connection);
        self.outbox.push(connection, Channel::Reliable, |out| {
            net::greeting(out);
            codec::put(&answer, out);
        });
    }

    fn turn_away(&mut self, connection: ConnectionId, reason: Disconnect) {
        tracing::info!(%connection, %reason, "turned away");
        self.answer(connection, Err(reason.clone()));
        self.outbox.close(connection);
        self.events.offer(ServerEvent::TurnedAway(connection, reason));
    }

    fn is_asking(&self, connection: ConnectionId) -> bool {
        self.door.handshakes.get(&connection).is_some_and(|handshake| matches!(handshake.stage, Stage::Asked))
    }

    /// Lets in a connection that [asked to join](ServerEvent::JoinRequested). [`ServerEvent::Joined`] follows.
    ///
    /// # Errors
    /// If it is no longer waiting, or the server has filled up or closed meanwhile.
    pub fn accept(&mut self, connection: ConnectionId) -> Result<PlayerId, AcceptError> {
        if !self.is_asking(connection) {
            return Err(AcceptError::NotWaiting);
        }
        self.admit(connection).map_err(|reason| {
            self.turn_away(connection, reason.clone());
            AcceptError::TurnedAway(reason)
        })
    }

    /// Turns away a connection that asked to join, and tells it `why`.
    pub fn refuse(&mut self, connection: ConnectionId, why: &str) {
        if self.is_asking(connection) {
            self.turn_away(connection, Disconnect::Refused(Disconnect::brief(why)));
        }
    }

    /// Removes a player for good, and tells them `why`.
    pub fn kick(&mut self, player: PlayerId, why: &str) {
        self.drop_session(player, Disconnect::Kicked(Disconnect::brief(why)));
        self.vacate(player);
    }

    /// Lets no new player in from now on. Those who have a seat play on, and can still come back to it.
    pub fn stop_accepting(&mut self) {
        self.door.closed = true;
    }

    /// Tells everyone that the server is closing, and drops them. [`send`](Self::send) once more afterwards.
    pub fn shut_down(&mut self) {
        self.stop_accepting();
        for connection in self.door.handshakes.keys().copied().collect::<Vec<_>>() {
            self.turn_away(connection, Disconnect::ShutDown);
        }
        for player in self.door.seats.keys().copied().collect::<Vec<_>>() {
            self.drop_session(player, Disconnect::ShutDown);
            self.vacate(player);
        }
    }

    fn vacate(&mut self, player: PlayerId) {
        if self.door.seats.remove(&player).is_some() {
            self.events.push(ServerEvent::Left(player));
        }
    }

    pub(super) fn drop_session(&mut self, player: PlayerId, reason: Disconnect) {
        let Some(index) = self.session_index(player) else { return };
        let connection = self.sessions.remove(index).connection;
        tracing::info!(%player, %reason, "disconnected");
        self.door.players.remove(&connection);
        self.outbox.push(connection, Channel::Reliable, |out| codec::put(&Down::Goodbye(reason.clone()), out));
        self.outbox.close(connection);
        let controlled = self.world.iter().filter(|actor| actor.roles.controller == Some(player));
        for actor in controlled.map(|actor| actor.id).collect::<Vec<ActorId>>() {
            let _despawned_by_an_end_hook = self.edit(actor, |cx| {
                cx.abandon();
                Ok(())
            });
        }
        let may_return = !matches!(reason, Disconnect::Left | Disconnect::Malformed(_));
        self.events.push(ServerEvent::Disconnected(player, reason));
        match self.door.seats.get_mut(&player) {
            Some(held) if may_return => held.vacant_since = Some(self.now),
            _ => self.vacate(player),
        }
    }
}
