//! Fires the same shots at a running target with and without lag compensation, and draws what happened.

use std::path::PathBuf;

use clap::Parser;
use precast::prelude::*;
use precast::rewind::{Clamp, Hitbox, Pose, Rig, Trace};
use precast::testkit::Match;
use support::picture::{Shot, picture};

/// A body is how far along the range it is, in metres.
struct Range(Rig);

impl Game for Range {
    type Input = f32;
    type Body = f32;
    type View<'v> = ();

    fn step(&self, cx: &mut Cx<Self>) {
        *cx.body_mut() += cx.input().clamp(-1.0, 1.0) * 6.0 * cx.dt();
    }

    fn rig(&self, _: ActorRef<'_, f32>) -> Option<&Rig> {
        Some(&self.0)
    }

    fn pose(&self, x: &f32, bones: &mut [Pose]) {
        bones[0] = Pose::at([*x, 0.0, 20.0]);
    }
}

/// Shoots at a running target, with and without lag compensation.
#[derive(Parser)]
struct Flags {
    /// Where to write the picture.
    #[arg(long, default_value = "hitscan.svg")]
    out: PathBuf,
    #[command(flatten)]
    link: support::LinkFlags,
    /// Write the timeline of the run with compensation to this HTML file.
    #[arg(long, value_name = "FILE")]
    timeline: Option<PathBuf>,
}

fn shoot(flags: &Flags, longest_rewind: Duration) -> Result<Vec<Shot>, Box<dyn std::error::Error>> {
    let (mut rules, rate) = (Rules::builder(TickRate::hz(60)), TickRate::hz(60));
    let result = rules.cue::<(bool, f32)>("Result");
    let fire = AbilityDef::instant(move |cx, x: f32| {
        let hit = !cx.trace(Trace::ray([x, 0.0, 0.0], [x, 0.0, 50.0]))?.is_empty();
        // Only for the picture: a ray along the range finds where this side has put the target.
        let along = cx.trace(Trace::ray([-100.0, 0.0, 20.0], [100.0, 0.0, 20.0]))?;
        cx.cue_on(cx.id(), result, (hit, along.first().map_or(x, |hit| hit.entry.point[0] + 0.4)));
        Ok(())
    });
    let fire = rules.ability("Fire", fire);
    let config = ServerConfig::default().ticks_per_update(3).clamp(Clamp::new(rate).longest_rewind(longest_rewind));
    let mut game = Match::with_config(rules.build(Range(Rig::new([Hitbox::sphere(0.4)])?))?, config, flags.link.seed);
    let (me, target) =
        (game.join(flags.link.link(), Spawn::default().grant(fire)), game.server_mut().spawn(Spawn::default()));
    game.server_mut().drive(target, 1.0);
    game.run(120);

    let (mut shots, timeline) = (Vec::new(), flags.timeline.as_ref().filter(|_| !longest_rewind.is_zero()));
    if timeline.is_some() {
        game.record_timeline();
    }
    for _ in 0..4 {
        let drawn = game.client(me).drawn(target).ok_or("the target is not in view")?;
        let key = game.client_mut(me).activate(fire, drawn)?;
        game.take_server_events();
        game.run_until(|game| {
            game.server_events()
                .iter()
                .any(|event| matches!(event, ServerEvent::Verdict { verdict, .. } if verdict.key() == key))
        });
        let cue = game
            .server_events()
            .iter()
            .find_map(|event| if let ServerEvent::Cue(cue) = event { cue.payload(result) } else { None });
        if let (Some((hit, rewound)), Some(actual)) = (cue, game.server().actor(target)) {
            shots.push(Shot { drawn, actual: *actual.body(), rewound, hit });
        }
        game.run(20);
    }
    timeline.into_iter().try_for_each(|path| game.write_timeline(path))?;
    Ok(shots)
}

fn main() -> std::process::ExitCode {
    support::run(|| {
        let flags = Flags::parse();
        let runs = [
            ("With compensation", shoot(&flags, Duration::from_millis(400))?),
            ("Without", shoot(&flags, Duration::ZERO)?),
        ];
        for (title, shots) in &runs {
            println!("{title}: {} of {} hit", shots.iter().filter(|shot| shot.hit).count(), shots.len());
        }
        std::fs::write(&flags.out, picture(&runs))
            .map_err(|error| format!("cannot write {}: {error}", flags.out.display()))?;
        println!("wrote {}", flags.out.display());
        Ok(())
    })
}
