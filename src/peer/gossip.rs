//! Spreading changes until all who need them have them.
//!
//! An author offers a change to every other player. One that takes it relays it at once to those who cannot
//! hear the author, and to anyone else whose heartbeat shows that it was lost.

use std::time::Duration;

use super::Simulation;
use super::deference::ChangeArrival;
use super::link::{QUICK_BEAT, overdue_after};
use super::links::Links;
use super::local::Local;
use super::log::{Acceptance, Change, ChangeId, Log};
use super::reports::Reports;
use super::roster::PLAYER_LIMIT;
use super::wire::{Age, Beat, ChangeMessage, Holding, Item, plausible};
use crate::base::codec::{self, Data};
use crate::base::id::PlayerId;
use crate::base::net::{Channel, ConnectionId, Disconnect, MAX_DATAGRAM};
use crate::base::tick::Tick;

/// A change is repeated this soon, and then at twice that, so that one loss costs little delay.
const REPEAT: Duration = Duration::from_millis(30);
/// A peer that lacks a change this many ticks after it came here has lost it.
const IN_FLIGHT: u64 = 3;
/// The most changes that one link is sent on one frame.
const CHANGES_PER_FRAME: usize = 128;

/// `I` is the simulation's intent.
pub(super) struct Gossip<I> {
    pub(super) log: Log<I>,
}

impl<I: Data> Gossip<I> {
    pub(super) fn new() -> Self {
        Self { log: Log::new() }
    }

    pub(super) fn offer(&mut self, local: &Local<impl Simulation>, links: &mut Links, stamp: Tick, change: Change<I>) {
        self.log.insert((local.me, stamp), change);
        // Those whom it drops are silent, and so no witnesses.
        let witnesses: Vec<_> = links.witnesses(local).collect();
        for (_, link) in links.open.iter_mut().filter(|(id, _)| witnesses.contains(id)) {
            link.owe((local.me, stamp));
        }
        if witnesses.is_empty() {
            self.accept(links, (local.me, stamp), None);
        }
    }

    fn offers(&self, me: PlayerId) -> impl Iterator<Item = Tick> {
        self.log.by(me).filter(|(_, change)| change.status == Acceptance::Offered).map(|(tick, _)| tick)
    }

    /// No tick can be final from this one on.
    pub(super) fn oldest_offer(&self, me: PlayerId) -> Option<Tick> {
        self.offers(me).next()
    }

    /// Withdraws the offers that no one has taken in time, or accepts them all if no one is left to ask.
    ///
    /// While everyone is silent none is withdrawn, or each move would be dragged back. Of two players, either may be the
    /// one who has gone, so this peer takes its own word. Of more, it is most likely the one who is cut off, so it waits.
    pub(super) fn review_offers(&mut self, local: &Local<impl Simulation>, links: &mut Links, reports: &mut Reports) {
        for tick in self.offers(local.me).collect::<Vec<_>>() {
            let age = local.clock.tick().since(tick);
            let is_overdue = age > local.terms.patience();
            let has_waited = (is_overdue && local.players().count() <= 2) || age >= local.terms.longest_doubt();
            if is_overdue && links.hears_a_witness(local) {
                tracing::debug!(%tick, "intent withdrawn");
                self.log.set_status((local.me, tick), Acceptance::Withdrawn);
                reports.stats.withdrawn += 1;
            } else if has_waited || links.witnesses(local).next().is_none() {
                self.accept(links, (local.me, tick), None);
            }
        }
    }

    /// Marks a change as accepted, and owes it to all who will not get it from its author.
    fn accept(&mut self, links: &mut Links, change: ChangeId, from: Option<ConnectionId>) {
        self.log.set_status(change, Acceptance::Accepted);
        for (_, link) in links.open.iter_mut().filter(|(id, link)| link.flows && Some(**id) != from) {
            if !link.direct.contains(&change.0) && link.player() != Some(change.0) {
                link.owe(change);
            }
        }
    }

    /// `aged` is the tick against which an offer's age is counted.
    pub(super) fn read_datagram(
        &mut self,
        local: &mut Local<impl Simulation>,
        links: &mut Links,
        from: ConnectionId,
        bytes: &[u8],
        aged: Tick,
    ) -> Result<(), Disconnect> {
        let (tick, mut rest) = codec::decode_prefix(bytes)?;
        let tick = plausible(tick)?;
        if let Some(link) = links.open.get_mut(&from) {
            link.tick = link.tick.max(tick);
            if !local.has_state() {
                local.clock.reach(tick.get() as f64);
            }
        }
        while !rest.is_empty() {
            let item;
            (item, rest) = codec::decode_prefix(rest)?;
            match item {
                Item::Change(told) => self.read_change(local, links, from, told, tick, aged)?,
                Item::Holding(holding) => self.read_holding(local, links, from, &holding, tick)?,
                Item::Beat(beat) => Self::read_beat(local, links, from, beat, tick)?,
            }
        }
        Ok(())
    }

