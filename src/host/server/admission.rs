//! Joining, leaving and coming back: where a connection becomes a player of the simulation.
//!
//! A session and its player's part of the tick's input are made together in `welcome`, and removed together in
//! `drop_session`. So the two lists always have the same players in the same order.

use super::connections::Session;
use super::replication::{Budget, Feed};
use super::{Server, ServerEvent};
use crate::base::codec;
use crate::base::id::PlayerId;
use crate::base::net::{self, Channel, ConnectionId, Disconnect};
use crate::gameplay::sim::PlayerInput;
use crate::gameplay::world::Game;
use crate::wire::{Down, Hello, Seat, WINDOW, Welcome};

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
    /// Lets in a connection that [asked to join](ServerEvent::JoinRequested). [`ServerEvent::Joined`] follows.
    ///
    /// # Errors
    /// If it is no longer waiting, or the server has filled up or closed meanwhile.
    pub fn accept(&mut self, connection: ConnectionId) -> Result<PlayerId, AcceptError> {
        if !self.connections.handshakes.awaits_game(connection) {
            return Err(AcceptError::NotWaiting);
        }
        self.admit(connection).map_err(|reason| {
            self.connections.turn_away(connection, reason.clone(), &mut self.events);
            AcceptError::TurnedAway(reason)
        })
    }

    /// Turns away a connection that asked to join, and tells it `why`.
    pub fn refuse(&mut self, connection: ConnectionId, why: &str) {
        if self.connections.handshakes.awaits_game(connection) {
            self.connections.turn_away(connection, Disconnect::Refused(Disconnect::brief(why)), &mut self.events);
        }
    }

    /// Removes a player for good, and tells them `why`.
    pub fn kick(&mut self, player: PlayerId, why: &str) {
        self.drop_session(player, Disconnect::Kicked(Disconnect::brief(why)));
        self.vacate(player);
    }

    /// Lets no new player in from now on. Those who have a seat play on, and can still come back to it.
    pub fn stop_accepting(&mut self) {
        self.connections.seats.stop_accepting();
    }

    /// Tells everyone that the server is closing, and drops them. [`send`](Self::send) once more afterwards.
    ///
    /// The players keep their seats, so no [`ServerEvent::Left`] follows. They come back to a server that is
    /// [loaded](Self::load) from a [`save`](Self::save) made before or after this, and never to this one.
    pub fn shut_down(&mut self) {
        self.connections.seats.shut_down();
        for connection in self.connections.handshakes.connections() {
            self.connections.turn_away(connection, Disconnect::ShutDown, &mut self.events);
        }
        for player in self.connections.seats.players() {
            self.drop_session(player, Disconnect::ShutDown);
        }
    }

    /// Answers the hellos that have come, and lets go of the seats that no one came back to.
    pub(super) fn run_admission(&mut self) {
        let now = self.clock.now();
        self.connections.seats.date_restored(now);
        for (connection, hello) in self.connections.handshakes.take_ready(now, self.config.timeout) {
            if let Err(reason) = hello.and_then(|bytes| self.read_hello(connection, &bytes)) {
                self.connections.turn_away(connection, reason, &mut self.events);
            }
        }
        for player in self.connections.seats.expire(now, self.config.seat_kept) {
            self.events.push(ServerEvent::Left(player));
        }
    }

    fn read_hello(&mut self, connection: ConnectionId, bytes: &[u8]) -> Result<(), Disconnect> {
        let Hello { fingerprint, token, seat } = codec::decode(net::read_greeting(bytes)?)?;
        if !self.fingerprints.contains(&fingerprint) {
            return Err(Disconnect::OtherRules);
        }
        if let Some(offered) = seat {
            let seat = self.connections.seats.find(&offered)?;
            self.drop_session(seat.player, Disconnect::Replaced);
            self.welcome(connection, seat);
            self.events.push(ServerEvent::Rejoined(seat.player));
        } else if self.config.screens_joins && self.connections.local != Some(connection) {
            self.connections.seats.check_room(self.config.max_players)?;
            self.connections.handshakes.leave_to_game(connection);
            self.events.push(ServerEvent::JoinRequested { connection, token });
        } else {
            self.admit(connection)?;
        }
        Ok(())
    }

    fn admit(&mut self, connection: ConnectionId) -> Result<PlayerId, Disconnect> {
        self.connections.seats.check_room(self.config.max_players)?;
        let seat = self.connections.seats.make()?;
        self.welcome(connection, seat);
        self.events.push(ServerEvent::Joined(seat.player));
        Ok(seat.player)
    }

    fn welcome(&mut self, connection: ConnectionId, seat: Seat) {
        let rate = self.rules().rate();
        let is_local = self.connections.local == Some(connection);
        let origin = self.connections.seats.occupy(seat);
        let ticks_per_update = if is_local { 1 } else { self.config.ticks_per_update };
        let bytes_per_second = (!is_local).then_some(self.config.bytes_per_second);
        let grace = rate.ticks(self.config.grace) as u16;
        let switching = rate.ticks(self.config.switching) as u16;
        let welcome = Welcome { seat, origin, grace, ticks_per_update, switching };
        let paces = self.clock.tempo.since(self.clock.steady().minus(rate.parts(WINDOW)));
        // A match that was loaded may have had its reloads before that.
        let has_other_numbers =
            self.simulation.eras.has_reloads() || self.fingerprints.len() > 1 || self.rules().has_history();
        let tunings = if has_other_numbers { self.simulation.eras.tunings() } else { Vec::new() };
        self.connections.answer(connection, Ok((welcome, paces, tunings)));
        if self.speed() < 1.0 {
            let speed = Down::Speed(self.speed());
            self.connections.outbox.push(connection, Channel::Reliable, |out| codec::put(&speed, out));
        }

        let feed = Feed::new(ticks_per_update, Budget::new(bytes_per_second, rate.duration(ticks_per_update.into())));
        let mut session = Session::new(seat.player, connection, self.clock.now(), feed);
        if is_local {
            session.trust();
        }
        let mut input = PlayerInput::idle(seat.player, origin);
        input.lookback = Some(session.lookback(rate, self.clock.scale()));
        input.visibility.has_every_tick = ticks_per_update < self.config.ticks_per_update;
        self.connections.sessions.add(session);
        self.simulation.join(input);
        self.apply_limits(seat.player);
        tracing::info!(player = %seat.player, %connection, "joined");
    }

    fn vacate(&mut self, player: PlayerId) {
        if self.connections.seats.give_up(player) {
            self.events.push(ServerEvent::Left(player));
        }
    }

    pub(super) fn drop_session(&mut self, player: PlayerId, reason: Disconnect) {
        let Some(session) = self.connections.sessions.remove(player) else { return };
        tracing::info!(%player, %reason, "disconnected");
        self.connections.say_goodbye(session.connection, reason.clone());
        self.simulation.leave(player);
        self.pass_on_edit();

        let may_return = !matches!(reason, Disconnect::Left | Disconnect::Malformed(_));
        self.events.push(ServerEvent::Disconnected(player, reason));
        if may_return {
            self.connections.seats.keep_for_return(player, self.clock.now());
        } else {
            self.vacate(player);
        }
    }
}
