//! A game of points that move along x.

use std::sync::LazyLock;

pub use precast::Timeline;
pub use precast::prelude::*;
use precast::rewind::{Hitbox, Pose, Rig};
pub use precast::testkit::{Link, Match, Tester};
use precast::{Audience, MeshGame, Viewer};
use precast_abilities::Space;
use serde::{Deserialize, Serialize};

pub use crate::support::{is_cancellation, is_cue, secs, ticks};

pub const EAST: [f32; 3] = [1.0, 0.0, 0.0];
/// Nothing gets past this x, nor below a y of 0.
pub const WALL: f32 = 1000.0;

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Point {
    pub x: f32,
    pub y: f32,
    /// It moves this far on each tick.
    pub speed: f32,
    pub presses: u32,
    pub turned: f32,
    /// The platform that carries it, within [`Line::reach`] of its middle.
    pub rides: Option<ActorId>,
    /// Known only to the owner.
    pub secret: u64,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Keys {
    pub walk: f32,
    pub press: bool,
    pub mouse: f32,
    /// Kept from those who foresee the actor.
    pub secret: u64,
}

pub fn walking(walk: f32) -> Keys {
    Keys { walk, ..Keys::default() }
}

pub fn at(x: f32) -> Spawn<Point> {
    rolling(x, 0.0)
}

pub fn rolling(x: f32, speed: f32) -> Spawn<Point> {
    Spawn::new(Point { x, speed, ..Point::default() })
}

static RIG: LazyLock<Rig> = LazyLock::new(|| Rig::new([Hitbox::sphere(0.25)]).unwrap());

#[derive(Clone)]
pub struct Line {
    pub health: AttributeId,
    pub foreseen: TagId,
    pub hidden: TagId,
    pub target: TagId,
    /// Means nothing to the game.
    pub marked: TagId,
    pub reach: f32,
    pub avatar: Spawn<Point>,
    pub scenery: Vec<Spawn<Point>>,
}

impl Game for Line {
    type Input = Keys;
    type Body = Point;
    type View<'v> = Vec<&'static str>;

    fn step(&self, cx: &mut Cx<Self>) {
        let keys = *cx.input();
        let platform = cx.me().body().rides.and_then(|platform| cx.actor(platform)).map(|platform| *platform.body());
        let body = cx.body_mut();
        let under_foot = platform.filter(|platform| (platform.x - body.x).abs() <= self.reach);
        body.x += body.speed + keys.walk + under_foot.map_or(0.0, |platform| platform.speed);
        body.presses += u32::from(keys.press);
        body.turned += keys.mouse;
    }

    fn fold_input(&self, gathered: &mut Keys, later: &Keys) {
        *gathered = Keys { press: gathered.press || later.press, mouse: gathered.mouse + later.mouse, ..*later };
    }

    fn repeat_input(&self, input: &mut Keys) {
        input.press = false;
        input.mouse = 0.0;
    }

    fn blend(&self, from: &Point, to: &Point, t: f32) -> Point {
        Point { x: from.x + (to.x - from.x) * t, y: from.y + (to.y - from.y) * t, ..*to }
    }

    fn rig(&self, actor: ActorRef<'_, Point>) -> Option<&Rig> {
        actor.has(self.target).then_some(&RIG)
    }

    fn pose(&self, body: &Point, bones: &mut [Pose]) {
        bones[0] = Pose::at(self.position(body));
    }

    fn can_see(&self, _: Viewer<'_, Point>, actor: ActorRef<'_, Point>) -> bool {
        !actor.has(self.hidden)
    }

    fn foresees(&self, _: Viewer<'_, Point>, actor: ActorRef<'_, Point>) -> bool {
        actor.has(self.foreseen)
    }

    fn redact(&self, body: &mut Point, audience: Audience) {
        if audience == Audience::Everyone {
            body.secret = 0;
        }
    }

    fn redact_input(&self, input: &mut Keys) {
        input.secret = 0;
    }
}

impl MeshGame for Line {
    fn avatar(&self, _: PlayerId) -> Spawn<Point> {
        self.avatar.clone()
    }

    fn scenery(&self) -> Vec<Spawn<Point>> {
        self.scenery.clone()
    }
}

impl Space for Line {
    fn position(&self, body: &Point) -> [f32; 3] {
        [body.x, body.y, 0.0]
    }

    fn place(&self, body: &mut Point, [x, y, _]: [f32; 3]) {
        body.x = x;
        body.y = y;
    }

    fn clip(&self, _: [f32; 3], [x, y, z]: [f32; 3]) -> [f32; 3] {
        [x.min(WALL), y.max(0.0), z]
    }
}

pub fn line() -> (RulesBuilder<Line>, Line) {
    line_at(60)
}

pub fn line_at(hz: u32) -> (RulesBuilder<Line>, Line) {
    let mut rules = Rules::builder(TickRate::hz(hz));
    let health = rules.attribute("Health", Attribute::new(100.0));
    let [foreseen, hidden, target, marked] = ["Foreseen", "Hidden", "Target", "Marked"].map(|name| rules.tag(name));
    let line =
        Line { health, foreseen, hidden, target, marked, reach: f32::INFINITY, avatar: at(0.0), scenery: Vec::new() };
    (rules, line)
}

/// A match with an update on every third tick.
pub fn start(rules: RulesBuilder<Line>, line: &Line) -> Match<Line> {
    Match::with_config(rules.build(line.clone()).unwrap(), ServerConfig::default().ticks_per_update(3), 0)
}

/// Shorthands for a match on the line.
pub trait Play {
    /// Adds a player at 200 ms, and lets the clocks settle.
    fn enter(&mut self, actor: Spawn<Point>) -> Tester;
    fn meddle(&mut self, actor: ActorId, edit: impl FnOnce(&mut Cx<Line>));
    /// Where `who` draws `actor`.
    fn x(&self, who: Tester, actor: ActorId) -> f32;
    fn timeline(&self, who: Tester, actor: ActorId) -> Timeline;
    /// How far `who` draws `actor` moving on each of the next frames.
    fn strides(&mut self, who: Tester, actor: ActorId, frames: usize) -> Vec<f32>;
}

impl Play for Match<Line> {
    fn enter(&mut self, actor: Spawn<Point>) -> Tester {
        let who = self.join(Link::ping(200), actor);
        self.run(90);
        who
    }

    fn meddle(&mut self, actor: ActorId, edit: impl FnOnce(&mut Cx<Line>)) {
        let edit = |cx: &mut Cx<Line>| {
            edit(cx);
            Ok(())
        };
        self.server_mut().edit(actor, edit).unwrap();
    }

    #[track_caller]
    fn x(&self, who: Tester, actor: ActorId) -> f32 {
        self.client(who).drawn(actor).expect("it is drawn").x
    }

    #[track_caller]
    fn timeline(&self, who: Tester, actor: ActorId) -> Timeline {
        self.client(who).scene().actor(actor).expect("it is in the scene").timeline()
    }

    fn strides(&mut self, who: Tester, actor: ActorId, frames: usize) -> Vec<f32> {
        let stride = |_| {
            let before = self.x(who, actor);
            self.step();
            self.x(who, actor) - before
        };
        (0..frames).map(stride).collect()
    }
}
