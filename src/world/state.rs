//! A set of actors at one tick.

use serde::{Deserialize, Serialize};

use crate::actor::{Actor, Definitions};
use crate::effect::Applied;
use crate::id::{ActorId, PlayerId};
use crate::tick::Tick;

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
    #[serde(skip)]
    pub(super) untidy: bool,
    /// Storage to reuse.
    #[serde(skip, default = "Vec::new")]
    spare: Vec<Box<Actor<B>>>,
}

impl<B> World<B> {
    pub(crate) fn new(tick: Tick) -> Self {
        Self { tick, ids: Vec::new(), actors: Vec::new(), links: Vec::new(), untidy: false, spare: Vec::new() }
    }

    /// Whether a world that was read from bytes keeps what the step relies on.
    pub(crate) fn is_sound(&self, defs: &Definitions) -> bool {
        self.ids.iter().copied().eq(self.iter().map(|actor| actor.id))
            && self.ids.is_sorted_by(|a, b| a < b)
            && self.links.is_sorted()
            && self.iter().all(|actor| actor.attributes.len() == defs.attributes.len())
    }

    pub(crate) fn ids(&self) -> &[ActorId] {
        &self.ids
    }

    pub(crate) fn slot(&self, id: ActorId) -> Option<usize> {
        self.ids.binary_search(&id).ok()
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

    pub(crate) fn iter(&self) -> impl Iterator<Item = &Actor<B>> {
        self.actors.iter().map(|actor| &**actor)
    }

    /// The first actor, by id, that `player` controls.
    pub(crate) fn controlled_by(&self, player: PlayerId) -> Option<&Actor<B>> {
        self.iter().find(|actor| actor.roles.controller == Some(player) && !actor.notes.gone)
    }

    /// Puts `actor` in, in place of any with its id, and returns its slot.
    pub(crate) fn insert(&mut self, actor: Box<Actor<B>>) -> usize {
        match self.ids.binary_search(&actor.id) {
            Ok(slot) => {
                self.spare.push(std::mem::replace(&mut self.actors[slot], actor));
                slot
            }
            Err(slot) => {
                self.ids.insert(slot, actor.id);
                self.actors.insert(slot, actor);
                slot
            }
        }
    }

    pub(crate) fn remove(&mut self, id: ActorId) {
        if let Some(slot) = self.slot(id) {
            self.ids.remove(slot);
            self.spare.push(self.actors.remove(slot));
        }
    }

    pub(crate) fn recycle(&mut self, actor: Box<Actor<B>>) {
        self.spare.push(actor);
    }

    pub(crate) fn clear(&mut self) {
        self.ids.clear();
        self.links.clear();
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

    /// Lists, in order, the actors that have been written to since this was last called.
    pub(crate) fn take_changed(&mut self, changed: &mut Vec<ActorId>) {
        changed.clear();
        for actor in self.actors.iter_mut().filter(|actor| !actor.notes.reported) {
            actor.notes.reported = true;
            changed.push(actor.id);
        }
    }

    /// The actors that have been despawned and not yet swept away.
    pub(crate) fn despawned(&self) -> impl Iterator<Item = &Actor<B>> {
        let candidates = if self.untidy { self.actors.len() } else { 0 };
        self.iter().take(candidates).filter(|actor| actor.notes.gone)
    }

    /// Drops despawned actors. The host calls it once it has dealt with the tick's records.
    pub(crate) fn sweep(&mut self, defs: &Definitions) {
        if !std::mem::take(&mut self.untidy) {
            return;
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
