//! What a reload sends and a file holds of the rules: their numbers, and their sheets if more than numbers has changed.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::Definitions;
use crate::base::id::{NOTHING, Registry, Renumbering};
use crate::base::mark::DefinitionKind;
use crate::gameplay::ability::Terms;
use crate::gameplay::attribute::{Attribute, Magnitude};
use crate::gameplay::effect::{EffectDef, Lifetime};
use crate::gameplay::steps::{Program, Retired};

/// One definition's numbers. Each is a constant, or a table of levels.
type Numbers = Vec<Vec<f32>>;

/// Recordings hold this, so the order in which the numbers are visited never changes.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Tuning {
    /// That of the rules which the numbers are from.
    pub(crate) fingerprint: u64,
    pub(crate) attributes: Vec<Numbers>,
    pub(crate) effects: Vec<Numbers>,
    pub(crate) abilities: Vec<Numbers>,
    #[serde(default)]
    pub(crate) tunables: Vec<Numbers>,
    /// Those in each ability's steps.
    #[serde(default)]
    pub(crate) steps: Vec<Numbers>,
    #[serde(default)]
    pub(crate) retired: Vec<Retired>,
    #[serde(default)]
    pub(crate) revision: Option<Revision>,
}

/// The names of each kind, in order of number.
pub(crate) type NameLists = BTreeMap<DefinitionKind, Vec<String>>;

/// A match's sheets, once they differ from its first ones in more than numbers.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Revision {
    pub(crate) names: NameLists,
    /// Each is JSON.
    pub(crate) sheets: Vec<String>,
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
            steps: moved(DefinitionKind::Ability, &self.steps),
            retired: self.retired.clone(),
            revision: self.revision.clone(),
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
            steps: self
                .programs
                .current
                .iter()
                .map(|it| it.as_deref().map(Program::numbers).unwrap_or_default())
                .collect(),
            retired: self.programs.retired.iter().map(|program| self.retired(program)).collect(),
            revision: None,
        }
    }

    pub(crate) fn retired(&self, program: &Program) -> Retired {
        let ability = self.abilities.name(program.ability.index()).to_owned();
        Retired { ability, source: program.source.clone(), numbers: program.numbers() }
    }

    pub(crate) fn name_lists(&self) -> NameLists {
        DefinitionKind::ALL.map(|kind| (kind, self.names(kind).into_iter().map(str::to_owned).collect())).into()
    }

    /// They have yet to be checked afterwards.
    pub(crate) fn set_numbers(&mut self, tuning: &Tuning) {
        set_numbers(&mut self.attributes, &tuning.attributes);
        set_numbers(&mut self.effects, &tuning.effects);
        set_numbers(&mut self.abilities, &tuning.abilities);
        set_numbers(&mut self.tunables, &tuning.tunables);
        for (program, numbers) in self.programs.current.iter_mut().zip(&tuning.steps) {
            program.iter_mut().for_each(|program| Arc::make_mut(program).set_numbers(numbers));
        }
    }

    pub(super) fn without_numbers(&self) -> Self {
        let mut shape = self.clone();
        blank(&mut shape.attributes);
        blank(&mut shape.effects);
        blank(&mut shape.abilities);
        blank(&mut shape.tunables);
        shape
    }

    /// The first definition that the two do not have alike, whatever its numbers.
    pub(crate) fn first_other_shape(&self, other: &Self) -> Option<(DefinitionKind, String)> {
        let shapes = [self, other].map(Self::without_numbers);
        let steps = || {
            let shape = |defs: &Self, index| {
                defs.programs.current.get(index).and_then(Option::as_deref).map(|it: &Program| it.version.shape)
            };
            let index = (0..self.abilities.len()).find(|index| shape(self, *index) != shape(other, *index))?;
            Some((DefinitionKind::Ability, self.abilities.name(index).to_owned()))
        };
        // One that has come or gone moves the numbers by which others name each other, so it is looked for first.
        let lone = DefinitionKind::ALL.into_iter().find_map(|kind| {
            let only_in = |here: &Self, there: &Self| {
                here.names(kind).into_iter().find(|name| there.find(kind, name).is_none()).map(str::to_owned)
            };
            Some((kind, only_in(other, self).or_else(|| only_in(self, other))?))
        });
        lone.or_else(steps).or_else(|| {
            DefinitionKind::ALL.into_iter().find_map(|kind| {
                let [ours, theirs] = shapes.each_ref().map(|shape| shape.hashes(kind));
                let (_, (name, _)) = ours.into_iter().zip(theirs).find(|(ours, theirs)| ours != theirs)?;
                Some((kind, name.to_owned()))
            })
        })
    }
}
