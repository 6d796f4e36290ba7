//! The last seconds of what one player has been told. A kill cam is made of nothing else, so it can reveal nothing.
//!
//! The buffer is a second background, which is given the same news as the one that is drawn and trails far behind it.

use std::collections::{BTreeMap, VecDeque};
use std::time::Duration;

use super::scene::{Background, Delay};
use crate::base::id::{ActorId, PlayerId};
use crate::base::tick::{Tick, TickRate};
use crate::gameplay::actor::Actor;
use crate::gameplay::cue::Cue;
use crate::gameplay::world::{Game, Rules};
use crate::wire::Departure;

const LONGEST: Duration = Duration::from_secs(30);
const MOST_CUES: usize = 1 << 16;

/// Who is known to have caused a cue.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum CueCause {
    ThisPlayer,
    Unknown,
}

pub(crate) struct KillCamBuffer<B> {
    pub(super) past: Background<B>,
    /// Each with the first tick whose state shows what it is about.
    cues: VecDeque<(Tick, Cue, CueCause)>,
    /// The first tick that is held and the last, once there is one.
    span: Option<(Tick, Tick)>,
    length: u64,
}

impl<B: Clone + Default> KillCamBuffer<B> {
    /// There is none for a `length` of zero.
    pub(super) fn new(rate: TickRate, length: Duration) -> Option<Self> {
        let length = rate.ticks(length.min(LONGEST));
        (length > 0).then(|| Self { past: Background::trailing_by(length), cues: VecDeque::new(), span: None, length })
    }

    pub(super) fn copy(&self) -> Self {
        let past = self.past.replayed(self.past.moment().tick(), |_| Delay::default());
        Self { past, cues: self.cues.clone(), ..*self }
    }

    pub(super) fn add_cue(&mut self, tick: Tick, cue: Cue, cause: CueCause) {
        if self.cues.len() == MOST_CUES {
            self.cues.pop_front();
        }
        self.cues.push_back((tick, cue, cause));
    }

    /// Whether `tick` is later than all that is held.
    pub(super) fn lacks(&self, tick: Tick) -> bool {
        self.span.is_none_or(|(_, last)| last < tick)
    }

    /// Notes that the news has got to `tick`, and lets go of what that makes too old.
    pub(super) fn advance(&mut self, tick: Tick) {
        if !self.lacks(tick) {
            return;
        }
        let first = self.span.map_or(tick, |(first, _)| first.max(tick - self.length));
        self.span = Some((first, tick));
        // A moment that stays before the first tick never finds news to be late.
        let trailing = tick - self.length;
        self.past.begin_frame();
        self.past.advance(trailing.into());
        for (_, track) in self.past.playing() {
            track.refresh(false, false);
        }
        self.past.forget(trailing);
        while self.cues.pop_front_if(|(played, ..)| *played <= trailing).is_some() {}
    }

    /// A kill cam in which all but `killer`, and what it has spawned, are `behind` ticks late.
    ///
    /// The killer saw a target's body late, and what they did to it at once. So a target's state is not late, and nor are
    /// the cues on it, except those that `viewer` is known to have caused, and those that come with its teleport or its end.
    pub(super) fn kill_cam<G: Game<Body = B>>(
        &self,
        rules: &Rules<G>,
        viewer: PlayerId,
        killer: ActorId,
        behind: Duration,
    ) -> Option<KillCam<B>> {
        let (first, last) = self.span?;
        let behind = rules.rate().ticks(behind).min(last.since(first));
        let is_killers = |actor: &Actor<B>| actor.id == killer || actor.roles.instigator == Some(killer);
        let is_target = |actor: &Actor<B>| actor.roles.controller.is_some() || rules.is_target(rules.view(actor, last));
        let is_own_kill = self.past.get(killer).is_some_and(|track| track.states().any(|it| it.is_owned_by(viewer)));
        let delays: BTreeMap<_, _> = self
            .past
            .iter()
            .filter(|(_, track)| !track.states().any(is_killers))
            .map(|(id, track)| (id, Delay { ticks: behind, spares_state: track.states().any(is_target) }))
            .collect();
        let delay_of = |id| delays.get(&id).copied().unwrap_or_default();

        let schedule = |(tick, cue, cause): &(Tick, Cue, CueCause)| {
            let delay = delay_of(cue.target);
            let is_prompt = delay.spares_state && (*cause == CueCause::Unknown || is_own_kill);
            let due = match self.past.get(cue.target).and_then(|track| track.break_at(*tick)) {
                Some(broken) => broken + delay.ticks,
                None if is_prompt => *tick,
                None => *tick + delay.ticks,
            };
            ScheduledCue { due, on_track: due - delay.ticks, cue: cue.clone() }
        };
        let mut cues: Vec<_> = self.cues.iter().map(schedule).collect();
        cues.sort_by_key(|cue| cue.due);
        let span = (first + behind, last);
        Some(KillCam { past: self.past.replayed(span.0, delay_of), cues, span, killer })
    }
}

pub(super) struct ScheduledCue {
    /// The kill cam's tick, and the same on the cue's own actor, which may be late.
    pub(super) due: Tick,
    pub(super) on_track: Tick,
    pub(super) cue: Cue,
}

/// All that one kill cam shows.
pub(super) struct KillCam<B> {
    past: Background<B>,
    /// In the order in which they are due.
    cues: Vec<ScheduledCue>,
    pub(super) span: (Tick, Tick),
    pub(super) killer: ActorId,
}

impl<B: Clone + Default> KillCam<B> {
    /// The background to draw from `tick` on.
    pub(super) fn background_from(&self, tick: Tick) -> Background<B> {
        self.past.replayed(tick, |id| self.past.get(id).map(|track| track.delay()).unwrap_or_default())
    }

    /// Why an actor is not there on `tick`.
    pub(super) fn departure(&self, id: ActorId, tick: Tick) -> Departure {
        self.past
            .get(id)
            .and_then(|track| track.departure_by(tick - track.delay().ticks))
            .unwrap_or(Departure::Despawned)
    }

    /// The cues that are due after the tick `after`, and by `until`.
    pub(super) fn cues_between(&self, after: Tick, until: Tick) -> &[ScheduledCue] {
        let [start, end] = [after, until].map(|tick| self.cues.partition_point(|cue| cue.due <= tick));
        &self.cues[start..end]
    }
}
