//! The actions that every game has. Each is one call of `Cx`, or a few.

use std::time::Duration;

use super::action::{ActionCall, StepAction, Then};
use super::params::{Branch, Local, Param, Params, Toward};
use crate::base::codec::Payload;
use crate::base::id::{
    AbilityId, ActorId, AmountId, AttributeId, CooldownId, CueId, EffectId, Erased, EventId, ReasonId, TagId,
};
use crate::base::mark::DefinitionKind;
use crate::base::space::{Point, along};
use crate::gameplay::ability::{Grant, Refusal};
use crate::gameplay::effect::EffectSpec;
use crate::gameplay::filter::Filter;
use crate::gameplay::steps::{Absent, Charge, Datum, ParamDef, ParamKind};
use crate::gameplay::world::{Cx, Game, RulesBuilder};
use crate::rewind::Trace;

pub(super) fn register<G: Game>(rules: &mut RulesBuilder<G>) {
    prices(rules);
    effects(rules);
    attributes_and_tags(rules);
    messages(rules);
    abilities(rules);
    actors(rules);
    let (params, shooting) = Shooting::new();
    rules.step_action(params, shooting);
}

fn prices<G: Game>(rules: &mut RulesBuilder<G>) {
    let charging = |name, charge, doc| {
        let mut params = Params::new(name, doc);
        params.0.charge = Some(charge);
        params
    };
    let doc = "Pays the cost and starts the cooldown here, and not as the ability starts.";
    rules.action(charging("commit", Charge::Both, doc), |cx, _| cx.commit());
    let doc = "Pays the cost again. If that cannot be done, the ability is interrupted.";
    rules.action(charging("pay", Charge::Cost, doc), |cx, _| cx.pay());
    let doc = "Starts the cooldown here, and not as the ability starts.";
    rules.action(charging("start_cooldown", Charge::Cooldown, doc), |cx, _| cx.start_cooldown());

    let mut params = Params::new("require", "Refuses unless this holds, which undoes all since the last wait.");
    let condition = params.main::<bool>();
    let reason = params.add::<()>("reason", "What the player is told.", ParamKind::Reason, Absent::Nothing);
    rules.action(params, move |cx, call| match call.get(cx, condition)? {
        true => Ok(()),
        false => Err(call.handle(reason).map_or(Refusal::Condition, |(_, number)| ReasonId(number).into())),
    });
}

/// The parameters from which a spec is made.
#[derive(Clone, Copy)]
pub(super) struct SpecParams {
    effect: Param<EffectId>,
    amounts: Param<()>,
    stacks: Param<Option<f32>>,
}

impl SpecParams {
    pub(super) fn new(params: &mut Params) -> Self {
        let doc = "A value for each amount that the effect reads.";
        Self {
            effect: params.main(),
            amounts: params.add("amounts", doc, ParamKind::Numbers(DefinitionKind::Amount), Absent::Nothing),
            stacks: params.take("stacks", "How many stacks at once. The default is 1."),
        }
    }

    pub(super) fn spec<G: Game>(self, cx: &mut Cx<G>, call: &ActionCall<'_>) -> Result<EffectSpec, Refusal> {
        self.spec_from(cx, call, None)
    }

    /// It is this actor's own if `from` is gone.
    fn spec_from<G: Game>(
        self,
        cx: &mut Cx<G>,
        call: &ActionCall<'_>,
        from: Option<ActorId>,
    ) -> Result<EffectSpec, Refusal> {
        let effect = call.get(cx, self.effect)?;
        let mut spec = from.and_then(|from| cx.as_actor(from, |cx| cx.spec(effect))).unwrap_or_else(|| cx.spec(effect));
        for (amount, value) in call.table(self.amounts) {
            spec.set_amount(AmountId(*amount), call.number(cx, value)?);
        }
        Ok(spec.with_stacks(call.get(cx, self.stacks)?.map_or(1, |stacks| stacks as u16)))
    }
}

