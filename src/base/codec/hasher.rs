//! Hashing a value with no bytes in between, for what is hashed on every tick.

use bincode::config;
use bincode::enc::write::Writer;
use bincode::error::EncodeError;
use serde::Serialize;

use super::CodecError;

/// A running hash that is the same on every machine and in every release. A change to any one number changes it.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct StableHasher(u64);

impl StableHasher {
    #[inline]
    pub(crate) fn word(&mut self, word: u64) {
        self.0 = (self.0.rotate_left(26) ^ word).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    }

    #[inline]
    pub(crate) fn value<T: Serialize + ?Sized>(&mut self, value: &T) -> Result<(), CodecError> {
        Ok(bincode::serde::encode_into_writer(value, self, config::standard().with_fixed_int_encoding())?)
    }

    pub(crate) fn finish(self) -> u64 {
        super::mix([self.0])
    }
}

impl Writer for StableHasher {
    #[inline]
    fn write(&mut self, bytes: &[u8]) -> Result<(), EncodeError> {
        let (words, rest) = bytes.as_chunks();
        for word in words {
            self.word(u64::from_le_bytes(*word));
        }
        if !rest.is_empty() {
            self.word(rest.iter().rev().fold(0, |word, byte| word << 8 | u64::from(*byte)));
        }
        Ok(())
    }
}
