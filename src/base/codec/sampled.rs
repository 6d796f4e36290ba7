//! What a player's device gave, as every machine will read it.

use super::{CodecError, Data, Payload, Screen};

/// A value that has been through its bytes, so that its author runs on just what the others will.
#[derive(Clone, Debug, Default)]
pub(crate) struct Sampled<T> {
    pub(crate) value: T,
    pub(crate) bytes: Payload,
}

impl<T: Data> Sampled<T> {
    pub(crate) fn new(value: &T, limit: usize) -> Result<Self, CodecError> {
        Self::read(Payload::encode(value)?, limit)
    }

    pub(crate) fn read(bytes: Payload, limit: usize) -> Result<Self, CodecError> {
        match bytes.bytes().len() {
            size if size > limit => Err(CodecError::TooLarge { size, limit }),
            _ => Ok(Self { value: super::decode_screened(bytes.bytes(), Screen::finite())?, bytes }),
        }
    }
}
