//! Each delta of one snapshot, worked out once for all the clients that need it.

use std::ops::Range;

use smallvec::SmallVec;

use super::catalog::Version;
use crate::protocol::write_changes;

struct KnownDelta {
    /// The numbers of the versions that it goes from and to.
    versions: [u64; 2],
    place: Range<usize>,
}

#[derive(Default)]
pub(super) struct Deltas {
    bytes: Vec<u8>,
    /// For each slot of the world.
    known: Vec<SmallVec<[KnownDelta; 3]>>,
}

impl Deltas {
    pub(super) fn reset(&mut self, actors: usize) {
        self.bytes.clear();
        self.known.resize_with(actors, SmallVec::new);
        for known in &mut self.known {
            known.clear();
        }
    }

    /// Where the delta between two versions of the actor at `slot` lies.
    pub(super) fn find_or_write(&mut self, slot: usize, from: &Version, to: &Version) -> Range<usize> {
        let versions = [from.number, to.number];
        if let Some(known) = self.known[slot].iter().find(|known| known.versions == versions) {
            return known.place.clone();
        }
        let start = self.bytes.len();
        write_changes(&from.encoded, &to.encoded, &mut self.bytes);
        let place = start..self.bytes.len();
        self.known[slot].push(KnownDelta { versions, place: place.clone() });
        place
    }

    pub(super) fn get(&self, place: &Range<usize>) -> &[u8] {
        &self.bytes[place.clone()]
    }
}
