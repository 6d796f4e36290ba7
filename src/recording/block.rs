//! The blocks that a recording is a row of. Each says what it is and how long, so a reader can leap from one to the next.

use std::io::{Read, Seek, SeekFrom, Write};

use crate::codec;
use crate::stored::FileError;
use crate::tick::Tick;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    Header = 1,
    /// A full state, which the ticks after it build on.
    Keyframe = 2,
    Ticks = 3,
}

#[derive(Clone, Copy)]
pub(super) struct Block {
    pub(super) kind: Kind,
    /// Of a keyframe, or of the last of some ticks.
    pub(super) tick: Tick,
    pub(super) ticks: u16,
    length: u32,
    hash: u32,
}

impl Block {
    const FIELDS: usize = 19;
    /// Its fields and their hash. With that, a damaged length is never taken for a file that was cut off.
    const SIZE: usize = Self::FIELDS + 4;

    pub(super) fn write(
        kind: Kind,
        tick: Tick,
        ticks: u16,
        content: &[u8],
        out: &mut dyn Write,
    ) -> Result<(), FileError> {
        FileError::check_size(content.len() as u64)?;
        let mut bytes = vec![kind as u8];
        bytes.extend(tick.get().to_le_bytes());
        bytes.extend(ticks.to_le_bytes());
        bytes.extend((content.len() as u32).to_le_bytes());
        bytes.extend(short_hash(content).to_le_bytes());
        bytes.extend(short_hash(&bytes).to_le_bytes());
        bytes.extend_from_slice(content);
        out.write_all(&bytes)?;
        Ok(out.flush()?)
    }

    /// Reads the start of the block at `offset`, unless the file ends before that does.
    pub(super) fn read(source: &mut dyn Source, offset: u64) -> Result<Option<Self>, FileError> {
        source.seek(SeekFrom::Start(offset))?;
        let bytes = read_up_to(source, Self::SIZE as u64)?;
        if bytes.len() < Self::SIZE {
            return Ok(None);
        }
        let number =
            |from: usize, to: usize| bytes[from..to].iter().rev().fold(0, |sum, byte| sum << 8 | u64::from(*byte));
        let kind = [Kind::Header, Kind::Keyframe, Kind::Ticks].into_iter().find(|kind| *kind as u8 == bytes[0]);
        let is_whole = number(Self::FIELDS, Self::SIZE) == u64::from(short_hash(&bytes[..Self::FIELDS]));
        let Some(kind) = kind.filter(|_| is_whole && number(1, 9) <= Tick::LAST.get()) else {
            return Err(FileError::damaged(format!("no block starts at byte {offset}")));
        };
        let length = number(11, 15);
        FileError::check_size(length)?;
        let tick = Tick::new(number(1, 9));
        Ok(Some(Self { kind, tick, ticks: number(9, 11) as u16, length: length as u32, hash: number(15, 19) as u32 }))
    }

    /// How far it is from its start to the next.
    pub(super) fn size(self) -> u64 {
        Self::SIZE as u64 + u64::from(self.length)
    }

    /// Reads what follows its start. One that was cut off gives what there is, unchecked.
    pub(super) fn content(self, source: &mut dyn Source) -> Result<Vec<u8>, FileError> {
        let content = read_up_to(source, self.length.into())?;
        if content.len() == self.length as usize && short_hash(&content) != self.hash {
            return Err(FileError::damaged(format!("the block that ends at tick {} has been changed", self.tick)));
        }
        Ok(content)
    }
}

pub(super) trait Source: Read + Seek + Send {}

impl<T: Read + Seek + Send> Source for T {}

pub(super) fn read_up_to(source: &mut dyn Source, length: u64) -> Result<Vec<u8>, FileError> {
    let mut bytes = Vec::new();
    source.take(length).read_to_end(&mut bytes)?;
    Ok(bytes)
}

fn short_hash(bytes: &[u8]) -> u32 {
    codec::hash(bytes) as u32
}
