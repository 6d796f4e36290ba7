//! Arithmetic on the bytes of bodies, without knowing their fields.
//!
//! Each 16 bytes of a body are read as one long number, lowest byte first. The difference of two is then the
//! differences of their fields side by side, whether those are integers or floats. It is exact whatever the bytes
//! mean, and short when the fields have changed little.

use std::ops::Range;

use smallvec::SmallVec;

use super::bits::{Packed, PackedReader, malformed};
use crate::base::net::Disconnect;

/// The bytes of one long number.
const BLOCK: usize = 16;
/// The most bytes that a term spans. It is also the usual distance from one field to the next.
const FIELD: usize = 4;

/// The usual sets of a body's first four fields that surprise, with a bit for each: the height of a walker on uneven
/// ground, a position and a facing, a height and a facing, a position, and one on flat ground.
const USUAL_FIELDS: [u64; 5] = [0b0010, 0b1111, 0b1010, 0b0111, 0b0101];

/// Where a term outside those fields is, most usual first.
const NEXT_FIELD: u32 = 0;
const END: u32 = 1;
const ELSEWHERE: u32 = 2;

/// A class of sizes: its code, the bits of that code, and the bits of a size in it. Each begins where the last ends.
type SizeClass = (u64, u32, u32);

const ANY_SIZES: &[SizeClass] = &[
    (0b00, 2, 1),
    (0b10, 2, 2),
    (0b001, 3, 4),
    (0b101, 3, 6),
    (0b011, 3, 8),
    (0b0111, 4, 11),
    (0b01111, 5, 15),
    (0b011111, 6, 21),
    (0b111111, 6, 32),
];
/// The second field is most often a height, which changes its pace slowly.
const HEIGHT_SIZES: &[SizeClass] = &[
    (0b0, 1, 2),
    (0b01, 2, 3),
    (0b011, 3, 4),
    (0b0111, 4, 8),
    (0b001111, 6, 11),
    (0b101111, 6, 15),
    (0b011111, 6, 21),
    (0b111111, 6, 32),
];
/// The fourth is most often an `Angle`, which is off by its rounding or by much of a turn.
const FACING_SIZES: &[SizeClass] =
    &[(0b00, 2, 1), (0b011, 3, 8), (0b10, 2, 11), (0b01, 2, 15), (0b0111, 4, 21), (0b1111, 4, 32)];

fn size_classes(at: usize) -> &'static [SizeClass] {
    match at {
        4 => HEIGHT_SIZES,
        12 => FACING_SIZES,
        _ => ANY_SIZES,
    }
}

/// A move of at most one in each of a body's first three fields. That is all the surprise in a `Position` that is the
/// rounding of a straight line, as a bolt's is.
#[derive(Clone, Copy)]
pub(super) struct Nudge {
    /// A bit for each field that moves.
    fields: u64,
    /// A bit for each of those, which says whether it goes down.
    signs: u64,
}

impl Nudge {
    /// In the order of their codes. One field is likelier than two.
    const FIELDS: [u64; 7] = [0b001, 0b100, 0b010, 0b101, 0b011, 0b110, 0b111];
    const CODES: [(u64, u32); 7] =
        [(0b00, 2), (0b10, 2), (0b01, 2), (0b0011, 4), (0b1011, 4), (0b0111, 4), (0b1111, 4)];

    /// There is none for a greater `motion`.
    #[inline]
    pub(super) fn of(motion: &BodyDelta) -> Option<Self> {
        let mut nudge = Self { fields: 0, signs: 0 };
        for (place, term) in motion.0.iter().enumerate() {
            let field = term.field().filter(|field| *field < 3 && term.value.abs() == 1)?;
            nudge.fields |= 1 << field;
            nudge.signs |= u64::from(term.value < 0) << place;
        }
        Some(nudge)
    }

    /// It must move a field.
    pub(super) fn write(self, out: &mut Packed) {
        let place = Self::FIELDS.iter().position(|fields| *fields == self.fields).unwrap_or_default();
        let (code, length) = Self::CODES[place];
        out.put(code | self.signs << length, length + self.fields.count_ones());
    }

    pub(super) fn read(from: &mut PackedReader<'_>) -> Result<BodyDelta, Disconnect> {
        let fields = Self::FIELDS[read_code(Self::CODES.into_iter(), from)?];
        let term = |field| Ok(ByteTerm { at: field * FIELD, value: if from.flag()? { -1 } else { 1 } });
        (0..3).filter(|field| fields >> field & 1 == 1).map(term).collect::<Result<_, _>>().map(BodyDelta)
    }
}

/// The place of the next code among `codes`, of which none begins with another.
fn read_code(
    codes: impl Iterator<Item = (u64, u32)> + Clone,
    from: &mut PackedReader<'_>,
) -> Result<usize, Disconnect> {
    let mut code = 0;
    for length in 1..u64::BITS {
        code |= from.take(1)? << (length - 1);
        if let Some(place) = codes.clone().position(|known| known == (code, length)) {
            return Ok(place);
        }
    }
    Err(malformed())
}

