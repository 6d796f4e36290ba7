//! Writing the chosen entries into pieces.

use std::borrow::Cow;

use super::budget::SendMarker;
use super::codes::Baseline;
use super::feed::{self, Feed, PieceContents, ReliablePiece, Sent};
use super::plan::{Delivery, PIECE_ROOM, PieceSlot, Plan, Wanted};
use crate::base::net::{Channel, MAX_DATAGRAM, MAX_RELIABLE};
use crate::base::tick::Tick;
use crate::gameplay::world::Game;
use crate::wire::{Continuation, EntriesLayout, EntryWriter, MOST_PIECES, Notice, Piece, Ruling, Timing, UpdateHeader};

/// By how many bytes a header may grow when its layout is filled in.
const LAYOUT_GROWTH: usize = 6;

/// How far the server has got with what the client sent.
#[derive(Clone, Copy)]
pub(in crate::host::server) struct Receipt {
    pub(in crate::host::server) handled: u64,
    pub(in crate::host::server) queued: u16,
    pub(in crate::host::server) inputs_ahead: u16,
    pub(in crate::host::server) timing: Timing,
}

impl Receipt {
    fn update_header(self, tick: Tick, verdicts: &[Notice<Ruling>]) -> UpdateHeader<'_> {
        let Self { handled, queued, inputs_ahead, timing } = self;
        let drift = timing.sent.get().wrapping_sub(tick.get()).cast_signed();
        UpdateHeader { drift, handled, queued, inputs_ahead, echo: timing.echo, verdicts: Cow::Borrowed(verdicts) }
    }
}

/// Writes one client's update into its feed's pending pieces.
pub(super) struct UpdateWriter<'p, 'a, 's, G: Game> {
    plan: &'p mut Plan<'a, 's, G>,
    feed: &'p mut Feed,
    writer: &'p mut EntryWriter,
    tick: Tick,
    reliable_age: u64,
    /// There is one until the first piece is closed.
    receipt: Option<Receipt>,
    contents: PieceContents,
}

impl<'p, 'a, 's, G: Game> UpdateWriter<'p, 'a, 's, G> {
    pub(super) fn new(
        plan: &'p mut Plan<'a, 's, G>,
        feed: &'p mut Feed,
        writer: &'p mut EntryWriter,
        receipt: Receipt,
    ) -> Self {
        let tick = plan.snapshot.world.tick;
        let reliable_age = feed.reliable.back().map_or(0, |reliable| tick.since(reliable.tick));
        let contents = feed.spare.pop().unwrap_or_default();
        writer.begin_piece(tick);
        Self { plan, feed, writer, tick, reliable_age, receipt: Some(receipt), contents }
    }

    /// It writes nothing if the update has to wait for the reliable channel.
    pub(super) fn run(mut self) {
        let header = self.measure() + LAYOUT_GROWTH;
        let is_hopeful = self.plan.choose(self.feed, header);
        let wanted = std::mem::take(self.plan.wanted);
        self.pack(&wanted, header, is_hopeful);
        *self.plan.wanted = wanted;
        self.feed.spare.push(self.contents);
    }

