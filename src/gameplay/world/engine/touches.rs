//! Which of other people's actors a player has changed, so that the server sends those with the verdict.
//!
//! Only a change that the player may see counts. An actor that came early for a hidden one would tell of it.

use std::collections::BTreeMap;

use super::Engine;
use crate::base::codec;
use crate::base::id::{ActorId, PlayerId};
use crate::gameplay::actor::{Actor, Standpoint, Timeline};
use crate::gameplay::world::{Game, Record};

/// A hash of what one player may know of an actor.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Appearance(u64);

/// The actors that the running piece has written to for a player who does not own them.
pub(super) struct Touches<B> {
    /// Each as it appeared before the first write.
    before: BTreeMap<(ActorId, PlayerId), Option<Appearance>>,
    /// These two are kept for their storage.
    projected: Option<Actor<B>>,
    encoding: Vec<u8>,
}

impl<B> Touches<B> {
    pub(super) fn new() -> Self {
        Self { before: BTreeMap::new(), projected: None, encoding: Vec::new() }
    }
}

impl<G: Game> Engine<'_, G> {
    /// Notes that the actor at `slot` is about to be written to for `player`.
    #[inline(never)]
    pub(super) fn note_touch(&mut self, slot: usize, player: PlayerId) {
        let key = (self.world.at(slot).id, player);
        if !self.work.touches.before.contains_key(&key) {
            let before = self.appearance(slot, player);
            self.work.touches.before.insert(key, before);
        }
    }

    /// Records the writes that have left an actor looking different.
    #[inline]
    pub(super) fn settle_touches(&mut self) {
        if !self.work.touches.before.is_empty() {
            self.settle_each_touch();
        }
    }

    #[inline(never)]
    fn settle_each_touch(&mut self) {
        while let Some(((actor, player), before)) = self.work.touches.before.pop_first() {
            let after = self.world.slot(actor).and_then(|slot| self.appearance(slot, player));
            if after != before {
                self.work.output.records.push(Record::Touched { actor, player });
            }
        }
    }

    /// There is none for an actor that is gone, or that cannot be sent.
    fn appearance(&mut self, slot: usize, player: PlayerId) -> Option<Appearance> {
        let actor = self.world.at(slot);
        if actor.notes.gone {
            return None;
        }
        let audience = self.host.audience(self.world, player, actor);
        let Touches { projected, encoding, .. } = &mut self.work.touches;
        let projected = projected.get_or_insert_with(|| actor.clone());
        self.rules.project(actor, Standpoint { timeline: Timeline::Foreseen, audience }, projected)?;
        encoding.clear();
        codec::encode(projected, encoding).ok()?;
        Some(Appearance(codec::hash(encoding)))
    }
}
