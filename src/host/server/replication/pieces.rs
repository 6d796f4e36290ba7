//! The last stage of an update: writing the chosen entries into pieces.

use std::borrow::Cow;
use std::ops::Range;

use smallvec::SmallVec;

use super::budget::Budget;
use super::codes::{Basis, Code, Recipe, Sibling};
use super::edition::Handling;
use super::in_flight::{PieceContents, Sent};
use super::lineup::{Lineup, TrackedAs};
use super::marker::SendMarker;
use super::plan::{Batch, Delivery, Freight, PieceSlot, Plan, SingleEntry, Wanted};
use super::schedule::PIECE_ROOM;
use super::single::{Presence, Single, SingleKey};
use crate::base::codec;
use crate::base::id::{CueId, Erased};
use crate::base::net::{Channel, MAX_DATAGRAM, MAX_RELIABLE};
use crate::base::tick::Tick;
use crate::wire::{
    Addressee, Continuation, Departure, Down, Encoded, EntryState, EntryWriter, MOST_PIECES, Notice, Piece, Ruling,
    Serial, Timing, UpdateHeader,
};

/// By how many bytes a header may grow when its counts and ages are filled in.
const HEADER_GROWTH: usize = 6;

/// How far the server has got with what the client sent.
#[derive(Clone, Copy)]
pub(in crate::host::server) struct Receipt {
    pub(in crate::host::server) handled: u64,
    pub(in crate::host::server) queued: u16,
    pub(in crate::host::server) inputs_ahead: u16,
    pub(in crate::host::server) timing: Timing,
}

impl Receipt {
    /// The first piece of the update of `tick`, before any entry is written.
    pub(super) fn first_piece<'v>(self, tick: Tick, lineup: &Lineup, verdicts: &'v [Notice<Ruling>]) -> Piece<'v> {
        let Self { handled, queued, inputs_ahead, timing } = self;
        let in_flight = &lineup.baselines.in_flight;
        let drift = timing.sent.get().wrapping_sub(tick.get()).cast_signed();
        let verdicts = Cow::Borrowed(verdicts);
        Piece {
            number: in_flight.last.piece + 1,
            tick,
            reliable_age: in_flight.last_reliable().map_or(0, |reliable| tick.since(reliable)),
            sequel: Continuation::Nothing,
            bases_age: tick.since(lineup.baselines.oldest),
            counts: [0; 2],
            header: Some(UpdateHeader { drift, handled, queued, inputs_ahead, echo: timing.echo, verdicts }),
        }
    }
}

/// The pieces of an update, until they go into the outbox.
#[derive(Default)]
pub(super) struct PendingPieces {
    pub(super) bytes: Vec<u8>,
    pub(super) pieces: Vec<(Channel, Range<usize>)>,
    /// The size in bits of each cue in them, while bytes are being counted.
    pub(super) cues: Vec<(CueId<Erased>, usize)>,
}

impl PendingPieces {
    /// The most bytes that `piece` takes before its entries.
    pub(super) fn measure(&mut self, piece: Piece<'_>) -> usize {
        let start = self.bytes.len();
        codec::put(&Down::Piece(piece), &mut self.bytes);
        self.bytes.drain(start..).len() + HEADER_GROWTH
    }
}

/// Writes one client's update.
pub(super) struct UpdateWriter<'w, 'a> {
    pub(super) plan: &'w Plan<'a>,
    pub(super) lineup: &'w mut Lineup,
    pub(super) budget: &'w mut Budget,
    pub(super) writer: &'w mut EntryWriter,
    pub(super) out: &'w mut PendingPieces,
    /// The piece that is being written, and what is in it so far.
    pub(super) piece: Piece<'w>,
    pub(super) contents: PieceContents,
    /// The last actor that it has had whole, if the next can be told against that.
    pub(super) sibling: Option<Sibling>,
    /// The codes of its singles, while bytes are being counted. They count only if it is sent.
    pub(super) counted: Vec<&'a Code>,
}

