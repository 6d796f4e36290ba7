//! Actors that a client predicts and does not own.

use precast::rewind::Trace;
use precast::transport::{Memory, NetEvent, Transport};
use precast::{Audience, Fault};

use super::line::*;

/// A player who rides a platform that moves 0.1 a tick, from its middle.
fn ride(reach: f32, is_foreseen: bool) -> (Match<Line>, Tester, ActorId) {
    let (rules, line) = line();
    let mut game = start(rules, &Line { reach, ..line.clone() });
    game.record_timeline();
    let platform = game.server_mut().spawn(if is_foreseen { at(0.0).tag(line.foreseen) } else { at(0.0) });
    let me = game.enter(Spawn::new(Point { rides: Some(platform), ..Point::default() }));
    game.meddle(platform, |cx| cx.body_mut().speed = 0.1);
    game.run(90);
    (game, me, platform)
}

#[test]
fn a_rider_is_drawn_on_the_middle_of_a_foreseen_platform_and_ahead_of_a_watched_one() {
    for (is_foreseen, wanted) in [(true, 0.0..0.01), (false, 1.0..3.0)] {
        let (mut game, me, platform) = ride(f32::INFINITY, is_foreseen);
        for _ in 0..60 {
            game.step();
            let ahead = (game.x(me, game.actor(me)) - game.x(me, platform)).abs();
            assert!(wanted.contains(&ahead), "{ahead}");
        }
    }
}

#[test]
fn a_rider_of_a_narrow_foreseen_platform_is_predicted_exactly_and_never_replayed() {
    let (mut game, me, _) = ride(1.0, true);
    let before = game.client(me).stats();
    for _ in 0..5 {
        let tick = game.client(me).tick();
        let predicted = game.predicted(me).body().x;
        game.run_until(|game| game.server().tick() == tick);
        assert_eq!(game.actual(me).body().x, predicted);
    }
    let after = game.client(me).stats();
    assert_eq!((after.replays, after.stale_reads), (before.replays, 0));
}

#[test]
fn the_figures_and_the_timeline_name_a_moving_platform_that_is_read_and_not_foreseen() {
    let (game, me, platform) = ride(1.0, false);
    let stats = game.client(me).stats();
    assert!(stats.stale_reads > 15, "{stats:?}");
    assert_eq!(stats.last_stale_read, Some(platform));

    let path = std::env::temp_dir().join(format!("precast-stale-{}.html", std::process::id()));
    game.write_timeline(&path).unwrap();
    let page = std::fs::read_to_string(&path).unwrap();
    std::fs::remove_file(path).unwrap();
    let id = platform.get();
    for label in [&format!("stale read of actor {id}"), &format!("actor {id} is watched"), "me is owned"] {
        assert!(page.contains(label), "{label}");
    }
}

#[test]
fn a_ball_that_is_given_to_the_player_or_foreseen_and_then_taken_back_never_jumps() {
    for timeline in [Timeline::Owned, Timeline::Foreseen] {
        let (rules, line) = line();
        let mut game = start(rules, &line);
        let ball = game.server_mut().spawn(rolling(0.0, 0.1));
        let me = game.enter(at(0.0));
        let player = game.player(me);
        game.meddle(ball, |cx| match timeline {
            Timeline::Owned => cx.set_owner(ball, Some(player)),
            _ => cx.add_tag(ball, line.foreseen),
        });
        let mut strides = game.strides(me, ball, 60);
        assert_eq!(game.timeline(me, ball), timeline);
        assert!(game.x(me, ball) > game.server().actor(ball).unwrap().body().x);

        game.meddle(ball, |cx| {
            cx.set_owner(ball, None);
            cx.remove_tag(ball, line.foreseen);
        });
        strides.extend(game.strides(me, ball, 60));
        assert_eq!(game.timeline(me, ball), Timeline::Watched);
        assert!(strides.iter().all(|stride| (-0.05..0.25).contains(stride)), "{strides:?}");
        assert!((strides.iter().sum::<f32>() - 12.0).abs() < 0.05, "it is back where the past has it");
    }
}

