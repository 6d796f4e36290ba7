//! Numbers packed into as few bits as they need.

use crate::base::net::Disconnect;

/// Bits, lowest first.
#[derive(Debug, Default)]
pub(crate) struct Packed {
    words: Vec<u64>,
    /// The bits after the last full word. Those above `used` are zero.
    tail: u64,
    used: u32,
}

/// A part of a [`Packed`] that begins with a word.
#[derive(Clone, Copy)]
pub(crate) struct Excerpt {
    first_word: usize,
    size: usize,
}

impl Excerpt {
    /// In bits.
    pub(crate) fn size(self) -> usize {
        self.size
    }
}

/// How many bits [`Packed::put_number`] takes for `number`.
pub(super) fn size_of_number(number: u64) -> usize {
    2 * (number + 1).ilog2() as usize + 1
}

impl Packed {
    pub(crate) fn clear(&mut self) {
        self.words.clear();
        self.tail = 0;
        self.used = 0;
    }

    /// In bits.
    #[inline]
    pub(crate) fn size(&self) -> usize {
        64 * self.words.len() + self.used as usize
    }

    /// Its bits and their count, if they do not fill a word.
    pub(crate) fn as_word(&self) -> Option<(u64, u32)> {
        self.words.is_empty().then_some((self.tail, self.used))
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

    /// Puts each value with its count of bits, and returns how many there were. No count may be 64.
    #[inline]
    pub(crate) fn put_each(&mut self, values: impl Iterator<Item = (u64, u32)>) -> usize {
        // These are kept out of memory, where each value would wait for the last to be stored.
        let Self { mut tail, mut used, .. } = *self;
        let mut values_put = 0;
        for (value, count) in values {
            tail |= value << used;
            used += count;
            if used >= 64 {
                self.words.push(tail);
                used -= 64;
                tail = value >> (count - used);
            }
            values_put += 1;
        }
        (self.tail, self.used) = (tail, used);
        values_put
    }

    #[inline]
    pub(super) fn put_flag(&mut self, flag: bool) {
        self.put(flag.into(), 1);
    }

    /// One of the choices from zero to `last`. Each takes a bit more than the one before it.
    #[inline]
    pub(super) fn put_choice(&mut self, choice: u32, last: u32) {
        self.put((1 << choice) - 1, last.min(choice + 1));
    }

    /// A number below `u64::MAX`, in Elias's gamma code. Zero takes one bit, and each doubling two more.
    #[inline]
    pub(super) fn put_number(&mut self, number: u64) {
        let width = (number + 1).ilog2();
        let rest = number + 1 - (1 << width);
        if width < 32 {
            return self.put((rest << 1 | 1) << width, 2 * width + 1);
        }
        self.put(1 << width, width + 1);
        self.put(rest, width);
    }

    #[inline]
    pub(crate) fn append(&mut self, other: &Self) {
        self.put_words(&other.words);
        self.put(other.tail, other.used);
    }

    #[inline]
    fn put_words(&mut self, words: &[u64]) {
        for word in words {
            self.words.push(self.tail | word << self.used);
            // In two steps, since a shift by 64 is not allowed.
            self.tail = word >> 1 >> (63 - self.used);
        }
    }

    /// Ends the excerpt that began when the size was `start`. The size must have been zero, or that after another cut.
    #[inline]
    pub(crate) fn cut(&mut self, start: usize) -> Excerpt {
        let excerpt = Excerpt { first_word: start / 64, size: self.size() - start };
        self.words.push(std::mem::take(&mut self.tail));
        self.used = 0;
        excerpt
    }

    #[inline]
    pub(super) fn append_excerpt(&mut self, source: &Self, excerpt: Excerpt) {
        let end = excerpt.first_word + excerpt.size / 64;
        self.put_words(&source.words[excerpt.first_word..end]);
        self.put(source.words[end], excerpt.size as u32 % 64);
    }

    pub(super) fn write(&self, out: &mut Vec<u8>) {
        out.extend(self.words.iter().flat_map(|word| word.to_le_bytes()));
        out.extend_from_slice(&self.tail.to_le_bytes()[..self.used.div_ceil(8) as usize]);
    }
}

pub(super) fn malformed() -> Disconnect {
    Disconnect::malformed("an actor's entry is cut short or does not fit its base")
}

/// Reads what a [`Packed`] wrote.
pub(super) struct PackedReader<'a> {
    bits: &'a [u8],
    position: usize,
}

impl<'a> PackedReader<'a> {
    pub(super) fn new(bits: &'a [u8]) -> Self {
        Self { bits, position: 0 }
    }

    pub(super) fn is_spent(&self) -> bool {
        self.position.div_ceil(8) == self.bits.len()
    }

    pub(super) fn take(&mut self, count: u32) -> Result<u64, Disconnect> {
        let end = self.position + count as usize;
        let bytes = self.bits.get(self.position / 8..end.div_ceil(8)).ok_or_else(malformed)?;
        let window = bytes.iter().rev().fold(0u128, |window, byte| window << 8 | u128::from(*byte));
        let value = window >> (self.position % 8) & ((1 << count) - 1);
        self.position = end;
        Ok(value as u64)
    }

    pub(super) fn flag(&mut self) -> Result<bool, Disconnect> {
        Ok(self.take(1)? == 1)
    }

    pub(super) fn choice(&mut self, last: u32) -> Result<u32, Disconnect> {
        let mut choice = 0;
        while choice < last && self.flag()? {
            choice += 1;
        }
        Ok(choice)
    }

    pub(super) fn number(&mut self) -> Result<u64, Disconnect> {
        for width in 0..64 {
            if self.flag()? {
                return Ok((1 << width) - 1 + self.take(width)?);
            }
        }
        Err(malformed())
    }

    /// A number that must fit a `T`.
    pub(super) fn narrow<T: TryFrom<u64>>(&mut self) -> Result<T, Disconnect> {
        T::try_from(self.number()?).map_err(|_| malformed())
    }
}
