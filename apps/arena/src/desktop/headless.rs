//! Bots against bots on virtual time, with no window.

use std::error::Error;

use precast::prelude::*;
use precast::testkit::Match;

use crate::Flags;
use arena::bot::Bot;
use arena::game::{Arena, Stick};
use arena::host::server_config;

pub(crate) fn run(flags: &Flags, rules: &Rules<Arena>) -> Result<(), Box<dyn Error>> {
    let (mut game, kit) = (Match::with_config(rules.clone(), server_config(), flags.seed), &rules.game().kit);
    arena::props::spawn(game.server_mut());
    let join = |number| (game.join(flags.network.link(), kit.fighter(number)), Bot::new(flags.seed ^ (number << 32)));
    let mut bots: Vec<_> = (0..=u64::from(flags.bots)).map(join).collect();
    if flags.timeline.is_some() {
        game.record_timeline();
    }
    let (mut activations, mut keys, mut settled, mut rejected) = (0, 0, 0, 0);
    let mut count = |events: Vec<Event>| {
        for event in events {
            match event {
                Event::Predicted { key, .. } => {
                    (keys, activations) = (keys + 1, activations + u32::from(key.is_root()))
                }
                Event::Verdict(verdict) => {
                    (settled, rejected) = (settled + 1, rejected + u32::from(!verdict.is_confirmed()))
                }
                Event::Fault(fault) => eprintln!("fault: {fault}"),
                _ => {}
            }
        }
    };
    for _ in 0..rules.rate().ticks(Duration::from_secs(flags.seconds.unwrap_or(60))) {
        for (tester, bot) in &mut bots {
            let stick = bot.play(game.client_mut(*tester));
            game.set_input(*tester, stick);
            count(game.take_events(*tester));
            game.view_mut(*tester).clear();
        }
        game.step();
        game.take_server_events();
    }
    for (tester, bot) in &mut bots {
        bot.let_go(game.client_mut(*tester));
        game.set_input(*tester, Stick::default());
    }
    let converged = game.try_settle();
    bots.iter().for_each(|(tester, _)| count(game.take_events(*tester)));
    flags.timeline.iter().try_for_each(|path| game.write_timeline(path))?;
    let (unsettled, kills) = (keys - settled, game.server().actors().map(|it| it.get(kit.kills) as u32).sum::<u32>());
    let observed = serde_json::json!({
        "activations": activations, "rejected": rejected, "unsettled": unsettled, "converged": converged, "kills": kills,
    });
    match flags.json {
        true => println!("{observed}"),
        false => observed.as_object().into_iter().flatten().for_each(|(name, value)| println!("{name}: {value}")),
    }
    Ok(())
}
