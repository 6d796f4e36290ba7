//! Getting a state from another peer: on joining, after a freeze, and after a desync.

use std::sync::Arc;
use std::time::Duration;

use super::audit::Audit;
use super::clock::Clock;
use super::config::Terms;
use super::link::Link;
use super::log::Status;
use super::rollback::{Rollback, Watcher};
use super::roster::{Member, PLAYER_LIMIT, Roster};
use super::wire::{INTENT_LIMIT, Letter, Rank, Snapshot, Told, plausible};
use super::{Peer, PeerEvent, PeerPhase, Progress, Simulation};
use crate::codec::{self, CodecError, Sampled};
use crate::id::PlayerId;
use crate::net::{Channel, ConnectionId, Disconnect, MAX_RELIABLE};
use crate::tick::Tick;

/// The least time between two audits, or two states, for one link.
const SPACING: Duration = Duration::from_millis(500);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Need {
    /// It has no state, or one from another time. Nothing is run meanwhile.
    Present,
    /// Its state is wrong. The game goes on meanwhile.
    Truth,
}

/// A state that has been asked for.
#[derive(Clone, Copy, Debug)]
pub(super) struct Fetch(ConnectionId, Need);

impl<S: Simulation> Peer<S> {
    pub(super) fn rank(&self) -> Rank {
        let nobody = (Tick::NEVER, self.me);
        let own = self.roster().and_then(|roster| roster.get(self.me)).map_or(nobody, Member::seniority);
        let authority = self.roster().and_then(Roster::authority).unwrap_or(nobody);
        let neighbours = self.links.values().filter(|link| link.flows && link.theirs.plays).filter_map(Link::rank);
        let nearest = neighbours.filter(|rank| rank.authority == authority).map(|rank| rank.hops).min();
        let hops = if own == authority { 0 } else { nearest.map_or(u8::MAX, |hops| hops.saturating_add(1)) };
        Rank { authority, hops, own }
    }

    /// The link whose clock and state this peer defers to. It is the authority's, if there is one to it.
    pub(super) fn leader(&self) -> Option<(ConnectionId, &Link)> {
        let (rank, stale) = (self.rank(), self.clock.tick() - self.terms.longest_hitch());
        let is_senior = |link: &Link| link.theirs.plays && link.rank() < Some(rank) && link.tick >= stale;
        let links = self.links.iter().filter(|(_, link)| link.flows && link.rank().is_some());
        let links = links.filter(|(_, link)| link.ours.follows || is_senior(link));
        links.min_by_key(|(_, link)| link.rank()).map(|(id, link)| (*id, link))
    }

    /// A link that is too far from this peer's time for the two to swap changes, and is the one to believe.
    pub(super) fn out_of_step(&self) -> Option<ConnectionId> {
        let (now, far) = (self.clock.tick(), self.terms.longest_hitch() / 2);
        let links = self.links.iter().filter(|(_, link)| link.flows && (link.theirs.plays || link.ours.follows));
        let ahead = links.filter(|(_, link)| link.tick > now + far).max_by_key(|(_, link)| link.tick);
        // A spectator runs on when the players pause, and has to go back.
        let behind = self.leader().filter(|(_, link)| {
            link.ours.follows && link.heard == self.now && link.tick + self.terms.longest_hitch() < now
        });
        ahead.map(|(id, _)| *id).or(behind.map(|(id, _)| id))
    }

    pub(super) fn is_waiting_for_state(&self) -> bool {
        self.rollback.is_some() && (self.out_of_step().is_some() || self.fetch.is_some_and(|it| it.1 == Need::Present))
    }

    /// Compares seals, and sends and asks for the audits and states that this calls for.
    pub(super) fn mend(&mut self) {
        let (now, newest, has_state) = (self.now, self.confirmed_tick(), self.rollback.is_some());
        let (mut audits, mut states) = (Vec::new(), Vec::new());
        for (&connection, link) in self.links.iter_mut().filter(|_| has_state) {
            let check = link.check.take_if(|check| check.0 <= newest);
            let agrees = check.and_then(|(tick, theirs)| Some(self.audit.get(tick)?.brief() == theirs));
            link.desync.take_if(|_| agrees == Some(true));
            let disputes = agrees == Some(false) && link.desync.is_none();
            if (disputes || link.wants_audit) && link.next_audit <= now {
                let letter = if std::mem::take(&mut link.wants_audit) { Letter::Audit } else { Letter::Dispute };
                audits.push((connection, letter(self.audit.clone())));
                link.next_audit = now + SPACING;
            }
            if link.wants_state && link.next_state <= now {
                (link.wants_state, link.next_state, link.next_beat) = (false, now + SPACING, now);
                states.push(connection);
            }
        }
        audits.iter().for_each(|(connection, letter)| self.write(*connection, letter));
        if let Err(error) = self.send_state(&states) {
            self.report_bad_data("the state", &error);
            // It may fit later.
            self.links.iter_mut().filter(|(id, _)| states.contains(id)).for_each(|(_, link)| link.wants_state = true);
        }
        self.fetch_state();
    }

