//! Working out a step's formula.

use std::collections::BTreeMap;

use smallvec::SmallVec;

use super::argument::DatumFn;
use super::locals::Locals;
use crate::base::id::{ActorId, AttributeId, EffectId, TagId, TunableId};
use crate::base::math;
use crate::base::space::{Point, along, distance, dot, minus};
use crate::gameplay::ability::Refusal;
use crate::gameplay::attribute::Function;
use crate::gameplay::steps::{Builtin, Datum, Expr, StepState};
use crate::gameplay::tag::TagRule;
use crate::gameplay::team::Relation;
use crate::gameplay::world::{Cx, Fault, Game};

/// The data of a grant whose steps keep numbers. They go by name, so a reload or a patch can add one.
pub(in crate::gameplay::world) type KeptNumbers = BTreeMap<String, f32>;

pub(super) fn evaluate<G: Game>(cx: &mut Cx<G>, state: &StepState, formula: &Expr) -> Result<Datum, Refusal> {
    let value = work_out(cx, state, formula)?;
    if value.is_finite() {
        return Ok(value);
    }
    let what = format!("a formula in the steps of ability {:?}", cx.engine.running_name());
    cx.engine.fault(Fault::NotFinite { what });
    Err(Refusal::NotFinite)
}

fn work_out<G: Game>(cx: &mut Cx<G>, state: &StepState, formula: &Expr) -> Result<Datum, Refusal> {
    let number = match formula {
        Expr::Number(number) => *number,
        Expr::Levels(values) => {
            values.get(usize::from(cx.level().saturating_sub(1))).or(values.last()).copied().unwrap_or_default()
        }
        Expr::Local(slot) => return Ok(state.get(*slot).unwrap_or(Datum::Number(0.0))),
        Expr::Kept(name, initial) => match cx.data::<KeptNumbers>().and_then(|kept| kept.get(name).copied()) {
            Some(number) => number,
            None => return work_out(cx, state, initial),
        },
        Expr::Handle(_, number) => (*number).into(),
        Expr::Filter(_) => 0.0,
        Expr::Arithmetic(function, parts) => return arithmetic(cx, state, *function, parts),
        Expr::Builtin(builtin, parts) => {
            let values = values(cx, state, parts)?;
            return match parts.first() {
                Some(Expr::Filter(filter)) => Ok(Datum::Number(
                    cx.engine.gather(filter, values[2].vector(), values[1].number(), false, |_| true).len() as f32,
                )),
                _ => ask(cx, *builtin, values),
            };
        }
        Expr::Custom(custom, parts) => {
            let values = parts.iter().map(|part| work_out(cx, state, part).map(Datum::number));
            custom.0(&values.collect::<Result<SmallVec<[f32; 8]>, _>>()?)
        }
        Expr::Code(closure) => {
            let Some(code) = closure.code.downcast_ref::<DatumFn<G>>() else {
                cx.engine.fault(Fault::ForeignHandle { what: "a formula's closure" });
                return Err(Refusal::BadState);
            };
            return Locals::lend(cx, (state, &closure.locals), |cx, locals| code(cx, locals)).map(|(value, _)| value);
        }
    };
    Ok(Datum::Number(number))
}

fn values<G: Game>(cx: &mut Cx<G>, state: &StepState, parts: &[Expr]) -> Result<[Datum; 3], Refusal> {
    let mut values = [Datum::Number(0.0); 3];
    for (value, part) in values.iter_mut().zip(parts) {
        *value = work_out(cx, state, part)?;
    }
    Ok(values)
}

/// What cannot change the answer is not worked out, so `exists(orb) and distance(me, orb) < 9` is safe.
fn arithmetic<G: Game>(
    cx: &mut Cx<G>,
    state: &StepState,
    function: Function,
    parts: &[Expr],
) -> Result<Datum, Refusal> {
    let mut holds = |part| work_out(cx, state, part).map(Datum::holds);
    match (function, parts) {
        (Function::And, [left, right]) => Ok((holds(left)? && holds(right)?).into()),
        (Function::Or, [left, right]) => Ok((holds(left)? || holds(right)?).into()),
        (Function::If, [condition, yes, no]) => {
            let chosen = if holds(condition)? { yes } else { no };
            work_out(cx, state, chosen)
        }
        _ => Ok(Datum::Number(function.apply(values(cx, state, parts)?.map(Datum::number)))),
    }
}

