//! Turning the world into each client's updates.
//!
//! The world is encoded once, into a [`WorldSnapshot`] that nothing can change. Each client's update is then made
//! from that, its own [`Feed`] and a [`Plan`] for scratch, so no feed depends on another.

mod catalog;
mod deltas;
mod feed;
mod foresight;
mod lives;
mod plan;

pub(super) use feed::Feed;
pub(super) use plan::Receipt;

use self::catalog::Catalog;
use self::lives::Lives;
use self::plan::{Delivery, Plan};
use super::clock::ServerClock;
use super::connections::{Connections, Sessions};
use super::simulation::{Passing, TrueWorld};
use crate::id::ActorId;
use crate::protocol::WINDOW;
use crate::sim::TickInput;
use crate::tick::Tick;
use crate::world::{Game, Rules, World};

/// The world at one tick, with each actor's encodings.
struct WorldSnapshot<'a, G: Game> {
    rules: &'a Rules<G>,
    world: &'a World<G::Body>,
    catalog: &'a Catalog<G>,
    input: &'a TickInput<G::Input, G::Body>,
    /// For how many ticks a change of timeline can matter to a shot.
    switch_memory: u64,
}

pub(super) struct Replication<G: Game> {
    catalog: Catalog<G>,
    plan: Plan<G>,
    lives: Lives<G>,
    changed: Vec<ActorId>,
    switch_memory: u64,
}

impl<G: Game> Replication<G> {
    /// A client takes `switching` ticks to draw an actor from one timeline to another.
    pub(super) fn new(rules: &Rules<G>, switching: u64) -> Self {
        Self {
            catalog: Catalog::new(rules),
            plan: Plan::new(),
            lives: Lives::new(),
            changed: Vec::new(),
            switch_memory: switching + rules.rate().ticks(WINDOW) / 2,
        }
    }

    /// Notes one end of an actor's life, for the next updates.
    pub(super) fn witness(&mut self, passing: &Passing<'_, G>, sessions: &mut Sessions<G>) {
        self.lives.witness(passing, &self.catalog.blank.encoded, sessions);
    }

    /// Sends an update to each client that has become due for one since the world was at `before`.
    pub(super) fn run(
        &mut self,
        truth: &mut TrueWorld<G>,
        connections: &mut Connections<G>,
        before: Tick,
        clock: &ServerClock,
    ) {
        let TrueWorld { rules, state, input, work, .. } = truth;
        let Connections { sessions, outbox, .. } = connections;
        let tick = state.world.tick;
        let oldest = tick - rules.rate().ticks(WINDOW);
        // No update follows the one that begins a pause, so that one must arrive.
        let delivery = if clock.scale() == 0.0 { Delivery::Sure } else { Delivery::Quick };
        let is_due = |feed: &Feed| match delivery {
            Delivery::Sure => feed.newest < Some(tick),
            Delivery::Quick => feed.is_due(before, tick),
        };
        let mut any_due = false;
        sessions.visit(|session| {
            session.feed.expire(oldest);
            any_due |= is_due(&session.feed);
        });
        if !any_due {
            return;
        }

        let _span = tracing::trace_span!("replicate", %tick).entered();
        state.world.take_changed(&mut self.changed);
        self.catalog.refresh(rules, &state.world, &self.changed, &mut work.output.faults);

        sessions.visit_with(&mut input.players, |session, player| {
            session.feed.owned.clear();
            player.visibility.viewpoint = None;
        });
        for actor in state.world.iter() {
            if let Some(owner) = actor.roles.owner
                && let (Some(session), Some(player)) = (sessions.of_mut(owner), input.of_mut(owner))
            {
                session.feed.owned.push(actor.id);
                if actor.roles.controller.is_some() {
                    player.visibility.viewpoint.get_or_insert(actor.id);
                }
            }
        }

        let snapshot = WorldSnapshot {
            rules,
            world: &state.world,
            catalog: &self.catalog,
            input,
            switch_memory: self.switch_memory,
        };
        let plan = &mut self.plan;
        plan.begin(&snapshot);
        sessions.visit_with(&input.players, |session, player| {
            let Some(receipt) = session.receipt(tick, clock.steady().tick()).filter(|_| is_due(&session.feed)) else {
                return;
            };
            let feed = &mut session.feed;
            work.output.faults.extend(plan.survey(&snapshot, feed, player));
            if let Some(channel) = plan.choose(feed, receipt, delivery) {
                let write = |out: &mut Vec<u8>| plan.write(tick, feed, channel, clock.now(), out);
                session.stats.bytes_sent += outbox.push(session.connection, channel, write) as u64;
            }
        });
        sessions.visit_with(&mut input.players, |session, player| {
            if let Some(placements) = session.feed.placements.take() {
                player.visibility.placements = placements;
            }
        });
    }
}
