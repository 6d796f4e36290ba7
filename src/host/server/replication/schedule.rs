//! The fourth stage of an update: choosing the entries that fit a client's budget.

use std::ops::RangeInclusive;

use super::budget::Budget;
use super::lineup::Lineup;
use super::plan::{Delivery, Freight, PieceSlot, Plan};
use crate::base::net::{MAX_DATAGRAM, MAX_RELIABLE};
use crate::wire::{EntryWriter, MOST_PIECES};

/// The least and the most share of the budget that an actor can be given, so that none starves.
const SHARES: RangeInclusive<f32> = 0.01..=100.0;

/// About how many bits an entry takes beside what is packed for it, when all go, and when some are left out.
const USUAL_HEAD: usize = 4;
const SPARSE_HEAD: usize = 24;
/// So many departures go in an update whatever the budget. They are small, and an actor is drawn until its own comes.
const FEW_DEPARTURES: usize = 8;
/// More than the header of any piece but the first.
const PIECE_HEAD: usize = 40;
/// The bits of a datagram that are for entries, less what the last of them may need for its head.
pub(super) const PIECE_ROOM: usize = 8 * (MAX_DATAGRAM - PIECE_HEAD) - EntryWriter::ENTRY_HEAD;

/// What claim an entry has on a budget that is short, strongest first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Precedence {
    Cue,
    Departure,
    ByPriority,
    /// The actor has gone already, with no cue, and the client has never heard of it.
    Debris,
}

/// The choice for one update of one client.
pub(super) struct Schedule<'s, 'a> {
    pub(super) plan: &'s mut Plan<'a>,
    pub(super) lineup: &'s mut Lineup,
    pub(super) budget: &'s mut Budget,
    /// How much of the budget the actor in a slot deserves, against 1 for the usual one.
    pub(super) share: &'s dyn Fn(usize) -> f32,
}

impl Schedule<'_, '_> {
    /// Gives each entry its slot, in an update with a `header` of so many bytes that has earned the share of so many
    /// `updates`. Returns whether it is too large to say things twice in.
    pub(super) fn choose(&mut self, header: usize, updates: u64) -> bool {
        let credit = self.budget.earn(updates).saturating_mul(8);
        let is_quick = self.plan.delivery == Delivery::Quick;
        let most = if is_quick { self.room_in_pieces() } else { 8 * MAX_RELIABLE / 2 };
        let room = if is_quick { credit.min(most) } else { most };
        let total = 8 * header + self.plan.wanted.iter().map(|wanted| USUAL_HEAD + wanted.size).sum::<usize>();
        self.lineup.is_short = total > room;
        if total > room {
            self.budget.note_shortage();
            if self.plan.wanted.iter().any(|wanted| matches!(wanted.freight, Freight::Batch(_))) {
                self.lineup.break_up_runs();
                self.plan.list(self.lineup);
            }
            self.leave_out(8 * header, room, most);
        }
        if !is_quick || total > PIECE_ROOM {
            self.move_large_entries_first();
        }
        is_quick && total > room.min(PIECE_ROOM)
    }

    /// An entry that no datagram can hold goes with the first piece, which is then sent reliably. So does every entry of
    /// an update that is not quick.
    fn move_large_entries_first(&mut self) {
        let baselines = &self.lineup.baselines;
        let is_quick = self.plan.delivery == Delivery::Quick;
        let may_grow = baselines.in_flight.may_send_reliably();
        for wanted in self.plan.wanted.iter_mut().filter(|wanted| !is_quick || wanted.size > PIECE_ROOM) {
            if let (PieceSlot::Any, Freight::Single(entry)) = (wanted.piece_slot, wanted.freight) {
                let can_go = !is_quick || (may_grow && !baselines.singles[entry.single].baseline.is_hoping());
                wanted.piece_slot = if can_go { PieceSlot::First } else { PieceSlot::LeftOut };
            }
        }
    }

    /// How many bits of entries are sure to fit the most pieces that an update may have.
    fn room_in_pieces(&self) -> usize {
        // What is left empty in a piece is less than the entry that did not fit it.
        const SMALL: usize = PIECE_ROOM / 8;
        let room = MOST_PIECES * (PIECE_ROOM - SMALL);
        let bulk: usize = self.plan.wanted.iter().map(|wanted| wanted.size).filter(|size| *size > SMALL).sum();
        room - bulk.min(room / 2)
    }

    /// Each entry that may wait, by its index, most deserving first. The plan must have no batches.
    fn rank(&mut self) -> Vec<(Precedence, f32, usize)> {
        let snapshot = self.plan.snapshot;
        let mut ranking = Vec::with_capacity(self.plan.wanted.len());
        for (index, wanted) in self.plan.wanted.iter().enumerate() {
            let (PieceSlot::Any, Freight::Single(entry)) = (wanted.piece_slot, wanted.freight) else { continue };
            let single = &mut self.lineup.baselines.singles[entry.single];
            let listing = snapshot.catalog.listings.get(single.listing).filter(|_| !single.has_left());
            let share = listing.and_then(|listing| listing.slot).map_or(1.0, |slot| (self.share)(slot as usize));
            single.priority += if share.is_nan() { 1.0 } else { share.clamp(*SHARES.start(), *SHARES.end()) };
            // A client that does not acknowledge must not overdraw its budget by ever more departures.
            let has_news = entry.is_eventful && single.eventful >= snapshot.oldest_news;
            let claim = match () {
                () if has_news && single.untold_cues().next().is_some() => Precedence::Cue,
                () if has_news && single.was_sent() => Precedence::Departure,
                () if single.has_left() && !single.was_sent() => Precedence::Debris,
                () => Precedence::ByPriority,
            };
            ranking.push((claim, single.priority, index));
        }
        ranking.sort_unstable_by(|a, b| a.0.cmp(&b.0).then(b.1.total_cmp(&a.1)).then(a.2.cmp(&b.2)));
        ranking
    }

    /// Keeps the most deserving entries within `room` bits. Cues may overdraw that up to `most`, and departures as far
    /// as later updates make up for it. If it is the link that sets the limit, the two get half of the room, so that the
    /// nearest actors stay fresh too.
    fn leave_out(&mut self, header: usize, room: usize, most: usize) {
        let first = self.plan.wanted.iter().filter(|wanted| wanted.piece_slot == PieceSlot::First);
        let mut total = header + first.map(|wanted| SPARSE_HEAD + wanted.size).sum::<usize>();
        let [room_for_cues, room_for_departures] = match self.budget.throttle() {
            Some(_) => [total.midpoint(room); 2],
            None => [most, (8 * self.budget.with_overdraft()).max(room).min(most)],
        };
        let mut last_claim = None;
        let mut departures = 0;
        for (claim, _, index) in self.rank() {
            let wanted = &mut self.plan.wanted[index];
            let size = SPARSE_HEAD + wanted.size;
            let limit = match claim {
                Precedence::Cue => room_for_cues,
                Precedence::Departure => room_for_departures,
                Precedence::ByPriority | Precedence::Debris => room,
            };
            // The most deserving of each sort goes whatever the budget, so that none starves.
            let sort = claim.min(Precedence::ByPriority);
            let is_most_deserving = last_claim.replace(sort) != Some(sort);
            departures += usize::from(claim == Precedence::Departure);
            let is_one_of_few = claim == Precedence::Departure && departures <= FEW_DEPARTURES;
            if is_most_deserving || is_one_of_few || total + size <= limit {
                total += size;
            } else {
                wanted.piece_slot = PieceSlot::LeftOut;
            }
        }
    }
}
