//! One frame, as the JSON that the page draws.

use arena::cinema::Cinema;
use arena::controls::Button;
use arena::game::{Arena, Body, RADIUS, SIZE, WALLS};
use arena::gauges;
use arena::props::PLATFORM;
use precast::prelude::*;
use precast::{Scene, SceneActor};
use serde_json::{Value, json};

use crate::table::Table;

pub fn level() -> Value {
    json!({ "size": SIZE, "walls": WALLS, "radius": RADIUS, "platform": PLATFORM })
}

/// `actors` are those on the screen.
pub fn of(table: &Table, cinema: &Cinema, actors: Vec<(ActorId, Value)>, news: Vec<Value>) -> Value {
    let player = table.participant();
    let with_ghost = |(id, mut actor): (ActorId, Value)| {
        actor["ghost"] = json!(table.truth(id).filter(|_| cinema.is_live()).map(|truth| truth.body().at));
        actor
    };
    let actors: Vec<_> = actors.into_iter().map(with_ghost).collect();
    json!({
        "caption": cinema.caption(),
        "obstacle": table.obstacle(),
        "summary": table.summary(),
        "actors": actors,
        "me": player.and_then(|player| Some(hud(player.rules(), player.me()?))),
        "news": news,
    })
}

/// The actors of a client, a mesh, a replay or a kill cam.
pub fn actors(scene: &Scene<'_, Arena>, me: Option<PlayerId>) -> Vec<(ActorId, Value)> {
    scene.into_iter().map(|drawn| (drawn.id(), actor(scene, me, &drawn))).collect()
}

fn actor(scene: &Scene<'_, Arena>, me: Option<PlayerId>, drawn: &SceneActor<'_, Body>) -> Value {
    let kit = &scene.rules().game().kit;
    let state = drawn.state();
    let kinds = [(kit.fighter, "fighter"), (kit.platform, "platform"), (kit.ball, "ball")];
    let kind = kinds.into_iter().find(|(tag, _)| state.has(*tag)).map_or("arrow", |(_, kind)| kind);
    json!({
        "id": drawn.id().to_string(),
        "kind": kind,
        "at": drawn.body().at,
        "spotlit": scene.viewpoint() == Some(drawn.id()) && state.owner() != me,
        "facing": drawn.body().facing,
        "player": state.owner(),
        "mine": state.owner() == me,
        "alive": state.has(kit.alive),
        "health": state.get(kit.health),
        "kills": state.get(kit.kills),
        "shielded": state.get(kit.barrier) > 0.0,
        "stunned": state.has(kit.stunned),
        "slowed": state.has(kit.slowed),
        "healing": state.lasting_cues().any(|cue| cue == kit.healing),
    })
}

fn hud(rules: &Rules<Arena>, me: ActorRef<'_, Body>) -> Value {
    let kit = &rules.game().kit;
    let slot = |button: Button| {
        let grant = me.grant(button.ability(kit))?;
        let is_active = me.activation(grant.ability()).is_some();
        let count = match button {
            Button::Rifle => Some(gauges::rounds_left(grant)),
            Button::Dash => Some(grant.charges().into()),
            _ => None,
        };
        Some(json!({
            "active": is_active,
            "ready": is_active || grant.can_activate().is_ok(),
            "recharged": grant.recharge().map_or(1.0, |it| it.fraction()),
            "seconds": grant.cooldown().map(|it| it.left().as_secs_f32()),
            "count": count,
        }))
    };
    let timers: Vec<_> = gauges::timers(rules, me).map(|(name, it)| (name, it.left().as_secs_f32())).collect();
    json!({
        "health": me.get(kit.health),
        "energy": me.get(kit.energy),
        "barrier": me.get(kit.barrier),
        "slots": Button::ALL.map(slot),
        "cast": gauges::cast(kit, me),
        "timers": timers,
    })
}
