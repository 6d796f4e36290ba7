//! A small hero shooter, made of ready-made parts.

pub use precast::prelude::*;
use precast::rewind::{Hitbox, Level, Pose, Rig, Scenery};
pub use precast::testkit::{Link, Match, ShownFrame, Tester};
use precast::{AmountId, Audience, MeshGame, Outcome, Relation, TagRule, TeamSight};
use precast_abilities::{
    Aim, Barrier, Blast, Damage, Death, Deflect, Kill, Projectile, Rifle, RifleAction, Shield, Space, Sweep, on_self,
};
use serde::{Deserialize, Serialize};

pub use crate::support::{is_cue, secs, ticks};

pub const RED: Team = Team::new(1);
pub const BLUE: Team = Team::new(2);
/// It is allied with red.
pub const PINK: Team = Team::new(3);
pub const NORTH: [f32; 3] = [0.0, 0.0, 1.0];
/// The ground is one higher to the west of this x.
pub const LEDGE: f32 = -1000.0;
pub const SPAWN_POINT: [f32; 3] = [50.0, 0.0, 0.0];

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Body {
    pub at: [f32; 3],
    /// A speed along x.
    pub drift: f32,
    /// Enemies are not told of it.
    pub plan: u32,
}

pub fn at(point: [f32; 3]) -> Spawn<Body> {
    Spawn::new(Body { at: point, ..Body::default() })
}

pub type Builder = RulesBuilder<Yard>;

precast::handles!(
    pub struct Kit;

    fn register(rules: &mut Builder) -> Self {
        let health: AttributeId = rules.attribute("Health", Attribute::new(100.0).min(0.0).max(100.0));
        let shield: AttributeId = rules.attribute("Shield", Attribute::new(0.0).min(0.0));
        let mana: AttributeId = rules.attribute("Mana", Attribute::new(100.0).min(0.0));
        let hero: TagId = rules.tag("Hero");
        let plate: TagId = rules.tag("Plate");
        let missile: TagId = rules.tag("Missile");
        let dead: TagId = rules.tag("Dead");
        let stunned: TagId = rules.tag("Stunned");
        let _ = rules.tag_rule(stunned, TagRule::Incapacitating);

        let damage: Damage = Damage::new(health).shield(shield);
        let points: AmountId = rules.amount("Points");
        let hit: EffectId = damage.effect(rules, "Hit", EffectDef::instant(), points);
        let graze: EffectId = damage.effect(rules, "Graze", EffectDef::instant(), 10.0);

        let def = Rifle::new(hit, points, 30.0).def(rules);
        let rifle: AbilityId<RifleAction> = rules.ability("Rifle", def);
        let def = Projectile::new(graze, hero, 20.0, 2.0).radius(0.1).tag(missile).def(rules, "Bolt");
        let bolt: AbilityId<[f32; 3]> = rules.ability("Bolt", def);
        let def = Sweep::new(graze, 8.0, 0.5).def(rules);
        let sweep: AbilityId<[f32; 3]> = rules.ability("Sweep", def);
        let def = Blast::new(graze, 20.0, 2.0).def(rules);
        let blast: AbilityId<[f32; 3]> = rules.ability("Blast", def);
        let def = Barrier::new(plate, health, 50.0, 5.0).def(rules);
        let barrier: AbilityId = rules.ability("Barrier", def);
        let def = Deflect::new(1.5).def(rules);
        let deflect: AbilityId = rules.ability("Deflect", def);
        let def = Shield::new(shield, 25.0, 10.0).def(rules);
        let guard: AbilityId = rules.ability("Guard", def);

        let killed: CueId<Kill> = rules.cue("Killed");
        let death = Death::new(health, 100.0, dead).respawn_after(2.0).assist_window(3.0).cue(killed);
        let def = death.def(rules, |cx| cx.body_mut().at = SPAWN_POINT);
        let death: AbilityId = rules.ability("Death", def);

        let chanting: LastingCueId = rules.lasting_cue("Chanting");
        let again: EventId = rules.player_event("Again");
        let chant: AbilityId = rules.ability("Chant", AbilityDef::new(Chant));
    }
);