#[test]
fn a_foreseen_rival_goes_on_with_its_last_input_and_a_wrong_guess_is_blended_and_is_no_correction() {
    let (rules, line) = line();
    let mut game = start(rules, &line);
    let other = game.enter(at(0.0).tag(line.foreseen));
    let me = game.enter(at(0.0));
    let rival = game.actor(other);
    game.set_input(other, walking(0.1));
    game.run(90);
    assert!((game.x(me, rival) - game.x(other, rival)).abs() < 0.11);

    let guesses = game.client(me).stats().wrong_guesses;
    game.set_input(other, walking(-0.1));
    let strides = game.strides(me, rival, 90);
    assert!(strides.iter().all(|stride| stride.abs() < 0.6), "{strides:?}");
    assert!((game.x(me, rival) - game.x(other, rival)).abs() < 0.11);
    let stats = game.client(me).stats();
    assert_eq!((stats.wrong_guesses - guesses, stats.corrections), (1, 0));
}

/// Waits for 40 ticks, and then plays a cue, asks for a callback, and despawns its victim.
struct Sentry(CueId);

impl Ability<Line> for Sentry {
    type Args = ActorId;
    type State = ActorId;

    fn activate(&self, _: &mut Cx<Line>, victim: ActorId) -> Result<Step<ActorId>, Refusal> {
        Ok(Step::wait(victim).after(ticks(40)))
    }

    fn resume(&self, cx: &mut Cx<Line>, victim: ActorId, _: Wake) -> Result<Step<ActorId>, Refusal> {
        cx.cue(self.0);
        cx.once(|log| log.push("sentry"));
        cx.despawn(victim);
        Ok(Step::end())
    }
}

#[test]
fn a_foreseen_public_ability_plays_its_cue_once_and_early_with_no_key_no_callback_and_no_players_death() {
    let (mut rules, line) = line();
    let bang = rules.cue("Bang");
    let sentry = rules.ability("Sentry", AbilityDef::new(Sentry(bang)).public());
    let mut game = start(rules, &line);
    let other = game.enter(at(0.0).tag(line.foreseen));
    let me = game.enter(at(0.0));
    let victim = game.actor(other);
    let tower = game.server_mut().spawn(at(5.0).tag(line.foreseen).grant(sentry));
    game.meddle(tower, |cx| cx.activate(sentry, victim).unwrap());

    game.run_until(|game| game.events(me).iter().any(is_cue(bang)));
    assert!(game.server().actor(victim).is_some(), "the server has not got there");
    assert!(game.client(me).actor(victim).is_some());
    game.run(60);
    assert!(game.client(me).actor(victim).is_none());
    let events = game.events(me);
    assert_eq!(events.iter().filter(|event| is_cue(bang)(event)).count(), 1);
    assert!(!events.iter().any(|event| is_cancellation(event) || matches!(event, Event::Predicted { .. })));
    assert!(game.view(me).is_empty());
}

/// All that a spectator is sent of a foreseen bot whose hidden values are `secret`.
fn sent_of_a_foreseen_bot(secret: u64) -> Vec<NetEvent> {
    let (mut rules, line) = line();
    let gold = rules.attribute("Gold", Attribute::new(0.0).audience(Audience::Owner));
    let bang = rules.cue("Bang");
    let plot = rules.ability("Plot", AbilityDef::new(Sentry(bang)));
    let rules = rules.build(line.clone()).unwrap();
    let mut server = Server::new(rules.clone(), ServerConfig::default().seed(1));
    let mut client = Client::new(rules, ClientConfig::default());
    let mut net = Memory::new();
    let mut link = Memory::new();
    link.connect(&net);

    let body = Point { secret, ..Point::default() };
    let spawn =
        Spawn::new(body).tag(line.foreseen).attribute(gold, secret as f32).grant(Grant::new(plot).data(&secret));
    // The seed of an actor's rolls is a roll of its spawner's.
    let spawner = server.spawn(at(secret as f32).tag(line.foreseen).tag(line.hidden));
    let bot = server.edit(spawner, |cx| {
        (0..secret).for_each(|_| _ = cx.rng());
        Ok(cx.spawn(spawn))
    });
    let bot = bot.unwrap();
    server.drive(bot, Keys { secret, ..walking(0.1) });
    server.edit(bot, |cx| cx.activate(plot, ActorId::new(100 + secret))).unwrap();
    let mut sent = Vec::new();
    for frame in 0..30 {
        server.receive(&mut net);
        server.update(ticks(frame));
        server.send(&mut net);
        while let Some(event) = link.poll() {
            // The welcome holds the seat's secret.
            sent.extend(client.player().map(|_| event.clone()));
            client.handle(event);
        }
        client.update(ticks(frame), Keys::default(), &mut Vec::new());
        client.send(&mut link);
    }
    assert_eq!(client.scene().map(|actor| actor.timeline()).collect::<Vec<_>>(), [Timeline::Foreseen]);
    sent
}

