//! The actors that a client has been told of, by serial, and the reading of a piece's entries against them.
//!
//! A piece is read to its end before anything is changed, so a bad one changes nothing.

use std::collections::{BTreeMap, VecDeque};
use std::ops::Bound;

use crate::base::id::ActorId;
use crate::base::net::Disconnect;
use crate::base::tick::Tick;
use crate::wire::{Bases, Birth, Departure, Encoded, Entry, HeardCue, Prior, ReadState, Serial, Versions};

/// The most actors that a client holds, with those that have lately gone.
const ACTOR_LIMIT: usize = 1 << 17;

struct Held {
    id: ActorId,
    /// The tick of the newest entry that was applied. It carried every cue up to then.
    newest: Tick,
    versions: Versions,
    birth: Option<Birth>,
    /// One that has gone is remembered for a while, since its last entry may come again.
    departure: Option<Departure>,
    /// It is in the list of those that have gone.
    is_listed: bool,
}

/// What an entry says has become of its actor.
pub(super) enum Fate {
    Lives(Encoded),
    /// It was despawned on this tick, in this state.
    Ended(Tick, Encoded),
    Left(Departure),
    /// It was known to have gone.
    Past,
}

/// An entry that has been made sense of.
pub(super) struct DecodedEntry {
    serial: Serial,
    pub(super) id: ActorId,
    pub(super) fate: Fate,
    pub(super) birth: Option<Birth>,
    /// Those that have not come before.
    pub(super) cues: Vec<HeardCue>,
}

#[derive(Default)]
pub(super) struct KnownActors {
    /// Boxed, since serials only rise, which leaves the nodes of the map half empty.
    held: BTreeMap<Serial, Box<Held>>,
    /// Those that have not gone.
    serials: BTreeMap<ActorId, Serial>,
    /// Those that have, each with when it was put in this list.
    gone: VecDeque<(Tick, Serial)>,
}

impl KnownActors {
    /// The bytes of an actor's newest state.
    pub(super) fn encoded(&self, id: ActorId) -> Option<&Encoded> {
        self.held.get(self.serials.get(&id)?)?.versions.newest().map(|version| &version.1)
    }

    /// The first actor after `serial` that has not gone.
    pub(super) fn held_after(&self, serial: Serial) -> Option<Serial> {
        let mut later = self.held.range((Bound::Excluded(serial), Bound::Unbounded));
        later.find(|(_, held)| held.departure.is_none()).map(|(serial, _)| *serial)
    }

    /// Whether `entry` only says again that an actor was despawned, which the client knows.
    pub(super) fn is_old_news(&self, entry: &Entry) -> bool {
        let has_ended = |held: &Held| held.departure == Some(Departure::Despawned);
        matches!(entry.state, ReadState::StillGone) && self.held.get(&entry.serial).is_some_and(|held| has_ended(held))
    }

    /// It is `None` if the entry relies on one that was lost. The server will find that out, and say it all again.
    pub(super) fn read(&self, entry: Entry, tick: Tick) -> Result<Option<DecodedEntry>, Disconnect> {
        let Entry { serial, mut cues, ended, state } = entry;
        let held = self.held.get(&serial);
        let departure = held.and_then(|held| held.departure);
        let fate_of = |state| match ended {
            Some(_) if departure == Some(Departure::Despawned) => Fate::Past,
            Some(last) => Fate::Ended(last, state),
            None => Fate::Lives(state),
        };
        let (id, fate, birth) = match (state, held) {
            (ReadState::Whole(id, state, birth), _) => (id, fate_of(state), birth),
            (ReadState::Gone(..), Some(held)) if departure.is_some() => (held.id, Fate::Past, None),
            (ReadState::Gone(departure, _), Some(held)) => (held.id, Fate::Left(departure), None),
            (ReadState::Gone(departure, Some(id)), None) => (id, Fate::Left(departure), None),
            (ReadState::Changed(bases, _), Some(held)) if departure.is_some() && bases.base <= held.newest => {
                (held.id, Fate::Past, None)
            }
            (ReadState::Changed(bases, changes), Some(held)) if held.has(bases) => {
                let Some(known) = held.versions.known(bases, held.birth.as_ref(), ended.unwrap_or(tick)) else {
                    return Ok(None);
                };
                (held.id, fate_of(changes.apply(known)?), None)
            }
            (ReadState::Changed(..) | ReadState::Gone(..) | ReadState::StillGone, _) => return Ok(None),
        };
        let is_named_twice = match held {
            Some(held) if held.departure.is_none() => held.id != id,
            _ => matches!(fate, Fate::Lives(_)) && self.serials.contains_key(&id),
        };
        if is_named_twice || id == ActorId::NOBODY {
            return Err(Disconnect::malformed("an entry gives an actor a name that it cannot have"));
        }
        cues.retain(|cue| held.is_none_or(|held| cue.tick > held.newest));
        for heard in &mut cues {
            heard.cue.target = id;
        }
        Ok(Some(DecodedEntry { serial, id, fate, birth, cues }))
    }

    /// Refuses `more` actors if they would be too many.
    pub(super) fn make_room(&self, more: usize) -> Result<(), Disconnect> {
        if self.held.len() + more > 2 * ACTOR_LIMIT { Err(Disconnect::malformed("too many actors")) } else { Ok(()) }
    }

    /// Takes in a reading of `tick`. No entry will build on what was replaced before `oldest`.
    pub(super) fn note(&mut self, reading: &DecodedEntry, tick: Tick, oldest: Tick) {
        let &DecodedEntry { serial, id, .. } = reading;
        let new =
            || Held { id, newest: tick, versions: Versions::default(), birth: None, departure: None, is_listed: false };
        let held = self.held.entry(serial).or_insert_with(|| Box::new(new()));
        held.newest = tick;
        held.departure = match &reading.fate {
            Fate::Lives(state) => {
                if held.versions.newest().is_none() {
                    held.id = id;
                    self.serials.insert(id, serial);
                }
                if reading.birth.is_some() {
                    held.birth.clone_from(&reading.birth);
                }
                held.versions.push(tick, state.clone(), oldest);
                None
            }
            Fate::Ended(..) => Some(Departure::Despawned),
            Fate::Left(departure) => Some(*departure),
            Fate::Past => held.departure,
        };
        if held.departure.is_some() {
            held.versions = Versions::default();
            self.serials.remove(&id);
            if !std::mem::replace(&mut held.is_listed, true) {
                self.gone.push_back((tick, serial));
            }
        }
    }

    /// Forgets the actors that have gone, and of which nothing has been heard since before `oldest`.
    pub(super) fn forget(&mut self, oldest: Tick) {
        while let Some((_, serial)) = self.gone.pop_front_if(|gone| gone.0 < oldest) {
            let Some(held) = self.held.get_mut(&serial) else { continue };
            if held.departure.is_none() {
                held.is_listed = false;
            } else if held.newest < oldest {
                self.held.remove(&serial);
            } else {
                self.gone.push_back((held.newest, serial));
            }
        }
    }
}

impl Held {
    fn has(&self, bases: Bases) -> bool {
        let has = |tick| self.versions.at(tick).is_some_and(|version| version.0 == tick);
        has(bases.base) && if let Prior::At(prior) = bases.prior { has(prior) } else { true }
    }
}
