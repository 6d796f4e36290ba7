//! The players who have a place, connected or not.

use std::collections::BTreeMap;
use std::ops::Range;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::base::id::{ActorId, PlayerId};
use crate::base::net::Disconnect;
use crate::prediction::Origin;
use crate::wire::Seat;

struct HeldSeat {
    seat: Seat,
    vacant_since: Option<Duration>,
    limits: ViewLimits,
}

/// What the game has limited a player to.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(in crate::host::server) struct ViewLimits {
    pub(in crate::host::server) range: Option<f32>,
    /// Sorted.
    pub(in crate::host::server) interest: Option<Vec<ActorId>>,
}

/// Who is let in.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
enum Door {
    #[default]
    Open,
    /// Only those who have a seat.
    Returning,
    /// No one. The seats wait for a save, and do not run out.
    Shut,
}

/// The ids of those who join a loaded match. They are above any that is counted, and exact in a script's floats.
const RANDOM_IDS: Range<u64> = 1 << 32..1 << 53;

#[derive(Default)]
pub(in crate::host::server) struct Seats {
    held: BTreeMap<PlayerId, HeldSeat>,
    /// Counts sessions. It numbers their keys' origins, and the players of a match that was not loaded.
    joins: u64,
    door: Door,
    /// The match is from a save. It may have gone on after that, and given out the next ids already.
    is_loaded: bool,
    /// The seats are from a save, and the server has not been told the time yet.
    are_restored: bool,
}

impl Seats {
    pub(in crate::host::server) fn check_room(&self, max_players: usize) -> Result<(), Disconnect> {
        if self.door != Door::Open {
            return Err(Disconnect::ShutDown);
        }
        if self.held.len() >= max_players { Err(Disconnect::Full) } else { Ok(()) }
    }

    /// The seat of the next new player. It is not held until it is [occupied](Self::occupy).
    pub(in crate::host::server) fn make(&self) -> Result<Seat, Disconnect> {
        let no_randomness = |error| Disconnect::Refused(format!("the server has no randomness: {error}"));
        let mut seat = Seat { player: PlayerId(self.joins + 1), secret: [0; 16] };
        getrandom::fill(&mut seat.secret).map_err(no_randomness)?;
        if self.is_loaded {
            let roll = getrandom::u64().map_err(no_randomness)?;
            seat.player = PlayerId(RANDOM_IDS.start + roll % (RANDOM_IDS.end - RANDOM_IDS.start));
        }
        Ok(seat)
    }

    pub(in crate::host::server) fn find(&self, offered: &Seat) -> Result<Seat, Disconnect> {
        if self.door == Door::Shut {
            return Err(Disconnect::ShutDown);
        }
        let held = self.held.get(&offered.player).filter(|held| held.seat.opens_with(offered));
        held.map(|held| held.seat).ok_or(Disconnect::UnknownSeat)
    }

    /// Returns the origin of the new session's keys.
    pub(in crate::host::server) fn occupy(&mut self, seat: Seat) -> Origin {
        self.joins += 1;
        let new = HeldSeat { seat, vacant_since: None, limits: ViewLimits::default() };
        self.held.entry(seat.player).or_insert(new).vacant_since = None;
        Origin(self.joins)
    }

    pub(in crate::host::server) fn limits_mut(&mut self, player: PlayerId) -> Option<&mut ViewLimits> {
        self.held.get_mut(&player).map(|held| &mut held.limits)
    }

    pub(in crate::host::server) fn limits(&self) -> BTreeMap<PlayerId, ViewLimits> {
        self.held.iter().map(|(player, held)| (*player, held.limits.clone())).collect()
    }

    pub(in crate::host::server) fn keep_for_return(&mut self, player: PlayerId, now: Duration) {
        if let Some(held) = self.held.get_mut(&player) {
            held.vacant_since = Some(now);
        }
    }

    /// Returns whether the player had one.
    pub(in crate::host::server) fn give_up(&mut self, player: PlayerId) -> bool {
        self.held.remove(&player).is_some()
    }

    /// Gives up the seats that have been vacant for `kept`, and returns their players.
    pub(in crate::host::server) fn expire(&mut self, now: Duration, kept: Duration) -> impl Iterator<Item = PlayerId> {
        let is_shut = self.door == Door::Shut;
        let has_expired =
            move |held: &HeldSeat| !is_shut && held.vacant_since.is_some_and(|since| now.saturating_sub(since) >= kept);
        self.held.extract_if(.., move |_, held| has_expired(held)).map(|(player, _)| player)
    }

    /// The seats, and the count of sessions.
    pub(in crate::host::server) fn saved(&self) -> (Vec<Seat>, u64) {
        (self.held.values().map(|held| held.seat).collect(), self.joins)
    }

    pub(in crate::host::server) fn restore(
        &mut self,
        seats: Vec<Seat>,
        mut limits: BTreeMap<PlayerId, ViewLimits>,
        joins: u64,
    ) {
        for seat in seats {
            let limits = limits.remove(&seat.player).unwrap_or_default();
            self.held.insert(seat.player, HeldSeat { seat, vacant_since: None, limits });
        }
        self.joins = joins;
        self.is_loaded = true;
        self.are_restored = true;
    }

    /// Starts the wait for the players of restored seats, the first time that it is called.
    pub(in crate::host::server) fn date_restored(&mut self, now: Duration) {
        if std::mem::take(&mut self.are_restored) {
            self.held.values_mut().for_each(|held| held.vacant_since = Some(now));
        }
    }

    pub(in crate::host::server) fn stop_accepting(&mut self) {
        self.door = self.door.max(Door::Returning);
    }

    pub(in crate::host::server) fn shut_down(&mut self) {
        self.door = Door::Shut;
    }

    pub(in crate::host::server) fn players(&self) -> Vec<PlayerId> {
        self.held.keys().copied().collect()
    }
}