fn effects<G: Game>(rules: &mut RulesBuilder<G>) {
    let mut params = Params::new("apply", "Applies this effect.");
    let (spec, to) = (SpecParams::new(&mut params), params.take_or("to", ParamDef::LIVE_TARGET_OR_ME, "Who gets it."));
    let from = params.take::<Option<ActorId>>("from", "Who gets the credit, and whose attributes it reads.");
    rules.action(params, move |cx, call| {
        let from = call.get(cx, from)?;
        let (spec, target) = (spec.spec_from(cx, call, from)?, call.get(cx, to)?);
        cx.apply_spec(spec, target);
        Ok(())
    });

    let mut params = Params::new("remove", "Removes this effect or, for a tag, each effect that has or grants it.");
    let what = params.set_main::<()>(ParamKind::Handle(vec![DefinitionKind::Effect, DefinitionKind::Tag]));
    let from = params.recipient("from", "Who loses it.");
    let stacks = params.take::<Option<f32>>("stacks", "How many stacks of each. The default is all.");
    rules.action(params, move |cx, call| {
        let (target, stacks) = (call.get(cx, from)?, call.get(cx, stacks)?.map_or(u16::MAX, |stacks| stacks as u16));
        let is_meant = |effect: EffectId| match call.handle(what) {
            Some((DefinitionKind::Tag, tag)) => cx.effect_is(effect, TagId(tag)),
            named => named == Some((DefinitionKind::Effect, effect.0)),
        };
        let all = cx.actor(target).into_iter().flat_map(|actor| actor.effects());
        let meant: smallvec::SmallVec<[_; 8]> =
            all.filter(|it| is_meant(it.spec().effect())).map(|it| it.handle()).collect();
        meant.into_iter().for_each(|handle| _ = cx.remove_stacks(handle, stacks));
        Ok(())
    });
}

fn attributes_and_tags<G: Game>(rules: &mut RulesBuilder<G>) {
    type BaseWrite<G> = fn(&mut Cx<G>, ActorId, AttributeId, f32) -> f32;
    let changes: [(_, _, BaseWrite<G>); 2] = [
        ("add", "Adds to the base of each of these attributes.", |cx, id, it, by| cx.add_base(id, it, by)),
        ("set_base", "Sets the base of each of these attributes.", |cx, id, it, to| cx.set_base(id, it, to)),
    ];
    for (name, doc, change) in changes {
        let mut params = Params::new(name, doc);
        let values = params.set_main::<()>(ParamKind::Numbers(DefinitionKind::Attribute));
        let whose = params.recipient(if name == "add" { "to" } else { "of" }, "Whose attributes.");
        rules.action(params, move |cx, call| {
            let target = call.get(cx, whose)?;
            for (attribute, value) in call.table(values) {
                let value = call.number(cx, value)?;
                change(cx, target, AttributeId(*attribute), value);
            }
            Ok(())
        });
    }

    type Tagging<G> = fn(&mut Cx<G>, ActorId, TagId);
    let taggings: [(_, _, _, Tagging<G>); 2] = [
        ("add_tag", "to", "Adds this tag until `remove_tag`, even past the ability's end.", |cx, id, it| {
            cx.add_tag(id, it)
        }),
        ("remove_tag", "from", "Takes back one `add_tag`.", |cx, id, it| cx.remove_tag(id, it)),
    ];
    for (name, key, doc, change) in taggings {
        let mut params = Params::new(name, doc);
        let (tag, whose) = (params.main::<TagId>(), params.recipient(key, "Whose tag."));
        rules.action(params, move |cx, call| {
            let (target, tag) = (call.get(cx, whose)?, call.get(cx, tag)?);
            change(cx, target, tag);
            Ok(())
        });
    }
}

/// The parameters of an action that names a definition, and gives it a payload.
#[derive(Clone, Copy)]
struct PayloadParams {
    named: Param<()>,
    payload: Param<()>,
}

impl PayloadParams {
    fn new(params: &mut Params, kind: DefinitionKind) -> Self {
        Self {
            named: params.set_main(ParamKind::Handle(vec![kind])),
            payload: params.add(
                "with",
                "What it carries, if it carries anything.",
                ParamKind::Payload,
                Absent::Nothing,
            ),
        }
    }

