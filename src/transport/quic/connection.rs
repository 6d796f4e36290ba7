//! One QUIC connection: datagrams, and one stream each way of messages that start with their length.

use std::io::ErrorKind;
use std::sync::Arc;

use quinn::{Connecting, Connection, Endpoint};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::time::{Instant, timeout};

use super::congestion::{STREAM_CHUNK, limit_stream};
use super::session::QuicSession;
use crate::base::net::Channel;
use crate::transport::station::{ConnectionPermit, ConnectionSlot, Failure, Inlet, SendQueue, Shared, TIMED_OUT};

/// Past this many connections, a newcomer must first prove that it owns its address.
const VALIDATE_FROM: usize = 256;
/// The same for one address, so that packets forged in its name cannot use up its places.
const VALIDATE_ADDRESS_FROM: usize = 4;
/// Set in the length of a datagram that comes on the stream, because it was too large to go as one.
const IS_DATAGRAM: u32 = 1 << 31;

pub(super) async fn accept_all(endpoint: Endpoint, shared: Arc<Shared>) {
    while let Some(incoming) = endpoint.accept().await {
        let address = incoming.remote_address().ip();
        let is_busy = endpoint.open_connections() > VALIDATE_FROM || shared.held_by(address) >= VALIDATE_ADDRESS_FROM;
        if is_busy && !incoming.remote_address_validated() {
            let _cannot_fail_before_validation = incoming.retry();
            continue;
        }
        let Some(admission) = shared.admit(Some(address)) else {
            incoming.refuse();
            continue;
        };
        let shared = Arc::clone(&shared);
        tokio::spawn(async move {
            if let Ok(Ok(connection)) = timeout(shared.config.idle_timeout, incoming).await {
                welcome(connection, &shared).await;
            }
            drop(admission);
        });
    }
}

async fn welcome(connection: Connection, shared: &Shared) {
    #[cfg(feature = "webtransport")]
    if super::webtransport::is_asked_for(&connection) {
        let handshake = super::webtransport::accept(connection.clone(), &shared.config);
        match timeout(shared.config.idle_timeout, handshake).await {
            Ok(Ok(session)) => serve(shared.reserve(), session, shared).await,
            _ => connection.close(0u32.into(), b""),
        }
        return;
    }
    serve(shared.reserve(), connection, shared).await;
}

pub(super) async fn dial(
    slot: ConnectionSlot,
    connecting: Connecting,
    shared: Arc<Shared>,
    _admission: ConnectionPermit,
) {
    match timeout(shared.config.idle_timeout, connecting).await {
        Ok(Ok(connection)) => serve(slot, connection, &shared).await,
        Ok(Err(error)) => shared.end(slot, error.to_string()),
        Err(_) => shared.end(slot, TIMED_OUT.to_owned()),
    }
}

/// Ends when the other side has been silent for too long.
async fn watch_for_silence(connection: &Connection, shared: &Shared) -> Result<(), Failure> {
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

async fn serve(slot: ConnectionSlot, session: impl QuicSession, shared: &Shared) {
    let session = &session;
    let run = |inlet, queue| async move {
        // Biased, so that a goodbye which has arrived is read before the close that followed it is noticed.
        tokio::select! {
            biased;
            ending = read_messages(session, &inlet) => ending,
            ending = read_datagrams(session, &inlet) => ending,
            ending = write_messages(session, queue) => ending,
            ending = watch_for_silence(session.quic(), shared) => ending,
        }
    };
    let cause = shared.serve(slot, Box::new(session.clone()), run).await;
    let cause = session.quic().close_reason().map_or(cause, |reason| reason.to_string());
    session.quic().close(0u32.into(), b"");
    shared.end(slot, cause);
}

async fn read_datagrams(session: &impl QuicSession, inlet: &Inlet<'_>) -> Result<(), Failure> {
    loop {
        // While the game is not polling, quinn's own buffer keeps the newest and drops the oldest.
        inlet.pass(Channel::Datagram, 0, session.datagram()).await?;
    }
}

async fn read_messages(session: &impl QuicSession, inlet: &Inlet<'_>) -> Result<(), Failure> {
    let mut stream = session.reader().await?;
    loop {
        let head = match stream.read_u32_le().await {
            Err(error) if error.kind() == ErrorKind::UnexpectedEof => return Ok(()),
            result => result?,
        };
        let channel = if head & IS_DATAGRAM == 0 { Channel::Reliable } else { Channel::Datagram };
        let length = head & !IS_DATAGRAM;
        let read = async {
            // It grows as bytes come, so a claim alone reserves nothing.
            let mut message = Vec::new();
            (&mut stream).take(length.into()).read_to_end(&mut message).await?;
            if message.len() == length as usize { Ok(message) } else { Err("the stream ended inside a message".into()) }
        };
        inlet.pass(channel, length as usize, read).await?;
    }
}

async fn write_messages(session: &impl QuicSession, mut queue: SendQueue) -> Result<(), Failure> {
    let mut stream = session.writer().await?;
    while let Some((channel, message, _room)) = queue.recv().await {
        let flag = if channel == Channel::Datagram { IS_DATAGRAM } else { 0 };
        stream.write_u32_le(message.len() as u32 | flag).await?;
        for chunk in message.chunks(STREAM_CHUNK) {
            limit_stream(session.quic());
            stream.write_all(chunk).await?;
        }
    }
    stream.shutdown().await?;
    // The other side closes when it has read to the end. Closing first could discard the last message.
    session.quic().closed().await;
    Ok(())
}
