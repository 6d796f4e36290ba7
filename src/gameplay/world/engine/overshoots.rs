//! What limits have cut off during one piece of a tick.
//!
//! A limit applies when a change is whole. A buff that replaces another lowers a maximum and raises it again, and the
//! base must not stay where the maximum was in between. So the value that was cut is kept until the piece is over.

use std::collections::HashMap;

use crate::base::codec::Scatter;
use crate::base::id::{ActorId, AttributeId};

type AttributeKey = (ActorId, AttributeId);

/// The map is never iterated, so its order cannot reach the simulation.
#[derive(Default)]
pub(super) struct Overshoots {
    wanted: HashMap<AttributeKey, f32, Scatter>,
    /// What each change replaced, for a window that is undone.
    replaced: Vec<(AttributeKey, Option<f32>)>,
}

impl Overshoots {
    /// The base that an attribute would have with no limits, if that is not the one that it has.
    pub(super) fn wanted(&self, place: AttributeKey) -> Option<f32> {
        self.wanted.get(&place).copied()
    }

    pub(super) fn note(&mut self, place: AttributeKey, wanted: f32, base: f32) {
        let overshoot = (wanted != base).then_some(wanted);
        let before = self.wanted(place);
        if before != overshoot {
            self.replaced.push((place, before));
            self.set(place, overshoot);
        }
    }

    fn set(&mut self, place: AttributeKey, overshoot: Option<f32>) {
        match overshoot {
            Some(wanted) => self.wanted.insert(place, wanted),
            None => self.wanted.remove(&place),
        };
    }

    /// How many changes have been noted.
    pub(super) fn changes(&self) -> usize {
        self.replaced.len()
    }

    /// Undoes all but the first `changes`.
    #[inline]
    pub(super) fn rewind(&mut self, changes: usize) {
        while self.replaced.len() > changes
            && let Some((place, before)) = self.replaced.pop()
        {
            self.set(place, before);
        }
    }
}
