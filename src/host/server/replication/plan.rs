//! Working out the entries that one client needs, and choosing those that fit its budget.

use std::ops::{Range, RangeInclusive};

use super::WorldSnapshot;
use super::catalog::{ActorEncoder, Listing};
use super::codes::{Baseline, Code, Recipe};
use super::feed::{Feed, PendingCue};
use super::foresight::{Choice, Edition};
use super::sent_actor::{Presence, SentActor};
use crate::base::net::{MAX_DATAGRAM, MAX_RELIABLE};
use crate::base::tick::Tick;
use crate::gameplay::sim::PlayerInput;
use crate::gameplay::world::Game;
use crate::wire::{Bases, Departure, EntryState, EntryWriter, MOST_PIECES, Prior, WINDOW};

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

/// How an update is to travel.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Delivery {
    /// In datagrams, within the budget.
    Quick,
    /// In one piece, whatever the budget.
    Whole,
    /// The same, and reliably even if it is small.
    Sure,
}

/// Where in an update an entry goes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum PieceSlot {
    /// With all that the client predicts.
    First,
    Any,
    LeftOut,
}

/// What claim an entry has on a budget that is short, strongest first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Precedence {
    Cue,
    Departure,
    ByPriority,
    /// The actor has gone already, with no cue, and the client has never heard of it.
    Debris,
}

/// An entry that the client needs.
pub(super) struct Wanted<'a> {
    /// The place of its actor in the feed.
    pub(super) place: u32,
    pub(super) piece_slot: PieceSlot,
    /// It has a cue or the actor's leaving, which the client has not been told of.
    pub(super) is_eventful: bool,
    /// The most bits that it takes beside its head.
    pub(super) size: usize,
    pub(super) code: Option<&'a Code>,
}

impl<'a> Wanted<'a> {
    #[inline]
    pub(super) fn state(&self, actor: &SentActor, oldest: Tick) -> EntryState<'a> {
        match self.code.map(|code| (code.recipe.baseline, &code.packed)) {
            Some((Baseline::Bases(bases), Some(changes))) => EntryState::Changed(bases, Some(changes)),
            Some((_, Some(whole))) => EntryState::Whole(whole),
            _ => match (actor.baseline(oldest), actor.presence) {
                (Baseline::Bases(bases), Presence::Ended) if actor.is_hoping() => EntryState::Changed(bases, None),
                (_, presence) => {
                    let departure = if presence == Presence::Hidden { Departure::Hidden } else { Departure::Despawned };
                    EntryState::Gone(departure, (actor.acknowledged() == Tick::ZERO).then_some(actor.id))
                }
            },
        }
    }
}

/// One client's update, while it is being made.
pub(super) struct Plan<'a, 's, G: Game> {
    pub(super) snapshot: &'a WorldSnapshot<'a, G>,
    pub(super) player: &'a PlayerInput<G::Input>,
    pub(super) delivery: Delivery,
    /// As the survey lists them.
    pub(super) cues: &'s [(u32, u32)],
    /// In order of serial.
    pub(super) wanted: &'s mut Vec<Wanted<'a>>,
}

