//! Putting a lasting effect on its target, alone or as one more stack.

use super::{Engine, IdKind};
use crate::base::id::{ActorId, EffectHandle};
use crate::base::mark::DefinitionKind;
use crate::base::tick::{Moment, Tick};
use crate::gameplay::ability::Grant;
use crate::gameplay::actor::Actor;
use crate::gameplay::effect::{Applied, EffectDef, EffectSpec, Refresh, Stacking, Status, Tenure, Timer};
use crate::gameplay::world::{Fault, Game};

const EFFECTS_PER_ACTOR: usize = 256;

/// An effect that its target has admitted.
pub(super) struct Application {
    pub(super) spec: EffectSpec,
    pub(super) tenure: Tenure,
    /// How much of its duration it gets.
    pub(super) share: f32,
}

/// `share` of a length of time.
fn part_of(length: u64, share: f32) -> u64 {
    if share == 1.0 { length } else { (length as f64 * f64::from(share)).round() as u64 }
}

impl<G: Game> Engine<'_, G> {
    /// The serial of the stack on `target` that `spec` adds to, if there is one.
    pub(super) fn stack_to_join(&mut self, rule: &Stacking, spec: &EffectSpec, target: ActorId) -> Option<u64> {
        let actor = self.find(target)?;
        let stack_of = |source: ActorId| {
            let mut stacks = actor.effects.iter().filter(|effect| effect.spec.effect == spec.effect);
            stacks.find(|effect| !rule.by_source || effect.spec.instigator == source).map(|effect| effect.serial)
        };
        if let Some(serial) = stack_of(spec.instigator) {
            return Some(serial);
        }
        // The source of a loaded actor's stack stayed behind, and may be this very one. If the stack were left alone,
        // each logout would add another. It changes hands now, since a full stack may refuse the rest.
        let serial = stack_of(ActorId::NOBODY)?;
        let actor = self.touch(target)?;
        actor.effect_mut(serial)?.spec.instigator = spec.instigator;
        for grant in actor.grants.iter_mut().filter(|grant| grant.effect == Some(serial)) {
            grant.source = Some(spec.instigator);
        }
        if self.defs().effect(spec.effect)?.follows_source() {
            self.world.link(spec.instigator, target);
        }
        Some(serial)
    }

    /// The effect's duration and period, started now.
    fn timers(&self, def: &EffectDef, spec: &EffectSpec, share: f32, actor: &Actor<G::Body>) -> [Option<Timer>; 2] {
        let start = |length: Option<u64>| Timer::starting(self.tick().into(), length.unwrap_or(Moment::PARTS));
        let [duration, period] = actor.timer_lengths(self.defs(), def, spec);
        let duration = duration.map(|length| part_of(length, share).max(Moment::PARTS));
        [def.duration().map(|_| start(duration)), def.period.as_ref().map(|_| start(period))]
    }

    pub(super) fn attach(
        &mut self,
        def: &EffectDef,
        Application { spec, tenure, share }: Application,
        target: ActorId,
        seed: u64,
    ) -> Result<EffectHandle, Status> {
        let defs = self.defs();
        let key = self.key();
        let level = spec.level;
        let source = spec.instigator;
        let subject = self.subject(DefinitionKind::Effect, spec.effect.0);
        let serial = self.derive_unused(IdKind::Effect, [subject, target.0], target, |actor, serial| {
            actor.effects.iter().any(|effect| effect.serial == serial)
        });
        let actor = self.find(target).ok_or(Status::Gone)?;
        if actor.effects.len() >= EFFECTS_PER_ACTOR {
            let name = defs.effects.name(spec.effect.index()).to_owned();
            self.fault(Fault::Full { what: "effects", limit: EFFECTS_PER_ACTOR, name });
            return Err(Status::Invalid);
        }
        let [expiry, period] = self.timers(def, &spec, share, actor);
        let active = def.ongoing_requirements.iter().all(|query| actor.matches(&defs.tags, query));
        let actor = self.touch(target).ok_or(Status::Gone)?;
        actor.effects.reserve_exact(1);
        let stacks = spec.stacks;
        let mut effect =
            Applied { serial, key, spec, stacks: 0, expiry, period, beats: 0, inhibited: true, seed, holds: None };
        effect.add_stacks(stacks, tenure, def.stack_limit());
        actor.effects.push(effect);
        actor.notes.idle_until = Tick::ZERO;
        if def.follows_source() {
            self.world.link(source, target);
        }
        for ability in &def.granted_abilities {
            self.add_grant(target, Grant::new(*ability).level(level).source(source), Some(serial));
        }
        let handle = EffectHandle { target, serial };
        if active {
            self.bring_into_force(handle, def);
        }
        if !def.granted_tags.is_empty() || !def.removed_when.is_empty() {
            self.tags_changed(target);
        }
        if def.runs_on_application {
            self.run_period(handle, def);
        }
        Ok(handle)
    }

    pub(super) fn add_stack(
        &mut self,
        def: &EffectDef,
        rule: &Stacking,
        Application { spec, tenure, share }: Application,
        handle: EffectHandle,
    ) -> Result<EffectHandle, Status> {
        let target = handle.target;
        if self.applied(handle).is_some_and(|effect| effect.stacks >= rule.limit) {
            for overflow in &rule.overflow {
                self.apply_spec(self.follow_up(*overflow, &spec), target);
            }
            if rule.clears_on_overflow {
                self.remove_effect(handle);
            }
            if rule.denies_overflow || rule.clears_on_overflow {
                return Err(Status::Overflowed);
            }
        }
        if def.follows_source() {
            self.world.link(spec.instigator, target);
        }
        let [expiry, period] = self.timers(def, &spec, share, self.find(target).ok_or(Status::Gone)?);
        let now = self.tick().into();
        let actor = self.touch(target).ok_or(Status::Gone)?;
        actor.notes.idle_until = Tick::ZERO;
        let effect = actor.effect_mut(handle.serial).ok_or(Status::Overflowed)?;
        effect.add_stacks(spec.stacks, tenure, rule.limit);
        effect.spec = spec;
        let left = effect.expiry.map_or(0, |old| old.due.parts_since(now));
        let carried = rule.carry_over.map_or(0, |share| part_of(left, share));
        let expiry = expiry.map(|new| Timer { due: new.due.plus(carried), ..new });
        match (rule.refresh, &mut effect.expiry, expiry) {
            (Refresh::KeepLonger, Some(old), Some(new)) if new.due < old.due => {}
            (Refresh::KeepLonger | Refresh::Restart, old, new) => *old = new,
            (Refresh::Extend, Some(old), Some(new)) => old.due = old.due.plus(new.length),
            _ => {}
        }
        match (&mut effect.period, period) {
            // The new spec's magnitudes are meant for its own period.
            (Some(old), Some(new)) if !rule.resets_period => old.stretch(now, new.length),
            (old, new) => *old = new,
        }
        self.recompute_for(target, def);
        Ok(handle)
    }
}
