//! Finding the blocks of a recording that can be played, whatever has happened to the file.
//!
//! A *segment* is a keyframe and the ticks that follow on from it. Damage ends its segment, and reading goes on at the
//! next. A file that was cut off, or whose end a power cut has left as zeros, ends with as much of a block as it has.

use std::io::{Read, Seek, SeekFrom};

use super::block::{Block, BlockKind};
use crate::base::tick::Tick;
use crate::stored::{FileError, Format, Version};

/// How many bytes are searched at a time.
const CHUNK: u64 = 4096;

pub(super) trait Source: Read + Seek + Send {}

impl<T: Read + Seek + Send> Source for T {}

#[derive(Clone, Copy)]
struct Chapter {
    tick: Tick,
    /// Of its last whole block.
    last_tick: Tick,
    start: u64,
    end: u64,
}

pub(super) enum Content {
    Whole(Vec<u8>),
    /// The file ends within it. What there is cannot be checked.
    Cut(Vec<u8>),
}

pub(super) struct Index {
    source: Box<dyn Source>,
    pub(super) version: Version,
    /// The file's length when it was opened. What is added later is not read.
    length: u64,
    /// The same, without the zeros at its end.
    written: u64,
    /// In order of tick. There is at least one, and the first and the last have whole keyframes.
    segments: Vec<Chapter>,
    /// The last segment ends in a block that is cut.
    pub(super) is_cut: bool,
    /// The earliest tick that is known to be lost.
    pub(super) first_lost: Option<Tick>,
    /// The segment and the offset of the next block.
    next: (usize, u64),
}

impl Index {
    /// Also returns the content of the header.
    pub(super) fn open(mut source: Box<dyn Source>) -> Result<(Self, Vec<u8>), FileError> {
        let length = source.seek(SeekFrom::End(0))?;
        let (version, _) = Format::Recording.read_head(&read_at(&mut *source, 0, Format::HEAD as u64)?)?;
        let written = written_length(&mut *source, length, version)?;
        let mut index = Self {
            source,
            version,
            length,
            written,
            segments: Vec::new(),
            is_cut: false,
            first_lost: None,
            next: (0, 0),
        };

        let start = Format::HEAD as u64;
        let header = index.block_at(start)?.filter(|block| block.kind == BlockKind::Header);
        let content = header.map(|block| index.content(start, block)).transpose()?.flatten();
        let (Some(header), Some(Content::Whole(content))) = (header, content) else {
            return Err(FileError::damaged("its header was cut short or changed"));
        };
        let standby = index.find_segments(start + header.size())?;
        index.check_end()?;
        if index.segments.is_empty() {
            index.segments.extend(standby);
            index.check_end()?;
        }
        index.check_start()?;
        Ok((index, content))
    }

    /// Reads the start of each block, and none of their contents. Returns the standby, if there is one.
    fn find_segments(&mut self, mut offset: u64) -> Result<Option<Chapter>, FileError> {
        let mut standby = None;
        while offset + (Block::START as u64) <= self.written {
            let Some(block) = self.block_at(offset)? else {
                self.lose_after_last();
                offset = self.next_keyframe_after(offset)?;
                continue;
            };
            let end = offset + block.size();
            let alone = Chapter { tick: block.tick, last_tick: block.tick, start: offset, end };
            match (block.kind, self.segments.last_mut()) {
                (BlockKind::Standby, None) => standby = Some(alone),
                (BlockKind::Keyframe, None) => self.segments.push(alone),
                (BlockKind::Keyframe, Some(last)) if block.tick >= last.last_tick => self.segments.push(alone),
                (BlockKind::Ticks, Some(last))
                    if last.end == offset && block.tick == last.last_tick + block.ticks.into() =>
                {
                    last.last_tick = block.tick;
                    last.end = end;
                }
                _ => self.lose_after_last(),
            }
            offset = end;
        }
        Ok(standby)
    }

    /// The offset of the next keyframe, or else the end of the file.
    fn next_keyframe_after(&mut self, offset: u64) -> Result<u64, FileError> {
        for start in (offset + 1..self.written).step_by(CHUNK as usize) {
            let bytes = read_at(&mut *self.source, start, CHUNK + Block::START as u64)?;
            let is_keyframe = |start: &[u8]| Block::parse(start).is_some_and(|block| block.kind == BlockKind::Keyframe);
            if let Some(found) = bytes.windows(Block::START).position(is_keyframe) {
                return Ok(start + found as u64);
            }
        }
        Ok(self.written)
    }

