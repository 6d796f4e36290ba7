//! Checks the promises from events and public state alone. It shares no bookkeeping with the library.
//!
//! What must hold at once is checked as it happens. What must hold in the end is asked for with `outstanding`.

mod footage;
mod lasting_cues;
mod majority;
mod mistakes;
mod picture;
mod player;
mod server;
mod shots;
mod teleports;

use std::collections::BTreeSet;

use precast::prediction::KeyId;
use precast::prelude::*;

use self::player::PlayerRecord;
use self::server::ServerRecord;
use crate::script::{Mode, Setup};

/// How long anything may take to be settled.
pub(crate) const PATIENCE: Duration = Duration::from_secs(15);
/// The limits that the book states.
pub(crate) const COMMANDS_ISSUED_PER_TICK: usize = 8;
const COMMANDS_RUN_PER_TICK: u64 = 16;
const HORIZON: Duration = Duration::from_millis(1500);

/// The promises.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[expect(missing_docs, reason = "the book's architecture page states each")]
pub enum Promise {
    Instant,
    OneVerdict,
    Chains,
    Callbacks,
    NoTrace,
    Convergence,
    NoNeedlessCorrection,
    Cues,
    Authority,
    Bounds,
    Secrets,
    WholeLives,
    NoJumps,
    Together,
    Recorded,
    Saved,
    FairSums,
    SeenIsHit,
    Contained,
    Majority,
    SameAbility,
}

/// A promise that was broken, and how.
pub type Breach = (Promise, String);

/// Counts over all the players of a match.
#[derive(Clone, Copy, Debug, Default)]
pub struct Totals {
    /// Keys that were confirmed.
    pub confirmed: u64,
    /// Keys that were rejected.
    pub rejected: u64,
    /// Cues that were cancelled.
    pub cancelled_cues: u64,
    /// Lasting cues that were started.
    pub lasting_cues: u64,
    /// Presses and releases of random steps that were taken.
    pub improvised: u64,
    /// Reloads that added and changed steps.
    pub revisions: u64,
    /// Matches that were played again with their steps in Rust.
    pub compared_with_rust: u64,
    /// Deaths that a server ruled.
    pub deaths: u64,
    /// Updates in which a player's own actor was not as predicted.
    pub corrections: u64,
    /// Joins that timed out on a bad link, and were tried again.
    pub failed_joins: u64,
    /// Shots that had to meet their target.
    pub shots: u64,
    /// Those of them whose shooter had just moved the target.
    pub displaced_shots: u64,
    /// Panics that were reported as faults.
    pub panics: u64,
    /// Times that a server fell behind.
    pub overloads: u64,
    /// Times that a peer on the smaller side of a split took another's state.
    pub sides_overruled: u64,
    /// Splits that were not judged, since losses split the larger side in turn.
    pub sides_broken: u64,
    /// Frames of recordings and kill cams that were looked at.
    pub playback_frames: u64,
}

impl std::ops::AddAssign for Totals {
    fn add_assign(&mut self, other: Self) {
        self.confirmed += other.confirmed;
        self.rejected += other.rejected;
        self.cancelled_cues += other.cancelled_cues;
        self.lasting_cues += other.lasting_cues;
        self.deaths += other.deaths;
        self.improvised += other.improvised;
        self.revisions += other.revisions;
        self.compared_with_rust += other.compared_with_rust;
        self.corrections += other.corrections;
        self.failed_joins += other.failed_joins;
        self.shots += other.shots;
        self.displaced_shots += other.displaced_shots;
        self.panics += other.panics;
        self.overloads += other.overloads;
        self.sides_overruled += other.sides_overruled;
        self.sides_broken += other.sides_broken;
        self.playback_frames += other.playback_frames;
    }
}