    pub(super) fn read_change(
        &mut self,
        local: &Local<impl Simulation>,
        links: &mut Links,
        from: ConnectionId,
        told: ChangeMessage,
        sent: Tick,
        aged: Tick,
    ) -> Result<(), Disconnect> {
        let now = local.clock.tick();
        let horizon = local.horizon();
        let accepted = told.accepted;
        let Some(link) = links.open.get_mut(&from) else { return Ok(()) };
        let (id @ (author, tick), change) = told.read(sent, now)?;
        if !accepted && link.player() != Some(author) {
            return Err(Disconnect::malformed("a change is offered in another's name"));
        }
        if !self.log.has_room_for(author) {
            return Err(Disconnect::Overloaded);
        }
        link.owed.remove(&id);
        let in_time = accepted || aged.since(tick) <= local.terms.acceptance;
        let is_held = self.log.get(id).is_some();
        if !(in_time || is_held) || tick <= horizon || tick > now + local.terms.grace {
            return Ok(());
        }
        let arrival = ChangeArrival {
            sender: link.player(),
            sent,
            tick,
            age: now.since(tick),
            has_drops: !change.drops.is_empty(),
        };
        let is_standing = self.log.get(id).is_some_and(|change| change.status != Acceptance::Withdrawn);
        if !is_standing && arrival.is_from_other_side(local, links) {
            return Ok(());
        }
        links.open.entry(from).and_modify(|link| _ = link.unanswered.insert(author));
        match self.log.get(id).map(|change| change.status) {
            Some(Acceptance::Accepted) => return Ok(()),
            Some(_) => {}
            None => self.log.insert(id, change),
        }
        self.accept(links, id, Some(from));
        if now.since(tick) > local.terms.acceptance {
            // There may be no time left for a heartbeat to show who lacks it.
            for (_, link) in links.open.iter_mut().filter(|(other, link)| link.flows && **other != from) {
                link.owe(id);
            }
        }
        Ok(())
    }

    fn read_holding(
        &mut self,
        local: &mut Local<impl Simulation>,
        links: &mut Links,
        from: ConnectionId,
        holding: &Holding,
        sent: Tick,
    ) -> Result<(), Disconnect> {
        let author = holding.author;
        let newest = holding.newest.before(sent)?;
        let horizon = local.horizon();
        let is_member = local.is_member(author);
        let alive = holding.alive.map(|alive| alive.before(sent)).transpose()?;
        if let Some(alive) = alive.filter(|_| is_member) {
            local.contacts.note_alive(author, alive.min(local.clock.tick()));
        }
        let Some(link) = links.open.get_mut(&from) else { return Ok(()) };
        if let Some(alive) = alive.filter(|_| author == local.me) {
            link.knew_us_alive = link.knew_us_alive.max(alive);
            if local.terms.rate.duration(sent.since(alive)) > overdue_after(local.config.heartbeat) {
                link.next_beat = link.next_beat.min(link.last_beat + QUICK_BEAT);
            }
        }
        if holding.direct && is_member && author != local.me {
            link.direct.insert(author);
        } else {
            link.direct.remove(&author);
        }
        let mut taken = Vec::new();
        for (tick, change) in self.log.by(author).filter(|(tick, _)| *tick > horizon) {
            let is_accepted = change.status == Acceptance::Accepted;
            if holding.has(newest, tick) {
                link.owed.remove(&(author, tick));
                taken.extend((!is_accepted).then_some((tick, change.status, !change.drops.is_empty())));
            } else if is_accepted && change.arrived.max(tick) + IN_FLIGHT <= sent {
                link.owe((author, tick));
            }
        }
        let sender = link.player();
        for (tick, status, has_drops) in taken {
            // A withdrawn change that only the other side of a split has taken is as late as one of their own.
            let arrival = ChangeArrival { sender, sent, tick, age: local.clock.tick().since(tick), has_drops };
            if status != Acceptance::Withdrawn || !arrival.is_from_other_side(local, links) {
                self.accept(links, (author, tick), Some(from));
            }
        }
        Ok(())
    }

