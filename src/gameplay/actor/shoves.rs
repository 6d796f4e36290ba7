//! How far others have lately moved a player's actor.
//!
//! The player learns of that a round trip late, and until then aims from where the actor would have been. The sums are
//! kept in the actor, so that the server and a replay take the same off a shot's origin.

use serde::{Deserialize, Serialize};

use super::Actor;
use crate::base::id::ActivationId;
use crate::base::space::{Point, along};
use crate::base::tick::Tick;

/// It bounds what a player is sent who is pushed along on every tick. At 20 updates a second, it covers 400 ms.
const SHOVES_KEPT: usize = 8;

/// A move that the actor's player could not predict.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Shove {
    /// The tick of the first update that has it.
    pub(crate) told_on: Tick,
    /// The actor's activation that goes on with it, as a knockback's does.
    pub(crate) carrier: Option<ActivationId>,
    /// The actor's count of teleports. After the next, the move no longer bears on where it is.
    pub(crate) teleports: u32,
    pub(crate) by: Point,
}

impl<B> Actor<B> {
    /// Adds `shove`, and drops those that were told before `oldest`.
    pub(crate) fn add_shove(&mut self, shove: Shove, oldest: Tick) {
        self.shoves.retain(|held| held.told_on >= oldest && held.teleports == shove.teleports);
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

    /// The sum of the moves that are news to a player whose newest update is that of `heard`.
    pub(crate) fn shoved_since(&self, heard: Tick) -> Point {
        let unheard = self.shoves.iter().filter(|it| it.told_on > heard && it.teleports == self.roles.teleports);
        unheard.fold([0.0; 3], |sum, shove| along(sum, shove.by, 1.0))
    }
}
