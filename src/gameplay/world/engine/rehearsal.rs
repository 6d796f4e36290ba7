//! Trying an actor's step, to learn where it would lead.

use super::Engine;
use crate::base::id::ActorId;
use crate::gameplay::ability::Refusal;
use crate::gameplay::world::Game;
use crate::prediction::PredictionKey;

/// The input that a step is tried with.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Rehearsal {
    Idle,
    /// The one that its actor has on this tick.
    WithInput,
}

impl<G: Game> Engine<'_, G> {
    /// Runs `steps` as the actor `id`, and undoes all that they did.
    pub(super) fn rehearse(&mut self, id: ActorId, rehearsal: Rehearsal, steps: impl FnOnce(&mut Self)) {
        let records = self.work.output.records.len();
        let faults = self.work.output.faults.len();
        self.as_actor(id, |engine| {
            engine.work.frame.is_server_only = true;
            engine.work.frame.rehearsal = Some(rehearsal);
            let _undone = engine.transact(PredictionKey::derived(None, id.get()), None, None, |engine| {
                steps(engine);
                Err::<(), _>(Refusal::NotAllowed)
            });
        });
        self.work.output.records.truncate(records);
        self.work.output.faults.truncate(faults);
    }
}
