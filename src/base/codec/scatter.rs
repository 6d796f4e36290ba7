//! Hashing the small keys of a map.

use std::hash::{BuildHasherDefault, Hasher};

/// It has no seed, so a map's cost is the same on every run.
pub(crate) type Scatter = BuildHasherDefault<Scattered>;

#[derive(Default)]
pub(crate) struct Scattered(u64);

impl Hasher for Scattered {
    #[inline]
    fn finish(&self) -> u64 {
        self.0
    }

    #[inline]
    fn write(&mut self, bytes: &[u8]) {
        let (words, rest) = bytes.as_chunks();
        words.iter().for_each(|word| self.write_u32(u32::from_le_bytes(*word)));
        rest.iter().for_each(|byte| self.write_u32((*byte).into()));
    }

    #[inline]
    fn write_u32(&mut self, word: u32) {
        self.write_u64(word.into());
    }

    #[inline]
    fn write_u64(&mut self, word: u64) {
        // Both halves of the product, since a map goes by the low bits and by the high ones.
        let product = u128::from(self.0 ^ word ^ 0x243f_6a88_85a3_08d3) * 0x9e37_79b9_7f4a_7c15;
        self.0 = product as u64 ^ (product >> 64) as u64;
    }

    #[inline]
    fn write_usize(&mut self, word: usize) {
        self.write_u64(word as u64);
    }
}
