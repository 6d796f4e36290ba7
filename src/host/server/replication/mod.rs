//! Turning the world into each client's updates.
//!
//! The world is encoded once, into a [`WorldSnapshot`] that nothing can change. Each client's update is then made
//! from that and its own [`Feed`], so no feed depends on another, and any thread can make any of them.

mod backlog;
mod budget;
mod catalog;
mod codes;
mod feed;
mod foresight;
mod pieces;
mod plan;
mod pool;
mod report;
mod sent_actor;
mod snapshot;
mod survey;

use std::sync::Arc;

pub(super) use budget::Budget;
pub(super) use feed::{Feed, Push};
pub(super) use pieces::Receipt;
pub(super) use report::ByteCounter;
pub use report::ByteReport;

use self::catalog::{ActorEncoder, Catalog};
use self::feed::SharedCue;
use self::pieces::UpdateWriter;
use self::plan::{Delivery, Plan, Wanted};
use self::pool::WorkerPool;
use self::snapshot::WorldSnapshot;
use self::survey::Survey;
use super::ServerConfig;
use super::clock::ServerClock;
use super::connections::{Connections, Sessions};
use super::simulation::{Passing, TrueWorld};
use crate::base::id::{ActorId, PlayerId};
use crate::base::tick::Tick;
use crate::gameplay::actor::Standpoint;
use crate::gameplay::cue::Cue;
use crate::gameplay::sim::{Milestone, PlayerInput, TickInput};
use crate::gameplay::world::{Game, Rules, World};
use crate::wire::{Birth, EntryWriter, WINDOW, pack_cue};

/// The making of one client's update.
struct Job<'a, G: Game> {
    feed: &'a mut Feed,
    player: &'a PlayerInput<G::Input>,
    receipt: Receipt,
    delivery: Delivery,
}

/// What a thread reuses from one job to the next.
struct Scratch<G: Game> {
    survey: Survey,
    encoder: ActorEncoder<G>,
    writer: EntryWriter,
}

impl<G: Game> Default for Scratch<G> {
    fn default() -> Self {
        Self { survey: Survey::default(), encoder: ActorEncoder::default(), writer: EntryWriter::default() }
    }
}

impl<G: Game> Scratch<G> {
    fn work<'a, 'j: 'a>(
        &mut self,
        snapshot: &'a WorldSnapshot<'a, G>,
        job: &mut Job<'j, G>,
        wanted: &mut Vec<Wanted<'a>>,
    ) {
        let tick = snapshot.world.tick;
        job.feed.settle(tick, tick - snapshot.rules.rate().ticks(WINDOW));
        self.survey.run(snapshot, job.feed, job.player);
        let mut plan = Plan { snapshot, player: job.player, delivery: job.delivery, cues: &self.survey.cues, wanted };
        plan.list(job.feed, &mut self.encoder);
        UpdateWriter::new(&mut plan, job.feed, &mut self.writer, job.receipt).run();
    }
}

pub(super) struct Replication<G: Game> {
    catalog: Catalog,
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

    /// Notes one end of an actor's life, which falls between updates, for those who can see it.
    pub(super) fn witness(&mut self, passing: &Passing<'_, G>, sessions: &mut Sessions<G>) {
        let &Passing { milestone, actor, world, rules, players } = passing;
        if players.is_empty() {
            return;
        }
        let _span = tracing::trace_span!("witness").entered();
        let Some(state) = self.encoder.encode(rules, actor, Standpoint::STRANGER, None) else { return };
        let tick = world.tick;
        let key = self.catalog.list(actor.id, tick);
        let listing = &mut self.catalog.listings[key];
        listing.copy_roles(actor);
        match milestone {
            Milestone::Born => {
                listing.birth = Some(Birth { tick, body: state.body.clone(), teleports: actor.roles.teleports });
            }
            Milestone::Died => listing.death = Some((tick, state.keep(listing.watched.newest().map(|it| &it.1)))),
        }
        sessions.visit_with(players, |session, player| {
            let feed = &mut session.feed;
            if feed.has_room_for_passings() && player.sees(rules, world, actor) {
                if milestone == Milestone::Born { &mut feed.born } else { &mut feed.died }.push(key);
            }
        });
    }

    /// Queues a cue of `tick` for `hearers`. Whoever runs `root` predicts it.
    pub(super) fn announce(
        &mut self,
        cue: &Cue,
        root: ActorId,
        tick: Tick,
        hearers: &[PlayerId],
        sessions: &mut Sessions<G>,
    ) {
        if hearers.is_empty() {
            return;
        }
        let _span = tracing::trace_span!("witness").entered();
        let [target, root] = [cue.target, root].map(|id| self.catalog.list(id, tick));
        let shared = Arc::new(SharedCue { id: cue.id, target, root, packed: pack_cue(cue, tick) });
        for player in hearers {
            if let Some(session) = sessions.of_mut(*player) {
                session.feed.hear(Arc::clone(&shared), tick);
            }
        }
    }

