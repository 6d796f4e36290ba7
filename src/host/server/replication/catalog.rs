//! Each actor's recent encodings, made once for each audience and shared by every client.

use std::any::type_name;
use std::collections::{HashMap, VecDeque};
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};

use slotmap::{SlotMap, new_key_type};

use super::codes::Codes;
use super::pool::WorkerPool;
use crate::base::codec::{self, Scatter};
use crate::base::id::{ActorId, PlayerId};
use crate::base::tick::Tick;
use crate::gameplay::actor::{Actor, Foresight, Standpoint};
use crate::gameplay::world::{Fault, Game, Rules, World};
use crate::wire::{BASES_KEPT, Birth, Encoded, Versions, WINDOW};

new_key_type! {
    pub(super) struct ListingKey;
}

/// For each edition that is foreseen, the snapshot that it is up to date for, and its versions.
type ForeseenVersions = [(u64, Versions); 6];

/// What clients may be told of one actor. It outlives the actor for as long as they may need to hear of its end.
///
/// What every client's update reads comes first and stays together.
#[repr(C)]
pub(super) struct Listing {
    /// Where it is in the world, if it is.
    pub(super) slot: Option<usize>,
    /// These four are copied here so that the usual update need not reach for the actor or its versions.
    pub(super) owner: Option<PlayerId>,
    pub(super) is_foreseen: bool,
    pub(super) has_team: bool,
    pub(super) watched_since: Tick,
    /// It has kept to one course since its birth, which then shows its speed more exactly than two recent states do.
    pub(super) goes_straight: bool,
    unsendable: Unsendable,
    pub(super) codes: Codes,
    pub(super) id: ActorId,
    pub(super) watched: Versions,
    pub(super) owned: Versions,
    /// As its allies watch it. They are kept only while it has a team.
    pub(super) allied: Versions,
    /// Each is brought up to date by the first client that needs it.
    pub(super) foreseen: Mutex<Option<Box<ForeseenVersions>>>,
    pub(super) birth: Option<Birth>,
    /// The tick on which it was despawned, and its state then.
    pub(super) death: Option<(Tick, Encoded)>,
    /// When it was last found not to be in the world.
    missed_at: Tick,
}

/// Whom an actor is hidden from, because its newest state could not be encoded for them.
#[derive(Clone, Copy, Default)]
struct Unsendable {
    to_owner: bool,
    to_others: bool,
}

/// Which ticks the versions of a snapshot go by.
#[derive(Clone, Copy, Default)]
pub(super) struct Stamp {
    /// Counts from 1.
    pub(super) snapshot: u64,
    /// It is the snapshot's own, unless there has been one of that tick already. What is sent from such a snapshot is
    /// never built on, so one tick always names one version.
    pub(super) tick: Tick,
    pub(super) oldest: Tick,
}

/// Storage for encoding actors.
pub(super) struct ActorEncoder<G: Game> {
    projected: Actor<G::Body>,
    scratch: Encoded,
}

impl<G: Game> Default for ActorEncoder<G> {
    fn default() -> Self {
        Self { projected: Actor::bare(ActorId::NOBODY, G::Body::default()), scratch: Encoded::default() }
    }
}

impl<G: Game> ActorEncoder<G> {
    /// `actor`, as a client may know it from `standpoint`. There is none if it cannot be sent, and a
    /// fault then says why.
    pub(super) fn encode(
        &mut self,
        rules: &Rules<G>,
        actor: &Actor<G::Body>,
        standpoint: Standpoint,
        foresight: Option<Foresight>,
    ) -> Option<&Encoded> {
        rules.project(actor, standpoint, &mut self.projected)?;
        self.projected.foresight = foresight;
        // A client could only take a body that it cannot read for a broken connection. All else in an actor is of the
        // library's own types.
        let checked = self.scratch.write(&self.projected).and_then(|()| codec::decode::<G::Body>(&self.scratch.body));
        if let Err(error) = checked {
            let body = type_name::<G::Body>();
            rules.hooks().report(Fault::Unsendable { actor: actor.id, body, cause: error.to_string() });
            return None;
        }
        Some(&self.scratch)
    }
}

impl Stamp {
    /// Adds a version, unless the bytes are as before. Returns whether it did.
    pub(super) fn add(self, encoded: &Encoded, versions: &mut Versions) -> bool {
        let newest = versions.newest().map(|newest| &newest.1);
        let is_new = newest != Some(encoded);
        if is_new {
            versions.push(self.tick, encoded.keep(newest), self.oldest);
        }
        is_new
    }
}

impl Listing {
    pub(super) fn copy_roles<B>(&mut self, actor: &Actor<B>) {
        self.owner = actor.roles.owner;
        self.is_foreseen = actor.roles.is_foreseen;
        self.has_team = actor.roles.team.is_some();
    }

    fn encode<G: Game>(
        &mut self,
        rules: &Rules<G>,
        actor: &Actor<G::Body>,
        encoder: &mut ActorEncoder<G>,
        stamp: Stamp,
    ) {
        self.copy_roles(actor);
        let watched = encoder.encode(rules, actor, Standpoint::STRANGER, None);
        self.unsendable.to_others = watched.is_none();
        if watched.is_some_and(|encoded| stamp.add(encoded, &mut self.watched)) {
            self.watched_since = stamp.tick;
            self.goes_straight = self.birth.as_ref().is_some_and(|birth| self.watched.goes_straight_from(birth));
        }
        if self.has_team {
            match encoder.encode(rules, actor, Standpoint::ALLY, None) {
                Some(encoded) => _ = stamp.add(encoded, &mut self.allied),
                None => self.unsendable.to_others = true,
            }
        }
        if self.owner.is_some() {
            let owned = encoder.encode(rules, actor, Standpoint::OWNER, None);
            self.unsendable.to_owner = owned.is_none();
            if let Some(encoded) = owned {
                stamp.add(encoded, &mut self.owned);
            }
        }
    }

