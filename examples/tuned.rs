//! Effects and an ability's terms that come from a TOML file, joined by name to logic in Rust.

use std::path::PathBuf;

use clap::Parser;
use precast::prelude::*;
use precast_abilities::Projectile;
use support::line::Line;
use support::{Flags, Story};

/// Fires a bolt, tuned by a file, until the mana runs out.
#[derive(Parser)]
struct TunedFlags {
    /// The TOML file.
    #[arg(default_value = concat!(env!("CARGO_MANIFEST_DIR"), "/examples/tuned.toml"))]
    file: PathBuf,
    #[command(flatten)]
    flags: Flags,
}

fn main() -> std::process::ExitCode {
    support::run(|| {
        let TunedFlags { file, flags } = TunedFlags::parse();
        let in_file = |error: &dyn std::error::Error| format!("{}: {error}", file.display());
        let text = std::fs::read_to_string(&file).map_err(|error| in_file(&error))?;

        let mut rules = Rules::builder(TickRate::hz(60));
        rules.load(toml::from_str(&text).map_err(|error| in_file(&error))?);
        let enemy = rules.named("Enemy");
        let bolt = Projectile::new(rules.named("Hit"), enemy, 20.0, Duration::from_secs(1)).def(&mut rules, "Bolt");
        let bolt = rules.ability("Bolt", bolt);
        let rules = rules.build(Line).map_err(|error| in_file(&error))?;
        if !flags.json {
            // It is of the values and not the text, so comments and line endings make no difference.
            println!("fingerprint {:016x}", rules.fingerprint());
        }

        let mut story = Story::new(&flags, rules, Spawn::new(0.0).grant(Grant::new(bolt).level(2)))?;
        story.spawn(Spawn::new(5.0).tag(enemy));
        for _ in 0..3 {
            story.press("Bolt", Command::activate(bolt, [1.0, 0.0, 0.0]));
            story.wait(Duration::from_millis(600));
        }
        story.finish()
    })
}
