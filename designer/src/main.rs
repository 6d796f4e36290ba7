//! `precast-sheet`: checks sheets, and plays one of their abilities on the yard.

use std::error::Error;
use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::{Args, Parser};
use precast::prelude::*;
use precast::testkit::Link;
use precast::{Erased, Sheet};
use precast_designer::{Beat, Script, Trial, Yard, builder, yard};

/// Checks sheets of abilities, and plays one on a small 3D yard.
#[derive(Parser)]
#[command(name = "precast-sheet", version)]
enum Task {
    /// Reports every mistake in some sheets.
    Check {
        /// TOML or JSON files, which are loaded together.
        #[arg(required = true)]
        files: Vec<PathBuf>,
    },
    /// Plays one ability, and tells what its caster, its victim and a bystander see.
    Play(Box<Play>),
    /// Prints the JSON Schema of a sheet.
    Schema,
}

/// Each time is in seconds from the start, and each flag with a time can be given more than once.
#[derive(Args)]
struct Play {
    /// TOML or JSON files, which are loaded together.
    #[arg(required = true)]
    files: Vec<PathBuf>,
    /// Which ability. It can be left out if the files have only one.
    #[arg(long, value_name = "NAME")]
    ability: Option<String>,
    /// The caster has this ability too, such as one that a passive triggers.
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    grant: Vec<String>,
    /// Each player's round trip.
    #[arg(long, value_name = "MS", default_value_t = 150, value_parser = clap::value_parser!(u32).range(..=1000))]
    rtt: u32,
    /// The caster presses it. By default that is once, at 0, if it can be pressed.
    #[arg(long, value_name = "TIME", value_parser = seconds, value_delimiter = ',')]
    press: Vec<Duration>,
    /// The caster lets go of it.
    #[arg(long, value_name = "TIME", value_parser = seconds, value_delimiter = ',')]
    release: Vec<Duration>,
    /// The caster cancels it.
    #[arg(long, value_name = "TIME", value_parser = seconds, value_delimiter = ',')]
    cancel: Vec<Duration>,
    /// The server stuns the caster, which rejects what they predict until they hear of it.
    #[arg(long, value_name = "TIME", value_parser = seconds, value_delimiter = ',')]
    stun: Vec<Duration>,
    /// The caster fires a bolt of 40 damage at the victim.
    #[arg(long, value_name = "TIME", value_parser = seconds, value_delimiter = ',')]
    attack: Vec<Duration>,
    /// The victim fires one at the caster, or at the ally that the ability is aimed at.
    #[arg(long, value_name = "TIME", value_parser = seconds, value_delimiter = ',')]
    attacked: Vec<Duration>,
    /// The victim walks off to the side.
    #[arg(long, value_name = "TIME", value_parser = seconds)]
    flee: Option<Duration>,
    /// For how long it plays after the last of those.
    #[arg(long, value_name = "TIME", value_parser = seconds, default_value = "4")]
    watch: Duration,
    /// The seed of the rolls.
    #[arg(long, value_name = "N", default_value_t = 1)]
    seed: u64,
    /// Write the timeline to this HTML file.
    #[arg(long, value_name = "FILE")]
    timeline: Option<PathBuf>,
}

fn seconds(text: &str) -> Result<Duration, String> {
    let number = text.trim().trim_end_matches('s').parse().ok().filter(|seconds| (0.0..=600.0).contains(seconds));
    number.map(Duration::from_secs_f64).ok_or_else(|| "expected seconds from 0 to 600, such as 0.5".to_owned())
}

fn main() -> ExitCode {
    let output = match Task::parse() {
        Task::Check { files } => check(&files),
        Task::Play(play) => play.run(),
        Task::Schema => Ok(builder([]).0.schema()),
    };
    // A reader that stops early, as `head` does, is no failure.
    let printed = output.map(|text| _ = std::io::stdout().write_all(text.as_bytes()));
    printed.inspect_err(|error| eprintln!("error: {error}")).map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}

/// The mistakes of syntax in every file are reported together.
fn read(files: &[PathBuf]) -> Result<Vec<Sheet>, String> {
    let (sheets, errors): (Vec<_>, Vec<_>) = files.iter().map(Sheet::read).partition(Result::is_ok);
    let errors: Vec<_> = errors.into_iter().filter_map(Result::err).map(|error| error.to_string()).collect();
    if errors.is_empty() { Ok(sheets.into_iter().flatten().collect()) } else { Err(errors.join("\n")) }
}

/// The abilities that sheets have brought.
fn abilities(rules: &Rules<Yard>) -> Vec<&str> {
    let names = rules.all::<AbilityId<Erased>>().map(|ability| rules.name(ability));
    names.filter(|name| *name != "Death" && !name.starts_with("Steps.")).collect()
}

/// Only a client can be asked.
fn is_pressable(rules: &Rules<Yard>, name: &str) -> bool {
    let mut trial = Trial::new(rules.clone(), &Link::ping(0), 0);
    if trial.grant(trial.caster, name).is_err() {
        return false;
    }
    let command = rules.activate(name, trial.aim(trial.caster, name, trial.game.actor(trial.victim)));
    command.is_ok_and(|command| trial.game.client(trial.caster).check(command) != Err(Refusal::NotAllowed))
}

fn check(files: &[PathBuf]) -> Result<String, Box<dyn Error>> {
    Ok(format!("No mistakes. The abilities are {:?}.\n", abilities(&yard(read(files)?)?)))
}

impl Play {
    fn run(self) -> Result<String, Box<dyn Error>> {
        let mut sheets = read(&self.files)?;
        let mut rules = yard(sheets.clone())?;
        let ability = match (&self.ability, &abilities(&rules)[..]) {
            (Some(name), all) => all
                .iter()
                .find(|it| *it == name)
                .or(all.iter().find(|it| it.eq_ignore_ascii_case(name)))
                .map_or(name.clone(), |it| (*it).to_owned()),
            (None, [only]) => (*only).to_owned(),
            (None, all) => return Err(format!("choose one of the abilities {all:?} with --ability").into()),
        };
        if rules.find::<AbilityId<Erased>>("Attack").is_none() {
            sheets.push(Sheet::parse("attack", Script::ATTACK)?);
            rules = yard(sheets)?;
        }
        let presses =
            if self.press.is_empty() && is_pressable(&rules, &ability) { vec![Duration::ZERO] } else { self.press };
        let times =
            [self.stun, presses, self.release, self.cancel, self.attack, self.attacked, Vec::from_iter(self.flee)];
        let kinds = [Beat::Stun, Beat::Press, Beat::Release, Beat::Cancel, Beat::Attack, Beat::Attacked, Beat::Flee];
        let beats: Vec<_> =
            times.into_iter().zip(kinds).flat_map(|(all, kind)| all.into_iter().map(move |at| (at, kind))).collect();
        let length = beats.iter().map(|beat| beat.0).max().unwrap_or_default() + self.watch;

        let mut trial = Trial::new(rules, &Link::ping(self.rtt), self.seed);
        for name in &self.grant {
            trial.grant(trial.caster, name)?;
        }
        trial.game.record_timeline();
        let story = trial.play(&Script { ability, beats, length })?;
        self.timeline.iter().try_for_each(|path| trial.game.write_timeline(path))?;
        Ok(format!("    ms  seen by\n{story}\nThe caster's corrections at {} ms: {}\n", self.rtt, trial.corrections()))
    }
}
