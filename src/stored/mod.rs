//! What saves and recordings have in common, and the save of one actor.
//!
//! A save holds actors in their own serde form. A change to that form, or to the envelope here, needs a new format
//! version and a way to read the old one. The fixtures under `tests/fixtures` fail until there is.

mod character;
mod migration;
mod packing;

use std::io;

pub(crate) use character::save_actor;
pub use migration::Migration;
pub(crate) use packing::{Context, Packer, StoredActor, Unpacker};
use serde::Serialize;

use crate::codec::{self, CodecError, Data};
use crate::mark::DefinitionKind;
use crate::world::Unreadable;

/// The most bytes in a save, or in one block of a recording.
pub(crate) const SIZE_LIMIT: usize = 1 << 27;

/// Why a save or a recording could not be made or opened.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum FileError {
    /// The bytes are something else.
    #[error("expected {expected}, and this is {found}")]
    #[non_exhaustive]
    OtherKind {
        /// What was to be opened.
        expected: &'static str,
        /// What they are.
        found: &'static str,
    },
    /// A later release of precast wrote it.
    #[error("it is in format {version}, and this release of precast reads up to {newest}; update precast")]
    #[non_exhaustive]
    Newer {
        /// Its format's version.
        version: u16,
        /// The newest that this release reads.
        newest: u16,
    },
    /// It was cut short or changed.
    #[error("it is damaged: {0}")]
    Damaged(String),
    /// It is past the limit of 128 MiB for a save, or for one part of a recording.
    #[error("it is too large: {size} bytes, and the limit is {SIZE_LIMIT}")]
    #[non_exhaustive]
    TooLarge {
        /// Its size in bytes.
        size: u64,
    },
    /// A save uses these definitions, the rules lack them, and the [`Migration`] does not say what becomes of them.
    #[error("the rules lack {}; rename or discard each in the `Migration`", list(.0))]
    Missing(Vec<(DefinitionKind, String)>),
    /// A recording was made with another tick rate, or with definitions that have since been moved or removed.
    #[error("it was recorded with other rules: {0}")]
    OtherRules(String),
    /// A value of one of the game's own types cannot be encoded, or no longer decodes as that type.
    #[error("{what} does not suit its type: {cause}")]
    #[non_exhaustive]
    BadData {
        /// Which value.
        what: String,
        /// What is wrong with it.
        cause: String,
    },
    /// The actor that was to be saved is gone.
    #[error("there is no such actor")]
    NoActor,
    /// Reading or writing failed.
    #[error("{0}")]
    Io(#[from] io::Error),
}

fn list(missing: &[(DefinitionKind, String)]) -> String {
    missing.iter().map(|(kind, name)| format!("{kind} {name:?}")).collect::<Vec<_>>().join(", ")
}

impl FileError {
    pub(crate) fn damaged(how: impl ToString) -> Self {
        Self::Damaged(how.to_string())
    }

    pub(crate) fn bad_data(what: &str) -> impl Fn(CodecError) -> Self {
        move |cause| Self::BadData { what: what.to_owned(), cause: cause.to_string() }
    }

    pub(crate) fn unreadable(Unreadable { what, cause }: Unreadable) -> Self {
        Self::BadData { what, cause: cause.to_string() }
    }

    pub(crate) fn check_size(size: u64) -> Result<(), Self> {
        if size > SIZE_LIMIT as u64 { Err(Self::TooLarge { size }) } else { Ok(()) }
    }
}

/// Each file starts with eight bytes that name its format, and that format's version.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Format {
    Actor,
    Match,
    Recording,
}

impl Format {
    pub(crate) const HEAD: usize = 10;
    const VERSION: u16 = 1;

    fn magic(self) -> &'static [u8; 8] {
        match self {
            Self::Actor => b"precastA",
            Self::Match => b"precastM",
            Self::Recording => b"precastR",
        }
    }

    fn name(self) -> &'static str {
        match self {
            Self::Actor => "a saved actor",
            Self::Match => "a saved match",
            Self::Recording => "a recording",
        }
    }

    pub(crate) fn head(self) -> Vec<u8> {
        [&self.magic()[..], &Self::VERSION.to_le_bytes()].concat()
    }

    /// Returns what follows the head.
    pub(crate) fn read_head(self, bytes: &[u8]) -> Result<&[u8], FileError> {
        let Some(rest) = bytes.strip_prefix(self.magic()) else {
            let other =
                [Self::Actor, Self::Match, Self::Recording].into_iter().find(|it| bytes.starts_with(it.magic()));
            let found = other.map_or(if bytes.is_empty() { "empty" } else { "no file of precast's" }, Self::name);
            return Err(FileError::OtherKind { expected: self.name(), found });
        };
        let (version, rest) = rest.split_first_chunk().ok_or_else(|| FileError::damaged("it ends in its header"))?;
        match u16::from_le_bytes(*version) {
            Self::VERSION => Ok(rest),
            0 => Err(FileError::damaged("it names no version")),
            version => Err(FileError::Newer { version, newest: Self::VERSION }),
        }
    }

    /// A whole save: the head, a hash, and what that is a hash of.
    pub(crate) fn seal(self, content: &impl Serialize) -> Result<Vec<u8>, FileError> {
        let content = codec::to_bytes(content).map_err(FileError::bad_data("the save"))?;
        let sealed = [&self.head(), &codec::hash(&content).to_le_bytes()[..], &content].concat();
        FileError::check_size(sealed.len() as u64).map(|()| sealed)
    }

    pub(crate) fn open<T: Data>(self, bytes: &[u8]) -> Result<T, FileError> {
        let rest = self.read_head(bytes)?;
        FileError::check_size(bytes.len() as u64)?;
        let is_whole = |(hash, content): &(&[u8; 8], &[u8])| u64::from_le_bytes(**hash) == codec::hash(content);
        let (_, content) = rest
            .split_first_chunk()
            .filter(is_whole)
            .ok_or_else(|| FileError::damaged("it was cut short or changed"))?;
        codec::decode(content).map_err(FileError::damaged)
    }
}
