//! A user's value, stored as bytes.

use std::fmt;
use std::io::{self, Write};
use std::sync::Arc;

use serde::de::Error;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use smallvec::SmallVec;

use super::{CodecError, Data};

const INLINE: usize = 46;

/// An encoded value. Cloning one never allocates, which is what keeps a replay from allocating.
#[derive(Clone)]
pub(crate) enum Payload {
    Inline { len: u8, bytes: [u8; INLINE] },
    Shared(Arc<[u8]>),
}

/// Holds an encoding on the stack while it is small.
#[derive(Default)]
struct Draft(SmallVec<[u8; 256]>);

impl Write for Draft {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.extend_from_slice(bytes);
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
        let mut draft = Draft::default();
        super::encode(value, &mut draft)?;
        if self.bytes() != draft.0.as_slice() {
            *self = Self::from_bytes(&draft.0)?;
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
