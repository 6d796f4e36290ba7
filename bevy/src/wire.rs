//! A transport that a resource can hold.

use std::fmt;
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use precast::transport::{Channel, ConnectionId, Link, NetEvent, Simulated, Transport};

enum Kind {
    Plain(Box<dyn Transport + Send>),
    Simulated(Box<Simulated<Box<dyn Transport + Send>>>),
}

/// The transport of a [`Session`](crate::Session).
// The lock is never contended. It is there because a resource must be `Sync`.
pub struct Wire(Mutex<Kind>);

impl Wire {
    /// Any transport, such as `Quic`. For offline play, give a listen server `Memory::new()`.
    pub fn new(transport: impl Transport + Send + 'static) -> Self {
        Self(Mutex::new(Kind::Plain(Box::new(transport))))
    }

    /// The same, with the latency and loss of `link` laid over it.
    pub fn simulated(transport: impl Transport + Send + 'static, link: Link, seed: u64) -> Self {
        Self(Mutex::new(Kind::Simulated(Box::new(Simulated::new(Box::new(transport), link, seed)))))
    }

    fn kind(&mut self) -> &mut Kind {
        self.0.get_mut().unwrap_or_else(PoisonError::into_inner)
    }

    fn inner(&mut self) -> &mut dyn Transport {
        match self.kind() {
            Kind::Plain(transport) => transport,
            Kind::Simulated(transport) => transport,
        }
    }

    /// Has a simulated link let go of all that it holds. The match is over, so its time no longer matters.
    pub(crate) fn flush(&mut self) {
        const CENTURY: Duration = Duration::from_secs(100 * 365 * 24 * 3600);
        if let Kind::Simulated(transport) = self.kind() {
            transport.set_link(Link::default());
            transport.advance(CENTURY);
        }
    }

    pub(crate) fn advance(&mut self, now: Duration) {
        if let Kind::Simulated(transport) = self.kind() {
            transport.advance(now);
        }
    }
}

impl Transport for Wire {
    fn poll(&mut self) -> Option<NetEvent> {
        self.inner().poll()
    }

    fn send(&mut self, to: ConnectionId, channel: Channel, bytes: &[u8]) {
        self.inner().send(to, channel, bytes);
    }

    fn close(&mut self, connection: ConnectionId) {
        self.inner().close(connection);
    }

    fn set_timeout(&mut self, timeout: Duration) {
        self.inner().set_timeout(timeout);
    }
}

impl fmt::Debug for Wire {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Wire").finish_non_exhaustive()
    }
}
