//! How a run of bytes differs from one that the client already has.
//!
//! A patch is a list of hunks. Each says how many bytes are kept, which are added, and how many are dropped for those.
//! The added bytes are a literal, or a *series*: more of the records before them, each told by how it differs from where
//! the two before it were heading. That suits a list of positions or times.

use super::bits::{Packed, PackedReader, malformed};
use super::diff::Hunks;
use super::literal;
use super::motion::{BodyDelta, BodyMotion};
use crate::base::net::Disconnect;

/// Fewer added bytes than this are always a literal.
const SHORTEST_SERIES: usize = 16;
const SHORTEST_RECORD: usize = 4;
const LONGEST_RECORD: usize = 35;
const RECORD_BITS: u32 = 5;

/// The two must differ.
pub(super) fn write(old: &[u8], new: &[u8], out: &mut Packed) {
    let mut hunks = Hunks::new(old, new).peekable();
    while let Some(hunk) = hunks.next() {
        out.put_number(hunk.kept as u64);
        out.put_number(hunk.added.len() as u64);
        write_added(&new[..hunk.added.end], hunk.added.start, out);
        out.put_flag(hunk.dropped != hunk.added.len());
        if hunk.dropped != hunk.added.len() {
            out.put_number(hunk.dropped as u64);
        }
        out.put_flag(hunks.peek().is_some());
    }
}

/// Writes those of `bytes` that come from `start` on.
fn write_added(bytes: &[u8], start: usize, out: &mut Packed) {
    let added = &bytes[start..];
    if added.len() < SHORTEST_SERIES {
        return literal::write(added, out);
    }
    let mut as_literal = Packed::default();
    literal::write(added, &mut as_literal);
    let as_series = record_length(bytes, start).map(|record| pack_series(bytes, start, record));
    let as_series = as_series.filter(|series| series.size() < as_literal.size());
    out.put_flag(as_series.is_some());
    out.append(&as_series.unwrap_or(as_literal));
}

/// The length of the records that the bytes from `start` on seem to be more of. Their high bytes give it away.
fn record_length(bytes: &[u8], start: usize) -> Option<usize> {
    let sample = &bytes[start..bytes.len().min(start + 2 * LONGEST_RECORD)];
    let likeness = |record: usize| sample.iter().zip(&bytes[start - record..]).filter(|(a, b)| a == b).count();
    // Of two that are as good, the last is taken, and the longer may be a multiple of the shorter.
    let best = (SHORTEST_RECORD..=LONGEST_RECORD.min(start / 2)).rev().max_by_key(|record| likeness(*record))?;
    (8 * likeness(best) >= sample.len()).then_some(best)
}

fn pack_series(bytes: &[u8], start: usize, record: usize) -> Packed {
    let mut out = Packed::default();
    out.put((record - SHORTEST_RECORD) as u64, RECORD_BITS);
    for (at, actual) in (start..).step_by(record).zip(bytes[start..].chunks(record)) {
        let expected = expect_record(&bytes[at - 2 * record..at]);
        BodyDelta::between(&expected[..actual.len()], None, actual).write(&mut out);
    }
    out
}

/// The record that would follow `two` if it changed as they did.
fn expect_record(two: &[u8]) -> [u8; LONGEST_RECORD] {
    let (first, second) = two.split_at(two.len() / 2);
    let mut expected = [0; LONGEST_RECORD];
    expected[..second.len()].copy_from_slice(second);
    BodyMotion::new(first, second, 1, 1).inspect(|motion| motion.apply(&mut expected[..second.len()]));
    expected
}

enum Addition {
    Literal(Vec<u8>),
    /// The last record may be cut short.
    Series {
        record: usize,
        length: usize,
        surprises: Vec<BodyDelta>,
    },
}

impl Addition {
    fn read(length: usize, from: &mut PackedReader<'_>) -> Result<Self, Disconnect> {
        if length < SHORTEST_SERIES || !from.flag()? {
            return literal::read(length, from).map(Self::Literal);
        }
        let record = SHORTEST_RECORD + from.take(RECORD_BITS)? as usize;
        let surprises = (0..length.div_ceil(record)).map(|_| BodyDelta::read(from)).collect::<Result<_, _>>()?;
        Ok(Self::Series { record, length, surprises })
    }

