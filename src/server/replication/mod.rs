//! Turning the world into each client's updates.
//!
//! The world is encoded once, into a [`WorldSnapshot`] that nothing can change. Each client's update is then made
//! from that, its own [`Feed`] and a [`Plan`] for scratch, so no feed depends on another.

mod catalog;
mod deltas;
mod feed;
mod plan;

use std::time::Duration;

pub(super) use feed::Feed;
pub(super) use plan::Receipt;

use self::catalog::Catalog;
use self::plan::Plan;
use super::connections::Connections;
use super::simulation::TrueWorld;
use crate::id::ActorId;
use crate::protocol::WINDOW;
use crate::tick::Tick;
use crate::world::{Game, Rules, World};

/// The world at one tick, with each actor's encodings.
struct WorldSnapshot<'a, G: Game> {
    rules: &'a Rules<G>,
    world: &'a World<G::Body>,
    catalog: &'a Catalog<G>,
}

pub(super) struct Replication<G: Game> {
    catalog: Catalog<G>,
    plan: Plan,
    changed: Vec<ActorId>,
}

impl<G: Game> Replication<G> {
    pub(super) fn new(rules: &Rules<G>) -> Self {
        Self { catalog: Catalog::new(rules), plan: Plan::default(), changed: Vec::new() }
    }

    /// Sends an update to each client that has become due for one since the world was at `before`.
    pub(super) fn run(
        &mut self,
        truth: &mut TrueWorld<G>,
        connections: &mut Connections<G>,
        before: Tick,
        now: Duration,
    ) {
        let TrueWorld { rules, state, input, work, .. } = truth;
        let Connections { sessions, outbox, .. } = connections;
        let tick = state.world.tick;
        let oldest = tick - rules.rate().ticks(WINDOW);
        let mut any_due = false;
        sessions.visit(|session| {
            session.feed.expire(oldest);
            any_due |= session.feed.is_due(before, tick);
        });
        if !any_due {
            return;
        }

        let _span = tracing::trace_span!("replicate", %tick).entered();
        state.world.take_changed(&mut self.changed);
        self.catalog.refresh(rules, &state.world, &self.changed, &mut work.output.faults);
        let snapshot = WorldSnapshot { rules, world: &state.world, catalog: &self.catalog };

        sessions.visit_with(&mut input.players, |session, player| {
            session.feed.owned.clear();
            player.visibility.viewpoint = None;
        });
        for actor in snapshot.world.iter() {
            if let Some(owner) = actor.roles.owner
                && let (Some(session), Some(player)) = (sessions.of_mut(owner), input.of_mut(owner))
            {
                session.feed.owned.push(actor.id);
                if actor.roles.controller.is_some() {
                    player.visibility.viewpoint.get_or_insert(actor.id);
                }
            }
        }

        let plan = &mut self.plan;
        plan.begin(&snapshot);
        sessions.visit_with(&input.players, |session, player| {
            let Some(receipt) = session.receipt(tick).filter(|_| session.feed.is_due(before, tick)) else { return };
            let feed = &mut session.feed;
            plan.survey(&snapshot, feed, player);
            if let Some(channel) = plan.choose(feed, receipt) {
                let write = |out: &mut Vec<u8>| plan.write(&snapshot, feed, channel, now, out);
                session.stats.bytes_sent += outbox.push(session.connection, channel, write) as u64;
            }
        });
    }
}
