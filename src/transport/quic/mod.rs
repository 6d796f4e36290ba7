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

mod addresses;
mod config;
mod congestion;
mod connection;
mod tls;

use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread::JoinHandle;
use std::time::Duration;
use std::{fmt, io};

pub use config::QuicConfig;
use quinn::Endpoint;
use slotmap::{Key, KeyData, SlotMap, new_key_type};
use tokio::runtime::Handle;
use tokio::sync::{Semaphore, mpsc, oneshot};

pub use tls::{Fingerprint, Identity, Trust};

use self::addresses::Addresses;
use self::connection::{Arrival, Outlet};
use crate::net::{Channel, ConnectionId, NetEvent, Transport};

/// How many connections an endpoint holds, counting those that are still shaking hands.
const CONNECTION_LIMIT: usize = 4096;
/// How long dropping an endpoint waits for its last reliable messages to be delivered.
const LINGER: Duration = Duration::from_millis(500);

/// Why a QUIC endpoint could not be set up. A connection that fails later is a [`NetEvent::Disconnected`].
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum QuicError {
    /// The socket or the thread could not be made.
    #[error("cannot open a UDP socket on {address}: {cause}")]
    #[non_exhaustive]
    Socket {
        /// The address that was asked for.
        address: SocketAddr,
        /// What the system said.
        cause: io::Error,
    },
    /// A certificate, a key or a fingerprint is not usable.
    #[error("{0}")]
    Certificate(String),
    /// The address or the server's name cannot be dialled.
    #[error("cannot connect: {0}")]
    Dial(String),
}

new_key_type! {
    /// One connection. A slot that is used again has a new version, so no id comes twice.
    struct ConnectionSlot;
}

impl ConnectionSlot {
    /// A slot's first version, which is taken off so that the first ids are 1, 2 and 3.
    const FIRST_VERSION: u64 = 1 << 32;

    fn id(self) -> ConnectionId {
        ConnectionId::new(self.data().as_ffi() - Self::FIRST_VERSION)
    }

    fn of(id: ConnectionId) -> Self {
        KeyData::from_ffi(id.get().wrapping_add(Self::FIRST_VERSION)).into()
    }
}

/// What the game's thread and the network's thread share.
struct EndpointState {
    config: QuicConfig,
    arrivals: mpsc::UnboundedSender<Arrival>,
    /// A connection that is still being made has no outlet.
    outlets: Mutex<SlotMap<ConnectionSlot, Option<Outlet>>>,
    addresses: Addresses,
    /// The game's own timeout, in milliseconds.
    game_timeout: AtomicU64,
    /// One permit is held for each connection's task.
    room: Arc<Semaphore>,
}

impl EndpointState {
    fn reserve(&self) -> ConnectionSlot {
        self.outlets().insert(None)
    }

    fn outlets(&self) -> MutexGuard<'_, SlotMap<ConnectionSlot, Option<Outlet>>> {
        self.outlets.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// How long a connection may be silent. The game runs out of patience first, and so gives its own reason.
    fn patience(&self) -> Duration {
        let game = Duration::from_millis(self.game_timeout.load(Ordering::Relaxed));
        self.config.idle_timeout.max(game.saturating_add(2 * self.config.keep_alive()))
    }
}

