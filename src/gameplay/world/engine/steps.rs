//! What steps need of the engine, beyond what `Cx` gives all code.

use super::activation::Activations;
use super::containment::{CallMark, EntryPoint, Guarded};
use super::journal::Savepoint;
use super::{CallFrame, Engine, Running};
use crate::base::codec::Payload;
use crate::base::id::{AbilityId, ActivationId, ActorId, EffectId, Erased, TunableId};
use crate::base::space::Point;
use crate::base::tick::{Moment, Tick};
use crate::gameplay::ability::{Activation, Ending, Refusal, Wait};
use crate::gameplay::lasting_cue::CueStop;
use crate::gameplay::steps::StepsVersion;
use crate::gameplay::world::places::PlaceFn;
use crate::gameplay::world::{Fault, Game, Record, Spawn, StepAction};

/// How many instructions steps may run in one piece of a tick. A blast that does ten things to each of 5,000 actors fits.
const MOST_EFFORT: usize = 100_000;

/// Code that is running, and will be undone if it refuses.
pub(in crate::gameplay::world) struct Attempt {
    outer: CallFrame,
    entered: CallMark,
    savepoint: Savepoint,
}

/// An activation whose hook is running.
pub(in crate::gameplay::world) struct Pause {
    id: ActivationId,
    wait: Wait,
    outer: CallFrame,
}

