//! A set of actors at one tick.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::OnceLock;

use serde::{Deserialize, Serialize};

use super::lookout::Lookout;
use crate::base::id::{ActorId, PlayerId};
use crate::base::space::{Grid, Locator, Point, Region};
use crate::base::tick::Tick;
use crate::gameplay::actor::{Actor, Definitions, Dirty};
use crate::gameplay::effect::Applied;

/// The most actors that are shifted to make room for one. Past that it goes at the end until the next sorting.
const LONGEST_SHIFT: usize = 256;

/// Actors are kept in order of id, which is also the order in which they are stepped.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct World<B> {
    pub(crate) tick: Tick,
    /// The ids again, close together for searching.
    ids: Vec<ActorId>,
    /// Boxed, because an actor is large and spawns insert in the middle.
    actors: Vec<Box<Actor<B>>>,
    /// Sorted pairs of a source and a target that may hold an effect which follows it.
    /// A pair too many is harmless, so a rollback leaves them alone.
    links: Vec<(ActorId, ActorId)>,
    /// The actors at the end that are out of order, each with its place among those. There are none between ticks.
    #[serde(skip)]
    late: BTreeMap<ActorId, usize>,
    /// It is made by the first search, and kept up from then on. A copy of the world starts without it.
    #[serde(skip, default = "OnceLock::new")]
    grid: OnceLock<Box<(Grid, Locator<B>)>>,
    /// Each owner and actor, kept in the same way.
    #[serde(skip)]
    owners: OnceLock<BTreeSet<(PlayerId, ActorId)>>,
    /// The actor whose body was last lent out, and so may not be where the grid has it.
    #[serde(skip)]
    moving: Option<ActorId>,
    #[serde(skip)]
    pub(super) untidy: bool,
    #[serde(skip)]
    pub(super) lookout: Lookout,
    /// Storage to reuse.
    #[serde(skip, default = "Vec::new")]
    spare: Vec<Box<Actor<B>>>,
}

impl<B> World<B> {
    pub(crate) fn new(tick: Tick) -> Self {
        Self {
            tick,
            ids: Vec::new(),
            actors: Vec::new(),
            links: Vec::new(),
            late: BTreeMap::new(),
            grid: OnceLock::new(),
            owners: OnceLock::new(),
            moving: None,
            untidy: false,
            lookout: Lookout::default(),
            spare: Vec::new(),
        }
    }

    /// Whether a world that was read from bytes keeps what the step relies on.
    pub(crate) fn is_sound(&self, defs: &Definitions) -> bool {
        self.ids.iter().copied().eq(self.iter().map(|actor| actor.id))
            && self.ids.is_sorted_by(|a, b| a < b)
            && self.links.is_sorted()
            && self.iter().all(|actor| actor.attributes.len() == defs.attributes.len())
    }

    /// The id in each slot. They are in order unless an actor has been put in since the last [`sort`](Self::sort).
    pub(crate) fn ids(&self) -> &[ActorId] {
        &self.ids
    }

    pub(crate) fn slot(&self, id: ActorId) -> Option<usize> {
        let sorted = self.sorted();
        sorted.binary_search(&id).ok().or_else(|| Some(sorted.len() + self.late.get(&id)?))
    }

    fn sorted(&self) -> &[ActorId] {
        &self.ids[..self.ids.len() - self.late.len()]
    }

    /// Puts the slots in order of id.
    pub(crate) fn sort(&mut self) {
        if self.late.is_empty() {
            return;
        }
        self.late.clear();
        let mut pairs: Vec<_> = self.ids.drain(..).zip(self.actors.drain(..)).collect();
        // The stable sort keeps the long run that is in order already, and merges the rest into it.
        pairs.sort_by_key(|(id, _)| *id);
        for (id, actor) in pairs {
            self.ids.push(id);
            self.actors.push(actor);
        }
    }

    /// Like [`slot`](Self::slot), with no search if the actor is still at `hint`.
    pub(crate) fn slot_near(&self, id: ActorId, hint: usize) -> Option<usize> {
        if self.ids.get(hint) == Some(&id) { Some(hint) } else { self.slot(id) }
    }

    pub(crate) fn at(&self, slot: usize) -> &Actor<B> {
        &self.actors[slot]
    }

    pub(crate) fn at_mut(&mut self, slot: usize) -> &mut Actor<B> {
        &mut self.actors[slot]
    }

