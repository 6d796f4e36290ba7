//! The actions that make something last: a held effect, a lasting cue, and new actors.

use std::time::Duration;

use super::action::ActionCall;
use super::basics::SpecParams;
use super::params::{Local, Param, Params};
use crate::base::id::{ActorId, AttributeId, LastingCueId};
use crate::base::mark::DefinitionKind;
use crate::base::space::Point;
use crate::gameplay::ability::Refusal;
use crate::gameplay::lasting_cue::CueSpec;
use crate::gameplay::steps::{Absent, Datum, HeldKind, Operand, ParamKind};
use crate::gameplay::world::{Cx, Game, RulesBuilder, Spawn};

/// Lets a step hold something for some steps only. The action puts the actor that it is on into the local.
fn scope(params: &mut Params, holding: HeldKind) -> Local<Option<ActorId>> {
    let doc = "It lasts for these steps. Without them, it lasts until the ability ends.";
    params.add::<()>("do", doc, ParamKind::Scope(holding), Absent::Nothing);
    params.local("holder")
}

pub(super) fn register<G: Game>(rules: &mut RulesBuilder<G>) {
    let mut params = Params::new("hold", "Keeps this effect on an actor.");
    let (spec, on) = (SpecParams::new(&mut params), params.take_or::<ActorId>("on", "me", "Who has it."));
    let bearer = scope(&mut params, HeldKind::Effect);
    rules.action(params, move |cx, call| {
        let (spec, target) = (spec.spec(cx, call)?, call.get(cx, on)?);
        let handle = cx.hold_spec(spec, target).handle();
        call.set(bearer, handle.map(|_| target));
        Ok(())
    });

    let mut params = Params::new("show", "Shows this lasting cue on the running actor.");
    let cue = params.main::<LastingCueId>();
    let payload = params.add::<()>("with", "A value for it to carry.", ParamKind::Payload, Absent::Nothing);
    let length = params.take::<Option<Duration>>("for", "It finishes by itself after this many seconds.");
    let bearer = scope(&mut params, HeldKind::Cue);
    rules.action(params, move |cx, call| {
        let cue = call.get(cx, cue)?;
        let spec = match call.datum(cx, payload)? {
            Some(Datum::Number(number)) => cue.with(&number),
            Some(Datum::Vector(vector)) => cue.with(&vector),
            Some(Datum::Actor(actor)) => cue.with(&actor),
            Some(Datum::Time(_)) | None => cue.into(),
        };
        let spec = call.get(cx, length)?.into_iter().fold(spec, CueSpec::lasting);
        cx.hold_cue(spec);
        call.set(bearer, Some(cx.id()));
        Ok(())
    });

    let mut params = Params::new("summon", "Adds this actor, and keeps it.");
    let held = scope(&mut params, HeldKind::Spawn);
    let summoning = SpawnParams::new(&mut params);
    let doc = "It has the running actor's body on each tick, as a shield does.";
    let carried = params.add::<bool>("carried", doc, ParamKind::Carries, Absent::Nothing);
    rules.action(params, move |cx, call| {
        let body = if call.get(cx, carried)? { cx.body().clone() } else { summoning.body(cx, call)? };
        let spawn = summoning.spawn(cx, call, body)?;
        let id = cx.hold_spawn(spawn);
        call.set(held, Some(id));
        call.set(summoning.made, id);
        Ok(())
    });

    let mut params = Params::new("spawn", "Adds this actor, which outlives the ability.");
    let spawning = SpawnParams::new(&mut params);
    let doc = "What it does. It is `me` in these steps, and is despawned when they are over.";
    let steps = params.add("steps", doc, ParamKind::Sequel { has_target: false }, Absent::Nothing);
    rules.action(params, move |cx, call| {
        let body = spawning.body(cx, call)?;
        let spawn = spawning.spawn(cx, call, body)?;
        let id = cx.spawn(spawn);
        call.set(spawning.made, id);
        if let Some(sequel) = call.sequel(cx, steps) {
            cx.as_actor(id, |cx| cx.run_sequel(sequel, None));
        }
        Ok(())
    });
}

#[derive(Clone, Copy)]
struct SpawnParams {
    blueprint: Param<()>,
    at: Param<Option<Point>>,
    attributes: Param<()>,
    made: Local<ActorId>,
}

impl SpawnParams {
    /// A new actor counts for this much of the limit of work.
    const EFFORT: usize = 100;

    fn new(params: &mut Params) -> Self {
        let (kind, made) = (ParamKind::Numbers(DefinitionKind::Attribute), params.local("made"));
        params.output("as", made, "A name for it in the steps that follow.");
        Self {
            blueprint: params.set_main(ParamKind::Blueprint),
            at: params.take("at", "Where. The default is where the running actor is."),
            attributes: params.add("attributes", "Bases, in place of its blueprint's.", kind, Absent::Nothing),
            made,
        }
    }

    fn body<G: Game>(self, cx: &mut Cx<G>, call: &ActionCall<'_>) -> Result<G::Body, Refusal> {
        let mut body = G::Body::default();
        if let Some(point) = call.get(cx, self.at)?.or_else(|| cx.locate(cx.body())) {
            cx.engine.placer().ok_or(Refusal::BadState)?(cx.game(), &mut body, point);
        }
        Ok(body)
    }

    fn spawn<G: Game>(self, cx: &mut Cx<G>, call: &ActionCall<'_>, body: G::Body) -> Result<Spawn<G::Body>, Refusal> {
        let Operand::Blueprint(name) = call.operand(self.blueprint) else { return Err(Refusal::BadState) };
        let mut spawn = cx.engine.blueprint(name).ok_or(Refusal::BadState)?.clone().with_body(body);
        for (attribute, value) in call.table(self.attributes) {
            spawn = spawn.attribute(AttributeId(*attribute), call.number(cx, value)?);
        }
        // A table has no order, and a maximum must be raised before what it limits.
        let order = &cx.engine.defs().attribute_order;
        spawn.attributes.sort_by_key(|(attribute, _)| order.iter().position(|it| it == attribute));
        // Past the limit, the next step is refused.
        cx.engine.exert(Self::EFFORT);
        Ok(spawn)
    }
}
