//! Spreading changes until all who need them have them.
//!
//! An author offers a change to every other player. One that takes it relays it at once to those who cannot
//! hear the author, and to anyone else whose heartbeat shows that it was lost.

use std::time::Duration;

use super::log::{Change, ChangeId, Status};
use super::roster::PLAYER_LIMIT;
use super::wire::{Age, Beat, Holding, Item, Told, plausible};
use super::{Peer, Simulation};
use crate::codec;
use crate::id::PlayerId;
use crate::net::{Channel, ConnectionId, Disconnect, MAX_DATAGRAM};
use crate::tick::Tick;

/// A change is repeated this soon, and then at twice that, so that one loss costs little delay.
const REPEAT: Duration = Duration::from_millis(30);
/// A peer that lacks a change this many ticks after it came here has lost it.
const IN_FLIGHT: u64 = 3;
/// The most changes that one link is sent on one frame.
const CHANGES_PER_FRAME: usize = 128;

impl<S: Simulation> Peer<S> {
    /// The links to those who can take this peer's changes.
    pub(super) fn witnesses(&self) -> impl Iterator<Item = ConnectionId> {
        let links = self.links.iter().filter(|(_, link)| self.is_heard(link));
        links.filter(|(_, link)| link.player().is_some_and(|player| self.is_member(player))).map(|(id, _)| *id)
    }

    pub(super) fn offer(&mut self, stamp: Tick, change: Change<S::Intent>) {
        self.log.insert((self.me, stamp), change);
        // Those whom it drops are silent, and so no witnesses.
        let witnesses: Vec<_> = self.witnesses().collect();
        for (_, link) in self.links.iter_mut().filter(|(id, _)| witnesses.contains(id)) {
            link.owe((self.me, stamp));
        }
        if witnesses.is_empty() {
            self.accept((self.me, stamp), None);
        }
    }

    /// Withdraws the offers that no one has taken in time, or accepts them all if no one is left to ask.
    pub(super) fn review_offers(&mut self) {
        let offered = self.log.by(self.me).filter(|(_, change)| change.status == Status::Offered);
        for tick in offered.map(|offer| offer.0).collect::<Vec<_>>() {
            if self.clock.tick().since(tick) > self.terms.patience() {
                tracing::debug!(%tick, "intent withdrawn");
                self.log.set_status((self.me, tick), Status::Withdrawn);
                self.stats.withdrawn += 1;
            } else if self.witnesses().next().is_none() {
                self.accept((self.me, tick), None);
            }
        }
    }

    /// Marks a change as accepted, and owes it to all who will not get it from its author.
    fn accept(&mut self, change: ChangeId, from: Option<ConnectionId>) {
        self.log.set_status(change, Status::Accepted);
        for (_, link) in self.links.iter_mut().filter(|(id, link)| link.flows && Some(**id) != from) {
            if !link.direct.contains(&change.0) && link.player() != Some(change.0) {
                link.owe(change);
            }
        }
    }

    /// `aged` is the tick against which an offer's age is counted.
    pub(super) fn read_datagram(&mut self, from: ConnectionId, bytes: &[u8], aged: Tick) -> Result<(), Disconnect> {
        let (tick, mut rest) = codec::decode_prefix(bytes)?;
        let tick = plausible(tick)?;
        if let Some(link) = self.links.get_mut(&from) {
            link.tick = link.tick.max(tick);
            if self.rollback.is_none() {
                self.clock.reach(tick.get() as f64);
            }
        }
        while !rest.is_empty() {
            let item;
            (item, rest) = codec::decode_prefix(rest)?;
            match item {
                Item::Change(told) => self.read_change(from, told, tick, aged)?,
                Item::Holding(holding) => self.read_holding(from, &holding, tick)?,
                Item::Beat(beat) => self.read_beat(from, beat, tick)?,
            }
        }
        Ok(())
    }

    pub(super) fn read_change(
        &mut self,
        from: ConnectionId,
        told: Told,
        sent: Tick,
        aged: Tick,
    ) -> Result<(), Disconnect> {
        let (now, horizon, accepted) = (self.clock.tick(), self.horizon(), told.accepted);
        let Some(link) = self.links.get_mut(&from) else { return Ok(()) };
        let (id @ (author, tick), change) = told.read(sent, now)?;
        if !accepted && link.player() != Some(author) {
            return Err(Disconnect::malformed("a change is offered in another's name"));
        }
        if !self.log.has_room_for(author) {
            return Err(Disconnect::Overloaded);
        }
        link.owed.remove(&id);
        let in_time = accepted || aged.since(tick) <= self.terms.acceptance;
        if !in_time || tick <= horizon || tick > now + self.terms.grace {
            return Ok(());
        }
        link.unanswered.insert(author);
        match self.log.get(id).map(|change| change.status) {
            Some(Status::Accepted) => return Ok(()),
            Some(_) => {}
            None => self.log.insert(id, change),
        }
        self.accept(id, Some(from));
        Ok(())
    }