/// A number that is added at one byte.
#[derive(Clone, Copy)]
struct ByteTerm {
    at: usize,
    value: i64,
}

impl ByteTerm {
    /// Which of the first four fields it is, if it is one.
    fn field(self) -> Option<usize> {
        (self.at < BLOCK && self.at.is_multiple_of(FIELD)).then_some(self.at / FIELD)
    }

    #[inline]
    fn write_value(self, out: &mut Packed) {
        let mut size = self.value.unsigned_abs() - 1;
        for &(code, length, width) in size_classes(self.at) {
            if size >> width == 0 {
                return out.put(code | (size << 1 | u64::from(self.value < 0)) << length, length + width + 1);
            }
            size -= 1 << width;
        }
    }

    /// Reads the value of the one `at` a place.
    fn read(at: usize, from: &mut PackedReader<'_>) -> Result<Self, Disconnect> {
        let classes = size_classes(at);
        let class = read_code(classes.iter().map(|&(code, length, _)| (code, length)), from)?;
        let is_negative = from.flag()?;
        let least: u64 = 1 + classes[..class].iter().map(|(.., width)| 1 << width).sum::<u64>();
        let size = (least + from.take(classes[class].2)?).cast_signed();
        Ok(Self { at, value: if is_negative { -size } else { size } })
    }
}

/// Up to 16 bytes as a number.
#[inline]
fn load(bytes: &[u8]) -> u128 {
    match bytes.first_chunk().zip(bytes.last_chunk()) {
        // The two halves overlap, which spares a copy of an unknown length.
        Some((low, high)) => {
            u128::from(u64::from_le_bytes(*low)) | u128::from(u64::from_le_bytes(*high)) << (8 * (bytes.len() - 8))
        }
        None => bytes.iter().rev().fold(0, |number, byte| number << 8 | u128::from(*byte)),
    }
}

/// Adds `number` to up to 16 bytes.
#[inline]
fn add(number: u128, bytes: &mut [u8]) {
    let sum = load(bytes).wrapping_add(number);
    match bytes.len().checked_sub(8) {
        Some(high) => {
            bytes[high..].copy_from_slice(&((sum >> (8 * high)) as u64).to_le_bytes());
            bytes[..8].copy_from_slice(&(sum as u64).to_le_bytes());
        }
        None => bytes.iter_mut().zip(sum.to_le_bytes()).for_each(|(byte, new)| *byte = new),
    }
}

/// The terms of a `difference` between two numbers of `length` bytes. Each is a run of digits that are not zero.
#[inline]
fn terms(difference: u128, length: usize) -> impl Iterator<Item = ByteTerm> {
    const BIAS: u128 = u128::from_le_bytes([0x80; BLOCK]);
    // Digits go from -128 to 127, so that a small step back is one digit too.
    let mut digits = (difference.wrapping_add(BIAS) ^ BIAS) & (u128::MAX >> (8 * (BLOCK - length)));
    std::iter::from_fn(move || {
        let shift = (digits != 0).then(|| digits.trailing_zeros() & !7)?;
        let word = (digits >> shift) as u32;
        let zero_digits = word.wrapping_sub(0x0101_0101) & !word & 0x8080_8080;
        let mask = ((1u64 << (zero_digits.trailing_zeros() & !7)) - 1) as u32;
        digits ^= u128::from(word & mask) << shift;
        let value = i64::from((word ^ 0x8080_8080) & mask) - i64::from(0x8080_8080 & mask);
        Some(ByteTerm { at: shift as usize / 8, value })
    })
}

/// The motion of a body that went `from` some bytes `to` others as long in `took` ticks, and goes on for `ticks`.
#[derive(Clone, Copy)]
pub(super) struct BodyMotion<'a> {
    from: &'a [u8],
    to: &'a [u8],
    took: i64,
    ticks: i64,
}

impl<'a> BodyMotion<'a> {
    /// There is none if the bodies differ in length, or the times are too long to say anything.
    #[inline]
    pub(super) fn new(from: &'a [u8], to: &'a [u8], took: u64, ticks: u64) -> Option<Self> {
        let (Ok(took @ 1..), Ok(ticks)) = (u16::try_from(took), u16::try_from(ticks)) else { return None };
        (from.len() == to.len()).then_some(Self { from, to, took: took.into(), ticks: ticks.into() })
    }

    /// What it adds to the long number in these bytes of a body.
    #[inline]
    fn offset(self, bytes: Range<usize>) -> u128 {
        let Self { took, ticks, .. } = self;
        let step = load(&self.to[bytes.clone()]).wrapping_sub(load(&self.from[bytes.clone()]));
        if ticks % took == 0 {
            return step.wrapping_mul((ticks / took) as u128);
        }
        let stretched = terms(step, bytes.len()).map(|term| {
            let value = (2 * term.value * ticks + took).div_euclid(2 * took);
            i128::from(value).cast_unsigned() << (8 * term.at)
        });
        stretched.fold(0, u128::wrapping_add)
    }

