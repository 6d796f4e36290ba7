//! Writing the entries of a piece, in the form that `entry` describes.

use super::bits::{Excerpt, Packed};
use super::changes::Opener;
use super::entry::{BASES, CUE, ENDED, EntryOrder, GONE, Likeness, OTHER_ORDER, Parting, RecentBases, Serial, WHOLE};
use super::{Bases, Birth, Departure, Down, Encoded, Known, Piece, Prior, literal};
use crate::base::codec;
use crate::base::id::ActorId;
use crate::base::tick::Tick;
use crate::gameplay::cue::{Cue, CueInstance};

/// An entry's state. What is packed in it is the same for every client.
#[derive(Clone, Copy)]
pub(crate) enum EntryState<'a> {
    Changed(Bases, &'a Packed),

    Whole(&'a Packed),
    /// The id is for a client that may not know the serial.
    Gone(Departure, Option<ActorId>),
}

/// The actor that an entry is for.
#[derive(Clone, Copy, Default)]
pub(crate) struct Addressee {
    pub(crate) serial: Serial,
    /// Its place, from 1, among all the actors that the client may hold.
    pub(crate) place: usize,
    /// The client surely holds it, and has not been told that it has gone.
    pub(crate) is_held: bool,
}

fn put_id(id: ActorId, out: &mut Packed) {
    let is_derived = id == ActorId::derived(id.0);
    out.put_flag(is_derived);
    if is_derived { out.put(id.0 << 1 >> 1, 63) } else { out.put_number(id.0) }
}

/// Packs an actor, as it is at `tick`, for a client that may know nothing of it.
pub(crate) fn pack_whole(
    id: ActorId,
    (likeness, model): (Likeness, &Encoded),
    state: &Encoded,
    birth: Option<&Birth>,
    tick: Tick,
) -> Packed {
    let mut out = Packed::default();
    put_id(id, &mut out);
    out.put_flag(likeness == Likeness::LastWhole);
    Known::still(model).write_as_edit(state, &mut out);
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
    out.put_number(cue.payload.bytes().len() as u64);
    literal::write(cue.payload.bytes(), &mut out);
    out
}

/// Writes the entries of one piece.
#[derive(Default)]
pub(crate) struct EntryWriter {
    packed: Packed,
    tick: Tick,
    /// Those of the entry that is being written, and of the one before it in its list.
    addressee: Addressee,
    previous: Addressee,
    has_head: bool,
    /// The head of the last entry, if it was one of these.
    parting: Option<Parting>,
    order: EntryOrder,
    bases: RecentBases,
    counts: [u32; 2],
    list: usize,
}

impl EntryWriter {
    /// The most bits that an entry takes beside what is packed for it, and that each of its cues does.
    pub(crate) const ENTRY_HEAD: usize = 288;
    pub(crate) const CUE_HEAD: usize = 56;

    pub(crate) fn begin_piece(&mut self, tick: Tick) {
        let mut packed = std::mem::take(&mut self.packed);
        packed.clear();
        *self = Self { packed, tick, ..Self::default() };
    }

    /// A piece has two lists, and the serials rise in each.
    pub(crate) fn begin_second_list(&mut self) {
        self.list = 1;
        self.addressee = Addressee::default();
    }

    /// In bits.
    #[inline]
    pub(crate) fn size(&self) -> usize {
        self.packed.size()
    }

    #[inline]
    pub(crate) fn begin_entry(&mut self, addressee: Addressee) {
        if self.parting.take().is_some() {
            self.packed.put_flag(false);
        }
        self.move_on_to(addressee);
    }

    /// A whole entry, for an actor whose end has been sent in hope. If that was lost, this shows the client that it lacks
    /// something.
    #[inline]
    pub(crate) fn still_gone(&mut self, addressee: Addressee) {
        if !self.begin_parting(addressee, Parting::StillGone) {
            self.part(GONE);
            self.packed.put_flag(false);
        }
    }

    /// A whole entry, for an actor that ended on `tick` with no cue, and whose last state is told by `changes`.
    pub(crate) fn quiet_end(&mut self, addressee: Addressee, tick: Tick, bases: Bases, changes: &Packed) {
        if !self.begin_parting(addressee, Parting::Ended(tick, bases)) {
            self.ended(tick);
            self.build_on(bases);
        }
        self.packed.append(changes);
    }

    /// Begins an entry with this head. Returns whether that is the last one again, and so needs no writing.
    #[inline]
    fn begin_parting(&mut self, addressee: Addressee, parting: Parting) -> bool {
        let is_repeat = self.parting == Some(parting) && addressee.serial == self.addressee.serial.next();
        if self.parting.replace(parting).is_some() {
            self.packed.put_flag(is_repeat);
        }
        self.move_on_to(addressee);
        is_repeat
    }

    #[inline]
    fn move_on_to(&mut self, addressee: Addressee) {
        self.previous = std::mem::replace(&mut self.addressee, addressee);
        self.has_head = false;
        self.counts[self.list] += 1;
    }

    /// Begins a part of the entry's head.
    #[inline]
    fn part(&mut self, part: u32) {
        if !std::mem::replace(&mut self.has_head, true) {
            self.bases.bearing().write(Opener::Head, &mut self.packed);
            self.packed.put_number(self.addressee.serial.0 - self.previous.serial.0 - 1);
        }
        self.packed.put_choice(part, OTHER_ORDER);
    }

    /// `rank` is its place among the client's cues of `tick`.
    #[inline]
    pub(crate) fn cue(&mut self, tick: Tick, rank: u16, cue: &Packed) {
        self.part(CUE);
        self.packed.put_number(self.tick.since(tick));
        self.packed.put_number(rank.into());
        self.packed.append(cue);
    }

    /// An entry that has no cue and goes on with changes must be a [`quiet_end`](Self::quiet_end) instead.
    pub(crate) fn ended(&mut self, tick: Tick) {
        self.part(ENDED);
        self.packed.put_number(self.tick.since(tick));
    }

    /// Ends the entry.
    #[inline]
    pub(crate) fn state(&mut self, state: EntryState<'_>) {
        match state {
            EntryState::Changed(bases, changes) => {
                self.build_on(bases);
                self.packed.append(changes);
            }

            EntryState::Whole(whole) => {
                self.part(WHOLE);
                self.packed.append(whole);
            }
            EntryState::Gone(departure, id) => {
                self.part(GONE);
                self.packed.put_flag(true);
                self.packed.put_flag(departure == Departure::Hidden);
                self.packed.put_flag(id.is_some());
                if let Some(id) = id {
                    put_id(id, &mut self.packed);
                }
            }
        }
    }

    /// Ends the entry, and adds those of the neighbours that follow it up to `last`. All are held, and build on `bases`.
    /// Their changes stand one after another in `source`.
    #[inline]
    pub(crate) fn states(&mut self, last: Addressee, bases: Bases, source: &Packed, changes: Excerpt) {
        if self.order != EntryOrder::Held {
            self.change_order();
        }
        self.build_on(bases);
        self.packed.append_excerpt(source, changes);
        self.counts[self.list] += (last.place - self.addressee.place) as u32;
        self.addressee = last;
    }

    /// Whether the client would take an entry with no head to be for this one's actor.
    #[inline]
    fn is_next(&self, order: EntryOrder) -> bool {
        match order {
            EntryOrder::Held => self.addressee.is_held && self.addressee.place == self.previous.place + 1,
            EntryOrder::Counted => self.addressee.serial == self.previous.serial.next(),
        }
    }

    fn change_order(&mut self) {
        self.part(OTHER_ORDER);
        self.order = self.order.other();
    }

    /// Gives the entry a head that ends with `bases`, unless it needs none.
    #[inline]
    fn build_on(&mut self, bases: Bases) {
        if !self.has_head && self.bases.current() == Some(bases) {
            if self.is_next(self.order) {
                return;
            }
            // Those that follow are likely to be of the same sort.
            if self.is_next(self.order.other()) {
                self.change_order();
            }
        }
        self.part(BASES);
        let choice = self.bases.choice_for(bases);
        self.bases.choose(choice, bases);
        self.packed.put_choice(choice, RecentBases::NEW);
        if choice == RecentBases::NEW {
            self.packed.put_number(self.tick.since(bases.base) - 1);
            self.packed.put_number(match bases.prior {
                Prior::None => 0,
                Prior::Birth => 1,
                Prior::At(prior) => 1 + bases.base.since(prior),
            });
        }
    }

    /// Appends the whole message: `piece`, with its counts filled in, and the entries.
    pub(crate) fn finish(&self, piece: Piece<'_>, out: &mut Vec<u8>) {
        codec::put(&Down::Piece(Piece { counts: self.counts, ..piece }), out);
        self.packed.write(out);
    }
}
