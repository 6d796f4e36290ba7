//! QUIC, on a thread of its own, so that a plain game loop can use it.
//!
//! ```
//! use precast::transport::quic::{Identity, Quic, Trust};
//!
//! let identity = Identity::self_signed()?;
//! let server = Quic::listen("127.0.0.1:0".parse()?, &identity)?;
//! let client = Quic::connect(server.local_addr(), &Trust::pinned(identity.fingerprint()))?;
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod config;
mod congestion;
mod connection;
mod error;
mod session;
mod tls;
#[cfg(feature = "webtransport")]
mod webtransport;

use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr};
use std::sync::Arc;
use std::time::Duration;
use std::{fmt, io};

pub use config::QuicConfig;
pub use error::QuicError;
use quinn::Endpoint;
pub use tls::{Fingerprint, Identity, Trust};

use super::station::{Station, transport_by_station};
use crate::base::net::{Channel, ConnectionId, NetEvent, Transport};

/// A QUIC endpoint. It needs no async runtime of yours, and works inside one too.
///
/// Dropping it closes its connections, waiting up to a second for the goodbyes to be delivered.
pub struct Quic {
    endpoint: Endpoint,
    address: SocketAddr,
    station: Station,
}

impl Quic {
    /// Listens on `address` as `identity`. With port 0 the system picks one: see [`local_addr`](Self::local_addr).
    ///
    /// # Errors
    /// If the address cannot be bound, or the identity's key does not suit its certificate.
    pub fn listen(address: SocketAddr, identity: &Identity) -> Result<Self, QuicError> {
        Self::listen_with(address, identity, QuicConfig::default())
    }

    /// Like [`listen`](Self::listen), with settings.
    ///
    /// # Errors
    /// If the address cannot be bound, or the identity's key does not suit its certificate.
    pub fn listen_with(address: SocketAddr, identity: &Identity, config: QuicConfig) -> Result<Self, QuicError> {
        let quic = Self::bind(address, Some(identity.server_config(&config)?), config)?;
        quic.station.runtime.spawn(connection::accept_all(quic.endpoint.clone(), Arc::clone(&quic.station.shared)));
        Ok(quic)
    }

    /// Has a listener show `identity` from now on. Those who are connected stay.
    ///
    /// # Errors
    /// If the identity's key does not suit its certificate. The old one is then kept.
    pub fn set_identity(&self, identity: &Identity) -> Result<(), QuicError> {
        self.endpoint.set_server_config(Some(identity.server_config(&self.station.shared.config)?));
        Ok(())
    }

    /// Connects to a server. It returns at once, and the outcome comes as a [`NetEvent`].
    ///
    /// # Errors
    /// If no socket can be opened, or `server` cannot be dialled at all.
    pub fn connect(server: SocketAddr, trust: &Trust) -> Result<Self, QuicError> {
        let local = match server {
            _ if server.ip().is_loopback() => server.ip(),
            SocketAddr::V4(_) => Ipv4Addr::UNSPECIFIED.into(),
            SocketAddr::V6(_) => Ipv6Addr::UNSPECIFIED.into(),
        };
        let quic = Self::bind(SocketAddr::new(local, 0), None, QuicConfig::default())?;
        quic.dial(server, trust)?;
        Ok(quic)
    }

    /// Opens one more connection from this endpoint, as peers do.
    ///
    /// # Errors
    /// If `remote` cannot be dialled at all.
    pub fn dial(&self, remote: SocketAddr, trust: &Trust) -> Result<ConnectionId, QuicError> {
        let dial = |error: &dyn fmt::Display| QuicError::Dial(error.to_string());
        let Station { runtime, shared, .. } = &self.station;
        let admission = shared.admit(None).ok_or_else(|| dial(&"too many connections"))?;
        let _in_runtime = runtime.enter();
        let connecting = self
            .endpoint
            .connect_with(trust.client_config(&shared.config)?, remote, trust.server_name())
            .map_err(|error| dial(&error))?;
        let slot = shared.reserve();
        runtime.spawn(connection::dial(slot, connecting, Arc::clone(shared), admission));
        Ok(slot.id())
    }

    /// The address that the socket is bound to.
    pub fn local_addr(&self) -> SocketAddr {
        self.address
    }

    fn bind(address: SocketAddr, server: Option<quinn::ServerConfig>, config: QuicConfig) -> Result<Self, QuicError> {
        Self::start(address, server, config).map_err(|cause| QuicError::Socket { address, cause })
    }

    fn start(address: SocketAddr, server: Option<quinn::ServerConfig>, config: QuicConfig) -> io::Result<Self> {
        let socket = std::net::UdpSocket::bind(address)?;
        let address = socket.local_addr()?;
        let station = Station::start("precast-quic", config)?;
        let endpoint = {
            let _in_runtime = station.runtime.enter();
            Endpoint::new(quinn::EndpointConfig::default(), server, socket, Arc::new(quinn::TokioRuntime))?
        };
        Ok(Self { endpoint, address, station })
    }
}

transport_by_station!(Quic);

impl Drop for Quic {
    fn drop(&mut self) {
        let endpoint = self.endpoint.clone();
        self.station.stop(async move {
            endpoint.close(0u32.into(), b"");
            endpoint.wait_idle().await;
        });
    }
}

impl fmt::Debug for Quic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Quic").field("address", &self.address).finish_non_exhaustive()
    }
}
