//! Why an endpoint could not be opened.

use std::io;
use std::net::SocketAddr;

/// Why a QUIC endpoint could not be set up. A connection that fails later is a [`NetEvent::Disconnected`](crate::transport::NetEvent::Disconnected).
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
