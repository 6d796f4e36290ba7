//! Savepoints: how all that some code has done is kept, or undone.

use super::Engine;
use crate::base::id::ActorId;
use crate::gameplay::actor::{Actor, Dice};
use crate::gameplay::world::Game;

pub(super) enum Undo<B> {
    Restore(Box<Actor<B>>),
    Remove(ActorId),
}

/// How far each list of a piece had got. Savepoints nest, and each is closed before the one around it.
#[must_use]
pub(super) struct Savepoint {
    pub(super) undos: usize,
    records: usize,
    reactions: usize,
    changes: usize,
    overshoots: usize,
    dice: Option<Dice>,
    outer: Option<u64>,
}

impl<G: Game> Engine<'_, G> {
    /// From here on, each actor is copied before it is first written to.
    #[inline]
    pub(super) fn save(&mut self) -> Savepoint {
        let work = &mut *self.work;
        work.journal.windows += 1;
        Savepoint {
            undos: work.journal.undos.len(),
            records: work.output.records.len(),
            reactions: work.cascade.reactions.len(),
            changes: work.cascade.changes.len(),
            overshoots: work.cascade.overshoots.changes(),
            dice: work.cascade.dice,
            outer: work.journal.open_window.replace(work.journal.windows),
        }
    }

    /// Lets what was done stand, unless a savepoint around this one is undone.
    #[inline]
    pub(super) fn keep(&mut self, savepoint: Savepoint) {
        self.work.journal.open_window = savepoint.outer;
        if savepoint.outer.is_none() {
            for undo in self.work.journal.undos.drain(..) {
                if let Undo::Restore(actor) = undo {
                    self.world.recycle(actor);
                }
            }
        }
    }

    pub(super) fn undo(&mut self, savepoint: Savepoint) {
        let work = &mut *self.work;
        work.journal.open_window = savepoint.outer;
        for undo in work.journal.undos.drain(savepoint.undos..).rev() {
            match undo {
                Undo::Restore(actor) => drop(self.world.insert(actor)),
                Undo::Remove(id) => self.world.remove(id),
            }
        }
        work.output.records.truncate(savepoint.records);
        work.cascade.reactions.truncate(savepoint.reactions);
        work.cascade.changes.truncate(savepoint.changes);
        work.cascade.overshoots.rewind(savepoint.overshoots);
        work.cascade.dice = savepoint.dice;
    }
}
