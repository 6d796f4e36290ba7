//! Changing, inhibiting and removing the effects that are on an actor.

use std::time::Duration;

use smallvec::SmallVec;

use super::reactions::ChainLink;
use super::{Engine, Execution};
use crate::base::codec::{Data, mix};
use crate::base::id::{ActorId, AmountId, EffectHandle, EffectId, TagId};
use crate::base::tick::{Moment, Tick};
use crate::gameplay::actor::EffectRef;
use crate::gameplay::carried::Carried;
use crate::gameplay::effect::{Applied, EffectDef, OnResume, Timer, When};
use crate::gameplay::lasting_cue::CueStop;
use crate::gameplay::tag::TagQuery;
use crate::gameplay::world::{Fault, Game};

/// What the loss of an effect's last stack counts as, for its responses and for its lasting cues.
#[derive(Clone, Copy)]
struct EffectEnd {
    when: When,
    cues: CueStop,
}

impl EffectEnd {
    const EXPIRED: Self = Self { when: When::Expired, cues: CueStop::Finished };
    const REMOVED: Self = Self { when: When::Removed, cues: CueStop::Interrupted };
}

impl<G: Game> Engine<'_, G> {
    pub(super) fn applied(&self, handle: EffectHandle) -> Option<&Applied> {
        self.find(handle.target)?.effect(handle.serial)
    }

    pub(crate) fn remove_effect(&mut self, handle: EffectHandle) -> bool {
        self.remove_stacks(handle, u16::MAX)
    }

    pub(crate) fn remove_stacks(&mut self, handle: EffectHandle, stacks: u16) -> bool {
        self.change_applied(handle, EffectEnd::REMOVED, |effect| effect.remove_stacks(stacks))
    }

    /// Takes off the stacks whose time has run out.
    pub(super) fn expire(&mut self, handle: EffectHandle, stacks: u16) {
        self.change_applied(handle, EffectEnd::EXPIRED, |effect| effect.remove_stacks(stacks));
    }

    /// One of an effect's holders lets go. `how` is the way in which that holder has ended.
    pub(super) fn release(&mut self, handle: EffectHandle, how: CueStop) {
        self.change_applied(handle, EffectEnd { cues: how, ..EffectEnd::REMOVED }, Applied::release);
    }

    pub(crate) fn set_amount(&mut self, handle: EffectHandle, amount: AmountId, value: f32) -> bool {
        if !value.is_finite() {
            let what = format!("the new value of amount {:?}", self.defs().amounts.name(amount.index()));
            self.fault(Fault::NotFinite { what });
            return self.applied(handle).is_some();
        }
        self.change_applied(handle, EffectEnd::REMOVED, |effect| effect.spec.set_amount(amount, value))
    }

    pub(crate) fn set_effect_data<T: Data>(&mut self, handle: EffectHandle, data: &T) -> bool {
        let Some(effect) = self.applied(handle).map(|effect| effect.spec.effect) else { return false };
        match Carried::new(data) {
            Ok(data) => _ = self.change_applied(handle, EffectEnd::REMOVED, |effect| effect.spec.set_data(data)),
            Err(error) => {
                let what = format!("the data of effect {:?}", self.defs().effects.name(effect.index()));
                self.fault(Fault::BadData { what, cause: error.to_string() });
            }
        }
        true
    }

    pub(crate) fn set_time_left(&mut self, handle: EffectHandle, left: Duration) -> bool {
        let due = Moment::from(self.tick()).plus(self.rate().parts(left));
        let is_timed = self.applied(handle).is_some_and(|effect| effect.expiry.is_some());
        let Some(actor) = is_timed.then(|| self.touch(handle.target)).flatten() else { return false };
        actor.notes.idle_until = Tick::ZERO;
        if let Some(expiry) = actor.effect_mut(handle.serial).and_then(|effect| effect.expiry.as_mut()) {
            expiry.due = due;
        }
        true
    }

    pub(crate) fn running_effect(&self) -> Option<EffectRef<'_>> {
        let serial = self.work.frame.executing?.serial;
        self.me().effects().find(|effect| effect.handle().serial == serial)
    }

    pub(crate) fn effect_is(&self, effect: EffectId, tag: TagId) -> bool {
        let defs = self.defs();
        defs.effect(effect).is_some_and(|def| def.describing_tags().any(|own| defs.tags.is_a(own, tag)))
    }

    /// Changes an effect and all that follows from it, or ends it if it is left with no stack. Returns whether it
    /// was there.
    fn change_applied(&mut self, handle: EffectHandle, end: EffectEnd, change: impl FnOnce(&mut Applied)) -> bool {
        let Some(def) = self.applied(handle).and_then(|effect| self.defs().effect(effect.spec.effect)) else {
            return false;
        };
        let Some(effect) = self.touch(handle.target).and_then(|actor| actor.effect_mut(handle.serial)) else {
            return false;
        };
        let stacks = effect.stacks;
        change(effect);
        if effect.stacks > 0 {
            self.recompute_for(handle.target, def);
            return true;
        }
        // Its responses are told how many it had.
        effect.stacks = stacks;
        let last = self.detach(handle, def, end.cues);
        if !def.granted_tags.is_empty() {
            self.tags_changed(handle.target);
        }
        self.respond_to_end(handle, def, last, end.when);
        true
    }

    fn respond_to_end(&mut self, handle: EffectHandle, def: &EffectDef, last: Option<Applied>, end: When) {
        if let Some(Applied { spec, stacks, seed, .. }) = last {
            let seed = mix([seed, u64::MAX]);
            self.respond(Execution { def, spec: &spec, stacks }, handle, seed, |when| when == end);
        }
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

    /// Returns the effect as it last was, if it has responses and was in force.
    fn detach(&mut self, handle: EffectHandle, def: &EffectDef, cues: CueStop) -> Option<Applied> {
        let last = self.applied(handle).filter(|effect| !def.responses.is_empty() && !effect.inhibited).cloned();
        self.inhibit(handle, def, cues);
        let actor = self.touch(handle.target)?;
        actor.effects.retain(|effect| effect.serial != handle.serial);
        let granted = actor.grants.iter().filter(|grant| grant.effect == Some(handle.serial));
        for grant in granted.map(|grant| grant.id).collect::<SmallVec<[_; 4]>>() {
            self.revoke(handle.target, grant);
        }
        self.world.untidy |= def.follows_source();
        last
    }

    /// Gives the effect's tags, cues and modifiers. The caller follows up the change of tags.
    pub(super) fn bring_into_force(&mut self, handle: EffectHandle, def: &EffectDef) {
        let Some(actor) = self.touch(handle.target) else { return };
        let Some(effect) = actor.effect_mut(handle.serial).filter(|effect| effect.inhibited) else { return };
        effect.inhibited = false;
        for tag in &def.granted_tags {
            actor.tags.add(*tag);
        }
        self.show_effect(handle, def);
        self.recompute_for(handle.target, def);
    }

    /// Takes them away again.
    fn inhibit(&mut self, handle: EffectHandle, def: &EffectDef, cues: CueStop) {
        let now = self.tick();
        let Some(actor) = self.touch(handle.target) else { return };
        let Some(effect) = actor.effect_mut(handle.serial).filter(|effect| !effect.inhibited) else { return };
        effect.inhibited = true;
        for tag in &def.granted_tags {
            actor.tags.remove(*tag);
        }
        actor.stop_showings(now, cues, |showing| showing.holder == handle.serial);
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
                let last = self.detach(handle, def, CueStop::Interrupted);
                self.respond_to_end(handle, def, last, When::Removed);
            } else if inhibit {
                self.inhibit(handle, def, CueStop::Interrupted);
            } else {
                self.bring_into_force(handle, def);
                if def.on_resume != OnResume::KeepPhase {
                    self.restart_period(handle, effect, def);
                }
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