impl<'a> UpdateWriter<'_, 'a> {
    /// The first piece takes `header` bytes before its entries. It writes nothing if the update has to wait for the
    /// reliable channel.
    pub(super) fn run(mut self, header: usize, is_hopeful: bool) {
        self.writer.begin_piece(self.piece.tick);
        if let Some(channel) = self.write_first_list(header) {
            self.write_second_list(header, channel, is_hopeful);
            self.lineup.baselines.in_flight.newest = Some(self.piece.tick);
        }
        self.lineup.baselines.in_flight.recycle(self.contents);
    }

    /// Returns the channel that the first piece is to take, unless it cannot be sent.
    fn write_first_list(&mut self, header: usize) -> Option<Channel> {
        let plan = self.plan;
        let first = plan.wanted.iter().filter(|wanted| wanted.piece_slot == PieceSlot::First);
        let first: SmallVec<[_; 16]> = first.collect();
        first.iter().for_each(|wanted| self.write(wanted));
        let size = header + self.writer.size().div_ceil(8);
        self.budget.note_essentials(size);
        let is_reliable = size > MAX_DATAGRAM || plan.delivery == Delivery::Sure;
        let must_wait = plan.delivery == Delivery::Quick && !self.lineup.baselines.in_flight.may_send_reliably();
        if (is_reliable && must_wait) || size + HEADER_GROWTH > MAX_RELIABLE {
            self.out.cues.clear();
            return None;
        }
        first.iter().for_each(|wanted| self.note(wanted, false));
        Some(if is_reliable { Channel::Reliable } else { Channel::Datagram })
    }

    /// Fills the first piece, and as many more as it takes. Each covers the serials up to the first of the next.
    fn write_second_list(&mut self, header: usize, mut channel: Channel, is_hopeful: bool) {
        let mut room = (8 * MAX_DATAGRAM).saturating_sub(8 * header + EntryWriter::ENTRY_HEAD);
        let mut sequel = Continuation::Nothing;
        self.writer.begin_second_list();
        for wanted in self.plan.wanted.iter().filter(|wanted| wanted.piece_slot != PieceSlot::First) {
            if wanted.piece_slot == PieceSlot::LeftOut {
                sequel = Continuation::Withheld;
                continue;
            }
            if channel == Channel::Reliable || self.writer.size() + wanted.size > room {
                let serial = self.lineup.actors[wanted.place as usize].serial;
                if self.out.pieces.len() + 1 == MOST_PIECES {
                    return self.close(channel, Continuation::Withheld, serial);
                }
                self.close(channel, Continuation::AnotherPiece, serial);
                room = PIECE_ROOM;
                channel = Channel::Datagram;
            }
            self.write(wanted);
            self.note(wanted, is_hopeful);
        }
        self.close(channel, sequel, Serial::END);
    }

    #[inline]
    fn addressee(&self, place: u32, is_held: bool) -> Addressee {
        Addressee { serial: self.lineup.actors[place as usize].serial, place: place as usize + 1, is_held }
    }

    #[inline]
    fn write(&mut self, wanted: &Wanted<'a>) {
        match &wanted.freight {
            Freight::Single(entry) => self.write_single(wanted.place, entry),
            Freight::Batch(batch) => {
                self.writer.begin_entry(self.addressee(wanted.place, true));
                let last = self.addressee(batch.last_place, true);
                self.writer.states(last, batch.bases, &self.plan.batches, batch.changes);
                if self.plan.snapshot.is_counting {
                    self.count_batch(wanted.place, batch);
                }
            }
        }
    }

    #[inline]
    fn write_single(&mut self, place: u32, entry: &SingleEntry<'a>) {
        let code = entry.code.map(|code| self.shortest(entry.single, code));
        let snapshot = self.plan.snapshot;
        let baselines = &self.lineup.baselines;
        let single = &baselines.singles[entry.single];
        let addressee = self.addressee(place, single.baseline.is_held() && !single.has_left());
        if single.presence == Presence::Ended && !entry.is_eventful && single.baseline.is_hoping() {
            return self.writer.still_gone(addressee);
        }
        self.counted.extend(code.filter(|_| snapshot.is_counting));
        let state = state_of(code, single);
        let listing = || snapshot.catalog.listings.get(single.listing);
        let ended = code.filter(|code| code.recipe.is_last).and_then(|_| listing()?.died_on());
        if let (Some(tick), EntryState::Changed(bases, changes)) = (ended, state)
            && single.untold_cues().next().is_none()
        {
            return self.writer.quiet_end(addressee, tick, bases, changes);
        }
        self.writer.begin_entry(addressee);
        for pending in single.untold_cues() {
            let cue = snapshot.cues.get(pending);
            self.writer.cue(pending.tick, pending.rank, &cue.packed);
            if snapshot.is_counting {
                self.out.cues.push((cue.id, cue.packed.size()));
            }
        }
        if let Some(tick) = ended {
            self.writer.ended(tick);
        }
        self.writer.state(state);
    }

    /// An actor that is sent whole is often much like the last that was, and is then told against that.
    #[inline]
    fn shortest(&mut self, single: SingleKey, code: &'a Code) -> &'a Code {
        let Recipe { edition, is_last, basis } = code.recipe;
        let (Basis::Whole { has_birth, .. }, Some(packed)) = (basis, &code.packed) else { return code };
        let catalog = self.plan.snapshot.catalog;
        let listing = self.lineup.baselines.singles[single].listing;
        let is_watched = edition.handling == Handling::Watched && !is_last;
        let state = catalog.listings[listing].watched(edition.is_allied).filter(|_| is_watched);
        let next =
            state.is_some_and(Encoded::can_be_model).then_some(Sibling { listing, is_allied: edition.is_allied });
        let Some(sibling) = std::mem::replace(&mut self.sibling, next) else { return code };
        let recipe = Recipe { basis: Basis::Whole { has_birth, sibling: Some(sibling) }, ..code.recipe };
        let other = self.plan.snapshot.code(&catalog.listings[listing], recipe);
        if other.packed.as_ref().is_some_and(|other| other.size() < packed.size()) { other } else { code }
    }

    /// Notes that an entry which has been written is to be sent.
    #[inline]
    fn note(&mut self, wanted: &Wanted<'a>, is_hopeful: bool) {
        let snapshot = self.plan.snapshot;
        let Freight::Single(entry) = &wanted.freight else { return };
        let baselines = &mut self.lineup.baselines;
        let single = &mut baselines.singles[entry.single];
        let was_in_last = single.baseline.last_sent() == baselines.in_flight.newest;
        let since = if was_in_last { single.in_spans_since.min(snapshot.tick) } else { snapshot.tick };
        single.in_spans_since = if wanted.piece_slot == PieceSlot::Any { since } else { Tick::NEVER };
        single.baseline.note_sending(snapshot.tick);
        single.priority = 0.0;
        if !self.can_be_built_on() {
            return;
        }
        self.contents.singles.push(entry.single);
        let baseline = &mut self.lineup.baselines.singles[entry.single].baseline;
        let is_costly = |basis| entry.is_eventful || !matches!(basis, Basis::Bases(_));
        if is_hopeful && entry.code.is_some_and(|code| is_costly(code.recipe.basis)) && baseline.may_hope() {
            baseline.hope(snapshot.tick);
            self.contents.hopes.push(entry.single);
        }
    }

    /// It cannot if an earlier snapshot was of the same tick.
    #[inline]
    fn can_be_built_on(&self) -> bool {
        self.plan.snapshot.catalog.stamp.tick == self.plan.snapshot.tick
    }

    #[cold]
    fn count_batch(&self, first_place: u32, batch: &Batch) {
        let catalog = self.plan.snapshot.catalog;
        for actor in &self.lineup.actors[first_place as usize..=batch.last_place as usize] {
            if let TrackedAs::InRun { is_allied, .. } = actor.tracking {
                let recipe = Recipe::in_run(batch.bases, is_allied);
                self.plan.snapshot.code(&catalog.listings[actor.listing], recipe).count_use();
            }
        }
    }

    /// Ends the piece, whose span goes up to `end`, and begins another.
    fn close(&mut self, channel: Channel, sequel: Continuation, end: Serial) {
        let tick = self.piece.tick;
        let next = Piece { number: self.piece.number + 1, header: None, ..self.piece };
        let piece = std::mem::replace(&mut self.piece, next);
        let (number, is_first) = (piece.number, piece.header.is_some());
        let start = self.out.bytes.len();
        self.writer.finish(Piece { sequel, ..piece }, &mut self.out.bytes);
        self.writer.begin_piece(tick);
        self.sibling = None;
        self.counted.drain(..).for_each(Code::count_use);
        let size = self.out.bytes.len() - start;
        self.out.pieces.push((channel, start..start + size));
        self.budget.spend(size);

        let end = if self.can_be_built_on() { end } else { Serial::default() };
        let baselines = &mut self.lineup.baselines;
        let mut contents = std::mem::replace(&mut self.contents, baselines.in_flight.empty_contents());
        contents.span.end = end;
        self.contents.span.start = end;
        // It is sure to arrive, so later updates build on it at once. The client drops any that overtakes it, as
        // if that were lost.
        if channel == Channel::Reliable {
            baselines.acknowledge_singles(&contents.singles, tick);
            contents.singles.clear();
        }
        let bytes = baselines.in_flight.last.bytes + size as u64;
        let marker = SendMarker { piece: number, bytes, at: self.plan.snapshot.now };
        baselines.in_flight.add(Sent { tick, marker, is_first, has_arrived: false, contents });
        if channel == Channel::Reliable {
            baselines.in_flight.rely_on_last(tick, size);
        }
    }
}

#[inline]
fn state_of<'a>(code: Option<&'a Code>, single: &Single) -> EntryState<'a> {
    match (code.map(|code| (code.recipe.basis, &code.packed)), single.presence) {
        (Some((Basis::Bases(bases), Some(changes))), _) => EntryState::Changed(bases, changes),
        (Some((_, Some(whole))), _) => EntryState::Whole(whole),

        (_, presence) => {
            let departure = if presence == Presence::Hidden { Departure::Hidden } else { Departure::Despawned };
            EntryState::Gone(departure, (single.baseline.acknowledged() == Tick::ZERO).then_some(single.id))
        }
    }
}
