//! The recent encodings of one actor, which both ends keep so that an entry can build on them.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use super::changes::Bearing;
use super::motion::{BodyDelta, BodyMotion, Nudge};
use super::{BodyBytes, Encoded, Known};
use crate::base::prefetch::prefetch;
use crate::base::tick::Tick;

/// An encoding is kept for at most this long after the next has replaced it.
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

impl Bases {
    pub(super) fn bearing(self) -> Bearing {
        if self.prior == Prior::Birth { Bearing::Straight } else { Bearing::Free }
    }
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

    /// Starts fetching from memory the last few, and the first two, which are the next to go.
    #[inline]
    pub(crate) fn prefetch(&self) {
        self.0.iter().rev().take(8).chain(self.0.iter().take(2)).for_each(prefetch);
        self.0.back().inspect(|(_, newest)| prefetch(&newest.rest));
    }

    /// Adds one, in place of any of the same tick, and drops those that were replaced before `oldest`.
    pub(crate) fn push(&mut self, tick: Tick, encoded: Encoded, oldest: Tick) {
        self.drop_before(oldest);
        self.add(tick, encoded);
    }

    /// The same for one that differs from the newest at most in its body. Returns whether there can be such a one.
    #[inline]
    pub(crate) fn push_body(&mut self, tick: Tick, body: &[u8], oldest: Tick) -> bool {
        let Some((_, newest)) = self.0.back().filter(|(_, newest)| newest.has_room_for(body)) else { return false };
        if *newest.body == *body {
            return true;
        }
        let dropped = self.drop_before(oldest);
        let rest = &self.0[self.0.len() - 1].1.rest;
        // Passing on the share of a dropped one spares the trip to memory that counting another would take.
        let rest = dropped.map(|it| it.rest).filter(|it| Arc::ptr_eq(it, rest)).unwrap_or_else(|| Arc::clone(rest));
        self.add(tick, Encoded { body: BodyBytes::from_slice(body), rest });
        true
    }

    /// Drops those that were replaced before `oldest`, and returns the last of them.
    #[inline]
    fn drop_before(&mut self, oldest: Tick) -> Option<Encoded> {
        let mut dropped = None;
        while self.0.get(1).is_some_and(|second| second.0 < oldest) {
            dropped = self.0.pop_front();
        }
        dropped.map(|(_, encoded)| encoded)
    }

    #[inline]
    fn add(&mut self, tick: Tick, encoded: Encoded) {
        self.0.pop_back_if(|newest| newest.0 == tick);
        // Every moving actor has one of these on each machine, so its storage follows its length closely.
        let spare = (self.0.len() / 4).max(2);
        if self.0.len() == self.0.capacity() {
            self.0.reserve_exact(spare);
        } else if self.0.capacity() > self.0.len() + 2 * spare {
            self.0.shrink_to(self.0.len() + spare);
        }
        self.0.push_back((tick, encoded));
    }

    /// Whether the last but one is on the straight line from `birth` to the newest. It takes two to tell.
    pub(crate) fn goes_straight_from(&self, birth: &Birth) -> Option<bool> {
        let (now, newest) = self.0.back()?;
        let (then, passed) = self.0.get(self.0.len().checked_sub(2)?)?;
        let line = BodyMotion::new(&birth.body, &newest.body, now.since(birth.tick), then.since(birth.tick));
        let is_on_line = |line| Nudge::of(&BodyDelta::between(&birth.body, Some(line), &passed.body)).is_some();
        Some(passed.body.len() == birth.body.len() && line.is_some_and(is_on_line))
    }

    /// What `bases` tell of the actor at `tick`, unless the base is no longer kept.
    #[inline]
    pub(crate) fn known<'a>(&'a self, bases: Bases, birth: Option<&'a Birth>, tick: Tick) -> Option<Known<'a>> {
        let base = &self.at(bases.base)?.1;
        let (since, prior) = match bases.prior {
            Prior::None => return Some(Known::still(base)),
            Prior::Birth => birth.map(|birth| (birth.tick, &birth.body))?,
            Prior::At(since) => (since, &self.at(since)?.1.body),
        };
        Some(Known::moving(base, bases.bearing(), prior, bases.base.since(since), tick.since(bases.base)))
    }
}