    /// Moves a `body` of its length on.
    pub(super) fn apply(self, body: &mut [u8]) {
        blocks(body.len()).for_each(|bytes| add(self.offset(bytes.clone()), &mut body[bytes]));
    }
}

/// The bytes of each long number in a body of this `length`.
#[inline]
fn blocks(length: usize) -> impl Iterator<Item = Range<usize>> {
    (0..length.div_ceil(BLOCK)).map(move |block| block * BLOCK..length.min((block + 1) * BLOCK))
}

/// What turns one body into another of the same length.
#[derive(Default)]
pub(super) struct BodyDelta(SmallVec<[ByteTerm; 6]>);

impl BodyDelta {
    /// From `old`, once `motion` has moved it on, to `new`.
    #[inline]
    pub(super) fn between(old: &[u8], motion: Option<BodyMotion<'_>>, new: &[u8]) -> Self {
        let mut delta = Self::default();
        for bytes in blocks(new.len()) {
            let offset = motion.map_or(0, |motion| motion.offset(bytes.clone()));
            let expected = load(&old[bytes.clone()]).wrapping_add(offset);
            for term in terms(load(&new[bytes.clone()]).wrapping_sub(expected), bytes.len()) {
                delta.0.push(ByteTerm { at: bytes.start + term.at, ..term });
            }
        }
        delta
    }

    pub(super) fn is_none(&self) -> bool {
        self.0.is_empty()
    }

    /// A term past the end of `body` does nothing.
    pub(super) fn apply(&self, body: &mut [u8]) {
        for term in &self.0 {
            if let Some(block) = body.chunks_mut(BLOCK).nth(term.at / BLOCK) {
                add(i128::from(term.value).cast_unsigned() << (8 * (term.at % BLOCK)), block);
            }
        }
    }

    /// About how many bits it takes.
    pub(super) fn weight(&self) -> u32 {
        self.0.iter().map(|term| 5 + term.value.unsigned_abs().ilog2()).sum()
    }

    /// It names those of the first four fields that have terms, and gives their values. Any other terms follow, each with
    /// its place.
    pub(super) fn write(&self, out: &mut Packed) {
        let fields = self.0.iter().filter_map(|term| term.field()).fold(0u64, |fields, field| fields | 1 << field);
        let has_others = fields.count_ones() as usize != self.0.len();
        let usual = USUAL_FIELDS.iter().position(|usual| *usual == fields).filter(|_| !has_others);
        out.put_choice(usual.unwrap_or(USUAL_FIELDS.len()) as u32, USUAL_FIELDS.len() as u32);
        if usual.is_none() {
            out.put(fields, 4);
            out.put_flag(has_others);
        }
        for term in self.0.iter().filter(|term| term.field().is_some()) {
            term.write_value(out);
        }
        if has_others {
            self.write_others(out);
        }
    }

    fn write_others(&self, out: &mut Packed) {
        let mut previous = None;
        for term in self.0.iter().filter(|term| term.field().is_none()) {
            if term.at == previous.map_or(BLOCK, |previous| previous + FIELD) {
                out.put_choice(NEXT_FIELD, ELSEWHERE);
            } else {
                out.put_choice(ELSEWHERE, ELSEWHERE);
                out.put_number((term.at - previous.unwrap_or(0) - 1) as u64);
            }
            previous = Some(term.at);
            term.write_value(out);
        }
        out.put_choice(END, ELSEWHERE);
    }

    pub(super) fn read(from: &mut PackedReader<'_>) -> Result<Self, Disconnect> {
        let (fields, has_others) = match USUAL_FIELDS.get(from.choice(USUAL_FIELDS.len() as u32)? as usize) {
            Some(fields) => (*fields, false),
            None => (from.take(4)?, from.flag()?),
        };
        let mut delta = Self::default();
        for field in (0..4).filter(|field| fields >> field & 1 == 1) {
            delta.0.push(ByteTerm::read(field * FIELD, from)?);
        }
        if has_others {
            delta.read_others(from)?;
        }
        Ok(delta)
    }

    fn read_others(&mut self, from: &mut PackedReader<'_>) -> Result<(), Disconnect> {
        let mut previous: Option<usize> = None;
        loop {
            let at = match from.choice(ELSEWHERE)? {
                END => return Ok(()),
                NEXT_FIELD => previous.map_or(BLOCK, |previous| previous.saturating_add(FIELD)),
                _ => previous.unwrap_or(0).saturating_add(from.narrow()?).saturating_add(1),
            };
            previous = Some(at);
            self.0.push(ByteTerm::read(at, from)?);
        }
    }
}
