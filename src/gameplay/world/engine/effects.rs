//! Applying effects, and joining them into stacks.

use smallvec::SmallVec;

use super::attributes::Readings;
use super::reactions::ChainLink;
use super::{Engine, IdKind};
use crate::base::id::{ActorId, EffectHandle, EffectId};
use crate::base::mark::DefinitionKind;
use crate::base::tick::{Moment, Tick};
use crate::gameplay::ability::Grant;
use crate::gameplay::actor::Actor;
use crate::gameplay::attribute::{Input, Side};
use crate::gameplay::effect::{
    Applied, EffectDef, EffectSpec, Lifetime, Outcome, Refresh, Stacking, Status, Tenure, Timer,
};
use crate::gameplay::world::{Fault, Game};

const EFFECTS_PER_ACTOR: usize = 256;

impl<G: Game> Engine<'_, G> {
    pub(crate) fn spec(&self, effect: EffectId) -> EffectSpec {
        let (instigator, causer) = match self.work.frame.executing {
            Some(executing) => (executing.instigator, executing.causer),
            None => (self.me().instigator(), self.own_grant().and_then(|grant| grant.source).unwrap_or(self.id())),
        };
        let amounts = SmallVec::new();
        let captured = SmallVec::new();
        let mut spec =
            EffectSpec { effect, level: self.level(), instigator, causer, amounts, captured, impact: None, stacks: 1 };
        if let Some(def) = self.defs().effect(effect) {
            self.capture_source(def, &mut spec, Readings::All);
            self.assume_source(def, &mut spec);
        }
        spec
    }

    /// Fills in the readings that a spec lacks because its instigator is gone, with the initial values.
    fn assume_source(&self, def: &EffectDef, spec: &mut EffectSpec) {
        for input in &def.inputs {
            if let Input::Attribute(capture) = *input
                && capture.side == Side::Source
                && spec.captured(capture).is_none()
            {
                spec.capture(capture, self.defs().template.value(capture.attribute).current);
            }
        }
    }

    pub(crate) fn apply(&mut self, effect: EffectId, target: ActorId) -> Outcome {
        self.apply_spec(self.spec(effect), target)
    }

    pub(crate) fn hold(&mut self, effect: EffectId, target: ActorId) -> Outcome {
        self.hold_spec(self.spec(effect), target)
    }

    pub(crate) fn hold_spec(&mut self, spec: EffectSpec, target: ActorId) -> Outcome {
        let Some(running) = self.running_for("Cx::hold") else { return self.apply_spec(spec, target) };
        let effect = spec.effect;
        let outcome = self.apply_for(spec, target, Tenure::Held);
        if let Some(handle) = outcome.handle {
            match self.own_mut().activation_mut(running.id) {
                Some(activation) => activation.held_effects.push((handle, effect)),
                None => self.release(handle),
            }
        }
        outcome
    }

    pub(crate) fn apply_spec(&mut self, spec: EffectSpec, target: ActorId) -> Outcome {
        self.apply_for(spec, target, Tenure::Applied)
    }

    fn apply_for(&mut self, mut spec: EffectSpec, target: ActorId, tenure: Tenure) -> Outcome {
        let Some(def) = self.defs().effect(spec.effect) else {
            self.fault(Fault::ForeignHandle { what: "an effect" });
            return Status::Invalid.into();
        };
        if let Err(status) = self.admit(def, &mut spec, target) {
            return status.into();
        }
        let mark = self.work.cascade.changes.len();
        let placed = self.deeper(ChainLink::Effect(spec.effect), |engine| engine.place(def, spec, target, tenure));
        let placed = placed.unwrap_or(Err(Status::Invalid));
        Outcome {
            status: placed.err().unwrap_or(Status::Applied),
            handle: placed.ok().flatten(),
            changes: SmallVec::from_slice(&self.work.cascade.changes[mark..]),
        }
    }

    /// Checks that `target` takes the effect, and completes the spec.
    fn admit(&mut self, def: &EffectDef, spec: &mut EffectSpec, target: ActorId) -> Result<(), Status> {
        let defs = self.defs();
        let actor = self.find(target).ok_or(Status::Gone)?;
        let active = actor.effects.iter().filter(|effect| !effect.inhibited);
        let mut immunities =
            active.filter_map(|effect| defs.effect(effect.spec.effect)).flat_map(|def| &def.immunities);
        if immunities.any(|immunity| immunity.matches(&defs.tags, &def.describing_tags())) {
            return Err(Status::Immune);
        }
        if !def.application_requirements.iter().all(|query| actor.matches(&defs.tags, query)) {
            return Err(Status::Unmet);
        }
        self.capture_source(def, spec, Readings::Live);
        // A spec from a save can lack what its effect has come to read since.
        self.assume_source(def, spec);
        let effect = || defs.effects.name(spec.effect.index()).to_owned();
        let mut fault = def.inputs.iter().find_map(|input| match *input {
            Input::Amount(amount) if spec.amount(amount).is_none() => {
                Some(Fault::MissingAmount { effect: effect(), amount: defs.amounts.name(amount.index()).to_owned() })
            }
            _ => None,
        });
        for input in &def.inputs {
            if let Input::Attribute(capture) = *input
                && (capture.side, capture.live) == (Side::Target, false)
            {
                spec.capture(capture, actor.value(capture.attribute).current);
            }
        }
        let values = def.magnitudes().map(|magnitude| actor.evaluate(magnitude, spec));
        if fault.is_none() && !values.chain(spec.amounts.iter().map(|amount| amount.1)).all(f32::is_finite) {
            let what = format!("a magnitude or amount of effect {:?}", defs.effects.name(spec.effect.index()));
            fault = Some(Fault::NotFinite { what });
        }
        fault.map_or(Ok(()), |fault| {
            self.fault(fault);
            Err(Status::Invalid)
        })
    }

    /// Returns what the application left on its target, if anything.
    fn place(
        &mut self,
        def: &EffectDef,
        spec: EffectSpec,
        target: ActorId,
        tenure: Tenure,
    ) -> Result<Option<EffectHandle>, Status> {
        let seed = if def.executions.is_empty() { 0 } else { self.roll() };
        for query in &def.removes {
            self.remove_effects(target, query);
        }
        if matches!(def.lifetime, Lifetime::Instant) {
            self.run_effect(def, &spec, target, spec.stacks, seed);
            return Ok(None);
        }
        let stack = def.stacking.as_ref().and_then(|rule| Some((rule, self.stack_to_join(rule, &spec, target)?)));
        let placed = match stack {
            Some((rule, serial)) => self.add_stack(def, rule, spec, EffectHandle { target, serial }, tenure)?,
            None => self.attach(def, spec, target, seed, tenure)?,
        };
        if def.is_held() {
            for cue in &def.cues {
                self.cue_on(target, *cue, ());
            }
        }
        Ok(Some(placed))
    }

    /// The serial of the stack on `target` that `spec` adds to, if there is one.
    fn stack_to_join(&mut self, rule: &Stacking, spec: &EffectSpec, target: ActorId) -> Option<u64> {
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
    fn timers(&self, def: &EffectDef, spec: &EffectSpec, actor: &Actor<G::Body>) -> [Option<Timer>; 2] {
        let start = |length: Option<u64>| Timer::starting(self.tick().into(), length.unwrap_or(Moment::PARTS));
        let [duration, period] = actor.timer_lengths(self.rate(), def, spec);
        [def.duration().map(|_| start(duration)), def.period.as_ref().map(|_| start(period))]
    }

    fn attach(
        &mut self,
        def: &EffectDef,
        spec: EffectSpec,
        target: ActorId,
        seed: u64,
        tenure: Tenure,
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
        let [expiry, period] = self.timers(def, &spec, actor);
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
            self.set_inhibited(handle, def, false);
        }
        if !def.granted_tags.is_empty() || !def.removed_when.is_empty() {
            self.tags_changed(target);
        }
        if def.runs_on_application {
            self.run_period(handle, def);
        }
        Ok(handle)
    }

    fn add_stack(
        &mut self,
        def: &EffectDef,
        rule: &Stacking,
        spec: EffectSpec,
        handle: EffectHandle,
        tenure: Tenure,
    ) -> Result<EffectHandle, Status> {
        let target = handle.target;
        if self.applied(handle).is_some_and(|effect| effect.stacks >= rule.limit) {
            for overflow in &rule.overflow {
                self.apply_spec(
                    EffectSpec { amounts: spec.amounts.clone(), ..self.spec(*overflow).with_level(spec.level) },
                    target,
                );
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
        let [expiry, period] = self.timers(def, &spec, self.find(target).ok_or(Status::Gone)?);
        let now = self.tick().into();
        let actor = self.touch(target).ok_or(Status::Gone)?;
        actor.notes.idle_until = Tick::ZERO;
        let effect = actor.effect_mut(handle.serial).ok_or(Status::Overflowed)?;
        effect.add_stacks(spec.stacks, tenure, rule.limit);
        effect.spec = spec;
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