/// It holds a cue for three seconds, whose payload is the x at which that began.
struct Chant;

impl Ability<Yard> for Chant {
    type Args = ();
    type State = ();

    fn activate(&self, cx: &mut Cx<Yard>, (): ()) -> Result<Step, Refusal> {
        let Kit { chanting, again, .. } = cx.game().kit;
        cx.hold_cue(chanting.with(&cx.body().at[0]).lasting(secs(3.0)));
        Ok(Step::wait(()).after(secs(3.0)).until_event(again))
    }

    fn resume(&self, cx: &mut Cx<Yard>, (): (), wake: Wake) -> Result<Step, Refusal> {
        if wake == Wake::Time { Ok(Step::end()) } else { self.activate(cx, ()) }
    }
}

impl Kit {
    /// One who has every ability, `z` to the north.
    pub fn hero(&self, team: impl Into<Option<Team>>, z: f32) -> Spawn<Body> {
        let spawn = at([0.0, 0.0, z]).team(team).tag(self.hero).grant(self.rifle);
        let spawn = [self.bolt, self.sweep, self.blast].into_iter().fold(spawn, Spawn::grant);
        [self.barrier, self.deflect, self.guard, self.death, self.chant].into_iter().fold(spawn, Spawn::grant)
    }

    /// A red hero who runs east at 6 a second.
    pub fn runner(&self) -> Spawn<Body> {
        self.hero(RED, 0.0).body(Body { drift: 6.0, ..Body::default() })
    }

    /// Two red heroes and a blue one, in a line from south to north.
    pub fn line_up(&self) -> [Spawn<Body>; 3] {
        [self.hero(RED, 0.0), self.hero(RED, 3.0), self.hero(BLUE, 6.0)]
    }

    /// The commands for one round to the north.
    pub fn tap(&self) -> [Command; 2] {
        [Command::activate(self.rifle, RifleAction::Fire(NORTH)), Command::release(self.rifle)]
    }
}

pub struct Yard {
    pub kit: Kit,
    ball: Rig,
    /// It stands one to the south of its body.
    plate: Rig,
    /// One wall, across z = -5.
    level: Scenery,
}

impl Yard {
    pub fn new(kit: Kit) -> Self {
        Self {
            kit,
            ball: Rig::new([Hitbox::sphere(0.3)]).unwrap(),
            plate: Rig::new([Hitbox::cuboid([2.0, 2.0, 0.05]).offset([0.0, 0.0, -1.0])]).unwrap(),
            level: Scenery::new([(Hitbox::cuboid([500.0, 50.0, 0.1]), Pose::at([0.0, 0.0, -5.0]))]).unwrap(),
        }
    }
}

impl Game for Yard {
    type Input = ();
    type Body = Body;
    type View<'v> = ();

    fn step(&self, cx: &mut Cx<Self>) {
        let stride = cx.body().drift * cx.dt();
        if stride != 0.0 && !cx.me().has(self.kit.plate) {
            cx.body_mut().at[0] += stride;
        }
        if cx.body().at[0] < LEDGE {
            cx.body_mut().at[1] = 1.0;
        }
    }

    fn blend(&self, from: &Body, to: &Body, t: f32) -> Body {
        Body { at: std::array::from_fn(|axis| from.at[axis] + (to.at[axis] - from.at[axis]) * t), ..*to }
    }

    fn rig(&self, actor: ActorRef<'_, Body>) -> Option<&Rig> {
        if actor.has(self.kit.plate) { Some(&self.plate) } else { actor.has(self.kit.hero).then_some(&self.ball) }
    }

    fn pose(&self, body: &Body, bones: &mut [Pose]) {
        bones[0] = Pose::at(body.at);
    }

