//! Cues and callbacks: what gameplay code asks of the view.

use super::Cx;
use crate::base::codec::Data;
use crate::base::id::{ActorId, CueId, LastingCueId};
use crate::gameplay::ability::Refusal;
use crate::gameplay::lasting_cue::CueSpec;
use crate::gameplay::world::Game;

impl<G: Game> Cx<'_, G> {
    /// Plays a one-shot cue on this actor. It plays at most once on each client, however many replays
    /// there are, and is cancelled if the server never runs it.
    pub fn cue(&mut self, cue: CueId) {
        self.engine.cue(cue);
    }

    /// Plays a one-shot cue on `target`, with a payload. It is sent to those who can see `target`.
    pub fn cue_on<P: Data>(&mut self, target: ActorId, cue: CueId<P>, payload: P) {
        self.engine.cue_on(target, cue, payload);
    }

    /// Shows a lasting cue on this actor until the running activation ends. Outside one it is a [`Fault`](crate::Fault).
    ///
    /// Holding it again restarts it if it has a length or another payload, and otherwise does nothing.
    pub fn hold_cue(&mut self, cue: impl Into<CueSpec>) {
        self.engine.hold_cue(cue.into());
    }

    /// Finishes a lasting cue that the running activation holds.
    pub fn release_cue(&mut self, cue: LastingCueId) {
        self.engine.release_cue(cue);
    }

    /// Calls `callback` if the current key is rejected, after the state has been corrected.
    ///
    /// Like the other callbacks, it counts the first time that the predicting client runs this step, even
    /// if that is in a replay, and never on the server.
    pub fn on_reject(&mut self, callback: impl FnOnce(&mut G::View<'_>, &Refusal) + Send + Sync + 'static) {
        self.engine.on_reject(callback);
    }

    /// Calls `callback` if the current key is confirmed. With no key, it counts as confirmed already.
    pub fn on_confirm(&mut self, callback: impl FnOnce(&mut G::View<'_>) + Send + Sync + 'static) {
        self.engine.on_confirm(callback);
    }

    /// Calls `callback` at the end of the predicting client's present or next update, whatever the verdict.
    pub fn once(&mut self, callback: impl FnOnce(&mut G::View<'_>) + Send + Sync + 'static) {
        self.engine.once(callback);
    }
}
