//! When to try a connection again.

use std::time::Duration;

use web_time::Instant;

const FIRST_PAUSE: Duration = Duration::from_millis(250);
const LONGEST_PAUSE: Duration = Duration::from_secs(8);
/// A connection that lasted this long was a good one.
const STEADY_AFTER: Duration = Duration::from_secs(20);

/// The pause doubles with each failure.
pub(super) struct Retry {
    at: Instant,
    pause: Duration,
}

impl Retry {
    pub(super) fn at_once() -> Self {
        Self { at: Instant::now(), pause: FIRST_PAUSE }
    }

    pub(super) fn is_due(&self) -> bool {
        Instant::now() >= self.at
    }

    pub(super) fn note_failure(&mut self) {
        if self.at.elapsed() > STEADY_AFTER {
            self.pause = FIRST_PAUSE;
        }
        self.at = Instant::now() + self.pause;
        self.pause = (2 * self.pause).min(LONGEST_PAUSE);
    }
}
