//! The matches' figures, for Prometheus.

use std::collections::BTreeMap;
use std::error::Error;
use std::net::SocketAddr;
use std::sync::atomic::AtomicU64;
use std::time::{Duration, Instant};

use precast::{ConnectionStats, Game, PlayerId, Server};
use prometheus_client::encoding::text::encode;
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};
use prometheus_client::registry::Registry;
use tiny_http::{Header, Response};

const SAMPLE_EVERY: Duration = Duration::from_millis(250);

/// A name, what it counts, and where a connection has its total.
type Total = (&'static str, &'static str, fn(&ConnectionStats) -> u64);

const TOTALS: [Total; 7] = [
    ("sent_bytes", "Bytes sent to players", |stats| stats.bytes_sent),
    ("received_bytes", "Bytes received from players", |stats| stats.bytes_received),
    ("late_commands", "Commands that came after their tick", |stats| stats.late_commands),
    ("guessed_inputs", "Ticks whose input had to be guessed", |stats| stats.guessed_inputs),
    ("refused_stamps", "Inputs and commands stamped too far ahead", |stats| stats.refused_stamps),
    ("dropped_packets", "Packets over a player's share", |stats| stats.dropped_packets),
    ("corrections", "Corrections that players report", |stats| stats.corrections),
];

/// One match's. No label names a player, so the number of series stays the same.
#[derive(Clone)]
pub struct Figures {
    pub players: Gauge,
    pub frames: Counter,
    actors: Gauge,
    speed: Gauge<f64, AtomicU64>,
    frame_seconds: Histogram,
    round_trip_seconds: Histogram,
    totals: [Counter; TOTALS.len()],
    rejections: Family<[(&'static str, &'static str); 1], Counter>,
}

impl Figures {
    fn register(registry: &mut Registry) -> Self {
        let figures = Self {
            players: Gauge::default(),
            frames: Counter::default(),
            actors: Gauge::default(),
            speed: Gauge::default(),
            frame_seconds: Histogram::new(exponential_buckets(0.000_25, 2.0, 9)),
            round_trip_seconds: Histogram::new(exponential_buckets(0.0125, 2.0, 7)),
            totals: std::array::from_fn(|_| Counter::default()),
            rejections: Family::default(),
        };
        registry.register("players", "Players who are connected", figures.players.clone());
        registry.register("actors", "Actors in the world", figures.actors.clone());
        registry.register("speed", "The share of its speed at which the match runs", figures.speed.clone());
        registry.register("frames", "Frames that the match has run", figures.frames.clone());
        registry.register("frame_seconds", "The work of one frame", figures.frame_seconds.clone());
        registry.register(
            "round_trip_seconds",
            "Samples of each player's round trip",
            figures.round_trip_seconds.clone(),
        );
        registry.register("rejections", "Rejected keys, by reason", figures.rejections.clone());
        for ((name, help, _), counter) in TOTALS.iter().zip(&figures.totals) {
            registry.register(*name, *help, counter.clone());
        }
        figures
    }

    /// Adds what a connection has done between two samples.
    fn add(&self, before: &ConnectionStats, now: &ConnectionStats) {
        // A player who has come back has a new connection, whose totals start again.
        let fresh = ConnectionStats::default();
        let before = if now.bytes_received < before.bytes_received { &fresh } else { before };
        self.round_trip_seconds.observe(now.round_trip.as_secs_f64());
        for ((.., total), counter) in TOTALS.iter().zip(&self.totals) {
            counter.inc_by(total(now).saturating_sub(total(before)));
        }
        for (reason, count) in &now.rejections {
            let added = count.saturating_sub(before.rejections.get(reason).copied().unwrap_or(0));
            self.rejections.get_or_create(&[("reason", *reason)]).inc_by(added);
        }
    }
}

#[derive(Clone)]
pub struct Metrics(pub Vec<Figures>);

impl Metrics {
    /// Answers scrapes on a thread of its own.
    pub fn serve(address: SocketAddr, matches: usize) -> Result<Self, Box<dyn Error>> {
        let mut registry = Registry::with_prefix("precast");
        let label = |index: usize| ("match".into(), index.to_string().into());
        let figures =
            (0..matches).map(|index| Figures::register(registry.sub_registry_with_label(label(index)))).collect();
        let listener =
            tiny_http::Server::http(address).map_err(|error| format!("cannot listen on {address}: {error}"))?;
        tracing::info!(address = %listener.server_addr(), "metrics");
        let kind = Header::from_bytes("Content-Type", "application/openmetrics-text; version=1.0.0; charset=utf-8");
        let kind = kind.map_err(|()| "a header is not ASCII")?;
        std::thread::spawn(move || {
            for request in listener.incoming_requests() {
                let mut text = String::new();
                let status =
                    if request.url() == "/metrics" && encode(&mut text, &registry).is_ok() { 200 } else { 404 };
                let _gone_already =
                    request.respond(Response::from_string(text).with_status_code(status).with_header(kind.clone()));
            }
        });
        Ok(Self(figures))
    }

    /// What to call after each frame of the match with this index.
    pub fn watcher<G: Game>(&self, index: usize) -> impl FnMut(&Server<G>, Duration) + use<G> {
        let figures = self.0[index].clone();
        let mut sampled = Instant::now();
        let mut last = BTreeMap::<PlayerId, ConnectionStats>::new();
        move |server, took| {
            figures.frames.inc();
            figures.frame_seconds.observe(took.as_secs_f64());
            figures.players.set(server.players().count() as i64);
            if sampled.elapsed() < SAMPLE_EVERY {
                return;
            }
            sampled = Instant::now();
            figures.actors.set(server.actors().count() as i64);
            figures.speed.set(server.speed().into());
            let mut before = std::mem::take(&mut last);
            last.extend(server.players().filter_map(|player| Some((player, server.stats(player)?))));
            for (player, stats) in &last {
                figures.add(&before.remove(player).unwrap_or_default(), stats);
            }
        }
    }
}
