//! The recent encodings of one actor, which both ends keep so that an entry can build on them.

use std::collections::VecDeque;
use std::time::Duration;

use super::motion::{BodyDelta, Nudge};
use super::{BodyBytes, Encoded, Known};
use crate::base::tick::Tick;

/// An encoding is kept for this long after the next has replaced it.
pub(crate) const BASES_KEPT: Duration = Duration::from_secs(2);

/// An actor's body when it was spawned, as everyone may know it.
#[derive(Clone, Debug)]
pub(crate) struct Birth {
    pub(crate) tick: Tick,
    pub(crate) body: BodyBytes,
    pub(crate) teleports: u32,
}

/// An earlier body than the base's, which shows how the actor was moving.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Prior {
    None,
    Birth,
    At(Tick),
}

/// What an entry builds on. A tick stands for the actor as the update of that tick carried it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Bases {
    pub(crate) base: Tick,
    pub(crate) prior: Prior,
}

/// In order of tick.
#[derive(Debug, Default)]
pub(crate) struct Versions(VecDeque<(Tick, Encoded)>);

impl Versions {
    pub(crate) fn newest(&self) -> Option<&(Tick, Encoded)> {
        self.0.back()
    }

    /// The one that held at `tick`, and since when.
    pub(crate) fn at(&self, tick: Tick) -> Option<&(Tick, Encoded)> {
        // It is nearly always one of the last few.
        self.0.iter().rfind(|version| version.0 <= tick)
    }

    /// Adds one, in place of any of the same tick, and drops those that were replaced before `oldest`.
    pub(crate) fn push(&mut self, tick: Tick, encoded: Encoded, oldest: Tick) {
        self.0.pop_back_if(|newest| newest.0 == tick);
        while self.0.get(1).is_some_and(|second| second.0 < oldest) {
            self.0.pop_front();
        }
        self.0.push_back((tick, encoded));
    }

    /// Whether it has come in a straight line from `birth`, going by the oldest that is kept and the last but one.
    pub(crate) fn goes_straight_from(&self, birth: &Birth) -> bool {
        let Some((now, newest)) = self.0.back().filter(|_| self.0.len() > 1) else { return false };
        let Ok(age @ 1..) = u16::try_from(now.since(birth.tick)) else { return false };
        let is_on_line = |(tick, passed): &(Tick, Encoded)| {
            let mut motion = BodyDelta::between(&birth.body, &newest.body);
            motion.stretch(age, tick.since(birth.tick) as u16);
            let mut on_line = birth.body.clone();
            motion.apply(&mut on_line);
            on_line.len() == passed.body.len() && Nudge::of(&BodyDelta::between(&on_line, &passed.body)).is_some()
        };
        is_on_line(&self.0[self.0.len() - 2]) && is_on_line(&self.0[0])
    }

    /// What `bases` tell of the actor at `tick`, unless the base is no longer kept.
    pub(crate) fn known<'a>(&'a self, bases: Bases, birth: Option<&'a Birth>, tick: Tick) -> Option<Known<'a>> {
        let known = Known::still(&self.at(bases.base)?.1);
        let (since, prior) = match bases.prior {
            Prior::None => return Some(known),
            Prior::Birth => birth.map(|birth| (birth.tick, &birth.body))?,
            Prior::At(since) => (since, &self.at(since)?.1.body),
        };
        Some(known.moving(prior, bases.base.since(since), tick.since(bases.base)))
    }
}
