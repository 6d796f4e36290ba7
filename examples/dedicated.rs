//! A dedicated server that logs its figures. The `client` example connects to it, and `support/dedicated.rs` has its loop.

use std::time::{Duration, Instant};

use clap::Parser;
use support::dedicated::{Dedicated, Settings};

const REPORT_EVERY: Duration = Duration::from_secs(10);

fn main() -> std::process::ExitCode {
    support::run_logging("info", || {
        Dedicated::listen(&Settings::parse())?.run(|_| {
            let mut reported = Instant::now();
            move |server, _| {
                if reported.elapsed() > REPORT_EVERY {
                    reported = Instant::now();
                    server
                        .players()
                        .for_each(|player| tracing::info!(%player, stats = ?server.stats(player), "connection"));
                }
            }
        });
        Ok(())
    })
}