    fn read_beat(
        local: &Local<impl Simulation>,
        links: &mut Links,
        from: ConnectionId,
        beat: Beat,
        tick: Tick,
    ) -> Result<(), Disconnect> {
        let check = beat.check.map(|(age, seal)| age.before(tick).map(|tick| (tick, seal))).transpose()?;
        let soon = local.clock.tick();
        let link = links.open.get_mut(&from);
        let Some(link) = link.filter(|link| link.timing.beat.is_none_or(|last| last.0.sent < beat.sent)) else {
            return Ok(());
        };
        if beat.echo.is_none() {
            // It cannot read this peer's clock until it has had an answer.
            link.next_beat = link.next_beat.min(local.now + REPEAT);
        }
        if beat.check.is_none() {
            link.timing.forget();
        }
        link.timing.record(
            Beat { echo: beat.echo.filter(|_| check.is_some()), ..beat },
            tick,
            local.now,
            local.terms.rate,
        );
        link.tick = tick;
        link.beat_tick = tick;
        // One that waits is kept, or a peer that is a little ahead would never be compared with.
        link.check = link.check.filter(|waiting| waiting.0 <= soon).or(check);
        Ok(())
    }

    /// Sends each link the changes, answers and heartbeat that are due.
    pub(super) fn speak(&self, local: &Local<impl Simulation>, links: &mut Links) {
        let tick = local.clock.tick();
        let horizon = local.horizon();
        let now = local.now;

        let rank = links.rank(local);
        let is_any_beat_due = links.open.values().any(|link| link.is_beat_due(now, local.config.heartbeat));
        let (side, overruled) =
            if is_any_beat_due { (links.side(local), links.overruled(local)) } else { Default::default() };
        let plays = local.plays();
        // They are taken out so that each can be written to while it is visited.
        let mut open = std::mem::take(&mut links.open);
        let direct = open.values().filter(|link| plays && link.theirs.plays);
        let direct = direct.filter(|link| now - link.heard <= 2 * local.config.heartbeat + 2 * REPEAT);
        let direct: Vec<_> = direct.filter_map(|link| link.player()).collect();
        let mut items = Vec::new();
        for (&connection, link) in &mut open {
            // An offer that is too old to be taken is still repeated, to draw an answer from one who took it in time.
            link.owed.retain(|id, _| id.1 > horizon && self.log.get(*id).is_some());
            let due = link.owed.iter_mut().filter(|(_, due)| due.is_none_or(|due| due <= now));
            for (id, due) in due.take(CHANGES_PER_FRAME) {
                *due = Some(now + if due.is_none() { REPEAT } else { 2 * REPEAT });
                items.extend(self.log.get(*id).map(|change| Item::Change(ChangeMessage::of(*id, change, tick))));
            }
            let beats = link.is_beat_due(now, local.config.heartbeat);
            if beats {
                link.next_beat = now + local.config.heartbeat;
                link.last_beat = now;
                link.unanswered.extend(local.players().chain(self.log.authors()).take(4 * PLAYER_LIMIT));
                items.push(Item::Beat(Beat {
                    sent: now.as_millis() as u64,
                    echo: link.timing.echo(now),
                    fraction: (local.clock.moment().fraction() * 256.0) as u8,
                    rank,
                    side,
                    overrules: overruled.contains(&connection),
                    check: local
                        .history
                        .rollback
                        .as_ref()
                        .map(|it| (Age::of(it.base(), tick), local.history.audit.newest().brief())),
                }));
            }
            if !link.unanswered.is_empty() && (link.next_answer <= now || !items.is_empty()) {
                link.next_answer = now + 2 * REPEAT;
                let authors = std::mem::take(&mut link.unanswered).into_iter();
                items
                    .extend(authors.map(|author| Item::Holding(self.holding(local, author, direct.contains(&author)))));
            }
            Self::pack(links, connection, tick, &mut items);
        }
        links.open = open;
    }

    fn holding(&self, local: &Local<impl Simulation>, author: PlayerId, direct: bool) -> Holding {
        let now = local.clock.tick();
        let held = self.log.by(author).filter(|(_, change)| change.status != Acceptance::Withdrawn);
        let ticks: Vec<_> = held.map(|(tick, _)| tick).collect();
        let newest = ticks.last().copied().unwrap_or(now);
        let newest = Age::of(newest, now);
        let alive = local.contacts.alive(author).map(|alive| Age::of(alive, now));
        Holding { author, alive, direct, newest, bits: Holding::bits_of(&ticks) }
    }

    /// Sends `items` in as few datagrams as they fit.
    fn pack(links: &mut Links, to: ConnectionId, tick: Tick, items: &mut Vec<Item>) {
        let mut items = items.drain(..).peekable();
        while items.peek().is_some() {
            links.post(to, Channel::Datagram, |out| {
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
