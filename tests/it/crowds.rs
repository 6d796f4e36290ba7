//! Updates that are larger than a datagram, links that are smaller than the budget, and where the bytes go.

use std::collections::VecDeque;

use precast::ListenServer;
use precast::transport::{Channel, MAX_DATAGRAM, Memory, NetEvent, Transport};

use crate::support::swarm::*;
use crate::support::ticks;

fn config(bytes_per_second: u32) -> ServerConfig {
    ServerConfig::default().ticks_per_update(3).bytes_per_second(bytes_per_second).seed(0)
}

/// They stand in a row from the origin, a unit apart, and each costs about 12 bytes an update.
fn add_noise(server: &mut Server<Swarm>, count: u64) -> Vec<ActorId> {
    (0..count).map(|index| server.spawn(noisy(index as f32, index))).collect()
}

fn crowded(budget: u32, link: Link, count: u64) -> (Match<Swarm>, Tester, Vec<ActorId>) {
    let mut game = Match::with_config(swarm().build(Swarm).unwrap(), config(budget), 0);
    let me = game.join(link, Spawn::default());
    let crowd = add_noise(game.server_mut(), count);
    (game, me, crowd)
}

fn bytes_per_second(game: &mut Match<Swarm>, me: Tester, seconds: u64) -> u64 {
    let before = game.client(me).stats().bytes_received;
    game.run(60 * seconds);
    (game.client(me).stats().bytes_received - before) / seconds
}

/// By how many ticks the client's state of `actor` is behind the server, on average.
fn mean_age(game: &Match<Swarm>, me: Tester, actors: &[ActorId]) -> u64 {
    let age = |id: &ActorId| game.server().tick().get() - game.client(me).actor(*id).unwrap().body().tick();
    actors.iter().map(age).sum::<u64>() / actors.len() as u64
}

#[test]
fn a_thousand_moving_actors_are_all_fresh_when_the_budget_has_room_for_them() {
    let (mut game, me, crowd) = crowded(400_000, Link::ping(100), 1000);
    game.run(60);
    let client = game.client(me);
    assert!(crowd.iter().all(|id| client.actor(*id).unwrap().body().tick() == client.confirmed_tick().get()));
}

#[test]
fn a_large_budget_is_spent_and_not_overspent_and_ordinary_loss_does_not_cut_it() {
    let (mut game, me, _) = crowded(128_000, Link::ping(100).jitter(20).loss(0.05), 1000);
    game.run(60);
    let received = bytes_per_second(&mut game, me, 6);
    assert!((115_000..128_000).contains(&received), "{received}");
}

#[test]
fn each_datagram_of_an_update_is_of_use_alone_and_what_is_predicted_is_all_in_one() {
    let rules = swarm().build(Swarm).unwrap();
    let (mut up, mut down) = (Memory::new(), Memory::new());
    down.connect(&up);
    let mut server = Server::new(rules.clone(), config(400_000));
    let mut client = Client::new(rules, ClientConfig::default());
    let crowd = add_noise(&mut server, 500);
    let foreseen = [0, 1, 2].map(|seed| server.spawn(noisy(0.0, seed).foreseen()));
    let mut fresh_counts = Vec::new();
    for frame in 0..150 {
        server.receive(&mut up);
        server.update(ticks(frame));
        server.send(&mut up);
        let mut arrivals: Vec<_> = std::iter::from_fn(|| down.poll()).collect();
        let is_sifted = frame >= 60 && !arrivals.is_empty();
        if is_sifted {
            let is_small = |event: &_| matches!(event, NetEvent::Received(_, Channel::Datagram, bytes) if bytes.len() <= MAX_DATAGRAM);
            assert!(arrivals.len() > 4 && arrivals.iter().all(is_small));
            arrivals = vec![arrivals.swap_remove(fresh_counts.len() % 4)];
        }
        arrivals.into_iter().for_each(|event| client.handle(event));
        client.update(ticks(frame), (), &mut ());
        client.send(&mut down);
        if is_sifted {
            let tick_of = |id: &ActorId| client.confirmed(*id).unwrap().body().tick();
            assert!(foreseen.iter().all(|id| tick_of(id) == client.confirmed_tick().get()));
            fresh_counts.push(crowd.iter().filter(|id| tick_of(id) == server.tick().get()).count());
            // Losing so much would soon have the server send less.
            if fresh_counts.len() == 4 {
                break;
            }
        }
    }
    assert!(fresh_counts.len() == 4 && fresh_counts.iter().all(|count| (50..130).contains(count)), "{fresh_counts:?}");
}

