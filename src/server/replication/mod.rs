//! Turning the world into each client's updates.

mod catalog;
mod feed;
mod plan;

pub(super) use catalog::Catalog;
pub(super) use feed::Feed;
pub(super) use plan::Plan;

use super::{Server, ServerEvent};
use crate::protocol::{Echo, WINDOW};
use crate::tick::{Lag, Tick};
use crate::world::Game;

impl<G: Game> Server<G> {
    /// Sends an update to each client that has become due for one since the world was at `before`.
    pub(super) fn replicate(&mut self, before: Tick) {
        let (tick, window) = (self.world.tick, self.rules.rate().ticks(WINDOW));
        let mut any_due = false;
        for session in &mut self.sessions {
            session.feed.expire(tick - window);
            any_due |= session.feed.is_due(before, tick);
        }
        if !any_due {
            return;
        }
        let _span = tracing::trace_span!("replicate", %tick).entered();
        self.catalog.refresh(&self.rules, &mut self.world, |fault| {
            tracing::error!(%fault);
            self.events.offer(ServerEvent::Fault(fault));
        });
        for session in &mut self.sessions {
            session.viewpoint = None;
            session.feed.owned.clear();
        }
        for actor in self.world.iter() {
            let index =
                actor.roles.owner.and_then(|owner| self.sessions.binary_search_by_key(&owner, |it| it.player).ok());
            if let Some(session) = index.map(|index| &mut self.sessions[index]) {
                session.feed.owned.push(actor.id);
                session.viewpoint = session.viewpoint.or(actor.roles.controller.map(|_| actor.id));
            }
        }
        // A client is sent nothing until it has spoken, so no datagram overtakes its welcome.
        for session in
            self.sessions.iter_mut().filter(|session| session.feed.is_due(before, tick) && session.packets > 0)
        {
            let viewer = session.viewer(&self.rules, &self.world);
            self.plan.survey(&mut session.feed, &mut self.catalog, &self.rules, &self.world, viewer);
            let (packet, arrived) = session.newest_packet;
            let progress = plan::Progress {
                tick,
                handled: session.intake.handled,
                queued: session.intake.commands.len() as u16,
                inputs_ahead: session.intake.newest_input().since(tick) as u16,
                echo: Echo { packet, arrived: Lag::between(arrived, tick + 1), lost: session.packets_lost() },
            };
            if let Some(channel) = self.plan.choose(&mut session.feed, progress) {
                let write = |out: &mut Vec<u8>| {
                    self.plan.write(&mut session.feed, &self.catalog, progress, channel, self.now, out)
                };
                session.stats.bytes_sent += self.outbox.push(session.connection, channel, write) as u64;
            }
        }
    }
}