    fn read_holding(&mut self, from: ConnectionId, holding: &Holding, sent: Tick) -> Result<(), Disconnect> {
        let (author, newest, horizon) = (holding.author, holding.newest.before(sent)?, self.horizon());
        let is_member = self.is_member(author);
        if let Some(alive) = holding.alive.map(|alive| alive.before(sent)).transpose()?.filter(|_| is_member) {
            self.note_alive(author, alive.min(self.clock.tick()));
        }
        let Some(link) = self.links.get_mut(&from) else { return Ok(()) };
        if holding.direct && is_member && author != self.me {
            link.direct.insert(author);
        } else {
            link.direct.remove(&author);
        }
        let mut taken = Vec::new();
        for (tick, change) in self.log.by(author).filter(|(tick, _)| *tick > horizon) {
            let is_accepted = change.status == Status::Accepted;
            if holding.has(newest, tick) {
                link.owed.remove(&(author, tick));
                taken.extend((!is_accepted).then_some(tick));
            } else if is_accepted && change.arrived.max(tick) + IN_FLIGHT <= sent {
                link.owe((author, tick));
            }
        }
        taken.into_iter().for_each(|tick| self.accept((author, tick), Some(from)));
        Ok(())
    }

    fn read_beat(&mut self, from: ConnectionId, beat: Beat, tick: Tick) -> Result<(), Disconnect> {
        let check = beat.check.map(|(age, seal)| age.before(tick).map(|tick| (tick, seal))).transpose()?;
        let soon = self.clock.tick();
        let link = self.links.get_mut(&from);
        let Some(link) = link.filter(|link| link.timing.beat.is_none_or(|last| last.0.sent < beat.sent)) else {
            return Ok(());
        };
        if beat.echo.is_none() {
            // It cannot read this peer's clock until it has had an answer.
            link.next_beat = link.next_beat.min(self.now + REPEAT);
        }
        if beat.check.is_none() {
            link.timing.forget();
        }
        link.timing.record(
            Beat { echo: beat.echo.filter(|_| check.is_some()), ..beat },
            tick,
            self.now,
            self.terms.rate,
        );
        link.tick = tick;
        // One that waits is kept, or a peer that is a little ahead would never be compared with.
        link.check = link.check.filter(|waiting| waiting.0 <= soon).or(check);
        Ok(())
    }

    pub(super) fn note_alive(&mut self, player: PlayerId, tick: Tick) {
        let alive = self.alive.entry(player).or_default();
        *alive = tick.max(*alive);
    }

    /// Sends each link the changes, answers and heartbeat that are due.
    pub(super) fn speak(&mut self) {
        let (tick, horizon, now, acceptance) = (self.clock.tick(), self.horizon(), self.now, self.terms.acceptance);
        let (rank, plays, mut links) = (self.rank(), self.plays(), std::mem::take(&mut self.links));
        let direct = links.values().filter(|link| plays && link.theirs.plays);
        let direct = direct.filter(|link| now - link.heard <= 2 * self.config.heartbeat + 2 * REPEAT);
        let direct: Vec<_> = direct.filter_map(|link| link.player()).collect();
        let mut items = Vec::new();
        for (&connection, link) in &mut links {
            link.owed.retain(|id, _| {
                let status = self.log.get(*id).filter(|_| id.1 > horizon).map(|change| change.status);
                status == Some(Status::Accepted) || (status == Some(Status::Offered) && tick.since(id.1) <= acceptance)
            });
            let due = link.owed.iter_mut().filter(|(_, due)| due.is_none_or(|due| due <= now));
            for (id, due) in due.take(CHANGES_PER_FRAME) {
                *due = Some(now + if due.is_none() { REPEAT } else { 2 * REPEAT });
                items.extend(self.log.get(*id).map(|change| Item::Change(Told::of(*id, change, tick))));
            }
            let beats = link.is_used() && link.next_beat <= now;
            if beats {
                link.next_beat = now + self.config.heartbeat;
                link.unanswered.extend(self.players().chain(self.log.authors()).take(4 * PLAYER_LIMIT));
                items.push(Item::Beat(Beat {
                    sent: now.as_millis() as u64,
                    echo: link.timing.echo(now),
                    fraction: (self.clock.moment().fraction() * 256.0) as u8,
                    rank,
                    check: self.rollback.as_ref().map(|it| (Age::of(it.base(), tick), self.audit.newest().brief())),
                }));
            }
            if !link.unanswered.is_empty() && (link.next_answer <= now || !items.is_empty()) {
                link.next_answer = now + 2 * REPEAT;
                let authors = std::mem::take(&mut link.unanswered).into_iter();
                items.extend(authors.map(|author| Item::Holding(self.holding(author, direct.contains(&author), tick))));
            }
            self.pack(connection, tick, &mut items);
        }
        self.links = links;
    }

    fn holding(&self, author: PlayerId, direct: bool, now: Tick) -> Holding {
        let held = self.log.by(author).filter(|(_, change)| change.status != Status::Withdrawn);
        let ticks: Vec<_> = held.map(|(tick, _)| tick).collect();
        let (newest, alive) = (ticks.last().copied().unwrap_or(now), self.alive.get(&author));
        let (newest, alive) = (Age::of(newest, now), alive.map(|alive| Age::of(*alive, now)));
        Holding { author, alive, direct, newest, bits: Holding::bits_of(&ticks) }
    }

    /// Sends `items` in as few datagrams as they fit.
    fn pack(&mut self, to: ConnectionId, tick: Tick, items: &mut Vec<Item>) {
        let mut items = items.drain(..).peekable();
        while items.peek().is_some() {
            self.post(to, Channel::Datagram, |out| {
                let limit = out.len() + MAX_DATAGRAM;
                codec::put(&tick, out);
                while let Some(item) = items.peek() {
                    let before = out.len();
                    codec::put(item, out);
                    if out.len() > limit {
                        return out.truncate(before);
                    }
                    items.next();
                }
            });
        }
    }
}
