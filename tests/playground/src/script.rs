//! A match as plain data: its settings, and what happens when.

use std::collections::BTreeSet;
use std::fmt;
use std::time::Duration;

use precast::testkit::Link;
use precast::{InputDelay, Rng};

use crate::hardship::{Side, Way};
use crate::heroics::Sides;
use crate::improvisation::Improvisation;

/// Who has the last word.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    /// A server with no player of its own.
    Dedicated,
    /// The first bot hosts.
    Listen,
    /// No one.
    Mesh,
}

/// One bot's machine and connection.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Rig {
    pub(crate) link: Link,
    pub(crate) frames_per_second: u32,
    pub(crate) input_delay: InputDelay,
}

#[derive(Clone, Debug)]
pub(crate) struct Setup {
    pub(crate) mode: Mode,
    pub(crate) ticks_per_second: u32,
    pub(crate) ticks_per_update: u16,
    pub(crate) bytes_per_second: u32,
    /// How far a fighter sees, if there is a limit.
    pub(crate) sight: Option<f32>,
    /// How near a target must be to be foreseen, if any is.
    pub(crate) clinch: Option<f32>,
    /// How many motes there are. A few hundred spread an update over several datagrams.
    pub(crate) crowd: u32,
    /// How far the server's own index lets a fighter see, if it sets a limit.
    pub(crate) range: Option<f32>,
    /// Each bot is alone with targets that stand still, so no prediction can be wrong.
    pub(crate) is_calm: bool,
    /// No update is lost or held back, so each shot at what is drawn must meet it.
    pub(crate) is_steady: bool,
    /// The server records the match, or else the last peer does.
    pub(crate) is_recorded: bool,
    /// Without them the rules have no hero's kit either.
    pub(crate) sides: Option<Sides>,
    pub(crate) improvisation: Option<Improvisation>,
    pub(crate) bots: Vec<Rig>,
    /// The bots that a split among peers cuts off from the rest, if there is one.
    pub(crate) smaller_side: BTreeSet<usize>,
}

/// Something that a bot does, or that is done to it. A `u32` seeds the details.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Action {
    Walk(u32),
    Press(u32),
    Count(u32),
    /// The bot moves a target. In a steady match nothing else does.
    Push(u32),
    /// The bot shoots at where it draws a target. That may differ between twins, so only a steady match has these.
    Snipe(u32),
    /// More presses on one frame than a tick takes.
    Flood,
    Gamble(u32),
    Wish,
    Cheat,
    Bark,
    Stun,
    Drain,
    Wound(u32),
    /// The server changes and spawns what the bot may not see.
    Hide(u32),
    GivePet,
    FreePet,
    /// The server limits the bot to some of the actors, or lifts the limit.
    Interest(u32),
    /// The bot spawns an actor with a short life, and may teleport the hoppers.
    Spark(u32),
    /// The server moves a cart and the hoppers to another timeline, and may teleport the hoppers as it does.
    Switch(u32),
    /// The server pauses the match or changes its speed.
    Pace(u32),
    /// The server reloads its numbers.
    Reload(u8),
    Outage(Duration),
    Hitch(Duration),
    ServerHitch(Duration),
    Reconnect,
    /// The bot presses an ability that panics wherever the truth is known.
    Blunder(u32),
    /// The bot's step panics now and then, until it next walks.
    Stumble,
    /// The server spawns an actor that the game panics over, in place of the last.
    Lemon(u32),
    /// From now on each of the server's ticks costs this many hundredths of its length.
    TickCost(u32),
    /// From now on the bot's link carries this many bytes a second, and queues five seconds of them.
    DeepQueue(u32),
    /// From now on the bot has a clean link with this round trip in milliseconds, which an input delay may follow.
    Reroute(u32),
    OneWayOutage(Way, Duration),
    /// The smaller side is cut off from the larger.
    Split(Way, Duration),
    SideHitch(Side, Duration),
    /// The bot presses one of a hero's abilities.
    Heroic(u32),
    /// The server deals the bot a hit that kills.
    Doom,
    /// The server moves the bot to the other team.
    Defect,
    /// The server changes what only some team's allies may see.
    Confide(u32),
    /// The bot presses or releases an ability of random steps.
    Improvise(u32),
    /// The server reloads the next edition of those.
    Revise,
    /// The server grants the bot the ones that reloads have added.
    Teach,
}

fn span(rng: &mut Rng, longest_ms: u32) -> Duration {
    Duration::from_millis((longest_ms / 10 + rng.below(longest_ms)).into())
}

