//! The scene's events. The actors that change are noted as they do, and compared only when the game asks.

use std::collections::{BTreeMap, VecDeque};
use std::time::Duration;

use crate::base::id::ActorId;
use crate::gameplay::actor::Definitions;
use crate::gameplay::cue::{Cue, CueInstance};
use crate::player::Event;
use crate::player::changes::ChangeTracker;
use crate::player::lasting_cues::CueSources;
use crate::wire::Departure;

/// A cue that has waited for longer is of a picture that is no longer on the screen.
const CUE_PATIENCE: Duration = Duration::from_millis(250);
/// The most cues, and the most cancellations, that wait to be polled.
const MOST_WAITING: usize = 1 << 16;

#[derive(Default)]
pub(super) struct SceneEvents {
    tracker: ChangeTracker,
    /// The actors that may differ from what the game was told, with how each left if it has. Each is in the scene or
    /// is known to the game, so this stays bounded if the game never polls.
    stale: BTreeMap<ActorId, Option<Departure>>,
    changes: VecDeque<Event>,
    /// Each with how long it has waited.
    cues: VecDeque<(Cue, Duration)>,
    cancelled: VecDeque<CueInstance>,
}

impl SceneEvents {
    /// A cue outlasts one call, however long its frame, since a press may come after the game has polled.
    pub(super) fn begin_frame(&mut self, elapsed: Duration) {
        while self.cues.pop_front_if(|(_, waited)| *waited > CUE_PATIENCE).is_some() {}
        for (_, waited) in &mut self.cues {
            *waited = waited.saturating_add(elapsed);
        }
    }

    pub(super) fn note_change(&mut self, id: ActorId) {
        self.stale.insert(id, None);
    }

    pub(super) fn note_departure(&mut self, id: ActorId, departure: Departure) {
        if self.tracker.knows(id) {
            self.stale.entry(id).or_default().get_or_insert(departure);
        } else {
            self.stale.remove(&id);
        }
    }

    pub(super) fn play(&mut self, cue: Cue) {
        if self.cues.len() == MOST_WAITING {
            self.cues.pop_front();
        }
        self.cues.push_back((cue, Duration::ZERO));
    }

    pub(super) fn cancel(&mut self, instance: CueInstance) {
        if self.cancelled.len() == MOST_WAITING {
            self.cancelled.pop_front();
        }
        self.cancelled.push_back(instance);
    }

    /// Changes come first, so that an actor has appeared before a cue plays on it.
    pub(super) fn poll<'a, B: 'a>(
        &mut self,
        defs: &Definitions,
        observe: impl Fn(ActorId) -> Option<CueSources<'a, B>>,
    ) -> Option<Event> {
        if self.changes.is_empty() && !self.stale.is_empty() {
            let stale = std::mem::take(&mut self.stale);
            let departure_of = |id| stale[&id].unwrap_or(Departure::Despawned);
            self.tracker
                .report(defs, stale.keys().copied(), observe, departure_of, |event| self.changes.push_back(event));
        }
        self.changes
            .pop_front()
            .or_else(|| self.cues.pop_front().map(|(cue, _)| Event::Cue(cue)))
            .or_else(|| self.cancelled.pop_front().map(Event::CueCancelled))
    }
}
