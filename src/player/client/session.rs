//! The client's end of the connection: the handshake, what arrives, and how it ends.

use std::time::Duration;

use super::received::Received;
use super::uplink::Uplink;
use super::{Client, Phase};
use crate::base::codec;
use crate::base::net::{self, Channel, ConnectionId, Disconnect, Inbox, MessageAllowance, NetEvent, Outbox};
use crate::base::tick::Tick;
use crate::gameplay::world::Game;
use crate::player::presentation::Event;
use crate::wire::{Down, Hello, HelloReply, MOST_PIECES, Piece, Sequel, Timing, Up, UpdateHeader, Welcome};

fn plausible(timing: Timing) -> Result<Timing, Disconnect> {
    if timing.sent > Tick::LAST {
        return Err(Disconnect::malformed("an update counts commands or ticks that cannot be"));
    }
    Ok(timing)
}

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
pub(super) struct ServerLink {
    pub(super) connection: Option<ConnectionId>,
    pub(super) welcome: Option<Welcome>,
    pub(super) inbox: Inbox<{ 8 * MOST_PIECES }>,
    pub(super) outbox: Outbox,
    pub(super) uplink: Uplink,
    /// What the server will take of the game's messages.
    pub(super) messages: MessageAllowance,
    pub(super) last_frame: Duration,
    pub(super) last_heard: Option<Duration>,
    pub(super) last_sent: Option<Duration>,
    /// How many of this client's packets the server had counted as lost, in the last update.
    pub(super) packets_lost: u64,
}

impl<G: Game> Client<G> {
    /// Takes one event from the transport. It has no effect until the next [`update`](Self::update).
    pub fn handle(&mut self, event: NetEvent) {
        let ours = |connection: ConnectionId| self.link.connection.is_none_or(|own| own == connection);
        match event {
            _ if self.phase == Phase::Disconnected => {}
            NetEvent::Connected(connection) if self.link.connection.is_none() => {
                self.link.connection = Some(connection);
                let hello = Hello {
                    fingerprint: self.rules.fingerprint(),
                    token: self.config.token.clone(),
                    seat: self.config.seat,
                };
                self.link.outbox.push(connection, Channel::Reliable, |out| {
                    net::greeting(out);
                    codec::put(&hello, out);
                });
            }
            NetEvent::Received(connection, channel, bytes) if self.link.connection == Some(connection) => {
                self.stats.bytes_received += bytes.len() as u64;
                self.link.inbox.accept(channel, bytes);
            }
            NetEvent::Disconnected(connection, cause) if ours(connection) => {
                self.link.inbox.ended.get_or_insert(Disconnect::Transport(cause));
            }
            _ => {}
        }
    }

    /// Reads all that has arrived. Returns whether there was anything.
    pub(super) fn read_inbox(&mut self) -> Result<bool, Disconnect> {
        let any = self.link.inbox.has_messages();
        let mut newest = None;
        for bytes in self.link.inbox.take_reliable() {
            let Some(welcome) = self.link.welcome else {
                self.read_welcome(&bytes)?;
                continue;
            };
            // No piece is applied after one of a later tick, and a long frame brings several ticks at once.
            while let Some(earlier) = self.link.inbox.datagrams.pop_front_if(|datagram| is_earlier(datagram, &bytes)) {
                newest = self.read(welcome, Channel::Datagram, &earlier)?.or(newest);
            }
            newest = self.read(welcome, Channel::Reliable, &bytes)?.or(newest);
        }
        while let Some(bytes) = self.link.inbox.datagrams.pop_front() {
            let welcome =
                self.link.welcome.ok_or_else(|| Disconnect::malformed("a datagram came before the welcome"))?;
            newest = self.read(welcome, Channel::Datagram, &bytes)?.or(newest);
        }
        // The others waited here while the game was busy, so their timing says nothing of the link.
        if let Some(round_trip) = newest.and_then(|timing| self.clock.heard(timing)) {
            let rate = self.rules.rate();
            self.link.uplink.congestion.note_round_trip(rate.span(round_trip), self.link.last_frame, rate);
        }
        self.link.inbox.ended.take().map_or(Ok(any), Err)
    }

    fn read_welcome(&mut self, bytes: &[u8]) -> Result<(), Disconnect> {
        let (welcome, paces, tunings) = codec::decode::<HelloReply>(net::read_greeting(bytes)?)??;
        for (tick, tuning) in tunings {
            self.received.reload(tick, &tuning)?;
        }
        for pace in paces {
            self.clock.tempo.follow(pace)?;
        }
        self.received.drawing.configure(welcome);
        self.clock.ticks_per_update = welcome.ticks_per_update.into();
        self.link.welcome = Some(welcome);
        Ok(())
    }

