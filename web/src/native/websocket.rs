//! A native peer's WebSocket to the signaller.

use std::sync::Arc;
use std::time::Duration;

use futures_util::{SinkExt, StreamExt};
use precast::transport::{Channel, MAX_RELIABLE};
use tokio::time::timeout;
use tokio_tungstenite::tungstenite::Message;
use tokio_tungstenite::tungstenite::protocol::WebSocketConfig;
use tokio_tungstenite::{Connector, connect_async_tls_with_config};

use super::{Failure, Order, Orders};
use crate::inlet::{Inlet, Report};

/// The first byte of a message names its channel.
const RELIABLE: u8 = 1;
/// The server pings every 2 s.
const PATIENCE: Duration = Duration::from_secs(15);

/// The provider is named outright, because rustls panics if it has to choose and the user's build enables two.
#[allow(deprecated, reason = "ring has no post-quantum key exchange, and it builds with only a C compiler")]
fn tls() -> Result<Connector, Failure> {
    let mut roots = rustls::RootCertStore::empty();
    roots.add_parsable_certificates(rustls_native_certs::load_native_certs().certs);
    let builder = rustls::ClientConfig::builder_with_provider(Arc::new(rustls::crypto::ring::default_provider()));
    let config = builder.with_safe_default_protocol_versions()?.with_root_certificates(roots).with_no_client_auth();
    Ok(Connector::Rustls(Arc::new(config)))
}

pub(super) async fn run(url: String, mut orders: Orders, inlet: Inlet) -> Result<(), Failure> {
    let limits = WebSocketConfig::default().max_message_size(Some(1 + MAX_RELIABLE));
    let connecting = connect_async_tls_with_config(url, Some(limits), true, Some(tls()?));
    let (mut socket, _) = timeout(PATIENCE, connecting).await??;
    inlet.put(Report::Open);
    loop {
        tokio::select! {
            order = orders.recv() => match order {
                Some(Order::Send(_, bytes)) => {
                    timeout(PATIENCE, socket.send(Message::binary([&[RELIABLE], &bytes[..]].concat()))).await??;
                }
                Some(Order::Signal(_)) => {}
                None => return Ok(timeout(PATIENCE, socket.close(None)).await??),
            },
            message = timeout(PATIENCE, socket.next()) => {
                let Some(message) = message?.transpose()? else { return Ok(()) };
                if let Message::Binary(bytes) = message
                    && let Some((&RELIABLE, bytes)) = bytes.split_first()
                {
                    inlet.put(Report::Data(Channel::Reliable, bytes.to_vec()));
                }
            }
        }
    }
}
