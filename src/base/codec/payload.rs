//! A user's value, stored as bytes.

use std::fmt;
use std::io::{self, Write};
use std::sync::Arc;

use serde::de::Error;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::{CodecError, Data};

const INLINE: usize = 46;
const ON_STACK: usize = 256;

/// An encoded value. Cloning one never allocates, which is what keeps a replay from allocating.
#[derive(Clone)]
pub(crate) enum Payload {
    Inline { len: u8, bytes: [u8; INLINE] },
    Shared(Arc<[u8]>),
}

/// Holds an encoding on the stack while it is small.
///
/// An encoder writes a few bytes at a time, and a `SmallVec` takes about 100 instructions for each such write.
struct Draft {
    /// All that has been written, on the stack or not.
    len: usize,
    stack: [u8; ON_STACK],
    /// The whole encoding, once it has outgrown the stack.
    heap: Vec<u8>,
}

impl Draft {
    fn new() -> Self {
        Self { len: 0, stack: [0; ON_STACK], heap: Vec::new() }
    }

    fn bytes(&self) -> &[u8] {
        self.stack.get(..self.len).unwrap_or(&self.heap)
    }

    #[cold]
    fn spill(&mut self, bytes: &[u8]) {
        if let Some(on_stack) = self.stack.get(..self.len) {
            self.heap.extend_from_slice(on_stack);
        }
        self.heap.extend_from_slice(bytes);
    }
}

impl Write for Draft {
    #[inline]
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let end = self.len + bytes.len();
        match self.stack.get_mut(self.len..end) {
            Some(room) => room.copy_from_slice(bytes),
            None => self.spill(bytes),
        }
        self.len = end;
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Payload {
    /// The most bytes that a payload may take.
    pub(crate) const LIMIT: usize = 4096;

    pub(crate) fn encode<T: Serialize + ?Sized>(value: &T) -> Result<Self, CodecError> {
        let mut payload = Self::default();
        payload.set(value)?;
        Ok(payload)
    }

    /// Replaces the value, and keeps the storage if the bytes are the same.
    pub(crate) fn set<T: Serialize + ?Sized>(&mut self, value: &T) -> Result<(), CodecError> {
        let mut draft = Draft::new();
        super::encode(value, &mut draft)?;
        if self.bytes() != draft.bytes() {
            *self = Self::from_bytes(draft.bytes())?;
        }
        Ok(())
    }

    pub(crate) fn from_bytes(source: &[u8]) -> Result<Self, CodecError> {
        match source.len() {
            len @ ..=INLINE => {
                let mut bytes = [0; INLINE];
                bytes[..len].copy_from_slice(source);
                Ok(Self::Inline { len: len as u8, bytes })
            }
            ..=Self::LIMIT => Ok(Self::Shared(source.into())),
            size => Err(CodecError::TooLarge { size, limit: Self::LIMIT }),
        }
    }

    pub(crate) fn decode<T: Data>(&self) -> Result<T, CodecError> {
        super::decode(self.bytes())
    }

    pub(crate) fn bytes(&self) -> &[u8] {
        match self {
            Self::Inline { len, bytes } => &bytes[..usize::from(*len)],
            Self::Shared(bytes) => bytes,
        }
    }
}

impl Default for Payload {
    fn default() -> Self {
        Self::Inline { len: 0, bytes: [0; INLINE] }
    }
}

impl PartialEq for Payload {
    fn eq(&self, other: &Self) -> bool {
        self.bytes() == other.bytes()
    }
}

impl fmt::Debug for Payload {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:02x?}", self.bytes())
    }
}

impl Serialize for Payload {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_bytes(self.bytes())
    }
}

impl<'de> Deserialize<'de> for Payload {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        // A text format writes bytes as a list of numbers, which cannot be borrowed.
        let payload = match deserializer.is_human_readable() {
            true => Self::from_bytes(&Vec::deserialize(deserializer)?),
            false => Self::from_bytes(<&[u8]>::deserialize(deserializer)?),
        };
        payload.map_err(D::Error::custom)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_value_is_whole_wherever_it_outgrows_the_stack() {
        for before in 0..2 * ON_STACK {
            let value = (vec![7_u8; before], 1.5_f64, String::new(), "x".repeat(9));
            assert_eq!(Payload::encode(&value).unwrap().decode::<(Vec<u8>, f64, String, String)>().unwrap(), value);
        }
    }
}
