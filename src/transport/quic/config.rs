//! A QUIC endpoint's settings.

use std::net::IpAddr;
use std::time::Duration;

#[cfg(any(feature = "webtransport", feature = "websocket"))]
use crate::transport::WebOrigin;

/// The settings of a QUIC endpoint, or of a listener for WebSockets.
#[derive(Clone, Debug)]
#[must_use]
pub struct QuicConfig {
    pub(in crate::transport) idle_timeout: Duration,
    connections_per_address: Option<usize>,
    pub(super) takes_browsers: bool,
    #[cfg(any(feature = "webtransport", feature = "websocket"))]
    origins: Vec<WebOrigin>,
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

    /// Has a QUIC listener take browsers too, over WebTransport on the same port. It is off by default.
    #[cfg(feature = "webtransport")]
    pub fn webtransport(mut self, takes_browsers: bool) -> Self {
        self.takes_browsers = takes_browsers;
        self
    }

    /// Lets in the pages of `origin`. Once any is given, those of all others are refused. By default none is.
    ///
    /// It keeps other sites from using their visitors' browsers. It does not stop a program, which can claim any.
    #[cfg(any(feature = "webtransport", feature = "websocket"))]
    pub fn allow_origin(mut self, origin: WebOrigin) -> Self {
        self.origins.push(origin);
        self
    }

    /// A request with no `Origin` header is not from a page.
    #[cfg(any(feature = "webtransport", feature = "websocket"))]
    pub(in crate::transport) fn allows(&self, header: Option<&[u8]>) -> bool {
        let is_listed = |header| self.origins.iter().any(|origin| origin.is_named_by(header));
        self.origins.is_empty() || header.is_none_or(is_listed)
    }

    pub(in crate::transport) fn limit_for(&self, address: IpAddr) -> usize {
        const DEFAULT: usize = 256;
        self.connections_per_address.unwrap_or(if address.to_canonical().is_loopback() { usize::MAX } else { DEFAULT })
    }

    /// How often a quiet connection is pinged, and looked at for silence.
    pub(in crate::transport) fn keep_alive(&self) -> Duration {
        (self.idle_timeout / 5).min(Duration::from_secs(2))
    }
}

impl Default for QuicConfig {
    fn default() -> Self {
        Self {
            idle_timeout: Duration::from_secs(15),
            connections_per_address: None,
            takes_browsers: false,
            #[cfg(any(feature = "webtransport", feature = "websocket"))]
            origins: Vec::new(),
        }
    }
}
