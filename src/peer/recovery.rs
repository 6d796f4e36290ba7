//! Getting a state from another peer: on joining, after a freeze, and after a desync.
//!
//! One state is asked for at a time, and one that was not asked for is ignored. It is checked whole before
//! anything is replaced.

use std::sync::Arc;
use std::time::Duration;

use super::audit::{Audit, Desync};
use super::clock::SessionClock;
use super::config::SharedTerms;
use super::deference::is_far_ahead;
use super::gossip::Gossip;
use super::link::PeerLink;
use super::links::Links;
use super::local::Local;
use super::log::{Acceptance, Change, ChangeId, Log};
use super::reports::Reports;
use super::rollback::{Rollback, Watcher};
use super::roster::{PLAYER_LIMIT, Roster, RosterEntry};
use super::wire::{ChangeMessage, INTENT_LIMIT, ReliableMessage, StateTransfer, plausible};
use super::{PeerEvent, PeerPhase, RollbackEvent, Simulation};
use crate::base::codec::{self, CodecError, Sampled};
use crate::base::id::PlayerId;
use crate::base::net::{Channel, ConnectionId, Disconnect, MAX_RELIABLE};
use crate::base::tick::Tick;

/// The least time between two audits, or two states, for one link.
const SPACING: Duration = Duration::from_millis(500);
/// The most ticks by which a state may be behind its sender's present.
const OLDEST_STATE: u64 = 4 * SharedTerms::LONGEST;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Need {
    /// It has no state, or one from another time. Nothing is run meanwhile.
    Present,
    /// Its state is wrong. The game goes on meanwhile.
    Truth,
}

/// A state that has been asked for.
#[derive(Clone, Copy, Debug)]
struct Fetch {
    from: ConnectionId,
    need: Need,
    /// If it was asked for because its sender seemed far ahead, the tick that the sender must then be past.
    expected_past: Option<Tick>,
}

impl Fetch {
    fn new<S: Simulation>(from: ConnectionId, need: Need, local: &Local<S>, links: &Links) -> Self {
        let seems_ahead = links.open.get(&from).is_some_and(|link| is_far_ahead(link, local));
        let is_to_catch_up = need == Need::Present && local.has_state() && seems_ahead;
        let expected_past = is_to_catch_up.then(|| local.furthest_jump());
        Self { from, need, expected_past }
    }
}

#[derive(Default)]
pub(super) struct Recovery {
    fetch: Option<Fetch>,
}

impl Recovery {
    pub(super) fn is_fetching(&self) -> bool {
        self.fetch.is_some()
    }

    /// Whether the peer has a state, and must not run it until another has come.
    pub(super) fn is_waiting<S: Simulation>(&self, local: &Local<S>, links: &Links) -> bool {
        local.has_state()
            && (links.out_of_step(local).is_some() || self.fetch.is_some_and(|it| it.need == Need::Present))
    }

    /// Compares seals, and sends and asks for the audits and states that this calls for.
    pub(super) fn mend<S: Simulation>(
        &mut self,
        local: &mut Local<S>,
        links: &mut Links,
        log: &Log<S::Intent>,
        reports: &mut Reports,
    ) {
        if local.has_state() {
            send_audits(local, links);
            send_states(local, links, log, reports);
        }

        self.fetch.take_if(|fetch| links.open.get(&fetch.from).is_none_or(|link| !link.flows));
        let first = links.open.iter().find(|(_, link)| !local.has_state() && link.flows && link.ours.follows);
        let present = first.map(|(id, _)| *id).or_else(|| links.out_of_step(local));
        let present = present.map(|from| Fetch::new(from, Need::Present, local, links));
        let truth = links.overruler(local).map(|from| Fetch::new(from, Need::Truth, local, links));
        if let (None, Some(fetch)) = (self.fetch, present.or(truth)) {
            self.fetch = Some(fetch);
            links.write(fetch.from, &ReliableMessage::AskState);
        }
        if self.is_waiting(local, links) {
            local.phase = PeerPhase::CatchingUp;
        }
    }

