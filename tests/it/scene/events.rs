//! The events of the state and of the scene.

use precast::SceneSource;

use super::line::*;

fn scene_events(source: &mut dyn SceneSource<Line>) -> Vec<Event> {
    std::iter::from_fn(|| source.poll_scene_event()).collect()
}

#[test]
fn a_game_that_polls_on_every_frame_hears_of_an_effect_on_each_of_6000_actors_and_of_their_hiding() {
    let (mut rules, line) = line();
    let curse = rules.effect("Curse", EffectDef::infinite().modify(line.health, Op::Add, -1.0).grants(line.marked));
    let config = ServerConfig::default().bytes_per_second(100_000_000);
    let mut game = Match::with_config(rules.build(line.clone()).unwrap(), config, 0);
    let crowd: Vec<_> = (0..6000).map(|_| game.server_mut().spawn(at(1.0))).collect();
    let me = game.enter(at(0.0));
    let mut count_after = |edit: &dyn Fn(&mut Cx<Line>, ActorId), counts: fn(&Event) -> bool| {
        scene_events(game.client_mut(me));
        game.meddle(crowd[0], |cx| crowd.iter().for_each(|actor| edit(cx, *actor)));
        // All of it then comes on one frame.
        game.set_frozen(me, true);
        game.run(60);
        game.set_frozen(me, false);
        let mut found = [0; 2];
        for _ in 0..90 {
            game.step();
            found[0] += game.take_events(me).into_iter().filter(counts).count();
            found[1] += scene_events(game.client_mut(me)).into_iter().filter(counts).count();
        }
        found
    };
    assert_eq!(
        count_after(&|cx, actor| _ = cx.apply(curse, actor), |event| matches!(event, Event::EffectAdded { .. })),
        [6000; 2]
    );
    assert_eq!(
        count_after(&|cx, actor| cx.add_tag(actor, line.hidden), |event| matches!(event, Event::Hidden(_))),
        [6000; 2]
    );
}

#[test]
fn the_scene_gives_a_cue_after_its_actor_has_appeared_and_cancels_it_if_the_press_is_rejected() {
    let (mut rules, line) = line();
    let pop = rules.cue("Pop");
    let summon = AbilityDef::instant(move |cx: &mut Cx<Line>, ()| {
        let pet = cx.spawn(at(1.0));
        cx.cue_on(pet, pop, ());
        Ok(())
    });
    let summon = rules.ability("Summon", summon.blocked_by(line.marked));
    let mut game = start(rules, &line);
    let me = game.enter(at(0.0).grant(summon));
    let actor = game.actor(me);
    scene_events(game.client_mut(me));
    game.meddle(actor, |cx| cx.add_tag(actor, line.marked));
    game.client_mut(me).activate(summon, ()).unwrap();
    let events = scene_events(game.client_mut(me));
    let [Event::Appeared(pet), Event::Cue(cue)] = &events[..] else { panic!("{events:?}") };
    assert_eq!(cue.target(), *pet);
    game.run(60);
    let events = scene_events(game.client_mut(me));
    assert!(events.contains(&Event::Despawned(*pet)) && events.contains(&Event::CueCancelled(cue.instance())));
}

#[test]
fn a_scene_that_was_not_shown_for_a_while_gives_its_net_changes_and_only_its_recent_cues() {
    let (mut rules, line) = line();
    let [early, late] = ["Early", "Late"].map(|name| rules.cue(name));
    let mut game = start(rules, &line);
    let rival = game.server_mut().spawn(at(3.0));
    let me = game.enter(at(0.0));
    scene_events(game.client_mut(me));
    for cue in [early, late] {
        game.run(60);
        game.meddle(rival, |cx| {
            cx.cue(cue);
            cx.add_base(rival, line.health, -10.0);
        });
    }
    game.run(20);
    let events = scene_events(game.client_mut(me));
    assert!(
        matches!(&events[..], [Event::AttributeChanged { from: 100.0, to: 80.0, .. }, Event::Cue(cue)] if cue.id() == late),
        "{events:?}"
    );
}

#[test]
fn an_actor_that_comes_back_into_view_just_to_end_has_its_last_cue_where_it_ended() {
    let (mut rules, line) = line();
    let fizzle = rules.cue("Fizzle");
    let mut game = start(rules, &line);
    let me = game.enter(at(0.0));
    let spark = game.server_mut().spawn(rolling(0.0, 1.0));
    game.run(30);
    // The client hears of neither the hiding nor the end until both are over.
    game.set_link(me, Link::ping(200).loss(1.0));
    game.meddle(spark, |cx| cx.add_tag(spark, line.hidden));
    game.run(9);
    let end = game.server().actor(spark).unwrap().body().x;
    game.meddle(spark, |cx| {
        cx.remove_tag(spark, line.hidden);
        cx.cue(fizzle);
        cx.despawn(spark);
    });
    game.run(6);
    game.set_link(me, Link::ping(200));
    game.run_until(|game| game.events(me).iter().any(is_cue(fizzle)));
    assert_eq!(game.x(me, spark), end);
}

#[test]
fn a_foreseen_actor_that_is_despawned_just_after_it_was_hidden_is_seen_to_be_despawned() {
    let (rules, line) = line();
    let mut game = start(rules, &line);
    let me = game.enter(at(0.0));
    let rival = game.server_mut().spawn(at(1.0).foreseen());
    game.run(60);
    game.record_frames();
    game.meddle(rival, |cx| cx.add_tag(rival, line.hidden));
    game.run(3);
    game.meddle(rival, |cx| cx.remove_tag(rival, line.hidden));
    game.run(6);
    game.server_mut().despawn(rival);
    game.run(60);
    let events = game.frames(me).iter().flat_map(|frame| frame.events());
    let passings: Vec<_> =
        events.filter(|event| matches!(event, Event::Hidden(_) | Event::Despawned(_))).cloned().collect();
    assert_eq!(passings, [Event::Hidden(rival), Event::Despawned(rival)]);
}
