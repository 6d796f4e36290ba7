//! What a peer keeps of the final ticks: a recording, and the makings of a kill cam.

use std::time::Duration;

use super::step::{MeshState, lock};
use super::{Mesh, MeshGame};
use crate::base::id::{ActorId, PlayerId};
use crate::gameplay::sim::{Fact, TickInput};
use crate::gameplay::world::{Game, Rules};
use crate::peer::RollbackEvent;
use crate::player::presentation::Event;
use crate::stored::recording::{Playback, Recollection, Recorder, Writer};
use crate::stored::{self, FileError};

pub(super) struct Archive<G: Game> {
    writer: Option<Writer<G>>,
    /// Why the recording has ended, until the game is told.
    failure: Option<FileError>,
    /// The state has been replaced, so the next final tick does not follow from the last.
    is_broken: bool,
    recollection: Option<Recollection<G::Body>>,
}

impl<G: Game> Archive<G> {
    pub(super) fn new(rules: &Rules<G>, kill_cam: Duration) -> Self {
        Self { writer: None, failure: None, is_broken: false, recollection: Recollection::new(rules.rate(), kill_cam) }
    }

    pub(super) fn follow(&mut self, rules: &Rules<G>, me: PlayerId, event: &RollbackEvent<'_, MeshState<G>>) {
        match event {
            RollbackEvent::Final(state) => {
                self.remember(rules, me, state);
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

    fn remember(&mut self, rules: &Rules<G>, me: PlayerId, state: &MeshState<G>) {
        let Some(recollection) = &mut self.recollection else { return };
        let world = state.world();
        if let Some(result) = &state.result {
            result.despawned.iter().for_each(|actor| recollection.note_despawn(actor));
            for fact in &result.output.facts {
                if let Fact::Cue { cue, .. } = fact
                    && let Some(cue) = rules.hear(cue.clone(), me, world, world.tick)
                {
                    recollection.note_cue(&cue);
                }
            }
        }
        recollection.note_world(world);
    }
}

impl<G: MeshGame> Mesh<G> {
    /// Records the ticks that run from now on, as each becomes final. It replaces any recording that is under way. If a
    /// write fails later, the recording ends with an [`Event::RecordingFailed`].
    ///
    /// # Errors
    /// If the first write fails. Nothing is then being recorded.
    pub fn record(&mut self, recorder: Recorder) -> Result<(), FileError> {
        self.archive.failure = self.stop_recording().err();
        let mut writer = Writer::new(recorder, &self.rules, 0, None)?;
        match self.peer.confirmed_state().map(MeshState::world) {
            // With no tick waiting to be final, the recording can start at once.
            Some(world) if self.tick() == self.confirmed_tick() => {
                writer.restart(&self.rules, world, &TickInput::new(0), None)?
            }
            Some(world) => writer.stand_by(&self.rules, world, &TickInput::new(0))?,
            None => {}
        }
        self.archive.is_broken = false;
        self.archive.writer = Some(writer);
        lock(&self.peer.simulation().work).tracking.keeps_input = true;
        Ok(())
    }

    /// Ends the recording, if there is one, and waits until the rest is written. Dropping the mesh does so too.
    ///
    /// # Errors
    /// If a write has failed that no event has told of, or the peer never had a state to record.
    pub fn stop_recording(&mut self) -> Result<(), FileError> {
        lock(&self.peer.simulation().work).tracking.keeps_input = false;
        self.archive.writer.take().map_or(Ok(()), Writer::finish)
    }

    pub(super) fn report_failed_recording(&mut self) {
        let Some(error) = self.archive.failure.take() else { return };
        tracing::error!(%error, "the recording has ended");
        self.presenter.events.push(Event::RecordingFailed(error.to_string()));
        // Another recording may have begun since.
        lock(&self.peer.simulation().work).tracking.keeps_input = self.archive.writer.is_some();
    }

    /// The last final ticks again, as from [`Client::kill_cam`](crate::Client::kill_cam). It needs
    /// [`PeerConfig::kill_cam`](crate::peer::PeerConfig::kill_cam). Peers draw no one in the past, so `behind` is
    /// usually zero.
    pub fn kill_cam(&self, killer: ActorId, behind: Duration) -> Option<Playback<G>> {
        self.archive.recollection.as_ref()?.replay(&self.rules, self.player(), killer, behind)
    }

    /// Saves an actor as it is on the newest final tick, for [`Rules::load_actor`].
    ///
    /// # Errors
    /// If there is no such actor, or its body cannot be encoded.
    pub fn save_actor(&self, actor: ActorId) -> Result<Vec<u8>, FileError> {
        stored::save_actor(&self.rules, self.peer.confirmed_state().ok_or(FileError::NoActor)?.world(), actor)
    }
}
