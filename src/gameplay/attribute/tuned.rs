//! What magnitudes come to by way of tunables, so that `build` can check them as it does plain numbers.

use super::{Input, Magnitude, Tunables};
use crate::base::id::TunableId;

/// A tunable is worked out by recursion each time that it is read, so only this many may stand on one another.
pub(crate) const TUNABLE_DEPTH: usize = 4;

/// Each tunable's values by level, for an actor with no talents. One that depends on an actor or on code has none.
pub(crate) struct TunedValues(Vec<Vec<f32>>);

impl TunedValues {
    pub(crate) fn new(tunables: &Tunables) -> Self {
        let mut known = Self(Vec::new());
        // Each round finds those that are one deeper. A cycle is never found.
        for _ in 0..TUNABLE_DEPTH {
            let values = tunables.iter().map(|(_, _, value)| value.as_ref().and_then(|value| known.work_out(value)));
            known = Self(values.map(Option::unwrap_or_default).collect());
        }
        known
    }

    /// The values of `magnitude` by level, if it is a plain number or table, or is made from tunables that have values.
    pub(crate) fn of(&self, magnitude: &Magnitude) -> Vec<f32> {
        self.work_out(magnitude).unwrap_or_default()
    }

    fn work_out(&self, magnitude: &Magnitude) -> Option<Vec<f32>> {
        let levels = magnitude.levels(&|id| self.of_tunable(id).map(<[f32]>::len))?;
        let at_level = |level: u16| {
            let read = |input| {
                let Input::Tunable(id) = input else { return None };
                let values = self.of_tunable(id)?;
                values.get(usize::from(level - 1)).or(values.last()).copied()
            };
            magnitude.evaluate(level, &|input| read(input).unwrap_or(f32::NAN))
        };
        Some((1..=u16::MAX).take(levels).map(at_level).collect())
    }

    fn of_tunable(&self, id: TunableId) -> Option<&[f32]> {
        self.0.get(id.index()).map(Vec::as_slice).filter(|values| !values.is_empty())
    }
}
