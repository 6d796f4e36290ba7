//! The numbers in a set of definitions, apart from all else. They are what a reload changes.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::Definitions;
use crate::base::id::{NOTHING, Registry, Renumbering};
use crate::base::mark::DefinitionKind;
use crate::gameplay::ability::Terms;
use crate::gameplay::attribute::{Attribute, Magnitude};
use crate::gameplay::effect::{EffectDef, Lifetime};

/// One definition's numbers. Each is a constant, or a table of levels.
type Numbers = Vec<Vec<f32>>;

/// Recordings hold this, so the order in which the numbers are visited never changes.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Tuning {
    /// That of the rules which the numbers are from.
    pub(crate) fingerprint: u64,
    attributes: Vec<Numbers>,
    effects: Vec<Numbers>,
    abilities: Vec<Numbers>,
    #[serde(default)]
    tunables: Vec<Numbers>,
}

impl Tuning {
    /// The same numbers, for rules in which the definitions stand elsewhere. A new one is given none, and so keeps its own.
    pub(crate) fn renumbered(&self, renumbering: &Renumbering) -> Self {
        let moved = |kind, all: &[Numbers]| {
            let mut moved = Vec::new();
            for (numbers, old) in all.iter().zip(0..u16::MAX) {
                if let Some(new) = renumbering.get(kind, old).filter(|new| *new != NOTHING).map(usize::from) {
                    moved.resize(moved.len().max(new + 1), Vec::new());
                    moved[new].clone_from(numbers);
                }
            }
            moved
        };
        Self {
            fingerprint: self.fingerprint,
            attributes: moved(DefinitionKind::Attribute, &self.attributes),
            effects: moved(DefinitionKind::Effect, &self.effects),
            abilities: moved(DefinitionKind::Ability, &self.abilities),
            tunables: moved(DefinitionKind::Tunable, &self.tunables),
        }
    }
}

type Tune<'a> = &'a mut dyn FnMut(&mut Vec<f32>);

