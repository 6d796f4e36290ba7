//! What gives the numbers in a file their meaning.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::base::id::AbilityId;
use crate::base::mark::DefinitionKind;
use crate::base::tick::Tick;
use crate::gameplay::ability::Conversion;
use crate::gameplay::actor::Definitions;
use crate::gameplay::world::{Game, Role, Rules, Slot};

#[derive(Serialize, Deserialize)]
pub(crate) struct FileContext {
    /// It is zero in format 1.
    pub(crate) game_version: u32,
    /// A recording of format 1 has none.
    pub(crate) fingerprint: Option<u64>,
    pub(crate) ticks_per_second: u32,
    /// The present that its times count from.
    pub(crate) tick: Tick,
    pub(crate) names: BTreeMap<DefinitionKind, BTreeMap<u16, String>>,
    /// How many earlier types each ability's state and data had, where that is any.
    pub(crate) revisions: BTreeMap<Slot, usize>,
}

impl FileContext {
    /// It names the definitions that `is_used` picks.
    pub(crate) fn new<G: Game>(rules: &Rules<G>, tick: Tick, is_used: impl Fn(DefinitionKind, u16) -> bool) -> Self {
        let defs = rules.defs();
        let mut names = BTreeMap::<_, BTreeMap<_, _>>::new();
        for kind in DefinitionKind::ALL {
            let used = (0..u16::MAX).zip(defs.names(kind)).filter(|(number, _)| is_used(kind, *number));
            names.entry(kind).or_default().extend(used.map(|(number, name)| (number, name.to_owned())));
        }
        let mut counts = BTreeMap::new();
        counts.extend(Slot::all(defs).map(|slot| (slot, revisions(defs, slot).len())).filter(|(_, count)| *count > 0));
        Self {
            game_version: rules.version(),
            fingerprint: Some(rules.fingerprint()),
            ticks_per_second: rules.rate().get(),
            tick,
            names,
            revisions: counts,
        }
    }
}

/// The conversions that the ability of `slot` brings along, oldest first.
pub(super) fn revisions(defs: &Definitions, slot: Slot) -> &[Conversion] {
    let Slot::Payload(role, number) = slot else { return &[] };
    match (role, defs.terms(AbilityId::<()>::new(number))) {
        (Role::State, Some(terms)) => &terms.state_revisions,
        (Role::Data, Some(terms)) => &terms.data_revisions,
        _ => &[],
    }
}
