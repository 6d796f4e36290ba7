//! The bit codes of recordings, in both formats. They are stored data, so they never change, and the wire has its own.

mod bits;
mod difference;
mod lane;

pub(super) use bits::{BitReader, BitWriter, place_bits};
pub(super) use lane::{Lane, SPLICE};

use crate::base::codec::CodecError;
use crate::stored::FileError;

/// Why a tick or a full state could not be read.
pub(super) enum Unread {
    /// The bits are not what a recorder writes, or they end too soon.
    Garbled,
    Refused(FileError),
}

impl From<CodecError> for Unread {
    fn from(_: CodecError) -> Self {
        Self::Garbled
    }
}

impl From<FileError> for Unread {
    fn from(error: FileError) -> Self {
        Self::Refused(error)
    }
}

impl Unread {
    pub(super) fn into_error(self) -> FileError {
        match self {
            Self::Garbled => FileError::damaged("a block does not hold what it should"),
            Self::Refused(error) => error,
        }
    }
}