    /// Sends an update to each client that is due for one on the world's tick.
    pub(super) fn run(&mut self, truth: &mut TrueWorld<G>, connections: &mut Connections<G>, clock: &ServerClock) {
        let TrueWorld { rules, state, input, .. } = truth;
        let Connections { sessions, outbox, .. } = connections;
        let tick = state.world.tick;
        let _span = tracing::trace_span!("replicate", %tick).entered();
        // No update follows the one that begins a pause, so that one must arrive.
        let is_paused = clock.scale() == 0.0 && tick >= clock.moment().tick();
        let is_due = |feed: &Feed| if is_paused { feed.newest < Some(tick) } else { feed.is_due(tick, clock.now()) };
        let mut any_due = false;
        self.catalog.expire(rules, tick);
        sessions.visit(|session| {
            session.feed.expire(tick - rules.rate().ticks(WINDOW));
            any_due |= is_due(&session.feed);
        });
        if !any_due {
            return;
        }

        self.catalog.refresh(rules, &mut state.world, &self.encoders);
        let always_visible = Self::read_roles(rules, &state.world, input, sessions);
        let snapshot = WorldSnapshot {
            rules,
            world: &state.world,
            catalog: &self.catalog,
            input,
            always_visible: &always_visible,
            now: clock.now(),
            switch_memory: self.switch_memory,
            is_counting: self.tally.is_some(),
        };
        let mut jobs = Vec::new();
        for (session, player) in sessions.in_order().into_iter().zip(&input.players) {
            if let Some(receipt) = session.receipt(tick, clock.steady().tick()).filter(|_| is_due(&session.feed)) {
                let usual = if session.feed.budget.is_unlimited() { Delivery::Whole } else { Delivery::Quick };
                let delivery = if is_paused { Delivery::Sure } else { usual };
                jobs.push(Job { feed: &mut session.feed, player, receipt, delivery });
            }
        }
        self.scratches.share(&mut jobs, |scratch, jobs| {
            let mut wanted = Vec::new();
            for job in jobs {
                scratch.work(&snapshot, job, &mut wanted);
            }
        });

        if let Some(tally) = &mut self.tally {
            tally.count_states(rules, &self.catalog, tick);
        }
        sessions.visit_with(&mut input.players, |session, player| {
            let pending_pieces = &mut session.feed.pending_pieces;
            if let Some(tally) = &mut self.tally {
                tally.count_parcels(rules, pending_pieces);
            }
            for (channel, range) in pending_pieces.pieces.drain(..) {
                let write = |out: &mut Vec<u8>| out.extend_from_slice(&pending_pieces.bytes[range]);
                session.stats.bytes_sent += outbox.push(session.connection, channel, write) as u64;
            }
            pending_pieces.bytes.clear();
            if let Some(placements) = session.feed.placements.take() {
                player.visibility.placements = placements;
                if let Some(in_view) = &mut player.in_view {
                    std::mem::swap(in_view, &mut session.feed.in_view);
                }
            }
        });
    }

    /// Lists each player's own actors, and finds where they see from. Returns the slots of the actors that are always
    /// visible.
    fn read_roles(
        rules: &Rules<G>,
        world: &World<G::Body>,
        input: &mut TickInput<G::Input>,
        sessions: &mut Sessions<G>,
    ) -> Vec<usize> {
        let mut always_visible = Vec::new();
        sessions.visit_with(&mut input.players, |session, player| {
            session.feed.owned.clear();
            player.visibility.viewpoint = None;
        });
        for (slot, actor) in world.iter().enumerate() {
            always_visible.extend(actor.roles.is_always_visible.then_some(slot));
            if let Some(owner) = actor.roles.owner
                && let (Some(session), Some(player)) = (sessions.of_mut(owner), input.of_mut(owner))
            {
                session.feed.owned.push(slot);
                if actor.roles.controller.is_some() {
                    player.visibility.viewpoint.get_or_insert(actor.id);
                }
            }
        }
        for visibility in input.players.iter_mut().map(|player| &mut player.visibility) {
            if let Some(sight) = &mut visibility.sight {
                sight.eye = visibility.viewpoint.and_then(|id| rules.locate(world.get(id)?));
            }
        }
        always_visible
    }
}
