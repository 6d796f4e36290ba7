//! The ticks that a peer has run: making them final, and the checks that are run on them then.
//!
//! The audit has a seal for the rollback's base, and the two only move on together.

use std::sync::Arc;

use super::audit::{Audit, Seal};
use super::contacts::Contacts;
use super::reports::Reports;
use super::rollback::{Rollback, StepRunner, TickState, Watcher};
use super::{PeerConfig, PeerEvent, RollbackEvent, Simulation};
use crate::base::codec::{self, CodecError, Difference};
use crate::base::tick::{Moment, Tick, TickRate};

/// Where a frame lies between two ticks.
#[derive(Debug)]
#[non_exhaustive]
pub struct Drawn<'a, State> {
    /// The state of the tick before.
    pub from: &'a State,
    /// The newest state.
    pub to: &'a State,
    /// How far the frame is from the first to the second, from 0 to 1.
    pub t: f32,
}

pub(super) struct TickHistory<S: Simulation> {
    pub(super) stepper: StepRunner<S>,
    /// There is none until a state has come.
    pub(super) rollback: Option<Rollback<S>>,
    /// What is shown while a recovery catches up.
    pub(super) stand_in: Option<(Tick, S::State)>,
    pub(super) audit: Audit,
    scratch: Vec<u8>,
}

/// Runs a step again from a copy of the state before that has been through bytes.
fn rerun<S: Simulation>(
    stepper: &StepRunner<S>,
    tick: Tick,
    [before, after]: [&TickState<S>; 2],
) -> Result<Option<Difference>, CodecError> {
    let mut bytes = Vec::new();
    codec::encode(&before.state, &mut bytes)?;
    let mut again = TickState::new(codec::decode(&bytes)?, Arc::clone(&after.roster));
    stepper.step(tick, &mut again);
    let mut encodings = [Vec::new(), Vec::new()];
    codec::encode(&after.state, &mut encodings[0])?;
    codec::encode(&again.state, &mut encodings[1])?;
    Ok((encodings[0] != encodings[1]).then(|| Difference::between("state", &after.state, &again.state)).flatten())
}

impl<S: Simulation> TickHistory<S> {
    pub(super) fn new(simulation: S, rate: TickRate) -> Self {
        Self {
            stepper: StepRunner { simulation, rate, seed: 0, idle: S::Intent::default() },
            rollback: None,
            stand_in: None,
            audit: Audit::new(Tick::ZERO, Seal::default()),
            scratch: Vec::new(),
        }
    }

    /// The tick that is shown.
    pub(super) fn tick(&self) -> Tick {
        self.stand_in.as_ref().map(|it| it.0).or(self.rollback.as_ref().map(Rollback::head)).unwrap_or_default()
    }

    pub(super) fn confirmed_tick(&self) -> Tick {
        self.rollback.as_ref().map_or(Tick::ZERO, Rollback::base)
    }

    pub(super) fn state(&self) -> Option<&S::State> {
        let newest = || self.rollback.as_ref().map(|rollback| &rollback.frame(rollback.head()).state);
        self.stand_in.as_ref().map(|it| &it.1).or_else(newest)
    }

    pub(super) fn drawn(&self, now: Moment) -> Option<Drawn<'_, S::State>> {
        if let Some((_, state)) = &self.stand_in {
            return Some(Drawn { from: state, to: state, t: 1.0 });
        }
        let rollback = self.rollback.as_ref()?;
        let head = rollback.head();
        let t = if now.tick() > head { 1.0 } else { now.fraction() };
        Some(Drawn { from: &rollback.frame(head - 1).state, to: &rollback.frame(head).state, t })
    }

    /// Makes the ticks up to `horizon` final, as far as they are known to be right.
    pub(super) fn finalize(
        &mut self,
        horizon: Tick,
        config: &PeerConfig,
        contacts: &Contacts,
        reports: &mut Reports,
        watch: &mut Watcher<'_, S::State>,
    ) {
        while let Some(rollback) = &mut self.rollback
            && let Some(frames @ [_, frame]) = rollback.next_final(horizon)
        {
            let tick = rollback.base() + 1;
            self.scratch.clear();
            let checked = codec::encode(&frame.state, &mut self.scratch)
                .and_then(|()| if config.check_determinism { rerun(&self.stepper, tick, frames) } else { Ok(None) });
            self.audit.push(frame.roster.digest(), codec::hash(&self.scratch), contacts.witnesses(&frame.roster, tick));
            for &player in &frame.roster.left {
                reports.events.push(PeerEvent::Left { player, tick });
            }
            for player in frame.roster.joined(tick) {
                reports.events.push(PeerEvent::Joined { player, tick });
            }
            watch(RollbackEvent::Final(&frame.state));
            let tampered = frame.tampered();
            rollback.finalize();
            if let Some(query) = tampered {
                reports.mistake(&query.to_string(), PeerEvent::ContextChanged { tick, query });
            }
            match checked {
                Ok(None) => {}
                Ok(Some(difference)) => {
                    reports.mistake(&difference.field.clone(), PeerEvent::NotDeterministic { tick, difference });
                }
                Err(error) => reports.bad_data("the state", &error),
            }
        }
    }
}
