//! Reading a recording of any format, a tick at a time.

use std::sync::{Mutex, MutexGuard, PoisonError};

use super::block::BlockKind;
use super::codes::{BitReader, Unread};
use super::digest::Digest;
use super::frame::{Frame, Header, Keyframe};
use super::index::{Content, Index, Source};
use super::{format1, format2};
use crate::base::codec;
use crate::base::mark::DefinitionKind;
use crate::base::tick::Tick;
use crate::gameplay::world::{Game, Rules};
use crate::stored::{self, FileError, Migration, Unpacker, Version};

pub(super) enum RecordedItem<G: Game> {
    Keyframe(Keyframe<G>),
    Tick(Frame<G>),
}

/// All that is coded against what came before it.
enum AnyDecoder<G: Game> {
    One(format1::Decoder),
    Two(format2::Decoder<G>),
}

impl<G: Game> AnyDecoder<G> {
    fn new(version: Version, header: &Header) -> Self {
        match version {
            Version::One => Self::One(format1::Decoder::new(header)),
            Version::Two => Self::Two(format2::Decoder::new(header)),
        }
    }
}

/// The block of ticks that is being read.
#[derive(Default)]
struct OpenBlock {
    bits: BitReader,
    ticks_left: u16,
    is_cut: bool,
}

pub(super) struct RecordingReader<G: Game> {
    /// The lock is never contended. It lets a playback be shared between threads, whatever it reads from.
    index: Mutex<Index>,
    pub(super) header: Header,
    pub(super) unpacker: Unpacker<G>,
    /// Its first tick and its last.
    pub(super) span: (Tick, Tick),
    open: OpenBlock,
    decoder: AnyDecoder<G>,
}

impl<G: Game> RecordingReader<G> {
    pub(super) fn is_format_1(&self) -> bool {
        matches!(self.decoder, AnyDecoder::One(_))
    }

    pub(super) fn open(rules: &Rules<G>, source: Box<dyn Source>, migration: &Migration) -> Result<Self, FileError> {
        let (index, header) = Index::open(source)?;
        let header = match index.version {
            Version::One => format1::read_header(&header)?,
            Version::Two => {
                stored::read_item(&mut &header[..])?.read_own(codec::UNCHANGED).map_err(FileError::damaged)?
            }
        };
        let ticks_per_second = header.context.ticks_per_second;
        if ticks_per_second != rules.rate().get() {
            return Err(FileError::OtherRules(format!("its tick rate is {ticks_per_second}")));
        }
        let mut unpacker = Unpacker::new(rules, &header.context, migration)?;
        unpacker.learn(&header.tuning)?;
        // Every actor has every attribute. Most other definitions are named only because the rules had them.
        unpacker.require(|kind| kind == DefinitionKind::Attribute)?;

        let is_cut = index.is_cut;
        let decoder = AnyDecoder::new(index.version, &header);
        let mut reader = Self {
            span: index.span(),
            index: Mutex::new(index),
            header,
            unpacker,
            open: OpenBlock::default(),
            decoder,
        };
        if is_cut {
            reader.span.1 = reader.span.1.max(reader.count_to_the_end());
        }
        Ok(reader)
    }

    fn index(&self) -> MutexGuard<'_, Index> {
        self.index.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// An error on the way is left for when playback gets there.
    fn count_to_the_end(&mut self) -> Tick {
        self.go_to_keyframe(Tick::NEVER);
        let mut tick = self.keyframe_before(Tick::NEVER);
        while let Ok(Some(entry)) = self.next() {
            tick = tick + u64::from(matches!(entry, RecordedItem::Tick(_)));
        }
        tick
    }

    /// The earliest tick that is known to be lost to damage.
    pub(super) fn first_lost(&self) -> Option<Tick> {
        self.index().first_lost
    }

    /// The tick of the last keyframe at or before `tick`, or of the first.
    pub(super) fn keyframe_before(&self, tick: Tick) -> Tick {
        self.index().keyframe_before(tick)
    }

    /// Makes that keyframe the next entry, or the first after it that is not damaged.
    pub(super) fn go_to_keyframe(&mut self, tick: Tick) {
        self.index().go_to_keyframe(tick);
        self.open = OpenBlock::default();
    }

    /// The recorded digest of the tick that was read last.
    pub(super) fn digest(&self) -> &Digest {
        match &self.decoder {
            AnyDecoder::One(decoder) => &decoder.digest,
            AnyDecoder::Two(decoder) => &decoder.digest,
        }
    }

    pub(super) fn next(&mut self) -> Result<Option<RecordedItem<G>>, FileError> {
        while self.open.ticks_left == 0 {
            let Some((block, content)) = self.index().next()? else { return Ok(None) };
            let is_cut = matches!(content, Content::Cut(_));
            let (Content::Whole(bytes) | Content::Cut(bytes)) = content;
            let bits = BitReader::new(bytes);
            if block.kind != BlockKind::Ticks {
                let keyframe = self.read_keyframe(block.tick, bits).map_err(Unread::into_error)?;
                return Ok(Some(RecordedItem::Keyframe(keyframe)));
            }
            self.open = OpenBlock { bits, ticks_left: block.ticks, is_cut };
        }
        self.open.ticks_left -= 1;
        let frame = match &mut self.decoder {
            AnyDecoder::One(decoder) => decoder.read_tick(&mut self.unpacker, &mut self.open.bits),
            AnyDecoder::Two(decoder) => decoder.read_tick(&mut self.unpacker, &mut self.open.bits),
        };
        match frame {
            Ok(frame) => Ok(Some(RecordedItem::Tick(frame))),
            Err(Unread::Garbled) if self.open.is_cut => {
                self.open.ticks_left = 0;
                Ok(None)
            }
            Err(unread) => Err(unread.into_error()),
        }
    }

    fn read_keyframe(&mut self, tick: Tick, mut bits: BitReader) -> Result<Keyframe<G>, Unread> {
        let version = self.index().version;
        self.decoder = AnyDecoder::new(version, &self.header);
        match &mut self.decoder {
            AnyDecoder::One(decoder) => decoder.read_keyframe(tick, &mut self.unpacker, &mut bits),
            AnyDecoder::Two(decoder) => decoder.read_keyframe(tick, &mut self.unpacker, &mut bits),
        }
    }
}
