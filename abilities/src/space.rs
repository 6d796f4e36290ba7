//! Where bodies are.

use precast::prelude::*;
use precast::{ReasonId, Region};

/// How the ready-made abilities find and move your bodies. A flat game leaves one axis at zero.
///
/// Give the same position to [`RulesBuilder::locate`], and a projectile looks only at the actors that are near it.
pub trait Space: Game {
    /// Where `body` is.
    fn position(&self, body: &Self::Body) -> [f32; 3];

    /// Puts `body` at `position`.
    fn place(&self, body: &mut Self::Body, position: [f32; 3]);

    /// How far something gets from `from` towards `to` before the level stops it. By default, all the way.
    fn clip(&self, from: [f32; 3], to: [f32; 3]) -> [f32; 3] {
        let _ = from;
        to
    }

    /// The outward normal of the surface that stops a move from `from` to `to`, for a bounce. By default it is found
    /// by trying each axis with [`clip`](Self::clip), which is right for walls and floors that lie along the axes.
    fn normal(&self, from: [f32; 3], to: [f32; 3]) -> [f32; 3] {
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

/// The actors in `region` in order of id, or every actor if the rules do not locate bodies.
pub(crate) fn near<'c, G: Game>(cx: &'c Cx<G>, region: Region) -> impl Iterator<Item = ActorRef<'c, G::Body>> {
    let all = cx.locate(cx.body()).is_none().then(|| cx.actors());
    cx.actors_in(region).chain(all.into_iter().flatten())
}

/// How near a target must be.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Reach {
    range: f32,
    too_far: ReasonId,
}

impl Reach {
    pub(crate) fn new<G: Game>(rules: &mut RulesBuilder<G>, range: f32) -> Self {
        rules.add_to_fingerprint(&range);
        Self { range, too_far: rules.reason("out of range") }
    }

    pub(crate) fn check<G: Space>(self, cx: &Cx<G>, target: ActorId) -> Result<(), Refusal> {
        self.check_point(cx, cx.game().position(cx.actor(target).ok_or(Refusal::NoTarget)?.body()))
    }

    pub(crate) fn check_point<G: Space>(self, cx: &Cx<G>, there: Vector) -> Result<(), Refusal> {
        if distance(here(cx), there) <= self.range { Ok(()) } else { Err(self.too_far.into()) }
    }
}
