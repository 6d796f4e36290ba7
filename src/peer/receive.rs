//! Reading what has arrived, and handing each message to the part that it is for.

use std::time::Duration;

use super::link::PeerLink;
use super::rollback::Watcher;
use super::wire::{Age, ChangeMessage, ReliableMessage};
use super::{Peer, PeerEvent, Simulation};
use crate::base::codec;
use crate::base::net::{ConnectionId, Disconnect};
use crate::base::tick::Tick;

const HANDSHAKE_TIMEOUT: Duration = Duration::from_secs(10);

impl<S: Simulation> Peer<S> {
    /// Reads all that has arrived. It may have waited for the whole frame, which is not held against an offer.
    pub(super) fn listen(&mut self, elapsed: f64, watch: &mut Watcher<'_, S::State>) {
        let aged = self.local.clock.tick() - (elapsed.round() as u64).saturating_sub(1);
        let is_busy =
            |link: &PeerLink| link.inbox.has_messages() || link.inbox.ended.is_some() || link.identity.is_none();
        let busy: Vec<_> = self.links.open.iter().filter(|(_, link)| is_busy(link)).map(|(id, _)| *id).collect();
        for connection in busy {
            if let Err(reason) = self.read_link(connection, aged, watch) {
                self.links.close(connection, reason, &mut self.reports);
            }
        }
    }

    fn read_link(
        &mut self,
        from: ConnectionId,
        aged: Tick,
        watch: &mut Watcher<'_, S::State>,
    ) -> Result<(), Disconnect> {
        let Some(link) = self.links.open.get_mut(&from) else { return Ok(()) };
        let mut inbox = std::mem::take(&mut link.inbox);
        let mut greeted = link.identity.is_some();
        let messages = inbox.take_reliable();
        if greeted || !messages.is_empty() {
            link.heard = self.local.now;
        } else if self.local.now - link.heard > HANDSHAKE_TIMEOUT {
            return Err(Disconnect::TimedOut);
        }

        // A goodbye does not end the reading: the datagrams may hold the sender's last changes.
        let mut ended = Ok(());
        for bytes in &messages {
            if !std::mem::replace(&mut greeted, true) {
                self.links.read_hello(from, bytes, &self.local, &mut self.reports)?;
            } else if ended.is_ok() {
                ended = self.read_reliable(from, codec::decode(bytes)?, bytes.len(), watch);
            }
        }
        // A datagram can overtake the greeting, and is then as good as lost.
        for bytes in inbox.datagrams.iter().filter(|_| greeted) {
            self.gossip.read_datagram(&mut self.local, &mut self.links, from, bytes, aged)?;
        }
        if let Some(link) = self.links.open.get(&from)
            && let Some(player) = link.player().filter(|player| self.local.is_member(*player))
        {
            // After a hitch, what has been read may have come at its very start, and the sender been silent since.
            let alive = link.tick.max(aged).min(self.local.clock.tick());
            self.local.contacts.note_alive(player, alive);
        }
        ended.and(inbox.ended.map_or(Ok(()), Err))
    }

    fn read_reliable(
        &mut self,
        from: ConnectionId,
        message: ReliableMessage<'_>,
        length: usize,
        watch: &mut Watcher<'_, S::State>,
    ) -> Result<(), Disconnect> {
        let Self { local, links, gossip, recovery, reports } = self;
        let Some(link) = links.open.get_mut(&from) else { return Ok(()) };
        let Some(sender) = link.player() else { return Ok(()) };
        match message {
            ReliableMessage::Role(role) => link.theirs = role,
            ReliableMessage::AskState => link.wants_state = true,
            ReliableMessage::State(transfer) => {
                let Some(loaded) = recovery.check_transfer(local, from, link, transfer)? else { return Ok(()) };
                loaded.announce(local, reports, watch);
                loaded.install(local, links, gossip);
            }
            ReliableMessage::Dispute(audit) => {
                link.wants_audit = true;
                super::recovery::compare(local, link, &audit, reports);
            }
            ReliableMessage::Audit(audit) => super::recovery::compare(local, link, &audit, reports),
            ReliableMessage::Leave(tick) => {
                if let Some(tick) = tick {
                    let age = Age::of(tick, tick);
                    let told =
                        ChangeMessage { author: sender, tick: age, accepted: true, intent: None, drops: Vec::new() };
                    gossip.read_change(local, links, from, told, tick, tick)?;
                }
                return Err(Disconnect::Left);
            }
            ReliableMessage::Goodbye(reason) => return Err(reason),
            ReliableMessage::Message(message) => {
                link.messages.spend(length)?;
                reports.events.push(PeerEvent::Message(message.sent_by(sender)));
            }
        }
        Ok(())
    }
}