    pub(super) fn can_be_sent_to(&self, player: PlayerId) -> bool {
        !if self.owner == Some(player) { self.unsendable.to_owner } else { self.unsendable.to_others }
    }
}

pub(super) struct Catalog {
    pub(super) listings: SlotMap<ListingKey, Listing>,
    /// It is never iterated.
    keys: HashMap<ActorId, ListingKey, Scatter>,
    /// In the order of the world's slots.
    pub(super) present: Vec<(ActorId, ListingKey)>,
    earlier: Vec<(ActorId, ListingKey)>,
    missed: VecDeque<(Tick, ListingKey)>,
    /// A new actor, which is the base for one that a client does not hold.
    pub(super) blank: Encoded,
    pub(super) stamp: Stamp,
    /// Whether any listing cannot be sent to someone, so that the usual survey need not ask each.
    pub(super) has_unsendable: bool,
    refreshed: Option<Tick>,
    /// Of the rules that the listings were encoded under.
    fingerprint: u64,
}

impl Catalog {
    pub(super) fn new<G: Game>(rules: &Rules<G>) -> Self {
        Self {
            listings: SlotMap::with_key(),
            keys: HashMap::default(),
            present: Vec::new(),
            earlier: Vec::new(),
            missed: VecDeque::new(),
            blank: Encoded::blank::<G::Body>(rules.defs()),
            stamp: Stamp::default(),
            has_unsendable: false,
            refreshed: None,
            fingerprint: rules.fingerprint(),
        }
    }

    pub(super) fn key(&self, id: ActorId) -> Option<ListingKey> {
        self.keys.get(&id).copied()
    }

    /// The listing of `id`, which is made if there is none. It is kept for at least a window from `now`.
    pub(super) fn list(&mut self, id: ActorId, now: Tick) -> ListingKey {
        let key = *self.keys.entry(id).or_insert_with(|| {
            self.listings.insert(Listing {
                id,
                slot: None,
                owner: None,
                is_foreseen: false,
                has_team: false,
                watched_since: Tick::ZERO,
                goes_straight: false,
                unsendable: Unsendable::default(),
                codes: Codes::default(),
                watched: Versions::default(),
                owned: Versions::default(),
                allied: Versions::default(),
                foreseen: Mutex::default(),
                birth: None,
                death: None,
                missed_at: now,
            })
        });
        if self.listings[key].slot.is_none() {
            self.miss(key, now);
        }
        key
    }

    /// Drops the listings of the actors that have long been gone.
    pub(super) fn expire<G: Game>(&mut self, rules: &Rules<G>, now: Tick) {
        let oldest = now - rules.rate().ticks(WINDOW);
        while let Some((tick, key)) = self.missed.pop_front_if(|missed| missed.0 < oldest) {
            if self.listings.get(key).is_some_and(|listing| listing.slot.is_none() && listing.missed_at == tick)
                && let Some(listing) = self.listings.remove(key)
            {
                self.keys.remove(&listing.id);
            }
        }
    }

    /// Lists the actors of `world`, and encodes those that have changed.
    pub(super) fn refresh<G: Game>(
        &mut self,
        rules: &Rules<G>,
        world: &mut World<G::Body>,
        pool: &WorkerPool<ActorEncoder<G>>,
    ) {
        let tick = world.tick;
        let is_repeat = self.refreshed.replace(tick) == Some(tick);
        let stamp = Stamp {
            snapshot: self.stamp.snapshot + 1,
            tick: tick + u64::from(is_repeat),
            oldest: tick - rules.rate().ticks(BASES_KEPT),
        };
        self.stamp = stamp;
        let has_changed = world.take_changed();
        // A hidden attribute is sent as its initial value, which a reload can change. If that waited for the actor's next
        // change, it would tell of a hidden one.
        let is_reloaded = std::mem::replace(&mut self.fingerprint, rules.fingerprint()) != rules.fingerprint();
        self.match_slots(world);

        let has_unsendable = AtomicBool::new(false);
        let mut listings: Vec<_> = self.listings.values_mut().collect();
        pool.share(&mut listings, |encoder, listings| {
            for listing in listings {
                listing.codes.clear();
                if let Some(slot) = listing.slot.filter(|slot| has_changed[*slot] || is_reloaded) {
                    listing.encode(rules, world.at(slot), encoder, stamp);
                }
                if listing.unsendable.to_owner || listing.unsendable.to_others {
                    has_unsendable.store(true, Ordering::Relaxed);
                }
            }
        });
        self.has_unsendable = has_unsendable.into_inner();
    }

    fn match_slots<B>(&mut self, world: &World<B>) {
        let mut earlier = std::mem::replace(&mut self.present, std::mem::take(&mut self.earlier));
        let mut known = earlier.drain(..).peekable();
        for (slot, &id) in world.ids().iter().enumerate() {
            while let Some((_, key)) = known.next_if(|known| known.0 < id) {
                self.miss(key, world.tick);
            }
            let key = known.next_if(|known| known.0 == id).map_or_else(|| self.list(id, world.tick), |known| known.1);
            self.listings[key].slot = Some(slot);
            self.present.push((id, key));
        }
        for (_, key) in known {
            self.miss(key, world.tick);
        }
        self.earlier = earlier;
    }

    fn miss(&mut self, key: ListingKey, now: Tick) {
        let listing = &mut self.listings[key];
        listing.slot = None;
        listing.missed_at = now;
        self.missed.push_back((now, key));
    }
}
