//! What one player was shown.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use precast::peer::{DesyncCause, PeerEvent};
use precast::prediction::{KeyId, Verdict};
use precast::prelude::*;
use precast::{CueInstance, Disconnect};

use super::footage::Footage;
use super::picture::Picture;
use super::server::ServerRecord;
use super::shots::Marksman;
use super::{Breach, HORIZON, Observer, Promise, Ruling};
use crate::field::CallbackLog;
use crate::kit::Kit;
use crate::stage::Stage;

/// More than the keys of all the commands that may be unanswered.
const MOST_PENDING: usize = 2048;

#[derive(Debug)]
pub(super) struct PendingKey {
    parent: Option<KeyId>,
    order: u64,
    at: Duration,
    is_count: bool,
    is_gamble: bool,
    /// How many callbacks wait for each verdict.
    callbacks: usize,
}

pub(super) struct SettledKey {
    /// `None` if the outcome is unknown.
    is_confirmed: Option<bool>,
    at: Duration,
}

#[derive(Debug)]
pub(super) struct PlayedCue {
    at: Duration,
    is_cancelled: bool,
}

#[derive(Default)]
pub(super) struct PlayerRecord {
    pub(super) pending: BTreeMap<KeyId, PendingKey>,
    pub(super) settled: BTreeMap<KeyId, SettledKey>,
    pub(super) played: BTreeMap<CueInstance, PlayedCue>,
    /// The lasting cues that have started and not stopped.
    pub(super) showing: BTreeMap<CueInstance, (ActorId, LastingCueId)>,
    pub(super) callbacks_due: Vec<Ruling>,
    pub(super) opened: u64,
    pub(super) counts_confirmed: u32,
    pub(super) fighter: Option<ActorId>,
    /// The last time at which it was not connected and within its horizon.
    pub(super) troubled: Duration,
    /// It may not see some actors that are not hidden.
    pub(super) is_blinkered: bool,
    pub(super) restarts: u32,
    pub(super) picture: Picture,
    pub(super) footage: Footage,
    pub(super) marksman: Marksman,
    /// When it is sure to have recovered from an outage that passed its horizon.
    pub(super) cut_off_until: Duration,
}

impl PlayerRecord {
    pub(super) fn forget_before(&mut self, oldest: Duration) {
        self.settled.retain(|_, key| key.at >= oldest);
        self.played.retain(|_, cue| cue.at >= oldest);
    }

    pub(super) fn stuck_key(&self, before: Duration) -> Option<Breach> {
        let stuck = self.pending.iter().find(|(_, pending)| pending.at <= before)?;
        Some((Promise::OneVerdict, format!("{stuck:?} has had no verdict")))
    }

    pub(super) fn differs_from_server(&self, server: &ServerRecord, span: &RangeInclusive<Duration>) -> Option<Breach> {
        for (key, settled) in self.settled.iter().filter(|(_, settled)| span.contains(&settled.at)) {
            let is_confirmed = server.rulings.get(key).is_some_and(|ruling| ruling.is_confirmed);
            if settled.is_confirmed == Some(!is_confirmed) {
                return Some((Promise::OneVerdict, format!("{key} has confirmed = {is_confirmed} on the server only")));
            }
        }
        for (instance, cue) in server.cues.iter().filter(|(_, cue)| span.contains(&cue.at) && cue.at > self.troubled) {
            let is_owed = Some(cue.target) == self.fighter || (cue.is_public && !self.is_blinkered);
            let played = self.played.get(instance);
            if is_owed && played.is_none_or(|played| played.is_cancelled) {
                return Some((Promise::Cues, format!("the server ran {cue:?}, and here it is {played:?}")));
            }
        }
        let mut standing = self.played.iter().filter(|(_, cue)| span.contains(&cue.at) && !cue.is_cancelled);
        let invented = standing.find(|(instance, _)| !server.cues.contains_key(instance))?;
        Some((Promise::Cues, format!("{invented:?} never ran, and was not cancelled")))
    }

