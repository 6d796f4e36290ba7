//! The listing of each actor, shared by every client.

use std::collections::{HashMap, VecDeque};

use slotmap::{SecondaryMap, SlotMap};

use super::baseline::Footing;
use super::codes::{Basis, CodeStore, CodeTable, Codes, ListingKey, Recipe};
use super::edition::{Edition, Handling};
use super::encoder::ActorEncoder;
use super::listing::{Listing, ListingSummary, Stamp};
use super::pool::WorkerPool;
use crate::base::codec::Scatter;
use crate::base::id::{ActorId, PlayerId};
use crate::base::prefetch::prefetch;
use crate::base::tick::Tick;
use crate::gameplay::actor::Dirty;
use crate::gameplay::world::{Game, Rules, World};
use crate::wire::{Encoded, WINDOW};

/// How many listings ahead of the one that is being encoded the fetching from memory is.
const LOOKAHEAD: usize = 6;

/// What a catalog is brought up to date with.
pub(super) struct CatalogSource<'a, G: Game> {
    pub(super) rules: &'a Rules<G>,
    pub(super) world: &'a World<G::Body>,
    /// For each slot, since the last refresh.
    pub(super) written: &'a [Dirty],
    /// No client builds on a version that was replaced before this.
    pub(super) oldest: Tick,
    /// The footings whose codes are packed into `store` at once. An actor's versions are in the cache then, and threads
    /// would otherwise all want the same codes at the same time.
    pub(super) common: &'a [Footing],
    pub(super) store: &'a CodeStore,
}

/// The tables of the common footings for strangers: the base of each, and its table by whether an actor goes straight.
struct CommonTables<'a>(Vec<(Tick, [Option<&'a CodeTable>; 2])>);

impl<'a> CommonTables<'a> {
    fn new<G: Game>(source: &CatalogSource<'a, G>) -> Self {
        let tables = |footing: &Footing| {
            let recipes = [false, true].map(|straight| Recipe::in_run(footing.bases(source.oldest, straight), false));
            (footing.base, recipes.map(|recipe| source.store.table(recipe)))
        };
        Self(source.common.iter().map(tables).collect())
    }

    /// Those that `listing` is likely to be sent from.
    #[inline]
    fn of(&self, listing: &Listing) -> impl Iterator<Item = &'a CodeTable> {
        let since = listing.unchanged_since(Edition::WATCHED);
        let wanted = self.0.iter().filter(move |(base, _)| since > *base && !listing.is_foreseen);
        wanted.filter_map(|(_, tables)| tables[usize::from(listing.goes_straight)])
    }
}

pub(super) struct Catalog {
    pub(super) listings: SlotMap<ListingKey, Listing>,
    /// Of those that are in the world.
    pub(super) summaries: SecondaryMap<ListingKey, ListingSummary>,
    /// It is never iterated.
    keys: HashMap<ActorId, ListingKey, Scatter>,
    /// In the order of the world's slots.
    pub(super) present: Vec<(ActorId, ListingKey)>,
    earlier: Vec<(ActorId, ListingKey)>,
    missed: VecDeque<(Tick, ListingKey)>,
    /// For each slot, the edition that a stranger who sees it is sent, unless the game says otherwise.
    pub(super) usual_editions: Vec<Option<Edition>>,
    /// The slots of the actors that no range hides, and of those that cannot be sent to someone.
    pub(super) always_visible: Vec<usize>,
    pub(super) unsendable: Vec<usize>,
    /// Each owner and slot, in order.
    owned: Vec<(PlayerId, usize)>,
    /// A new actor, which is the base for one that a client does not hold.
    pub(super) blank: Encoded,
    pub(super) stamp: Stamp,
    refreshed: Option<Tick>,
    /// Of the rules that the listings were encoded under.
    fingerprint: u64,
}

impl Catalog {
    pub(super) fn new<G: Game>(rules: &Rules<G>) -> Self {
        Self {
            listings: SlotMap::with_key(),
            summaries: SecondaryMap::new(),
            keys: HashMap::default(),
            present: Vec::new(),
            earlier: Vec::new(),
            missed: VecDeque::new(),
            usual_editions: Vec::new(),
            always_visible: Vec::new(),
            unsendable: Vec::new(),
            owned: Vec::new(),
            blank: Encoded::blank::<G::Body>(rules.defs()),
            stamp: Stamp::default(),
            refreshed: None,
            fingerprint: rules.fingerprint(),
        }
    }

    #[inline]
    pub(super) fn key(&self, id: ActorId) -> Option<ListingKey> {
        self.keys.get(&id).copied()
    }

    /// It is quicker than the world's search.
    #[inline]
    pub(super) fn slot(&self, id: ActorId) -> Option<usize> {
        self.summaries.get(self.key(id)?).map(|summary| summary.slot as usize)
    }

    #[inline]
    pub(super) fn at(&self, slot: usize) -> &Listing {
        &self.listings[self.present[slot].1]
    }

    /// What `recipe` tells an actor against, if it tells it whole.
    pub(super) fn model(&self, recipe: Recipe) -> &Encoded {
        let Basis::Whole { sibling: Some(sibling), .. } = recipe.basis else { return &self.blank };
        self.listings[sibling.listing].watched(sibling.is_allied).unwrap_or(&self.blank)
    }