pub(crate) struct Observer {
    pub(crate) breaches: Vec<Breach>,
    pub(crate) totals: Totals,
    /// How many cues of a count have played, anywhere.
    pub(crate) counts_heard: u64,
    pub(crate) pet_controller: Option<PlayerId>,
    mode: Mode,
    now: Duration,
    last_review: Duration,
    is_calm: bool,
    /// The highest time scale so far.
    fastest: f32,
    /// Peers have been cut off or frozen, so their histories may have parted.
    may_split: bool,
    has_split: bool,
    smaller_side: BTreeSet<usize>,
    players: Vec<PlayerRecord>,
    server: ServerRecord,
}

impl Observer {
    pub(crate) fn new(setup: &Setup) -> Self {
        let fog = setup.sides.and_then(|sides| sides.fog);
        let is_blinkered = setup.sight.or(setup.range).or(fog).is_some() && setup.mode != Mode::Mesh;
        Self {
            breaches: Vec::new(),
            totals: Totals::default(),
            counts_heard: 0,
            pet_controller: None,
            mode: setup.mode,
            now: Duration::ZERO,
            last_review: Duration::ZERO,
            is_calm: false,
            fastest: 1.0,
            may_split: false,
            has_split: false,
            smaller_side: setup.smaller_side.clone(),
            players: setup.bots.iter().map(|_| PlayerRecord { is_blinkered, ..PlayerRecord::default() }).collect(),
            server: ServerRecord::default(),
        }
    }

    pub(crate) fn require(&mut self, holds: bool, promise: Promise, how: impl FnOnce() -> String) {
        if !holds {
            self.breaches.push((promise, format!("at {:.3?}: {}", self.now, how())));
        }
    }

    pub(crate) fn require_ok(&mut self, checked: Result<(), String>, promise: Promise) {
        if let Err(how) = checked {
            self.require(false, promise, || how);
        }
    }

    pub(crate) fn expect_no_corrections(&mut self) {
        self.is_calm = true;
        self.totals = Totals::default();
    }

    pub(crate) fn note_time_scale(&mut self, scale: f32) {
        self.fastest = self.fastest.max(scale);
    }

    pub(crate) fn excuse_split(&mut self) {
        self.may_split = true;
    }

    pub(crate) fn note_blinkered(&mut self, bot: usize) {
        self.players[bot].is_blinkered = true;
    }

    /// Forgets a client that has been killed.
    pub(crate) fn forget(&mut self, bot: usize) {
        let PlayerRecord { is_blinkered, restarts, .. } = self.players[bot];
        self.players[bot] =
            PlayerRecord { troubled: self.now, is_blinkered, restarts: restarts + 1, ..PlayerRecord::default() };
    }

    /// In a long match, judges what has had time to settle, and then forgets it.
    pub(crate) fn pass_time(&mut self, now: Duration) {
        self.now = now;
        if now < self.last_review + PATIENCE {
            return;
        }
        if let Some((promise, how)) = self.outstanding(self.last_review) {
            self.require(false, promise, || how);
        }
        // Each side keeps more than is judged, since the other side's record of it may be older or newer.
        let oldest = self.last_review.saturating_sub(PATIENCE);
        self.server.forget_before(oldest);
        for player in &mut self.players {
            player.forget_before(oldest);
        }
        self.last_review = now;
    }

    /// The first thing from before `before` that is not settled as it should be.
    pub(crate) fn outstanding(&self, before: Duration) -> Option<Breach> {
        let span = self.last_review.saturating_sub(PATIENCE)..=before;
        self.players.iter().enumerate().find_map(|(bot, player)| {
            let (promise, how) = player.stuck_key(before).or_else(|| match self.mode {
                Mode::Mesh if self.has_split => None,
                Mode::Mesh => player.differs_from_peers(&self.players),
                Mode::Dedicated | Mode::Listen => player.differs_from_server(&self.server, &span),
            })?;
            Some((promise, format!("bot {bot}: {how}")))
        })
    }
}

/// A key, and whether it was confirmed.
type Ruling = (KeyId, bool);
