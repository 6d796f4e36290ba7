//! The states that are not final, and running them again when an answer has changed.
//!
//! Every rollback is a *resimulation*: a second line of frames that forks from the visible one and replaces it
//! on catching up. A short one does so within the frame. One runs at a time: what turns out wrong meanwhile
//! waits for the next, so that a stream of late intents cannot keep it from ever catching up.

use std::collections::VecDeque;
use std::panic::Location;
use std::sync::Arc;

use super::log::Log;
use super::roster::Roster;
use super::{Context, Simulation};
use crate::base::codec::mix;
use crate::base::id::PlayerId;
use crate::base::query::Query;
use crate::base::rng::Rng;
use crate::base::tick::{Tick, TickRate};

/// What happens to the visible line, for a layer that presents it.
pub(crate) enum RollbackEvent<'a, State> {
    /// The ticks from this one on are about to be shown again.
    Unwound(Tick),
    Shown(Tick, &'a State),
    Final(&'a State),
    /// All history has been replaced by another peer's.
    Replaced,
}

pub(super) type Watcher<'a, State> = dyn FnMut(RollbackEvent<'_, State>) + 'a;

pub(super) struct TickState<S: Simulation> {
    pub(super) state: S::State,
    /// The roster that its queries were last found to hold for.
    pub(super) roster: Arc<Roster<S::Intent>>,
    queries: Vec<(PlayerId, Query<S::Intent>)>,
}

impl<S: Simulation> TickState<S> {
    pub(super) fn new(state: S::State, roster: Arc<Roster<S::Intent>>) -> Self {
        Self { state, roster, queries: Vec::new() }
    }

    fn holds_for(&self, roster: &Roster<S::Intent>) -> bool {
        let pairs = self.roster.members.iter().zip(&roster.members);
        self.roster.has_same_players(roster)
            && pairs.filter(|(old, new)| old.intent.bytes != new.intent.bytes).all(|(_, new)| {
                let mut asked = self.queries.iter().filter(|query| query.0 == new.id);
                asked.all(|query| query.1.tampered().is_none() && query.1.holds_for(&new.intent.value))
            })
    }

    pub(super) fn tampered(&self) -> Option<&'static Location<'static>> {
        self.queries.iter().find_map(|query| query.1.tampered())
    }
}

/// All that a step needs beside a state and a roster.
pub(super) struct StepRunner<S: Simulation> {
    pub(super) simulation: S,
    pub(super) rate: TickRate,
    pub(super) seed: u64,
    pub(super) idle: S::Intent,
}

