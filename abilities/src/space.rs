//! Where bodies are.

use precast::prelude::*;
use precast::rewind::Hit;
use serde::{Deserialize, Serialize};

/// How the ready-made abilities find and move your bodies. A flat game leaves one axis at zero.
///
/// Registering one of them also gives this position to the rules, so there is no need to call [`RulesBuilder::locate`].
pub trait Space: Game {
    /// Where `body` is.
    fn position(&self, body: &Self::Body) -> [f32; 3];

    /// Puts `body` at `position`.
    fn place(&self, body: &mut Self::Body, position: [f32; 3]);

    /// How fast `body` moves, in units a second. Only a projectile that [inherits](crate::Projectile::inheriting) it
    /// asks. By default it is zero.
    fn velocity(&self, body: &Self::Body) -> [f32; 3] {
        let _ = body;
        [0.0; 3]
    }

    /// How far something gets from `from` towards `to` before the level stops it. By default that is 0.01 short of
    /// the first obstacle in [`Game::level`], or all the way if there is none.
    ///
    /// The default moves a point. Write your own to keep a body's width from the walls, or to slide along them.
    fn clip(&self, from: [f32; 3], to: [f32; 3]) -> [f32; 3] {
        match self.level().and_then(|level| level.obstacle(from, to)) {
            Some(stop) if stop.distance > 0.0 => along(stop.point, stop.normal, 0.01),
            Some(_) => from,
            None => to,
        }
    }

    /// The outward normal of the surface that stops a move from `from` to `to`, for a bounce. By default it is that of
    /// [`Game::level`]. Failing that it is found by trying each axis with [`clip`](Self::clip), which is right for walls
    /// and floors that lie along the axes.
    fn normal(&self, from: [f32; 3], to: [f32; 3]) -> [f32; 3] {
        if let Some(stop) = self.level().and_then(|level| level.obstacle(from, to)) {
            return stop.normal;
        }
        let stop = self.clip(from, to);
        let back = along(from, to, -1.0);
        let blocked = std::array::from_fn(|axis| {
            let mut further = stop;
            further[axis] -= back[axis];
            if self.clip(stop, further) == further || back[axis] == 0.0 { 0.0 } else { back[axis].signum() }
        });
        heading(blocked).or(heading(back)).unwrap_or_default()
    }
}

pub(crate) type Vector = [f32; 3];

/// `from` plus `times` of `step`.
pub(crate) fn along(from: Vector, step: Vector, times: f32) -> Vector {
    std::array::from_fn(|axis| from[axis] + step[axis] * times)
}

pub(crate) fn dot(a: Vector, b: Vector) -> f32 {
    a[0] * b[0] + a[1] * b[1] + a[2] * b[2]
}

pub(crate) fn cross([a, b, c]: Vector, [x, y, z]: Vector) -> Vector {
    [b * z - c * y, c * x - a * z, a * y - b * x]
}

pub(crate) fn distance(a: Vector, b: Vector) -> f32 {
    let gap = along(a, b, -1.0);
    dot(gap, gap).sqrt()
}

/// A direction that a player chose, made one long. They gain nothing by sending a longer one.
pub(crate) fn heading(aim: Vector) -> Result<Vector, Refusal> {
    let length = dot(aim, aim).sqrt();
    if length.is_normal() { Ok(aim.map(|part| part / length)) } else { Err(Refusal::BadArguments) }
}

pub(crate) fn here<G: Space>(cx: &Cx<G>) -> Vector {
    cx.game().position(cx.body())
}

pub(crate) fn eyes<G: Space>(cx: &Cx<G>) -> Vector {
    along(here(cx), cx.game().eye_offset(cx.body()), 1.0)
}

/// Has the rules find bodies where [`Space`] has them.
pub(crate) fn locate<G: Space>(rules: &mut RulesBuilder<G>) {
    rules.locate_by_default(G::position);
    rules.place_with(G::place);
}

/// Whether nothing of the level stands between `from` and the hitbox of `hit`.
pub(crate) fn is_exposed<G: Space>(game: &G, from: Vector, hit: &Hit<ActorId>) -> bool {
    let is_open = |to| match game.level() {
        Some(level) => !level.gives_cover(from, to),
        None => game.clip(from, to) == to,
    };
    // A trace that starts within reach has no point on the hitbox.
    is_open(hit.centre) || (hit.entry.distance > 0.0 && is_open(hit.entry.point))
}

/// What a body's position has rounded off a motion so far. The next move makes up for it, so it never adds up.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub(crate) struct Remainder(Vector);

impl Remainder {
    /// `place` has done more than round if it has changed a part by more, as it does to the axis that a flat game lacks.
    const MOST: f32 = 0.5;

    /// Where the running actor would be with no rounding.
    pub(crate) fn exact<G: Space>(self, cx: &Cx<G>) -> Vector {
        along(here(cx), self.0, 1.0)
    }

    /// Puts the running actor at `reached`, on its way to `wanted`.
    pub(crate) fn place<G: Space>(&mut self, cx: &mut Cx<G>, wanted: Vector, reached: Vector) {
        let game = cx.game();
        game.place(cx.body_mut(), reached);
        let lost = along(reached, here(cx), -1.0);
        // What the level has taken off is not made up for.
        self.0 = std::array::from_fn(|axis| {
            if reached[axis] == wanted[axis] && lost[axis].abs() <= Self::MOST { lost[axis] } else { 0.0 }
        });
    }

    /// Moves the running actor towards `wanted`, as far as the level lets it.
    pub(crate) fn move_to<G: Space>(&mut self, cx: &mut Cx<G>, wanted: Vector) {
        self.place(cx, wanted, cx.game().clip(here(cx), wanted));
    }
}