    /// Trims the last segment to what is sound, so that the recording's last tick is known.
    fn check_end(&mut self) -> Result<(), FileError> {
        while let Some(whole) = self.segments.pop() {
            let mut sound = Chapter { end: whole.start, ..whole };
            while sound.end < whole.end {
                let block = self.known_block_at(sound.end)?;
                match self.content(sound.end, block)? {
                    Some(Content::Whole(_)) => sound.last_tick = block.tick,
                    Some(Content::Cut(_)) if block.kind == BlockKind::Ticks => self.is_cut = true,
                    Some(Content::Cut(_)) => break,
                    None => {
                        self.lose(block.tick_before() + 1);
                        break;
                    }
                }
                sound.end += block.size();
            }
            if sound.end > sound.start {
                self.segments.push(sound);
                break;
            }
        }
        Ok(())
    }

    /// Drops the first segments while their keyframes are damaged, so that the recording's first tick is known.
    fn check_start(&mut self) -> Result<(), FileError> {
        for first in 0..self.segments.len() {
            let Chapter { start, tick, .. } = self.segments[first];
            let block = self.known_block_at(start)?;
            if self.content(start, block)?.is_some() {
                self.segments.drain(..first);
                return Ok(());
            }
            self.lose(tick);
        }
        Err(FileError::damaged("it has no whole full state"))
    }

    fn lose(&mut self, tick: Tick) {
        tracing::warn!(%tick, "a recording is damaged, and ticks are lost up to its next full state");
        self.first_lost = Some(self.first_lost.map_or(tick, |earlier| earlier.min(tick)));
    }

    fn lose_after_last(&mut self) {
        self.lose(self.segments.last().map_or(Tick::ZERO, |last| last.last_tick + 1));
    }

    fn block_at(&mut self, offset: u64) -> Result<Option<Block>, FileError> {
        Ok(Block::parse(&read_at(&mut *self.source, offset, Block::START as u64)?))
    }

    fn known_block_at(&mut self, offset: u64) -> Result<Block, FileError> {
        self.block_at(offset)?.ok_or_else(|| FileError::damaged("it has changed since it was opened"))
    }

    /// There is none if it has been changed.
    fn content(&mut self, offset: u64, block: Block) -> Result<Option<Content>, FileError> {
        let start = offset + Block::START as u64;
        let available = self.length.saturating_sub(start).min(block.length.into());
        let mut bytes = read_at(&mut *self.source, start, available)?;
        if block.has_content(&bytes) {
            return Ok(Some(Content::Whole(bytes)));
        }
        if offset + block.size() <= self.written {
            return Ok(None);
        }
        bytes.truncate(self.written.saturating_sub(start) as usize);
        Ok(Some(Content::Cut(bytes)))
    }

    /// Its first tick, and the last one of a whole block.
    pub(super) fn span(&self) -> (Tick, Tick) {
        (self.segments[0].tick, self.segments[self.segments.len() - 1].last_tick)
    }

    /// The last segment that starts at or before `tick`, or else the first.
    fn segment_before(&self, tick: Tick) -> usize {
        self.segments.partition_point(|segment| segment.tick <= tick).saturating_sub(1)
    }

    pub(super) fn keyframe_before(&self, tick: Tick) -> Tick {
        self.segments[self.segment_before(tick)].tick
    }

    /// Makes that keyframe the next block.
    pub(super) fn go_to_keyframe(&mut self, tick: Tick) {
        self.go_to_segment(self.segment_before(tick));
    }

    fn go_to_segment(&mut self, segment: usize) {
        self.next = (segment, self.segments.get(segment).map_or(0, |segment| segment.start));
    }

    /// The next block that can be played.
    pub(super) fn next(&mut self) -> Result<Option<(Block, Content)>, FileError> {
        while let Some(end) = self.segments.get(self.next.0).map(|segment| segment.end) {
            let (segment, offset) = self.next;
            if offset < end {
                let block = self.known_block_at(offset)?;
                if let Some(content) = self.content(offset, block)? {
                    self.next.1 += block.size();
                    return Ok(Some((block, content)));
                }
                self.lose(block.tick_before() + 1);
            }
            self.go_to_segment(segment + 1);
        }
        Ok(None)
    }
}

fn read_at(source: &mut dyn Source, offset: u64, length: u64) -> Result<Vec<u8>, FileError> {
    source.seek(SeekFrom::Start(offset))?;
    let mut bytes = Vec::with_capacity(length as usize);
    source.take(length).read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// A file's length without the zeros that a power cut can leave at its end.
fn written_length(source: &mut dyn Source, length: u64, version: Version) -> Result<u64, FileError> {
    let mut written = length;
    while written > 0 {
        let start = written.saturating_sub(CHUNK);
        let last_set = read_at(source, start, written - start)?.iter().rposition(|byte| *byte != 0);
        written = start + last_set.map_or(0, |at| at as u64 + 1);
        if last_set.is_some() {
            break;
        }
    }
    // A block of format 1 may end in a few zeros of its own, which must not excuse a change elsewhere in it.
    let are_its_own = version == Version::One && length - written < 16;
    Ok(if are_its_own { length } else { written })
}
