//! A server over QUIC, in a plain loop. It prints the command that connects the `client` example to it.

mod support;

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

        let mut server = Server::new(rules.clone(), ServerConfig::default());
        server.spawn(Spawn::default());
        let start = Instant::now();
        loop {
            server.receive(&mut transport);
            server.update(start.elapsed());
            server.send(&mut transport);
            while let Some(event) = server.poll_event() {
                match event {
                    ServerEvent::Joined(player) => {
                        let actor = server.spawn(Spawn::default().controlled_by(player).grant(rules.game().zap));
                        println!("{player} joined, as {actor}");
                    }
                    ServerEvent::Disconnected(player, why) => println!("{player} disconnected: {why}"),
                    ServerEvent::Left(_) if flags.once => return Ok(()),
                    ServerEvent::Left(player) => {
                        let owned = server.actors().filter(|actor| actor.owner() == Some(player));
                        for actor in owned.map(|actor| actor.id()).collect::<Vec<_>>() {
                            server.despawn(actor);
                        }
                    }
                    _ => {}
                }
            }
            std::thread::sleep(server.until_next_tick());
        }
    })
}
