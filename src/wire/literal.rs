//! Bytes that the client has nothing to compare with, in the shortest of three spellings.
//!
//! The reader must know how many there are.

use super::bits::{Packed, PackedReader, malformed, size_of_number};
use crate::base::net::Disconnect;

/// Eight bits a byte.
const PLAIN: u32 = 0;
/// Each byte as a number. Tags, flags and counts are mostly zeros and ones.
const SMALL: u32 = 1;
/// Each four bytes as a float, and any that are left over as numbers. An amount or a point is of a moderate size, and
/// often round.
const FLOATS: u32 = 2;

const MANTISSA_BITS: u32 = 23;
/// A short exponent is 0 for the float zero, 15 before a whole exponent, and otherwise counts from this one.
const EXPONENT_BEFORE_SHORT: u32 = 120;
const WHOLE_EXPONENT: u32 = 15;
/// A mantissa with no more bits than this before its zeros is sent with their count.
const ROUND_BITS: u32 = 15;

pub(super) fn write(bytes: &[u8], out: &mut Packed) {
    let (floats, left_over) = bytes.as_chunks();
    let as_numbers = |bytes: &[u8]| bytes.iter().map(|byte| size_of_number((*byte).into())).sum::<usize>();
    let as_floats = floats.iter().map(|float| pack_float(*float).1 as usize).sum::<usize>() + as_numbers(left_over);
    let sizes = [(8 * bytes.len(), PLAIN), (as_numbers(bytes), SMALL), (as_floats, FLOATS)];
    let spelling = sizes.into_iter().min().map_or(PLAIN, |(_, spelling)| spelling);
    out.put_choice(spelling, last_spelling(bytes.len()));
    match spelling {
        PLAIN => bytes.iter().for_each(|byte| out.put((*byte).into(), 8)),
        SMALL => bytes.iter().for_each(|byte| out.put_number((*byte).into())),
        _ => {
            for (bits, count) in floats.iter().map(|float| pack_float(*float)) {
                out.put(bits, count);
            }
            left_over.iter().for_each(|byte| out.put_number((*byte).into()));
        }
    }
}

pub(super) fn read(length: usize, from: &mut PackedReader<'_>) -> Result<Vec<u8>, Disconnect> {
    let spelling = from.choice(last_spelling(length))?;
    // It grows as the bits are read, since the length is only a claim.
    let mut bytes = Vec::new();
    while bytes.len() < length {
        match spelling {
            PLAIN => bytes.push(from.take(8)? as u8),
            FLOATS if length - bytes.len() >= 4 => bytes.extend(read_float(from)?),
            _ => bytes.push(from.narrow()?),
        }
    }
    Ok(bytes)
}

/// The spellings after this one could be no shorter for so few bytes.
fn last_spelling(length: usize) -> u32 {
    match length {
        0 => PLAIN,
        1..4 => SMALL,
        _ => FLOATS,
    }
}

/// Its bits, and their count.
fn pack_float(bytes: [u8; 4]) -> (u64, u32) {
    let float = u32::from_le_bytes(bytes);
    if float == 0 {
        return (0, 4);
    }
    let (mut bits, mut count) = (0, 0);
    let mut put = |value: u32, width: u32| {
        bits |= u64::from(value) << count;
        count += width;
    };
    let exponent = float >> MANTISSA_BITS & 0xff;
    match exponent.wrapping_sub(EXPONENT_BEFORE_SHORT) {
        short @ 1..WHOLE_EXPONENT => put(short, 4),
        _ => put(exponent << 4 | WHOLE_EXPONENT, 12),
    }
    put(float >> 31, 1);
    let mantissa = float & ((1 << MANTISSA_BITS) - 1);
    let length = MANTISSA_BITS.saturating_sub(mantissa.trailing_zeros());
    put((length <= ROUND_BITS).into(), 1);
    if length <= ROUND_BITS {
        put(length, 4);
        // The last of its bits is a one, or the mantissa would be shorter.
        put(mantissa >> (MANTISSA_BITS - length) >> 1, length.saturating_sub(1));
    } else {
        put(mantissa, MANTISSA_BITS);
    }
    (bits, count)
}

fn read_float(from: &mut PackedReader<'_>) -> Result<[u8; 4], Disconnect> {
    let exponent = match from.take(4)? as u32 {
        0 => return Ok([0; 4]),
        WHOLE_EXPONENT => from.take(8)?,
        short => (EXPONENT_BEFORE_SHORT + short).into(),
    };
    let sign = from.take(1)?;
    let mantissa = match from.flag()? {
        false => from.take(MANTISSA_BITS)?,
        true => match from.take(4)? as u32 {
            0 => 0,
            length => (from.take(length - 1)? << 1 | 1) << (MANTISSA_BITS - length),
        },
    };
    let float = u32::try_from(sign << 31 | exponent << MANTISSA_BITS | mantissa).map_err(|_| malformed())?;
    Ok(float.to_le_bytes())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::base::rng::Rng;

    /// The size in bits of `bytes`, which must read back as they were.
    fn round_trip(bytes: &[u8]) -> usize {
        let (mut packed, mut wire) = (Packed::default(), Vec::new());
        write(bytes, &mut packed);
        packed.write(&mut wire);
        let mut from = PackedReader::new(&wire);
        assert_eq!(read(bytes.len(), &mut from).as_deref(), Ok(bytes));
        assert!(from.is_spent());
        packed.size()
    }

    #[test]
    fn any_bytes_read_back_and_take_at_most_two_bits_more_than_their_own() {
        let rng = &mut Rng::seeded(1);
        for _ in 0..2000 {
            let word = |_| match rng.below(5) {
                0 => rng.bits() as u32,
                1 => (rng.bits() as u32) << rng.below(32),
                2 => rng.range(-200.0..200.0).to_bits() >> rng.below(24) << rng.below(2),
                3 => (rng.range(-9.0..9.0) * 8.0).round().to_bits(),
                _ => rng.below(3),
            };
            let mut bytes: Vec<u8> = (0..5).map(word).flat_map(u32::to_le_bytes).collect();
            bytes.truncate(rng.below(21) as usize);
            assert!(round_trip(&bytes) <= 8 * bytes.len() + 2);
        }
    }

    #[test]
    fn round_floats_take_under_half_of_their_bits() {
        let floats = [10.0f32, 0.0, -1.0, 37.5, 0.25, 100.0];
        assert!(round_trip(floats.map(f32::to_le_bytes).as_flattened()) < 16 * floats.len());
    }
}
