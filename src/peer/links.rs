//! A peer's connections: the handshake, who talks to whom, and how they end.
//!
//! Nothing but the hello is read from a link until it has an identity. Two links may have the same one, when both
//! peers have dialled.

use std::collections::BTreeMap;

use super::contacts::LastHeartbeat;
use super::link::PeerLink;
use super::local::Local;
use super::log::{Acceptance, Log};
use super::reports::Reports;
use super::wire::{PeerHello, PeerRole, ReliableMessage};
use super::{PeerEvent, PeerPhase, Simulation};
use crate::base::codec;
use crate::base::id::PlayerId;
use crate::base::net::{self, Channel, ConnectionId, Disconnect, Message, MessageError, NetEvent, Outbox};
use crate::base::recent::Recent;

/// The most connections of one peer.
const LINK_LIMIT: usize = 1024;
/// How many peers a spectator follows. With two, losing one costs it nothing.
const SOURCES: usize = 2;
/// A link that has missed this many heartbeats gives way to a new run of the same player.
const BEATS_TO_REPLACE: u32 = 3;

#[derive(Clone, Copy, Default)]
pub(super) struct Traffic {
    pub(super) messages_sent: u64,
    pub(super) bytes_sent: u64,
    pub(super) messages_received: u64,
}

#[derive(Default)]
pub(super) struct Links {
    pub(super) open: BTreeMap<ConnectionId, PeerLink>,
    closed: Recent<ConnectionId, ()>,
    pub(super) outbox: Outbox,
    pub(super) traffic: Traffic,
    scratch: Vec<u8>,
}

impl Links {
    pub(super) fn handle<S: Simulation>(&mut self, event: NetEvent, local: &Local<S>, reports: &mut Reports) {
        let has_left = local.phase == PeerPhase::Left;
        match event {
            NetEvent::Connected(connection) if has_left || self.open.len() >= LINK_LIMIT => {
                self.outbox.close(connection)
            }
            NetEvent::Connected(connection) => {
                self.open.insert(connection, PeerLink { heard: local.now, ..PeerLink::default() });
                let hello =
                    PeerHello { fingerprint: local.terms.fingerprint, player: local.me, instance: local.instance };
                self.post(connection, Channel::Reliable, |out| {
                    net::greeting(out);
                    codec::put(&hello, out);
                });
            }
            NetEvent::Received(connection, channel, bytes) => {
                if let Some(link) = self.open.get_mut(&connection) {
                    self.traffic.messages_received += 1;
                    link.inbox.accept(channel, bytes);
                }
            }
            NetEvent::Disconnected(connection, cause) => match self.open.get_mut(&connection) {
                Some(link) => link.inbox.end(Disconnect::Transport(cause)),
                None if self.closed.get(connection).is_some() || has_left => {}
                // It could not be made.
                None => reports.events.offer(PeerEvent::Disconnected(connection, Disconnect::Transport(cause))),
            },
        }
    }

    pub(super) fn post(&mut self, to: ConnectionId, channel: Channel, write: impl FnOnce(&mut Vec<u8>)) {
        // An outbox that is not being sent takes no more, and `write` must still use up what it was given.
        self.scratch.clear();
        write(&mut self.scratch);
        self.traffic.bytes_sent += self.outbox.push(to, channel, |out| out.extend_from_slice(&self.scratch)) as u64;
        self.traffic.messages_sent += 1;
    }

    pub(super) fn write(&mut self, to: ConnectionId, message: &ReliableMessage<'_>) {
        self.post(to, Channel::Reliable, |out| codec::put(message, out));
    }

    /// Sends one of the game's messages on all of `connections`, or on none.
    pub(super) fn write_message(&mut self, connections: &[ConnectionId], message: Message) -> Result<(), MessageError> {
        for link in connections.iter().filter_map(|connection| self.open.get(connection)) {
            link.our_messages.check(&message)?;
        }
        let wrapped = ReliableMessage::Message(message.clone());
        for connection in connections {
            if let Some(link) = self.open.get_mut(connection) {
                link.our_messages.reserve(&message)?;
            }
            self.write(*connection, &wrapped);
        }
        Ok(())
    }

    /// Always the same connection for a peer that has two, so that its messages keep their order.
    pub(super) fn one_for_each_peer(&self) -> BTreeMap<PlayerId, ConnectionId> {
        self.open.iter().rev().filter_map(|(connection, link)| Some((link.player()?, *connection))).collect()
    }

    pub(super) fn read_hello<S: Simulation>(
        &mut self,
        from: ConnectionId,
        bytes: &[u8],
        local: &Local<S>,
        reports: &mut Reports,
    ) -> Result<(), Disconnect> {
        let PeerHello { fingerprint, player, instance } = codec::decode(net::read_greeting(bytes)?)?;
        if fingerprint != local.terms.fingerprint {
            return Err(Disconnect::OtherRules);
        }
        let is_live =
            |link: &PeerLink| link.is_used() && local.now - link.heard <= BEATS_TO_REPLACE * local.config.heartbeat;
        let twin =
            self.open.iter().find(|(_, link)| link.identity.is_some_and(|it| it.0 == player && it.1 != instance));
        match twin {
            Some((&older, link)) if !is_live(link) => self.close(older, Disconnect::Replaced, reports),
            None if player != local.me => {}
            _ => return Err(Disconnect::Refused(format!("{player} is here already; each peer needs its own id"))),
        }
        self.open.entry(from).and_modify(|link| link.identity = Some((player, instance)));
        reports.events.offer(PeerEvent::Connected(from, player));
        Ok(())
    }

