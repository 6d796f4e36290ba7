//! A player learns nothing of what they are not to see.

use precast::Migration;
use precast::transport::{Memory, Transport};

use super::field::*;

/// Connects `client`, plays for half a second, and returns every actor that it was ever told of.
fn visit(
    server: &mut Server<Field>,
    client: &mut Client<Field>,
    on_join: impl Fn(&mut Server<Field>, PlayerId),
) -> Vec<f32> {
    let [mut near, mut far] = [Memory::new(), Memory::new()];
    let connection = near.connect(&far);
    let (mut told, first) = (Vec::new(), server.tick().get());
    for frame in first..first + 30 {
        client.receive(&mut near);
        client.update(ticks(frame), 0.0, &mut ());
        client.send(&mut near);
        server.receive(&mut far);
        server.update(ticks(frame));
        server.send(&mut far);
        while let Some(event) = server.poll_event() {
            if let ServerEvent::Joined(player) = event {
                on_join(server, player);
            }
        }
        told.extend(client.actors().map(|actor| actor.body().at.get()[0]));
    }
    near.close(connection);
    server.receive(&mut far);
    server.update(ticks(first + 30));
    server.send(&mut far);
    told.sort_by(f32::total_cmp);
    told.dedup();
    told
}

#[test]
fn a_range_of_sight_and_an_interest_list_last_through_a_reconnect_and_a_save() {
    let (mut rules, field) = field();
    rules.locate(4.0, |body| body.at.get());
    let rules = rules.build(field).unwrap();
    let mut server = Server::new(rules.clone(), ServerConfig::default().ticks_per_update(1));
    let [near, dull, far] = [1.0, 2.0, 90.0].map(|x| server.spawn(at([x, 0.0, 0.0])));
    let mut client = Client::new(rules.clone(), ClientConfig::default());
    let limit = |server: &mut Server<Field>, player| {
        server.spawn(at([0.0; 3]).controlled_by(player));
        server.set_sight(player, Some(10.0));
        server.set_interest(player, Some(&[near, far]));
    };
    assert_eq!(visit(&mut server, &mut client, limit), [0.0, 1.0]);

    let seat = client.seat().unwrap();
    let come_back = |server: &mut Server<Field>| {
        visit(server, &mut Client::new(rules.clone(), ClientConfig::default().resume(seat)), |_, _| {})
    };
    assert_eq!(come_back(&mut server), [0.0, 1.0]);
    let save = server.save().unwrap();
    let load = || Server::load(rules.clone(), ServerConfig::default(), &save, &Migration::default()).unwrap();
    assert_eq!(come_back(&mut load()), [0.0, 1.0]);

    let mut changed_while_away = load();
    changed_while_away.set_interest(seat.player(), Some(&[dull, far]));
    assert_eq!(come_back(&mut changed_while_away), [0.0, 2.0]);
}

#[test]
fn ids_and_keys_do_not_count_hidden_spawns_and_edits() {
    let told = [0, 7].map(|hidden_spawns| {
        let (mut rules, field) = field();
        let glow = rules.effect("Glow", EffectDef::infinite());
        let mut game = start(rules, &field);
        let me = game.enter(at([0.0; 3]));
        let player = game.actor(me);
        for _ in 0..hidden_spawns {
            let ghost = game.add(at([0.0; 3]).tag(field.hidden));
            game.meddle(ghost, |cx| cx.body_mut().hits += 1);
            game.meddle(player, |_| {});
        }
        game.step();
        let seen = game.add(at([0.0; 3]).effect(glow));
        let applied = game.meddle(player, |cx| (cx.key(), cx.apply(glow, player).handle()));
        (seen, game.real(seen).effect(glow).unwrap().handle(), applied)
    });
    assert_eq!(told[0], told[1]);
}

#[test]
fn the_servers_spawns_keep_their_order_and_never_share_an_id_across_a_save() {
    let (rules, field) = field();
    let rules = rules.build(field).unwrap();
    let mut server = Server::new(rules.clone(), ServerConfig::default());
    let mut ids = Vec::new();
    for (frame, count) in [(0, 3), (1, 2000), (2, 1), (9, 3)] {
        server.update(ticks(frame));
        ids.extend((0..count).map(|_| server.spawn(at([0.0; 3]))));
    }
    let mut loaded =
        Server::load(rules, ServerConfig::default(), &server.save().unwrap(), &Migration::default()).unwrap();
    let next = [&mut server, &mut loaded]
        .map(|server| (server.spawn(at([0.0; 3])), server.edit(ids[2006], |cx| Ok(cx.key()))));
    assert_eq!(next[0], next[1]);
    ids.push(next[0].0);
    assert!(ids.is_sorted_by(|a, b| a < b));
}
