//! The game's time, made safe to count by.

use std::time::Duration;

/// A step back that is no longer than this is jitter between two readings. To count the same time again after each
/// would make a clock run fast.
const JITTER: Duration = Duration::from_millis(100);

/// Follows the times that a game gives, and never goes back. After a clock has been set back, it goes on from where it was.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Monotonic {
    given: Duration,
    now: Duration,
}

impl Monotonic {
    /// Takes in the game's time, and returns this one's. The two are equal until the game's is set back.
    pub(crate) fn observe(&mut self, given: Duration) -> Duration {
        self.now = self.now.saturating_add(given.saturating_sub(self.given));
        if given.saturating_add(JITTER) < self.given || given > self.given {
            self.given = given;
        }
        self.now
    }
}