    fn send_state(&mut self, to: &[ConnectionId]) -> Result<(), CodecError> {
        let Some(rollback) = self.rollback.as_ref().filter(|_| !to.is_empty()) else { return Ok(()) };
        let (frame, mut state) = (rollback.frame(rollback.base()), Vec::new());
        codec::encode(&frame.state, &mut state)?;
        let (now, accepted) = (self.clock.tick(), self.log.iter().filter(|it| it.1.status == Status::Accepted));
        let accepted = accepted.filter(|(id, _)| id.1 > rollback.base());
        let letter = Letter::State(Snapshot {
            now,
            changes: accepted.map(|(id, change)| Told::of(id, change, now)).collect(),
            tick: rollback.base(),
            seed: self.stepper.seed,
            seal: self.audit.newest(),
            members: frame.roster.members.iter().map(|it| (it.id, it.since, it.intent.bytes.clone())).collect(),
            state: &state,
        });
        let mut bytes = Vec::new();
        codec::put(&letter, &mut bytes);
        if bytes.len() > MAX_RELIABLE {
            return Err(CodecError::TooLarge { size: bytes.len(), limit: MAX_RELIABLE });
        }
        to.iter().for_each(|connection| self.post(*connection, Channel::Reliable, |out| out.extend(&bytes)));
        Ok(())
    }

    fn fetch_state(&mut self) {
        self.fetch.take_if(|fetch| self.links.get(&fetch.0).is_none_or(|link| !link.flows));
        let first = self.links.iter().find(|(_, link)| self.rollback.is_none() && link.flows && link.ours.follows);
        let present = first.map(|(id, _)| *id).or_else(|| self.out_of_step()).map(|id| Fetch(id, Need::Present));
        let truth = self.leader().filter(|(_, link)| link.desync.is_some()).map(|(id, _)| Fetch(id, Need::Truth));
        if let (None, Some(fetch)) = (self.fetch, present.or(truth)) {
            self.fetch = Some(fetch);
            self.write(fetch.0, &Letter::AskState);
        }
        if self.is_waiting_for_state() {
            self.phase = PeerPhase::CatchingUp;
        }
    }

    pub(super) fn compare(&mut self, from: ConnectionId, theirs: &Audit) {
        let found = self.audit.first_difference(theirs).filter(|_| self.rollback.is_some());
        if let Some(((tick, cause), link)) = found.zip(self.links.get_mut(&from))
            && link.desync.replace(tick) != Some(tick)
            && let Some(with) = link.player()
        {
            tracing::warn!(%tick, %with, ?cause, "desync");
            self.events.push(PeerEvent::Desync { tick, with, cause });
        }
    }

    fn read_roster(members: Vec<(PlayerId, Tick, codec::Payload)>) -> Result<Roster<S::Intent>, Disconnect> {
        if members.len() > PLAYER_LIMIT || !members.is_sorted_by(|a, b| a.0 < b.0) {
            return Err(Disconnect::malformed("a state has too many players, or has them out of order"));
        }
        let member =
            |(id, since, bytes)| Ok(Member { id, since, intent: Arc::new(Sampled::read(bytes, INTENT_LIMIT)?) });
        members.into_iter().map(member).collect::<Result<_, Disconnect>>().map(Roster::new)
    }

    pub(super) fn load(
        &mut self,
        from: ConnectionId,
        snapshot: Snapshot<'_>,
        watch: &mut Watcher<'_, S::State>,
    ) -> Result<(), Disconnect> {
        let Some(Fetch(_, need)) = self.fetch.take_if(|fetch| fetch.0 == from) else { return Ok(()) };
        let (tick, now) = (snapshot.tick, plausible(snapshot.now)?);
        let (state, roster) = (codec::decode(snapshot.state)?, Self::read_roster(snapshot.members)?);
        let changes: Vec<_> = snapshot.changes.into_iter().map(|told| told.read(now, now)).collect::<Result<_, _>>()?;
        if tick > now || now.since(tick) > 4 * Terms::LONGEST || !self.stepper.simulation.is_sound(&state) {
            return Err(Disconnect::malformed("a state is not sound"));
        }
        if let Some(from) = self.links.get(&from).and_then(Link::player).filter(|_| self.rollback.is_some()) {
            tracing::warn!(%tick, %from, "history replaced");
            self.stand_in = self.state().map(|state| (self.tick(), state.clone()));
            self.events.push(PeerEvent::Recovered { tick, from });
            watch(Progress::Replaced);
        }
        if need == Need::Present {
            self.clock = Clock::at(self.links.get(&from).map_or(now, |link| link.tick.max(now)));
        }
        self.alive = roster.members.iter().map(|member| (member.id, self.clock.tick())).collect();
        self.links.values_mut().for_each(|link| (link.desync, link.check) = (None, None));
        self.log.forget(tick);
        for (id, change) in changes.into_iter().filter(|(id, _)| id.1 > tick) {
            if !self.log.has_room_for(id.0) {
                break;
            }
            self.log.insert(id, change);
        }
        (self.stepper.seed, self.audit) = (snapshot.seed, Audit::new(tick, snapshot.seal));
        (self.rollback, self.phase) = (Some(Rollback::new(tick, state, roster)), PeerPhase::CatchingUp);
        Ok(())
    }
}
