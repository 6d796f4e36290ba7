//! Records a skirmish, shows the victim's kill cam, and then seeks about in the recording.

use std::fs::File;
use std::path::PathBuf;

use clap::Parser;
use precast::Tick;
use precast::prelude::*;
use precast::recording::{Playback, Recorder};
use precast::testkit::Match;
use precast_abilities::{Damage, Projectile};
use support::line::Line;
use support::{Fallible, LinkFlags};

/// Records a skirmish, shows a kill cam, and seeks in the recording.
#[derive(Parser)]
struct Flags {
    #[command(flatten)]
    link: LinkFlags,
    /// Where to write the recording.
    #[arg(long, value_name = "FILE", default_value_os_t = std::env::temp_dir().join("skirmish.precast"))]
    out: PathBuf,
}

const WIDTH: usize = 31;

fn rules(damage: f32) -> Result<Rules<Line>, precast::BuildError> {
    let mut rules = Rules::builder(TickRate::hz(60));
    let health = rules.attribute("Health", Attribute::new(100.0).min(0.0));
    let fighter = rules.tag("Fighter");
    let hit = Damage::new(health).effect(&mut rules, "Hit", EffectDef::instant(), damage);
    let bolt = Projectile::new(hit, fighter, 30.0, Duration::from_secs(2)).def(&mut rules, "Bolt");
    rules.ability("Bolt", bolt);
    rules.build(Line)
}

/// One frame as a line of text: each fighter is an `@`, or an `x` once dead, and each bolt is a `-`.
fn draw(playback: &Playback<Line>, health: AttributeId, fighter: TagId) {
    let mut floor = ['.'; WIDTH];
    let mut healths = Vec::new();
    for actor in playback.scene() {
        let place = &mut floor[(actor.body().round() as usize).min(WIDTH - 1)];
        if actor.state().has(fighter) {
            healths.push(actor.state().get(health));
            *place = if actor.state().get(health) > 0.0 { '@' } else { 'x' };
        } else if *place == '.' {
            *place = '-';
        }
    }
    println!("  tick {:>3}  {}  health {healths:?}", playback.tick().get(), String::from_iter(floor));
}

fn run() -> Fallible {
    let flags = Flags::parse();
    let today = rules(25.0)?;
    let health = today.find("Health").ok_or("no Health")?;
    let fighter = today.find("Fighter").ok_or("no Fighter")?;
    let bolt: AbilityId<[f32; 3]> = today.find("Bolt").ok_or("no Bolt")?;

    let mut game = Match::with_config(today.clone(), ServerConfig::default(), flags.link.seed);
    let file = File::create(&flags.out).map_err(|error| format!("{}: {error}", flags.out.display()))?;
    game.server_mut().record(Recorder::new(file))?;
    let killer = game.join(flags.link.link(), Spawn::new(0.0).tag(fighter).grant(bolt));
    let config = ClientConfig::default().kill_cam(Duration::from_secs(1));
    let victim = game.connect(flags.link.link(), config, Box::default());
    let body = game.possess(victim, Spawn::new(30.0).tag(fighter));
    while game.client(victim).confirmed(body).is_some_and(|me| me.get(health) > 0.0) {
        if game.server().tick().get().is_multiple_of(40) {
            let _refused_in_a_stall = game.client_mut(killer).activate(bolt, [1.0, 0.0, 0.0]);
        }
        game.step();
    }

    println!("The victim's kill cam, while the match goes on:");
    let mut cam = game.client(victim).kill_cam(game.actor(killer), Duration::ZERO).ok_or("no kill cam")?;
    while !cam.is_over() {
        cam.update(game.now())?;
        draw(&cam, health, fighter);
        game.run(12);
    }

    game.server_mut().stop_recording()?;
    let mut playback = Playback::open(today, File::open(&flags.out)?)?;
    let (_, last) = playback.span();
    println!("{} has {last} ticks in {} bytes. Seeking backwards:", flags.out.display(), flags.out.metadata()?.len());
    for quarters in (1..=4).rev() {
        playback.seek(Tick::new(last.get() * quarters / 4))?;
        draw(&playback, health, fighter);
    }

    for (damage, code) in [(25.0, "today's code"), (30.0, "a stronger bolt")] {
        let mismatch = Playback::open(rules(damage)?, File::open(&flags.out)?)?.verify()?;
        println!("With {code}: {}", mismatch.map_or("no mismatch".to_owned(), |mismatch| mismatch.to_string()));
    }
    Ok(())
}

fn main() -> std::process::ExitCode {
    support::run(run)
}
