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
/// A float begins with four bits. They are one of these, or else its exponent counted from the last.
const ZERO: u32 = 0;
/// It makes a direction with the two before it, and only its sign and its rounding follow.
const COMPLETES_DIRECTION: u32 = 14;
const WHOLE_EXPONENT: u32 = 15;
const EXPONENT_BEFORE_SHORT: u32 = 120;
/// The bits for how far the last part of a direction is from the size that the other two leave it.
const ROUNDING_BITS: u32 = 6;
/// A mantissa with no more bits than this before its zeros is sent with their count.
const ROUND_BITS: u32 = 15;

pub(super) fn write(bytes: &[u8], out: &mut Packed) {
    let (floats, left_over) = bytes.as_chunks();
    let as_numbers = |bytes: &[u8]| bytes.iter().map(|byte| size_of_number((*byte).into())).sum::<usize>();
    let as_floats = pack_floats(floats).map(|(_, count)| count as usize).sum::<usize>() + as_numbers(left_over);
    let sizes = [(8 * bytes.len(), PLAIN), (as_numbers(bytes), SMALL), (as_floats, FLOATS)];
    let spelling = sizes.into_iter().min().map_or(PLAIN, |(_, spelling)| spelling);
    out.put_choice(spelling, last_spelling(bytes.len()));
    match spelling {
        PLAIN => bytes.iter().for_each(|byte| out.put((*byte).into(), 8)),
        SMALL => bytes.iter().for_each(|byte| out.put_number((*byte).into())),
        _ => {
            for (bits, count) in pack_floats(floats) {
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
            FLOATS if length - bytes.len() >= 4 => bytes.extend(read_float(bytes.as_chunks().0, from)?.to_le_bytes()),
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

/// The bits of each, and their count.
fn pack_floats(floats: &[[u8; 4]]) -> impl Iterator<Item = (u64, u32)> {
    floats.iter().enumerate().map(|(place, float)| {
        let float = u32::from_le_bytes(*float);
        let alone = pack_float(float);
        pack_last_part(&floats[..place], float).filter(|part| part.1 < alone.1).unwrap_or(alone)
    })
}

/// The least bits that the size of a float may have, if it makes a direction with the two at the end of `before`.
fn least_last_part(before: &[[u8; 4]]) -> Option<u32> {
    let [x, y] = before.last_chunk()?.map(f32::from_le_bytes);
    // These operations round alike on every platform, but the bits of a NaN do not.
    let square = Some(1.0 - x * x - y * y).filter(|square| *square > 0.0)?;
    square.sqrt().to_bits().checked_sub(1 << (ROUNDING_BITS - 1))
}

fn pack_last_part(before: &[[u8; 4]], float: u32) -> Option<(u64, u32)> {
    let rounding = (float << 1 >> 1).checked_sub(least_last_part(before)?).filter(|it| it >> ROUNDING_BITS == 0)?;
    Some(((rounding << 5 | (float >> 31) << 4 | COMPLETES_DIRECTION).into(), 5 + ROUNDING_BITS))
}

fn pack_float(float: u32) -> (u64, u32) {
    if float == 0 {
        return (ZERO.into(), 4);
    }
    let (mut bits, mut count) = (0, 0);
    let mut put = |value: u32, width: u32| {
        bits |= u64::from(value) << count;
        count += width;
    };
    let exponent = float >> MANTISSA_BITS & 0xff;
    match exponent.wrapping_sub(EXPONENT_BEFORE_SHORT) {
        short @ 1..COMPLETES_DIRECTION => put(short, 4),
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

fn read_float(before: &[[u8; 4]], from: &mut PackedReader<'_>) -> Result<u32, Disconnect> {
    let exponent = match from.take(4)? as u32 {
        ZERO => return Ok(0),
        COMPLETES_DIRECTION => {
            let least = least_last_part(before).ok_or_else(malformed)?;
            return Ok((from.take(1)? as u32) << 31 | (least + from.take(ROUNDING_BITS)? as u32));
        }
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
    Ok((sign << 31 | exponent << MANTISSA_BITS | mantissa) as u32)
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
        let floats = [10.0f32, 0.0, -1.0, 37.5, 0.25, 50.0];
        assert!(round_trip(floats.map(f32::to_le_bytes).as_flattened()) < 16 * floats.len());
    }

    #[test]
    fn the_last_part_of_a_direction_is_most_often_short() {
        let rng = &mut Rng::seeded(1);
        let mut size = |scale: f32| {
            let parts = [(); 3].map(|()| rng.range(-1.0..1.0));
            let length = parts.iter().map(|part| part * part).sum::<f32>().sqrt();
            round_trip(parts.map(|part| (scale * part / length).to_le_bytes()).as_flattened())
        };
        let [directions, others] = [1.0, 2.0].map(|scale| (0..500).map(|_| size(scale)).sum::<usize>());
        assert!(directions + 12 * 500 < others, "{directions} {others}");
    }
}
