//! Why a file could not be made or opened.

use std::io;

use crate::base::codec::CodecError;
use crate::base::mark::DefinitionKind;

/// The most bytes in a save, or in one block, tick or full state of a recording.
pub(crate) const SIZE_LIMIT: usize = 1 << 27;

/// Why a save or a recording could not be made or opened.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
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
    /// A later [version](crate::RulesBuilder::version) of the game wrote it, so its values may mean something else.
    #[error("version {version} of the game wrote it, and these rules are version {newest}")]
    #[non_exhaustive]
    NewerGame {
        /// The version that wrote it.
        version: u32,
        /// The rules' version.
        newest: u32,
    },
    /// The [`Migration`](super::Migration) has a step that would also change the files that these rules write.
    #[error(
        "the `Migration` has a step for the versions before {before}, and the rules are version {version}; raise that with `RulesBuilder::version`"
    )]
    #[non_exhaustive]
    VersionNotRaised {
        /// The first version that the step leaves alone.
        before: u32,
        /// The rules' version.
        version: u32,
    },
    /// It was cut short or changed.
    #[error("it is damaged: {0}")]
    Damaged(String),
    /// It is past the limit of 128 MiB for a save or for one part of a recording, or of 8 MiB for one saved actor.
    #[error("it is too large: {size} bytes, and the limit is {limit}")]
    #[non_exhaustive]
    TooLarge {
        /// Its size in bytes.
        size: u64,
        /// The limit that it is past.
        limit: u64,
    },
    /// It uses these definitions, the rules lack them, and the [`Migration`](super::Migration) does not say what becomes
    /// of them. Or the migration itself names them.
    #[error("the rules lack {}; rename or discard each in the `Migration`, or check how that spells it", list(.0))]
    Missing(Vec<(DefinitionKind, String)>),
    /// The [`Migration`](super::Migration) renames a definition whose old name is in use again, and does not say which of
    /// the two the file means.
    #[error(
        "the `Migration` renames {kind} {name:?}, and the rules have both names; give the versions from before the name was used again to `Migration::reuse`"
    )]
    #[non_exhaustive]
    NameReused {
        /// The definition's kind.
        kind: DefinitionKind,
        /// The name that it had.
        name: String,
    },
    /// A recording was made with another tick rate, or with numbers that today's definitions cannot take.
    #[error("it was recorded with other rules: {0}")]
    OtherRules(String),
    /// A value of one of the game's own types cannot be encoded, or cannot be read as today's type.
    #[error("{what} does not suit its type: {cause}")]
    #[non_exhaustive]
    BadData {
        /// Which value.
        what: String,
        /// The type, the field, and what is wrong with it.
        cause: String,
    },
    /// The actor that was to be saved is gone.
    #[error("there is no such actor")]
    NoActor,
    /// A peer's recording ended before the peer had any state of the match.
    #[error("the recording ended before it had a state of the match")]
    NothingRecorded,
    /// Reading or writing failed.
    #[error("{message}")]
    #[non_exhaustive]
    Io {
        /// The kind of failure.
        kind: io::ErrorKind,
        /// What the system said.
        message: String,
    },
}

fn list(missing: &[(DefinitionKind, String)]) -> String {
    missing.iter().map(|(kind, name)| format!("{kind} {name:?}")).collect::<Vec<_>>().join(", ")
}

impl From<io::Error> for FileError {
    fn from(error: io::Error) -> Self {
        Self::Io { kind: error.kind(), message: error.to_string() }
    }
}

impl FileError {
    pub(crate) fn damaged(how: impl ToString) -> Self {
        Self::Damaged(how.to_string())
    }

    pub(crate) fn bad_data(what: &str) -> impl Fn(CodecError) -> Self {
        move |cause| Self::BadData { what: what.to_owned(), cause: cause.to_string() }
    }

    pub(crate) fn check_size(size: u64, limit: usize) -> Result<(), Self> {
        let limit = limit as u64;
        if size > limit { Err(Self::TooLarge { size, limit }) } else { Ok(()) }
    }
}
