//! Applying, stacking, inhibiting and removing effects.

use smallvec::SmallVec;

use super::attributes::Readings;
use super::reactions::ChainLink;
use super::{Cx, Kind};
use crate::ability::Grant;
use crate::actor::Actor;
use crate::attribute::{Input, Magnitude, Side};
use crate::effect::{Applied, EffectDef, EffectSpec, Lifetime, OnResume, Outcome, Refresh, Stacking, Status, Timer};
use crate::id::{ActorId, EffectHandle, EffectId};
use crate::mark::DefinitionKind;
use crate::tag::TagQuery;
use crate::tick::{Moment, Tick};
use crate::world::{Fault, Game};

const EFFECTS_PER_ACTOR: usize = 256;

/// What an application left on its target.
#[derive(Clone, Copy)]
struct Placed {
    serial: u64,
    stacks_added: u16,
}

impl<G: Game> Cx<'_, G> {
    /// A spec of `effect` from this actor, at the present level. Snapshots of the source are taken now.
    pub fn spec(&self, effect: EffectId) -> EffectSpec {
        let (instigator, causer) = match self.frame.executing {
            Some(executing) => (executing.instigator, executing.causer),
            None => (self.me().instigator(), self.own_grant().and_then(|grant| grant.source).unwrap_or(self.id())),
        };
        let amounts = SmallVec::new();
        let captured = SmallVec::new();
        let mut spec =
            EffectSpec { effect, level: self.level(), instigator, causer, amounts, captured, impact: None, stacks: 1 };
        if let Some(def) = self.defs().effect(effect) {
            self.capture_source(def, &mut spec, Readings::All);
            // An instigator that is already gone counts as having the initial values.
            for input in &def.inputs {
                if let Input::Attribute(capture) = *input
                    && capture.side == Side::Source
                    && spec.captured(capture).is_none()
                {
                    spec.capture(capture, self.defs().template.value(capture.attribute).current);
                }
            }
        }
        spec
    }

    /// Applies `effect` from this actor to `target`.
    pub fn apply(&mut self, effect: EffectId, target: ActorId) -> Outcome {
        self.apply_spec(self.spec(effect), target)
    }

    /// Applies `effect` to `target` until the running activation ends. Outside one it is [`apply`](Self::apply).
    ///
    /// The end takes back the stack that this added, and nothing if the stack was full.
    pub fn hold(&mut self, effect: EffectId, target: ActorId) -> Outcome {
        let running = self.frame.running.map(|running| running.id);
        let outcome = self.apply(effect, target);
        if let (Some(running), Some(handle)) = (running, outcome.handle)
            && outcome.stacks_added > 0
        {
            match self.own_mut().activation_mut(running) {
                Some(activation) => activation.held_effects.push((handle, effect)),
                None => _ = self.remove_stacks(handle, 1),
            }
        }
        outcome
    }

    /// Applies a spec to `target`. Snapshots of the target are taken now.
    pub fn apply_spec(&mut self, mut spec: EffectSpec, target: ActorId) -> Outcome {
        let Some(def) = self.defs().effect(spec.effect) else {
            self.fault(Fault::ForeignHandle { what: "an effect" });
            return Status::Invalid.into();
        };
        if let Err(status) = self.admit(def, &mut spec, target) {
            return status.into();
        }
        let mark = self.work.piece.changes.len();
        let placed = self.deeper(ChainLink::Effect(spec.effect), |cx| cx.place(def, spec, target));
        let placed = placed.unwrap_or(Err(Status::Invalid));
        Outcome {
            status: placed.err().unwrap_or(Status::Applied),
            handle: placed.ok().flatten().map(|placed| EffectHandle { target, serial: placed.serial }),
            stacks_added: placed.ok().flatten().map_or(0, |placed| placed.stacks_added),
            changes: SmallVec::from_slice(&self.work.piece.changes[mark..]),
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

    fn place(&mut self, def: &EffectDef, spec: EffectSpec, target: ActorId) -> Result<Option<Placed>, Status> {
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
            Some((rule, serial)) => self.add_stack(def, rule, spec, EffectHandle { target, serial })?,
            None => self.attach(def, spec, target, seed)?,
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

    /// The effect's duration and period, started now. Each lasts at least a moment, so time moves on.
    fn timers(&self, def: &EffectDef, spec: &EffectSpec, actor: &Actor<G::Body>) -> (Option<Timer>, Option<Timer>) {
        let timer = |magnitude: &Magnitude, least: u64| {
            Timer::starting(self.tick().into(), self.rate().parts_of_secs(actor.evaluate(magnitude, spec)).max(least))
        };
        let expiry = match &def.lifetime {
            Lifetime::Timed(duration) => Some(timer(duration, Moment::PARTS)),
            _ => None,
        };
        (expiry, def.period.as_ref().map(|period| timer(period, self.rate().parts_of_secs(0.001))))
    }

    fn attach(&mut self, def: &EffectDef, spec: EffectSpec, target: ActorId, seed: u64) -> Result<Placed, Status> {
        let defs = self.defs();
        let key = self.key();
        let level = spec.level;
        let source = spec.instigator;
        let subject = self.subject(DefinitionKind::Effect, spec.effect.0);
        let serial = self.derive_unused(Kind::Effect, [subject, target.0], target, |actor, serial| {
            actor.effects.iter().any(|effect| effect.serial == serial)
        });
        let actor = self.find(target).ok_or(Status::Gone)?;
        if actor.effects.len() >= EFFECTS_PER_ACTOR {
            let name = defs.effects.name(spec.effect.index()).to_owned();
            self.fault(Fault::Full { what: "effects", limit: EFFECTS_PER_ACTOR, name });
            return Err(Status::Invalid);
        }
        let (expiry, period) = self.timers(def, &spec, actor);
        let active = def.ongoing_requirements.iter().all(|query| actor.matches(&defs.tags, query));
        let actor = self.touch(target).ok_or(Status::Gone)?;
        actor.effects.reserve_exact(1);
        let stacks = spec.stacks.min(def.stacking.as_ref().map_or(1, |rule| rule.limit));
        actor.effects.push(Applied { serial, key, spec, stacks, expiry, period, beats: 0, inhibited: true, seed });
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
        Ok(Placed { serial, stacks_added: stacks })
    }

    fn add_stack(
        &mut self,
        def: &EffectDef,
        rule: &Stacking,
        spec: EffectSpec,
        handle: EffectHandle,
    ) -> Result<Placed, Status> {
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
        let (expiry, period) = self.timers(def, &spec, self.find(target).ok_or(Status::Gone)?);
        let actor = self.touch(target).ok_or(Status::Gone)?;
        actor.notes.idle_until = Tick::ZERO;
        let effect = actor.effect_mut(handle.serial).ok_or(Status::Overflowed)?;
        let stacks_added = spec.stacks.min(rule.limit.saturating_sub(effect.stacks));
        effect.stacks += stacks_added;
        effect.spec = spec;
        match (rule.refresh, &mut effect.expiry, expiry) {
            (Refresh::Restart, old, new) => *old = new,
            (Refresh::Extend, Some(old), Some(new)) => old.due = old.due.plus(new.length),
            _ => {}
        }
        if rule.resets_period {
            effect.period = period;
        }
        self.recompute_for(target, def);
        Ok(Placed { serial: handle.serial, stacks_added })
    }

    pub(super) fn applied(&self, handle: EffectHandle) -> Option<&Applied> {
        self.find(handle.target)?.effect(handle.serial)
    }

    /// Removes an effect with all its stacks. Returns whether it was there.
    pub fn remove_effect(&mut self, handle: EffectHandle) -> bool {
        self.remove_stacks(handle, u16::MAX)
    }

    /// Removes up to `stacks` stacks of an effect, and the effect with the last. Returns whether it was there.
    pub fn remove_stacks(&mut self, handle: EffectHandle, stacks: u16) -> bool {
        let Some(effect) = self.applied(handle) else { return false };
        let (Some(def), left) = (self.defs().effect(effect.spec.effect), effect.stacks.saturating_sub(stacks)) else {
            return false;
        };
        if left > 0 {
            if let Some(effect) = self.touch(handle.target).and_then(|actor| actor.effect_mut(handle.serial)) {
                effect.stacks = left;
            }
            self.recompute_for(handle.target, def);
        } else {
            self.detach(handle, def);
            if !def.granted_tags.is_empty() {
                self.tags_changed(handle.target);
            }
        }
        true
    }

    /// Removes every effect on `target` whose own and granted tags match `query`. Returns how many.
    pub fn remove_effects(&mut self, target: ActorId, query: &TagQuery) -> usize {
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
    fn set_inhibited(&mut self, handle: EffectHandle, def: &EffectDef, inhibited: bool) {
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
            self.deeper(ChainLink::Effect(effect), |cx| cx.run_period(handle, def));
        }
    }
}