impl Action {
    /// How many things happen to each bot in a second.
    pub(crate) const PER_SECOND: f32 = 22.0;

    /// `trouble` is how many times likelier than in a long match it is that a link or a machine fails.
    pub(crate) fn random(rng: &mut Rng, setup: &Setup, trouble: f32) -> Self {
        let detail = rng.below(u32::MAX);
        if !setup.is_calm && rng.chance(0.004 * trouble) {
            return match rng.below(16) {
                0..7 => Self::Outage(span(rng, 900)),
                7 => Self::Outage(span(rng, 3000)),
                8..12 => Self::Hitch(span(rng, 300)),
                12 => Self::Hitch(span(rng, 2000)),
                13 => Self::ServerHitch(span(rng, 400)),
                _ => Self::Reconnect,
            };
        }
        if !setup.is_calm && rng.chance(0.18) {
            return match rng.below(30) {
                0..4 => Self::Stun,
                4..6 => Self::Drain,
                6..8 => Self::Wound(detail),
                8..10 => Self::Hide(detail),
                10..12 => Self::Gamble(detail),
                12 => Self::Wish,
                13 => Self::Cheat,
                14..16 => Self::Bark,
                16 => Self::GivePet,
                17 => Self::FreePet,
                18 => Self::Interest(detail),
                19..24 => Self::Spark(detail),
                24..28 => Self::Switch(detail),
                28 => Self::Pace(detail),
                _ => Self::Flood,
            };
        }
        match rng.below(7) {
            0 => Self::Walk(detail),
            1 | 2 => Self::Count(detail),
            _ => Self::Press(detail),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Line {
    /// From when all have joined.
    pub(crate) at: Duration,
    pub(crate) bot: usize,
    pub(crate) action: Action,
}

/// A whole match. The same script always plays out the same way.
#[derive(Clone, Debug)]
pub struct Script {
    pub(crate) seed: u64,
    pub(crate) setup: Setup,
    /// Whether it is played twice, to compare what clients are sent.
    pub(crate) has_twin: bool,
    /// If it is also played as far as this and saved.
    pub(crate) saved_at: Option<Duration>,
    /// In order of time.
    pub(crate) lines: Vec<Line>,
}

pub(crate) fn pick<T: Copy>(rng: &mut Rng, options: &[T]) -> T {
    options[rng.below(options.len() as u32) as usize]
}

pub(crate) fn any_rig(rng: &mut Rng, setup: &Setup) -> Rig {
    // A peer's intent must arrive within half a second.
    let (worst_ping, worst_loss) = if setup.mode == Mode::Mesh { (300, 0.15) } else { (500, 0.3) };
    let frames_per_second = pick(rng, &[20, 30, 60, 60, 75, 144]);
    let delays = [InputDelay::fixed(2), InputDelay::between(0, 6)];
    let input_delay = if rng.chance(0.2) { pick(rng, &delays) } else { InputDelay::default() };
    if setup.is_calm {
        return Rig { link: Link::ping(rng.below(2 * worst_ping)), frames_per_second, input_delay };
    }
    let link = Link::ping(rng.below(worst_ping))
        .jitter(rng.below(50))
        .loss(rng.range(0.0..worst_loss))
        .bursts(rng.range(0.0..4.0))
        .duplication(rng.range(0.0..0.2))
        .reordering(rng.range(0.0..0.2));
    Rig { link, frames_per_second, input_delay }
}

impl Script {
    /// The match that follows from `seed`: a few seconds of play, and then as long as it takes to settle.
    pub fn random(seed: u64) -> Self {
        let mut script = Self::stepless(seed);
        script.add_steps(&mut Rng::seeded(seed.rotate_left(32) ^ 2));
        script
    }

    /// The same with no abilities of random steps.
    pub fn stepless(seed: u64) -> Self {
        let mut script = Self::teamless(seed);
        script.add_teams(&mut Rng::seeded(seed.rotate_left(32) ^ 1));
        script
    }

    /// The same with no teams either, and no hero's kit.
    pub fn teamless(seed: u64) -> Self {
        let mut script = Self::ordinary(seed);
        script.add_hardships(&mut Rng::seeded(!seed));
        script
    }

    /// The same with no teams, mistakes in the game, slow server, deep queue, one-way outage or planned split.
    pub fn ordinary(seed: u64) -> Self {
        let rng = &mut Rng::seeded(seed);
        let mode =
            pick(rng, &[Mode::Dedicated, Mode::Dedicated, Mode::Dedicated, Mode::Listen, Mode::Listen, Mode::Mesh]);
        let mut setup = Setup {
            mode,
            ticks_per_second: pick(rng, &[20, 30, 30, 60, 60, 128]),
            ticks_per_update: pick(rng, &[1, 2, 3, 4]),
            bytes_per_second: pick(rng, &[64_000, 64_000, 8000, 3000]),
            sight: rng.chance(0.25).then(|| rng.range(2.0..6.0)),
            clinch: rng.chance(0.3).then(|| rng.range(1.0..5.0)),
            is_calm: mode != Mode::Mesh && rng.chance(0.1),
            is_steady: false,
            is_recorded: false,
            crowd: 0,
            range: None,
            sides: None,
            improvisation: None,
            bots: Vec::new(),
            smaller_side: BTreeSet::new(),
        };
        if setup.is_calm {
            setup.sight = None;
            setup.clinch = None;
            setup.bytes_per_second = 64_000;
        }
        setup.bots = (0..pick(rng, &[2, 2, 3])).map(|_| any_rig(rng, &setup)).collect();

        let seconds = rng.range(1.0..3.0);
        let trouble = pick(rng, &[0.0, 4.0, 10.0]);
        let count = (seconds * Action::PER_SECOND) as usize * setup.bots.len();
        let mut lines: Vec<_> = (0..count)
            .map(|_| Line {
                at: Duration::from_millis(rng.below((seconds * 1000.0) as u32).into()),
                bot: rng.below(setup.bots.len() as u32) as usize,
                action: Action::random(rng, &setup, trouble),
            })
            .collect();
        lines.sort_by_key(|line| line.at);
        let is_rough = mode != Mode::Mesh && !setup.is_calm;
        let has_twin = is_rough && rng.chance(0.3);
        if is_rough && setup.sight.is_none() && rng.chance(0.04) {
            setup.crowd = 100 + rng.below(150);
            setup.bytes_per_second = pick(rng, &[64_000, 400_000]);
            for rig in &mut setup.bots {
                if rng.chance(0.25) {
                    rig.link = rig.link.clone().bandwidth(30_000 + rng.below(60_000));
                }
            }
        }
        if is_rough && setup.sight.is_some() && rng.chance(0.3) {
            setup.range = Some(rng.range(2.0..6.0));
        }
        let any_time = |rng: &mut Rng| Duration::from_millis(rng.below((seconds * 1000.0) as u32).into());
        setup.is_recorded = rng.chance(0.15);
        let saved_at = (mode != Mode::Mesh && rng.chance(0.1)).then(|| any_time(rng));
        while is_rough && rng.chance(0.2) {
            lines.push(Line { at: any_time(rng), bot: 0, action: Action::Reload(rng.below(4) as u8) });
        }
        let mut script = Self { seed, has_twin, saved_at, setup, lines };
        if is_rough && !has_twin && rng.chance(0.35) {
            script.make_steady(rng, seconds);
        }
        script.lines.sort_by_key(|line| line.at);
        script
    }

    /// Takes out all that loses an update or holds one back, and adds pushes and shots. The fight stays as it is.
    fn make_steady(&mut self, rng: &mut Rng, seconds: f32) {
        self.setup = Setup { is_steady: true, bytes_per_second: 400_000, crowd: 0, ..self.setup.clone() };
        for rig in &mut self.setup.bots {
            rig.link = Link::ping(rng.below(200));
        }
        self.lines.retain(|line| {
            use Action::{Hitch, Outage, Reconnect};
            !matches!(line.action, Outage(_) | Hitch(_) | Reconnect)
        });
        for _ in 0..(seconds * Action::PER_SECOND) as usize * self.setup.bots.len() {
            let at = Duration::from_secs_f32(rng.range(0.0..seconds));
            let bot = rng.below(self.setup.bots.len() as u32) as usize;
            let action = if rng.chance(0.1) { Action::Push } else { Action::Snipe };
            self.lines.push(Line { at, bot, action: action(rng.below(u32::MAX)) });
        }
    }

    /// Who has the last word in it.
    pub fn mode(&self) -> Mode {
        self.setup.mode
    }
}

impl fmt::Display for Script {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "seed {}: {:?}", self.seed, self.setup)?;
        for Line { at, bot, action } in &self.lines {
            writeln!(f, "{:>6} ms  bot {bot}  {action:?}", at.as_millis())?;
        }
        Ok(())
    }
}
