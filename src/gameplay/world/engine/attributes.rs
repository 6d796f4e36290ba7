//! Changing attributes, and telling whatever depends on them.

use smallvec::SmallVec;

use super::Engine;
use crate::base::id::{ActorId, AttributeId};
use crate::gameplay::actor::Actor;
use crate::gameplay::attribute::{Input, Side};
use crate::gameplay::effect::{BaseChange, EffectDef, EffectSpec};
use crate::gameplay::world::state::followed;
use crate::gameplay::world::{Fault, Game};

/// Which of a spec's readings of its source are taken.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Readings {
    All,
    Live,
}

impl<G: Game> Engine<'_, G> {
    pub(crate) fn set_base(&mut self, id: ActorId, attribute: AttributeId, base: f32) -> f32 {
        let defs = self.defs();
        if !base.is_finite() {
            let what = format!("the new base of {:?}", defs.attributes.name(attribute.index()));
            self.fault(Fault::NotFinite { what });
            return 0.0;
        }
        match defs.attribute(attribute) {
            Some(def) if def.formula.is_none() => {}
            Some(_) => {
                self.fault(Fault::DerivedBase { attribute: defs.attributes.name(attribute.index()).to_owned() });
                return 0.0;
            }
            None => {
                self.fault(Fault::ForeignHandle { what: "an attribute" });
                return 0.0;
            }
        }
        let set = |actor: &mut Actor<G::Body>| actor.set_base(defs, attribute, base);
        let Some(delta) = self.change_attributes(id, Some((attribute, base)), set) else { return 0.0 };
        self.work.cascade.changes.push(BaseChange { actor: id, attribute, delta });
        self.attributes_changed(id);
        delta
    }

    pub(crate) fn add_base(&mut self, id: ActorId, attribute: AttributeId, delta: f32) -> f32 {
        match self.find(id) {
            Some(actor) => self.set_base(id, attribute, actor.value(attribute).base + delta),
            None => 0.0,
        }
    }

    /// Works out again the attributes that a held effect modifies.
    pub(super) fn recompute_for(&mut self, id: ActorId, def: &EffectDef) {
        let defs = self.defs();
        let recompute = |actor: &mut Actor<G::Body>| {
            for modifier in &def.modifiers {
                actor.recompute(defs, modifier.attribute);
            }
        };
        if def.is_held() && !def.modifiers.is_empty() && self.change_attributes(id, None, recompute).is_some() {
            self.attributes_changed(id);
        }
    }

    /// Runs `change`, and then gives each base back what a limit has cut from it in this piece of the tick, as far as
    /// the limits now allow. `asked` is a base that the change itself sets.
    fn change_attributes<T>(
        &mut self,
        id: ActorId,
        asked: Option<(AttributeId, f32)>,
        change: impl FnOnce(&mut Actor<G::Body>) -> T,
    ) -> Option<T> {
        let defs = self.defs();
        let slot = self.fetch(id)?;
        let wanted_for = |attribute| match asked {
            Some((set, base)) if set == attribute => base,
            _ => self
                .work
                .cascade
                .overshoots
                .wanted((id, attribute))
                .unwrap_or(self.world.at(slot).value(attribute).base),
        };
        let wanted: SmallVec<[f32; 8]> = defs.movably_limited.iter().copied().map(wanted_for).collect();
        let value = change(self.touch_slot(slot));
        let actor = self.world.at_mut(slot);
        for (&attribute, wanted) in defs.movably_limited.iter().zip(wanted) {
            if actor.value(attribute).base != wanted {
                actor.set_base(defs, attribute, wanted);
            }
            self.work.cascade.overshoots.note((id, attribute), wanted, actor.value(attribute).base);
        }
        Some(value)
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
