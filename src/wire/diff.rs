//! Finding where one run of bytes differs from another.
//!
//! What is kept stays in order, but may have shifted. So a list that gains at one end and loses at the other costs only
//! what it has gained, and one item that changes among hundreds costs only that. The work is linear in the length.

use std::ops::Range;

/// Fewer equal bytes than this between two changes are cheaper to send again.
const SHORTEST_KEPT: usize = 2;
/// How many equal bytes it takes to notice a shift.
const SHORTEST_SHIFTED: usize = 8;
/// The fewest equal bytes of an anchor.
const ANCHOR: usize = 160;
/// A shift is not looked for if the two agree well again within this many bytes.
const NEAR: usize = 24;
/// How many places with the same hash are tried.
const TRIES: usize = 4;

/// One difference.
pub(super) struct Hunk {
    /// How many bytes are the same since the last.
    pub(super) kept: usize,
    /// How many of the old bytes then go.
    pub(super) dropped: usize,
    /// The new bytes that come in their place.
    pub(super) added: Range<usize>,
}

fn common_length(a: &[u8], b: &[u8]) -> usize {
    let words = a.as_chunks::<8>().0.iter().zip(b.as_chunks::<8>().0);
    let start = 8 * words.take_while(|(a, b)| a == b).count();
    start + a[start..].iter().zip(&b[start..]).take_while(|(a, b)| a == b).count()
}

fn common_end(a: &[u8], b: &[u8]) -> usize {
    let words = a.as_rchunks::<8>().1.iter().rev().zip(b.as_rchunks::<8>().1.iter().rev());
    let end = 8 * words.take_while(|(a, b)| a == b).count();
    let [a, b] = [a, b].map(|bytes| bytes[..bytes.len() - end].iter().rev());
    end + a.zip(b).take_while(|(a, b)| a == b).count()
}

/// A place in the old bytes, and one in the new.
#[derive(Clone, Copy, PartialEq, Eq)]
struct DiffCursor {
    old: usize,
    new: usize,
}

/// The differences between two runs of bytes, in order. What follows the last is the same in both.
///
/// The items of a list are much alike, so a short match may be with the wrong item. An *anchor* is a match that is too
/// long for that. The next one is found first, and short matches count only up to it.
pub(super) struct Hunks<'a> {
    /// These two are without their common end.
    old: &'a [u8],
    new: &'a [u8],
    /// How far they have been gone through, and how many of the bytes before that are the same.
    at: DiffCursor,
    kept: usize,
    /// It is their ends if there is no other.
    anchor: DiffCursor,
    /// It is made when a shift is first looked for.
    index: Option<ByteIndex>,
}

impl<'a> Hunks<'a> {
    pub(super) fn new(old: &'a [u8], new: &'a [u8]) -> Self {
        let start = common_length(old, new);
        let end = common_end(&old[start..], &new[start..]);
        let [old, new] = [old, new].map(|bytes| &bytes[..bytes.len() - end]);
        let at = DiffCursor { old: start, new: start };
        Self { old, new, at, kept: start, anchor: at, index: None }
    }

    fn ends(&self) -> DiffCursor {
        DiffCursor { old: self.old.len(), new: self.new.len() }
    }

    /// How many bytes agree `from` these places on, before those.
    fn agreement(&self, from: DiffCursor, until: DiffCursor) -> usize {
        common_length(self.old.get(from.old..until.old).unwrap_or_default(), &self.new[from.new..until.new])
    }

    /// The same, up to the length of an anchor.
    fn likeness(&self, from: DiffCursor, until: DiffCursor) -> usize {
        self.agreement(from, DiffCursor { new: until.new.min(from.new + ANCHOR), ..until })
    }

    /// The places from here on, with no shift.
    fn unshifted(&self, until: DiffCursor) -> impl Iterator<Item = DiffCursor> + use<> {
        (self.at.old..).zip(self.at.new..until.new).map(|(old, new)| DiffCursor { old, new })
    }

    /// Whether the two soon agree for `length` bytes with no shift, which is then not worth looking for.
    fn agrees_soon(&self, length: usize, until: DiffCursor) -> bool {
        self.unshifted(until).take(NEAR).any(|from| self.likeness(from, until) >= length)
    }

