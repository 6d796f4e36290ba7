//! Whose clock and whose history a peer gives way to.
//!
//! Peers whose clocks have parted cannot swap changes, so one side must take the other's state. The side that is behind
//! decides. It follows the other unless it is itself the larger, and then it says so in its heartbeats.

use std::cmp::Ordering;
use std::collections::BTreeSet;
use std::time::Duration;

use super::link::PeerLink;
use super::links::Links;
use super::local::Local;
use super::roster::{Member, Roster};
use super::wire::Rank;
use super::{PeerPhase, Simulation};
use crate::id::PlayerId;
use crate::net::ConnectionId;
use crate::tick::Tick;

/// How many ticks the clock of `link` is ahead of this peer's, if it has had a heartbeat lately.
fn lead<S: Simulation>(link: &PeerLink, local: &Local<S>) -> Option<f64> {
    let (_, came) = link.timing.beat.filter(|_| link.rank().is_some())?;
    let age = Some(local.terms.rate.fractional(local.now - came)).filter(|age| *age <= local.terms.quiet as f64)?;
    Some(link.beat_tick.get() as f64 + age - local.clock.moment().ticks())
}

fn is_far_ahead<S: Simulation>(link: &PeerLink, local: &Local<S>) -> bool {
    lead(link, local).is_some_and(|lead| lead > local.terms.longest_jump() as f64)
}

/// It is well within a jump, so that no one counts as on a peer's side who takes that peer to be far ahead.
fn is_in_step<S: Simulation>(link: &PeerLink, local: &Local<S>) -> bool {
    let one_way = link.timing.round_trip.unwrap_or(0.0) / 2.0;
    let margin = local.terms.longest_jump() as f64 / 2.0;
    lead(link, local).is_some_and(|lead| (-margin - one_way..=margin).contains(&lead))
}

fn side_of(link: &PeerLink) -> u8 {
    link.timing.beat.map_or(0, |(beat, _)| beat.side)
}

/// Whether this peer's `side` is to win against `link`, which is far ahead.
pub(super) fn overrules<S: Simulation>(link: &PeerLink, local: &Local<S>, side: u8) -> bool {
    local.plays() && link.theirs.plays && side > side_of(link) && is_far_ahead(link, local)
}

/// A change for `tick` that has come from `sender`, in a datagram of the tick `sent`.
pub(super) struct Arrival {
    pub(super) sender: Option<PlayerId>,
    pub(super) sent: Tick,
    pub(super) tick: Tick,
    pub(super) age: u64,
    pub(super) has_drops: bool,
}

impl Arrival {
    /// Whether it belongs to the history of another side of a split, and would harm this one.
    ///
    /// One that is old could not reach all of this side before its tick is final, and would split it in turn. One that
    /// drops players would drop those who were only out of the sender's reach. Without them the two histories differ, and
    /// the larger side's is kept. A peer that is alone has no side to keep together, and takes what it can.
    pub(super) fn is_from_other_side<S: Simulation>(&self, local: &Local<S>, links: &Links) -> bool {
        let Some((roster, sender)) = local.roster().zip(self.sender).filter(|_| local.plays()) else { return false };
        if self.sent > local.clock.tick() + local.terms.longest_jump() && local.phase != PeerPhase::CatchingUp {
            return true;
        }
        let patience = local.terms.patience();
        let is_old = || self.age > patience && self.age + links.time_to_spread(local) > local.terms.grace;
        let doubted_from = match self.has_drops {
            // Its author may not have heard yet that the split is over.
            true => self.tick - patience,
            false if is_old() => self.tick,
            false => return false,
        };
        let was_playing = roster.get(sender).is_some_and(|member| member.since <= doubted_from);
        let was_away = !was_playing || local.contacts.was_absent_since(sender, doubted_from);
        was_away && local.contacts.side(roster, self.tick) > 1
    }
}

impl Links {
    /// The ticks in which a change gets to every link, even if it is lost a few times.
    fn time_to_spread<S: Simulation>(&self, local: &Local<S>) -> u64 {
        const FOR_REPEATS: Duration = Duration::from_millis(300);
        let round_trips = self.open.values().filter(|link| link.flows).filter_map(|link| link.timing.round_trip);
        round_trips.fold(0.0, f64::max) as u64 + local.terms.rate.ticks(FOR_REPEATS)
    }