trait HasNumbers {
    fn tune(&mut self, tune: Tune<'_>);
}

fn tune_one(value: f32, tune: Tune<'_>) -> f32 {
    let mut values = vec![value];
    tune(&mut values);
    values.first().copied().unwrap_or(value)
}

impl HasNumbers for Magnitude {
    fn tune(&mut self, tune: Tune<'_>) {
        Self::tune(self, tune);
    }
}

impl HasNumbers for Attribute {
    fn tune(&mut self, tune: Tune<'_>) {
        self.initial = tune_one(self.initial, tune);
        for magnitude in [&mut self.formula, &mut self.min, &mut self.max].into_iter().flatten() {
            magnitude.tune(tune);
        }
    }
}

impl HasNumbers for EffectDef {
    fn tune(&mut self, tune: Tune<'_>) {
        if let Lifetime::Timed(duration) = &mut self.lifetime {
            duration.tune(tune);
        }
        let modifiers = self.modifiers.iter_mut().map(|modifier| &mut modifier.magnitude);
        let captures = self.captures.iter_mut().map(|capture| &mut capture.1);
        for magnitude in modifiers.chain(&mut self.period).chain(captures) {
            magnitude.tune(tune);
        }
        if let Some(stacking) = &mut self.stacking {
            stacking.limit = tune_one(stacking.limit.into(), tune) as u16;
            stacking.carry_over = stacking.carry_over.map(|share| tune_one(share, tune));
        }
        let adjustments = self.adjustments.iter_mut().map(|adjustment| &mut adjustment.magnitude);
        let amounts = self.amounts.iter_mut().map(|amount| &mut amount.1);
        for magnitude in adjustments.chain(&mut self.chance).chain(amounts) {
            magnitude.tune(tune);
        }
        if let Some(diminishing) = &mut self.diminishing {
            tune(&mut diminishing.shares);
        }
    }
}

impl HasNumbers for Terms {
    fn tune(&mut self, tune: Tune<'_>) {
        let costs = self.costs.iter_mut().map(|cost| &mut cost.1);
        let shared = self.shared_cooldowns.iter_mut().map(|shared| &mut shared.1);
        for magnitude in costs.chain(&mut self.cooldown).chain(shared) {
            magnitude.tune(tune);
        }
        let mut charges = self.charges.take().unwrap_or(1.0.into());
        charges.tune(tune);
        self.charges = (charges.constant() != Some(1.0)).then_some(charges);
        // In milliseconds, of which a whole number is exact.
        let buffer = tune_one(self.buffer.as_nanos() as f32 / 1e6, tune);
        self.buffer = Duration::from_micros((buffer * 1e3).round() as u64);
    }
}

fn numbers_of(def: &mut Option<impl HasNumbers>) -> Numbers {
    let mut numbers = Vec::new();
    def.iter_mut().for_each(|def| def.tune(&mut |values| numbers.push(values.clone())));
    numbers
}

/// A definition that has been given more or fewer numbers since a recording was made keeps its own.
fn set_numbers<T: HasNumbers>(registry: &mut Registry<Option<T>>, all: &[Numbers]) {
    for (def, numbers) in registry.values_mut().zip(all) {
        if numbers_of(def).len() == numbers.len() {
            let mut next = numbers.iter().cloned();
            def.iter_mut().for_each(|def| def.tune(&mut |values| *values = next.next().unwrap_or_default()));
        }
    }
}

fn blank<T: HasNumbers>(registry: &mut Registry<Option<T>>) {
    registry.values_mut().flatten().for_each(|def| def.tune(&mut |values| *values = vec![0.0]));
}

impl Definitions {
    pub(crate) fn tuning(&self, fingerprint: u64) -> Tuning {
        let Self { mut attributes, mut effects, mut abilities, mut tunables, .. } = self.clone();
        Tuning {
            fingerprint,
            attributes: attributes.values_mut().map(numbers_of).collect(),
            effects: effects.values_mut().map(numbers_of).collect(),
            abilities: abilities.values_mut().map(numbers_of).collect(),
            tunables: tunables.values_mut().map(numbers_of).collect(),
        }
    }

    /// The result has not been checked, and its tables are still the old ones.
    pub(crate) fn tuned(&self, tuning: &Tuning) -> Self {
        let mut defs = self.clone();
        set_numbers(&mut defs.attributes, &tuning.attributes);
        set_numbers(&mut defs.effects, &tuning.effects);
        set_numbers(&mut defs.abilities, &tuning.abilities);
        set_numbers(&mut defs.tunables, &tuning.tunables);
        defs
    }

    /// The first definition that the two do not have alike, whatever its numbers.
    pub(crate) fn first_other_shape(&self, other: &Self) -> Option<(DefinitionKind, String)> {
        let shapes = [self, other].map(|defs| {
            let mut shape = defs.clone();
            blank(&mut shape.attributes);
            blank(&mut shape.effects);
            blank(&mut shape.abilities);
            blank(&mut shape.tunables);
            shape
        });
        // One that has come or gone moves the numbers by which others name each other, so it is looked for first.
        let lone = DefinitionKind::ALL.into_iter().find_map(|kind| {
            let only_in = |here: &Self, there: &Self| {
                here.names(kind).into_iter().find(|name| there.find(kind, name).is_none()).map(str::to_owned)
            };
            Some((kind, only_in(other, self).or_else(|| only_in(self, other))?))
        });
        lone.or_else(|| {
            DefinitionKind::ALL.into_iter().find_map(|kind| {
                let [ours, theirs] = shapes.each_ref().map(|shape| shape.hashes(kind));
                let (_, (name, _)) = ours.into_iter().zip(theirs).find(|(ours, theirs)| ours != theirs)?;
                Some((kind, name.to_owned()))
            })
        })
    }
}