    /// The best of the other places of the bytes at `new`, and for how long they agree there.
    fn shifted(&mut self, new: usize, until: DiffCursor) -> Option<(DiffCursor, usize)> {
        let index = self.index.get_or_insert_with(|| ByteIndex::new(self.old, self.at.old));
        let places = index.places(self.new[new..].first_chunk()?, self.at.old);
        let matches = places.into_iter().flatten().map(|old| DiffCursor { old, new });
        matches.map(|from| (from, self.likeness(from, until))).min_by_key(|(_, length)| ANCHOR - length)
    }

    fn next_anchor(&mut self) -> Option<DiffCursor> {
        let ends = self.ends();
        if ends.old - self.at.old < ANCHOR || ends.new - self.at.new < ANCHOR {
            return None;
        }
        let may_have_shifted = !self.agrees_soon(ANCHOR, ends);
        self.unshifted(ends).find_map(|from| {
            if self.likeness(from, ends) == ANCHOR {
                return Some(from);
            }
            let (shifted, length) = may_have_shifted.then(|| self.shifted(from.new, ends))??;
            (length == ANCHOR).then_some(shifted)
        })
    }

    /// The next short match before the anchor.
    fn next_match(&mut self) -> Option<DiffCursor> {
        let until = self.anchor;
        let may_have_shifted = until.old - self.at.old > NEAR && !self.agrees_soon(NEAR, until);
        self.unshifted(until).find_map(|from| {
            let length = self.likeness(from, until);
            let shifted = may_have_shifted.then(|| self.shifted(from.new, until)).flatten();
            // The old bytes before it are given up, which a short match by chance is not worth.
            let is_worth_it = |&(to, its_length): &(DiffCursor, usize)| {
                its_length >= SHORTEST_SHIFTED.max(length + 4) && 8 * its_length >= to.old - self.at.old
            };
            shifted.filter(is_worth_it).map(|(to, _)| to).or((length >= SHORTEST_KEPT).then_some(from))
        })
    }
}

impl Iterator for Hunks<'_> {
    type Item = Hunk;

    fn next(&mut self) -> Option<Hunk> {
        if self.at == self.ends() {
            return None;
        }
        if self.at.old >= self.anchor.old && self.at.new >= self.anchor.new {
            self.anchor = self.next_anchor().unwrap_or(self.ends());
        }
        let (from, until) = self.next_match().map_or((self.anchor, self.ends()), |from| (from, self.anchor));
        let hunk = Hunk { kept: self.kept, dropped: from.old - self.at.old, added: self.at.new..from.new };
        self.kept = self.agreement(from, until);
        self.at = DiffCursor { old: from.old + self.kept, new: from.new + self.kept };
        Some(hunk)
    }
}

/// The places of each [`SHORTEST_SHIFTED`] bytes in a run, by their hash.
struct ByteIndex {
    /// For each hash, the first place that has not been passed.
    first: Vec<u32>,
    /// For each place, the next with its hash.
    next: Vec<u32>,
}

impl ByteIndex {
    const NOWHERE: u32 = u32::MAX;

    fn new(bytes: &[u8], from: usize) -> Self {
        let buckets = (bytes.len() - from).next_power_of_two();
        let mut index = Self { first: vec![Self::NOWHERE; buckets], next: vec![Self::NOWHERE; bytes.len()] };
        for (place, window) in bytes.array_windows().enumerate().skip(from).rev() {
            let bucket = index.bucket(window);
            index.next[place] = std::mem::replace(&mut index.first[bucket], place as u32);
        }
        index
    }

    fn bucket(&self, bytes: &[u8; SHORTEST_SHIFTED]) -> usize {
        let hash = u64::from_le_bytes(*bytes).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 40;
        hash as usize & (self.first.len() - 1)
    }

    /// The first few places at or after `from` that may have `bytes`. No later call may ask for an earlier place.
    fn places(&mut self, bytes: &[u8; SHORTEST_SHIFTED], from: usize) -> [Option<usize>; TRIES] {
        let bucket = self.bucket(bytes);
        while (self.first[bucket] as usize) < from {
            self.first[bucket] = self.next[self.first[bucket] as usize];
        }
        let mut next = self.first[bucket];
        std::array::from_fn(|_| {
            let place = next as usize;
            next = *self.next.get(place)?;
            Some(place)
        })
    }
}
