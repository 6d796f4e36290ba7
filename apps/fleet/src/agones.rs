//! The Agones SDK, through the HTTP gateway of the sidecar in the same pod.

use std::error::Error;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use serde_json::{Value, json};
use tracing::{info, warn};
use ureq::http::{Method, Request};

use crate::metrics::Metrics;
use support::dedicated::{Dedicated, Settings};

const BEAT: Duration = Duration::from_millis(500);
/// The sidecar may start after the server does.
const PATIENCE: Duration = Duration::from_secs(30);

#[derive(clap::Args)]
pub struct AgonesFlags {
    /// The port of the Agones sidecar's HTTP gateway. Agones sets it. Without it, no SDK is called.
    #[arg(long, env = "AGONES_SDK_HTTP_PORT")]
    agones_port: Option<u16>,
    /// Under Agones, shut down once all the players have been gone for this many seconds.
    #[arg(long, env = "PRECAST_IDLE_SECONDS", default_value_t = 60)]
    idle_seconds: u32,
}

#[derive(Clone)]
struct Sdk {
    agent: ureq::Agent,
    port: u16,
}

impl Sdk {
    fn call(&self, method: Method, path: &str, body: &Value) -> Result<(), String> {
        let request = Request::builder().method(method).uri(format!("http://127.0.0.1:{}{path}", self.port));
        let request = request.header("Content-Type", "application/json").body(body.to_string());
        let answer = request.map_err(ureq::Error::from).and_then(|request| self.agent.run(request));
        answer
            .map(drop)
            .map_err(|error| format!("the Agones sidecar on port {} did not take {path}: {error}", self.port))
    }

    fn call_patiently(&self, method: &Method, path: &str, body: &Value, stop: &AtomicBool) -> Result<(), String> {
        let start = Instant::now();
        loop {
            match self.call(method.clone(), path, body) {
                Err(_) if start.elapsed() < PATIENCE && !stop.load(Ordering::Relaxed) => thread::sleep(BEAT),
                done => return done,
            }
        }
    }
}

/// Reports on the matches, from a thread of its own so that a slow sidecar never holds up a tick.
pub struct Sidecar {
    sdk: Sdk,
    done: mpsc::Sender<()>,
    thread: JoinHandle<()>,
}

impl Sidecar {
    /// Says that the server is ready. The pin goes first, since a matchmaker may allocate the server straight away.
    pub fn start(
        flags: &AgonesFlags,
        settings: &Settings,
        server: &Dedicated,
        metrics: &Metrics,
    ) -> Result<Option<Self>, Box<dyn Error>> {
        let Some(port) = flags.agones_port else { return Ok(None) };
        let config = ureq::Agent::config_builder().proxy(None).timeout_global(Some(Duration::from_secs(2)));
        let sdk = Sdk { agent: config.build().into(), port };
        let pin = json!({ "key": "pin", "value": server.identity.fingerprint().to_string() });
        sdk.call_patiently(&Method::PUT, "/metadata/annotation", &pin, &server.stop)?;
        sdk.call_patiently(&Method::POST, "/ready", &json!({}), &server.stop)?;
        info!("ready");

        let mut reporter = Reporter {
            sdk: sdk.clone(),
            metrics: metrics.clone(),
            stop: Arc::clone(&server.stop),
            capacity: u32::from(settings.matches) * u32::from(settings.max_players),
            idle_limit: Duration::from_secs(flags.idle_seconds.into()),
            frames: vec![0; metrics.0.len()],
            reported: None,
            last_occupied: None,
        };
        let (done, is_done) = mpsc::channel();
        let thread = thread::spawn(move || {
            while is_done.recv_timeout(BEAT) == Err(RecvTimeoutError::Timeout) {
                for error in [reporter.ping(), reporter.count_players()].into_iter().filter_map(Result::err) {
                    warn!("{error}");
                }
            }
        });
        Ok(Some(Self { sdk, done, thread }))
    }

    /// Has Agones delete this server.
    pub fn shut_down(self) -> Result<(), Box<dyn Error>> {
        drop(self.done);
        self.thread.join().map_err(|_| "the thread that reports to Agones has panicked")?;
        Ok(self.sdk.call(Method::POST, "/shutdown", &json!({}))?)
    }
}

struct Reporter {
    sdk: Sdk,
    metrics: Metrics,
    stop: Arc<AtomicBool>,
    capacity: u32,
    idle_limit: Duration,
    /// Each match's count at the last beat.
    frames: Vec<u64>,
    reported: Option<i64>,
    last_occupied: Option<Instant>,
}

impl Reporter {
    /// A match that has hung or panicked stops the pings, and Agones then replaces the server. In a drain, matches end
    /// one by one, so any that runs will do.
    fn ping(&mut self) -> Result<(), String> {
        let frames: Vec<_> = self.metrics.0.iter().map(|figures| figures.frames.get()).collect();
        let running = frames.iter().zip(&self.frames).filter(|(now, before)| now > before).count();
        let needed = if self.stop.load(Ordering::Relaxed) { 1 } else { frames.len() };
        self.frames = frames;
        if running < needed { Ok(()) } else { self.sdk.call(Method::POST, "/health", &json!({})) }
    }

    fn count_players(&mut self) -> Result<(), String> {
        let players = self.metrics.0.iter().map(|figures| figures.players.get()).sum();
        if players > 0 {
            self.last_occupied = Some(Instant::now());
        } else if self.last_occupied.is_some_and(|last| last.elapsed() >= self.idle_limit) {
            self.stop.store(true, Ordering::Relaxed);
        }
        if self.reported != Some(players) {
            // In protobuf's JSON, a 64-bit number is a string.
            let counter = json!({ "count": players.to_string(), "capacity": self.capacity.to_string() });
            self.sdk.call(Method::PATCH, "/v1beta1/counters/players", &counter)?;
            self.reported = Some(players);
        }
        Ok(())
    }
}