    /// Reads a state that has come on `link`. It is `None` if it was not asked for, or is not needed after all.
    pub(super) fn check_transfer<S: Simulation>(
        &mut self,
        local: &Local<S>,
        from: ConnectionId,
        link: &mut PeerLink,
        transfer: StateTransfer<'_>,
    ) -> Result<Option<LoadedState<S>>, Disconnect> {
        let Some(fetch) = self.fetch.take_if(|fetch| fetch.from == from) else { return Ok(None) };
        let tick = transfer.tick;
        let now = plausible(transfer.now)?;
        if fetch.expected_past.is_some_and(|expected| now <= expected) {
            // The sender has been set back since its last heartbeat that came, most likely to this peer's own side.
            link.timing.outdate();
            return Ok(None);
        }
        let state = codec::decode(transfer.state)?;
        let roster = read_roster::<S>(transfer.members)?;
        let changes = transfer.changes.into_iter().map(|told| told.read(now, now)).collect::<Result<_, _>>()?;
        if tick > now
            || !transfer.audit.ends_at(tick)
            || now.since(tick) > OLDEST_STATE
            || !local.history.stepper.simulation.is_sound(&state)
        {
            return Err(Disconnect::malformed("a state is not sound"));
        }
        Ok(Some(LoadedState {
            sender: link.player(),
            present: (fetch.need == Need::Present).then_some(link.tick.max(now)),
            sent: now,
            seed: transfer.seed,
            audit: transfer.audit,
            rollback: Rollback::new(tick, state, roster),
            changes,
        }))
    }
}

/// Another peer's history, checked and ready to replace this one's.
pub(super) struct LoadedState<S: Simulation> {
    sender: Option<PlayerId>,
    /// The tick to set the clock to, if this peer's own time is not to be kept.
    present: Option<Tick>,
    sent: Tick,
    seed: u64,
    audit: Audit,
    rollback: Rollback<S>,
    changes: Vec<(ChangeId, Change<S::Intent>)>,
}

impl<S: Simulation> LoadedState<S> {
    /// Says that the history is about to go, if there is one, and keeps its newest state to show meanwhile.
    pub(super) fn announce(&self, local: &mut Local<S>, reports: &mut Reports, watch: &mut Watcher<'_, S::State>) {
        let Some(from) = self.sender.filter(|_| local.has_state()) else { return };
        let tick = self.rollback.base();
        tracing::warn!(%tick, %from, "history replaced");
        local.history.stand_in = local.history.state().map(|state| (local.history.tick(), state.clone()));
        reports.events.push(PeerEvent::Recovered { tick, from });
        watch(RollbackEvent::Replaced);
    }

    pub(super) fn install(self, local: &mut Local<S>, links: &mut Links, gossip: &mut Gossip<S::Intent>) {
        let tick = self.rollback.base();
        if local.has_state() {
            // The sender lacks these only if they are on their way to it, or are of the history that is being given up.
            let goes_back = self.present.is_some_and(|present| present < local.clock.tick());
            let oldest = self.sent - local.terms.acceptance;
            gossip.log.retain(|tick, change| !goes_back && tick >= oldest && change.drops.is_empty());
        }
        if let Some(present) = self.present {
            local.clock = SessionClock::at(present);
        }
        if local.has_state() {
            local.uprooted = Some(local.now);
            local.contacts.start_over(self.rollback.roster(), self.sender, local.clock.tick());
        } else {
            local.contacts.start(self.rollback.roster(), local.clock.tick());
        }
        for link in links.open.values_mut() {
            link.desync = None;
            link.check = None;
            link.compared = None;
            link.knew_us_alive = link.knew_us_alive.min(local.clock.tick());
            // What it has been told of this peer's history, or is about to be, no longer holds.
            link.wants_audit |= self.present.is_none() && link.flows;
        }
        gossip.log.forget(tick);
        for (id, change) in self.changes.into_iter().filter(|(id, _)| id.1 > tick) {
            if !gossip.log.has_room_for(id.0) {
                break;
            }
            gossip.log.insert(id, change);
        }
        local.history.stepper.seed = self.seed;
        local.history.audit = self.audit;
        local.last_stamp = Tick::ZERO;
        local.history.rollback = Some(self.rollback);
        local.phase = PeerPhase::CatchingUp;
    }
}

fn read_roster<S: Simulation>(members: Vec<(PlayerId, Tick, codec::Payload)>) -> Result<Roster<S::Intent>, Disconnect> {
    if members.len() > PLAYER_LIMIT || !members.is_sorted_by(|a, b| a.0 < b.0) {
        return Err(Disconnect::malformed("a state has too many players, or has them out of order"));
    }
    let member =
        |(id, since, bytes)| Ok(RosterEntry { id, since, intent: Arc::new(Sampled::read(bytes, INTENT_LIMIT)?) });
    members.into_iter().map(member).collect::<Result<_, Disconnect>>().map(Roster::new)
}

