//! The benchmarks. Speed is always a ratio of two things that are timed in turn within one run.

mod hits;
mod latency;
mod measure;
mod reconcile;
mod trace;
mod world;

use clap::Parser;

#[derive(Clone, Copy, clap::ValueEnum)]
enum Name {
    Reconcile,
    Latency,
    World,
    Hits,
    Trace,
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
}

fn main() {
    let Flags { name, json, seed } = Flags::parse();
    if cfg!(debug_assertions) {
        eprintln!("warning: this is a debug build, so the timings mean little; add --release");
    }
    let figures = match name {
        Name::Reconcile => reconcile::run(seed),
        Name::Latency => latency::run(seed),
        Name::Hits => hits::run(seed),
        Name::Trace => trace::run(seed),
        Name::World => world::run(seed),
    };
    if json { measure::print_json(&figures) } else { measure::print_table(&figures) }
}
