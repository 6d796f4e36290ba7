//! A listener for browsers that cannot use WebTransport.
//!
//! Each message is binary, and its first byte names its channel. Nothing is lost on a WebSocket, so a datagram is
//! dropped before it enters a queue that is long.

use std::net::SocketAddr;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;
use std::{fmt, io};

use futures_util::{Sink, SinkExt, Stream, StreamExt};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::{TcpListener, TcpSocket, TcpStream};
use tokio::sync::Notify;
use tokio::time::timeout;
use tokio_rustls::TlsAcceptor;
use tokio_tungstenite::tungstenite::handshake::server::{Callback, ErrorResponse, Request, Response};
use tokio_tungstenite::tungstenite::http::{StatusCode, header};
use tokio_tungstenite::tungstenite::protocol::WebSocketConfig;
use tokio_tungstenite::tungstenite::{Error, Message};

use super::quic::{Identity, QuicConfig};
use super::station::{Failure, Inlet, RawConnection, SendQueue, Shared, Station, TIMED_OUT, transport_by_station};
use crate::base::net::{Channel, ConnectionId, MAX_RELIABLE, NetEvent, Transport};

const DATAGRAM: u8 = 0;
const RELIABLE: u8 = 1;
/// The system's own buffer can grow to megabytes, and would hide a queue of stale datagrams.
const SEND_BUFFER: u32 = 64 * 1024;
/// How long to wait after a failure to accept, such as when the process has no file descriptor left.
const ACCEPT_PAUSE: Duration = Duration::from_millis(100);

type Tls = Arc<Mutex<Option<TlsAcceptor>>>;

/// Takes browsers over WebSocket, on a thread of its own and within the same limits as [`Quic`](super::quic::Quic).
///
/// Join it to that with [`Both`](super::Both). One lost packet holds up all behind it, so it is the second choice.
pub struct WebSockets {
    address: SocketAddr,
    tls: Tls,
    station: Station,
}

impl WebSockets {
    /// Listens on `address`: for `wss:` with an `identity`, and for `ws:` without.
    ///
    /// A page on HTTPS may use only `wss:`, with a certificate that an authority has signed.
    ///
    /// # Errors
    /// If the address cannot be bound, or the identity's key does not suit its certificate.
    pub fn listen(address: SocketAddr, identity: Option<&Identity>, config: QuicConfig) -> io::Result<Self> {
        let tls = Arc::new(Mutex::new(identity.map(acceptor).transpose()?));
        let station = Station::start("precast-websocket", config)?;
        let listener = {
            let _in_runtime = station.runtime.enter();
            bind(address)
                .map_err(|error| io::Error::new(error.kind(), format!("cannot listen on {address}: {error}")))?
        };
        let address = listener.local_addr()?;
        station.runtime.spawn(accept_all(listener, Arc::clone(&tls), Arc::clone(&station.shared)));
        Ok(Self { address, tls, station })
    }

    /// Shows `identity` from now on. Those who are connected stay.
    ///
    /// # Errors
    /// If the identity's key does not suit its certificate. The old one is then kept.
    pub fn set_identity(&self, identity: &Identity) -> io::Result<()> {
        *self.tls.lock().unwrap_or_else(PoisonError::into_inner) = Some(acceptor(identity)?);
        Ok(())
    }

    /// The address that the socket is bound to.
    pub fn local_addr(&self) -> SocketAddr {
        self.address
    }
}

transport_by_station!(WebSockets);

impl fmt::Debug for WebSockets {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("WebSockets").field("address", &self.address).finish_non_exhaustive()
    }
}

fn acceptor(identity: &Identity) -> io::Result<TlsAcceptor> {
    Ok(Arc::new(identity.tls().map_err(io::Error::other)?).into())
}

fn bind(address: SocketAddr) -> io::Result<TcpListener> {
    let socket = if address.is_ipv4() { TcpSocket::new_v4()? } else { TcpSocket::new_v6()? };
    // On Windows this would let another program take the port.
    socket.set_reuseaddr(cfg!(unix))?;
    // Each connection inherits it.
    socket.set_send_buffer_size(SEND_BUFFER)?;
    socket.bind(address)?;
    socket.listen(1024)
}