    /// The actor, even if it was despawned on this tick.
    pub(crate) fn get(&self, id: ActorId) -> Option<&Actor<B>> {
        self.slot(id).map(|slot| self.at(slot))
    }

    /// In the order of [`ids`](Self::ids).
    pub(crate) fn by_slot(&self) -> impl Iterator<Item = &Actor<B>> {
        self.actors.iter().map(|actor| &**actor)
    }

    /// In order of id.
    pub(crate) fn iter(&self) -> impl Iterator<Item = &Actor<B>> {
        let (sorted, unsorted) = self.actors.split_at(self.sorted().len());
        let mut sorted = sorted.iter().peekable();
        let mut late = self.late.iter().peekable();
        std::iter::from_fn(move || match late.next_if(|(id, _)| sorted.peek().is_none_or(|next| **id < next.id)) {
            Some((_, place)) => Some(&*unsorted[*place]),
            None => sorted.next().map(|actor| &**actor),
        })
    }

    /// The first actor, by id, that `player` controls.
    pub(crate) fn controlled_by(&self, player: PlayerId) -> Option<&Actor<B>> {
        self.iter().find(|actor| actor.roles.controller == Some(player) && !actor.notes.gone)
    }

    /// Puts `actor` in, in place of any with its id, and returns its slot.
    pub(crate) fn insert(&mut self, actor: Box<Actor<B>>) -> usize {
        let id = actor.id;
        if let Some((grid, locator)) = self.grid.get_mut().map(Box::as_mut) {
            grid.place(id, (locator.position)(&actor.body));
        }
        self.note_owner(id, actor.roles.owner);
        if let Some(slot) = self.slot(id) {
            self.spare.push(std::mem::replace(&mut self.actors[slot], actor));
            return slot;
        }
        let mut slot = self.sorted().partition_point(|other| *other < id);
        if self.ids.len() - slot > LONGEST_SHIFT {
            slot = self.ids.len();
            self.late.insert(id, self.late.len());
        }
        self.ids.insert(slot, id);
        self.actors.insert(slot, actor);
        slot
    }

    /// Gives an actor another body, outside any tick.
    pub(crate) fn set_body(&mut self, id: ActorId, body: B) {
        let Some(slot) = self.slot(id) else { return };
        if let Some((grid, locator)) = self.grid.get_mut().map(Box::as_mut) {
            grid.place(id, (locator.position)(&body));
        }
        self.actors[slot].body = body;
    }

    /// Takes out an actor that was put in lately. It is quick if that was the last.
    pub(crate) fn remove(&mut self, id: ActorId) {
        let Some(slot) = self.slot(id) else { return };
        if let Some((grid, _)) = self.grid.get_mut().map(Box::as_mut) {
            grid.remove(id);
        }
        self.note_owner(id, None);
        if let Some(place) = self.late.remove(&id) {
            for (later, id) in (place..).zip(&self.ids[slot + 1..]) {
                self.late.insert(*id, later);
            }
        }
        self.ids.remove(slot);
        self.spare.push(self.actors.remove(slot));
    }

    /// Notes that what the teams see may have changed.
    #[inline]
    pub(crate) fn forget_sight(&mut self) {
        self.lookout = Lookout::default();
    }

    /// Has the next [`sweep`](Self::sweep) drop an actor.
    pub(crate) fn discard(&mut self, id: ActorId) {
        if let Some(slot) = self.slot(id) {
            self.actors[slot].notes.gone = true;
            self.untidy = true;
        }
    }

    /// Notes that the body of `id` is about to be changed. The one before it has been by now.
    #[inline]
    pub(super) fn note_move(&mut self, id: ActorId) {
        if self.grid.get().is_some()
            && let Some(moved) = self.moving.replace(id).filter(|moved| *moved != id)
            && let Some((slot, (grid, locator))) = self.slot(moved).zip(self.grid.get_mut().map(Box::as_mut))
        {
            grid.place(moved, (locator.position)(&self.actors[slot].body));
        }
    }

    /// Notes that `id` is about to have `owner`.
    #[inline]
    pub(super) fn note_owner(&mut self, id: ActorId, owner: Option<PlayerId>) {
        let before = self.owners.get().and_then(|_| self.get(id)?.roles.owner);
        if let Some(owners) = self.owners.get_mut() {
            if let Some(before) = before {
                owners.remove(&(before, id));
            }
            owners.extend(owner.map(|owner| (owner, id)));
        }
    }

