//! Choosing what goes into one client's update, and writing it.

use std::borrow::Cow;
use std::ops::{Range, RangeInclusive};
use std::sync::Arc;
use std::time::Duration;

use super::WorldSnapshot;
use super::catalog::Version;
use super::deltas::Deltas;
use super::feed::{Feed, Sending, Sent, SentActor};
use super::foresight::{Choice, Edition, ForeseenVersions, Standing};
use crate::codec;
use crate::id::ActorId;
use crate::net::{Channel, MAX_DATAGRAM, MAX_RELIABLE};
use crate::protocol::{BASES_KEPT, Base, Departure, Down, Glimpse, Timing, Update, number_len, write_head};
use crate::sim::PlayerInput;
use crate::tick::Tick;
use crate::world::{Fault, Game, World};

/// The least and the most share of the budget that an actor can be given, so that none starves.
const SHARES: RangeInclusive<f32> = 0.01..=100.0;

/// How far the server has got with what the client sent.
#[derive(Clone, Copy)]
pub(in crate::server) struct Receipt {
    pub(in crate::server) tick: Tick,
    pub(in crate::server) handled: u64,
    pub(in crate::server) queued: u16,
    pub(in crate::server) inputs_ahead: u16,
    pub(in crate::server) timing: Timing,
}

/// How an update is to travel.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Delivery {
    /// As a datagram if it fits one.
    Quick,
    /// Reliably, and whole whatever the budget.
    Sure,
}

/// More than the id, tick and counts that go with the body of a birth.
const BIRTH_OVERHEAD: usize = 28;

/// An actor that the client lacks the present version of.
struct Wanted {
    id: ActorId,
    replica: usize,
    version: Arc<Version>,
    /// The most bytes that go with it to say how it began. It is zero if nothing does.
    birth: usize,
    /// Infinite for one that must be sent.
    priority: f32,
    base: Base,
    delta: Range<usize>,
    chosen: bool,
}

impl Wanted {
    /// Its size after the entry of `previous`.
    fn size(&self, previous: ActorId) -> usize {
        let age = match self.base {
            Base::Common => 0,
            Base::Aged(age) => number_len(age),
            Base::Blank => 1,
        };
        number_len(self.id.0 - previous.0) + age + self.delta.len() + self.birth
    }
}

/// Storage that is reused from one client to the next.
pub(super) struct Plan<G: Game> {
    deltas: Deltas,
    foreseen: ForeseenVersions<G>,
    births: Vec<(ActorId, Glimpse)>,
    visible: Vec<usize>,
    wanted: Vec<Wanted>,
    departures: Vec<(ActorId, Departure)>,
    replicas: Vec<SentActor>,
    by_priority: Vec<usize>,
    header: Vec<u8>,
}

impl<G: Game> Plan<G> {
    pub(super) fn new() -> Self {
        Self {
            deltas: Deltas::default(),
            foreseen: ForeseenVersions::new(),
            births: Vec::new(),
            visible: Vec::new(),
            wanted: Vec::new(),
            departures: Vec::new(),
            replicas: Vec::new(),
            by_priority: Vec::new(),
            header: Vec::new(),
        }
    }
    /// Makes ready for the feeds of a new snapshot.
    pub(super) fn begin(&mut self, snapshot: &WorldSnapshot<'_, G>) {
        self.foreseen.begin(snapshot);
        self.deltas.reset(snapshot.world.ids().len());
    }

