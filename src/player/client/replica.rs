//! The server's newest state.
//!
//! What the client predicts is all as of one tick. A watched actor may be newer or older than that.

use std::collections::{BTreeMap, BTreeSet};

use super::known_actors::{DecodedEntry, Fate, KnownActors};
use crate::base::codec;
use crate::base::id::{ActorId, PlayerId};
use crate::base::net::Disconnect;
use crate::base::tick::Tick;
use crate::gameplay::actor::{Actor, Foresight, Knowledge, Notes};
use crate::gameplay::world::{Eras, Game, Rules, World};
use crate::player::scene::StateChange;
use crate::wire::{Ack, BASES_KEPT, Birth, Continuation, Departure, Encoded, Entries, HeardCue, Piece, WINDOW};

/// How an actor stood before the updates that have come since the last reconciliation.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Before {
    Absent,
    Owned,
    Other,
}

/// How an actor ended.
pub(super) struct Farewell<B> {
    pub(super) tick: Tick,
    pub(super) state: Box<Actor<B>>,
    /// It is for a client that may never have been sent the actor.
    pub(super) birth: Option<Birth>,
}

/// What the last piece said.
#[derive(Default)]
pub(super) struct News<B> {
    /// The actors that it carried, and how it changed each.
    pub(super) carried: Vec<(ActorId, StateChange)>,
    pub(super) births: Vec<(ActorId, Birth)>,
    pub(super) farewells: Vec<Farewell<B>>,
    pub(super) departures: Vec<(ActorId, Departure)>,
    /// In the order in which they happened.
    pub(super) cues: Vec<HeardCue>,
    /// With it, all of its update has been applied, and that left no change out.
    pub(super) is_complete: bool,
}

/// How much has been applied of the newest update.
#[derive(Default)]
struct UpdateProgress {
    tick: Tick,
    pieces: u64,
    /// The numbers of its first piece, and of its last if that left no change out.
    first: Option<u64>,
    last: Option<u64>,
    has_gap: bool,
}

pub(super) struct Replica<G: Game> {
    pub(super) world: World<G::Body>,
    /// The tick of the newest update whose first piece has come, once there has been one.
    pub(super) tick: Option<Tick>,
    /// The actors that have changed, come or gone since the last reconciliation.
    pub(super) changed: BTreeMap<ActorId, Before>,
    /// Those of them whose bodies have changed.
    pub(super) moved: Vec<ActorId>,
    /// Those of them that have teleported, each with its count of teleports before.
    pub(super) teleported: BTreeMap<ActorId, u32>,
    /// The inputs that foreseen actors are run with.
    pub(super) guesses: BTreeMap<ActorId, G::Input>,
    /// The actors that a prediction may start with, so that a replay need not look at the rest.
    pub(super) involved: BTreeSet<ActorId>,
    pub(super) news: News<G::Body>,
    pub(super) ack: Ack,
    progress: UpdateProgress,
    known: KnownActors,
    blank: Encoded,
}

/// An entry that is known to be sound, with what it says of its actor's state.
struct Staged<G: Game> {
    reading: DecodedEntry,
    state: StagedState<G>,
}

enum StagedState<G: Game> {
    /// It is as before, or the entry has none.
    Unchanged,
    /// Only the body has changed.
    Moved(G::Body),
    Changed {
        actor: Box<Actor<G::Body>>,
        has_moved: bool,
        /// The input that it is to be run with.
        guess: Option<G::Input>,
    },
    /// The actor ended in it.
    Last(Box<Actor<G::Body>>),
}

impl<G: Game> Replica<G> {
    pub(super) fn new(rules: &Rules<G>) -> Self {
        Self {
            world: World::new(Tick::ZERO),
            tick: None,
            changed: BTreeMap::new(),
            moved: Vec::new(),
            guesses: BTreeMap::new(),
            involved: BTreeSet::new(),
            teleported: BTreeMap::new(),
            news: News::default(),
            ack: Ack::default(),
            progress: UpdateProgress::default(),
            known: KnownActors::default(),
            blank: Encoded::blank::<G::Body>(rules.defs()),
        }
    }

    /// The bytes of an actor's newest state.
    pub(super) fn encoded(&self, id: ActorId) -> Option<&Encoded> {
        self.known.encoded(id)
    }

    /// Counts `piece` as having arrived. Returns whether it is news, and builds on nothing that has yet to arrive.
    pub(super) fn admit(&mut self, piece: &Piece<'_>) -> bool {
        self.ack.arrived += u64::from(!self.ack.has(piece.number));
        let is_news = self.ack.lacks(piece.number) && piece.tick >= self.progress.tick;
        let is_early = piece.reliable_age > 0 && Some(piece.tick - piece.reliable_age) > self.tick;
        is_news && !is_early && self.tick < Some(piece.tick + u64::from(piece.header.is_none()))
    }

    /// Applies a piece whole, or not at all.
    pub(super) fn apply(
        &mut self,
        eras: &Eras<G>,
        player: PlayerId,
        piece: &Piece<'_>,
        entries: &[u8],
    ) -> Result<(), Disconnect> {
        // A state is sent as its difference from a new actor of the match's first rules, whatever has been reloaded.
        let (tick, rules) = (piece.tick, eras.first());
        let mut entries = Entries::new(piece, entries);
        let mut has_gap = false;
        let mut staged = Vec::new();
        while let Some(entry) = entries.next(&self.blank, |serial| self.known.held_after(serial))? {
            if self.known.is_old_news(&entry) {
                continue;
            }
            self.known.make_room(staged.len())?;
            match self.known.read(entry, tick)? {
                Some(reading) => staged.push(self.stage(rules, reading)?),
                None => has_gap = true,
            }
        }

        self.news.carried.clear();
        self.news.births.clear();
        self.news.farewells.clear();
        self.news.departures.clear();
        self.news.cues.clear();
        let oldest_base = tick - piece.bases_age.min(rules.rate().ticks(BASES_KEPT));
        for staged in staged {
            self.known.note(&staged.reading, tick, oldest_base);
            self.commit(player, staged);
        }
        self.news.cues.sort_by_key(|cue| (cue.tick, cue.rank));
        self.known.forget(tick - rules.rate().ticks(WINDOW));
        self.world.sweep(eras.at(tick).defs());
        self.ack.add(piece.number);
        self.news.is_complete = self.progress.add(piece, has_gap);
        if piece.header.is_some() {
            self.tick = Some(tick);
            self.world.tick = tick;
        }
        Ok(())
    }