    fn level(&self) -> Option<&dyn Level> {
        Some(&self.level)
    }

    fn relation(&self, me: ActorRef<'_, Body>, other: ActorRef<'_, Body>) -> Relation {
        if (me.team() == Some(BLUE)) == (other.team() == Some(BLUE)) { Relation::Ally } else { Relation::Enemy }
    }

    fn redact(&self, body: &mut Body, audience: Audience) {
        if audience == Audience::Everyone {
            body.plan = 0;
        }
    }
}

impl Space for Yard {
    fn position(&self, body: &Body) -> [f32; 3] {
        body.at
    }

    fn place(&self, body: &mut Body, position: [f32; 3]) {
        body.at = position;
    }

    fn velocity(&self, body: &Body) -> [f32; 3] {
        [body.drift, 0.0, 0.0]
    }
}

impl Aim for Yard {
    fn aim(&self, (): &()) -> [f32; 3] {
        NORTH
    }
}

impl MeshGame for Yard {
    fn avatar(&self, player: PlayerId) -> Spawn<Body> {
        self.kit.line_up()[player.get() as usize - 1].clone()
    }
}

pub fn yard() -> (Builder, Kit) {
    let mut rules = Rules::builder(TickRate::hz(60));
    let kit = Kit::register(&mut rules);
    (rules, kit)
}

pub fn build(rules: Builder, kit: Kit) -> Rules<Yard> {
    rules.build(Yard::new(kit)).unwrap()
}

/// A match with 20 updates a second, whose frames are recorded.
pub fn start(rules: Builder, kit: Kit) -> Match<Yard> {
    let mut game = Match::with_config(build(rules, kit), ServerConfig::default().ticks_per_update(3), 0);
    game.record_frames();
    game
}

/// A match with nothing but the kit.
pub fn plain() -> (Match<Yard>, Kit) {
    let (rules, kit) = yard();
    (start(rules, kit), kit)
}

/// Shorthands for a match in the yard.
pub trait Play {
    fn kit(&self) -> Kit;
    /// Adds a player at 150 ms, and lets the clocks settle.
    fn enter(&mut self, actor: Spawn<Body>) -> Tester;
    /// Adds an actor of the server's, and runs until all draw it.
    fn add(&mut self, actor: Spawn<Body>) -> ActorId;
    fn meddle<T>(&mut self, actor: ActorId, edit: impl FnOnce(&mut Cx<Yard>) -> T) -> T;
    /// Has an actor apply `effect` to itself, on the server.
    fn give(&mut self, actor: ActorId, effect: EffectId) -> Outcome;
    fn hurt(&mut self, attacker: ActorId, target: ActorId, points: f32);
    fn stun(&mut self, who: Tester);
    /// Activates an ability, and runs for a second.
    fn cast<A: precast::Data>(&mut self, who: Tester, ability: AbilityId<A>, args: A);
    /// Fires one round to the north, and runs for half a second.
    fn shoot(&mut self, who: Tester);
    fn real(&self, actor: ActorId) -> ActorRef<'_, Body>;
    fn health(&self, actor: ActorId) -> f32;
    fn knows(&self, who: Tester, actor: ActorId) -> bool;
    fn count(&self, who: Tester, which: impl Fn(&Event) -> bool) -> usize;
    fn corrections(&self, who: Tester) -> u64;
}

impl Play for Match<Yard> {
    fn kit(&self) -> Kit {
        self.server().rules().game().kit
    }

    fn enter(&mut self, actor: Spawn<Body>) -> Tester {
        let who = self.join(Link::ping(150), actor);
        self.run(60);
        who
    }

    fn add(&mut self, actor: Spawn<Body>) -> ActorId {
        let id = self.server_mut().spawn(actor);
        self.run(30);
        id
    }