    /// `start` is where in `out` the patched bytes begin.
    fn append(&self, out: &mut Vec<u8>, start: usize) -> Result<(), Disconnect> {
        match self {
            Self::Literal(bytes) => out.extend_from_slice(bytes),
            Self::Series { record, .. } if out.len() - start < 2 * record => return Err(malformed()),
            Self::Series { record, length, surprises } => {
                let end = out.len() + length;
                for surprise in surprises {
                    let mut expected = expect_record(&out[out.len() - 2 * record..]);
                    let actual = &mut expected[..(end - out.len()).min(*record)];
                    surprise.apply(actual);
                    out.extend_from_slice(actual);
                }
            }
        }
        Ok(())
    }
}

struct ReadHunk {
    kept: usize,
    added: Addition,
    dropped: usize,
}

/// A patch as it arrives. The default changes nothing.
#[derive(Default)]
pub(super) struct BytePatch(Vec<ReadHunk>);

impl BytePatch {
    pub(super) fn read(from: &mut PackedReader<'_>) -> Result<Self, Disconnect> {
        let mut hunks = Vec::new();
        loop {
            let kept = from.narrow()?;
            let length = from.narrow()?;
            let added = Addition::read(length, from)?;
            let dropped = if from.flag()? { from.narrow()? } else { length };
            hunks.push(ReadHunk { kept, added, dropped });
            if !from.flag()? {
                return Ok(Self(hunks));
            }
        }
    }

    /// Appends what it makes of `old`. No old byte is used twice, so a short patch cannot make a long result.
    pub(super) fn apply(&self, mut old: &[u8], out: &mut Vec<u8>) -> Result<(), Disconnect> {
        let start = out.len();
        for hunk in &self.0 {
            out.extend_from_slice(old.split_off(..hunk.kept).ok_or_else(malformed)?);
            hunk.added.append(out, start)?;
            old.split_off(..hunk.dropped).ok_or_else(malformed)?;
        }
        out.extend_from_slice(old);
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::base::rng::Rng;

    /// The bytes that the patch from `old` to `new` takes. It must give `new`.
    fn round_trip(old: &[u8], new: &[u8]) -> usize {
        let (mut packed, mut wire, mut patched) = (Packed::default(), Vec::new(), Vec::new());
        write(old, new, &mut packed);
        packed.write(&mut wire);
        let mut from = PackedReader::new(&wire);
        BytePatch::read(&mut from).unwrap().apply(old, &mut patched).unwrap();
        assert!(from.is_spent());
        assert_eq!(patched, new);
        wire.len()
    }

    /// Like an effect: an id of its own, and then much that all have in common.
    fn item(rng: &mut Rng) -> Vec<u8> {
        rng.bits().to_le_bytes().into_iter().chain(0..30).collect()
    }

    #[test]
    fn a_few_changes_to_a_long_list_cost_only_the_items_that_they_touch() {
        let rng = &mut Rng::seeded(1);
        for _ in 0..200 {
            let mut items: Vec<_> = (0..250).map(|_| item(rng)).collect();
            let old = items.concat();
            let changes = 1 + rng.below(5) as usize;
            for _ in 0..changes {
                let place = rng.below(items.len() as u32) as usize;
                match rng.below(3) {
                    0 => drop(items.remove(place)),
                    1 => items.insert(place, item(rng)),
                    _ => items[place][20] += 1,
                }
            }
            assert!(round_trip(&old, &items.concat()) <= 60 * changes);
        }
    }

    #[test]
    fn a_trail_that_slides_costs_less_than_half_of_the_points_that_it_gains() {
        let point = |tick: usize| [0.08, 0.0, -0.05].map(|speed: f32| (20.0 + speed * tick as f32).to_le_bytes());
        let trail = |first: usize| (first..first + 180).flat_map(point).flatten().collect::<Vec<_>>();
        for first in 0..50 {
            assert!(round_trip(&trail(first), &trail(first + 12)) < 12 * 12 / 2);
        }
    }

    #[test]
    fn any_cuts_and_splices_of_repetitive_bytes_are_patched_exactly() {
        let rng = &mut Rng::seeded(1);
        for _ in 0..2000 {
            let (period, noise) = (1 + rng.below(40) as usize, rng.range(0.0..0.5));
            let mut bytes = |length| {
                let byte = |at: usize| if rng.chance(noise) { rng.bits() as u8 } else { (at % period) as u8 };
                (0..length).map(byte).collect::<Vec<_>>()
            };
            let (old, other) = (bytes(300), bytes(90));
            let mut new = old.clone();
            for _ in 0..=rng.below(4) {
                let start = rng.below(new.len() as u32 + 1) as usize;
                let end = new.len().min(start + rng.below(90) as usize);
                new.splice(start..end, other[rng.below(91) as usize..].iter().copied());
            }
            if new != old {
                round_trip(&old, &new);
            }
        }
    }
}
