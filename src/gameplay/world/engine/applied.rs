//! Changing, inhibiting and removing the effects that are on an actor.

use smallvec::SmallVec;

use super::Engine;
use super::reactions::ChainLink;
use crate::base::id::{ActorId, AmountId, EffectHandle, EffectId};
use crate::gameplay::effect::{Applied, EffectDef, OnResume, Timer};
use crate::gameplay::tag::TagQuery;
use crate::gameplay::world::{Fault, Game};

impl<G: Game> Engine<'_, G> {
    pub(super) fn applied(&self, handle: EffectHandle) -> Option<&Applied> {
        self.find(handle.target)?.effect(handle.serial)
    }

    pub(crate) fn remove_effect(&mut self, handle: EffectHandle) -> bool {
        self.remove_stacks(handle, u16::MAX)
    }

    pub(crate) fn remove_stacks(&mut self, handle: EffectHandle, stacks: u16) -> bool {
        self.change_applied(handle, |effect| effect.remove_stacks(stacks))
    }

    /// One of an effect's holders lets go.
    pub(super) fn release(&mut self, handle: EffectHandle) {
        self.change_applied(handle, Applied::release);
    }

    pub(crate) fn set_amount(&mut self, handle: EffectHandle, amount: AmountId, value: f32) -> bool {
        if !value.is_finite() {
            let what = format!("the new value of amount {:?}", self.defs().amounts.name(amount.index()));
            self.fault(Fault::NotFinite { what });
            return self.applied(handle).is_some();
        }
        self.change_applied(handle, |effect| effect.spec.set_amount(amount, value))
    }

    /// Changes an effect and all that follows from it, or removes it if it is left with no stack. Returns whether it
    /// was there.
    fn change_applied(&mut self, handle: EffectHandle, change: impl FnOnce(&mut Applied)) -> bool {
        let Some(def) = self.applied(handle).and_then(|effect| self.defs().effect(effect.spec.effect)) else {
            return false;
        };
        let Some(effect) = self.touch(handle.target).and_then(|actor| actor.effect_mut(handle.serial)) else {
            return false;
        };
        change(effect);
        if effect.stacks > 0 {
            self.recompute_for(handle.target, def);
            return true;
        }
        self.detach(handle, def);
        if !def.granted_tags.is_empty() {
            self.tags_changed(handle.target);
        }
        true
    }

    pub(crate) fn remove_effects(&mut self, target: ActorId, query: &TagQuery) -> usize {
        let defs = self.defs();
        let matches = |effect: &&Applied| {
            defs.effect(effect.spec.effect).is_some_and(|def| query.matches(&defs.tags, &def.describing_tags()))
        };
        let effects = self.find(target).into_iter().flat_map(|actor| &actor.effects);
        let serials: SmallVec<[u64; 16]> = effects.filter(matches).map(|effect| effect.serial).collect();
        serials.into_iter().filter(|&serial| self.remove_effect(EffectHandle { target, serial })).count()
    }

    fn detach(&mut self, handle: EffectHandle, def: &EffectDef) {
        self.set_inhibited(handle, def, true);
        let Some(actor) = self.touch(handle.target) else { return };
        actor.effects.retain(|effect| effect.serial != handle.serial);
        let granted = actor.grants.iter().filter(|grant| grant.effect == Some(handle.serial));
        for grant in granted.map(|grant| grant.id).collect::<SmallVec<[_; 4]>>() {
            self.revoke(handle.target, grant);
        }
        self.world.untidy |= def.follows_source();
    }

    /// Gives or takes the effect's tags, cues and modifiers. The caller follows up the change of tags.
    pub(super) fn set_inhibited(&mut self, handle: EffectHandle, def: &EffectDef, inhibited: bool) {
        let Some(actor) = self.touch(handle.target) else { return };
        let Some(effect) = actor.effect_mut(handle.serial).filter(|effect| effect.inhibited != inhibited) else {
            return;
        };
        effect.inhibited = inhibited;
        if inhibited {
            for tag in &def.granted_tags {
                actor.tags.remove(*tag);
            }
            for cue in &def.lasting_cues {
                actor.cues.remove(*cue);
            }
        } else {
            for tag in &def.granted_tags {
                actor.tags.add(*tag);
            }
            for cue in &def.lasting_cues {
                actor.cues.add(*cue);
            }
        }
        self.recompute_for(handle.target, def);
    }

    /// Switches effects on and off until they agree with the actor's tags, and tells its abilities.
    pub(super) fn tags_changed(&mut self, target: ActorId) {
        let defs = self.defs();
        self.notice_change(target);
        let mut switched = SmallVec::<[(u64, EffectId); 8]>::new();
        while let Some(actor) = self.find(target) {
            let holds = |query| actor.matches(&defs.tags, query);
            let wrong = actor.effects.iter().find_map(|effect| {
                let def = defs.effect(effect.spec.effect)?;
                let remove = def.removed_when.iter().any(holds);
                let inhibit = !def.ongoing_requirements.iter().all(holds);
                (remove || inhibit != effect.inhibited).then_some((
                    effect.serial,
                    effect.spec.effect,
                    def,
                    remove,
                    inhibit,
                ))
            });
            let Some((serial, effect, def, remove, inhibit)) = wrong else { return };
            if switched.iter().filter(|earlier| earlier.0 == serial).count() == 8 {
                let names = switched.iter().rev().take(8).map(|it| defs.effects.name(it.1.index()).to_owned());
                return self.fault(Fault::EndlessChain { names: names.collect() });
            }
            switched.push((serial, effect));
            let handle = EffectHandle { target, serial };
            if remove {
                self.detach(handle, def);
                continue;
            }
            self.set_inhibited(handle, def, inhibit);
            if !inhibit && def.on_resume != OnResume::KeepPhase {
                self.restart_period(handle, effect, def);
            }
        }
    }

    fn restart_period(&mut self, handle: EffectHandle, effect: EffectId, def: &EffectDef) {
        let now = self.tick().into();
        let applied = self.touch(handle.target).and_then(|actor| actor.effect_mut(handle.serial));
        let Some(period) = applied.and_then(|applied| applied.period.as_mut()) else { return };
        *period = Timer::starting(now, period.length);
        if def.on_resume == OnResume::RunAndReset {
            self.deeper(ChainLink::Effect(effect), |engine| engine.run_period(handle, def));
        }
    }
}
