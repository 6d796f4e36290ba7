//! An ability whose numbers come from a TOML file. They are part of the rules' fingerprint, so a client
//! with another file is turned away at the handshake.

mod support;

use std::path::PathBuf;

use clap::Parser;
use precast::prelude::*;
use precast_abilities::{Damage, Projectile};
use serde::{Deserialize, Serialize};
use support::line::Line;
use support::{Flags, Story};

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Tuning {
    bolt: Bolt,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Bolt {
    damage: Vec<f32>,
    speed: f32,
    mana: f32,
    cooldown: f32,
    level: u16,
}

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
        let tuning: Tuning = toml::from_str(&text).map_err(|error| in_file(&error))?;

        let mut rules = Rules::builder(TickRate::hz(60));
        // The values and not the text, so that comments and line endings make no difference.
        rules.add_to_fingerprint(&tuning);
        let Bolt { damage, speed, mana: cost, cooldown, level } = tuning.bolt;
        let [health, mana] = ["Health", "Mana"].map(|name| rules.attribute(name, Attribute::new(100.0).min(0.0)));
        let hit = Damage::new(health).effect(&mut rules, "Hit", EffectDef::instant(), Magnitude::by_level(damage));
        let enemy = rules.tag("Enemy");
        let bolt = Projectile::new(hit, enemy, speed, Duration::from_secs(1)).def(&mut rules, "Bolt");
        let bolt = rules.ability("Bolt", bolt.cost(mana, cost).cooldown(cooldown));
        let rules = rules.build(Line)?;
        if !flags.json {
            println!("fingerprint {:016x}", rules.fingerprint());
        }

        let mut story = Story::new(&flags, rules, Spawn::new(0.0).grant(Grant::new(bolt).level(level)))?;
        story.spawn(Spawn::new(5.0).tag(enemy));
        for _ in 0..3 {
            story.press("Bolt", Command::activate(bolt, [1.0, 0.0, 0.0]));
            story.wait(Duration::from_millis(600));
        }
        story.finish()
    })
}
