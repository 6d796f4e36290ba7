//! Subtracting two runs of bytes of one length, each taken as one long number with its lowest byte first.
//!
//! That gives the differences of their fields side by side, whether those are integers or floats. Only the *terms* that
//! are not zero are written: where each starts, and its signed value of up to four bytes.

use smallvec::SmallVec;

use super::{BitReader, BitWriter, Unread};

/// The most bytes in a term, and the usual distance from one to the next.
const FIELD: usize = 4;

/// Where the next term is.
const ONE_FIELD_ON: u32 = 0;
const NOWHERE: u32 = 1;
const TWO_FIELDS_ON: u32 = 2;
const COUNTED: u32 = 3;

/// A term's size falls in the first of these ranges that holds it, each of so many bits. Its range is named in two
/// bits, or from the fourth on in four.
const RANGES: [u32; 7] = [2, 4, 6, 9, 13, 20, 32];
const FIRST_LONG: usize = 3;

/// Each term's first byte and its value, in order.
#[derive(Default)]
pub(super) struct ByteDelta(SmallVec<[(usize, i64); 8]>);

impl ByteDelta {
    pub(super) fn between(old: &[u8], new: &[u8]) -> Self {
        let mut difference = Self::default();
        let mut carry = 0;
        let mut at = 0;
        let length = old.len().min(new.len());
        while at < length {
            if carry == 0 && old[at] == new[at] {
                at += 1;
                continue;
            }
            // A term runs until a digit is zero. Digits are signed, so that a small step back is short too.
            let start = at;
            let mut value = 0;
            while at < length.min(start + FIELD) {
                let exact = i64::from(new[at]) - i64::from(old[at]) + carry;
                let digit = i64::from(exact as i8);
                carry = (exact - digit) >> 8;
                value += digit << (8 * (at - start));
                at += 1;
                if digit == 0 {
                    break;
                }
            }
            if value != 0 {
                difference.0.push((start, value));
            }
        }
        difference
    }

    pub(super) fn add_to(&self, bytes: &mut [u8]) {
        let mut terms = self.0.iter().peekable();
        let mut carry = 0;
        let first = terms.peek().map_or(bytes.len(), |(start, _)| *start);
        for (at, byte) in bytes.iter_mut().enumerate().skip(first) {
            carry += i64::from(*byte) + terms.next_if(|(start, _)| *start == at).map_or(0, |(_, value)| *value);
            *byte = carry as u8;
            carry >>= 8;
        }
    }

    /// About how many bits it takes.
    pub(super) fn cost(&self) -> u32 {
        self.0.iter().map(|(_, value)| 5 + value.unsigned_abs().ilog2()).sum()
    }

    pub(super) fn write(&self, out: &mut BitWriter) {
        // The first distance counts from a field before the first byte.
        let mut previous = 0;
        for &(start, value) in &self.0 {
            let distance = start + FIELD - previous;
            previous = start + FIELD;
            if distance == FIELD {
                out.choice(ONE_FIELD_ON, COUNTED);
            } else if distance == 2 * FIELD {
                out.choice(TWO_FIELDS_ON, COUNTED);
            } else {
                out.choice(COUNTED, COUNTED);
                out.count(distance - 1);
            }
            write_term(value, out);
        }
        out.choice(NOWHERE, COUNTED);
    }

    /// Reads one for a run of `length` bytes.
    pub(super) fn read(length: usize, from: &mut BitReader) -> Result<Self, Unread> {
        let mut difference = Self::default();
        let mut previous = 0;
        loop {
            previous += match from.choice(COUNTED)? {
                NOWHERE => return Ok(difference),
                ONE_FIELD_ON => FIELD,
                TWO_FIELDS_ON => 2 * FIELD,
                _ => from.count()? + 1,
            };
            let start = previous.checked_sub(FIELD).filter(|start| *start < length).ok_or(Unread::Garbled)?;
            difference.0.push((start, read_term(from)?));
        }
    }
}

fn write_term(value: i64, out: &mut BitWriter) {
    let mut above_least = value.unsigned_abs() - 1;
    let mut range = 0;
    while above_least >= 1 << RANGES[range] {
        above_least -= 1 << RANGES[range];
        range += 1;
    }
    out.put(range.min(FIRST_LONG) as u64, 2);
    if range >= FIRST_LONG {
        out.put((range - FIRST_LONG) as u64, 2);
    }
    out.flag(value < 0);
    out.put(above_least, RANGES[range]);
}

fn read_term(from: &mut BitReader) -> Result<i64, Unread> {
    let mut range = from.take(2)? as usize;
    if range == FIRST_LONG {
        range += from.take(2)? as usize;
    }
    let sign = if from.flag()? { -1 } else { 1 };
    let least = RANGES[..range].iter().fold(1, |least, bits| least + (1i64 << bits));
    Ok(sign * (least + from.take(RANGES[range])?.cast_signed()))
}
