//! Why a value could not be encoded or decoded.

use bincode::error::EncodeError;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
pub(crate) enum CodecError {
    #[error("{0}")]
    Malformed(String),
    #[error("a number is not finite")]
    NotFinite,
    #[error("it takes {size} bytes, and the limit is {limit}")]
    TooLarge { size: usize, limit: usize },
    #[error("its field `{0}` is left out of some values; the likely cause is `#[serde(skip_serializing_if)]`")]
    Skipped(String),
    #[error("a list or a map in it does not give its length; the likely cause is `#[serde(flatten)]`")]
    NoLength,
    #[error("its serde code panicked: {0}")]
    Panicked(String),
}

impl serde::ser::Error for CodecError {
    fn custom<T: std::fmt::Display>(cause: T) -> Self {
        Self::Malformed(cause.to_string())
    }
}

impl From<EncodeError> for CodecError {
    fn from(error: EncodeError) -> Self {
        match error {
            EncodeError::OtherString(cause) => Self::Malformed(cause),
            EncodeError::Serde(bincode::serde::EncodeError::SequenceMustHaveLength) => Self::NoLength,
            other => Self::Malformed(other.to_string()),
        }
    }
}