    #[track_caller]
    fn meddle<T>(&mut self, actor: ActorId, edit: impl FnOnce(&mut Cx<Yard>) -> T) -> T {
        self.server_mut().edit(actor, |cx| Ok(edit(cx))).unwrap()
    }

    fn give(&mut self, actor: ActorId, effect: EffectId) -> Outcome {
        self.meddle(actor, |cx| cx.apply(effect, actor))
    }

    fn hurt(&mut self, attacker: ActorId, target: ActorId, points: f32) {
        let kit = self.kit();
        self.meddle(attacker, |cx| cx.apply_spec(cx.spec(kit.hit).with_amount(kit.points, points), target));
    }

    fn stun(&mut self, who: Tester) {
        self.meddle(self.actor(who), |cx| cx.add_tag(cx.id(), cx.game().kit.stunned));
    }

    #[track_caller]
    fn cast<A: precast::Data>(&mut self, who: Tester, ability: AbilityId<A>, args: A) {
        let key = self.client_mut(who).activate(ability, args).unwrap();
        self.run(60);
        assert_eq!(self.outcome(who, key), Some(Ok(())));
    }

    #[track_caller]
    fn shoot(&mut self, who: Tester) {
        for command in self.kit().tap() {
            self.client_mut(who).issue(command).unwrap();
        }
        self.run(30);
    }

    #[track_caller]
    fn real(&self, actor: ActorId) -> ActorRef<'_, Body> {
        self.server().actor(actor).unwrap()
    }

    #[track_caller]
    fn health(&self, actor: ActorId) -> f32 {
        self.real(actor).get(self.kit().health)
    }

    fn knows(&self, who: Tester, actor: ActorId) -> bool {
        self.client(who).actor(actor).is_some()
    }

    fn count(&self, who: Tester, which: impl Fn(&Event) -> bool) -> usize {
        self.events(who).iter().filter(|event| which(event)).count()
    }

    fn corrections(&self, who: Tester) -> u64 {
        self.client(who).stats().corrections
    }
}

/// The seconds that `effect` has left on `actor`, to a tenth.
#[track_caller]
pub fn time_left(actor: ActorRef<'_, Body>, effect: EffectId) -> f32 {
    (actor.effect(effect).unwrap().progress().unwrap().left().as_secs_f32() * 10.0).round() / 10.0
}

/// The values, with each run of equal ones as one.
pub fn changes<T: PartialEq>(values: impl IntoIterator<Item = T>) -> Vec<T> {
    let mut values = Vec::from_iter(values);
    values.dedup();
    values
}

/// What `read` gave for `actor` as it was drawn, each time that changed.
pub fn shown<T: PartialEq>(
    frames: &[ShownFrame<Yard>],
    actor: ActorId,
    read: impl Fn(ActorRef<'_, Body>) -> T,
) -> Vec<T> {
    changes(frames.iter().filter_map(|frame| Some(read(frame.actor(actor)?.state()))))
}

precast::handles!(
    pub struct Fog;

    pub fn register(rules: &mut Builder) -> Self {
        let sight: AttributeId = rules.attribute("Sight", Attribute::new(0.0));
        let true_sight: AttributeId = rules.attribute("TrueSight", Attribute::new(0.0));
        let stealth: TagId = rules.tag("Stealth");
        let cloak = rules.effect("Cloak", EffectDef::timed(2.0).grants(stealth));
        let vanish: AbilityId = rules.ability("Vanish", on_self(cloak));
        let _ = rules.team_sight(TeamSight::new(sight).stealth(stealth).true_sight(true_sight));
    }
);

/// A match in fog, with a red player who sees 10 far.
pub fn fog() -> (Match<Yard>, Kit, Fog, Tester) {
    let (mut rules, kit) = yard();
    let fog = Fog::register(&mut rules);
    let mut game = start(rules, kit);
    let me = game.enter(kit.hero(RED, 0.0).attribute(fog.sight, 10.0));
    (game, kit, fog, me)
}
