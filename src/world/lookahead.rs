//! Brings actors into the cache shortly before a tick reaches them. It changes no result.

use prefetch_index::prefetch_index;

use super::World;
use crate::actor::Actor;

/// A world with fewer actors stays in the cache from one tick to the next.
const LARGE: usize = 2048;
/// How many steps, and how many actors' timers, last about as long as a fetch. An actor is fetched twice that
/// far ahead, because its lists can be found only once it is here.
const STEPS: usize = 4;
const TIMERS: usize = 2;

/// The slots that will probably have a timer due on this tick.
#[derive(Debug, Default)]
pub(super) struct Lookahead {
    due: Vec<usize>,
    found: usize,
    reached: usize,
}

impl Lookahead {
    /// Begins a tick. A small world is left alone.
    pub(super) fn begin<B>(&mut self, world: &World<B>) {
        let actors = world.ids().len();
        self.due.resize(if actors < LARGE { 0 } else { actors }, 0);
        self.found = 0;
        self.reached = 0;
    }

    /// The actor at `slot` is about to be stepped.
    #[inline]
    pub(super) fn step<B>(&mut self, world: &World<B>, slot: usize) {
        let Some(next) = self.due.get_mut(self.found) else { return };
        // Which are due cannot be guessed, so they are listed with no branch.
        *next = slot;
        self.found += usize::from(world.at(slot).notes.idle_until <= world.tick + 1);
        if slot + 2 * STEPS < world.ids().len() {
            let far = world.at(slot + 2 * STEPS);
            warm(&far.notes);
            warm(&far.body);
            warm(&far.roles.owner);
            prefetch_index(&world.at(slot + STEPS).attributes, 0);
        }
    }

    /// The timers of the actor at `slot` are about to run.
    #[inline]
    pub(super) fn run<B>(&mut self, world: &World<B>, slot: usize) {
        let due = &self.due[..self.found];
        while due.get(self.reached).is_some_and(|next| *next <= slot) {
            let ahead = |by: usize| due.get(self.reached + by).copied().filter(|slot| *slot < world.ids().len());
            if let Some(slot) = ahead(2 * TIMERS) {
                warm_rest(world.at(slot));
            }
            if let Some(slot) = ahead(TIMERS) {
                warm_lists(world.at(slot));
            }
            // The pass also looks at each actor in between.
            if let (Some(from), Some(to)) = (ahead(2 * TIMERS - 1), ahead(2 * TIMERS)) {
                for by in 0..6 {
                    warm(&world.at((from + by).min(to)).notes);
                }
            }
            self.reached += 1;
        }
    }
}

#[inline(always)]
fn warm<T>(value: &T) {
    prefetch_index(std::slice::from_ref(value), 0);
}

fn warm_rest<B>(actor: &Actor<B>) {
    warm(&actor.notes);
    warm(&actor.roles);
    warm(&actor.tags);
    warm(&actor.effects);
    warm(&actor.activations);
    warm(&actor.buffered);
    warm(&actor.dice);
}

/// An effect or an activation spans several lines of the cache, so several of its fields are named.
fn warm_lists<B>(actor: &Actor<B>) {
    prefetch_index(&actor.attributes, 0);
    prefetch_index(&actor.tags, 0);
    prefetch_index(&actor.grants, 0);
    for effect in [actor.effects.first(), actor.effects.last()].into_iter().flatten() {
        warm(&effect.key);
        warm(&effect.period);
        warm(&effect.spec.instigator);
        warm(&effect.spec.captured);
        warm(&effect.inhibited);
    }
    if let Some(activation) = actor.activations.first() {
        warm(&activation.ability);
        warm(&activation.wait);
        warm(&activation.key);
        warm(&activation.state);
        warm(&activation.held_effects);
    }
}
