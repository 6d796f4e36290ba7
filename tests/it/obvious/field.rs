//! A game with as little in it as the book asks for: no `blend`, `locate`, `clip` or `fold_input`.

pub use precast::prelude::*;
use precast::rewind::{Hitbox, Level, Pose, Rig, Scenery, Trace};
pub use precast::testkit::{Link, Match, Tester};
use precast::{Fault, MeshGame, Position};
use precast_abilities::{Aim, Damage, Space};
use serde::{Deserialize, Serialize};

pub use crate::support::{secs, ticks};

pub const EAST: [f32; 3] = [1.0, 0.0, 0.0];
pub const NORTH: [f32; 3] = [0.0, 0.0, 1.0];
pub const SOUTH: [f32; 3] = [0.0, 0.0, -1.0];
/// The near face of a wall that is 0.2 thick lies across this z. The floor is at a y of 0.
pub const WALL: f32 = -10.0;
pub const FULL: f32 = 1000.0;

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Body {
    pub at: Position<128>,
    /// A speed along x that lasts.
    pub drift: f32,
    /// A speed along z that dies away.
    pub recoil: f32,
    pub hits: u32,
}

pub fn at(point: [f32; 3]) -> Spawn<Body> {
    Spawn::new(Body { at: Position::new(point), ..Body::default() })
}

#[derive(Clone)]
pub struct Field {
    pub health: AttributeId,
    /// Projectiles meet it.
    pub target: TagId,
    /// It is a target, and has a hitbox.
    pub rigged: TagId,
    pub dead: TagId,
    pub hidden: TagId,
    /// It takes 1 health.
    pub hit: EffectId,
    rig: Rig,
    level: Scenery,
}

impl Game for Field {
    /// Along x, at 6 a second.
    type Input = f32;
    type Body = Body;
    type View<'v> = ();

    fn step(&self, cx: &mut Cx<Self>) {
        let Body { at, drift, recoil, .. } = *cx.body();
        let east = (cx.input().clamp(-1.0, 1.0) * 6.0 + drift) * cx.dt();
        let north = recoil * cx.dt();
        let [x, y, z] = at.get();
        let body = cx.body_mut();
        body.at = Position::new([x + east, y, z + north]);
        body.recoil = if recoil.abs() > 0.5 { recoil * 0.9 } else { 0.0 };
    }

    fn rig(&self, actor: ActorRef<'_, Body>) -> Option<&Rig> {
        actor.has(self.rigged).then_some(&self.rig)
    }

    fn pose(&self, body: &Body, bones: &mut [Pose]) {
        bones[0] = Pose::at(body.at.get());
    }

    fn level(&self) -> Option<&dyn Level> {
        Some(&self.level)
    }

    fn can_see(&self, _: precast::Viewer<'_, Body>, actor: ActorRef<'_, Body>) -> bool {
        !actor.has(self.hidden)
    }
}

impl Space for Field {
    fn position(&self, body: &Body) -> [f32; 3] {
        body.at.get()
    }

    fn place(&self, body: &mut Body, position: [f32; 3]) {
        body.at = Position::new(position);
    }
}

impl Aim for Field {
    fn aim(&self, _: &f32) -> [f32; 3] {
        NORTH
    }
}

impl MeshGame for Field {
    fn avatar(&self, _: PlayerId) -> Spawn<Body> {
        Spawn::default()
    }
}

pub type Builder = RulesBuilder<Field>;

pub fn field() -> (Builder, Field) {
    field_at(60)
}

