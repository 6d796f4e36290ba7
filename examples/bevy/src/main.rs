//! A dedicated server and a client as two headless Bevy apps. One blink is confirmed, and one is rejected.

mod game;

use std::error::Error;

use bevy_app::prelude::*;
use bevy_ecs::prelude::*;
use bevy_time::TimeUpdateStrategy;
use precast::Spawn;
use precast::prelude::*;
use precast::transport::{Link, Memory};
use precast_bevy::{Abilities, Actor, Attributes, Body, CuePlayed, FromServer, PrecastPlugin, Session, Settled, Wire};

use crate::game::{Toast, Wizards};

fn seat(event: On<FromServer>, mut session: ResMut<Session<Wizards>>) {
    if let (ServerEvent::Joined(player), Some(server)) = (&event.0, session.server_mut()) {
        server.spawn(Spawn::default().controlled_by(*player).grant(server.rules().game().blink));
    }
}

/// Stands in for an enemy, who stuns the player just before their second blink.
fn stun(mut frame: Local<u32>, mut session: ResMut<Session<Wizards>>, actors: Query<&Actor>) -> Result {
    *frame += 1;
    let Some(server) = session.server_mut().filter(|_| *frame == 120) else { return Ok(()) };
    for actor in actors {
        server.edit(actor.id(), |cx| {
            cx.add_tag(cx.id(), cx.game().stunned);
            Ok(())
        })?;
    }
    Ok(())
}

/// Stands in for a keyboard.
fn press(mut frame: Local<u32>, mut abilities: Abilities<Wizards>) -> Result {
    *frame += 1;
    if let Some(blink) = abilities.rules().map(|rules| rules.game().blink).filter(|_| matches!(*frame, 60 | 120)) {
        abilities.activate(blink, ())?;
    }
    Ok(())
}

fn hear(played: On<CuePlayed>, session: Res<Session<Wizards>>) {
    println!("{} plays", session.rules().name(played.cue.id()));
}

fn watch(
    mut verdicts: MessageReader<Settled>,
    toasts: Query<&Toast, Added<Toast>>,
    wizard: Single<(&Body<Wizards>, &Attributes)>,
    session: Res<Session<Wizards>>,
) {
    let (at, attributes) = *wizard;
    for Settled { verdict, .. } in verdicts.read() {
        let word = if verdict.is_confirmed() { "confirmed" } else { "rejected" };
        println!("{word}, at {:.0} with {} mana", **at, attributes.get(session.rules().game().mana));
    }
    for Toast(why) in toasts {
        println!("toast: {}", session.rules().explain(why));
    }
}

fn app(session: Session<Wizards>) -> App {
    let mut app = App::new();
    app.add_plugins(PrecastPlugin::<Wizards>::default())
        .insert_resource(TimeUpdateStrategy::ManualDuration(Duration::from_secs(1) / 60))
        .insert_resource(session);
    app
}

fn main() -> Result<(), Box<dyn Error>> {
    let rules = game::rules()?;
    let (near, far) = (Memory::new(), Memory::new());
    near.connect(&far);
    let mut server = app(Session::dedicated(Server::new(rules.clone(), ServerConfig::default()), Wire::new(far)));
    server.add_observer(seat).add_systems(Update, stun);
    let wire = Wire::simulated(near, Link::ping(200), 1);
    let mut client = app(Session::join(Client::new(rules, ClientConfig::default()), wire));
    client.add_observer(hear).add_systems(Update, (watch, press).chain());
    for _ in 0..180 {
        server.update();
        client.update();
    }
    Ok(())
}
