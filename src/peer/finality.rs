//! Making ticks final, and the checks that are run on them then.

use std::sync::Arc;

use super::config::Terms;
use super::rollback::{Frame, Stepper, Watcher};
use super::{Peer, PeerEvent, Progress, Simulation};
use crate::codec::{self, CodecError, Difference};
use crate::tick::Tick;

/// How many different mistakes are reported. A list with a fault in it could otherwise name no end of fields.
const REPORT_LIMIT: usize = 64;

/// Runs a step again from a copy of the state before that has been through bytes.
fn rerun<S: Simulation>(
    stepper: &Stepper<S>,
    tick: Tick,
    [before, after]: [&Frame<S>; 2],
) -> Result<Option<Difference>, CodecError> {
    let mut bytes = Vec::new();
    codec::encode(&before.state, &mut bytes)?;
    let mut again = Frame::new(codec::decode(&bytes)?, Arc::clone(&after.roster));
    stepper.step(tick, &mut again);
    let mut encodings = [Vec::new(), Vec::new()];
    codec::encode(&after.state, &mut encodings[0])?;
    codec::encode(&again.state, &mut encodings[1])?;
    Ok((encodings[0] != encodings[1]).then(|| Difference::between("state", &after.state, &again.state)).flatten())
}

impl<S: Simulation> Peer<S> {
    /// The newest tick for which no change is taken any more.
    pub(super) fn horizon(&self) -> Tick {
        (self.clock.tick() - self.terms.grace - 1).max(self.confirmed_tick())
    }

    pub(super) fn finalize(&mut self, watch: &mut Watcher<'_, S::State>) {
        let horizon = self.horizon();
        while let Some(rollback) = &mut self.rollback
            && let Some(frames @ [_, frame]) = rollback.next_final(horizon)
        {
            let tick = rollback.base() + 1;
            self.scratch.clear();
            let checked = codec::encode(&frame.state, &mut self.scratch).and_then(|()| {
                if self.config.check_determinism { rerun(&self.stepper, tick, frames) } else { Ok(None) }
            });
            self.audit.push(frame.roster.digest(), codec::hash(&self.scratch));
            frame.roster.left.iter().for_each(|&player| self.events.push(PeerEvent::Left { player, tick }));
            frame.roster.joined(tick).for_each(|player| self.events.push(PeerEvent::Joined { player, tick }));
            watch(Progress::Final(&frame.state));
            let tampered = frame.tampered();
            rollback.finalize();
            if let Some(query) = tampered {
                self.report(&query.to_string(), PeerEvent::ContextChanged { tick, query });
            }
            match checked {
                Ok(None) => {}
                Ok(Some(difference)) => {
                    self.report(&difference.field.clone(), PeerEvent::NotDeterministic { tick, difference });
                }
                Err(error) => self.report_bad_data("the state", &error),
            }
        }
        // A snapshot that is on its way may be older than the final tick by the time that it comes.
        let kept = if self.rollback.is_some() && self.fetch.is_none() {
            self.confirmed_tick()
        } else {
            horizon - Terms::LONGEST
        };
        self.log.forget(kept);
    }

    pub(super) fn report_bad_data(&mut self, what: &str, error: &CodecError) {
        self.report(what, PeerEvent::BadData(format!("{what} cannot be sent: {error}")));
    }

    /// Reports a mistake in the game's code, the first time that `subject` has one.
    fn report(&mut self, subject: &str, event: PeerEvent) {
        if self.reported.len() < REPORT_LIMIT && self.reported.insert(codec::hash(subject.as_bytes())) {
            tracing::error!(?event);
            self.events.push(event);
        }
    }
}
