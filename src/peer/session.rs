//! Connections: the handshake, who talks to whom, and how they end.

use std::time::Duration;

use super::link::Link;
use super::log::Status;
use super::rollback::Watcher;
use super::wire::{Age, Hello, Letter, Role, Told};
use super::{Peer, PeerEvent, PeerPhase, Simulation};
use crate::codec;
use crate::net::{self, Channel, ConnectionId, Disconnect, NetEvent};
use crate::tick::Tick;

/// The most connections of one peer.
const LINK_LIMIT: usize = 1024;
/// How many peers a spectator follows. With two, losing one costs it nothing.
const SOURCES: usize = 2;
const HANDSHAKE_TIMEOUT: Duration = Duration::from_secs(10);

impl<S: Simulation> Peer<S> {
    /// Takes one event from the transport. It has no effect until the next [`update`](Self::update).
    pub fn handle(&mut self, event: NetEvent) {
        match event {
            NetEvent::Connected(connection) if self.phase == PeerPhase::Left || self.links.len() >= LINK_LIMIT => {
                self.outbox.close(connection);
            }
            NetEvent::Connected(connection) => {
                self.links.insert(connection, Link { heard: self.now, ..Link::default() });
                let hello = Hello { fingerprint: self.terms.fingerprint, player: self.me, instance: self.instance };
                self.post(connection, Channel::Reliable, |out| {
                    net::greeting(out);
                    codec::put(&hello, out);
                });
            }
            NetEvent::Received(connection, channel, bytes) => {
                if let Some(link) = self.links.get_mut(&connection) {
                    self.stats.messages_received += 1;
                    link.inbox.accept(channel, bytes);
                }
            }
            NetEvent::Disconnected(connection, cause) => match self.links.get_mut(&connection) {
                Some(link) => drop(link.inbox.ended.get_or_insert(Disconnect::Transport(cause))),
                None if self.closed.get(connection).is_some() || self.phase == PeerPhase::Left => {}
                // It could not be made.
                None => self.events.offer(PeerEvent::Disconnected(connection, Disconnect::Transport(cause))),
            },
        }
    }

    /// Stops playing on the next tick, and closes every connection. [`send`](Self::send) once more afterwards.
    pub fn leave(&mut self) {
        let newest = self.log.by(self.me).map(|(tick, _)| tick).fold(self.clock.tick(), Tick::max);
        let letter = Letter::Leave(self.is_member(self.me).then_some(newest + 1));
        for connection in std::mem::take(&mut self.links).into_keys() {
            self.write(connection, &letter);
            self.outbox.close(connection);
        }
        self.phase = PeerPhase::Left;
    }

    pub(super) fn post(&mut self, to: ConnectionId, channel: Channel, write: impl FnOnce(&mut Vec<u8>)) {
        // An outbox that is not being sent takes no more, and `write` must still use up what it was given.
        self.scratch.clear();
        write(&mut self.scratch);
        self.stats.bytes_sent += self.outbox.push(to, channel, |out| out.extend_from_slice(&self.scratch)) as u64;
        self.stats.messages_sent += 1;
    }

    pub(super) fn write(&mut self, to: ConnectionId, letter: &Letter<'_>) {
        self.post(to, Channel::Reliable, |out| codec::put(letter, out));
    }

    /// Reads all that has arrived. It may have waited for the whole frame, which is not held against an offer.
    pub(super) fn listen(&mut self, elapsed: f64, watch: &mut Watcher<'_, S::State>) {
        let aged = self.clock.tick() - (elapsed.round() as u64).saturating_sub(1);
        let busy = self
            .links
            .iter()
            .filter(|(_, link)| link.inbox.has_messages() || link.inbox.ended.is_some() || link.identity.is_none());
        for connection in busy.map(|(id, _)| *id).collect::<Vec<_>>() {
            if let Err(reason) = self.read_link(connection, aged, watch) {
                self.close(connection, reason);
            }
        }
    }

    fn read_link(
        &mut self,
        from: ConnectionId,
        aged: Tick,
        watch: &mut Watcher<'_, S::State>,
    ) -> Result<(), Disconnect> {
        let Some(link) = self.links.get_mut(&from) else { return Ok(()) };
        let (mut inbox, mut greeted) = (std::mem::take(&mut link.inbox), link.identity.is_some());
        let letters = inbox.take_reliable();
        if greeted || !letters.is_empty() {
            link.heard = self.now;
        } else if self.now - link.heard > HANDSHAKE_TIMEOUT {
            return Err(Disconnect::TimedOut);
        }
        let mut ended = Ok(());
        for bytes in &letters {
            if !std::mem::replace(&mut greeted, true) {
                self.read_hello(from, bytes)?;
            } else if ended.is_ok() {
                ended = self.read_letter(from, codec::decode(bytes)?, watch);
            }
        }
        // A datagram can overtake the greeting, and is then as good as lost.
        for bytes in inbox.datagrams.iter().filter(|_| greeted) {
            self.read_datagram(from, bytes, aged)?;
        }
        if let Some(player) = self.links.get(&from).and_then(Link::player).filter(|player| self.is_member(*player)) {
            self.note_alive(player, self.clock.tick());
        }
        ended.and(inbox.ended.map_or(Ok(()), Err))
    }

