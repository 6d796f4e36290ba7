//! What one client has been sent, and what it has acknowledged.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;
use std::time::Duration;

use super::catalog::Version;
use super::foresight::Standing;
use crate::id::ActorId;
use crate::net::{Disconnect, MAX_DATAGRAM};
use crate::protocol::{Departure, Farewell, Glimpse, Notice, Ruling, SentCue};
use crate::sim::Placement;
use crate::tick::{Moment, Tick, TickRate};

/// A client that leaves more verdicts than this unacknowledged is dropped.
const VERDICTS_KEPT: usize = 4096;
/// Past this many unacknowledged cues, or as many farewells, the oldest are not sent.
const CUES_KEPT: usize = 2048;

/// While this many bytes of large updates are unacknowledged, the next waits. With only one at a time, a
/// busy fight would get one update for each round trip.
const RELIABLE_IN_FLIGHT: usize = 32 * 1024;

/// One sending of one actor.
pub(super) struct Sending {
    pub(super) id: ActorId,
    pub(super) version: Arc<Version>,
    /// How many times the actor had been sent by then.
    pub(super) count: u64,
}

/// What a client holds, or may hold, of one actor.
pub(super) struct SentActor {
    pub(super) id: ActorId,
    /// The newest sending that was acknowledged, and the tick of its update.
    pub(super) acknowledged: Option<(Tick, Sending)>,
    pub(super) sendings: u64,
    /// The number of the version that was sent last, and since when it has been the one.
    pub(super) last_sent: (u64, Tick),
    /// It must be in every update until one of this tick or later that carries it is acknowledged.
    pub(super) urgent: Tick,
    pub(super) priority: f32,
    pub(super) leaving: Option<Departure>,
    /// When it last left. The client forgets it then, so no earlier sending can be a base.
    pub(super) left_at: Tick,
    pub(super) standing: Standing,
}

pub(super) struct Sent {
    pub(super) tick: Tick,
    pub(super) at: Duration,
    pub(super) actors: Vec<Sending>,
}

pub(in crate::server) struct Feed {
    pub(in crate::server) verdicts: Vec<Notice<Ruling>>,
    pub(in crate::server) cues: Vec<Notice<SentCue>>,

    pub(in crate::server) ticks_per_update: u16,
    pub(super) owned: Vec<ActorId>,
    pub(super) touched: Vec<ActorId>,
    /// The actors that the player has moved since the last update, each with the moment that they were drawing.
    pub(super) pushed: Vec<(ActorId, Moment)>,
    /// How the actors began that the client has not acknowledged.
    pub(super) births: BTreeMap<ActorId, Glimpse>,
    pub(super) farewells: Vec<Farewell>,
    /// These go into the next update only if a cue on their actor does.
    pub(super) farewells_if_cued: Vec<Farewell>,
    /// What the last update means for traces, until the simulation is given it.
    pub(super) placements: Option<Vec<Placement>>,
    /// How many actors the client foresees, and whether the game wanted more.
    pub(super) foreseen: usize,
    pub(super) is_over_limit: bool,
    /// In order of id.
    pub(super) replicas: Vec<SentActor>,
    pub(super) in_flight: VecDeque<Sent>,
    pub(super) spare: Vec<Vec<Sending>>,
    /// The newest update that the client has, or is sure to get.
    pub(super) base: Option<Tick>,
    /// The updates that are on their way over the reliable channel, and their sizes.
    pub(super) reliable: VecDeque<(Tick, usize)>,
    pub(super) newest: Option<Tick>,
    pub(super) credit: i64,
    bytes_per_update: i64,
}

impl Feed {
    pub(in crate::server) fn new(ticks_per_update: u16, bytes_per_second: u32, rate: TickRate) -> Self {
        Self {
            verdicts: Vec::new(),
            cues: Vec::new(),

            ticks_per_update,
            owned: Vec::new(),
            touched: Vec::new(),
            pushed: Vec::new(),
            births: BTreeMap::new(),
            farewells: Vec::new(),
            farewells_if_cued: Vec::new(),
            placements: None,
            foreseen: 0,
            is_over_limit: false,
            replicas: Vec::new(),
            in_flight: VecDeque::new(),
            spare: Vec::new(),
            base: None,
            reliable: VecDeque::new(),
            newest: None,
            credit: 0,
            bytes_per_update: i64::from(bytes_per_second) * i64::from(ticks_per_update) / i64::from(rate.get()),
        }
    }

