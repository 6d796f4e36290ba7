//! A dedicated server: several matches, settings from flags or the environment, and a drain on SIGTERM.

use std::error::Error;
use std::net::{IpAddr, SocketAddr};
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Instant;

use clap::{Parser, value_parser};
use precast::prelude::*;
use precast::transport::quic::{Identity, Quic};
use signal_hook::consts::{SIGINT, SIGTERM};
use tracing::info;

use super::wizards::{self, Wizards};

/// Runs matches until it is sent SIGTERM, and then until their players have left.
#[derive(Parser)]
pub struct Settings {
    /// The address to listen on. In a container, use 0.0.0.0.
    #[arg(long, env = "PRECAST_HOST", default_value = "127.0.0.1")]
    host: IpAddr,
    /// The UDP port of the first match. The others follow it. With 0 the system picks each.
    #[arg(long, env = "PRECAST_PORT", default_value_t = 4433)]
    port: u16,
    /// How many matches to run.
    #[arg(long, env = "PRECAST_MATCHES", default_value_t = 2, value_parser = value_parser!(u16).range(1..=256))]
    pub matches: u16,
    /// The most players in each.
    #[arg(long, env = "PRECAST_MAX_PLAYERS", default_value_t = 16, value_parser = value_parser!(u16).range(1..))]
    pub max_players: u16,
    /// How many seconds players get to finish after SIGTERM.
    #[arg(long, env = "PRECAST_DRAIN_SECONDS", default_value_t = 25)]
    drain_seconds: u32,
    /// A certificate chain as PEM. Without one, a self-signed certificate is made.
    #[arg(long, env = "PRECAST_CERTIFICATE", requires = "key")]
    certificate: Option<PathBuf>,
    /// Its private key as PEM.
    #[arg(long, env = "PRECAST_KEY", requires = "certificate")]
    key: Option<PathBuf>,
}

fn identity(settings: &Settings) -> Result<Identity, Box<dyn Error>> {
    let read = |path: &PathBuf| std::fs::read(path).map_err(|error| format!("cannot read {}: {error}", path.display()));
    Ok(match (&settings.certificate, &settings.key) {
        (Some(certificate), Some(key)) => Identity::from_pem(&read(certificate)?, &read(key)?)?,
        _ => Identity::self_signed()?,
    })
}

/// The matches' sockets, which are open.
pub struct Dedicated {
    pub identity: Identity,
    /// Setting it starts the drain.
    pub stop: Arc<AtomicBool>,
    rules: Rules<Wizards>,
    config: ServerConfig,
    drain: Duration,
    transports: Vec<Quic>,
}

impl Dedicated {
    pub fn listen(settings: &Settings) -> Result<Self, Box<dyn Error>> {
        let stop = Arc::new(AtomicBool::new(false));
        for signal in [SIGTERM, SIGINT] {
            signal_hook::flag::register(signal, Arc::clone(&stop))?;
        }
        let identity = identity(settings)?;
        let mut transports = Vec::new();
        for index in 0..settings.matches {
            let port = if settings.port == 0 { Some(0) } else { settings.port.checked_add(index) };
            let address = SocketAddr::new(settings.host, port.ok_or("the ports run past 65535")?);
            let transport = Quic::listen(address, &identity)?;
            info!(address = %transport.local_addr(), pin = %identity.fingerprint(), "listening");
            transports.push(transport);
        }
        let config = ServerConfig::default().max_players(settings.max_players.into());
        let drain = Duration::from_secs(settings.drain_seconds.into());
        Ok(Self { identity, stop, rules: wizards::rules()?, config, drain, transports })
    }

    /// Runs each match on a thread, until all have drained. `watcher` makes, for the match of each index, what is called
    /// after each of its frames with the time that the frame took.
    pub fn run<W: FnMut(&Server<Wizards>, Duration) + Send>(mut self, watcher: impl Fn(usize) -> W) {
        let transports = std::mem::take(&mut self.transports);
        std::thread::scope(|scope| {
            for (index, transport) in transports.into_iter().enumerate() {
                let (this, watch) = (&self, watcher(index));
                scope.spawn(move || this.run_match(transport, watch));
            }
        });
    }

    fn run_match(&self, mut transport: Quic, mut watch: impl FnMut(&Server<Wizards>, Duration)) {
        let _span = tracing::info_span!("match", address = %transport.local_addr()).entered();
        let mut server = Server::new(self.rules.clone(), self.config.clone());
        server.spawn(Spawn::default());
        let start = Instant::now();
        let mut deadline = None;
        while deadline.is_none_or(|deadline| start.elapsed() < deadline && server.players().next().is_some()) {
            let now = start.elapsed();
            server.receive(&mut transport);
            server.update(now);
            server.send(&mut transport);
            while let Some(event) = server.poll_event() {
                wizards::seat_players(&mut server, &event);
            }
            watch(&server, start.elapsed() - now);
            if deadline.is_none() && self.stop.load(Ordering::Relaxed) {
                info!(players = server.players().count(), "draining");
                server.stop_accepting();
                deadline = Some(now + self.drain);
            }
            std::thread::sleep((now + server.until_next_tick()).saturating_sub(start.elapsed()));
        }
        server.shut_down();
        server.send(&mut transport);
        info!("stopped");
    }
}
