//! The first and last bodies of actors, which fall between updates.

use super::feed::Feed;
use crate::actor::{Actor, Timeline};
use crate::codec::Payload;
use crate::id::ActorId;
use crate::protocol::{Encoded, Farewell, Glimpse, write_changes};
use crate::server::connections::Sessions;
use crate::server::simulation::Passing;
use crate::sim::Milestone;
use crate::world::Game;

/// Past this many that a client has not acknowledged, it is not told how more actors began.
const BIRTHS_KEPT: usize = 4096;
/// With this many unacknowledged and its budget overdrawn, a client is not sent actors that are gone already.
const FAREWELLS_ON_CREDIT: usize = 8;

/// Storage that is reused from one actor to the next.
pub(super) struct Lives<G: Game> {
    projected: Actor<G::Body>,
    encoded: Encoded,
    changes: Vec<u8>,
}

impl<G: Game> Lives<G> {
    pub(super) fn new() -> Self {
        Self {
            projected: Actor::bare(ActorId::NOBODY, G::Body::default()),
            encoded: Encoded::default(),
            changes: Vec::new(),
        }
    }

    /// Tells those who can see it. A body or a state too large for a payload is left out.
    pub(super) fn witness(&mut self, passing: &Passing<'_, G>, blank: &Encoded, sessions: &mut Sessions<G>) {
        let &Passing { milestone, actor, world, rules, players } = passing;
        if players.is_empty() {
            return;
        }
        rules.project(actor, Timeline::Watched, &mut self.projected);
        let Ok(body) = Payload::encode(&self.projected.body) else { return };
        let glimpse = Glimpse { tick: world.tick, body, teleports: actor.roles.teleports };
        let mut state = None;
        sessions.visit_with(players, |session, player| {
            let feed = &mut session.feed;
            if !player.visibility.shows(rules, world, player.player, actor) {
                return;
            }
            match milestone {
                Milestone::Born if feed.births.len() < BIRTHS_KEPT => _ = feed.births.insert(actor.id, glimpse.clone()),
                Milestone::Born => {}
                Milestone::Died => {
                    let state = || state.get_or_insert_with(|| self.whole_state(blank)).clone();
                    see_off(feed, actor.id, glimpse.clone(), state);
                }
            }
        });
    }

    fn whole_state(&mut self, blank: &Encoded) -> Option<Payload> {
        self.encoded.write(&self.projected).ok()?;
        self.changes.clear();
        write_changes(blank, &self.encoded, &mut self.changes);
        Payload::from_bytes(&self.changes).ok()
    }
}

fn see_off(feed: &mut Feed, actor: ActorId, last: Glimpse, state: impl FnOnce() -> Option<Payload>) {
    let replica = feed.replica(actor).filter(|replica| replica.leaving.is_none());
    let was_in_view = replica.is_some();
    let is_known = replica.is_some_and(|replica| replica.acknowledged.is_some());
    let first = feed.births.remove(&actor).filter(|_| !is_known);
    // Despawning ends an actor's abilities, and so may lift what hid it. That must not give it away.
    let was_seen = was_in_view || first.is_some();
    let is_affordable = is_known || feed.credit >= 0 || feed.farewells.len() < FAREWELLS_ON_CREDIT;
    let farewell = Farewell { actor, last, first, state: if is_known { None } else { state() } };
    if was_seen && is_affordable {
        feed.farewells.push(farewell);
    } else {
        feed.farewells_if_cued.push(farewell);
    }
}
