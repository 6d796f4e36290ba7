//! The signalling server, through which the peers of a room find each other.

use std::error::Error;
use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::{Duration, Instant};

use clap::Parser;
use precast::transport::quic::{Identity, QuicConfig};
use precast::transport::{WebOrigin, WebSockets};
use precast_web::Signaller;

/// Lets the peers of precast games find each other by a room's name.
#[derive(Parser)]
struct Flags {
    /// Where to listen. For other machines to reach it, use 0.0.0.0:3536.
    #[arg(long, value_name = "ADDRESS", default_value = "127.0.0.1:3536")]
    listen: SocketAddr,
    /// Take only the pages of these sites, such as `https://game.example`.
    #[arg(long, value_name = "URL", value_delimiter = ',')]
    origin: Vec<WebOrigin>,
    /// A PEM certificate chain, to listen for `wss:`.
    #[arg(long, value_name = "FILE", requires = "key")]
    certificate: Option<PathBuf>,
    /// Its PEM private key.
    #[arg(long, value_name = "FILE", requires = "certificate")]
    key: Option<PathBuf>,
}

fn read(path: &Path) -> Result<Vec<u8>, String> {
    std::fs::read(path).map_err(|error| format!("cannot read {}: {error}", path.display()))
}

fn run(flags: Flags) -> Result<(), Box<dyn Error>> {
    let identity = match flags.certificate.zip(flags.key) {
        Some((chain, key)) => Some(Identity::from_pem(&read(&chain)?, &read(&key)?)?),
        None => None,
    };
    let config = flags.origin.into_iter().fold(QuicConfig::default(), QuicConfig::allow_origin);
    let mut sockets = WebSockets::listen(flags.listen, identity.as_ref(), config)?;
    println!("listening on {}://{}", if identity.is_some() { "wss" } else { "ws" }, sockets.local_addr());
    let mut signaller = Signaller::new();
    let start = Instant::now();
    loop {
        signaller.update(start.elapsed(), &mut sockets);
        std::thread::sleep(Duration::from_millis(5));
    }
}

fn main() -> ExitCode {
    run(Flags::parse())
        .inspect_err(|error| eprintln!("error: {error}"))
        .map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}