    fn pack(&mut self, wanted: &[Wanted<'a>], header: usize, is_hopeful: bool) {
        let first = || wanted.iter().filter(|wanted| wanted.piece_slot == PieceSlot::First);
        for wanted in first() {
            self.write(wanted);
        }
        let size = header + self.writer.size().div_ceil(8);
        self.feed.budget.note_essentials(size);
        let is_reliable = size > MAX_DATAGRAM || self.plan.delivery == Delivery::Sure;
        let is_held_up = is_reliable && self.plan.delivery == Delivery::Quick && !self.feed.may_send_reliably();
        if is_held_up || size + LAYOUT_GROWTH > MAX_RELIABLE {
            return self.feed.pending_pieces.cues.clear();
        }
        for wanted in first() {
            self.note(wanted, false);
        }

        let mut room = (8 * MAX_DATAGRAM).saturating_sub(8 * header + EntryWriter::ENTRY_HEAD);
        let mut channel = if is_reliable { Channel::Reliable } else { Channel::Datagram };
        let mut sequel = Continuation::Nothing;
        self.writer.begin_second_list();
        for wanted in wanted.iter().filter(|wanted| wanted.piece_slot != PieceSlot::First) {
            let fits = channel == Channel::Datagram && self.writer.size() + wanted.size <= room;
            if wanted.piece_slot == PieceSlot::LeftOut
                || (!fits && self.feed.pending_pieces.pieces.len() + 1 == MOST_PIECES)
            {
                sequel = Continuation::Withheld;
                continue;
            }
            if !fits {
                self.close(channel, Continuation::AnotherPiece);
                room = PIECE_ROOM;
                channel = Channel::Datagram;
            }
            self.write(wanted);
            self.note(wanted, is_hopeful);
        }
        self.close(channel, sequel);
        self.feed.newest = Some(self.tick);
    }

    #[inline]
    fn write(&mut self, wanted: &Wanted<'a>) {
        let snapshot = self.plan.snapshot;
        let actor = &self.feed.actors[wanted.place as usize];
        self.writer.begin_entry(actor.serial);
        if wanted.is_eventful {
            for pending in self.plan.cues_of(wanted.place, actor, &self.feed.cues) {
                self.writer.cue(pending.tick, pending.rank, &pending.cue.packed);
                if snapshot.is_counting {
                    self.feed.pending_pieces.cues.push((pending.cue.id, pending.cue.packed.size()));
                }
            }
            if wanted.code.is_some_and(|code| code.recipe.is_last)
                && let Some((tick, _)) = snapshot.catalog.listings.get(actor.listing).and_then(|it| it.death.as_ref())
            {
                self.writer.ended(*tick);
            }
        }
        self.writer.state(wanted.state(actor, snapshot.catalog.stamp.oldest));
    }

    /// Notes that an entry which has been written is to be sent.
    #[inline]
    fn note(&mut self, wanted: &Wanted<'a>, is_hopeful: bool) {
        let snapshot = self.plan.snapshot;
        let actor = &mut self.feed.actors[wanted.place as usize];
        actor.note_sending(self.tick);
        if let Some(code) = wanted.code.filter(|_| snapshot.is_counting) {
            code.count_use();
        }
        if snapshot.catalog.stamp.tick != self.tick {
            return;
        }
        self.contents.serials.push(actor.serial);
        let is_costly = |baseline| wanted.is_eventful || !matches!(baseline, Baseline::Bases(_));
        if is_hopeful && wanted.code.is_some_and(|code| is_costly(code.recipe.baseline)) && actor.may_hope() {
            actor.build_on(self.tick);
            self.contents.hopes.push(actor.serial);
        }
    }

    /// The size of the piece so far.
    fn measure(&mut self) -> usize {
        let start = self.feed.pending_pieces.bytes.len();
        self.finish(Continuation::Nothing);
        let size = self.feed.pending_pieces.bytes.len() - start;
        self.feed.pending_pieces.bytes.truncate(start);
        size
    }

    fn finish(&mut self, sequel: Continuation) {
        let piece = Piece {
            number: self.feed.last.piece + 1,
            tick: self.tick,
            reliable_age: self.reliable_age,
            sequel,
            layout: EntriesLayout::default(),
            header: self.receipt.map(|receipt| receipt.update_header(self.tick, &self.feed.verdicts)),
        };
        self.writer.finish(piece, &mut self.feed.pending_pieces.bytes);
    }

    /// Ends the piece, and begins another.
    fn close(&mut self, channel: Channel, sequel: Continuation) {
        let tick = self.tick;
        let start = self.feed.pending_pieces.bytes.len();
        self.finish(sequel);
        self.writer.begin_piece(tick);
        let feed = &mut *self.feed;
        let size = feed.pending_pieces.bytes.len() - start;
        feed.pending_pieces.pieces.push((channel, start..start + size));
        feed.budget.spend(size);
        feed.last =
            SendMarker { piece: feed.last.piece + 1, bytes: feed.last.bytes + size as u64, at: self.plan.snapshot.now };
        let mut contents = std::mem::replace(&mut self.contents, feed.spare.pop().unwrap_or_default());
        // It is sure to arrive, so later updates build on it at once. The client drops any that overtakes it, as
        // if that were lost.
        if channel == Channel::Reliable {
            feed.reliable.push_back(ReliablePiece { number: feed.last.piece, tick, size });
            feed.reckon(tick);
            feed::visit(&mut feed.actors, &contents.serials, |actor| actor.acknowledge(tick));
            contents.serials.clear();
        }
        let is_first = self.receipt.take().is_some();
        feed.in_flight.push_back(Sent { tick, marker: feed.last, is_first, has_arrived: false, contents });
    }
}
