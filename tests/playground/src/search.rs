//! Playing a script, and shrinking one that breaks a promise.

use std::hash::Hasher;
use std::panic::{self, AssertUnwindSafe};
use std::time::Duration;

use precast::testkit::Link;

use crate::acts::Twist;
use crate::observer::{Breach, Promise, Totals};
use crate::play::Play;
use crate::script::{Action, Mode, Script};

/// How long after the last line twins are compared, so that its consequences have been sent.
const AFTERMATH: Duration = Duration::from_millis(600);

/// What came of a script.
#[derive(Debug)]
pub struct Outcome {
    /// The promises that were broken.
    pub breaches: Vec<Breach>,
    /// What happened.
    pub totals: Totals,
}

impl Script {
    fn perform_until(&self, twist: Twist, until: Duration) -> Play {
        let mut play = Play::start(self.seed, self.setup.clone(), twist);
        let start = play.stage.now;
        for line in self.lines.iter().take_while(|line| line.at <= until) {
            play.run_until(start + line.at);
            play.act(line.bot, line.action);
        }
        play
    }

    fn perform(&self, twist: Twist) -> Play {
        let mut play = self.perform_until(twist, Duration::MAX);
        if self.has_twin {
            play.run_until(play.stage.now + AFTERMATH);
        }
        play
    }

    /// Plays the match to its end.
    pub fn play(&self) -> Outcome {
        panic::catch_unwind(AssertUnwindSafe(|| self.play_and_compare())).unwrap_or_else(|_| Outcome {
            breaches: vec![(Promise::Contained, "a panic ended the match".to_owned())],
            totals: Totals::default(),
        })
    }

    /// Whether any client is sent other bytes in `twin`, but for those of a team whose secrets differ there.
    fn differs(&self, play: &Play, twin: &Play) -> bool {
        let is_insider = |bot: &usize| self.setup.sides.is_some_and(|it| Some(it.team_of(*bot)) == it.secretive);
        let (insiders, outsiders): (Vec<_>, Vec<_>) = (0..self.setup.bots.len()).partition(is_insider);
        // A secret can add a datagram to an insider's update, or move an actor to one that is lost. Its player then
        // acts otherwise, which anyone may see.
        let has_parted = insiders.into_iter().any(|bot| {
            play.stage.arrivals(bot) != twin.stage.arrivals(bot)
                || play.bots[bot].aims.finish() != twin.bots[bot].aims.finish()
        });
        !has_parted && outsiders.into_iter().any(|bot| play.stage.received(bot) != twin.stage.received(bot))
    }

    /// The promise that is broken, if other secrets or empty gambles change what a client is sent.
    fn compare_with_twin(&self, play: &Play) -> Option<(Promise, &'static str)> {
        // One twin tests two promises. A second is needed only to say which is broken.
        let twin = self.perform(Twist { other_secrets: true, empty_gambles: true, ..Twist::default() });
        if !self.differs(play, &twin) {
            return None;
        }
        if self.differs(play, &self.perform(Twist { other_secrets: true, ..Twist::default() })) {
            return Some((Promise::Secrets, "other hidden values changed what a client was sent"));
        }
        // Until it is rejected, a gamble has moved its client's dice. A shove then lands elsewhere, which can put
        // its victim out of range of the next press in one twin alone.
        let has_pressed_otherwise = (play.bots.iter().zip(&twin.bots))
            .any(|(bot, twin)| bot.presses_after_gambles.finish() != twin.presses_after_gambles.finish());
        (!has_pressed_otherwise).then_some((Promise::NoTrace, "a rejected gamble changed what a client was sent"))
    }

    /// Whether the same steps in Rust send any machine other bytes than a sheet's do. That covers each state, key and cue.
    /// A reload cannot change steps in Rust, so it ends the comparison.
    fn differs_in_rust(&self) -> bool {
        let is_reload = |action| matches!(action, Action::Reload(_) | Action::Revise);
        let script = Self {
            lines: self.lines.iter().copied().take_while(|line| !is_reload(line.action)).collect(),
            ..self.clone()
        };
        let [sheet, rust] =
            [false, true].map(|has_steps_in_rust| script.perform(Twist { has_steps_in_rust, ..Twist::default() }));
        match self.setup.mode {
            // Peers send each other a hash of their rules.
            Mode::Mesh => (0..self.setup.bots.len()).any(|bot| sheet.confirmed_facts(bot) != rust.confirmed_facts(bot)),
            _ => (0..self.setup.bots.len()).any(|bot| sheet.stage.received(bot) != rust.stage.received(bot)),
        }
    }

    fn play_and_compare(&self) -> Outcome {
        let mut play = self.perform(Twist::default());
        if self.has_twin
            && let Some((promise, how)) = self.compare_with_twin(&play)
        {
            play.observer.require(false, promise, || how.to_owned());
        }
        if self.setup.improvisation.is_some() && self.seed.is_multiple_of(3) {
            let how = || "steps in Rust played otherwise than the same in a sheet".to_owned();
            play.observer.require(!self.differs_in_rust(), Promise::SameAbility, how);
            play.observer.totals.compared_with_rust += 1;
        }
        if let Some(Err(how)) = self.saved_at.map(|at| self.perform_until(Twist::default(), at).check_save()) {
            play.observer.require(false, Promise::Saved, || how);
        }
        Outcome { breaches: play.finish().to_vec(), totals: play.totals() }
    }

    /// A script with fewer lines and plainer machines that still breaks `promise`.
    pub fn shrink(mut self, promise: Promise) -> Self {
        let breaks = |script: &Self| script.play().breaches.iter().any(|breach| breach.0 == promise);
        self.drop_lines(&breaks);
        for bot in 0..self.setup.bots.len() {
            self.try_change(&breaks, |script| script.setup.bots[bot].link = Link::ping(100));
            self.try_change(&breaks, |script| script.setup.bots[bot].frames_per_second = 60);
            self.try_change(&breaks, |script| script.setup.bots[bot].input_delay = Default::default());
        }
        self.try_change(&breaks, |script| script.setup.crowd = 0);
        self.try_change(&breaks, |script| script.setup.range = None);
        self.try_change(&breaks, |script| script.setup.sides.iter_mut().for_each(|sides| sides.fog = None));
        self.try_change(&breaks, |script| script.setup.sight = None);
        self.try_change(&breaks, |script| script.setup.clinch = None);
        self.try_change(&breaks, |script| script.setup.bytes_per_second = 64_000);
        self.try_change(&breaks, |script| script.setup.ticks_per_update = 1);
        self.drop_lines(&breaks);
        self
    }

    /// Drops runs of lines, from half of them down to single ones.
    fn drop_lines(&mut self, breaks: &impl Fn(&Self) -> bool) {
        let mut run = self.lines.len();
        while run > 1 {
            run = run.div_ceil(2);
            let mut start = 0;
            while start < self.lines.len() {
                let end = self.lines.len().min(start + run);
                if !self.try_change(breaks, |script| drop(script.lines.drain(start..end))) {
                    start = end;
                }
            }
        }
    }

    fn try_change(&mut self, breaks: &impl Fn(&Self) -> bool, change: impl FnOnce(&mut Self)) -> bool {
        let mut changed = self.clone();
        change(&mut changed);
        let still_breaks = breaks(&changed);
        if still_breaks {
            *self = changed;
        }
        still_breaks
    }
}
