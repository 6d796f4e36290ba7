//! The blocks that a recording is a row of. Each says what it is and how long, so a reader can leap from one to the next.

use crate::base::codec;
use crate::base::tick::Tick;
use crate::stored::{FileError, SIZE_LIMIT};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum BlockKind {
    Header = 1,
    /// A full state, which the ticks after it build on.
    Keyframe = 2,
    Ticks = 3,
    /// A full state that counts only if the recording ends before its first keyframe.
    Standby = 4,
}

#[derive(Clone, Copy)]
pub(super) struct Block {
    pub(super) kind: BlockKind,
    /// Of a keyframe, or of the last of some ticks.
    pub(super) tick: Tick,
    pub(super) ticks: u16,
    pub(super) length: u32,
    hash: u32,
}

impl Block {
    const FIELDS: usize = 19;
    /// Its fields and their hash. With that, a damaged length is never taken for a file that was cut off, and the next
    /// block can be found after any damage.
    pub(super) const START: usize = Self::FIELDS + 4;
    /// In format 2 each content ends with this, so that zeros at the end of a file were never written there.
    const LAST_BYTE: u8 = 0xff;

    pub(super) fn bytes(kind: BlockKind, tick: Tick, ticks: u16, mut content: Vec<u8>) -> Result<Vec<u8>, FileError> {
        content.push(Self::LAST_BYTE);
        FileError::check_size(content.len() as u64, SIZE_LIMIT)?;
        let mut bytes = Vec::with_capacity(Self::START + content.len());
        bytes.push(kind as u8);
        bytes.extend(tick.get().to_le_bytes());
        bytes.extend(ticks.to_le_bytes());
        bytes.extend((content.len() as u32).to_le_bytes());
        bytes.extend(short_hash(&content).to_le_bytes());
        bytes.extend(short_hash(&bytes).to_le_bytes());
        bytes.append(&mut content);
        Ok(bytes)
    }

    /// The block that `bytes` start with, if they do.
    pub(super) fn parse(bytes: &[u8]) -> Option<Self> {
        let bytes = bytes.get(..Self::START)?;
        let number =
            |from: usize, to: usize| bytes[from..to].iter().rev().fold(0, |sum, byte| sum << 8 | u64::from(*byte));
        let kinds = [BlockKind::Header, BlockKind::Keyframe, BlockKind::Ticks, BlockKind::Standby];
        let kind = kinds.into_iter().find(|kind| *kind as u8 == bytes[0])?;
        let (tick, length) = (Tick::new(number(1, 9)), number(11, 15));
        let is_whole = number(Self::FIELDS, Self::START) == u64::from(short_hash(&bytes[..Self::FIELDS]));
        let block =
            Self { kind, tick, ticks: number(9, 11) as u16, length: length as u32, hash: number(15, 19) as u32 };
        (is_whole && tick <= Tick::LAST && length <= SIZE_LIMIT as u64).then_some(block)
    }

    /// How far it is from its start to the next.
    pub(super) fn size(self) -> u64 {
        Self::START as u64 + u64::from(self.length)
    }

    /// The last tick that a reader has before it reads this.
    pub(super) fn tick_before(self) -> Tick {
        self.tick - self.ticks.into()
    }

    pub(super) fn has_content(self, content: &[u8]) -> bool {
        content.len() == self.length as usize && short_hash(content) == self.hash
    }
}

fn short_hash(bytes: &[u8]) -> u32 {
    codec::hash(bytes) as u32
}
