//! quinn's settings for a game: small buffers, and a floor under the congestion window.

use std::any::Any;
use std::sync::Arc;
use std::time::{Duration, Instant};

use quinn::congestion::{Controller, ControllerFactory, CubicConfig};
use quinn::{TransportConfig, VarInt};
use quinn_proto::RttEstimator;

use super::QuicConfig;

/// Random loss would otherwise ratchet Cubic's window down until a steady 60 Hz stream stalls. This carries
/// 256,000 bytes a second over a round trip of a second. What is sent is still limited by the server's budget, which
/// follows the link by itself.
const WINDOW_FLOOR: u64 = 256 * 1024;
/// It holds the largest update, since a full buffer drops its oldest datagram in silence. The default of 1 MiB would
/// turn congestion into a minute of stale packets.
const SEND_BUFFER: usize = 64 * 1024;

pub(super) fn transport_config(settings: &QuicConfig) -> Arc<TransportConfig> {
    let mut config = TransportConfig::default();
    // HTTP/3 has a stream for its request, three for itself, and may open others to see that they are ignored.
    let [two_way, one_way]: [u32; 2] = if settings.takes_browsers { [1, 8] } else { [0, 1] };
    config
        .max_concurrent_bidi_streams(two_way.into())
        .max_concurrent_uni_streams(one_way.into())
        .stream_receive_window(VarInt::from_u32(256 * 1024))
        .keep_alive_interval(Some(settings.keep_alive()))
        // QUIC fixes this in the handshake, before the game's timeout is known. Each connection's task keeps time.
        .max_idle_timeout(None)
        .initial_rtt(Duration::from_millis(100))
        // Nothing that is sent is larger than the smallest packet that QUIC allows.
        .mtu_discovery_config(None)
        .datagram_send_buffer_size(SEND_BUFFER)
        .datagram_receive_buffer_size(Some(64 * 1024))
        .congestion_controller_factory(Arc::new(FlooredCubic));
    Arc::new(config)
}

struct FlooredCubic;

impl ControllerFactory for FlooredCubic {
    fn build(self: Arc<Self>, now: Instant, current_mtu: u16) -> Box<dyn Controller> {
        Box::new(Floored(Arc::new(CubicConfig::default()).build(now, current_mtu)))
    }
}

struct Floored(Box<dyn Controller>);

impl Controller for Floored {
    fn on_ack(&mut self, now: Instant, sent: Instant, bytes: u64, app_limited: bool, rtt: &RttEstimator) {
        self.0.on_ack(now, sent, bytes, app_limited, rtt);
    }

    fn on_congestion_event(&mut self, now: Instant, sent: Instant, is_persistent_congestion: bool, lost_bytes: u64) {
        self.0.on_congestion_event(now, sent, is_persistent_congestion, lost_bytes);
    }

    fn on_mtu_update(&mut self, new_mtu: u16) {
        self.0.on_mtu_update(new_mtu);
    }

    fn window(&self) -> u64 {
        self.0.window().max(WINDOW_FLOOR)
    }

    fn clone_box(&self) -> Box<dyn Controller> {
        Box::new(Self(self.0.clone_box()))
    }

    fn initial_window(&self) -> u64 {
        self.0.initial_window().max(WINDOW_FLOOR)
    }

    fn into_any(self: Box<Self>) -> Box<dyn Any> {
        self
    }
}
