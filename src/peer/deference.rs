//! Whose clock and whose history a peer gives way to.
//!
//! Peers whose clocks have parted cannot swap changes, so one side must take the other's state. The side that is behind
//! decides. It follows the other unless it is itself the larger, and then it says so in its heartbeats.
//!
//! Peers whose final histories differ count heads. One that finds most players to have its seals says so in the same
//! way. If no side has most, each one's audit says how many were in touch when they parted, and seniority breaks a tie.

use std::cmp::Ordering;
use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use super::link::PeerLink;
use super::links::Links;
use super::local::Local;
use super::roster::{Roster, RosterEntry};
use super::wire::Rank;
use super::{DesyncCause, PeerPhase, Simulation};
use crate::base::id::PlayerId;
use crate::base::net::ConnectionId;
use crate::base::tick::Tick;

/// How many ticks the clock of `link` is ahead of this peer's, if it has had a heartbeat lately.
fn lead<S: Simulation>(link: &PeerLink, local: &Local<S>) -> Option<f64> {
    let (_, came) = link.timing.beat.filter(|_| link.rank().is_some())?;
    let age = Some(local.terms.rate.fractional(local.now - came)).filter(|age| *age <= local.terms.grace as f64)?;
    Some(link.beat_tick.get() as f64 + age - local.clock.moment().ticks())
}

pub(super) fn is_far_ahead<S: Simulation>(link: &PeerLink, local: &Local<S>) -> bool {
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

fn says_it_overrules(link: &PeerLink) -> bool {
    link.timing.beat.is_some_and(|(beat, _)| beat.overrules)
}

/// Whether most players have this peer's history of a tick.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Quorum {
    Reached,
    /// Those who have not been compared yet may make one.
    Possible,
    Missed,
}

/// A change for `tick` that has come from `sender`, in a datagram of the tick `sent`.
pub(super) struct ChangeArrival {
    pub(super) sender: Option<PlayerId>,
    pub(super) sent: Tick,
    pub(super) tick: Tick,
    pub(super) age: u64,
    pub(super) has_drops: bool,
}

impl ChangeArrival {
    /// Whether it belongs to the history of another side of a split, and would harm this one.
    ///
    /// One that is old could not reach all of this side before its tick is final, and would split it in turn. One that
    /// drops players would drop those who were only out of the sender's reach. Without them the two histories differ, and
    /// the larger side's is kept. A peer that is alone has no side to keep together, and takes what it can.
    pub(super) fn is_from_other_side<S: Simulation>(&self, local: &Local<S>, links: &Links) -> bool {
        let is_far_ahead = self.sent > local.furthest_jump();
        // The side that it has just left may still be sending, from a time that has been given up.
        if is_far_ahead && local.contacts.has_just_adopted(local.clock.tick()) {
            return true;
        }
        let Some((roster, sender)) = local.roster().zip(self.sender).filter(|_| local.plays()) else { return false };
        if is_far_ahead && local.phase != PeerPhase::CatchingUp {
            return true;
        }
        let patience = local.terms.patience();
        let is_old = || match roster.get(sender) {
            Some(_) => self.age > patience && self.age + links.time_to_spread(local) > local.terms.grace,
            // It has been dropped here, so its history differs whatever is taken. A true newcomer's is relayed.
            None => self.age > local.terms.acceptance,
        };
        let doubted_from = match self.has_drops {
            // Its author may not have heard yet that the split is over.
            true => self.tick - patience,
            false if is_old() => self.tick,
            false => return false,
        };
        let was_playing = roster.get(sender).is_some_and(|member| member.since <= doubted_from);
        let was_away = !was_playing || local.contacts.was_absent_since(sender, doubted_from);
        was_away && local.contacts.had_company(roster, self.tick, sender)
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
        let own = local.roster().and_then(|roster| roster.get(local.me)).map_or(nobody, RosterEntry::seniority);
        let authority = local.roster().and_then(Roster::authority).unwrap_or(nobody);
        let neighbours = self.open.values().filter(|link| link.flows && link.theirs.plays).filter_map(PeerLink::rank);
        let nearest = neighbours.filter(|rank| rank.authority == authority).map(|rank| rank.hops).min();
        let hops = if own == authority { 0 } else { nearest.map_or(u8::MAX, |hops| hops.saturating_add(1)) };
        Rank { authority, hops, own }
    }

