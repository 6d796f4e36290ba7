//! What a game adds in order to be played with no server.

use crate::base::id::PlayerId;
use crate::gameplay::world::{Cx, Game, Spawn};

/// What a [`Mesh`](crate::Mesh) needs to know in place of a server's own code. Every peer runs it, so it must be deterministic.
pub trait MeshGame: Game {
    /// The actor that a player controls on joining.
    fn avatar(&self, player: PlayerId) -> Spawn<Self::Body>;

    /// The actors that the game starts with, such as one that keeps the score. By default there are none.
    fn scenery(&self) -> Vec<Spawn<Self::Body>> {
        Vec::new()
    }

    /// Runs for each actor of a player who has left. By default it despawns the actor.
    fn player_left(&self, cx: &mut Cx<Self>) {
        cx.despawn(cx.id());
    }
}