    /// The actors of `player`, in order of id.
    pub(crate) fn owned_by(&self, player: PlayerId) -> impl Iterator<Item = ActorId> {
        let owners = self.owners.get_or_init(|| self.iter().filter_map(|it| Some((it.roles.owner?, it.id))).collect());
        owners.range((player, ActorId::NOBODY)..=(player, ActorId(u64::MAX))).map(|(_, id)| *id)
    }

    /// Reports each actor in `region` once, in no order. Those that are despawned and not yet swept are among them.
    pub(crate) fn find(&self, locator: &Locator<B>, region: &Region, mut report: impl FnMut(ActorId)) {
        self.find_with_points(locator, region, |id, _| report(id));
    }

    /// The same, each with its position.
    pub(crate) fn find_with_points(
        &self,
        locator: &Locator<B>,
        region: &Region,
        mut report: impl FnMut(ActorId, Point),
    ) {
        let (grid, _) = &**self.grid.get_or_init(|| {
            let points = self.iter().map(|actor| (actor.id, (locator.position)(&actor.body)));
            Box::new((Grid::new(locator.cell_size, points), locator.clone()))
        });
        grid.find(region, |id, point| {
            if Some(id) != self.moving {
                report(id, point);
            }
        });
        let moving = self.moving.and_then(|id| Some((id, (locator.position)(&self.get(id)?.body))));
        if let Some((id, point)) = moving.filter(|(_, point)| region.contains(*point)) {
            report(id, point);
        }
    }

    /// Starts fetching from memory what the actors a little after `slot` are stepped with. A large world is far more than
    /// the cache holds, and a walk through it would otherwise wait for each actor, and then for its lists.
    #[inline]
    pub(super) fn prefetch_after(&self, slot: usize) {
        const LOOKAHEAD: usize = 3;
        // A smaller world stays in the cache, and asking would only slow its ticks.
        const LARGE: usize = 2048;
        if self.actors.len() < LARGE {
            return;
        }
        self.actors.get(slot + 3 * LOOKAHEAD).inspect(|far| far.prefetch());
        self.actors.get(slot + 2 * LOOKAHEAD).inspect(|nearer| nearer.prefetch_lists());
        self.actors.get(slot + LOOKAHEAD).inspect(|near| near.prefetch_state());
    }

    pub(crate) fn recycle(&mut self, actor: Box<Actor<B>>) {
        self.spare.push(actor);
    }

    pub(crate) fn clear(&mut self) {
        self.ids.clear();
        self.links.clear();
        self.late.clear();
        self.grid.take();
        self.owners.take();
        self.forget_sight();
        self.spare.extend(self.actors.drain(..).rev());
    }

    /// A new actor that is not in the world yet.
    pub(crate) fn fresh(&mut self, defs: &Definitions, id: ActorId, body: B) -> Box<Actor<B>> {
        let mut actor = match self.spare.pop() {
            Some(mut actor) => {
                actor.body = body;
                actor
            }
            None => Box::new(Actor::bare(id, body)),
        };
        actor.copy_all_but_body(&defs.template);
        actor.id = id;
        actor
    }

    pub(super) fn link(&mut self, source: ActorId, target: ActorId) {
        if let Err(at) = self.links.binary_search(&(source, target)) {
            self.links.insert(at, (source, target));
        }
    }

    /// The first target after `after` that may follow `source`.
    pub(super) fn next_follower(&self, source: ActorId, after: ActorId) -> Option<ActorId> {
        let link = self.links.get(self.links.partition_point(|link| *link <= (source, after)))?;
        (link.0 == source).then_some(link.1)
    }

    /// Says for each slot how much of its actor has been written to since this was last called.
    pub(crate) fn take_written(&mut self) -> Vec<Dirty> {
        self.sort();
        self.actors.iter_mut().map(|actor| std::mem::replace(&mut actor.notes.written, Dirty::Nothing)).collect()
    }

    /// The actors that have been despawned and not yet swept away.
    pub(crate) fn despawned(&self) -> impl Iterator<Item = &Actor<B>> {
        let candidates = if self.untidy { self.actors.len() } else { 0 };
        self.iter().take(candidates).filter(|actor| actor.notes.gone)
    }