    fn read<G: Game>(self, cx: &mut Cx<G>, call: &ActionCall<'_>) -> Result<(u16, Payload), Refusal> {
        let payload = match call.datum(cx, self.payload)? {
            Some(Datum::Number(number)) => Payload::encode(&number),
            Some(Datum::Vector(vector)) => Payload::encode(&vector),
            Some(Datum::Actor(actor)) => Payload::encode(&actor),
            Some(Datum::Time(_)) | None => Ok(Payload::default()),
        };
        call.handle(self.named).map(|(_, number)| number).zip(payload.ok()).ok_or(Refusal::BadState)
    }
}

fn messages<G: Game>(rules: &mut RulesBuilder<G>) {
    let mut params = Params::new("cue", "Plays this one-shot cue.");
    let cue = PayloadParams::new(&mut params, DefinitionKind::Cue);
    let on = params.take_or::<ActorId>("on", "me", "The actor that it plays on.");
    rules.action(params, move |cx, call| {
        let ((cue, payload), target) = (cue.read(cx, call)?, call.get(cx, on)?);
        cx.engine.play(target, CueId::new(cue), payload);
        Ok(())
    });

    let mut params = Params::new("send", "Sends this event.");
    let (event, to) = (PayloadParams::new(&mut params, DefinitionKind::Event), params.recipient("to", "Who gets it."));
    rules.action(params, move |cx, call| {
        let ((event, payload), target) = (event.read(cx, call)?, call.get(cx, to)?);
        cx.engine.signal(target, EventId::new(event), payload);
        Ok(())
    });
}

fn abilities<G: Game>(rules: &mut RulesBuilder<G>) {
    let mut params = Params::new("activate", "Activates another of this actor's abilities, if that can start.");
    let ability = PayloadParams::new(&mut params, DefinitionKind::Ability);
    rules.action(params, move |cx, call| {
        let (ability, arguments) = ability.read(cx, call)?;
        let _refused_like_any_press = cx.engine.activate_with(AbilityId::new(ability), &arguments);
        Ok(())
    });

    let mut params = Params::new("cancel", "Cancels this ability or, for a tag, each that is tagged with it.");
    let what = params.set_main::<()>(ParamKind::Handle(vec![DefinitionKind::Ability, DefinitionKind::Tag]));
    let of = params.take_or::<ActorId>("of", "me", "Whose ability.");
    rules.action(params, move |cx, call| {
        match (call.get(cx, of)?, call.handle(what)) {
            (actor, Some((DefinitionKind::Tag, tag))) => cx.cancel_tagged(actor, TagId(tag)),
            (actor, Some((_, ability))) => cx.cancel(actor, AbilityId::<Erased>::new(ability)),
            (_, None) => {}
        }
        Ok(())
    });

    let mut params = Params::new("refund", "Brings forward the cooldown of this ability, or this shared cooldown.");
    let what = params.set_main::<()>(ParamKind::Handle(vec![DefinitionKind::Ability, DefinitionKind::Cooldown]));
    let by = params.take::<Option<Duration>>("by", "By how many seconds. The default is all of it.");
    let of = params.take_or::<ActorId>("of", "source", "Whose cooldown.");
    rules.action(params, move |cx, call| {
        let (actor, by) = (call.get(cx, of)?, call.get(cx, by)?.unwrap_or(Duration::MAX));
        match call.handle(what) {
            Some((DefinitionKind::Cooldown, cooldown)) => cx.shorten_shared_cooldown(actor, CooldownId(cooldown), by),
            Some((_, ability)) => cx.shorten_cooldown(actor, AbilityId::<Erased>::new(ability), by),
            None => {}
        }
        Ok(())
    });

    let mut params = Params::new("grant", "Gives an actor this ability, or another level of it if it has it.");
    let (ability, to) = (params.main::<AbilityId<Erased>>(), params.recipient("to", "Who gets it."));
    let level = params.take_or::<f32>("level", "level", "Its level.");
    rules.action(params, move |cx, call| {
        let (ability, target, level) = (call.get(cx, ability)?, call.get(cx, to)?, call.get(cx, level)? as u16);
        match cx.actor(target).and_then(|actor| actor.grant(ability)).map(|grant| grant.id()) {
            Some(grant) => cx.set_level(target, grant, level),
            None => _ = cx.grant(target, Grant::new(ability).level(level)),
        }
        Ok(())
    });

    let mut params = Params::new("revoke", "Takes this ability away.");
    let (ability, from) = (params.main::<AbilityId<Erased>>(), params.recipient("from", "Who loses it."));
    rules.action(params, move |cx, call| {
        let (ability, target) = (call.get(cx, ability)?, call.get(cx, from)?);
        if let Some(grant) = cx.actor(target).and_then(|actor| actor.grant(ability)).map(|grant| grant.id()) {
            cx.revoke(target, grant);
        }
        Ok(())
    });
}

