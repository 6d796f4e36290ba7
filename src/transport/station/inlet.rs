//! The way from a connection to the game.

use super::outlet::{BYTES_WAITING, OVERHEAD};
use crate::base::net::{Channel, ConnectionId, MAX_DATAGRAM, MAX_RELIABLE, NetEvent};
use std::sync::Arc;
use tokio::sync::{OwnedSemaphorePermit, Semaphore, mpsc};

pub(in crate::transport) type Failure = Box<dyn std::error::Error + Send + Sync>;

/// An event, and the room that it takes up until the game polls it.
pub(super) struct QueuedEvent {
    pub(super) event: NetEvent,
    pub(super) _room: Option<OwnedSemaphorePermit>,
}

/// How many datagrams of one connection may wait for the game. One that floods loses only its own.
const DATAGRAMS_WAITING: usize = 256;

/// The way from a connection to the game.
pub(in crate::transport) struct Inlet<'a> {
    arrivals: &'a mpsc::UnboundedSender<QueuedEvent>,
    id: ConnectionId,
    datagrams: Arc<Semaphore>,
    bytes: Arc<Semaphore>,
}

impl<'a> Inlet<'a> {
    pub(super) fn new(arrivals: &'a mpsc::UnboundedSender<QueuedEvent>, id: ConnectionId) -> Self {
        let [datagrams, bytes] = [DATAGRAMS_WAITING, BYTES_WAITING].map(|room| Arc::new(Semaphore::new(room)));
        Self { arrivals, id, datagrams, bytes }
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
        let event = NetEvent::Received(self.id, channel, read.await?);
        let _game_has_gone = self.arrivals.send(QueuedEvent { event, _room: Some(room) });
        Ok(())
    }
}
