//! Finding the way about a recording, and reading it a tick at a time.

use std::collections::VecDeque;
use std::io::SeekFrom;
use std::sync::{Mutex, PoisonError};

use super::block::{Block, Kind, Source, read_up_to};
use super::digest::Digest;
use super::frame::{Extras, Frame, Header, Keyframe, Lanes, Unread};
use super::lane::Garbled;
use crate::codec;
use crate::protocol::Unpacker;
use crate::stored::{FileError, Format};
use crate::tick::Tick;
use crate::world::Game;

/// More than the longest rewind has at the highest tick rate.
const MOST_POSES: u64 = 1 << 12;

pub(super) enum Entry<G: Game> {
    Keyframe(Keyframe<G::Input>),
    Tick(Frame<G::Input>),
}

/// The block of ticks that is being read.
#[derive(Default)]
struct OpenBlock {
    content: Vec<u8>,
    /// In bits.
    position: usize,
    ticks_left: u16,
    is_cut: bool,
}

pub(super) struct Reader {
    /// The lock is never contended. It lets a playback be shared between threads, whatever it reads from.
    source: Mutex<Box<dyn Source>>,
    pub(super) header: Header,
    /// Where each keyframe starts. There is at least one.
    keyframes: Vec<(Tick, u64)>,
    pub(super) last_tick: Tick,
    /// The file's length when it was opened. What is added later is not read.
    length: u64,
    next_block: u64,
    open: OpenBlock,
    lanes: Lanes,
}

impl Reader {
    pub(super) fn open<G: Game>(mut source: Box<dyn Source>) -> Result<Self, FileError> {
        let length = source.seek(SeekFrom::End(0))?;
        source.seek(SeekFrom::Start(0))?;
        Format::Recording.read_head(&read_up_to(&mut *source, Format::HEAD as u64)?)?;
        let too_short = || FileError::damaged("it ends before its first full state");
        let start = Format::HEAD as u64;
        let first = Block::read(&mut *source, start)?.filter(|it| start + it.size() <= length).ok_or_else(too_short)?;
        let header: Header = codec::decode(&first.content(&mut *source)?).map_err(FileError::damaged)?;

        let mut keyframes = Vec::new();
        let mut last_tick = Tick::ZERO;
        let mut is_cut = false;
        let mut offset = start + first.size();
        while let Some(block) = Block::read(&mut *source, offset)? {
            if offset + block.size() > length {
                is_cut = true;
                break;
            }
            match block.kind {
                Kind::Keyframe if block.tick >= last_tick => keyframes.push((block.tick, offset)),
                Kind::Ticks if !keyframes.is_empty() && block.tick == last_tick + block.ticks.into() => {}
                _ => return Err(FileError::damaged(format!("the block at byte {offset} is out of order"))),
            }
            last_tick = block.tick;
            offset += block.size();
        }
        if keyframes.is_empty() {
            return Err(too_short());
        }
        let mut reader = Self {
            source: Mutex::new(source),
            lanes: Lanes::new(&header),
            header,
            keyframes,
            last_tick,
            length,
            next_block: length,
            open: OpenBlock::default(),
        };
        if is_cut {
            reader.last_tick = reader.count_to_the_end::<G>()?;
        }
        Ok(reader)
    }

    fn count_to_the_end<G: Game>(&mut self) -> Result<Tick, FileError> {
        let mut tick = self.go_to_keyframe(Tick::NEVER);
        while let Some(entry) = self.next::<G>()? {
            tick = tick + u64::from(matches!(entry, Entry::Tick(_)));
        }
        Ok(tick)
    }

    pub(super) fn first_tick(&self) -> Tick {
        self.keyframes[0].0
    }

    /// The tick and the offset of the last keyframe at or before `tick`, or of the first.
    pub(super) fn keyframe_before(&self, tick: Tick) -> (Tick, u64) {
        self.keyframes[self.keyframes.partition_point(|keyframe| keyframe.0 <= tick).saturating_sub(1)]
    }

    /// Makes that keyframe the next entry, and returns its tick.
    pub(super) fn go_to_keyframe(&mut self, tick: Tick) -> Tick {
        let (tick, offset) = self.keyframe_before(tick);
        self.next_block = offset;
        self.open = OpenBlock::default();
        tick
    }

    /// The recorded digest of the tick that was read last.
    pub(super) fn digest(&self) -> &Digest {
        &self.lanes.digest
    }

    pub(super) fn next<G: Game>(&mut self) -> Result<Option<Entry<G>>, FileError> {
        while self.open.ticks_left == 0 {
            let source = &mut **self.source.get_mut().unwrap_or_else(PoisonError::into_inner);
            let offset = self.next_block;
            let Some(block) = Block::read(source, offset)?.filter(|_| offset < self.length) else { return Ok(None) };
            let is_cut = offset + block.size() > self.length;
            if is_cut && block.kind != Kind::Ticks {
                return Ok(None);
            }
            let content = block.content(source)?;
            self.next_block += block.size();
            if block.kind == Kind::Keyframe {
                let keyframe = self.read_keyframe::<G>(block.tick, &content).map_err(Unread::into_error)?;
                return Ok(Some(Entry::Keyframe(keyframe)));
            }
            self.open = OpenBlock { content, position: 0, ticks_left: block.ticks, is_cut };
        }
        match self.read_tick::<G>() {
            Ok(frame) => Ok(Some(Entry::Tick(frame))),
            Err(Unread::Garbled) if self.open.is_cut => {
                self.open.ticks_left = 0;
                Ok(None)
            }
            Err(unread) => Err(unread.into_error()),
        }
    }

    fn read_tick<G: Game>(&mut self) -> Result<Frame<G::Input>, Unread> {
        let open = &mut self.open;
        let mut from = Unpacker::bits_from(&open.content, open.position);
        let frame = read_frame::<G>(&mut self.lanes, self.header.grace, &mut from)?;
        self.lanes.digest.read(&mut from)?;
        open.position = from.position();
        open.ticks_left -= 1;
        Ok(frame)
    }

    fn read_keyframe<G: Game>(&mut self, tick: Tick, content: &[u8]) -> Result<Keyframe<G::Input>, Unread> {
        self.lanes = Lanes::new(&self.header);
        let mut from = Unpacker::bits_from(content, 0);
        let count = from.number()?;
        let mut poses = VecDeque::new();
        let mut size = 0;
        for _ in 0..count {
            let (age, rigged) = (from.number()?, self.lanes.actors.read(&mut from)?);
            size += rigged.iter().map(|(bytes, _)| bytes.len() as u64 + 1).sum::<u64>();
            if count > MOST_POSES || FileError::check_size(size).is_err() {
                return Err(Garbled.into());
            }
            poses.push_back((tick - age, rigged));
        }
        let whole = read_frame::<G>(&mut self.lanes, self.header.grace, &mut from)?;
        Ok(Keyframe { tick, poses: poses.into(), whole })
    }
}

fn read_frame<G: Game>(lanes: &mut Lanes, grace: u64, from: &mut Unpacker<'_>) -> Result<Frame<G::Input>, Unread> {
    let edited = lanes.actors.read(from)?;
    let extras = Extras::read(from)?;
    let input = lanes.inputs.read(grace, from)?;
    Ok(Frame { edited, extras, input })
}
