//! The benchmarks. Speed is always a ratio of two things that are timed in turn within one run.

mod brawler;
mod displaced;
mod fight;
mod ggrs_peers;
mod heroes;
mod hits;
mod latency;
mod measure;
mod peer;
mod promises;
mod reconcile;
mod relay;
mod replicon;
mod scene;
mod server;
mod soak;
mod steps;
mod strain;
mod trace;
mod world;

use clap::error::ErrorKind;
use clap::{CommandFactory, Parser};

#[derive(Clone, Copy, clap::ValueEnum)]
enum Name {
    Reconcile,
    Latency,
    World,
    Hits,
    Trace,
    Server,
    Soak,
    Relay,
    Peer,
    Promises,
    Scene,
    Fight,
    Recording,
    Strain,
    Heroes,
    Steps,
}

/// Runs one benchmark, and prints its figures beside their targets.
#[derive(Parser)]
struct Flags {
    /// The benchmark.
    #[arg(ignore_case = true)]
    name: Name,
    /// Print one flat JSON object in place of the table.
    #[arg(long)]
    json: bool,
    /// Changes the workload.
    #[arg(long, value_name = "N", default_value_t = 1)]
    seed: u64,
    /// With `soak`: 100 bots over real sockets on loopback, for a minute.
    #[arg(long)]
    quic: bool,
    /// With `promises`: how many matches to play. The default is 2,000.
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..))]
    matches: Option<u64>,
}

fn main() {
    let Flags { name, json, seed, quic, matches } = Flags::parse();
    if matches.is_some() && !matches!(name, Name::Promises) {
        Flags::command().error(ErrorKind::ArgumentConflict, "--matches goes only with `promises`").exit();
    }
    if quic && !matches!(name, Name::Soak) {
        Flags::command().error(ErrorKind::ArgumentConflict, "--quic goes only with `soak`").exit();
    }
    if cfg!(debug_assertions) {
        eprintln!("warning: this is a debug build, so the timings mean little; add --release");
    }
    let figures = match name {
        Name::Reconcile => reconcile::run(seed),
        Name::Latency => latency::run(seed),
        Name::Hits => hits::run(seed),
        Name::Trace => trace::run(seed),
        Name::Server => server::run(seed),
        Name::Soak if quic => soak::over_quic(seed),
        Name::Soak => soak::run(seed),
        Name::Relay => relay::run(seed),
        Name::Peer => peer::run(seed),
        Name::Promises => promises::run(seed, matches.unwrap_or(2000)),
        Name::Scene => scene::run(seed),
        Name::Fight => fight::run(seed),
        Name::Recording => fight::recording::run(seed),
        Name::Strain => strain::run(seed),
        Name::World => world::run(seed),
        Name::Heroes => heroes::run(seed),
        Name::Steps => steps::run(seed),
    };
    if json { measure::print_json(&figures) } else { measure::print_table(&figures) }
}
