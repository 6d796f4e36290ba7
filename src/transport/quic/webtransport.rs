//! A browser's connection. After HTTP/3's handshake it carries the same datagrams and streams as any other.

use quinn::Connection;
use quinn::crypto::rustls::HandshakeData;
use tokio::io::{AsyncRead, AsyncWrite};
use web_transport_quinn::http::{StatusCode, header};
use web_transport_quinn::{Request, Session as WebSession};

use super::QuicConfig;
use super::session::QuicSession;
use super::tls::HTTP_3;
use crate::transport::station::{Failure, RawConnection};

pub(super) fn is_asked_for(connection: &Connection) -> bool {
    let handshake = connection.handshake_data().and_then(|data| data.downcast::<HandshakeData>().ok());
    handshake.is_some_and(|handshake| handshake.protocol.as_deref() == Some(HTTP_3))
}

pub(super) async fn accept(connection: Connection, config: &QuicConfig) -> Result<WebSession, Failure> {
    let request = Request::accept(connection).await?;
    let origin = request.headers.get(header::ORIGIN);
    if config.allows(origin.map(|origin| origin.as_bytes())) {
        return Ok(request.ok().await?);
    }
    tracing::info!(?origin, "refused a page of another origin");
    request.reject(StatusCode::FORBIDDEN).await?;
    Err("the origin is not allowed".into())
}

impl RawConnection for WebSession {
    fn send_datagram(&self, bytes: &[u8]) -> bool {
        let fits = bytes.len() <= self.max_datagram_size();
        if fits {
            let _its_task_reports_a_lost_connection = self.send_datagram(bytes.to_vec().into());
        }
        fits
    }

    fn abort(&self, reason: &'static str) {
        self.quic().abort(reason);
    }
}

impl QuicSession for WebSession {
    fn quic(&self) -> &Connection {
        self
    }

    async fn reader(&self) -> Result<impl AsyncRead + Unpin, Failure> {
        Ok(self.accept_uni().await?)
    }

    async fn writer(&self) -> Result<impl AsyncWrite + Unpin, Failure> {
        Ok(self.open_uni().await?)
    }

    async fn datagram(&self) -> Result<Vec<u8>, Failure> {
        Ok(self.read_datagram().await?.into())
    }
}
