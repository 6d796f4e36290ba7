//! The actions that move the caster, or another actor.

use precast::prelude::*;
use precast::rewind::Trace;
use precast::{ActionCall, Branch, Local, Param, Params, StepAction, Then, Toward, Vantage};

use crate::knockback::{Shove, sliding};
use crate::space::{Space, Vector, along, distance, heading, here};

pub(super) fn register<G: Space>(rules: &mut RulesBuilder<G>) {
    let mut params = Params::new("dash", "Moves the running actor this far, and waits for that. The level stops it.");
    let goal = Goal::Along(params.main(), params.direction("toward", "Which way."));
    let dash = Travelling::new(&mut params, goal);
    rules.step_action(params, dash);

    let mut params =
        Params::new("leap", "Moves the running actor to this point, and waits for that. The level stops it.");
    let goal = Goal::At(params.main());
    let leap = Travelling::new(&mut params, goal);
    rules.step_action(params, leap);

    let mut params = Params::new("blink", "Teleports the running actor this far, or as far as the level lets it.");
    let (length, toward) = (params.main::<f32>(), params.direction("toward", "Which way."));
    rules.action(params, move |cx, call| {
        let (game, from) = (cx.game(), here(cx));
        let wanted = along(from, call.direction(cx, toward, cx.as_seen(from))?, call.get(cx, length)?);
        game.place(cx.body_mut(), game.clip(from, wanted));
        cx.mark_teleport();
        Ok(())
    });

    let sliding = sliding(rules, "Steps.Slide");
    let mut params =
        Params::new("push", "Moves an actor this far away. A negative distance pulls. The steps go on at once.");
    let (length, over) = (params.main::<f32>(), params.take::<Duration>("over", "In how many seconds."));
    let who = params.take_or::<ActorId>("who", "target", "The actor that is moved.");
    let from = params.take_or::<Vector>("from", "me", "What it is moved away from.");
    let lasts_while = params.take::<Option<TagId>>("while", "It stops early if the actor lacks this tag.");
    rules.action(params, move |cx, call| {
        let target = call.get(cx, who)?;
        if cx.actor(target).is_none_or(|target| target.is_obstacle()) {
            return Ok(());
        }
        let (from, length, duration) = (call.get(cx, from)?, call.get(cx, length)?, call.get(cx, over)?);
        let shove = Shove { from, length, duration, ended_by: Vec::new(), lasts_while: call.get(cx, lasts_while)? };
        shove.give(cx, sliding, target)
    });
}

enum Goal {
    Along(Param<f32>, Param<Toward>),
    At(Param<Vector>),
}

/// A move to a point that is fixed as it starts. Each tick covers an even share of what is left, so it gets there
/// whatever gravity, walking and rounding do on the way.
struct Travelling {
    to: Goal,
    over: Param<f32>,
    height: Param<f32>,
    carry: Param<Filter>,
    reach: Param<f32>,
    on_wall: Param<Branch>,
    goal: Local<Vector>,
    /// In seconds. It is below zero once the level has stopped the move.
    left: Local<f32>,
    /// The height of its arc and its whole time, if it has an arc.
    arc: Local<Option<Vector>>,
    carried: Local<Option<ActorId>>,
}

impl Travelling {
    fn new(params: &mut Params, to: Goal) -> Self {
        params.takes_time();
        let carried = params.local("carried");
        params.output("as", carried, "A name for the actor that it has carried. `exists` says whether there was one.");
        Self {
            to,
            over: params.take("over", "In how many seconds."),
            height: params.take_or("height", "0", "How high it arcs."),
            carry: params.filter("carry", None, "It takes along the first of these actors that it meets."),
            reach: params.take_or("reach", "1", "How near that actor must come, and how far ahead it is carried."),
            on_wall: params.branch("on_wall", &[], "Steps for when the level stops it, or the actor that it carries."),
            goal: params.local("goal"),
            left: params.local("left"),
            arc: params.local("arc"),
            carried,
        }
    }

    /// Where the running actor is to be after this tick.
    fn next_point<G: Space>(&self, cx: &Cx<G>, call: &ActionCall<'_>, ticks: f32) -> Vector {
        let [height, whole, _] = call.local(self.arc).unwrap_or([0.0, 1.0, 0.0]);
        let lift = |ticks: f32| {
            let share = (ticks * cx.dt() / whole).min(1.0);
            4.0 * height * share * (1.0 - share)
        };
        let (up, goal) = (cx.game().up(), call.local(self.goal));
        let below = along(here(cx), up, -lift(ticks));
        along(along(below, along(goal, below, -1.0), 1.0 / ticks), up, lift(ticks - 1.0))
    }

    /// Moves the actor that it carries, or looks for one. Returns whether the level has stopped that actor.
    fn carry<G: Space>(&self, cx: &mut Cx<G>, call: &mut ActionCall<'_>, filter: &Filter, from: Vector) -> bool {
        let (game, to) = (cx.game(), here(cx));
        let (Ok(reach), Ok(ahead)) = (call.get(cx, self.reach), heading(along(to, from, -1.0))) else { return false };
        let Some(carried) = call.local(self.carried).filter(|carried| cx.passes(filter, *carried)) else {
            let hits = cx.sweep_targets(Trace::sweep(from, to, reach.max(0.0)).meeting(filter), Vantage::Owner);
            let met = hits.into_iter().flatten().find_map(|hit| hit.body.filter(|met| cx.passes(filter, *met)));
            met.into_iter().for_each(|met| call.set(self.carried, Some(met)));
            return false;
        };
        let wanted = along(to, ahead, reach);
        let reached = game.clip(to, wanted);
        cx.body_of(carried).into_iter().for_each(|body| game.place(body, reached));
        reached != wanted
    }
}

impl<G: Space> StepAction<G> for Travelling {
    fn start(&self, cx: &mut Cx<G>, call: &mut ActionCall<'_>) -> Result<Then, Refusal> {
        let from = here(cx);
        let goal = match self.to {
            Goal::Along(length, toward) => {
                along(from, call.direction(cx, toward, cx.as_seen(from))?, call.get(cx, length)?)
            }
            Goal::At(point) => call.get(cx, point)?,
        };
        let ticks = (call.get(cx, self.over)? / cx.dt()).round().max(1.0);
        let (whole, height) = (ticks * cx.dt(), call.get(cx, self.height)?);
        call.set(self.goal, goal);
        call.set(self.left, whole);
        call.set(self.arc, (height != 0.0).then_some([height, whole, 0.0]));
        call.set(self.carried, None);
        Ok(Then::Tick)
    }

    fn tick(&self, cx: &mut Cx<G>, call: &mut ActionCall<'_>) -> Flow {
        let ticks = (call.local(self.left) / cx.dt()).round().max(1.0);
        let (game, from, wanted) = (cx.game(), here(cx), self.next_point(cx, call, ticks));
        let reached = game.clip(from, wanted);
        game.place(cx.body_mut(), reached);
        // A move that slides along a wall goes on.
        let is_blocked = distance(from, reached) < distance(from, wanted) / 2.0;
        let is_pinned = call.filter(self.carry).is_some_and(|filter| self.carry(cx, call, filter, from));
        call.set(self.left, if is_blocked || is_pinned { -1.0 } else { (ticks - 1.0) * cx.dt() });
        if call.local(self.left) > 0.0 { Flow::Continue } else { Flow::Wake }
    }

    fn finish(&self, _: &mut Cx<G>, call: &mut ActionCall<'_>) -> Result<Then, Refusal> {
        Ok(if call.local(self.left) < 0.0 { Then::Run(self.on_wall) } else { Then::Next })
    }
}
