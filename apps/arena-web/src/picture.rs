//! One frame, as the JSON that the page draws.

use arena::cinema::{Cinema, Screen};
use arena::controls::Button;
use arena::game::{Arena, Body, RADIUS, SIZE, WALLS};
use arena::gauges;
use arena::props::PLATFORM;
use precast::prelude::*;
use precast::{Participant, SceneActor};
use serde_json::{Value, json};

use crate::table::Table;

pub fn level() -> Value {
    json!({ "size": SIZE, "walls": WALLS, "radius": RADIUS, "platform": PLATFORM })
}

pub fn of(table: &Table, cinema: &Cinema, news: Vec<Value>) -> Value {
    let player = table.participant();
    let mut actors = Vec::new();
    if let Some(player) = player {
        let screen = cinema.screen(player);
        actors.extend(screen.scene().iter().map(|drawn| actor(table, player, screen, drawn)));
    }
    json!({
        "caption": cinema.caption(),
        "obstacle": table.obstacle(),
        "summary": table.summary(),
        "actors": actors,
        "me": player.and_then(|player| Some(hud(player.rules(), player.me()?))),
        "news": news,
    })
}

fn actor(table: &Table, player: &dyn Participant<Arena>, screen: Screen<'_>, drawn: &SceneActor<'_, Body>) -> Value {
    let kit = &player.rules().game().kit;
    let state = drawn.state();
    let kinds = [(kit.fighter, "fighter"), (kit.platform, "platform"), (kit.ball, "ball")];
    let kind = kinds.into_iter().find(|(tag, _)| state.has(*tag)).map_or("arrow", |(_, kind)| kind);
    json!({
        "id": drawn.id().to_string(),
        "kind": kind,
        "at": drawn.body().at,
        "ghost": table.truth(drawn.id()).filter(|_| matches!(screen, Screen::Live(_))).map(|truth| truth.body().at),
        "spotlit": screen.spotlight() == Some(drawn.id()),
        "facing": drawn.body().facing,
        "player": state.owner(),
        "mine": state.owner() == player.player(),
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
