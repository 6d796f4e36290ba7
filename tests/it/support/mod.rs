//! A small game that most tests share.

pub mod swarm;
pub mod table;
pub mod wire;

use std::sync::LazyLock;

pub use precast::prelude::*;
use precast::rewind::{Hitbox, Level, Pose, Rig, Scenery};
pub use precast::testkit::{Link, Match, Tester};
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Pawn {
    pub at: [f32; 3],
    /// Known only to the owner.
    pub secret: u64,
}

pub fn at(x: f32) -> Spawn<Pawn> {
    Spawn::new(Pawn { at: [x, 0.0, 0.0], secret: 0 })
}

pub const HEAD: u16 = 1;

/// A torso one wide, and a head above it.
static RIG: LazyLock<Rig> = LazyLock::new(|| {
    Rig::new([Hitbox::cuboid([0.5; 3]), Hitbox::sphere(0.25).offset([0.0, 1.0, 0.0]).label(HEAD)]).unwrap()
});

/// One wall, 0.25 thick, across z = -5.
static WALLS: LazyLock<Scenery> =
    LazyLock::new(|| Scenery::new([(Hitbox::cuboid([50.0, 50.0, 0.125]), Pose::at([0.0, 0.0, -5.0]))]).unwrap());

/// An actor moves along x by its input times its speed, each tick.
#[derive(Clone, Copy)]
pub struct Arena {
    pub health: AttributeId,
    pub mana: AttributeId,
    pub speed: AttributeId,
    pub stunned: TagId,
    pub hidden: TagId,
}

impl Game for Arena {
    type Input = f32;
    type Body = Pawn;
    type View<'v> = Vec<String>;

    fn step(&self, cx: &mut Cx<Self>) {
        let stride = cx.input().clamp(-1.0, 1.0) * cx.me().get(self.speed);
        if stride != 0.0 && !cx.me().has(self.stunned) {
            cx.body_mut().at[0] += stride;
        }
    }

    fn blend(&self, from: &Pawn, to: &Pawn, t: f32) -> Pawn {
        Pawn { at: std::array::from_fn(|axis| from.at[axis] + (to.at[axis] - from.at[axis]) * t), ..*to }
    }

    fn rig(&self, _: ActorRef<'_, Pawn>) -> Option<&Rig> {
        Some(&RIG)
    }

    fn pose(&self, body: &Pawn, bones: &mut [Pose]) {
        bones[0] = Pose::at(body.at);
    }

    fn level(&self) -> Option<&dyn Level> {
        Some(&*WALLS)
    }

    fn can_see(&self, _: precast::Viewer<'_, Pawn>, actor: ActorRef<'_, Pawn>) -> bool {
        !actor.has(self.hidden)
    }

    fn priority(&self, _: precast::Viewer<'_, Pawn>, actor: ActorRef<'_, Pawn>) -> f32 {
        actor.get(self.mana) / 100.0
    }

    fn redact(&self, body: &mut Pawn, audience: precast::Audience) {
        if audience == precast::Audience::Everyone {
            body.secret = 0;
        }
    }
}

pub type Builder = RulesBuilder<Arena>;

pub fn arena() -> (Builder, Arena) {
    arena_at(60)
}

pub fn arena_at(hz: u32) -> (Builder, Arena) {
    let mut rules = Rules::builder(TickRate::hz(hz));
    let arena = Arena {
        health: rules.attribute("Health", Attribute::new(100.0).min(0.0)),
        mana: rules.attribute("Mana", Attribute::new(100.0).min(0.0)),
        speed: rules.attribute("Speed", Attribute::new(1.0)),
        stunned: rules.tag("State.Stunned"),
        hidden: rules.tag("State.Hidden"),
    };
    (rules, arena)
}

/// A match with one player at 200 ms, which is 12 ticks.
pub fn solo(rules: Builder, arena: Arena, spawn: Spawn<Pawn>) -> (Match<Arena>, Tester) {
    let mut game = Match::new(rules.build(arena).unwrap());
    let me = game.join(Link::ping(200), spawn);
    (game, me)
}

pub fn ticks(count: u64) -> Duration {
    TickRate::hz(60).duration(count)
}

pub fn secs(seconds: f64) -> Duration {
    Duration::from_secs_f64(seconds)
}

/// An ability of one step that applies `effect` to its own actor.
pub fn applying(effect: EffectId) -> AbilityDef<Arena> {
    AbilityDef::instant(move |cx, ()| {
        cx.apply(effect, cx.id());
        Ok(())
    })
}

