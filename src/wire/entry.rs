//! An actor's entry in a piece of an update.
//!
//! An entry is the gap from the serial before it, then any cues, then the tick on which the actor ended if it has, and
//! then its state. A state is changes to bases, or the whole actor, or word that it has gone. Bases are named only
//! when they differ from those of the entry before.

use super::bits::{Packed, PackedReader, malformed};
use super::changes::{BodyChange, Delta};
use super::{Bases, Birth, Departure, Down, Encoded, EntriesLayout, Known, Piece, Prior};
use crate::base::codec::{self, Payload};
use crate::base::id::{ActorId, CueId};
use crate::base::net::Disconnect;
use crate::base::tick::Tick;
use crate::gameplay::cue::{Cue, CueInstance};

/// The parts of an entry, most usual first.
const AS_EXPECTED: u32 = 0;
const SAME_BASES: u32 = 1;
const NEW_BASES: u32 = 2;
const CUE: u32 = 3;
const WHOLE: u32 = 4;
const ENDED: u32 = 5;
const GONE: u32 = 6;

/// What one client calls an actor while it is in view. They count up from 1, and none is used again.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Serial(u64);

impl Serial {
    pub(crate) fn next(self) -> Self {
        Self(self.0 + 1)
    }
}

/// An entry's state. What is packed in it is the same for every client.
#[derive(Clone, Copy)]
pub(crate) enum EntryState<'a> {
    /// There are no changes if it is as the client expects.
    Changed(Bases, Option<&'a Packed>),
    Whole(&'a Packed),
    /// The id is for a client that may not know the serial.
    Gone(Departure, Option<ActorId>),
}

fn put_id(id: ActorId, out: &mut Packed) {
    let is_derived = id == ActorId::derived(id.0);
    out.put_flag(is_derived);
    if is_derived { out.put(id.0 << 1 >> 1, 63) } else { out.put_number(id.0) }
}

fn read_id(from: &mut PackedReader<'_>) -> Result<ActorId, Disconnect> {
    Ok(if from.flag()? { ActorId::derived(from.take(63)?) } else { ActorId(from.number()?) })
}

/// Packs an actor, as it is at `tick`, for a client that may know nothing of it.
pub(crate) fn pack_whole(id: ActorId, blank: &Encoded, state: &Encoded, birth: Option<&Birth>, tick: Tick) -> Packed {
    let mut out = Packed::default();
    put_id(id, &mut out);
    let known = Known::still(blank);
    out.put_flag(!known.expects(state));
    known.write_changes(state, &mut out);
    out.put_flag(birth.is_some());
    if let Some(birth) = birth {
        out.put_number(tick.since(birth.tick));
        out.put_number(birth.teleports.into());
        Known::still(state).write_body(&birth.body, &mut out);
    }
    out
}

/// Packs a cue that the state of `tick` is the first to show.
pub(crate) fn pack_cue(cue: &Cue, tick: Tick) -> Packed {
    let mut out = Packed::default();
    out.put(cue.instance.0, CueInstance::BITS);
    out.put_number(cue.id.index() as u64);
    out.put_flag(cue.tick > tick);
    out.put_number(cue.tick.get().abs_diff(tick.get()));
    out.put_bytes(|out| out.extend_from_slice(cue.payload.bytes()));
    out
}

/// Writes the entries of one piece.
#[derive(Default)]
pub(crate) struct EntryWriter {
    packed: Packed,
    tick: Tick,
    serial: Serial,
    bases: Option<Bases>,
    counts: [u32; 2],
    list: usize,
}

impl EntryWriter {
    /// The most bits that an entry takes beside what is packed for it, and that each of its cues does.
    pub(crate) const ENTRY_HEAD: usize = 272;
    pub(crate) const CUE_HEAD: usize = 56;

    pub(crate) fn begin_piece(&mut self, tick: Tick) {
        let mut packed = std::mem::take(&mut self.packed);
        packed.clear();
        *self = Self { packed, tick, ..Self::default() };
    }

    /// A piece has two lists, and the serials rise in each.
    pub(crate) fn begin_second_list(&mut self) {
        self.list = 1;
        self.serial = Serial::default();
    }

    /// In bits.
    pub(crate) fn size(&self) -> usize {
        self.packed.size()
    }

    #[inline]
    pub(crate) fn begin_entry(&mut self, serial: Serial) {
        self.packed.put_number(serial.0 - self.serial.0 - 1);
        self.serial = serial;
        self.counts[self.list] += 1;
    }

    /// `rank` is its place among the client's cues of `tick`.
    pub(crate) fn cue(&mut self, tick: Tick, rank: u16, cue: &Packed) {
        self.packed.put_choice(CUE, GONE);
        self.packed.put_number(self.tick.since(tick));
        self.packed.put_number(rank.into());
        self.packed.append(cue);
    }

    pub(crate) fn ended(&mut self, tick: Tick) {
        self.packed.put_choice(ENDED, GONE);
        self.packed.put_number(self.tick.since(tick));
    }

    /// Ends the entry.
    #[inline]
    pub(crate) fn state(&mut self, state: EntryState<'_>) {
        match state {
            EntryState::Changed(bases, changes) => {
                let changes = changes.filter(|changes| changes.size() > 0);
                if self.bases == Some(bases) {
                    self.packed.put_choice(if changes.is_some() { SAME_BASES } else { AS_EXPECTED }, GONE);
                } else {
                    self.name(bases);
                    self.packed.put_flag(changes.is_some());
                }
                if let Some(changes) = changes {
                    self.packed.append(changes);
                }
            }
            EntryState::Whole(whole) => {
                self.packed.put_choice(WHOLE, GONE);
                self.packed.append(whole);
            }
            EntryState::Gone(departure, id) => {
                self.packed.put_choice(GONE, GONE);
                self.packed.put_flag(departure == Departure::Hidden);
                self.packed.put_flag(id.is_some());
                if let Some(id) = id {
                    put_id(id, &mut self.packed);
                }
            }
        }
    }

    fn name(&mut self, bases: Bases) {
        self.bases = Some(bases);
        self.packed.put_choice(NEW_BASES, GONE);
        self.packed.put_number(self.tick.since(bases.base) - 1);
        self.packed.put_number(match bases.prior {
            Prior::None => 0,
            Prior::Birth => 1,
            Prior::At(prior) => 1 + bases.base.since(prior),
        });
    }

    /// Appends the whole message: `piece`, with its layout filled in, and the entries.
    pub(crate) fn finish(&self, piece: Piece<'_>, out: &mut Vec<u8>) {
        let layout = EntriesLayout { counts: self.counts, packed_len: self.packed.packed_len() as u32 };
        codec::put(&Down::Piece(Piece { layout, ..piece }), out);
        self.packed.write(out);
    }
}

/// A cue as it arrives.
pub(crate) struct HeardCue {
    /// The first tick whose state shows what it is about.
    pub(crate) tick: Tick,
    pub(crate) rank: u16,
    /// Its target is left for the reader to fill in.
    pub(crate) cue: Cue,
}

pub(crate) enum ReadState<'a> {
    Changed(Bases, Delta<'a>),
    Whole(ActorId, Encoded, Option<Birth>),
    Gone(Departure, Option<ActorId>),
}

pub(crate) struct Entry<'a> {
    pub(crate) serial: Serial,
    pub(crate) cues: Vec<HeardCue>,
    pub(crate) ended: Option<Tick>,
    pub(crate) state: ReadState<'a>,
}