    /// How many players, with this one, are surely in touch with it now and at about its time. Heartbeats say this.
    pub(super) fn side<S: Simulation>(&self, local: &Local<S>) -> u8 {
        let lately = local.terms.rate.duration(local.terms.quiet);
        let has_beaten = |link: &PeerLink| link.timing.beat.is_some_and(|(_, came)| local.now - came <= lately);
        self.count_in_step(local, |link, player| has_beaten(link) && !local.contacts.is_absent(player))
    }

    /// The same with those whom a burst of losses may be hiding. A peer decides by this whether to give its state up.
    fn likely_side<S: Simulation>(&self, local: &Local<S>) -> u8 {
        self.count_in_step(local, |_, player| !local.contacts.is_long_absent(player))
    }

    fn count_in_step<S: Simulation>(&self, local: &Local<S>, counts: impl Fn(&PeerLink, PlayerId) -> bool) -> u8 {
        let links = self.open.values().filter(|link| link.flows && link.theirs.plays && is_in_step(link, local));
        let players = links.filter_map(|link| link.player().filter(|player| counts(link, *player)));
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

    /// How this peer's history stands against that of `rival`, if a split has made the two differ.
    fn quorum<S: Simulation>(&self, local: &Local<S>, rival: &PeerLink) -> Option<Quorum> {
        let parted =
            rival.desync.filter(|it| it.cause == DesyncCause::Intents && local.plays() && rival.theirs.plays)?.tick;
        // For each other player, whether they agree, if that is known.
        let mut votes: BTreeMap<_, _> = local.players().filter(|it| *it != local.me).map(|it| (it, None)).collect();
        for link in self.open.values().filter(|link| link.flows && link.theirs.plays) {
            let Some(player) = link.player() else { continue };
            let compared = link.compared.filter(|(tick, _)| *tick >= parted).map(|(_, agrees)| agrees);
            let vote = votes.entry(player).or_default();
            *vote = vote.or(compared).or(link.desync.map(|_| false));
        }
        let is_most = |others: usize| 2 * (others + 1) > votes.len() + 1;
        let count = |vote| votes.values().filter(|cast| **cast == vote).count();
        let may_wait = local.terms.rate.ticks(local.now - rival.disputed_at) <= local.terms.grace;
        Some(match count(Some(true)) {
            agreeing if is_most(agreeing) => Quorum::Reached,
            agreeing if is_most(agreeing + count(None)) && may_wait => Quorum::Possible,
            _ => Quorum::Missed,
        })
    }

    /// The links that are on a smaller side, and must take this peer's time or history.
    pub(super) fn overruled<S: Simulation>(&self, local: &Local<S>) -> Vec<ConnectionId> {
        let is_overruled = |link: &PeerLink| match is_far_ahead(link, local) {
            true => self.likely_side(local) > side_of(link),
            false => is_in_step(link, local) && self.quorum(local, link) == Some(Quorum::Reached),
        };
        let players = self.open.iter().filter(|(_, link)| local.plays() && link.theirs.plays);
        players.filter(|(_, link)| is_overruled(link)).map(|(id, _)| *id).collect()
    }

    /// How the side of `link` compares with this peer's, if their histories differ and that can be told yet.
    fn their_side<S: Simulation>(&self, local: &Local<S>, link: &PeerLink) -> Option<Ordering> {
        match (self.quorum(local, link), says_it_overrules(link)) {
            (Some(Quorum::Reached), false) => Some(Ordering::Less),
            (Some(Quorum::Possible), false) => None,
            (Some(Quorum::Possible | Quorum::Missed), true) => Some(Ordering::Greater),
            // Two can both have most of those that they know of, if not all are linked.
            _ => link.desync.map(|desync| desync.their_side),
        }
    }

    /// The link whose history is to replace this peer's: one from the larger side of a split, or else the leader's.
    pub(super) fn overruler<S: Simulation>(&self, local: &Local<S>) -> Option<ConnectionId> {
        let players = self.open.iter().filter(|(_, link)| local.plays() && link.flows && link.theirs.plays);
        let is_larger =
            |link: &PeerLink| self.their_side(local, link) == Some(Ordering::Greater) && is_in_step(link, local);
        if let Some((id, _)) = players.filter(|(_, link)| is_larger(link)).min_by_key(|(_, link)| link.rank()) {
            return Some(*id);
        }
        let (id, leader) = self.leader(local)?;
        (self.their_side(local, leader)? != Ordering::Less || leader.ours.follows).then_some(id)
    }

    /// The links whose ticks say what time it is.
    fn timekeepers(&self) -> impl Iterator<Item = (&ConnectionId, &PeerLink)> {
        self.open.iter().filter(|(_, link)| link.flows && (link.theirs.plays || link.ours.follows))
    }

    /// The newest tick that a link has named as its present, among those that are near enough to jump to.
    pub(super) fn newest_tick<S: Simulation>(&self, local: &Local<S>) -> Option<Tick> {
        let furthest = local.furthest_jump();
        let is_near = |link: &PeerLink| {
            // What it named before it was set back, or before a silence, is no sign that it is near now.
            let present = lead(link, local).map(|lead| lead + local.terms.longest_jump() as f64 / 2.0);
            let lead_of_tick = link.tick.since(local.clock.tick()) as f64;
            link.tick <= furthest
                && !is_far_ahead(link, local)
                && present.is_some_and(|present| lead_of_tick <= present)
        };
        self.timekeepers().filter(|(_, link)| !local.has_state() || is_near(link)).map(|(_, link)| link.tick).max()
    }

    /// A link that is too far from this peer's time for the two to swap changes, and is the one to believe.
    pub(super) fn out_of_step<S: Simulation>(&self, local: &Local<S>) -> Option<ConnectionId> {
        let ahead = self.timekeepers().filter(|(_, link)| is_far_ahead(link, local));
        let ahead = ahead.max_by_key(|(_, link)| (side_of(link), link.tick));
        let ahead = ahead.filter(|(_, link)| !local.plays() || side_of(link) >= self.largest_side(local, link));

        let is_overruling = |link: &PeerLink| {
            let is_behind = lead(link, local).is_some_and(|lead| lead < 0.0) && !is_in_step(link, local);
            is_behind && says_it_overrules(link)
        };
        let larger = || self.timekeepers().find(|(_, link)| is_overruling(link));

        // A spectator runs on when the players pause, and has to go back.
        let stale = local.clock.tick() - local.terms.longest_hitch();
        let has_paused = |link: &PeerLink| link.ours.follows && link.heard == local.now && link.tick < stale;
        let paused = || self.leader(local).filter(|(_, link)| has_paused(link)).map(|(id, _)| id);
        ahead.or_else(larger).map(|(id, _)| *id).or_else(paused)
    }

    /// The most that this peer's side may turn out to have against `rival`. After a freeze or a recovery, those who are
    /// with it have yet to be heard.
    fn largest_side<S: Simulation>(&self, local: &Local<S>, rival: &PeerLink) -> u8 {
        let is_unsure = local.uprooted.is_some_and(|at| local.terms.rate.ticks(local.now - at) <= local.terms.quiet);
        let others = local.players().filter(|player| Some(*player) != rival.player()).count() as u8;
        self.likely_side(local).max(if is_unsure { others } else { 0 })
    }
}
