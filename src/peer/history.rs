//! The ticks that a peer has run: making them final, and the checks that are run on them then.
//!
//! The audit has a seal for the rollback's base, and the two only move on together.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::audit::{Audit, Seal};
use super::reports::Reports;
use super::rollback::{Rollback, StepRunner, TickState, Watcher};
use super::roster::Roster;
use super::{Drawn, PeerConfig, PeerEvent, RollbackEvent, Simulation};
use crate::codec::{self, CodecError, Difference};
use crate::id::PlayerId;
use crate::tick::{Moment, Tick, TickRate};

/// Who this peer is in touch with, by which the sides of a split are measured.
pub(super) struct Witnesses<'a> {
    pub(super) me: PlayerId,
    /// When each player was last known to be alive.
    pub(super) alive: &'a BTreeMap<PlayerId, Tick>,
    /// For each player who has spoken to this peer lately, when they last knew it to be alive.
    pub(super) knew_us_alive: BTreeMap<PlayerId, Tick>,
    pub(super) acceptance: u64,
}

impl Witnesses<'_> {
    /// How many of those who play on `tick` have been heard of since well after it, and have not lost this peer.
    fn count<I>(&self, roster: &Roster<I>, tick: Tick) -> u8 {
        let is_heard = |id| self.alive.get(&id).is_some_and(|alive| *alive > tick + self.acceptance);
        // No one tells when a spectator was alive.
        let plays = roster.get(self.me).is_some();
        let has_lost_us = |id| plays && self.knew_us_alive.get(&id).is_some_and(|alive| *alive <= tick);
        let is_in_touch = |id| id == self.me || (is_heard(id) && !has_lost_us(id));
        roster.members.iter().filter(|member| is_in_touch(member.id)).count() as u8
    }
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
        witnesses: &Witnesses<'_>,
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
            self.audit.push(frame.roster.digest(), codec::hash(&self.scratch), witnesses.count(&frame.roster, tick));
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
