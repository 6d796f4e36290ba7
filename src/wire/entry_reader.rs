//! Reading the entries of a piece, in the form that `entry` describes.

use super::bits::{PackedReader, malformed};
use super::changes::{BodyChange, Delta, Opener};
use super::entry::{BASES, CUE, ENDED, EntryOrder, GONE, OTHER_ORDER, Parting, RecentBases, Serial, WHOLE};
use super::{Bases, Birth, Departure, Encoded, Known, Piece, Prior, literal};
use crate::base::codec::Payload;
use crate::base::id::{ActorId, CueId};
use crate::base::net::Disconnect;
use crate::base::tick::Tick;
use crate::gameplay::cue::{Cue, CueInstance};

fn read_id(from: &mut PackedReader<'_>) -> Result<ActorId, Disconnect> {
    Ok(if from.flag()? { ActorId::derived(from.take(63)?) } else { ActorId(from.number()?) })
}

/// A cue as it arrives.
pub(crate) struct HeardCue {
    /// The first tick whose state shows what it is about.
    pub(crate) tick: Tick,
    pub(crate) rank: u16,
    /// Its target is left for the reader to fill in.
    pub(crate) cue: Cue,
}

pub(crate) enum ReadState {
    Changed(Bases, Delta),
    Whole(ActorId, Encoded, Option<Birth>),
    Gone(Departure, Option<ActorId>),
    /// The client has been sent its end already.
    StillGone,
}

pub(crate) struct Entry {
    pub(crate) serial: Serial,
    pub(crate) cues: Vec<HeardCue>,
    pub(crate) ended: Option<Tick>,
    pub(crate) state: ReadState,
}

/// Reads the entries of one piece.
pub(crate) struct Entries<'a> {
    from: PackedReader<'a>,
    tick: Tick,
    serial: Serial,
    order: EntryOrder,
    bases: RecentBases,
    last_whole: Option<Encoded>,
    /// The head of the last entry, if it was one of these.
    parting: Option<Parting>,
    left: [u32; 2],
}

impl<'a> Entries<'a> {
    pub(crate) fn new(piece: &Piece<'_>, bytes: &'a [u8]) -> Self {
        Self {
            from: PackedReader::new(bytes),
            tick: piece.tick,
            serial: Serial::default(),
            order: EntryOrder::default(),
            bases: RecentBases::default(),
            last_whole: None,
            parting: None,
            left: piece.counts,
        }
    }

    /// `held_after` gives the first actor that the client holds after a serial.
    pub(crate) fn next(
        &mut self,
        blank: &Encoded,
        held_after: impl FnOnce(Serial) -> Option<Serial>,
    ) -> Result<Option<Entry>, Disconnect> {
        match self.left {
            [0, 0] => return if self.from.is_spent() { Ok(None) } else { Err(malformed()) },
            [0, second] => {
                self.left = [second, 0];
                self.serial = Serial::default();
            }
            _ => {}
        }
        self.left[0] -= 1;
        if let Some(parting) = self.parting.take()
            && self.from.flag()?
        {
            return self.repeat(parting).map(Some);
        }
        let opener = self.bases.bearing().read(&mut self.from)?;
        if opener == Opener::Head {
            return self.entry_with_head(blank).map(Some);
        }
        let serial = match self.order {
            EntryOrder::Held => held_after(self.serial),
            EntryOrder::Counted => self.serial.0.checked_add(1).map(Serial),
        };
        let (serial, bases) = serial.zip(self.bases.current()).ok_or_else(malformed)?;
        self.serial = serial;
        let state = ReadState::Changed(bases, Delta::read(opener, &mut self.from)?);
        Ok(Some(Entry { serial, cues: Vec::new(), ended: None, state }))
    }

    fn entry_with_head(&mut self, blank: &Encoded) -> Result<Entry, Disconnect> {
        self.serial = Serial(self.serial.0.checked_add(self.from.number()? + 1).ok_or_else(malformed)?);
        let mut cues = Vec::new();
        let mut ended = None;
        let state = loop {
            match self.from.choice(OTHER_ORDER)? {
                CUE => cues.push(self.cue()?),
                ENDED => ended = Some(self.tick - self.from.number()?),

                BASES => break self.changed()?,
                GONE => break self.gone()?,
                WHOLE => break self.whole(blank, ended.unwrap_or(self.tick))?,
                _ => self.order = self.order.other(),
            }
        };
        self.parting = match (&state, ended) {
            (ReadState::StillGone, _) => Some(Parting::StillGone),
            (ReadState::Changed(bases, _), Some(tick)) if cues.is_empty() => Some(Parting::Ended(tick, *bases)),
            _ => None,
        };
        Ok(Entry { serial: self.serial, cues, ended, state })
    }

    /// The entry of the next serial, which has the same head as the last.
    fn repeat(&mut self, parting: Parting) -> Result<Entry, Disconnect> {
        self.serial = self.serial.next();
        self.parting = Some(parting);
        let (ended, state) = match parting {
            Parting::Ended(tick, bases) => (Some(tick), self.changes_to(bases)?),
            Parting::StillGone => (None, ReadState::StillGone),
        };
        Ok(Entry { serial: self.serial, cues: Vec::new(), ended, state })
    }

    fn changed(&mut self) -> Result<ReadState, Disconnect> {
        let choice = self.from.choice(RecentBases::NEW)?;
        let bases = match choice {
            RecentBases::NEW => self.new_bases()?,
            _ => self.bases.get(choice).ok_or_else(malformed)?,
        };
        self.bases.choose(choice, bases);
        self.changes_to(bases)
    }

    fn changes_to(&mut self, bases: Bases) -> Result<ReadState, Disconnect> {
        let opener = bases.bearing().read(&mut self.from)?;
        Ok(ReadState::Changed(bases, Delta::read(opener, &mut self.from)?))
    }

    fn new_bases(&mut self) -> Result<Bases, Disconnect> {
        let base = self.tick - (self.from.number()? + 1);
        let prior = match self.from.number()? {
            0 => Prior::None,
            1 => Prior::Birth,
            number => Prior::At(base - (number - 1)),
        };
        Ok(Bases { base, prior })
    }

    fn whole(&mut self, blank: &Encoded, tick: Tick) -> Result<ReadState, Disconnect> {
        let id = read_id(&mut self.from)?;
        let model = if self.from.flag()? { self.last_whole.as_ref().ok_or_else(malformed)? } else { blank };
        let state = Delta::read(Opener::Edited, &mut self.from)?.apply(Known::still(model))?;
        self.last_whole = state.can_be_model().then(|| state.clone());
        if !self.from.flag()? {
            return Ok(ReadState::Whole(id, state, None));
        }
        let tick = tick - self.from.number()?;
        let teleports = self.from.narrow()?;
        let body = BodyChange::read(&mut self.from)?.apply(Known::still(&state))?;
        Ok(ReadState::Whole(id, state, Some(Birth { tick, body, teleports })))
    }

    fn gone(&mut self) -> Result<ReadState, Disconnect> {
        if !self.from.flag()? {
            return Ok(ReadState::StillGone);
        }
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
        let length = self.from.narrow()?;
        let payload = Payload::from_bytes(&literal::read(length, &mut self.from)?)?;
        let cue = Cue { instance, id, target: ActorId::NOBODY, payload, tick: happened, age: Default::default() };
        Ok(HeardCue { tick, rank, cue })
    }
}
