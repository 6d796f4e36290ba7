//! A chain of three strikes. The middle one is rejected: the last falls with it, and the first stands.

use clap::Parser;
use precast::prelude::*;
use support::{Flags, Hud, Story};

struct Dojo;

impl Game for Dojo {
    type Input = ();
    type Body = ();
    type View<'v> = Hud;
}

fn main() -> std::process::ExitCode {
    support::run(|| {
        let mut rules = Rules::builder(TickRate::hz(60));
        let health = rules.attribute("Health", Attribute::new(100.0).min(0.0));
        let rooted = rules.tag("State.Rooted");
        let mut strike = |name: &str, damage: f32| {
            let hit = EffectDef::instant().modify(health, Op::Add, -damage).cue(rules.cue(name));
            let hit = rules.effect(name, hit);
            AbilityDef::instant(move |cx: &mut Cx<Dojo>, target| {
                cx.apply(hit, target);
                cx.on_reject(|hud, why| hud.toast(why));
                Ok(())
            })
        };
        let strikes = [
            ("Jab", strike("Jab", 5.0)),
            ("Kick", strike("Kick", 10.0).blocked_by(rooted)),
            ("Slam", strike("Slam", 30.0)),
        ];
        let strikes = strikes.map(|(name, def)| (name, rules.ability(name, def)));

        let fighter = strikes.iter().fold(Spawn::default(), |spawn, strike| spawn.grant(strike.1));
        let mut story = Story::new(&Flags::parse(), rules.build(Dojo)?, fighter)?;
        let enemy = story.spawn(Spawn::default());

        story.meanwhile("ROOTS the fighter", |cx| cx.add_tag(cx.id(), rooted))?;
        let mut previous = None;
        for (name, strike) in strikes {
            // `after` makes each strike's key a dependent of the one before.
            let command = previous.into_iter().fold(Command::activate(strike, enemy), Command::after);
            let Some(key) = story.press(name, command) else { break };
            previous = Some(key);
            story.wait(Duration::from_millis(15));
        }
        story.finish()
    })
}
