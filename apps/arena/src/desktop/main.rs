//! A top-down fight against bots, in which you can feel what latency and loss do.

mod headless;
mod hud;
mod numbers;
mod paint;
mod picture;
mod session;
mod window;

use std::error::Error;
use std::net::SocketAddr;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::{Parser, value_parser};
use precast::transport::Link;
use precast::transport::quic::Fingerprint;

/// The link that is laid over the player's connection.
#[derive(Clone, Copy, clap::Args)]
struct Network {
    /// The round trip to add.
    #[arg(long, value_name = "MS", default_value_t = 150, value_parser = value_parser!(u32).range(..=1000))]
    rtt: u32,
    /// The share of packets to lose.
    #[arg(long, value_name = "PERCENT", default_value_t = 0, value_parser = value_parser!(u32).range(..=50))]
    loss: u32,
}

impl Network {
    fn link(self) -> Link {
        arena::host::bad_link(self.rtt, self.loss)
    }
}

/// A top-down fight against bots. The keys are shown in the window.
#[derive(Parser)]
struct Flags {
    #[command(flatten)]
    network: Network,
    /// How many bots to play against.
    #[arg(long, default_value_t = 3, value_parser = value_parser!(u8).range(..=15))]
    bots: u8,
    /// The seed of the bots, the rolls and the link's faults.
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = value_parser!(u64).range(..1 << 32))]
    seed: u64,
    /// Let others join over QUIC at this address, such as 0.0.0.0:4433. It prints the command for them.
    #[arg(long, value_name = "ADDRESS", conflicts_with_all = ["join", "headless"])]
    host: Option<SocketAddr>,
    /// Join the game at this address.
    #[arg(long, value_name = "ADDRESS", requires = "pin", conflicts_with = "headless")]
    join: Option<SocketAddr>,
    /// The fingerprint that the host printed.
    #[arg(long, requires = "join")]
    pin: Option<Fingerprint>,
    /// The file of numbers, which is reloaded whenever it is saved.
    #[arg(long, value_name = "FILE", conflicts_with_all = ["join", "headless"], default_value = concat!(env!("CARGO_MANIFEST_DIR"), "/numbers.toml"))]
    numbers: PathBuf,
    /// Have a bot play for you, on virtual time and with no window.
    #[arg(long)]
    headless: bool,
    /// Stop after this long. With --headless the default is 60.
    #[arg(long, value_name = "N")]
    seconds: Option<u64>,
    /// With --headless, print one JSON object.
    #[arg(long, requires = "headless")]
    json: bool,
    /// Write the timeline to this HTML file at the end.
    #[arg(long, value_name = "FILE")]
    timeline: Option<PathBuf>,
}

fn exit_code(result: Result<(), Box<dyn Error>>) -> ExitCode {
    result.inspect_err(|error| eprintln!("error: {error}")).map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}

fn main() -> ExitCode {
    let flags = Flags::parse();
    exit_code(arena::kit::rules().and_then(|rules| match flags.headless {
        true => headless::run(&flags, &rules),
        false => window::open(session::Session::start(&flags, &rules)?, flags),
    }))
}
