//! Actors that come from a save, and numbers that change under running ones.

use super::{Engine, IdKind, Scope};
use crate::base::codec::{self, mix};
use crate::base::id::ActorId;
use crate::base::mark::Mark;
use crate::gameplay::actor::{Actor, Allowance, Definitions};
use crate::gameplay::effect::EffectDef;
use crate::gameplay::world::spawn::Saved;
use crate::gameplay::world::state::followed;
use crate::gameplay::world::{Fault, Game, Retiming, Rules, Unreadable};
use crate::prediction::PredictionKey;

impl<G: Game> Engine<'_, G> {
    /// Gives `fresh`, which is about to enter the world, all that was saved of an actor.
    pub(super) fn restore(&mut self, fresh: &mut Actor<G::Body>, saved: &Saved) {
        if let Err(Unreadable { what, cause }) = self.try_restore(fresh, saved) {
            self.fault(Fault::BadData { what, cause: cause.to_string() });
        }
    }

    fn try_restore(&mut self, fresh: &mut Actor<G::Body>, saved: &Saved) -> Result<(), Unreadable> {
        let id = fresh.id;
        let retiming = Retiming { from: (saved.at, self.rate()), to: (self.tick(), self.rate()) };
        // Every other actor stayed behind, and its id may name another one here.
        let translation = |mark, number| match mark {
            Mark::Actor if number == saved.actor.id.get() => id.get(),
            Mark::Actor => ActorId::NOBODY.get(),
            _ => retiming.apply(mark, number),
        };
        let unreadable = |cause| Unreadable { what: "a saved actor".to_owned(), cause };
        if saved.actor.attributes.len() != self.defs().attributes.len() {
            return Err(unreadable(codec::CodecError::Malformed("it was loaded with other rules".to_owned())));
        }
        let mut actor = codec::translate(&saved.actor, &translation).map_err(unreadable)?;
        self.rules.translate_payloads(&mut actor, &translation)?;
        if saved.has_body {
            fresh.body = codec::translate(&fresh.body, &translation).map_err(unreadable)?;
        }

        // The old match's keys may be given out again in this one.
        let key = self.key().unwrap_or_else(|| PredictionKey::derived(None, id.get()));
        for activation in &mut actor.activations {
            activation.key = key;
            activation.first_key = key;
        }
        for effect in &mut actor.effects {
            effect.key = Some(key);
            if let Some(source) = followed(self.defs(), effect) {
                self.world.link(source, id);
            }
        }
        actor.roles = fresh.roles;
        actor.shoves.clear();
        actor.seen_by.clear();
        actor.dice = fresh.dice;
        actor.allowance = Allowance::default();
        fresh.copy_all_but_body(&actor);
        Ok(())
    }

    /// Goes on with the rules of a reload, if there is one. It is the last thing that a tick does.
    #[inline]
    pub(crate) fn take_reload(&mut self, reloaded: Option<&Rules<G>>) {
        if let Some(rules) = reloaded {
            let before = self.defs();
            let needs_refit = before.needs_refit(rules.defs());
            Engine::new(rules, self.world, self.work, self.host).for_each_living(|engine| {
                if needs_refit {
                    engine.reshape_own();
                }
                engine.retune_own(Some(before));
            });
        }
    }

    /// Brings every actor in line with these rules, which are not those that it was saved under.
    pub(crate) fn refit(&mut self) {
        self.for_each_living(Self::refit_own);
    }

    fn for_each_living(&mut self, change: impl Fn(&mut Self)) {
        self.for_each_actor(|engine, slot| {
            let actor = engine.world.at(slot);
            if !actor.notes.gone {
                let cause = mix([actor.id.0, IdKind::Retune as u64, engine.tick().get()]);
                engine.root(slot, Scope { cause, ..Scope::OUTSIDE }, &change);
            }
        });
    }

    /// Unlike a reload, a load can have changed an actor's tags, or what its effects require of them.
    pub(super) fn refit_own(&mut self) {
        self.retune_own(None);
        self.tags_changed(self.id());
    }

    /// Gives this actor the tags, timers and cues that its effects and abilities have come to have.
    fn reshape_own(&mut self) {
        let (defs, now, id) = (self.defs(), self.tick(), self.id());
        self.own_mut().refit(defs, now);
        for source in Vec::from_iter(self.own().effects.iter().filter_map(|effect| followed(defs, effect))) {
            self.world.link(source, id);
        }
        self.tags_changed(id);
    }

    /// `before` are the numbers that a reload has replaced.
    fn retune_own(&mut self, before: Option<&Definitions>) {
        let defs = self.defs();
        let now = self.tick();
        let actor = self.own_mut();
        for effect in &mut actor.effects {
            effect.stacks = effect.stacks.min(defs.effect(effect.spec.effect).map_or(1, EffectDef::stack_limit));
        }
        actor.recompute_all(defs);
        actor.retime_effects(defs, before, now);
        self.attributes_changed(self.id());
        self.follow_new_steps();
    }
}
