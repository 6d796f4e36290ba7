//! Two teams of five bots play a hero shooter. The game is `game`, `kit` and `level`, and the rest plays and measures it.

mod ages;
mod bot;
mod footprint;
mod game;
mod harm;
mod kit;
mod level;
mod secrets;
mod shots;
mod tally;
mod vector;
mod visitor;

use precast::Tick;
use precast::prelude::*;
use precast::testkit::{Link, Match, Tester};

use self::ages::CueAges;
use self::bot::Bot;
use self::game::Heroes;
use self::harm::{Blow, FriendlyFire, ShieldEvents};
use self::kit::Kit;
use self::secrets::Secrets;
use self::shots::Shots;
use self::tally::Tally;
use self::visitor::Visitor;
use crate::measure::{Figure, figure};

const RATE: TickRate = TickRate::hz(60);
const TEAM_SIZE: u16 = 5;
/// The match is this many visits long, which makes five minutes.
const VISITS: u16 = 30;
const FRAMES_PER_VISIT: u32 = 600;
const GAMEPLAY_CODE: [&str; 3] = [include_str!("game.rs"), include_str!("kit.rs"), include_str!("level.rs")];

fn link() -> Link {
    Link::ping(150).jitter(15).loss(0.05)
}

/// The match, and all that watches it.
struct Bout {
    game: Match<Heroes>,
    kit: Kit,
    blows: CueId<Blow>,
    bots: Vec<Bot>,
    friendly_fire: FriendlyFire,
    secrets: Secrets,
    shots: Shots,
    ages: CueAges,
    shields: ShieldEvents,
    tally: Tally,
}

impl Bout {
    fn new(seed: u64) -> Self {
        let mut rules = Rules::builder(RATE);
        let kit = Kit::register(&mut rules);
        let blows = harm::report_blows(&mut rules, kit);
        let rules = rules.build(Heroes::new(kit)).expect("the rules are sound");

        let mut game = Match::with_config(rules, ServerConfig::default().ticks_per_update(3), seed);
        let mut seeds = precast::Rng::seeded(seed);
        let join = |number: u16| {
            let team = Team::new(number / TEAM_SIZE);
            let lane = f32::from(number % TEAM_SIZE) * 2.0 - 4.0;
            let tester = game.join(link(), kit.hero(team, lane));
            Bot::new(&game, tester, team, kit, seeds.bits())
        };
        let bots = (0..2 * TEAM_SIZE).map(join).collect();
        game.run(120);
        game.record_frames();
        Self {
            game,
            kit,
            blows,
            bots,
            friendly_fire: FriendlyFire::default(),
            secrets: Secrets::default(),
            shots: Shots::default(),
            ages: CueAges::default(),
            shields: ShieldEvents::default(),
            tally: Tally::default(),
        }
    }

    /// Plays on while a visitor comes and goes.
    fn play_visit(&mut self, team: Team) {
        let mut visitor = Visitor::connect(&mut self.game, team);
        for _ in 0..FRAMES_PER_VISIT / 4 {
            visitor.seat(&mut self.game);
            self.play_frame();
            for frame in self.game.take_frames(visitor.tester) {
                self.ages.watch_frame(
                    &frame,
                    visitor.tester,
                    None,
                    visitor.connected_at,
                    self.game.client(visitor.tester).drawn_moment(),
                );
            }
        }
        let tester = visitor.tester;
        visitor.leave(&mut self.game);
        self.play_frame();
        self.retire(tester);
        for _ in FRAMES_PER_VISIT / 4 + 1..FRAMES_PER_VISIT {
            self.play_frame();
        }
    }

    fn retire(&mut self, tester: Tester) {
        self.game.set_frozen(tester, true);
        self.tally.watch_client(&self.game.take_events(tester));
    }

    fn play_frame(&mut self) {
        for bot in &mut self.bots {
            bot.play(&mut self.game);
        }
        self.step();
    }

    fn step(&mut self) {
        let Self { game, bots, .. } = self;
        let (kit, blows) = (self.kit, self.blows);
        game.step();

        self.friendly_fire.watch_server(game, bots, kit, blows);
        self.secrets.watch_server(game.server(), kit);
        self.shots.watch_server(game, kit);
        self.ages.watch_server(game.server(), kit);
        self.ages.watch_presses(game, bots, kit);
        self.shields.watch_server(game, blows);
        self.tally.watch_server(game, kit);
        game.take_server_events();

        for bot in bots {
            self.secrets.watch_client(game, bot, kit);
            self.shots.watch_client(game, bot, kit);
            self.shields.watch_client(game, bot, kit);
            self.tally.watch_client(&game.take_events(bot.tester));
            for frame in game.take_frames(bot.tester) {
                self.ages.watch_frame(
                    &frame,
                    bot.tester,
                    Some(bot.hero),
                    Tick::ZERO,
                    game.client(bot.tester).drawn_moment(),
                );
            }
        }
    }
}

pub fn run(seed: u64) -> Vec<Figure> {
    let mut bout = Bout::new(seed);
    for visit in 0..VISITS {
        bout.play_visit(Team::new(visit % 2));
    }
    // The last presses reach the server, and the last shields run out.
    for _ in 0..300 {
        bout.step();
    }

    let lines: usize = GAMEPLAY_CODE.iter().map(|file| file.lines().count()).sum();
    let mut figures = Vec::from(bout.friendly_fire.figures(&bout.bots));
    figures.extend(bout.secrets.figures());
    figures.extend(bout.shots.figures());
    figures.extend(bout.ages.figures());
    figures.extend(bout.shields.figures());
    figures.extend(footprint::figures(seed));
    figures.push(figure("kit_lines", lines as f64).at_most(400.0));
    figures.extend(bout.tally.figures());
    figures
}
