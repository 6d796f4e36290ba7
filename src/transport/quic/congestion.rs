//! quinn's settings for a game: small buffers, and a congestion window in two parts.
//!
//! Datagrams always have room, since their sender follows the link by itself and knows what to leave out. Reliable bytes
//! get a window of their own, which gives way before they fill a queue that the datagrams would wait in.

use std::any::Any;
use std::sync::Arc;
use std::time::{Duration, Instant};

use quinn::congestion::{Controller, ControllerFactory};
use quinn::{Connection, TransportConfig, VarInt};
use quinn_proto::RttEstimator;

use super::QuicConfig;

/// Random loss would ratchet Cubic's window down until a steady 60 Hz stream stalls. This carries 256,000 bytes a
/// second over a round trip of a second.
const DATAGRAM_WINDOW: u64 = 256 * 1024;
/// The bytes of the stream that may be unacknowledged: at the least, at first, and at the most.
const LEAST_STREAM_WINDOW: u64 = 4 * 1024;
const FIRST_STREAM_WINDOW: u64 = 16 * 1024;
const MOST_STREAM_WINDOW: u32 = 256 * 1024;
/// The window is looked at again after this many bytes are written.
pub(super) const STREAM_CHUNK: usize = 4 * 1024;
/// A round trip that is this much longer than an idle one has waited in a queue.
const QUEUEING: Duration = Duration::from_millis(50);
/// Up to one byte in this many may be lost to the medium.
const USUAL_LOSS: u64 = 10;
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
        .stream_receive_window(VarInt::from_u32(MOST_STREAM_WINDOW))
        .keep_alive_interval(Some(settings.keep_alive()))
        // QUIC fixes this in the handshake, before the game's timeout is known. Each connection's task keeps time.
        .max_idle_timeout(None)
        .initial_rtt(Duration::from_millis(100))
        // Nothing that is sent is larger than the smallest packet that QUIC allows.
        .mtu_discovery_config(None)
        .datagram_send_buffer_size(SEND_BUFFER)
        .datagram_receive_buffer_size(Some(64 * 1024))
        .congestion_controller_factory(Arc::new(Factory));
    Arc::new(config)
}

/// Holds the stream of `connection` to its window. quinn's own window cannot tell it from the datagrams.
pub(super) fn limit_stream(connection: &Connection) {
    if let Ok(windows) = connection.congestion_state().into_any().downcast::<Windows>() {
        connection.set_send_window(windows.stream);
    }
}

struct Factory;

impl ControllerFactory for Factory {
    fn build(self: Arc<Self>, now: Instant, _: u16) -> Box<dyn Controller> {
        let round = Round { began: now, acknowledged: 0, lost: 0 };
        Box::new(Windows { stream: FIRST_STREAM_WINDOW, has_given_way: false, idle_round_trip: Duration::MAX, round })
    }
}

/// It ends when something that was sent after it began is acknowledged.
#[derive(Clone, Copy)]
struct Round {
    began: Instant,
    acknowledged: u64,
    lost: u64,
}

#[derive(Clone)]
struct Windows {
    stream: u64,
    /// Until then the window doubles in each round.
    has_given_way: bool,
    /// That of the last round with little to send, or any shorter one since. The shortest ever may be of an old route.
    idle_round_trip: Duration,
    round: Round,
}

impl Windows {
    fn judge(&mut self, Round { acknowledged, lost, .. }: Round, round_trip: Duration) {
        let sent = acknowledged + lost;
        if sent < LEAST_STREAM_WINDOW / 2 {
            self.idle_round_trip = round_trip;
            return;
        }
        self.idle_round_trip = self.idle_round_trip.min(round_trip);
        let floor = if round_trip > self.idle_round_trip + QUEUEING {
            Some(LEAST_STREAM_WINDOW)
        } else if lost * USUAL_LOSS > sent {
            // Loss alone may be the medium's, and then sending less would not help.
            Some(FIRST_STREAM_WINDOW.min(self.stream))
        } else {
            None
        };
        if let Some(floor) = floor {
            self.stream = (self.stream.min(sent) * 2 / 3).max(floor);
            self.has_given_way = true;
        } else if sent >= self.stream / 2 {
            let growth = if self.has_given_way { self.stream / 8 } else { self.stream };
            self.stream = (self.stream + growth).min(MOST_STREAM_WINDOW.into());
        }
    }
}

impl Controller for Windows {
    fn on_ack(&mut self, now: Instant, sent: Instant, bytes: u64, _: bool, round_trips: &RttEstimator) {
        self.round.acknowledged += bytes;
        if sent > self.round.began {
            let round = std::mem::replace(&mut self.round, Round { began: now, acknowledged: 0, lost: 0 });
            self.judge(round, round_trips.get());
        }
    }

    fn on_congestion_event(&mut self, _: Instant, _: Instant, _: bool, lost_bytes: u64) {
        self.round.lost += lost_bytes;
    }

    fn on_mtu_update(&mut self, _: u16) {}

    fn window(&self) -> u64 {
        DATAGRAM_WINDOW + self.stream
    }

    fn clone_box(&self) -> Box<dyn Controller> {
        Box::new(self.clone())
    }

    fn initial_window(&self) -> u64 {
        DATAGRAM_WINDOW + FIRST_STREAM_WINDOW
    }

    fn into_any(self: Box<Self>) -> Box<dyn Any> {
        self
    }
}
