//! A description of a bad network.

use std::ops::Range;
use std::time::Duration;

/// What a [`Simulated`](super::Simulated) link does to packets, the same in both directions.
///
/// The default is a perfect link. Shares go from 0 to 1.
#[derive(Clone, Debug, Default, PartialEq)]
#[must_use]
pub struct Link {
    pub(super) round_trip: Duration,
    pub(super) jitter: Duration,
    pub(super) loss: f32,
    pub(super) burst: f32,
    pub(super) duplication: f32,
    pub(super) reordering: f32,
    pub(super) bytes_per_second: Option<u32>,
    pub(super) queue: Option<Duration>,
    pub(super) outages: Vec<Range<Duration>>,
}

impl Link {
    /// A link that delays each packet by half of `milliseconds` and does nothing else.
    pub fn ping(milliseconds: u32) -> Self {
        Self { round_trip: Duration::from_millis(milliseconds.into()), ..Self::default() }
    }

    /// Moves each packet's delay by up to this many milliseconds either way, evenly.
    pub fn jitter(mut self, milliseconds: u32) -> Self {
        self.jitter = Duration::from_millis(milliseconds.into());
        self
    }

    /// Loses this share of packets. A reliable message that is lost comes a round trip later.
    pub fn loss(mut self, share: f32) -> Self {
        self.loss = share;
        self
    }

    /// Makes losses come in runs of `packets` on average. The share that is lost stays the same.
    pub fn bursts(mut self, packets: f32) -> Self {
        self.burst = packets;
        self
    }

    /// Delivers this share of datagrams twice.
    pub fn duplication(mut self, share: f32) -> Self {
        self.duplication = share;
        self
    }

    /// Holds this share of datagrams back for up to 100 ms more, so that later ones overtake them.
    pub fn reordering(mut self, share: f32) -> Self {
        self.reordering = share;
        self
    }

    /// Carries no more than this many bytes of datagrams a second. Up to 250 ms of them wait, and more are lost.
    pub fn bandwidth(mut self, bytes_per_second: u32) -> Self {
        self.bytes_per_second = Some(bytes_per_second.max(1));
        self
    }

    /// Lets datagrams wait this long for the [`bandwidth`](Self::bandwidth), in place of 250 ms. A mobile link or a
    /// home router may hold seconds of them.
    pub fn queue(mut self, longest_wait: Duration) -> Self {
        self.queue = Some(longest_wait);
        self
    }

    pub(crate) fn loses_nothing(&self) -> bool {
        self.loss <= 0.0 && self.outages.is_empty() && self.bytes_per_second.is_none()
    }

    /// Loses everything that is sent during `span`, by the time given to `Simulated::advance`.
    pub fn outage(mut self, span: Range<Duration>) -> Self {
        self.outages.push(span);
        self
    }
}
