//! Recording the match as it runs.

use super::{Recording, Server, ServerEvent};
use crate::gameplay::world::Game;
use crate::stored::FileError;
use crate::stored::recording::{Opening, Recorder, Writer};

impl<G: Game> Server<G> {
    /// Records the match from now on, in place of any recording that is under way. If a write fails later, the recording
    /// ends with a [`ServerEvent::RecordingFailed`] and the match goes on.
    ///
    /// Once targets have been there for a tick, a recording starts the longest rewind later. This call waits for
    /// the disk, and no tick does.
    ///
    /// # Errors
    /// If the first write fails. Nothing is then being recorded.
    pub fn record(&mut self, recorder: Recorder) -> Result<(), FileError> {
        if let Err(error) = self.stop_recording() {
            self.events.push(ServerEvent::RecordingFailed(error));
        }
        let truth = &mut self.simulation;
        let mut writer = Writer::new(recorder, &truth.rules, truth.input.grace, Some(truth.compensation.settings))?;
        writer.start(&truth.rules, &truth.state.world, &truth.input, &truth.compensation)?;
        self.recording = Some(Recording { writer, opening: Opening::begin(&mut truth.work) });
        Ok(())
    }

    /// Ends the recording, if there is one, and waits until the rest is written. Dropping the server does so too.
    ///
    /// # Errors
    /// If a write has failed that no event has told of.
    pub fn stop_recording(&mut self) -> Result<(), FileError> {
        self.simulation.work.tracking.written = None;
        self.recording.take().map_or(Ok(()), |recording| recording.writer.finish())
    }

    /// The tick's input is ready, and it is about to run.
    pub(super) fn record_opening(&mut self) {
        let truth = &mut self.simulation;
        if let Some(recording) = &mut self.recording {
            recording.opening.end(&mut truth.work, &truth.state, &truth.input);
        }
    }

    /// The tick has run, and its input is still as it was given.
    pub(super) fn record_tick(&mut self) {
        let Some(Recording { writer, opening }) = &mut self.recording else { return };
        let truth = &mut self.simulation;
        let world = &truth.state.world;
        let has_reloaded = truth.eras.arriving(world.tick).is_some();
        match writer.add_tick(&truth.rules, opening, &truth.input, world, Some(&truth.compensation), has_reloaded) {
            Ok(()) => *opening = Opening::begin(&mut truth.work),
            Err(error) => {
                tracing::error!(%error, "the recording has ended");
                if let Some(recording) = self.recording.take() {
                    recording.writer.abandon();
                }
                truth.work.tracking.written = None;
                self.events.push(ServerEvent::RecordingFailed(error));
            }
        }
    }
}
