//! The order of a tick, and the ways in for the server.

use smallvec::SmallVec;

use super::containment::EntryPoint;
use super::tracking::Author;
use super::{Engine, IdKind, Scope};
use crate::base::codec::mix;
use crate::base::id::ActorId;
use crate::gameplay::ability::{Ending, Refusal};
use crate::gameplay::actor::Roles;
use crate::gameplay::world::{Game, Gate, Spawn};
use crate::prediction::PredictionKey;

impl<G: Game> Engine<'_, G> {
    /// Runs the rest of the open tick, after its commands: each actor's step, then the abilities that tick last. Then the
    /// clock advances, and whatever has come due runs.
    pub(crate) fn finish_tick(&mut self) {
        self.note_starting_spots();
        self.for_each_actor(Self::step_actor);
        self.note_steps_are_over();
        self.tick_last();
        self.world.tick = self.world.tick + 1;
        self.for_each_actor(|engine, slot| {
            if engine.world.at(slot).notes.idle_until <= engine.world.tick {
                engine.run_due(slot);
            }
        });
        self.work.pass.targets.clear();
    }

    fn tick_last(&mut self) {
        let mut waiting = std::mem::take(&mut self.work.pass.ticking_last);
        let mut next = 0;
        for (actor, activation) in waiting.drain(..) {
            if let Some(slot) = self.world.slot_near(actor, next) {
                next = slot + 1;
                self.world.prefetch_after(slot);
                self.tick_activation(slot, activation);
            }
        }
        self.work.pass.ticking_last = waiting;
    }

    /// Visits the actors that are here now. One that is spawned meanwhile is left out wherever its id falls.
    pub(super) fn for_each_actor(&mut self, mut visit: impl FnMut(&mut Self, usize)) {
        let mut order = std::mem::take(&mut self.work.pass.order);
        order.clear();
        self.world.sort();
        order.extend_from_slice(self.world.ids());
        let mut next = 0;
        for &id in &order {
            if let Some(slot) = self.world.slot_near(id, next) {
                next = slot + 1;
                visit(self, slot);
            }
        }
        self.work.pass.order = order;
    }

    fn step_actor(&mut self, mut slot: usize) {
        self.world.prefetch_after(slot);
        let actor = self.world.at(slot);
        if !self.simulates(actor) {
            return;
        }
        let id = actor.id;
        if !actor.notes.nothing_ticks {
            let ticking = actor.activations.iter().filter(|it| it.wait.as_ref().is_some_and(|wait| wait.ticking));
            let ticks_last = |ability| self.defs().terms(ability).is_some_and(|terms| terms.ticks_last);
            let ticking: SmallVec<[_; 8]> = ticking.map(|it| (it.id, ticks_last(it.ability))).collect();
            self.world.at_mut(slot).notes.nothing_ticks = ticking.is_empty();
            for (activation, ticks_last) in ticking {
                if ticks_last {
                    self.work.pass.ticking_last.push((id, activation));
                    continue;
                }
                self.tick_activation(slot, activation);
                slot = self.world.slot_near(id, slot).unwrap_or(slot);
            }
        }
        let actor = self.world.at(slot);
        if !actor.notes.gone {
            let is_shoved = actor.roles.owner.is_some() && !actor.shoves.is_empty();
            let cause = mix([id.0, IdKind::Step as u64, self.tick().get()]);
            self.root(slot, Scope { cause, ..Scope::OUTSIDE }, |engine| {
                let unshoved_ends = if is_shoved { engine.step_unshoved() } else { None };
                let _the_step_ends_there =
                    engine.contain(EntryPoint::Step, |engine| engine.game().step(&mut engine.cx()));
                if let Some(ends) = unshoved_ends {
                    engine.resize_shoves(ends);
                }
                engine.leave_footprint(Author::Step);
            });
        }
    }

    /// Runs the server's own code for an actor, in a window under the server's `key`.
    pub(crate) fn edit<T>(
        &mut self,
        id: ActorId,
        key: PredictionKey,
        body: impl FnOnce(&mut Self) -> Result<T, Refusal>,
    ) -> Result<T, Refusal> {
        let slot = self.fetch(id).ok_or(Refusal::NoTarget)?;
        self.root(slot, Scope::OUTSIDE, |engine| {
            engine.work.frame.sponsor = None;
            engine.transact(key, None, None, body)
        })
    }

    /// Adds an actor that has no spawner, under the server's `key`.
    pub(crate) fn spawn_root(&mut self, id: ActorId, key: PredictionKey, seed: u64, spawn: Spawn<G::Body>) {
        let placeholder = self.world.fresh(&self.rules.defs, id, G::Body::default());
        let slot = self.world.insert(placeholder);
        let scope = Scope { cause: key.current().cause(), key: Some(key), is_window: true, gate: Gate::Passed };
        self.root(slot, scope, |engine| engine.add_actor(id, Roles::default(), seed, spawn));
    }

    /// Stops what this actor's player had it doing. Its passives, and what the server started, go on.
    pub(crate) fn abandon(&mut self) {
        self.own_mut().buffered = None;
        self.end_where(Ending::Cancelled, |_, terms| terms.is_pressable() && !terms.is_passive());
    }
}
