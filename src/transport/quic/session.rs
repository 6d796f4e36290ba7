//! The streams and datagrams of one connection.

use crate::transport::station::{Failure, RawConnection};
use quinn::{Connection, SendDatagramError};
use tokio::io::{AsyncRead, AsyncWrite};

/// A plain connection, or a WebTransport session on one.
pub(super) trait QuicSession: RawConnection + Clone + Sync + 'static {
    fn quic(&self) -> &Connection;
    async fn reader(&self) -> Result<impl AsyncRead + Unpin, Failure>;
    async fn writer(&self) -> Result<impl AsyncWrite + Unpin, Failure>;
    async fn datagram(&self) -> Result<Vec<u8>, Failure>;
}

impl RawConnection for Connection {
    fn send_datagram(&self, bytes: &[u8]) -> bool {
        // A full buffer drops its oldest datagram. A lost connection is reported by its task.
        self.send_datagram(bytes.to_vec().into()) != Err(SendDatagramError::TooLarge)
    }

    fn abort(&self, reason: &'static str) {
        self.close(1u32.into(), reason.as_bytes());
    }
}

impl QuicSession for Connection {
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
