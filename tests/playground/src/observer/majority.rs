//! That the larger side of a split keeps its state and its verdicts.

use precast::peer::PeerEvent;
use precast::prelude::*;

use super::{Breach, Observer, Promise};
use crate::kit::Kit;
use crate::stage::Stage;

/// A peer's default grace.
const GRACE: Duration = Duration::from_millis(1500);

impl Observer {
    fn is_on_larger_side(&self, bot: usize) -> bool {
        !self.smaller_side.is_empty() && !self.smaller_side.contains(&bot)
    }

    /// A side is those who hear each other. If a burst of losses keeps a peer from all of its side until ticks are final
    /// without them, that is a second split, and there may be no larger side left to judge.
    ///
    /// It comes after the events of the frame, or a peer whose clock had wrongly been moved would be let off.
    pub(crate) fn watch_contact(&mut self, bot: usize, stage: &Stage) {
        if !self.may_split || !self.is_on_larger_side(bot) {
            return;
        }
        let player = stage.player(bot);
        let heard = stage.last_heard_from(bot, |other| self.is_on_larger_side(other)).unwrap_or_default();
        if player.is_playing() && player.tick().since(heard) > player.rules().rate().ticks(GRACE) {
            self.smaller_side.clear();
            self.totals.sides_broken += 1;
        }
    }

    pub(super) fn watch_side(&mut self, bot: usize, events: &[Event]) {
        // Before the split there are no sides, and a newcomer on a bad link may have to be sent a second state.
        if !self.may_split {
            return;
        }
        for event in events {
            let is_loss = match event {
                Event::Peer(PeerEvent::Recovered { .. }) => true,
                Event::Peer(PeerEvent::Left { player, .. }) => self.is_on_larger_side(player.get() as usize - 1),
                Event::Verdict(verdict) => verdict.rejection() == Some(&Refusal::OutcomeUnknown),
                _ => false,
            };
            let is_recovery = matches!(event, Event::Peer(PeerEvent::Recovered { .. }));
            self.totals.sides_overruled += u64::from(is_recovery && self.smaller_side.contains(&bot));
            self.require(!(is_loss && self.is_on_larger_side(bot)), Promise::Majority, || {
                format!("bot {bot} is on the larger side, and has {event:?}")
            });
        }
    }

    /// Once all is settled, every peer has each count that a player of the larger side was told is confirmed.
    pub(crate) fn lost_counts(&self, stage: &Stage, kit: &Kit) -> Option<Breach> {
        let bots = 0..self.players.len();
        bots.clone().filter(|bot| self.is_on_larger_side(*bot)).find_map(|bot| {
            let record = &self.players[bot];
            let tally = |peer| Some(stage.player(peer).confirmed(record.fighter?)?.get(kit.probes.tally));
            let peer = bots.clone().find(|peer| tally(*peer) != Some(record.counts_confirmed as f32))?;
            let how =
                format!("bot {bot} made {} counts, and bot {peer} has {:?}", record.counts_confirmed, tally(peer));
            Some((Promise::Majority, how))
        })
    }
}
