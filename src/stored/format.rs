//! How a file starts.

use super::FileError;

/// The versions of the format that this release reads. It writes the last.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Version {
    One = 1,
    Two = 2,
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
    const VERSION: u16 = Version::Two as u16;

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

    /// Returns the version, and what follows the head.
    pub(crate) fn read_head(self, bytes: &[u8]) -> Result<(Version, &[u8]), FileError> {
        let Some(rest) = bytes.strip_prefix(self.magic()) else {
            let other =
                [Self::Actor, Self::Match, Self::Recording].into_iter().find(|it| bytes.starts_with(it.magic()));
            let found = other.map_or(if bytes.is_empty() { "empty" } else { "no file of precast's" }, Self::name);
            return Err(FileError::OtherKind { expected: self.name(), found });
        };
        let (version, rest) = rest.split_first_chunk().ok_or_else(|| FileError::damaged("it ends in its header"))?;
        match u16::from_le_bytes(*version) {
            0 => Err(FileError::damaged("it names no version")),
            1 => Ok((Version::One, rest)),
            2 => Ok((Version::Two, rest)),
            version => Err(FileError::Newer { version, newest: Self::VERSION }),
        }
    }
}
