//! Described values in lanes, with each new shape written just before the first value that needs it.

use crate::base::codec::{CodecError, Root, Shapes, Value, ValueWriter};
use crate::stored::recording::codes::{BitReader, BitWriter, Lane, SPLICE, Unread};
use crate::stored::{FileError, SIZE_LIMIT};

pub(super) const ACTOR: Root = Root::new(0);
pub(super) const BODY: Root = Root::new(1);
pub(super) const PAYLOAD: Root = Root::new(2);
pub(super) const ID: Root = Root::new(3);
pub(super) const EXTRAS: Root = Root::new(4);
pub(super) const ROSTER: Root = Root::new(5);
pub(super) const VIEW: Root = Root::new(6);
pub(super) const COMMAND: Root = Root::new(7);
pub(super) const INPUT: Root = Root::new(8);

/// In place of a change's code: new shapes follow, and then the change. It costs nothing where there are none.
const SHAPES: u32 = SPLICE + 1;

/// What one tick or full state takes once it is read. A few bits can stand for a whole actor, so this has a limit. The
/// writer counts just as the reader does, so it fails where the reader would have.
#[derive(Default)]
struct Weight(usize);

impl Weight {
    /// About what a value takes beside its bytes.
    const OVERHEAD: usize = 64;

    fn add(&mut self, bytes: usize) -> Result<(), FileError> {
        self.0 += bytes + Self::OVERHEAD;
        FileError::check_size(self.0 as u64, SIZE_LIMIT)
    }
}

#[derive(Default)]
pub(super) struct ValueLane {
    lane: Lane,
    /// How many shapes there were when it was last written or read. With more, the same bytes may be another value.
    shapes: usize,
}

impl ValueLane {
    pub(super) fn starting_like(other: &Self) -> Self {
        Self { lane: Lane::starting_at(other.lane.bytes()), shapes: 0 }
    }

    pub(super) fn byte_count(&self) -> usize {
        self.lane.bytes().len()
    }
}

#[derive(Default)]
pub(super) struct ValuesOut {
    pub(super) bits: BitWriter,
    shapes: Shapes,
    /// How many of the shapes a reader has.
    described: usize,
    weight: Weight,
    scratch: Vec<u8>,
}

impl ValuesOut {
    pub(super) fn start_frame(&mut self) {
        self.weight = Weight::default();
    }

    pub(super) fn charge(&mut self, bytes: usize) -> Result<(), FileError> {
        self.weight.add(bytes)
    }

    /// Writes that `lane` holds what it did, if its bytes still mean that. Returns whether they do.
    #[inline]
    pub(super) fn try_repeat(&mut self, lane: &ValueLane) -> Result<bool, FileError> {
        if lane.shapes != self.shapes.len() {
            return Ok(false);
        }
        self.bits.flag(false);
        self.weight.add(lane.byte_count()).map(|()| true)
    }

    /// `what` names the values in an error.
    #[inline]
    pub(super) fn write(
        &mut self,
        lane: &mut ValueLane,
        what: &str,
        values: impl FnMut(&mut ValueWriter<'_>) -> Result<(), CodecError>,
    ) -> Result<(), FileError> {
        self.shapes.write(&mut self.scratch, values).map_err(FileError::bad_data(what))?;
        self.write_scratch(lane)
    }

    pub(super) fn write_bytes(&mut self, lane: &mut ValueLane, bytes: &[u8]) -> Result<(), FileError> {
        self.scratch.clear();
        self.scratch.extend_from_slice(bytes);
        self.write_scratch(lane)
    }

    fn write_scratch(&mut self, lane: &mut ValueLane) -> Result<(), FileError> {
        self.weight.add(self.scratch.len())?;
        if self.described < self.shapes.len() {
            let mut news = Vec::new();
            self.shapes.write_since(self.described, &mut news);
            self.described = self.shapes.len();
            self.bits.flag(true);
            self.bits.choice(SHAPES, SHAPES);
            self.bits.bytes(&news);
        }
        lane.shapes = self.described;
        let has_changed = lane.lane.bytes() != self.scratch;
        self.bits.flag(has_changed);
        if has_changed {
            lane.lane.write_change(&self.scratch, SHAPES, &mut self.bits);
        }
        Ok(())
    }
}

#[derive(Default)]
pub(super) struct ValuesIn {
    shapes: Shapes,
    weight: Weight,
}

impl ValuesIn {
    pub(super) fn start_frame(&mut self) {
        self.weight = Weight::default();
    }

    pub(super) fn charge(&mut self, bytes: usize) -> Result<(), Unread> {
        self.weight.add(bytes).map_err(|_| Unread::Garbled)
    }

    /// Brings `lane` up to date. Returns whether it may hold other values than it did.
    pub(super) fn follow(&mut self, lane: &mut ValueLane, from: &mut BitReader) -> Result<bool, Unread> {
        let mut has_changed = false;
        while !has_changed && from.flag()? {
            match from.choice(SHAPES)? {
                SHAPES => self.shapes.extend(&mut &from.bytes()?[..])?,
                code => {
                    lane.lane.read_change(code, from)?;
                    has_changed = true;
                }
            }
        }
        self.charge(lane.byte_count())?;
        Ok(std::mem::replace(&mut lane.shapes, self.shapes.len()) != self.shapes.len() || has_changed)
    }

    /// The values in `lane`, one for each of `roots`.
    pub(super) fn parse<const N: usize>(&self, lane: &ValueLane, roots: [Root; N]) -> Result<[Value; N], Unread> {
        let mut bytes = lane.lane.bytes();
        let mut values = [Value::UNIT; N];
        for (value, root) in values.iter_mut().zip(roots) {
            *value = self.shapes.parse(root, &mut bytes)?;
        }
        Ok(values)
    }

    pub(super) fn read<const N: usize>(
        &mut self,
        lane: &mut ValueLane,
        roots: [Root; N],
        from: &mut BitReader,
    ) -> Result<[Value; N], Unread> {
        self.follow(lane, from)?;
        self.parse(lane, roots)
    }

    pub(super) fn read_bytes<'a>(&mut self, lane: &'a mut ValueLane, from: &mut BitReader) -> Result<&'a [u8], Unread> {
        self.follow(lane, from)?;
        Ok(lane.lane.bytes())
    }
}
