//! Applying effects: making their specs, and deciding whether they take hold.

use smallvec::SmallVec;

use super::attributes::Readings;
use super::reactions::ChainLink;
use super::stacks::Application;
use super::{Engine, Execution};
use crate::base::id::{ActorId, EffectHandle, EffectId};
use crate::base::rng::Rng;
use crate::gameplay::attribute::{Input, Side};
use crate::gameplay::effect::{
    Diminishing, EffectDef, EffectSpec, Lifetime, Outcome, SpecDetails, Status, Tenure, When,
};
use crate::gameplay::lasting_cue::CueStop;
use crate::gameplay::world::{Fault, Game};

impl<G: Game> Engine<'_, G> {
    pub(crate) fn spec(&self, effect: EffectId) -> EffectSpec {
        let (instigator, causer) = match self.work.frame.executing {
            Some(executing) => (executing.instigator, executing.causer),
            None => (self.me().instigator(), self.own_grant().and_then(|grant| grant.source).unwrap_or(self.id())),
        };
        let amounts = SmallVec::new();
        let captured = SmallVec::new();
        let mut spec = EffectSpec {
            effect,
            level: self.level(),
            instigator,
            causer,
            amounts,
            captured,
            details: SpecDetails::Plain,
            stacks: 1,
        };
        if let Some(def) = self.defs().effect(effect) {
            self.capture_source(def, &mut spec, Readings::All);
            self.assume_source(def, &mut spec);
            self.capture_tunables(def, &mut spec);
        }
        spec
    }

    /// A spec of `effect` that goes on from `cause`, with its level, amounts and data.
    pub(super) fn follow_up(&self, effect: EffectId, cause: &EffectSpec) -> EffectSpec {
        let mut spec = EffectSpec { amounts: cause.amounts.clone(), ..self.spec(effect).with_level(cause.level) };
        if let Some(data) = cause.carried() {
            spec.set_data(data.clone());
        }
        spec
    }

    fn capture_tunables(&self, def: &EffectDef, spec: &mut EffectSpec) {
        for input in def.inputs.iter().filter(|_| self.defs().has_adjustments) {
            if let Input::Tunable(tunable) = *input
                && let Some(source) = self.find(spec.instigator)
            {
                spec.capture_tunable(tunable, source.modifiers_on(self.defs(), tunable));
            }
        }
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
                None => self.release(handle, CueStop::Interrupted),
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
        let share = match self.admit(def, &mut spec, target).and_then(|()| self.try_luck(def, &spec, target)) {
            Ok(share) => share,
            Err(status) => return status.into(),
        };
        let mark = self.work.cascade.changes.len();
        let link = ChainLink::Effect(spec.effect);
        let placed = self.deeper(link, |engine| engine.place(def, Application { spec, tenure, share }, target));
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
        for input in &def.inputs {
            if let Input::Attribute(capture) = *input
                && (capture.side, capture.live) == (Side::Target, false)
            {
                spec.capture(capture, actor.value(capture.attribute).current);
            }
        }
        for (amount, value) in &def.amounts {
            if spec.amount(*amount).is_none() {
                spec.set_amount(*amount, actor.evaluate(defs, value, spec));
            }
        }
        let effect = || defs.effects.name(spec.effect.index()).to_owned();
        let mut fault = def.inputs.iter().find_map(|input| match *input {
            Input::Amount(amount) if spec.amount(amount).is_none() => {
                Some(Fault::MissingAmount { effect: effect(), amount: defs.amounts.name(amount.index()).to_owned() })
            }
            _ => None,
        });
        let values = def.magnitudes().map(|magnitude| actor.evaluate(defs, magnitude, spec));
        if fault.is_none() && !values.chain(spec.amounts.iter().map(|amount| amount.1)).all(f32::is_finite) {
            let what = format!("a magnitude or amount of effect {:?}", defs.effects.name(spec.effect.index()));
            fault = Some(Fault::NotFinite { what });
        }
        if let Some(cause) = spec.flaw() {
            let what = format!("the data of effect {:?}", defs.effects.name(spec.effect.index()));
            fault = Some(Fault::BadData { what, cause: cause.to_owned() });
        }
        if let Some(fault) = fault {
            self.fault(fault);
            return Err(Status::Invalid);
        }
        // A source who lacks the talent that gives it a length must not add a stack to one who has it.
        let has_no_time = def
            .duration()
            .is_some_and(|duration| duration.reads_a_tunable() && actor.evaluate(defs, duration, spec) <= 0.0);
        if has_no_time { Err(Status::Immune) } else { Ok(()) }
    }

    /// Rolls the effect's chance. Returns the share of its duration that diminishing returns leave.
    fn try_luck(&mut self, def: &EffectDef, spec: &EffectSpec, target: ActorId) -> Result<f32, Status> {
        if def.chance.is_none() && def.diminishing.is_none() {
            return Ok(1.0);
        }
        let actor = self.find(target).ok_or(Status::Gone)?;
        let share = def.diminishing.as_ref().and_then(|Diminishing { counter, shares }| {
            let count = actor.effects.iter().find(|effect| effect.spec.effect == *counter)?.stacks;
            shares.get(usize::from(count).checked_sub(1)?).or(shares.last()).copied()
        });
        if share == Some(0.0) {
            return Err(Status::Immune);
        }
        let chance = def.chance.as_ref().map(|chance| actor.evaluate(self.defs(), chance, spec));
        if chance.is_some_and(|chance| !Rng::seeded(self.roll_for_effect(target)).chance(chance)) {
            return Err(Status::Missed);
        }
        Ok(share.unwrap_or(1.0))
    }

    /// Returns what the application left on its target, if anything.
    fn place(
        &mut self,
        def: &EffectDef,
        application: Application,
        target: ActorId,
    ) -> Result<Option<EffectHandle>, Status> {
        let seed = if def.needs_seed() { self.roll_for_effect(target) } else { 0 };
        // Its responses must not repeat the rolls of its executions.
        let response_seed = !seed;
        for query in &def.removes {
            self.remove_effects(target, query);
        }
        let spec = &application.spec;
        if matches!(def.lifetime, Lifetime::Instant) {
            let (run, handle) = (Execution { def, spec, stacks: spec.stacks }, EffectHandle { target, serial: 0 });
            self.run_effect(run, handle, seed);
            self.respond(run, handle, response_seed, |when| when == When::Applied);
            return Ok(None);
        }

        let stack = def.stacking.as_ref().and_then(|rule| Some((rule, self.stack_to_join(rule, spec, target)?)));
        let stack = stack.map(|(rule, serial)| (rule, EffectHandle { target, serial }));
        let stacks_before = stack.and_then(|(_, handle)| self.applied(handle)).map_or(0, |effect| effect.stacks);
        let placed = match stack {
            Some((rule, handle)) => self.add_stack(def, rule, application, handle)?,
            None => self.attach(def, application, target, seed)?,
        };
        if def.is_held() {
            for cue in &def.cues {
                self.cue_on(target, *cue, ());
            }
        }
        if let Some(diminishing) = &def.diminishing {
            self.apply(diminishing.counter, target);
        }
        if let Some(effect) = self.applied(placed).filter(|effect| !def.responses.is_empty() && !effect.inhibited) {
            let (spec, stacks) = (effect.spec.clone(), effect.stacks);
            self.respond(Execution { def, spec: &spec, stacks }, placed, response_seed, |when| match when {
                When::Stacks(count) => stacks_before < count && count <= stacks,
                _ => when == When::Applied,
            });
        }
        Ok(Some(placed))
    }
}