    fn read(&mut self, welcome: Welcome, channel: Channel, bytes: &[u8]) -> Result<Option<Timing>, Disconnect> {
        match (codec::decode_prefix(bytes)?, channel) {
            ((Down::Piece(piece), _), _) if !self.received.replica.admit(&piece) => Ok(None),
            ((Down::Piece(piece), entries), _) => {
                let timing = piece.header.as_ref().map(|it| plausible(it.timing(piece.tick))).transpose()?;
                self.apply(welcome, &piece, entries).map(|()| timing)
            }
            ((Down::Message(message), []), Channel::Reliable) => {
                self.presenter.events.push(Event::Message(message));
                Ok(None)
            }
            ((Down::Pace(pace), []), Channel::Reliable) => self.clock.tempo.follow(pace).map(|()| None),
            ((Down::Reload(tick, tuning), []), Channel::Reliable) => {
                self.received.has_late_reload |= tick <= self.tick();
                self.received.reload(tick.max(Tick::new(1)), &tuning).map(|()| None)
            }
            ((Down::Speed(speed), []), Channel::Reliable) => self.clock.follow_speed(speed).map(|()| None),
            ((Down::Pulse(timing), []), Channel::Datagram) => plausible(timing).map(Some),
            ((Down::Goodbye(reason), []), Channel::Reliable) => Err(reason),
            _ => Err(Disconnect::malformed("a message came on the wrong channel, or with bytes left over")),
        }
    }

    fn apply(&mut self, welcome: Welcome, piece: &Piece<'_>, entries: &[u8]) -> Result<(), Disconnect> {
        let is_miscounted = |header: &UpdateHeader<'_>| {
            let arrived = header.handled.saturating_add(header.queued.into());
            header.handled < self.received.handled || arrived > self.link.uplink.commands_sent
        };
        if piece.header.as_ref().is_some_and(is_miscounted) || piece.tick > Tick::LAST {
            return Err(Disconnect::malformed("an update counts commands or ticks that cannot be"));
        }
        let known = self.received.replica.tick;
        self.received.replica.apply(self.received.eras.first(), welcome.seat.player, piece, entries)?;
        if let Some(recollection) = &mut self.recollection {
            let news = &self.received.replica.news;
            news.cues.iter().for_each(|heard| recollection.note_cue(&heard.cue));
            news.farewells.iter().for_each(|farewell| recollection.note_despawn(&farewell.state));
            if piece.sequel != Sequel::AnotherPiece {
                recollection.note_world(&self.received.replica.world);
            }
        }
        self.received.note_departures();
        let Received { drawing, replica, .. } = &mut self.received;
        drawing.record(&self.rules, welcome.seat.player, replica, piece.tick, &self.presenter.foreground)?;
        if let Some(header) = &piece.header {
            self.take_header(welcome, header, known);
        }
        for heard in self.received.replica.news.cues.drain(..) {
            if self.presenter.confirm_cue(heard.cue.instance) {
                self.received.heard.push_back((heard.tick, heard.cue));
            }
        }
        self.received.has_news = true;
        Ok(())
    }

    /// Takes in what the newest update says of the client's own packets. `known` is the tick of the one before.
    fn take_header(&mut self, welcome: Welcome, header: &UpdateHeader<'_>, known: Option<Tick>) {
        self.received.handled = header.handled;
        self.link.uplink.commands_arrived = header.handled + u64::from(header.queued);
        self.link.uplink.inputs_arrived = self.received.replica.world.tick + header.inputs_ahead.into();
        self.record_update(welcome, header, known);
        for verdict in header.verdicts.iter().filter(|notice| Some(notice.tick) > known) {
            self.presenter.settle(verdict.what.key, verdict.what.refusal);
        }
    }

    /// Tells the server that the player is leaving. Every pending key is rejected, and the next
    /// [`update`](Self::update) calls their callbacks. [`send`](Self::send) once more afterwards.
    pub fn leave(&mut self) {
        if let (Some(connection), Some(_)) = (self.link.connection, self.link.welcome) {
            self.link.outbox.push(connection, Channel::Reliable, |out| codec::put(&Up::Leave, out));
        }
        self.end(Disconnect::Left);
    }

    pub(super) fn end(&mut self, reason: Disconnect) {
        if std::mem::replace(&mut self.phase, Phase::Disconnected) == Phase::Disconnected {
            return;
        }
        tracing::info!(%reason, "disconnected");
        if let Some(connection) = self.link.connection.take() {
            self.link.outbox.close(connection);
        }
        self.link.inbox = Inbox::default();
        self.presenter.abandon();
        // What is left to show is the last that the server said.
        self.forecast.commands.clear();
        self.forecast.buffer.clear();
        self.replay();
        self.present();
        self.presenter.events.push(Event::Disconnected(reason));
    }
}
