//! Builds the arena for the browser, and serves it with a match to join and a signalling server for rooms.

use std::error::Error;
use std::fs;
use std::io::Write;
use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::path::{Component, Path, PathBuf};
use std::process::ExitCode;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use arena::host::Host;
use clap::Parser;
use precast::transport::quic::{Identity, Quic, QuicConfig};
use precast::transport::{Both, WebSockets};
use precast_web::Signaller;
use serde_json::{Value, json};
use tiny_http::Request;

/// Well within the 13 days that a certificate for browsers lasts.
const RENEW_AFTER: Duration = Duration::from_secs(7 * 24 * 3600);

/// Builds the arena for the browser, and serves it.
#[derive(Parser)]
struct Flags {
    /// The address to listen on. For friends on your network, use 0.0.0.0.
    #[arg(long, value_name = "IP", default_value_t = Ipv4Addr::LOCALHOST.into())]
    host: IpAddr,
    /// The page's port. The match and the signalling server take free ones.
    #[arg(long, default_value_t = 8080)]
    port: u16,
    /// How many bots play on the server.
    #[arg(long, default_value_t = 2, value_parser = clap::value_parser!(u8).range(..=15))]
    bots: u8,
    /// A STUN server for rooms, such as stun:stun.example:3478.
    #[arg(long, value_name = "URL")]
    stun: Option<String>,
    /// Only write the site into this folder, for any web server to serve.
    #[arg(long, value_name = "FOLDER")]
    out: Option<PathBuf>,
}

fn build(site: &Path) -> Result<(), Box<dyn Error>> {
    precast_site::build("arena-web", site)?;
    for file in fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/page"))? {
        let file = file?;
        fs::copy(file.path(), site.join(file.file_name()))?;
    }
    Ok(())
}

fn answer(request: Request, site: &Path, servers: &Mutex<Value>) -> std::io::Result<()> {
    let path = request.url().split('?').next().unwrap_or_default().trim_start_matches('/');
    let path = PathBuf::from(if path.is_empty() { "index.html" } else { path });
    let kind = match path.extension().and_then(|extension| extension.to_str()) {
        Some("html") => "text/html; charset=utf-8",
        Some("js") => "text/javascript",
        Some("css") => "text/css",
        Some("wasm") => "application/wasm",
        _ => "application/json",
    };
    let is_inside = path.components().all(|part| matches!(part, Component::Normal(_)));
    let file = Some(site.join(&path)).filter(|file| is_inside && file.is_file());
    let (status, body) = match file {
        _ if path == Path::new("servers.json") => {
            ("200 OK", servers.lock().unwrap_or_else(PoisonError::into_inner).to_string().into_bytes())
        }
        Some(file) => ("200 OK", fs::read(file)?),
        None => ("404 Not Found", Vec::new()),
    };
    // When several connections open at once, tiny_http may leave one waiting until another ends. So each is closed after
    // one answer, and its `Response` cannot say that.
    let headers = format!("Content-Type: {kind}\r\nContent-Length: {}\r\nCache-Control: no-cache", body.len());
    let mut out = request.into_writer();
    write!(out, "HTTP/1.1 {status}\r\n{headers}\r\nConnection: close\r\n\r\n")?;
    out.write_all(&body)?;
    out.flush()
}

fn run(flags: Flags) -> Result<(), Box<dyn Error>> {
    if let Some(site) = &flags.out {
        return build(site);
    }
    let address = SocketAddr::new(flags.host, flags.port);
    let http = tiny_http::Server::http(address)
        .map_err(|error| format!("cannot listen on {address}: {error}; choose another --port"))?;
    let site = precast_site::target_dir().join("arena-site");
    build(&site)?;

    let free = SocketAddr::new(flags.host, 0);
    let identity = Identity::for_browsers()?;
    let quic = Quic::listen_with(free, &identity, QuicConfig::default().webtransport(true))?;
    let sockets = WebSockets::listen(free, None, QuicConfig::default())?;
    let mut signalling = WebSockets::listen(free, None, QuicConfig::default())?;
    // The page puts in the name by which it reached this machine.
    let servers = Arc::new(Mutex::new(json!({
        "webtransport": format!("https://{{host}}:{}", quic.local_addr().port()),
        "fingerprint": identity.fingerprint().to_string(),
        "websocket": format!("ws://{{host}}:{}", sockets.local_addr().port()),
        "signaller": format!("ws://{{host}}:{}", signalling.local_addr().port()),
        "stun": flags.stun,
    })));
    println!(
        "To join from the desktop: cargo run -p arena -- --join {} --pin {}",
        quic.local_addr(),
        identity.fingerprint()
    );
    println!("The arena is at http://{}", http.server_addr());
    let listed = Arc::clone(&servers);
    std::thread::spawn(move || {
        for request in http.incoming_requests() {
            let _the_visitor_has_gone = answer(request, &site, &listed);
        }
    });

    let mut host = Host::new(&arena::kit::rules()?, 1, flags.bots, Both::new(quic, sockets));
    let mut signaller = Signaller::new();
    let start = Instant::now();
    let mut renewed = start;
    loop {
        let now = start.elapsed();
        host.update(now);
        signaller.update(now, &mut signalling);
        if renewed.elapsed() > RENEW_AFTER {
            let identity = Identity::for_browsers()?;
            host.door().parts().0.set_identity(&identity)?;
            servers.lock().unwrap_or_else(PoisonError::into_inner)["fingerprint"] =
                identity.fingerprint().to_string().into();
            renewed = Instant::now();
        }
        std::thread::sleep((now + host.server.until_next_tick()).saturating_sub(start.elapsed()));
    }
}

fn main() -> ExitCode {
    run(Flags::parse())
        .inspect_err(|error| eprintln!("error: {error}"))
        .map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}
