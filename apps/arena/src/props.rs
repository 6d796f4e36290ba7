//! The platform and the ball. Both are foreseen, so a player meets them where they are drawn.

use precast::prelude::*;

use crate::game::{Arena, Body, RADIUS, is_free};
use crate::kit::Kit;

/// Half the platform's size, and the least and the most x of its middle.
pub const PLATFORM: [f32; 2] = [1.3, 1.0];
const PLATFORM_RUN: [f32; 2] = [6.0, 13.0];
/// The ball is foreseen by those who are this near, and watched by the rest.
pub const BALL_FORESEEN_WITHIN: f32 = 8.0;
const KICK_SPEED: f32 = 9.0;
/// How much speed the ball loses in a second.
const FRICTION: f32 = 5.0;

pub fn all(kit: &Kit) -> [Spawn<Body>; 2] {
    let body = |at, velocity| Spawn::new(Body { at, velocity, ..Body::default() });
    [body([PLATFORM_RUN[0], 7.6], [2.0, 0.0]).tag(kit.platform).foreseen(), body([20.0, 7.0], [0.0; 2]).tag(kit.ball)]
}

pub fn spawn(server: &mut Server<Arena>) {
    for prop in all(&server.rules().game().kit) {
        server.spawn(prop);
    }
}

pub fn shuttle(body: &mut Body, dt: f32) {
    body.at[0] += body.velocity[0] * dt;
    if !(PLATFORM_RUN[0]..=PLATFORM_RUN[1]).contains(&body.at[0]) {
        body.velocity[0] = -body.velocity[0];
    }
}

pub fn roll(body: &mut Body, dt: f32) {
    let speed = length(body.velocity);
    let kept = if speed > FRICTION * dt { 1.0 - FRICTION * dt / speed } else { 0.0 };
    for axis in 0..2 {
        body.velocity[axis] *= kept;
        let mut next = body.at;
        next[axis] += body.velocity[axis] * dt;
        if is_free(next) {
            body.at = next;
        } else {
            body.velocity[axis] = -body.velocity[axis];
        }
    }
}

/// The velocity of the ground under the running fighter.
pub fn ground_velocity(cx: &Cx<Arena>) -> [f32; 2] {
    let at = cx.body().at;
    let mut platforms = cx.actors().filter(|actor| actor.has(cx.game().kit.platform)).map(ActorRef::body);
    let under_foot =
        platforms.find(|platform| (0..2).all(|axis| (at[axis] - platform.at[axis]).abs() <= PLATFORM[axis]));
    under_foot.map_or([0.0; 2], |platform| platform.velocity)
}

/// Sends off the ball, if the running fighter touches it. It leans towards where they face.
pub fn kick(cx: &mut Cx<Arena>) {
    let at = cx.body().at;
    let Some(ball) = cx.actors().find(|actor| actor.has(cx.game().kit.ball)) else { return };
    let away = [0, 1].map(|axis| ball.body().at[axis] - at[axis]);
    let gap = length(away);
    let heading = cx.body().heading();
    if (0.01..2.0 * RADIUS).contains(&gap)
        && let Some(ball) = cx.body_of(ball.id())
    {
        ball.velocity = [0, 1].map(|axis| (away[axis] / gap + 0.3 * heading[axis]) * KICK_SPEED);
    }
}

pub fn length([x, y]: [f32; 2]) -> f32 {
    (x * x + y * y).sqrt()
}
