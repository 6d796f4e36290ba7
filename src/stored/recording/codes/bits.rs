//! A stream of bits, lowest first. Bytes go among them, so that whatever is left of a block that was cut off can be read.

use super::Unread;

/// How many bits name a place in a list of `count`.
pub(in crate::stored::recording) fn place_bits(count: usize) -> u32 {
    count.next_power_of_two().ilog2()
}

#[derive(Default)]
pub(in crate::stored::recording) struct BitWriter {
    bytes: Vec<u8>,
    /// The fewer than 32 bits that follow the bytes.
    tail: u64,
    tail_length: u32,
}

impl BitWriter {
    /// `value` must fit in `count` bits, which are at most 32.
    #[inline]
    pub(in crate::stored::recording) fn put(&mut self, value: u64, count: u32) {
        self.tail |= value << self.tail_length;
        self.tail_length += count;
        if self.tail_length >= 32 {
            self.bytes.extend_from_slice(&(self.tail as u32).to_le_bytes());
            self.tail >>= 32;
            self.tail_length -= 32;
        }
    }

    #[inline]
    pub(in crate::stored::recording) fn flag(&mut self, flag: bool) {
        self.put(flag.into(), 1);
    }

    /// So many ones, and then a zero unless it is the `last` choice.
    #[inline]
    pub(in crate::stored::recording) fn choice(&mut self, choice: u32, last: u32) {
        self.put((1 << choice) - 1, last.min(choice + 1));
    }

    /// A count of bytes or of values in a block, in Elias's gamma code. Those are far below 2³¹.
    #[inline]
    pub(in crate::stored::recording) fn count(&mut self, count: usize) {
        let number = count as u64 + 1;
        let width = number.ilog2();
        self.put(1 << width, width + 1);
        self.put(number ^ 1 << width, width);
    }

    pub(in crate::stored::recording) fn bytes(&mut self, bytes: &[u8]) {
        self.count(bytes.len());
        bytes.iter().for_each(|byte| self.put((*byte).into(), 8));
    }

    pub(in crate::stored::recording) fn byte_count(&self) -> usize {
        self.bytes.len()
    }

    /// All that has been written, filled up to a byte.
    pub(in crate::stored::recording) fn take(&mut self) -> Vec<u8> {
        let Self { mut bytes, tail, tail_length } = std::mem::take(self);
        bytes.extend_from_slice(&tail.to_le_bytes()[..tail_length.div_ceil(8) as usize]);
        bytes
    }
}

#[derive(Default)]
pub(in crate::stored::recording) struct BitReader {
    bytes: Vec<u8>,
    position: usize,
}

impl BitReader {
    pub(in crate::stored::recording) fn new(bytes: Vec<u8>) -> Self {
        Self { bytes, position: 0 }
    }

    /// At most 64 bits.
    pub(in crate::stored::recording) fn take(&mut self, count: u32) -> Result<u64, Unread> {
        let (start, shift) = (self.position / 8, self.position % 8);
        self.position += count as usize;
        let bytes = self.bytes.get(start..self.position.div_ceil(8)).ok_or(Unread::Garbled)?;
        let mut window = [0; 16];
        window[..bytes.len()].copy_from_slice(bytes);
        Ok((u128::from_le_bytes(window) >> shift & ((1 << count) - 1)) as u64)
    }

    pub(in crate::stored::recording) fn flag(&mut self) -> Result<bool, Unread> {
        let byte = self.bytes.get(self.position / 8).ok_or(Unread::Garbled)?;
        let flag = byte >> (self.position % 8) & 1 == 1;
        self.position += 1;
        Ok(flag)
    }

    pub(in crate::stored::recording) fn choice(&mut self, last: u32) -> Result<u32, Unread> {
        let mut choice = 0;
        while choice < last && self.flag()? {
            choice += 1;
        }
        Ok(choice)
    }

    pub(in crate::stored::recording) fn count(&mut self) -> Result<usize, Unread> {
        let mut width = 0;
        while !self.flag()? {
            width += 1;
            if width == 31 {
                return Err(Unread::Garbled);
            }
        }
        Ok((1 << width | self.take(width)? as usize) - 1)
    }

    pub(in crate::stored::recording) fn bytes(&mut self) -> Result<Vec<u8>, Unread> {
        (0..self.count()?).map(|_| Ok(self.take(8)? as u8)).collect()
    }
}