impl<S: Simulation> StepRunner<S> {
    /// Turns `frame`, which holds the state before `tick`, into that tick's.
    pub(super) fn step(&self, tick: Tick, frame: &mut TickState<S>) {
        let TickState { state, roster, queries } = frame;
        let rng = Rng::seeded(mix([self.seed, tick.get()]));
        queries.clear();
        self.simulation.step(state, &mut Context { tick, rate: self.rate, rng, roster, idle: &self.idle, queries });
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum FrameLine {
    Visible,
    Resimulated,
}

struct Resimulation<S: Simulation> {
    from: Tick,
    frames: Vec<TickState<S>>,
}

pub(super) struct Rollback<S: Simulation> {
    /// The newest final tick.
    base: Tick,
    /// The visible line, from `base` on.
    frames: VecDeque<TickState<S>>,
    /// The rosters from `base` on, by all that is known now.
    rosters: VecDeque<Arc<Roster<S::Intent>>>,
    /// The frames from this tick on may have been given other rosters than those.
    unchecked: Option<Tick>,
    resimulation: Option<Resimulation<S>>,
    spare: Vec<TickState<S>>,
}

impl<S: Simulation> Rollback<S> {
    pub(super) fn new(base: Tick, state: S::State, roster: Roster<S::Intent>) -> Self {
        let roster = Arc::new(roster);
        let frames = [TickState::new(state, Arc::clone(&roster))].into();
        let rosters = [roster].into();
        Self { base, frames, rosters, unchecked: None, resimulation: None, spare: Vec::new() }
    }

    pub(super) fn base(&self) -> Tick {
        self.base
    }

    pub(super) fn head(&self) -> Tick {
        self.base + (self.frames.len() as u64 - 1)
    }

    fn index(&self, tick: Tick) -> usize {
        tick.since(self.base) as usize
    }

    /// The frame of `tick`, or the nearest that is held.
    pub(super) fn frame(&self, tick: Tick) -> &TickState<S> {
        &self.frames[self.index(tick.min(self.head()))]
    }

    /// The roster of the newest tick that has been worked out.
    pub(super) fn roster(&self) -> &Roster<S::Intent> {
        &self.rosters[self.rosters.len() - 1]
    }

    pub(super) fn is_rolling_back(&self) -> bool {
        self.resimulation.is_some()
    }

    /// Takes in what has changed in `log`, and works out the rosters up to `tick`.
    pub(super) fn revise(&mut self, log: &mut Log<S::Intent>, tick: Tick) {
        if let Some(from) = log.revised.take().map(|from| from.max(self.base + 1)) {
            self.rosters.truncate(self.index(from));
            if from <= self.head() {
                self.unchecked = Some(self.unchecked.map_or(from, |earlier| earlier.min(from)));
            }
        }
        while self.rosters.len() <= self.index(tick.max(self.head())) {
            let next = self.rosters[self.rosters.len() - 1].next(self.base + self.rosters.len() as u64, log);
            self.rosters.push_back(next);
        }
    }

    /// Drops the rosters that were worked out ahead for a delayed intent, so that the newest is that of the present.
    pub(super) fn forget_rosters_after(&mut self, tick: Tick) {
        self.rosters.truncate(self.index(tick.max(self.head())) + 1);
    }

    /// The state of `tick`, which is ahead of the visible line, by what is known now. Nothing is kept.
    pub(super) fn run_ahead(&self, stepper: &StepRunner<S>, log: &Log<S::Intent>, tick: Tick) -> S::State {
        let head = self.head();
        let mut frame = TickState::new(self.frame(head).state.clone(), Arc::clone(&self.rosters[self.index(head)]));
        for step in 1..=tick.since(head) {
            frame.roster = frame.roster.next(head + step, log);
            stepper.step(head + step, &mut frame);
        }
        frame.state
    }

    /// Asks the logged queries again, and starts the resimulation at the first tick on which an answer has changed.
    pub(super) fn check(&mut self) -> Option<Tick> {
        let first = self.unchecked.take_if(|_| self.resimulation.is_none())?;
        let from = (self.index(first)..self.frames.len()).find(|&index| {
            let frame = &mut self.frames[index];
            let roster = &self.rosters[index];
            let holds = frame.holds_for(roster);
            if holds {
                frame.roster = Arc::clone(roster);
            }
            !holds
        });
        let from = self.base + from? as u64;
        self.resimulation = Some(Resimulation { from, frames: Vec::new() });
        Some(from)
    }

    /// How many steps the resimulation is from the visible tick.
    pub(super) fn steps_to_resimulate(&self) -> u64 {
        self.resimulation
            .as_ref()
            .map_or(0, |resimulation| (self.head() + 1).since(resimulation.from + resimulation.frames.len() as u64))
    }

    /// Runs `tick` from the frame before it on `line`.
    fn successor(&mut self, stepper: &StepRunner<S>, tick: Tick, line: FrameLine) -> TickState<S> {
        let resimulation = self.resimulation.as_ref().filter(|_| line == FrameLine::Resimulated);
        let resimulated = resimulation.and_then(|resimulation| resimulation.frames.last());
        let before = &resimulated.unwrap_or(&self.frames[self.index(tick - 1)]).state;
        let roster = Arc::clone(&self.rosters[self.index(tick)]);
        let mut frame = match self.spare.pop() {
            Some(mut frame) => {
                frame.state.clone_from(before);
                TickState { roster, ..frame }
            }
            None => TickState::new(before.clone(), roster),
        };
        stepper.step(tick, &mut frame);
        frame
    }

    /// Runs the resimulation for `steps`, which must be no more than its distance.
    pub(super) fn advance_resimulation(
        &mut self,
        stepper: &StepRunner<S>,
        steps: u64,
        watch: &mut Watcher<'_, S::State>,
    ) {
        let next = self.head() + 1 - self.steps_to_resimulate();
        for step in 0..steps {
            let frame = self.successor(stepper, next + step, FrameLine::Resimulated);
            if let Some(resimulation) = &mut self.resimulation {
                resimulation.frames.push(frame);
            }
        }
        let arrived = self.steps_to_resimulate() == 0;
        if let Some(Resimulation { from, frames }) = self.resimulation.take_if(|_| arrived) {
            let index = self.index(from);
            self.spare.extend(self.frames.drain(index..));
            watch(RollbackEvent::Unwound(from));
            for frame in frames {
                self.show(frame, watch);
            }
        }
    }

    /// Runs the next visible tick. Its roster must have been worked out.
    pub(super) fn advance(&mut self, stepper: &StepRunner<S>, watch: &mut Watcher<'_, S::State>) {
        let frame = self.successor(stepper, self.head() + 1, FrameLine::Visible);
        self.show(frame, watch);
    }

    fn show(&mut self, frame: TickState<S>, watch: &mut Watcher<'_, S::State>) {
        watch(RollbackEvent::Shown(self.head() + 1, &frame.state));
        self.frames.push_back(frame);
    }

    /// The final frame and the one after it, if that is no later than `horizon` and known to be right.
    pub(super) fn next_final(&self, horizon: Tick) -> Option<[&TickState<S>; 2]> {
        let doubt =
            self.resimulation.as_ref().map(|resimulation| resimulation.from).into_iter().chain(self.unchecked).min();
        let next = self.base + 1;
        (next <= horizon.min(self.head()) && doubt.is_none_or(|doubt| next < doubt))
            .then(|| [&self.frames[0], &self.frames[1]])
    }

    pub(super) fn finalize(&mut self) {
        self.spare.extend(self.frames.pop_front());
        self.rosters.pop_front();
        self.base = self.base + 1;
    }
}
