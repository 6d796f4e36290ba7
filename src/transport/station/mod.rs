//! What every listener and dialler has in common: a network thread, its connections, and their limits.

mod addresses;
mod inlet;
#[cfg(any(feature = "webtransport", feature = "websocket"))]
mod origin;
mod outlet;

use std::io;
use std::net::IpAddr;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread::JoinHandle;
use std::time::Duration;

use slotmap::{Key, KeyData, SlotMap, new_key_type};
use tokio::runtime::Handle;
use tokio::sync::{OwnedSemaphorePermit, Semaphore, mpsc, oneshot};

pub(super) use inlet::{Failure, Inlet};
#[cfg(any(feature = "webtransport", feature = "websocket"))]
pub use origin::{BadOrigin, WebOrigin};
pub(super) use outlet::{RawConnection, SendQueue};

use self::addresses::{AddressSlot, Addresses};
use self::inlet::QueuedEvent;
use self::outlet::Outlet;
use super::quic::QuicConfig;
use crate::base::net::{Channel, ConnectionId, NetEvent, Transport};

/// How many connections a station holds, counting those that are still shaking hands.
const CONNECTION_LIMIT: usize = 4096;
/// How long stopping waits for the last reliable messages to be delivered, and then for the sockets to close.
const LINGER: Duration = Duration::from_millis(500);
/// How long a closed connection tries to deliver what is left.
const FAREWELL: Duration = Duration::from_secs(3);

pub(super) const TIMED_OUT: &str = "timed out";

new_key_type! {
    /// One connection. A slot that is used again has a new version, so no id comes twice.
    pub(super) struct ConnectionSlot;
}

impl ConnectionSlot {
    /// A slot's first version, which is taken off so that the first ids are 1, 2 and 3.
    const FIRST_VERSION: u64 = 1 << 32;

    pub(super) fn id(self) -> ConnectionId {
        ConnectionId::new(self.data().as_ffi() - Self::FIRST_VERSION)
    }

    fn of(id: ConnectionId) -> Self {
        KeyData::from_ffi(id.get().wrapping_add(Self::FIRST_VERSION)).into()
    }
}

/// A connection's share of the limits. Its task holds this until it ends.
pub(super) struct ConnectionPermit {
    _permit: OwnedSemaphorePermit,
    _place: Option<AddressSlot>,
}

/// What the game's thread and the network's thread share.
pub(super) struct Shared {
    pub(super) config: QuicConfig,
    arrivals: mpsc::UnboundedSender<QueuedEvent>,
    /// A connection that is still being made has no outlet.
    outlets: Mutex<SlotMap<ConnectionSlot, Option<Outlet>>>,
    addresses: Addresses,
    /// The game's own timeout, in milliseconds.
    game_timeout: AtomicU64,
    /// One permit is held for each connection's task.
    room: Arc<Semaphore>,
}

impl Shared {
    pub(super) fn held_by(&self, address: IpAddr) -> usize {
        self.addresses.held_by(address)
    }

    /// Makes room for a connection that comes from `address`, or for one that is dialled, if the limits allow.
    pub(super) fn admit(&self, address: Option<IpAddr>) -> Option<ConnectionPermit> {
        if address.is_some_and(|address| self.held_by(address) >= self.config.limit_for(address)) {
            return None;
        }
        let permit = Arc::clone(&self.room).try_acquire_owned().ok()?;
        Some(ConnectionPermit { _permit: permit, _place: address.map(|address| self.addresses.take_place(address)) })
    }

    pub(super) fn reserve(&self) -> ConnectionSlot {
        self.outlets().insert(None)
    }

    fn outlets(&self) -> MutexGuard<'_, SlotMap<ConnectionSlot, Option<Outlet>>> {
        self.outlets.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// How long a connection may be silent. The game runs out of patience first, and so gives its own reason.
    pub(super) fn patience(&self) -> Duration {
        let game = Duration::from_millis(self.game_timeout.load(Ordering::Relaxed));
        self.config.idle_timeout.max(game.saturating_add(2 * self.config.keep_alive()))
    }

    fn report(&self, event: NetEvent) {
        let _game_has_gone = self.arrivals.send(QueuedEvent { event, _room: None });
    }

