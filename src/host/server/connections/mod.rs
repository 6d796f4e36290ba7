//! Who is connected: handshakes, seats and sessions.
//!
//! A connection is in at most one of the handshakes and the sessions. A player with a session has a seat, and a
//! seat outlasts its session for as long as the player may come back. Nothing here touches the simulation.

mod handshakes;
mod intake;
mod seats;
mod session;
mod sessions;

use std::time::Duration;

pub(super) use seats::ViewLimits;
pub(super) use session::{ArrivalTime, Session};
pub(super) use sessions::Sessions;

use self::handshakes::{Admission, Handshakes};
use self::seats::Seats;

use super::ServerEvent;
use crate::base::codec;
use crate::base::id::PlayerId;
use crate::base::net::{self, Channel, ConnectionId, Disconnect, NetEvent, Outbox};
use crate::base::queue::Queue;
use crate::gameplay::world::Game;
use crate::wire::{Down, HelloReply};

pub(super) struct Connections<G: Game> {
    pub(super) handshakes: Handshakes,
    pub(super) seats: Seats,
    pub(super) sessions: Sessions<G>,
    pub(super) outbox: Outbox,
    /// The connection of a client in this process, which is sent every tick and has no budget.
    pub(super) local: Option<ConnectionId>,
}

impl<G: Game> Connections<G> {
    pub(super) fn new(max_handshakes: usize) -> Self {
        Self {
            handshakes: Handshakes::new(max_handshakes),
            seats: Seats::default(),
            sessions: Sessions::new(),
            outbox: Outbox::default(),
            local: None,
        }
    }

    pub(super) fn handle(&mut self, event: NetEvent, events: &mut Queue<ServerEvent>) {
        let session = self.sessions.on(event.connection());
        match (event, session) {
            (NetEvent::Connected(_), Some(_)) => {}
            (NetEvent::Received(_, channel, bytes), Some(session)) => session.accept(channel, bytes),
            (NetEvent::Disconnected(_, cause), Some(session)) => session.end(Disconnect::Transport(cause)),
            (NetEvent::Connected(connection), None) => {
                if let Admission::InPlaceOf(other) = self.handshakes.open(connection) {
                    self.turn_away(other, Disconnect::Full, events);
                }
            }
            (NetEvent::Received(connection, channel, bytes), None) => {
                if let Err(reason) = self.handshakes.accept(connection, channel, bytes) {
                    self.turn_away(connection, reason, events);
                }
            }
            (NetEvent::Disconnected(connection, _), None) => self.handshakes.close(connection),
        }
    }

    /// Ends a handshake with the server's first message.
    pub(super) fn answer(&mut self, connection: ConnectionId, answer: HelloReply) {
        self.handshakes.close(connection);
        self.outbox.push(connection, Channel::Reliable, |out| {
            net::greeting(out);
            codec::put(&answer, out);
        });
    }

    pub(super) fn turn_away(&mut self, connection: ConnectionId, reason: Disconnect, events: &mut Queue<ServerEvent>) {
        tracing::info!(%connection, %reason, "turned away");
        self.answer(connection, Err(reason.clone()));
        self.outbox.close(connection);
        events.offer(ServerEvent::TurnedAway(connection, reason));
    }

    /// Sends every player a message, reliably.
    pub(super) fn tell_all(&mut self, message: &[u8]) {
        for session in self.sessions.iter_mut() {
            let write = |out: &mut Vec<u8>| out.extend_from_slice(message);
            session.stats.bytes_sent += self.outbox.push(session.connection, Channel::Reliable, write) as u64;
        }
    }

    pub(super) fn say_goodbye(&mut self, connection: ConnectionId, reason: Disconnect) {
        self.outbox.push(connection, Channel::Reliable, |out| codec::put(&Down::Goodbye(reason), out));
        self.outbox.close(connection);
    }

    /// Reads what each session has queued. Returns those that must end, with why.
    pub(super) fn read(
        &mut self,
        time: ArrivalTime,
        timeout: Duration,
        events: &mut Queue<ServerEvent>,
    ) -> Vec<(PlayerId, Disconnect)> {
        let mut ended = Vec::new();
        for session in self.sessions.iter_mut() {
            let patience = if Some(session.connection) == self.local { Duration::MAX } else { timeout };
            if let Err(reason) = session.read(time, patience, events) {
                ended.push((session.player, reason));
            }
        }
        ended
    }
}
