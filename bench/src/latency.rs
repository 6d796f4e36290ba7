//! Whether a higher ping fires more slowly.

use precast::prelude::*;
use precast::testkit::{Link, Match};
use precast_playground::{Play, Weather};

use crate::measure::{Figure, figure};

const FRAMES: u64 = 5 * 60 * 60;
const COOLDOWN: u64 = 6;

struct Range;

impl Game for Range {
    type Input = ();
    type Body = ();
    type View<'v> = ();
}

#[derive(Default)]
struct Session {
    shots: f64,
    too_close: f64,
    rejected: f64,
    /// How far the client's tick was ahead of the server's, less half the round trip.
    margin: f64,
}

fn shoot(link: Link, ping: u32, seed: u64) -> Session {
    let mut rules = Rules::builder(TickRate::hz(60));
    let shot = rules.ability("Shot", AbilityDef::instant(|_, ()| Ok(())).cooldown(TickRate::hz(60).duration(COOLDOWN)));
    let mut game = Match::with_config(rules.build(Range).expect("the rules are sound"), ServerConfig::default(), seed);
    let me = game.join(link, Spawn::default().grant(shot));
    let (mut session, mut last_shot) = (Session::default(), None);
    // The first second is left out, so that the shots in flight at each end cancel.
    for frame in 0..60 + FRAMES {
        let _as_soon_as_it_allows = game.client_mut(me).activate(shot, ());
        game.step();
        let (tick, counts) = (game.server().tick(), f64::from(frame >= 60));
        session.margin +=
            counts * (game.client(me).tick().get() as f64 - tick.get() as f64 - f64::from(ping) * 0.03) / FRAMES as f64;
        for event in game.take_server_events() {
            match event {
                ServerEvent::Verdict { verdict, .. } if verdict.is_confirmed() => {
                    session.shots += counts;
                    session.too_close +=
                        f64::from(last_shot.replace(tick).is_some_and(|last| tick.since(last) < COOLDOWN));
                }
                ServerEvent::Verdict { .. } => session.rejected += 1.0,
                _ => {}
            }
        }
    }
    session
}

pub fn run(seed: u64) -> Vec<Figure> {
    let ideal = shoot(Link::default(), 0, seed);
    let [mild, harsh] = [0.05, 0.2].map(|loss| shoot(Link::ping(200).jitter(20).loss(loss), 200, seed));
    let mut play = Play::new(seed, 1, &Weather::Calm(Link::ping(200)), 1);
    play.run(FRAMES);
    vec![
        figure("mean_margin", mild.margin.max(harsh.margin)).at_most(4.0),
        figure("fire_rate_200ms_5pct", mild.shots / ideal.shots).at_least(0.995),
        figure("fire_rate_200ms_20pct", harsh.shots / ideal.shots).at_least(0.985),
        figure("shots_too_close", mild.too_close + harsh.too_close).at_most(0.0),
        figure("corrections_clean_link", (play.totals().corrections + play.totals().rejected) as f64).at_most(0.0),
        figure("shots_at_zero_latency", ideal.shots),
        figure("shots_rejected", mild.rejected + harsh.rejected),
        figure("keys_clean_link", play.totals().confirmed as f64),
    ]
}
