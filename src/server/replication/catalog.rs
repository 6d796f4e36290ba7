//! Each actor encoded once for each audience, and each delta worked out once for all the clients that need it.

use std::ops::Range;
use std::sync::Arc;

use smallvec::SmallVec;

use crate::actor::Actor;
use crate::id::{ActorId, Audience};
use crate::protocol::{Encoded, write_changes};
use crate::world::{Fault, Game, Rules, World};

/// One encoding of one actor.
pub(super) struct Version {
    /// No two versions have the same number.
    pub(super) number: u64,
    encoded: Encoded,
}

struct Edition {
    version: Arc<Version>,
    /// Deltas to `version` that are in the catalog's buffer, by the number of their base.
    deltas: SmallVec<[(u64, Range<usize>); 2]>,
}

struct Entry {
    id: ActorId,
    public: Edition,
    private: Edition,
}

pub(in crate::server) struct Catalog<G: Game> {
    /// In the order of the world's slots.
    entries: Vec<Entry>,
    earlier: Vec<Entry>,
    blank: Arc<Version>,
    versions: u64,
    deltas: Vec<u8>,
    projected: Actor<G::Body>,
    scratch: Encoded,
}

impl<G: Game> Catalog<G> {
    pub(in crate::server) fn new(rules: &Rules<G>) -> Self {
        Self {
            entries: Vec::new(),
            earlier: Vec::new(),
            blank: Arc::new(Version { number: 0, encoded: Encoded::blank::<G::Body>(rules.defs()) }),
            versions: 0,
            deltas: Vec::new(),
            projected: Actor::bare(ActorId::NOBODY, G::Body::default()),
            scratch: Encoded::default(),
        }
    }

    /// Encodes the actors that have been written to. One whose bytes are as before keeps its version.
    pub(super) fn refresh(&mut self, rules: &Rules<G>, world: &mut World<G::Body>, mut report: impl FnMut(Fault)) {
        self.deltas.clear();
        std::mem::swap(&mut self.entries, &mut self.earlier);
        let mut earlier = self.earlier.drain(..).peekable();
        for slot in 0..world.ids().len() {
            let actor = world.at_mut(slot);
            while earlier.next_if(|entry| entry.id < actor.id).is_some() {}
            let blank = || Edition { version: Arc::clone(&self.blank), deltas: SmallVec::new() };
            let known = earlier.next_if(|entry| entry.id == actor.id);
            let mut entry = known.unwrap_or_else(|| Entry { id: actor.id, public: blank(), private: blank() });
            let stale = !std::mem::replace(&mut actor.notes.encoded, true);
            for (edition, audience) in [(&mut entry.public, Audience::Everyone), (&mut entry.private, Audience::Owner)]
            {
                edition.deltas.clear();
                if stale && (audience == Audience::Everyone || actor.roles.owner.is_some()) {
                    rules.project(actor, audience, &mut self.projected);
                    match self.scratch.write(&self.projected) {
                        Ok(()) if self.scratch == edition.version.encoded => {}
                        Ok(()) => {
                            self.versions += 1;
                            edition.version =
                                Arc::new(Version { number: self.versions, encoded: self.scratch.clone() });
                        }
                        Err(error) => report(Fault::BadData { what: actor.id.to_string(), cause: error.to_string() }),
                    }
                }
            }
            self.entries.push(entry);
        }
    }

    pub(super) fn version(&self, slot: usize, owned: bool) -> &Arc<Version> {
        let entry = &self.entries[slot];
        if owned { &entry.private.version } else { &entry.public.version }
    }

    /// Where the delta from `base` to the present version lies in [`deltas`](Self::deltas).
    pub(super) fn delta(&mut self, slot: usize, owned: bool, base: Option<&Version>) -> Range<usize> {
        let (entry, base) = (&mut self.entries[slot], base.unwrap_or(&self.blank));
        let edition = if owned { &mut entry.private } else { &mut entry.public };
        if let Some((_, range)) = edition.deltas.iter().find(|delta| delta.0 == base.number) {
            return range.clone();
        }
        let start = self.deltas.len();
        write_changes(&base.encoded, &edition.version.encoded, &mut self.deltas);
        edition.deltas.push((base.number, start..self.deltas.len()));
        start..self.deltas.len()
    }

    pub(super) fn deltas(&self) -> &[u8] {
        &self.deltas
    }
}
