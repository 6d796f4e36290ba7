//! The game.

use precast::prediction::KeyId;
use precast::prelude::*;
use precast::rewind::{Pose, Rig};
use precast::{MeshGame, Viewer};
use precast_abilities::{Aim, Space};
use serde::{Deserialize, Serialize};

/// A position.
pub type Body = [f32; 3];

/// Each callback that ran: its key, and whether it was for a confirmation.
pub(crate) type CallbackLog = Vec<(KeyId, bool)>;

/// What a player's hands are doing.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Stick {
    /// The direction to walk in.
    pub walk: [f32; 3],
    /// The direction to shoot in.
    pub aim: [f32; 3],
}

/// The game: fighters who walk, and may be stunned or hidden.
#[derive(Clone, Debug)]
pub struct Field {
    pub(crate) rig: Rig,
    pub(crate) fighter: Spawn<Body>,
    pub(crate) target: TagId,
    pub(crate) sight: Option<f32>,
    /// This is a client's copy, whose code has been tampered with.
    pub(crate) is_dishonest: bool,
    pub(crate) speed: AttributeId,
    pub(crate) stunned: TagId,
    pub(crate) stealthed: TagId,
}

impl Field {
    /// Whether a player whose fighter is `eye` sees `actor`.
    pub(crate) fn sees(&self, eye: Option<ActorRef<'_, Body>>, actor: ActorRef<'_, Body>) -> bool {
        let is_near = |(sight, eye): (f32, ActorRef<'_, Body>)| {
            (0..3).all(|axis| (eye.body()[axis] - actor.body()[axis]).abs() <= sight)
        };
        !actor.has(self.stealthed) && self.sight.zip(eye).is_none_or(is_near)
    }
}

impl Game for Field {
    type Input = Stick;
    type Body = Body;
    type View<'v> = CallbackLog;

    fn step(&self, cx: &mut Cx<Self>) {
        let walk = cx.query((), |stick, ()| stick.walk);
        let stride = cx.me().get(self.speed) * cx.dt();
        if walk != [0.0; 3] && !cx.me().has(self.stunned) {
            for (at, walk) in cx.body_mut().iter_mut().zip(walk) {
                *at += walk.clamp(-1.0, 1.0) * stride;
            }
        }
    }

    fn blend(&self, from: &Body, to: &Body, t: f32) -> Body {
        std::array::from_fn(|axis| from[axis] + (to[axis] - from[axis]) * t)
    }

    fn rig(&self, actor: ActorRef<'_, Body>) -> Option<&Rig> {
        actor.has(self.target).then_some(&self.rig)
    }

    fn pose(&self, body: &Body, bones: &mut [Pose]) {
        bones[0] = Pose::at(*body);
    }

    fn can_see(&self, viewer: Viewer<'_, Body>, actor: ActorRef<'_, Body>) -> bool {
        self.sees(viewer.actor(), actor)
    }
}

impl MeshGame for Field {
    fn avatar(&self, _: PlayerId) -> Spawn<Body> {
        self.fighter.clone()
    }
}

impl Space for Field {
    fn position(&self, body: &Body) -> [f32; 3] {
        *body
    }

    fn place(&self, body: &mut Body, position: [f32; 3]) {
        *body = position;
    }
}

impl Aim for Field {
    fn aim(&self, input: &Stick) -> [f32; 3] {
        input.aim
    }
}
