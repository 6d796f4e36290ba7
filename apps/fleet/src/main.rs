//! The dedicated server as a fleet runs it: Prometheus scrapes it, and Agones starts and ends it.

#[cfg(feature = "agones")]
mod agones;
mod metrics;

use std::error::Error;
use std::net::SocketAddr;
use std::process::ExitCode;

use clap::Parser;
use support::dedicated::{Dedicated, Settings};
use tracing_subscriber::EnvFilter;

use crate::metrics::Metrics;

/// Runs matches for a fleet.
#[derive(Parser)]
struct Flags {
    #[command(flatten)]
    settings: Settings,
    /// Where to serve /metrics. In a container, use 0.0.0.0:9100.
    #[arg(long, env = "PRECAST_METRICS", value_name = "ADDRESS", default_value = "127.0.0.1:9100")]
    metrics: SocketAddr,
    #[cfg(feature = "agones")]
    #[command(flatten)]
    agones: agones::AgonesFlags,
}

fn run(flags: &Flags) -> Result<(), Box<dyn Error>> {
    let metrics = Metrics::serve(flags.metrics, flags.settings.matches.into())?;
    let server = Dedicated::listen(&flags.settings)?;
    #[cfg(feature = "agones")]
    let sidecar = agones::Sidecar::start(&flags.agones, &flags.settings, &server, &metrics)?;
    server.run(|index| metrics.watcher(index));
    #[cfg(feature = "agones")]
    sidecar.map_or(Ok(()), agones::Sidecar::shut_down)?;
    Ok(())
}

fn main() -> ExitCode {
    let filter = EnvFilter::try_from_default_env().unwrap_or_else(|_| "info".into());
    tracing_subscriber::fmt().with_env_filter(filter).with_ansi(false).with_writer(std::io::stderr).init();
    run(&Flags::parse())
        .inspect_err(|error| eprintln!("error: {error}"))
        .map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}