    /// Finds what the client can see, what it has stopped seeing, and what it lacks.
    pub(super) fn survey(
        &mut self,
        snapshot: &WorldSnapshot<'_, G>,
        feed: &mut Feed,
        player: &PlayerInput<G::Input>,
    ) -> Option<Fault> {
        let &WorldSnapshot { rules, world, catalog, .. } = snapshot;
        let viewer = player.visibility.viewer(rules, world, player.player);
        let tick = world.tick;
        let game = rules.game();
        self.visible.clear();
        match &player.visibility.interest {
            None => self.visible.extend(0..world.ids().len()),
            Some(interest) => {
                self.visible.extend(interest.iter().chain(&feed.owned).filter_map(|id| world.slot(*id)));
                self.visible.sort_unstable();
                self.visible.dedup();
            }
        }
        let is_owned = |slot: usize| world.at(slot).is_owned_by(viewer.player);
        self.visible.retain(|&slot| game.can_see(viewer, rules.view(world.at(slot), tick)) || is_owned(slot));

        self.departures.clear();
        if !feed.replicas.iter().map(|replica| replica.id).eq(self.visible.iter().map(|slot| world.ids()[*slot])) {
            self.match_replicas(feed, world);
        }
        take_in_news(snapshot, feed);

        self.wanted.clear();
        let mut choice = Choice::new(snapshot, viewer, player.origin, feed);
        let mut placements = Vec::new();
        let mut slots = self.visible.iter().copied().peekable();
        for (index, replica) in feed.replicas.iter_mut().enumerate() {
            let Some(slot) = slots.next_if(|slot| world.ids()[*slot] == replica.id) else { continue };
            replica.leaving = None;
            let edition = choice.decide(world.at(slot), replica, &mut placements);
            let version = match edition {
                Edition::Owned => catalog.owned(slot),
                Edition::Watched => catalog.watched(slot),
                Edition::Chosen | Edition::Pushed | Edition::Nudged => {
                    self.foreseen.get(snapshot, world.at(slot), edition)
                }
            };
            let held = replica.acknowledged.as_ref();
            let held_at = held.map_or(Tick::ZERO, |held| held.0);
            // An acknowledged version is not enough: a later update may have carried another.
            if held.is_some() && replica.last_sent.0 == version.number && replica.last_sent.1 <= held_at {
                continue;
            }
            let held = held.filter(|held| replica.sendings - held.1.count < BASES_KEPT as u64);
            let base = match held {
                Some(_) if Some(held_at) == feed.base => Base::Common,
                Some(_) => Base::Aged(tick.since(held_at)),
                None => Base::Blank,
            };
            let share = game.priority(viewer, rules.view(world.at(slot), tick));
            replica.priority += if share.is_nan() { 1.0 } else { share.clamp(*SHARES.start(), *SHARES.end()) };
            let priority =
                if edition.is_simulated() || replica.urgent > held_at { f32::INFINITY } else { replica.priority };
            let delta = self.deltas.find_or_write(slot, held.map_or(&catalog.blank, |held| &held.1.version), version);
            self.wanted.push(Wanted {
                id: replica.id,
                replica: index,
                version: Arc::clone(version),
                birth: feed.births.get(&replica.id).map_or(0, |birth| birth.body.bytes().len() + BIRTH_OVERHEAD),
                priority,
                base,
                delta,
                chosen: true,
            });
        }
        feed.placements = Some(placements);
        choice.finish(feed)
    }

    /// Adds a replica for each actor that has come into view, and sees off those that have left it.
    fn match_replicas<B>(&mut self, feed: &mut Feed, world: &World<B>) {
        std::mem::swap(&mut feed.replicas, &mut self.replicas);
        let mut known = self.replicas.drain(..).peekable();
        for next in self.visible.iter().map(|slot| Some(world.ids()[*slot])).chain([None]) {
            while let Some(mut replica) = known.next_if(|replica| next.is_none_or(|next| replica.id < next)) {
                if replica.leaving.is_none() {
                    replica.leaving =
                        Some(if world.get(replica.id).is_some() { Departure::Hidden } else { Departure::Despawned });
                    replica.left_at = world.tick;
                    replica.acknowledged = None;
                    replica.standing = Standing::default();
                }
                if replica.sendings > 0 && feed.base < Some(replica.left_at) {
                    self.departures.extend(replica.leaving.map(|departure| (replica.id, departure)));
                    feed.replicas.push(replica);
                }
            }
            let Some(id) = next else { break };
            feed.replicas.push(known.next_if(|replica| replica.id == id).unwrap_or(SentActor {
                id,
                acknowledged: None,
                sendings: 0,
                last_sent: (0, Tick::ZERO),
                urgent: Tick::ZERO,
                priority: 0.0,
                leaving: None,
                left_at: world.tick,
                standing: Standing::default(),
            }));
        }
    }

    fn write_header(
        &mut self,
        feed: &Feed,
        Receipt { tick, handled, queued, inputs_ahead, timing }: Receipt,
        complete: bool,
    ) {
        let update = Update {
            tick,
            drift: timing.sent.get().wrapping_sub(tick.get()).cast_signed(),
            base_age: feed.base.map_or(0, |base| tick.since(base)),
            complete,
            handled,
            queued,
            inputs_ahead,
            echo: timing.echo,
            verdicts: Cow::Borrowed(&feed.verdicts),
            cues: Cow::Borrowed(&feed.cues),
            departures: Cow::Borrowed(&self.departures),
            births: Cow::Borrowed(&self.births),
            farewells: Cow::Borrowed(&feed.farewells),
        };
        self.header.clear();
        codec::put(&Down::Update(update), &mut self.header);
    }

    /// Picks the actors that fit the budget, and the channel. It is `None` if the update has to wait.
    pub(super) fn choose(&mut self, feed: &mut Feed, receipt: Receipt, delivery: Delivery) -> Option<Channel> {
        feed.earn();
        self.births.clear();
        self.write_header(feed, receipt, true);
        let channel = self.fit(feed, delivery)?;
        let newborn = self.wanted.iter().filter(|wanted| wanted.chosen && wanted.birth > 0);
        self.births.extend(newborn.filter_map(|wanted| Some((wanted.id, feed.births.get(&wanted.id)?.clone()))));
        let complete = self.wanted.iter().all(|wanted| wanted.chosen);
        if !complete || !self.births.is_empty() {
            self.write_header(feed, receipt, complete);
        }
        Some(channel)
    }

