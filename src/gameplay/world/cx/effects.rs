//! Applying and removing effects, and changing attributes.

use std::time::Duration;

use super::Cx;
use crate::base::codec::Data;
use crate::base::id::{ActorId, AmountId, AttributeId, EffectHandle, EffectId, TagId};
use crate::gameplay::actor::EffectRef;
use crate::gameplay::effect::{EffectSpec, Outcome};
use crate::gameplay::stage::StageId;
use crate::gameplay::tag::TagQuery;
use crate::gameplay::world::Game;

impl<G: Game> Cx<'_, G> {
    /// A spec of `effect` from this actor, at the present level. Snapshots of the source are taken now.
    pub fn spec(&self, effect: EffectId) -> EffectSpec {
        self.engine.spec(effect)
    }

    /// Applies `effect` from this actor to `target`.
    pub fn apply(&mut self, effect: EffectId, target: ActorId) -> Outcome {
        self.engine.apply(effect, target)
    }

    /// Applies `effect` to `target` until the running activation ends. Outside one it is a [`Fault`](crate::Fault), and
    /// the effect is only [applied](Self::apply).
    ///
    /// The end takes back one stack. A holder who found the stack full is counted all the same, so the effect stays
    /// until its last holder lets go.
    pub fn hold(&mut self, effect: EffectId, target: ActorId) -> Outcome {
        self.engine.hold(effect, target)
    }

    /// The same as [`hold`](Self::hold), for a spec.
    pub fn hold_spec(&mut self, spec: EffectSpec, target: ActorId) -> Outcome {
        self.engine.hold_spec(spec, target)
    }

    /// Applies a spec to `target`. Snapshots of the target are taken now.
    pub fn apply_spec(&mut self, spec: EffectSpec, target: ActorId) -> Outcome {
        self.engine.apply_spec(spec, target)
    }

    /// Removes an effect with all its stacks. Returns whether it was there.
    pub fn remove_effect(&mut self, handle: EffectHandle) -> bool {
        self.engine.remove_effect(handle)
    }

    /// Removes up to `stacks` stacks of an effect, and the effect with the last. Returns whether it was there.
    pub fn remove_stacks(&mut self, handle: EffectHandle, stacks: u16) -> bool {
        self.engine.remove_stacks(handle, stacks)
    }

    /// Changes an amount of an effect that is on its target, such as the points that a shield has left. Its modifiers
    /// follow at once, and its duration and period stay. Returns whether the effect was there.
    pub fn set_amount(&mut self, handle: EffectHandle, amount: AmountId, value: f32) -> bool {
        self.engine.set_amount(handle, amount, value)
    }

    /// Replaces the [data](EffectSpec::with_data) of an effect that is on its target. Returns whether the effect was there.
    pub fn set_effect_data<T: Data>(&mut self, handle: EffectHandle, data: &T) -> bool {
        self.engine.set_effect_data(handle, data)
    }

    /// Has a timed effect run out `left` from now. Returns whether it was there and is timed.
    pub fn set_time_left(&mut self, handle: EffectHandle, left: Duration) -> bool {
        self.engine.set_time_left(handle, left)
    }

    /// The effect whose execution, response or part in a [stage](Self::run_stage) is running, while it is on this actor.
    pub fn running_effect(&self) -> Option<EffectRef<'_>> {
        self.engine.running_effect()
    }

    /// Whether `effect` is [tagged](crate::EffectDef::tagged) with `tag` or one below it, or grants such a tag.
    pub fn effect_is(&self, effect: EffectId, tag: TagId) -> bool {
        self.engine.effect_is(effect, tag)
    }

    /// Passes `value` to all that has [joined](crate::RulesBuilder::join) `stage` on an actor, at once: its effects from
    /// the oldest on, then its running abilities, then what is joined for everyone.
    pub fn run_stage<T: 'static>(&mut self, id: ActorId, stage: StageId<T>, value: &mut T) {
        self.engine.run_stage(id, stage.erase(), value);
    }

    /// Removes every effect on `target` whose own and granted tags match `query`. Returns how many.
    pub fn remove_effects(&mut self, target: ActorId, query: &TagQuery) -> usize {
        self.engine.remove_effects(target, query)
    }

    /// Sets the base of an actor's attribute, within its limits. Returns how much it changed.
    pub fn set_base(&mut self, id: ActorId, attribute: AttributeId, base: f32) -> f32 {
        self.engine.set_base(id, attribute, base)
    }

    /// Adds `delta` to the base of an actor's attribute, within its limits. Returns how much it changed.
    pub fn add_base(&mut self, id: ActorId, attribute: AttributeId, delta: f32) -> f32 {
        self.engine.add_base(id, attribute, delta)
    }
}
