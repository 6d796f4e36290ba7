//! What a step notes only when asked to: what each window changed, and the world after each piece of code.

use super::Engine;
use super::journal::Undo;
use crate::base::id::{AbilityId, Erased};
use crate::gameplay::actor::differences;
use crate::gameplay::world::{Fault, Game, Record, Rules, World};
use crate::prediction::KeyId;

/// Whose code has just run.
#[derive(Clone, Copy, Debug)]
pub(super) enum Author {
    Ability(AbilityId<Erased>),
    Step,
    Other,
}

pub(crate) struct Footprint<B>(Author, World<B>);

/// Compares two runs from the same start, and blames the first piece of code after which they differ.
pub(crate) fn first_stray<G: Game>(rules: &Rules<G>, [first, second]: &[Vec<Footprint<G::Body>>; 2]) -> Option<Fault> {
    first.iter().zip(second).find_map(|(Footprint(author, a), Footprint(_, b))| {
        let (actor, difference) = a
            .ids()
            .iter()
            .chain(b.ids())
            .find_map(|&id| Some((id, differences(rules.defs(), [a.get(id), b.get(id)]).into_iter().next()?)))?;
        let code = match author {
            Author::Ability(ability) => format!("ability {:?}", rules.name(*ability)),
            Author::Step => "Game::step".to_owned(),
            Author::Other => "an effect's execution".to_owned(),
        };
        Some(Fault::NotDeterministic { code, tick: a.tick, actor, difference })
    })
}

impl<G: Game> Engine<'_, G> {
    #[inline]
    pub(super) fn leave_footprint(&mut self, author: Author) {
        if let Some(footprints) = &mut self.work.tracking.footprints {
            footprints.push(Footprint(author, self.world.clone()));
        }
    }

    /// Says what the window of `key` has changed since the journal was `from` long.
    pub(super) fn explain_window(&mut self, key: KeyId, from: usize) {
        let mut seen = Vec::new();
        let mut changes = Vec::new();
        for undo in &self.work.journal.undos[from..] {
            let (id, before) = match undo {
                Undo::Restore(actor) => (actor.id, Some(&**actor)),
                Undo::Remove(id) => (*id, self.host.remote(*id)),
            };
            if !seen.contains(&id) {
                seen.push(id);
                changes.extend(differences(self.defs(), [before, self.world.get(id)]).into_iter().map(|it| (id, it)));
            }
        }
        self.work.output.records.push(Record::Changed { key, changes });
    }
}