    pub(super) fn is_due(&self, before: Tick, now: Tick) -> bool {
        let every = u64::from(self.ticks_per_update);
        before.get() / every < now.get() / every
    }

    pub(in crate::server) fn touch(&mut self, id: ActorId) {
        // Before its first update a client predicts nothing, and no update is there to empty the list.
        if self.newest.is_some() {
            self.touched.push(id);
        }
    }

    pub(in crate::server) fn push(&mut self, id: ActorId, drawn: Moment) {
        if self.newest.is_some() && self.pushed.last().is_none_or(|last| last.0 != id) {
            self.pushed.push((id, drawn));
        }
    }

    pub(super) fn replica(&mut self, id: ActorId) -> Option<&mut SentActor> {
        let index = self.replicas.binary_search_by_key(&id, |replica| replica.id).ok()?;
        Some(&mut self.replicas[index])
    }

    pub(in crate::server) fn is_overloaded(&self) -> bool {
        self.verdicts.len() > VERDICTS_KEPT
    }

    pub(super) fn may_send_reliably(&self) -> bool {
        self.reliable.iter().map(|reliable| reliable.1).sum::<usize>() < RELIABLE_IN_FLIGHT
    }

    /// Adds one update's share of the budget. Savings and debts are both limited.
    pub(super) fn earn(&mut self) {
        const UPDATES_SAVED: i64 = 2;
        const DEBT_OVER_SAVINGS: i64 = 8;
        let savings = (UPDATES_SAVED * self.bytes_per_update).max(MAX_DATAGRAM as i64);
        self.credit = (self.credit + self.bytes_per_update).clamp(-DEBT_OVER_SAVINGS * savings, savings);
    }

    /// Stops waiting for an acknowledgement of what happened before `oldest`. Verdicts are never given up.
    pub(super) fn expire(&mut self, oldest: Tick) {
        let stale = self.cues.partition_point(|cue| cue.tick < oldest);
        self.cues.drain(..stale.max(self.cues.len().saturating_sub(CUES_KEPT)));
        let stale = self.farewells.partition_point(|farewell| farewell.last.tick < oldest);
        self.farewells.drain(..stale.max(self.farewells.len().saturating_sub(CUES_KEPT)));
        self.farewells_if_cued.drain(..self.farewells_if_cued.len().saturating_sub(CUES_KEPT));
        while let Some(sent) = self.in_flight.pop_front_if(|sent| sent.tick < oldest) {
            self.recycle(sent.actors);
        }
    }

    fn recycle(&mut self, mut actors: Vec<Sending>) {
        actors.clear();
        self.spare.push(actors);
    }

    /// Takes the client's word that it has applied the update of `tick`. Returns when that was sent, if this is news.
    pub(in crate::server) fn acknowledge(&mut self, tick: Tick) -> Result<Option<Duration>, Disconnect> {
        if Some(tick) > self.newest {
            return Err(Disconnect::malformed("an update was acknowledged that has not been sent"));
        }
        while self.reliable.pop_front_if(|reliable| reliable.0 <= tick).is_some() {}
        Ok(self.settle(tick))
    }

    pub(super) fn settle(&mut self, tick: Tick) -> Option<Duration> {
        while let Some(sent) = self.in_flight.pop_front_if(|sent| sent.tick < tick) {
            self.recycle(sent.actors);
        }
        let mut sent = self.in_flight.pop_front_if(|sent| sent.tick == tick)?;
        let mut replicas = self.replicas.iter_mut().peekable();
        for sending in sent.actors.drain(..) {
            while replicas.next_if(|replica| replica.id < sending.id).is_some() {}
            if let Some(replica) = replicas.next_if(|replica| replica.id == sending.id && replica.left_at <= tick) {
                replica.acknowledged = Some((tick, sending));
            }
        }
        self.recycle(sent.actors);
        self.base = Some(tick);
        self.verdicts.drain(..self.verdicts.partition_point(|verdict| verdict.tick <= tick));
        self.cues.drain(..self.cues.partition_point(|cue| cue.tick <= tick));
        self.farewells.drain(..self.farewells.partition_point(|farewell| farewell.last.tick <= tick));
        Some(sent.at)
    }
}