/// A QUIC endpoint. It needs no async runtime of yours, and works inside one too.
///
/// Dropping it closes its connections, waiting up to a second for the goodbyes to be delivered.
pub struct Quic {
    endpoint: Endpoint,
    address: SocketAddr,
    runtime: Handle,
    shared: Arc<EndpointState>,
    arrivals: mpsc::UnboundedReceiver<Arrival>,
    thread: Option<(oneshot::Sender<()>, JoinHandle<()>)>,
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
        quic.runtime.spawn(connection::accept_all(quic.endpoint.clone(), Arc::clone(&quic.shared)));
        Ok(quic)
    }

    /// Connects to a server. It returns at once, and the outcome comes as a [`NetEvent`].
    ///
    /// # Errors
    /// If no socket can be opened, or `server` cannot be dialled at all.
    pub fn connect(server: SocketAddr, trust: &Trust) -> Result<Self, QuicError> {
        Self::connect_with(server, trust, QuicConfig::default())
    }

    /// Like [`connect`](Self::connect), with settings.
    ///
    /// # Errors
    /// If no socket can be opened, or `server` cannot be dialled at all.
    pub fn connect_with(server: SocketAddr, trust: &Trust, config: QuicConfig) -> Result<Self, QuicError> {
        let local = match server {
            _ if server.ip().is_loopback() => server.ip(),
            SocketAddr::V4(_) => Ipv4Addr::UNSPECIFIED.into(),
            SocketAddr::V6(_) => Ipv6Addr::UNSPECIFIED.into(),
        };
        let quic = Self::bind(SocketAddr::new(local, 0), None, config)?;
        quic.dial(server, trust)?;
        Ok(quic)
    }

    /// Opens one more connection from this endpoint, as peers do.
    ///
    /// # Errors
    /// If `remote` cannot be dialled at all.
    pub fn dial(&self, remote: SocketAddr, trust: &Trust) -> Result<ConnectionId, QuicError> {
        let dial = |error: &dyn fmt::Display| QuicError::Dial(error.to_string());
        let permit = Arc::clone(&self.shared.room).try_acquire_owned().map_err(|_| dial(&"too many connections"))?;
        let _in_runtime = self.runtime.enter();
        let connecting = self
            .endpoint
            .connect_with(trust.client_config(&self.shared.config)?, remote, trust.server_name())
            .map_err(|error| dial(&error))?;
        let slot = self.shared.reserve();
        self.runtime.spawn(connection::dial(slot, connecting, Arc::clone(&self.shared), permit));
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
        let (stop, stopped) = oneshot::channel();
        let (started, start) = std::sync::mpsc::channel();
        // The runtime lives wholly on its thread, since one cannot be dropped inside the caller's own.
        let thread = std::thread::Builder::new().name("precast-quic".to_owned()).spawn(move || {
            match tokio::runtime::Builder::new_current_thread().enable_all().build() {
                Ok(runtime) => runtime.block_on(async {
                    let _ = started.send(Ok(Handle::current()));
                    let _ = stopped.await;
                }),
                Err(error) => drop(started.send(Err(error))),
            }
        })?;
        let runtime: Handle = start.recv().map_err(io::Error::other)??;
        let endpoint = {
            let _in_runtime = runtime.enter();
            Endpoint::new(quinn::EndpointConfig::default(), server, socket, Arc::new(quinn::TokioRuntime))?
        };
        let (sender, arrivals) = mpsc::unbounded_channel();
        let room = Arc::new(Semaphore::new(CONNECTION_LIMIT));
        let shared = Arc::new(EndpointState {
            config,
            arrivals: sender,
            outlets: Mutex::default(),
            addresses: Addresses::default(),
            game_timeout: AtomicU64::new(0),
            room,
        });
        Ok(Self { endpoint, address, runtime, shared, arrivals, thread: Some((stop, thread)) })
    }
}

impl Transport for Quic {
    fn poll(&mut self) -> Option<NetEvent> {
        self.arrivals.try_recv().ok().map(|arrival| arrival.event)
    }

    fn send(&mut self, to: ConnectionId, channel: Channel, bytes: &[u8]) {
        if let Some(Some(outlet)) = self.shared.outlets().get(ConnectionSlot::of(to)) {
            outlet.send(channel, bytes);
        }
    }

    fn close(&mut self, connection: ConnectionId) {
        self.shared.outlets().remove(ConnectionSlot::of(connection));
    }

    fn set_timeout(&mut self, timeout: Duration) {
        let milliseconds = u64::try_from(timeout.as_millis()).unwrap_or(u64::MAX);
        self.shared.game_timeout.store(milliseconds, Ordering::Relaxed);
    }
}

impl Drop for Quic {
    fn drop(&mut self) {
        let Some((stop, thread)) = self.thread.take() else { return };
        self.shared.outlets().clear();
        let endpoint = self.endpoint.clone();
        let room = Arc::clone(&self.shared.room);
        self.runtime.spawn(async move {
            let _ = tokio::time::timeout(LINGER, room.acquire_many(CONNECTION_LIMIT as u32)).await;
            endpoint.close(0u32.into(), b"");
            let _ = tokio::time::timeout(LINGER, endpoint.wait_idle()).await;
            let _ = stop.send(());
        });
        let _ = thread.join();
    }
}

impl fmt::Debug for Quic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Quic").field("address", &self.address).finish_non_exhaustive()
    }
}