    /// A cue that stands here must stand on every peer that has played since before it.
    pub(super) fn differs_from_peers(&self, peers: &[Self]) -> Option<Breach> {
        let mut standing = self.played.iter().filter(|(_, cue)| !cue.is_cancelled);
        let lonely = standing.find(|(instance, cue)| {
            let mut present =
                peers.iter().filter(|peer| peer.troubled + HORIZON < cue.at || peer.played.contains_key(instance));
            present.any(|peer| peer.played.get(instance).is_none_or(|theirs| theirs.is_cancelled))
        })?;
        Some((Promise::Cues, format!("{lonely:?} does not stand on every peer")))
    }

    fn is_gambling(&self) -> bool {
        self.pending.values().any(|key| key.is_gamble)
    }
}

impl Observer {
    /// Takes in the state after one frame of `bot`, and the callbacks that ran in it.
    pub(crate) fn watch_frame(&mut self, bot: usize, stage: &Stage, mut called: CallbackLog, kit: &Kit) {
        let player = stage.player(bot);
        let record = &mut self.players[bot];
        let mut due = std::mem::take(&mut record.callbacks_due);
        record.fighter = player.me().map(|me| me.id()).or(record.fighter);
        if !player.is_playing() {
            record.troubled = self.now;
        }
        let counts = record.pending.values().filter(|key| key.is_count).count();
        let is_gambling = record.is_gambling();

        called.sort();
        due.sort();
        self.require(called == due, Promise::Callbacks, || format!("{called:?} ran, and {due:?} were due"));
        if stage.client(bot).is_some() {
            let lead = player.tick().since(player.confirmed_tick());
            self.require(lead <= player.rules().rate().ticks(HORIZON), Promise::Bounds, || {
                format!("{lead} ticks are predicted")
            });
        }
        if let Some((me, known)) = player.me().and_then(|me| Some((me, player.confirmed(me.id())?))) {
            let ahead = me.get(kit.probes.tally) - known.get(kit.probes.tally);
            let is_explained = (0.0..=counts as f32).contains(&ahead) || self.has_split;
            self.require(is_explained, Promise::NoTrace, || format!("{ahead} ahead with {counts} pending"));
            let winnings = me.get(kit.probes.winnings);
            self.require(winnings == 0.0 || is_gambling, Promise::NoTrace, || format!("a lost gamble left {winnings}"));
        }
    }

    /// Whether a gamble of `bot`'s awaits its verdict.
    pub(crate) fn is_gambling(&self, bot: usize) -> bool {
        self.players[bot].is_gambling()
    }

    /// Notes that `bot` has put a callback on a key that it has just issued.
    pub(crate) fn expect_callback(&mut self, bot: usize, key: KeyId) {
        match self.players[bot].pending.get_mut(&key) {
            Some(pending) => pending.callbacks += 1,
            None => self.require(false, Promise::Instant, || format!("{key} was issued and is not pending")),
        }
    }