    pub(super) fn rank<S: Simulation>(&self, local: &Local<S>) -> Rank {
        let nobody = (Tick::NEVER, local.me);
        let own = local.roster().and_then(|roster| roster.get(local.me)).map_or(nobody, Member::seniority);
        let authority = local.roster().and_then(Roster::authority).unwrap_or(nobody);
        let neighbours = self.open.values().filter(|link| link.flows && link.theirs.plays).filter_map(PeerLink::rank);
        let nearest = neighbours.filter(|rank| rank.authority == authority).map(|rank| rank.hops).min();
        let hops = if own == authority { 0 } else { nearest.map_or(u8::MAX, |hops| hops.saturating_add(1)) };
        Rank { authority, hops, own }
    }

    /// How many players, with this one, are in touch with it now and at about its time.
    pub(super) fn side<S: Simulation>(&self, local: &Local<S>) -> u8 {
        let links = self.open.values().filter(|link| link.flows && link.theirs.plays && is_in_step(link, local));
        let players = links.filter_map(PeerLink::player).filter(|player| !local.contacts.is_absent(*player));
        u8::try_from(players.collect::<BTreeSet<_>>().len() + 1).unwrap_or(u8::MAX)
    }

    /// The link whose clock and state this peer defers to. It is the authority's, if there is one to it.
    pub(super) fn leader<S: Simulation>(&self, local: &Local<S>) -> Option<(ConnectionId, &PeerLink)> {
        let rank = self.rank(local);
        let stale = local.clock.tick() - local.terms.longest_hitch();
        let is_senior = |link: &PeerLink| {
            link.theirs.plays && link.rank() < Some(rank) && link.tick >= stale && !is_far_ahead(link, local)
        };
        let links = self.open.iter().filter(|(_, link)| link.flows && link.rank().is_some());
        let links = links.filter(|(_, link)| link.ours.follows || is_senior(link));
        links.min_by_key(|(_, link)| link.rank()).map(|(id, link)| (*id, link))
    }

    /// The link whose history is to replace this peer's: one from the larger side of a split, or else the leader's.
    pub(super) fn overruler<S: Simulation>(&self, local: &Local<S>) -> Option<ConnectionId> {
        let their_side = |link: &PeerLink| link.desync.map(|desync| desync.their_side);
        let players = self.open.iter().filter(|(_, link)| local.plays() && link.flows && link.theirs.plays);
        let larger = players.filter(|(_, link)| their_side(link) == Some(Ordering::Greater) && is_in_step(link, local));
        if let Some((id, _)) = larger.min_by_key(|(_, link)| link.rank()) {
            return Some(*id);
        }
        let (id, leader) = self.leader(local)?;
        (their_side(leader)? != Ordering::Less || leader.ours.follows).then_some(id)
    }

    /// The links whose ticks say what time it is.
    pub(super) fn timekeepers(&self) -> impl Iterator<Item = (&ConnectionId, &PeerLink)> {
        self.open.iter().filter(|(_, link)| link.flows && (link.theirs.plays || link.ours.follows))
    }

    /// A link that is too far from this peer's time for the two to swap changes, and is the one to believe.
    pub(super) fn out_of_step<S: Simulation>(&self, local: &Local<S>) -> Option<ConnectionId> {
        let ahead = self.timekeepers().filter(|(_, link)| is_far_ahead(link, local));
        let ahead = ahead.max_by_key(|(_, link)| (side_of(link), link.tick));
        let ahead = ahead.filter(|(_, link)| !local.plays() || side_of(link) >= self.largest_side(local, link));

        let is_overruling = |link: &PeerLink| {
            let is_behind = lead(link, local).is_some_and(|lead| lead < 0.0) && !is_in_step(link, local);
            is_behind && link.timing.beat.is_some_and(|(beat, _)| beat.overrules)
        };
        let larger = || self.timekeepers().find(|(_, link)| is_overruling(link));

        // A spectator runs on when the players pause, and has to go back.
        let stale = local.clock.tick() - local.terms.longest_hitch();
        let has_paused = |link: &PeerLink| link.ours.follows && link.heard == local.now && link.tick < stale;
        let paused = || self.leader(local).filter(|(_, link)| has_paused(link)).map(|(id, _)| id);
        ahead.or_else(larger).map(|(id, _)| *id).or_else(paused)
    }

    /// The most that this peer's side may turn out to have against `rival`. After a freeze, those who froze with it
    /// have yet to be heard.
    fn largest_side<S: Simulation>(&self, local: &Local<S>, rival: &PeerLink) -> u8 {
        let has_just_thawed =
            local.thawed.is_some_and(|at| local.terms.rate.ticks(local.now - at) <= local.terms.quiet);
        let others = if has_just_thawed { (local.players().count() as u8).saturating_sub(side_of(rival)) } else { 0 };
        self.side(local).max(others)
    }
}
