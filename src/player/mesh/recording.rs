//! Recording a peer's ticks as they become final.

use super::game::MeshGame;
use super::step::{Abilities, MeshState, lock};
use crate::gameplay::sim::TickInput;
use crate::gameplay::world::Rules;
use crate::peer::{Peer, RollbackEvent};
use crate::stored::FileError;
use crate::stored::recording::{Recorder, Writer};

pub(super) struct PeerRecording<G: MeshGame> {
    writer: Option<Writer<G>>,
    /// Why the recording has ended, until the game is told.
    failure: Option<FileError>,
    /// The state has been replaced, so the next final tick does not follow from the last.
    is_broken: bool,
}

impl<G: MeshGame> PeerRecording<G> {
    pub(super) fn new() -> Self {
        Self { writer: None, failure: None, is_broken: false }
    }

    pub(super) fn start(&mut self, recorder: Recorder, peer: &Peer<Abilities<G>>) -> Result<(), FileError> {
        self.failure = self.stop(peer).err();
        let rules = &peer.simulation().rules;
        let mut writer = Writer::new(recorder, rules, 0, None)?;
        match peer.confirmed_state().map(MeshState::world) {
            // With no tick waiting to be final, the recording can start at once.
            Some(world) if peer.tick() == peer.confirmed_tick() => {
                writer.restart(rules, world, &TickInput::new(0), None)?
            }
            Some(world) => writer.stand_by(rules, world, &TickInput::new(0))?,
            None => {}
        }
        self.is_broken = false;
        self.writer = Some(writer);
        lock(&peer.simulation().work).tracking.keeps_input = true;
        Ok(())
    }

    pub(super) fn stop(&mut self, peer: &Peer<Abilities<G>>) -> Result<(), FileError> {
        lock(&peer.simulation().work).tracking.keeps_input = false;
        self.writer.take().map_or(Ok(()), Writer::finish)
    }

    pub(super) fn take_failure(&mut self, peer: &Peer<Abilities<G>>) -> Option<FileError> {
        let error = self.failure.take()?;
        tracing::error!(%error, "the recording has ended");
        // Another recording may have begun since.
        lock(&peer.simulation().work).tracking.keeps_input = self.writer.is_some();
        Some(error)
    }

    pub(super) fn follow(&mut self, rules: &Rules<G>, event: &RollbackEvent<'_, MeshState<G>>) {
        match event {
            RollbackEvent::Final(state) => {
                if let Err(error) = self.write(rules, state) {
                    if let Some(writer) = self.writer.take() {
                        writer.abandon();
                    }
                    self.failure = Some(error);
                }
            }
            RollbackEvent::Replaced => self.is_broken = true,
            RollbackEvent::Unwound(_) | RollbackEvent::Shown(..) => {}
        }
    }

    fn write(&mut self, rules: &Rules<G>, state: &MeshState<G>) -> Result<(), FileError> {
        let Some(writer) = &mut self.writer else { return Ok(()) };
        let world = state.world();
        let follows = !self.is_broken && writer.is_next(world.tick);
        match state.result.as_ref().and_then(|result| result.given.as_ref()) {
            Some((opening, input)) if follows => writer.add_tick(rules, opening, input, world, None, false),
            // In place of the last tick's, a state of another history would look like any full state, and be blended with.
            Some(_) if self.is_broken && writer.is_next(world.tick + 1) => Ok(()),
            Some((_, input)) => {
                writer.restart(rules, world, input, None)?;
                // A state that is too old to be written leaves the recording waiting for one that is not.
                self.is_broken = !writer.is_next(world.tick + 1);
                Ok(())
            }
            // It ran before the recording began.
            None => {
                self.is_broken = true;
                Ok(())
            }
        }
    }
}
