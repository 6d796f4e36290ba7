//! A QUIC endpoint's settings.

use std::net::IpAddr;
use std::time::Duration;

/// A QUIC endpoint's settings.
#[derive(Clone, Debug)]
#[must_use]
pub struct QuicConfig {
    pub(super) idle_timeout: Duration,
    connections_per_address: Option<usize>,
}

impl QuicConfig {
    /// How long a connection may be silent, or take to be made. The default is 15 s, and the least is 100 ms.
    ///
    /// A connection that has been made also outlasts the game's own timeout, which `receive` passes on.
    pub fn idle_timeout(mut self, timeout: Duration) -> Self {
        self.idle_timeout = timeout.max(Duration::from_millis(100));
        self
    }

    /// How many connections may come from one IPv4 address, or one IPv6 /64. More are refused.
    ///
    /// The default is 256, for a LAN party behind one router, and does not apply to loopback, where bots and
    /// proxies run. A limit that is set here applies to every address.
    pub fn connections_per_address(mut self, connections: usize) -> Self {
        self.connections_per_address = Some(connections);
        self
    }

    pub(super) fn limit_for(&self, address: IpAddr) -> usize {
        const DEFAULT: usize = 256;
        self.connections_per_address.unwrap_or(if address.to_canonical().is_loopback() { usize::MAX } else { DEFAULT })
    }

    /// How often a quiet connection is pinged, and looked at for silence.
    pub(super) fn keep_alive(&self) -> Duration {
        (self.idle_timeout / 5).min(Duration::from_secs(2))
    }
}

impl Default for QuicConfig {
    fn default() -> Self {
        Self { idle_timeout: Duration::from_secs(15), connections_per_address: None }
    }
}
