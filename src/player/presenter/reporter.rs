//! Telling the game how the newest state changes. Only the actors that may have changed are compared.

use super::Worlds;
use crate::base::id::ActorId;
use crate::gameplay::actor::Definitions;
use crate::player::Event;
use crate::player::changes::ChangeTracker;
use crate::player::lasting_cues::CueSources;
use crate::player::scene::{Background, Track};
use crate::wire::Departure;

#[derive(Default)]
pub(crate) struct StateReporter {
    tracker: ChangeTracker,
    /// The actors to compare next: those of the last prediction, and those that the scene has had news of.
    stale: Vec<ActorId>,
    /// The state is not one that the game should hear of, so the actors only pile up.
    pub(crate) is_muted: bool,
}

impl StateReporter {
    pub(super) fn note_change(&mut self, id: ActorId) {
        self.stale.push(id);
    }

    pub(super) fn report<B: Clone + Default>(
        &mut self,
        defs: &Definitions,
        worlds: Worlds<'_, B>,
        background: &Background<B>,
        tell: impl FnMut(Event),
    ) {
        self.stale.extend(worlds.predicted.ids());
        self.stale.sort();
        self.stale.dedup();
        if self.is_muted {
            return;
        }
        let observe = |id| {
            let (state, _) = worlds.actor(id)?;
            let past = worlds.watched(state).map(|watched| {
                let track = background.get(id);
                let drawn = track.and_then(Track::nearest).map_or(watched, |sample| sample.state());
                (drawn, track.map_or(background.moment(), |track| track.now(background.moment())))
            });
            let (present, is_predicted) = (worlds.predicted.tick.into(), worlds.predicted.get(id).is_some());
            Some(CueSources { state, present, past, confirmed: worlds.confirmed.get(id), is_predicted })
        };
        let departure_of =
            |id| background.get(id).and_then(|track| track.newest()?.end).unwrap_or(Departure::Despawned);
        self.tracker.report(defs, self.stale.drain(..), observe, departure_of, tell);
        self.stale.extend(worlds.predicted.ids());
    }
}