#[test]
fn in_a_large_lossy_fight_each_cue_plays_once_on_an_actor_that_is_drawn_where_it_happened() {
    let mut rules = swarm();
    let pop = rules.cue::<f32>("Pop");
    let mut game = Match::with_config(rules.build(Swarm).unwrap(), config(400_000), 0);
    let me = game.join(Link::ping(150).loss(0.08), Spawn::default());
    add_noise(game.server_mut(), 300);
    let (mut bolts, mut popped, mut heard) = (VecDeque::new(), Vec::new(), Vec::new());
    for frame in 0..700 {
        if frame < 600 {
            bolts.push_back(game.server_mut().spawn(mote([0.0; 3], 1.0)));
        }
        // Each pops once in flight, and again as it ends.
        for (age, ends) in [(5, false), (24, true)] {
            let Some(&bolt) = bolts.len().checked_sub(age).map(|index| &bolts[index]).filter(|_| frame < 600) else {
                continue;
            };
            let play = |cx: &mut Cx<Swarm>| {
                cx.cue_on(bolt, pop, cx.body().at.get()[0]);
                ends.then(|| cx.despawn(bolt));
                Ok(())
            };
            popped.extend(game.server_mut().edit(bolt, play).ok().map(|()| bolt));
        }
        game.step();
        for event in game.take_events(me) {
            let Event::Cue(cue) = event else { continue };
            let drawn = game.client(me).drawn(cue.target()).expect("it is drawn").at.get()[0];
            assert!((drawn - cue.payload(pop).unwrap()).abs() < 3.0, "{cue:?} at {drawn}");
            heard.push(cue.target());
        }
    }
    popped.sort();
    heard.sort();
    assert!(popped.len() > 800);
    assert_eq!(heard, popped);
}

#[test]
fn a_link_that_carries_less_than_the_budget_gets_less_with_no_queue_and_the_nearest_stay_fresh() {
    let thin = Link::ping(100).bandwidth(40_000);
    let (mut game, me, crowd) = crowded(256_000, thin, 600);
    let player = game.player(me);
    game.server_mut().set_sight(player, Some(600.0));
    game.run(240);
    let (mut delay, mut near, mut far) = (0, 0, 0);
    let (sent, received) = (game.server().stats(player).unwrap().bytes_sent, game.client(me).stats().bytes_received);
    for _ in 0..60 {
        game.run(7);
        delay += game.server().tick().since(game.client(me).confirmed_tick());
        near += mean_age(&game, me, &crowd[..30]);
        far += mean_age(&game, me, &crowd[570..]);
    }
    let stats = game.server().stats(player).unwrap();
    let [sent, received] =
        [stats.bytes_sent - sent, game.client(me).stats().bytes_received - received].map(|it| it / 7);
    assert!(stats.throttled_to.is_some() && received > 32_000 && sent < 42_000, "{sent} {received}");
    // The link itself takes 3 ticks, updates are 3 apart, and a full queue would add 15.
    assert!(delay / 60 <= 10 && near / 60 <= 13 && far > 2 * near, "{delay} {near} {far}");

    game.set_link(me, Link::ping(100));
    game.run(600);
    assert_eq!(game.server().stats(player).unwrap().throttled_to, None);
}

#[test]
fn a_listen_servers_own_player_has_no_budget() {
    let mut host = ListenServer::offline(swarm().build(Swarm).unwrap(), config(1000));
    let crowd = add_noise(host.server_mut(), 6000);
    (0..12).for_each(|frame| host.update(ticks(frame), (), &mut ()));
    let client = host.client();
    assert!(crowd.iter().all(|id| client.actor(*id).unwrap().body().tick() == client.confirmed_tick().get()));
}

