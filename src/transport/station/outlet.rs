//! The queues between the game and one connection. Each has a limit.

use std::sync::Arc;

use tokio::sync::{OwnedSemaphorePermit, Semaphore, mpsc, oneshot};

use crate::base::net::{Channel, MAX_RELIABLE};

/// How many reliable bytes of one connection may wait, in either direction.
pub(super) const BYTES_WAITING: usize = 2 * MAX_RELIABLE;
/// A datagram that has to go in the queue is dropped if this much is there before it. It holds the largest update.
const STALE_FROM: usize = 72 * 1024;
/// What each queued message counts for beside its bytes.
pub(super) const OVERHEAD: usize = 256;

/// What the game's thread can do to a connection at once.
pub(in crate::transport) trait RawConnection: Send {
    /// Returns false if it cannot carry this as a datagram.
    fn send_datagram(&self, bytes: &[u8]) -> bool;

    /// Ends the connection with no more delivered.
    fn abort(&self, reason: &'static str);
}

/// What is to be written to a connection's stream, each with the room that it takes up until then.
pub(in crate::transport) type SendQueue = mpsc::UnboundedReceiver<(Channel, Vec<u8>, OwnedSemaphorePermit)>;

/// The game's end of a connection. Dropping it closes the connection, after what is queued.
pub(super) struct Outlet {
    wire: Box<dyn RawConnection>,
    queue: mpsc::UnboundedSender<(Channel, Vec<u8>, OwnedSemaphorePermit)>,
    room: Arc<Semaphore>,
    _held: oneshot::Sender<()>,
}

impl Outlet {
    /// The last part resolves when the outlet is dropped.
    pub(super) fn new(wire: Box<dyn RawConnection>) -> (Self, SendQueue, oneshot::Receiver<()>) {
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
