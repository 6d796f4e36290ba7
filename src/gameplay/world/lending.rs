//! Keeping a handle from being used in a match where it means something else.
//!
//! A match that has reloaded numbers a new definition after all the others. Rules that are built afresh from the same sheet
//! number it in order of name. The code's own handles are alike in both, and those from `Rules::find` may not be.

use std::collections::BTreeSet;
use std::sync::{Mutex, MutexGuard, PoisonError};

use crate::base::mark::DefinitionKind;
use crate::gameplay::actor::Definitions;

type Handles = BTreeSet<(DefinitionKind, u16)>;

#[derive(Default)]
pub(super) struct Lending {
    lent: Mutex<Handles>,
    withheld: Mutex<Handles>,
}

fn lock(handles: &Mutex<Handles>) -> MutexGuard<'_, Handles> {
    handles.lock().unwrap_or_else(PoisonError::into_inner)
}

fn moves(own: &Definitions, in_match: &Definitions, (kind, number): (DefinitionKind, u16)) -> bool {
    in_match.find(kind, own.name(kind, number)) != Some(number)
}

impl Lending {
    /// For one machine's copy of the rules. It withholds nothing, since that machine's match has just those handles.
    pub(super) fn copy(&self) -> Self {
        Self { lent: lock(&self.lent).clone().into(), withheld: Mutex::default() }
    }

    /// Returns whether the handle may be given out.
    pub(super) fn lend(&self, own: &Definitions, kind: DefinitionKind, number: u16) -> bool {
        if lock(&self.withheld).contains(&(kind, number)) {
            let name = own.name(kind, number);
            tracing::error!(
                "{kind} {name:?} has another handle in the match that reloaded these rules; ask `Server::rules`"
            );
            return false;
        }
        lock(&self.lent).insert((kind, number));
        true
    }

    /// The first handle that has been given out, and that means something else in a match.
    pub(super) fn first_moved(&self, own: &Definitions, in_match: &Definitions) -> Option<String> {
        let (kind, number) = lock(&self.lent).iter().copied().find(|handle| moves(own, in_match, *handle))?;
        Some(format!("{kind} {:?}", own.name(kind, number)))
    }

    pub(super) fn withhold_moved(&self, own: &Definitions, in_match: &Definitions) {
        let all = DefinitionKind::ALL
            .into_iter()
            .flat_map(|kind| (0..own.names(kind).len() as u16).map(move |it| (kind, it)));
        lock(&self.withheld).extend(all.filter(|handle| moves(own, in_match, *handle)));
    }
}
