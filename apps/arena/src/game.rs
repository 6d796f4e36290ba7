//! The game: bodies, walls and walking.

use precast::prelude::*;
use precast::rewind::{Hitbox, Level, Pose, RewindError, Rig, Scenery};
use precast::{Angle, MeshGame, Viewer, math};
use precast_abilities::{Aim, Space};
use serde::{Deserialize, Serialize};

use crate::kit::Kit;
use crate::props;

pub const SIZE: [f32; 2] = [32.0, 14.0];
pub const RADIUS: f32 = 0.45;
/// Each is a centre and half a size.
pub const WALLS: [[[f32; 2]; 2]; 5] = [
    [[16.0, 7.0], [1.0, 1.0]],
    [[7.5, 4.0], [0.4, 1.8]],
    [[24.5, 10.0], [0.4, 1.8]],
    [[10.5, 10.5], [2.0, 0.4]],
    [[21.5, 3.5], [2.0, 0.4]],
];
/// They stop shots at the edge of the floor.
const BORDERS: [[[f32; 2]; 2]; 4] =
    [[[16.0, -1.0], [18.0, 1.0]], [[16.0, 15.0], [18.0, 1.0]], [[-1.0, 7.0], [1.0, 9.0]], [[33.0, 7.0], [1.0, 9.0]]];
pub const STARTS: [[f32; 2]; 6] = [[3.0, 7.0], [29.0, 7.0], [16.0, 1.5], [16.0, 12.5], [3.0, 12.0], [29.0, 2.0]];

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Stick {
    pub walk: [f32; 2],
    pub aim: [f32; 2],
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Body {
    pub at: [f32; 2],
    pub facing: Angle,
    /// Only the platform and the ball have one.
    pub velocity: [f32; 2],
}

impl Body {
    pub fn heading(&self) -> [f32; 2] {
        let (sin, cos) = math::sin_cos(self.facing.get());
        [cos, sin]
    }
}

/// The casts that were rejected since the last frame.
pub type Fizzles = Vec<(AbilityId<precast::Erased>, Refusal)>;

pub struct Arena {
    pub kit: Kit,
    rig: Rig,
    walls: Scenery,
}

impl Arena {
    pub fn new(kit: Kit) -> Result<Self, RewindError> {
        let wall = |[centre, [x, y]]: [[f32; 2]; 2]| (Hitbox::cuboid([x, y, 2.0]), Pose::at(flat(centre)));
        Ok(Self {
            kit,
            rig: Rig::new([Hitbox::sphere(RADIUS)])?,
            walls: Scenery::new(WALLS.into_iter().chain(BORDERS).map(wall))?,
        })
    }

    fn walk(&self, cx: &mut Cx<Self>) {
        let Stick { walk, aim } = *cx.input();
        let is_stunned = cx.me().has(self.kit.stunned);
        let speed = if is_stunned { 0.0 } else { cx.me().get(self.kit.speed) };
        let ground = props::ground_velocity(cx);
        let dt = cx.dt();
        let body = cx.body_mut();
        if !is_stunned {
            body.facing = Angle::new(math::atan2(aim[1], aim[0]));
        }
        // One axis at a time, so that a fighter slides along a wall.
        for (axis, walk) in limited(walk).into_iter().enumerate() {
            let mut next = body.at;
            next[axis] += (walk * speed + ground[axis]) * dt;
            if is_free(next) {
                body.at = next;
            }
        }
    }
}

pub fn flat([x, y]: [f32; 2]) -> [f32; 3] {
    [x, y, 0.0]
}

pub fn is_free(at: [f32; 2]) -> bool {
    let inside =
        |[centre, half]: &[[f32; 2]; 2]| (0..2).all(|axis| (at[axis] - centre[axis]).abs() < half[axis] + RADIUS);
    (0..2).all(|axis| (RADIUS..=SIZE[axis] - RADIUS).contains(&at[axis])) && !WALLS.iter().any(inside)
}

/// A stick comes from the player, so it is cut to a length of 1.
fn limited([x, y]: [f32; 2]) -> [f32; 2] {
    let length = props::length([x, y]).max(1.0);
    [x / length, y / length]
}

impl Game for Arena {
    type Input = Stick;
    type Body = Body;
    type View<'v> = Fizzles;

    fn step(&self, cx: &mut Cx<Self>) {
        let dt = cx.dt();
        if cx.me().has(self.kit.platform) {
            props::shuttle(cx.body_mut(), dt);
        } else if cx.me().has(self.kit.ball) {
            props::roll(cx.body_mut(), dt);
        } else if cx.me().has(self.kit.alive) {
            self.walk(cx);
            props::kick(cx);
        }
    }

    fn foresees(&self, viewer: Viewer<'_, Body>, actor: ActorRef<'_, Body>) -> bool {
        let gap = |me: ActorRef<'_, Body>| props::length([0, 1].map(|axis| me.body().at[axis] - actor.body().at[axis]));
        actor.has(self.kit.ball) && viewer.actor().is_some_and(|me| gap(me) <= props::BALL_FORESEEN_WITHIN)
    }

    fn blend(&self, from: &Body, to: &Body, t: f32) -> Body {
        let at = [0, 1].map(|axis| from.at[axis] + (to.at[axis] - from.at[axis]) * t);
        Body { at, facing: from.facing.blend(to.facing, t), ..*to }
    }

    fn rig(&self, actor: ActorRef<'_, Body>) -> Option<&Rig> {
        actor.has(self.kit.alive).then_some(&self.rig)
    }

    fn pose(&self, body: &Body, bones: &mut [Pose]) {
        bones[0] = Pose::at(flat(body.at));
    }

    fn level(&self) -> Option<&dyn Level> {
        Some(&self.walls)
    }
}

impl MeshGame for Arena {
    fn avatar(&self, player: PlayerId) -> Spawn<Body> {
        self.kit.fighter(player.get())
    }

    fn scenery(&self) -> Vec<Spawn<Body>> {
        props::all(&self.kit).into()
    }
}

impl Space for Arena {
    fn position(&self, body: &Body) -> [f32; 3] {
        flat(body.at)
    }

    fn place(&self, body: &mut Body, [x, y, _]: [f32; 3]) {
        body.at = [x, y];
    }

    /// Nothing moves as far in a tick as a wall is thick.
    fn clip(&self, from: [f32; 3], to: [f32; 3]) -> [f32; 3] {
        if is_free([to[0], to[1]]) { to } else { from }
    }
}

impl Aim for Arena {
    fn aim(&self, input: &Stick) -> [f32; 3] {
        flat(input.aim)
    }
}
