//! What a script adds to an ordinary match: mistakes in the game, a slow server, bad links, and splits among peers.

use std::time::Duration;

use precast::{InputDelay, Rng};

use crate::script::{Action, Line, Mode, Script, any_rig, pick};

/// Which way packets are lost, as seen from a bot or a side.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Way {
    Out,
    In,
    Both,
}

/// One side of a split among peers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Side {
    Larger,
    Smaller,
}

fn between(rng: &mut Rng, least_ms: u32, most_ms: u32) -> Duration {
    Duration::from_millis((least_ms + rng.below(most_ms - least_ms)).into())
}

impl Script {
    pub(crate) fn add_hardships(&mut self, rng: &mut Rng) {
        if self.setup.is_calm || self.setup.is_steady {
            return;
        }
        if rng.chance(0.4) {
            self.add_mistakes(rng);
        }
        if self.setup.mode == Mode::Mesh && rng.chance(0.2) {
            self.make_split(rng);
        } else if rng.chance(0.15) {
            let outage = Action::OneWayOutage(pick(rng, &[Way::Out, Way::In]), between(rng, 100, 4000));
            self.add_anywhere(rng, outage);
        }
        if self.setup.mode != Mode::Mesh && rng.chance(0.15) {
            let cost = Action::TickCost(101 + rng.below(100));
            self.add_anywhere(rng, cost);
        }
        if self.setup.mode != Mode::Mesh && rng.chance(0.1) {
            let queue = Action::DeepQueue(7000 + rng.below(20_000));
            self.add_anywhere(rng, queue);
        }
        if self.setup.mode != Mode::Mesh && rng.chance(0.15) {
            self.add_drift(rng);
        }
        self.lines.sort_by_key(|line| line.at);
    }

    /// Gives a bot an input delay that follows its ping, and changes that ping a few times.
    fn add_drift(&mut self, rng: &mut Rng) {
        let bot = self.setup.bots.len() - 1;
        self.setup.bots[bot].input_delay = InputDelay::between(0, 12);
        for _ in 0..1 + rng.below(3) {
            self.lines.push(Line { at: pick(rng, &self.lines).at, bot, action: Action::Reroute(rng.below(200)) });
        }
    }

    /// Adds a line at the time of another, and for the same bot.
    fn add_anywhere(&mut self, rng: &mut Rng, action: Action) {
        let line = pick(rng, &self.lines);
        self.lines.push(Line { action, ..line });
    }

    fn add_mistakes(&mut self, rng: &mut Rng) {
        for _ in 0..1 + rng.below(6) {
            let detail = rng.below(u32::MAX);
            let mistake =
                pick(rng, &[Action::Blunder(detail), Action::Blunder(detail), Action::Stumble, Action::Lemon(detail)]);
            self.add_anywhere(rng, mistake);
        }
    }

    /// Makes it a match of up to eight peers, whose only trouble is one split. Either side may hitch during it.
    fn make_split(&mut self, rng: &mut Rng) {
        let peers = pick(rng, &[3, 3, 4, 5, 6, 8]);
        while self.setup.bots.len() < peers {
            self.setup.bots.push(any_rig(rng, &self.setup));
        }
        let smaller = 1 + rng.below((peers as u32 - 1) / 2) as usize;
        while self.setup.smaller_side.len() < smaller {
            self.setup.smaller_side.insert(rng.below(peers as u32) as usize);
        }

        // By then everyone has heard of the last join.
        let start = between(rng, 700, 1500);
        // Most end near the grace or the timeout, where the two sides' changes can still mix.
        let (least, most) = pick(rng, &[(500, 2000), (2500, 4500), (2000, 7000)]);
        let length = between(rng, least, most);
        let end = start + length + Duration::from_secs(1);
        self.lines.retain(|line| !matches!(line.action, Action::Outage(_) | Action::Hitch(_)));
        for line in &mut self.lines {
            line.at = end.mul_f32(rng.unit());
            line.bot = rng.below(peers as u32) as usize;
        }
        let way = pick(rng, &[Way::Both, Way::Both, Way::Out, Way::In]);
        self.lines.push(Line { at: start, bot: 0, action: Action::Split(way, length) });
        if rng.chance(0.5) {
            // Around a second, some would make up for the hitch and others not. That is a second split.
            let (least, most) = pick(rng, &[(100, 800), (1200, 2500)]);
            let hitch = Action::SideHitch(pick(rng, &[Side::Larger, Side::Smaller]), between(rng, least, most));
            self.lines.push(Line { at: start + length.mul_f32(rng.unit()), bot: 0, action: hitch });
        }
    }
}
