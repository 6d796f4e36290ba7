//! What clients may be told of one actor: its recent encodings, made once for each audience.

use std::sync::{Mutex, PoisonError};

use super::codes::{Basis, CodeStore, CodeTable, Codes, Recipe};
use super::edition::{Edition, Handling};
use super::encoder::ActorEncoder;
use crate::base::id::{ActorId, PlayerId};
use crate::base::prefetch::prefetch;
use crate::base::tick::Tick;
use crate::gameplay::actor::{Actor, Dirty, Standpoint};
use crate::gameplay::world::{Game, Rules};
use crate::wire::{Birth, Encoded, Known, Likeness, Packed, Versions, pack_whole};

/// An actor that is off the line from its birth in this many updates in a row is not expected back on it.
const STRAYS_ALLOWED: u8 = 3;

/// Which ticks the versions of a snapshot go by.
#[derive(Clone, Copy, Default)]
pub(super) struct Stamp {
    /// Counts from 1.
    pub(super) snapshot: u64,
    /// It is the snapshot's own, unless there has been one of that tick already. What is sent from such a snapshot is
    /// never built on, so one tick always names one version.
    pub(super) tick: Tick,
    /// No client builds on a version that was replaced before this.
    pub(super) oldest: Tick,
}

impl Stamp {
    /// Adds a version, unless the bytes are as before.
    fn add(self, encoded: &Encoded, versions: &mut Versions) {
        let newest = versions.newest().map(|newest| &newest.1);
        if newest != Some(encoded) {
            versions.push(self.tick, encoded.keep(newest), self.oldest);
        }
    }
}

/// It outlives its actor for as long as clients may need to hear of the end.
///
/// It has only what every client's update reads, so that the listings of a world stay in the cache.
pub(super) struct Listing {
    /// Where it is in the world, if it is.
    pub(super) slot: Option<u32>,
    pub(super) codes: Codes,
    /// The dossier says by whom. This spares a trip there for the many that are not.
    pub(super) is_owned: bool,
    pub(super) is_foreseen: bool,
    pub(super) is_always_visible: bool,
    /// It has kept to one course since its birth, which then shows its speed more exactly than two recent states do.
    pub(super) goes_straight: bool,
    /// Whom it is hidden from, because its newest state could not be encoded for them.
    is_unsendable_to_owner: bool,
    is_unsendable_to_others: bool,
    /// The ticks of the newest versions for strangers and for allies who watch it.
    watched_since: [Tick; 2],
    pub(super) dossier: Box<Dossier>,
}

/// What a survey needs of the listing of an actor that is in the world. It is small, so that all stay in the nearest cache.
#[derive(Clone, Copy)]
pub(super) struct ListingSummary {
    pub(super) slot: u32,
    pub(super) goes_straight: bool,
    pub(super) watched_since: [Tick; 2],
}

/// For each edition that is foreseen, the snapshot that it is up to date for, and its versions.
type ForeseenVersions = [(u64, Versions); 6];

/// The rest of a [`Listing`].
pub(super) struct Dossier {
    pub(super) id: ActorId,
    pub(super) owner: Option<PlayerId>,
    watched: Versions,
    owned: Versions,
    /// As its allies watch it. They are kept only while it has a team.
    allied: Versions,
    /// Each is brought up to date by the first client that needs it.
    foreseen: Mutex<Option<Box<ForeseenVersions>>>,
    birth: Option<Birth>,
    /// For how many updates in a row it has been off the line from its birth.
    strays: u8,
    /// The tick on which it was despawned, and its state then.
    death: Option<Box<(Tick, Encoded)>>,
    /// When it was last found not to be in the world.
    pub(super) missed_at: Tick,
}

impl Listing {
    pub(super) fn new(id: ActorId) -> Self {
        let dossier = Dossier {
            id,
            owner: None,
            watched: Versions::default(),
            owned: Versions::default(),
            allied: Versions::default(),
            foreseen: Mutex::default(),
            birth: None,
            strays: 0,
            death: None,
            missed_at: Tick::ZERO,
        };
        Self {
            slot: None,
            codes: Codes::default(),
            is_owned: false,
            is_foreseen: false,
            is_always_visible: false,
            goes_straight: false,
            is_unsendable_to_owner: false,
            is_unsendable_to_others: false,
            watched_since: [Tick::NEVER; 2],
            dossier: Box::new(dossier),
        }
    }