    /// Tells the game of a connection, and has `run` carry its messages. Returns why it ended.
    pub(super) async fn serve<'a, F: Future<Output = Result<(), Failure>>>(
        &'a self,
        slot: ConnectionSlot,
        wire: Box<dyn RawConnection>,
        run: impl FnOnce(Inlet<'a>, SendQueue) -> F,
    ) -> String {
        let (outlet, queue, released) = Outlet::new(wire);
        match self.outlets().get_mut(slot) {
            Some(place) => *place = Some(outlet),
            None => return "closed while it was being made".to_owned(),
        }
        self.report(NetEvent::Connected(slot.id()));
        // A writer that the other side has stopped reading from would never notice that the game has closed it.
        let abandoned = async {
            let _ = released.await;
            tokio::time::sleep(FAREWELL).await;
        };
        let ending = tokio::select! {
            biased;
            ending = run(Inlet::new(&self.arrivals, slot.id()), queue) => ending,
            () = abandoned => Ok(()),
        };
        ending.map_or_else(|error| error.to_string(), |()| "closed".to_owned())
    }

    /// Tells the game that a connection is over, unless the game closed it.
    pub(super) fn end(&self, slot: ConnectionSlot, cause: String) {
        if self.outlets().remove(slot).is_some() {
            self.report(NetEvent::Disconnected(slot.id(), cause));
        }
    }
}

/// The game's end of a network thread.
pub(super) struct Station {
    pub(super) runtime: Handle,
    pub(super) shared: Arc<Shared>,
    arrivals: mpsc::UnboundedReceiver<QueuedEvent>,
    thread: Option<(oneshot::Sender<()>, JoinHandle<()>)>,
}

impl Station {
    pub(super) fn start(name: &str, config: QuicConfig) -> io::Result<Self> {
        let (stop, stopped) = oneshot::channel();
        let (started, start) = std::sync::mpsc::channel();
        // The runtime lives wholly on its thread, since one cannot be dropped inside the caller's own.
        let thread = std::thread::Builder::new().name(name.to_owned()).spawn(move || {
            match tokio::runtime::Builder::new_current_thread().enable_all().build() {
                Ok(runtime) => runtime.block_on(async {
                    let _ = started.send(Ok(Handle::current()));
                    let _ = stopped.await;
                }),
                Err(error) => drop(started.send(Err(error))),
            }
        })?;
        let runtime = start.recv().map_err(io::Error::other)??;
        let (sender, arrivals) = mpsc::unbounded_channel();
        let shared = Arc::new(Shared {
            config,
            arrivals: sender,
            outlets: Mutex::default(),
            addresses: Addresses::default(),
            game_timeout: AtomicU64::new(0),
            room: Arc::new(Semaphore::new(CONNECTION_LIMIT)),
        });
        Ok(Self { runtime, shared, arrivals, thread: Some((stop, thread)) })
    }

    /// Closes every connection, runs `last` on the network's thread, and waits for that thread to end.
    pub(super) fn stop(&mut self, last: impl Future<Output = ()> + Send + 'static) {
        let Some((stop, thread)) = self.thread.take() else { return };
        self.shared.outlets().clear();
        let room = Arc::clone(&self.shared.room);
        self.runtime.spawn(async move {
            let _ = tokio::time::timeout(LINGER, room.acquire_many(CONNECTION_LIMIT as u32)).await;
            let _ = tokio::time::timeout(LINGER, last).await;
            let _ = stop.send(());
        });
        let _ = thread.join();
    }
}

impl Drop for Station {
    fn drop(&mut self) {
        self.stop(async {});
    }
}

impl Transport for Station {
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

/// Implements [`Transport`] for a type that has a `station`.
macro_rules! transport_by_station {
    ($name:ident) => {
        impl Transport for $name {
            fn poll(&mut self) -> Option<NetEvent> {
                self.station.poll()
            }

            fn send(&mut self, to: ConnectionId, channel: Channel, bytes: &[u8]) {
                self.station.send(to, channel, bytes);
            }

            fn close(&mut self, connection: ConnectionId) {
                self.station.close(connection);
            }

            fn set_timeout(&mut self, timeout: Duration) {
                self.station.set_timeout(timeout);
            }
        }
    };
}
pub(super) use transport_by_station;
