//! A client over QUIC, in a plain loop. Start the `server` example first: it prints the command for this one.

use std::net::SocketAddr;
use std::time::Instant;

use clap::Parser;
use precast::prelude::*;
use precast::transport::quic::{Fingerprint, Quic, Trust};

/// Zaps the server's training dummy a few times, and leaves.
#[derive(Parser)]
struct Flags {
    /// The server's address.
    #[arg(long, default_value = "127.0.0.1:4433")]
    server: SocketAddr,
    /// The fingerprint of the server's certificate, which the server prints.
    #[arg(long)]
    pin: Fingerprint,
    /// How many zaps to have confirmed.
    #[arg(long, default_value_t = 5)]
    zaps: u32,
}

fn main() -> std::process::ExitCode {
    support::run(|| {
        let (flags, rules) = (Flags::parse(), support::wizards::rules()?);
        let mut transport = Quic::connect(flags.server, &Trust::pinned(flags.pin))?;
        let mut client = Client::new(rules.clone(), ClientConfig::default());
        let (start, mut confirmed) = (Instant::now(), 0);
        while confirmed < flags.zaps {
            let dummy = client.actors().find(|actor| actor.owner().is_none()).map(|actor| actor.id());
            if let Some(dummy) = dummy
                && let Ok(key) = client.activate(rules.game().zap, dummy)
            {
                println!("zap {key}: the dummy is at {:?}", client.actor(dummy).map(|it| it.get(rules.game().health)));
            }
            client.receive(&mut transport);
            client.update(start.elapsed(), (), &mut ());
            client.send(&mut transport);
            while let Some(event) = client.poll_event() {
                match event {
                    Event::Verdict(verdict) => {
                        confirmed += u32::from(verdict.is_confirmed());
                        println!(
                            "zap {}: {}",
                            verdict.key(),
                            verdict.rejection().map_or("confirmed".into(), |why| rules.explain(why))
                        );
                    }
                    Event::Disconnected(why) => return Err(why.into()),
                    _ => {}
                }
            }
            std::thread::sleep(Duration::from_millis(8));
        }
        client.leave();
        client.send(&mut transport);
        Ok(())
    })
}
