//! What a peer says for itself: its intent, its joining and leaving, and the dropping of the silent.

use std::sync::Arc;

use super::Simulation;
use super::gossip::Gossip;
use super::links::Links;
use super::local::Local;
use super::log::{Acceptance, Change};
use super::roster::PLAYER_LIMIT;
use super::wire::DROP_LIMIT;
use crate::base::codec::Sampled;
use crate::base::id::PlayerId;
use crate::base::tick::Tick;

/// The change to offer for `stamp`, if the roster does not already say what this peer wants. That also joins,
/// leaves, and repeats an intent that no one took.
pub(super) fn change_to_offer<S: Simulation>(
    local: &Local<S>,
    links: &Links,
    gossip: &Gossip<S::Intent>,
    stamp: Tick,
    wanted: Option<Arc<Sampled<S::Intent>>>,
) -> Option<Change<S::Intent>> {
    let held = held_intent(local);
    let drops = to_drop(local, gossip);
    let unchanged = wanted.as_ref().map(|it| &it.bytes) == held.as_ref().map(|it| &it.bytes);
    if (unchanged && drops.is_empty()) || (held.is_none() && !may_join(local, links)) {
        return None;
    }
    Some(Change { intent: wanted, drops, status: Acceptance::Offered, arrived: stamp })
}

/// This peer's intent as the roster has it.
pub(super) fn held_intent<S: Simulation>(local: &Local<S>) -> Option<Arc<Sampled<S::Intent>>> {
    local.roster()?.get(local.me).map(|member| Arc::clone(&member.intent))
}

/// A join needs room, and a player to witness it unless all have gone silent.
fn may_join<S: Simulation>(local: &Local<S>, links: &Links) -> bool {
    let is_witnessed = links.witnesses(local).next().is_some();
    local.players().count() < PLAYER_LIMIT && (is_witnessed || local.players().all(|player| is_silent(local, player)))
}

fn is_silent<S: Simulation>(local: &Local<S>, player: PlayerId) -> bool {
    let since = local.roster().and_then(|roster| roster.get(player)).map(|member| member.since);
    let alive = local.contacts.alive(player).max(since).unwrap_or_default();
    player != local.me && local.clock.tick().since(alive) > local.terms.rate.ticks(local.terms.timeout)
}

/// The silent players, if this peer is the most senior of the rest. Heartbeats have by then gathered each
/// change that anyone has of them, and a player whose last is still to come is not dropped before it.
fn to_drop<S: Simulation>(local: &Local<S>, gossip: &Gossip<S::Intent>) -> Vec<PlayerId> {
    let members = local.roster().map_or(&[][..], |roster| &roster.members);
    let heard = members.iter().filter(|member| !is_silent(local, member.id));
    if heard.min_by_key(|member| member.seniority()).is_none_or(|acting| acting.id != local.me) {
        return Vec::new();
    }
    let is_over = |player: &PlayerId| gossip.log.by(*player).all(|(tick, _)| tick <= local.history.tick());
    local.players().filter(|player| is_silent(local, *player)).filter(is_over).take(DROP_LIMIT).collect()
}