fn actors<G: Game>(rules: &mut RulesBuilder<G>) {
    let mut params = Params::new("despawn", "Removes this actor.");
    let actor = params.main::<ActorId>();
    rules.action(params, move |cx, call| call.get(cx, actor).map(|actor| cx.despawn(actor)));

    let mut params = Params::new("teleport", "Puts an actor at this point, whatever is in between.");
    let (point, who) = (params.main::<Point>(), params.take_or::<ActorId>("who", "me", "The actor that is moved."));
    rules.action(params, move |cx, call| {
        let (point, actor) = (call.get(cx, point)?, call.get(cx, who)?);
        let (game, place) = (cx.game(), cx.engine.placer().ok_or(Refusal::BadState)?);
        cx.as_actor(actor, |cx| {
            place(game, cx.body_mut(), point);
            cx.mark_teleport();
        });
        Ok(())
    });

    let mut params = Params::new("convert", "Puts this actor on another's team.");
    let (actor, to) = (params.main::<ActorId>(), params.take_or::<ActorId>("to", "me", "An actor of the new team."));
    rules.action(params, move |cx, call| {
        let (actor, member) = (call.get(cx, actor)?, call.get(cx, to)?);
        if let Some(team) = cx.actor(member).map(|member| member.team()) {
            cx.set_team(actor, team);
        }
        Ok(())
    });
}

struct Shooting {
    range: Param<f32>,
    toward: Param<Toward>,
    from: Param<Point>,
    radius: Param<f32>,
    hits: Param<Filter>,
    target: Local<ActorId>,
    point: Local<Point>,
    part: Local<f32>,
    on_hit: Param<Branch>,
    on_miss: Param<Branch>,
}

impl Shooting {
    fn new() -> (Params, Self) {
        let mut params = Params::new("shoot", "Traces this far, and meets the first hitbox as the player saw it.");
        let shooting = Self {
            range: params.main(),
            toward: params.direction("toward", "Which way."),
            from: params.take_or("from", "eyes(me)", "Where it starts."),
            radius: params.take_or("radius", "0", "How thick it is."),
            hits: params.filter("hits", Some("enemies"), "Whom it meets. It passes through all others."),
            target: params.local("target"),
            point: params.local("point"),
            part: params.local("part"),
            on_hit: params.branch(
                "on_hit",
                &["target", "point", "part"],
                "Steps with `target`, `point` and the hitbox's label as `part`.",
            ),
            on_miss: params.branch("on_miss", &["point"], "Steps with the `point` where it stopped."),
        };
        (params, shooting)
    }
}

impl<G: Game> StepAction<G> for Shooting {
    fn start(&self, cx: &mut Cx<G>, call: &mut ActionCall<'_>) -> Result<Then, Refusal> {
        let from = call.get(cx, self.from)?;
        let end = along(from, call.direction(cx, self.toward, from)?, call.get(cx, self.range)?.max(0.0));
        let trace = Trace::sweep(from, end, call.get(cx, self.radius)?.max(0.0)).ignoring(cx.me().instigator());
        let filter = call.filter(self.hits).ok_or(Refusal::BadState)?;
        let hit = cx.trace_as_owner(trace.first_only().meeting(filter))?.into_iter().next();
        call.set(self.point, hit.as_ref().map_or(end, |hit| hit.entry.point));
        let Some((target, label)) = hit.and_then(|hit| Some((hit.body?, hit.label))) else {
            return Ok(Then::Run(self.on_miss));
        };
        call.set(self.target, target);
        call.set(self.part, label.into());
        Ok(Then::Run(self.on_hit))
    }
}