    pub(crate) fn watch_events(&mut self, bot: usize, events: &[Event], kit: &Kit) {
        let mut record = std::mem::take(&mut self.players[bot]);
        let mut cascade = Vec::new();
        for event in events {
            match *event {
                Event::Predicted { key, parent, ability, .. } => {
                    let key = key.current();
                    record.opened += 1;
                    let pending = PendingKey {
                        parent,
                        order: record.opened,
                        at: self.now,
                        is_count: ability == Some(kit.probes.count.erase()),
                        is_gamble: ability.is_some_and(|it| it == kit.probes.gamble || it == kit.probes.blunder),
                        // A count puts one on its own key.
                        callbacks: usize::from(ability == Some(kit.probes.count.erase()) && !key.is_derived()),
                    };
                    let is_new = record.pending.insert(key, pending).is_none() && !record.settled.contains_key(&key);
                    self.require(is_new, Promise::OneVerdict, || format!("{key} was predicted twice"));
                }
                Event::Verdict(verdict) => self.watch_verdict(&mut record, &verdict, &mut cascade),
                Event::Cue(ref cue) => {
                    self.counts_heard +=
                        u64::from(cue.id() == kit.probes.counted && Some(cue.target()) == record.fighter);
                    let is_new =
                        record.played.insert(cue.instance(), PlayedCue { at: self.now, is_cancelled: false }).is_none();
                    self.require(is_new, Promise::Cues, || format!("{cue:?} played twice"));
                }
                Event::CueCancelled(instance) => {
                    self.totals.cancelled_cues += 1;
                    let played = record.played.get_mut(&instance);
                    let stood = played.is_some_and(|played| !std::mem::replace(&mut played.is_cancelled, true));
                    self.require(stood, Promise::Cues, || format!("{instance:?} was cancelled twice, or never played"));
                }
                Event::Corrected { .. } => self.totals.corrections += 1,
                // On the worst links a handshake can time out. Nothing else may end a session.
                Event::Disconnected(Disconnect::TimedOut) if record.fighter.is_none() => self.totals.failed_joins += 1,
                // The hello of a client that was killed may come after that of the one in its place.
                Event::Disconnected(Disconnect::Replaced) if record.restarts > 1 => {}
                Event::Disconnected(ref reason) | Event::Peer(PeerEvent::Disconnected(_, ref reason)) => {
                    self.require(false, Promise::Convergence, || format!("bot {bot} was dropped: {reason}"));
                }
                Event::Peer(PeerEvent::Desync { cause, .. }) => {
                    self.has_split = true;
                    let is_excused = cause == DesyncCause::Intents && self.may_split;
                    self.require(is_excused, Promise::Convergence, || format!("peers differ in {cause:?}"));
                }
                Event::Peer(PeerEvent::Recovered { .. }) => self.has_split = true,
                Event::Fault(ref fault) => self.watch_fault(fault),
                _ => {}
            }
            let is_rejection = matches!(event, Event::Verdict(verdict) if !verdict.is_confirmed());
            let is_correction = is_rejection || matches!(event, Event::Corrected { .. } | Event::CueCancelled(_));
            self.require(!(self.is_calm && is_correction), Promise::NoNeedlessCorrection, || {
                format!("bot {bot}: {event:?}")
            });
        }
        self.require(cascade.is_empty(), Promise::Chains, || "a key fell with no parent".to_owned());
        self.require(record.pending.len() < MOST_PENDING, Promise::Bounds, || "keys are piling up".to_owned());
        self.players[bot] = record;
        self.watch_lasting_cues(bot, events);
        self.watch_shots(bot, events);
        self.watch_side(bot, events);
    }

    /// `cascade` holds the dependents that have fallen ahead of their parent.
    fn watch_verdict(
        &mut self,
        record: &mut PlayerRecord,
        verdict: &Verdict<Refusal>,
        cascade: &mut Vec<(KeyId, PendingKey)>,
    ) {
        let key = verdict.key().current();
        let is_confirmed = verdict.is_confirmed();
        let Some(pending) = record.pending.remove(&key) else {
            return self.require(false, Promise::OneVerdict, || format!("{key} was settled while not pending"));
        };
        self.totals.confirmed += u64::from(is_confirmed);
        self.totals.rejected += u64::from(!is_confirmed);
        record.counts_confirmed += u32::from(is_confirmed && pending.is_count && !key.is_derived());
        let is_known = verdict.rejection() != Some(&Refusal::OutcomeUnknown);
        record.settled.insert(key, SettledKey { is_confirmed: is_known.then_some(is_confirmed), at: self.now });
        record.callbacks_due.extend(std::iter::repeat_n((key, is_confirmed), pending.callbacks));

        let parent_waits = pending.parent.is_some_and(|parent| record.pending.contains_key(&parent));
        let parent = pending.parent.and_then(|parent| record.settled.get(&parent));
        // A peer that takes another's history may find there what it had given up.
        let parent_fell = !self.has_split && parent.is_some_and(|parent| parent.is_confirmed == Some(false));
        self.require(!(is_confirmed && (parent_waits || parent_fell)), Promise::Chains, || {
            format!("{key} was confirmed before its parent")
        });
        let is_outlived = !is_confirmed && record.pending.values().any(|other| other.parent == Some(key));
        self.require(!is_outlived, Promise::Chains, || format!("a dependent outlived {key}"));
        let in_order = cascade.last().is_none_or(|last| last.1.order > pending.order);
        self.require(in_order, Promise::Chains, || format!("{key} fell out of order"));
        if verdict.is_inherited() {
            return cascade.push((key, pending));
        }
        let has_fallen = |parent: KeyId| parent == key || cascade.iter().any(|other| other.0 == parent);
        let are_related = cascade.iter().all(|(_, pending)| pending.parent.is_some_and(has_fallen));
        self.require(are_related, Promise::Chains, || format!("a key that does not depend on {key} fell with it"));
        cascade.clear();
    }
}
