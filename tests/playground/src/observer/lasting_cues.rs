//! Whether each lasting cue that a player is told to start is stopped, and once.

use std::collections::BTreeSet;

use precast::prelude::*;

use super::{Breach, Observer, Promise};
use crate::stage::Stage;

impl Observer {
    pub(super) fn watch_lasting_cues(&mut self, bot: usize, events: &[Event]) {
        for event in events {
            let showing = &mut self.players[bot].showing;
            let is_in_turn = match event {
                Event::CueStarted { actor, cue, playing, .. } => {
                    self.totals.lasting_cues += 1;
                    showing.insert(playing.instance(), (*actor, *cue)).is_none()
                }
                Event::CueStopped { actor, cue, instance, .. } => showing.remove(instance) == Some((*actor, *cue)),
                _ => true,
            };
            self.require(is_in_turn, Promise::Cues, || format!("bot {bot} was told out of turn: {event:?}"));
        }
    }

    /// How what some player has been told differs from its actors' lasting cues. It is for a match that has settled.
    pub(crate) fn stuck_lasting_cue(&self, stage: &Stage) -> Option<Breach> {
        self.players.iter().enumerate().find_map(|(bot, record)| {
            let told: BTreeSet<_> = record.showing.values().copied().collect();
            let actors = stage.player(bot).actors();
            let held: BTreeSet<_> = actors.flat_map(|it| it.lasting_cues().map(move |cue| (it.id(), cue))).collect();
            (told != held).then(|| (Promise::Cues, format!("bot {bot} shows {told:?} for {held:?}")))
        })
    }
}
