//! Admission, seats, messages, listen servers and figures.

use precast::transport::{ConnectionId, Memory, NetEvent};
use precast::{AcceptError, Disconnect, ListenServer, MessageError, Phase, Seat};

use crate::connections::ending;
use crate::support::wire::bytes;
use crate::support::*;

fn hosted(config: ServerConfig) -> Match<Arena> {
    let (rules, a) = arena();
    Match::with_config(rules.build(a).unwrap(), config, 0)
}

fn knock(game: &mut Match<Arena>, config: ClientConfig) -> Tester {
    let tester = game.connect(Link::ping(100), config, Box::default());
    game.run(30);
    tester
}

#[test]
fn the_game_accepts_or_refuses_a_join_from_its_token() {
    let mut game = hosted(ServerConfig::default().screen_joins(true));
    let [good, bad] = ["ticket", "forgery"].map(|token| knock(&mut game, ClientConfig::default().token(token)));
    for event in game.take_server_events() {
        let ServerEvent::JoinRequested { connection, token, .. } = event else { panic!("{event:?}") };
        match token.as_slice() {
            b"ticket" => drop(game.server_mut().accept(connection).unwrap()),
            _ => game.server_mut().refuse(connection, "bad\nticket"),
        }
        assert_eq!(game.server_mut().accept(connection), Err(AcceptError::NotWaiting));
    }
    game.run(30);
    assert_eq!(game.client(good).phase(), Phase::Predicting);
    assert_eq!(ending(game.events(bad)).unwrap().to_string(), r#"the join was refused: "bad\nticket""#);
}

#[test]
fn a_full_or_draining_server_says_so_and_shutting_down_tells_everyone() {
    let mut game = hosted(ServerConfig::default().max_players(1));
    let [first, second] = [(); 2].map(|()| knock(&mut game, ClientConfig::default()));
    game.server_mut().stop_accepting();
    let third = knock(&mut game, ClientConfig::default());
    assert_eq!(game.client(first).phase(), Phase::Predicting);
    game.server_mut().shut_down();
    game.run(10);
    assert_eq!(
        [first, second, third].map(|who| ending(game.events(who)).unwrap().clone()),
        [Disconnect::ShutDown, Disconnect::Full, Disconnect::ShutDown]
    );
}

#[test]
fn a_kicked_player_is_told_why_and_cannot_come_back_to_their_seat() {
    let mut game = hosted(ServerConfig::default());
    let me = game.join(Link::ping(100), at(0.0));
    let (player, seat) = (game.player(me), game.client(me).seat().unwrap());
    game.server_mut().kick(player, "idle");
    let again = knock(&mut game, ClientConfig::default().resume(seat));
    assert_eq!(
        [me, again].map(|who| ending(game.events(who)).unwrap().clone()),
        [Disconnect::Kicked("idle".into()), Disconnect::UnknownSeat]
    );
}

#[test]
fn a_spectator_sees_the_match_and_can_do_nothing_in_it() {
    let (mut rules, a) = arena();
    let zap = rules.ability("Zap", nothing().cost(a.mana, 5.0));
    let (mut game, me) = solo(rules, a, at(0.0).grant(zap));
    game.press(me, zap);
    let (watcher, actor) = (knock(&mut game, ClientConfig::default()), game.actor(me));
    game.settle();
    assert_eq!(game.client(watcher).actor(actor).unwrap().get(a.mana), 95.0);
    assert_eq!(game.client_mut(watcher).issue(Command::activate(zap, ()).by(actor)), Err(Refusal::NotControlled));
}

#[test]
fn a_player_reconnects_to_the_same_actor_with_keys_that_are_new() {
    for away in [0.0, 20.0] {
        let (mut rules, a) = arena();
        let zap = rules.ability("Zap", nothing().cost(a.mana, 5.0));
        let (mut game, me) = solo(rules, a, at(0.0).grant(zap));
        let (player, before) = (game.player(me), game.press(me, zap));
        game.settle();
        game.set_frozen(me, true);
        game.run_for(secs(away));
        game.reconnect(me, Link::ping(80));
        game.run_until(|game| game.client(me).me().is_some());
        assert_ne!(game.press(me, zap), before);
        game.settle();
        assert_eq!((game.player(me), game.actual(me).get(a.mana)), (player, 90.0));
        assert!(game.server_events().contains(&ServerEvent::Rejoined(player)));
    }
}

#[test]
fn a_seat_opens_only_with_its_secret_and_only_for_a_while() {
    let mut game = hosted(ServerConfig::default().keep_seats_for(secs(5.0)));
    let me = game.join(Link::ping(100), at(0.0));
    let seat = game.client(me).seat().unwrap();
    let mut guess = bytes(&seat);
    *guess.last_mut().unwrap() ^= 1;
    let (guess, _): (Seat, _) = bincode::serde::decode_from_slice(&guess, bincode::config::standard()).unwrap();
    let thief = knock(&mut game, ClientConfig::default().resume(guess));
    assert_eq!(
        (ending(game.events(thief)), game.client(me).phase()),
        (Some(&Disconnect::UnknownSeat), Phase::Predicting)
    );
    game.set_frozen(me, true);
    game.run_for(secs(16.0));
    let late = knock(&mut game, ClientConfig::default().resume(seat));
    assert_eq!(ending(game.events(late)), Some(&Disconnect::UnknownSeat));
    assert!(game.server_events().contains(&ServerEvent::Left(seat.player())));
}

#[test]
fn connections_that_never_finish_the_handshake_are_bounded_and_time_out() {
    let mut game = hosted(ServerConfig::default().max_handshakes(8));
    (100..1100).for_each(|number| game.server_mut().handle(NetEvent::Connected(ConnectionId::new(number))));
    game.step();
    game.join(Link::ping(100), at(0.0));
    game.run_for(secs(11.0));
    let turned = |reason: Disconnect| {
        game.server_events()
            .iter()
            .filter(|event| matches!(event, ServerEvent::TurnedAway(_, why) if *why == reason))
            .count()
    };
    assert_eq!((turned(Disconnect::Full), turned(Disconnect::TimedOut)), (993, 7));
}

#[test]
fn the_games_own_messages_arrive_once_and_in_order_both_ways() {
    let mut game = hosted(ServerConfig::default());
    let me = game.join(Link::ping(100).loss(0.3).duplication(0.3).reordering(0.3), at(0.0));
    let player = game.player(me);
    for number in 0..50u32 {
        game.client_mut(me).send_message(&number).unwrap();
        game.server_mut().send_message(player, &number).unwrap();
        game.step();
    }
    game.run(120);
    let down = game
        .events(me)
        .iter()
        .filter_map(|event| if let Event::Message(message) = event { Some(message) } else { None });
    let up = game
        .server_events()
        .iter()
        .filter_map(|event| if let ServerEvent::Message(_, message) = event { Some(message) } else { None });
    assert!(down.chain(up).map(|message| message.read::<u32>().unwrap()).eq((0..50).chain(0..50)));
    assert_eq!(game.client_mut(me).send_message(&vec![0u8; 20_000]), Err(MessageError::TooLarge(20_003)));
}

#[test]
fn a_connections_figures_report_its_link_and_its_rejections() {
    let (mut rules, a) = arena();
    let zap = rules.ability("Zap", nothing().blocked_by(a.stunned));
    let mut game = Match::new(rules.build(a).unwrap());
    let me = game.join(Link::ping(200).loss(0.1), at(0.0).grant(zap));
    game.stun(me);
    game.press(me, zap);
    game.run(1200);
    let (server, client) = (game.server().stats(game.player(me)).unwrap(), game.client(me).stats());
    assert!((200..220).contains(&server.round_trip.as_millis()) && (200..220).contains(&client.round_trip.as_millis()));
    assert!((0.07..0.13).contains(&server.loss) && (0.03..0.2).contains(&client.loss), "{server:?} {client:?}");
    assert_eq!((server.rejections.get("blocked"), server.corrections), (Some(&1), client.corrections));
    assert!(
        client.corrections > 0
            && server.bytes_sent > client.bytes_received
            && client.bytes_sent > server.bytes_received
    );
}

#[test]
fn offline_play_has_its_verdict_on_the_frame_of_its_tick_and_draws_others_as_freshly_as_its_own() {
    let (mut rules, a) = arena();
    let zap = rules.ability("Zap", nothing());
    let mut game =
        ListenServer::offline(rules.build(a).unwrap(), ServerConfig::default().screen_joins(true).ticks_per_update(3));
    let frame = |game: &mut ListenServer<Arena>, number: u64| {
        game.update(ticks(number) / 2 + secs(0.001), 1.0, &mut Vec::new())
    };
    (0..20).for_each(|number| frame(&mut game, number));
    let player = game.client().player().unwrap();
    let [own, other] = [at(0.0).controlled_by(player).grant(zap), at(0.0)].map(|spawn| game.server_mut().spawn(spawn));
    game.server_mut().drive(other, 1.0);
    (20..40).for_each(|number| frame(&mut game, number));
    for number in 40..100 {
        game.client_mut().activate(zap, ()).unwrap();
        frame(&mut game, number);
        let [own, other] = [own, other].map(|actor| game.client().drawn(actor).unwrap().at[0]);
        assert!((own - other).abs() < 0.02, "{own} {other}");
        assert_eq!(
            (game.client().stats().pending_keys as u64, game.client().tick()),
            (number % 2, game.server().tick())
        );
    }
    assert_eq!((game.client().stats().corrections, game.server().stats(player).unwrap().late_commands), (0, 0));
}

#[test]
fn on_a_listen_server_host_owner_and_observer_each_see_a_lasting_cue_start_and_stop_once() {
    for caster in 0..2 {
        let (mut rules, a) = arena();
        let glow = EffectDef::timed(0.3).lasting_cue(rules.lasting_cue("Glow"));
        let glow = rules.effect("Glow", glow);
        let (glow, net) = (rules.ability("Glow", applying(glow)), Memory::new());
        let rules = rules.build(a).unwrap();
        let mut guests = [(); 2].map(|()| (Client::new(rules.clone(), ClientConfig::default()), Memory::new()));
        guests.iter().for_each(|guest| _ = guest.1.connect(&net));
        let (mut host, mut told) =
            (ListenServer::new(rules, ServerConfig::default(), net), [(); 3].map(|()| String::new()));
        for frame in 0..120 {
            host.update(ticks(frame), 0.0, &mut Vec::new());
            while let Some(event) = host.server_mut().poll_event() {
                if let ServerEvent::Joined(player) = event {
                    host.server_mut().spawn(at(0.0).controlled_by(player).grant(glow));
                }
            }
            for (client, link) in &mut guests {
                client.receive(link);
                client.update(ticks(frame), 0.0, &mut Vec::new());
                client.send(link);
            }
            for (index, client) in
                [host.client_mut()].into_iter().chain(guests.iter_mut().map(|guest| &mut guest.0)).enumerate()
            {
                if (frame, index) == (30, caster) {
                    client.activate(glow, ()).unwrap();
                }
                told[index].extend(std::iter::from_fn(|| client.poll_event()).filter_map(|event| match event {
                    Event::CueStarted { .. } => Some('+'),
                    Event::CueStopped { .. } => Some('-'),
                    _ => None,
                }));
            }
        }
        assert_eq!(told, ["+-"; 3]);
    }
}