    pub(super) fn close(&mut self, connection: ConnectionId, reason: Disconnect, reports: &mut Reports) {
        tracing::info!(%connection, %reason, "disconnected");
        self.open.remove(&connection);
        self.closed.insert(connection, ());
        if !matches!(reason, Disconnect::Left | Disconnect::Transport(_)) {
            self.write(connection, &ReliableMessage::Goodbye(reason.clone()));
        }
        self.outbox.close(connection);
        reports.events.offer(PeerEvent::Disconnected(connection, reason));
    }

    pub(super) fn close_all(&mut self, last_word: &ReliableMessage<'_>) {
        for connection in std::mem::take(&mut self.open).into_keys() {
            self.write(connection, last_word);
            self.outbox.close(connection);
        }
    }

    /// The links to those who can take this peer's changes.
    pub(super) fn witnesses<S: Simulation>(&self, local: &Local<S>) -> impl Iterator<Item = ConnectionId> {
        let heard = self.open.iter().filter(|(_, link)| link.is_heard(local.now, local.terms.timeout));
        heard.filter(|(_, link)| link.player().is_some_and(|player| local.is_member(player))).map(|(id, _)| *id)
    }

    /// Whether any of those has spoken within the acceptance window.
    pub(super) fn hears_a_witness<S: Simulation>(&self, local: &Local<S>) -> bool {
        let lately = local.terms.rate.duration(local.terms.acceptance);
        self.witnesses(local).any(|connection| self.open[&connection].is_heard(local.now, lately))
    }

    /// What each player who has spoken to this peer lately has said of it.
    pub(super) fn words<S: Simulation>(&self, local: &Local<S>) -> BTreeMap<PlayerId, LastHeartbeat> {
        let lately = local.terms.rate.duration(local.terms.longest_hitch());
        let mut words = BTreeMap::new();
        for link in self.open.values().filter(|link| link.theirs.plays && link.is_heard(local.now, lately)) {
            let Some(player) = link.player() else { continue };
            let word = LastHeartbeat { spoken: link.beat_tick, knew_us_alive: link.knew_us_alive };
            let newest = words.entry(player).or_insert(word);
            if word.knew_us_alive > newest.knew_us_alive {
                *newest = word;
            }
        }
        words
    }

    /// The links that a spectator follows: players before other spectators, and those it has before new ones.
    fn sources<S: Simulation>(&self, local: &Local<S>) -> Vec<ConnectionId> {
        let able = || self.open.iter().filter(|(_, link)| link.theirs.has_state && !link.theirs.follows);
        let any_plays = able().any(|(_, link)| link.theirs.plays);
        let mut able: Vec<_> = able().filter(|(_, link)| link.theirs.plays || !any_plays).collect();
        // The hash spreads an audience over the players.
        able.sort_by_key(|(_, link)| {
            let spread = codec::mix([local.me.0, link.player().map_or(0, |player| player.0)]);
            (!(link.ours.follows && link.is_heard(local.now, local.terms.timeout)), link.followed, spread)
        });
        able.iter().take(SOURCES).map(|(id, _)| **id).collect()
    }

    /// Tells each link this peer's role if that has changed, and starts and stops the flow of changes.
    pub(super) fn review<S: Simulation>(&mut self, local: &Local<S>, log: &Log<S::Intent>) {
        let plays = local.plays();
        let sources = if plays { Vec::new() } else { self.sources(local) };
        let mut news = Vec::new();
        for (connection, link) in self.open.iter_mut().filter(|(_, link)| link.identity.is_some()) {
            let role = PeerRole { has_state: local.has_state(), plays, follows: sources.contains(connection) };
            let was_used = link.is_used();
            if role.follows && !link.ours.follows {
                link.followed = Some(local.now);
            }
            if std::mem::replace(&mut link.ours, role) != role {
                news.push((*connection, role));
            }
            // Nothing is said on a link that is not in use, so its silence starts when its use does.
            if !was_used {
                link.heard = local.now;
                link.timing = Default::default();
            }
            let flowed = link.flows;
            link.flows = link.is_used() && link.is_heard(local.now, local.terms.timeout);
            if link.flows && !flowed {
                for (id, _) in log.iter().filter(|(_, change)| change.status == Acceptance::Accepted) {
                    link.owe(id);
                }
            } else if flowed && !link.flows {
                link.owed.clear();
            }
            link.direct.retain(|player| local.is_member(*player));
        }
        for (connection, role) in news {
            self.write(connection, &ReliableMessage::Role(role));
        }
    }
}