pub fn field_at(hz: u32) -> (Builder, Field) {
    let mut rules = Rules::builder(TickRate::hz(hz));
    let health = rules.attribute("Health", Attribute::new(FULL).min(0.0));
    let [target, rigged, dead, hidden] = ["Target", "Target.Rigged", "Dead", "Hidden"].map(|name| rules.tag(name));
    let hit = Damage::new(health).effect(&mut rules, "Hit", EffectDef::instant(), 1.0);
    let wall = (Hitbox::cuboid([500.0, 50.0, 0.1]), Pose::at([0.0, 0.0, WALL - 0.1]));
    // Two slabs, so that a move along the floor crosses a seam.
    let floor = [-499.0, 501.0].map(|x| (Hitbox::cuboid([500.0, 1.0, 500.0]), Pose::at([x, -1.0, 0.0])));
    let level = Scenery::new(floor.into_iter().chain([wall])).unwrap();
    let rig = Rig::new([Hitbox::sphere(0.3)]).unwrap();
    (rules, Field { health, target, rigged, dead, hidden, hit, rig, level })
}

/// An ability that applies `effect` to what a ray from above meets at a point.
pub fn snipe(rules: &mut Builder, effect: EffectId) -> AbilityId<[f32; 3]> {
    let snipe = AbilityDef::instant(move |cx: &mut Cx<Field>, [x, y, z]: [f32; 3]| {
        for target in cx.trace(Trace::ray([x, y + 5.0, z], [x, y, z]))?.iter().filter_map(|hit| hit.body) {
            cx.apply(effect, target);
        }
        Ok(())
    });
    rules.ability("Snipe", snipe)
}

/// A match with 20 updates a second.
pub fn start(rules: Builder, field: &Field) -> Match<Field> {
    Match::with_config(rules.build(field.clone()).unwrap(), ServerConfig::default().ticks_per_update(3), 0)
}

/// Shorthands for a match on the field.
pub trait Play {
    /// Adds a player at 180 ms, and lets the clocks settle.
    fn enter(&mut self, actor: Spawn<Body>) -> Tester;
    fn add(&mut self, actor: Spawn<Body>) -> ActorId;
    fn meddle<T>(&mut self, actor: ActorId, edit: impl FnOnce(&mut Cx<Field>) -> T) -> T;
    fn real(&self, actor: ActorId) -> ActorRef<'_, Body>;
    fn place(&self, actor: ActorId) -> [f32; 3];
    fn seen(&self, who: Tester, actor: ActorId) -> [f32; 3];
    fn lost(&self, actor: ActorId) -> f32;
    fn faults(&self) -> Vec<&Fault>;
}

impl Play for Match<Field> {
    fn enter(&mut self, actor: Spawn<Body>) -> Tester {
        let who = self.join(Link::ping(180), actor);
        self.run(90);
        who
    }

    fn add(&mut self, actor: Spawn<Body>) -> ActorId {
        self.server_mut().spawn(actor)
    }

    fn meddle<T>(&mut self, actor: ActorId, edit: impl FnOnce(&mut Cx<Field>) -> T) -> T {
        self.server_mut().edit(actor, |cx| Ok(edit(cx))).unwrap()
    }

    #[track_caller]
    fn real(&self, actor: ActorId) -> ActorRef<'_, Body> {
        self.server().actor(actor).unwrap()
    }

    #[track_caller]
    fn place(&self, actor: ActorId) -> [f32; 3] {
        self.real(actor).body().at.get()
    }

    #[track_caller]
    fn seen(&self, who: Tester, actor: ActorId) -> [f32; 3] {
        self.client(who).drawn(actor).unwrap().at.get()
    }

    fn lost(&self, actor: ActorId) -> f32 {
        FULL - self.real(actor).get(self.server().rules().game().health)
    }

    fn faults(&self) -> Vec<&Fault> {
        let events = self.server_events().iter();
        events.filter_map(|event| if let ServerEvent::Fault(fault) = event { Some(fault) } else { None }).collect()
    }
}

#[track_caller]
pub fn assert_near(found: [f32; 3], wanted: [f32; 3], within: f32) {
    assert!((0..3).all(|axis| (found[axis] - wanted[axis]).abs() <= within), "{found:?} is not at {wanted:?}");
}
