//! One connection to another peer.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use super::audit::Desync;
use super::clock::RemoteClock;
use super::log::ChangeId;
use super::wire::{PeerRole, Rank};
use crate::base::id::PlayerId;
use crate::base::net::{Inbox, MessageAllowance};
use crate::base::tick::Tick;

/// How often heartbeats go while those of either side are overdue. Otherwise a few lost in a row would look like a split.
pub(super) const QUICK_BEAT: Duration = Duration::from_millis(50);

/// After so long a silence, a heartbeat has been lost.
pub(super) fn overdue_after(heartbeat: Duration) -> Duration {
    heartbeat + heartbeat / 2
}

/// When a change is next to be sent. With none it has not been yet.
pub(super) type NextSend = Option<Duration>;

/// Times are the peer's own, which leaves out long freezes.
#[derive(Debug, Default)]
pub(super) struct PeerLink {
    pub(super) inbox: Inbox,
    /// What it may send of the game's messages, and what it will take.
    pub(super) messages: MessageAllowance,
    pub(super) our_messages: MessageAllowance,
    /// Who it is and which run of their program, once they have said.
    pub(super) identity: Option<(PlayerId, u64)>,
    pub(super) theirs: PeerRole,
    /// The role that it was last told.
    pub(super) ours: PeerRole,
    /// When this peer last began to follow it.
    pub(super) followed: Option<Duration>,
    /// When anything last came, or it opened, or began to be used.
    pub(super) heard: Duration,
    /// Whether changes flow on it: it is in use, and not silent.
    pub(super) flows: bool,
    /// The newest tick that it has named as its present.
    pub(super) tick: Tick,
    /// The tick of its newest heartbeat.
    pub(super) beat_tick: Tick,
    /// When it last knew this peer to be alive, by its own word.
    pub(super) knew_us_alive: Tick,
    pub(super) timing: RemoteClock,
    pub(super) last_beat: Duration,
    pub(super) next_beat: Duration,

    /// The changes that it is not known to have.
    pub(super) owed: BTreeMap<ChangeId, NextSend>,
    /// The authors whose changes it has sent since it was last told what this peer holds.
    pub(super) unanswered: BTreeSet<PlayerId>,
    pub(super) next_answer: Duration,
    /// The authors that it hears itself.
    pub(super) direct: BTreeSet<PlayerId>,

    /// A final tick and its seal, to compare once that tick is final here.
    pub(super) check: Option<(Tick, u64)>,
    /// The newest final tick that has been compared, and whether the seals were the same.
    pub(super) compared: Option<(Tick, bool)>,
    /// How it was found to differ and since when that is known, until it agrees again.
    pub(super) desync: Option<Desync>,
    pub(super) disputed_at: Duration,
    pub(super) wants_audit: bool,
    pub(super) wants_state: bool,
    /// Audits and states are large, so they are spaced out.
    pub(super) next_audit: Duration,
    pub(super) next_state: Duration,
}

impl PeerLink {
    pub(super) fn player(&self) -> Option<PlayerId> {
        self.identity.map(|identity| identity.0)
    }

    pub(super) fn is_heard(&self, now: Duration, timeout: Duration) -> bool {
        self.identity.is_some() && now - self.heard <= timeout
    }

    /// It has none until it has a state.
    pub(super) fn rank(&self) -> Option<Rank> {
        self.timing.beat.filter(|beat| beat.0.check.is_some()).map(|beat| beat.0.rank)
    }

    /// Two who play always talk. One who watches talks only to those whom it follows.
    pub(super) fn is_used(&self) -> bool {
        (self.ours.plays && self.theirs.plays) || self.ours.follows || self.theirs.follows
    }

    pub(super) fn is_beat_due(&self, now: Duration, heartbeat: Duration) -> bool {
        let is_missed = self.flows && now - self.heard > overdue_after(heartbeat);
        self.is_used() && (self.next_beat <= now || (is_missed && self.last_beat + QUICK_BEAT <= now))
    }

    pub(super) fn owe(&mut self, change: ChangeId) {
        self.owed.entry(change).or_default();
    }
}
