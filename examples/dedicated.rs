//! A dedicated server: several matches, settings from flags or the environment, logs through `tracing`, and a
//! drain on SIGTERM. The `client` example connects to it.

mod support;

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
use support::wizards::{self, Wizards};
use tracing::info;

/// Runs matches until it is sent SIGTERM, and then until their players have left.
#[derive(Parser)]
struct Settings {
    /// The address to listen on. In a container, use 0.0.0.0.
    #[arg(long, env = "PRECAST_HOST", default_value = "127.0.0.1")]
    host: IpAddr,
    /// The UDP port of the first match. The others follow it. With 0 the system picks each.
    #[arg(long, env = "PRECAST_PORT", default_value_t = 4433)]
    port: u16,
    /// How many matches to run.
    #[arg(long, env = "PRECAST_MATCHES", default_value_t = 2, value_parser = value_parser!(u16).range(1..=256))]
    matches: u16,
    /// The most players in each.
    #[arg(long, env = "PRECAST_MAX_PLAYERS", default_value_t = 16, value_parser = value_parser!(u16).range(1..))]
    max_players: u16,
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

fn run_match(mut server: Server<Wizards>, mut transport: Quic, drain: Duration, stop: &AtomicBool) {
    let _span = tracing::info_span!("match", address = %transport.local_addr()).entered();
    let (start, mut deadline, mut next_report) = (Instant::now(), None, Duration::from_secs(10));
    server.spawn(Spawn::default());
    while deadline.is_none_or(|deadline| start.elapsed() < deadline && server.players().next().is_some()) {
        server.receive(&mut transport);
        server.update(start.elapsed());
        server.send(&mut transport);
        while let Some(event) = server.poll_event() {
            wizards::seat_players(&mut server, &event);
        }
        if start.elapsed() > next_report {
            next_report += Duration::from_secs(10);
            server.players().for_each(|player| info!(%player, stats = ?server.stats(player), "connection"));
        }
        if deadline.is_none() && stop.load(Ordering::Relaxed) {
            info!(players = server.players().count(), "draining");
            server.stop_accepting();
            deadline = Some(start.elapsed() + drain);
        }
        std::thread::sleep(server.until_next_tick());
    }
    server.shut_down();
    server.send(&mut transport);
    info!("stopped");
}

fn main() -> std::process::ExitCode {
    support::run_logging("info", || {
        let (settings, rules, stop) = (Settings::parse(), wizards::rules()?, Arc::new(AtomicBool::new(false)));
        for signal in [SIGTERM, SIGINT] {
            signal_hook::flag::register(signal, Arc::clone(&stop))?;
        }
        let (identity, mut transports) = (identity(&settings)?, Vec::new());
        for index in 0..settings.matches {
            let port = if settings.port == 0 { Some(0) } else { settings.port.checked_add(index) };
            let transport =
                Quic::listen(SocketAddr::new(settings.host, port.ok_or("the ports run past 65535")?), &identity)?;
            info!(address = %transport.local_addr(), pin = %identity.fingerprint(), "listening");
            transports.push(transport);
        }
        let (config, drain) = (
            ServerConfig::default().max_players(settings.max_players.into()),
            Duration::from_secs(settings.drain_seconds.into()),
        );
        std::thread::scope(|scope| {
            for transport in transports {
                scope.spawn(|| run_match(Server::new(rules.clone(), config.clone()), transport, drain, &stop));
            }
        });
        Ok(())
    })
}
