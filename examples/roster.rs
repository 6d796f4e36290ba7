//! The 24 abilities in `examples/roster`, each written in TOML alone, and played between three players.

use clap::Parser;
use precast_designer::{Trial, yard};
use support::LinkFlags;
use support::roster::{ROSTER, sheets};

/// Plays each ability of the roster, and tells what its caster, its victim and a bystander see.
#[derive(Parser)]
struct RosterFlags {
    /// Play only these, such as Nova.
    abilities: Vec<String>,
    #[command(flatten)]
    link: LinkFlags,
}

fn main() -> std::process::ExitCode {
    support::run(|| {
        let RosterFlags { abilities, link } = RosterFlags::parse();
        let names = ROSTER.each_ref().map(|entry| entry.ability);
        if let Some(unknown) =
            abilities.iter().find(|wanted| !names.iter().any(|name| name.eq_ignore_ascii_case(wanted)))
        {
            return Err(format!("{unknown:?} is not on the roster, which has {names:?}").into());
        }
        let is_wanted =
            |name: &str| abilities.is_empty() || abilities.iter().any(|wanted| wanted.eq_ignore_ascii_case(name));

        let rules = yard(sheets()?)?;
        for entry in ROSTER.iter().filter(|entry| is_wanted(entry.ability)) {
            let mut trial = Trial::new(rules.clone(), &link.link(), link.seed);
            println!("== {}, from {}\n{}", entry.ability, entry.file, trial.play(&entry.script())?);
        }
        Ok(())
    })
}
