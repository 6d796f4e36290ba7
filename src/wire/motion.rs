//! Arithmetic on the bytes of bodies, without knowing their fields.
//!
//! A body is read as one long number, lowest byte first. The difference of two is then the differences of their
//! fields side by side, whether those are integers or floats. It is exact whatever the bytes mean, and short when the
//! fields have changed little.

use smallvec::SmallVec;

use super::bits::{Packed, PackedReader, malformed};
use crate::base::net::Disconnect;

/// The most bytes that a term spans. It is also the usual distance from one field to the next.
const FIELD: usize = 4;
/// The bits of a term's size, by class. The first three classes are named in two bits, and the others in four.
const WIDTHS: [u32; 7] = [2, 4, 6, 9, 13, 20, 32];
const SHORT_CLASSES: u64 = 3;

/// What comes after a term, most usual first.
const NEXT_FIELD: u32 = 0;
const END: u32 = 1;
const FIELD_AFTER_NEXT: u32 = 2;
const ELSEWHERE: u32 = 3;

/// A move of at most one in each of a body's first three fields. That is all the surprise in a `Position` that is the
/// rounding of a straight line, as a bolt's is. It is their three digits in base 3.
#[derive(Clone, Copy)]
pub(crate) struct Nudge(u64);

impl Nudge {
    const PLACES: [u64; 3] = [1, 3, 9];
    const BITS: u32 = 5;

    pub(crate) fn of(motion: &BodyDelta) -> Option<Self> {
        let mut digits = 0;
        for term in &motion.0 {
            let place = Self::PLACES.get(term.at / FIELD).filter(|_| term.at % FIELD == 0 && term.value.abs() == 1)?;
            digits += place * term.value.rem_euclid(3).cast_unsigned();
        }
        Some(Self(digits))
    }

    pub(crate) fn write(self, out: &mut Packed) {
        out.put(self.0, Self::BITS);
    }

    pub(crate) fn read(from: &mut PackedReader<'_>) -> Result<BodyDelta, Disconnect> {
        let digits = from.take(Self::BITS)?;
        let values = Self::PLACES.map(|place| [0, 1, -1][(digits / place % 3) as usize]);
        let terms = (0..).step_by(FIELD).zip(values).map(|(at, value)| ByteTerm { at, value });
        Ok(BodyDelta(terms.filter(|term| term.value != 0).collect()))
    }
}

/// A number that is added at one byte.
#[derive(Clone, Copy)]
struct ByteTerm {
    at: usize,
    value: i64,
}

/// What turns one body into another of the same length. Its terms are in order.
#[derive(Default)]
pub(crate) struct BodyDelta(SmallVec<[ByteTerm; 8]>);

impl BodyDelta {
    pub(crate) fn between(old: &[u8], new: &[u8]) -> Self {
        let mut terms = SmallVec::<[ByteTerm; 8]>::new();
        let mut carry = 0;
        let mut is_in_term = false;
        for (at, (old, new)) in old.iter().zip(new).enumerate() {
            // Digits go from -128 to 127, so that a small step back is one digit too.
            let exact = i64::from(*new) - i64::from(*old) + carry;
            let digit = i64::from(exact as i8);
            carry = (exact - digit) >> 8;
            if digit != 0 {
                match terms.last_mut().filter(|last| is_in_term && at - last.at < FIELD) {
                    Some(last) => last.value += digit << (8 * (at - last.at)),
                    None => terms.push(ByteTerm { at, value: digit }),
                }
            }
            is_in_term = digit != 0;
        }
        Self(terms)
    }

    pub(crate) fn is_none(&self) -> bool {
        self.0.is_empty()
    }

    /// Makes a motion that took `took` ticks into one of `ticks`, at the same speed.
    pub(crate) fn stretch(&mut self, took: u16, ticks: u16) {
        let [took, ticks] = [took, ticks].map(i64::from);
        for term in &mut self.0 {
            term.value = (2 * term.value * ticks + took).div_euclid(2 * took);
        }
    }

    pub(crate) fn apply(&self, body: &mut [u8]) {
        let mut terms = self.0.iter().peekable();
        let mut carry = 0;
        for (at, byte) in body.iter_mut().enumerate() {
            carry += i64::from(*byte) + terms.next_if(|term| term.at == at).map_or(0, |term| term.value);
            *byte = carry as u8;
            carry >>= 8;
        }
    }

    /// About how many bits it takes.
    pub(crate) fn weight(&self) -> u32 {
        self.0.iter().map(|term| 5 + term.value.unsigned_abs().ilog2()).sum()
    }

    pub(crate) fn write(&self, out: &mut Packed) {
        // Places count from a field before the first byte.
        let mut previous = 0;
        for term in &self.0 {
            match term.at + FIELD - previous {
                FIELD => out.put_choice(NEXT_FIELD, ELSEWHERE),
                gap if gap == 2 * FIELD => out.put_choice(FIELD_AFTER_NEXT, ELSEWHERE),
                gap => {
                    out.put_choice(ELSEWHERE, ELSEWHERE);
                    out.put_number(gap as u64 - 1);
                }
            }
            previous = term.at + FIELD;
            write_value(term.value, out);
        }
        out.put_choice(END, ELSEWHERE);
    }

    pub(crate) fn read(from: &mut PackedReader<'_>) -> Result<Self, Disconnect> {
        let mut terms = SmallVec::new();
        let mut place = 0usize;
        loop {
            let gap = match from.choice(ELSEWHERE)? {
                END => return Ok(Self(terms)),
                NEXT_FIELD => FIELD,
                FIELD_AFTER_NEXT => 2 * FIELD,
                _ => from.narrow::<usize>()?.saturating_add(1),
            };
            place = place.saturating_add(gap);
            terms.push(ByteTerm { at: place.checked_sub(FIELD).ok_or_else(malformed)?, value: read_value(from)? });
        }
    }
}

fn write_value(value: i64, out: &mut Packed) {
    let mut size = value.unsigned_abs() - 1;
    let mut class = 0;
    while size >> WIDTHS[class] != 0 {
        size -= 1 << WIDTHS[class];
        class += 1;
    }
    match (class as u64).checked_sub(SHORT_CLASSES) {
        Some(long) => out.put(SHORT_CLASSES | long << 2, 4),
        None => out.put(class as u64, 2),
    }
    out.put(size << 1 | u64::from(value < 0), WIDTHS[class] + 1);
}

fn read_value(from: &mut PackedReader<'_>) -> Result<i64, Disconnect> {
    let mut class = from.take(2)?;
    if class == SHORT_CLASSES {
        class += from.take(2)?;
    }
    let is_negative = from.flag()?;
    let least: u64 = 1 + WIDTHS[..class as usize].iter().map(|width| 1 << width).sum::<u64>();
    let size = (least + from.take(WIDTHS[class as usize])?).cast_signed();
    Ok(if is_negative { -size } else { size })
}
