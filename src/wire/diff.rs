//! Finding where one run of bytes differs from another.
//!
//! What is kept stays in order, but may have shifted. So a list that gains at one end and loses at the other costs only
//! what it has gained, and one item that changes among hundreds costs only that. The work is linear in the length.

use std::ops::Range;

/// Fewer equal bytes than this between two changes are cheaper to send again.
const SHORTEST_KEPT: usize = 2;
/// How many equal bytes it takes to notice a shift.
const SHORTEST_SHIFTED: usize = 8;
/// A match is not followed further than this to judge it.
const CONVINCING: usize = 64;
/// A shift is not looked for if the two agree again within this many bytes, for at least as many.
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

/// The differences between two runs of bytes, in order. What follows the last is the same in both.
pub(super) struct Hunks<'a> {
    /// These two are without their common end.
    old: &'a [u8],
    new: &'a [u8],
    /// How far each has been gone through.
    old_at: usize,
    new_at: usize,
    kept: usize,
    /// It is made when a shift is first looked for.
    index: Option<ByteIndex>,
}

impl<'a> Hunks<'a> {
    pub(super) fn new(old: &'a [u8], new: &'a [u8]) -> Self {
        let start = common_length(old, new);
        let end = common_end(&old[start..], &new[start..]);
        let [old, new] = [old, new].map(|bytes| &bytes[..bytes.len() - end]);
        Self { old, new, old_at: start, new_at: start, kept: start, index: None }
    }

    /// How many bytes agree at these places, up to [`CONVINCING`].
    fn agreement(&self, old_at: usize, new_at: usize) -> usize {
        let new = &self.new[new_at..];
        common_length(self.old.get(old_at..).unwrap_or_default(), &new[..new.len().min(CONVINCING)])
    }

    /// The places in the old and the new from which the two agree again.
    fn next_match(&mut self) -> Option<(usize, usize)> {
        let unshifted = (self.old_at..).zip(self.new_at..self.new.len());
        let may_have_shifted = self.old.len() - self.old_at > NEAR
            && !unshifted.clone().take(NEAR).any(|(old_at, new_at)| self.agreement(old_at, new_at) >= NEAR);
        for (old_at, new_at) in unshifted {
            let agreement = self.agreement(old_at, new_at);
            if may_have_shifted && let Some(shifted) = self.find_shifted(new_at, agreement) {
                return Some((shifted, new_at));
            }
            if agreement >= SHORTEST_KEPT {
                return Some((old_at, new_at));
            }
        }
        None
    }

    /// Where the bytes at `new_at` were, if they match there for clearly longer than the `rival` does.
    fn find_shifted(&mut self, new_at: usize, rival: usize) -> Option<usize> {
        let from = self.old_at;
        let index = self.index.get_or_insert_with(|| ByteIndex::new(self.old, from));
        let places = index.places(self.new[new_at..].first_chunk()?, from);
        let matches = places.into_iter().flatten().map(|place| (self.agreement(place, new_at), place));
        // The old bytes before it are given up, which a short match by chance is not worth.
        let is_worth_it = |&(length, place): &(usize, usize)| {
            length >= SHORTEST_SHIFTED.max(rival + 4) && (length == CONVINCING || 8 * length >= place - from)
        };
        matches.filter(is_worth_it).min_by_key(|&(length, place)| (CONVINCING - length, place)).map(|(_, place)| place)
    }
}

impl Iterator for Hunks<'_> {
    type Item = Hunk;

    fn next(&mut self) -> Option<Hunk> {
        let ends = (self.old.len(), self.new.len());
        if (self.old_at, self.new_at) == ends {
            return None;
        }
        let (old_at, new_at) = self.next_match().unwrap_or(ends);
        let hunk = Hunk { kept: self.kept, dropped: old_at - self.old_at, added: self.new_at..new_at };
        self.kept = common_length(&self.old[old_at..], &self.new[new_at..]);
        self.old_at = old_at + self.kept;
        self.new_at = new_at + self.kept;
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
