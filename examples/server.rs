//! A server over QUIC, in a plain loop. It prints the command that connects the `client` example to it.

use std::net::SocketAddr;
use std::time::Instant;

use clap::Parser;
use precast::prelude::*;
use precast::transport::quic::{Identity, Quic};

/// Serves a training dummy to any number of clients.
#[derive(Parser)]
struct Flags {
    /// The address to listen on.
    #[arg(long, default_value = "127.0.0.1:4433")]
    listen: SocketAddr,
    /// Stop when the first player has left.
    #[arg(long)]
    once: bool,
}

fn main() -> std::process::ExitCode {
    support::run(|| {
        let (flags, rules, identity) = (Flags::parse(), support::wizards::rules()?, Identity::self_signed()?);
        let mut transport = Quic::listen(flags.listen, &identity)?;
        println!("cargo run --example client -- --server {} --pin {}", transport.local_addr(), identity.fingerprint());

        let mut server = Server::new(rules, ServerConfig::default());
        server.spawn(Spawn::default());
        let start = Instant::now();
        loop {
            let now = start.elapsed();
            server.receive(&mut transport);
            server.update(now);
            server.send(&mut transport);
            while let Some(event) = server.poll_event() {
                support::wizards::seat_players(&mut server, &event);
                match event {
                    ServerEvent::Joined(player) => println!("{player} joined"),
                    ServerEvent::Disconnected(player, why) => println!("{player} disconnected: {why}"),
                    ServerEvent::Left(_) if flags.once => return Ok(()),
                    _ => {}
                }
            }
            std::thread::sleep((now + server.until_next_tick()).saturating_sub(start.elapsed()));
        }
    })
}
