//! An actor's entry in an update: how its bytes differ from those that the client already has.
//!
//! An entry is the gap from the id before it, a byte with a bit for each changed section and one for "the
//! base is named", the base's age if it is, and then each changed section as one of:
//!
//! - a *patch*, if its length is the same: for each run of 7 bytes that has a change, a byte with a bit
//!   for each changed byte, and then those bytes. A section of more than two runs first says which.
//! - a *splice*: how much of the start and the end is kept, and the bytes between.
//!
//! The top bit of a section's first byte tells the two apart.

use super::sections::{ACTOR_LIMIT, Encoded, SECTIONS};
use crate::id::ActorId;
use crate::net::Disconnect;

const NAMED_BASE: u8 = 1 << SECTIONS;
const SPLICE: u8 = 0x80;
const RUN: usize = 7;
const SHORT: usize = 2 * RUN;

/// Which bytes an entry is a change to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Base {
    /// The actor as the update's own base carried it.
    Common,
    /// The actor as the update of this many ticks earlier carried it.
    Aged(u64),
    /// A new actor.
    Blank,
}

// bincode spends 3 bytes on any number above 250, and an update is mostly small numbers.
fn write_number(mut number: u64, out: &mut Vec<u8>) {
    while number >= 0x80 {
        out.push(number as u8 | 0x80);
        number >>= 7;
    }
    out.push(number as u8);
}

/// How many bytes a number takes in an entry.
pub(crate) fn number_len(number: u64) -> usize {
    (number | 1).ilog2() as usize / 7 + 1
}

/// Starts an entry, and appends `changes`, which [`write_changes`] made.
#[inline]
pub(crate) fn write_head(id: ActorId, previous: ActorId, base: Base, changes: &[u8], out: &mut Vec<u8>) {
    write_number(id.0 - previous.0, out);
    let age = match base {
        Base::Common => return out.extend_from_slice(changes),
        Base::Aged(age) => age,
        Base::Blank => 0,
    };
    out.push(changes[0] | NAMED_BASE);
    write_number(age, out);
    out.extend_from_slice(&changes[1..]);
}

/// Appends the part of an entry that is the same for every client that has `old`.
pub(crate) fn write_changes(old: &Encoded, new: &Encoded, out: &mut Vec<u8>) {
    let flags = out.len();
    out.push(0);
    for index in 0..SECTIONS {
        let old = old.section(index);
        let new = new.section(index);
        if old != new {
            out[flags] |= 1 << index;
            if old.len() == new.len() { write_patch(old, new, out) } else { write_splice(old, new, out) }
        }
    }
}

/// Undoes [`write_changes`], for changes that stand alone.
pub(crate) fn read_changes(old: &Encoded, changes: &[u8], new: &mut Encoded) -> Result<(), Disconnect> {
    let mut entry = Entries::new(changes);
    entry.sections = entry.byte()?;
    entry.apply(old, new)
}

fn mask(bits: impl Iterator<Item = bool>) -> u8 {
    bits.enumerate().fold(0, |mask, (bit, set)| mask | u8::from(set) << bit)
}

fn write_patch(old: &[u8], new: &[u8], out: &mut Vec<u8>) {
    for (old, new_group) in old.chunks(RUN * RUN).zip(new.chunks(RUN * RUN)) {
        let runs = old.chunks(RUN).zip(new_group.chunks(RUN));
        if new.len() > SHORT {
            out.push(mask(runs.clone().map(|(old, new)| old != new)));
        }
        for (old, run) in runs.filter(|(old, run)| new.len() <= SHORT || old != run) {
            out.push(mask(old.iter().zip(run).map(|(old, new)| old != new)));
            out.extend(old.iter().zip(run).filter(|(old, new)| old != new).map(|pair| pair.1));
        }
    }
}

fn write_splice(old: &[u8], new: &[u8], out: &mut Vec<u8>) {
    // A list starts with its length, which is what has changed, so the first byte is always sent.
    let first = new.first();
    let old = old.get(1..).unwrap_or_default();
    let new = new.get(1..).unwrap_or_default();
    out.push(SPLICE | u8::from(first.is_some()));
    out.extend(first);
    let start = old.iter().zip(new).take_while(|(old, new)| old == new).count();
    let end = old[start..].iter().rev().zip(new[start..].iter().rev()).take_while(|(old, new)| old == new).count();
    let middle = &new[start..new.len() - end];
    for number in [start, end, middle.len()] {
        write_number(number as u64, out);
    }
    out.extend_from_slice(middle);
}

/// Reads the entries of one update.
pub(crate) struct Entries<'a> {
    rest: &'a [u8],
    previous: ActorId,
    sections: u8,
}

fn malformed() -> Disconnect {
    Disconnect::malformed("an actor's entry is cut short or does not fit its base")
}

impl<'a> Entries<'a> {
    pub(crate) fn new(bytes: &'a [u8]) -> Self {
        Self { rest: bytes, previous: ActorId::NOBODY, sections: 0 }
    }

    fn byte(&mut self) -> Result<u8, Disconnect> {
        self.rest.split_off_first().copied().ok_or_else(malformed)
    }

