//! Turning the world into each client's updates.
//!
//! The world is encoded once, into a [`WorldSnapshot`] that nothing can change. Each client's update is then made
//! from that and its own [`Feed`], so no feed depends on another, and any thread can make any of them. `update` takes a
//! feed through the stages: `visibility`, `survey` with `foresight`, `plan`, `schedule` and `pieces`.

mod backlog;
mod baseline;
mod budget;
mod catalog;
mod codes;
mod cue_log;
mod edition;
mod encoder;
mod feed;
mod foresight;
mod happenings;
mod in_flight;
mod lineup;
mod listing;
mod marker;
mod pieces;
mod plan;
mod pool;
mod report;
mod runs;
mod schedule;
mod single;
mod snapshot;
mod steady;
mod survey;
mod update;
mod visibility;

use std::time::Duration;

pub(super) use budget::Budget;
pub(super) use feed::Feed;
pub(super) use happenings::Push;
pub(super) use pieces::Receipt;
pub(super) use report::ByteCounter;
pub use report::ByteReport;

use self::catalog::{Catalog, CatalogSource};
use self::codes::CodeStore;
use self::cue_log::{CueLog, SharedCue};
use self::encoder::ActorEncoder;
use self::plan::Delivery;
use self::pool::WorkerPool;
use self::snapshot::{EncodedWorld, WorldSnapshot};
use self::update::{Job, Scratch};
use self::visibility::TeamViews;
use super::config::ServerConfig;
use super::simulation::{Passing, TrueWorld};
use crate::base::id::{ActorId, PlayerId};
use crate::base::tick::Tick;
use crate::gameplay::actor::{Dirty, Standpoint};
use crate::gameplay::cue::Cue;
use crate::gameplay::sim::Milestone;
use crate::gameplay::world::{Game, Rules};
use crate::wire::{BASES_KEPT, WINDOW, pack_cue};

/// When updates may be sent.
#[derive(Clone, Copy)]
pub(super) struct Occasion {
    pub(super) tick: Tick,
    pub(super) now: Duration,
    /// No update follows the one that begins a pause, so that one must arrive.
    pub(super) is_paused: bool,
}

impl Occasion {
    pub(super) fn is_for(self, feed: &Feed) -> bool {
        if self.is_paused { feed.newest() < Some(self.tick) } else { feed.is_due(self.tick, self.now) }
    }
}

pub(super) struct Replication<G: Game> {
    catalog: Catalog,
    cues: CueLog,
    encoder: ActorEncoder<G>,
    encoders: WorkerPool<ActorEncoder<G>>,
    scratches: WorkerPool<Scratch<G>>,
    switch_memory: u64,
    pub(super) tally: Option<ByteCounter<G>>,
}

impl<G: Game> Replication<G> {
    pub(super) fn new(rules: &Rules<G>, config: &ServerConfig) -> Self {
        let rate = rules.rate();
        Self {
            catalog: Catalog::new(rules),
            cues: CueLog::default(),
            encoder: ActorEncoder::default(),
            encoders: WorkerPool::new(config.is_parallel),
            scratches: WorkerPool::new(config.is_parallel),
            switch_memory: rate.ticks(config.switching) + rate.ticks(WINDOW) / 2,
            tally: None,
        }
    }

    /// Whether `actor` could be encoded for `player` in the last update.
    pub(super) fn can_send(&self, actor: ActorId, player: PlayerId) -> bool {
        self.catalog.key(actor).is_none_or(|key| self.catalog.listings[key].can_be_sent_to(player))
    }

    /// Notes one end of an actor's life, which falls between updates. Returns what tells of it to the feed of a player
    /// who sees it, unless the actor cannot be sent.
    pub(super) fn witness(&mut self, passing: &Passing<'_, G>) -> Option<impl Fn(&mut Feed) + use<G>> {
        let &Passing { milestone, actor, world, rules, .. } = passing;
        let state = self.encoder.encode(rules, actor, Standpoint::STRANGER, None)?;
        let key = self.catalog.list(actor.id, world.tick);
        match milestone {
            Milestone::Born => self.catalog.listings[key].note_birth(world.tick, actor, state),
            Milestone::Died => self.catalog.listings[key].note_death(world.tick, actor, state),
        }
        Some(move |feed: &mut Feed| feed.happenings.witness(milestone, key))
    }

    /// Packs a cue of `tick`, which whoever runs `root` predicts. Returns what queues it for a hearer's feed.
    pub(super) fn announce(&mut self, cue: &Cue, root: ActorId, tick: Tick) -> impl Fn(&mut Feed) + use<G> {
        let [target, root] = [cue.target, root].map(|id| self.catalog.list(id, tick));
        let number = self.cues.add(tick, SharedCue { id: cue.id, target, root, packed: pack_cue(cue, tick) });
        move |feed: &mut Feed| feed.happenings.hear(number, tick)
    }

    /// Lets go of what is too old to be told at `tick`.
    pub(super) fn expire<'f>(&mut self, rules: &Rules<G>, tick: Tick, feeds: impl Iterator<Item = &'f mut Feed>) {
        let oldest = tick - rules.rate().ticks(WINDOW);
        self.catalog.expire(rules, tick);
        self.cues.expire(oldest);
        feeds.for_each(|feed| feed.happenings.expire(oldest));
    }

    /// Leaves an update in each feed that is due for one, and has a receipt. There is a feed for each player, in order.
    /// `written` says for each slot what has become of its actor since the last time.
    pub(super) fn run<'f>(
        &mut self,
        truth: &TrueWorld<G>,
        written: &[Dirty],
        occasion: Occasion,
        feeds: impl Iterator<Item = (Option<Receipt>, &'f mut Feed)>,
    ) {
        let TrueWorld { rules, state, input, .. } = truth;
        let Occasion { tick, now, is_paused } = occasion;
        let oldest_base = tick - rules.rate().ticks(BASES_KEPT);
        let mut needed_from = tick;
        let mut jobs = Vec::new();
        for ((receipt, feed), player) in feeds.zip(&input.players) {
            if feed.newest().is_some() {
                needed_from = needed_from.min(feed.lineup.baselines.oldest);
            }
            if let Some(receipt) = receipt.filter(|_| occasion.is_for(feed)) {
                let usual = if feed.budget.is_unlimited() { Delivery::Whole } else { Delivery::Quick };
                jobs.push(Job { feed, player, receipt, delivery: if is_paused { Delivery::Sure } else { usual } });
            }
        }

        let world = &state.world;
        let store = CodeStore::new(written.len());
        let common = update::common_footings(&jobs, written.len());
        let oldest = needed_from.max(oldest_base);
        self.catalog
            .refresh(&CatalogSource { rules, world, written, oldest, common: &common, store: &store }, &self.encoders);
        let encoded = EncodedWorld {
            catalog: &self.catalog,
            cues: &self.cues,
            store,
            tick,
            oldest_news: tick - rules.rate().ticks(WINDOW),
            oldest_base,
            now,
            is_counting: self.tally.is_some(),
        };
        let snapshot = WorldSnapshot { encoded, rules, world, input, switch_memory: self.switch_memory };
        let teams = TeamViews::new(&snapshot, jobs.iter().map(|job| job.player));
        self.scratches.share(&mut jobs, |scratch, jobs| scratch.work(&snapshot, &teams, jobs));

        if let Some(tally) = &mut self.tally {
            tally.count_states(rules, &snapshot.encoded);
            jobs.iter_mut().for_each(|job| tally.count_parcels(rules, &mut job.feed.pending_pieces));
        }
    }
}
