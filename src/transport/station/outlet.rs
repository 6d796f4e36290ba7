//! The queues between the game and one connection. Each has a limit.

use std::sync::Arc;

use tokio::sync::{OwnedSemaphorePermit, Semaphore, mpsc, oneshot};

use super::{Failure, Shared};
use crate::net::{Channel, ConnectionId, MAX_DATAGRAM, MAX_RELIABLE, NetEvent};

/// How many datagrams of one connection may wait for the game. One that floods loses only its own.
const DATAGRAMS_WAITING: usize = 256;
/// How many reliable bytes of one connection may wait, in either direction.
const BYTES_WAITING: usize = 2 * MAX_RELIABLE;
/// A datagram that has to go in the queue is dropped if this much is there before it. It holds the largest update.
const STALE_FROM: usize = 72 * 1024;
/// What each queued message counts for beside its bytes.
const OVERHEAD: usize = 256;

/// What the game's thread can do to a connection at once.
pub(in crate::transport) trait Wire: Send {
    /// Returns false if it cannot carry this as a datagram.
    fn send_datagram(&self, bytes: &[u8]) -> bool;

    /// Ends the connection with no more delivered.
    fn abort(&self, reason: &'static str);
}

/// What is to be written to a connection's stream, each with the room that it takes up until then.
pub(in crate::transport) type Queue = mpsc::UnboundedReceiver<(Channel, Vec<u8>, OwnedSemaphorePermit)>;

/// The game's end of a connection. Dropping it closes the connection, after what is queued.
pub(super) struct Outlet {
    wire: Box<dyn Wire>,
    queue: mpsc::UnboundedSender<(Channel, Vec<u8>, OwnedSemaphorePermit)>,
    room: Arc<Semaphore>,
    _held: oneshot::Sender<()>,
}

impl Outlet {
    /// The last part resolves when the outlet is dropped.
    pub(super) fn new(wire: Box<dyn Wire>) -> (Self, Queue, oneshot::Receiver<()>) {
        let (queue, queued) = mpsc::unbounded_channel();
        let (_held, released) = oneshot::channel();
        (Self { wire, queue, room: Arc::new(Semaphore::new(BYTES_WAITING)), _held }, queued, released)
    }

    pub(super) fn send(&self, channel: Channel, bytes: &[u8]) {
        let is_backed_up = || BYTES_WAITING - self.room.available_permits() > STALE_FROM;
        if channel == Channel::Datagram && (self.wire.send_datagram(bytes) || is_backed_up()) {
            return;
        }
        let size = u32::try_from(bytes.len() + OVERHEAD).ok().filter(|_| bytes.len() <= MAX_RELIABLE);
        match size.and_then(|size| Arc::clone(&self.room).try_acquire_many_owned(size).ok()) {
            Some(room) => drop(self.queue.send((channel, bytes.to_vec(), room))),
            None => self.wire.abort("too many reliable bytes are unread"),
        }
    }
}

/// The way from a connection to the game.
pub(in crate::transport) struct Inlet<'a> {
    shared: &'a Shared,
    id: ConnectionId,
    datagrams: Arc<Semaphore>,
    bytes: Arc<Semaphore>,
}

impl<'a> Inlet<'a> {
    pub(super) fn new(shared: &'a Shared, id: ConnectionId) -> Self {
        let [datagrams, bytes] = [DATAGRAMS_WAITING, BYTES_WAITING].map(|room| Arc::new(Semaphore::new(room)));
        Self { shared, id, datagrams, bytes }
    }

    /// Waits until the game has room for a message, and hands it what `read` then gives.
    pub(in crate::transport) async fn pass(
        &self,
        channel: Channel,
        length: usize,
        read: impl Future<Output = Result<Vec<u8>, Failure>>,
    ) -> Result<(), Failure> {
        let (room, size, limit, what) = match channel {
            Channel::Datagram => (&self.datagrams, 1, MAX_DATAGRAM, "a datagram"),
            Channel::Reliable => (&self.bytes, length.saturating_add(OVERHEAD), MAX_RELIABLE, "a reliable message"),
        };
        if length > limit {
            return Err(format!("{what} claims {length} bytes, and the limit is {limit}").into());
        }
        let room = Arc::clone(room).acquire_many_owned(size as u32).await?;
        self.shared.report(NetEvent::Received(self.id, channel, read.await?), Some(room));
        Ok(())
    }
}