/// Reads the entries of one piece.
pub(crate) struct Entries<'a> {
    from: PackedReader<'a>,
    tick: Tick,
    serial: Serial,
    bases: Option<Bases>,
    left: [u32; 2],
}

impl<'a> Entries<'a> {
    pub(crate) fn new(piece: &Piece<'_>, bytes: &'a [u8]) -> Result<Self, Disconnect> {
        let from = PackedReader::new(bytes, piece.layout.packed_len as usize)?;
        Ok(Self { from, tick: piece.tick, serial: Serial::default(), bases: None, left: piece.layout.counts })
    }

    pub(crate) fn next(&mut self, blank: &Encoded) -> Result<Option<Entry<'a>>, Disconnect> {
        match self.left {
            [0, 0] => return if self.from.is_spent() { Ok(None) } else { Err(malformed()) },
            [0, second] => {
                self.left = [second, 0];
                self.serial = Serial::default();
            }
            _ => {}
        }
        self.left[0] -= 1;
        self.serial = Serial(self.serial.0.checked_add(self.from.number()? + 1).ok_or_else(malformed)?);
        let mut cues = Vec::new();
        let mut ended = None;
        loop {
            let state = match self.from.choice(GONE)? {
                CUE => {
                    cues.push(self.cue()?);
                    continue;
                }
                ENDED => {
                    ended = Some(self.tick - self.from.number()?);
                    continue;
                }
                AS_EXPECTED => ReadState::Changed(self.bases.ok_or_else(malformed)?, Delta::none()),
                SAME_BASES => ReadState::Changed(self.bases.ok_or_else(malformed)?, Delta::read(&mut self.from)?),
                NEW_BASES => ReadState::Changed(self.new_bases()?, self.any_changes()?),
                WHOLE => self.whole(blank, ended.unwrap_or(self.tick))?,
                _ => self.gone()?,
            };
            return Ok(Some(Entry { serial: self.serial, cues, ended, state }));
        }
    }

    fn any_changes(&mut self) -> Result<Delta<'a>, Disconnect> {
        if self.from.flag()? { Delta::read(&mut self.from) } else { Ok(Delta::none()) }
    }

    fn new_bases(&mut self) -> Result<Bases, Disconnect> {
        let base = self.tick - (self.from.number()? + 1);
        let prior = match self.from.number()? {
            0 => Prior::None,
            1 => Prior::Birth,
            number => Prior::At(base - (number - 1)),
        };
        Ok(*self.bases.insert(Bases { base, prior }))
    }

    fn whole(&mut self, blank: &Encoded, tick: Tick) -> Result<ReadState<'a>, Disconnect> {
        let id = read_id(&mut self.from)?;
        let state = self.any_changes()?.apply(Known::still(blank))?;
        if !self.from.flag()? {
            return Ok(ReadState::Whole(id, state, None));
        }
        let tick = tick - self.from.number()?;
        let teleports = self.from.narrow()?;
        let body = BodyChange::read(&mut self.from)?.apply(Known::still(&state))?;
        Ok(ReadState::Whole(id, state, Some(Birth { tick, body, teleports })))
    }

    fn gone(&mut self) -> Result<ReadState<'a>, Disconnect> {
        let departure = if self.from.flag()? { Departure::Hidden } else { Departure::Despawned };
        let id = if self.from.flag()? { Some(read_id(&mut self.from)?) } else { None };
        Ok(ReadState::Gone(departure, id))
    }

    fn cue(&mut self) -> Result<HeardCue, Disconnect> {
        let tick = self.tick - self.from.number()?;
        let rank = self.from.narrow()?;
        let instance = CueInstance(self.from.take(CueInstance::BITS)?);
        let id = CueId::new(self.from.narrow()?);
        let happened = if self.from.flag()? { tick + self.from.number()? } else { tick - self.from.number()? };
        let payload = Payload::from_bytes(self.from.bytes()?)?;
        let cue = Cue { instance, id, target: ActorId::NOBODY, payload, tick: happened, age: Default::default() };
        Ok(HeardCue { tick, rank, cue })
    }
}
