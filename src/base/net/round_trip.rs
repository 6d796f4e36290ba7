//! The round trip of a link with no queue, which the other side cannot quickly inflate.

use std::time::Duration;

/// The least of recent samples. Holding acknowledgements back takes ten seconds or more to raise it.
#[derive(Debug, Default)]
pub(crate) struct RecentMinimum {
    /// The least of the last span, and of the one that is running.
    earlier: Option<Duration>,
    current: Option<Duration>,
    began: Duration,
}

impl RecentMinimum {
    const SPAN: Duration = Duration::from_secs(10);

    pub(crate) fn add(&mut self, now: Duration, sample: Duration) {
        if now.saturating_sub(self.began) > Self::SPAN {
            self.earlier = self.current.take();
            self.began = now;
        }
        self.current = Some(self.current.map_or(sample, |least| least.min(sample)));
    }

    pub(crate) fn get(&self) -> Duration {
        self.earlier.into_iter().chain(self.current).min().unwrap_or_default()
    }
}
