//! Changing attributes, and telling whatever depends on them.

use smallvec::SmallVec;

use super::Engine;
use crate::base::id::{ActorId, AttributeId};
use crate::gameplay::actor::{Actor, Definitions};
use crate::gameplay::attribute::{Attribute, Input, Keeps, Side};
use crate::gameplay::effect::{BaseChange, EffectDef, EffectSpec};
use crate::gameplay::world::state::followed;
use crate::gameplay::world::{Fault, Game};

/// Which of a spec's readings of its source are taken.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Readings {
    All,
    Live,
}

/// An attribute that follows its maximum, as it was before a change.
struct Pegged<'a> {
    def: &'a Attribute,
    base: f32,
    max: f32,
}

impl<'a> Pegged<'a> {
    fn of<B>(defs: &'a Definitions, actor: &Actor<B>, attribute: AttributeId) -> Option<Self> {
        let def = defs.attribute(attribute).filter(|def| def.keeps != Keeps::Value)?;
        Some(Self { def, base: actor.value(attribute).base, max: actor.evaluate_bound(defs, &def.max)? })
    }

    /// What the base that was `wanted` would be after the change with no limits, and what it is to be.
    fn follow<B>(&self, defs: &Definitions, actor: &Actor<B>, wanted: f32) -> [f32; 2] {
        let max = actor.evaluate_bound(defs, &self.def.max).unwrap_or(self.max);
        let min = actor.evaluate_bound(defs, &self.def.min).unwrap_or(0.0);
        if self.base <= min {
            return [wanted; 2];
        }
        let followed = if max == self.max { wanted } else { self.def.keeps.follow(wanted, [self.max, max]) };
        // The end of a buff must not kill.
        let least = if self.def.keeps == Keeps::Distance { self.base.min(min + 1.0) } else { min };
        [followed, followed.max(least)]
    }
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

    /// Works out again the attributes and the charges that a held effect modifies.
    pub(super) fn recompute_for(&mut self, id: ActorId, def: &EffectDef) {
        let (defs, now) = (self.defs(), self.tick());
        if !def.adjustments.is_empty()
            && let Some(actor) = self.touch(id)
        {
            actor.drop_lost_charges(defs, now);
        }
        let may_change_any = defs.attributes_read_tunables && !def.adjustments.is_empty();
        let recompute = |actor: &mut Actor<G::Body>| match may_change_any {
            true => actor.recompute_all(defs),
            false => def.modifiers.iter().for_each(|modifier| actor.recompute(defs, modifier.attribute)),
        };
        let changes_any = may_change_any || (def.is_held() && !def.modifiers.is_empty());
        if changes_any && self.change_attributes(id, None, recompute).is_some() {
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
        let before = |attribute: &AttributeId| {
            let is_asked = asked.is_some_and(|(set, _)| set == *attribute);
            let pegged = (!is_asked).then(|| Pegged::of(defs, self.world.at(slot), *attribute)).flatten();
            (wanted_for(*attribute), pegged)
        };
        let before: SmallVec<[_; 8]> = defs.movably_limited.iter().map(before).collect();
        let value = change(self.touch_slot(slot));
        let actor = self.world.at_mut(slot);
        for (&attribute, (wanted, pegged)) in defs.movably_limited.iter().zip(before) {
            let [wanted, base] = pegged.map_or([wanted; 2], |pegged| pegged.follow(defs, actor, wanted));
            if actor.value(attribute).base != base {
                actor.set_base(defs, attribute, base);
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
