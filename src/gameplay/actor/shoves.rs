//! How far others have lately moved a player's actor.
//!
//! The player learns of that a round trip late, and until then aims from where the actor would have been. The sums are
//! kept in the actor, so that the server and a replay take the same off a shot's origin.

use super::{Actor, Shove};
use crate::base::space::{Point, along, minus};
use crate::base::tick::Tick;

/// It bounds what a player is sent who is pushed along on every tick. At 20 updates a second, it covers 400 ms.
const SHOVES_KEPT: usize = 8;

impl<B> Actor<B> {
    pub(crate) fn add_shove(&mut self, shove: Shove) {
        self.shoves.retain(|held| held.teleports == shove.teleports);
        let is_alike = |held: &&mut Shove| (held.told_on, held.carrier) == (shove.told_on, shove.carrier);
        if let Some(held) = self.shoves.iter_mut().find(is_alike) {
            held.by = along(held.by, shove.by, 1.0);
            return;
        }
        if self.shoves.len() >= SHOVES_KEPT {
            self.shoves.remove(0);
        }
        self.shoves.push(shove);
    }

    /// Drops those that were told before `oldest`, and those from before a teleport.
    pub(crate) fn forget_shoves(&mut self, oldest: Tick) {
        self.shoves.retain(|shove| shove.told_on >= oldest && shove.teleports == self.roles.teleports);
    }

    /// How far it is from where it would be without the newest shove, without the newest two, and so on.
    pub(crate) fn shove_offsets(&self) -> Vec<Point> {
        let add = |sum: &mut Point, shove: &Shove| {
            *sum = along(*sum, shove.by, 1.0);
            Some(*sum)
        };
        self.shoves.iter().rev().scan([0.0; 3], add).collect()
    }

    /// Resizes the shoves so that they give these [offsets](Self::shove_offsets).
    pub(crate) fn set_shove_offsets(&mut self, offsets: impl Iterator<Item = Point>) {
        let mut newer = [0.0; 3];
        for (shove, offset) in self.shoves.iter_mut().rev().zip(offsets) {
            shove.by = minus(offset, newer);
            newer = offset;
        }
    }

    /// The sum of the moves that are news to a player whose newest update is that of `heard`.
    pub(crate) fn shoved_since(&self, heard: Tick) -> Point {
        let unheard = self.shoves.iter().filter(|it| it.told_on > heard && it.teleports == self.roles.teleports);
        unheard.fold([0.0; 3], |sum, shove| along(sum, shove.by, 1.0))
    }
}
