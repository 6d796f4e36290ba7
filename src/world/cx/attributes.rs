//! Changing attributes, and telling whatever depends on them.

use super::Cx;
use crate::attribute::{Input, Side};
use crate::effect::{BaseChange, EffectDef, EffectSpec};
use crate::id::{ActorId, AttributeId};
use crate::world::state::followed;
use crate::world::{Fault, Game};

/// Which of a spec's readings of its source are taken.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Readings {
    All,
    Live,
}

impl<G: Game> Cx<'_, G> {
    /// Sets the base of an actor's attribute, within its limits. Returns how much it changed.
    pub fn set_base(&mut self, id: ActorId, attribute: AttributeId, base: f32) -> f32 {
        let defs = self.defs();
        if !base.is_finite() {
            let what = format!("the new base of {:?}", defs.attributes.name(attribute.index()));
            self.fault(Fault::NotFinite { what });
            return 0.0;
        }
        let Some(actor) = self.touch(id) else { return 0.0 };
        let delta = actor.set_base(defs, attribute, base);
        self.work.piece.changes.push(BaseChange { actor: id, attribute, delta });
        self.attributes_changed(id);
        delta
    }

    /// Adds `delta` to the base of an actor's attribute, within its limits. Returns how much it changed.
    pub fn add_base(&mut self, id: ActorId, attribute: AttributeId, delta: f32) -> f32 {
        match self.find(id) {
            Some(actor) => self.set_base(id, attribute, actor.value(attribute).base + delta),
            None => 0.0,
        }
    }

    /// Works out again the attributes that a held effect modifies.
    pub(super) fn recompute_for(&mut self, id: ActorId, def: &EffectDef) {
        let defs = self.defs();
        if def.is_held()
            && !def.modifiers.is_empty()
            && let Some(actor) = self.touch(id)
        {
            for modifier in &def.modifiers {
                actor.recompute(defs, modifier.attribute);
            }
            self.attributes_changed(id);
        }
    }

    /// The rules have no cycle of attributes, so this recursion ends.
    pub(super) fn attributes_changed(&mut self, source: ActorId) {
        self.notice_change(source);
        let defs = self.defs();
        let mut after = ActorId::NOBODY;
        while let Some(target) = self.world.next_follower(source, after).filter(|_| self.find(source).is_some()) {
            after = target;
            for index in 0..self.find(target).map_or(0, |actor| actor.effects.len()) {
                let effect = self.find(target).map(|actor| &actor.effects[index]);
                let Some(effect) = effect.filter(|effect| followed(defs, effect) == Some(source)) else { continue };
                let (Some(def), mut spec) = (defs.effect(effect.spec.effect), effect.spec.clone()) else { continue };
                if self.capture_source(def, &mut spec, Readings::Live)
                    && let Some(actor) = self.touch(target)
                {
                    actor.effects[index].spec = spec;
                    self.recompute_for(target, def);
                }
            }
        }
    }

    /// Reads the instigator's attributes into `spec`, if it is still there. Returns whether any changed.
    pub(super) fn capture_source(&self, def: &EffectDef, spec: &mut EffectSpec, readings: Readings) -> bool {
        let mut changed = false;
        for input in &def.inputs {
            if let Input::Attribute(capture) = *input
                && capture.side == Side::Source
                && (capture.live || readings == Readings::All)
                && let Some(source) = self.find(spec.instigator)
            {
                let value = source.value(capture.attribute).current;
                changed |= spec.captured(capture).map(f32::to_bits) != Some(value.to_bits());
                spec.capture(capture, value);
            }
        }
        changed
    }
}