    /// The slots of the actors of `player`, in order.
    pub(super) fn owned_by(&self, player: PlayerId) -> impl Iterator<Item = usize> {
        let theirs = &self.owned[self.owned.partition_point(|(owner, _)| *owner < player)..];
        theirs.iter().take_while(move |(owner, _)| *owner == player).map(|(_, slot)| *slot)
    }

    /// The listing of `id`, which is made if there is none. It is kept for at least a window from `now`.
    pub(super) fn list(&mut self, id: ActorId, now: Tick) -> ListingKey {
        let key = *self.keys.entry(id).or_insert_with(|| self.listings.insert(Listing::new(id)));
        if self.listings[key].slot.is_none() {
            self.miss(key, now);
        }
        key
    }

    /// Drops the listings of the actors that have long been gone.
    pub(super) fn expire<G: Game>(&mut self, rules: &Rules<G>, now: Tick) {
        let oldest = now - rules.rate().ticks(WINDOW);
        while let Some((tick, key)) = self.missed.pop_front_if(|missed| missed.0 < oldest) {
            if self.listings.get(key).is_some_and(|it| it.slot.is_none() && it.dossier.missed_at == tick)
                && let Some(listing) = self.listings.remove(key)
            {
                self.keys.remove(&listing.dossier.id);
            }
        }
    }

    /// Lists the actors of the world, and encodes what has been written to each.
    pub(super) fn refresh<G: Game>(&mut self, source: &CatalogSource<'_, G>, pool: &WorkerPool<ActorEncoder<G>>) {
        let &CatalogSource { rules, world, written, oldest, store, .. } = source;
        let is_repeat = self.refreshed.replace(world.tick) == Some(world.tick);
        let stamp = Stamp { snapshot: self.stamp.snapshot + 1, tick: world.tick + u64::from(is_repeat), oldest };
        self.stamp = stamp;
        // A hidden attribute is sent as its initial value, which a reload can change. If that waited for the actor's next
        // change, it would tell of a hidden one.
        let is_reloaded = std::mem::replace(&mut self.fingerprint, rules.fingerprint()) != rules.fingerprint();
        self.match_slots(world);

        // In the order of the slots, so that no two threads write to one part of a table.
        let mut listings: Vec<_> = self.present.iter().map(|_| None).collect();
        for listing in self.listings.values_mut() {
            // They are places in the last snapshot's store. In this one they would be another actor's.
            listing.codes = Codes::default();
            if let Some(slot) = listing.slot {
                listings[slot as usize] = Some((slot as usize, listing));
            }
        }
        let mut listings: Vec<_> = listings.into_iter().flatten().collect();
        let tables = CommonTables::new(source);
        pool.share(&mut listings, |encoder, listings| {
            for index in 0..listings.len() {
                // Each listing is three steps through memory that a tick has pushed out of the cache.
                listings.get(index + 2 * LOOKAHEAD).inspect(|(_, far)| far.prefetch_dossier());
                if let Some((slot, near)) = listings.get(index + LOOKAHEAD).filter(|it| written[it.0] != Dirty::Nothing)
                {
                    near.prefetch_versions();
                    prefetch(&world.at(*slot).body);
                }
                let (slot, ref mut listing) = listings[index];
                let written = if is_reloaded { Dirty::Anything } else { written[slot] };
                if written != Dirty::Nothing {
                    listing.encode(rules, world.at(slot), written, encoder, stamp);
                    tables.of(listing).for_each(|table| listing.fill(store, table, slot, &self.blank, world.tick));
                }
            }
        });
        self.index_roles();
    }

    fn match_slots<B>(&mut self, world: &World<B>) {
        let mut earlier = std::mem::replace(&mut self.present, std::mem::take(&mut self.earlier));
        let mut known = earlier.drain(..).peekable();
        for (slot, &id) in world.ids().iter().enumerate() {
            while let Some((_, key)) = known.next_if(|known| known.0 < id) {
                self.miss(key, world.tick);
            }
            let key = known.next_if(|known| known.0 == id).map_or_else(|| self.list(id, world.tick), |known| known.1);
            self.listings[key].slot = Some(slot as u32);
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
        listing.dossier.missed_at = now;
        self.summaries.remove(key);
        self.missed.push_back((now, key));
    }

    fn index_roles(&mut self) {
        self.usual_editions.clear();
        self.always_visible.clear();
        self.unsendable.clear();
        self.owned.clear();
        for (slot, (_, key)) in self.present.iter().enumerate() {
            let listing = &self.listings[*key];
            self.summaries.insert(*key, listing.summary(slot as u32));
            let handling = if listing.is_foreseen { Handling::Chosen } else { Handling::Watched };
            self.usual_editions.push(Some(Edition { handling, is_allied: false }));
            self.always_visible.extend(listing.is_always_visible.then_some(slot));
            self.unsendable.extend(listing.is_unsendable().then_some(slot));
            if listing.is_owned {
                self.owned.extend(listing.dossier.owner.map(|owner| (owner, slot)));
            }
        }
        self.owned.sort_unstable();
    }
}
