//! Numbers packed into as few bits as they need.
//!
//! Runs of whole bytes are kept apart from the bits, so that they are copied and read as they are.

use crate::base::net::Disconnect;

/// Bits, lowest first, and the bytes that go with them.
#[derive(Debug, Default)]
pub(crate) struct Packed {
    words: Vec<u64>,
    /// The bits after the last full word. Those above `used` are zero.
    tail: u64,
    used: u32,
    bytes: Vec<u8>,
}

impl Packed {
    pub(crate) fn clear(&mut self) {
        self.words.clear();
        self.bytes.clear();
        self.tail = 0;
        self.used = 0;
    }

    /// Its size in bits, with its bytes.
    #[inline]
    pub(crate) fn size(&self) -> usize {
        64 * self.words.len() + self.used as usize + 8 * self.bytes.len()
    }

    /// `value` must fit in `count` bits.
    #[inline]
    pub(crate) fn put(&mut self, value: u64, count: u32) {
        self.tail |= value << self.used;
        let room = 64 - self.used;
        if count < room {
            self.used += count;
        } else {
            self.words.push(self.tail);
            self.tail = value.checked_shr(room).unwrap_or(0);
            self.used = count - room;
        }
    }

    #[inline]
    pub(crate) fn put_flag(&mut self, flag: bool) {
        self.put(flag.into(), 1);
    }

    /// One of the choices from zero to `last`. Each takes a bit more than the one before it.
    #[inline]
    pub(crate) fn put_choice(&mut self, choice: u32, last: u32) {
        self.put((1 << choice) - 1, last.min(choice + 1));
    }

    /// A number below `u64::MAX`, in Elias's gamma code. Zero takes one bit, and each doubling two more.
    #[inline]
    pub(crate) fn put_number(&mut self, number: u64) {
        let width = (number + 1).ilog2();
        self.put(1 << width, width + 1);
        self.put(number + 1 - (1 << width), width);
    }

    pub(crate) fn put_bytes(&mut self, write: impl FnOnce(&mut Vec<u8>)) {
        let start = self.bytes.len();
        write(&mut self.bytes);
        self.put_number((self.bytes.len() - start) as u64);
    }

    #[inline]
    pub(crate) fn append(&mut self, other: &Self) {
        for word in &other.words {
            self.put(*word, 64);
        }
        self.put(other.tail, other.used);
        if !other.bytes.is_empty() {
            self.bytes.extend_from_slice(&other.bytes);
        }
    }

    /// How many of the bytes that [`write`](Self::write) appends hold the bits.
    pub(crate) fn packed_len(&self) -> usize {
        8 * self.words.len() + self.used.div_ceil(8) as usize
    }

    pub(crate) fn write(&self, out: &mut Vec<u8>) {
        for word in &self.words {
            out.extend_from_slice(&word.to_le_bytes());
        }
        out.extend_from_slice(&self.tail.to_le_bytes()[..self.used.div_ceil(8) as usize]);
        out.extend_from_slice(&self.bytes);
    }
}

pub(crate) fn malformed() -> Disconnect {
    Disconnect::malformed("an actor's entry is cut short or does not fit its base")
}

/// Reads what a [`Packed`] wrote.
pub(crate) struct PackedReader<'a> {
    bits: &'a [u8],
    position: usize,
    bytes: &'a [u8],
}

impl<'a> PackedReader<'a> {
    pub(crate) fn new(written: &'a [u8], packed_len: usize) -> Result<Self, Disconnect> {
        let (bits, bytes) = written.split_at_checked(packed_len).ok_or_else(malformed)?;
        Ok(Self { bits, position: 0, bytes })
    }

    pub(crate) fn is_spent(&self) -> bool {
        self.bytes.is_empty() && self.position.div_ceil(8) == self.bits.len()
    }

    pub(crate) fn take(&mut self, count: u32) -> Result<u64, Disconnect> {
        let end = self.position + count as usize;
        let bytes = self.bits.get(self.position / 8..end.div_ceil(8)).ok_or_else(malformed)?;
        let window = bytes.iter().rev().fold(0u128, |window, byte| window << 8 | u128::from(*byte));
        let value = window >> (self.position % 8) & ((1 << count) - 1);
        self.position = end;
        Ok(value as u64)
    }

    pub(crate) fn flag(&mut self) -> Result<bool, Disconnect> {
        Ok(self.take(1)? == 1)
    }

    pub(crate) fn choice(&mut self, last: u32) -> Result<u32, Disconnect> {
        let mut choice = 0;
        while choice < last && self.flag()? {
            choice += 1;
        }
        Ok(choice)
    }

    pub(crate) fn number(&mut self) -> Result<u64, Disconnect> {
        for width in 0..64 {
            if self.flag()? {
                return Ok((1 << width) - 1 + self.take(width)?);
            }
        }
        Err(malformed())
    }

    /// A number that must fit a `T`.
    pub(crate) fn narrow<T: TryFrom<u64>>(&mut self) -> Result<T, Disconnect> {
        T::try_from(self.number()?).map_err(|_| malformed())
    }

    pub(crate) fn bytes(&mut self) -> Result<&'a [u8], Disconnect> {
        let length = self.narrow::<usize>()?;
        self.bytes.split_off(..length).ok_or_else(malformed)
    }
}