/// Notes the first tick on which `link`'s audit differs from this peer's, and reports it once.
pub(super) fn compare<S: Simulation>(local: &Local<S>, link: &mut PeerLink, theirs: &Audit, reports: &mut Reports) {
    if local.has_state()
        && let Some(desync @ Desync { tick, cause, .. }) = local.history.audit.first_difference(theirs)
        && link.desync.replace(desync).is_none_or(|known| known.tick != tick)
        && let Some(with) = link.player()
    {
        link.disputed_at = local.now;
        tracing::warn!(%tick, %with, ?cause, "desync");
        reports.events.push(PeerEvent::Desync { tick, with, cause });
    }
}

fn send_audits<S: Simulation>(local: &Local<S>, links: &mut Links) {
    let audit = &local.history.audit;
    let mut messages = Vec::new();
    for (&connection, link) in &mut links.open {
        let check = link.check.take_if(|check| check.0 <= local.history.confirmed_tick());
        let agrees = check.and_then(|(tick, theirs)| Some(audit.get(tick)?.brief() == theirs));
        link.compared = check.map(|(tick, _)| tick).zip(agrees).or(link.compared);
        link.desync.take_if(|_| agrees == Some(true));
        let disputes = agrees == Some(false) && link.desync.is_none();
        if (disputes || link.wants_audit) && link.next_audit <= local.now {
            let message =
                if std::mem::take(&mut link.wants_audit) { ReliableMessage::Audit } else { ReliableMessage::Dispute };
            messages.push((connection, message(audit.clone())));
            link.next_audit = local.now + SPACING;
        }
    }
    for (connection, message) in messages {
        links.write(connection, &message);
    }
}

fn send_states<S: Simulation>(local: &Local<S>, links: &mut Links, log: &Log<S::Intent>, reports: &mut Reports) {
    let is_due = |link: &PeerLink| link.wants_state && link.next_state <= local.now;
    let due: Vec<_> = links.open.iter().filter(|(_, link)| is_due(link)).map(|(id, _)| *id).collect();
    let Some(rollback) = local.history.rollback.as_ref().filter(|_| !due.is_empty()) else { return };
    // One who changes sides needs the whole audit, to show the rest of its old side which was the larger.
    let is_disputed = due.iter().any(|connection| links.open[connection].desync.is_some());
    let audit = if is_disputed { local.history.audit.clone() } else { local.history.audit.tail() };
    let encoded = encode_state(local, rollback, log, audit).inspect_err(|error| reports.bad_data("the state", error));
    for connection in due {
        if let Some(link) = links.open.get_mut(&connection) {
            // One that cannot be sent may fit later.
            link.wants_state = encoded.is_err();
            link.next_state = local.now + SPACING;
            link.next_beat = local.now;
        }
        if let Ok(bytes) = &encoded {
            links.post(connection, Channel::Reliable, |out| out.extend(bytes));
        }
    }
}

fn encode_state<S: Simulation>(
    local: &Local<S>,
    rollback: &Rollback<S>,
    log: &Log<S::Intent>,
    audit: Audit,
) -> Result<Vec<u8>, CodecError> {
    let frame = rollback.frame(rollback.base());
    let mut state = Vec::new();
    codec::encode(&frame.state, &mut state)?;
    // The receiver could only take a state that it cannot read for a broken connection.
    codec::decode::<S::State>(&state)?;
    let now = local.clock.tick();
    let accepted = log.iter().filter(|(id, change)| change.status == Acceptance::Accepted && id.1 > rollback.base());
    let message = ReliableMessage::State(StateTransfer {
        now,
        changes: accepted.map(|(id, change)| ChangeMessage::of(id, change, now)).collect(),
        tick: rollback.base(),
        seed: local.history.stepper.seed,
        audit,
        members: frame.roster.members.iter().map(|it| (it.id, it.since, it.intent.bytes.clone())).collect(),
        state: &state,
    });
    let mut bytes = Vec::new();
    codec::put(&message, &mut bytes);
    if bytes.len() > MAX_RELIABLE {
        return Err(CodecError::TooLarge { size: bytes.len(), limit: MAX_RELIABLE });
    }
    Ok(bytes)
}