    /// Starts fetching from memory what a refresh reads first.
    #[inline]
    pub(super) fn prefetch_dossier(&self) {
        let Dossier { owner, watched, owned, birth, strays, .. } = &*self.dossier;
        prefetch(owner);
        prefetch(watched);
        prefetch(owned);
        prefetch(birth);
        prefetch(strays);
    }

    /// The same for what it reads next, and packing after it.
    #[inline]
    pub(super) fn prefetch_versions(&self) {
        self.dossier.watched.prefetch();
        if self.is_owned {
            self.dossier.owned.prefetch();
        }
    }

    fn copy_roles<B>(&mut self, actor: &Actor<B>) {
        self.dossier.owner = actor.roles.owner;
        self.is_owned = actor.roles.owner.is_some();
        self.is_foreseen = actor.roles.is_foreseen;
        self.is_always_visible = actor.roles.is_always_visible;
    }

    /// `state` is `actor` as a stranger knows it.
    pub(super) fn note_birth<B>(&mut self, tick: Tick, actor: &Actor<B>, state: &Encoded) {
        self.copy_roles(actor);
        self.dossier.birth = Some(Birth { tick, body: state.body.clone(), teleports: actor.roles.teleports });
    }

    pub(super) fn note_death<B>(&mut self, tick: Tick, actor: &Actor<B>, state: &Encoded) {
        self.copy_roles(actor);
        let last = state.keep(self.dossier.watched.newest().map(|newest| &newest.1));
        self.dossier.death = Some(Box::new((tick, last)));
    }

    pub(super) fn died_on(&self) -> Option<Tick> {
        self.dossier.death.as_ref().map(|death| death.0)
    }

    /// Adds a version to each edition that what has been `written` changes, but for those that are foreseen.
    pub(super) fn encode<G: Game>(
        &mut self,
        rules: &Rules<G>,
        actor: &Actor<G::Body>,
        written: Dirty,
        encoder: &mut ActorEncoder<G>,
        stamp: Stamp,
    ) {
        // After a failure the newest version may lack an earlier change.
        let written = if self.is_unsendable() { Dirty::Anything } else { written };
        let mut encode = |standpoint: Standpoint, versions: &mut Versions| {
            let is_only_moved = !written.shows_beyond_body(standpoint.timeline);
            let body = is_only_moved.then(|| encoder.encode_body(rules, actor, standpoint.audience)).flatten();
            body.is_some_and(|body| versions.push_body(stamp.tick, body, stamp.oldest))
                || encoder.encode(rules, actor, standpoint, None).map(|state| stamp.add(state, versions)).is_some()
        };
        let Dossier { watched, owned, allied, .. } = &mut *self.dossier;
        let is_watched = encode(Standpoint::STRANGER, watched);
        let is_allied = actor.roles.team.is_none() || encode(Standpoint::ALLY, allied);
        let is_owned = actor.roles.owner.is_none() || encode(Standpoint::OWNER, owned);
        self.is_unsendable_to_others = !(is_watched && is_allied);
        self.is_unsendable_to_owner = !is_owned;

        let since = [&*watched, &*allied].map(|versions| versions.newest().map_or(Tick::NEVER, |newest| newest.0));
        if std::mem::replace(&mut self.watched_since, since)[0] != since[0] {
            self.follow_course();
        }
        self.copy_roles(actor);
    }

    /// Takes in a new version for strangers.
    fn follow_course(&mut self) {
        let Dossier { watched, birth, strays, .. } = &mut *self.dossier;
        let birth = birth.as_ref().filter(|_| *strays < STRAYS_ALLOWED);
        if let Some(goes_straight) = birth.and_then(|birth| watched.goes_straight_from(birth)) {
            self.goes_straight = goes_straight;
            *strays = if goes_straight { 0 } else { *strays + 1 };
        }
    }

