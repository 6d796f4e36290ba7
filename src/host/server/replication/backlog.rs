//! Noticing at once that updates are piling up on the way to a client.
//!
//! A link that has just become thin may queue seconds of what is sent before its rate can be measured. But each of the
//! client's packets says how far it has got, and so for how long the next piece has been on its way.

use std::time::Duration;

use super::marker::SendProgress;
use crate::base::net::MAX_DATAGRAM;

/// A piece that takes this much longer than a round trip is stuck in a queue, or all since it have been lost.
const LATE_BY: Duration = Duration::from_millis(100);
/// So few bytes on their way hold up no link for long.
const HARMLESS: u64 = 2 * MAX_DATAGRAM as u64;
/// While the client is not heard for this long, what it has not acknowledged says nothing of the way to it.
const SILENCE: Duration = Duration::from_millis(150);
/// The most that is allowed for jitter, and about how many round trips that is a mean of.
const MOST_JITTER: Duration = Duration::from_millis(100);
const JITTER_SAMPLES: u32 = 16;

/// Next to nothing is sent until the queue has drained.
#[derive(Clone, Copy)]
struct Hold {
    /// The piece whose round trip is to be compared with that of the one before it.
    marker: u64,
    round_trip: Duration,
}

#[derive(Default)]
pub(super) struct Backlog {
    hold: Option<Hold>,
    last_heard: Duration,
    /// When the client's last silence ended.
    heard_since: Duration,
    last_round_trip: Option<Duration>,
    /// By how much one round trip differs from the next.
    wobble: Duration,
    /// What a round trip has grown by that holding back did not take off: a longer route, or another sender's queue.
    detour: Duration,
}

impl Backlog {
    pub(super) fn is_holding(&self) -> bool {
        self.hold.is_some()
    }

    /// The longest round trip that has waited in no queue of this server's making.
    pub(super) fn usual_round_trip(&self, shortest: Duration) -> Duration {
        shortest + self.detour + (2 * self.wobble).min(MOST_JITTER)
    }

    /// Takes in the round trip of `piece`, which is the newest that the client has. The `last` one has been sent.
    pub(super) fn time(&mut self, piece: u64, last: u64, round_trip: Duration, shortest: Duration) {
        let step = self.last_round_trip.replace(round_trip).map_or(Duration::ZERO, |it| it.abs_diff(round_trip));
        self.wobble = (self.wobble * (JITTER_SAMPLES - 1) + step.min(MOST_JITTER)) / JITTER_SAMPLES;
        let excess = round_trip.saturating_sub(shortest);
        self.detour = self.detour.min(excess);
        if let Some(hold) = self.hold.as_mut().filter(|hold| piece >= hold.marker) {
            let is_draining = round_trip < hold.round_trip.saturating_sub(hold.round_trip / 4);
            if !is_draining {
                self.detour = excess;
            }
            *hold = Hold { marker: last + 1, round_trip };
        }
    }

    /// Takes in any packet from the client.
    pub(super) fn hear(&mut self, SendProgress { awaited, last }: SendProgress, now: Duration, shortest: Duration) {
        if now.saturating_sub(std::mem::replace(&mut self.last_heard, now)) > SILENCE {
            self.heard_since = now;
        }
        let longest = self.usual_round_trip(shortest) + LATE_BY;
        let is_late = |sent: Duration| now.saturating_sub(sent) > longest;
        // With no round trip to go by, only the low rate of a new connection guards the link.
        match awaited.filter(|awaited| self.last_round_trip.is_some() && is_late(awaited.at)) {
            Some(awaited) if is_late(self.heard_since) && last.bytes - awaited.bytes > HARMLESS => {
                self.hold.get_or_insert(Hold { marker: last.piece, round_trip: Duration::MAX });
            }
            Some(_) => {}
            None => self.hold = None,
        }
    }
}