async fn accept_all(listener: TcpListener, tls: Tls, shared: Arc<Shared>) {
    loop {
        let Ok((stream, from)) = listener.accept().await else {
            tokio::time::sleep(ACCEPT_PAUSE).await;
            continue;
        };
        let Some(admission) = shared.admit(Some(from.ip())) else { continue };
        let tls = tls.lock().unwrap_or_else(PoisonError::into_inner).clone();
        let shared = Arc::clone(&shared);
        tokio::spawn(async move {
            if let Err(error) = welcome(stream, tls, &shared).await {
                tracing::debug!(%from, %error, "a WebSocket's handshake failed");
            }
            drop(admission);
        });
    }
}

async fn welcome(stream: TcpStream, tls: Option<TlsAcceptor>, shared: &Shared) -> Result<(), Failure> {
    stream.set_nodelay(true)?;
    match tls {
        Some(tls) => serve(timeout(shared.config.idle_timeout, tls.accept(stream)).await??, shared).await,
        None => serve(stream, shared).await,
    }
}

struct OriginCheck<'a>(&'a QuicConfig);

impl Callback for OriginCheck<'_> {
    fn on_request(self, request: &Request, response: Response) -> Result<Response, ErrorResponse> {
        let origin = request.headers().get(header::ORIGIN);
        if self.0.allows(origin.map(|origin| origin.as_bytes())) {
            return Ok(response);
        }
        tracing::info!(?origin, "refused a page of another origin");
        let mut refusal = ErrorResponse::new(Some("this origin is not allowed".to_owned()));
        *refusal.status_mut() = StatusCode::FORBIDDEN;
        Err(refusal)
    }
}

/// It is rung when the other side has left too much unread.
struct Alarm(Arc<Notify>);

impl RawConnection for Alarm {
    fn send_datagram(&self, _: &[u8]) -> bool {
        false
    }

    fn abort(&self, _: &'static str) {
        self.0.notify_one();
    }
}

async fn serve(stream: impl AsyncRead + AsyncWrite + Unpin, shared: &Shared) -> Result<(), Failure> {
    let limit = Some(1 + MAX_RELIABLE);
    let limits = WebSocketConfig::default().read_buffer_size(4096).max_message_size(limit).max_frame_size(limit);
    let handshake = tokio_tungstenite::accept_hdr_async_with_config(stream, OriginCheck(&shared.config), Some(limits));
    let (writer, reader) = timeout(shared.config.idle_timeout, handshake).await??.split();
    let alarm = Arc::new(Notify::new());
    let wire = Box::new(Alarm(Arc::clone(&alarm)));
    let run = |inlet, queue| async move {
        tokio::select! {
            biased;
            ending = read(reader, inlet, shared) => ending,
            ending = write(writer, queue, shared.config.keep_alive()) => ending,
            () = alarm.notified() => Err("too many reliable bytes are unread".into()),
        }
    };
    let slot = shared.reserve();
    let cause = shared.serve(slot, wire, run).await;
    shared.end(slot, cause);
    Ok(())
}

async fn read(
    mut reader: impl Stream<Item = Result<Message, Error>> + Unpin,
    inlet: Inlet<'_>,
    shared: &Shared,
) -> Result<(), Failure> {
    while let Some(message) = timeout(shared.patience(), reader.next()).await.map_err(|_| TIMED_OUT)? {
        let bytes = match message? {
            Message::Binary(bytes) => bytes,
            Message::Text(_) => return Err("a message is text, and must be binary".into()),
            _ => continue,
        };
        let (channel, message) = match bytes.split_first() {
            Some((&DATAGRAM, message)) => (Channel::Datagram, message),
            Some((&RELIABLE, message)) => (Channel::Reliable, message),
            _ => return Err("a message names no channel".into()),
        };
        inlet.pass(channel, message.len(), async { Ok(message.to_vec()) }).await?;
    }
    Ok(())
}

async fn write(
    mut writer: impl Sink<Message, Error = Error> + Unpin,
    mut queue: SendQueue,
    keep_alive: Duration,
) -> Result<(), Failure> {
    // A browser answers a ping by itself, even in a hidden tab.
    let mut pings = tokio::time::interval(keep_alive);
    loop {
        tokio::select! {
            _ = pings.tick() => writer.send(Message::Ping(Default::default())).await?,
            queued = queue.recv() => {
                let Some((channel, message, _room)) = queued else { break };
                let name = if channel == Channel::Datagram { DATAGRAM } else { RELIABLE };
                writer.send(Message::binary([&[name], &message[..]].concat())).await?;
            }
        }
    }
    writer.close().await?;
    // The reader ends when the other side has answered. Hanging up first could discard the last message.
    std::future::pending().await
}