impl<'a, G: Game> Engine<'a, G> {
    pub(crate) fn action(&self, index: usize) -> Option<&'a dyn StepAction<G>> {
        self.rules.catalogue.actions.get(index).map(AsRef::as_ref)
    }

    pub(crate) fn blueprint(&self, name: &str) -> Option<&'a Spawn<()>> {
        let blueprints = &self.rules.catalogue.blueprints;
        blueprints.get(blueprints.find(name)?.into())
    }

    pub(in crate::gameplay::world) fn placer(&mut self) -> Option<PlaceFn<G>> {
        if self.rules.placer.is_none() {
            self.fault(Fault::NotSetUp { call: "a step that puts an actor somewhere", needs: "place_with" });
        }
        self.rules.placer
    }

    pub(crate) fn facing(&self) -> Point {
        self.rules.catalogue.facing.map_or([0.0; 3], |facing| facing(self.game(), self.input()))
    }

    pub(crate) fn running_ability(&self) -> Option<AbilityId<Erased>> {
        self.work.frame.running.map(|running| running.ability)
    }

    /// Whether the running activation has not ended.
    pub(crate) fn is_active(&self) -> bool {
        self.work.frame.running.is_some_and(|running| self.own().activation(running.id).is_some())
    }

    pub(crate) fn end_running(&mut self, ending: Ending) {
        if let Some(running) = self.work.frame.running {
            self.end(running.id, ending);
        }
    }

    /// After a wake by time it is when that timer was due, so a loop keeps its rate at any tick rate.
    pub(crate) fn now(&self) -> Moment {
        self.work.frame.running.map_or(self.tick().into(), |running| running.now)
    }

    pub(crate) fn later(&self, seconds: f32) -> Moment {
        self.timer(self.now(), self.rate().parts_of_secs(seconds))
    }

    pub(crate) fn began(&self) -> Moment {
        self.work.frame.running.map_or(self.tick(), |running| running.began).into()
    }

    pub(crate) fn seconds_since(&self, earlier: Moment) -> f32 {
        (self.now().parts_since(earlier) as f64 / (Moment::PARTS * u64::from(self.rate().get())) as f64) as f32
    }

    /// A bolt or a turret goes by the talents of its caster, for as long as that is there.
    pub(crate) fn tunable_of_source(&self, tunable: TunableId) -> f32 {
        self.find(self.me().instigator()).unwrap_or(self.own()).tunable(self.defs(), tunable, self.level())
    }

    /// Counts some work. Returns whether the piece is still within its limit.
    pub(crate) fn exert(&mut self, effort: usize) -> bool {
        self.work.cascade.effort += effort;
        self.work.cascade.effort <= MOST_EFFORT
    }

    pub(crate) fn explains(&self) -> bool {
        self.work.tracking.explains
    }

    pub(crate) fn note_step(&mut self, step: &str) {
        let scope = self.work.frame.scope;
        if let Some(key) = scope.key.filter(|_| scope.is_window) {
            self.work.output.records.push(Record::Stepped { key: key.current(), step: step.to_owned() });
        }
    }

    /// Lets go of the running activation's newest hold of `effect` on `target`.
    pub(crate) fn release_hold(&mut self, effect: EffectId, target: ActorId) {
        let Some(running) = self.work.frame.running else { return };
        let Some(held) = self.own_mut().activation_mut(running.id).map(|it| &mut it.held_effects) else { return };
        if let Some(place) = held.iter().rposition(|(handle, it)| (handle.target, *it) == (target, effect)) {
            let (handle, _) = held.remove(place);
            self.release(handle, CueStop::Finished);
        }
    }

    pub(in crate::gameplay::world) fn begin_attempt(&mut self) -> Attempt {
        Attempt { outer: self.work.frame, entered: self.call_mark(), savepoint: self.save() }
    }

    pub(in crate::gameplay::world) fn end_attempt<T>(
        &mut self,
        Attempt { outer, entered, savepoint }: Attempt,
        outcome: Guarded<Result<T, Refusal>>,
    ) -> Result<T, Refusal> {
        let entry = self.running_ability().map_or(EntryPoint::Window, EntryPoint::Ability);
        let result = self.judge(entry, entered, outcome).flatten();
        if result.is_ok() {
            self.keep(savepoint);
        } else {
            self.undo(savepoint);
            self.work.frame = outer;
        }
        result
    }

    pub(crate) fn waiting_activations(&self, is_wanted: impl Fn(AbilityId<Erased>) -> bool) -> Activations {
        self.activations_where(|it, _| it.wait.is_some() && is_wanted(it.ability) && self.runs(it.ability))
    }

    /// Goes on as a waiting activation, which meanwhile counts as running. Gives its ability and its state too.
    pub(in crate::gameplay::world) fn pause(
        &mut self,
        id: ActivationId,
    ) -> Option<(Pause, AbilityId<Erased>, Payload)> {
        let (now, outer) = (self.tick().into(), self.work.frame);
        let activation = self.own_mut().activation_mut(id)?;
        let wait = activation.wait.take()?;
        let (running, state) = (Running::of(activation, now), activation.state.clone());
        self.enter_running(running);
        Some((Pause { id, wait, outer }, running.ability, state))
    }

    pub(in crate::gameplay::world) fn unpause(&mut self, Pause { id, wait, outer }: Pause, state: Payload) {
        let actor = self.own_mut();
        // What has come due meanwhile, or has asked who ticks, took it for one that does not wait.
        actor.notes.idle_until = Tick::ZERO;
        if let Some(activation) = actor.activation_mut(id) {
            activation.wait = Some(wait);
            activation.state = state;
        }
        self.work.frame = outer;
    }

    /// Restarts this actor's passives whose steps have changed, and cancels what stands in steps that are not known.
    pub(super) fn follow_new_steps(&mut self) {
        let programs = &self.defs().programs;
        if programs.current.is_empty() {
            return;
        }
        let stale = self.activations_where(|activation, terms| {
            let Some(current) = programs.of(activation.ability).filter(|_| self.runs(activation.ability)) else {
                return false;
            };
            let version = StepsVersion::of(&activation.state);
            version != current.version && (terms.is_passive() || programs.at(activation.ability, version).is_none())
        });
        for id in stale {
            let Some(&Activation { grant, ability, .. }) = self.own().activation(id) else { continue };
            self.end(id, Ending::Cancelled);
            if let Some(grant) =
                self.own_mut().grant_mut(grant).filter(|_| programs.of(ability).is_some_and(|it| it.is_passive))
            {
                grant.fired = false;
            }
        }
    }
}