#[test]
fn foreseeing_sends_nothing_of_hidden_actors_fields_inputs_attributes_rolls_or_private_abilities() {
    assert_eq!(sent_of_a_foreseen_bot(1), sent_of_a_foreseen_bot(2));
}

#[test]
fn past_the_limit_a_fault_names_it_once_and_the_rest_are_watched() {
    let (rules, line) = line();
    let mut game = start(rules, &line);
    let me = game.enter(at(0.0));
    for _ in 0..300 {
        game.server_mut().spawn(at(0.0).tag(line.foreseen));
    }
    game.run(90);
    let count = |timeline| game.client(me).scene().filter(|actor| actor.timeline() == timeline).count();
    assert_eq!([Timeline::Foreseen, Timeline::Watched].map(count), [256, 44]);
    let faults = game.server_events().iter().filter_map(|event| match event {
        ServerEvent::Fault(fault @ Fault::TooManyForeseen { .. }) => Some(fault.to_string()),
        _ => None,
    });
    let wanted = "player 1 is to foresee 300 actors, and the limit is 256, so the rest are watched";
    assert_eq!(faults.collect::<Vec<_>>(), [wanted]);
}

#[test]
fn a_shot_hits_where_its_target_is_drawn_on_either_timeline_and_on_the_way_between() {
    let (mut rules, line) = line();
    let health = line.health;
    let shoot = AbilityDef::instant(move |cx: &mut Cx<Line>, x: f32| {
        for target in cx.trace(Trace::ray([x, 0.0, -5.0], [x, 0.0, 5.0]))?.iter().filter_map(|hit| hit.body) {
            cx.add_base(target, health, -1.0);
        }
        Ok(())
    });
    let shoot = rules.ability("Shoot", shoot);
    let mut game = start(rules, &line);
    // The two timelines are more than three of its widths apart.
    let target = game.server_mut().spawn(rolling(0.0, 0.08).tag(line.target));
    let me = game.enter(at(0.0).grant(shoot));
    // A change takes 18 frames, so all but the first of these turn it back on its way.
    for changes in [&[10, 50][..], &[10, 13], &[10, 19], &[10, 50, 56, 70], &[10, 16, 22, 28, 34, 40]] {
        game.meddle(target, |cx| _ = cx.set_base(target, health, 100.0));
        for frame in 0..100 {
            match changes.iter().position(|change| *change == frame) {
                Some(count) if count % 2 == 0 => game.meddle(target, |cx| cx.add_tag(target, line.foreseen)),
                Some(_) => game.meddle(target, |cx| cx.remove_tag(target, line.foreseen)),
                None => {}
            }
            let x = game.x(me, target);
            game.client_mut(me).activate(shoot, x).unwrap();
            game.step();
        }
        game.settle();
        assert_eq!(game.server().actor(target).unwrap().get(health), 0.0, "{changes:?}");
    }
}

#[test]
fn a_correction_fades_evenly_and_on_time_while_wrong_guesses_about_others_cause_replays() {
    let (rules, line) = line();
    let mut game = start(rules, &line);
    let me = game.enter(at(0.0));
    let rival = game.enter(at(50.0).tag(line.foreseen));
    let mine = game.actor(me);
    let mut strides = Vec::new();
    for frame in 0..90 {
        game.set_input(rival, walking(frame as f32 / 100.0));
        if frame == 30 {
            game.meddle(mine, |cx| cx.body_mut().x = 9.0);
        }
        strides.extend(game.strides(me, mine, 1));
    }
    assert!(game.client(me).stats().wrong_guesses > 20);
    // 150 ms are nine frames.
    strides.retain(|stride| stride.abs() > 1e-3);
    assert!(strides.len() == 9 && strides.iter().all(|stride| (stride - 1.0).abs() < 1e-3), "{strides:?}");
}