    /// Brings a foreseen edition up to date with what `encode` gives, unless that has been done for another client.
    pub(super) fn refresh_foreseen<'e>(
        &self,
        index: usize,
        stamp: Stamp,
        encode: impl FnOnce() -> Option<&'e Encoded>,
    ) {
        let mut editions = self.dossier.foreseen.lock().unwrap_or_else(PoisonError::into_inner);
        let (snapshot, versions) = &mut editions.get_or_insert_default()[index];
        if std::mem::replace(snapshot, stamp.snapshot) != stamp.snapshot
            && let Some(encoded) = encode()
        {
            stamp.add(encoded, versions);
        }
    }

    /// The newest state that strangers or allies watch.
    pub(super) fn watched(&self, is_allied: bool) -> Option<&Encoded> {
        let versions = if is_allied { &self.dossier.allied } else { &self.dossier.watched };
        versions.newest().map(|newest| &newest.1)
    }

    pub(super) fn summary(&self, slot: u32) -> ListingSummary {
        ListingSummary { slot, goes_straight: self.goes_straight, watched_since: self.watched_since }
    }

    pub(super) fn is_unsendable(&self) -> bool {
        self.is_unsendable_to_owner || self.is_unsendable_to_others
    }

    pub(super) fn can_be_sent_to(&self, player: PlayerId) -> bool {
        !if self.dossier.owner == Some(player) { self.is_unsendable_to_owner } else { self.is_unsendable_to_others }
    }

    /// The tick since which an edition has been as it is.
    #[inline]
    pub(super) fn unchanged_since(&self, edition: Edition) -> Tick {
        if edition.handling == Handling::Watched {
            return self.watched_since[usize::from(edition.is_allied)];
        }
        self.with_versions(edition, |versions| Some(versions.newest()?.0)).unwrap_or(Tick::NEVER)
    }

    /// Packs its state at `tick` into `table`, for its `slot`.
    #[inline]
    pub(super) fn fill(&self, store: &CodeStore, table: &CodeTable, slot: usize, blank: &Encoded, tick: Tick) {
        table.fill(slot, self.pack(blank, table.recipe, tick), store, &self.codes);
    }

    /// Its state at `tick`, packed by `recipe`. `model` is what the recipe tells a whole actor against.
    #[inline(never)]
    pub(super) fn pack(&self, model: &Encoded, recipe: Recipe, tick: Tick) -> Option<Packed> {
        self.compare(model, recipe, tick, |known, state, tick| {
            let Basis::Whole { has_birth, sibling } = recipe.basis else {
                let mut packed = Packed::default();
                known.write_changes(state, &mut packed);
                return packed;
            };
            let birth = self.dossier.birth.as_ref().filter(|_| has_birth);
            let likeness = if sibling.is_some() { Likeness::LastWhole } else { Likeness::NewActor };
            pack_whole(self.dossier.id, (likeness, model), state, birth, tick)
        })
    }

    /// Shows `look` what a client knows by `recipe`, the state that it is to be told, and the tick of that.
    #[inline]
    pub(super) fn compare<T>(
        &self,
        model: &Encoded,
        recipe: Recipe,
        tick: Tick,
        look: impl FnOnce(&Known<'_>, &Encoded, Tick) -> T,
    ) -> Option<T> {
        self.with_versions(recipe.edition, |versions| {
            let (tick, state) = match self.dossier.death.as_deref() {
                Some((last, state)) if recipe.is_last => (*last, state),
                _ => (tick, &versions.newest()?.1),
            };
            let known = match recipe.basis {
                Basis::Bases(bases) => versions.known(bases, self.dossier.birth.as_ref(), tick)?,
                Basis::Whole { .. } => Known::still(model),
            };
            Some(look(&known, state, tick))
        })
    }

    #[inline]
    fn with_versions<T>(&self, edition: Edition, look: impl FnOnce(&Versions) -> Option<T>) -> Option<T> {
        let Dossier { watched, owned, allied, foreseen, .. } = &*self.dossier;
        let editions;
        look(match edition.among_foreseen() {
            Some(index) => {
                editions = foreseen.lock().unwrap_or_else(PoisonError::into_inner);
                &editions.as_ref()?[index].1
            }
            None if edition.is_allied => allied,
            None if edition.handling == Handling::Owned => owned,
            None => watched,
        })
    }
}
