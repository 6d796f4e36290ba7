//! One QUIC connection: datagrams, and one stream each way of messages that start with their length.

use std::error::Error;
use std::sync::Arc;
use std::time::Duration;

use quinn::{Connecting, Connection, Endpoint, ReadExactError};
use tokio::sync::{OwnedSemaphorePermit, Semaphore, mpsc, oneshot};
use tokio::time::{Instant, timeout};

use super::{ConnectionSlot, EndpointState};
use crate::net::{Channel, ConnectionId, MAX_RELIABLE, NetEvent};

/// How many datagrams of one connection may wait for the game. One that floods loses only its own.
const DATAGRAMS_WAITING: usize = 256;
/// How many reliable bytes of one connection may wait, in either direction.
const BYTES_WAITING: usize = 2 * MAX_RELIABLE;
/// What each reliable message counts for beside its bytes.
const OVERHEAD: usize = 256;
const TIMED_OUT: &str = "timed out";
/// How long a closed connection tries to deliver what is left.
const FAREWELL: Duration = Duration::from_secs(3);
/// Past this many connections, a newcomer must first prove that it owns its address.
const VALIDATE_FROM: usize = 256;

/// The same for one address, so that packets forged in its name cannot use up its places.
const VALIDATE_ADDRESS_FROM: usize = 4;

type Failure = Box<dyn Error + Send + Sync>;

/// An event, and the room that it takes up until the game polls it.
pub(super) struct Arrival {
    pub(super) event: NetEvent,
    _room: Option<OwnedSemaphorePermit>,
}

/// The game's end of a connection. Dropping it closes the connection, after what is queued.
pub(super) struct Outlet {
    connection: Connection,
    reliable: mpsc::UnboundedSender<(Vec<u8>, OwnedSemaphorePermit)>,
    room: Arc<Semaphore>,
    _held: oneshot::Sender<()>,
}

impl Outlet {
    pub(super) fn send(&self, channel: Channel, bytes: &[u8]) {
        if channel == Channel::Datagram {
            // A full buffer drops its oldest datagram. A lost connection is reported by its task.
            return drop(self.connection.send_datagram(bytes.to_vec().into()));
        }
        let size = u32::try_from(bytes.len() + OVERHEAD).ok().filter(|_| bytes.len() <= MAX_RELIABLE);
        match size.and_then(|size| Arc::clone(&self.room).try_acquire_many_owned(size).ok()) {
            Some(room) => drop(self.reliable.send((bytes.to_vec(), room))),
            None => self.connection.close(1u32.into(), b"too many reliable bytes are unread"),
        }
    }
}

impl EndpointState {
    fn report(&self, event: NetEvent, room: Option<OwnedSemaphorePermit>) {
        let _game_has_gone = self.arrivals.send(Arrival { event, _room: room });
    }

    /// Tells the game that a connection is over, unless the game closed it.
    fn end(&self, slot: ConnectionSlot, cause: String) {
        if self.outlets().remove(slot).is_some() {
            self.report(NetEvent::Disconnected(slot.id(), cause), None);
        }
    }
}

pub(super) async fn accept_all(endpoint: Endpoint, shared: Arc<EndpointState>) {
    while let Some(incoming) = endpoint.accept().await {
        let address = incoming.remote_address().ip();
        let held = shared.addresses.held_by(address);
        let is_busy = endpoint.open_connections() > VALIDATE_FROM || held >= VALIDATE_ADDRESS_FROM;
        if is_busy && !incoming.remote_address_validated() {
            let _cannot_fail_before_validation = incoming.retry();
            continue;
        }
        let permit = Arc::clone(&shared.room).try_acquire_owned().ok();
        let Some(permit) = permit.filter(|_| held < shared.config.limit_for(address)) else {
            incoming.refuse();
            continue;
        };
        let place = shared.addresses.take_place(address);
        let shared = Arc::clone(&shared);
        tokio::spawn(async move {
            if let Ok(Ok(connection)) = timeout(shared.config.idle_timeout, incoming).await {
                serve(shared.reserve(), connection, &shared).await;
            }
            drop((permit, place));
        });
    }
}

pub(super) async fn dial(
    slot: ConnectionSlot,
    connecting: Connecting,
    shared: Arc<EndpointState>,
    _permit: OwnedSemaphorePermit,
) {
    match timeout(shared.config.idle_timeout, connecting).await {
        Ok(Ok(connection)) => serve(slot, connection, &shared).await,
        Ok(Err(error)) => shared.end(slot, error.to_string()),
        Err(_) => shared.end(slot, TIMED_OUT.to_owned()),
    }
}

