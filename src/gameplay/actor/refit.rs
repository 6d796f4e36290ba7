//! Making an actor that was saved under other definitions agree with today's.

use std::collections::BTreeMap;

use super::{Actor, Definitions};
use crate::base::id::{ActorId, Counts, EffectHandle};
use crate::base::tick::{Moment, Tick};
use crate::gameplay::ability::Activation;
use crate::gameplay::attribute::{AttributeValue, Input, Side};
use crate::gameplay::effect::{Applied, EffectDef, Lifetime, Timer, scale};

/// Something that lasts for as long as an activation does.
#[derive(Clone, Copy)]
pub(crate) enum HeldThing {
    Effect(EffectHandle),
    Spawn(ActorId),
}

impl Activation {
    pub(crate) fn holds(&self) -> impl Iterator<Item = HeldThing> {
        let effects = self.held_effects.iter().map(|(handle, _)| HeldThing::Effect(*handle));
        effects.chain(self.held_spawns.iter().copied().map(HeldThing::Spawn))
    }
}

/// Lets go of each of `holds`, whose activations are gone. The actors then need a [`Actor::refit`].
pub(crate) fn release_holds<B>(
    defs: &Definitions,
    actors: &mut BTreeMap<ActorId, Actor<B>>,
    mut holds: Vec<HeldThing>,
) {
    while let Some(hold) = holds.pop() {
        let handle = match hold {
            HeldThing::Effect(handle) => handle,
            HeldThing::Spawn(id) => {
                let activations = actors.remove(&id).map(|spawn| spawn.activations).unwrap_or_default();
                holds.extend(activations.iter().flat_map(Activation::holds));
                continue;
            }
        };
        let Some(actor) = actors.get_mut(&handle.target) else { continue };
        let Some(effect) = actor.effect_mut(handle.serial) else { continue };
        effect.release();
        if effect.stacks == 0 {
            // It takes its grants along, and their activations may hold more.
            actor.effects.retain(|effect| effect.serial != handle.serial);
            holds.extend(actor.prune(defs));
        }
    }
}

impl<B> Actor<B> {
    /// Gives each attribute the place that `place_of` says, among those of `blank`, and puts the lists that go by
    /// number in order. Its handles have been renumbered already.
    pub(crate) fn rearrange(&mut self, blank: &[AttributeValue], place_of: impl Fn(u16) -> u16) {
        let old = std::mem::replace(&mut self.attributes, blank.to_vec());
        for (value, number) in old.into_iter().zip(0..u16::MAX) {
            if let Some(place) = self.attributes.get_mut(usize::from(place_of(number))) {
                *place = value;
            }
        }
        self.tags.sort();
        self.loose_tags.sort();
    }

    /// Drops what has no definition. Returns what the dropped activations held, which may be on other actors.
    pub(crate) fn prune(&mut self, defs: &Definitions) -> Vec<HeldThing> {
        let Self { effects, grants, activations, cooldowns, buffered, .. } = self;
        effects.retain(|effect| {
            defs.effect(effect.spec.effect).is_some_and(|def| !matches!(def.lifetime, Lifetime::Instant))
        });
        let has_effect = |serial| effects.iter().any(|effect| effect.serial == serial);
        grants.retain(|grant| defs.terms(grant.ability).is_some() && grant.effect.is_none_or(has_effect));
        let goes_on = |id| grants.iter().any(|grant| grant.id == id);
        buffered.take_if(|press| !goes_on(press.grant));
        cooldowns.retain(|cooldown| cooldown.0.index() < defs.cooldowns.len());
        let dropped: Vec<_> = activations.extract_if(.., |activation| !goes_on(activation.grant)).collect();
        dropped.iter().flat_map(Activation::holds).collect()
    }

    /// Gives the timers of its effects the lengths that go with today's magnitudes. Each keeps the share that it had left.
    ///
    /// After a reload, each changes in the ratio of its new number to that `before`, so one that is the same stays as it
    /// is. A save does not have its numbers: its periods are worked out afresh, and the time that it had left stays.
    pub(crate) fn retime_effects(&mut self, defs: &Definitions, before: Option<&Definitions>, now: Tick) {
        for index in 0..self.effects.len() {
            let Applied { spec, period, .. } = &self.effects[index];
            let lengths = |defs: &Definitions| {
                defs.effect(spec.effect).map_or([None; 2], |def| self.timer_lengths(defs, def, spec))
            };
            let old = before.map_or([None, period.map(|period| period.length)], lengths);
            let changes = old.into_iter().zip(lengths(defs));
            let effect = &mut self.effects[index];
            for (timer, change) in [&mut effect.expiry, &mut effect.period].into_iter().zip(changes) {
                if let (Some(timer), (Some(old), Some(new))) = (timer, change) {
                    timer.stretch(now.into(), scale(timer.length, [old, new]));
                }
            }
        }
        self.notes.idle_until = Tick::ZERO;
    }

    /// Works out again all that follows from the definitions.
    pub(crate) fn refit(&mut self, defs: &Definitions, now: Tick) {
        let mut effects = std::mem::take(&mut self.effects);
        for effect in &mut effects {
            if let Some(def) = defs.effect(effect.spec.effect) {
                self.refit_effect(defs, def, effect, now);
            }
        }
        self.effects = effects;
        self.count_tags(defs);
        self.align_showings(defs, now);
        self.recompute_all(defs);
    }

    /// Gives an effect the readings and timers that its definition has gained, and takes those that it has lost.
    fn refit_effect(&self, defs: &Definitions, def: &EffectDef, effect: &mut Applied, now: Tick) {
        for input in &def.inputs {
            if let Input::Attribute(capture) = *input
                && effect.spec.captured(capture).is_none()
            {
                let is_own = capture.side == Side::Target || effect.spec.instigator == self.id;
                let value = if is_own { self.value(capture.attribute) } else { defs.template.value(capture.attribute) };
                effect.spec.capture(capture, value.current);
            }
        }
        let [duration, period] = self.timer_lengths(defs, def, &effect.spec);
        // A length that is not a number must not make the effect last for ever.
        let start = |length: Option<u64>| Timer::starting(now.into(), length.unwrap_or(Moment::PARTS));
        effect.expiry = def.duration().map(|_| effect.expiry.unwrap_or_else(|| start(duration)));
        effect.period = def.period.as_ref().map(|_| effect.period.unwrap_or_else(|| start(period)));
    }

    fn count_tags(&mut self, defs: &Definitions) {
        let mut loose = Counts::default();
        for (tag, count) in self.loose_tags.iter().filter(|(tag, _)| tag.index() < defs.tags.len()) {
            loose.add_many(tag, count);
        }
        self.tags = loose.clone();
        self.loose_tags = loose;
        let active = self.effects.iter().filter(|effect| !effect.inhibited);
        for def in active.filter_map(|effect| defs.effect(effect.spec.effect)) {
            def.granted_tags.iter().for_each(|tag| self.tags.add(*tag));
        }
        for Activation { ability, .. } in &self.activations {
            defs.terms(*ability).into_iter().flat_map(|terms| &terms.owned_tags).for_each(|tag| self.tags.add(*tag));
        }
    }
}