/// An ability of one step that does nothing but commit.
pub fn nothing() -> AbilityDef<Arena> {
    AbilityDef::instant(|_, ()| Ok(()))
}

pub type Next = Result<Step, Refusal>;

/// An ability from two closures, with no arguments and no state.
pub fn script(
    activate: impl Fn(&mut Cx<Arena>) -> Next + Send + Sync + 'static,
    resume: impl Fn(&mut Cx<Arena>, Wake) -> Next + Send + Sync + 'static,
) -> AbilityDef<Arena> {
    struct Script<A, R>(A, R);

    impl<A, R> Ability<Arena> for Script<A, R>
    where
        A: Fn(&mut Cx<Arena>) -> Next + Send + Sync + 'static,
        R: Fn(&mut Cx<Arena>, Wake) -> Next + Send + Sync + 'static,
    {
        type Args = ();
        type State = ();

        fn activate(&self, cx: &mut Cx<Arena>, (): ()) -> Next {
            self.0(cx)
        }

        fn resume(&self, cx: &mut Cx<Arena>, (): (), wake: Wake) -> Next {
            self.1(cx, wake)
        }
    }

    AbilityDef::new(Script(activate, resume))
}

/// An ability that commits and then waits as `wait` says, once.
pub fn waiting(wait: impl Fn(Step) -> Step + Send + Sync + 'static) -> AbilityDef<Arena> {
    script(move |cx| cx.commit().map(|()| wait(Step::wait(()))), |_, _| Ok(Step::end()))
}

/// Shorthands for a match of the shared game.
pub trait Play {
    fn press(&mut self, who: Tester, ability: AbilityId) -> PredictionKey;
    /// Runs the server's own code for `actor`.
    fn meddle<T>(&mut self, actor: ActorId, edit: impl FnOnce(&mut Cx<Arena>, ActorId) -> T) -> T;
    fn stun(&mut self, who: Tester);
    fn count(&self, who: Tester, which: impl Fn(&Event) -> bool) -> usize;
    fn corrections(&self, who: Tester) -> u64;
    /// Runs until `who` has predicted `ticks` more ticks.
    fn advance(&mut self, who: Tester, ticks: u64);
}

impl Play for Match<Arena> {
    #[track_caller]
    fn press(&mut self, who: Tester, ability: AbilityId) -> PredictionKey {
        self.client_mut(who).activate(ability, ()).unwrap()
    }

    fn meddle<T>(&mut self, actor: ActorId, edit: impl FnOnce(&mut Cx<Arena>, ActorId) -> T) -> T {
        self.server_mut().edit(actor, |cx| Ok(edit(cx, actor))).unwrap()
    }

    fn stun(&mut self, who: Tester) {
        self.meddle(self.actor(who), |cx, id| cx.add_tag(id, cx.game().stunned));
    }

    fn count(&self, who: Tester, which: impl Fn(&Event) -> bool) -> usize {
        self.events(who).iter().filter(|event| which(event)).count()
    }

    fn corrections(&self, who: Tester) -> u64 {
        self.client(who).stats().corrections
    }

    #[track_caller]
    fn advance(&mut self, who: Tester, ticks: u64) {
        let goal = self.client(who).tick() + ticks;
        self.run_until(|game| game.client(who).tick() >= goal);
        assert_eq!(self.client(who).tick(), goal, "the clock skipped a tick");
    }
}

pub fn is_rejection(event: &Event) -> bool {
    matches!(event, Event::Verdict(verdict) if !verdict.is_confirmed())
}

pub fn is_cue<P>(cue: CueId<P>) -> impl Fn(&Event) -> bool {
    move |event| matches!(event, Event::Cue(played) if played.id() == cue)
}

pub fn is_cancellation(event: &Event) -> bool {
    matches!(event, Event::CueCancelled(_))
}

/// Settings for a property test that gives the same cases on every run.
pub fn seeded(cases: u32) -> proptest::test_runner::Config {
    let rng_seed = proptest::test_runner::RngSeed::Fixed(2026);
    let cases = std::env::var("PROPTEST_CASES").ok().and_then(|cases| cases.parse().ok()).unwrap_or(cases);
    proptest::test_runner::Config {
        cases,
        rng_seed,
        failure_persistence: None,
        max_shrink_iters: 0,
        ..Default::default()
    }
}