    fn fit(&mut self, feed: &Feed, delivery: Delivery) -> Option<Channel> {
        let credit = usize::try_from(feed.credit).unwrap_or(0);
        let sizes = self
            .wanted
            .iter()
            .scan(ActorId::NOBODY, |previous, wanted| Some(wanted.size(std::mem::replace(previous, wanted.id))));
        if delivery == Delivery::Quick && self.header.len() + sizes.sum::<usize>() <= credit.min(MAX_DATAGRAM) {
            return Some(Channel::Datagram);
        }

        self.by_priority.clear();
        self.by_priority.extend(0..self.wanted.len());
        self.by_priority
            .sort_unstable_by(|a, b| self.wanted[*b].priority.total_cmp(&self.wanted[*a].priority).then(a.cmp(b)));
        let (needed, optional) = self
            .by_priority
            .split_at(self.by_priority.partition_point(|index| self.wanted[*index].priority.is_infinite()));
        // Leaving entries out widens the gaps between ids, so each is counted as if it came first.
        let size = |index: &usize| self.wanted[*index].size(ActorId::NOBODY);
        let mut total = self.header.len() + needed.iter().map(size).sum::<usize>();
        // The most deserving of the rest goes whatever the budget, so that none starves.
        let first = optional.first().map_or(0, size);
        let (channel, room) = match feed.may_send_reliably() {
            _ if delivery == Delivery::Sure && total + first <= MAX_RELIABLE => (Channel::Reliable, MAX_RELIABLE),
            true if total + first > MAX_DATAGRAM && total + first <= MAX_RELIABLE => (Channel::Reliable, MAX_RELIABLE),
            _ if total <= MAX_DATAGRAM => (Channel::Datagram, MAX_DATAGRAM),
            _ => return None,
        };
        let room = if delivery == Delivery::Sure { room } else { credit.max(total + first).min(room) };

        for &index in optional {
            let wanted = &mut self.wanted[index];
            let size = wanted.size(ActorId::NOBODY);
            wanted.chosen = total + size <= room;
            total += if wanted.chosen { size } else { 0 };
        }
        Some(channel)
    }

    pub(super) fn write(&mut self, tick: Tick, feed: &mut Feed, channel: Channel, now: Duration, out: &mut Vec<u8>) {
        let start = out.len();
        let mut previous = ActorId::NOBODY;
        let mut actors = feed.spare.pop().unwrap_or_default();
        out.extend_from_slice(&self.header);
        for wanted in self.wanted.drain(..).filter(|wanted| wanted.chosen) {
            write_head(
                wanted.id,
                std::mem::replace(&mut previous, wanted.id),
                wanted.base,
                self.deltas.get(&wanted.delta),
                out,
            );
            let replica = &mut feed.replicas[wanted.replica];
            let version = wanted.version;
            replica.sendings += 1;
            replica.priority = 0.0;
            if replica.last_sent.0 != version.number {
                replica.last_sent = (version.number, tick);
            }
            actors.push(Sending { id: wanted.id, version, count: replica.sendings });
        }
        feed.credit -= (out.len() - start) as i64;
        feed.newest = Some(tick);
        feed.in_flight.push_back(Sent { tick, at: now, actors });
        // It is sure to arrive, so later updates build on it at once. The client drops any that overtakes it, as
        // if that were lost.
        if channel == Channel::Reliable {
            feed.reliable.push_back((tick, out.len() - start));
            feed.settle(tick);
        }
    }
}

/// Marks the replicas with what has happened since the last update.
fn take_in_news<G: Game>(snapshot: &WorldSnapshot<'_, G>, feed: &mut Feed) {
    let tick = snapshot.world.tick;
    // A cue is drawn on its actor, so the actor goes with it whatever the budget.
    let new_cues = feed.cues.iter().rev().take_while(|cue| Some(cue.tick) > feed.newest);
    let mut cued: Vec<_> = new_cues.map(|cue| cue.what.target).collect();
    cued.sort_unstable();
    if !feed.farewells_if_cued.is_empty() {
        let needed = feed.farewells_if_cued.drain(..).filter(|farewell| cued.binary_search(&farewell.actor).is_ok());
        feed.farewells.extend(needed);
        feed.farewells.sort_by_key(|farewell| farewell.last.tick);
    }
    feed.touched.append(&mut cued);
    while let Some(id) = feed.touched.pop() {
        if let Some(replica) = feed.replica(id) {
            replica.urgent = tick;
        }
    }
    let mut pushed = std::mem::take(&mut feed.pushed);
    for (id, drawn) in pushed.drain(..) {
        if let Some(replica) = feed.replica(id) {
            replica.standing.push(snapshot, drawn);
        }
    }
    feed.pushed = pushed;
    let mut births = std::mem::take(&mut feed.births);
    births.retain(|id, _| feed.replica(*id).is_some_and(|it| it.acknowledged.is_none() && it.leaving.is_none()));
    feed.births = births;
}