#[test]
fn an_update_of_thirty_datagrams_arrives_whole_over_quic() {
    let mut game = Match::over_quic(swarm().build(Swarm).unwrap(), config(1_000_000).ticks_per_update(12), 0).unwrap();
    let me = game.join(Link::default(), Spawn::default());
    let crowd = add_noise(game.server_mut(), 2500);
    game.run_until(|game| {
        let client = game.client(me);
        let is_fresh =
            |id: &ActorId| client.actor(*id).is_some_and(|it| it.body().tick() == client.confirmed_tick().get());
        crowd.iter().all(is_fresh)
    });
}

#[test]
fn a_body_that_moves_as_its_last_step_did_costs_under_four_bits_an_update() {
    let cost = |bolts: u64| {
        let (mut game, me, _) = crowded(64_000, Link::ping(100), 0);
        for index in 0..bolts {
            game.server_mut().spawn(mote([-20.0, 3.0, index as f32], 0.3 + index as f32 / 100.0));
        }
        game.run(60);
        bytes_per_second(&mut game, me, 2)
    };
    let bits_each = 8.0 * (cost(400) - cost(0)) as f32 / 400.0 / 20.0;
    assert!((1.0..4.0).contains(&bits_each), "{bits_each}");
}

#[test]
fn threads_send_the_same_bytes_as_one() {
    let play = |parallel| {
        let mut rules = swarm();
        let pop = rules.cue("Pop");
        let rules = rules.build(Swarm).unwrap();
        let mut net = Memory::new();
        let mut server = Server::new(rules.clone(), config(50_000).parallel(parallel));
        let mut clients =
            Vec::from_iter((0..6).map(|_| (Client::new(rules.clone(), ClientConfig::default()), Memory::new())));
        clients.iter().for_each(|(_, end)| _ = end.connect(&net));
        let crowd = add_noise(&mut server, 250);
        server.spawn(noisy(0.0, 0).foreseen());
        let mut datagrams = Vec::new();
        for (frame, &someone) in crowd[..90].iter().enumerate() {
            server.edit(someone, |cx| Ok((cx.cue(pop), cx.spawn(mote([0.0; 3], 1.0))))).unwrap();
            server.receive(&mut net);
            server.update(ticks(frame as u64));
            server.send(&mut net);
            for (index, (client, end)) in clients.iter_mut().enumerate() {
                while let Some(event) = end.poll() {
                    if let NetEvent::Received(_, Channel::Datagram, bytes) = &event {
                        datagrams.push(bytes.clone());
                        // Each loses others, so that they need different entries.
                        if datagrams.len() % (index + 7) == 0 {
                            continue;
                        }
                    }
                    client.handle(event);
                }
                client.update(ticks(frame as u64), (), &mut ());
                client.send(end);
            }
        }
        datagrams
    };
    let alone = play(false);
    assert!(alone.len() > 400 && alone == play(true));
}