impl<'a, G: Game> Plan<'a, '_, G> {
    /// Decides each actor's edition, and lists the entries that the client lacks.
    pub(super) fn list(&mut self, feed: &mut Feed, encoder: &mut ActorEncoder<G>) {
        let &WorldSnapshot { world, catalog, .. } = self.snapshot;
        let tick = world.tick;
        let mut choice = Choice::new(self.snapshot, self.player, feed);
        self.wanted.clear();
        for (place, actor) in feed.actors.iter_mut().enumerate() {
            let listing = catalog.listings.get(actor.listing);
            let edition = listing.filter(|_| !actor.has_left()).map(|it| choice.decide(it, actor, encoder));
            if listing.zip(edition).is_some_and(|(it, edition)| actor.is_up_to_date(it.unchanged_since(edition))) {
                continue;
            }
            let is_first = edition.is_some_and(Edition::is_simulated) || actor.urgent > feed.reckoned;
            if is_first || self.delivery != Delivery::Quick || actor.told() < catalog.stamp.oldest {
                actor.give_up_hope(tick);
            }
            let is_eventful = actor.eventful > actor.told();
            let code = match edition {
                Some(edition) => listing.map(|listing| self.code(listing, actor, edition)),
                None if is_eventful && actor.presence == Presence::Ended => {
                    listing.map(|listing| self.code(listing, actor, Edition::WATCHED))
                }
                None => None,
            };
            let mut size = match code.and_then(|code| code.packed.as_ref()) {
                Some(packed) => packed.size(),
                // It cannot be encoded, which has been reported.
                None if edition.is_some() => continue,
                None => 0,
            };
            if is_eventful {
                let cues = self.cues_of(place as u32, actor, &feed.cues);
                size += cues.map(|pending| EntryWriter::CUE_HEAD + pending.cue.packed.size()).sum::<usize>();
            }
            let piece_slot = if is_first { PieceSlot::First } else { PieceSlot::Any };
            self.wanted.push(Wanted { place: place as u32, piece_slot, is_eventful, size, code });
        }
        choice.finish(feed);
    }

    #[inline]
    fn code(&self, listing: &'a Listing, actor: &SentActor, edition: Edition) -> &'a Code {
        let catalog = self.snapshot.catalog;
        let tick = self.snapshot.world.tick;
        let baseline = match actor.baseline(catalog.stamp.oldest) {
            Baseline::Bases(bases) if listing.goes_straight && actor.has_birth => {
                Baseline::Bases(Bases { prior: Prior::Birth, ..bases })
            }
            baseline => baseline,
        };
        let recipe = Recipe { edition, is_last: actor.has_left(), baseline };
        let code = listing.code(catalog, recipe, tick);
        if code.packed.is_some() {
            return code;
        }
        listing.code(catalog, Recipe { baseline: actor.blank_baseline(), ..recipe }, tick)
    }

    /// The cues that go in an actor's entry.
    pub(super) fn cues_of<'c>(
        &self,
        place: u32,
        actor: &SentActor,
        pending: &'c [PendingCue],
    ) -> impl Iterator<Item = &'c PendingCue> {
        let places: Range<usize> =
            self.cues.partition_point(|cue| cue.0 < place)..self.cues.partition_point(|cue| cue.0 <= place);
        let told = actor.told();
        self.cues[places].iter().map(|cue| &pending[cue.1 as usize]).filter(move |pending| pending.tick > told)
    }

    /// Gives each entry its slot. Returns whether the update is too large to say things twice in.
    pub(super) fn choose(&mut self, feed: &mut Feed, header: usize) -> bool {
        let ticks = feed.newest.map_or(0, |newest| self.snapshot.world.tick.since(newest));
        let credit = feed.budget.earn((ticks / u64::from(feed.ticks_per_update)).max(1)).saturating_mul(8);
        let is_quick = self.delivery == Delivery::Quick;
        let most = if is_quick { self.room_in_pieces() } else { 8 * MAX_RELIABLE / 2 };
        let room = if is_quick { credit.min(most) } else { most };
        let total = 8 * header + self.wanted.iter().map(|wanted| USUAL_HEAD + wanted.size).sum::<usize>();
        if total > room {
            feed.budget.note_shortage();
            self.leave_out(feed, 8 * header, room, most);
        }
        if !is_quick || total > PIECE_ROOM {
            let may_grow = feed.may_send_reliably();
            for wanted in self.wanted.iter_mut().filter(|wanted| wanted.piece_slot == PieceSlot::Any) {
                // One that no datagram can hold goes with the first piece, which is then sent reliably.
                if !is_quick || wanted.size > PIECE_ROOM {
                    let can_go = !is_quick || (may_grow && !feed.actors[wanted.place as usize].is_hoping());
                    wanted.piece_slot = if can_go { PieceSlot::First } else { PieceSlot::LeftOut };
                }
            }
        }
        is_quick && total > room.min(PIECE_ROOM)
    }

    /// How many bits of entries are sure to fit the most pieces that an update may have.
    fn room_in_pieces(&self) -> usize {
        // What is left empty in a piece is less than the entry that did not fit it.
        const SMALL: usize = PIECE_ROOM / 8;
        let room = MOST_PIECES * (PIECE_ROOM - SMALL);
        let bulk: usize = self.wanted.iter().map(|wanted| wanted.size).filter(|size| *size > SMALL).sum();
        room - bulk.min(room / 2)
    }

    /// Keeps the most deserving entries within `room` bits. Cues may overdraw that up to `most`, and departures as far
    /// as later updates make up for it. If it is the link that sets the limit, the two get half of the room, so that the
    /// nearest actors stay fresh too.
    fn leave_out(&mut self, feed: &mut Feed, mut total: usize, room: usize, most: usize) {
        let is_throttled = feed.budget.throttle().is_some();
        let oldest = self.snapshot.world.tick - self.snapshot.rules.rate().ticks(WINDOW);
        let mut ranking = Vec::with_capacity(self.wanted.len());
        for (index, wanted) in self.wanted.iter().enumerate() {
            let actor = &mut feed.actors[wanted.place as usize];
            if wanted.piece_slot == PieceSlot::First {
                total += SPARSE_HEAD + wanted.size;
                continue;
            }
            // A client that does not acknowledge must not overdraw its budget by ever more departures.
            let has_news = wanted.is_eventful && actor.eventful >= oldest;
            let has_cue = has_news && self.cues_of(wanted.place, actor, &feed.cues).next().is_some();
            actor.priority += self.share(actor);
            let claim = match () {
                () if has_cue => Precedence::Cue,
                () if has_news && actor.was_sent() => Precedence::Departure,
                () if actor.has_left() && !actor.was_sent() => Precedence::Debris,
                () => Precedence::ByPriority,
            };
            ranking.push((claim, actor.priority, index));
        }
        ranking.sort_unstable_by(|a, b| a.0.cmp(&b.0).then(b.1.total_cmp(&a.1)).then(a.2.cmp(&b.2)));

        let [room_for_cues, room_for_departures] = match is_throttled {
            true => [total.midpoint(room); 2],
            false => [most, (8 * feed.budget.with_overdraft()).max(room).min(most)],
        };
        let mut last_claim = None;
        let mut departures = 0;
        for (claim, _, index) in ranking {
            let wanted = &mut self.wanted[index];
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

    fn share(&self, actor: &SentActor) -> f32 {
        let &WorldSnapshot { rules, world, catalog, .. } = self.snapshot;
        let Some(slot) = catalog.listings.get(actor.listing).and_then(|it| it.slot).filter(|_| !actor.has_left())
        else {
            return 1.0;
        };
        let visibility = &self.player.visibility;
        let viewer = self.player.viewer(rules, world);
        let nearness = visibility.sight.map_or(1.0, |sight| sight.nearness(rules.locate(world.at(slot))));
        let share = nearness * rules.hooks().priority(viewer, rules.view(world.at(slot), world.tick));
        if share.is_nan() { 1.0 } else { share.clamp(*SHARES.start(), *SHARES.end()) }
    }
}
