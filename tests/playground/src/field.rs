//! The game.

use precast::prediction::KeyId;
use precast::prelude::*;
use precast::rewind::{Pose, Rig};
use precast::{Audience, MeshGame, Viewer};
use precast_abilities::{Aim, Space};
use serde::{Deserialize, Serialize};

use crate::heroics::Sides;
use crate::mistakes::{Lemon, panic_as_planted};
use crate::props::Props;

/// A position.
pub type Body = [f32; 3];

/// Each callback that ran: its key, and whether it was for a confirmation.
pub(crate) type CallbackLog = Vec<(KeyId, bool)>;

/// What a player's hands are doing.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Stick {
    /// The direction to walk in. If it leads downwards, every fourth step panics.
    pub walk: [f32; 3],
    /// The direction to shoot in.
    pub aim: [f32; 3],
    /// Each press takes one small step.
    pub hop: Button,
}

/// Nothing gets below this.
pub(crate) const FLOOR: f32 = -0.7;

/// The game: fighters who walk, and may be stunned or hidden.
#[derive(Clone, Debug)]
pub struct Field {
    pub(crate) rig: Rig,
    pub(crate) fighter: Spawn<Body>,
    pub(crate) target: TagId,
    pub(crate) sight: Option<f32>,
    /// How near a target must be to be foreseen, if any is.
    pub(crate) clinch: Option<f32>,
    pub(crate) sides: Option<Sides>,
    pub(crate) barrier: Option<TagId>,
    pub(crate) props: Props,
    /// This is a client's copy, whose code has been tampered with.
    pub(crate) is_dishonest: bool,
    pub(crate) speed: AttributeId,
    pub(crate) stunned: TagId,
    pub(crate) stealthed: TagId,
}

impl Field {
    /// Whether a player whose fighter is `eye` sees `actor`.
    pub(crate) fn sees(&self, eye: Option<ActorRef<'_, Body>>, actor: ActorRef<'_, Body>) -> bool {
        let is_in_sight = self.sight.zip(eye).is_none_or(|(sight, eye)| is_within(sight, eye, actor));
        !actor.has(self.stealthed) && (is_in_sight || actor.has(self.props.prop))
    }

    /// Whether `actor` is a target that is near enough to `eye` to be foreseen.
    pub(crate) fn is_in_clinch(&self, eye: Option<ActorRef<'_, Body>>, actor: ActorRef<'_, Body>) -> bool {
        actor.has(self.target) && self.clinch.zip(eye).is_some_and(|(clinch, eye)| is_within(clinch, eye, actor))
    }
}

fn is_within(range: f32, eye: ActorRef<'_, Body>, actor: ActorRef<'_, Body>) -> bool {
    (0..3).all(|axis| (eye.body()[axis] - actor.body()[axis]).abs() <= range)
}

impl Game for Field {
    type Input = Stick;
    type Body = Body;
    type View<'v> = CallbackLog;

    fn step(&self, cx: &mut Cx<Self>) {
        if cx.me().has(self.props.prop) {
            return self.props.step(cx);
        }
        if cx.me().has(self.props.mote) {
            return Props::jitter(cx);
        }
        if cx.query((), |stick, ()| stick.hop.is_pressed()) {
            cx.body_mut()[2] += 0.05;
        }
        let walk = cx.query((), |stick, ()| stick.walk);
        if walk[1] < 0.0 && cx.tick().get().is_multiple_of(4) {
            panic_as_planted();
        }
        let stride = cx.me().get(self.speed) * cx.dt();
        if walk != [0.0; 3] && !cx.me().has(self.stunned) {
            for (at, walk) in cx.body_mut().iter_mut().zip(walk) {
                *at += walk.clamp(-1.0, 1.0) * stride;
            }
        }
    }

    fn foresees(&self, viewer: Viewer<'_, Body>, actor: ActorRef<'_, Body>) -> bool {
        actor.has(self.props.foreseen) || self.is_in_clinch(viewer.actor(), actor)
    }

    fn rig(&self, actor: ActorRef<'_, Body>) -> Option<&Rig> {
        let is_barrier = self.barrier.is_some_and(|barrier| actor.has(barrier));
        (actor.has(self.target) || is_barrier || actor.has(self.props.solid_hopper)).then_some(&self.rig)
    }

    fn pose(&self, body: &Body, bones: &mut [Pose]) {
        bones[0] = Pose::at(*body);
    }

    fn can_see(&self, viewer: Viewer<'_, Body>, actor: ActorRef<'_, Body>) -> bool {
        if Lemon::of(actor.body()) == Some(Lemon::InCanSee) {
            panic_as_planted();
        }
        self.sees(viewer.actor(), actor)
    }

    fn redact(&self, body: &mut Body, _: Audience) {
        if Lemon::of(body) == Some(Lemon::InRedact) {
            panic_as_planted();
        }
    }
}

impl MeshGame for Field {
    fn avatar(&self, player: PlayerId) -> Spawn<Body> {
        let team = self.sides.map(|sides| sides.team_of(player.get() as usize - 1));
        team.into_iter().fold(self.fighter.clone(), Spawn::team)
    }

    fn scenery(&self) -> Vec<Spawn<Body>> {
        self.props.carts(precast::Tick::ZERO).into()
    }
}

impl Space for Field {
    fn position(&self, body: &Body) -> [f32; 3] {
        *body
    }

    fn place(&self, body: &mut Body, position: [f32; 3]) {
        *body = position;
    }

    fn clip(&self, _: [f32; 3], [x, y, z]: [f32; 3]) -> [f32; 3] {
        [x, y.max(FLOOR), z]
    }
}

impl Aim for Field {
    fn aim(&self, input: &Stick) -> [f32; 3] {
        input.aim
    }
}