#[test]
fn the_byte_report_names_the_kind_field_effect_and_cue_that_cost_most() {
    let mut rules = swarm();
    let [heat, _] = ["Heat", "Cold"].map(|name| rules.attribute(name, Attribute::new(0.0)));
    let [loud, quiet] = ["Loud", "Quiet\nCue"].map(|name| rules.cue::<Vec<u8>>(name));
    let mark = rules.effect("Mark", EffectDef::timed(0.2));
    let mut game = Match::with_config(rules.build(Swarm).unwrap(), config(64_000), 0);
    let [me, other] = [(); 2].map(|()| game.join(Link::ping(50), Spawn::default()));
    let crowd = add_noise(game.server_mut(), 20);
    let bolt = game.server_mut().spawn(mote([0.0; 3], 1.0));
    game.run(30);
    assert!(game.server_mut().take_byte_report().is_none());

    let sent = |game: &Match<Swarm>| {
        [me, other].map(|it| game.server().stats(game.player(it)).unwrap().bytes_sent).iter().sum::<u64>()
    };
    let before = sent(&game);
    game.server_mut().count_bytes(|actor| if actor.body().speed == 0.0 { "noisy" } else { "bolt" });
    game.server_mut().edit(bolt, |cx| Ok(cx.add_base(bolt, heat, 1.0))).unwrap();
    for &id in &crowd[..4] {
        let stir = |cx: &mut Cx<Swarm>| {
            cx.cue_on(id, loud, vec![7; 100]);
            cx.cue_on(id, quiet, vec![]);
            cx.add_base(id, heat, 1.5);
            Ok(cx.apply(mark, id))
        };
        game.server_mut().edit(id, stir).unwrap();
        game.run(15);
    }
    let report = game.server_mut().take_byte_report().unwrap();
    let names = |rows: &mut dyn Iterator<Item = (&str, u64)>| rows.map(|row| row.0.to_owned()).collect::<Vec<_>>();
    let sum = |rows: &mut dyn Iterator<Item = (&str, u64)>| rows.map(|row| row.1).sum::<u64>();
    assert_eq!(report.total(), sent(&game) - before);
    assert_eq!(names(&mut report.kinds()), ["noisy", "bolt"]);
    assert_eq!(names(&mut report.cues()), ["Loud", "Quiet\nCue"]);
    assert_eq!(names(&mut report.effects()), ["Mark"]);
    let fields = names(&mut report.fields());
    assert!(fields[0] == "body.noise" && fields.contains(&"attribute Heat".into()), "{fields:?}");
    assert!(!fields.iter().any(|name| name == "attribute Cold" || name == "body.at"), "{fields:?}");
    let states = sum(&mut report.kinds());
    assert!(states.abs_diff(sum(&mut report.fields()) + sum(&mut report.effects())) < 5);
    assert!((report.total() * 8 / 10..report.total()).contains(&(states + sum(&mut report.cues()))));
    assert!(report.to_string().contains("%  Quiet\\nCue\n"), "{report}");
}

#[test]
fn an_actor_that_has_stood_still_for_long_is_not_sent_whole_when_it_moves() {
    let mut rules = swarm();
    let mark = rules.effect("Mark", EffectDef::infinite());
    let mut game = Match::with_config(rules.build(Swarm).unwrap(), config(64_000), 0);
    let me = game.join(Link::ping(100), Spawn::default());
    let statue = game.server_mut().spawn((0..15).fold(Spawn::default(), |spawn, _| spawn.effect(mark)));
    game.run(600);
    let idle = bytes_per_second(&mut game, me, 1);
    put(game.server_mut(), statue, [1.0, 0.0, 0.0]);
    assert!(bytes_per_second(&mut game, me, 1) < idle + 60);
    assert_eq!(game.client(me).actor(statue).unwrap().body().at.get(), [1.0, 0.0, 0.0]);
}

#[test]
fn updates_go_on_after_a_long_outage_when_what_is_predicted_is_too_large_for_a_datagram() {
    let (mut game, me, _) = crowded(64_000, Link::ping(100), 0);
    (0..200).for_each(|seed| _ = game.server_mut().spawn(noisy(0.0, seed).foreseen()));
    game.run(30);
    let now = game.now();
    game.set_link(me, Link::ping(100).outage(now..now + ticks(400)));
    game.run(520);
    assert!(game.server().tick().since(game.client(me).confirmed_tick()) < 12);
}

#[test]
fn no_actor_starves_when_their_cues_need_more_datagrams_than_an_update_has() {
    let mut rules = swarm();
    let speech = rules.cue::<Vec<u8>>("Speech");
    let mut game = Match::with_config(rules.build(Swarm).unwrap(), config(10_000_000), 0);
    let me = game.join(Link::ping(20), Spawn::default());
    let crowd = add_noise(game.server_mut(), 60);
    for _ in 0..20 {
        let speak = |cx: &mut Cx<Swarm>| {
            crowd.iter().for_each(|id| cx.cue_on(*id, speech, vec![7; 560]));
            Ok(())
        };
        game.server_mut().edit(crowd[0], speak).unwrap();
        game.run(3);
    }
    let is_heard = |id: &ActorId| game.events(me).iter().any(|it| matches!(it, Event::Cue(cue) if cue.target() == *id));
    assert!(crowd.iter().all(is_heard));
}