/// Ends when the other side has been silent for too long.
async fn watch_for_silence(connection: &Connection, shared: &EndpointState) -> Result<(), Failure> {
    let mut frames_heard = 0;
    let mut last_heard = Instant::now();
    while last_heard.elapsed() <= shared.patience() {
        tokio::time::sleep(shared.config.keep_alive()).await;
        // Frames are counted after decryption, so no one else can keep a connection open.
        let frames = connection.stats().frame_rx;
        let total = frames.acks + frames.ping + frames.datagram + frames.stream;
        if total > frames_heard {
            frames_heard = total;
            last_heard = Instant::now();
        }
    }
    Err(TIMED_OUT.into())
}

async fn serve(slot: ConnectionSlot, connection: Connection, shared: &EndpointState) {
    let id = slot.id();
    let (reliable, queue) = mpsc::unbounded_channel();
    let room = Arc::new(Semaphore::new(BYTES_WAITING));
    let (_held, released) = oneshot::channel();
    match shared.outlets().get_mut(slot) {
        Some(outlet) => *outlet = Some(Outlet { connection: connection.clone(), reliable, room, _held }),
        // The game closed it while it was being made.
        None => return connection.close(0u32.into(), b""),
    }
    shared.report(NetEvent::Connected(id), None);
    // A writer that the other side has stopped reading from would never notice that the game has closed it.
    let abandoned = async {
        let _ = released.await;
        tokio::time::sleep(FAREWELL).await;
    };
    // Biased, so that a goodbye which has arrived is read before the close that followed it is noticed.
    let ending = tokio::select! {
        biased;
        ending = read_messages(id, &connection, shared) => ending,
        ending = read_datagrams(id, &connection, shared) => ending,
        ending = write_messages(&connection, queue) => ending,
        ending = watch_for_silence(&connection, shared) => ending,
        () = abandoned => Ok(()),
    };
    let cause = connection.close_reason().map(|reason| reason.to_string());
    let cause = cause.or(ending.err().map(|error| error.to_string())).unwrap_or_else(|| "closed".to_owned());
    connection.close(0u32.into(), b"");
    shared.end(slot, cause);
}

async fn read_datagrams(id: ConnectionId, connection: &Connection, shared: &EndpointState) -> Result<(), Failure> {
    let room = Arc::new(Semaphore::new(DATAGRAMS_WAITING));
    loop {
        // While the game is not polling, quinn's own buffer keeps the newest and drops the oldest.
        let room = Arc::clone(&room).acquire_owned().await?;
        shared.report(NetEvent::Received(id, Channel::Datagram, connection.read_datagram().await?.into()), Some(room));
    }
}

async fn read_messages(id: ConnectionId, connection: &Connection, shared: &EndpointState) -> Result<(), Failure> {
    let mut stream = connection.accept_uni().await?;
    let room = Arc::new(Semaphore::new(BYTES_WAITING));
    loop {
        let mut length = [0; 4];
        match stream.read_exact(&mut length).await {
            Err(ReadExactError::FinishedEarly(0)) => return Ok(()),
            result => result?,
        }
        let length = u32::from_le_bytes(length) as usize;
        if length > MAX_RELIABLE {
            return Err(format!("a reliable message claims {length} bytes, and the limit is {MAX_RELIABLE}").into());
        }
        let room = Arc::clone(&room).acquire_many_owned((length + OVERHEAD) as u32).await?;
        // It grows as bytes come, so a claim alone reserves nothing.
        let mut message = Vec::new();
        while message.len() < length {
            let chunk = stream.read_chunk(length - message.len(), true).await?;
            message.extend_from_slice(&chunk.ok_or("the stream ended inside a message")?.bytes);
        }
        shared.report(NetEvent::Received(id, Channel::Reliable, message), Some(room));
    }
}

async fn write_messages(
    connection: &Connection,
    mut queue: mpsc::UnboundedReceiver<(Vec<u8>, OwnedSemaphorePermit)>,
) -> Result<(), Failure> {
    let mut stream = connection.open_uni().await?;
    while let Some((message, _room)) = queue.recv().await {
        stream.write_all(&(message.len() as u32).to_le_bytes()).await?;
        stream.write_all(&message).await?;
    }
    stream.finish()?;
    // The other side closes when it has read to the end. Closing first could discard the last message.
    connection.closed().await;
    Ok(())
}