    fn number(&mut self) -> Result<u64, Disconnect> {
        let mut number = 0;
        for shift in (0..64).step_by(7) {
            let byte = self.byte()?;
            number |= u64::from(byte & 0x7f) << shift;
            if byte < 0x80 {
                return Ok(number);
            }
        }
        Err(malformed())
    }

    fn length(&mut self) -> Result<usize, Disconnect> {
        usize::try_from(self.number()?).map_err(|_| malformed())
    }

    /// The next entry's actor and base. Call [`apply`](Self::apply) before asking again.
    pub(crate) fn next(&mut self) -> Result<Option<(ActorId, Base)>, Disconnect> {
        if self.rest.is_empty() {
            return Ok(None);
        }
        let gap = self.number()?;
        self.previous = ActorId(self.previous.0.checked_add(gap).filter(|_| gap > 0).ok_or_else(malformed)?);
        self.sections = self.byte()?;
        let base = match self.sections & NAMED_BASE {
            0 => Base::Common,
            _ => Some(self.number()?).filter(|age| *age > 0).map_or(Base::Blank, Base::Aged),
        };
        Ok(Some((self.previous, base)))
    }

    pub(crate) fn apply(&mut self, old: &Encoded, new: &mut Encoded) -> Result<(), Disconnect> {
        new.bytes.clear();
        for index in 0..SECTIONS {
            let old = old.section(index);
            let start = new.bytes.len();
            let changed = self.sections & 1 << index != 0;
            if changed && self.rest.first().ok_or_else(malformed)? & SPLICE != 0 {
                self.splice(old, &mut new.bytes)?;
            } else {
                new.bytes.extend_from_slice(old);
                if changed {
                    self.patch(&mut new.bytes[start..])?;
                }
            }
            new.ends[index] = new.bytes.len();
        }
        if new.bytes.len() > ACTOR_LIMIT { Err(malformed()) } else { Ok(()) }
    }

    fn patch(&mut self, section: &mut [u8]) -> Result<(), Disconnect> {
        let short = section.len() <= SHORT;
        for group in section.chunks_mut(RUN * RUN) {
            let runs = if short { u8::MAX } else { self.byte()? };
            for (_, run) in group.chunks_mut(RUN).enumerate().filter(|(bit, _)| runs & 1 << bit != 0) {
                let bytes = self.byte()?;
                for (_, byte) in run.iter_mut().enumerate().filter(|(bit, _)| bytes & 1 << bit != 0) {
                    *byte = self.byte()?;
                }
            }
        }
        Ok(())
    }

    fn splice(&mut self, old: &[u8], out: &mut Vec<u8>) -> Result<(), Disconnect> {
        if self.byte()? != SPLICE {
            out.push(self.byte()?);
        }
        let start = self.length()?;
        let end = self.length()?;
        let middle = self.length()?;
        let (kept, old) = old.get(1..).unwrap_or_default().split_at_checked(start).ok_or_else(malformed)?;
        out.extend_from_slice(kept);
        out.extend_from_slice(self.rest.split_off(..middle).ok_or_else(malformed)?);
        out.extend_from_slice(&old[old.len().checked_sub(end).ok_or_else(malformed)?..]);
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use proptest::collection::vec;
    use proptest::prelude::*;

    use super::*;

    fn encoded(sections: &[Vec<u8>]) -> Encoded {
        let mut encoded = Encoded::default();
        for (index, section) in sections.iter().enumerate() {
            encoded.bytes.extend(section);
            encoded.ends[index] = encoded.bytes.len();
        }
        encoded
    }

    /// Few lengths and few values, so that patches, splices and unchanged sections are all common.
    fn sections() -> impl Strategy<Value = Vec<Vec<u8>>> {
        let length = prop::sample::select(vec![0, 1, 14, 15, 120]);
        vec(length.prop_flat_map(|length| vec(prop_oneof![9 => Just(0u8), 1 => any::<u8>()], length)), SECTIONS)
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn a_delta_applied_to_its_base_gives_the_new_bytes(old in sections(), new in sections(), id in 1..u64::MAX, age in 1..9999u64) {
            let (old, new, mut changes, mut wire) = (encoded(&old), encoded(&new), Vec::new(), Vec::new());
            write_changes(&old, &new, &mut changes);
            write_head(ActorId(id), ActorId::NOBODY, Base::Aged(age), &changes, &mut wire);
            let (mut entries, mut read) = (Entries::new(&wire), Encoded::default());
            prop_assert_eq!(entries.next(), Ok(Some((ActorId(id), Base::Aged(age)))));
            prop_assert_eq!(entries.apply(&old, &mut read), Ok(()));
            prop_assert_eq!(read, new);
            prop_assert_eq!(entries.next(), Ok(None));
        }

        #[test]
        fn a_random_delta_grows_its_base_by_no_more_than_its_own_length(old in sections(), wire in vec(any::<u8>(), 0..80)) {
            let (old, mut entries, mut read) = (encoded(&old), Entries::new(&wire), Encoded::default());
            if matches!(entries.next(), Ok(Some(_))) {
                let _either_way = entries.apply(&old, &mut read);
            }
            prop_assert!(read.bytes.len() <= old.bytes.len() + wire.len());
        }
    }
}
