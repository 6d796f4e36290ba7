//! Adding up the held modifiers on one attribute.

use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use crate::base::id::TagId;
use crate::gameplay::attribute::{Aggregate, Op};

/// One modifier of an effect that is in force.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Term {
    pub(super) op: Op,
    pub(super) value: f32,
    pub(super) stacks: u16,
    pub(super) group: Option<TagId>,
}

impl Term {
    fn strength(self, base: f32) -> f32 {
        self.op.strength(self.value, self.stacks, base)
    }
}

/// Modifiers that have been added up, in a form that more can join.
///
/// A client is sent the tally of the effects that it may not see, and adds those that it may.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Tally {
    /// Of those that have no group.
    sum: Aggregate,
    /// The strongest so far of each group and operation.
    strongest: SmallVec<[Term; 4]>,
    /// The serials of the effects that were left out, and whose overrides are older than the one in `sum`.
    pub(super) outranked: Vec<u64>,
}

impl Tally {
    pub(super) const NONE: Self =
        Self { sum: Aggregate::NONE, strongest: SmallVec::new_const(), outranked: Vec::new() };

    /// Counts `term`, which is newer than all before it.
    pub(super) fn add(&mut self, term: Term, base: f32) {
        if term.group.is_none() || !term.value.is_finite() {
            return self.sum.include(term.op, term.value, term.stacks);
        }
        match self.strongest.iter_mut().find(|rival| (rival.group, rival.op) == (term.group, term.op)) {
            Some(rival) if term.strength(base) > rival.strength(base) => *rival = term,
            Some(_) => {}
            None => self.strongest.push(term),
        }
    }

    /// What it makes of `base`.
    pub(super) fn apply(&self, base: f32) -> f32 {
        let mut total = self.sum;
        for term in &self.strongest {
            total.include(term.op, term.value, term.stacks);
        }
        total.apply(base)
    }
}