    /// Drops despawned actors. The host calls it once it has dealt with the tick's records.
    pub(crate) fn sweep(&mut self, defs: &Definitions) {
        self.sort();
        if !std::mem::take(&mut self.untidy) {
            return;
        }
        let gone = self.actors.iter().filter(|actor| actor.notes.gone);
        if let Some((grid, _)) = self.grid.get_mut().map(Box::as_mut) {
            gone.clone().for_each(|actor| grid.remove(actor.id));
        }
        if let Some(owners) = self.owners.get_mut() {
            gone.filter_map(|actor| Some((actor.roles.owner?, actor.id))).for_each(|owned| _ = owners.remove(&owned));
        }
        self.spare.extend(self.actors.extract_if(.., |actor| actor.notes.gone));
        if self.actors.len() < self.ids.len() {
            self.ids.clear();
            self.ids.extend(self.actors.iter().map(|actor| actor.id));
        }
        let mut links = std::mem::take(&mut self.links);
        links.retain(|&(source, target)| {
            self.get(target)
                .is_some_and(|actor| actor.effects.iter().any(|effect| followed(defs, effect) == Some(source)))
        });
        self.links = links;
    }
}

/// The actor whose attributes `effect` follows, if it does.
pub(super) fn followed(defs: &Definitions, effect: &Applied) -> Option<ActorId> {
    defs.effect(effect.spec.effect)?.follows_source().then_some(effect.spec.instigator)
}

impl<B: Clone> World<B> {
    /// A copy of `source` in reused storage.
    pub(crate) fn copy_of(&mut self, source: &Actor<B>) -> Box<Actor<B>> {
        reuse(&mut self.spare, source)
    }

    /// A copy of the actor at `slot` in reused storage.
    pub(crate) fn copy_at(&mut self, slot: usize) -> Box<Actor<B>> {
        reuse(&mut self.spare, &self.actors[slot])
    }

    /// Puts in a copy of an actor from another world, and returns its slot.
    pub(crate) fn adopt(&mut self, defs: &Definitions, actor: &Actor<B>) -> usize {
        for source in actor.effects.iter().filter_map(|effect| followed(defs, effect)) {
            self.link(source, actor.id);
        }
        let copy = self.copy_of(actor);
        self.insert(copy)
    }
}

fn reuse<B: Clone>(spare: &mut Vec<Box<Actor<B>>>, source: &Actor<B>) -> Box<Actor<B>> {
    match spare.pop() {
        Some(mut actor) => {
            (*actor).clone_from(source);
            actor
        }
        None => Box::new(source.clone()),
    }
}

impl<B: Clone> Clone for World<B> {
    fn clone(&self) -> Self {
        let mut world = Self::new(self.tick);
        world.clone_from(self);
        world
    }

    fn clone_from(&mut self, source: &Self) {
        self.tick = source.tick;
        self.untidy = source.untidy;
        self.ids.clone_from(&source.ids);
        self.links.clone_from(&source.links);
        self.late.clone_from(&source.late);
        self.grid.take();
        self.owners.take();
        self.forget_sight();
        let shared = self.actors.len().min(source.actors.len());
        self.spare.extend(self.actors.drain(shared..));
        for (actor, source) in self.actors.iter_mut().zip(&source.actors) {
            (**actor).clone_from(source);
        }
        for source in &source.actors[shared..] {
            self.actors.push(reuse(&mut self.spare, source));
        }
    }
}

impl<B> World<B> {
    /// This world's living actors laid over `remotes`, in order of id. A remote that `player` runs is
    /// left out: if it is not here, it has been despawned in prediction.
    pub(crate) fn over<'a>(
        &'a self,
        remotes: impl Iterator<Item = &'a Actor<B>>,
        player: Option<PlayerId>,
    ) -> impl Iterator<Item = &'a Actor<B>> {
        let mut own = self.iter().peekable();
        let mut remotes = remotes.filter(move |it| player.is_none_or(|player| !it.is_simulated_by(player))).peekable();
        let merged = std::iter::from_fn(move || match own.peek().map(|actor| actor.id) {
            Some(next) => remotes.next_if(|remote| remote.id < next).or_else(|| {
                remotes.next_if(|remote| remote.id == next);
                own.next()
            }),
            None => remotes.next(),
        });
        merged.filter(|actor| !actor.notes.gone)
    }
}
