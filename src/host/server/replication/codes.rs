//! Each state of one snapshot, packed once for all the clients that need it.

use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{OnceLock, PoisonError};

use super::catalog::{Catalog, Listing};
use super::foresight::{Edition, Handling};
use crate::base::tick::Tick;
use crate::wire::{Bases, Encoded, Known, Packed, Versions, pack_whole};

/// What a state is told against.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Baseline {
    Bases(Bases),
    Blank,
    /// The same, with how the actor began.
    BlankWithBirth,
}

/// All that an actor's packed state depends on.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Recipe {
    pub(super) edition: Edition,
    /// It is the state in which the actor ended.
    pub(super) is_last: bool,
    pub(super) baseline: Baseline,
}

pub(super) struct Code {
    pub(super) recipe: Recipe,
    /// There is none if the actor cannot be encoded, or the base is no longer kept.
    pub(super) packed: Option<Packed>,
    /// How many clients it has been sent to, while bytes are being counted.
    uses: AtomicU32,
    next: OnceLock<Box<Code>>,
}

impl Code {
    pub(super) fn count_use(&self) {
        self.uses.fetch_add(1, Ordering::Relaxed);
    }

    pub(super) fn uses(&self) -> u32 {
        self.uses.load(Ordering::Relaxed)
    }
}

/// A list that any thread may add to. A code depends only on its recipe, so it does not matter which does.
#[derive(Default)]
pub(super) struct Codes(OnceLock<Code>);

impl Codes {
    pub(super) fn clear(&mut self) {
        // One at a time, since dropping a long list at once would recurse.
        let mut next = self.0.take().and_then(|code| code.next.into_inner());
        while let Some(code) = next {
            next = code.next.into_inner();
        }
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = &Code> {
        std::iter::successors(self.0.get(), |code| code.next.get().map(|next| &**next))
    }
}

impl Listing {
    /// The actor's state at `tick`, packed by `recipe`.
    #[inline]
    pub(super) fn code(&self, catalog: &Catalog, recipe: Recipe, tick: Tick) -> &Code {
        let make = || {
            let packed = self.pack(catalog, recipe, tick);
            Code { recipe, packed, uses: AtomicU32::new(0), next: OnceLock::new() }
        };
        let mut code = self.codes.0.get_or_init(make);
        while code.recipe != recipe {
            code = code.next.get_or_init(|| Box::new(make()));
        }
        code
    }

    #[inline(never)]
    fn pack(&self, catalog: &Catalog, recipe: Recipe, tick: Tick) -> Option<Packed> {
        self.compare(catalog, recipe, tick, |known, state, tick| {
            if let Baseline::Bases(_) = recipe.baseline {
                let mut packed = Packed::default();
                known.write_changes(state, &mut packed);
                return packed;
            }
            let birth = self.birth.as_ref().filter(|_| recipe.baseline == Baseline::BlankWithBirth);
            pack_whole(self.id, known.base(), state, birth, tick)
        })
    }

    /// Shows `look` what a client knows by `recipe`, the state that it is to be told, and the tick of that.
    pub(super) fn compare<T>(
        &self,
        catalog: &Catalog,
        recipe: Recipe,
        tick: Tick,
        look: impl FnOnce(Known<'_>, &Encoded, Tick) -> T,
    ) -> Option<T> {
        self.with_versions(recipe.edition, |versions| {
            let (tick, state) = match &self.death {
                Some((last, state)) if recipe.is_last => (*last, state),
                _ => (tick, &versions.newest()?.1),
            };
            let known = match recipe.baseline {
                Baseline::Bases(bases) => versions.known(bases, self.birth.as_ref(), tick)?,
                Baseline::Blank | Baseline::BlankWithBirth => Known::still(&catalog.blank),
            };
            Some(look(known, state, tick))
        })
    }

    fn with_versions<T>(&self, edition: Edition, look: impl FnOnce(&Versions) -> Option<T>) -> Option<T> {
        match edition.among_foreseen() {
            None if edition.is_allied => look(&self.allied),
            Some(index) => look(&self.foreseen.lock().unwrap_or_else(PoisonError::into_inner).as_ref()?[index].1),
            None if edition.handling == Handling::Owned => look(&self.owned),
            None => look(&self.watched),
        }
    }

    /// The tick since which an edition has been as it is.
    #[inline]
    pub(super) fn unchanged_since(&self, edition: Edition) -> Tick {
        if edition == Edition::WATCHED {
            return self.watched_since;
        }
        self.with_versions(edition, |versions| Some(versions.newest()?.0)).unwrap_or(Tick::NEVER)
    }
}