    fn stage(&mut self, rules: &Rules<G>, reading: DecodedEntry) -> Result<Staged<G>, Disconnect> {
        let id = reading.id;
        let held = self.known.encoded(id);
        let has_moved = |state: &Encoded| held.is_some_and(|held| held.body != state.body);
        let state = match &reading.fate {
            Fate::Lives(state) if held.is_some_and(|held| held.has_rest_of(state)) => match has_moved(state) {
                true => StagedState::Moved(codec::decode(&state.body)?),
                false => StagedState::Unchanged,
            },
            Fate::Lives(state) => {
                let mut actor = match self.world.slot(id) {
                    Some(slot) => self.world.copy_at(slot),
                    None => self.world.fresh(rules.defs(), id, G::Body::default()),
                };
                actor.notes = Notes { knowledge: Knowledge::Owners, ..Notes::default() };
                state.read_into(rules.defs(), &mut actor, held.unwrap_or(&self.blank))?;
                let guess = match &actor.foresight {
                    Some(Foresight::Chosen(Some(input))) => Some(input.0.decode()?),
                    _ => None,
                };
                StagedState::Changed { actor, has_moved: has_moved(state), guess }
            }
            Fate::Ended(_, state) => StagedState::Last(Box::new(state.read(rules.defs(), id)?)),
            Fate::Left(_) | Fate::Past => StagedState::Unchanged,
        };
        Ok(Staged { reading, state })
    }

    fn commit(&mut self, player: PlayerId, Staged { reading, state }: Staged<G>) {
        let DecodedEntry { id, fate, birth, cues, .. } = reading;
        self.news.cues.extend(cues);
        match fate {
            Fate::Lives(_) => {
                self.news.births.extend(birth.map(|birth| (id, birth)));
                let change = self.take_state(player, id, state);
                self.news.carried.push((id, change));
                self.moved.extend(change.has_moved.then_some(id));
            }
            Fate::Ended(tick, _) => {
                if let StagedState::Last(state) = state {
                    self.news.farewells.push(Farewell { tick, state, birth });
                }
                self.see_off(player, id, Departure::Despawned);
            }
            Fate::Left(departure) => self.see_off(player, id, departure),
            Fate::Past => {}
        }
    }

    /// Puts the state of a living actor into the world.
    fn take_state(&mut self, player: PlayerId, id: ActorId, state: StagedState<G>) -> StateChange {
        match state {
            StagedState::Unchanged | StagedState::Last(_) => StateChange { has_moved: false, is_body_only: true },
            StagedState::Moved(body) => {
                self.note_change(player, id);
                self.world.set_body(id, body);
                StateChange { has_moved: true, is_body_only: true }
            }
            StagedState::Changed { actor, has_moved, guess } => {
                self.note_change(player, id);
                self.replace_actor(player, actor);
                match guess {
                    Some(input) => self.guesses.insert(id, input),
                    None => self.guesses.remove(&id),
                };
                StateChange { has_moved, is_body_only: false }
            }
        }
    }

    fn replace_actor(&mut self, player: PlayerId, actor: Box<Actor<G::Body>>) {
        let id = actor.id;
        if actor.is_simulated_by(player) || actor.effects.iter().any(|effect| effect.spec.instigator != id) {
            self.involved.insert(id);
        } else {
            self.involved.remove(&id);
        }
        let teleports = self.world.get(id).map(|before| before.roles.teleports);
        if let Some(before) = teleports.filter(|before| *before != actor.roles.teleports) {
            self.teleported.entry(id).or_insert(before);
        }
        self.world.insert(actor);
    }

    fn see_off(&mut self, player: PlayerId, id: ActorId, departure: Departure) {
        self.news.departures.push((id, departure));
        if self.world.slot(id).is_some() {
            self.note_change(player, id);
            self.world.discard(id);
            self.involved.remove(&id);
            self.guesses.remove(&id);
        }
    }

    fn note_change(&mut self, player: PlayerId, id: ActorId) {
        self.changed.entry(id).or_insert_with(|| match self.world.get(id) {
            None => Before::Absent,
            Some(actor) if actor.is_owned_by(player) => Before::Owned,
            Some(_) => Before::Other,
        });
    }
}

impl UpdateProgress {
    /// Returns whether the update is now complete. `has_gap` says that an entry of the piece could not be used.
    fn add(&mut self, piece: &Piece<'_>, has_gap: bool) -> bool {
        if piece.tick > self.tick {
            *self = Self { tick: piece.tick, ..Self::default() };
        }
        self.pieces += 1;
        self.has_gap |= has_gap;
        if piece.header.is_some() {
            self.first = Some(piece.number);
        }
        if piece.sequel == Continuation::Nothing {
            self.last = Some(piece.number);
        }
        let span = self.last.zip(self.first).and_then(|(last, first)| last.checked_sub(first));
        !self.has_gap && span == Some(self.pieces - 1)
    }
}