fn ask<G: Game>(cx: &mut Cx<G>, builtin: Builtin, [a, b, c]: [Datum; 3]) -> Result<Datum, Refusal> {
    use Datum::{Actor, Number, Time, Vector};
    let handle = b.number() as u16;
    Ok(match builtin {
        Builtin::Me => Actor(cx.id()),
        Builtin::Source => Actor(cx.me().instigator()),
        Builtin::Level => Number(cx.level().into()),
        Builtin::Now => Time(cx.engine.now()),
        Builtin::Elapsed => Number(cx.engine.seconds_since(cx.engine.began())),
        Builtin::Later => Time(cx.engine.later(a.number())),
        Builtin::Since => Number(cx.engine.seconds_since(a.time())),
        Builtin::Up => Vector(cx.game().up()),
        Builtin::Facing => Vector(unit(cx.engine.facing())?),
        Builtin::Tunable => Number(cx.engine.tunable_of_source(TunableId(a.number() as u16))),
        Builtin::Attribute => Number(attribute(cx, a.actor(), AttributeId(handle))),
        Builtin::Position if matches!(a, Vector(_)) => a,
        Builtin::Position => Vector(cx.engine.drawn_position(a.actor())?),
        Builtin::Eyes => Vector(along(cx.engine.drawn_position(a.actor())?, cx.engine.eye_offset_of(a.actor()), 1.0)),
        Builtin::Exists => cx.actor(a.actor()).is_some().into(),
        Builtin::IsSame => (a == b).into(),
        Builtin::IsEnemy => matches!(cx.relation(a.actor()), Some(Relation::Enemy | Relation::Neutral)).into(),
        Builtin::IsAlly => matches!(cx.relation(a.actor()), Some(Relation::Ally | Relation::Same)).into(),
        Builtin::IsTargetable => is_targetable(cx, a.actor()).into(),
        Builtin::IfTargetable if is_targetable(cx, a.actor()) => a,
        Builtin::IfTargetable | Builtin::Nobody => Actor(ActorId::NOBODY),
        Builtin::UnlessEnemy if cx.relation(a.actor()) == Some(Relation::Enemy) => Actor(cx.me().instigator()),
        Builtin::UnlessEnemy => a,
        Builtin::Granter => Actor(cx.running_grant().and_then(|it| it.source()).unwrap_or(cx.me().instigator())),
        Builtin::Has => cx.actor(a.actor()).is_some_and(|actor| actor.has(TagId(handle))).into(),
        Builtin::Stacks | Builtin::TimeLeft => {
            let all = cx.actor(a.actor()).into_iter().flat_map(|actor| actor.effects());
            let effects = all.filter(|effect| effect.spec().effect() == EffectId(handle));
            Number(match builtin {
                Builtin::Stacks => effects.fold(0.0, |sum, effect| sum + f32::from(effect.stacks())),
                _ => effects.filter_map(|it| Some(it.progress()?.left())).max().unwrap_or_default().as_secs_f32(),
            })
        }
        // Its filter is no value, so it has been worked out where that is known.
        Builtin::Count => Number(0.0),
        Builtin::Distance => Number(distance(a.vector(), b.vector())),
        Builtin::IsClear => (!cx.engine.is_covered(a.vector(), b.vector())).into(),
        Builtin::Toward => Vector(unit(minus(b.vector(), a.vector())).unwrap_or_default()),
        Builtin::Turn => Vector(turned(a.vector(), cx.game().up(), b.number())),
        Builtin::Scatter => Vector(scattered(cx, unit(a.vector())?, b.number())),
        Builtin::Flat => {
            let up = cx.game().up();
            Vector(unit(along(a.vector(), up, -dot(a.vector(), up))).unwrap_or_default())
        }
        Builtin::Angle => {
            let across = cross(a.vector(), b.vector());
            Number(math::atan2(dot(across, across).sqrt(), dot(a.vector(), b.vector())))
        }
        Builtin::Vector => Vector([a, b, c].map(Datum::number)),
        Builtin::Sum => Vector(along(a.vector(), b.vector(), 1.0)),
        Builtin::Difference => Vector(minus(a.vector(), b.vector())),
        Builtin::Scaled => Vector(a.vector().map(|part| part * b.number())),
        Builtin::Random => Number(cx.rng().range(a.number()..b.number())),
        Builtin::Chance => cx.rng().chance(a.number()).into(),
    })
}

fn is_targetable<G: Game>(cx: &Cx<G>, id: ActorId) -> bool {
    let mut rules = cx.engine.defs().tag_rules.iter();
    cx.actor(id).is_some_and(|actor| !rules.any(|&(tag, rule)| rule == TagRule::Untargetable && actor.has(tag)))
}

/// An actor that is gone has none of anything. A caster who is gone has the initial value, as in an effect.
fn attribute<G: Game>(cx: &Cx<G>, actor: ActorId, attribute: AttributeId) -> f32 {
    match cx.actor(actor) {
        Some(actor) => actor.get(attribute),
        None if actor == cx.me().instigator() => cx.engine.defs().template.value(attribute).current,
        None => 0.0,
    }
}

/// See [`ActionCall::direction`](super::ActionCall::direction).
pub(super) fn heading<G: Game>(cx: &mut Cx<G>, state: &StepState, there: &Expr, from: Point) -> Result<Point, Refusal> {
    let actor = match evaluate(cx, state, there)? {
        Datum::Actor(actor) => actor,
        point => return unit(minus(point.vector(), from)),
    };
    let is_from_the_eyes = from != cx.engine.drawn_position(cx.id())?;
    let offset = if is_from_the_eyes { cx.engine.eye_offset_of(actor) } else { [0.0; 3] };
    unit(minus(along(cx.engine.drawn_position(actor)?, offset, 1.0), from))
}

pub(super) fn unit(vector: Point) -> Result<Point, Refusal> {
    let length = dot(vector, vector).sqrt();
    if length.is_normal() { Ok(vector.map(|part| part / length)) } else { Err(Refusal::BadArguments) }
}

fn cross([a, b, c]: Point, [x, y, z]: Point) -> Point {
    [b * z - c * y, c * x - a * z, a * y - b * x]
}

/// Rodrigues' rotation about an `axis` that is one long.
fn turned(vector: Point, axis: Point, angle: f32) -> Point {
    let (sin, cos) = math::sin_cos(angle);
    let in_plane = along(vector.map(|part| part * cos), cross(axis, vector), sin);
    along(in_plane, axis, dot(axis, vector) * (1.0 - cos))
}

/// A direction that is spread evenly over the disc of those within `angle` of `forward`.
fn scattered<G: Game>(cx: &mut Cx<G>, forward: Point, angle: f32) -> Point {
    let mut rng = cx.rng();
    let other = if forward[1].abs() < 0.9 { [0.0, 1.0, 0.0] } else { [1.0, 0.0, 0.0] };
    let tilted = turned(forward, unit(cross(forward, other)).unwrap_or(other), angle * rng.unit().sqrt());
    turned(tilted, forward, rng.range(0.0..std::f32::consts::TAU))
}
