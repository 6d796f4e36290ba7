//! A seat. Games store it, so its serde form never changes.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::base::id::PlayerId;

/// A player's place on a server, with the secret that lets them take it back after a disconnect.
///
/// Anyone who has it can play as that player, so keep it as you would a password.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Seat {
    pub(crate) player: PlayerId,
    pub(crate) secret: [u8; 16],
}

impl Seat {
    /// The player.
    pub fn player(&self) -> PlayerId {
        self.player
    }

    /// One comparison of the whole secret, so that its timing says nothing about a near miss.
    pub(crate) fn opens_with(&self, offered: &Self) -> bool {
        u128::from_le_bytes(self.secret) ^ u128::from_le_bytes(offered.secret) == 0
    }
}

impl fmt::Debug for Seat {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Seat").field("player", &self.player).finish_non_exhaustive()
    }
}