    fn read_hello(&mut self, from: ConnectionId, bytes: &[u8]) -> Result<(), Disconnect> {
        let Hello { fingerprint, player, instance } = codec::decode(net::read_greeting(bytes)?)?;
        if fingerprint != self.terms.fingerprint {
            return Err(Disconnect::OtherRules);
        }
        let twin =
            self.links.iter().find(|(_, link)| link.identity.is_some_and(|it| it.0 == player && it.1 != instance));
        let twin = twin.map(|(id, link)| (*id, link.is_used() && self.now - link.heard <= 3 * self.config.heartbeat));
        match twin {
            Some((older, false)) => self.close(older, Disconnect::Replaced),
            None if player != self.me => {}
            _ => return Err(Disconnect::Refused(format!("{player} is here already; each peer needs its own id"))),
        }
        self.links.entry(from).and_modify(|link| link.identity = Some((player, instance)));
        self.events.offer(PeerEvent::Connected(from, player));
        Ok(())
    }

    fn read_letter(
        &mut self,
        from: ConnectionId,
        letter: Letter<'_>,
        watch: &mut Watcher<'_, S::State>,
    ) -> Result<(), Disconnect> {
        let Some(link) = self.links.get_mut(&from) else { return Ok(()) };
        match letter {
            Letter::Role(role) => link.theirs = role,
            Letter::AskState => link.wants_state = true,
            Letter::State(snapshot) => self.load(from, snapshot, watch)?,
            Letter::Dispute(audit) => {
                link.wants_audit = true;
                self.compare(from, &audit);
            }
            Letter::Audit(audit) => self.compare(from, &audit),
            Letter::Leave(tick) => {
                if let Some((author, tick)) = link.player().zip(tick) {
                    let (age, drops) = (Age::of(tick, tick), Vec::new());
                    let told = Told { author, tick: age, accepted: true, intent: None, drops };
                    self.read_change(from, told, tick, tick)?;
                }
                return Err(Disconnect::Left);
            }
            Letter::Goodbye(reason) => return Err(reason),
        }
        Ok(())
    }

    fn close(&mut self, connection: ConnectionId, reason: Disconnect) {
        tracing::info!(%connection, %reason, "disconnected");
        self.links.remove(&connection);
        self.closed.insert(connection, ());
        if !matches!(reason, Disconnect::Left | Disconnect::Transport(_)) {
            self.write(connection, &Letter::Goodbye(reason.clone()));
        }
        self.outbox.close(connection);
        self.events.offer(PeerEvent::Disconnected(connection, reason));
    }

    pub(super) fn is_heard(&self, link: &Link) -> bool {
        link.identity.is_some() && self.now - link.heard <= self.terms.timeout
    }

    /// Whether it plays now, or did on a tick that the others may still need to hear about.
    pub(super) fn plays(&self) -> bool {
        let did = self.rollback.as_ref().is_some_and(|it| it.frame(it.base()).roster.get(self.me).is_some());
        did || self.is_member(self.me)
    }

    /// The links that a spectator follows: players before other spectators, and those it has before new ones.
    fn sources(&self) -> Vec<ConnectionId> {
        let able = || self.links.iter().filter(|(_, link)| link.theirs.has_state && !link.theirs.follows);
        let any_plays = able().any(|(_, link)| link.theirs.plays);
        let mut able: Vec<_> = able().filter(|(_, link)| link.theirs.plays || !any_plays).collect();
        // The hash spreads an audience over the players.
        able.sort_by_key(|(_, link)| {
            let spread = codec::mix([self.me.0, link.player().map_or(0, |player| player.0)]);
            (!(link.ours.follows && self.is_heard(link)), link.followed, spread)
        });
        able.iter().take(SOURCES).map(|(id, _)| **id).collect()
    }

    /// Tells each link this peer's role if that has changed, and starts and stops the flow of changes.
    pub(super) fn review_links(&mut self) {
        let (has_state, plays, now, timeout) = (self.rollback.is_some(), self.plays(), self.now, self.terms.timeout);
        let (sources, mut news) = (if plays { Vec::new() } else { self.sources() }, Vec::new());
        for (connection, link) in self.links.iter_mut().filter(|(_, link)| link.identity.is_some()) {
            let (role, was_used) = (Role { has_state, plays, follows: sources.contains(connection) }, link.is_used());
            if role.follows && !link.ours.follows {
                link.followed = Some(now);
            }
            if std::mem::replace(&mut link.ours, role) != role {
                news.push((*connection, role));
            }
            // Nothing is said on a link that is not in use, so its silence starts when its use does.
            if !was_used {
                link.heard = now;
                link.timing = Default::default();
            }
            let flows = link.is_used() && now - link.heard <= timeout;
            match (std::mem::replace(&mut link.flows, flows), flows) {
                (false, true) => {
                    let accepted = self.log.iter().filter(|(_, change)| change.status == Status::Accepted);
                    accepted.for_each(|(id, _)| link.owe(id));
                }
                (true, false) => link.owed.clear(),
                _ => {}
            }
        }
        news.into_iter().for_each(|(connection, role)| self.write(connection, &Letter::Role(role)));
        let roster = self.rollback.as_ref().map(|rollback| rollback.roster());
        let is_member = |player: &crate::id::PlayerId| roster.is_some_and(|roster| roster.get(*player).is_some());
        self.alive.retain(|player, _| is_member(player));
        self.links.values_mut().for_each(|link| link.direct.retain(is_member));
    }
}
