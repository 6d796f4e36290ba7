//! A projectile that a step fires, and that runs steps when it hits.

use precast::prelude::*;
use precast::{FilterRef, Params, Sequel, StageId, Vantage};
use serde::{Deserialize, Serialize};

use crate::deflect::{Course, Strike, send_back};
use crate::flight::{Flight, Motion, Sizes};
use crate::space::Space;

pub(super) fn register<G: Space>(rules: &mut RulesBuilder<G>) {
    let (course, strikes) = (Course::event(rules), Strike::stage(rules));
    let flying =
        rules.ability("Steps.Bolt", AbilityDef::new(Bolting { course, strikes }).pressable(false).ticks_last());
    let deflecting = rules.effect("Steps.Deflect", EffectDef::infinite());
    rules.join(strikes, deflecting, send_back);

    let mut params = Params::new("bolt", "Fires a bolt at this speed. The steps go on at once.");
    let (speed, toward) = (params.main::<f32>(), params.direction("toward", "Which way."));
    let from = params.take_or::<[f32; 3]>("from", "eyes(me)", "Where it starts.");
    let range = params.range("range", "It flies for as long as this distance takes.");
    let radius = params.take_or::<f32>("radius", "0.25", "Its own size.");
    let hits = params.filter("hits", Some("enemies"), "Whom it meets. It passes through all others.");
    let pierce = params.take_or::<f32>("pierce", "0", "How many it passes through after hitting them.");
    let gravity = params.take_or::<f32>("gravity", "0", "How fast it gathers speed downwards.");
    let homing = params.take_or::<f32>("homing", "0", "How fast it turns to the nearest target, in radians a second.");
    let bounces = params.take_or::<f32>("bounces", "0", "How often it bounces off the level.");
    let tag = params.take::<Option<TagId>>("tag", "A tag for its actor, by which the game draws it.");
    let made = params.local::<ActorId>("made");
    params.output("as", made, "A name for its actor in the steps that follow.");
    let on_hit = params.sequel("on_hit", "Steps for when it hits `target`. `me` is the bolt, and `source` its caster.");
    let on_miss =
        params.untargeted_sequel("on_miss", "Steps for when it meets the level or runs out. `me` is the bolt.");
    rules.action(params, move |cx, call| {
        let (from, speed, range) = (call.get(cx, from)?, call.get(cx, speed)?, call.get(cx, range)?.max(0.0));
        if speed <= 0.0 {
            return Err(Refusal::BadArguments);
        }
        let mut flight = Flight::new(call.direction(cx, toward, from)?, speed, call.get(cx, bounces)? as u8);
        flight.sizes = Some(Sizes {
            lifetime: range / speed,
            radius: call.get(cx, radius)?.max(0.0),
            gravity: call.get(cx, gravity)?,
            turn_rate: call.get(cx, homing)?,
            homing_range: range,
            elasticity: 1.0,
            blast_radius: 0.0,
        });
        let (pierces, tag) = (call.get(cx, pierce)? as u8, call.get(cx, tag)?);
        let mut body = G::Body::default();
        cx.game().place(&mut body, from);
        let id = cx.spawn(tag.into_iter().fold(Spawn::new(body).intangible().grant(flying), Spawn::tag));
        call.set(made, id);
        let (on_hit, on_miss) = (call.sequel(cx, on_hit), call.sequel(cx, on_miss));
        let bolt = Bolt { flight, targets: call.keep_filter(hits), pierces, pierced: Vec::new(), on_hit, on_miss };
        cx.as_actor(id, |cx| cx.activate(flying, bolt)).unwrap_or(Ok(()))
    });
}

#[derive(Serialize, Deserialize)]
struct Bolt {
    flight: Flight,
    targets: FilterRef,
    /// How many more it passes through.
    pierces: u8,
    pierced: Vec<ActorId>,
    on_hit: Option<Sequel>,
    on_miss: Option<Sequel>,
}

struct Bolting {
    course: EventId<Course>,
    strikes: StageId<Strike>,
}

impl Bolting {
    fn fly<G: Game>(&self, cx: &Cx<G>, bolt: Bolt) -> Step<Bolt> {
        let left = bolt.flight.time_left(cx, bolt.flight.sizes.unwrap_or_default());
        Step::wait(bolt).after(left).until_event(self.course).ticking()
    }
}

impl<G: Space> Ability<G> for Bolting {
    type Args = Bolt;
    type State = Bolt;

    fn activate(&self, cx: &mut Cx<G>, bolt: Bolt) -> Result<Step<Bolt>, Refusal> {
        Ok(self.fly(cx, bolt))
    }

    fn tick(&self, cx: &mut Cx<G>, bolt: &mut Bolt) -> Flow {
        let (Some(targets), Some(sizes)) = (cx.kept_filter(bolt.targets), bolt.flight.sizes) else { return Flow::Wake };
        let gravity = (sizes.gravity != 0.0).then(|| cx.game().up().map(|part| -part));
        let homes = sizes.turn_rate > 0.0;
        let motion =
            Motion { targets, vantage: Vantage::Owner, gravity, homes, has_fuse: false, spared: &bolt.pierced };
        motion.advance(cx, &mut bolt.flight, sizes)
    }

    fn resume(&self, cx: &mut Cx<G>, mut bolt: Bolt, wake: Wake) -> Result<Step<Bolt>, Refusal> {
        if let Some(course) = wake.payload(self.course).or_else(|| bolt.flight.deflection(cx, self.strikes)) {
            bolt.flight.take_course(cx, course, bolt.flight.sizes.unwrap_or_default());
            bolt.pierced.clear();
            return Ok(self.fly(cx, bolt));
        }
        let struck = bolt.flight.struck.take();
        let is_stopped = struck.is_none_or(|struck| cx.actor(struck).is_some_and(|struck| struck.is_obstacle()));
        if let Some(sequel) = if struck.is_some() { bolt.on_hit.clone() } else { bolt.on_miss.take() } {
            cx.run_sequel(sequel, struck);
        }
        if is_stopped || bolt.pierces == 0 {
            return Ok(Step::end());
        }
        bolt.pierces -= 1;
        bolt.pierced.extend(struck);
        Ok(self.fly(cx, bolt))
    }

    fn end(&self, cx: &mut Cx<G>, _: Waited<Bolt>, _: Ending) {
        cx.despawn_if_idle();
    }
}
