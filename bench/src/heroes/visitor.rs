//! A player who joins in mid-match, watches with one team's sight for a moment, and leaves.

use precast::Tick;
use precast::prelude::*;
use precast::testkit::{Match, Tester};

use super::game::Heroes;

pub struct Visitor {
    pub tester: Tester,
    pub connected_at: Tick,
    team: Team,
    /// It has no hitboxes and no sight, and only gives its player a team.
    camera: Option<ActorId>,
}

impl Visitor {
    pub fn connect(game: &mut Match<Heroes>, team: Team) -> Self {
        let tester = game.connect(super::link(), ClientConfig::default(), Box::default());
        Self { tester, connected_at: game.server().tick(), team, camera: None }
    }

    /// Puts it on its team, once it has been let in.
    pub fn seat(&mut self, game: &mut Match<Heroes>) {
        if let (None, Some(player)) = (self.camera, game.client(self.tester).player()) {
            self.camera = Some(game.server_mut().spawn(Spawn::default().team(self.team).controlled_by(player)));
        }
    }

    pub fn leave(self, game: &mut Match<Heroes>) {
        game.client_mut(self.tester).leave();
        if let Some(camera) = self.camera {
            game.server_mut().despawn(camera);
        }
    }
}
