//! The client's end of the connection: the handshake, the order in which messages are read, and what is sent.

use std::time::Duration;

use super::clock::Clock;
use super::config::ClientConfig;
use super::forecast::Forecast;
use super::uplink::{PACKETS_PER_FRAME, Uplink};
use crate::base::codec::{self, Data};
use crate::base::net::{
    self, Channel, ConnectionId, Disconnect, Inbox, Message, MessageAllowance, MessageError, NetEvent, Outbox,
};
use crate::base::tick::TickRate;
use crate::gameplay::world::Game;
use crate::wire::{Ack, Down, Hello, MOST_PIECES, Up, Welcome};

/// With nothing new to say, a packet still goes after this many ticks. The clock is set from their echoes.
const LONGEST_SILENCE: u64 = 2;

/// Whether `reliable` is a piece of an update, and `datagram` is to be read before it.
fn is_earlier(datagram: &[u8], reliable: &[u8]) -> bool {
    let Ok((Down::Piece(later), _)) = codec::decode_prefix(reliable) else { return false };
    match codec::decode_prefix(datagram) {
        Ok((Down::Piece(piece), _)) => piece.tick < later.tick,
        // A pulse has no order to keep, and must not hold up the pieces behind it.
        _ => true,
    }
}

#[derive(Default)]
pub(super) struct Connection {
    id: Option<ConnectionId>,
    pub(super) welcome: Option<Welcome>,
    pub(super) inbox: Inbox<{ 8 * MOST_PIECES }>,
    pub(super) outbox: Outbox,
    pub(super) uplink: Uplink,
    /// What the server will take of the game's messages.
    messages: MessageAllowance,
    /// The time of this frame.
    pub(super) now: Duration,
    last_heard: Option<Duration>,
    last_sent: Option<Duration>,
    /// How many of this client's packets the server had counted as lost, in the last update.
    pub(super) packets_lost: u64,
    pub(super) bytes_sent: u64,
    pub(super) bytes_received: u64,
}

impl Connection {
    /// `fingerprint` is that of the client's rules.
    pub(super) fn handle(&mut self, event: NetEvent, config: &ClientConfig, fingerprint: u64) {
        match event {
            NetEvent::Connected(id) if self.id.is_none() => {
                self.id = Some(id);
                let hello = Hello { fingerprint, token: config.token.clone(), seat: config.seat };
                self.outbox.push(id, Channel::Reliable, |out| {
                    net::greeting(out);
                    codec::put(&hello, out);
                });
            }
            NetEvent::Received(id, channel, bytes) if self.id == Some(id) => {
                self.bytes_received += bytes.len() as u64;
                self.inbox.accept(channel, bytes);
            }
            NetEvent::Disconnected(id, cause) if self.id.is_none_or(|own| own == id) => {
                self.inbox.ended.get_or_insert(Disconnect::Transport(cause));
            }
            _ => {}
        }
    }

    /// Returns the time of the frame before.
    pub(super) fn begin_frame(&mut self, now: Duration) -> Duration {
        let before = std::mem::replace(&mut self.now, now);
        self.messages.pass_time(now - before);
        if self.last_heard.is_none() || self.inbox.has_messages() {
            self.last_heard = Some(now);
        }
        before
    }

    /// The next datagram, if it is to be read before `reliable`.
    ///
    /// No piece is applied after one of a later tick, and a long frame brings several ticks at once.
    pub(super) fn datagram_before(&mut self, reliable: &[u8]) -> Option<Vec<u8>> {
        self.inbox.datagrams.pop_front_if(|datagram| is_earlier(datagram, reliable))
    }

    /// Whether it is still open, once all that has arrived has been read.
    pub(super) fn check_open(&mut self, timeout: Duration) -> Result<(), Disconnect> {
        let is_silent = self.last_heard.is_some_and(|last| self.now.saturating_sub(last) > timeout);
        self.inbox.ended.take().or(is_silent.then_some(Disconnect::TimedOut)).map_or(Ok(()), Err)
    }

    pub(super) fn send_message<T: Data>(&mut self, message: &T) -> Result<(), MessageError> {
        let id = self.id.filter(|_| self.welcome.is_some()).ok_or(MessageError::NotConnected)?;
        let message = Message::new(message)?;
        if !self.inbox.is_local {
            self.messages.reserve(&message)?;
        }
        let message = Up::Message(message);
        self.outbox.push(id, Channel::Reliable, |out| codec::put(&message, out));
        Ok(())
    }

    pub(super) fn is_packet_due<G: Game>(&self, forecast: &Forecast<G>, rate: TickRate) -> bool {
        let silence = self.last_sent.map_or(Duration::MAX, |last| self.now.saturating_sub(last));
        let has_input = forecast.tick() > self.uplink.newest_sent;
        let is_due =
            (has_input || silence >= rate.duration(LONGEST_SILENCE)) && silence >= self.uplink.congestion.spacing();
        is_due || forecast.issued > self.uplink.commands_sent
    }

    /// Sends the inputs and commands that the server lacks.
    pub(super) fn send_packets<G: Game>(
        &mut self,
        forecast: &Forecast<G>,
        ack: Ack,
        corrections: u64,
        clock: &mut Clock,
    ) {
        let Some(id) = self.id else { return };
        let ack = Some(ack).filter(|ack| ack.newest > 0);
        let mut start = Some(self.uplink.begin_frame(forecast, self.now));
        for _ in 0..PACKETS_PER_FRAME {
            let Some(after) = start.take() else { break };
            let write = |out: &mut Vec<u8>| start = self.uplink.write(forecast, after, ack, corrections, out);
            self.bytes_sent += self.outbox.push(id, Channel::Datagram, write) as u64;
            clock.packet_sent(self.uplink.packets);
        }
        self.last_sent = Some(self.now);
    }

    pub(super) fn say_goodbye(&mut self) {
        if let Some(id) = self.id.filter(|_| self.welcome.is_some()) {
            self.outbox.push(id, Channel::Reliable, |out| codec::put(&Up::Leave, out));
        }
    }

    pub(super) fn close(&mut self) {
        if let Some(id) = self.id.take() {
            self.outbox.close(id);
        }
        self.inbox = Inbox::default();
    }
}
