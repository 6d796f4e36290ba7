//! How heroes move, and where they can be hit.

use precast::prelude::*;
use precast::rewind::{Hitbox, Level, Pose, Rig, Scenery};
use precast::{Angle, math};
use precast_abilities::{Aim, Space};
use serde::{Deserialize, Serialize};

use super::kit::{HEAD, Kit};
use super::level::{self, ground};

/// How far a hero's middle is above their feet.
const WAIST: f32 = 0.9;
const STEP_HEIGHT: f32 = 0.75;
const JUMP_SPEED: f32 = 7.0;
const GRAVITY: f32 = 20.0;

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Input {
    pub walk: [f32; 2],
    pub aim: [f32; 3],
    pub jump: bool,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Body {
    pub position: [f32; 3],
    pub yaw: Angle,
    pub rising: f32,
    /// The tick that a hero's last step led to. It is blended with the rest, so a drawn body tells which moment it is from.
    pub clock: f32,
}

impl Body {
    pub fn standing(x: f32, z: f32) -> Self {
        Self { position: [x, ground(x, z) + WAIST, z], ..Self::default() }
    }

    /// Moves along the floor, and slides along what is too high to step on.
    fn walk(&mut self, stride: [f32; 2]) {
        for (axis, length) in [(0, stride[0]), (2, stride[1])] {
            let mut next = self.position;
            next[axis] += length;
            if ground(next[0], next[2]) <= next[1] - WAIST + STEP_HEIGHT {
                self.position = next;
            }
        }
    }

    fn fall(&mut self, jumps: bool, dt: f32) {
        let lowest = ground(self.position[0], self.position[2]) + WAIST;
        self.rising -= GRAVITY * dt;
        self.position[1] += self.rising * dt;
        if self.position[1] <= lowest {
            self.position[1] = lowest;
            self.rising = if jumps { JUMP_SPEED } else { 0.0 };
        }
    }
}

pub struct Heroes {
    kit: Kit,
    scenery: Scenery,
    hero: Rig,
    plate: Rig,
}

impl Heroes {
    pub fn new(kit: Kit) -> Self {
        let trunk = Hitbox::capsule([0.0, -0.5, 0.0], [0.0, 0.15, 0.0], 0.4);
        let head = Hitbox::sphere(0.2).offset([0.0, 0.7, 0.0]).label(HEAD);
        let plate = Hitbox::cuboid([1.5, 1.1, 0.05]).offset([0.0, 0.2, 1.2]);
        Self {
            kit,
            scenery: level::scenery(),
            hero: Rig::new([trunk, head]).expect("a hero's hitboxes are sound"),
            plate: Rig::new([plate]).expect("a plate is sound"),
        }
    }
}

impl Game for Heroes {
    type Input = Input;
    type Body = Body;
    type View<'v> = ();

    fn step(&self, cx: &mut Cx<Self>) {
        if !cx.me().has(self.kit.hero) {
            return;
        }
        cx.body_mut().clock = (cx.tick() + 1).get() as f32;
        if cx.me().has(self.kit.dead) {
            return;
        }
        let (Input { walk, aim, jump }, dt) = (cx.input(), cx.dt());
        let length = (walk[0] * walk[0] + walk[1] * walk[1]).sqrt().max(1.0);
        let pace = cx.me().get(self.kit.speed) * dt / length;
        let body = cx.body_mut();
        body.yaw = Angle::new(math::atan2(aim[0], aim[2]));
        body.walk(walk.map(|part| part * pace));
        body.fall(*jump, dt);
    }

    fn rig(&self, actor: ActorRef<'_, Body>) -> Option<&Rig> {
        if actor.has(self.kit.plate) { Some(&self.plate) } else { actor.has(self.kit.hero).then_some(&self.hero) }
    }

    fn pose(&self, body: &Body, bones: &mut [Pose]) {
        let (sin, cos) = math::sin_cos(body.yaw.get() / 2.0);
        bones[0] = Pose::at(body.position).rotated([0.0, sin, 0.0, cos]);
    }

    fn level(&self) -> Option<&dyn Level> {
        Some(&self.scenery)
    }

    fn eye_offset(&self, _: &Body) -> [f32; 3] {
        [0.0, 0.7, 0.0]
    }
}

impl Space for Heroes {
    fn position(&self, body: &Body) -> [f32; 3] {
        body.position
    }

    fn place(&self, body: &mut Body, position: [f32; 3]) {
        body.position = position;
    }
}

impl Aim for Heroes {
    fn aim(&self, input: &Input) -> [f32; 3] {
        input.aim
    }
}
