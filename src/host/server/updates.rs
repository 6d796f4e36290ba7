//! Carrying what has happened from the simulation to the feeds, and their updates to the outbox.

use super::Server;
use super::connections::{Connections, Sessions};
use super::replication::{Occasion, Replication};
use super::simulation::Passing;
use crate::base::id::{ActorId, PlayerId};
use crate::base::tick::Tick;
use crate::gameplay::cue::Cue;
use crate::gameplay::sim::Sighting;
use crate::gameplay::world::Game;

impl<G: Game> Server<G> {
    /// Sends an update to each client that is due for one on the world's tick.
    pub(super) fn send_updates(&mut self) {
        let Self { simulation: truth, connections, replication, clock, .. } = self;
        let Connections { sessions, outbox, .. } = connections;
        let tick = truth.state.world.tick;
        let _span = tracing::trace_span!("replicate", %tick).entered();
        let is_paused = clock.scale() == 0.0 && tick >= clock.moment().tick();
        let occasion = Occasion { tick, now: clock.now(), is_paused };
        replication.expire(&truth.rules, tick, sessions.iter_mut().map(|session| &mut session.feed));
        if !sessions.iter_mut().any(|session| occasion.is_for(&session.feed)) {
            return;
        }

        let written = truth.state.world.take_written();
        truth.find_viewpoints();
        let sent = clock.steady().tick();
        let feeds = sessions.iter_mut().map(|session| (session.receipt(tick, sent), &mut session.feed));
        replication.run(truth, &written, occasion, feeds);

        for (session, player) in sessions.iter_mut().zip(&mut truth.input.players) {
            session.feed.take_pieces(|channel, piece| {
                let write = |out: &mut Vec<u8>| out.extend_from_slice(piece);
                session.stats.bytes_sent += outbox.push(session.connection, channel, write) as u64;
            });
            let perspective = &mut session.feed.perspective;
            if let Some(placements) = perspective.placements.take() {
                player.visibility.placements = placements;
                if let Some(in_view) = &mut player.in_view {
                    std::mem::swap(in_view, &mut perspective.in_view);
                }
            }
        }
    }

    /// Queues a cue of `tick` for `hearers`, who are in order. Whoever runs `root` predicts it.
    pub(super) fn announce_cue(&mut self, cue: &Cue, root: ActorId, tick: Tick, hearers: &[PlayerId]) {
        if !hearers.is_empty() {
            let _span = tracing::trace_span!("witness").entered();
            let tell = self.replication.announce(cue, root, tick);
            self.connections.sessions.visit_each_of(hearers, |session| tell(&mut session.feed));
        }
    }
}

/// Notes one end of an actor's life for those who can see it.
pub(super) fn witness<G: Game>(passing: &Passing<'_, G>, replication: &mut Replication<G>, sessions: &mut Sessions<G>) {
    if passing.players.is_empty() {
        return;
    }
    let _span = tracing::trace_span!("witness").entered();
    let Some(tell) = replication.witness(passing) else { return };
    let sighting = Sighting::of(passing.rules, passing.world, passing.actor);
    for (session, _) in sessions.iter_mut().zip(passing.players).filter(|(_, player)| sighting.is_seen_by(player)) {
        tell(&mut session.feed);
    }
}
